"""The service's default model as a scikit-learn estimator."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from linclf.arrays import Floats
from linclf.learning import conventions
from linclf.learning.hyperparameters import Hyperparameters
from linclf.model.explain import importances
from linclf.tables.names import column_names
from linclf.workflows.recipe import Recipe
from linclf.workflows.training import train


@dataclass(kw_only=True, eq=False)
class AdditiveClassifier(conventions.Classifier):
    """Logistic regression on curves and pairs, for a DataFrame as it comes.

    Columns may hold numbers, categories, dates and gaps. `model_` is the `linclf.Model`, whose
    classes are positions in `classes_`.
    """

    _takes = {"allow_nan": True, "categorical": True, "string": True}

    pairs: int | None = None
    class_weight: Literal["balanced"] | dict[Any, float] | None = None

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        frame = _as_frame(X)
        labels = conventions.as_labels(y, len(frame))
        weights = (
            None if sample_weight is None else conventions.as_weights(sample_weight, len(frame))
        )
        classes = conventions.distinct(labels if weights is None else labels[weights > 0])
        if len(classes) < 2:
            raise ValueError("y holds only one class, and a classifier needs two or more.")
        *names, target, weight = column_names([*frame.columns, "(target)", "(weight)"])
        codes = [frame.columns[at] for at, kind in enumerate(frame.dtypes) if kind == "category"]
        added = {target: pd.Index(classes).get_indexer(pd.Index(labels))} | (
            {} if weights is None else {weight: weights}
        )
        recipe = Recipe(
            target=target,
            classes=list(range(len(classes))),
            categorical=[*codes],
            weight=None if weights is None else weight,
            pairs=conventions.plain(self.pairs),
            hyperparameters=Hyperparameters(class_weight=self._class_weight(classes)),
        )
        self.model_ = train(frame.assign(**added), recipe)
        self.classes_, self.cost_ = classes, self.model_.costs.tolist()
        by_name = dict(zip(self.model_.features, importances(self.model_), strict=True))
        self.feature_importances_ = np.array([by_name.get(name, 0.0) for name in names])
        self.n_features_in_, self._names = len(names), names
        vars(self).pop("feature_names_in_", None)
        if given := conventions.column_names(X):
            self.feature_names_in_ = np.array(given, dtype=object)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        frame = self._checked(X)
        return np.asarray(self.classes_[self.model_.predict(frame)])

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`."""
        frame = self._checked(X)
        return self.model_.predict_proba(frame)

    def decision_function(self, X: Any) -> Floats:
        """(rows,) for two classes, else (rows, classes)."""
        frame = self._checked(X)
        return self.model_.decision_function(frame)

    def _class_weight(self, classes: NDArray[Any]) -> Any:
        if not isinstance(self.class_weight, dict):
            return self.class_weight
        positions = conventions.positions_in(classes, np.array(list(self.class_weight)))
        return conventions.plain(
            dict(zip(positions.tolist(), self.class_weight.values(), strict=True))
        )

    def _checked(self, X: Any) -> pd.DataFrame:
        self._check_fitted()
        frame = _as_frame(X)
        self._check_columns(X, frame.shape[1])
        return frame.set_axis(self._names, axis=1)


def _as_frame(X: Any) -> pd.DataFrame:
    if hasattr(X, "tocsr"):
        raise TypeError("X is sparse, but dense data is required. Use X.toarray().")
    if not isinstance(X, pd.DataFrame):
        conventions.check_shape(given := np.asarray(X))
        X = pd.DataFrame(given).infer_objects().add_prefix("x")
    frame: pd.DataFrame = X.set_axis(column_names([str(name) for name in X.columns]), axis=1)
    return frame
