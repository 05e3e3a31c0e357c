"""The container's health check. It imports nothing heavy, because it runs every few seconds."""

import os
import sys
from http.client import HTTPConnection

if __name__ == "__main__":
    port = os.environ.get("LINCLF_PORT", "")
    connection = HTTPConnection("127.0.0.1", int(port) if port.isdigit() else 8000, timeout=5)
    connection.request("GET", "/readyz")
    answer = connection.getresponse()
    sys.exit(answer.status != 200 and answer.read().decode())
