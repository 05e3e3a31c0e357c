"""From tensors to tensors, through the same inputs and model as every other format."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np
from fastapi import Response
from fastapi.responses import StreamingResponse
from numpy.typing import NDArray
from pydantic import ValidationError

from linclf.errors import InputError, listed, quoted
from linclf.inputs.reader import Reader
from linclf.inputs.values import Values
from linclf.model.model import Model, Prediction
from linclf.tables.columns import ColumnData, fits_floats, from_cells, in_request
from linclf.tables.keys import key
from linclf.tables.names import locate
from service.inference.answers import InParts, dumps
from service.inference.predict import Observe, run_model, warnings_of
from service.inference.schemas import Deciding
from service.inference.tensors import (
    HEADER_LENGTH,
    InferenceRequest,
    datatype_of,
    write_tensor,
)
from service.models.cache import Served
from service.web.errors import invalid_request
from service.web.responses import JsonBytes

_BINARY = "application/octet-stream"


def describe_inputs(model: Model) -> list[dict[str, Any]]:
    if model.reader.takes_only_numbers:
        return [{"name": "input", "datatype": "FP64", "shape": [-1, len(model.features)]}]
    return [{"name": x.name, "datatype": x.tensor_type, "shape": [-1]} for x in model.reader.inputs]


def describe_outputs(model: Model) -> list[dict[str, Any]]:
    widths = {"scores": len(model.scorer.bias)}
    if model.gives_probabilities:
        widths["probabilities"] = len(model.classes)
    label = {"name": "label", "datatype": datatype_of(model.class_array), "shape": [-1]}
    return [label, *({"name": n, "datatype": "FP64", "shape": [-1, w]} for n, w in widths.items())]


def read_tensors(reader: Reader, tensors: dict[str, NDArray[Any]]) -> Values:
    """One [rows, features] tensor of any name, or a tensor for each feature by name."""
    if not all(values.size for values in tensors.values()):
        raise InputError("no_rows", "A tensor is empty. Send at least one row.")
    width, (name, matrix) = len(reader.names), next(iter(tensors.items()))
    is_column = matrix.size == len(matrix) and (width == 1 or key(name) in map(key, reader.names))
    if len(tensors) > 1 or (is_column and width > 1):
        given = list(tensors.values())
        columns = [given[at] for at in locate(reader.names, list(tensors), "The request")]
    elif not is_column and matrix.shape[-1] != width:
        raise InputError(
            "wrong_width",
            f"The tensor {quoted(name)} has the shape {list(matrix.shape)}, but the model takes "
            f"[rows, {width}]: {listed(reader.names)}.",
        )
    elif matrix.dtype.kind in "fiu" and reader.takes_only_numbers:
        return reader.matrix(matrix.reshape(-1, width).astype(np.float64, copy=False))
    else:
        columns = list(matrix.reshape(-1, width).T)
    if any(column.size != len(column) or len(column) != len(columns[0]) for column in columns):
        detail = "Every feature's tensor must have the shape [rows] or [rows, 1], with equal rows."
        raise InputError("invalid_tensor", detail)
    return reader.columns([_column(values.ravel()) for values in columns], in_request)


def _column(values: NDArray[Any]) -> ColumnData:
    if fits_floats(values):
        return values.astype(np.float64)
    return from_cells(values.tolist(), in_request)


_OUTPUTS: dict[str, Callable[[Prediction], NDArray[Any]]] = {
    "label": lambda prediction: prediction.labels,
    "scores": lambda prediction: prediction.scores,
    "probabilities": lambda prediction: prediction.probabilities,
}


def infer(served: Served, request: InferenceRequest, values: Values, observe: Observe) -> Response:
    model, given = served.model, request.parameters or {}
    try:
        options = Deciding.model_validate(
            {k: given[k] for k in ("threshold", "strict") if k in given}
        )
    except ValidationError as error:
        raise invalid_request(error.errors()) from None
    all_binary = given.get("binary_data_output")
    is_binary = {
        output.name: bool((output.parameters or {}).get("binary_data", all_binary))
        for output in request.outputs or ()
    } or {output["name"]: bool(all_binary) for output in describe_outputs(model)}
    if unknown := [name for name in is_binary if name not in _OUTPUTS]:
        detail = f"There is no output {quoted(unknown[0])}. Ask for {listed(_OUTPUTS)}."
        raise InputError("unknown_output", detail)
    if "probabilities" in is_binary:
        model.decision.check_probabilities()
    run = run_model(served, values, options, observe, len(model.scorer.bias))
    answer: dict[str, Any] = {"model_name": served.name, "model_version": str(served.version)}
    if request.id is not None:
        answer["id"] = request.id
    if warnings := warnings_of(served, values):
        answer["parameters"] = {"warnings": " ".join(warnings)}
    if isinstance(run, InParts):
        return _streamed(answer, run, is_binary)
    written = [write_tensor(name, _OUTPUTS[name](run), own) for name, own in is_binary.items()]
    text, blobs = dumps(answer | {"outputs": [x for x, _ in written]}), [x for _, x in written]
    if not any(blobs):
        return JsonBytes(text)
    return Response(b"".join([text, *blobs]), 200, {HEADER_LENGTH: str(len(text))}, _BINARY)


def _streamed(answer: dict[str, Any], run: InParts, is_binary: dict[str, bool]) -> Response:
    def written(name: str, part: Prediction) -> tuple[dict[str, Any], bytes]:
        return write_tensor(name, _OUTPUTS[name](part), is_binary[name])

    def text() -> Iterator[bytes]:
        yield dumps(answer)[:-1] + b',"outputs":['
        for at, name in enumerate(is_binary):
            tensor, comma = written(name, next(iter(run)))[0], b"," if at else b""
            tensor["shape"] = len(run.values), *tensor["shape"][1:]
            if is_binary[name]:
                size = sum(len(written(name, part)[1]) for part in run)
                yield comma + dumps(tensor | {"parameters": {"binary_data_size": size}})
                continue
            del tensor["data"]
            head = comma + dumps(tensor)[:-1] + b',"data":'
            yield from run.joined(head, lambda part, name=name: written(name, part)[0]["data"])  # type: ignore[misc]
            yield b"}"
        yield b"]}"

    if not any(is_binary.values()):
        return StreamingResponse(text(), media_type="application/json")
    # Its length comes first, so a text with data in it is written twice.
    headers = {HEADER_LENGTH: str(sum(map(len, text())))}
    blobs = (written(name, part)[1] for name in is_binary if is_binary[name] for part in run)
    return StreamingResponse(chain(text(), blobs), 200, headers, _BINARY)
