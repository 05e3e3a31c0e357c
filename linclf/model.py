"""A trained model: everything needed to turn a user's rows into labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linclf import inputs
from linclf.arrays import Floats, Ints, spans
from linclf.encoder import Encoder
from linclf.errors import InputError
from linclf.features import Feature
from linclf.learning import rules
from linclf.learning.design import Design, State
from linclf.report import Document, Label, Training
from linclf.tables.profile import Decimal, Format
from linclf.threads import each

_BLOCK_CELLS = 250_000


class Origin(Document):
    """The training file, as far as later files are read by it."""

    format: Format
    columns: list[str]
    spellings: list[str]  # of the classes
    target_decimal: Decimal | None
    has_other_classes: bool  # whether the recipe's `classes` left some out


class Description(Document):
    """All of a model but its arrays."""

    training: Training
    features: list[Feature]
    origin: Origin


class Scorer:
    """Net inputs from a `Design`."""

    def __init__(self, coefficients: Floats, number_count: int) -> None:
        self.bias: Floats = coefficients[:, -1].copy()
        self.number_weights = np.ascontiguousarray(coefficients[:, :number_count].T)
        # Negative codes land on the two rows of zeros at the end.
        self.by_column = np.vstack([coefficients[:, :-1].T, np.zeros((2, len(coefficients)))])

    def __call__(self, design: Design) -> Floats:
        """(rows, neurons)."""
        numbers, codes = design.numbers, design.codes
        row_cells = numbers.shape[1] + (1 + codes.shape[1]) * len(self.bias)
        if len(numbers) > 1 and len(numbers) * row_cells > _BLOCK_CELLS:
            blocks = spans(len(numbers), _BLOCK_CELLS // row_cells)
            return np.vstack(each(lambda rows: self(design[rows]), blocks, design.cells))
        scores: Floats = numbers.dot(self.number_weights)
        scores += self.bias
        if codes.size:
            scores += self.by_column.take(codes, axis=0).sum(axis=1)
        if not np.isfinite(scores).all():
            raise InputError("numbers_too_large", "A row's numbers are too large to be scored.")
        return scores


@dataclass(frozen=True, eq=False)
class Model:
    description: Description
    state: State
    costs: Floats
    validation_costs: Floats
    # A few encoded training rows and their classes, for plots. Exports leave them out.
    sample: tuple[Design, Ints] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.description, self.state, self.costs, self.validation_costs, self.sample)

    @property
    def training(self) -> Training:
        return self.description.training

    @property
    def classes(self) -> list[Label]:
        return self.training.classes

    @property
    def features(self) -> list[str]:
        return self.encoder.names

    @property
    def gives_probabilities(self) -> bool:
        return self.training.algorithm == "logistic"

    @property
    def cost_name(self) -> str:
        settings = self.training.hyperparameters
        rule = rules.rule_for(self.training.algorithm, settings.activation, len(self.classes))
        return rule.cost + (", plus the L2 penalty" if settings.l2 else "")

    @property
    def comparable_validation_costs(self) -> Floats:
        """As if as many rows were held out as learned from, and at the same moments as `costs`."""
        learned, held_out = self.training.training_metrics, self.training.validation_metrics
        scaled = self.validation_costs * (learned.rows / max(held_out.rows, 1) if held_out else 1)
        if self.training.solver == "stochastic":
            return scaled
        # A batch's cost is taken before its step, and at zero weights every row costs the same.
        return np.concatenate([self.costs[:1], scaled[:-1]])

    @cached_property
    def class_array(self) -> NDArray[Any]:
        return np.array(self.classes, dtype=object if isinstance(self.classes[0], str) else None)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.description.features)

    @cached_property
    def scores(self) -> Scorer:
        return Scorer(self.state.coefficients, len(self.encoder.numbers))

    def decide(self, scores: Floats, threshold: float | None = None) -> Ints:
        """Class positions. A threshold is a probability for logistic, and a score otherwise."""
        if threshold is None:
            return rules.decide(scores)
        if len(self.classes) != 2:
            detail = f"`threshold` needs two classes, and this model has {len(self.classes)}."
            raise InputError("inapplicable_threshold", detail)
        if self.gives_probabilities:
            if not 0 <= threshold <= 1:
                detail = "For a logistic model, `threshold` is a probability from 0 to 1."
                raise InputError("inapplicable_threshold", detail)
            scores = self.probabilities(scores)[:, 1:]
        return rules.decide(scores - threshold)

    def probabilities(self, scores: Floats) -> Floats:
        if not self.gives_probabilities:
            raise InputError(
                "no_probabilities",
                f"Only logistic gives probabilities, and this model is {self.training.algorithm}. "
                "Ask for scores instead.",
            )
        return rules.probabilities(scores)

    def contributions(self, design: Design) -> Floats:
        """(rows, neurons, features). With the bias, each row's add up to its scores."""
        encoder, scorer = self.encoder, self.scores
        parts = np.empty((len(design), len(encoder.names), len(scorer.bias)))
        parts[:, encoder.number_positions] = design.numbers[:, :, None] * scorer.number_weights
        parts[:, encoder.category_positions] = scorer.by_column[design.codes]
        return parts.transpose(0, 2, 1)

    def predict(self, data: Any, threshold: float | None = None) -> NDArray[Any]:
        """Labels for a DataFrame, or for rows as lists or dicts, in original units."""
        return self.class_array[self.decide(self._scores_of(data), threshold)]

    def decision_function(self, data: Any) -> Floats:
        """(rows,) for two classes, else (rows, classes)."""
        return rules.flattened(self._scores_of(data))

    def predict_proba(self, data: Any) -> Floats:
        """(rows, classes), in the order of `classes`."""
        return self.probabilities(self._scores_of(data))

    def _scores_of(self, data: Any) -> Floats:
        return self.scores(inputs.encode(self.encoder, data).design)
