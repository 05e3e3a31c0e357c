"""Whether some rows differ from training's in a way that moves the answers."""

import os
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np

from linclf.arrays import Floats
from linclf.errors import InputError, counted, listed, quoted
from linclf.inputs.base import Input
from linclf.limits import DEFAULT_LIMITS, Limits
from linclf.model.explain import importances
from linclf.model.model import Model
from linclf.model.reference import Counts, Reference
from linclf.monitoring.changes import Histograms
from linclf.monitoring.counting import Sampler, midnights
from linclf.monitoring.effects import Effects
from linclf.monitoring.report import Drift, FeatureDrift, LabelShare, Status
from linclf.tables.profile import FileOptions

# A gross fault shows in the first number of rows. Only the second can show that there is none.
_ROWS_TO_ALARM, _ROWS_TO_CLEAR = 30, 100
_FALSE_ALARMS = 0.003
_PLAIN_ERRORS, _PLAIN_SHARE = 5, 0.04
# An effect matters from this share of the scores' own spread, kept within these log-odds.
_OF_SPREAD, _LOG_ODDS = 0.1, (0.08, 0.2)
# A column that matters is at fault if this much more of it is blank or unseen, whatever stands in.
_LOST_SHARE = 0.1
# The share of all probability that must change class, to alarm with no column to blame.
_CLASS_SHIFT = 0.12

_ASSUMES = (
    "That the probabilities still come true: the inputs may have shifted, but not what they mean. "
    "It cannot see a wrong unit or a changed world. Send true outcomes to `evaluate` for that."
)
_NO_PROBABILITIES = "Only a logistic model gives the probabilities that it rests on."


def reference_of(model: Model) -> Reference:
    if model.reference is None:
        raise InputError(
            "no_reference",
            "This version was stored by linclf 0.1.0, or made from one that was, so it has no "
            "record of what training saw. Train it again, and the new version is monitored.",
        )
    return model.reference


def table_sampler(model: Model) -> Sampler:
    """The same table always gets the same verdict."""
    return Sampler(model, scale=10, seed=0)


def drift(model: Model, data: Any, *, limits: Limits = DEFAULT_LIMITS) -> Drift:
    """Of a path, a DataFrame or rows. They need no labels."""
    return judge(model, count_table(model, data, limits))


def count_table(model: Model, data: Any, limits: Limits) -> Counts:
    # Arrow loads only for a table.
    from linclf.model.file_rows import FileRows
    from linclf.tables.opening import OpenFile

    reference_of(model)
    if isinstance(data, str | os.PathLike):
        with Path(data).open("rb") as file:
            return count_table(model, OpenFile(file, FileOptions()), limits)
    sampler = table_sampler(model)
    if isinstance(data, OpenFile):
        rows = FileRows(model.description, model.reader, data.file, data.options, limits)
        for prediction in rows.each_stretch(lambda stretch: model.run(rows.values(stretch))):
            sampler.add(prediction)
    else:
        sampler.add(model.run(data))
    return sampler.counts()


def histograms(model: Model, counts: Counts, at: int) -> Histograms:
    reference = reference_of(model)
    own, seen = reference.bins_of(at), reference.seen
    shares = seen.bins[own] / seen.weight, counts.bins[own] / counts.weight
    unseen = counts.set_aside[at] / counts.rows
    column, starts = model.encoder.inputs[at], reference.locator.starts[own]
    return Histograms(
        column, starts, reference.centres[own], *shares, unseen, midnights(model).get(at)
    )


def least_effect(model: Model) -> float:
    """A smaller one raises no alarm, however sure it is."""
    least = max(_OF_SPREAD * reference_of(model).spread, 1e-9)
    return float(np.clip(least, *_LOG_ODDS)) if model.gives_probabilities else least


def _is_date(column: Input) -> bool:
    return not (column.takes_numbers or column.level_names or column.keeps_text)


