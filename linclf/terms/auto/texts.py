"""A text column's own model, and its scores on rows that it did not learn from.

N-grams can fit any training rows, so their scores there say nothing of how far to trust them. The
additive model therefore sees only held-out scores, and learns one factor for them. That
calibrates the text, and weighs it fairly against the other columns.
"""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from linclf.arrays import Floats, Ints, Texts
from linclf.inputs.base import Input
from linclf.inputs.values import Columns
from linclf.learning import rules
from linclf.learning.additive import BinnedRows
from linclf.learning.blocks import Sparse
from linclf.learning.dual import DualFit
from linclf.terms.ngrams import NGrams, in_batches
from linclf.terms.vocabulary import learn_ngrams
from linclf.threads import each

# The rows kept and the rows held out, of each fold.
Folds = Sequence[tuple[Ints, Ints]]

# Enough held-out rows to calibrate a text that stands alone.
_CALIBRATION_ROWS = 1_000
_PENALTIES = (27.0, 9.0, 3.0, 1.0, 0.33, 0.11)
_FACTORS = (0.25, 0.5, 0.75, 1.0, 1.3, 1.7, 2.3)
_HELPFUL_GAIN = 4  # in log loss


def _enough(folds: Folds, is_alone: bool) -> Folds:
    """The last folds first. Beside other columns, all rows need held-out scores."""
    held = np.cumsum([len(rows) for _, rows in folds[::-1]])
    return folds[::-1][: int(held.searchsorted(_CALIBRATION_ROWS)) + 1 if is_alone else None]


def _encoded(term: NGrams, texts: Texts) -> Sparse:
    def encode(batch: slice) -> Sparse:
        block = term.encode_texts(texts[batch])
        return Sparse(block.starts, block.columns, block.values.astype(np.float32))

    return Sparse.stacked(each(encode, list(in_batches(texts)), 1_000 * len(texts)))


def _side_by_side(terms: dict[int, NGrams], blocks: list[Sparse]) -> Sparse:
    offsets = accumulate((term.width for term in terms.values()), initial=0)
    return blocks[0] if len(blocks) == 1 else Sparse.beside(blocks, list(offsets)[:-1])


class TextModel:
    """Of one text, or of several together. `terms` are by input."""

    def __init__(
        self,
        terms: dict[int, NGrams],
        block: Sparse,
        rows: BinnedRows,
        folds: Folds,
        after_step: Callable[[], None],
    ) -> None:
        self.terms, self.block, self._rows, self._after_step = terms, block, rows, after_step
        self.held = np.concatenate([held for _, held in folds])
        self.held_scores = self._held_out_scores(folds)

    def _fit(self) -> DualFit:
        rows = self._rows
        return DualFit(
            self.block,
            sum(term.width for term in self.terms.values()),
            rows.labels,
            rows.weights,
            rules.neuron_count(rows.classes),
        )

    def _run(self, fit: DualFit, rows: Ints, l2: float, passes: int) -> None:
        for _ in range(passes):
            fit.run(rows, l2)
            self._after_step()

    def _held_out_scores(self, folds: Folds) -> Floats:
        """(neurons, held rows), less the scores of knowing nothing. It chooses the penalty."""
        self._latest, (kept, held) = self._fit(), folds[0]
        best, first = np.inf, np.empty(0)
        # From strong to weak, each from the last fit, until a weaker one gains little.
        for l2 in _PENALTIES:
            self._run(self._latest, kept, l2, passes=2)
            scores = self._latest.scores(held) - self._rows.prior
            if (loss := self._calibrated_loss(scores, self._rows[held])) > 0.99 * best:
                break
            best, first, self._l2 = loss, scores, l2

        def other_fold(fold: tuple[Ints, Ints]) -> Floats:
            self._run(fit := self._fit(), fold[0], self._l2, passes=4)
            return fit.scores(fold[1]) - self._rows.prior

        others = each(other_fold, folds[1:], len(self.block.values)) if folds[1:] else []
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

    def scores(self, columns: Columns) -> Floats:
        """Of other rows, under `coefficients`."""
        blocks = [term.encode_texts(columns.text(at)) for at, term in self.terms.items()]
        scores = _side_by_side(self.terms, blocks).scores(self.coefficients.T.copy())
        return scores + self.coefficients[:, -1]


def model_of_useful_texts(
    inputs: list[Input],
    columns: Columns,
    rows: BinnedRows,
    suspects: Collection[str],
    make_folds: Callable[[], Folds],
    *,
    needs_one: bool,
    is_alone: bool,
    after_step: Callable[[], None] = lambda: None,
) -> TextModel | None:
    """Of those that the recipe named, and those that help."""
    if not columns.texts:
        return None
    models, folds = {}, _enough(make_folds(), is_alone)
    for at in columns.texts:
        if term := learn_ngrams(columns.text(at), len(rows.prior) * len(columns.texts)):
            models[at] = TextModel(
                {at: term}, _encoded(term, columns.text(at)), rows, folds, after_step
            )
    useful = [x for at, x in models.items() if inputs[at].name not in suspects or x.helps()]
    if len(useful) < 2:
        return next(iter(useful or (models.values() if needs_one else [])), None)
    terms = {at: term for model in useful for at, term in model.terms.items()}
    return TextModel(
        terms, _side_by_side(terms, [x.block for x in useful]), rows, folds, after_step
    )
