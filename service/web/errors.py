"""Failures as HTTP answers."""

from collections.abc import Sequence
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path

from linclf.errors import InputError, LinclfError, quoted
from service.problems import Refusal, to_problem
from service.web.responses import json_response

PROBLEM_JSON = "application/problem+json"

_HTTP_ERRORS = {
    404: ("not_found", "There is no such route. /docs lists them."),
    405: ("method_not_allowed", "This route does not take that method. /docs lists those it does."),
}
_LOCATIONS = ("body", "query", "path", "header")


async def translate(request: Request, error: Exception) -> Response:
    """FastAPI's own failures. Its default answer echoes the input, and fails on NaN."""
    if isinstance(error, RequestValidationError):
        return error_response(invalid_request(error.errors()), request.state.path)
    assert isinstance(error, HTTPException)
    code, detail = _HTTP_ERRORS.get(error.status_code, ("bad_request", error.detail))
    response = error_response(Refusal(error.status_code, code, detail), request.state.path)
    response.headers.update(error.headers or {})
    if error.status_code == 405:
        # Starlette names only the methods of the first route that it finds.
        paths = request.app.openapi()["paths"].items()
        here = (own for path, own in paths if compile_path(path)[0].fullmatch(request.state.path))
        if methods := {method.upper() for own in here for method in own}:
            response.headers["Allow"] = ", ".join(sorted(methods))
    return response


async def leave_to_gateway(_: Request, error: Exception) -> Response:
    """Without this, Starlette would answer any other failure itself, with a bare 500."""
    raise error


def invalid_request(errors: Sequence[Any]) -> InputError:
    """One sentence for each wrong field, from pydantic's errors."""
    reasons: dict[str, list[str]] = {}
    for error in errors[:20]:
        place = ""
        for step in error["loc"][1 if error["loc"][:1] and error["loc"][0] in _LOCATIONS else 0 :]:
            if isinstance(step, int):
                place += f"[{step}]"
            elif not _is_union_branch(step):
                place += f".{step[:40]}"
        place = place.lstrip(".")
        if isinstance(cause := error.get("ctx", {}).get("error"), LinclfError):
            return InputError(cause.code, f"In {place}: {cause}" if place else cause.detail)
        if error["type"] == "extra_forbidden":
            return InputError("unknown_field", f"This route takes no {quoted(place)}. See /docs.")
        reason = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        reasons.setdefault(place or "The body", []).append(reason[0].lower() + reason[1:])
    # Of a union, only the branch that the value's shape fits has anything to say.
    reasons = {
        place: why
        for place, why in reasons.items()
        if not any(x.startswith(f"{place}.") for x in reasons)
    }
    sentences = [f"{place}: {', or '.join(dict.fromkeys(why))}." for place, why in reasons.items()]
    return InputError("invalid_request", " ".join(sentences[:5]))


def _is_union_branch(step: str) -> bool:
    return "[" in step or step.removeprefix("constrained-") in (
        "str",
        "int",
        "float",
        "bool",
        "Goal",
    )


def error_response(error: Exception, path: str) -> Response:
    if isinstance(error, ClientDisconnect):
        error = Refusal(400, "disconnected", "The caller left before the body had arrived.")
    return problem_response(to_problem(error).model_dump(), path)


def problem_response(problem: dict[str, Any], path: str) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if problem["status"] == 401 else {}
    if "retry_after" in problem:
        headers["Retry-After"] = str(problem["retry_after"])
    if path == "/v2" or path.startswith("/v2/"):
        return json_response({"error": problem["detail"]}, problem["status"], headers)
    return json_response(problem, problem["status"], headers, PROBLEM_JSON)
