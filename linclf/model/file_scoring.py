"""Adds predictions to a file of any size, a batch at a time."""

import codecs
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import IO

import numpy as np
import pyarrow as pa

from linclf.arrays import Floats
from linclf.inputs.values import Notice, added_up
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.file_rows import FileRows
from linclf.model.model import REASONS, Model, Prediction
from linclf.tables.columns import Place
from linclf.tables.names import column_names
from linclf.tables.profile import FileOptions
from linclf.tables.writer import defused, number_cells, to_csv


@dataclass(frozen=True)
class Scored:
    rows: int
    notices: list[Notice]
    warnings: list[str]


def score_file(
    model: Model,
    file: IO[bytes],
    out: IO[bytes],
    options: FileOptions | None = None,
    *,
    include: Collection[str] = (),
    threshold: float | None = None,
    strict: bool = False,
    limits: Limits = DEFAULT_LIMITS,
    observe: Callable[[Prediction], None] = lambda _: None,
) -> Scored:
    """Writes the file's rows to `out` as UTF-8, with `prediction` and the `include` columns."""
    rows = FileRows(model.description, model.reader, file, options or FileOptions(), limits)
    layout, labels = rows.layout, defused(pa.array(model.description.origin.spellings))
    numbers = [at for at, each in enumerate(model.reader.inputs) if each.takes_numbers]

    def score(cells: list[pa.Array], place: Place) -> tuple[pa.Buffer, Prediction]:
        prediction = model.run(rows.values(cells, place), threshold, strict)
        added: list[Floats] = [*prediction.scores.T] if "scores" in include else []
        if "probabilities" in include:
            added += [*prediction.probabilities.T]
        reasons = prediction.reasons.T.tolist() if "reasons" in include else []
        if reasons and model.reads_text:
            reasons.append([" | ".join(x["word"] for x in words) for words in prediction.words])
        # A column of nothing but numbers holds no formula, and most columns are such.
        values, safe = prediction.values, {rows.positions[at] for at in numbers}
        if values.may_have_gaps:
            safe -= {
                rows.positions[at] for at in np.flatnonzero(np.isnan(values.matrix).any(axis=0))
            }
        columns = [
            *(column if at in safe else defused(column) for at, column in enumerate(cells)),
            labels.take(prediction.chosen),
            *(number_cells(column, layout.format.decimal) for column in added),
            *(defused(pa.array(names, pa.string())) for names in reasons),
        ]
        return to_csv(columns, layout.format.delimiter), prediction

    if rows.source.encoding != "utf-8":
        # Such files come from Excel, which reads UTF-8 as such only behind this mark.
        out.write(codecs.BOM_UTF8)
    if layout.format.header:
        names = column_names([*layout.names, *_added_names(model, include)])[len(layout.names) :]
        header = [defused(pa.array([name])) for name in [*layout.header_cells, *names]]
        out.write(to_csv(header, layout.format.delimiter))
    count, notices = 0, list[Notice]()
    for text, prediction in rows.each_batch(score):
        out.write(text)
        observe(prediction)
        count += len(prediction.chosen)
        notices = added_up([*notices, *prediction.values.notices])
    warnings = rows.warnings() + [notice.warning for notice in notices]
    return Scored(count, notices, warnings + rows.moved_rows_warnings())


def number_names(spellings: list[str], include: Collection[str]) -> list[str]:
    """Of the columns of scores, and then those of probabilities."""
    names = []
    if "scores" in include:
        names += ["score"] if len(spellings) == 2 else [f"score_{label}" for label in spellings]
    if "probabilities" in include:
        names += [f"probability_{label}" for label in spellings]
    return names


def _added_names(model: Model, include: Collection[str]) -> list[str]:
    names = ["prediction", *number_names(model.description.origin.spellings, include)]
    if "reasons" in include:
        names += [f"reason_{at + 1}" for at in range(min(REASONS, len(model.features)))]
        names += ["words"] * model.reads_text
    return names
