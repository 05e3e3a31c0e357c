"""Cuts texts into word and character n-grams, with no knowledge of their language.

Every n-gram is a stretch of the normalised text, and is known by a hash of its characters. So
whole batches are cut by array operations, and no string is made for any n-gram.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linclf.arrays import Ints

Hashes = NDArray[np.uint64]

# A letter joins its neighbours into a word. A sign, or a character of a script without spaces,
# is a word by itself.
_SPACE, _LETTER, _SIGN, _UNSPACED = range(4)
# Thai and Lao, Tibetan and Burmese, Khmer, kana, and Chinese characters.
_UNSPACED_RANGES = [(0xE00, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000)]
_PLANE = 0x10000
# Stands for an empty text, which can say something too.
_EMPTY = "∅"
_BASE, _CHARACTER_SALT = 0x9E3779B97F4A7C15, np.uint64(0xD6E8FEB86659FD93)
_CACHED_POWERS = 1 << 17
_LONGEST_CHARACTERS = 4


@dataclass(slots=True)
class Stretches:
    """The n-grams of some texts: first the words, and then the characters."""

    text: str
    rows: Ints
    starts: Ints
    ends: Ints
    hashes: Hashes
    words: int  # how many of them are word n-grams
    tokens: int  # how many of those are single words

    def spell(self, which: Ints) -> list[str]:
        ends = zip(self.starts[which].tolist(), self.ends[which].tolist(), strict=True)
        return [self.text[start:end] for start, end in ends]


def cut(texts: Iterable[str]) -> Stretches:
    lines = [
        " ".join(unicodedata.normalize("NFKC", text).casefold().split()) or _EMPTY for text in texts
    ]
    text = " " + " \n ".join(lines) + " "
    points = _code_points(text)
    kinds = _kinds().take(points, mode="clip")
    is_filled, is_letter = kinds != _SPACE, kinds == _LETTER
    is_cut = ~(is_letter[1:] & is_letter[:-1])
    firsts = (is_filled[1:] & is_cut).nonzero()[0] + 1
    lasts = (is_filled[:-1] & is_cut).nonzero()[0] + 1
    # Between two texts stand three spaces, and between two words at most one.
    is_next = firsts[1:] - lasts[:-1] < 2
    is_unspaced = kinds.take(firsts) == _UNSPACED
    is_third = is_next[1:] & is_next[:-1] & is_unspaced[1:-1]
    starts = [firsts, firsts[:-1][is_next], firsts[:-2][is_third]]
    ends = [lasts, lasts[1:][is_next], lasts[2:][is_third]]
    words = sum(map(len, starts))
    # Character n-grams stay inside a word and the spaces round it.
    is_inner = is_filled & (kinds != _UNSPACED)
    fits = is_inner[1:-1]
    for size in range(3, _LONGEST_CHARACTERS + 1):
        starts.append(fits.nonzero()[0])
        ends.append(starts[-1] + size)
        fits = fits[:-1] & is_inner[size - 1 : -1]
    start, end = np.concatenate(starts), np.concatenate(ends)
    rows = (points == 10).cumsum().take(start)
    return Stretches(text, rows, start, end, _hashes(points, start, end, words), words, len(firsts))


def hashes_of(words: Sequence[str], characters: Sequence[str]) -> Hashes:
    """What `cut` gives these n-grams."""
    ends = np.cumsum([0, *map(len, words), *map(len, characters)])
    return _hashes(_code_points("".join([*words, *characters])), ends[:-1], ends[1:], len(words))


def _code_points(text: str) -> NDArray[np.uint32]:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def _hashes(points: NDArray[np.uint32], starts: Ints, ends: Ints, words: int) -> Hashes:
    """A polynomial in the characters, modulo 2⁶⁴, from the difference of two running sums."""
    powers, inverses = (
        _cached_powers() if len(points) < _CACHED_POWERS else _powers(len(points) + 1)
    )
    sums = np.zeros(len(points) + 1, np.uint64)
    np.multiply(points, powers[1 : len(points) + 1], out=sums[1:])
    sums.cumsum(out=sums)
    hashes: Hashes = sums.take(ends)
    hashes -= sums.take(starts)
    hashes *= inverses.take(starts)
    hashes[words:] ^= _CHARACTER_SALT
    return hashes


def _powers(count: int) -> tuple[Hashes, Hashes]:
    bases = np.array([[_BASE], [pow(_BASE, -1, 1 << 64)]], np.uint64)
    powers, inverses = np.cumprod(bases.repeat(count, axis=1), axis=1)
    return powers, inverses


@cache
def _cached_powers() -> tuple[Hashes, Hashes]:
    return _powers(_CACHED_POWERS)


@cache
def _kinds() -> NDArray[Any]:
    """By code point. The last stands for all beyond the basic plane, such as emoji."""
    kinds = np.array(
        [_LETTER if unicodedata.category(chr(x))[0] in "LMN" else _SIGN for x in range(_PLANE + 1)],
        np.uint8,
    )
    for start, end in _UNSPACED_RANGES:
        kinds[start:end] = _UNSPACED
    kinds[[10, 32]], kinds[_PLANE] = _SPACE, _SIGN
    return kinds


class HashIndex:
    """Finds hashes among known ones, nearly always by their first bits alone."""

    def __init__(self, hashes: Hashes) -> None:
        order, bits = np.argsort(hashes), min(len(hashes).bit_length() + 2, 22)
        self._sorted = np.append(hashes[order], np.iinfo(np.uint64).max)
        self._positions, self._shift = np.append(order, -1), np.uint64(64 - bits)
        self._firsts = self._sorted.searchsorted(
            np.arange(1 << bits, dtype=np.uint64) << self._shift
        ).astype(np.int32)

    def find(self, hashes: Hashes) -> tuple[Ints, Ints]:
        """Which of them are known, and those ones' positions."""
        if len(hashes) < 500:
            at = self._sorted.searchsorted(hashes)
        else:
            at = self._firsts.take((hashes >> self._shift).view(np.int64)).astype(np.intp)
            behind = (self._sorted.take(at) < hashes).nonzero()[0]
            at[behind] = self._sorted.searchsorted(hashes[behind])
        known = (self._sorted[:-1].take(at, mode="clip") == hashes).nonzero()[0]
        return known, self._positions.take(at.take(known))
