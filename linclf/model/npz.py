"""A model as one `.npz`: plain arrays and a JSON description, with no pickle."""

import io
import os
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson
from numpy.typing import NDArray

from linclf.arrays import Floats, Ints
from linclf.durable import replacing
from linclf.errors import InputError, LimitError
from linclf.inputs.values import Values
from linclf.learning.design import State
from linclf.learning.rules import neuron_count
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model import format_1
from linclf.model.description import Description
from linclf.model.fingerprints import Fingerprints
from linclf.model.model import Model
from linclf.model.reference import Reference
from linclf.tables.numbers import LARGEST

FORMAT_VERSION = 2


def to_bytes(model: Model, *, with_sample: bool = False) -> bytes:
    """The sample holds training rows, so it stays out of a file that may be handed on."""
    state = model.state
    arrays: dict[str, Any] = {
        "format_version": np.int64(FORMAT_VERSION),
        "description": np.frombuffer(model.description.model_dump_json().encode(), np.uint8),
        "weights": state.weights,
        "lag": state.lag,
        "class_weights": state.class_weights,
        "counters": np.array([state.steps, state.epochs, state.rows], np.int64),
        "costs": model.costs,
        "validation_costs": model.validation_costs,
        "score_sketch": model.score_sketch,
    }
    if reference := model.reference:
        arrays.update(
            reference_edges=reference.edges,
            reference_sizes=reference.sizes.astype(np.int64),
            reference_spread=np.float64(reference.spread),
            reference_counts=reference.training,
        )
    if with_sample and model.fingerprints:
        ceiling = np.uint64(model.fingerprints.ceiling)
        arrays["sample_hashes"] = np.append(model.fingerprints.hashes, ceiling)
    if with_sample and model.sample:
        arrays.update(sample_values=model.sample[0].matrix, sample_labels=model.sample[1])
    np.savez(buffer := io.BytesIO(), allow_pickle=False, **arrays)
    return buffer.getvalue()


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Writes atomically: after a crash, `path` holds the old file or the new one, whole."""
    with replacing(path) as file:
        file.write(to_bytes(model))


def load(path: str | os.PathLike[str]) -> Model:
    """Opens an exported model."""
    with Path(path).open("rb") as file:
        return read(file, None)


def read(file: IO[bytes], limits: Limits | None = DEFAULT_LIMITS) -> Model:
    """Checks everything, so that a file from anywhere either works or is refused here."""
    try:
        with zipfile.ZipFile(file) as archive:
            if limits and sum(m.file_size for m in archive.infolist()) > limits.max_model_bytes:
                raise LimitError(
                    "model_too_large",
                    f"The model unpacks past the limit of {limits.max_model_bytes:,} bytes.",
                )
            model = _from_archive(archive)
    except InputError as error:
        if error.code in ("model_too_large", "newer_format", "invalid_model"):
            raise
        raise _invalid("its description is wrong") from error
    except Exception as error:  # zipfile, zlib, numpy and pydantic each fail in their own ways.
        raise _invalid("it is damaged, or another kind of file") from error
    if limits and len(model.classes) > limits.max_classes:
        raise LimitError("too_many_classes", f"The model has over {limits.max_classes:,} classes.")
    return model


def _invalid(reason: str) -> InputError:
    return InputError("invalid_model", f"This is not a usable linclf .npz model: {reason}.")


def _from_archive(archive: zipfile.ZipFile) -> Model:
    def array(name: str, dtype: type, *shape: int | None, has_gaps: bool = False) -> NDArray[Any]:
        # Reading the member to its end is what checks its CRC.
        member = io.BytesIO(archive.read(f"{name}.npy"))
        values = np.lib.format.read_array(member, allow_pickle=False)
        fits = values.dtype == dtype and all(
            wanted in (None, size) for wanted, size in zip(shape, values.shape, strict=True)
        )
        if not fits or not (has_gaps or np.isfinite(values).all()):
            raise _invalid(f"its array {name} has the wrong type, shape or values")
        return np.array(values, order="C")

    if (version := int(array("format_version", np.int64))) > FORMAT_VERSION:
        raise InputError(
            "newer_format",
            f"The model has format {version}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade linclf.",
        )
    document = orjson.loads(array("description", np.uint8, None).tobytes())
    if version == 1:
        document = format_1.convert_description(document)
    description = Description.model_validate(document)
    _check(description)
    settings, classes = description.training.hyperparameters, len(description.training.classes)
    neurons, columns = neuron_count(classes), description.encoder.width + 1
    steps, epochs, rows = array("counters", np.int64, 3).tolist()
    state = State(
        weights=array("weights", np.float64, neurons, columns),
        lag=array("lag", np.float64, neurons, columns if settings.average else 0),
        class_weights=array("class_weights", np.float64, classes),
        learning_rate=float(settings.learning_rate),
        steps=steps,
        epochs=epochs,
        rows=rows,
    )
    if not (min(steps, epochs, rows) >= 0 and max(steps, epochs, rows) < 2**60):
        raise _invalid("its counters are out of range")
    if state.class_weights.min() <= 0 or np.abs(state.coefficients).max() > 1e150:
        raise _invalid("its weights are out of range")
    sample = None
    if "sample_labels.npy" in archive.namelist():
        labels = array("sample_labels", np.int32, None)
        if version == 1:
            numbers = array("sample_numbers", np.float64, len(labels), None)
            codes = array("sample_codes", np.int32, len(labels), None)
            values = format_1.convert_sample(document, numbers, codes)
        else:
            shape = len(labels), len(description.encoder.inputs)
            values = array("sample_values", np.float64, *shape, has_gaps=True)
        _check_sample(description, values, labels)
        sample = Values(values), labels
    costs = array("costs", np.float64, None), array("validation_costs", np.float64, None)
    model = Model(description, state, *costs, sample)
    if "sample_hashes.npy" in archive.namelist():
        hashes = array("sample_hashes", np.uint64, None)
        model = replace(model, fingerprints=Fingerprints.of(hashes[:-1], int(hashes[-1])))
    if "score_sketch.npy" in archive.namelist():
        model = replace(model, score_sketch=array("score_sketch", np.float64, None, 4))
        _check_sketch(model.score_sketch, classes)
    if "reference_edges.npy" in archive.namelist():
        reference = Reference(
            array("reference_edges", np.float64, None),
            array("reference_sizes", np.int64, None),
            classes,
            float(array("reference_spread", np.float64)),
            array("reference_counts", np.float64, None),
        )
        if not reference.is_sound([len(each.level_names) for each in model.encoder.inputs]):
            raise _invalid("its histograms do not fit its inputs")
        model = replace(model, reference=reference)
    return model


def _check_sketch(points: Floats, classes: int) -> None:
    parts, labels, _, rows = points.T
    are_usable = (np.abs(parts) <= 1_000) & np.isin(labels, (0, 1)) & (rows >= 1) & (rows < 2**40)
    if not are_usable.all() or (len(points) and classes != 2):
        raise _invalid("its sketch of scores is out of range")


def _check(description: Description) -> None:
    training, decision = description.training, description.decision
    classes, settings = len(training.classes), training.hyperparameters
    measured = filter(
        None, (training.training_metrics, training.validation_metrics, training.cross_validation)
    )
    decision.at(decision.threshold, classes)
    if not (
        len(set(training.classes)) == len(description.origin.spellings) == classes > 1
        and len({isinstance(label, str) for label in training.classes}) == 1
        and all(abs(label) < 2**63 for label in training.classes if isinstance(label, int))
        and settings.for_algorithm(training.algorithm).activation == settings.activation
        and len(description.importances) in (0, len(description.encoder.inputs))
        and all(np.shape(metrics.confusion_matrix) == (classes, classes) for metrics in measured)
    ):
        raise _invalid("its description contradicts itself")


def _check_sample(description: Description, values: Floats, labels: Ints) -> None:
    levels = np.array([len(each.level_names) for each in description.encoder.inputs])
    is_outside = np.where(levels, (values < 0) | (values >= levels), np.abs(values) > 2 * LARGEST)
    are_classes = (
        len(labels) and labels.min() >= 0 and labels.max() < len(description.training.classes)
    )
    if is_outside.any() or not are_classes:
        raise _invalid("its sample is out of range")
