"""The four algorithms as scikit-learn estimators, on arrays as given.

>>> model = Perceptron(learning_rate=0.1, epochs=5, shuffle=False)
>>> model.fit([[0.0], [1.0], [3.0], [4.0]], ["low", "low", "high", "high"]).predict([[5.0]])
array(['high'], dtype='<U4')
"""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from linclf.arrays import Floats
from linclf.errors import DivergedError
from linclf.learning import conventions, rules, trainer
from linclf.learning.design import Design, State, centre_and_scale
from linclf.learning.hyperparameters import Activation, Algorithm, Hyperparameters
from linclf.learning.splits import hold_out

_DEFAULT = Hyperparameters()


@dataclass(kw_only=True, eq=False)
class LinearClassifier(conventions.Classifier):
    """What the estimators share. `Hyperparameters` describes each argument.

    `coef_` (neurons, features) and `intercept_` (neurons,) apply to X as it is given, even with
    `standardize=True`. `cost_` has one entry an epoch.
    """

    algorithm: ClassVar[Algorithm]
    _takes = {"sparse": True}

    learning_rate: float | Literal["auto"] = _DEFAULT.learning_rate
    epochs: int | None = None
    tolerance: float | None = None
    standardize: bool = False
    shuffle: bool = _DEFAULT.shuffle
    seed: int = _DEFAULT.seed
    l2: float | None = None
    average: bool = _DEFAULT.average
    class_weight: Literal["balanced"] | dict[Any, float] | None = None
    validation_fraction: float | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learns from zero weights. Raises `DivergedError` if the cost runs away."""
        for name in vars(self).keys() - self.get_params().keys():
            if name.endswith("_"):
                delattr(self, name)
        return self._learn(X, y, None, self._settings(), sample_weight)

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Runs one more epoch. The first call needs `classes` unless `y` holds them all."""
        one_epoch = {"epochs": 1, "tolerance": None, "validation_fraction": None}
        return self._learn(
            X, y, classes, self._settings().model_copy(update=one_epoch), sample_weight
        )

    def decision_function(self, X: ArrayLike) -> Floats:
        """The net input z: (rows,) for two classes, else (rows, classes)."""
        return rules.flattened(self._scores(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        winners = rules.decide(self._scores(X))
        return self.classes_[winners]

    def _settings(self) -> Hyperparameters:
        given = {name: conventions.plain(value) for name, value in self.get_params().items()}
        return Hyperparameters(**given).for_algorithm(self.algorithm)

    def _learn(
        self,
        X: Any,
        y: Any,
        classes: ArrayLike | None,
        settings: Hyperparameters,
        sample_weight: Any,
    ) -> Self:
        start: State | None = getattr(self, "state_", None)
        design = self._checked(X) if start else conventions.as_design(X)
        given = conventions.as_labels(y, len(design))
        if sample_weight is not None:
            design = replace(design, row_weights=conventions.as_weights(sample_weight, len(design)))
        named = given if classes is None else classes
        known = self.classes_ if start else conventions.distinct(named)
        if len(known) < 2:
            raise ValueError("y holds only one class, and a classifier needs two or more.")
        labels = conventions.positions_in(known, given)
        if isinstance(self.class_weight, dict) and known.dtype.kind == "b":
            # 1 and True are one key in a dict, but are spelled apart.
            spelled = {{0: False, 1: True}.get(key, key): x for key, x in self.class_weight.items()}
            settings = settings.model_copy(update={"class_weight": conventions.plain(spelled)})
        kept, held = hold_out(labels, settings.validation_fraction, settings.seed)
        if start is None:
            self.scaling_ = centre_and_scale(design.numbers[kept]) if settings.standardize else None
        if self.scaling_ and design.is_sparse:
            raise ValueError("Centring would fill a sparse X in. Set standardize=False.")
        centre, scale = self.scaling_ or (np.zeros(design.width), 1.0)
        if self.scaling_:
            design = replace(design, numbers=(design.numbers - centre) / scale)
        try:
            run = trainer.fit(
                (design[kept], labels[kept]), known.tolist(), self.algorithm, settings,
                start=start, validation=None if held is None else (design[held], labels[held]),
            )  # fmt: skip
        except DivergedError as error:
            if start is None:
                self.cost_ = error.costs
            raise
        weights = run.state.coefficients
        self.state_, self.n_features_in_ = run.state, design.width
        self.classes_: NDArray[Any] = known
        self.coef_: Floats = weights[:, :-1] / scale
        self.intercept_: Floats = weights[:, -1] - self.coef_ @ centre
        self.cost_ = (self.cost_ if start else []) + run.costs
        self.validation_cost_, self.stop_reason_ = run.validation_costs, run.stop_reason
        self.learning_rate_, self.n_iter_ = run.rate_used, len(run.costs)
        if start is None and (names := conventions.column_names(X)):
            self.feature_names_in_ = np.array(names, dtype=object)
        return self

    def _checked(self, X: Any) -> Design:
        self._check_fitted()
        design = conventions.as_design(X)
        self._check_columns(X, design.width)
        return design

    def _scores(self, X: Any) -> Floats:
        return self._checked(X).scores(np.column_stack([self.coef_, self.intercept_]))


class Perceptron(LinearClassifier):
    """Rosenblatt's rule: a step for each row that it gets wrong."""

    algorithm = "perceptron"


@dataclass(kw_only=True, eq=False)
class AdalineGD(LinearClassifier):
    """Adaline with one step an epoch, over all rows."""

    algorithm = "adaline_gd"
    activation: Activation | None = None


@dataclass(kw_only=True, eq=False)
class AdalineSGD(LinearClassifier):
    """Adaline with a step for each row, or for each `batch_size` rows."""

    algorithm = "adaline_sgd"
    activation: Activation | None = None
    batch_size: int | None = None


@dataclass(kw_only=True, eq=False)
class LogisticRegression(LinearClassifier):
    """Logistic regression, with softmax beyond two classes."""

    algorithm = "logistic"
    batch_size: int | None = None

    def predict_proba(self, X: ArrayLike) -> Floats:
        """(rows, classes), in the order of `classes_`."""
        return rules.probabilities(self._scores(X))
