"""The Open Inference Protocol's tensors, as JSON and as binary."""

import json
import math
import struct
from contextlib import suppress
from typing import Annotated, Any

import numpy as np
import orjson
from numpy.typing import NDArray
from pydantic import BaseModel, Field, ValidationError
from simdjson import Array

from linclf.arrays import Floats
from linclf.errors import InputError, quoted
from linclf.tables.numbers import WHOLE_DIGITS
from service.inference import large_json
from service.web.bodies import check_depth
from service.web.errors import invalid_request

HEADER_LENGTH = "inference-header-content-length"

_DTYPES = {"BOOL": "?"} | {
    f"{name}{bits}": f"<{code}{bits // 8}"
    for name, code, sizes in (("UINT", "u", 8), ("INT", "i", 8), ("FP", "f", 16))
    for bits in (8, 16, 32, 64)
    if bits >= sizes
}
_LENGTH = struct.Struct("<I")

Parameters = Annotated[dict[str, bool | int | float | str], Field(fail_fast=True)]


class Tensor(BaseModel):
    name: str
    shape: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(min_length=1, max_length=2)
    datatype: str
    parameters: Parameters | None = None
    data: list[Any] | None = Field(default=None, description="Row-major, flat or nested")


class WantedOutput(BaseModel):
    name: str
    parameters: Parameters | None = None


class InferenceRequest(BaseModel):
    """Unknown keys are allowed, because KServe's client adds one."""

    id: str | None = None
    parameters: Parameters | None = Field(default=None, description="`threshold` and `strict`")
    inputs: list[Tensor] = Field(min_length=1, fail_fast=True)
    outputs: Annotated[list[WantedOutput], Field(fail_fast=True)] | None = None


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: Parameters | None = Field(default=None, description="`warnings`, if there are any")
    outputs: list[Tensor]


def _invalid(detail: str) -> InputError:
    return InputError("invalid_tensor", detail)


def read_request(
    body: bytes, header_length: bytes | None, max_depth: int
) -> tuple[InferenceRequest, dict[str, NDArray[Any]]]:
    """The request, and its tensors by name: arrays of numbers, or of JSON's own values."""
    if header_length and not (header_length.isdigit() and int(header_length[:12]) <= len(body)):
        raise _invalid("Inference-Header-Content-Length must be a length within the body.")
    end = int(header_length[:12]) if header_length else len(body)
    text, binary = body[:end], memoryview(body)[end:]
    try:
        rest, numbers = _take_numbers(text)
        # tritonclient writes a missing number as the bare word NaN, which only `json` takes.
        given = json.loads(rest) if b"NaN" in rest else orjson.loads(rest)
        check_depth(given, rest, max_depth)
        request = InferenceRequest.model_validate(given)
    except ValidationError as error:
        raise invalid_request(error.errors()) from None
    except InputError:
        raise
    except ValueError, RecursionError:
        raise InputError("invalid_json", "The request is not valid JSON.") from None
    tensors = {}
    for at, tensor in enumerate(request.inputs):
        if tensor.datatype not in (*_DTYPES, "BYTES"):
            raise _invalid(f"The datatype {quoted(tensor.datatype)} is not supported.")
        size = (tensor.parameters or {}).get("binary_data_size")
        if size is None:
            values = numbers[at] if at in numbers else _from_json(tensor)
        elif type(size) is int and 0 <= size <= len(binary):
            values, binary = _from_binary(tensor, binary[:size]), binary[size:]
        else:
            raise _invalid(f"The binary_data_size of {quoted(tensor.name)} is not within the body.")
        if values.size != math.prod(tensor.shape):
            raise _invalid(
                f"The tensor {quoted(tensor.name)} has {values.size:,} values, which is not its "
                f"shape {tensor.shape}."
            )
        tensors[tensor.name] = values.reshape(tensor.shape)
    if len(binary) or len(tensors) < len(request.inputs):
        raise _invalid("The body holds bytes that no tensor claims, or two tensors of one name.")
    return request, tensors


def _take_numbers(text: bytes) -> tuple[bytes, dict[int, Floats]]:
    """The request without the data that is plain numbers, and that data by its input's position."""
    if len(text) < large_json.WORTH_BYTES:
        return text, {}
    numbers, lists, inputs = {}, 0, []
    with suppress(*large_json.UNUSUAL):
        request = large_json.parse(text)
        for at, tensor in enumerate(request["inputs"]):
            with suppress(*large_json.UNUSUAL):
                data = tensor["data"]
                width = tensor["shape"][1] if type(data[0]) is Array else None
                flat = large_json.flat_numbers(data, width)
                if "INT" in tensor["datatype"] and np.abs(flat).max() >= WHOLE_DIGITS:
                    raise ValueError("a float would round these codes")
                numbers[at] = flat
                lists += 1 if width is None else 1 + len(data)
            inputs.append(large_json.fields(tensor, without="data" if at in numbers else None))
        fields = large_json.fields(request) | {"inputs": inputs}
        rest = orjson.dumps(fields, default=lambda proxy: orjson.Fragment(proxy.mini))
        if large_json.count(text, "[") == rest.count(b"[") + lists:
            return rest, numbers
    return text, {}


def _from_json(tensor: Tensor) -> NDArray[Any]:
    flat = tensor.data or []
    if flat and type(flat[0]) is list:
        width = math.prod(tensor.shape[1:])
        if any(type(row) is not list or len(row) != width for row in flat):
            raise _invalid(
                f"The rows of {quoted(tensor.name)} do not fit its shape {tensor.shape}."
            )
        flat = [value for row in flat for value in row]
    if set(map(type, flat)) == {float}:
        return np.array(flat)
    return np.fromiter(flat, object, len(flat))


def _from_binary(tensor: Tensor, data: memoryview) -> NDArray[Any]:
    try:
        if tensor.datatype != "BYTES":
            return np.frombuffer(data, _DTYPES[tensor.datatype])
        texts, at = [], 0
        while at < len(data):
            start = at + _LENGTH.size
            at = start + _LENGTH.unpack_from(data, at)[0]
            texts.append(str(data[start:at], "utf-8"))
        if at == len(data):
            return np.fromiter(texts, object, len(texts))
    except ValueError, struct.error:
        pass
    raise _invalid(f"The bytes of {quoted(tensor.name)} are not whole {tensor.datatype} values.")


def datatype_of(values: NDArray[Any]) -> str:
    return {"f": "FP64", "i": "INT64"}.get(values.dtype.kind, "BYTES")


def write_tensor(name: str, values: NDArray[Any], as_binary: bool) -> tuple[dict[str, Any], bytes]:
    datatype = datatype_of(values)
    tensor: dict[str, Any] = {"name": name, "shape": values.shape, "datatype": datatype}
    if not as_binary:
        return tensor | {"data": values.tolist() if datatype == "BYTES" else values.ravel()}, b""
    if datatype == "BYTES":
        texts = values.tolist()
        packed = {text: _LENGTH.pack(len(text.encode())) + text.encode() for text in set(texts)}
        data = b"".join(map(packed.__getitem__, texts))
    else:
        data = values.astype(_DTYPES[datatype], copy=False).tobytes()
    return tensor | {"parameters": {"binary_data_size": len(data)}}, data
