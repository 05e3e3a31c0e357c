"""What to train, and what that means for a given table."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field

from linclf.errors import InputError, counted, quoted
from linclf.learning.hyperparameters import Algorithm, Hyperparameters, Strict, Terms
from linclf.limits import Limits
from linclf.model.decision import Decision
from linclf.model.goals import Goal
from linclf.model.report import IgnoredColumn
from linclf.tables.profile import ColumnProfile, ColumnRef, Profile

Scalar = bool | int | float | str
# Wording an error for each of a million wrong items would take seconds and gigabytes.
Columns = Annotated[list[ColumnRef], Field(fail_fast=True)]

DEFAULT_FOLDS = 5
_TEXTBOOK_SETTINGS = {"l2", "learning_rate", "epochs", "batch_size", "average", "standardize"}


@dataclass(frozen=True)
class Plan:
    target: ColumnProfile
    weight: ColumnProfile | None
    group_by: ColumnProfile | None
    order_by: ColumnProfile | None
    features: list[ColumnProfile]
    categorical: frozenset[str]
    ignored: list[IgnoredColumn]
    guessed: frozenset[str]  # those left out on a guess, and not by the recipe
    suspects: dict[str, str]  # features that stay only if they help, and the reason if not
    warnings: list[str]


@dataclass(frozen=True)
class Trial:
    """One way to fit."""

    algorithm: Algorithm
    given: dict[str, Any]
    settings: Hyperparameters
    terms: Terms
    pairs: int | None
    threshold: float | None

    @property
    def decision(self) -> Decision:
        return Decision(gives_probabilities=self.algorithm == "logistic", threshold=self.threshold)

    @property
    def learns_penalties(self) -> bool:
        return self.settings.l2 is None


class Recipe(Strict):
    target: ColumnRef = Field(description="The column to predict, by name or position (-1: last)")
    features: Columns | None = Field(
        default=None, min_length=1, description="Unset: every usable column"
    )
    exclude: Columns = Field(default=[], description="Columns to leave out")
    categorical: Columns = Field(default=[], description="Numbers that are really codes")
    classes: Annotated[list[Scalar], Field(fail_fast=True)] | None = Field(
        default=None, min_length=2, description="Keep only these labels, in this order"
    )
    algorithm: Algorithm = "logistic"
    hyperparameters: Hyperparameters = Hyperparameters()

    terms: Terms | None = Field(
        default=None,
        description="`auto` learns curves, pairs and their penalties. `plain` is one weight a "
        "number. Unset: `auto` for logistic with no hyperparameter of the textbook's rules",
    )
    pairs: int | None = Field(
        default=None, ge=0, le=1_000, description="The most pairs that `auto` may use"
    )
    weight: ColumnRef | None = Field(default=None, description="A column of row weights")
    group_by: ColumnRef | None = Field(
        default=None, description="A column whose groups no split may cut, such as a patient's id"
    )
    order_by: ColumnRef | None = Field(
        default=None,
        description="A column of dates or numbers. Every split then tests on later rows",
    )
    folds: int | None = Field(
        default=None, ge=2, le=1_000, description="Also cross-validate, and keep the result"
    )
    threshold: float | Goal | None = Field(
        default=None,
        description="For two classes: the probability (logistic) or score at which the second "
        "wins, or a goal to choose it for on held-out folds",
    )

    @property
    def goal(self) -> Goal | None:
        return self.threshold if isinstance(self.threshold, Goal) else None

    def own_fields(self) -> dict[str, Any]:
        """Without those that a subclass adds."""
        return {name: getattr(self, name) for name in Recipe.model_fields}

    @property
    def trial(self) -> Trial:
        return self._trial(self.algorithm, self.hyperparameters, {})

    def _trial(self, algorithm: Algorithm, asked: Hyperparameters, given: dict[str, Any]) -> Trial:
        named = {name for name in asked.model_fields_set if getattr(asked, name) is not None}
        is_default = algorithm == "logistic" and not named & _TEXTBOOK_SETTINGS
        terms, settings = (
            self.terms or ("auto" if is_default else "plain"),
            asked.for_algorithm(algorithm),
        )
        is_free = asked.l2 is None and asked.learning_rate == "auto"
        if (
            terms == "auto"
            and algorithm == "logistic"
            and is_free
            and not (asked.batch_size or asked.average)
        ):
            settings = settings.model_copy(update={"l2": None})
        pairs = self.pairs if terms == "auto" else None
        number = None if isinstance(self.threshold, Goal) else self.threshold
        trial = Trial(algorithm, given, settings, terms, pairs, number)
        trial.decision.at(number, classes=2)
        return trial

    def check(self, profile: Profile, limits: Limits) -> None:
        """Refuses what can be told from the profile alone, before any work is queued."""
        if self.trial.terms == "plain" and self.pairs:
            detail = 'Plain terms have no pairs. Remove `pairs`, or set `terms` to "auto".'
            raise InputError("inapplicable_hyperparameter", detail)
        self.plan(profile)

    def plan(self, profile: Profile) -> Plan:
        (target,) = profile.find(self.target)
        excluded = {column.name for column in profile.find(*self.exclude)}
        codes = {column.name for column in profile.find(*self.categorical)}
        group_by, order_by = self._split_columns(profile, target)
        weight, reasons = self._weight_column(profile, target), {}
        for column in profile.columns:
            reason = column.left_out_because
            if column is weight:
                reasons[column.name] = "the rows' weights"
            elif column is group_by and self.features is None:
                reasons[column.name] = "the rows' groups"
            elif column.name in excluded:
                reasons[column.name] = "excluded by the recipe"
            elif self.features is not None:
                reasons[column.name] = "not in the recipe's features"
            elif reason and (column.name not in codes or reason in ("empty", "constant")):
                reasons[column.name] = reason
        if self.features is None:
            features = [c for c in profile.columns if c is not target and c.name not in reasons]
        else:
            features = [c for c in _named(profile, self.features, target) if c.name not in excluded]
        unused = reasons.keys() - {column.name for column in [target, *features]}
        ignored = [IgnoredColumn(name=n, reason=why) for n, why in reasons.items() if n in unused]
        if not features:
            why = "; ".join(f"{quoted(column.name)}: {column.reason}" for column in ignored[:5])
            raise InputError(
                "no_features",
                f"No column is left to learn from ({why or 'the table has only the target'}). "
                "Name the ones to use in `features`.",
            )
        warnings = [
            f"Column {quoted(column.name)} holds text, so each distinct value is a category, and "
            "new values say nothing."
            for column in features
            if column.kind == "text" and column.name in codes
        ]
        guessed = {c.name for c in profile.columns if reasons.get(c.name) == c.left_out_because}
        suspects = {
            column.name: column.suspected
            for column in features
            if column.suspected and self.features is None and column.name not in codes
        }
        return Plan(
            target,
            weight,
            group_by,
            order_by,
            features,
            frozenset(codes),
            ignored,
            frozenset(guessed),
            suspects,
            warnings,
        )

    def _split_columns(self, profile: Profile, target: ColumnProfile) -> list[ColumnProfile | None]:
        group_by, order_by = (
            None if x is None else profile.find(x)[0] for x in (self.group_by, self.order_by)
        )
        if any(column is target for column in (group_by, order_by)):
            raise InputError(
                "invalid_split", "Rows cannot be split by the target. Name another column."
            )
        if order_by and order_by.kind not in ("number", "date"):
            detail = f"Column {quoted(order_by.name)} holds no dates or numbers to order by."
            raise InputError("invalid_split", f"{detail} Name another, or set its `kind`.")
        return [group_by, order_by]

    def _weight_column(self, profile: Profile, target: ColumnProfile) -> ColumnProfile | None:
        if self.weight is None:
            return None
        (column,) = profile.find(self.weight)
        if column is target:
            problem = "is the target"
        elif column.min is None or column.max is None:
            problem = "does not hold numbers"
        elif column.missing:
            problem = f"has no value in {counted(column.missing, 'row')}"
        elif column.min < 0 or not 1e-9 <= column.max <= 1e12:
            problem = f"runs from {column.min:g} to {column.max:g}"
        else:
            return column
        raise InputError(
            "invalid_weight",
            f"Column {quoted(column.name)} {problem}. `weight` needs a number from 0 to 1e12 "
            "in every row, and not all 0.",
        )


def _named(profile: Profile, names: list[ColumnRef], target: ColumnProfile) -> list[ColumnProfile]:
    columns, seen = profile.find(*names), set()
    for column in columns:
        if column is target:
            problem = "is the target, so it cannot also be a feature"
        elif column.name in seen:
            problem = "is in `features` twice"
        elif not column.distinct:
            problem = "is empty, so it cannot be a feature"
        else:
            seen.add(column.name)
            continue
        raise InputError("invalid_feature", f"Column {quoted(column.name)} {problem}. Remove it.")
    return columns


class FoldedRecipe(Recipe):
    folds: int = Field(default=DEFAULT_FOLDS, ge=2, le=1_000)

    def check(self, profile: Profile, limits: Limits) -> None:
        super().check(profile, limits)
        if self.hyperparameters.validation_fraction is not None:
            raise InputError(
                "inapplicable_hyperparameter",
                "Cross-validation holds out its own folds. Remove validation_fraction.",
            )
