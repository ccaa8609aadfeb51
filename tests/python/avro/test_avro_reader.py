"""Holds the reader of Avro data files to what fastavro writes."""

import datetime
import decimal
import json
import random
import subprocess
import uuid

import pytest

import support
from support import single_values
from support.avro_writing import write

EPOCH = datetime.datetime(1970, 1, 1)


def record(name, **fields):
    members = [{"name": key, "type": value} for key, value in fields.items()]
    return {"type": "record", "name": name, "fields": members}


def logical(base, meaning, **more):
    return {"type": base, "logicalType": meaning} | more


def moment(rng, unit):
    return EPOCH + datetime.timedelta(**{unit: rng.randint(-(10**12), 10**12)})


def number(rng):
    return decimal.Decimal(rng.randint(-(10**9) + 1, 10**9 - 1)).scaleb(-2)


# The Avro type, the type that it reads as, and a maker of values.
PRIMITIVES = [
    ("null", "unknown", lambda rng: None),
    ("boolean", "boolean", lambda rng: rng.random() < 0.5),
    ("int", "int", lambda rng: rng.choice([-(2**31), 2**31 - 1, rng.randint(-99, 99)])),
    ("long", "long", lambda rng: rng.choice([-(2**63), 2**63 - 1, rng.getrandbits(40)])),
    ("float", "float", lambda rng: rng.randint(-999, 999) / 8),
    ("double", "double", lambda rng: rng.choice([float("inf"), rng.random()])),
    ("string", "string", lambda rng: "é\0x" * rng.randint(0, 60)),
    ("bytes", "binary", lambda rng: rng.randbytes(rng.randint(0, 9))),
    ({"type": "fixed", "name": "three", "size": 3}, "fixed[3]", lambda rng: rng.randbytes(3)),
    ({"type": "enum", "name": "e", "symbols": ["a", "b"]}, "string", lambda rng: rng.choice("ab")),
    (logical("int", "date"), "date", lambda rng: moment(rng, "milliseconds").date()),
    (logical("int", "time-millis"), "time", lambda rng: moment(rng, "milliseconds").time()),
    (logical("long", "time-micros"), "time", lambda rng: moment(rng, "microseconds").time()),
    (
        logical("long", "local-timestamp-millis"),
        "timestamp_ms",
        lambda rng: moment(rng, "milliseconds"),
    ),
    (
        logical("long", "timestamp-micros", **{"adjust-to-utc": True}),
        "timestamptz",
        lambda rng: moment(rng, "microseconds").replace(tzinfo=datetime.UTC),
    ),
    (logical("string", "uuid"), "uuid", lambda rng: uuid.UUID(int=rng.getrandbits(128))),
    (logical("bytes", "decimal", precision=9, scale=2), "decimal(9,2)", number),
    (logical("fixed", "decimal", name="d", size=9, precision=20, scale=2), "decimal(20,2)", number),
    (logical("long", "not-yet-invented"), "long", lambda rng: 7),
]


