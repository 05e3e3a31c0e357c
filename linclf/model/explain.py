"""A model's weights and inputs, in the user's terms."""

from typing import Any

import numpy as np
from pydantic import BaseModel, Field

from linclf.documents import Label
from linclf.errors import InputError, did_you_mean, listed, quoted
from linclf.model.model import Model
from linclf.tables.profile import column_ref
from linclf.tables.spellings import Vocabulary
from linclf.terms.base import WeightName

_WORDS = 20


class Weight(BaseModel):
    name: str = Field(description="The feature, `feature=category`, or a curve's `feature at x`")
    feature: str
    category: str | None
    at: float | None = Field(description="For a curve, the value at which it has this height")
    standardized: list[float] = Field(description="For each neuron, as the model was trained")
    original: list[float] = Field(description="For each neuron, per unit of the user's column")


class PairWeights(BaseModel):
    features: list[str]
    rows: list[str] = Field(description="The bins of the first feature")
    columns: list[str] = Field(description="The bins of the second")
    weights: list[list[list[float]]] = Field(description="For each neuron, a table of them")


class Word(BaseModel):
    word: str
    score: float = Field(description="How far it speaks for the class, if it is the whole text")


class ClassWords(BaseModel):
    feature: str
    label: Label
    words: list[Word] = Field(description="The strongest first")


class Weights(BaseModel):
    neurons: list[Label] = Field(description="The class that each neuron's score speaks for")
    weights: list[Weight]
    pairs: list[PairWeights]
    words: list[ClassWords] = Field(description="For each text and class")
    bias: list[float]
    original_bias: list[float]


class FeatureImportance(BaseModel):
    name: str
    importance: float = Field(description="How far its contribution usually lies from its mean")


class Importance(BaseModel):
    features: list[FeatureImportance] = Field(description="The largest first")


def named_weights(model: Model) -> dict[int, WeightName]:
    """By column, in the order of the features, each one's weights together."""
    named = model.encoder.weight_names().items()
    return dict(sorted(named, key=lambda entry: model.encoder.inputs_of(entry[1].variables)[0]))


def explain_weights(model: Model, named_only: bool = False) -> Weights:
    encoder, coefficients = model.encoder, model.state.coefficients
    columns, names = list(named := named_weights(model)), list(named.values())
    trained, bias = coefficients[:, columns].T, model.scorer.bias
    per_unit = trained / np.array([name.scale for name in names])[:, None]
    owners = [encoder.inputs_of(name.variables)[0] for name in names]
    standardized, original = trained.tolist(), per_unit.tolist()
    weights = [
        Weight(
            name=names[at].name,
            feature=model.features[owners[at]],
            category=names[at].category,
            at=names[at].at,
            standardized=standardized[at],
            original=original[at],
        )
        for at in range(len(names))
    ]
    pairs = [
        PairWeights(
            features=[encoder.variables[at].name for at in table.variables],
            rows=table.rows,
            columns=table.columns,
            weights=table.cut_from(coefficients).tolist(),
        )
        for table in ([] if named_only else encoder.weight_tables())
    ]
    return Weights(
        neurons=model.classes[-len(bias) :],
        weights=weights,
        pairs=pairs,
        words=[] if named_only else strongest_words(model),
        bias=bias.tolist(),
        original_bias=(bias - np.array([name.centre for name in names]) @ per_unit).tolist(),
    )


def strongest_words(model: Model) -> list[ClassWords]:
    found = []
    for term, weights in zip(model.encoder.terms, model.scorer.weights, strict=True):
        words, scores = term.word_scores(weights)
        by_class = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
        for label, own in zip(model.classes, by_class.T, strict=True) if words else ():
            best = [
                Word(word=words[at], score=own[at])
                for at in np.argsort(-own)[:_WORDS]
                if own[at] > 0
            ]
            found.append(
                ClassWords(feature=model.features[term.parts[0][0]], label=label, words=best)
            )
    return found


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
    """Of each feature. A model that has neither them nor a sample goes by its weights."""
    if model.description.importances:
        return model.description.importances
    if model.sample:
        return model.scorer.importances(model.sample[0])
    sizes = dict.fromkeys(model.features, 0.0)
    for weight in explain_weights(model, named_only=True).weights:
        sizes[weight.feature] = max(sizes[weight.feature], *map(abs, weight.standardized))
    return list(sizes.values())


def importance(model: Model) -> Importance:
    """The features, by how far each moves the scores over the training rows."""
    ranked = sorted(zip(model.features, importances(model), strict=True), key=lambda x: -x[1])
    return Importance(features=[FeatureImportance(name=n, importance=size) for n, size in ranked])


def input_schema(model: Model, title: str) -> dict[str, Any]:
    """A JSON Schema for one row by name."""
    properties = {each.name: each.json_schema() for each in model.encoder.inputs}
    for at, each in enumerate(model.encoder.inputs):
        # Under automatic terms, gaps that training had too have a weight of their own.
        had_gaps = not model.reference or model.reference.seen.bins[model.reference.bins_of(at)][0]
        if each.takes_numbers and (model.training.terms == "plain" or not had_gaps):
            properties[each.name]["x-filled-in"] = properties[each.name]["examples"][0]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": title,
        "type": "object",
        "properties": properties,
        "required": model.features,
        "examples": [{name: spec["examples"][0] for name, spec in properties.items()}],
        "x-classes": model.classes,
    }
