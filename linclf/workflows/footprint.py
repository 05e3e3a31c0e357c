"""About how much memory training takes, so that it can wait for it or make do with a sample."""

from linclf.limits import MIB
from linclf.tables.profile import ColumnProfile
from linclf.tables.table import Table
from linclf.workflows.recipe import Recipe

_FIXED_BYTES = 40 * MIB
# For each row, and for each of its features, classes and characters of text.
_ROW, _AUTOMATIC_FEATURE, _PLAIN_FEATURE, _CLASS, _CHARACTER = 250, 14, 20, 56, 60
# A distinct value of a column of words becomes a Python string.
_DISTINCT_VALUE = 80
# Folds and candidates are fitted side by side.
_AT_ONCE = 2.5


def bytes_a_row(table: Table, recipe: Recipe) -> float:
    profile, plan = table.profile, recipe.plan(table.profile)
    classes = len(recipe.classes or ()) or min(plan.target.distinct, 1_000)
    by_feature = _AUTOMATIC_FEATURE if recipe.trial.learns_penalties else _PLAIN_FEATURE
    size: float = _ROW + by_feature * len(plan.features) + _CLASS * classes
    size += sum(_of_text(table, column) for column in plan.features)
    size *= _AT_ONCE if recipe.folds or recipe.goal else 1
    words = sum(column.distinct for column in profile.columns if not column.decimal)
    return size + _DISTINCT_VALUE * words / len(table.data)


def _of_text(table: Table, column: ColumnProfile) -> float:
    if column.kind != "text":
        return 0
    return float(_CHARACTER * table.data[column.name].dictionary.nbytes / max(column.distinct, 1))


def training_bytes(table: Table, recipe: Recipe) -> int:
    return int(_FIXED_BYTES + len(table.data) * bytes_a_row(table, recipe))


def rows_that_fit(table: Table, recipe: Recipe, working_bytes: int) -> int:
    return int(max(working_bytes - _FIXED_BYTES, working_bytes / 2) / bytes_a_row(table, recipe))
