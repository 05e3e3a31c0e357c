"""Takes note of predictions. A thread counts and stores them, so no answer waits for that."""

import threading
from contextlib import suppress

from linclf.arrays import Floats
from linclf.model.model import Prediction
from linclf.monitoring.counting import Sampler
from service.logs import log
from service.models.cache import Served
from service.monitoring.store import Key, TrafficStore, hour_now

_FLUSH_SECONDS = 3


class Recorder:
    def __init__(self, store: TrafficStore) -> None:
        self._store = store
        self._samplers: dict[tuple[str, int], Sampler] = {}
        self._unstored: dict[Key, Floats] = {}
        self._noting, self._flushing = threading.Lock(), threading.Lock()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True, name="recorder")

    def note(self, served: Served, prediction: Prediction) -> None:
        if served.model.reference:
            with self._noting:
                if not (sampler := self._samplers.get(key := (served.name, served.version))):
                    sampler = self._samplers[key] = Sampler(served.model)
                sampler.add(prediction)

    def note_counts(self, served: Served, counts: Floats) -> None:
        self._hold((served.name, served.version, hour_now()), counts)

    def flush(self) -> None:
        """What cannot be stored now is kept for the next time."""
        with self._flushing:
            with self._noting:
                samplers, self._samplers = self._samplers, {}
            for (name, version), sampler in samplers.items():
                self._hold((name, version, hour_now()), sampler.counts().vector)
            with self._noting:
                ready, self._unstored = self._unstored, {}
            try:
                if ready:
                    self._store.add(ready)
            except Exception:
                for key, counts in ready.items():
                    self._hold(key, counts)
                raise

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(_FLUSH_SECONDS)

    def _hold(self, key: Key, counts: Floats) -> None:
        with self._noting:
            self._unstored[key] = self._unstored.get(key, 0) + counts

    def _run(self) -> None:
        while not self._stopping.wait(_FLUSH_SECONDS):
            try:
                self.flush()
            except Exception as error:
                log.warning("Traffic counts are not stored yet (%s)", type(error).__name__)
        with suppress(Exception):
            self.flush()
