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
    """Settles what is otherwise found from a file's name and from its text.

    `encoding` is UTF-8 by default. `schema` gives types in place of the inferred ones, as in
    "zip string, price decimal(9,2)" or in Iceberg's JSON. `decimal_mark` settles 1,234, and
    `date_order` 03/04/2026.

    The rest are for CSV. `header_line` counts from 1. With `pad_rows` a row may leave out its last
    cells. `null_text` stands for null, as an empty cell does. `apostrophes` says what becomes of
    those that the command puts before formulas.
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
