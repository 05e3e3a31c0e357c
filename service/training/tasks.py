"""What each kind of job does. Only the worker imports this, and with it numba."""

import io
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import orjson

from linclf.model.model import Model
from linclf.tables.profile import FileOptions, ReadOptions
from linclf.tables.reader import read_file
from linclf.tables.table import Table
from linclf.workflows.new_rows import OpenFile
from linclf.workflows.recipe import Recipe
from linclf.workflows.training import evaluate, train
from linclf.workflows.tuning import cross_validate, tune
from linclf.workflows.updating import update
from service.backend import Backend
from service.jobs.lease import Lease
from service.models.store import Superseded
from service.training import schemas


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
        self._file_options, self._open_files = stored.get("file_options"), ExitStack()
        self._options: dict[str, Any] = {"limits": backend.settings, "progress": lease.progress}

    def run(self) -> None:
        kinds: dict[str, Callable[[], None]] = {
            "train": self._train,
            "cross_validation": self._cross_validate,
            "tune": self._tune,
            "update": self._update,
            "evaluate": self._evaluate,
        }
        with self._open_files:
            kinds[self._lease.job["kind"]]()

    def _train(self) -> None:
        request = schemas.TrainRequest(**self._body)
        model = train(self._table(), request, dataset=request.dataset, **self._options)
        self._publish(model, request.promote)

    def _cross_validate(self) -> None:
        request = schemas.CrossValidationRequest(**self._body)
        self._finish(cross_validate(self._table(), request, **self._options).model_dump())

    def _tune(self) -> None:
        request = schemas.TuneRequest(**self._body)
        tuned = tune(self._table(), request, dataset=request.dataset, **self._options)
        leaderboard = [candidate.model_dump() for candidate in tuned.leaderboard]
        self._publish(tuned.model, request.promote, metric=tuned.metric, leaderboard=leaderboard)

    def _update(self) -> None:
        request = schemas.UpdateRequest(**self._body)
        rows = request.rows or self._labelled_rows()
        options = request.model_dump(include={"epochs", "learning_rate", "dataset"}) | self._options
        # If another update gets in first, this one learns again on top, so neither's rows are lost.
        while True:
            version, base = self._base()
            with suppress(Superseded):
                return self._publish(update(base, rows, **options), request.promote, parent=version)

    def _evaluate(self) -> None:
        version, model = self._base()
        evaluation = evaluate(model, self._labelled_rows(), limits=self._backend.settings)
        identity = {"model": self._name, "version": version, "dataset": self._body["dataset"]}
        self._finish(identity | evaluation.model_dump())

    def _table(self) -> Table:
        return self._backend.datasets.open_table(self._lease.job["table_file"])

    def _labelled_rows(self) -> OpenFile | Table:
        """The dataset's file as it was sent. A job that was queued without it names the table."""
        if self._file_options is None:
            return self._table()
        file = self._backend.datasets.open_file(self._lease.job["table_file"])
        return OpenFile(self._open_files.enter_context(file), FileOptions(**self._file_options))

    def _base(self) -> tuple[int, Model]:
        located = self._backend.models.locate(self._name, self._version)
        return located["version"], self._backend.models.load(self._name, located)

    def _publish(self, model: Model, promote: bool, parent: int | None = None, **more: Any) -> None:
        self._backend.models.publish(
            self._name,
            model,
            self._lease.job["kind"],
            promote=promote,
            parent=parent,
            parent_must_be_live=parent is not None and self._version is None,
            alongside=lambda connection, document: self._lease.succeed(connection, document | more),
        )

    def _finish(self, result: dict[str, Any]) -> None:
        with self._backend.database.write() as connection:
            self._lease.succeed(connection, result)
