"""From a JSON body to values."""

from contextlib import suppress
from itertools import islice

from simdjson import Array, Object

from linclf.errors import InputError, quoted
from linclf.inputs.reader import Reader
from linclf.inputs.rows import in_order_of
from linclf.inputs.values import Values
from linclf.tables.columns import in_request
from service.inference import large_json
from service.web.bodies import parse_json

_BATCHED_BYTES, _BATCH_CELLS = 3 << 20, 20_000


def may_be_matrix(reader: Reader, body: bytes) -> bool:
    return reader.takes_only_numbers and body.count(b"{", 0, 200) == 1 and body.find(b"{", 200) < 0


def read_rows(reader: Reader, body: bytes, max_depth: int) -> Values:
    if len(body) > large_json.WORTH_BYTES and (values := _large_rows(reader, body)):
        return values
    request = parse_json(body, max_depth)
    if type(request) is not dict or type(request.get("rows")) is not list:
        raise InputError(
            "invalid_request",
            'The body needs a list of `rows`, as in {"rows": [[1, 2]]} or {"rows": [{"a": 1}]}.',
        )
    if len(request) > 1:
        unknown = next(name for name in request if name != "rows")
        detail = f"The body takes `rows` alone, not {quoted(unknown)}. Options go in the query."
        raise InputError("unknown_field", detail)
    return reader.rows(in_order_of(reader.names, request["rows"]))


def _large_rows(reader: Reader, body: bytes) -> Values | None:
    """None if the general path should read them."""
    is_matrix = may_be_matrix(reader, body)
    if not (is_matrix or len(body) > _BATCHED_BYTES):
        return None
    try:
        request = large_json.parse(body)
        rows = request["rows"]
        containers = large_json.count(body, "[") + (1 if is_matrix else large_json.count(body, "{"))
        if len(request) > 1 or type(rows) is not Array or not 0 < len(rows) == containers - 2:
            return None
    except large_json.UNUSUAL:
        return None
    matrix, width = None, len(reader.names)
    with suppress(*large_json.UNUSUAL):
        matrix = large_json.flat_numbers(rows, width).reshape(-1, width) if is_matrix else None
    if matrix is not None:
        return reader.matrix(matrix)
    return _in_batches(reader, rows) if len(body) > _BATCHED_BYTES else None


def _in_batches(reader: Reader, rows: Array) -> Values:
    """Short steps, because each holds the interpreter, and with it every other request."""
    parts, size = [], 1 + _BATCH_CELLS // len(reader.names)
    values = (
        row.as_dict() if type(row) is Object else row.as_list() if type(row) is Array else row
        for row in rows
    )
    for start in range(0, len(rows), size):

        def place(row: int, start: int = start) -> str:
            return in_request(start + row)

        batch = in_order_of(reader.names, list(islice(values, size)), place)
        parts.append(reader.rows(batch, place))
    return Values.joined(parts)