def feature_effects(model: Model, counts: Counts) -> tuple[Floats, list[bool]]:
    """Each input's effect, and whether it is both beyond chance and large enough to matter."""
    reference = reference_of(model)
    seen, inputs = reference.seen, slice(reference.locator.firsts[-2])
    before, after = seen.bins[inputs] / seen.weight, counts.bins[inputs] / counts.weight
    for at, each in enumerate(model.encoder.inputs):
        own = reference.bins_of(at)
        if _is_date(each) and (dated := before[own][1:].sum()):
            # Traffic comes after training, so a later date is no news.
            later, after[own.stop - 1] = after[own.stop - 1], 0
            after[own][1:] += later * before[own][1:] / dated
    rows = seen.effective_rows, counts.effective_rows
    effects, chance = Effects.of(model).between(before, after, rows)
    is_sure = effects > chance * NormalDist().inv_cdf(1 - _FALSE_ALARMS / (2 * len(effects)))
    # A rare value with a large weight blurs that test, so a plain change of a bin counts too.
    moved, pooled = np.abs(after - before), (rows[0] * before + rows[1] * after) / sum(rows)
    error = np.sqrt((pooled * (1 - pooled)).clip(0) * (1 / rows[0] + 1 / rows[1]))
    is_plain = moved > np.maximum(_PLAIN_ERRORS * error, _PLAIN_SHARE) + 2 / min(rows)
    is_sure |= np.logical_or.reduceat(is_plain, reference.locator.firsts[:-2])
    # Less what chance alone would give, so that a sound column's is about zero.
    effects, least = np.sqrt((effects**2 - (1.25 * chance) ** 2).clip(0)), least_effect(model)
    is_drifted = is_sure & (effects > least)
    importance, noise = np.array(importances(model)), 1.5 * (1 / rows[0] + 1 / rows[1]) ** 0.5
    for at in np.flatnonzero(importance > least).tolist():
        if (lost := histograms(model, counts, at).lost) > _LOST_SHARE + noise:
            is_drifted[at], effects[at] = True, max(effects[at], lost * importance[at])
    return effects, (is_drifted & (counts.effective_rows >= _ROWS_TO_ALARM)).tolist()


def judge(model: Model, counts: Counts) -> Drift:
    quiet: Status = "ok" if counts.effective_rows >= _ROWS_TO_CLEAR else "too_few_rows"
    features = _features(model, counts, quiet) if counts.weight else []
    drifted = [feature for feature in features if feature.status == "drifted"]
    if drifted:
        others = [feature.name for feature in drifted[1:]]
        cause = f"Column {quoted(drifted[0].name)} moves the scores most. {drifted[0].detail}"
        cause += f" Also drifted: {listed(others, 5)}." if others else ""
    else:
        cause = _class_shift(model, counts)
    few = f"{counted(counts.rows, 'row')} cannot show that all is well. It takes {_ROWS_TO_CLEAR}."
    # The metrics follow a later threshold, but an update's are of its own rows alone.
    metrics, seen = model.training.training_metrics, reference_of(model).seen
    given = np.sum(metrics.confusion_matrix, axis=0) if metrics.rows == seen.rows else seen.labels
    shares = zip(model.classes, given / max(given.sum(), 1), counts.labels, strict=True)
    can_expect = model.gives_probabilities and counts.weight
    return Drift(
        rows=counts.rows,
        status="drifted" if cause else quiet,
        detail=cause or (few if quiet != "ok" else "Nothing has changed that moves the scores."),
        features=features,
        labels=[
            LabelShare(label=label, training=before, traffic=now / (counts.weight or 1))
            for label, before, now in shares
        ],
        expected_accuracy=counts.totals[2] / counts.weight if can_expect else None,
        expected_accuracy_assumes=_ASSUMES if model.gives_probabilities else _NO_PROBABILITIES,
    )


def _features(model: Model, counts: Counts, quiet: Status) -> list[FeatureDrift]:
    (effects, are_drifted), found = feature_effects(model, counts), []
    calm = "No change that matters." if quiet == "ok" else "Too few rows to tell."
    for at in np.argsort(-effects, kind="stable").tolist():
        own = histograms(model, counts, at)
        change, detail = own.describe() if are_drifted[at] else (None, calm)
        found.append(
            FeatureDrift(
                name=own.column.name,
                status="drifted" if change else quiet,
                effect=effects[at],
                change=change,
                detail=detail,
                missing=round(own.missing, 9),
                unseen=own.unseen,
            )
        )
    return found


def _class_shift(model: Model, counts: Counts) -> str:
    """Many columns may each move a little, and a text may be about other things."""
    # A model that knows weekends or seasons expects other classes on some days, and rightly.
    by_date = zip(map(_is_date, model.encoder.inputs), importances(model), strict=True)
    follows_dates = any(is_date and size > least_effect(model) for is_date, size in by_date)
    if follows_dates or counts.effective_rows < _ROWS_TO_ALARM:
        return ""
    seen = reference_of(model).seen
    before, now = seen.probabilities / seen.weight, counts.probabilities / counts.weight
    variances = (before * (1 - before)).clip(0) * (
        1 / seen.effective_rows + 1 / counts.effective_rows
    )
    # With few classes, chance can reach far past its usual size.
    by_chance = np.sqrt(variances).sum() / 2 * (1 + 2.5 / len(before) ** 0.5)
    if np.abs(now - before).sum() / 2 - by_chance < _CLASS_SHIFT:
        return ""
    at = int((now - before).argmax())
    return (
        f"The population has shifted: the model expects {quoted(model.classes[at])} in "
        f"{now[at]:.0%} of the rows, against {before[at]:.0%} in training."
    )
