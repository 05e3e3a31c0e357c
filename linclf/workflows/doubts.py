"""What a user should know about the table that a model learned from."""

import numpy as np

from linclf.arrays import Ints, spread
from linclf.errors import counted, listed, quoted
from linclf.model.report import IgnoredColumn
from linclf.tables.columns import Coded, ColumnData, as_coded
from linclf.tables.date_columns import unsettled_cell, unsettled_order
from linclf.tables.keys import OFTEN_MISSING, key
from linclf.tables.spellings import near_spellings
from linclf.tables.usefulness import names_an_entity
from linclf.terms.encoder import Encoder
from linclf.terms.relevance import predicts
from linclf.workflows.examples import Examples
from linclf.workflows.folds import within_group_correlation

_LEAK_ROWS = 2_000
_MOST_OF_A_KIND, _TESTED_COLUMNS = 5, 100
_LONE_CLASS_ROWS, _LEAST_GROUPS = 30, 20


def table_warnings(examples: Examples, encoder: Encoder | None = None) -> list[str]:
    plan = examples.plan
    found = (
        plan.warnings
        + _doubtful_labels(examples)
        + leak_warnings(examples)
        + _lost_signal(examples)
    )
    if (table := examples.table).is_sample:
        found.append(
            f"The table's {table.all_rows:,} rows do not fit in memory, so the terms and the "
            f"metrics come from a sample of {len(table.data):,}."
        )
    if examples.without_label:
        found.append(f"Left out {counted(examples.without_label, 'row')} with no label.")
    columns = [plan.target, *plan.features]
    found += [
        f"Column {quoted(column.name)} has words among its numbers, such as "
        f"{quoted(column.stray_words[0])}. They count as missing."
        for column in columns
        if column.stray_words
    ]
    used = {each.name for each in encoder.inputs} if encoder else set()
    for column in (column for column in plan.features if column.name in used):
        if cell := unsettled_cell(column):
            found.append(unsettled_order(column.name, cell))
        if (
            plan.suspects.get(column.name) in ("identifier", "row number")
            and column.kind == "number"
        ):
            found.append(
                f"Column {quoted(column.name)} looks like an identifier, but predicts the target, "
                "so it was kept. If it only shows how the rows were numbered, put it in `exclude`."
            )
    for column in columns:
        # In a column of quantities, 1.50 and 1.5 are plainly one.
        is_named = (
            column.kind != "number" or column is plan.target or column.name in plan.categorical
        )
        if column.merged and is_named and column.kind != "text":
            pairs = [f"{quoted(slip)} as {quoted(usual)}" for slip, usual in column.merged.items()]
            more = f", and {len(pairs) - 8:,} more like them" if len(pairs) > 8 else ""
            found.append(f"Column {quoted(column.name)} reads {', '.join(pairs[:8])}{more}.")
    return found


def flattering_split_warnings(examples: Examples) -> list[str]:
    """For figures from rows that were held out at random."""
    plan, labels, found = examples.plan, examples.labels, []
    for column in examples.table.profile.columns:
        present = examples.table.profile.rows - column.missing
        if column is plan.target:
            continue
        if column.kind == "date":
            if not plan.order_by and predicts(examples.quantities(column), labels):
                found.append(
                    f"The classes change with {quoted(column.name)}, so random splits may flatter "
                    "a model that will meet later rows. Put it in `order_by` to test on those."
                )
        elif not plan.group_by and _LEAST_GROUPS <= column.distinct < 0.8 * present:
            is_identifier = names_an_entity(column.name) or column.left_out_because == "identifier"
            if (
                is_identifier
                and within_group_correlation(examples.groups(column.name), labels) > 0.1
            ):
                found.append(
                    f"Rows with the same {quoted(column.name)} tend to share a class, and random "
                    "splits put them on both sides, which flatters the model. Put it in `group_by`."
                )
    return found[:_MOST_OF_A_KIND]


def _doubtful_labels(examples: Examples) -> list[str]:
    spellings, counts = examples.classes.spellings, np.bincount(examples.labels)
    found = [
        f"The label {quoted(spelling)} is treated as a class. If it means no value, upload the "
        "file with it in `missing`."
        for spelling in spellings
        if key(spelling) in OFTEN_MISSING
    ]
    if near := near_spellings(spellings):
        found.append(
            f"The labels {listed(near)} differ only in spelling, and are too common to be slips, "
            "so each is a class. If they mean the same, spell them alike."
        )
    lone = [spellings[at] for at in np.flatnonzero(counts == 1)]
    if lone and np.median(counts) >= _LONE_CLASS_ROWS:
        found.append(
            f"Only one row has the label {listed(lone)}. If that row is a heading, a total or a "
            "slip, remove it, or name the real classes in `classes`."
        )
    return found


def _lost_signal(examples: Examples) -> list[str]:
    def is_telling(column: IgnoredColumn) -> bool:
        return predicts(examples.cells(column.name), examples.labels)

    guessed = [column for column in examples.plan.ignored if column.name in examples.plan.guessed]
    return [
        f"Column {quoted(column.name)} was left out ({column.reason}), but it does predict the "
        "target. If it is a real feature, and not a trace of how the file was sorted, name it in "
        "`features` or set its `kind`."
        for column in filter(is_telling, guessed[:_TESTED_COLUMNS])
    ][:_MOST_OF_A_KIND]


def leak_warnings(examples: Examples) -> list[str]:
    # The smallest class must be in the sample, or any column would seem to explain it.
    labels, counts = examples.labels, np.bincount(examples.labels)
    share = max(_LEAK_ROWS // len(counts), 5)
    groups = np.split(np.argsort(labels, kind="stable"), counts.cumsum()[:-1])
    picked = np.concatenate([group[spread(len(group), share)] for group in groups])
    if len(picked) < 20:
        return []

    def gives_away(name: str) -> bool:
        cells = examples.cells(name, picked)
        cells = as_coded(cells) if name in examples.plan.categorical else cells
        return _gives_away(cells, labels[picked], len(counts))

    return [
        f"Column {quoted(column.name)} alone gives the answer away. If it is not known "
        "before the outcome, put it in `exclude`."
        for column in examples.plan.features
        if column.kind != "text" and gives_away(column.name)
    ][:_MOST_OF_A_KIND]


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
