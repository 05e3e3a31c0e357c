"""A text column's own model, and its scores on rows that it did not learn from.

N-grams can fit any training rows, so their scores there say nothing of how far to trust them. The
additive model therefore sees only held-out scores, and learns one factor for each text. That
calibrates the text, and weighs it fairly against the other columns.
"""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np

from linclf.arrays import Floats, Ints, Texts
from linclf.inputs.base import Input
from linclf.inputs.values import Columns
from linclf.learning import rules
from linclf.learning.additive import BinnedRows
from linclf.learning.blocks import Sparse
from linclf.learning.dual import DualFit
from linclf.learning.splits import assign_folds
from linclf.terms.ngrams import NGrams, in_batches
from linclf.terms.vocabulary import learn_ngrams
from linclf.threads import each

_FOLDS = 5
# Enough held-out rows to calibrate a text that stands alone.
_CALIBRATION_ROWS = 1_000
_PENALTIES = (27.0, 9.0, 3.0, 1.0, 0.33, 0.11)
_FACTORS = (0.25, 0.5, 0.75, 1.0, 1.3, 1.7, 2.3)
_HELPFUL_GAIN = 4  # in log loss


def _folds(labels: Ints, is_alone: bool) -> list[Ints]:
    """The rows that get held-out scores. Beside other columns, all rows need them."""
    fold = assign_folds(labels, _FOLDS, 0)
    count = min(_FOLDS, -(-_CALIBRATION_ROWS * _FOLDS // len(labels))) if is_alone else _FOLDS
    return [rows for at in range(count) if len(rows := np.flatnonzero(fold == at))]


class TextModel:
    def __init__(
        self,
        term: NGrams,
        texts: Texts,
        rows: BinnedRows,
        folds: list[Ints],
        after_step: Callable[[], None],
    ) -> None:
        self.term, self._rows, self._after_step = term, rows, after_step

        def encode(batch: slice) -> Sparse:
            block = term.encode_texts(texts[batch])
            return Sparse(block.starts, block.columns, block.values.astype(np.float32))

        self._block = Sparse.stacked(each(encode, list(in_batches(texts)), 1_000 * len(texts)))
        self.held = np.concatenate(folds)
        self.held_scores = self._held_out_scores(folds)

    def _fit(self) -> DualFit:
        rows = self._rows
        return DualFit(
            self._block,
            self.term.width,
            rows.labels,
            rows.weights,
            rules.neuron_count(rows.classes),
        )

    def _run(self, fit: DualFit, rows: Ints, l2: float, passes: int) -> None:
        for _ in range(passes):
            fit.run(rows, l2)
            self._after_step()

    def _others(self, held: Ints) -> Ints:
        return np.delete(np.arange(len(self._rows.labels)), held)

    def _held_out_scores(self, folds: list[Ints]) -> Floats:
        """(neurons, held rows), less the scores of knowing nothing. It chooses the penalty."""
        self._latest, kept, held = self._fit(), self._others(folds[0]), self._rows[folds[0]]
        best, first = np.inf, np.empty(0)
        # From strong to weak, each from the last fit, until a weaker one gains little.
        for l2 in _PENALTIES:
            self._run(self._latest, kept, l2, passes=2)
            scores = self._latest.scores(folds[0]) - self._rows.prior
            if (loss := self._calibrated_loss(scores, held)) > 0.99 * best:
                break
            best, first, self._l2 = loss, scores, l2

        def other_fold(held: Ints) -> Floats:
            self._run(fit := self._fit(), self._others(held), self._l2, passes=4)
            return fit.scores(held) - self._rows.prior

        others = each(other_fold, folds[1:], len(self._block.values)) if folds[1:] else []
        return np.ascontiguousarray(np.vstack([first, *others]).T)

    def _calibrated_loss(self, scores: Floats, rows: BinnedRows) -> float:
        return min(self._loss(factor * scores, rows) for factor in _FACTORS)

    def _loss(self, scores: Floats, rows: BinnedRows) -> float:
        shares = rules.probabilities((scores + self._rows.prior).astype(np.float32))
        return -float(rows.weights @ np.log(shares[np.arange(len(shares)), rows.labels] + 1e-9))

    def helps(self) -> bool:
        rows, scores = self._rows[self.held], self.held_scores.T
        return self._loss(0 * scores, rows) - self._calibrated_loss(scores, rows) > _HELPFUL_GAIN

    @cached_property
    def coefficients(self) -> Floats:
        """On all the rows, less the scores of knowing nothing."""
        self._latest.finish(np.arange(len(self._rows.labels)), self._l2)
        coefficients = self._latest.coefficients
        coefficients[:, -1] -= self._rows.prior
        return coefficients

    def scores(self, texts: Texts) -> Floats:
        """Of other rows, under `coefficients`."""
        return (
            self.term.encode_texts(texts).scores(self.coefficients.T.copy())
            + self.coefficients[:, -1]
        )


def useful_texts(
    inputs: list[Input],
    columns: Columns,
    rows: BinnedRows,
    suspects: Collection[str],
    *,
    needs_one: bool,
    is_alone: bool,
    after_step: Callable[[], None] = lambda: None,
) -> dict[int, TextModel]:
    """By input: those that the recipe named, and those that help."""
    models = {}
    for at in columns.texts:
        if term := learn_ngrams(columns.text(at), rules.neuron_count(rows.classes)):
            models[at] = TextModel(
                term, columns.text(at), rows, _folds(rows.labels, is_alone), after_step
            )
    useful = {at: x for at, x in models.items() if inputs[at].name not in suspects or x.helps()}
    return useful or (dict(list(models.items())[:1]) if needs_one else {})
