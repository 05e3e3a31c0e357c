"""The whole model as an ONNX graph.

It is built from core operators in float64. The ONNX-ML scaler and classifier round to float32,
which flips labels when a column's offset dwarfs its spread.
"""

import json
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from linclf.model.model import Model
from linclf.terms.encoder import Encoder

# The oldest versions that have what is needed, so that the most runtimes can load the file.
_IR_VERSION, _OPSETS = 8, {"": 17, "ai.onnx.ml": 3}


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []

    def input(self, name: str, dtype: type, *shape: int) -> str:
        kind = TensorProto.STRING if dtype is str else TensorProto.DOUBLE
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", *shape]))
        return name

    def output(self, name: str, value: str, kind: int, *shape: int) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *shape]))

    def constant(self, values: Any) -> str:
        name = f"constant/{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def apply(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        tensors = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        name = f"{operator}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, tensors, [name], **attributes))
        return name


def to_onnx(model: Model) -> bytes:
    """Inputs: `numbers` (rows, number features), and a (rows,) tensor for each other feature."""
    graph, encoder, scorer, labels = _Graph(), model.encoder, model.scorer, model.class_array
    values, z = _values(graph, encoder), graph.constant(scorer.bias)
    for term, weights in zip(encoder.terms, scorer.weights, strict=True):
        z = graph.apply("Add", z, term.onnx(graph, values, weights))
    chosen, probabilities = model.decision.onnx(graph, z, len(scorer.bias))
    label = graph.apply("Gather", labels, chosen)
    graph.output("label", label, helper.np_dtype_to_tensor_dtype(labels.dtype))
    graph.output("scores", z, TensorProto.DOUBLE, len(scorer.bias))
    if probabilities:
        graph.output("probabilities", probabilities, TensorProto.DOUBLE, len(labels))

    exported = helper.make_model(
        helper.make_graph(graph.nodes, "linclf", graph.inputs, graph.outputs, graph.constants),
        producer_name="linclf",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
    )
    facts: dict[str, list[Any]] = {
        "numbers": [],
        "categories": [],
        "dates": [],
        "classes": model.classes,
    }
    for each in encoder.inputs:
        facts.setdefault(each.group, []).append(each.name)
    helper.set_model_props(exported, {name: json.dumps(value) for name, value in facts.items()})
    return bytes(exported.SerializeToString())


def _values(graph: _Graph, encoder: Encoder) -> str:
    """(rows, variables), as `Values` has them."""
    own = {at: tensor for at, each in enumerate(encoder.inputs) if (tensor := each.onnx(graph))}
    shared = [at for at in range(len(encoder.inputs)) if at not in own]
    columns = [graph.apply("Unsqueeze", tensor, [1]) for tensor in own.values()]
    if shared:
        numbers = graph.input("numbers", float, len(shared))
        graph.inputs.insert(0, graph.inputs.pop())
        for marker in {marker for at in shared for marker in encoder.inputs[at].markers}:
            numbers = graph.apply("Where", graph.apply("Equal", numbers, marker), np.nan, numbers)
        columns.append(numbers)
    joined = graph.apply("Concat", *columns, axis=1)
    values = graph.apply("Gather", joined, np.argsort([*own, *shared]), axis=1)
    parts = [part.onnx(graph, values) for part in encoder.date_parts]
    return graph.apply("Concat", values, *parts, axis=1)
