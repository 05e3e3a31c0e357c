"""From values to a JSON answer."""

from typing import Any

import numpy as np

from linclf.errors import LimitError
from linclf.inputs.values import Values
from linclf.learning.rules import flattened
from linclf.model.model import Model, Prediction
from service.inference.schemas import Deciding, PredictOptions
from service.models.cache import Served

_ANSWER_VALUES, _CONTRIBUTIONS = 50_000_000, 2_000_000


def _check_answer_size(values: int, limit: int) -> None:
    if values > limit:
        detail = f"The answer would hold over {limit:,} values. Send fewer rows at once."
        raise LimitError("answer_too_large", detail)


def run_model(model: Model, values: Values, options: Deciding) -> Prediction:
    _check_answer_size(len(values) * len(model.classes), _ANSWER_VALUES)
    return model.run(values, options.threshold, options.strict)


def answer(served: Served, prediction: Prediction, options: PredictOptions) -> dict[str, Any]:
    model, include, classes = served.model, options.include, served.model.classes
    result: dict[str, Any] = {
        "model": served.name,
        "version": served.version,
        "labels": [classes[at] for at in prediction.chosen.tolist()],
        "warnings": prediction.warnings if prediction.values.notices else (),
    }
    if not include:
        return result
    result["classes"] = classes
    if "scores" in include:
        result["scores"] = np.ascontiguousarray(flattened(prediction.scores))
    if "probabilities" in include:
        result["probabilities"] = prediction.probabilities
    if "reasons" in include:
        result["reasons"] = prediction.reasons.tolist()
    if model.reads_text and {"reasons", "contributions"}.intersection(include):
        result["words"] = prediction.words
    if "contributions" in include:
        _check_answer_size(prediction.scores.size * len(model.features), _CONTRIBUTIONS)
        named = [
            [dict(zip(model.features, neuron, strict=True)) for neuron in row.tolist()]
            for row in prediction.contributions
        ]
        result["contributions"] = [row[0] for row in named] if len(classes) == 2 else named
        result["bias"] = model.scorer.bias
    return result
