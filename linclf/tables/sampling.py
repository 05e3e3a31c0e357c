"""A table's columns a batch at a time: all of its rows, or a sample if they outgrow the memory.

The sample is seeded. It also has a row with each value of every column that has few, so that no
class or category is lost. Statistics of all the rows are merged as they pass.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from linclf.arrays import Floats, Ints, Mask
from linclf.tables.packing import PackedColumn
from linclf.tables.profile import ColumnProfile, ValueCount
from linclf.tables.typed import Column, commonest

# One batch of one column: numbers, a dictionary of text, or None if not plain numbers after all.
type Piece = Floats | pa.DictionaryArray | None
# Stands for numbers that are in their packed column, as all are until a row is dropped.
_PACKED: Floats = np.empty(0)

_FEW_VALUES = 2_000
_THINNING = 0.7
# For a cell that will be read again as text. Joining dictionaries takes as much again as they do.
_UNREAD_BYTES, _DICTIONARY_COPIES = 24, 3


def picked(piece: Piece, rows: Ints) -> Piece:
    if piece is None or isinstance(piece, np.ndarray):
        return piece if piece is None else piece[rows]
    return piece.take(rows).dictionary_decode().dictionary_encode()


@dataclass
class Part:
    pieces: list[Piece]
    count: int  # of the batch's rows
    share_read: float  # of the file, with this batch
    rows: Ints | None = None  # those kept, once not all are
    ranks: Floats = field(default_factory=lambda: np.empty(0))  # a row is kept while its is low

    def __len__(self) -> int:
        return self.count if self.rows is None else len(self.rows)

    @property
    def size(self) -> int:
        def of(piece: Piece) -> int:
            if piece is None or isinstance(piece, np.ndarray):
                return len(self) * (8 if piece is not None else _UNREAD_BYTES)
            return int(8 * len(self) + _DICTIONARY_COPIES * piece.dictionary.nbytes)

        return sum(map(of, self.pieces)) + 16 * len(self.ranks)

    def thin(self, share: float) -> None:
        kept = np.flatnonzero(self.ranks < share)
        self.pieces = [picked(piece, kept) for piece in self.pieces]
        self.rows, self.ranks = kept if self.rows is None else self.rows[kept], self.ranks[kept]


@dataclass
class _Statistics:
    """Of one column, over all the rows."""

    present: int = 0
    mean: float = 0.0
    squares: float = 0.0
    low: float = np.inf
    high: float = -np.inf
    are_numbers: bool = True
    counts: Counter[str] | None = field(default_factory=Counter)  # None once they are many

    def add(self, piece: Piece, is_first_seen: Mask) -> None:
        if isinstance(piece, np.ndarray):
            self._add_numbers(piece[~np.isnan(piece)] if np.isnan(piece.sum()) else piece)
            return
        self.are_numbers = False
        if (
            piece is None
            or self.counts is None
            or len(self.counts) > _FEW_VALUES
            or len(piece.dictionary) > _FEW_VALUES
        ):
            self.counts = None
            return
        codes, values = piece.indices.to_numpy(), piece.dictionary.to_pylist()
        if new := [at for at, value in enumerate(values) if value not in self.counts]:
            is_first_seen[np.unique(codes, return_index=True)[1][new]] = True
        self.counts.update(dict(zip(values, np.bincount(codes).tolist(), strict=True)))

    def _add_numbers(self, values: Floats) -> None:
        """By Chan's rule."""
        if count := len(values):
            centred = values - (mean := float(values.mean()))
            step, total = mean - self.mean, self.present + count
            self.squares += float(centred @ centred) + step**2 * self.present * count / total
            self.present, self.mean = total, self.mean + step * count / total
            self.low, self.high = min(self.low, values.min()), max(self.high, values.max())


