"""Types are inferred from the whole input, and never at a loss."""

import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pytest

import icepin

DAY, NOON = dt.date(2026, 1, 31), dt.datetime(2026, 1, 31, 12)
LONG = "123456789012345678901234567890"


def column(cells, separator=";"):
    return f"id{separator}x\n" + "".join(f"{n}{separator}{cell}\n" for n, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", "", " -2 ", "0"], pa.int64(), [1, None, -2, 0]),
        ([str(2**63 - 1), str(-(2**63))], pa.int64(), [2**63 - 1, -(2**63)]),
        ([str(2**63), "1"], pa.decimal128(38, 0), [2**63, 1]),
        ([LONG], pa.decimal128(38, 0), [int(LONG)]),
        ([str(2**53 + 1), "0.5"], pa.decimal128(38, 1), [2**53 + 1, Decimal("0.5")]),
        (["0.10000000000000001"], pa.decimal128(38, 17), [Decimal("0.10000000000000001")]),
        (["1", "0.30000000000000004", "1e-300"], pa.float64(), [1, 0.1 + 0.2, 1e-300]),
        (["1.5", "-Infinity"], pa.float64(), [1.5, float("-inf")]),
        (["1,5", "1.234", "-1.234.567,25"], pa.float64(), [1.5, 1234, -1234567.25]),
        (["1,234", "1,234,567"], pa.int64(), [1234, 1234567]),
        (["1\u00a0234", "\u22127"], pa.int64(), [1234, -7]),
        (["1 234,5", "15 000"], pa.float64(), [1234.5, 15000]),
        (["TRUE", "false", ""], pa.bool_(), [True, False, None]),
        (["2026-01-31", "2026/1/31", "31 Jan 2026", "January 31, 2026"], pa.date32(), [DAY] * 4),
        (["31.01.2026", "03.04.2026"], pa.date32(), [DAY, dt.date(2026, 4, 3)]),
        (["03/04/2026", "1/31/2026"], pa.date32(), [dt.date(2026, 3, 4), DAY]),
        (["2026-01-31T12:00", "1/31/2026 12:00 PM"], pa.timestamp("us"), [NOON] * 2),
        (["2026-01-31 13:00:00+01"], pa.timestamp("us", "UTC"), [NOON.replace(tzinfo=dt.UTC)]),
        (["12:00:00.5"], pa.time64("us"), [dt.time(12, 0, 0, 500000)]),
        (["", ""], pa.string(), [None, None]),
    ],
)
def test_inferred(read, cells, kind, values):
    found = read(column(cells))["x"]
    assert (found.type, found.to_pylist()) == (kind, values)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "007"],
        ["+15551234567"],
        ["12E3", "5"],
        ["1e+400", "1"],
        [LONG + LONG],
        [LONG, "NaN"],
        ["Nan", "Inf"],
        ["192.168.100.200"],
        ["555 123 456"],
        ["1,5", "2.5"],
        ["1", "true"],
        ["'5", '="5"'],
        ["13/01/2026", "01/13/2026"],
        ["2026-02-30"],
        ["2026.1.5"],
        ["12:30"],
        ["2026-01-31 12:00:00", "2026-01-31 12:00:00Z"],
        ["2026-01-31 12:00:00.123456789"],
        ["03/04/2026", "soon"],
        [" a ", "b"],
    ],
)
def test_stays_text(read, cells):
    assert read(column(cells))["x"].to_pylist() == cells


def test_what_commas_and_quotes_say(read):
    assert read(column(['"12"', '"3"'], ","))["x"].to_pylist() == ["12", "3"]
    assert read(column(["1", '"1,2"', "3"], ","))["x"].to_pylist() == ["1", "1,2", "3"]
    assert read(column(['"1,5"', '"2,25"'], ","))["x"].to_pylist() == [1.5, 2.25]
    assert read(column(["1.234"], ","))["x"].to_pylist() == [1.234]
    assert read("a;b\n1.234;0,5\n").to_pylist() == [{"a": 1234, "b": 0.5}]
    assert read(column(['""', "", "a"]))["x"].to_pylist() == ["", None, "a"]


@pytest.mark.parametrize(
    ("cell", "option", "settings"),
    [
        ("03/04/2026", "date_order", {"dmy": dt.date(2026, 4, 3), "mdy": dt.date(2026, 3, 4)}),
        ("1,234", "decimal_mark", {".": 1234, ",": 1.234}),
        ("1.234", "decimal_mark", {".": 1.234, ",": 1234}),
    ],
)
def test_ambiguous(read, cell, option, settings):
    text = column(["", cell])
    with pytest.raises(icepin.InvalidArgumentError, match=f"line 3: column 'x'.*{cell}.*{option}"):
        read(text)
    for setting, value in settings.items():
        assert read(text, **{option: setting})["x"].to_pylist() == [None, value]
    assert read(text, schema="x string")["x"].to_pylist() == [None, cell]


