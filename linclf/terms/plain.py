"""Plain terms: one weight for each number, and one for each value of a category."""

from collections.abc import Callable, Collection

import numpy as np

from linclf.arrays import median
from linclf.inputs.base import Input
from linclf.inputs.values import Columns
from linclf.learning.additive import BinnedRows
from linclf.terms.auto.texts import Folds, model_of_useful_texts
from linclf.terms.candidates import Numbering, find_candidates
from linclf.terms.curves import Curve, Curves
from linclf.terms.date_parts import DatePart
from linclf.terms.encoder import Encoder
from linclf.terms.linear import Linear, Moments, moments
from linclf.terms.one_hot import OneHot
from linclf.terms.relevance import predicts
from linclf.threads import each_column

# What comes round again has no slope, so even plain terms give it a curve.
_CYCLE_KNOTS = {
    "hour": np.arange(25.0),
    "weekday": np.arange(7.0),
    "season": np.linspace(0, 365, 13),
}


def plain_encoder(
    inputs: list[Input],
    columns: Columns,
    rows: BinnedRows,
    suspects: Collection[str],
    make_folds: Callable[[], Folds],
    standardize: bool,
) -> Encoder:
    labels = rows.labels
    candidates = find_candidates(inputs, columns, labels, suspects)
    used = [
        at
        for at, candidate in enumerate(candidates)
        if not candidate.is_optional or predicts(candidate.values(columns), labels)
    ]
    model = model_of_useful_texts(
        inputs, columns, rows, suspects, make_folds, needs_one=not used, is_alone=True
    )
    texts = model.terms if model else {}
    used = used if used or texts else list(range(len(candidates)))[:1]
    numbering = Numbering.of(inputs, candidates, used, texts, suspects)
    numbers, sizes, curves = [], {}, []
    for at, position in numbering.positions.items():
        source = candidates[at].source
        if candidates[at].levels:
            sizes[position] = candidates[at].levels
        elif isinstance(source, DatePart) and source.part in _CYCLE_KNOTS:
            curves.append(Curve(variable=position, knots=_CYCLE_KNOTS[source.part].tolist()))
        else:
            numbers.append(at)

    def learn(at: int) -> tuple[int, Moments]:
        source, values = candidates[at].source, candidates[at].values(columns)
        if isinstance(source, int):
            return numbering.positions[at], moments(values, inputs[source].typical, standardize)
        # Seconds and days are no unit of the user's, and unscaled they would swamp the rest.
        return numbering.positions[at], moments(values, median(values[~np.isnan(values)]), True)

    linear = Linear.of(dict(each_column(learn, numbers, len(columns))))
    one_hot = OneHot(variables=list(sizes), sizes=list(sizes.values()))
    return numbering.encoder(inputs, [linear, one_hot, Curves(curves=curves)], texts)
