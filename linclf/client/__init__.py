"""A client for a linclf server. It imports neither the server nor numpy."""

from linclf.client.api import Client, Prediction
from linclf.client.transport import ApiError, ConnectionFailed

__all__ = ["ApiError", "Client", "ConnectionFailed", "Prediction"]
