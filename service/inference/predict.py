"""From a JSON body to a JSON answer."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from simdjson import Array, Object

from linclf.arrays import Floats
from linclf.encoder import Encoded, Encoder, by_feature, in_request
from linclf.errors import InputError, LimitError, quoted
from linclf.inputs import in_order_of
from linclf.learning.design import Design
from linclf.learning.rules import flattened
from linclf.model import Model
from service.inference import large_json
from service.inference.schemas import PredictOptions
from service.models.cache import Served
from service.web.bodies import parse_json

_BATCHED_BYTES, _BATCH_CELLS = 3 << 20, 20_000
_ANSWER_VALUES, _CONTRIBUTIONS = 50_000_000, 2_000_000


def may_be_matrix(encoder: Encoder, body: bytes) -> bool:
    return not encoder.categories and body.count(b"{", 0, 200) == 1 and body.find(b"{", 200) < 0


def read_rows(encoder: Encoder, body: bytes, max_depth: int) -> Encoded:
    if len(body) > large_json.WORTH_BYTES and (encoded := _large_rows(encoder, body)):
        return encoded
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
    return encoder.from_rows(in_order_of(encoder.names, request["rows"]))


def _large_rows(encoder: Encoder, body: bytes) -> Encoded | None:
    """None if the general path should read them."""
    is_matrix = may_be_matrix(encoder, body)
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
    matrix, width = None, len(encoder.names)
    with suppress(*large_json.UNUSUAL):
        matrix = large_json.flat_numbers(rows, width).reshape(-1, width) if is_matrix else None
    if matrix is not None:
        return encoder.from_matrix(matrix)
    return _in_batches(encoder, rows) if len(body) > _BATCHED_BYTES else None


def _in_batches(encoder: Encoder, rows: Array) -> Encoded:
    """Short steps, because each holds the interpreter, and with it every other request."""
    parts, size = [], 1 + _BATCH_CELLS // len(encoder.names)
    values = (
        row.as_dict() if type(row) is Object else row.as_list() if type(row) is Array else row
        for row in rows
    )
    for start in range(0, len(rows), size):

        def place(row: int, start: int = start) -> str:
            return in_request(start + row)

        batch = in_order_of(encoder.names, list(islice(values, size)), place)
        parts.append(encoder.from_rows(batch, place))
    numbers, codes = zip(*((part.design.numbers, part.design.codes) for part in parts), strict=True)
    unseen = (
        replace(entry, row=at * size + entry.row)
        for at, part in enumerate(parts)
        for entry in part.unseen
    )
    return Encoded(Design(np.vstack(numbers), np.vstack(codes), encoder.width), by_feature(unseen))


def _check_answer_size(values: int, limit: int) -> None:
    if values > limit:
        detail = f"The answer would hold over {limit:,} values. Send fewer rows at once."
        raise LimitError("answer_too_large", detail)


def checked_scores(model: Model, encoded: Encoded, strict: bool) -> Floats:
    if strict and encoded.unseen:
        raise encoded.unseen[0].refusal(in_request)
    _check_answer_size(len(encoded.design) * len(model.classes), _ANSWER_VALUES)
    return model.scores(encoded.design)


def answer(served: Served, encoded: Encoded, options: PredictOptions) -> dict[str, Any]:
    model, include, design = served.model, options.include, encoded.design
    classes, scores = model.classes, checked_scores(model, encoded, options.strict)
    result: dict[str, Any] = {
        "model": served.name,
        "version": served.version,
        "labels": [classes[at] for at in model.decide(scores, options.threshold).tolist()],
        "warnings": [unseen.warning for unseen in encoded.unseen],
    }
    if not include:
        return result
    result["classes"] = classes
    if "scores" in include:
        result["scores"] = np.ascontiguousarray(flattened(scores))
    if "probabilities" in include:
        result["probabilities"] = model.probabilities(scores)
    if "contributions" in include:
        _check_answer_size(scores.size * len(model.features), _CONTRIBUTIONS)
        named = [
            [dict(zip(model.features, neuron, strict=True)) for neuron in row.tolist()]
            for row in model.contributions(design)
        ]
        result["contributions"] = [row[0] for row in named] if len(classes) == 2 else named
        result["bias"] = model.scores.bias
    return result
