"""A process for drawing and exporting.

Both hold the interpreter for long stretches and load large libraries, so they stay out of the
process that predicts. It starts with the first such request, and ends when it is left idle or its
memory is wanted.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pkgutil import resolve_name
from typing import Any, Literal

from fastapi import Response

from service.budget import HELPER_BYTES, Budget
from service.problems import Refusal
from service.processes import run_in_background

ImageFormat = Literal["png", "svg"]
MEDIA_TYPES: dict[ImageFormat, str] = {"png": "image/png", "svg": "image/svg+xml"}

_IDLE_SECONDS, _WATCH_SECONDS = 600, 0.1


class Helper:
    def __init__(self, budget: Budget) -> None:
        self._budget, self._starting_or_stopping = budget, asyncio.Lock()
        self._pool: Any = None
        self._watch: asyncio.Task[None] | None = None
        self._callers, self._used_at = 0, 0.0

    async def run(self, function: str, *arguments: Any) -> bytes:
        """`function` is named as "module:name", so that this process need not import it."""
        import loky

        def submit() -> Any:
            self._pool = loky.get_reusable_executor(
                1, timeout=None, initializer=run_in_background, initargs=(os.getpid(),)
            )
            return self._pool.submit(_call, function, arguments)

        try:
            async with self._in_use():
                result: bytes = await asyncio.wrap_future(await asyncio.to_thread(submit))
        except loky.BrokenProcessPool:
            detail = "The process that draws and exports has died. Try again."
            raise Refusal(503, "helper_died", detail, retry_after=1) from None
        return result

    async def draw(self, plot: str, image_format: ImageFormat, *arguments: Any) -> Response:
        picture = await self.run(f"{__name__}:_draw", plot, image_format, *arguments)
        return Response(picture, media_type=MEDIA_TYPES[image_format])

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)

    @asynccontextmanager
    async def _in_use(self) -> AsyncIterator[None]:
        async with self._starting_or_stopping:
            if not self._watch:
                memory = AsyncExitStack()
                await memory.enter_async_context(self._budget.reserved(HELPER_BYTES))
                self._watch = asyncio.create_task(self._stop_when_unwanted(memory))
            self._callers += 1
        try:
            yield
        finally:
            self._callers, self._used_at = self._callers - 1, time.monotonic()

    async def _stop_when_unwanted(self, memory: AsyncExitStack) -> None:
        started = time.monotonic()
        while not self._budget.was_short_since(started) and (
            self._callers or time.monotonic() - self._used_at < _IDLE_SECONDS
        ):
            await asyncio.sleep(_WATCH_SECONDS)
        # New callers wait from here on, so that a stream of them cannot starve an upload.
        async with self._starting_or_stopping:
            self._watch = None
            async with memory:
                while self._callers:
                    await asyncio.sleep(_WATCH_SECONDS)
                await asyncio.to_thread(self.stop)
            # Whoever waited for the memory gets it first.
            await asyncio.sleep(_WATCH_SECONDS)


def _call(function: str, arguments: tuple[Any, ...]) -> Any:
    return resolve_name(function)(*arguments)


def _draw(plot: str, image_format: ImageFormat, *arguments: Any) -> bytes:
    from linclf.plots.canvas import render

    return render(resolve_name(f"linclf.plots.{plot}"), image_format, *arguments)
