"""Log lines, as text or JSON, that carry a request id and never a user's values."""

import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

import orjson

from service.settings import Settings

log = logging.getLogger("linclf")
# The request, or the job, that the current code is serving.
request_id: ContextVar[str] = ContextVar("request_id", default="-")


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "request_id": request_id.get(),
            "message": record.getMessage(),
        }
        if record.exc_info and (error := record.exc_info[1]):
            # An exception's own text may quote a row, so only its type and place are kept.
            frames = "".join(traceback.format_tb(error.__traceback__))
            entry["exception"] = f"\n{frames}{type(error).__name__}"
        if self._as_json:
            return orjson.dumps(entry | getattr(record, "fields", {})).decode()
        return " ".join(entry.values())


def configure_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings.log_format == "json"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    log.setLevel(settings.log_level.upper())
