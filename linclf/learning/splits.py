"""Seeded, stratified splits of the rows."""

import numpy as np

from linclf.arrays import Ints
from linclf.errors import InputError


def _shuffled_by_class(labels: Ints, seed: int) -> Ints:
    order = np.random.default_rng(seed).permutation(len(labels))
    return order[np.argsort(labels[order], kind="stable")]


def assign_folds(labels: Ints, folds: int, seed: int) -> Ints:
    """Each row's fold. Dealing class by class keeps the sizes and the class shares even."""
    fold = np.empty(len(labels), np.int32)
    fold[_shuffled_by_class(labels, seed)] = np.arange(len(labels)) % folds
    return fold


def hold_out(labels: Ints, fraction: float | None, seed: int) -> tuple[Ints | slice, Ints | None]:
    """The rows to learn from and those held out, in file order. Every class keeps a row."""
    if fraction is None:
        return slice(None), None
    counts = np.bincount(labels)
    quotas = np.minimum(np.round(counts * fraction), counts - 1)
    order = _shuffled_by_class(labels, seed)
    rank_in_class = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    is_held = np.empty(len(labels), bool)
    is_held[order] = rank_in_class < np.repeat(quotas, counts)
    if not is_held.any():
        raise InputError(
            "too_few_rows",
            f"validation_fraction {fraction:g} of {len(labels):,} rows holds out none. Raise it.",
        )
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)
