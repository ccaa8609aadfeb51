"""CSV and JSON Lines as sources."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from icepin import _arguments
from icepin._errors import InvalidArgumentError

InputFormat: TypeAlias = Literal["parquet", "csv", "tsv", "jsonl"]
DateOrder: TypeAlias = Literal["dmy", "mdy"]
Apostrophes: TypeAlias = Literal["keep", "drop"]
Envelope: TypeAlias = Literal["debezium"]
NativeText: TypeAlias = tuple[
    int, str | None, str | None, bytes, int, bytes, int, bool, bool, str | None, int, int
]


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    """How to read CSV and JSON Lines. What is not given is detected from the name and the text.

    `encoding` is UTF-8 by default. `schema` overrides the inferred types, as in "zip string, price
    decimal(9,2)" or in Iceberg's JSON. `decimal_mark` says how to read a number such as 1,234, and
    `date_order` a date such as 03/04/2026.

    The other fields are for CSV. `header_line` counts from 1. With `pad_rows`, a row may leave out
    its last cells. `null_text` means null, as an empty cell does. `apostrophes` says whether to
    keep or drop the ' that the icepin command writes before text that looks like a formula.
    """

    format: InputFormat | None = None
    encoding: str | None = None
    schema: str | None = None
    decimal_mark: Literal[".", ","] | None = None
    date_order: DateOrder | None = None
    separator: str | None = None
    header_line: int | None = None
    no_header: bool = False
    pad_rows: bool = False
    null_text: str | None = None
    apostrophes: Apostrophes | None = None
    _envelope: Envelope | None = field(default=None, repr=False)

    def _native(self) -> NativeText:
        return (
            _optional_choice("format", self.format, InputFormat),
            self.encoding,
            self.schema,
            _character("decimal_mark", self.decimal_mark),
            _optional_choice("date_order", self.date_order, DateOrder),
            _character("separator", self.separator),
            _arguments.size("header_line", self.header_line),
            self.no_header,
            self.pad_rows,
            self.null_text,
            _optional_choice("apostrophes", self.apostrophes, Apostrophes),
            _optional_choice("envelope", self._envelope, Envelope),
        )


def _optional_choice(name: str, value: str | None, choices: object) -> int:
    return 0 if value is None else 1 + _arguments.choice(name, value, choices)


def _character(name: str, value: str | None) -> bytes:
    if value is not None and len(value.encode()) != 1:
        raise InvalidArgumentError(f"{name} is one character of ASCII, not {value!r}")
    return (value or "\0").encode()
