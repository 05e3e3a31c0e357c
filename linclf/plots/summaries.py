"""The confusion matrix, the weights and the features' importance."""

import numpy as np
from matplotlib.axes import Axes

from linclf.errors import InputError, counted, quoted
from linclf.model.explain import importance, importances, strongest_words
from linclf.model.model import Model
from linclf.model.report import Metrics
from linclf.plots.canvas import colour, legend, name_ticks, short

_COUNTED_CLASSES = 15
_BARS, _BAR_CLASSES = 20, 5


def draw_confusion(axes: Axes, metrics: Metrics, title: str) -> None:
    counts = np.array(metrics.confusion_matrix)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(100 * shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    axes.figure.colorbar(image, ax=axes, label="% of the true class")
    names = [str(label) for label in metrics.classes]
    name_ticks(axes, "x", names)
    name_ticks(axes, "y", names)
    axes.tick_params(labelsize=10 if len(counts) <= _COUNTED_CLASSES else 6)
    if len(counts) <= _COUNTED_CLASSES:
        for (row, column), count in np.ndenumerate(counts):
            axes.text(
                column, row, f"{count:,}", ha="center", va="center",
                color="white" if shares[row, column] > 0.55 else "black",
                fontsize=13 if len(counts) <= 5 else 7,
            )  # fmt: skip
    heading = f"{short(title, 52)}\n{metrics.accuracy:.1%} of {counted(metrics.rows, 'row')} right"
    axes.set(xlabel="Predicted", ylabel="True", title=heading)


def draw_weights(axes: Axes, model: Model, title: str) -> None:
    if not (named := model.encoder.weight_names()):
        draw_words(axes, model, title, int(np.argmax(importances(model))))
        return
    columns, entries = list(named), list(named.values())
    weights, spellings = (
        model.state.coefficients[:, columns].T,
        model.description.origin.spellings,
    )
    sizes = np.abs(weights).max(axis=1)
    if model.sample:
        # A large weight that few rows touch matters little.
        design = model.encoder.design(model.plotted_sample[0])
        sizes *= np.sqrt(design.moments(np.full(len(design), 1 / len(design)))[1])[columns]
    most = _BARS if weights.shape[1] == 1 else _BARS * 3 // 5
    largest = np.argsort(-sizes, kind="stable")[:most]
    shown, rows = weights[largest], np.arange(len(largest))
    step = "standard deviation" if model.training.hyperparameters.standardize else "unit"
    has_slopes = any(entries[at].category is None and entries[at].at is None for at in largest)
    unit = "Added to the score" + (f"; by a number, for each {step}" if has_slopes else "")
    if shown.shape[1] == 1:
        axes.barh(rows, shown[:, 0], color=[colour(int(weight > 0)) for weight in shown[:, 0]])
        unit += f"\n← {short(spellings[0], 22)}   |   {short(spellings[1], 22)} →"
    elif shown.shape[1] <= _BAR_CLASSES:
        height = 0.8 / len(spellings)
        bars = [
            axes.barh(rows - 0.4 + (at + 0.5) * height, column, height, color=colour(at))
            for at, column in enumerate(shown.T)
        ]
        legend(axes, bars, spellings, short(model.training.target, 20))
    else:
        reach = np.abs(shown).max() or 1
        image = axes.imshow(shown, cmap="RdBu_r", vmin=-reach, vmax=reach, aspect="auto")
        axes.figure.colorbar(image, ax=axes, label=unit)
        unit = "Class"
        name_ticks(axes, "x", spellings)
        axes.tick_params("x", labelsize=10 if len(spellings) <= _COUNTED_CLASSES else 6)
    if shown.shape[1] <= _BAR_CLASSES:
        axes.axvline(0, color="#333333", linewidth=0.8)
        axes.grid(axis="x")
    axes.set_yticks(rows, [short(entries[at].name, 34) for at in largest], fontsize=9)
    part = (
        f" (the {len(largest)} that matter most, of {len(entries):,})"
        if len(largest) < len(entries)
        else ""
    )
    axes.set(xlabel=unit, ylim=(len(rows) - 0.4, -0.6))
    axes.figure.suptitle(f"Weights of {short(title, 36)}{part}")


def draw_importance(axes: Axes, model: Model, title: str) -> None:
    ranked = importance(model).features
    shown, rows = ranked[:_BARS], np.arange(min(len(ranked), _BARS))
    axes.barh(rows, [feature.importance for feature in shown], color=colour(0))
    axes.set_yticks(rows, [short(feature.name, 34) for feature in shown], fontsize=9)
    axes.set(xlabel="How far it usually moves the score", ylim=(len(rows) - 0.4, -0.6))
    axes.grid(axis="x")
    part = f" (largest {len(shown)} of {len(ranked):,})" if len(shown) < len(ranked) else ""
    axes.figure.suptitle(f"Importance in {short(title, 36)}{part}")


def draw_words(axes: Axes, model: Model, title: str, feature: int) -> None:
    """The strongest words of each class, or of the first few."""
    name = model.features[feature]
    classes = [entry for entry in strongest_words(model) if entry.feature == name][: _BARS // 2]
    if not classes:
        raise InputError("no_effect", f"The model knows no whole word of {quoted(name)}.")
    bars, words = [], list[str]()
    for at, entry in enumerate(classes):
        shown = entry.words[: _BARS // len(classes)]
        rows = range(len(words), len(words) + len(shown))
        bars.append(axes.barh(rows, [word.score for word in shown], color=colour(at)))
        words += [short(word.word, 30) for word in shown]
    axes.set_yticks(range(len(words)), words, fontsize=9)
    axes.set(xlabel="Added to the class's score, by the word alone", ylim=(len(words) - 0.4, -0.6))
    legend(
        axes,
        bars,
        model.description.origin.spellings[: len(bars)],
        short(model.training.target, 20),
    )
    axes.figure.suptitle(f"Words of {short(name, 24)} in {short(title, 32)}")
