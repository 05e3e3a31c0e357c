"""Ways to learn from new rows that give the old ones the weight that a retrain would."""

from dataclasses import replace

import numpy as np

from linclf.arrays import seeded_rows, spread
from linclf.inputs.values import Columns
from linclf.learning.additive import BinnedRows
from linclf.learning.anchored import fit_anchored
from linclf.learning.design import Design
from linclf.learning.hyperparameters import Hyperparameters
from linclf.learning.rules import rule_for
from linclf.learning.trainer import Labelled, Progress, Run
from linclf.model.model import Model
from linclf.terms.auto.choice import Wishes
from linclf.terms.encoder import Encoder
from linclf.workflows.automatic import choose_terms, fit_automatic
from linclf.workflows.new_rows import NewRows
from linclf.workflows.samples import SHOWN_ROWS, can_choose_again

_OLD_ANCHORS, _NEW_ANCHORS = 2_000, 20_000
# Terms are chosen again for this many new rows, if that share of all the rows is at hand.
_LEAST_ROWS, _LEAST_SHARE, _AT_HAND = 200, 0.1, 0.75


def is_at_minimum(model: Model) -> bool:
    """Whether its rule was to find the least cost, which can be found again with more rows."""
    training, settings = model.training, model.training.hyperparameters
    if settings.average or settings.batch_size:
        return False
    is_least_squares = settings.activation == "linear" and settings.epochs is None
    return training.algorithm == "logistic" or is_least_squares


def should_choose_again(model: Model, rows: int) -> bool:
    seen = model.state.rows
    if not (model.sample and can_choose_again(model.training, model.encoder)):
        return False
    is_at_hand = rows + len(model.sample[1]) >= _AT_HAND * (rows + seen)
    return is_at_hand and rows >= max(_LEAST_ROWS, _LEAST_SHARE * seen)


def choose_again(
    model: Model, new: NewRows, settings: Hyperparameters, progress: Progress | None
) -> tuple[Encoder, Run]:
    """More rows bear finer curves and more pairs, which no change of the weights can give."""
    assert model.sample
    (old, old_labels), seen, count = model.sample, model.state.rows, len(new.labels)
    weights = np.repeat([seen / len(old), 1.0], [len(old), count])
    weights *= weights.sum() / np.square(weights).sum()
    labels = np.concatenate([old_labels, new.labels]).astype(np.int32)
    columns = Columns(list(np.hstack([old.matrix.T, new.values.matrix.T]).copy()), {})
    rows = BinnedRows.of(labels, weights, len(model.classes))
    wishes = Wishes(model.training.max_pairs, (), list, is_penalised=True)
    terms = choose_terms(list(model.encoder.inputs), columns, rows, wishes, progress)
    run = fit_automatic(terms, labels, model.state.class_weights, settings, None, progress)
    run.state.rows = seen + count
    return terms.encoder, run


def weigh_old_and_new(
    model: Model, new: Labelled, epochs: int | None, progress: Progress | None
) -> Run:
    """A sample of the old rows, and the new rows' own inputs, stand in for all that it has seen."""
    encoder, seen, design, anchors = model.encoder, model.state.rows, new[0], []
    old, like_new = model.sample[0] if model.sample else None, float(seen)
    if old is None and model.reference:
        old = model.reference.made_up_rows(min(SHOWN_ROWS, 100 + 100_000 // encoder.row_cells))
    if old is not None:
        old = old[seeded_rows(len(old), _OLD_ANCHORS)]
        lacking = max(seen - len(old), 0) if model.sample and not model.reads_text else seen
        # A few new rows must not be held as if all the old ones had been just like them.
        like_new = lacking * len(design) / (len(design) + len(old))
        anchors.append(_standing_for(encoder.design(old), seen - like_new))
    if like_new:
        anchors.append(_standing_for(design[spread(len(design), _NEW_ANCHORS)], like_new))
    settings, terms = model.training.hyperparameters, encoder.terms
    if settings.l2 is None:
        by_column = np.repeat([term.stiffness for term in terms], [term.width for term in terms])
        stiffness = np.append(by_column, 1.0)
    else:
        stiffness = np.append(np.full(encoder.width, settings.l2), 0.0)
    rule = rule_for(model.training.algorithm, settings.activation, len(model.classes))
    return fit_anchored(new, anchors, stiffness, rule, model.state, epochs, progress)


def _standing_for(design: Design, rows: float) -> Design:
    return replace(design, row_weights=np.full(len(design), rows / len(design)))
