"""What each feature, and each pair, adds to the score, in original units."""

import math
from typing import Literal

import numpy as np
from matplotlib.axes import Axes

from linclf.arrays import Floats
from linclf.errors import InputError, quoted
from linclf.inputs.values import Values
from linclf.model.explain import feature_position, importances
from linclf.model.model import Model
from linclf.plots.canvas import colour, legend, name_ticks, short, spell_ticks
from linclf.plots.summaries import draw_words

_PANELS, _LEVELS, _CLASSES = 6, 20, 6
_CURVE_STEPS, _PAIR_STEPS, _PAIR_CELLS = 400, 150, 20_000_000


def draw_effects(axes: Axes, model: Model, title: str, features: list[str]) -> None:
    """With no feature named, the ones that matter most."""
    effects, inputs = _Effects(model), [feature_position(model, name) for name in features]
    axes.figure.suptitle(f"Effects in {short(title, 40)}")
    if len(set(inputs)) < len(inputs):
        raise InputError("invalid_feature", "`feature` names one feature twice. Choose two.")
    if len(inputs) == 2:
        if any(model.encoder.inputs[at].keeps_text for at in inputs):
            raise InputError(
                "invalid_feature", "A text is in no pair. Name it alone for its words."
            )
        effects.draw_pair(axes, *effects.variables_of_pair(*inputs))
        return
    ranked = inputs or np.argsort(-np.array(importances(model)), kind="stable").tolist()[:_PANELS]
    if model.encoder.inputs[ranked[0]].keeps_text:
        draw_words(axes, model, title, ranked[0])
        return
    ranked = [at for at in ranked if inputs or effects.has_terms(at)]
    ranked = [at for at in ranked if not model.encoder.inputs[at].keeps_text]
    variables = list(dict.fromkeys(v for at in ranked for v in effects.variables_of(at)))[:_PANELS]
    figure, columns = axes.figure, min(len(variables), 2 if len(variables) == 4 else 3)
    axes.remove()
    first = None
    for at, variable in enumerate(variables):
        panel = figure.add_subplot(
            math.ceil(len(variables) / columns), columns, at + 1, sharey=first
        )
        first = first or panel
        effects.draw_curve(
            panel, variable, is_small=len(variables) > 1, has_legend=at == columns - 1
        )
    figure.supylabel(effects.meaning, fontsize=10)


