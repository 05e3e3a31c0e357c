"""Starting, watching and stopping the service's own processes."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from service.logs import log

# `linclf serve` tells its children these through the environment.
PARENT_VARIABLE, WORKER_VARIABLE = "_LINCLF_PARENT", "_LINCLF_WORKER_FOLDER"

_PULSE_SECONDS = 0.5


def exit_with_parent(parent: int) -> None:
    """A child that outlived a killed parent would keep its port, or its cores, for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def run_in_background(parent: int) -> None:
    """For a child whose work must never slow a prediction down."""
    os.nice(10)
    exit_with_parent(parent)


def also_on_stop(notice: Callable[[], None]) -> None:
    """Adds to uvicorn's signal handlers. It tells an app of a stop only once it has drained."""

    def handle(earlier: Callable[..., None], *arguments: object) -> None:
        notice()
        earlier(*arguments)

    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGINT):
            if callable(earlier := signal.getsignal(number)):
                signal.signal(number, partial(handle, earlier))


def supervising_parent() -> int | None:
    parent = int(os.environ.get(PARENT_VARIABLE, 0))
    return parent if parent not in (0, os.getpid()) else None


@dataclass(frozen=True)
class WorkerFiles:
    """How the embedded worker tells the server's other processes how it is."""

    folder: Path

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

    def keep_pulsing(self) -> None:
        def pulse() -> None:
            while True:
                with suppress(OSError):
                    self.pulse.touch()
                time.sleep(_PULSE_SECONDS)

        threading.Thread(target=pulse, daemon=True).start()


def worker_files() -> WorkerFiles | None:
    return WorkerFiles(Path(folder)) if (folder := os.environ.get(WORKER_VARIABLE)) else None


class EmbeddedWorker:
    """Keeps one `linclf worker` running until `stop`."""

    def __init__(self, files: WorkerFiles, frozen_seconds: float) -> None:
        self._files, self._frozen_seconds = files, frozen_seconds
        self._stopping, self._lock = threading.Event(), threading.Lock()
        self._process = self._spawn()
        threading.Thread(target=self._keep_alive, daemon=True).start()

    def stop(self, seconds: float) -> None:
        with self._lock:
            self._stopping.set()
            self._process.terminate()
        try:
            self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            self._process.kill()

    def _spawn(self) -> subprocess.Popen[bytes]:
        # -P: a folder named `service` where the user stands must not shadow this package.
        command = [sys.executable, "-P", "-m", "service", "worker"]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def _wait_or_kill(self) -> int:
        """Silence is counted in turns of this loop, so a pause of the whole machine is none."""
        last, silence = None, 0.0
        while True:
            with suppress(subprocess.TimeoutExpired):
                return self._process.wait(_PULSE_SECONDS)
            pulse = self._files.pulse.stat().st_mtime_ns if self._files.pulse.exists() else None
            last, silence = pulse, silence + _PULSE_SECONDS if pulse == last else 0
            if silence > self._frozen_seconds:
                log.warning("The worker has been frozen for %d seconds", silence)
                self._process.kill()

    def _keep_alive(self) -> None:
        pause = 0.1
        while True:
            started = time.monotonic()
            status = self._wait_or_kill()
            pause = 0.1 if time.monotonic() - started > 10 else min(2 * pause, 3)
            # A signal to the whole group stops the worker cleanly, just ahead of this process.
            self._stopping.wait(pause if status else 3)
            with self._lock:
                if self._stopping.is_set():
                    return
                if status > 0 and not (self._files.ready.exists() or self._files.failure()):
                    self._files.report("The log has the cause.")
                log.warning("The worker ended with status %d. Starting another", status)
                self._process = self._spawn()
