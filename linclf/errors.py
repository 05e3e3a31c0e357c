"""The errors that linclf raises, and the helpers that word them."""

import warnings
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice
from typing import Any


class LinclfError(Exception):
    """A failure with a stable `code`, and a `detail` that names the cause and the way out."""

    def __init__(self, code: str, detail: str, **facts: Any) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.facts = facts

    def __str__(self) -> str:
        return self.detail


class InputError(LinclfError, ValueError):
    """The caller's file, rows or settings cannot be used."""


class LimitError(InputError):
    """The input is past a limit."""


class DivergedError(InputError):
    """The cost ran away. `facts` holds the `epoch` and a `suggested_learning_rate`."""

    costs: list[float]


class LinclfWarning(UserWarning):
    """What the service would put in an answer's `warnings`."""


def warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, LinclfWarning, stacklevel=4)


def quoted(value: object) -> str:
    """A user's value for a message, cut short so that no message repeats a whole row."""
    text = str(value)
    return repr(text if len(text) <= 40 else text[:40] + "…")


def listed(values: Collection[object], most: int = 8) -> str:
    shown = ", ".join(map(quoted, islice(values, most)))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def closest(word: object, choices: Iterable[str]) -> str | None:
    candidates = list(islice(choices, 10_000))
    return next(iter(get_close_matches(str(word)[:100], candidates, n=1, cutoff=0.7)), None)


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    close = closest(word, choices)
    return f" Did you mean {quoted(close)}?" if close else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
