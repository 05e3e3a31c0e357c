"""What the reader may be told about a file, and what it reports back."""

import codecs
import re
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from linclf.errors import InputError, did_you_mean, listed, quoted
from linclf.tables.keys import key

Kind = Literal["number", "category", "date", "text"]
Decimal = Literal[".", ","]
ColumnRef = str | int

WHITESPACE = " "
_DELIMITER_NAMES = {
    "comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "pipe": "|",
    "space": WHITESPACE, "whitespace": WHITESPACE,
}  # fmt: skip


def column_ref(given: str, names: Iterable[str]) -> ColumnRef:
    """Text from a query string: a position, unless a column has it for a name."""
    is_position = re.fullmatch(r"-?[0-9]{1,9}", given) and key(given) not in map(key, names)
    return int(given) if is_position else given


class ReadOptions(BaseModel):
    """Overrides. Whatever is left unset is decided from the file."""

    model_config = ConfigDict(extra="forbid")

    delimiter: str | None = Field(
        default=None, description="One character, or comma, semicolon, tab, bar or whitespace"
    )
    decimal: Decimal | None = Field(default=None, description="The decimal mark")
    header: bool | None = Field(default=None, description="Whether the first row names the columns")
    encoding: str | None = Field(default=None, description="Such as utf-8, cp1252, gbk or big5")
    missing: list[str] = Field(
        default=[], max_length=100, description="More spellings of a missing value, such as -999"
    )
    skip_lines: int | None = Field(
        default=None, ge=0, le=10_000, description="Lines above the table"
    )
    keep_all_rows: bool = Field(
        default=False, description="Keep rows that look like units, totals or a repeated header"
    )

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        if given is None:
            return None
        mark = _DELIMITER_NAMES.get(given.lower(), given)
        if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
            raise ValueError("use one ASCII mark, or comma, semicolon, tab, bar or whitespace")
        return mark

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        if given is None:
            return None
        try:
            name = codecs.lookup(given).name
            # Python also registers codecs that are no character set.
            if "\\u0041é".encode(name, "replace").decode(name)[:6] == "\\u0041" and not any(
                word in name for word in ("escape", "idna", "punycode")
            ):
                return name
        except (LookupError, ValueError):
            pass
        raise ValueError("use an encoding such as utf-8, utf-16, cp1252, gbk or big5")


class Format(BaseModel):
    encoding: str
    delimiter: str = Field(description="A space stands for any run of spaces and tabs")
    decimal: Decimal
    header: bool
    missing: list[str] = []
    skip_lines: int = 0
    gzip: bool = False


class ValueCount(BaseModel):
    value: str
    count: int


class ColumnProfile(BaseModel):
    name: str
    kind: Kind
    missing: int
    distinct: int
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    std: float | None = None
    values: list[ValueCount] = Field(default=[], description="The commonest, as the file has them")
    decimal: Decimal | None = None
    stray_words: list[str] = Field(default=[], description="Words among numbers, read as missing")
    left_out_because: str | None = Field(default=None, description="Why it is no default feature")

    @property
    def is_tick(self) -> bool:
        """One word, or a 1, that is either there or not."""
        return self.distinct == 1 and self.missing > 0 and self.max in (None, 1)


class Profile(BaseModel):
    rows: int
    format: Format
    columns: list[ColumnProfile]
    warnings: list[str]
    preview: list[list[float | int | str | None]] = Field(description="The first rows")

    def find(self, *references: ColumnRef) -> list[ColumnProfile]:
        """The columns with these names, in any letter case, or at these positions."""
        by_key = {key(column.name): column for column in self.columns}
        return [self._find(reference, by_key) for reference in references]

    def _find(self, reference: ColumnRef, by_key: dict[str, ColumnProfile]) -> ColumnProfile:
        count = len(self.columns)
        if isinstance(reference, int):
            if -count <= reference < count:
                return self.columns[reference]
            raise InputError(
                "unknown_column",
                f"There is no column {reference}: positions run from 0 to {count - 1}.",
            )
        if found := by_key.get(key(reference)):
            return found
        names = [column.name for column in self.columns]
        hint = did_you_mean(reference, names) or f" The columns are {listed(names, 20)}."
        raise InputError("unknown_column", f"There is no column {quoted(reference)}.{hint}")
