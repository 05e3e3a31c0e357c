"""Quotes that open no cell, as in files whose writer never quotes."""

import re

_LINES, _BYTES = 50, 1 << 20
_QUOTED = rb' *"(?:[^"]|"")*" *'


def swallows_rows(text: bytes, start: int, delimiter: str) -> bool:
    """Whether the lines that the open quote on the line at `start` takes in are each a row."""
    lines = [line for line in text[start : start + _BYTES].splitlines()[:_LINES] if line.strip()]
    last = next((at for at, line in enumerate(lines) if at and b'"' in line), len(lines))
    taken = lines[: last + 1]
    above = text[max(0, start - _BYTES) : start].rstrip(b"\r\n").splitlines()[-1:]
    widths = {len(_cells(line, delimiter)) for line in above + taken}
    are_alike = len({line.lstrip(b' "-')[:1].isdigit() for line in taken}) == 1
    # A cell of two lines with one comma in the second is no rarity.
    least = 2 if delimiter == "\t" else 3
    return are_alike and len(widths) == 1 and len(taken) * (widths.pop() - 1) >= least


def escape_stray_quotes(text: bytes, delimiter: str) -> bytes:
    """Quotes properly each cell that opens a quote and does not close it on its line."""

    def escaped(cell: bytes) -> bytes:
        if not cell.lstrip(b" ").startswith(b'"') or re.fullmatch(_QUOTED, cell):
            return cell
        return b'"' + cell.replace(b'"', b'""') + b'"'

    def mended(line: bytes) -> bytes:
        cells = line.rstrip(b"\r\n")
        return delimiter.encode().join(map(escaped, _cells(cells, delimiter))) + line[len(cells) :]

    return b"".join(mended(x) if b'"' in x else x for x in text.splitlines(keepends=True))


def _cells(line: bytes, delimiter: str) -> list[bytes]:
    mark = re.escape(delimiter.encode())
    return re.findall(rb"(%s|[^%s]*)%s" % (_QUOTED, mark, mark), line + delimiter.encode())
