"""Training beside later rows, and how the effects ran over time."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator, PercentFormatter

from linclf.arrays import Floats
from linclf.model.explain import feature_position
from linclf.model.model import Model
from linclf.monitoring.changes import Histograms
from linclf.monitoring.drift import feature_effects, histograms, judge, least_effect, reference_of
from linclf.plots.canvas import colour, legend, short

_FEATURES, _BARS = 3, 6
_TRAINING = "#b0b0b0"


def draw_drift(
    axes: Axes,
    model: Model,
    title: str,
    by_hour: dict[int, Floats],
    dataset: str | None,
    feature: str | None,
) -> None:
    reference, figure = reference_of(model), axes.figure
    counts = reference.counts(sum(by_hour.values(), reference.counts().vector))
    report = judge(model, counts)
    shown = [model.features.index(each.name) for each in report.features[:_FEATURES]]
    shown = [feature_position(model, feature)] if feature else shown
    status = report.status.replace("_", " ")
    figure.suptitle(f"{short(title, 44)}: {status}, on {report.rows:,} rows", x=0.02, ha="left")
    axes.set_axis_off()
    if not report.features:
        axes.text(0.5, 0.5, "No traffic yet", ha="center")
        return
    axes.remove()
    grid = figure.add_gridspec(1 if dataset else 2, len(shown))
    for place, at in enumerate(shown):
        own = histograms(model, counts, at)
        _draw_bars(figure.add_subplot(grid[0, place]), own, place, dataset or "traffic")
    if not dataset:
        _draw_course(figure.add_subplot(grid[1, :]), model, by_hour, shown)


def _draw_bars(axes: Axes, own: Histograms, place: int, source: str) -> None:
    names, shares = zip(*_bars(own), strict=True)
    (before, now), rows = np.transpose(shares), np.arange(len(names))
    axes.barh(rows - 0.2, before, 0.4, color=_TRAINING)
    axes.barh(rows + 0.2, now, 0.4, color=colour(place))
    axes.set_yticks(rows, [short(name, 16) for name in names], fontsize=7)
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.tick_params(axis="x", labelsize=7)
    axes.set_title(short(own.column.name, 20), fontsize=10)
    axes.set_xlabel(f"grey: training; colour: {short(source, 14)}", fontsize=7)


def _bars(own: Histograms) -> list[tuple[str, Floats]]:
    """Each bar's name, and its shares of training and of the traffic."""
    shares, column = np.column_stack([own.training, own.traffic]), own.column
    if not np.isnan(column.stand_in):
        shares[2 + int(column.stand_in), 1] -= own.unseen
    shares, bars = shares.clip(0), []
    if levels := column.level_names:
        largest = np.argsort(-shares[2:-1].max(axis=1), kind="stable")
        bars += [(levels[at], shares[2 + at]) for at in largest[:_BARS]]
        bars.append(("(others)", shares[2 + largest[_BARS:]].sum(axis=0)))
    else:
        # Cut where both have about equal shares, so that each shows wherever it lies.
        below = shares[1:].sum(axis=1).cumsum()
        lasts = np.unique(below.searchsorted(below[-1] * np.linspace(0, 1, _BARS + 1)[1:])) + 1
        for first, last in zip([1, *(lasts + 1)], lasts, strict=False):
            known = f"{own.centres[last]:.0%} known"
            end = known if column.keeps_text else own.spell(own.centres[last]).partition("T")[0]
            bars.append((f"to {end}", shares[first : last + 1].sum(axis=0)))
    bars.append(("(missing)", np.array([own.training[0], own.missing * (own.traffic[0] > 0)])))
    bars.append(("(unseen)", np.array([0, own.unseen])))
    return [bar for bar in bars if bar[1].max() > 1e-9]


def _draw_course(axes: Axes, model: Model, by_hour: dict[int, Floats], shown: list[int]) -> None:
    periods = {hour: reference_of(model).counts(vector) for hour, vector in by_hour.items()}
    periods = {hour: counts for hour, counts in periods.items() if counts.weight}
    effects = np.array([feature_effects(model, counts)[0][shown] for counts in periods.values()])
    hours = np.array(list(periods), "datetime64[h]")
    lines = [
        axes.plot(hours, own, color=colour(place), marker="o", markersize=4)[0]
        for place, own in enumerate(effects.T)
    ]
    lines.append(axes.axhline(least_effect(model), color="#999999", linestyle="--"))
    legend(axes, lines, [*(short(model.features[at], 18) for at in shown), "starts to matter"])
    axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=7))  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    axes.set(
        xlim=(hours[0] - 1, hours[-1] + 1),
        ylim=(0, None),
        xlabel="UTC",
        ylabel="Effect on the scores",
    )
    axes.grid()
