"""Text as the source of a table: parsed as its types, and all or nothing."""

import datetime as dt
import gzip
import json
import os
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

import icepin
import support

ORDERS = "order_id,zip,amount\n41,00501,1.5\n42,10115,7.25\n"
TYPED = pa.schema(
    [
        pa.field("order_id", pa.int32(), nullable=False),
        ("zip", pa.string()),
        ("amount", pa.decimal128(9, 2)),
        ("buyer", pa.struct({"code": pa.int32()})),
    ]
)
NOON = dt.datetime(2026, 1, 31, 12, 0, 0, 1)
EVERY_TYPE = {
    "flag": pa.array([True, False]),
    "small": pa.array([-(2**31), 0], pa.int32()),
    "big": pa.array([2**63 - 1, -(2**63)]),
    "ratio": pa.array([0.1, float("-inf")], pa.float32()),
    "real": pa.array([1.234, 5e-324]),
    "price": pa.array([Decimal("1.234"), Decimal(f"-{'9' * 35}.999")], pa.decimal128(38, 3)),
    "day": pa.array([dt.date(1, 1, 1), dt.date(9999, 12, 31)]),
    "time": pa.array([dt.time(0), NOON.time()]),
    "at": pa.array([NOON, dt.datetime(1, 1, 1)]),
    "zoned": pa.array([NOON, NOON], pa.timestamp("us", "UTC")),
    "nanos": pa.array([1, -1000], pa.timestamp("ns")),
    "=name": pa.array(["", ' a,"b"\r\n\0']),
    "formula": pa.array(["-5", "'=1"]),
    "digits": pa.array(["007", "1,234"]),
    "blob": pa.array([b"", b"\0\xff"]),
    "fixed": pa.array([b"12", b"ab"], pa.binary(2)),
    "token": pa.array([uuid.UUID(int=7).bytes] * 2, pa.uuid()),
    "point": pa.array([{"x": None, "y": []}, {"x": Decimal("1.234"), "y": ["a", None]}]),
    "names": pa.array([[], [("a", 1), ("b", None)]], pa.map_(pa.string(), pa.int64())),
    "pairs": pa.array([[(1, "a")], []], pa.map_(pa.int32(), pa.string())),
}


@pytest.fixture
def command(tmp_path):
    """The command in a folder that has no catalog."""

    def run(line, *more, **options):
        home = {"XDG_DATA_HOME": str(tmp_path / "data")}
        return support.run(*line.split(), *more, cwd=tmp_path, env=home, **options)

    return run


def printed(result):
    return sorted(tuple(json.loads(line).values()) for line in result.stdout.splitlines())


def test_from_nothing_but_a_file(command, saved):
    saved(ORDERS, "orders.csv")
    said = command("table create shop.orders --from orders.csv").stderr
    assert "--schema overrides: order_id long, zip string, amount double." in said
    command("index create shop.orders by_id --key order_id")
    assert printed(command("lookup shop.orders order_id=42")) == [(42, "10115", 7.25)]
    upsert = "table upsert shop.orders - --input-format jsonl --key order_id"
    command(upsert, input='{"order_id": 42, "zip": 7, "amount": "2"}\n')
    command("table append shop.orders -", input=gzip.compress(b"ZIP;Order ID\n1;43\n"), text=False)
    assert "Nothing was changed" in command(upsert, input="").stderr
    rows = [(41, "00501", 1.5), (42, "7", 2), (43, "1", None)]
    assert printed(command("scan shop.orders")) == rows
    assert printed(command("lookup orders.csv zip=00501")) == rows[:1]
    assert "types of its own" in command("scan shop.orders --schema zip:int", status=1).stderr
    command("table append shop.orders -", input="{}\n")
    assert printed(command("scan shop.orders --where", "order_id IS NULL")) == [(None,) * 3]
    assert "is text" in command("table import shop.other orders.csv", status=1).stderr


def test_a_named_pipe(command):
    reading, writing = os.pipe()
    os.write(writing, ORDERS.encode())
    os.close(writing)
    assert command(f"scan /dev/fd/{reading} --count", pass_fds=[reading]).stdout == "2\n"
    os.close(reading)


@pytest.mark.parametrize("names", [["zip"], ["order_id", "zip", "amount", "later"]])
def test_create_with_a_schema(command, saved, names):
    fields = [
        {"id": n, "name": x, "type": "string", "required": False} for n, x in enumerate(names, 1)
    ]
    saved(json.dumps({"type": "struct", "fields": fields}), "schema.json")
    saved("order_id,zip,amount\n1,2,3.50\n")
    command("table create shop.a --from rows.csv --schema schema.json")
    expected = (1, "2", 3.5) if len(names) == 1 else ("1", "2", "3.50", None)
    assert printed(command("scan shop.a")) == [expected]
    command("table create shop.b --from rows.csv --schema", "amount decimal(4,2)")
    assert printed(command("scan shop.b")) == [(1, 2, "3.50")]


@pytest.mark.parametrize("names", [list(EVERY_TYPE), ["digits"], ["=name", "formula"], ["big"]])
@pytest.mark.parametrize("form", ["-o rows.csv", "-o rows.jsonl", "--format csv", "--format jsonl"])
def test_our_own_output_is_read_back(shop, catalog_uri, command, names, form):
    rows = pa.table({name: EVERY_TYPE[name] for name in names}).take([0, None, 1, None])
    first = shop.create_table("shop.first", rows, format_version=3)
    shop.create_table("shop.second", schema=rows.schema, format_version=3)
    out = command(f"scan shop.first --catalog {catalog_uri} {form}", text=False).stdout
    source = form.split()[1] if form.startswith("-o") else "-"
    command(f"table append shop.second {source} --catalog {catalog_uri}", input=out, text=False)
    assert shop.open_table("shop.second").scan().to_arrow() == first.scan().to_arrow()


