"""The few rows of a batch that Arrow cannot take, so that only they go through Python."""

import csv
import io
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from linclf.tables.dialect import BLANK_BYTES, Record
from linclf.tables.layout import Layout
from linclf.tables.marks import between, outside, positions_of, strict_quotes

# Totals and counts stand among so many rows at a file's end, with the empty ones between them.
_LAST_ROWS = 50


class Run(NamedTuple):
    """Whole rows of a text."""

    start: int
    stop: int
    lines_before: int


def whole_run(text: bytes) -> list[Run]:
    return [Run(0, len(text), 0)]


def odd_runs(text: bytes, layout: Layout, is_last: bool) -> list[Run]:
    """Rows of another width, those that may repeat the header, and a file's last."""
    separator = layout.dialect.separator
    if (quotes := strict_quotes(text, separator)) is None:
        return whole_run(text)
    feeds = positions_of("\n", text)
    bounds = np.append(0, outside(quotes, feeds) + 1)
    cells = 1 + np.diff(np.searchsorted(outside(quotes, positions_of(separator, text)), bounds))
    is_odd = (cells != layout.width) & (np.diff(bounds) > 1)
    if header := layout.repeatable_header:
        # A quote in a name is doubled in the text.
        name = max('"'.join(header).split('"'), key=len)
        is_odd |= pc.match_substring(between(bounds, text), name).to_numpy(zero_copy_only=False)
    if is_last:
        filled = np.searchsorted(bounds, len(text.rstrip(BLANK_BYTES)))
        is_odd[max(filled - _LAST_ROWS, 0) :] = True
    edges = bounds[np.flatnonzero(np.diff(is_odd, prepend=False, append=False))]
    starts, stops = edges[::2], edges[1::2]
    lines_before = np.searchsorted(feeds, starts)
    return list(map(Run, starts.tolist(), stops.tolist(), lines_before.tolist(), strict=True))


def with_rows(text: bytes, runs: list[Run], rows: list[list[Record]], layout: Layout) -> bytes:
    """With some `rows` in place of each run, filled up to the table's width."""
    pieces, done = [], 0
    for run, own in zip(runs, rows, strict=True):
        writer = csv.writer(written := io.StringIO(), delimiter=layout.dialect.separator)
        writer.writerows(cells + [""] * (layout.width - len(cells)) for _, cells in own)
        pieces += [text[done : run.start], written.getvalue().encode()]
        done = run.stop
    return b"".join([*pieces, text[done:]])
