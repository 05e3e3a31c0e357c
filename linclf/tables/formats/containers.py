"""What kind of file this is, by its first bytes, and the table inside a gzip or a zip."""

import gzip
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

from linclf.errors import InputError, LimitError, listed
from linclf.tables.profile import FileType

_PIECE = 1 << 20
_SIGNATURES: dict[bytes, FileType] = {
    rb"PAR1": "parquet",
    rb"ARROW1\x00|\xff\xff\xff\xff...\x00": "arrow",
    rb"\xd0\xcf\x11\xe0": "xls",
    # An object, a list of rows, or a list on each line.
    rb'(\xef\xbb\xbf)?\s*(\{\s*"[^"\n]*"\s*:|\[\s*[\[{]|\[[^\[\]\n]+\]\r?\n\[)': "json",
}
_WORKBOOK_PARTS: dict[str, FileType] = {
    "xl/workbook.xml": "xlsx",
    "xl/workbook.bin": "xlsx",
    "content.xml": "ods",
}
# What comes along in an archive, and is no table.
_COMPANION = re.compile(
    r"(?i)(.*/)?(__MACOSX/.*|\.[^/]*|(readme|licen[sc]e)[^/]*|.*\.(pdf|md|names))"
)


def too_large(limit: int, is_packed: bool) -> LimitError:
    return LimitError(
        "upload_too_large",
        f"The table is larger than the limit of {limit:,} bytes"
        f"{' once unpacked' if is_packed else ''}. Send fewer rows.",
    )


@contextmanager
def refusing_damage(what: str) -> Iterator[None]:
    try:
        yield
    except gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error:
        raise InputError("not_a_table", f"The {what} file is damaged or cut short.") from None


def starts_with(file: IO[bytes], signature: bytes) -> bool:
    file.seek(0)
    return file.read(len(signature)) == signature


def is_gzip(file: IO[bytes]) -> bool:
    return starts_with(file, b"\x1f\x8b")


def _type_of(start: bytes) -> FileType:
    matches = (kind for mark, kind in _SIGNATURES.items() if re.match(mark, start, re.DOTALL))
    return next(matches, "csv")


def is_plain_text(file: IO[bytes]) -> bool:
    """Whether its size says how much it holds."""
    file.seek(0)
    return _type_of(start := file.read(4096)) == "csv" and start[:2] not in (b"PK", b"\x1f\x8b")


def unwrapped(
    file: IO[bytes], max_bytes: int, is_inside: bool = False
) -> tuple[IO[bytes], FileType]:
    """Gzipped text stays as it is, since that can be read as it unpacks."""
    if starts_with(file, b"PK\x03\x04"):
        with refusing_damage("zip"), zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > max_bytes:
                raise too_large(max_bytes, is_packed=True)
            if parts := _WORKBOOK_PARTS.keys() & set(archive.namelist()):
                return file, _WORKBOOK_PARTS[min(parts)]
            if is_inside:
                raise InputError("not_a_table", "The zip holds another. Send the table itself.")
            with _only_member(archive) as member:
                return unwrapped(_unpacked(member, max_bytes), max_bytes, is_inside=True)
    is_packed = is_gzip(file)
    file.seek(0)
    stream = gzip.GzipFile(fileobj=file, mode="rb") if is_packed else file
    with refusing_damage("gzip"):
        kind = _type_of(stream.read(4096))
        stream.seek(0)
        return copied(stream, max_bytes) if is_packed and kind != "csv" else file, kind


def _only_member(archive: zipfile.ZipFile) -> IO[bytes]:
    members = [
        x for x in archive.infolist() if not (x.is_dir() or _COMPANION.fullmatch(x.filename))
    ]
    if len(members) != 1:
        names = listed([PurePosixPath(member.filename).name for member in members]) or "no file"
        raise InputError("not_a_table", f"The zip holds {names}. Send one with a single table.")
    try:
        return archive.open(members[0])
    except RuntimeError, NotImplementedError:
        detail = "The zip has a password, or a rare compression. Send the table itself."
        raise InputError("not_a_table", detail) from None


def _unpacked(member: IO[bytes], max_bytes: int) -> IO[bytes]:
    try:
        return copied(member, max_bytes)
    except InputError, MemoryError:
        raise
    # Each compression fails in its own way, and bzip2 with an OSError that has no number.
    except Exception as error:
        if getattr(error, "errno", None):
            raise
        raise zipfile.BadZipFile from error


def copied(stream: IO[bytes] | gzip.GzipFile, max_bytes: int) -> IO[bytes]:
    """The rest of `stream`, in a temporary file that goes when nothing holds it."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    while piece := stream.read(_PIECE):
        if file.tell() + len(piece) > max_bytes:
            raise too_large(max_bytes, is_packed=True)
        file.write(piece)
    file.seek(0)
    return file
