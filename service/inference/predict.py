"""From a JSON body to a JSON answer."""

from typing import Any

import numpy as np
import simdjson

from linclf.arrays import Floats
from linclf.encoder import Encoded, Encoder, in_request
from linclf.errors import InputError, LimitError, quoted
from linclf.inputs import in_order_of
from linclf.learning.rules import flattened
from service.inference.schemas import PredictOptions
from service.models.cache import Served
from service.web.bodies import parse_json

# From here on, skipping the Python floats repays a second kind of parser.
_MATRIX_BYTES = 4_000
_ANSWER_VALUES, _CONTRIBUTIONS = 50_000_000, 2_000_000


def read_rows(encoder: Encoder, body: bytes, max_depth: int) -> Encoded:
    if len(body) > _MATRIX_BYTES and not encoder.categories:
        matrix = _plain_matrix(body, len(encoder.names))
        if matrix is not None:
            return encoder.from_matrix(matrix)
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


def _plain_matrix(body: bytes, width: int) -> Floats | None:
    """The rows, if they are equal lists of numbers. The general path words any error."""
    try:
        request: Any = simdjson.Parser().parse(body)
        rows = request["rows"]
        # `as_buffer` flattens, so ragged and nested rows need their own checks.
        if len(request) == 1 and all(len(row) == width for row in rows):
            numbers = np.frombuffer(rows.as_buffer(of_type="d"))
            if np.count_nonzero(np.frombuffer(body, np.uint8) == ord("[")) == len(rows) + 1:
                return numbers.reshape(len(rows), width).copy() if len(rows) else None
    except (ValueError, TypeError, LookupError, AttributeError, RuntimeError):
        pass
    return None


def check_answer_size(values: int, limit: int = _ANSWER_VALUES) -> None:
    if values > limit:
        detail = f"The answer would hold over {limit:,} values. Send fewer rows at once."
        raise LimitError("answer_too_large", detail)


def answer(served: Served, encoded: Encoded, options: PredictOptions) -> dict[str, Any]:
    model, include, design = served.model, options.include, encoded.design
    if options.strict and encoded.unseen:
        raise encoded.unseen[0].refusal(in_request)
    classes = model.classes
    check_answer_size(len(design) * len(classes))
    scores = model.scores(design)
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
        check_answer_size(scores.size * len(model.features), _CONTRIBUTIONS)
        named = [
            [dict(zip(model.features, neuron, strict=True)) for neuron in row.tolist()]
            for row in model.contributions(design)
        ]
        result["contributions"] = [row[0] for row in named] if len(classes) == 2 else named
        result["bias"] = model.scores.bias
    return result
