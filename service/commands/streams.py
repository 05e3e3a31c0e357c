"""Files, pipes and the terminal."""

import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from linclf.durable import replacing
from linclf.errors import InputError
from linclf.progress_bars import share_bar


@contextmanager
def on_disk(name: str) -> Iterator[Path]:
    """A pipe's bytes are copied to a file, because the readers go back over them."""
    if name != "-" and Path(name).is_file():
        yield Path(name)
        return
    with (
        nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as pipe,
        tempfile.NamedTemporaryFile() as copy,
    ):
        shutil.copyfileobj(pipe, copy)
        copy.flush()
        yield Path(copy.name)


@contextmanager
def output(name: str, *inputs: Path) -> Iterator[IO[bytes]]:
    """A file is replaced only once the block has ended well."""
    if name == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    path = Path(name)
    if path.is_dir() or not path.resolve().parent.is_dir():
        raise InputError("invalid_output", f"{name} is not a file in a folder that exists.")
    if path.exists() and any(map(path.samefile, inputs)):
        raise InputError("invalid_output", f"{name} is an input too. Write to another file.")
    with replacing(path) as file:
        yield file


@contextmanager
def progress_bar(work: str) -> Iterator[Callable[[float, object], None]]:
    with share_bar(work) as bar:

        def show(share: float, _: object) -> None:
            bar.update(min(share, 1) - bar.n)

        yield show
