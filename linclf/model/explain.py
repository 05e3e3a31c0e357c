"""A model's weights and inputs, in the user's terms."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from linclf.documents import Label
from linclf.errors import InputError, did_you_mean, listed, quoted
from linclf.model.model import Model
from linclf.tables.profile import column_ref
from linclf.tables.spellings import Vocabulary


class Weight(BaseModel):
    name: str = Field(description="The feature, or `feature=category`")
    feature: str
    category: str | None
    standardized: list[float] = Field(description="For each neuron, as the model was trained")
    original: list[float] = Field(description="For each neuron, per unit of the user's column")


class Weights(BaseModel):
    neurons: list[Label] = Field(description="The class that each neuron's score speaks for")
    weights: list[Weight]
    bias: list[float]
    original_bias: list[float]


def explain_weights(model: Model) -> Weights:
    """In the order of the features, each one's weights together."""
    encoder, names, bias = model.encoder, model.encoder.weight_names(), model.scorer.bias
    trained = model.state.coefficients[:, :-1].T
    per_unit = trained / np.array([name.scale for name in names])[:, None]
    owners = [encoder.inputs_of(name.variables) for name in names]
    standardized, original = trained.tolist(), per_unit.tolist()
    weights = [
        Weight(
            name=names[at].name,
            feature=model.features[owners[at][0]],
            category=names[at].category,
            standardized=standardized[at],
            original=original[at],
        )
        for at in sorted(range(len(names)), key=lambda at: (len(owners[at]), owners[at]))
    ]
    return Weights(
        neurons=model.classes[-len(bias) :],
        weights=weights,
        bias=bias.tolist(),
        original_bias=(bias - np.array([name.centre for name in names]) @ per_unit).tolist(),
    )


def feature_position(model: Model, given: str) -> int:
    """From a feature's name, or from its position in the training file."""
    columns = model.description.origin.columns
    at = column_ref(given, columns)
    name = columns[at] if isinstance(at, int) and -len(columns) <= at < len(columns) else given
    if (position := Vocabulary(model.features).find(name)) is None:
        hint = did_you_mean(name, model.features) or f" It has {listed(model.features)}."
        raise InputError("unknown_column", f"The model has no feature {quoted(name)}.{hint}")
    return position


def importances(model: Model) -> list[float]:
    """How far each feature moves the scores: over the sample, or else by its weights."""
    if model.sample and len(model.sample[1]) * len(model.features) * len(model.classes) < 2e7:
        contributions = model.scorer.contributions(model.sample[0])
        spread: list[float] = contributions.std(axis=0).max(axis=0).tolist()
        return spread
    sizes = dict.fromkeys(model.features, 0.0)
    for weight in explain_weights(model).weights:
        sizes[weight.feature] = max(sizes[weight.feature], *map(float, np.abs(weight.standardized)))
    return list(sizes.values())


def input_schema(model: Model, title: str) -> dict[str, Any]:
    """A JSON Schema for one row by name."""
    properties = {each.name: each.json_schema() for each in model.encoder.inputs}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": title,
        "type": "object",
        "properties": properties,
        "required": model.features,
        "examples": [{name: spec["examples"][0] for name, spec in properties.items()}],
        "x-classes": model.classes,
    }
