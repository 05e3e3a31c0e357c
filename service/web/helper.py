"""A process for drawing and exporting.

Both hold the interpreter for long stretches and load large libraries, so they stay out of the
process that predicts. It starts with the first such request, and ends when left idle.
"""

import asyncio
import os
from pkgutil import resolve_name
from typing import Any, Literal

from fastapi import Response

from service.problems import Refusal
from service.processes import run_in_background

ImageFormat = Literal["png", "svg"]
MEDIA_TYPES: dict[ImageFormat, str] = {"png": "image/png", "svg": "image/svg+xml"}

_IDLE_SECONDS = 600


class Helper:
    def __init__(self) -> None:
        self._pool: Any = None

    async def run(self, function: str, *arguments: Any) -> bytes:
        """`function` is named as "module:name", so that this process need not import it."""
        import loky

        def submit() -> Any:
            self._pool = loky.get_reusable_executor(
                1, timeout=_IDLE_SECONDS, initializer=run_in_background, initargs=(os.getpid(),)
            )
            return self._pool.submit(_call, function, arguments)

        try:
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


def _call(function: str, arguments: tuple[Any, ...]) -> Any:
    return resolve_name(function)(*arguments)


def _draw(plot: str, image_format: ImageFormat, *arguments: Any) -> bytes:
    from linclf.plots.canvas import render

    return render(resolve_name(f"linclf.plots.{plot}"), image_format, *arguments)
