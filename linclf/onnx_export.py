"""The whole model as an ONNX graph.

It is built from core operators in float64. The ONNX-ML scaler and classifier round to float32,
which flips labels when a column's offset dwarfs its spread.
"""

import json
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from linclf.features import CategoryFeature
from linclf.model import Model
from linclf.tables.keys import key, plain_number

# The oldest versions that have what is needed, so that the most runtimes can load the file.
_IR_VERSION, _OPSETS = 8, {"": 17, "ai.onnx.ml": 3}


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []

    def input(self, name: str, kind: int, *shape: int) -> str:
        self.inputs.append(helper.make_tensor_value_info(name, kind, ["rows", *shape]))
        return name

    def output(self, name: str, value: str, kind: int, *shape: int) -> None:
        self.nodes.append(helper.make_node("Identity", [value], [name]))
        self.outputs.append(helper.make_tensor_value_info(name, kind, ["rows", *shape]))

    def constant(self, values: Any) -> str:
        name = f"constant/{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"{operator}/{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, list(inputs), [name], **attributes))
        return name


def to_onnx(model: Model) -> bytes:
    """Inputs: `numbers` (rows, number features), and `category:NAME` (rows,) for each category."""
    graph, encoder, scorer = _Graph(), model.encoder, model.scores
    neurons, z = len(scorer.bias), graph.constant(scorer.bias)
    if encoder.numbers:
        z = graph.apply("Add", _number_scores(graph, model), z)
    for feature, offset in zip(encoder.categories, encoder.offsets, strict=True):
        weights = scorer.by_column[offset : offset + len(feature.level_names)]
        table = graph.constant(np.vstack([weights, np.zeros(neurons)]))
        z = graph.apply("Add", z, graph.apply("Gather", table, _levels(graph, feature), axis=0))

    # For one neuron, scores (0, z) give the same probabilities. A tie goes to the second class.
    by_class = graph.apply("MatMul", z, graph.constant([[0.0, 1.0]])) if neurons == 1 else z
    winner = graph.apply("ArgMax", by_class, axis=1, keepdims=0, select_last_index=neurons == 1)
    labels = model.class_array
    label = graph.apply("Gather", graph.constant(labels), winner)
    graph.output("label", label, helper.np_dtype_to_tensor_dtype(labels.dtype))
    graph.output("scores", z, TensorProto.DOUBLE, neurons)
    if model.gives_probabilities:
        shares = graph.apply("Softmax", by_class, axis=1)
        graph.output("probabilities", shares, TensorProto.DOUBLE, len(labels))

    exported = helper.make_model(
        helper.make_graph(graph.nodes, "linclf", graph.inputs, graph.outputs, graph.constants),
        producer_name="linclf",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
    )
    facts = {
        "numbers": [feature.name for feature in encoder.numbers],
        "categories": [feature.name for feature in encoder.categories],
        "classes": model.classes,
    }
    helper.set_model_props(exported, {name: json.dumps(value) for name, value in facts.items()})
    return bytes(exported.SerializeToString())


def _number_scores(graph: _Graph, model: Model) -> str:
    encoder = model.encoder
    x = graph.input("numbers", TensorProto.DOUBLE, len(encoder.numbers))
    is_missing = graph.apply("IsNaN", x)
    for marker in model.description.origin.format.missing:
        if (number := plain_number(key(marker))) is not None:
            is_marker = graph.apply("Equal", x, graph.constant(float(number)))
            is_missing = graph.apply("Or", is_missing, is_marker)
    x = graph.apply("Where", is_missing, graph.constant(encoder.fill), x)
    x = graph.apply("Sub", x, graph.constant(encoder.centre))
    x = graph.apply("Div", x, graph.constant(encoder.scale))
    return graph.apply("MatMul", x, graph.constant(model.scores.number_weights))


def _levels(graph: _Graph, feature: CategoryFeature) -> str:
    """Takes a level's key, or its spelling in training. Anything else is neutral."""
    neutral = len(feature.level_names)
    known = feature.level_by_key | {level: feature.level(level) for level in feature.levels}
    return graph.apply(
        "LabelEncoder",
        graph.input(f"category:{feature.name}", TensorProto.STRING),
        domain="ai.onnx.ml",
        keys_strings=list(known),
        values_int64s=[level if level >= 0 else neutral for level in known.values()],
        default_int64=neutral,
    )
