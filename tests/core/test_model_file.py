import io
import json
import os
import zipfile

import numpy as np
import pytest

import linclf
from linclf import InputError, Recipe
from linclf.model import npz
from linclf.model.explain import explain_weights, input_schema
from linclf.model.onnx_export import to_onnx
from tests.support.tables import customers, table

ROWS = [[31, 1200.5, "pro", "Lyon"], [None, -3, "new", None]]


@pytest.fixture(scope="module")
def model():
    recipe = Recipe(target=-1, algorithm="perceptron", hyperparameters={"average": True})
    return linclf.train(table(customers(40)), recipe)


def repacked(model, **changes):
    arrays = dict(np.load(io.BytesIO(npz.to_bytes(model)))) | changes
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    return buffer


def test_a_reloaded_model_predicts_and_learns_identically(model, tmp_path):
    linclf.save(model, tmp_path / "m.npz")
    loaded, more = linclf.load(tmp_path / "m.npz"), [[20, 5, "pro", "Lyon", "no"]]
    assert list(tmp_path.iterdir()) == [tmp_path / "m.npz"]
    for ours, theirs in [
        (model, loaded),
        (linclf.update(model, more), linclf.update(loaded, more)),
    ]:
        np.testing.assert_array_equal(ours.decision_function(ROWS), theirs.decision_function(ROWS))


def test_an_export_holds_plain_arrays_and_no_training_rows(model):
    arrays = dict(np.load(io.BytesIO(npz.to_bytes(model)), allow_pickle=False))
    assert arrays["format_version"] == 2
    assert model.sample and not [name for name in arrays if name.startswith("sample")]


def test_a_failed_save_leaves_the_old_file(model, tmp_path, monkeypatch):
    (path := tmp_path / "m.npz").write_bytes(b"old")

    def fail(_):
        raise OSError("disk full")

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        linclf.save(model, path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"format_version": np.int64(3)}, "newer_format"),
        ({"weights": np.array([{"pickled": 1}])}, "invalid_model"),
        ({"weights": np.zeros((1, 2))}, "invalid_model"),
        ({"costs": np.array([np.nan])}, "invalid_model"),
        ({"costs": np.zeros(40_000_000)}, "model_too_large"),
    ],
)
def test_a_wrong_file_is_refused(model, changes, code):
    with pytest.raises(InputError) as caught:
        npz.read(repacked(model, **changes))
    assert caught.value.code == code


def test_any_flipped_bit_is_harmless_or_refused(model):
    random, content = np.random.default_rng(0), npz.to_bytes(model)
    assert zipfile.is_zipfile(io.BytesIO(content))
    for at in random.integers(len(content), size=1500):
        damaged = bytearray(content)
        damaged[at] ^= 1 << random.integers(8)
        try:
            loaded = npz.read(io.BytesIO(damaged))
        except InputError:
            continue
        np.testing.assert_array_equal(loaded.decision_function(ROWS), model.decision_function(ROWS))


def test_a_fuzzed_description_is_refused_or_gives_a_working_model(model):
    random, accepted = np.random.default_rng(0), 0
    oddities = [None, "", "x", -1, 0, 1e308, 10**30, [], {}, [1, "a"], True]
    for _ in range(1500):
        node = description = model.description.model_dump()
        while True:
            keys = list(node) if isinstance(node, dict) else range(len(node))
            key = keys[random.integers(len(keys))]
            if not (isinstance(node[key], dict | list) and node[key] and random.random() < 0.9):
                break
            node = node[key]
        node[key] = oddities[random.integers(len(oddities))]
        text = np.frombuffer(json.dumps(description).encode(), np.uint8)
        try:
            loaded = npz.read(repacked(model, description=text))
            json.dumps(
                [explain_weights(loaded).model_dump(), input_schema(loaded, "m")], allow_nan=False
            )
            assert to_onnx(loaded) and set(loaded.predict(ROWS)) <= set(loaded.classes)
            accepted += 1
        except InputError:
            pass
    assert 50 < accepted < 1000


def test_a_sample_that_points_outside_the_model_is_refused(model):
    values, labels = model.sample
    sample = {"sample_values": values.matrix, "sample_labels": labels}
    assert npz.read(repacked(model, **sample)).sample
    with pytest.raises(InputError, match="sample is out of range"):
        npz.read(repacked(model, **sample | {"sample_values": values.matrix + 999}))
