"""Rows as the inputs of tritonclient and onnxruntime."""

import json

import numpy as np
import onnxruntime
import pandas as pd
import tritonclient.http as triton
from tritonclient.utils import np_to_triton_dtype


def triton_inputs(arrays, binary=True):
    inputs = []
    for name, array in arrays.items():
        inputs.append(triton.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)))
        inputs[-1].set_data_from_numpy(array, binary_data=binary)
    return inputs


def texts(column):
    return column.astype(object).fillna("").astype(str).to_numpy(object)


def run_onnx(exported, frame):
    session = onnxruntime.InferenceSession(exported)
    facts = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    feed = {f"category:{name}": texts(frame[name]) for name in facts["categories"]}
    for name in facts["dates"]:
        since_1970 = pd.to_datetime(frame[name]) - pd.Timestamp(0)
        feed[f"date:{name}"] = since_1970.dt.total_seconds().to_numpy()
    if facts["numbers"]:
        feed["numbers"] = frame[facts["numbers"]].to_numpy(np.float64)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))
