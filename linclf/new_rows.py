"""Labelled rows for a model that is already trained, to evaluate or to update it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from linclf.arrays import Ints
from linclf.encoder import in_request
from linclf.errors import InputError, counted, listed, quoted
from linclf.examples import check_matrix
from linclf.inputs import in_order_of, locate
from linclf.labels import NO_LABEL, OTHER_LABEL, Classes
from linclf.learning.design import Design
from linclf.limits import Limits
from linclf.model import Model
from linclf.tables.columns import ColumnData, Place, as_coded, from_cells
from linclf.tables.keys import key
from linclf.tables.table import Table


@dataclass(frozen=True)
class NewRows:
    design: Design
    labels: Ints
    left_out: int
    warnings: list[str]


def labelled_rows(model: Model, data: Table | list[Any], limits: Limits) -> NewRows:
    """From a table, or from rows by name or as the features followed by the label."""
    names, origin = [*model.features, model.training.target], model.description.origin
    place: Place = in_request
    columns: list[ColumnData]
    try:
        if isinstance(data, Table):
            place, columns = "Row {}".format, _table_columns(model, data, names)
        else:
            by_column = zip(*in_order_of(names, data), strict=True)
            columns = [from_cells(cells, place) for cells in by_column]
    except InputError as error:
        if error.code in ("missing_feature", "wrong_width"):
            error.detail += f" Each row also needs its true label, in {quoted(names[-1])}."
        raise
    target, encoder = as_coded(columns.pop()), model.encoder
    sizes = len(encoder.numbers), len(encoder.categories), len(model.classes)
    check_matrix(len(target), *sizes, limits)
    classes = Classes(model.classes, origin.spellings, origin.target_decimal)
    labels = classes.positions(target, origin.format.missing)

    others = np.flatnonzero(labels == OTHER_LABEL)
    rows = np.flatnonzero(labels >= 0)
    first = int(isinstance(data, Table))
    # A table may well hold the classes that the model's own recipe left out.
    if len(others) and not (first and len(rows) and origin.has_other_classes):
        raise InputError(
            "unknown_label",
            f"{place(int(others[0]) + first)} has the label "
            f"{quoted(target.values[target.codes[others[0]]])}, but the model's classes are "
            f"{listed(origin.spellings)}. Correct it, or train a new model.",
        )
    if not len(rows):
        raise InputError("no_rows", f"No row has a label in {quoted(model.training.target)}.")
    encoded = encoder.from_columns(columns, lambda row: place(int(rows[row]) + first), rows)
    warnings = [unseen.warning for unseen in encoded.unseen]
    for kind, words in ((NO_LABEL, "no label"), (OTHER_LABEL, "a class outside the recipe's")):
        if count := int(np.count_nonzero(labels == kind)):
            warnings.append(f"Left out {counted(count, 'row')} with {words}.")
    return NewRows(encoded.design, labels[rows], len(labels) - len(rows), warnings)


def _table_columns(model: Model, table: Table, names: list[str]) -> list[ColumnData]:
    available = table.profile.columns
    found = [available[at] for at in locate(names, [c.name for c in available], "The dataset")]
    # The reader blanked such words, but for this model they are categories or labels.
    for feature, column in zip([*model.encoder.features, None], found, strict=True):
        holds_words = (
            feature.decimal is None if feature else not model.description.origin.target_decimal
        )
        known = set(feature.missing if feature else ())
        strays = [word for word in column.stray_words if key(word) not in known]
        if strays and (holds_words or feature is None):
            raise InputError(
                "mixed_column",
                f"Column {quoted(column.name)} of the dataset was read as numbers, so its "
                f"{quoted(strays[0])} was lost. Correct it, or send these rows as JSON.",
            )
    return [table.column(column.name) for column in found]
