"""A program that writes a workbook's sheet, or JSON rows, as CSV.

Their readers hold the interpreter, and a workbook's asks for memory by the corners of its sheet
and aborts if it gets none. So they run apart, under a limit. The file is standard input, and
standard error gets a JSON report.
"""

import codecs
import csv
import io
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from typing import IO, Any

from linclf.errors import InputError, did_you_mean, listed, quoted

_WRAPPER = re.compile(rb'\s*\{\s*"(\w+)"\s*:\s*\[\s*[\[{]')


def _sheet_rows(file: IO[bytes], wanted: str | None, report: dict[str, Any]) -> Iterator[list[Any]]:
    import python_calamine as calamine

    try:
        book = calamine.CalamineWorkbook.from_filelike(file)
        sheet = _named_sheet(book, wanted) if wanted else _first_table(book, report)
    except calamine.PasswordError:
        raise InputError("not_a_table", "The workbook has a password. Save it without.") from None
    except calamine.CalamineError as error:
        detail = f"The workbook cannot be read ({str(error)[:150]}). Save the table as CSV."
        raise InputError("not_a_table", detail) from None
    report["sheet"] = sheet.name
    return iter(sheet.iter_rows() if sheet.start else [])


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _named_sheet(book: Any, wanted: str) -> Any:
    names = book.sheet_names
    for matches in (str.__eq__, lambda a, b: a.strip().casefold() == b.strip().casefold()):
        if name := next((name for name in names if matches(name, wanted)), None):
            return _sheet(book, name)
    with suppress(ValueError, IndexError):
        return _sheet(book, names[int(wanted)])
    hint = did_you_mean(wanted, names) or f" It has {listed(names)}, at positions from 0."
    raise InputError("unknown_sheet", f"The workbook has no sheet {quoted(wanted)}.{hint}")


def _first_table(book: Any, report: dict[str, Any]) -> Any:
    """A cover sheet has one column, or one row."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    usual = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
    names = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == usual]
    tables = (x for x in (_sheet(book, name) for name in names) if min(x.height, x.width) > 1)
    sheet = next(tables, None) or _sheet(book, (names or book.sheet_names)[0])
    if others := [name for name in names if name != sheet.name]:
        report["warnings"].append(
            f"Read the sheet {quoted(sheet.name)}. Set `sheet` for {listed(others)} instead."
        )
    return sheet


def _json_items(file: IO[bytes]) -> Iterator[Any]:
    import ijson

    file.seek(0)
    file.seek(start := 3 if file.read(3) == codecs.BOM_UTF8 else 0)
    head, count = file.read(1 << 20), 0
    file.seek(start)
    is_lines = re.match(rb"\s*(\{.*\}|\[[^\[\]{]+\])[ \t]*\r?\n\s*[\[{]", head)
    wrapper = _WRAPPER.match(head)
    if is_lines or not (wrapper or head.lstrip().startswith(b"[")):
        items = (json.loads(line) for line in file if line.strip())
    else:
        items = ijson.items(file, f"{wrapper[1].decode()}.item" if wrapper else "item")
    try:
        for count, item in enumerate(items, 1):
            if not isinstance(item, dict | list):
                raise InputError("not_a_table", f"Row {count:,} of the JSON is no object or list.")
            yield item
    except InputError:
        raise
    except ValueError, RecursionError, ijson.JSONError:
        raise InputError(
            "invalid_json",
            f"The JSON is not valid in row {count + 1:,}. Send an array of rows, or a row a line.",
        ) from None


def _flat(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _json_rows(file: IO[bytes], most: int, report: dict[str, Any]) -> Iterator[list[Any]]:
    """The first pass finds every key, since a row may leave some out."""
    names, kinds, count = dict[str, None](), set(), 0
    item: Any = {}
    for count, item in enumerate(_json_items(file), 1):  # noqa: B007
        kinds.add(type(item))
        names.update(_flat(item) if isinstance(item, dict) else ())
        if len(names) > most + 1:
            break
    is_by_column = count == 1 and names and all(isinstance(x, dict | list) for x in item.values())
    if len(kinds) > 1 or is_by_column:
        detail = "The JSON is not a list of like rows. From pandas, save it with orient='records'."
        raise InputError("not_a_table", detail)
    if report.setdefault("has_names", bool(names)):
        yield list(names)
    for item in _json_items(file) if len(names) <= most + 1 else ():
        yield list(map(dict(_flat(item)).get, names)) if names else item


def _spelled(cell: Any) -> Any:
    if isinstance(cell, float):
        return "" if cell != cell else int(cell) if cell.is_integer() and abs(cell) < 1e15 else cell
    if isinstance(cell, list | dict):
        return json.dumps(cell, ensure_ascii=False, default=float)
    return cell.isoformat() if isinstance(cell, date | time) else cell


def main(kind: str, sheet: str, max_columns: str, memory_bytes: str) -> None:
    with suppress(ImportError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (int(memory_bytes), int(memory_bytes)))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    report: dict[str, Any] = {"warnings": []}
    out = io.TextIOWrapper(sys.stdout.buffer, "utf-8", "replace", newline="")
    writer, numbers, file = csv.writer(out, lineterminator="\r\n"), set[int](), sys.stdin.buffer
    try:
        is_json = kind == "json"
        rows = (
            _json_rows(file, int(max_columns), report)
            if is_json
            else _sheet_rows(file, sheet, report)
        )
        for row in rows:
            numbers.update(at for at, x in enumerate(row) if type(x) in (float, int, Decimal))
            writer.writerow(map(_spelled, row))
        out.flush()
    except InputError as error:
        report["error"] = error.code, error.detail
    print(json.dumps(report | {"numbers": sorted(numbers)}), file=sys.stderr)


if __name__ == "__main__":
    main(*sys.argv[1:])
