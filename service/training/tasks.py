"""What each kind of job does. Only the worker imports this, and with it numba."""

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import orjson
import sqlalchemy as sa

from linclf.model.model import Model
from linclf.model.report import Evaluation, Verdict
from linclf.tables.opening import OpenFile
from linclf.tables.profile import FileOptions, ReadOptions
from linclf.tables.reader import read_file
from linclf.tables.table import Table
from linclf.workflows.comparison import compare
from linclf.workflows.evaluation import Tested, evaluate, rethreshold
from linclf.workflows.examples import gather
from linclf.workflows.footprint import training_bytes
from linclf.workflows.held_out import part_of
from linclf.workflows.new_rows import labelled_rows
from linclf.workflows.promotion import challenge, challenge_on, challenge_update
from linclf.workflows.recipe import Recipe
from linclf.workflows.training import Trained, train, train_on
from linclf.workflows.tuning import tune
from linclf.workflows.updating import update
from linclf.workflows.validation import Validation, summarize, validate
from service.backend import Backend
from service.jobs.lease import Lease
from service.jobs.store import digest
from service.models import evidence
from service.models.schemas import Promoted
from service.models.store import Placing, Superseded
from service.problems import Refusal
from service.training import schemas

_RECIPES: dict[str, type[Recipe]] = {
    "train": schemas.TrainRequest,
    "tune": schemas.TuneRequest,
    "cross_validation": schemas.CrossValidationRequest,
}
_BYTES_A_JOB, _ROW_GROWTH, _CELL_BYTES = 30 << 20, 20, 30

# Ends the job with a result, in the transaction that stores its work.
Finish = Callable[[sa.Connection, dict[str, Any]], None]


def run_task(backend: Backend, lease: Lease) -> None:
    _Task(backend, lease).run()


def warm_up() -> None:
    """Loads whatever training loads lazily, so that the first job is as quick as the rest."""
    table = read_file(io.BytesIO(b"x,y\n1,a\n2,a\n4,b\n5,b\n"), ReadOptions())
    train(table, Recipe(target="y"))
    train(table, Recipe(target="y", terms="plain"))
    train(table, Recipe(target="y", algorithm="perceptron"))


