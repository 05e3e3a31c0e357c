"""The variables that terms may be built on: the inputs, and the parts of their dates."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np

from linclf.arrays import Floats, Ints, seeded_rows
from linclf.errors import InputError, listed
from linclf.inputs.base import Input
from linclf.inputs.date import DateInput
from linclf.inputs.values import Columns
from linclf.tables.dates import DAY
from linclf.terms.base import Term
from linclf.terms.date_parts import YEAR_DAYS, DatePart
from linclf.terms.encoder import Encoder
from linclf.terms.ngrams import LEAST_ROWS, NGrams
from linclf.terms.relevance import helps_later_rows, predicts

_DATES_WITH_GAPS = 8
# Over a shorter span, the season would only be the time under another name.
_SEASON_DAYS = 300


@dataclass(frozen=True)
class Candidate:
    source: int | DatePart  # an input's position, or a part of some
    levels: int = 0  # 0 for a quantity
    is_optional: bool = False
    # Whether a single value will come again. Next year's days are not this year's.
    recurs: bool = True

    @property
    def inputs(self) -> list[int]:
        return [self.source] if isinstance(self.source, int) else self.source.inputs

    def values(self, columns: Columns) -> Floats:
        if isinstance(self.source, int):
            return columns.column(self.source)
        return self.source.of(columns.column(self.inputs[0]), columns.column(self.inputs[-1]))


def find_candidates(
    inputs: list[Input], columns: Columns, labels: Ints, suspects: Collection[str]
) -> list[Candidate]:
    """An input named in `suspects` must predict the labels, or it is no candidate."""
    dates = {at: each for at, each in enumerate(inputs) if isinstance(each, DateInput)}
    found = [
        Candidate(at, len(each.level_names))
        for at, each in enumerate(inputs)
        if not (at in dates or each.keeps_text)
        and (each.name not in suspects or predicts(columns.column(at), labels))
    ]
    parts = []
    for at, date in dates.items():
        days = (date.high - date.low) / DAY
        parts += [
            Candidate(DatePart(part=part, inputs=[at]), 0, True) for part in ("hour", "weekday")
        ]
        if days >= _SEASON_DAYS:
            parts.append(
                Candidate(DatePart(part="season", inputs=[at]), 0, True, days > 2 * YEAR_DAYS)
            )
        if days >= 1 and helps_later_rows(columns.column(at), labels):
            parts.append(Candidate(DatePart(part="time", inputs=[at]), 0, True, recurs=False))
    in_order = sorted(list(dates)[:_DATES_WITH_GAPS], key=lambda at: -dates[at].median)
    for later, earlier in combinations(in_order, 2):
        if dates[later].is_clock == dates[earlier].is_clock:
            parts.append(Candidate(DatePart(part="gap", inputs=[later, earlier]), 0, True))
    sample = columns.picked(seeded_rows(len(columns), 10_000))
    found += [part for part in parts if _varies(part.values(sample))]
    if found or columns.texts:
        return found
    # A model needs a term, even where nothing helps.
    return [Candidate(DatePart(part="weekday", inputs=[0]) if 0 in dates else 0)]


def _varies(values: Floats) -> bool:
    return bool(np.fmax.reduce(values) > np.fmin.reduce(values))


@dataclass(frozen=True)
class Numbering:
    """The inputs that a model keeps, and each used candidate's position among its variables."""

    kept: list[int]
    date_parts: list[DatePart]
    positions: dict[int, int]

    @classmethod
    def of(
        cls,
        inputs: list[Input],
        candidates: list[Candidate],
        used: Iterable[int],
        texts: Iterable[int],
        suspects: Collection[str],
    ) -> Self:
        """An input that the recipe asked for stays, even with no term."""
        sources = {at: candidates[at].source for at in sorted(used)}
        needed = {own for at in sources for own in candidates[at].inputs}.union(texts)
        kept = [at for at, each in enumerate(inputs) if at in needed or each.name not in suspects]
        renumbered = {old: new for new, old in enumerate(kept)}
        parts, positions = list[DatePart](), {}
        for at, source in sources.items():
            positions[at] = (
                renumbered[source] if isinstance(source, int) else len(kept) + len(parts)
            )
            if isinstance(source, DatePart):
                parts.append(
                    DatePart(part=source.part, inputs=[renumbered[x] for x in source.inputs])
                )
        return cls(kept, parts, positions)

    def encoder(
        self, inputs: list[Input], terms: list[Term], texts: Mapping[int, NGrams]
    ) -> Encoder:
        terms = terms + [
            term.model_copy(update={"variable": self.kept.index(at)}) for at, term in texts.items()
        ]
        if not any(term.parts for term in terms):
            raise InputError(
                "no_features",
                f"Nothing in {listed([each.name for each in inputs])} occurs in {LEAST_ROWS} rows "
                "or more, so there is nothing to learn from. Add rows, or another column.",
            )
        kept, filled = [inputs[at] for at in self.kept], [term for term in terms if term.parts]
        return Encoder.model_validate(
            {"inputs": kept, "date_parts": self.date_parts, "terms": filled}
        )