@pytest.mark.parametrize(("source", "name"), [("-", "standard input"), ("rows.csv", "rows.csv")])
def test_an_apostrophe_in_doubt(command, saved, source, name):
    given = {"input": b'"a"\r\n"\'=1"\r\n', "text": False}
    saved(given["input"])
    said = command(f"scan {source}", **given, status=1).stderr.decode()
    assert f"{name}: line 2: " in said
    assert "--apostrophes" in said
    for rule, value in {"keep": "'=1", "drop": "=1"}.items():
        assert printed(command(f"scan {source} --apostrophes {rule}", **given)) == [(value,)]


def test_only_an_unchanged_file_of_ours_loses_its_apostrophes(command, saved):
    saved('{"a": "\'=1"}', "rows.jsonl")
    command("scan rows.jsonl -o rows.csv")
    result = command("scan rows.csv")
    assert printed(result) == [("'=1",)]
    assert "apostrophe" not in result.stderr
    assert printed(command("scan rows.csv --apostrophes keep")) == [("''=1",)]
    saved('"a"\r\n"\'=12"\r\n')  # In place and of the same size, so the attribute stays.
    assert "--apostrophes" in command("scan rows.csv", status=1).stderr
    command("scan rows.jsonl -o rows.csv --no-escape-formulas")
    assert "--apostrophes" in command("scan rows.csv", status=1).stderr


def test_a_second_spelling_of_a_member_is_not_dropped(shop, saved):
    table = shop.create_table("shop.orders", schema=TYPED)
    rows = saved('{"order_id": 1, "zip": "a"}\n{"order_id": 2, "Zip": "b"}\n', "a.jsonl")
    with pytest.raises(icepin.InvalidArgumentError, match="'zip' and 'Zip' both stand for"):
        table.upsert(rows, "order_id", partial=True, ignore_extra_columns=True)
    rows = saved('{"order_id": 1, "Zip": "b", "zip": "a"}\n', "a.jsonl")
    table.upsert(rows, "order_id", partial=True, ignore_extra_columns=True)
    assert table.scan().to_arrow()["zip"].to_pylist() == ["a"]


def test_text_is_parsed_as_the_tables_types(shop, saved):
    table = shop.create_table("shop.orders", schema=TYPED)
    table.append(saved(',Order-ID,ZIP,amount\n0,007,10115,"1,5"\n'))
    table.append(
        icepin.open(saved('{"order_id":"8","zip":1.50,"buyer":{"CODE":3}}', "a.json")).scan()
    )
    table.upsert(saved("9;x;2;\n"), "order_id", text=icepin.TextOptions(no_header=True))
    assert [
        tuple(row.values()) for row in table.scan().to_arrow().sort_by("order_id").to_pylist()
    ] == [
        (7, "10115", Decimal("1.5"), None),
        (8, "1.50", None, {"code": 3}),
        (9, "x", 2, None),
    ]


@pytest.mark.parametrize("write", ["create", "append", "upsert"])
@pytest.mark.parametrize(
    ("bad", "words"),
    [
        ("x,a,1,", "column 'order_id': 'x' does not fit type int"),
        ("3000000000,a,1,", "column 'order_id'.*out of range"),
        ("1.000,a,1,", "column 'order_id'.*ambiguous"),
        ("-1,a,1.005,", "column 'amount'.*too many digits"),
        ("-1,a,NULL,", "column 'amount'.*null_text"),
        ('-1,a,1,"{""cod"":1}"', "the table has no column 'buyer.cod'"),
        (",a,1,", ".*'order_id'.*null"),
        ("-1,a", "'-1,a' has 2 cells"),
    ],
)
def test_a_bad_row_commits_nothing(shop, saved, tmp_path, write, bad, words):
    header = "order_id,zip,amount,buyer\n"
    saved(header + '0,"a\nb",1,\n', "in/a.csv")
    saved(header + "".join(f'{n},"a\nb",1,\n' for n in range(1, 90_001)) + f"\n{bad}\n", "in/b.csv")
    table = shop.create_table("shop.orders", schema=TYPED)
    writes = {
        "create": lambda: shop.create_table("shop.new", tmp_path / "in", schema=TYPED),
        "append": lambda: table.append(tmp_path / "in"),
        "upsert": lambda: table.upsert(tmp_path / "in", "order_id"),
    }
    with pytest.raises(icepin.InvalidArgumentError, match=f"in/b.csv: line 180003: {words}"):
        writes[write]()
    assert shop.list_tables("shop") == ["shop.orders"]
    assert shop.open_table("shop.orders").snapshot_id is None
    assert not list(tmp_path.rglob("*.parquet"))


@pytest.mark.parametrize(
    ("key", "bad"),
    [
        (pa.string(), '{"1":1,"":2,"\\u0031":3}'),
        (pa.string(), '[["",1],["",2]]'),
        (pa.int32(), '[[1,1],[2,2],["1",3]]'),
    ],
)
def test_a_map_with_a_repeated_key_is_refused(shop, saved, key, bad):
    table = shop.create_table("shop.maps", schema=pa.schema({"m": pa.map_(key, pa.int64())}))
    good = '{"m":{"1":1,"2":1}}\n' * 2
    table.append(saved(good, "good.jsonl"))
    with pytest.raises(icepin.InvalidArgumentError, match=r"line 3: .*map has key .* twice"):
        table.append(saved(good + f'{{"m":{bad}}}\n', "bad.jsonl"))
    assert table.scan().to_arrow().num_rows == 2
