"""What every kind of term offers."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import ClassVar, NamedTuple, Protocol

from linclf.arrays import Floats, Ints
from linclf.documents import Document
from linclf.graph import Graph
from linclf.inputs.values import Values
from linclf.learning.blocks import Block


class Variable(Protocol):
    """A column of `Values`: an input, or something derived from inputs."""

    @property
    def name(self) -> str: ...

    @property
    def level_names(self) -> list[str]: ...

    def spell(self, value: float) -> str: ...


class WeightName(NamedTuple):
    name: str
    variables: tuple[int, ...]
    category: str | None = None
    # The weight multiplies (value - centre) / scale.
    centre: float = 0.0
    scale: float = 1.0
    at: float | None = None


class WeightTable(NamedTuple):
    """Weights that are too many to name, by the bins of two variables."""

    variables: tuple[int, ...]
    rows: list[str]
    columns: list[str]
    start: int

    def cut_from(self, coefficients: Floats) -> Floats:
        """(neurons, rows, columns)."""
        shape = len(self.rows), len(self.columns)
        return coefficients[:, self.start : self.start + shape[0] * shape[1]].reshape(-1, *shape)


class Term(Document, ABC):
    """All of a model's columns of one kind, so that a row costs few calls however many there are.

    A term is a sum of parts, and each part depends on one variable or on a few.
    """

    # The penalty on an update's change of a weight, in place of the term's own prior.
    stiffness: ClassVar[float] = 4.0

    @property
    @abstractmethod
    def width(self) -> int:
        """Its number of weights for each neuron."""

    @property
    @abstractmethod
    def parts(self) -> list[tuple[int, ...]]:
        """The variables of each part."""

    @abstractmethod
    def encode(self, values: Values) -> Block: ...

    @abstractmethod
    def weight_names(self, variables: Sequence[Variable]) -> list[WeightName]:
        """Of its first weights: usually all of them."""

    def weight_tables(self, variables: Sequence[Variable]) -> list[WeightTable]:
        return []

    @abstractmethod
    def onnx(self, graph: Graph, values: str, weights: Floats) -> str:
        """Its (rows, neurons) scores, from the (rows, variables) tensor and a block's weights."""

    @abstractmethod
    def fits(self, variables: Sequence[Variable]) -> bool:
        """Whether a term from a file agrees with itself and with the file's variables."""

    @property
    def row_cells(self) -> int:
        """About how many weights one row touches."""
        return len(self.parts)

    @property
    def size(self) -> int:
        """Its memory beside its weights, in units of one weight."""
        return len(self.parts)

    def word_scores(self, weights: Floats) -> tuple[list[str], Floats]:
        """If it reads text: common words, and their (words, neurons) scores."""
        return [], weights[:0]

    def known_shares(self, values: Values, among_rows: int = 0) -> dict[int, Floats]:
        """If it reads text: by variable, the share of each row's words that it has a weight for.

        For rows that were among so many training rows, as if each had been left out.
        """
        return {}

    def word_contributions(
        self, values: Values, weights: Floats, neurons: Ints
    ) -> list[Counter[str]]:
        """If it reads text: for each row, what each word adds to the score of that row's neuron."""
        return []
