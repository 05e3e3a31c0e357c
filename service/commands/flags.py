"""The commands' flags. They are made from the API's own fields, so the two cannot differ."""

import argparse
import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from linclf.errors import InputError
from linclf.learning.hyperparameters import Hyperparameters
from linclf.tables.profile import FileOptions, ReadOptions, column_ref
from linclf.workflows.grid import TuningRecipe
from linclf.workflows.recipe import Recipe
from service.inference.schemas import ScoringOptions

_COLUMNS = ("target", "weight", "group_by", "order_by")
_LISTS_OF_COLUMNS = ("features", "exclude", "categorical")
_NOT_FLAGS = ("hyperparameters", "version")
_TABLE_HELP = "The table, in any format that the service reads. - is standard input"


def add_flags(parser: argparse.ArgumentParser, command: str) -> None:
    if command != "train":
        parser.add_argument("model", help="An .npz model. - is standard input")
    parser.add_argument("file", help=_TABLE_HELP)
    parser.add_argument("--json", action="store_true", help="Print the report as JSON")
    if command == "train":
        parser.add_argument("-o", "--output", required=True, help="The .npz to write, or -")
        parser.add_argument("--recipe", default="{}", help="JSON, or a file of it. Flags win")
        parser.add_argument("--tune", action="store_true", help="Keep the best of a small grid")
        _add_fields(parser, "recipe", TuningRecipe)
        _add_fields(parser, "hyperparameters", Hyperparameters)
        _add_fields(parser, "reading", ReadOptions)
        return
    if command == "predict":
        parser.add_argument("-o", "--output", default="-", help="Unset: standard output")
        _add_fields(parser, "scoring", ScoringOptions, without=FileOptions.model_fields)
    _add_fields(parser, "reading", FileOptions)


def _add_fields(
    parser: argparse.ArgumentParser,
    title: str,
    model: type[BaseModel],
    without: Collection[str] = (),
) -> None:
    group = parser.add_argument_group(title)
    for name, schema in model.model_json_schema()["properties"].items():
        if name in without or name in _NOT_FLAGS:
            continue
        first = schema.get("anyOf", [schema])[0]
        choices = " | ".join(first.get("items", first).get("enum", []))
        words = " ".join(filter(None, [schema.get("description"), choices and f"({choices})"]))
        ways: dict[str, dict[str, Any]] = {
            "boolean": {"action": argparse.BooleanOptionalAction},
            "array": {"action": "extend", "nargs": "+"},
        }
        flag, way = f"--{name.replace('_', '-')}", ways.get(first.get("type"), {})
        group.add_argument(flag, help=words.replace("%", "%%"), **way)


def given(flags: argparse.Namespace, model: type[BaseModel]) -> dict[str, Any]:
    """Those of the model's fields that were set, as they were typed."""
    return {k: v for k, v in vars(flags).items() if k in model.model_fields and v is not None}


def recipe_of(flags: argparse.Namespace, written: dict[str, Any], columns: list[str]) -> Recipe:
    fields = dict(written)
    for name, text in given(flags, TuningRecipe).items():
        if name in _COLUMNS:
            fields[name] = column_ref(text, columns)
        elif name in _LISTS_OF_COLUMNS:
            fields[name] = [column_ref(each, columns) for each in text]
        else:
            fields[name] = _value(text)
    if settings := {name: _value(text) for name, text in given(flags, Hyperparameters).items()}:
        own = written.get("hyperparameters", {})
        fields["hyperparameters"] = own | settings if isinstance(own, dict) else own
    if "target" not in fields:
        raise InputError("invalid_request", "Name the column to predict, with --target.")
    is_tuned = flags.tune or "grid" in fields or "metric" in fields
    return (TuningRecipe if is_tuned else Recipe).model_validate(fields)


def _value(text: Any) -> Any:
    """A number or a JSON object if it is one, and else the word itself."""
    if isinstance(text, str):
        for parse in (json.loads, float):
            with suppress(ValueError):
                return parse(text)
    return text


def written_recipe(source: str) -> dict[str, Any]:
    try:
        fields = json.loads(source if source.lstrip()[:1] == "{" else Path(source).read_bytes())
    except ValueError as error:
        raise InputError("invalid_json", f"The recipe is not JSON: {error}.") from None
    if not isinstance(fields, dict):
        raise InputError("invalid_json", 'The recipe must be an object, such as {"target": "y"}.')
    return fields
