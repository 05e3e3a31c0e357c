"""How far each input's drift moves the scores.

In a weighted sum, each bin of an input adds a known amount. An input's effect is the earth mover's
distance between what it added in training and what it adds now.
"""

from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from linclf.arrays import Floats, Ints, spans
from linclf.inputs.values import Values
from linclf.model.model import Model
from linclf.model.reference import Reference
from linclf.monitoring.references import centred, over_neurons

_BACKGROUND_ROWS, _CELLS = 32, 2_000_000


@dataclass(frozen=True)
class Effects:
    order: Ints  # (bins, neurons): each input's bins, from the one that adds least
    gaps: Floats  # (bins, neurons): how much more the next of them adds
    firsts: Ints
    inputs: Ints  # of each bin

    @classmethod
    def of(cls, model: Model) -> Effects:
        if model not in _by_model:
            _by_model[model] = cls._compute(model)
        return _by_model[model]

    @classmethod
    def _compute(cls, model: Model) -> Self:
        assert model.reference
        added, firsts = _bin_scores(model, model.reference), model.reference.locator.firsts[:-1]
        inputs = np.repeat(np.arange(len(firsts) - 1), np.diff(firsts))
        order = np.column_stack([np.lexsort((own, inputs)) for own in added.T])
        gaps = np.diff(np.take_along_axis(added, order, axis=0), axis=0, append=0)
        gaps[firsts[1:] - 1] = 0
        return cls(order, gaps, firsts[:-1], inputs)

    def between(
        self, before: Floats, after: Floats, rows: tuple[float, float]
    ) -> tuple[Floats, Floats]:
        """Each input's effect, and its size by chance, from the bins' shares of so many rows."""
        moved = np.abs((after - before)[self.order].cumsum(axis=0))
        pooled = (rows[0] * before + rows[1] * after) / sum(rows)
        below = (pooled[self.order].cumsum(axis=0) - self.inputs[:, None]).clip(0, 1)
        error = np.sqrt(below * (1 - below) * (1 / rows[0] + 1 / rows[1]))
        effect, chance = (np.add.reduceat(x * self.gaps, self.firsts) for x in (moved, error))
        return over_neurons(effect), over_neurons(chance)


_by_model = WeakKeyDictionary[Model, Effects]()


def _bin_scores(model: Model, reference: Reference) -> Floats:
    """(the inputs' bins, neurons). With pairs, that is a mean over the other inputs' values."""
    inputs, neurons, firsts = model.encoder.inputs, len(model.scorer.bias), reference.locator.firsts
    added, background = np.zeros((firsts[-2], neurons)), reference.made_up_rows(_BACKGROUND_ROWS)
    for group, has_pairs in _unpaired_groups(model):
        rows = background.matrix[: max(_BACKGROUND_ROWS // neurons, 4) if has_pairs else 1]
        # A category's outer bins hold no value that a term could take.
        is_category = np.array([bool(inputs[at].level_names) for at in group])
        starts, lasts = firsts[group], firsts[1:][group] - 1 - is_category
        steps = np.arange((lasts - starts).max() + 1)[:, None]
        all_bins = np.minimum(starts + steps * ~(is_category & (steps == 1)), lasts)
        for span in spans(len(all_bins), _CELLS // (len(rows) * neurons * len(inputs))):
            bins = all_bins[span]
            matrix = np.repeat(rows[None], len(bins), axis=0)
            matrix[:, :, group] = reference.centres[bins][:, None]
            parts = model.scorer.contributions(Values(np.vstack(list(matrix))), is_split=False)
            means = parts[:, :, group].reshape(len(bins), len(rows), neurons, -1).mean(axis=1)
            added[bins] = means.transpose(0, 2, 1)
    added = centred(added)
    for at, each in enumerate(inputs):
        if each.keeps_text:
            # A text speaks as far as the model knows its words.
            shares = np.nan_to_num(reference.centres[own := reference.bins_of(at)])
            usual = max(float(shares @ reference.seen.bins[own]) / reference.seen.weight, 0.1)
            added[own] = (model.description.importances[at] * shares / usual)[:, None]
    return added


def _unpaired_groups(model: Model) -> list[tuple[list[int], bool]]:
    """No part joins two inputs of a group, so all of them can be varied at once."""
    partners: dict[int, set[int]] = {}
    for own in model.encoder.part_inputs:
        for at in own if len(set(own)) > 1 else ():
            partners.setdefault(at, set()).update(own)
    groups: list[list[int]] = []
    for at, others in partners.items():
        if not (free := next((group for group in groups if others.isdisjoint(group)), [])):
            groups.append(free)
        free.append(at)
    alone = [at for at in range(len(model.features)) if at not in partners]
    return [(group, group is not alone) for group in [alone, *groups] if group]
