"""scikit-learn's rules for input, without scikit-learn. Its checks match on this wording."""

import sys
import warnings
from dataclasses import fields
from functools import partial
from inspect import signature
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from linclf.arrays import Floats, Ints, spans
from linclf.learning.blocks import Sparse
from linclf.learning.design import Design
from linclf.threads import each


class NotFittedError(ValueError, AttributeError):
    """`fit` has not been called."""


def scikit_learn_or(name: str, otherwise: type[Exception]) -> Any:
    """scikit-learn's own exception where it is in use, since it catches no look-alike."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


class Classifier:
    """What scikit-learn asks of any classifier. Its parameters are a dataclass's fields."""

    # Its input tags.
    _takes: ClassVar[dict[str, bool]]
    n_features_in_: int

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]

    def set_params(self, **parameters: Any) -> Self:
        for name, value in parameters.items():
            if name not in self.get_params():
                raise ValueError(f"Invalid parameter {name!r} for {type(self).__name__}.")
            setattr(self, name, value)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        raise NotImplementedError

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy."""
        predicted = self.predict(X)
        return float(np.average(predicted == as_labels(y, len(predicted)), weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        own = {"classifier_tags": ClassifierTags(), "input_tags": InputTags(**self._takes)}
        return Tags("classifier", TargetTags(required=True), **own)

    def get_metadata_routing(self) -> Any:
        """As for scikit-learn's own: passing `sample_weight` is an error until it is asked for."""
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for method in filter(partial(hasattr, self), ("fit", "partial_fit", "score")):
            names = signature(getattr(self, method)).parameters.keys() - {"X", "y"}
            wanted = vars(self).get("_metadata_request")
            for name in names:
                alias = getattr(wanted, method).requests.get(name) if wanted else None
                getattr(request, method).add_request(param=name, alias=alias)
        return request

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        return self._request("fit", aliases)

    def set_partial_fit_request(self, **aliases: bool | str | None) -> Self:
        return self._request("partial_fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        return self._request("score", aliases)

    def _request(self, method: str, aliases: dict[str, bool | str | None]) -> Self:
        # `clone` copies the attribute of this name.
        self._metadata_request = self.get_metadata_routing()
        for name, alias in aliases.items():
            if name not in getattr(self._metadata_request, method).requests:
                raise TypeError(f"{method} takes no {name!r}.")
            getattr(self._metadata_request, method).add_request(param=name, alias=alias)
        return self

    def _check_fitted(self) -> None:
        if not hasattr(self, "n_features_in_"):
            error = scikit_learn_or("NotFittedError", NotFittedError)
            raise error(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def _check_columns(self, X: Any, count: int) -> None:
        if count != self.n_features_in_:
            raise ValueError(
                f"X has {count} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        names = column_names(X)
        if names and names != list(getattr(self, "feature_names_in_", names)):
            raise ValueError("The feature names should match those that were passed during fit.")


def column_names(X: Any) -> list[str]:
    names = list(getattr(X, "columns", []))
    return names if all(isinstance(name, str) for name in names) else []


def check_shape(given: Any) -> None:
    if given.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if given.ndim != 2:
        raise ValueError(f"X has {given.ndim} dimension(s). Reshape your data to (rows, features).")
    for size, unit in zip(given.shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(f"0 {unit}(s) (shape={given.shape}) while a minimum of 1 is required.")


def as_design(X: Any) -> Design:
    if not hasattr(X, "tocsr"):
        return Design.dense(_as_matrix(X))
    check_shape(X)
    rows = X.tocsr()
    if not rows.has_canonical_format:
        (rows := rows.copy()).sum_duplicates()
    if not np.isfinite(rows.data).all():
        raise ValueError("X contains NaN or inf.")
    sparse = Sparse(
        rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data.astype(np.float64)
    )
    return Design.of([sparse], [0], rows.shape[1])


def as_weights(sample_weight: Any, rows: int) -> Floats:
    weights = np.array(sample_weight, np.float64)
    weights = np.full(rows, weights) if weights.ndim == 0 else weights
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows} rows.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be finite, and not negative.")
    if not weights.any():
        raise ValueError("sample_weight must contain at least one non-zero weight.")
    return weights


def _as_matrix(X: Any) -> Floats:
    check_shape(given := np.asarray(X))
    matrix = np.ascontiguousarray(given, dtype=np.float64)
    flat = matrix.reshape(-1)
    parts = spans(flat.size, 1 << 20)
    if not all(each(lambda part: np.isfinite(flat[part]).all(), parts, flat.size)):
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
    labels = np.asarray(labels)
    if labels.dtype.kind not in "biuf" or not labels.size:
        return np.unique(labels)
    low, high = labels.min(), labels.max()
    if low != high and ((labels == low) | (labels == high)).all():
        return np.array([low, high])
    # Asking for counts makes numpy sort, which for numbers is much quicker than its hashing.
    return np.unique(labels, return_counts=True)[0]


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
