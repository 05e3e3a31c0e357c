"""Labelled rows for a model that is already trained, to evaluate or to update it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.errors import InputError, LimitError, counted, listed, quoted
from linclf.inputs.rows import in_order_of
from linclf.inputs.values import Values
from linclf.limits import Limits
from linclf.model.file_rows import FileRows, Stretch
from linclf.model.fingerprints import Hashes, hash_rows
from linclf.model.model import Model
from linclf.tables.columns import (
    Coded,
    Place,
    as_coded,
    from_cells,
    from_frame,
    in_request,
)
from linclf.tables.names import locate
from linclf.tables.opening import OpenFile
from linclf.tables.profile import FileOptions
from linclf.tables.reader import no_rows
from linclf.tables.table import Table
from linclf.workflows.examples import check_matrix
from linclf.workflows.folds import number_groups
from linclf.workflows.labels import NO_LABEL, OTHER_LABEL, Classes

# The values of some of the rows, and how to name one of those in a message.
ReadRows = Callable[[Ints, Place], Values]


if TYPE_CHECKING:
    from linclf.tables.reader import TableLike

    LabelledRows = TableLike | OpenFile | list[Any]

# The memory that a row takes to be measured, and for each weight that it touches to be learned.
_ROW_BYTES, _CLASS_BYTES, _CELL_BYTES = 70, 32, 28


@dataclass(frozen=True)
class NewRows:
    values: Values  # with no columns, unless they were asked for
    scores: Floats
    hashes: Hashes
    labels: Ints
    positions: Ints  # among all the rows given
    groups: Ints | None
    left_out: int
    warnings: list[str]

    def __getitem__(self, rows: Ints) -> NewRows:
        return replace(
            self,
            values=self.values[rows],
            scores=self.scores[rows],
            hashes=self.hashes[rows],
            labels=self.labels[rows],
            positions=self.positions[rows],
            groups=None if self.groups is None else self.groups[rows],
        )


class _Part(NamedTuple):
    labels: Ints  # of every row
    read: tuple[Values, Floats, Hashes] | None  # of those that have a class
    groups: Coded | None


def labelled_rows(
    model: Model, data: Any, limits: Limits, group_by: str | None = None, keeps_values: bool = False
) -> NewRows:
    """From a file, a table, or rows by name or as the features followed by the label."""
    if isinstance(data, str | os.PathLike):
        with Path(data).open("rb") as file:
            return labelled_rows(
                model, OpenFile(file, FileOptions()), limits, group_by, keeps_values
            )
    also = [model.training.target, *filter(None, [group_by])]
    with _asking_for_labels(model):
        if isinstance(data, OpenFile):
            parts, warnings = _from_file(model, data, also, limits, keeps_values)
        else:
            parts, warnings = [_from_memory(model, data, also, limits)], []
    labels = np.concatenate([part.labels for part in parts])
    if not (is_used := labels >= 0).any():
        detail = f"No row has one of the model's labels in {quoted(model.training.target)}."
        raise InputError("no_rows" if (labels == NO_LABEL).all() else "unknown_label", detail)
    read, scores, hashes = zip(*(part.read for part in parts if part.read), strict=True)
    values = Values.joined(read)
    warnings += [notice.warning for notice in values.notices]
    for kind, words in ((NO_LABEL, "no label"), (OTHER_LABEL, "a class outside the recipe's")):
        if count := int(np.count_nonzero(labels == kind)):
            warnings.append(f"Left out {counted(count, 'row')} with {words}.")
    used, named = np.flatnonzero(is_used), [part.groups for part in parts if part.groups]
    groups = number_groups(Coded.joined(named))[used] if named else None
    return NewRows(
        values,
        np.vstack(scores),
        np.concatenate(hashes),
        labels[used],
        used,
        groups,
        len(labels) - len(values),
        warnings,
    )


@contextmanager
def _asking_for_labels(model: Model) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if error.code in ("missing_feature", "wrong_width"):
            target = quoted(model.training.target)
            error.detail += f" Each row also needs its true label, in {target}."
        raise


def _from_file(
    model: Model, data: OpenFile, also: list[str], limits: Limits, keeps_values: bool
) -> tuple[list[_Part], list[str]]:
    file = FileRows(model.description, model.reader, data.file, data.options, limits, tuple(also))

    def read(stretch: Stretch) -> _Part:
        def values(rows: Ints, _: Place) -> Values:
            return file.values(stretch if len(rows) == len(stretch) else stretch.picked(rows))

        further = [file.column(stretch, name) for name in also]
        part = _labelled(model, further, values, stretch.place, is_table=True)
        if keeps_values or not part.read:
            return part
        bare = Values(np.empty((len(part.read[0]), 0)), part.read[0].notices)
        return part._replace(read=(bare, *part.read[1:]))

    parts, count, classes = [], 0, len(model.classes)
    row_bytes = (
        _ROW_BYTES + _CLASS_BYTES * classes + keeps_values * _CELL_BYTES * model.encoder.row_cells
    )
    for part in file.each_stretch(read):
        parts.append(part)
        check_matrix(count := count + len(part.labels), len(model.features), classes, limits)
        if count * row_bytes > limits.working_bytes:
            raise LimitError(
                "table_too_large",
                f"There is memory for {limits.working_bytes // row_bytes:,} such rows at once. "
                "Send fewer, or train a new version, which can learn from any number.",
            )
    return parts, file.warnings()


def _from_memory(model: Model, data: Any, also: list[str], limits: Limits) -> _Part:
    names = list(dict.fromkeys([*model.features, *also]))
    place: Place = "Row {}".format
    if isinstance(data, list):
        place, by_column = in_request, zip(*in_order_of(names, data), strict=True)
        columns: Sequence[Any] = [from_cells(cells, place) for cells in by_column]
    elif isinstance(data, Table):
        available = [column.name for column in data.profile.columns]
        columns = [data.column(available[at]) for at in locate(names, available, "The dataset")]
    elif data.empty:
        raise no_rows()
    else:
        positions = locate(names, list(data.columns), "The table")
        columns = from_frame(data, positions)
    check_matrix(len(columns[0]), len(model.features), len(model.classes), limits)

    def values(rows: Ints, place: Place) -> Values:
        return model.reader.columns([x[rows] for x in columns[: len(model.features)]], place)

    further = [as_coded(columns[names.index(name)]) for name in also]
    return _labelled(model, further, values, place, not isinstance(data, list))


def _labelled(
    model: Model, further: list[Coded], values: ReadRows, place: Place, is_table: bool
) -> _Part:
    """`further` has the target's cells, and then perhaps the groups'."""
    origin, target = model.description.origin, further[0]
    classes = Classes(model.classes, origin.spellings, origin.target_decimal, origin.near_classes)
    labels = classes.positions(target, origin.format.missing)
    others, rows = np.flatnonzero(labels == OTHER_LABEL), np.flatnonzero(labels >= 0)
    # A table may well hold the classes that the model's own recipe left out.
    if len(others) and not (is_table and origin.has_other_classes):
        raise InputError(
            "unknown_label",
            f"{place(int(others[0]))} has the label "
            f"{quoted(target.values[target.codes[others[0]]])}, but the model's classes are "
            f"{listed(origin.spellings)}. Correct it, or train a new model.",
        )
    read = None
    if len(rows):
        own = values(rows, lambda row: place(int(rows[row])))
        read = own, model.scorer.scores(own), hash_rows(model.encoder, own)
    return _Part(labels, read, further[1] if further[1:] else None)
