"""One division of the examples into rows to learn from and rows held out."""

from linclf.arrays import Ints
from linclf.inputs.values import Columns
from linclf.learning.hyperparameters import Algorithm, Hyperparameters
from linclf.learning.trainer import Labelled, Progress, Run, fit
from linclf.model.decision import Decision
from linclf.model.report import IgnoredColumn, Metrics
from linclf.terms.plain import plain_encoder
from linclf.terms.relevance import predicts
from linclf.workflows.examples import Examples, Subset
from linclf.workflows.metrics import measure


class Split:
    """Everything is learned from the kept rows alone, so nothing leaks from those held out."""

    def __init__(
        self, examples: Examples, kept: Subset, held: Ints | None, standardize: bool
    ) -> None:
        self.examples, self.kept, self.held = examples, kept, held
        inputs, columns = examples.read(kept)
        learned, labels = columns.of_rows(examples.table_rows(kept)), examples.labels[kept]
        suspects = examples.plan.suspects
        used = [
            at
            for at, each in enumerate(inputs)
            if each.name not in suspects or predicts(learned.column(at), labels)
        ]
        used = used or list(range(len(inputs)))
        self.columns = columns.only(used)
        self.encoder = plain_encoder([inputs[at] for at in used], learned.only(used), standardize)
        names = {each.name for each in self.encoder.inputs}
        self.ignored = [
            IgnoredColumn(name=name, reason=why)
            for name, why in suspects.items()
            if name not in names
        ]
        self.learned = self._encode(kept)
        self.held_out = None if held is None else self._encode(held)

    def rows(self, subset: Subset) -> Columns:
        return self.columns.of_rows(self.examples.table_rows(subset))

    def _encode(self, subset: Subset) -> Labelled:
        return self.encoder.design(self.rows(subset)), self.examples.labels[subset]

    def fit(
        self,
        algorithm: Algorithm,
        settings: Hyperparameters,
        progress: Progress | None,
        watch: bool,
    ) -> Run:
        """With `watch`, the run has a cost on the held-out rows for each epoch."""
        return fit(
            self.learned, self.examples.classes.spellings, algorithm, settings,
            validation=self.held_out if watch else None, progress=progress,
        )  # fmt: skip

    def measure(self, run: Run, decision: Decision, is_held: bool) -> Metrics:
        design, labels = (is_held and self.held_out) or self.learned
        scores = design.scores(run.state.coefficients)
        return measure(labels, scores, self.examples.classes.labels, decision)