def run(path, steps="100", *left_out):
    command = [support.driver("read_avro"), path, steps, *left_out]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def read(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    schema, *rows = map(json.loads, result.stdout.split("\n")[:-1])
    return schema, rows


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
@pytest.mark.parametrize("optional", [False, True])
def test_primitives(tmp_path, codec, optional):
    rng = random.Random(1)
    types = {
        f"c{i}": rng.sample(["null", avro], 2) if optional and avro != "null" else avro
        for i, (avro, _, _) in enumerate(PRIMITIVES)
    }
    rows = [
        {
            f"c{i}": None if optional and rng.random() < 0.3 else make(rng)
            for i, (_, _, make) in enumerate(PRIMITIVES)
        }
        for _ in range(300)
    ]
    path = write(tmp_path / "a.avro", record("r", **types), rows, codec=codec, sync_interval=3000)
    schema, got = read(path, "37")
    names = [name for _, name, _ in PRIMITIVES]
    assert [field["type"] for field in schema["fields"]] == names
    assert [field["required"] for field in schema["fields"][1:]] == [not optional] * len(names[1:])
    parsed = [list(map(single_values.parse, names, row.values())) for row in got]
    assert parsed == [list(row.values()) for row in rows]
    for name in types:
        others = [other for other in types if other != name]
        assert read(path, "500", *others)[1] == [{name: row[name]} for row in got]


def test_types_that_only_iceberg_defines(tmp_path):
    schema = record(
        "r",
        id=logical("fixed", "uuid", name="u", size=16),
        at=logical("long", "timestamp-nanos"),
        v=record("variant", metadata="bytes", value="bytes") | {"logicalType": "variant"},
    )
    row = {"id": bytes(range(16)), "at": -1, "v": {"metadata": b"\1", "value": b"\2"}}
    schema, rows = read(write(tmp_path / "a.avro", schema, [row]))
    assert [field["type"] for field in schema["fields"]] == ["uuid", "timestamp_ns", "variant"]
    assert rows == [
        {
            "id": "00010203-0405-0607-0809-0a0b0c0d0e0f",
            "at": "1969-12-31T23:59:59.999999999",
            "v": {"metadata": "01", "value": "02"},
        }
    ]


def test_field_ids(tmp_path):
    pair = record("pair", key="int", value=["null", "long"])
    schema = record(
        "r",
        a={"type": "array", "items": ["null", "int"], "element-id": 10},
        b=["null", {"type": "map", "values": "int", "key-id": 11, "value-id": 12}],
        c=logical("array", "map", items=pair),
        d="int",
    )
    for id_, field in enumerate(schema["fields"][:3] + pair["fields"], 1):
        field["field-id"] = id_
    a, b, c, d = read(write(tmp_path / "a.avro", schema, []))[0]["fields"]
    assert [field["id"] for field in (a, b, c, d)] == [1, 2, 3, -1]
    assert a["type"] == {
        "type": "list",
        "element-id": 10,
        "element-required": False,
        "element": "int",
    }
    parts = ["type", "key-id", "key", "value-id", "value", "value-required"]
    assert [b["type"][part] for part in parts] == ["map", 11, "string", 12, "int", True]
    assert [c["type"][part] for part in parts] == ["map", 4, "int", 5, "long", False]


NESTED = record(
    "shop.r",
    home=["null", record("point", x="int", y=["null", "string"])],
    stops={"type": "array", "items": ["null", "point"]},
    named=["null", {"type": "map", "values": {"type": "array", "items": "shop.point"}}],
    counts=logical("array", "map", items=record("counted", key="int", value="long")),
    blobs=logical("array", "map", items=record("blob", key="int", value="bytes")),
    last="long",
)


def nested_row(rng):
    def point():
        return {"x": rng.randint(-500, 500), "y": rng.choice([None, "", "up"])}

    def some(make):
        return [make() for _ in range(rng.choice([0, 1, 3, 20]))]

    return {
        "home": rng.choice([None, point()]),
        "stops": some(lambda: rng.choice([None, point()])),
        "named": rng.choice([None, dict(some(lambda: (str(rng.random()), some(point))))]),
        "counts": some(lambda: {"key": 1, "value": rng.getrandbits(rng.randint(1, 63))}),
        "blobs": some(lambda: {"key": 300, "value": rng.randbytes(rng.choice([0, 70]))}),
        "last": rng.getrandbits(30),
    }


def without(value, names):
    if isinstance(value, dict):
        return {key: without(item, names) for key, item in value.items() if key not in names}
    if isinstance(value, list):
        return [without(item, names) for item in value]
    return value.hex() if isinstance(value, bytes) else value


@pytest.mark.parametrize(
    "left_out",
    [
        [],
        ["x"],
        ["x", "y"],
        ["key"],
        ["value"],
        ["home", "stops", "named", "counts", "blobs"],
        ["home", "stops", "named", "counts", "blobs", "last"],
    ],
)
def test_nested_fields_are_read_or_left_out(tmp_path, left_out):
    rng = random.Random(2)
    rows = [nested_row(rng) for _ in range(60)]
    path = write(tmp_path / "a.avro", NESTED, rows)
    for row in rows:
        if row["named"] is not None:
            row["named"] = [{"key": key, "value": value} for key, value in row["named"].items()]
    assert read(path, "7", *left_out)[1] == without(rows, left_out)


def test_a_list_without_its_element_keeps_its_nulls(tmp_path):
    schema = record("r", a=["null", {"type": "array", "items": "string"}], b="int")
    path = write(tmp_path / "a.avro", schema, [{"a": ["x"], "b": 1}, {"a": None, "b": 2}])
    assert read(path, "9", "element")[1] == [{"a": [], "b": 1}, {"a": None, "b": 2}]


@pytest.mark.parametrize("block_size", [1, 16_000, 1_500_000])
def test_skipping_through_a_file_larger_than_the_window(tmp_path, block_size):
    rows = [{"n": n, "filler": "x" * 997} for n in range(4000)]
    schema = record("r", n="long", filler="string")
    metadata = {"large": "y" * 1_200_000}
    path = write(tmp_path / "a.avro", schema, rows, sync_interval=block_size, metadata=metadata)
    assert [row["n"] for row in read(path, "333", "filler")[1]] == list(range(4000))
    got = [row["n"] for row in read(path, "3,-1,2,-1594", "filler")[1]]
    assert got == [n for n in range(4000) if n % 1600 in (0, 1, 2, 4, 5)]


@pytest.mark.parametrize(
    ("schema", "codec", "words"),
    [
        (record("r", a="int"), "bzip2", "codec 'bzip2'"),
        (record("r", a=["int", "string"]), "null", "field 'a' is a union"),
        (record("r", next=["null", "r"]), "null", "field 'next' is of a recursive type"),
        ("int", "null", "not a record"),
    ],
)
def test_what_is_unsupported_is_named(tmp_path, schema, codec, words):
    result = run(write(tmp_path / "a.avro", schema, [], codec=codec))
    assert result.returncode == 1
    assert words in result.stderr
    assert "a.avro" in result.stderr


def test_the_checksum_of_a_snappy_block_is_checked(tmp_path):
    path = write(tmp_path / "a.avro", record("r", a="string"), [{"a": "unique"}], codec="snappy")
    path.write_bytes(path.read_bytes().replace(b"unique", b"Unique"))
    assert "checksum" in run(path).stderr
