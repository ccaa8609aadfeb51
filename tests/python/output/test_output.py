"""The text formats, as the readers of Python and PyArrow see them."""

import csv
import datetime as dt
import io
import json
import re
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.csv
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.c_api import output

CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
MOMENT = dt.datetime(2017, 11, 16, 22, 31, 8, 123456)
UUID = "f79c3e09-677c-4bbd-a479-3f349cb785e7"

# A type, a value, and its JSON. The primitive ones follow the examples in Iceberg's specification.
SPELLINGS = [
    (pa.null(), None, "null"),
    (pa.bool_(), True, "true"),
    (pa.int64(), -(2**63), "-9223372036854775808"),
    (pa.uint64(), 2**64 - 1, "18446744073709551615"),
    (pa.float32(), 0.1, "0.1"),
    (pa.float64(), 1.0, "1.0"),
    (pa.float64(), float("nan"), '"NaN"'),
    (pa.float32(), float("inf"), '"Infinity"'),
    (pa.float16(), float("-inf"), '"-Infinity"'),
    (pa.decimal128(9, 2), Decimal("14.20"), '"14.20"'),
    (pa.date32(), MOMENT.date(), '"2017-11-16"'),
    (pa.time64("us"), MOMENT.time(), '"22:31:08.123456"'),
    (pa.timestamp("us"), MOMENT, '"2017-11-16T22:31:08.123456"'),
    (pa.timestamp("ns", "UTC"), 1510871468123456789, '"2017-11-16T22:31:08.123456789+00:00"'),
    (pa.string(), "iceberg", '"iceberg"'),
    (pa.uuid(), uuid.UUID(UUID).bytes, f'"{UUID}"'),
    (pa.binary(4), b"\x00\x01\x02\xff", '"000102ff"'),
    (pa.binary(), b"", '""'),
    (pa.list_(pa.int32()), [1, None], "[1,null]"),
    (pa.struct({"a": pa.int32(), 'b"': pa.string()}), {"a": 1}, '{"a":1,"b\\"":null}'),
    (pa.map_(pa.string(), pa.int32()), [("a", 1), ("b", None)], '{"a":1,"b":null}'),
    (pa.map_(pa.int32(), pa.string()), [(1, "a"), (2, "b")], '[[1,"a"],[2,"b"]]'),
    (pa.map_(pa.string(), pa.int32()), [], "{}"),
]


def text_of(columns, format_name, **flags):
    return output(pa.table(columns), format_name, **flags).decode()


def csv_rows(columns, **flags):
    return list(csv.reader(io.StringIO(text_of(columns, "csv", **flags), newline="")))


@pytest.mark.parametrize(("kind", "value", "spelling"), SPELLINGS, ids=str)
def test_spellings(kind, value, spelling):
    columns = {"n": [1], "v": pa.array([value], kind)}
    assert text_of(columns, "jsonl") == f'{{"n":1,"v":{spelling}}}\n'
    cell = "" if value is None else spelling.strip('"')
    assert csv_rows(columns) == [["n", "v"], ["1", cell]]


@settings(deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.none() | st.text(), st.floats(allow_nan=False)), min_size=1))
def test_values_round_trip(pairs):
    table = pa.table({"s": pa.array([s for s, _ in pairs], "string"), "f": [f for _, f in pairs]})
    lines = text_of(table, "jsonl").split("\n")[:-1]
    assert not CONTROLS.search("".join(lines))
    read = [(row["s"], float(row["f"]).hex()) for row in map(json.loads, lines)]
    assert read == [(s, f.hex()) for s, f in pairs]

    converting = pyarrow.csv.ConvertOptions(
        column_types=table.schema, strings_can_be_null=True, quoted_strings_can_be_null=False
    )
    parsing = pyarrow.csv.ParseOptions(newlines_in_values=True)
    written = io.BytesIO(output(table, "csv"))
    assert pyarrow.csv.read_csv(written, parse_options=parsing, convert_options=converting) == table


@settings(deadline=None, derandomize=True, database=None)
@given(st.lists(st.binary(max_size=3) | st.text(max_size=9).map(str.encode)).map(b"".join))
def test_any_bytes_give_valid_json(raw):
    columns = {"v": pa.array([raw]).view(pa.string())}
    expected = re.sub("[\udc80-\udcff]", "\ufffd", raw.decode(errors="surrogateescape"))
    assert json.loads(text_of(columns, "jsonl")) == {"v": expected}


@pytest.mark.parametrize("format_name", ["jsonl", "csv", "table"])
def test_no_control_character_reaches_a_terminal(format_name):
    nasty = "".join(chr(code) for code in range(1, 0x2100) if CONTROLS.match(chr(code)))
    columns = {nasty: [nasty + "\0"], "nested": [{nasty: [nasty]}]}
    lines = re.split("\r?\n", text_of(columns, format_name, escape_controls=True))
    assert len(lines) == {"jsonl": 2, "csv": 3, "table": 5}[format_name]
    assert not CONTROLS.search("".join(lines))


def test_formulas_are_escaped_on_request():
    risky = ["=1+1", "+1", "-1", "@sum", "\tx", "\rx", "'+1", "''=1"]
    columns = {"=name": [*risky, "'a=b", "", "\0"], "n": [-1] * 11}
    assert [row[0] for row in csv_rows(columns)] == ["=name", *columns["=name"]]
    escaped = csv_rows(columns, escape_formulas=True)
    assert [row[0] for row in escaped] == ["'=name", *("'" + s for s in risky), "'a=b", "", "\0"]
    assert escaped[1][1] == "-1"


def test_a_table_is_aligned_by_display_width():
    assert text_of({"v": ["日本語", "e\u0301", "abcd"], "n": [1, 22, None]}, "table").split(
        "\n"
    ) == [
        "v      |    n",
        "-------+-----",
        "日本語 |    1",
        "e\u0301      |   22",
        "abcd   | NULL",
        "(3 rows)",
        "",
    ]


def test_a_long_value_is_whole_and_widens_nothing():
    lines = text_of({"v": ["x" * 5000, "y"], "n": [1, 2]}, "table").split("\n")
    assert lines[2:4] == ["x" * 5000 + " | 1", "y | 2"]


def test_the_header_is_repeated_when_a_column_grows():
    lines = text_of({"n": [1] * 2500 + [123]}, "table").split("\n")
    assert lines == [
        *["n", "-", *["1"] * 2000, ""],
        *["  n", "---", *["  1"] * 500, "123"],
        *["(2501 rows)", ""],
    ]
