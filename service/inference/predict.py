"""From values to a JSON answer."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from fastapi import Response
from fastapi.responses import StreamingResponse

from linclf.errors import LimitError
from linclf.inputs.values import Values
from linclf.learning.rules import flattened
from linclf.model.model import Prediction
from service.inference.answers import VALUES_AT_ONCE, InParts, dumps
from service.inference.schemas import Deciding, PredictOptions
from service.models.cache import Served
from service.web.responses import JsonBytes

_ANSWER_VALUES, _CONTRIBUTIONS = 50_000_000, 2_000_000

# Takes note of a prediction, or of each part of one.
Observe = Callable[[Served, Prediction], None]


def _check_answer_size(values: int, limit: int) -> None:
    if values > limit:
        detail = f"The answer would hold over {limit:,} values. Send fewer rows at once."
        raise LimitError("answer_too_large", detail)


def run_model(
    served: Served, values: Values, options: Deciding, observe: Observe, values_a_row: int
) -> Prediction | InParts:
    """Whatever can be refused is refused here, before any of the answer is sent."""
    model = served.model
    if len(values) * values_a_row <= VALUES_AT_ONCE:
        observe(served, prediction := model.run(values, options.threshold, options.strict))
        return prediction
    _check_answer_size(len(values) * len(model.classes), _ANSWER_VALUES)
    for part in (parts := InParts(model, values, options, values_a_row)):
        observe(served, part)
    return parts


def warnings_of(served: Served, values: Values) -> tuple[str, ...]:
    if not values.notices:
        return served.warnings
    return (*served.warnings, *(notice.warning for notice in values.notices))


def _labels(prediction: Prediction) -> Any:
    classes = prediction.model.classes
    return [classes[at] for at in prediction.chosen.tolist()]


def _contributions(prediction: Prediction) -> Any:
    features = prediction.model.features
    named = [
        [dict(zip(features, neuron, strict=True)) for neuron in row.tolist()]
        for row in prediction.contributions
    ]
    return [row[0] for row in named] if prediction.scores.shape[1] == 1 else named


# The fields that have an item for each row.
_BY_ROW: dict[str, Callable[[Prediction], Any]] = {
    "labels": _labels,
    "scores": lambda prediction: np.ascontiguousarray(flattened(prediction.scores)),
    "probabilities": lambda prediction: prediction.probabilities,
    "reasons": lambda prediction: prediction.reasons.tolist(),
    "words": lambda prediction: prediction.words,
    "contributions": _contributions,
}


def answer(served: Served, values: Values, options: PredictOptions, observe: Observe) -> Response:
    model, fields, width = served.model, ["labels"], len(served.model.scorer.bias)
    result: dict[str, Any] = {"model": served.name, "version": served.version}
    result["warnings"] = warnings_of(served, values)
    if include := options.include:
        fields += dict.fromkeys(include)
        result["classes"] = model.classes
        if model.reads_text and {"reasons", "contributions"}.intersection(include):
            fields.append("words")
        if "probabilities" in include:
            model.decision.check_probabilities()
        if "contributions" in include:
            width *= len(model.features)
            _check_answer_size(len(values) * width, _CONTRIBUTIONS)
            result["bias"] = model.scorer.bias
    run = run_model(served, values, options, observe, width)
    if isinstance(run, Prediction):
        for name in fields:
            result[name] = _BY_ROW[name](run)
        return JsonBytes(dumps(result))

    def pieces() -> Iterator[bytes]:
        yield dumps(result)[:-1]
        for name in fields:
            yield from run.joined(b',"%s":' % name.encode(), _BY_ROW[name])
        yield b"}"

    return StreamingResponse(pieces(), media_type="application/json")
