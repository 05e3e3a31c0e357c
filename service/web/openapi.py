"""The parts of the OpenAPI document that the gateway, not a route, is responsible for."""

from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel

from service.problems import Problem
from service.web.access import OPEN
from service.web.errors import PROBLEM_JSON
from service.web.parameters import example

DESCRIPTION = """CSV in, prediction API out.

The examples run as they are, top to bottom with DELETE last, on the built-in dataset
`example-iris` (R. A. Fisher, 1936). Start with **Train a new version**, then **Predict rows**.
From another machine, or in a container, press **Authorize** and give the API key first.
"""
TAGS = [
    {"name": "datasets", "description": "Upload a table, and see how it was read"},
    {"name": "training", "description": "Each of these runs as a job, and waits for it"},
    {"name": "prediction", "description": "Labels for rows or for a file"},
    {"name": "models", "description": "Versions, their weights, and the way in and out"},
    {"name": "monitoring", "description": "Whether a live model still meets what it learned"},
    {"name": "plots", "description": "PNG or SVG"},
    {"name": "jobs", "description": "Follow or cancel long work"},
    {"name": "open inference", "description": "The Open Inference Protocol (KServe V2)"},
    {"name": "operation", "description": "Probes and metrics"},
]
_REFERENCE = "#/components/schemas/{model}"
_described: list[type[BaseModel]] = [Problem]


def schema_of(model: type[BaseModel]) -> dict[str, str]:
    """A reference to the schema of a body that its route parses by itself."""
    _described.append(model)
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def path_parameter(name: str, value: str) -> dict[str, Any]:
    """For a route that the gateway calls directly, and that so declares none."""
    schema = {"type": "string"}
    return {
        "name": name,
        "in": "path",
        "required": True,
        "schema": schema,
        "examples": example(value),
    }


def query_parameters(model: type[BaseModel]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "in": "query",
            "schema": schema,
            "description": schema.get("description", ""),
        }
        for name, schema in model.model_json_schema()["properties"].items()
    ]


def complete(app: FastAPI) -> None:
    generate = app.openapi

    def document() -> dict[str, Any]:
        return app.openapi_schema or _with_access_and_errors(_with_enums(generate()))

    app.openapi = document  # type: ignore[method-assign]


def _with_enums(node: Any) -> Any:
    """In place. Generated clients misread a `const` in a union, but not an `enum` of one."""
    if isinstance(node, dict) and "const" in node and "type" in node:
        node["enum"] = [node.pop("const")]
    for child in (
        node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    ):
        _with_enums(child)
    return node


def _with_access_and_errors(document: dict[str, Any]) -> dict[str, Any]:
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for name in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(name, None)
    for model in _described:
        schema = model.model_json_schema(ref_template=_REFERENCE)
        components["schemas"] |= schema.pop("$defs", {}) | {model.__name__: schema}
    problem = {PROBLEM_JSON: {"schema": {"$ref": _REFERENCE.format(model="Problem")}}}
    protocol_error = {"type": "object", "properties": {"error": {"type": "string"}}}
    for path, operations in document["paths"].items():
        content = {"application/json": {"schema": protocol_error}} if path[:3] == "/v2" else problem
        for operation in operations.values():
            operation["responses"].pop("422", None)
            operation["responses"] |= {
                "4XX": {"description": "The request is at fault", "content": content},
                "5XX": {"description": "The server cannot do it now", "content": content},
            }
            if not OPEN.fullmatch(path):
                operation["security"] = [{"key": []}]
    return document
