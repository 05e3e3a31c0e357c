"""One weight for each word and character n-gram of a text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from linclf.arrays import Floats, Ints, Texts
from linclf.graph import Graph
from linclf.inputs.values import Values
from linclf.learning.blocks import Sparse
from linclf.terms.base import Term, Variable, WeightName
from linclf.terms.tokens import HashIndex, Stretches, cut, hashes_of

# A row's words have this length as a vector, and so have its characters. It suits `l2` = 1, and
# lets a text weigh about as much as a few standardised numbers.
_LENGTH = 3.0
_BATCH_CHARACTERS = 60_000
_COMMON_WORDS = 3_000
# A rarer n-gram teaches little, and could give away whose text it came from.
LEAST_ROWS = 3


def inverse_frequency(texts: int, holding: Any) -> Any:
    return np.log((1 + texts) / (1 + holding)) + 1


def in_batches(texts: Texts) -> Iterator[slice]:
    """Of about equal length, so that memory does not depend on how long the texts are."""
    if len(texts) == 1:
        yield slice(0, 1)
        return
    batches = np.fromiter(map(len, texts), np.int64, len(texts)).cumsum() // _BATCH_CHARACTERS
    ends = [0, *(np.flatnonzero(np.diff(batches)) + 1).tolist(), len(texts)]
    yield from map(slice, ends, ends[1:], strict=False)


class NGrams(Term):
    """A row's value for an n-gram is its scale times 1 + the logarithm of its count."""

    stiffness: ClassVar[float] = 1.0

    kind: Literal["ngrams"] = "ngrams"
    variable: int
    words: list[Annotated[str, Field(min_length=1)]] = Field(description="Commonest first")
    characters: list[Annotated[str, Field(min_length=1)]]
    scales: list[Annotated[float, Field(ge=1e-9, le=1e9)]] = Field(min_length=1)

    @property
    def width(self) -> int:
        return len(self.scales)

    @property
    def parts(self) -> list[tuple[int, ...]]:
        return [(self.variable,)]

    @property
    def row_cells(self) -> int:
        return 100

    @property
    def size(self) -> int:
        return 20 * self.width

    @cached_property
    def _arrays(self) -> tuple[HashIndex, Floats]:
        return HashIndex(hashes_of(self.words, self.characters)), np.array(self.scales)

    def encode(self, values: Values) -> Sparse:
        return self.encode_texts(values.text(self.variable))

    def encode_texts(self, texts: Texts) -> Sparse:
        blocks = [
            self._encode(cut(texts[rows]), rows.stop - rows.start) for rows in in_batches(texts)
        ]
        return blocks[0] if len(blocks) == 1 else Sparse.stacked(blocks)

    def _encode(self, stretches: Stretches, count: int) -> Sparse:
        index, scales = self._arrays
        known, columns = index.find(stretches.hashes)
        entries = (stretches.rows.take(known) << 32) + columns
        entries.sort()
        is_first = np.ones(len(entries) + 1, bool)
        np.not_equal(entries[1:], entries[:-1], out=is_first[1:-1])
        firsts = is_first.nonzero()[0]
        entries = entries.take(firsts[:-1])
        rows, columns = entries >> 32, entries.astype(np.int32)
        values = (np.log(firsts[1:] - firsts[:-1]) + 1) * scales.take(columns)
        halves = rows + rows + (columns >= len(self.words))
        values *= _LENGTH / np.sqrt(np.bincount(halves, values * values).take(halves))
        return Sparse(rows.searchsorted(np.arange(count + 1)), columns, values)

    def weight_names(self, variables: Sequence[Variable]) -> list[WeightName]:
        return []

    def word_scores(self, weights: Floats) -> tuple[list[str], Floats]:
        """A word's score is what it gets as a whole text, so that its characters count too."""
        words = [word for word in self.words if " " not in word][:_COMMON_WORDS]
        return words, self.encode_texts(np.array(words or [""], object)).scores(weights)[
            : len(words)
        ]

    def known_shares(self, values: Values, among_rows: int = 0) -> dict[int, Floats]:
        (index, scales), texts = self._arrays, values.text(self.variable)
        rarest = inverse_frequency(among_rows, LEAST_ROWS + 0.5) if among_rows else np.inf
        shares = np.empty(len(texts))
        for rows in in_batches(texts):
            stretches, count = cut(texts[rows]), rows.stop - rows.start
            known, columns = index.find(stretches.hashes[: stretches.tokens])
            found = np.bincount(stretches.rows[known], scales[columns] < rarest, count)
            words = np.bincount(stretches.rows[: stretches.tokens], minlength=count)
            shares[rows] = found / np.maximum(words, 1)
        return {self.variable: np.where(texts == "", np.nan, shares)}

    def word_contributions(
        self, values: Values, weights: Floats, neurons: Ints
    ) -> list[Counter[str]]:
        found = []
        for text, neuron in zip(values.text(self.variable), neurons.tolist(), strict=True):
            stretches = cut([text])
            block, (known, columns) = (
                self._encode(stretches, 1),
                self._arrays[0].find(stretches.hashes),
            )
            entries = block.columns.searchsorted(columns)
            parts = (block.values * weights[block.columns, neuron])[entries] / np.bincount(entries)[
                entries
            ]
            # Characters speak for the word that they are in.
            inside = (
                stretches.starts[: stretches.tokens].searchsorted(
                    stretches.starts[known] + 1, "right"
                )
                - 1
            )
            by_word = Counter[str]()
            for word, part in zip(
                stretches.spell(np.where(known < stretches.words, known, inside)),
                parts.tolist(),
                strict=True,
            ):
                by_word[word] += part
            found.append(by_word)
        return found

    def onnx(self, graph: Graph, values: str, weights: Floats) -> str:
        raise NotImplementedError("a text input refuses the export first")

    def fits(self, variables: Sequence[Variable]) -> bool:
        is_text = getattr(variables[self.variable], "keeps_text", False)
        return is_text and len(self.words) + len(self.characters) == self.width
