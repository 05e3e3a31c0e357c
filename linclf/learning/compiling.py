"""numba's compiler, with a cache that can only make things quicker."""

from collections.abc import Callable
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache

# Reordering sums lets them vectorise. NaN and infinity keep their meaning, for divergence.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
}


def inlined(function: Callable[..., Any]) -> Any:
    """By LLVM: numba's own inlining leaves reference counting inside the row loop."""
    return njit(forceinline=True, **_OPTIONS)(function)


def compiled(signature: tuple[Any, ...]) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(signature, cache=True, **_OPTIONS)(function)
        except Exception:  # No folder is writable, or a cache file is damaged in some way.
            try:
                FunctionCache(function).flush()
                return njit(signature, cache=True, **_OPTIONS)(function)
            except RuntimeError, OSError:
                return njit(signature, **_OPTIONS)(function)

    return decorate
