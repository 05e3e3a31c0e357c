"""Converts a model of format 1, as it is loaded. Nothing else knows that format."""

from typing import Any

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.errors import quoted
from linclf.tables.keys import key

# Format 1 did not record percent signs. Under them, a column's numbers stay this small.
_LARGEST_PERCENTAGE = 10


def convert_description(old: dict[str, Any]) -> dict[str, Any]:
    features, training = old["features"], old["training"]
    markers = [key(marker) for marker in old["origin"]["format"].get("missing", [])]
    numbers = {at: each for at, each in enumerate(features) if each["kind"] == "number"}
    categories = {at: each for at, each in enumerate(features) if at not in numbers}
    linear = {
        name: [each[name] for each in numbers.values()] for name in ("fill", "centre", "scale")
    }
    sizes = [len(each["levels"]) + bool(each["rare"]) for each in categories.values()]
    terms: list[dict[str, Any]] = [
        {"kind": "linear", "variables": list(numbers), **linear},
        {"kind": "one_hot", "variables": list(categories), "sizes": sizes},
    ]
    inputs = [
        _number(each, markers) if at in numbers else _category(each, training["warnings"])
        for at, each in enumerate(features)
    ]
    return {
        "training": training,
        "encoder": {"inputs": inputs, "terms": [term for term in terms if term["variables"]]},
        "decision": {"gives_probabilities": training["algorithm"] == "logistic"},
        "origin": old["origin"],
    }


def _number(old: dict[str, Any], markers: list[str]) -> dict[str, Any]:
    is_small = max(abs(old["low"]), abs(old["high"])) <= _LARGEST_PERCENTAGE
    return old | {
        "decimal": old["decimal"] or ".",
        "unit": "%" if is_small else None,
        "missing": markers,
        "words": [word for word in old["missing"] if word not in markers],
        "median": old["fill"],
    }


def _category(old: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    holds_text = f"Column {quoted(old['name'])} holds text"
    return old | {
        # Keys now leave out a code's leading zeros.
        "rare": [key(x) if x.lstrip("+-").startswith("0") else x for x in old["rare"]],
        "unseen_is_rare": False,
        "is_private": any(warning.startswith(holds_text) for warning in warnings),
    }


def convert_sample(description: dict[str, Any], numbers: Floats, codes: Ints) -> Floats:
    """From encoded rows to values, under the converted description."""
    encoder = description["encoder"]
    values = np.empty((len(numbers), len(encoder["inputs"])))
    for term in encoder["terms"]:
        if term["kind"] == "linear":
            values[:, term["variables"]] = numbers * term["scale"] + term["centre"]
        else:
            offsets = np.cumsum([numbers.shape[1], *term["sizes"][:-1]])
            values[:, term["variables"]] = np.where(codes < 0, np.nan, codes - offsets)
    return values