class _Effects:
    def __init__(self, model: Model) -> None:
        self._model, self._encoder = model, model.encoder
        self._parts = [part for term in model.encoder.terms for part in term.parts]
        self._typical = model.encoder.with_date_parts(model.typical_values()).matrix
        self._sample = model.encoder.with_date_parts(model.plotted_sample[0]).matrix
        self._spellings = model.description.origin.spellings
        towards = f", towards {short(self._spellings[1], 22)}" if len(self._spellings) == 2 else ""
        self.meaning = f"Added to the score{towards}"

    def has_terms(self, feature: int) -> bool:
        return any(feature in self._encoder.inputs_of(part) for part in self._parts)

    def variables_of(self, feature: int) -> list[int]:
        if not self.has_terms(feature):
            name = quoted(self._model.features[feature])
            raise InputError("no_effect", f"The feature {name} did not help, so it has no effect.")
        return [p[0] for p in self._parts if len(p) == 1 and feature in self._encoder.inputs_of(p)]

    def variables_of_pair(self, first: int, second: int) -> tuple[int, int]:
        pairs = [(a, b) for a in self.variables_of(first) for b in self.variables_of(second)]
        return max(pairs, key=lambda x: (x in self._parts or x[::-1] in self._parts, x[0] != x[1]))

    def _scores(self, columns: dict[int, Floats]) -> Floats:
        """(rows, neurons): the sum of the parts that depend on these variables alone."""
        matrix = self._typical.repeat(len(next(iter(columns.values()))), axis=0)
        for at, values in columns.items():
            matrix[:, at] = values
        wanted = [at for at, part in enumerate(self._parts) if set(part) <= columns.keys()]
        scorer = self._model.scorer
        parts = self._encoder.in_stretches(
            Values(matrix),
            lambda rows, _: scorer.part_scores(rows)[:, wanted].sum(axis=1),
            len(scorer.bias),
        )
        return np.vstack(parts)

    def _steps(self, axes: Axes, side: Literal["x", "y"], at: int, count: int) -> Floats:
        variable, seen = self._encoder.variables[at], self._sample[:, at]
        axes.set(**{f"{side}label": short(variable.name, 36)})
        if names := variable.level_names[:_LEVELS]:
            name_ticks(axes, side, names, room=18)
            return np.arange(len(names), dtype=float)
        seen = seen[~np.isnan(seen)]
        # One far value must not squeeze all the others into a corner.
        low, high = np.quantile(seen, [0.002, 0.998]) if len(seen) else (0, 0)
        if low == high:
            low, high = self._encoder.range_of(at)
        spell_ticks(axes, side, variable)
        return np.linspace(low, high if high > low else low + 1, count)

    def draw_curve(self, axes: Axes, at: int, is_small: bool, has_legend: bool) -> None:
        x, seen = self._steps(axes, "x", at, _CURVE_STEPS), self._sample[:, at]
        is_category, gaps = bool(self._encoder.variables[at].level_names), np.isnan(seen)
        scores = self._scores({at: np.append(x, np.nan)})
        shown, marks = np.sort(np.argsort(-np.ptp(scores, axis=0))[:_CLASSES]), []
        for neuron in shown.tolist():
            style = {"marker": "o", "linestyle": ""} if is_category else {}
            marks += axes.plot(x, scores[:-1, neuron], color=colour(neuron), **style)  # type: ignore[arg-type]
            if gaps.any() and not is_category:
                axes.axhline(scores[-1, neuron], color=colour(neuron), linestyle=":")
        if gaps.any() and not is_category:
            axes.set_title(f"Dotted: no value ({100 * gaps.mean():.2g}% of rows)", fontsize=8)
        density = axes.twinx()
        bins = np.append(x, len(x)) - 0.5 if is_category else np.linspace(x[0], x[-1], 41)
        counts = density.hist(seen[~gaps], bins.tolist(), color="#999999", alpha=0.35, rwidth=0.9)[
            0
        ]
        density.set_ylim(0, 4 * max(float(np.max(counts)), 1))
        density.set_axis_off()
        axes.axhline(0, color="#333333", linewidth=0.6)
        axes.tick_params(labelsize=7 if is_small else 10)
        if has_legend and scores.shape[1] > 1 and (not is_small or scores.shape[1] <= _CLASSES):
            legend(axes, marks, [self._spellings[neuron] for neuron in shown])

    def draw_pair(self, axes: Axes, first: int, second: int) -> None:
        cells = self._typical.size * len(self._model.scorer.bias)
        count = int(np.clip((_PAIR_CELLS / cells) ** 0.5, 30, _PAIR_STEPS))
        x, y = self._steps(axes, "x", first, count), self._steps(axes, "y", second, count)
        across, up = np.meshgrid(x, y)
        scores = self._scores({first: across.ravel(), second: up.ravel()})
        neuron = int(np.ptp(scores, axis=0).argmax())
        reach = np.abs(scores[:, neuron]).max() or 1
        table = scores[:, neuron].reshape(across.shape)
        mesh = axes.pcolormesh(x, y, table, cmap="RdBu_r", vmin=-reach, vmax=reach, rasterized=True)
        towards = f", towards {short(self._spellings[neuron], 22)}" if scores.shape[1] > 1 else ""
        axes.figure.colorbar(mesh, ax=axes, label=self.meaning + towards)
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
        points = self._sample[:, [first, second]]
        is_category = [bool(self._encoder.variables[at].level_names) for at in (first, second)]
        points = points + is_category * np.random.default_rng(0).uniform(-0.35, 0.35, points.shape)
        axes.scatter(points[:, 0], points[:, 1], s=2, color="#222222", alpha=0.35, linewidths=0)
        is_pair = (first, second) in self._parts or (second, first) in self._parts
        note = (
            "Both features' curves and their pair"
            if is_pair
            else "The two are no pair: their curves just add up"
        )
        axes.set_title(note, fontsize=9)
