"""Whether one column, on its own, says anything about the classes."""

import numpy as np

from linclf.arrays import Floats, Ints, seeded_rows
from linclf.tables.columns import Coded, ColumnData

_ROWS, _BINS, _ROWS_A_BIN = 20_000, 12, 20
_LEAST_ROWS = 5
# Chance passes this about once in 2,000 columns.
_SIGNIFICANT = 3.3
_LATER_GAIN = 4  # in log loss


def predicts(cells: ColumnData, labels: Ints) -> bool:
    """Pearson's test on the table of classes against groups of values."""
    rows = seeded_rows(len(labels), _ROWS)
    cells, labels = cells[rows], labels[rows]
    groups = _by_value(cells) if isinstance(cells, Coded) else _by_rank(cells)
    classes = int(labels.max()) + 1
    counts = np.bincount(groups * classes + labels, minlength=(groups.max() + 1) * classes)
    table = counts.reshape(-1, classes)
    table = table[:, table.sum(axis=0) >= _LEAST_ROWS]
    table = table[table.sum(axis=1) >= _LEAST_ROWS]
    if min(table.shape) < 2:
        return False
    expected = np.maximum(np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum(), 1e-9)
    # The floor keeps one row of a rare class in a small group from deciding.
    statistic = (np.square(table - expected) / np.maximum(expected, 1)).sum()
    freedom = (table.shape[0] - 1) * (table.shape[1] - 1)
    # Wilson and Hilferty: the cube root of a chi-square is nearly normal.
    variance = 2 / (9 * freedom)
    return bool(((statistic / freedom) ** (1 / 3) - 1 + variance) / variance**0.5 > _SIGNIFICANT)


def _by_rank(values: Floats) -> Ints:
    ordered = np.sort(values[~np.isnan(values)])
    bins = int(np.clip(len(ordered) // _ROWS_A_BIN, 2, _BINS))
    edges = (
        np.unique(ordered[np.arange(1, bins) * len(ordered) // bins]) if len(ordered) else ordered
    )
    return np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values, "right"))


def _by_value(cells: Coded) -> Ints:
    """Values that recur are groups. The rest are grouped in the order of their spellings."""
    used, codes, counts = np.unique(cells.codes, return_inverse=True, return_counts=True)
    spellings = [str(cells.values[at])[:50] for at in used.tolist()]
    ranks = np.argsort(sorted(range(len(used)), key=spellings.__getitem__)).astype(float)
    recurs = counts[codes] >= _LEAST_ROWS
    return np.where(recurs, _BINS + 1 + codes, _by_rank(np.where(recurs, np.nan, ranks[codes])))


def helps_later_rows(times: Floats, labels: Ints) -> bool:
    """Whether the latest classes before some moment foretell those after it, better than all do.

    A curve is flat past its end, so that is all that time itself can do for later rows.
    """
    present = np.flatnonzero(~np.isnan(times))
    present = present[np.argsort(times[present], kind="stable")]
    ordered, moments, classes = labels[present], times[present], int(labels.max()) + 1
    gains = []
    for share in (0.6, 0.8) if len(present) >= 50 else ():
        # Rows of one moment stay together, as a file may be sorted by class within it.
        recent, cut = moments.searchsorted(
            moments[[int(x * len(moments)) for x in (share - 0.2, share)]]
        )
        before, lately, after = (
            np.bincount(x, minlength=classes)
            for x in (ordered[:cut], ordered[recent:cut], ordered[cut:])
        )
        gains.append(
            after
            @ np.log(((lately + 1) / (lately + 1).sum()) / ((before + 1) / (before + 1).sum()))
        )
    return bool(gains and gains[-1] > 0 and sum(gains) > _LATER_GAIN)
