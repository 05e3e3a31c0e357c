"""The memory budget, shared out among a server's processes and then among their tasks."""

import asyncio
import ctypes
import math
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Literal

from linclf.limits import MIB, Limits
from linclf.memory import machine_bytes
from service import processes
from service.settings import Settings, StartError

Role = Literal["api", "worker"]

# What a process holds when it is idle, with its libraries loaded.
_IDLE: dict[Role, int] = {"api": 130 * MIB, "worker": 190 * MIB}
_WORKERS_PART = 0.5
# One task leaves room for small ones, and for the models that are loaded.
_ONE_TASK, _CACHED_MODELS = 0.8, 0.15
# The process that draws, with its libraries and a picture under way.
HELPER_BYTES = 150 * MIB
# A task leaves room for that too, as far as it can and still have this much.
_AMPLE_TASK = 280 * MIB
_LEAST_SHARE = 40 * MIB
_BYTES_A_CORE = 100 * MIB
_POLL_SECONDS = 0.01
_WORTH_RELEASING = 8 * MIB


def share_of(settings: Settings, role: Role) -> int:
    """What one such process may use, beyond what it holds when idle."""
    total = settings.memory_bytes or machine_bytes()
    is_alone = role == "worker" and not processes.supervising_parent()
    apis, workers = (0, 1) if is_alone else (settings.workers, int(settings.embedded_worker))
    idle = apis * _IDLE["api"] + workers * _IDLE["worker"]
    if settings.memory_bytes and total < (least := idle + (apis + workers) * _LEAST_SHARE):
        raise StartError(f"LINCLF_MEMORY_BYTES must be at least {least} for these processes.")
    part = (_WORKERS_PART if apis else 1) * workers
    share = (total - idle) * (part if role == "worker" else (1 - part) / apis)
    return max(int(share), _LEAST_SHARE)


def affordable_cores(settings: Settings, role: Role) -> int:
    """Each thread holds a batch of its own."""
    return max(share_of(settings, role) // _BYTES_A_CORE, 2)


class Budget:
    def __init__(self, settings: Settings, role: Role) -> None:
        share = share_of(settings, role)
        self.for_models = int(_CACHED_MODELS * share) if role == "api" else 0
        self._free, self._lock = share - self.for_models, threading.Lock()
        most, self._refused_at = int(_ONE_TASK * share), -math.inf
        beside_helper = max(most - HELPER_BYTES, min(most, _AMPLE_TASK))
        self.largest_task = beside_helper if role == "api" else most
        given = {name: getattr(settings, name) for name in Limits.model_fields}
        self.limits = Limits(**given | {"memory_bytes": self.largest_task})

    def was_short_since(self, moment: float) -> bool:
        """Whether a request has had to wait for memory since then, by `time.monotonic`."""
        return self._refused_at > moment

    @asynccontextmanager
    async def reserved(self, wanted: float) -> AsyncIterator[None]:
        """Waits until so many bytes are free. A task that wants more makes do with the most."""
        size = min(int(wanted), self.largest_task)
        while not self._take(size):
            self._refused_at = time.monotonic()
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            try:
                if size > _WORTH_RELEASING:
                    await asyncio.to_thread(_release_unused)
            finally:
                self._take(-size)

    @contextmanager
    def reserved_for_job(self, wanted: float, while_waiting: Callable[[], None]) -> Iterator[None]:
        size = min(int(wanted), self.largest_task)
        while not self._take(size):
            while_waiting()
            time.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            _release_unused()
            self._take(-size)

    def _take(self, size: int) -> bool:
        with self._lock:
            if does_fit := size <= self._free:
                self._free -= size
            return does_fit


def _release_unused() -> None:
    """Arrow and the C library keep what was freed, where the next task may not find it."""
    if arrow := sys.modules.get("pyarrow"):
        with suppress(AttributeError):  # It may be half imported.
            arrow.default_memory_pool().release_unused()
    with suppress(AttributeError):  # Only glibc has this.
        ctypes.CDLL(None).malloc_trim(0)
