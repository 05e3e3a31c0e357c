"""What the reader may be told about a file, and what it reports back."""

import codecs
import re
from collections.abc import Iterable
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from linclf.errors import InputError, did_you_mean, listed, quoted
from linclf.tables.keys import key
from linclf.tables.spellings import Vocabulary

Kind = Literal["number", "category", "date", "text"]
DecimalMark = Literal[".", ","]
FileType = Literal["csv", "xlsx", "xls", "ods", "parquet", "arrow", "json"]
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


def find_columns(references: Iterable[ColumnRef], names: list[str]) -> list[int]:
    """Positions, from positions or from names. An exact name wins over one in another case."""
    known, count, positions = Vocabulary(names), len(names), []
    for reference in references:
        if isinstance(reference, int):
            if not -count <= reference < count:
                detail = f"There is no column {reference}: positions run from 0 to {count - 1}."
                raise InputError("unknown_column", detail)
            positions.append(reference % count)
        elif (at := known.find(reference)) is not None:
            positions.append(at)
        else:
            hint = did_you_mean(reference, names) or f" The columns are {listed(names, 20)}."
            raise InputError("unknown_column", f"There is no column {quoted(reference)}.{hint}")
    return positions


class FileOptions(BaseModel):
    """Overrides for any file. Whatever is left unset is decided from the file."""

    model_config = ConfigDict(extra="forbid")

    delimiter: str | None = Field(
        default=None, description="One character, or comma, semicolon, tab, bar or whitespace"
    )
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark")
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
    quotes: bool | None = Field(
        default=None, description="false: a quote is just a character. true: it opens a cell"
    )
    day_first: bool | None = Field(default=None, description="Whether 01/02/2024 is in February")
    sheet: str | None = Field(
        default=None,
        pattern=r"^[^\x00]*$",
        max_length=200,
        coerce_numbers_to_str=True,
        description="A workbook's sheet, by name or by position from 0",
    )

    def with_charset(self, charset: str | None) -> Self:
        """With the encoding that the sender declared, unless an override names one."""
        if self.encoding or not charset:
            return self
        try:
            return self.model_validate(self.model_dump() | {"encoding": charset})
        except ValidationError:
            detail = f"The declared charset {quoted(charset)} is unknown. Set `encoding`."
            raise InputError("bad_encoding", detail) from None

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
        except LookupError, ValueError:
            pass
        raise ValueError("use an encoding such as utf-8, utf-16, cp1252, gbk or big5")


class ReadOptions(FileOptions):
    """Overrides for a table to learn from."""

    kind: list[str] = Field(
        default=[],
        description="COLUMN:KIND, where KIND is number, category, date or text",
    )

    @field_validator("kind", mode="before")
    @classmethod
    def _as_list(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return [f"{column}:{kind}" for column, kind in given.items()]
        return [given] if isinstance(given, str) else given

    @field_validator("kind")
    @classmethod
    def _column_and_kind(cls, given: list[str]) -> list[str]:
        if any(
            ":" not in entry or entry.rpartition(":")[2] not in get_args(Kind) for entry in given
        ):
            raise ValueError("write COLUMN:KIND, where KIND is number, category, date or text")
        return given

    def kinds(self, names: list[str]) -> dict[int, Any]:
        """The declared kinds, by the columns' positions."""
        pairs = [entry.rpartition(":") for entry in self.kind]
        positions = find_columns([column_ref(name, names) for name, _, _ in pairs], names)
        return {at: kind for at, (_, _, kind) in zip(positions, pairs, strict=True)}


class Format(BaseModel):
    type: FileType = "csv"
    sheet: str | None = None
    encoding: str
    delimiter: str = Field(description="A space stands for any run of spaces and tabs")
    decimal: DecimalMark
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
    declared: bool = Field(default=False, description="Whether the `kind` override set the kind")
    missing: int
    distinct: int
    min: float | None = None
    max: float | None = None
    mean: float | None = None
    std: float | None = None
    values: list[ValueCount] = Field(default=[], description="The commonest, as the file has them")
    decimal: DecimalMark | None = None
    unit: str | None = Field(default=None, description="What follows the numbers, such as kg or %")
    day_first: bool | None = Field(default=None, description="For dates such as 01/02/2024")
    merged: dict[str, str] = Field(default={}, description="Spellings that were read as another")
    stray_words: list[str] = Field(default=[], description="Words among numbers, read as missing")
    left_out_because: str | None = Field(default=None, description="Why it is no default feature")
    suspected: str | None = Field(
        default=None, description="Why it is a default feature only if it predicts the target"
    )

    @model_validator(mode="after")
    def _dates_and_text_may_help(self) -> Self:
        """Converts a stored profile from when they were always left out."""
        if self.left_out_because in ("date", "free text"):
            self.kind = "date" if self.left_out_because == "date" else "text"
            self.left_out_because, self.suspected = None, self.left_out_because
        return self

    @property
    def is_checkbox(self) -> bool:
        """One word, or a 1, that is either there or not."""
        return self.distinct == 1 and self.missing > 0 and self.max in (None, 1)


class Profile(BaseModel):
    rows: int
    sampled_rows: int | None = Field(
        default=None, description="Of a table larger than memory: those that the kinds rest on"
    )
    format: Format
    columns: list[ColumnProfile]
    warnings: list[str]
    preview: list[list[float | int | str | None]] = Field(description="The first rows")
    charset: str | None = Field(default=None, description="The encoding that the sender declared")

    def find(self, *references: ColumnRef) -> list[ColumnProfile]:
        names = [column.name for column in self.columns]
        return [self.columns[at] for at in find_columns(references, names)] if references else []
