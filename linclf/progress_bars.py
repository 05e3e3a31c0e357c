"""Bars that show on a terminal only, and leave no trace."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm import tqdm

_SHAPE = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"


def share_bar(work: str) -> "tqdm[Any]":
    """It runs from 0 to 1."""
    from tqdm import tqdm

    return tqdm(desc=work, total=1, bar_format=_SHAPE, disable=None, leave=False)
