"""A table's labelled rows under a recipe, ready to be read in any split."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from linclf.arrays import Floats, Ints, Texts
from linclf.errors import InputError, LimitError, counted, quoted
from linclf.inputs.base import SET_ASIDE, Input
from linclf.inputs.kinds import input_type
from linclf.inputs.values import Columns
from linclf.limits import Limits
from linclf.model.decision import Decision
from linclf.tables.columns import Coded, ColumnData, as_coded
from linclf.tables.keys import key
from linclf.tables.numbers import LARGEST
from linclf.tables.profile import ColumnProfile
from linclf.tables.table import Table
from linclf.threads import each_column
from linclf.workflows.folds import Divider, number_groups
from linclf.workflows.footprint import rows_that_fit
from linclf.workflows.labels import NO_LABEL, OTHER_LABEL, Classes, find_classes
from linclf.workflows.recipe import Plan, Recipe

Subset = Ints | slice

# A character gives about two n-grams, of twelve bytes each.
_BYTES_A_CHARACTER = 24


@dataclass(frozen=True)
class Examples:
    table: Table
    plan: Plan
    classes: Classes
    rows: Ints | None  # the table's rows that have a wanted label; None for all
    labels: Ints
    weights: Floats | None
    without_label: int
    other_labels: int
    limits: Limits

    @property
    def positions(self) -> Ints:
        """Each example's row in the table."""
        return np.arange(len(self.labels)) if self.rows is None else self.rows

    def table_rows(self, subset: Subset) -> Ints | None:
        if isinstance(subset, slice):
            return self.rows
        return subset if self.rows is None else self.rows[subset]

    def cells(self, name: str, subset: Subset = slice(None)) -> ColumnData:
        rows, cells = self.table_rows(subset), self.table.column(name)
        return cells if rows is None else cells[rows]

    @cached_property
    def divider(self) -> Divider:
        group_by, order_by = self.plan.group_by, self.plan.order_by
        groups = None if group_by is None else self.groups(group_by.name)
        return Divider(self.labels, groups, None if order_by is None else self._times(order_by))

    def groups(self, name: str) -> Ints:
        return number_groups(as_coded(self.cells(name)))

    def quantities(self, column: ColumnProfile) -> Floats:
        """Of a column of numbers or dates, with NaN where it has neither."""
        cells = self.cells(column.name)
        values = input_type(column, False).learn(column, cells, []).read_column(cells)
        return np.where(np.abs(values) <= LARGEST, values, np.nan)

    def _times(self, column: ColumnProfile) -> Floats:
        if gaps := int(np.isnan(times := self.quantities(column)).sum()):
            detail = f"Column {quoted(column.name)} has no value in {counted(gaps, 'row')}"
            raise InputError(
                "invalid_split", f"{detail}, so `order_by` cannot place them. Fill them in."
            )
        return times

    def read(self, subset: Subset) -> tuple[list[Input], Columns]:
        """Inputs that have seen the subset's rows and no others, and their reading of every row."""
        missing = [key(marker) for marker in self.table.profile.format.missing]

        def learn(column: ColumnProfile) -> tuple[Input, Floats]:
            kind = input_type(column, column.name in self.plan.categorical)
            learned = kind.learn(column, self.cells(column.name, subset), missing)
            values = learned.read_column(self.table.column(column.name))
            if not learned.takes_numbers:
                values[np.isinf(values) | (values == SET_ASIDE)] = learned.stand_in
            return learned, values

        inputs, arrays = zip(*each_column(learn, self.plan.features, len(self.labels)), strict=True)
        texts = {
            at: each.texts(self.table.column(each.name))
            for at, each in enumerate(inputs)
            if each.keeps_text
        }
        check_texts(texts.values(), self.limits)
        return list(inputs), Columns(arrays, texts)


def gather(table: Table, recipe: Recipe, limits: Limits) -> Examples:
    recipe.check(table.profile, limits)
    plan = recipe.plan(table.profile)
    target = as_coded(table.column(plan.target.name))
    is_category = plan.target.name in plan.categorical or plan.target.declared
    classes = find_classes(plan.target, target, recipe.classes, is_category, limits)
    if recipe.threshold is not None:
        Decision.check_threshold(len(classes.labels))
    labels = classes.positions(target)
    if table.reopen and (most := rows_that_fit(table, recipe, limits.working_bytes)) < len(labels):
        # With a row of each class, however rare.
        names, firsts = table.data.schema.names, np.unique(labels, return_index=True)[1]
        table = table.sampled(names, most, firsts)
        labels = classes.positions(as_coded(table.column(plan.target.name)))
    weights = table.column(plan.weight.name) if plan.weight else None
    assert not isinstance(weights, Coded)
    is_used = labels >= 0 if weights is None else (labels >= 0) & (weights > 0)
    rows = None if is_used.all() else np.flatnonzero(is_used)
    if weights is not None and rows is not None:
        weights = weights[rows]
    kept = labels if rows is None else labels[rows]
    if not (counts := np.bincount(kept, minlength=len(classes.labels))).all():
        label = quoted(classes.spellings[int(counts.argmin())])
        detail = f"Every row of the class {label} has the weight 0. Leave it out with `classes`."
        raise InputError("invalid_weight", detail)
    check_matrix(len(kept), len(plan.features), len(classes.labels), limits)
    width = sum(
        input_type(column, column.name in plan.categorical).plain_width(column)
        for column in plan.features
    )
    if 16 * width * len(classes.labels) > limits.max_model_bytes:
        raise LimitError(
            "model_too_large",
            f"{width:,} weights for each of {len(classes.labels):,} classes are past the limit of "
            f"{limits.max_model_bytes:,} bytes. Use fewer features or classes.",
        )
    without_label, other_labels = (
        int(np.count_nonzero(labels == kind)) for kind in (NO_LABEL, OTHER_LABEL)
    )
    return Examples(table, plan, classes, rows, kept, weights, without_label, other_labels, limits)


def check_matrix(rows: int, features: int, classes: int, limits: Limits) -> None:
    _check_size(8 * rows * (features + classes), limits)


def check_texts(texts: Iterable[Texts], limits: Limits) -> None:
    _check_size(_BYTES_A_CHARACTER * sum(sum(map(len, column)) for column in texts), limits)


def _check_size(size: int, limits: Limits) -> None:
    if limits.max_matrix_bytes and size > limits.max_matrix_bytes:
        raise LimitError(
            "matrix_too_large",
            f"Encoded, these rows need {size:,} bytes, and the limit is "
            f"{limits.max_matrix_bytes:,}. Use fewer rows, features or classes.",
        )
