"""Every failure as an RFC 9457 problem document, whether it ends a request or a job."""

import errno
from http import HTTPStatus
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import exc

from linclf.errors import InputError, LinclfError
from service.logs import log

_TOO_LARGE = frozenset({"upload_too_large", "body_too_large", "model_too_large", "row_too_long"})


class Problem(BaseModel):
    """Some codes add fields: `job`, `line`, or `epoch` and `suggested_learning_rate`."""

    model_config = ConfigDict(extra="allow")

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable, for programs")
    detail: str = Field(description="The cause, the place and the way out")


class Refusal(LinclfError):
    """A failure with its own HTTP status."""

    def __init__(self, status: int, code: str, detail: str, **facts: Any) -> None:
        super().__init__(code, detail, **facts)
        self.status = status


def storage_unavailable() -> Refusal:
    detail = "The file storage cannot be reached. Nothing was changed. Try again shortly."
    return Refusal(503, "storage_unavailable", detail, retry_after=2)


def to_problem(error: Exception) -> Problem:
    known = error if isinstance(error, LinclfError) else _explain(error)
    if isinstance(known, InputError):
        status = 413 if known.code in _TOO_LARGE else 422
    else:
        status = getattr(known, "status", 500)
    title = HTTPStatus(status).phrase
    return Problem(title=title, status=status, code=known.code, detail=known.detail, **known.facts)


def is_disk_full(error: Exception) -> bool:
    cause = getattr(error, "orig", None)
    return (
        getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        or getattr(cause, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE")
        or getattr(cause, "sqlstate", "") == "53100"
    )


def _explain(error: Exception) -> Refusal:
    cause = getattr(error, "orig", None)
    if is_disk_full(error):
        log.error("The disk is full")
        detail = "The disk is full, so nothing was stored. Free some space and try again."
        return Refusal(507, "storage_full", detail)
    is_cut = getattr(error, "connection_invalidated", False)
    is_cut |= getattr(cause, "sqlstate", "") == "25P03"  # ended for idling in a transaction
    if is_cut or isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError):
        log.error("The database cannot be reached (%s)", type(cause or error).__name__)
        detail = "The database cannot be reached. Try again shortly."
        return Refusal(503, "database_unavailable", detail, retry_after=2)
    log.error("Unexpected failure", exc_info=error)
    if isinstance(error, OSError):
        return storage_unavailable()
    if isinstance(error, MemoryError):
        return Refusal(503, "out_of_memory", "The server ran out of memory. Send less at once.")
    return Refusal(500, "internal_error", "Something went wrong. The log has it, by request id.")
