"""Names for the arrays that pass between modules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]
Texts = NDArray[np.object_]


def spans(total: int, size: int, first: int = 0) -> list[slice]:
    """Consecutive slices of at most `size` that cover `total` items, from `first` on."""
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(first, total, size)]


def spread(total: int, most: int) -> slice:
    """Evenly spaced items, no more than `most` of `total`."""
    return slice(0, total, max(1, -(-total // most)))


def seeded_rows(total: int, most: int) -> Ints | slice:
    """No more than `most` of `total` rows, in order. Unlike `spread`, it cannot meet a period."""
    if total <= most:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(total, most, replace=False))


def median(values: Floats) -> float:
    """np.median selects two ranks at once, which is several times slower than one."""
    middle = len(values) // 2
    parted = np.partition(values, middle)
    return float(
        parted[middle] if len(values) % 2 else (parted[:middle].max() + parted[middle]) / 2
    )
