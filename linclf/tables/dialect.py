"""Separators and quotes: where records end, and what their cells are."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from linclf.tables.profile import WHITESPACE
from linclf.tables.source import count_pairs
from linclf.tables.stray_quotes import escape_stray_quotes, swallows_rows

MAX_ROW_BYTES = 16 << 20
csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_BYTES))

BLANK_BYTES = b' \t\r\n,;|"\x1f'

Record = tuple[int, list[str]]

_QUOTED = r'"(?:[^"]|"")*"'
_QUOTED_ON_ONE_LINE = r'"(?:[^"\r\n]|"")*"'
# A blank cell may hold the code fence that comes along when a table is copied from a page.
SPACES, FENCE = " \t\r\n\xa0\x1a", "```[A-Za-z0-9]*"


def _replace(text: bytes, pattern: str, replacement: str) -> bytes:
    """Through Arrow's RE2, which runs in linear time and leaves the GIL free."""
    cells = pa.array([text], pa.large_binary())
    return bytes(pc.replace_substring_regex(cells, pattern, replacement)[0].as_py())


def whole_lines(text: bytes) -> int:
    """A final carriage return does not count, since its line feed may follow."""
    after_feed = text.rfind(b"\n") + 1
    return max(after_feed, text.rfind(b"\r", after_feed, -1) + 1)


def is_blank(cells: list[str]) -> bool:
    if "`" not in (text := "".join(cells)):
        return not text.strip(SPACES)
    return all(re.fullmatch(f"({FENCE})?", cell.strip(SPACES)) for cell in cells)


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quotes: bool | None = None

    @property
    def separator(self) -> str:
        """What stands between cells after `regular`."""
        return "\x1f" if self.delimiter == WHITESPACE else self.delimiter

    @property
    def _marks(self) -> str:
        return r" \t" if self.delimiter == WHITESPACE else f"\\x{ord(self.delimiter):02x}"

    def whole_records(self, text: bytes, quoted: str = _QUOTED) -> int:
        """How many bytes of `text` are complete, well-quoted records.

        Parsers let an unclosed quote swallow rows in silence, so it is caught here.
        """
        end = whole_lines(text)
        if b'"' not in text:
            return end
        rest = rf"[^{self._marks}\r\n]*"
        bare = rf'[^" {self._marks}\r\n]{rest}'
        cell = rf' *(?:{quoted} *|{_QUOTED_ON_ONE_LINE}[^"{self._marks}\r\n]{rest}|{bare})?'
        records = rf"\A(?:{cell}(?:[{self._marks}]{cell})*[\r\n])*"
        return end - len(_replace(text[:end], records, ""))

    def mended(self, text: bytes) -> tuple[bytes, int]:
        """With the quotes that are just characters escaped, and its `whole_records`."""
        end = whole_lines(text)
        if self.quotes is False:
            cell = rf"[^{self._marks}\r\n]*"
            lines = _replace(text[:end].replace(b'"', b'""'), f'{cell}"{cell}', r'"\0"')
            return lines + text[end:], len(lines)
        start = self.whole_records(text, _QUOTED_ON_ONE_LINE)
        if start == end:
            return text, end
        whole = self.whole_records(text)
        # Programs that write tabs or bars seldom quote, so there an unclosed quote is no damage.
        may_be_stray = self.delimiter in "\t|" or (whole > start and self.delimiter != WHITESPACE)
        if self.quotes or not (may_be_stray and swallows_rows(text[:end], start, self.delimiter)):
            return text, whole
        lines = text[:start] + escape_stray_quotes(text[start:end], self.delimiter)
        return lines + text[end:], self.whole_records(lines)

    def sample(self, head: bytes, first_line: int, rows: int) -> list[Record]:
        """The first records of a file's first lines."""
        return list(islice(self.records(self.regular(self.mended(head)[0]), first_line), rows))

    def regular(self, text: bytes) -> bytes:
        """The same lines as strict CSV: one mark between cells, and no space before a quote."""
        if b"\xef" in text:
            # Files that were joined end to end each bring their byte order mark.
            text = text.removeprefix(BOM_UTF8).replace(b"\n" + BOM_UTF8, b"\n")
        if self.delimiter == WHITESPACE:
            marked = _replace(text, rf"[ \t]*({_QUOTED}|[^ \t\r\n]+)[ \t]*", "\\1\x1f")
            return marked.replace(b"\x1f\n", b"\n").replace(b"\x1f\r", b"\r")
        if b'"' in text and count_pairs(text, b' "'):
            return _replace(text, rf"(\A|[{self._marks}\r\n]) *({_QUOTED})", r"\1\2")
        return text

    def records(self, regular: bytes, first_line: int) -> Iterator[Record]:
        """Each row that is not blank, with the line that it starts on."""
        return (row for row in self.cells_by_line(regular, first_line) if not is_blank(row[1]))

    def cells_by_line(self, regular: bytes, first_line: int) -> Iterator[Record]:
        lines = io.StringIO(regular.decode(errors="ignore"), newline="")
        reader, line = csv.reader(lines, delimiter=self.separator), first_line
        for cells in reader:
            yield line, cells
            line = first_line + reader.line_num
