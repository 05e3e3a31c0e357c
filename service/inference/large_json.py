"""Large JSON, read without a Python object for every value.

Whatever is unusual raises one of `UNUSUAL`, and is left to the general parser to read or to word.
"""

import threading
from functools import cache
from typing import Any

import numpy as np
import simdjson

from linclf.arrays import Floats

UNUSUAL = (ValueError, TypeError, LookupError, AttributeError, RuntimeError)
# From here on, skipping the Python floats repays a second kind of parser.
WORTH_BYTES = 4_000

_REUSED_BYTES = 2 << 20
_KEYS = 16


@cache
def _loop_parser() -> simdjson.Parser:
    return simdjson.Parser()


def parse(text: bytes) -> Any:
    """Lazy proxies. The event loop reuses one parser, to spare the cost of fresh memory."""
    is_on_loop = threading.current_thread() is threading.main_thread()
    parser = _loop_parser() if is_on_loop and len(text) <= _REUSED_BYTES else simdjson.Parser()
    return parser.parse(text)


def fields(proxy: Any, without: str | None = None) -> dict[str, Any]:
    """A small object's members, still lazy. Each look-up scans all of its keys."""
    if len(proxy) > _KEYS:
        raise ValueError("the object has too many keys")
    return {name: proxy[name] for name in proxy if name != without}


def count(text: bytes, mark: str) -> int:
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(mark)))


def flat_numbers(array: Any, width: int | None) -> Floats:
    """The numbers of a list, or of its rows of `width`. The caller must rule out deeper lists."""
    if width is not None and set(map(len, array)) != {width}:
        raise ValueError("the rows are ragged")
    return np.frombuffer(array.as_buffer(of_type="d"))
