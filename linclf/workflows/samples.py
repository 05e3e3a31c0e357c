"""The training rows that a stored model keeps, for its plots and its updates. Never their texts."""

import numpy as np

from linclf.arrays import Ints, seeded_rows
from linclf.inputs.values import Rows, Values
from linclf.model.model import Model
from linclf.model.report import Training
from linclf.terms.encoder import Encoder

SHOWN_ROWS = 1_000
_SHOWN_CELLS, _LEAST_ROWS = 100_000, 100
_RELEARNED_ROWS, _RELEARNED_CELLS = 10_000, 250_000


def can_choose_again(training: Training, encoder: Encoder) -> bool:
    """Whether a sample holds all that the choice of its terms rested on."""
    has_more = training.weight or training.group_by or any(x.keeps_text for x in encoder.inputs)
    return training.hyperparameters.l2 is None and not has_more


def shown_rows(rows: Rows, inputs: int) -> Values:
    """Enough to tell what matters to a model."""
    return rows[seeded_rows(len(rows), min(SHOWN_ROWS, max(_SHOWN_CELLS // inputs, _LEAST_ROWS)))]


def _size(training: Training, encoder: Encoder) -> int:
    is_large = can_choose_again(training, encoder)
    rows, cells = (_RELEARNED_ROWS, _RELEARNED_CELLS) if is_large else (SHOWN_ROWS, _SHOWN_CELLS)
    return min(rows, max(cells // len(encoder.inputs), _LEAST_ROWS))


def sample_of(
    rows: Rows, labels: Ints, training: Training, encoder: Encoder
) -> tuple[Values, Ints]:
    picked = seeded_rows(len(rows), _size(training, encoder))
    return Values(rows[picked].matrix), labels[picked]


def mixed_sample(model: Model, rows: Values, labels: Ints) -> tuple[Values, Ints] | None:
    """Of a model's rows and of new ones, in which each had the same chance."""
    values, labels = sample_of(rows, labels, model.training, model.encoder)
    if not model.sample:
        # Rows that are made up stand for the old ones better than a few new ones would.
        return None if model.reference else (values, labels)
    (old_values, old_labels), all_rows = model.sample, model.state.rows + len(rows)
    random, size = np.random.default_rng(all_rows), _size(model.training, model.encoder)
    wanted = random.binomial(size, len(rows) / all_rows) if all_rows > size else size
    added = random.permutation(len(labels))[:wanted]
    kept = np.sort(random.permutation(len(old_labels))[: max(size - len(added), 0)])
    mixed = np.concatenate([old_labels[kept], labels[added]]).astype(np.int32)
    return Values.joined([old_values[kept], values[added]]), mixed
