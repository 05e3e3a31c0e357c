"""Adds predictions to a file of any size, a batch at a time."""

from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass, replace
from typing import IO, Any

from linclf.inputs.values import Notice, added_up
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.file_rows import FileRows, Stretch
from linclf.model.model import Model, Prediction
from linclf.model.scored_files import ColumnarWriter, CsvWriter
from linclf.tables.formats.columnar import Columnar
from linclf.tables.profile import FileOptions, FileType


@dataclass(frozen=True)
class Scored:
    rows: int
    notices: list[Notice]
    warnings: list[str]
    type: FileType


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
    """Writes the file's rows to `out`, with `prediction` and the `include` columns."""
    rows = FileRows(model.description, model.reader, file, options or FileOptions(), limits)
    writer: ColumnarWriter | CsvWriter
    if isinstance(rows.opened, Columnar):
        writer, kind = ColumnarWriter(out, model, include, rows.opened), rows.layout.format.type
    else:
        writer, kind = CsvWriter(out, model, include, rows.layout, rows.positions), "csv"

    def score(stretch: Stretch) -> tuple[Any, Prediction]:
        prediction = model.run(rows.values(stretch), threshold, strict)
        return writer.encode(prediction, stretch), prediction

    count, notices = 0, list[Notice]()
    with closing(writer):
        for encoded, prediction in rows.each_stretch(score):
            writer.write(encoded)
            observe(prediction)
            count += len(prediction.chosen)
            # A notice's own `place` would keep its whole batch in memory.
            found = (replace(each, place=str) for each in prediction.values.notices)
            notices = added_up([*notices, *found])
    warnings = rows.warnings() + [notice.warning for notice in notices]
    return Scored(count, notices, warnings + rows.moved_rows_warnings() + writer.warnings, kind)
