"""Loaded models, so that a prediction touches neither the database nor a file, nor needs them."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

from sqlalchemy.exc import SQLAlchemyError

from linclf.model.model import Model
from service.models.store import ModelStore
from service.problems import Refusal

# Past the first age an entry is checked in the background. Past the second it is not used
# unchecked, which is what lets another process's promotion show within a second.
_RECHECK_SECONDS, _TRUSTED_SECONDS = 0.3, 0.8
# How long an answer waits for that check, and how long after a change made through this process.
_PATIENCE_SECONDS, _AFTER_CHANGE_SECONDS = 0.3, 0.7
_LOOKUP_SECONDS, _IDLE_CHECK_SECONDS = 30, 20
_ENTRIES, _WEIGHTS = 1_000, 30_000_000
_UNCONFIRMED = (
    "The database or the storage does not answer, so this version may no longer be the live one."
)

Key = tuple[str, int | None]


@dataclass(frozen=True, slots=True)
class Served:
    name: str
    version: int
    model: Model
    file: str
    checked_at: float
    size: int
    warnings: tuple[str, ...] = ()


@dataclass
class _Lookup:
    task: asyncio.Task[Served] = field(init=False)
    started_at: float = field(default_factory=time.monotonic)
    is_loading: bool = False


class ModelCache:
    """Used from the event loop only. Its threads are its own, so nothing else can take them all."""

    def __init__(self, store: ModelStore, max_bytes: int, outage_seconds: float) -> None:
        self._store, self._most_weights = store, min(max_bytes // 8, _WEIGHTS)
        self._outage_seconds = outage_seconds
        self._entries: dict[Key, Served] = {}
        self._lookups: dict[Key, _Lookup] = {}
        self._changed_at: dict[str, float] = {}
        self._locating, self._loading = ThreadPoolExecutor(4), ThreadPoolExecutor(4)

    async def get(self, name: str, version: int | None) -> Served:
        key = name, version
        if not (entry := self._entries.get(key)):
            return await asyncio.shield(self._lookup(key).task)
        age = time.monotonic() - entry.checked_at
        has_changed = entry.checked_at <= self._changed_at.get(name, 0)
        if age < _TRUSTED_SECONDS and not has_changed:
            if age > _RECHECK_SECONDS:
                self._lookup(key)
            return entry
        lookup = self._lookup(key)
        if age < self._outage_seconds and await self._is_down(lookup, has_changed):
            return replace(entry, warnings=(_UNCONFIRMED,))
        return await asyncio.shield(lookup.task)

    async def get_current(self, name: str, version: int | None) -> Served:
        """As the database has it now, for routes where a lookup costs nothing that matters."""
        self._lookups.pop((name, version), None)
        return await asyncio.shield(self._lookup((name, version)).task)

    def loaded(self, file: str) -> Model | None:
        """Unlike the rest, this may be called from any thread."""
        return next((x.model for x in list(self._entries.values()) if x.file == file), None)

    def invalidate(self, name: str) -> None:
        """After this, no answer for `name` rests unawares on what was looked up before."""
        if any(key[0] == name for key in (*self._entries, *self._lookups)):
            self._changed_at[name] = time.monotonic()
        for key in [key for key in self._lookups if key[0] == name]:
            del self._lookups[key]

    def expect(self, name: str, shown: dict[str, Any]) -> None:
        """A caller who has seen a version as live must not get a prediction from another."""
        entry = self._entries.get((name, None))
        if not entry or shown["live"] != (entry.version == shown["version"]):
            self.invalidate(name)

    async def keep_current(self) -> None:
        """So that an idle model too is fit to answer when an outage begins."""
        while True:
            await asyncio.sleep(min(_IDLE_CHECK_SECONDS, 1 + self._outage_seconds / 4))
            for key in list(self._entries):
                if key in self._entries:
                    await asyncio.wait([self._lookup(key).task])

    async def _is_down(self, lookup: _Lookup, has_changed: bool) -> bool:
        patience = _AFTER_CHANGE_SECONDS if has_changed else _PATIENCE_SECONDS
        if (left := lookup.started_at + patience - time.monotonic()) > 0:
            await asyncio.wait([lookup.task], timeout=left)
        if not lookup.task.done():
            # Whoever has just made a version live expects its answers, however large it is.
            return not (has_changed and lookup.is_loading and not self._store.is_remote)
        return _is_outage(lookup.task.exception())

    def _lookup(self, key: Key) -> _Lookup:
        """One lookup at a time for a key, however many requests wait for it."""
        if key not in self._lookups:
            lookup = self._lookups[key] = _Lookup()
            lookup.task = asyncio.create_task(self._refresh(key, lookup))
            # A background check may fail with nobody waiting to hear of it.
            lookup.task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return self._lookups[key]

    async def _refresh(self, key: Key, lookup: _Lookup) -> Served:
        try:
            entry = await self._read(key, lookup)
        except Exception as error:
            if not _is_outage(error):
                self._entries.pop(key, None)
            raise
        finally:
            if is_wanted := self._lookups.get(key) is lookup:
                del self._lookups[key]
        if is_wanted:
            is_new = self._entries.get(key, entry).file != entry.file or key not in self._entries
            self._entries.pop(key, None)
            self._entries[key] = entry
            if is_new:
                self._evict()
        return entry

    async def _read(self, key: Key, lookup: _Lookup) -> Served:
        known, checked_at = self._entries.get(key), time.monotonic()
        located = await _in(self._locating, self._store.locate, *key)
        if known and known.file == located["file"]:
            return replace(known, checked_at=checked_at)
        lookup.is_loading = True
        model = await _in(self._loading, self._store.load, key[0], located)
        return Served(key[0], located["version"], model, located["file"], checked_at, model.size)

    def _evict(self) -> None:
        size = sum(entry.size for entry in self._entries.values())
        while len(self._entries) > _ENTRIES or (
            size > self._most_weights and len(self._entries) > 1
        ):
            size -= self._entries.pop(next(iter(self._entries))).size


async def _in[Result](
    threads: ThreadPoolExecutor, work: Callable[..., Result], *arguments: Any
) -> Result:
    try:
        running = asyncio.get_running_loop().run_in_executor(threads, work, *arguments)
        return await asyncio.wait_for(running, _LOOKUP_SECONDS)
    except TimeoutError:
        detail = "The database or the storage does not answer. Try again shortly."
        raise Refusal(503, "database_unavailable", detail, retry_after=2) from None


def _is_outage(error: BaseException | None) -> bool:
    is_temporary = isinstance(error, Refusal) and "retry_after" in error.facts
    return is_temporary or isinstance(error, SQLAlchemyError | OSError)
