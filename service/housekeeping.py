"""Chores that must go on while no worker runs. Any number of API processes may do them."""

import threading
from functools import partial

from service.backend import Backend
from service.context import Context
from service.embedded import want_worker, worker_files
from service.monitoring.watch import watch
from service.processes import repeat


def keep_house(context: Context, until: threading.Event) -> None:
    backend = context.backend
    repeat(5, backend.ledger.sweep, until)
    repeat(3600, partial(_forget_the_old, backend), until)
    repeat(2, partial(watch, backend, context.cache), until)
    if worker_files():
        repeat(1, partial(_look_for_jobs, backend), until)


def _look_for_jobs(backend: Backend) -> None:
    """Those of an earlier run or another replica too, whose worker may have died."""
    if backend.jobs.any_active():
        want_worker()


def _forget_the_old(backend: Backend) -> None:
    backend.traffic.expire(backend.settings.traffic_retention_days)
    with backend.database.write() as connection:
        backend.ledger.discard(connection, backend.jobs.expire(connection))