class _Task:
    def __init__(self, backend: Backend, lease: Lease) -> None:
        self._backend, self._lease, self._name = backend, lease, lease.job["model"]
        stored = orjson.loads(lease.job["request"])
        self._body, self._version = stored["body"], stored["version"]
        self._file_options, self._sha256 = stored.get("file_options"), stored.get("sha256")
        self._limits, self._held = backend.budget.limits, ExitStack()
        self._learning = 0.3 if self._body.get("promote") == "if_better" else 1
        self._progress = part_of(lease.progress, 0, self._learning)

    def run(self) -> None:
        kinds: dict[str, Callable[[], None]] = {
            "train": self._train,
            "cross_validation": self._cross_validate,
            "tune": self._tune,
            "update": self._update,
            "evaluate": self._evaluate,
            "threshold": self._set_threshold,
            "compare": self._compare,
        }
        with self._held:
            recipe = _RECIPES.get(kind := self._lease.job["kind"])
            self._reserve(recipe(**self._body) if recipe else None)
            kinds[kind]()

    def _train(self) -> None:
        request, table = schemas.TrainRequest(**self._body), self._table
        examples = gather(table, request, self._limits)
        self._publish_trained(train_on(examples, request, request.dataset, self._progress), request)

    def _tune(self) -> None:
        request, table = schemas.TuneRequest(**self._body), self._table
        tuned = tune(
            table, request, dataset=request.dataset, limits=self._limits, progress=self._progress
        )
        leaderboard = [candidate.model_dump() for candidate in tuned.leaderboard]
        self._publish_trained(tuned, request, metric=tuned.metric, leaderboard=leaderboard)

    def _publish_trained(self, trained: Trained, request: schemas.Promoting, **more: Any) -> None:
        model = trained.model.with_training(dataset_sha256=self._sha256)

        def against(live: Model, **options: Any) -> Verdict:
            return challenge(live, self._table, trained.recipe, **options)

        with self._with_predictions(trained.validation, more) as finish:
            while True:
                with suppress(Superseded):
                    return self._publish(model, self._promotion(request, model, against), finish)

    def _update(self) -> None:
        request = schemas.UpdateRequest(**self._body)
        rows = request.rows or self._labelled_rows()
        settings = request.model_dump(include={"epochs", "learning_rate"})
        options: dict[str, Any] = {
            "dataset": request.dataset,
            "limits": self._limits,
            "progress": self._progress,
        }

        def learn(version: int, base: Model) -> None:
            model = update(base, rows, **settings | options)
            if request.dataset:
                model = model.with_training(dataset_sha256=self._sha256)

            def against(live: Model, **options: Any) -> Verdict:
                return challenge_update(live, base, rows, **settings | options)

            self._publish(model, self._promotion(request, model, against), parent=version)

        self._on_latest_base(learn)

    def _set_threshold(self) -> None:
        request = schemas.ThresholdRequest(**self._body)

        def change(version: int, base: Model) -> None:
            tested = kept = None
            if request.dataset:
                tested = Tested(base, labelled_rows(base, self._labelled_rows(), self._limits))
            model = rethreshold(base, request.threshold, tested)
            if tested:
                evaluation = Tested(model, tested.new).evaluation()
                kept = self._evidence(evaluation, may_be_held_out=not model.training.threshold_goal)
            self._publish(model, request.promote, parent=version, tested=kept)

        self._on_latest_base(change)

    def _on_latest_base(self, work: Callable[[int, Model], None]) -> None:
        """If another change gets in first, this one is made again on top, so neither is lost."""
        while True:
            with suppress(Superseded):
                return work(*self._load(self._version))

    def _cross_validate(self) -> None:
        request = schemas.CrossValidationRequest(**self._body)
        validation = validate(self._table, request, self._limits, self._progress)
        result = summarize(validation).model_dump()
        with (
            self._with_predictions(validation, {}) as finish,
            self._backend.database.write() as connection,
        ):
            finish(connection, result)

    def _evaluate(self) -> None:
        (version, model), dataset = self._load(self._version), self._body["dataset"]
        evaluation = evaluate(model, self._labelled_rows(), limits=self._limits)
        if evaluation.rows_trained_on is None and model.training.dataset == dataset:
            evaluation.warnings.append(
                "The model trained on a dataset of this name. If these are the same rows, the "
                "figures flatter it."
            )
        identity = {"model": self._name, "version": version, "dataset": dataset}
        with self._backend.database.write() as connection:
            self._lease.succeed(connection, identity | evaluation.model_dump())
            evidence.keep(connection, self._name, version, self._evidence(evaluation))

    def _evidence(self, evaluation: Evaluation, may_be_held_out: bool = True) -> evidence.Evidence:
        # One row in a hundred may well be in both tables, and flatters nothing.
        trained_on = evaluation.rows_trained_on
        is_held_out = (
            may_be_held_out and trained_on is not None and trained_on <= evaluation.rows / 100
        )
        table = digest(f"{self._sha256 or self._lease.job['table_file']} {self._file_options}")
        return evidence.Evidence(
            evaluation, self._body["dataset"], self._sha256, table, is_held_out
        )

    def _compare(self) -> None:
        request = schemas.CompareRequest(**self._body)
        first, second = (self._load(version)[1] for version in request.versions)
        options = request.model_dump(include={"metric", "group_by"})
        found = compare(first, second, self._labelled_rows(), limits=self._limits, **options)
        measured = zip(request.versions, found.metrics, strict=True)
        result = found.model_dump(exclude={"metrics"}) | {
            "model": self._name,
            "dataset": request.dataset,
            "versions": [{"version": version, **each.model_dump()} for version, each in measured],
            "better": None if found.better is None else request.versions[found.better],
        }
        with self._backend.database.write() as connection:
            self._lease.succeed(connection, result)

    def _promotion(
        self, request: schemas.Promoting, model: Model, against: Callable[..., Verdict]
    ) -> bool | Promoted:
        if request.promote != "if_better":
            return request.promote
        try:
            version, live = self._load(None)
        except Refusal as refusal:
            if refusal.status != 404:
                raise
            return Promoted(promoted=True, reason="No version was live to beat.", live_version=None)
        if request.compare_on:
            with self._backend.datasets.open_original(request.compare_on) as trusted:
                verdict = challenge_on(live, model, trusted, limits=self._limits)
        else:
            judging = part_of(lambda share, _: self._lease.progress(share, ()), self._learning, 1)
            verdict = against(live, limits=self._limits, progress=judging)
        return Promoted(live_version=version, **dict(verdict))

    @cached_property
    def _table(self) -> Table:
        table = self._backend.datasets.open_table(self._lease.job["table_file"])
        return replace(table, reopen=self._original if self._lease.job["original_file"] else None)

    @contextmanager
    def _original(self) -> Iterator[OpenFile]:
        with self._backend.datasets.open_file(self._lease.job["original_file"]) as file:
            yield OpenFile(file, FileOptions(**self._file_options))

    def _labelled_rows(self) -> OpenFile | Table:
        """The dataset's file as it was sent. A job that was queued without it names the table."""
        has_file = self._lease.job["original_file"]
        return self._held.enter_context(self._original()) if has_file else self._table

    def _reserve(self, recipe: Recipe | None = None) -> None:
        """Waits for the memory to train by `recipe`, or else to hold the job's rows."""
        wanted = _BYTES_A_JOB + _ROW_GROWTH * len(self._lease.job["request"])
        if recipe:
            wanted = training_bytes(self._table, recipe)
        elif self._lease.job["table_file"]:
            wanted += _CELL_BYTES * self._table.all_rows * (len(self._table.profile.columns) + 4)
        waiting = partial(self._lease.progress, 0, ())
        self._held.enter_context(self._backend.budget.reserved_for_job(wanted, waiting))

    def _load(self, version: int | None) -> tuple[int, Model]:
        located = self._backend.models.locate(self._name, version)
        return located["version"], self._backend.models.load(self._name, located)

    def _publish(
        self,
        model: Model,
        promote: bool | Promoted,
        finish: Finish | None = None,
        parent: int | None = None,
        tested: evidence.Evidence | None = None,
    ) -> None:
        job, follows_live = self._lease.job, parent is not None and self._version is None
        placing = Placing(job["kind"], promote, job["created_at"], parent, follows_live)
        self._backend.models.publish(
            self._name, model, placing, tested, finish or self._lease.succeed
        )

    @contextmanager
    def _with_predictions(
        self, validation: Validation | None, more: dict[str, Any]
    ) -> Iterator[Finish]:
        """Stores the held-out predictions as the job's file. `more` is added to its result."""
        if not validation or validation.held_out.examples.table.is_sample:
            yield lambda connection, result: self._lease.succeed(connection, result | more)
            return
        with self._backend.ledger.draft("csv") as draft:
            with self._backend.files.create(draft.keys[0]) as file:
                validation.write_predictions(file)

            def finish(connection: sa.Connection, result: dict[str, Any]) -> None:
                self._lease.succeed(connection, result | more, draft.keys[0])
                draft.keep(connection)

            yield finish
