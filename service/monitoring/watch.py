"""Keeps each live version's verdict current, for /metrics and the model list."""

from collections.abc import Iterable
from contextlib import suppress

from linclf.arrays import Floats
from linclf.model.model import Model
from linclf.monitoring.drift import judge, reference_of
from linclf.monitoring.report import Drift
from service.backend import Backend
from service.models.cache import ModelCache
from service.monitoring.store import WATCHED_HOURS
from service.problems import Refusal


def judge_hours(model: Model, by_hour: Iterable[tuple[int, Floats]]) -> Drift:
    counts = reference_of(model).counts()
    for _, vector in by_hour:
        counts.vector[:] += vector
    return judge(model, counts)


def watch(backend: Backend, cache: ModelCache) -> None:
    for row in backend.traffic.due():
        name, version = row["name"], row["version"]
        # One model that is damaged, or just deleted, must not keep the others unwatched.
        with suppress(Refusal):
            by_hour = backend.traffic.by_hour(name, version, WATCHED_HOURS)
            model = cache.loaded(row["file"]) or backend.models.load(name, row)
            backend.traffic.keep_verdict(name, version, judge_hours(model, by_hour))
