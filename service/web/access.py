"""Who may call what. It is decided from the request's head, before any body is read."""

import hmac
import re
import secrets
import tempfile
from functools import lru_cache
from ipaddress import IPv6Address, ip_address
from pathlib import Path

import sqlalchemy as sa
from starlette.types import Scope

from service.problems import Refusal
from service.settings import Settings
from service.storage import tables
from service.storage.database import Database
from service.web.peers import Address, is_own

KEY_FILE = "api-key"

OPEN = re.compile(
    r"/|/healthz|/readyz|/docs|/openapi\.json|/v2/health/(live|ready)"
    r"|/static/[^/]+|/static-offline-docs/[^/]+"
)
FOR_PREDICTION = re.compile(
    r"/models/[^/]+/(predict|predict-csv|schema)"
    r"|/v2/?|/v2/models/[^/]+(/versions/[^/]+)?(/ready|/infer)?"
)
_FORWARDING = (b"forwarded", b"x-forwarded-", b"x-real-ip", b"via", b"cf-connecting-ip")
_CONNECTIONS = 5_000

_connections: dict[Address, tuple[Address, bool]] = {}


def generated_key(database: Database, settings: Settings) -> str:
    """Made once. The database is what lets replicas agree on it; the file is for people."""
    with database.write() as connection:
        name, proposal = "api_key", f"lk_{secrets.token_hex(24)}"
        database.insert_new(connection, tables.secrets, name=name, value=proposal)
        query = sa.select(tables.secrets.c.value).where(tables.secrets.c.name == name)
        key: str = connection.execute(query).scalar_one()
    path = settings.data_dir / KEY_FILE
    if not path.exists() or path.read_text().strip() != key:
        # A temporary file is private from the moment that it exists.
        with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
            draft.write(key + "\n")
        Path(draft.name).replace(path)
    return key


class Access:
    def __init__(self, database: Database, settings: Settings) -> None:
        configured, predict_key = settings.api_key, settings.predict_key
        self._trusts_its_owner = configured is None
        self._key = (
            configured.get_secret_value() if configured else generated_key(database, settings)
        ).encode()
        self._predict_key = predict_key.get_secret_value().encode() if predict_key else None

    def check(self, scope: Scope, path: str, headers: dict[bytes, bytes]) -> None:
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        given = given.strip() if scheme.lower() == b"bearer" else b""
        if hmac.compare_digest(given, self._key) or OPEN.fullmatch(path):
            return
        if self._predict_key and hmac.compare_digest(given, self._predict_key):
            if FOR_PREDICTION.fullmatch(path):
                return
            raise Refusal(403, "forbidden", "The predict key can only predict. Use the API key.")
        if given:
            raise Refusal(401, "unauthorized", "This key is not the server's. Check it.")
        if not (self._trusts_its_owner and _is_from_the_owner(scope, headers)):
            source = f"the start-up message, or {KEY_FILE} in the data folder"
            raise Refusal(
                401,
                "unauthorized",
                "This request needs the header 'Authorization: Bearer KEY'. The key is in "
                f"{source if self._trusts_its_owner else 'LINCLF_API_KEY'}.",
            )


def _is_from_the_owner(scope: Scope, headers: dict[bytes, bytes]) -> bool:
    """The peer alone is not proof: a proxy, another user or a page in a browser is local too."""
    host = headers.get(b"host", b"")
    if not (scope.get("client") and _is_loopback(scope["client"][0]) and _is_local_host(host)):
        return False
    if headers.get(b"origin") not in (None, b"http://" + host):
        return False
    # No client of today speaks HTTP/1.0, but proxies do.
    if scope["http_version"] == "1.0" or any(name.startswith(_FORWARDING) for name in headers):
        return False
    # uvicorn gives every request of a connection the same tuple, which no later one can be.
    if (known := _connections.get(client := scope["client"])) is None or known[0] is not client:
        if len(_connections) > _CONNECTIONS:
            _connections.clear()
        known = _connections[client] = client, is_own(client, scope["server"])
    return known[1]


@lru_cache(256)
def _is_local_host(host: bytes) -> bool:
    name = re.sub(r":\d+$", "", host.decode("latin-1")).strip("[]").lower()
    return name == "localhost" or _is_loopback(name)


@lru_cache(256)
def _is_loopback(text: str) -> bool:
    try:
        address = ip_address(text)
    except ValueError:
        return False
    return ((isinstance(address, IPv6Address) and address.ipv4_mapped) or address).is_loopback
