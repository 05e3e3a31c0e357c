"""From encoded rows to a JSON answer."""

from typing import Any

import numpy as np

from linclf.arrays import Floats
from linclf.encoder import Encoded, in_request
from linclf.errors import LimitError
from linclf.learning.rules import flattened
from linclf.model import Model
from service.inference.schemas import PredictOptions
from service.models.cache import Served

_ANSWER_VALUES, _CONTRIBUTIONS = 50_000_000, 2_000_000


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
