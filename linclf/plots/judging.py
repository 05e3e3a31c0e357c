"""Whether probabilities come true, and what each threshold costs."""

import numpy as np
from matplotlib.axes import Axes

from linclf.errors import InputError
from linclf.model.report import CalibrationBin, Metrics
from linclf.plots.canvas import colour, legend, short


def draw_calibration(axes: Axes, metrics: Metrics, title: str) -> None:
    if not metrics.calibration:
        detail = "Only a logistic model has a calibration table. For an older version, evaluate it."
        raise InputError("no_probabilities", detail)
    claims, outcomes, rows = zip(
        *((x.predicted, x.observed, x.rows) for x in metrics.calibration), strict=True
    )
    axes.plot([0, 1], [0, 1], color="#999999", linestyle="--")
    axes.plot(claims, outcomes, color=colour(0))
    axes.scatter(
        claims, outcomes, s=[15 + 400 * count / metrics.rows for count in rows], color=colour(0)
    )
    subject = short(str(metrics.classes[1]), 22) if len(metrics.classes) == 2 else "the label given"
    axes.set(
        xlabel=f"Probability of {subject}; larger points hold more rows",
        ylabel="How often it came true",
    )
    axes.set_title(
        f"{short(title, 52)}\nLog loss {metrics.log_loss:.3f}, Brier score {metrics.brier:.3f}"
    )
    axes.grid()


def draw_thresholds(axes: Axes, metrics: Metrics, title: str) -> None:
    if len(metrics.classes) > 2 and metrics.calibration:
        _draw_confidence(axes, metrics.calibration, title)
        return
    if not metrics.thresholds:
        detail = (
            "Thresholds need two classes or a logistic model. For an older version, evaluate it."
        )
        raise InputError("inapplicable_threshold", detail)
    # With no row above it, a threshold has no precision.
    table = [row for row in metrics.thresholds if row.true_positives + row.false_positives]
    lines, names = [], ["precision", "recall", "f1"]
    for at, name in enumerate(names):
        rates = [getattr(row, name) for row in table]
        lines += axes.plot([row.threshold for row in table], rates, color=colour(at), marker=".")
    legend(axes, lines, names, short(str(metrics.classes[1]), 20))
    unit = "probability" if metrics.calibration else "score"
    axes.set(xlabel=f"Threshold, as a {unit}", ylim=(0, 1.02), title=short(title, 52))
    axes.grid()


def _draw_confidence(axes: Axes, bins: list[CalibrationBin], title: str) -> None:
    """With many classes, a threshold is how sure a label must be to be used."""
    surest_first = bins[::-1]
    lows = [x.low for x in surest_first]
    rows = np.cumsum([x.rows for x in surest_first])
    right = np.cumsum([x.rows * x.observed for x in surest_first])
    lines = axes.plot(lows, right / rows, color=colour(0), marker=".")
    lines += axes.plot(lows, rows / rows[-1], color=colour(1), marker=".")
    legend(axes, lines, ["accuracy", "share of rows"], "At least that sure")
    axes.set(xlabel="Probability of the label given", ylim=(0, 1.02), title=short(title, 52))
    axes.grid()