class Sample:
    def __init__(self, columns: int, max_bytes: int) -> None:
        self.parts: list[Part] = []
        self.all_rows, self._share, self._size, self._max_bytes = 0, 1.0, 0, max_bytes
        self._statistics = [_Statistics() for _ in range(columns)]
        self._packed: dict[int, PackedColumn] = defaultdict(PackedColumn)
        self._random, self._spare_rows = np.random.default_rng(0), max_bytes // (40 * columns + 80)

    @property
    def is_whole(self) -> bool:
        return self._share == 1

    def add(self, part: Part) -> None:
        self.parts.append(part)
        self.all_rows += part.count
        if self.is_whole:
            self._size += part.size
            self._pack(part)
        else:
            self._thin(part)
            self._size += part.size
        while self._size > self._max_bytes and self._share > 1e-6:
            self._unpack()
            self._share *= _THINNING
            for each in self.parts:
                self._thin(each)
            self._size = sum(each.size for each in self.parts)

    def take(self, at: int) -> Floats | pa.DictionaryArray:
        """A column of all the kept rows. Its pieces are let go."""
        pieces: list[Any] = [part.pieces[at] for part in self.parts]
        for part in self.parts:
            part.pieces[at] = None
        packed = self._packed.pop(at, None)
        if packed and pieces[0] is _PACKED:
            return packed.values
        if isinstance(pieces[0], np.ndarray):
            return np.concatenate(pieces)
        return pa.chunked_array(pieces).combine_chunks()

    def _pack(self, part: Part) -> None:
        fitting = self.all_rows * self._max_bytes / max(self._size, 1) + part.count
        expected = min(self.all_rows / part.share_read, fitting)
        for at, piece in enumerate(part.pieces):
            if isinstance(piece, np.ndarray):
                self._packed[at].extend(piece, expected)
                part.pieces[at] = _PACKED

    def _unpack(self) -> None:
        while self._packed:
            at, packed = self._packed.popitem()
            rest = packed.values
            for part in self.parts:
                if part.pieces[at] is _PACKED:
                    part.pieces[at], rest = rest[: part.count].copy(), rest[part.count :]

    def _thin(self, part: Part) -> None:
        if part.rows is None:
            is_first_seen = np.zeros(part.count, bool)
            for statistics, piece in zip(self._statistics, part.pieces, strict=True):
                statistics.add(piece, is_first_seen)
            witnesses = np.flatnonzero(is_first_seen)[: self._spare_rows]
            self._spare_rows -= len(witnesses)
            part.ranks = self._random.random(part.count)
            part.ranks[witnesses] = 0
        part.thin(self._share)

    def row_numbers(self) -> Ints:
        """Of the kept rows among all, from 1."""
        starts = np.cumsum([1, *(part.count for part in self.parts)])
        return np.concatenate(
            [at + part.rows for at, part in zip(starts, self.parts, strict=False)]
        )

    def row_weights(self, at: int, cells: pa.DictionaryArray) -> Floats | None:
        """How many rows each kept one stands for, where every value of a column was counted."""
        if not (counts := self._statistics[at].counts):
            return None
        codes, totals = cells.indices.to_numpy(), [counts[x] for x in cells.dictionary.to_pylist()]
        return np.asarray((totals / np.bincount(codes).clip(1))[codes])

    def whole_profile(self, at: int, column: Column, weights: Floats | None) -> ColumnProfile:
        """Exact for plain numbers and for few values, and otherwise scaled up from the sample."""
        profile, seen = column.profile.model_copy(), self._statistics[at]
        if seen.are_numbers and seen.present:
            profile.missing, profile.mean = self.all_rows - seen.present, seen.mean
            profile.min, profile.max = float(seen.low), float(seen.high)
            profile.std, profile.values = (seen.squares / seen.present) ** 0.5, []
            return profile
        if weights is None:
            weights = np.full(len(column.data), self.all_rows / len(column.data))
        is_missing = column.data.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
        profile.missing = round(float(weights[is_missing].sum()))
        if hasattr(column.data, "dictionary"):
            codes, names = column.data.indices.drop_null().to_numpy(), column.data.dictionary
            counts = np.bincount(codes, weights[~is_missing], len(names))
            profile.values = commonest(names, counts.round().astype(int))
        elif profile.distinct:
            values, own = column.data.to_numpy()[~is_missing], weights[~is_missing]
            profile.mean = float(np.average(values, weights=own))
            profile.std = float(np.average((values - profile.mean) ** 2, weights=own) ** 0.5)
            # `values` lists the commonest first, and among equals the lowest.
            _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
            totals = np.bincount(codes, own)[np.argsort(-counts, kind="stable")].round().tolist()
            profile.values = [
                ValueCount(value=entry.value, count=total)
                for entry, total in zip(profile.values, totals, strict=False)
            ]
        return profile
