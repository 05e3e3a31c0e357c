"""From scores to labels and probabilities, for predictions, metrics and ONNX alike."""

from pydantic import Field

from linclf.arrays import Floats, Ints
from linclf.documents import Document
from linclf.errors import InputError
from linclf.graph import Graph
from linclf.learning import rules


class Decision(Document):
    gives_probabilities: bool
    threshold: float | None = Field(
        default=None,
        description="For two classes: the probability, or else the score, at which the second wins",
    )

    def at(self, threshold: float | None, classes: int) -> Decision:
        """With a caller's threshold in place of its own."""
        if threshold is None:
            return self
        self.check_threshold(classes)
        if self.gives_probabilities and not 0 <= threshold <= 1:
            detail = "For a logistic model, `threshold` is a probability from 0 to 1."
            raise InputError("inapplicable_threshold", detail)
        return self.model_copy(update={"threshold": threshold})

    @staticmethod
    def check_threshold(classes: int) -> None:
        if classes != 2:
            detail = f"`threshold` needs two classes, and this model has {classes}."
            raise InputError("inapplicable_threshold", detail)

    def compared(self, scores: Floats) -> Floats:
        """(rows, 1): what a threshold is compared with."""
        return self.probabilities(scores)[:, 1:] if self.gives_probabilities else scores

    def ranked(self, scores: Floats) -> Floats:
        """(rows, neurons): what orders the rows by how likely each neuron's class is."""
        is_shared = self.gives_probabilities and scores.shape[1] > 1
        return self.probabilities(scores) if is_shared else scores

    def choose(self, scores: Floats) -> Ints:
        """Each row's class, from (rows, neurons) scores."""
        if self.threshold is None:
            return rules.decide(scores)
        return rules.decide(self.compared(scores) - self.threshold)

    def check_probabilities(self) -> None:
        if not self.gives_probabilities:
            detail = "Only a logistic model gives probabilities. Ask for scores instead."
            raise InputError("no_probabilities", detail)

    def probabilities(self, scores: Floats) -> Floats:
        """(rows, classes)."""
        self.check_probabilities()
        return rules.probabilities(scores)

    def onnx(self, graph: Graph, scores: str, neurons: int) -> tuple[str, str | None]:
        """The tensors of `choose` and of `probabilities`."""
        # For one neuron, scores (0, z) give the same probabilities.
        by_class = graph.apply("MatMul", scores, [[0.0, 1.0]]) if neurons == 1 else scores
        shares = graph.apply("Softmax", by_class, axis=1) if self.gives_probabilities else None
        if self.threshold is not None:
            second = graph.apply("Mul", shares or by_class, [0.0, 1.0])
            by_class = graph.apply("Add", second, [self.threshold, 0.0])
        # Between two classes, a tie goes to the second.
        chosen = graph.apply("ArgMax", by_class, axis=1, keepdims=0, select_last_index=neurons == 1)
        return chosen, shares
