"""The worker that `linclf serve` runs beside the API, for as long as there is work for it."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from service.logs import log
from service.processes import repeat
from service.settings import Settings

WORKER_VARIABLE = "_LINCLF_WORKER_FOLDER"

_PULSE_SECONDS, _WAKING_SECONDS = 0.5, 0.05
# One call into a library may hold a healthy worker's interpreter for some seconds.
_LEAST_FROZEN_SECONDS = 15


@dataclass(frozen=True)
class WorkerFiles:
    """How the embedded worker and the server's other processes tell each other how things are."""

    folder: Path

    @property
    def wanted(self) -> Path:
        """Touched while there is work, or a sign of work to come."""
        return self.folder / "worker-wanted"

    @property
    def awaited(self) -> Path:
        """There while a server that has just started waits for its worker."""
        return self.folder / "worker-awaited"

    @property
    def ready(self) -> Path:
        return self.folder / "worker-ready"

    @property
    def pulse(self) -> Path:
        return self.folder / "worker-pulse"

    def failure(self) -> str:
        try:
            return (self.folder / "worker-failure").read_text()
        except FileNotFoundError:
            return ""

    def report(self, failure: str) -> None:
        with suppress(OSError):
            (self.folder / "worker-failure").write_text(failure)

    def report_ready(self) -> None:
        self.report("")
        self.ready.touch()
        self.awaited.unlink(missing_ok=True)

    def keep_pulsing(self) -> None:
        repeat(_PULSE_SECONDS, partial(_touch, self.pulse), threading.Event())


def _touch(path: Path) -> None:
    with suppress(OSError):
        path.touch()


def worker_files() -> WorkerFiles | None:
    return WorkerFiles(Path(folder)) if (folder := os.environ.get(WORKER_VARIABLE)) else None


def want_worker() -> None:
    """Starts the embedded worker, if this server has one, or keeps it from stopping."""
    if files := worker_files():
        _touch(files.wanted)


class _Untouched:
    """A file's age in turns of a loop, so that a pause of the whole machine adds nothing."""

    def __init__(self, path: Path) -> None:
        self._path, self._touched_at, self._seconds = path, 0, 0.0

    def after_a_turn(self) -> float:
        with suppress(FileNotFoundError):
            if (touched_at := self._path.stat().st_mtime_ns) != self._touched_at:
                self._touched_at, self._seconds = touched_at, -_PULSE_SECONDS
        self._seconds += _PULSE_SECONDS
        return self._seconds


class EmbeddedWorker:
    """Keeps one `linclf worker` running while it is wanted, until `stop`."""

    def __init__(self, files: WorkerFiles, settings: Settings) -> None:
        self._files, self._idle_seconds = files, settings.worker_idle_seconds
        self._frozen_seconds = max(3 * settings.worker_timeout_seconds, _LEAST_FROZEN_SECONDS)
        self._stopping, self._lock = threading.Event(), threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        threading.Thread(target=self._keep_alive, daemon=True).start()

    def stop(self, seconds: float) -> None:
        with self._lock:
            self._stopping.set()
        if self._process:
            _end(self._process, seconds)

    def _keep_alive(self) -> None:
        pause = 0.1
        while process := self._spawn_once_wanted():
            started = time.monotonic()
            if (status := self._watch(process)) is None:
                continue
            pause = 0.1 if time.monotonic() - started > 10 else min(2 * pause, 3)
            # A signal to the whole group stops the worker cleanly, just ahead of this process.
            if self._stopping.wait(pause if status else 3):
                return
            if status > 0 and not (self._files.ready.exists() or self._files.failure()):
                self._files.report("The log has the cause.")
            log.warning("The worker ended with status %d. Starting another", status)

    def _spawn_once_wanted(self) -> subprocess.Popen[bytes] | None:
        """None once the server stops."""
        # -P: a folder named `service` where the user stands must not shadow this package.
        command = [sys.executable, "-P", "-m", "service", "worker"]
        while not self._stopping.wait(_WAKING_SECONDS):
            with self._lock:
                if self._stopping.is_set() or not self._files.wanted.exists():
                    continue
                try:
                    self._files.ready.unlink(missing_ok=True)
                    self._process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
                    return self._process
                except OSError as error:
                    self._files.report(f"{error.strerror}.")
        return None

    def _watch(self, process: subprocess.Popen[bytes]) -> int | None:
        """Its exit status, or None once it has been stopped for want of work."""
        silence, idleness = _Untouched(self._files.pulse), _Untouched(self._files.wanted)
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_PULSE_SECONDS)
            if (seconds := silence.after_a_turn()) > self._frozen_seconds:
                log.warning("The worker has been frozen for %d seconds", seconds)
                process.kill()
            elif self._files.ready.exists() and 0 < self._idle_seconds < idleness.after_a_turn():
                self._files.wanted.unlink(missing_ok=True)
                _end(process, self._frozen_seconds)
                return None


def _end(process: subprocess.Popen[bytes], seconds: float) -> None:
    process.terminate()
    try:
        process.wait(seconds)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
