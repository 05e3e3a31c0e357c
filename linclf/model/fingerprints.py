"""Hashes of the rows that a model learned from, so that it can tell them from new ones."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from linclf.arrays import Floats, Mask
from linclf.inputs.values import Rows, Values
from linclf.terms.encoder import Encoder

Hashes = NDArray[np.uint64]

# Past this, only the lowest hashes are kept. They are a random sample, and the same one in every
# table, so a row whose hash is that low is still known exactly.
_MOST = 200_000
_NO_CEILING = 2**64 - 1
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Overlap(NamedTuple):
    """With a large training table, a row may be neither."""

    is_learned: Mask
    is_fresh: Mask

    @property
    def learned_rows(self) -> int:
        """Scaled up from the rows that are known either way."""
        learned, fresh = int(self.is_learned.sum()), int(self.is_fresh.sum())
        return round(learned * len(self.is_fresh) / max(learned + fresh, 1))


def hash_rows(encoder: Encoder, rows: Rows) -> Hashes:
    """Of the inputs' values, so that a row is the same in any file format, under any label."""
    factors = np.full(len(encoder.inputs), _MULTIPLIER).cumprod()

    def hash_stretch(values: Values, _: slice) -> Hashes:
        # One spelling for NaN, and one for zero.
        matrix: Floats = np.fmin(values.matrix, np.inf) + 0.0
        for at, texts in values.texts.items():
            encoded = (text.encode(errors="surrogatepass") for text in texts)
            matrix[:, at] = [zlib.crc32(text) + (len(text) << 32) for text in encoded]
        bits = matrix.view(np.uint64)
        bits ^= bits >> 32
        bits *= factors
        bits ^= bits >> 29
        hashes: Hashes = bits.sum(axis=1, dtype=np.uint64) * _MULTIPLIER
        return hashes

    return np.concatenate(encoder.in_stretches(rows, hash_stretch))


@dataclass(frozen=True)
class Fingerprints:
    hashes: Hashes  # sorted, with a repeated row repeated
    ceiling: int = _NO_CEILING

    @classmethod
    def of(cls, hashes: Hashes, ceiling: int = _NO_CEILING) -> Self:
        if len(hashes := hashes[hashes < ceiling]) > _MOST:
            ceiling = int(np.partition(hashes, _MOST)[_MOST])
        return cls(np.sort(hashes[hashes < ceiling]), ceiling)

    def joined(self, more: Hashes) -> Self:
        return self.of(np.concatenate([self.hashes, more]), self.ceiling)

    def overlap(self, hashes: Hashes) -> Overlap:
        """A row that training had twice accounts for two of these, and no more."""
        is_known, order = hashes < self.ceiling, np.argsort(hashes, kind="stable")
        ordered = hashes[order]
        copies = self.hashes.searchsorted(ordered, "right") - self.hashes.searchsorted(ordered)
        is_learned = np.zeros(len(hashes), bool)
        is_learned[order] = np.arange(len(hashes)) - ordered.searchsorted(ordered) < copies
        known = int(is_known.sum())
        is_same_table = is_learned.sum() == known == len(self.hashes)
        if is_same_table or self._is_beyond_chance(int((copies == 1).sum()), known):
            return Overlap(is_learned, is_known & ~is_learned)
        return Overlap(np.zeros_like(is_known), np.ones_like(is_known))

    def _is_beyond_chance(self, matches: int, rows: int) -> bool:
        """With few distinct values, new rows repeat old ones.

        By Good and Turing's rule, the rows that training had twice tell how often a new row will
        equal one that it had once.
        """
        twice = int((np.unique(self.hashes, return_counts=True)[1] == 2).sum())
        ratio = 2 * rows / max(len(self.hashes), 1)
        deviation = (ratio * twice + ratio**2 * (twice + 0.25)) ** 0.5
        return bool(matches > ratio * twice + min(4 * deviation, 0.9 * rows - ratio * twice))
