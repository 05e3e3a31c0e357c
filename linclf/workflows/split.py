"""One division of the examples into rows to learn from and rows held out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from linclf.arrays import Floats, Ints
from linclf.inputs.values import Columns
from linclf.learning.design import Design
from linclf.learning.trainer import Labelled, Progress, Run, class_weights, fit
from linclf.model.decision import Decision
from linclf.model.report import IgnoredColumn
from linclf.terms.auto.choice import AutomaticTerms, Wishes
from linclf.terms.encoder import Encoder
from linclf.terms.plain import plain_encoder
from linclf.terms.scorer import Scorer
from linclf.workflows.automatic import binned_rows, choose_terms, fit_automatic
from linclf.workflows.examples import Examples, Subset
from linclf.workflows.folds import Fold
from linclf.workflows.recipe import Trial

_INNER_FOLDS = 5
# Fewer texts than this are a fixed set, whose copies are what the model will meet.
_DISTINCT_TEXTS = 30


@dataclass(frozen=True)
class Encoded:
    encoder: Encoder
    learned: Labelled
    held_out: Labelled | None


@dataclass(frozen=True)
class Fitted:
    encoder: Encoder
    run: Run
    decision: Decision
    # The scores of the held-out rows, or of those learned from.
    scores: Callable[[bool], Floats]
    terms: AutomaticTerms | None = None


class Split:
    """Everything is learned from the kept rows alone, so nothing leaks from those held out."""

    def __init__(self, examples: Examples, kept: Subset, held: Ints | None) -> None:
        self.examples, self.kept, self.held = examples, kept, held
        self.inputs, self._columns = examples.read(kept)
        self._encoded: dict[tuple[object, ...], Encoded] = {}

    def rows(self, subset: Subset, encoder: Encoder | None = None) -> Columns:
        """With an `encoder`, only the columns of its inputs."""
        columns = self._columns.of_rows(self.examples.table_rows(subset))
        if encoder is None or len(encoder.inputs) == len(self.inputs):
            return columns
        names = {each.name for each in encoder.inputs}
        return columns.only([at for at, each in enumerate(self.inputs) if each.name in names])

    def ignored(self, encoder: Encoder) -> list[IgnoredColumn]:
        plan, names = self.examples.plan, {each.name for each in encoder.inputs}
        unhelpful = {name: reason for name, reason in plan.suspects.items() if name not in names}
        return plan.ignored + [IgnoredColumn(name=n, reason=why) for n, why in unhelpful.items()]

    def prepare(self, trial: Trial, progress: Progress | None = None) -> Encoded | None:
        """Encodes the rows, once for all trials with the same terms. None if the fit does that."""
        if trial.learns_penalties:
            return None
        settings = trial.settings
        key = trial.terms, trial.pairs if trial.terms == "auto" else settings.standardize
        if key not in self._encoded:
            if trial.terms == "auto":
                encoder = self._choose_terms(trial, progress).encoder
            else:
                suspects = self.examples.plan.suspects
                encoder = plain_encoder(
                    self.inputs,
                    self.rows(self.kept),
                    binned_rows(self.examples, self.kept, self.kept),
                    suspects,
                    self._inner_folds,
                    settings.standardize,
                )
            held_out = None if self.held is None else self._encode(encoder, self.held)
            self._encoded[key] = Encoded(encoder, self._encode(encoder, self.kept), held_out)
        return self._encoded[key]

    def _inner_folds(self) -> list[Fold]:
        """For the texts' held-out scores. They respect groups and time as the outer ones do."""
        divider, columns = self.examples.divider[self.kept], self.rows(self.kept)
        if divider.is_random:
            # A text's copy among the rows learned from would pass for skill.
            firsts: dict[object, int] = {}
            rows = enumerate(zip(*map(columns.text, columns.texts), strict=True))
            copies = [firsts.setdefault(texts, at) if any(texts) else at for at, texts in rows]
            if len(firsts) >= _DISTINCT_TEXTS:
                divider = replace(divider, groups=np.unique(copies, return_inverse=True)[1])
        if not (folds := divider.folds(_INNER_FOLDS, seed=0)):
            raise divider.too_coarse("learning from text")
        return folds

    def _encode(self, encoder: Encoder, subset: Subset) -> Labelled:
        design: Design = encoder.design(self.rows(subset, encoder))
        if self.examples.weights is not None:
            design = replace(design, row_weights=self.examples.weights[subset])
        return design, self.examples.labels[subset]

    def _choose_terms(self, trial: Trial, progress: Progress | None) -> AutomaticTerms:
        wishes = Wishes(
            trial.pairs, self.examples.plan.suspects, self._inner_folds, trial.learns_penalties
        )
        rows = binned_rows(self.examples, self.kept, self.kept)
        return choose_terms(self.inputs, self.rows(self.kept), rows, wishes, progress)

    def fit(self, trial: Trial, progress: Progress | None, watch: bool) -> Fitted:
        """With `watch`, the run has a cost on the held-out rows for each epoch."""
        decision = trial.decision
        if not (encoded := self.prepare(trial, progress)):
            return self._fit_automatic(trial, progress, watch, decision)
        run = fit(
            encoded.learned, self.examples.classes.spellings, trial.algorithm, trial.settings,
            validation=encoded.held_out if watch else None, progress=progress,
        )  # fmt: skip

        def scores(is_held: bool) -> Floats:
            design = (encoded.held_out if is_held and encoded.held_out else encoded.learned)[0]
            return design.scores(run.state.coefficients)

        return Fitted(encoded.encoder, run, decision, scores)

    def _fit_automatic(
        self, trial: Trial, progress: Progress | None, watch: bool, decision: Decision
    ) -> Fitted:
        terms, held_out = self._choose_terms(trial, progress), None
        if watch and self.held is not None:
            rows = binned_rows(self.examples, self.held, self.kept)
            held_out = terms.objective_on(self.rows(self.held), rows)
        examples, settings = self.examples, trial.settings
        labels = examples.labels[self.kept]
        row_weights = None if examples.weights is None else examples.weights[self.kept]
        by_class = class_weights(settings, labels, examples.classes.spellings, row_weights)
        run = fit_automatic(terms, labels, by_class, settings, held_out, progress)
        scorer = Scorer(terms.encoder, run.state.coefficients)
        return Fitted(
            terms.encoder,
            run,
            decision,
            lambda is_held: scorer.scores(self.rows(self._subset(is_held), terms.encoder)),
            terms,
        )

    def _subset(self, is_held: bool) -> Subset:
        return self.held if is_held and self.held is not None else self.kept
