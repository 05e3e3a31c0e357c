"""Prometheus metrics. Every label takes a bounded set of values."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy.exc import SQLAlchemyError

from linclf.inputs.values import Notice
from service.storage.database import Row

_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)
_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_NAMED_MODELS = 200


class Metrics:
    def __init__(
        self, count_jobs: Callable[[], list[Row]], drift: Callable[[int], list[Row]]
    ) -> None:
        self._count_jobs, self._drift, self._registry = count_jobs, drift, CollectorRegistry()

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"linclf_{name}", meaning, labels, registry=self._registry)

        self._requests = counter("requests", "Requests answered", "method", "route", "status")
        self._rows = counter("predicted_rows", "Rows predicted", "model")
        self._unseen = counter("unseen_categories", "Cells with a category new to it", "model")
        self._latency = Histogram(
            "linclf_request_duration_seconds", "Time to answer", ("method", "route"),
            buckets=_SECONDS, registry=self._registry,
        )  # fmt: skip
        # Looking a series up by its labels costs more than counting in it.
        self._by_request: dict[tuple[str, str, int], tuple[Counter, Histogram]] = {}
        self._by_model: dict[str, tuple[Counter, Counter]] = {}

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        labels = method if method in _METHODS else "other", route, status
        if labels not in self._by_request:
            self._by_request[labels] = (
                self._requests.labels(*labels),
                self._latency.labels(*labels[:2]),
            )
        requests, latency = self._by_request[labels]
        requests.inc()
        latency.observe(seconds)

    def count_rows(self, model: str, rows: int, notices: Sequence[Notice]) -> None:
        if model not in self._by_model:
            model = model if len(self._by_model) < _NAMED_MODELS else "(other)"
            self._by_model[model] = self._rows.labels(model), self._unseen.labels(model)
        predicted, unknown = self._by_model[model]
        predicted.inc(rows)
        if notices:
            unknown.inc(sum(notice.count for notice in notices if notice.is_unseen))

    def collect(self) -> Iterator[Any]:
        """Jobs and drift are read from the database, so every replica reports the same."""
        jobs = GaugeMetricFamily("linclf_jobs", "Jobs on record", labels=("kind", "status"))
        try:
            counts, verdicts = self._count_jobs(), self._drift(_NAMED_MODELS)
        except SQLAlchemyError:
            return
        for row in counts:
            jobs.add_metric((row["kind"], row["status"]), row["jobs"])
        yield jobs
        waiting = sum(row["jobs"] for row in counts if row["status"] == "queued")
        yield GaugeMetricFamily("linclf_queue_depth", "Jobs waiting for a worker", waiting)
        status = GaugeMetricFamily(
            "linclf_drift_status",
            "1 for the live version's status over 24 hours",
            labels=("model", "status"),
        )
        effect = GaugeMetricFamily(
            "linclf_drift_effect", "The largest effect of an input's drift", labels=("model",)
        )
        for row in verdicts:
            effect.add_metric((row["name"],), row["effect"])
            for each in ("ok", "drifted", "too_few_rows"):
                status.add_metric((row["name"], each), row["status"] == each)
        yield from (status, effect)

    def exposition(self) -> bytes:
        registry = self._registry
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            multiprocess.MultiProcessCollector(registry := CollectorRegistry())
        return generate_latest(registry) + generate_latest(self)