@pytest.mark.parametrize("text", ['x\n1.234\n2.345\n"1,5"\n', 'x,y\n1.234,"1,2"\n'])
def test_a_stray_comma_multiplies_nothing(read, text):
    with pytest.raises(icepin.InvalidArgumentError, match=r"line 2: .*ambiguous"):
        read(text, schema="x double")


@pytest.mark.parametrize(("last", "kind"), [("0.5", pa.float64()), ("n/a", pa.string())])
def test_a_late_odd_value(read, last, kind):
    found = read(column([*range(300_000), last]))
    assert (found["x"].type, str(found["x"][-1])) == (kind, last)


@pytest.mark.parametrize(
    ("texts", "kind", "values"),
    [
        (["1", "2.5", "null"], pa.float64(), [1, 2.5, None]),
        (['"1"', '"true"'], pa.string(), ["1", "true"]),
        ([LONG], pa.decimal128(38, 0), [int(LONG)]),
        (["1.5", '"Infinity"', "-Infinity"], pa.float64(), [1.5, float("inf"), float("-inf")]),
        (['"2026-01-31"'], pa.date32(), [DAY]),
        (['"2026-01-31"', '""'], pa.string(), ["2026-01-31", ""]),
        (["1.50", '"a"', "[1, 2]", "{}"], pa.string(), ["1.50", "a", "[1, 2]", "{}"]),
        (["[]", "[1, null]"], pa.list_(pa.int64()), [[], [1, None]]),
        (
            ['{"b": 1}', '{"a": "x"}'],
            pa.struct({"b": pa.int64(), "a": pa.string()}),
            [{"b": 1, "a": None}, {"b": None, "a": "x"}],
        ),
    ],
)
def test_json(read, texts, kind, values):
    found = read("".join(f'{{"x": {text}}}\n' for text in texts), "rows.jsonl")["x"]
    assert (found.type, found.to_pylist()) == (kind, values)


def test_an_object_that_is_a_map_stays_text(read):
    maps = [json.dumps({f"key{n}": n}) for n in range(1001)]
    assert read("".join(f'{{"x": {m}}}\n' for m in maps), "rows.jsonl")["x"].to_pylist() == maps


def test_members_keep_the_order_of_their_first_appearance(read):
    lines = [json.dumps({f"c{n // 20_000}": "x" * 40}) + "\n" for n in range(200_000)]
    assert read("".join(lines), "rows.jsonl").column_names == [f"c{n}" for n in range(10)]


def test_schema_overrides(read):
    text = "id,Unit Price,zip\n1,1.5,10115\n"
    found = read(text, schema='zip:string, "Unit Price" decimal(9, 2)')
    assert found.to_pylist() == [{"id": 1, "Unit Price": Decimal("1.50"), "zip": "10115"}]
    with pytest.raises(icepin.InvalidArgumentError, match="'zap', but the text has no such"):
        read(text, schema="zap string")
    with pytest.raises(icepin.InvalidArgumentError, match="'zip text' is not a name and a type"):
        read(text, schema="zip text")


def test_booleans_as_databases_write_them(read):
    found = read(column(["t", "F", "yes", "No", "1"]), schema="x boolean")
    assert found["x"].to_pylist() == [True, False, True, False, True]


def test_the_three_resolutions(saved, tmp_path):
    saved("id,zip\n1,10115\n", "in/year=2025/a.csv")
    saved("", "in/year=2025/0.csv")
    saved('{"zip": "007", "id": 2, "more": true}\n', "in/year=2026/b.jsonl")
    rows = [{"id": 1, "zip": "10115", "year": 2025}, {"id": 2, "zip": "007", "year": 2026}]
    with pytest.warns(icepin.IcepinWarning, match="'more'"):
        assert icepin.open(tmp_path / "in").scan().to_arrow().to_pylist() == rows
    united = icepin.open(f"{tmp_path}/in/*/*", schema_resolution="union_by_name")
    assert united.scan(["more"]).to_arrow()["more"].to_pylist() == [None, True]
    assert united.scan(where="year = 2026").count() == 1
    with pytest.raises(icepin.UnsupportedError, match="the schemas differ"):
        icepin.open(tmp_path / "in", schema_resolution="strict")


def test_a_map_of_maps_is_not_taken_for_columns(read):
    maps = [{f"town {n}": dict.fromkeys(map(str, range(600)), 1)} for n in range(200)]
    rows = read("".join(json.dumps({"counts": it}) + "\n" for it in maps), "rows.jsonl")
    assert [json.loads(it) for it in rows["counts"].to_pylist()] == maps
