"""Runs the work on a file once there is memory for it."""

from collections.abc import Callable
from typing import IO

from anyio import CapacityLimiter, to_thread

from linclf.limits import MIB
from linclf.tables.formats.containers import is_plain_text
from linclf.threads import cpu_count
from service.budget import Budget

# Bytes of memory for one of text, and bytes of text for one of a packed file, at the most.
_GROWTH, _PACKING = 12, 1_000
_BATCHES_A_CORE = 60 * MIB
_SMALL = 4 * MIB

# A large file uses every core, so more of them at once would only slow the predictions.
_large_uploads, _large_scorings = CapacityLimiter(2), CapacityLimiter(2)
# Requests that wait for the database may hold all of the usual threads.
_for_scoring = CapacityLimiter(8)


async def process_file[Result](
    budget: Budget, file: IO[bytes] | None, work: Callable[[], Result], classes: int | None = None
) -> Result:
    """A file that is scored, for so many `classes`, is never held whole. None: of any size."""
    wanted: float = budget.largest_task
    if file:
        wanted = _GROWTH * file.seek(0, 2) * (1 if is_plain_text(file) else _PACKING)
    if classes:
        wanted *= 1 + classes
        wanted = (
            min(wanted, _BATCHES_A_CORE * cpu_count()) if file and is_plain_text(file) else wanted
        )
    threads = _for_scoring if classes else None
    if wanted < _SMALL:
        async with budget.reserved(wanted):
            return await to_thread.run_sync(work, limiter=threads)
    async with _large_scorings if classes else _large_uploads, budget.reserved(wanted):
        return await to_thread.run_sync(work, limiter=threads)
