"""A file's bytes as UTF-8 text, a piece at a time."""

import codecs
import gzip
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO

import chardet
import numpy as np

from linclf.errors import InputError, quoted
from linclf.tables.formats.containers import is_gzip, refusing_damage, too_large

_PIECE = 1 << 20
_BEYOND_ASCII = re.compile(rb"[\x00\x80-\xff]")
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257",
    "gb18030", "big5", "cp932", "euc-jp", "cp949",
)  # fmt: skip
_NOT_TABLES = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\x00|MM\x00\*": "an image",
    rb"%PDF-": "a PDF",
    rb"SQLite format 3|\x93NUMPY": "a binary data file",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b|PK\x03\x04": "a rare kind of archive",
    rb"(?i)\s*<(!doctype|html|\?xml|svg)": "a web page or XML",
}
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")


def count_pairs(text: bytes, pair: bytes) -> int:
    """Of two different bytes. `bytes.count` is several times slower, and holds the GIL."""
    codes = np.frombuffer(text, np.uint8)
    is_pair = codes[:-1] == pair[0]
    is_pair &= codes[1:] == pair[1]
    return int(np.count_nonzero(is_pair))


def count_lines(text: bytes) -> int:
    """Line ends of any kind."""
    codes = np.frombuffer(text, np.uint8)
    lines = int(np.count_nonzero(codes == ord("\n")))
    if b"\r" in text:
        lines += int(np.count_nonzero(codes == ord("\r"))) - count_pairs(text, b"\r\n")
    return lines


class Source:
    """A seekable file, which may be gzipped. It can be read any number of times."""

    def __init__(
        self, file: IO[bytes], encoding: str | None, max_bytes: int, likely: str | None = None
    ) -> None:
        """`likely` is an encoding to try before any guess but Unicode."""
        self._file, self._max_bytes = file, max_bytes
        self.warnings: list[str] = []
        self.is_gzip, self._size, self.share_read = is_gzip(file), file.seek(0, 2), 0.0
        start = next(self._raw(), b"")[:4096]
        for signature, kind in _NOT_TABLES.items():
            if re.match(signature, start, re.DOTALL):
                raise InputError("not_a_table", f"This file is {kind}. Save the table as CSV.")
        self.encoding = encoding or self._detect_encoding(likely)

    def pieces(self) -> Iterator[bytes]:
        decoder, count = codecs.getincrementaldecoder(self.encoding)(), 0
        is_utf8 = self.encoding in ("utf-8", "utf-8-sig")
        try:
            for raw in self._raw():
                is_ready = is_utf8 and count and raw.isascii() and not decoder.getstate()[0]
                piece = raw if is_ready else decoder.decode(raw).encode()
                yield piece if count else _refuse_binary(piece.removeprefix(codecs.BOM_UTF8))
                count += 1
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            lines = 1 + sum(map(count_lines, islice(self.pieces(), count)))
            if isinstance(error, UnicodeDecodeError):
                lines += count_lines(error.object[: error.start])
                if not count and not self.encoding.startswith("utf-16"):
                    _refuse_binary(error.object)
            raise InputError(
                "bad_encoding",
                f"Line {lines:,} is not valid {self.encoding}. Save the file as UTF-8, or name "
                "its encoding with the `encoding` option.",
            ) from None

    def _detect_encoding(self, likely: str | None) -> str:
        raw = next((raw for raw in self._raw() if not raw.isascii() or b"\0" in raw), b"")
        if not (first := _BEYOND_ASCII.search(raw)):
            return "utf-8"
        # chardet weighs only the first 16 KB that it is given, and ASCII tells it nothing.
        data = raw[raw.rfind(b"\n", 0, first.start()) + 1 :]
        found = chardet.detect(
            data, max_bytes=len(data), include_encodings=_ENCODINGS, compat_names=False
        )
        guess = found["encoding"] or "utf-8"
        if guess.startswith("utf"):
            return guess
        if likely and not likely.startswith("utf"):
            with suppress(UnicodeError):
                codecs.getincrementaldecoder(likely)().decode(data)
                return likely
        if word := re.search(r"\w{0,15}[^\x00-\x7f]+\w*", data[:_PIECE].decode(guess, "replace")):
            self.warnings.append(
                f"The file is not Unicode, and was read as {guess}, which gives {quoted(word[0])}. "
                "If that looks wrong, set `encoding`."
            )
        return guess

    def _raw(self) -> Iterator[bytes]:
        self._file.seek(0)
        stream = gzip.GzipFile(fileobj=self._file, mode="rb") if self.is_gzip else self._file
        size = 0
        with refusing_damage("gzip"):
            # Ending each piece with its line keeps characters whole.
            while raw := stream.read(_PIECE) + stream.readline(_PIECE):
                if (size := size + len(raw)) > self._max_bytes:
                    raise too_large(self._max_bytes, self.is_gzip)
                self.share_read = self._file.tell() / self._size
                yield raw


def _refuse_binary(text: bytes) -> bytes:
    start = text[:8192]
    # Fixed-width exports pad with NUL, so only a spread of other control bytes proves it.
    control = _CONTROL.findall(start)
    if len(control) - start.count(0) > 1 + len(start) / 100 or 3 * len(control) > len(start):
        raise InputError(
            "not_a_table",
            "This file is binary, not text. Save the table as CSV, or name its `encoding`.",
        )
    return text
