"""A model's weights and inputs, in the user's terms."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from linclf.features import CategoryFeature, Feature
from linclf.model import Model
from linclf.report import Label
from linclf.tables.keys import plain_number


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
    """In the order of the features, each category feature's levels together."""
    encoder, scorer = model.encoder, model.scores
    standardized = scorer.by_column.tolist()
    per_unit = scorer.number_weights / encoder.scale[:, None]
    original = per_unit.tolist() + standardized[len(per_unit) :]
    starts = dict(zip(encoder.category_positions, encoder.offsets, strict=True))
    starts |= {position: at for at, position in enumerate(encoder.number_positions)}
    weights = []
    for position, feature in enumerate(encoder.features):
        levels = feature.level_names if isinstance(feature, CategoryFeature) else [None]
        for column, level in enumerate(levels, starts[position]):
            weights.append(
                Weight(
                    name=feature.name if level is None else f"{feature.name}={level}",
                    feature=feature.name,
                    category=level,
                    standardized=standardized[column],
                    original=original[column],
                )
            )
    return Weights(
        neurons=model.classes[-len(scorer.bias) :],
        weights=weights,
        bias=scorer.bias.tolist(),
        original_bias=(scorer.bias - encoder.centre @ per_unit).tolist(),
    )


def importances(model: Model) -> list[float]:
    """How far each feature moves the scores: over the sample, or else by its weights."""
    if model.sample and len(model.sample[1]) * len(model.features) * len(model.classes) < 2e7:
        spread: list[float] = model.contributions(model.sample[0]).std(axis=0).max(axis=0).tolist()
        return spread
    sizes = dict.fromkeys(model.features, 0.0)
    for weight in explain_weights(model).weights:
        sizes[weight.feature] = max(sizes[weight.feature], *map(float, np.abs(weight.standardized)))
    return list(sizes.values())


def input_schema(model: Model, title: str) -> dict[str, Any]:
    """A JSON Schema for one row by name."""
    properties = {feature.name: _property(feature) for feature in model.encoder.features}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": title,
        "type": "object",
        "properties": properties,
        "required": model.features,
        "examples": [{name: spec["examples"][0] for name, spec in properties.items()}],
        "x-classes": model.classes,
    }


def _property(feature: Feature) -> dict[str, Any]:
    if not isinstance(feature, CategoryFeature):
        return {
            "type": ["number", "null"],
            "description": f"Training saw {feature.low:g} to {feature.high:g}.",
            "examples": [float(f"{feature.fill:.12g}")],
        }
    levels: list[Any] = [level for level in feature.levels if level]
    if feature.decimal:
        levels = [number if (number := plain_number(x)) is not None else x for x in levels]
    # Not an enum: a category that training never saw is valid, and counts as neutral.
    return {
        "type": ["string", "number", "boolean", "null"],
        "description": "A category. The examples are those of training, commonest first.",
        "examples": levels or [None],
    }
