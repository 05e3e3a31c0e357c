"""Loaded models, so that a prediction touches neither the database nor a file."""

import asyncio
import time
from dataclasses import dataclass

from linclf.model.model import Model
from service.models.store import ModelStore
from service.problems import Refusal

# Past the first age an entry is checked in the background. Past the second it is not used
# unchecked, which is what lets another process's promotion show within a second.
_RECHECK_SECONDS, _TRUSTED_SECONDS = 0.3, 0.8
_LOOKUP_SECONDS = 30
_ENTRIES, _WEIGHTS = 1_000, 30_000_000

Key = tuple[str, int | None]


@dataclass(frozen=True, slots=True)
class Served:
    name: str
    version: int
    model: Model
    file: str
    checked_at: float
    size: int


class ModelCache:
    """Used from the event loop only."""

    def __init__(self, store: ModelStore, max_bytes: int) -> None:
        self._store, self._most_weights = store, min(max_bytes // 8, _WEIGHTS)
        self._entries: dict[Key, Served] = {}
        self._lookups: dict[Key, asyncio.Task[Served]] = {}
        self._changed_at: dict[str, float] = {}

    async def get(self, name: str, version: int | None) -> Served:
        key = name, version
        if entry := self._entries.get(key):
            age = time.monotonic() - entry.checked_at
            if age < _TRUSTED_SECONDS and entry.checked_at > self._changed_at.get(name, 0):
                if age > _RECHECK_SECONDS:
                    self._lookup(key)
                return entry
        return await asyncio.shield(self._lookup(key))

    async def get_current(self, name: str, version: int | None) -> Served:
        """As the database has it now, for routes where a lookup costs nothing that matters."""
        self.invalidate(name)
        return await self.get(name, version)

    def invalidate(self, name: str) -> None:
        """After this, no answer for `name` rests on what was looked up before."""
        if any(key[0] == name for key in (*self._entries, *self._lookups)):
            self._changed_at[name] = time.monotonic()
        for key in [key for key in self._lookups if key[0] == name]:
            del self._lookups[key]

    def _lookup(self, key: Key) -> asyncio.Task[Served]:
        """One lookup at a time for a key, however many requests wait for it."""
        if key not in self._lookups:
            task = self._lookups[key] = asyncio.create_task(self._refresh(key))
            # A background check may fail with nobody waiting to hear of it.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
        return self._lookups[key]

    async def _refresh(self, key: Key) -> Served:
        try:
            reading = asyncio.to_thread(self._read, key, self._entries.get(key))
            entry = await asyncio.wait_for(reading, _LOOKUP_SECONDS)
        except TimeoutError:
            detail = "The database or the storage does not answer. Try again shortly."
            raise Refusal(503, "database_unavailable", detail, retry_after=2) from None
        except Refusal:
            self._entries.pop(key, None)
            raise
        finally:
            if is_wanted := self._lookups.get(key) is asyncio.current_task():
                del self._lookups[key]
        if is_wanted:
            is_new = self._entries.pop(key, None) is None
            self._entries[key] = entry
            if is_new:
                self._evict()
        return entry

    def _read(self, key: Key, known: Served | None) -> Served:
        checked_at, located = time.monotonic(), self._store.locate(*key)
        is_loaded = known is not None and known.file == located["file"]
        model = known.model if known and is_loaded else self._store.load(key[0], located)
        return Served(key[0], located["version"], model, located["file"], checked_at, model.size)

    def _evict(self) -> None:
        size = sum(entry.size for entry in self._entries.values())
        while len(self._entries) > _ENTRIES or (
            size > self._most_weights and len(self._entries) > 1
        ):
            size -= self._entries.pop(next(iter(self._entries))).size
