"""scikit-learn's rules for input, without scikit-learn. Its checks match on this wording."""

import sys
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linclf.arrays import Floats, Ints, spans
from linclf.threads import each, serial_blas


class NotFittedError(ValueError, AttributeError):
    """`fit` has not been called."""


def scikit_learn_or(name: str, otherwise: type[Exception]) -> Any:
    """scikit-learn's own exception where it is in use, since it catches no look-alike."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


def as_matrix(X: Any) -> Floats:
    if hasattr(X, "toarray"):
        raise TypeError("X is sparse, but dense data is required. Use X.toarray().")
    given = np.asarray(X)
    if given.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if given.ndim != 2:
        raise ValueError(f"X has {given.ndim} dimension(s). Reshape your data to (rows, features).")
    for size, unit in zip(given.shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(f"0 {unit}(s) (shape={given.shape}) while a minimum of 1 is required.")
    matrix = np.ascontiguousarray(given, dtype=np.float64)
    flat = matrix.reshape(-1)
    # The sum of squares is one fast pass, and is finite only if every cell is.
    with serial_blas():
        parts = spans(flat.size, 1 << 22)
        squares = sum(each(lambda part: float(np.vdot(flat[part], flat[part])), parts, flat.size))
    if not np.isfinite(squares) and not np.isfinite(matrix).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        raise ValueError(f"X contains NaN or inf, first at row {row}, column {column}.")
    return matrix


def as_labels(y: Any, rows: int) -> NDArray[Any]:
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected",
            scikit_learn_or("DataConversionWarning", UserWarning),
            stacklevel=4,
        )
        labels = labels[:, 0]
    if labels.shape != (rows,):
        raise ValueError(f"y has shape {labels.shape}, but X has {rows} rows.")
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise ValueError("Unknown label type: continuous. A classifier needs discrete labels.")
    return labels


def distinct(labels: Any) -> NDArray[Any]:
    """Asking for counts makes numpy sort, which for numbers is much quicker than its hashing."""
    labels = np.asarray(labels)
    return np.unique(np.unique_counts(labels).values if labels.dtype.kind in "biuf" else labels)


def positions_in(classes: NDArray[Any], labels: NDArray[Any]) -> Ints:
    positions: Ints
    if len(classes) == 2:
        positions = (labels == classes[1]).astype(np.int32)
    else:
        positions = np.searchsorted(classes[:-1], labels).astype(np.int32)
    unknown = classes[positions] != labels
    if unknown.any():
        raise ValueError(f"y holds {labels[unknown][0]!r}, which is not one of {classes!r}.")
    return positions


def plain(value: Any) -> Any:
    """A hyperparameter with numpy's scalars made Python's, as grids hand them over."""
    if isinstance(value, dict):
        return {str(label): plain(weight) for label, weight in value.items()}
    return value.item() if isinstance(value, np.generic) else value
