"""Adds predictions to a file of any size, a block at a time."""

import codecs
from collections.abc import Collection
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa

from linclf.arrays import Floats
from linclf.encoder import Unseen, by_feature, not_a_number
from linclf.errors import InputError, counted, listed
from linclf.features import Feature
from linclf.inputs import locate
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model import Model
from linclf.tables.blocks import Block, read_blocks, skipped_warnings
from linclf.tables.casting import read_numbers
from linclf.tables.columns import Coded, ColumnData, Place, from_arrow
from linclf.tables.header import column_names
from linclf.tables.keys import key
from linclf.tables.layout import Expected, Layout
from linclf.tables.profile import Decimal, ReadOptions
from linclf.tables.reader import no_rows, open_file
from linclf.tables.writer import defused, number_cells, to_csv
from linclf.threads import in_order


@dataclass(frozen=True)
class Scored:
    rows: int
    unseen: list[Unseen]
    warnings: list[str]


def score_file(
    model: Model,
    file: IO[bytes],
    out: IO[bytes],
    options: ReadOptions | None = None,
    *,
    include: Collection[str] = (),
    threshold: float | None = None,
    strict: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Scored:
    """Writes the file's rows to `out` as UTF-8, with `prediction` and the `include` columns."""
    options, origin = options or ReadOptions(), model.description.origin
    names = frozenset(map(key, model.features) if origin.format.header else ())
    widths = frozenset(map(len, _layouts(model)))
    source, layout = open_file(file, options, limits, Expected(names, origin.format, widths))
    positions = _feature_positions(model, layout, options)
    delimiter, missing = layout.format.delimiter, frozenset(map(key, options.missing))
    labels = defused(pa.array(origin.spellings))

    def score(block: Block) -> tuple[pa.Buffer, int, int, list[Unseen], dict[int, str]]:
        def place(row: int) -> str:
            return f"Line {block.lines()[row]:,}"

        cells = block.cells()
        empty = block.empty_rows(len(cells[0]))
        if not len(cells[0]):
            return b"", 0, empty, [], block.skipped
        read = [
            _read_column(feature, cells[at], layout.decimals[at], missing, place)
            for feature, at in zip(model.encoder.features, positions, strict=True)
        ]
        encoded = model.encoder.from_columns(read, place)
        if strict and encoded.unseen:
            raise encoded.unseen[0].refusal(place)
        scores = model.scores(encoded.design)
        added: list[Floats] = [*scores.T] if "scores" in include else []
        if "probabilities" in include:
            added += [*model.probabilities(scores).T]
        # A column of nothing but numbers holds no formula, and most columns are such.
        safe = {
            at
            for at, column in zip(positions, read, strict=True)
            if not isinstance(column, Coded) and not np.isnan(column).any()
        }
        columns = [
            *(column if at in safe else defused(column) for at, column in enumerate(cells)),
            labels.take(model.decide(scores, threshold)),
            *(number_cells(values, layout.format.decimal) for values in added),
        ]
        return to_csv(columns, delimiter), len(scores), empty, encoded.unseen, block.skipped

    if source.encoding != "utf-8":
        # Such files come from Excel, which reads UTF-8 as such only behind this mark.
        out.write(codecs.BOM_UTF8)
    if layout.format.header:
        added = column_names([*layout.names, *_added_names(model, include)])[len(layout.names) :]
        header = [defused(pa.array([name])) for name in [*layout.header_cells, *added]]
        out.write(to_csv(header, delimiter))
    rows, empty_rows, skipped = 0, 0, dict[int, str]()
    unseen: list[Unseen] = []
    blocks = in_order(score, read_blocks(source, layout))
    for text, count, empty, block_unseen, block_skipped in blocks:
        out.write(text)
        rows, empty_rows = rows + count, empty_rows + empty
        skipped |= block_skipped
        unseen = by_feature(unseen + block_unseen)
    if not rows:
        raise no_rows()
    warnings = layout.warnings + skipped_warnings(skipped) + [u.warning for u in unseen]
    if empty_rows:
        warnings.append(
            f"Left out {counted(empty_rows, 'empty row')}, so later rows have moved up."
        )
    return Scored(rows, unseen, warnings)


def _added_names(model: Model, include: Collection[str]) -> list[str]:
    spellings, names = model.description.origin.spellings, ["prediction"]
    if "scores" in include:
        names += ["score"] if len(spellings) == 2 else [f"score_{label}" for label in spellings]
    if "probabilities" in include:
        names += [f"probability_{label}" for label in spellings]
    return names


def _layouts(model: Model) -> list[list[str]]:
    """The columns that a file with no header may have."""
    columns = model.description.origin.columns
    return [columns, [name for name in columns if name != model.training.target], model.features]


def _feature_positions(model: Model, layout: Layout, options: ReadOptions) -> list[int]:
    origin, width = model.description.origin, len(layout.names)
    if layout.format.header:
        where = "The file's header" if origin.format.header else "The header (see `header`)"
        return locate(model.features, layout.names, where)
    if origin.format.header and options.header is None:
        raise InputError(
            "missing_feature",
            f"The file has no header naming {listed(model.features)}. Add one, or set `header` "
            "to false if the columns are in the order of training.",
        )
    readings = {
        tuple(locate(model.features, names, "The training file"))
        for names in _layouts(model)
        if len(names) == width
    }
    if len(readings) == 1:
        return list(readings.pop())
    if readings:
        raise InputError(
            "ambiguous_columns",
            "With no header, the columns could be in the training file's order or in the "
            "features' order. Add a header row, and set `header` to true.",
        )
    raise InputError(
        "wrong_width",
        f"The file has no header and {counted(width, 'column')}. Send the training file's "
        f"{len(origin.columns):,} columns, those without the target, or just the model's "
        f"{counted(len(model.features), 'feature')}.",
    )


def _read_column(
    feature: Feature, cells: pa.Array, decimal: Decimal, missing: frozenset[str], place: Place
) -> ColumnData:
    if feature.decimal:
        numbers = read_numbers(cells, decimal, missing | feature.missing_keys)
        if not numbers.strays.any():
            return numbers.values
        if feature.kind == "number":
            row = int(numbers.strays.argmax())
            raise not_a_number(place(row), feature.name, cells[row].as_py())
    coded = from_arrow(cells.dictionary_encode())
    assert isinstance(coded, Coded)
    return Coded(coded.codes, [None if missing and key(x) in missing else x for x in coded.values])
