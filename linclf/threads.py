"""Runs work that releases the GIL on every core that this process may use."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any

# Below this many cells, starting threads costs more than it saves.
WORTH_THREADS = 500_000
_WORTH_THREADS_ROWS = 5_000

# A server sets this where its memory would not feed a thread on every core.
CORES_VARIABLE = "_LINCLF_CORES"

_thread = threading.local()
_blas_lock = threading.Lock()
_blas_users: list[Any] = []


@cache
def cpu_count() -> int:
    """The cores available, under the affinity mask and a container's CPU quota."""
    import loky

    return min(int(loky.cpu_count()), int(os.environ.get(CORES_VARIABLE, 1 << 20)))


def free_cores() -> int:
    """The cores that the calling thread may spread over: one if it is itself a helper."""
    return 1 if getattr(_thread, "is_helper", False) else cpu_count()


def in_order[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Like `map` on threads, but reads only a few items ahead, so memory stays bounded."""
    cores = free_cores()
    if cores == 1:
        yield from map(work, items)
        return
    pool = _pool(cores)
    try:
        yield from pool.map(work, items, buffersize=cores)
    finally:
        pool.shutdown(cancel_futures=True)


def each[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], cells: int
) -> list[Result]:
    """`work` on every item, on threads if the job's size in `cells` repays them."""
    if cells < WORTH_THREADS or len(items) == 1 or free_cores() == 1:
        return [work(item) for item in items]
    waiting, results, failures = (
        deque(enumerate(items)),
        dict[int, Result](),
        dict[int, Exception](),
    )

    def take_items() -> None:
        while not failures:
            try:
                at, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[at] = work(item)
            except Exception as error:
                failures[at] = error

    # The caller works too, so it never waits for a helper that is busy elsewhere.
    helpers = [_helpers().submit(take_items) for _ in range(min(cpu_count(), len(items)) - 1)]
    _thread.is_helper = True
    try:
        take_items()
    finally:
        _thread.is_helper = False
        waiting.clear()
        wait([helper for helper in helpers if not helper.cancel()])
    if failures:
        raise failures[min(failures)]
    return [results[at] for at in range(len(items))]


def meanwhile[Result](work: Callable[[], Result], cells: int) -> Callable[[], Result]:
    """Starts `work` on another core if its size repays that. The answer gives its result."""
    if cells < WORTH_THREADS or free_cores() == 1:
        return work
    return _helpers().submit(work).result


@cache
def _helpers() -> ThreadPoolExecutor:
    """Kept, because a solver hands out work every millisecond."""
    return _pool(2 * cpu_count())


def _pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, initializer=setattr, initargs=(_thread, "is_helper", True))


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_helpers.cache_clear)


def each_column[Item, Result](
    work: Callable[[Item], Result], columns: Sequence[Item], rows: int
) -> list[Result]:
    """On short columns the work is mostly Python's, which threads cannot share."""
    return each(work, columns, rows * len(columns) if rows > _WORTH_THREADS_ROWS else 0)


@cache
def _blas_libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextmanager
def serial_blas() -> Iterator[None]:
    """Holds BLAS to one thread: its own would fight ours, and change a result's last bits."""
    with _blas_lock:
        # Only the first user has anything to put back, and it is the last to be taken off.
        libraries = [] if _blas_users else _blas_libraries()
        _blas_users.append({library: library.get_num_threads() for library in libraries})
        for library in libraries:
            library.set_num_threads(1)
    try:
        yield
    finally:
        with _blas_lock:
            for library, threads in _blas_users.pop().items():
                library.set_num_threads(threads)
