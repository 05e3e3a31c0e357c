"""A trained model: everything needed to turn a user's rows into labels."""

import os
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linclf.arrays import Floats, Ints, seeded_rows
from linclf.documents import Label
from linclf.errors import warn
from linclf.inputs.reader import Reader
from linclf.inputs.values import Values
from linclf.learning import rules
from linclf.learning.design import State
from linclf.model.decision import Decision
from linclf.model.description import Description
from linclf.model.fingerprints import Fingerprints
from linclf.model.reference import Reference
from linclf.model.report import Training
from linclf.terms.encoder import Encoder
from linclf.terms.scorer import Scorer

REASONS, _WORDS = 3, 5
_PLOTTED_ROWS = 1_000


@dataclass(slots=True)
class Prediction:
    model: Model
    values: Values
    scores: Floats  # (rows, neurons)
    chosen: Ints  # positions among the model's classes

    @property
    def labels(self) -> NDArray[Any]:
        return self.model.class_array[self.chosen]

    @property
    def probabilities(self) -> Floats:
        """(rows, classes)."""
        return self.model.decision.probabilities(self.scores)

    @property
    def contributions(self) -> Floats:
        """(rows, neurons, features). With the bias, each row's add up to its scores."""
        return self.model.scorer.contributions(self.values)

    @property
    def reasons(self) -> NDArray[Any]:
        """(rows, up to 3): the names of the features that spoke most for each row's label."""
        scorer, chosen = self.model.scorer, self.chosen

        def strongest(values: Values, rows: slice) -> Ints:
            parts = scorer.contributions(values)
            if parts.shape[1] == 1:
                support = parts[:, 0] * np.where(chosen[rows], 1, -1)[:, None]
            else:
                support = parts[np.arange(len(parts)), chosen[rows]]
            return np.argsort(-support, axis=1, kind="stable")[:, :REASONS]

        positions = np.vstack(scorer.encoder.in_stretches(self.values, strongest, len(scorer.bias)))
        return np.array(self.model.features, object)[positions]

    @property
    def words(self) -> list[list[dict[str, Any]]]:
        """For each row, the words of its texts that spoke most for its label."""
        model, is_binary = self.model, self.scores.shape[1] == 1
        neurons = np.zeros_like(self.chosen) if is_binary else self.chosen
        signs = (np.where(self.chosen, 1, -1) if is_binary else np.ones_like(self.chosen)).tolist()
        found: list[list[dict[str, Any]]] = [[] for _ in signs]
        for term, weights in zip(model.encoder.terms, model.scorer.weights, strict=True):
            for row, by_word in enumerate(term.word_contributions(self.values, weights, neurons)):
                feature = model.features[term.parts[0][0]]
                found[row] += (
                    {"feature": feature, "word": word, "support": signs[row] * part}
                    for word, part in by_word.items()
                    if signs[row] * part > 0
                )
        return [sorted(words, key=lambda word: -word["support"])[:_WORDS] for words in found]

    @property
    def warnings(self) -> list[str]:
        return [*self.values.file_warnings, *(notice.warning for notice in self.values.notices)]


@dataclass(frozen=True, eq=False)
class Model:
    description: Description
    state: State
    costs: Floats
    validation_costs: Floats
    # Exports leave these two out: a few training rows with their classes, and hashes of all.
    sample: tuple[Values, Ints] | None = None
    fingerprints: Fingerprints | None = None
    reference: Reference | None = None
    score_sketch: Floats = field(default_factory=lambda: np.empty((0, 4)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, tuple(getattr(self, each.name) for each in fields(self))

    def with_training(self, **changes: Any) -> Model:
        training = self.training.model_copy(update=changes)
        return replace(self, description=self.description.model_copy(update={"training": training}))

    @property
    def training(self) -> Training:
        return self.description.training

    @property
    def encoder(self) -> Encoder:
        return self.description.encoder

    @property
    def decision(self) -> Decision:
        return self.description.decision

    @property
    def classes(self) -> list[Label]:
        return self.description.training.classes

    @property
    def features(self) -> list[str]:
        return self.reader.names

    @property
    def gives_probabilities(self) -> bool:
        return self.decision.gives_probabilities

    @property
    def reads_text(self) -> bool:
        return any(each.keeps_text for each in self.encoder.inputs)

    @property
    def cost_name(self) -> str:
        settings = self.training.hyperparameters
        rule = rules.rule_for(self.training.algorithm, settings.activation, len(self.classes))
        if settings.l2 is None:
            return f"{rule.cost}, plus the terms' penalties"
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
    def reader(self) -> Reader:
        return Reader(self.encoder.inputs)

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.encoder, self.state.coefficients)

    @cached_property
    def size(self) -> int:
        """Its memory, in units of one weight."""
        size = 2 * self.state.weights.size + len(self.costs) + self.score_sketch.size
        size += 8 * len(self.reference.training) if self.reference else 0
        size += len(self.fingerprints.hashes) if self.fingerprints else 0
        size += self.sample[0].matrix.size if self.sample else 0
        return (
            size
            + sum(x.size for x in self.encoder.inputs)
            + sum(x.size for x in self.encoder.terms)
        )

    @property
    def plotted_sample(self) -> tuple[Values, Ints]:
        values, labels = self.sample or (self.typical_values()[:0], np.empty(0, np.int32))
        picked = seeded_rows(len(labels), _PLOTTED_ROWS)
        return values[picked], labels[picked]

    def typical_values(self) -> Values:
        """One row, of each feature's median or commonest value."""
        return Values(np.array([[each.typical for each in self.encoder.inputs]], float))

    def run(self, data: Any, threshold: float | None = None, strict: bool = False) -> Prediction:
        """The one call behind every route. `data` is a path, a DataFrame, or rows."""
        values = data if isinstance(data, Values) else self._read(data)
        for notice in values.notices if strict else ():
            if notice.is_unseen:
                raise notice.refusal()
        scores = self.scorer.scores(values)
        decision = self.decision.at(threshold, len(self.classes))
        return Prediction(self, values, scores, decision.choose(scores))

    def predict(self, data: Any, threshold: float | None = None) -> NDArray[Any]:
        """Labels for a path, a DataFrame, or rows as lists or dicts, in original units."""
        return self._run_and_warn(data, threshold).labels

    def decision_function(self, data: Any) -> Floats:
        """(rows,) for two classes, else (rows, classes)."""
        return rules.flattened(self._run_and_warn(data).scores)

    def predict_proba(self, data: Any) -> Floats:
        """(rows, classes), in the order of `classes`."""
        return self._run_and_warn(data).probabilities

    def _run_and_warn(self, data: Any, threshold: float | None = None) -> Prediction:
        prediction = self.run(data, threshold)
        warn(prediction.warnings)
        return prediction

    def _read(self, data: Any) -> Values:
        if not isinstance(data, str | os.PathLike):
            return self.reader.read(data)
        # Arrow loads only for a file.
        from linclf.model.file_rows import read_path

        return read_path(self.description, self.reader, data)
