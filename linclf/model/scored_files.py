"""A scored file's bytes: Parquet or Arrow as it came, and CSV for any other."""

import codecs
from collections.abc import Collection
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from linclf.arrays import Floats
from linclf.errors import counted
from linclf.model.file_rows import Stretch
from linclf.model.model import REASONS, Model, Prediction
from linclf.tables.formats.columnar import Columnar
from linclf.tables.layout import Layout
from linclf.tables.names import column_names
from linclf.tables.writer import defused, extended, number_cells, to_csv


def number_names(spellings: list[str], include: Collection[str]) -> list[str]:
    """Of the columns of scores, and then those of probabilities."""
    names = []
    if "scores" in include:
        names += ["score"] if len(spellings) == 2 else [f"score_{label}" for label in spellings]
    if "probabilities" in include:
        names += [f"probability_{label}" for label in spellings]
    return names


def added_names(model: Model, include: Collection[str], taken: list[str]) -> list[str]:
    names = ["prediction", *number_names(model.description.origin.spellings, include)]
    if "reasons" in include:
        names += [f"reason_{at + 1}" for at in range(min(REASONS, len(model.features)))]
        names += ["words"] * model.reads_text
    return column_names([*taken, *names])[len(taken) :]


def _added(prediction: Prediction, include: Collection[str]) -> tuple[list[Floats], list[pa.Array]]:
    """The columns of numbers after the label, and then those of text."""
    numbers = [*prediction.scores.T] if "scores" in include else []
    if "probabilities" in include:
        numbers += [*prediction.probabilities.T]
    reasons = prediction.reasons.T.tolist() if "reasons" in include else []
    if reasons and prediction.model.reads_text:
        reasons.append([" | ".join(x["word"] for x in words) for words in prediction.words])
    return numbers, [pa.array(names, pa.string()) for names in reasons]


class CsvWriter:
    """In the file's own separator and decimal mark."""

    def __init__(
        self, out: IO[bytes], model: Model, include: Collection[str], layout: Layout, at: list[int]
    ) -> None:
        """`at` has each input's position among the file's columns."""
        self._out, self._include, self._format, self._positions = out, include, layout.format, at
        self._guarded: list[int] = []
        self._labels = defused(pa.array(model.description.origin.spellings))
        self._numbers = {at[own] for own, x in enumerate(model.reader.inputs) if x.takes_numbers}
        if layout.format.encoding != "utf-8" or layout.format.sheet:
            # Such files come from Excel, which reads UTF-8 as such only behind this mark.
            out.write(codecs.BOM_UTF8)
        if layout.format.header:
            names = [*layout.header_cells, *added_names(model, include, layout.names)]
            out.write(to_csv([defused(pa.array([x])) for x in names], layout.format.delimiter))

    def encode(self, prediction: Prediction, stretch: Stretch) -> Any:
        # A column of nothing but numbers holds no formula, and most columns are such.
        values, safe = prediction.values, self._numbers
        if values.may_have_gaps:
            gaps = np.flatnonzero(np.isnan(values.matrix).any(axis=0))
            safe = safe - {self._positions[at] for at in gaps}
        numbers, texts = _added(prediction, self._include)
        unsafe = {
            at: defused(column)
            for at, column in enumerate(stretch.cells)
            if at not in safe and pa.types.is_string(column.type)
        }
        pairs = [(own, stretch.cells[at]) for at, own in unsafe.items()]
        guarded = sum(pc.sum(pc.not_equal(a, b)).as_py() for a, b in pairs if a is not b)
        self._guarded.append(guarded)
        added = [
            self._labels.take(prediction.chosen),
            *(number_cells(column, self._format.decimal) for column in numbers),
            *map(defused, texts),
        ]
        if not guarded and (rows := stretch.bare_rows()) is not None:
            return extended(rows, added, self._format.delimiter)
        own = [unsafe.get(at, column) for at, column in enumerate(stretch.written())]
        return [to_csv([*own, *added], self._format.delimiter)]

    @property
    def warnings(self) -> list[str]:
        cells = counted(count := sum(self._guarded), "cell")
        return [f"Put a ' before {cells} that a spreadsheet would run as a formula."] * bool(count)

    def write(self, encoded: Any) -> None:
        self._out.writelines(encoded)

    def close(self) -> None:
        self._out.flush()


class ColumnarWriter:
    """With the file's own columns and types, and the labels in theirs."""

    def __init__(
        self, out: IO[bytes], model: Model, include: Collection[str], file: Columnar
    ) -> None:
        self._out, self._include, self._schema = out, include, file.schema
        self._is_parquet, self._labels = (
            file.layout.format.type == "parquet",
            pa.array(model.classes),
        )
        self._names = added_names(model, include, file.schema.names)
        self._writer: Any = None
        self.warnings: list[str] = []

    def encode(self, prediction: Prediction, stretch: Stretch) -> Any:
        numbers, texts = _added(prediction, self._include)
        added = [self._labels.take(prediction.chosen), *map(np.ascontiguousarray, numbers), *texts]
        assert stretch.record is not None
        own = stretch.record.cast(self._schema).columns
        names = [*self._schema.names, *self._names]
        return pa.record_batch([*own, *added], names=names, metadata=self._schema.metadata)

    def write(self, encoded: Any) -> None:
        self._writer = self._writer or self._start(encoded.schema)
        self._writer.write_batch(encoded)

    def _start(self, schema: pa.Schema) -> Any:
        from pyarrow import parquet

        if not self._is_parquet:
            return pa.ipc.new_file(self._out, schema)
        # Measurements seldom repeat, and trying a dictionary on them takes most of the time.
        others = [field.name for field in schema if not pa.types.is_floating(field.type)]
        return parquet.ParquetWriter(self._out, schema, use_dictionary=others)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._out.flush()
