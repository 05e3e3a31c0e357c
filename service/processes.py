"""What the service's processes do about their parent, their signals and their chores."""

import os
import signal
import threading
import time
from collections.abc import Callable
from functools import partial

from service.logs import log

# `linclf serve` tells its children this through the environment.
PARENT_VARIABLE = "_LINCLF_PARENT"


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


def repeat(seconds: float, chore: Callable[[], None], until: threading.Event) -> None:
    """On a thread of its own, so that a chore that stalls holds up no other."""
    name = getattr(chore, "func", chore).__name__

    def run() -> None:
        while not until.is_set():
            try:
                chore()
            except Exception as error:
                log.warning("%s failed (%s); retrying", name, type(error).__name__)
                until.wait(1)
            until.wait(seconds)

    threading.Thread(target=run, daemon=True, name=name).start()
