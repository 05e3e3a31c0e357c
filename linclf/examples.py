"""A table's labelled rows under a recipe, ready to be encoded in any split."""

from dataclasses import dataclass

import numpy as np

from linclf.arrays import Ints, spread
from linclf.encoder import Encoder
from linclf.errors import LimitError, counted, quoted
from linclf.features import MAX_LEVELS, CategoryFeature, Feature, NumberFeature
from linclf.labels import NO_LABEL, OTHER_LABEL, Classes, doubtful_labels, find_classes
from linclf.learning.design import Design
from linclf.limits import Limits
from linclf.recipe import Plan, Recipe
from linclf.tables.columns import Coded, ColumnData, as_coded
from linclf.tables.keys import key
from linclf.tables.table import Table
from linclf.threads import each

_LEAK_ROWS = 2_000


@dataclass(frozen=True)
class Examples:
    plan: Plan
    classes: Classes
    columns: list[ColumnData]
    missing: list[str]
    rows: Ints | None  # the table's rows that have a wanted label; None for all
    labels: Ints
    without_label: int
    other_labels: int

    def _table_rows(self, subset: Ints | slice) -> Ints | None:
        if isinstance(subset, slice):
            return self.rows
        return subset if self.rows is None else self.rows[subset]

    def learn_encoder(self, subset: Ints | slice, standardize: bool) -> Encoder:
        """Sees the subset's rows and no others, so nothing leaks from rows held out."""
        rows = self._table_rows(subset)

        def learn(at: int) -> Feature:
            column = self.plan.features[at]
            cells = self.columns[at] if rows is None else self.columns[at][rows]
            if isinstance(cells, Coded):
                return CategoryFeature.learn(column, cells, self.missing)
            return NumberFeature.learn(column, cells, self.missing, standardize)

        cells = len(self.labels) * len(self.columns) if len(self.labels) > 10_000 else 0
        return Encoder(each(learn, range(len(self.columns)), cells))

    def encode(self, encoder: Encoder, subset: Ints | slice) -> tuple[Design, Ints]:
        encoded = encoder.from_columns(self.columns, str, self._table_rows(subset))
        return encoded.design, self.labels[subset]

    def warnings(self) -> list[str]:
        found = self.plan.warnings + doubtful_labels(self.classes) + self._leaks()
        if self.without_label:
            found.append(f"Left out {counted(self.without_label, 'row')} with no label.")
        return found + [
            f"Column {quoted(column.name)} has words among its numbers, such as "
            f"{quoted(column.stray_words[0])}. They count as missing."
            for column in [self.plan.target, *self.plan.features]
            if column.stray_words
        ]

    def _leaks(self) -> list[str]:
        # The smallest class must be in the sample, or any column would seem to explain it.
        by_class = np.argsort(self.labels, kind="stable")
        counts = np.bincount(self.labels)
        share = max(_LEAK_ROWS // len(counts), 5)
        groups = np.split(by_class, counts.cumsum()[:-1])
        picked = np.concatenate([group[spread(len(group), share)] for group in groups])
        if len(picked) < 20:
            return []
        rows = picked if self.rows is None else self.rows[picked]
        return [
            f"Column {quoted(column.name)} alone gives the answer away. If it is not known "
            "before the outcome, put it in `exclude`."
            for column, cells in zip(self.plan.features, self.columns, strict=True)
            if _gives_away(cells[rows], self.labels[picked], len(counts))
        ][:5]


def _gives_away(cells: ColumnData, labels: Ints, classes: int) -> bool:
    if isinstance(cells, Coded):
        values, codes = np.unique(cells.codes, return_inverse=True)
        table = np.bincount(codes * classes + labels, minlength=len(values) * classes)
        wrong = len(labels) - table.reshape(-1, classes).max(axis=1).sum()
        return bool(5 * len(values) <= len(labels) and wrong <= len(labels) // 200)
    # In order of the number, each class is one stretch, and no value is in two.
    order = np.argsort(cells)
    ordered, changes = cells[order], np.flatnonzero(np.diff(labels[order]))
    before, after = ordered[changes], ordered[changes + 1]
    return len(changes) < classes and not (np.isnan(before) | (before == after)).any()


def gather(table: Table, recipe: Recipe, limits: Limits) -> Examples:
    recipe.check(table.profile, limits)
    plan = recipe.plan(table.profile)
    target = as_coded(table.column(plan.target.name))
    is_category = plan.target.name in plan.categorical
    classes = find_classes(plan.target, target, recipe.classes, is_category, limits)
    labels = classes.positions(target)
    rows = np.flatnonzero(labels >= 0) if labels.min() < 0 else None
    kept = labels if rows is None else labels[rows]
    categories = [column for column in plan.features if column.name in plan.categorical]
    numbers, class_count = len(plan.features) - len(categories), len(classes.labels)
    check_matrix(len(kept), numbers, len(categories), class_count, limits)
    width = numbers + sum(min(column.distinct, MAX_LEVELS) + 2 for column in categories)
    if 16 * width * class_count > limits.max_model_bytes:
        raise LimitError(
            "model_too_large",
            f"{width:,} weights for each of {class_count:,} classes are past the limit of "
            f"{limits.max_model_bytes:,} bytes. Use fewer features or classes.",
        )
    columns = [table.column(column.name) for column in plan.features]
    return Examples(
        plan,
        classes,
        [
            as_coded(cells) if column.name in plan.categorical else cells
            for column, cells in zip(plan.features, columns, strict=True)
        ],
        [key(marker) for marker in table.profile.format.missing],
        rows,
        kept,
        int(np.count_nonzero(labels == NO_LABEL)),
        int(np.count_nonzero(labels == OTHER_LABEL)),
    )


def check_matrix(rows: int, numbers: int, categories: int, classes: int, limits: Limits) -> None:
    size = rows * (8 * numbers + 4 * categories + 8 * classes)
    if size > limits.max_matrix_bytes:
        raise LimitError(
            "matrix_too_large",
            f"Encoded, these rows need {size:,} bytes, and the limit is "
            f"{limits.max_matrix_bytes:,}. Use fewer rows, features or classes.",
        )
