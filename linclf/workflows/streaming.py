"""Fits a model that was made from a sample to all the rows of its file, in batches.

The rows are encoded once, into mapped files, and then go to the same solvers as a small table's.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linclf.arrays import Floats, Ints, Mask
from linclf.errors import LimitError, counted
from linclf.inputs.base import Input
from linclf.inputs.reader import Reader
from linclf.inputs.values import Columns, Values
from linclf.learning.blocks import Sparse
from linclf.learning.design import Design
from linclf.learning.trainer import Progress, Run, fit
from linclf.memory import Spool
from linclf.model.file_rows import FileRows, Stretch
from linclf.model.fingerprints import Fingerprints, Hashes, hash_rows
from linclf.model.model import Model
from linclf.tables.casting import read_numbers
from linclf.terms.auto.choice import AutomaticTerms
from linclf.workflows.automatic import binned_rows, fit_automatic
from linclf.workflows.examples import Examples
from linclf.workflows.held_out import part_of
from linclf.workflows.recipe import Trial

Arrays = list[NDArray[Any]]

# What the textbook's rules keep in memory for each row: its weight, its length and its turn.
_BYTES_A_ROW = 24
_HASHES_AT_ONCE = 200_000


def check_rows(examples: Examples, trial: Trial) -> None:
    rows, limit = examples.table.all_rows, examples.limits.working_bytes // 2
    if not trial.learns_penalties and _BYTES_A_ROW * rows > limit:
        raise LimitError(
            "table_too_large",
            f"This algorithm needs {_BYTES_A_ROW * rows:,} bytes for {counted(rows, 'row')}, and "
            f"{limit:,} are there. Use the default model, fewer rows or more memory.",
        )


def fit_all_rows(
    model: Model,
    examples: Examples,
    trial: Trial,
    inputs: list[Input],
    terms: AutomaticTerms | None,
    progress: Progress | None,
) -> tuple[Run, Fingerprints, list[str]]:
    """`inputs` are all that training read, and `terms` is set for the default model."""
    reading, fitting = part_of(progress, 0, 0.6), part_of(progress, 0.6, 1)
    if terms:
        rows = _AllRows(model, examples, inputs, reading)
        sample = binned_rows(examples, slice(None), slice(None))
        given = len(examples.labels) if examples.weights is None else examples.weights.sum()

        def binned(values: Values, weights: Floats) -> Arrays:
            codes = terms.codes(Columns(list(values.matrix.T), {}))
            room = np.zeros((len(values), 2 * len(sample.prior)))
            return [codes, weights * (sample.weights.sum() / given), room]

        labels, codes, weights, room = rows.spooled(binned)
        terms.use_rows(codes, labels, weights, room)
        run = fit_automatic(terms, labels, model.state.class_weights, trial.settings, None, fitting)
    else:
        rows = _AllRows(model, examples, list(model.encoder.inputs), reading)

        def encoded(values: Values, weights: Floats) -> Arrays:
            design = model.encoder.design(values)
            numbers, codes, starts, columns, entries = design.arrays
            own = weights[: 0 if examples.weights is None else None]
            return [numbers, codes, own, np.diff(starts), columns, entries]

        labels, numbers, codes, weights, lengths, columns, entries = rows.spooled(encoded)
        sparse = Sparse(np.append(0, lengths.cumsum()), columns, entries)
        sparse = sparse if len(lengths) else Sparse.empty()
        design = Design(numbers, codes, model.encoder.width, sparse, weights)
        classes = examples.classes.spellings
        run = fit((design, labels), classes, trial.algorithm, trial.settings, progress=fitting)
    return run, rows.fingerprints, rows.warnings


class _AllRows:
    def __init__(
        self, model: Model, examples: Examples, inputs: list[Input], progress: Progress | None
    ) -> None:
        self._model, self._examples, self._progress = model, examples, progress
        self._reader = Reader(inputs)
        self._own = [self._reader.names.index(name) for name in model.features]
        self.fingerprints, self.warnings = Fingerprints.of(np.empty(0, np.uint64)), list[str]()

    def spooled(self, encode: Callable[[Values, Floats], Arrays]) -> Arrays:
        """The labels, and then what `encode` makes of the values and the weights."""
        table, plan, spools = self._examples.table, self._examples.plan, list[Spool]()
        also = tuple(column.name for column in (plan.target, plan.weight) if column)
        assert table.reopen
        with table.reopen() as opened:
            file = FileRows(
                self._model.description, self._reader, opened.file, opened.options,
                self._examples.limits, also, is_lenient=True,
            )  # fmt: skip

            def read(stretch: Stretch) -> tuple[Arrays, Hashes]:
                labels, weights, is_used = self._labelled(file, stretch)
                if not is_used.any():
                    return [], np.empty(0, np.uint64)
                values = file.values(stretch)
                values = values if is_used.all() else values[np.flatnonzero(is_used)]
                hashes = hash_rows(self._model.encoder, Values(values.matrix[:, self._own]))
                return [labels[is_used], *encode(values, weights[is_used])], hashes

            waiting: list[Hashes] = []
            for arrays, hashes in file.each_stretch(read):
                spools = spools or [Spool() for _ in arrays]
                for spool, array in zip(spools, arrays, strict=False):
                    spool.append(array)
                waiting.append(hashes[hashes < self.fingerprints.ceiling])
                if sum(map(len, waiting)) > _HASHES_AT_ONCE:
                    self._remember(waiting)
                if self._progress:
                    self._progress(file.opened.share_read, ())
        self._remember(waiting)
        if unread := sum(file.unreadable_cells):
            self.warnings.append(
                f"Outside the sample, {counted(unread, 'cell')} held a word in place of a number "
                "or a date, and counted as missing."
            )
        return [spool.mapped() for spool in spools]

    def _remember(self, waiting: list[Hashes]) -> None:
        if waiting:
            self.fingerprints = self.fingerprints.joined(np.concatenate(waiting))
        waiting.clear()

    def _labelled(self, file: FileRows, stretch: Stretch) -> tuple[Ints, Floats, Mask]:
        examples = self._examples
        target, weight = file.column(stretch, examples.plan.target.name), examples.plan.weight
        labels = examples.classes.positions(target, examples.table.profile.format.missing)
        weights = np.ones(len(labels))
        if weight:
            weights = read_numbers(file.cells_of(stretch, weight.name), weight.decimal or ".")
        return labels, weights, (labels >= 0) & (weights > 0) & np.isfinite(weights)
