"""Writes the inputs that each fuzz target starts from: `seeds.py FUZZ_MAKE_TABLES FOLDER`.

They are small, and most are not compressed, so that a mutation lands on something that we parse.
Without tables/, that is made first, which leaves the saved inputs that name its files useless.
"""

import gzip
import io
import json
import struct
import subprocess
import sys
import tempfile
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

from support import avro_writing

TABLES = Path(__file__).parent / "tables"
ROWS = 40


def column(type_, make):
    return pa.array([None if row % 7 == 3 else make(row) for row in range(ROWS)], type_)


COLUMNS = {
    "long": column(pa.int64(), lambda n: n * n - 50),
    "int8": column(pa.int8(), lambda n: n % 5),
    "uint32": column(pa.uint32(), lambda n: n << 26),
    "boolean": column(pa.bool_(), lambda n: n % 3 == 0),
    "float": column(pa.float32(), lambda n: n / 4),
    "double": column(pa.float64(), lambda n: n / 3 if n else float("nan")),
    "string": column(pa.string(), lambda n: f"é{n % 9}" * (n % 3)),
    "fixed": column(pa.binary(3), lambda n: bytes([n % 4] * 3)),
    "uuid": column(pa.uuid(), lambda n: bytes([n % 2] * 16)),
    "decimal": column(pa.decimal128(9, 2), lambda n: Decimal(n - 9) / 4),
    "wide": column(pa.decimal128(30, 4), lambda n: Decimal(n % 3) * 10**20),
    "date": column(pa.date32(), lambda n: n * 400),
    "time": column(pa.time32("ms"), lambda n: n * 1000),
    "stamp": column(pa.timestamp("ns", "UTC"), lambda n: n % 4 * 10**17),
    "duration": column(pa.duration("ms"), lambda n: n % 2),
    "null": pa.nulls(ROWS),
    "list": column(pa.list_(pa.list_(pa.int32())), lambda n: [[n, None], []][: n % 3]),
    "map": column(pa.map_(pa.string(), pa.bool_()), lambda n: [("k", n > 9)][: n % 2]),
    "struct": column(
        pa.struct({"a": pa.int32(), "b": pa.list_(pa.string())}), lambda n: {"a": n, "b": ["x"]}
    ),
}

ENCODINGS = {
    "PLAIN": ["long", "string", "boolean", "wide", "list"],
    "RLE": ["boolean"],
    "DELTA_BINARY_PACKED": ["long", "int8"],
    "DELTA_LENGTH_BYTE_ARRAY": ["string"],
    "DELTA_BYTE_ARRAY": ["string", "fixed"],
    "BYTE_STREAM_SPLIT": ["float", "long", "fixed"],
}


def parquet_of(columns, **options):
    out = io.BytesIO()
    options = {"compression": "none", "store_schema": False} | options
    pq.write_table(pa.table(columns), out, **options)
    return out.getvalue()


def parquet(*names, **options):
    return parquet_of({name: COLUMNS[name] for name in names}, **options)


def parquet_seeds():
    pages = {"data_page_size": 1, "write_batch_size": 16}
    for number, name in enumerate(COLUMNS):
        yield parquet(name, write_page_index=number % 2 == 0, **pages)
    for encoding, names in ENCODINGS.items():
        plain = {"use_dictionary": False, "column_encoding": encoding} | pages
        for name in names:
            yield parquet(name, **plain)
            yield parquet(name, data_page_version="2.0", write_page_index=True, **plain)
    for codec in ("snappy", "gzip", "zstd", "lz4", "brotli"):
        yield parquet("string", compression=codec, data_page_version="2.0")
        yield parquet("long", compression=codec)
    yield parquet("long", "struct", row_group_size=25, write_page_index=True)
    yield parquet("stamp", use_deprecated_int96_timestamps=True)
    yield parquet("decimal", store_decimal_as_integer=True)
    yield parquet("duration", "map", store_schema=True)
    yield parquet("list", use_compliant_nested_type=False, version="1.0")
    yield parquet("string", dictionary_pagesize_limit=8, **pages)
    yield from map(Path.read_bytes, sorted(TABLES.rglob("*.parquet")))
    yield parquet("long", bloom_filter_options={"long": {"ndv": 8}})


def make_tables(program, scratch):
    orders = pa.table(
        {
            "id": pa.array(range(ROWS)),
            "name": [f"name {row}" for row in range(ROWS)],
            "score": COLUMNS["double"],
            "price": COLUMNS["decimal"],
            "ratio": COLUMNS["float"],
            "flag": COLUMNS["boolean"],
            "day": COLUMNS["date"],
            "stamp": pa.array(range(0, ROWS * 10**10, 10**10), pa.timestamp("us", "UTC")),
            "nano": COLUMNS["stamp"].cast(pa.timestamp("ns")),
            "time": COLUMNS["time"].cast(pa.time64("us")),
            "code": COLUMNS["uuid"],
            "blob": COLUMNS["fixed"].cast(pa.binary()),
            "info": column(
                pa.struct({"size": pa.int32(), "tags": pa.list_(pa.string())}),
                lambda n: {"size": n, "tags": ["x"]},
            ),
        }
    )
    events = orders.select(["id", "name", "score"])[:12]
    (scratch / "orders").write_bytes(parquet_of(orders[:20]))
    (scratch / "events").write_bytes(parquet_of(events, data_page_size=1, write_batch_size=4))
    subprocess.run([program, TABLES.parent, scratch / "orders", scratch / "events"], check=True)
    for table in TABLES.iterdir():
        min(table.glob("metadata/*.json")).unlink()


def table_files(is_wanted):
    """Each after the byte by which `tables_read_with` chooses it."""
    paths = sorted(str(path) for path in TABLES.rglob("*.*") if path.stat().st_size > 0)
    for number, path in enumerate(filter(is_wanted, paths)):
        for thorough in (0, 0x80):
            yield bytes([number | thorough]) + Path(path).read_bytes()


def logical(type_, name, **more):
    base = type_ if isinstance(type_, dict) else {"type": type_}
    return base | {"logicalType": name} | more


FIXED = {"type": "fixed", "name": "f", "size": 16}
PAIR = [{"name": "key", "type": "int", "field-id": 2}, {"name": "value", "type": ["null", "long"]}]
AVRO_VALUES = [
    (["null", "long"], 1 << 40),
    (["string", "null"], "é"),
    ("boolean", True),
    ("float", 0.5),
    ("double", 0.5),
    ("bytes", b"ab"),
    ({"type": "enum", "name": "e", "symbols": ["a", "b"]}, "b"),
    (logical("int", "date"), 1),
    (logical("int", "time-millis"), 1),
    (logical("long", "timestamp-micros", **{"adjust-to-utc": True}), 1),
    (logical("bytes", "decimal", precision=9, scale=2), Decimal("1.25")),
    (logical(FIXED, "decimal", precision=38, scale=2), Decimal("-1.25")),
    (logical("string", "uuid"), "f79c3e09-677c-4bbd-a479-3f349cb785e7"),
    ({"type": "array", "element-id": 2, "items": {"type": "array", "items": "int"}}, [[1], []]),
    ({"type": "array", "items": "null"}, [None]),
    ({"type": "map", "values": FIXED}, {"k": bytes(16)}),
    (
        logical("array", "map", items={"type": "record", "name": "p", "fields": PAIR}),
        [{"key": 1, "value": 2}],
    ),
]


def avro(type_, value, codec="null"):
    out = io.BytesIO()
    fields = [{"name": "a", "field-id": 1, "type": type_}]
    is_ours = codec in avro_writing.COMPRESSORS
    schema, rows = {"type": "record", "name": "r", "fields": fields}, [{"a": value}] * 12
    fastavro.writer(out, schema, rows, "null" if is_ours else codec, sync_interval=40)
    return avro_writing.recompress(out.getvalue(), codec) if is_ours else out.getvalue()


def with_equality_deletes(manifest):
    reader, out = fastavro.reader(io.BytesIO(manifest)), io.BytesIO()
    entries = list(reader)
    imported = {"file_path": "/tables/events/data/imported.parquet", "referenced_data_file": None}
    entries[0]["data_file"] |= {"content": 2, "equality_ids": [1, 2]} | imported
    fastavro.writer(out, reader.writer_schema, entries)
    return out.getvalue()


def avro_seeds():
    for seed in table_files(lambda path: path.endswith(".avro")):
        yield seed
        if b"-deletes.parquet" in seed:
            yield seed[:1] + with_equality_deletes(seed[1:])
    for type_, value in AVRO_VALUES:
        yield avro(type_, value)
    for codec in ("deflate", "zstandard"):
        yield avro("string", "text", codec)
    snappy = avro("long", 1, "snappy")
    yield snappy[:-20] + bytes(4) + snappy[-16:]


def puffin_seeds():
    yield from table_files(lambda path: path.endswith(".puffin"))
    arrays = struct.pack("<II4H2I3H", 12346, 2, 0, 1, 9, 0, 24, 28, 3, 700, 5)
    runs = struct.pack("<HHB2H5H", 12347, 0, 1, 0, 14, 2, 1, 9, 50, 4)
    many_runs = struct.pack("<HHB8H4I", 12347, 3, 15, 0, 2, 1, 2, 2, 2, 3, 2, 37, 43, 49, 55)
    many_runs += struct.pack("<3H", 1, 7, 2) * 4
    bits = struct.pack("<IIHHI", 12346, 1, 0, 4103, 16) + b"\xff" * 513 + bytes(8192 - 513)
    for buckets in ([], [arrays], [runs, arrays], [many_runs], [bits]):
        bitmap = struct.pack("<Q", len(buckets))
        bitmap += b"".join(struct.pack("<I", key) + each for key, each in enumerate(buckets))
        yield b"R" + bitmap
        yield b"V" + struct.pack(">II", len(bitmap) + 4, 0xD1D33964) + bitmap + bytes(4)


def metadata_seeds():
    yield rb'J{"a": [1, -0.5e-3, true, false, null, {}], "\u00e9\ud83d\ude00\n": "\u0000"}'
    for seed in table_files(lambda path: path.endswith(".json") or "/_index/" in path):
        yield seed
        if b'"current-schema-id"' not in seed:
            continue
        table = json.loads(seed[1:])
        for field in table["schemas"][0]["fields"]:
            field["id"] += 100
            if isinstance(field["type"], str):
                field["initial-default"] = DEFAULTS.get(field["type"].split("(")[0])
        yield seed[:1] + json.dumps(table).encode()
        table = json.loads(seed[1:])
        table["schema"] = table.pop("schemas")[0]
        table["partition-spec"] = table.pop("partition-specs")[0]["fields"]
        yield seed[:1] + json.dumps(table | {"format-version": 1}).encode()
        yield seed[:1] + pa.compress(seed[1:], "gzip", asbytes=True)


DEFAULTS = {
    "long": 1,
    "string": "a",
    "double": 0.5,
    "float": 1,
    "decimal": "14.20",
    "boolean": True,
    "date": "2017-11-16",
    "time": "22:31:08.123456",
    "timestamptz": "2017-11-16T22:31:08.123456+00:00",
    "timestamp_ns": "2017-11-16T22:31:08.123456789",
    "uuid": "f79c3e09-677c-4bbd-a479-3f349cb785e7",
    "binary": "0001ff",
}

FILTERS = """\
match(name, 'name "1" OR 2* -(3 x)') AND NOT match(name, 'names', 'english')
id = 5 OR id == 17 OR NOT (id <> 3)
id NOT IN (1, 2.0, -9223372036854775808) AND 4 <= id OR id IN (1, NULL)
id BETWEEN 3 AND 1e1 AND name NOT BETWEEN 'a' AND 'it''s'
name LIKE 'name 1%' OR name NOT LIKE '_a!%é%' ESCAPE '!'
"name" IN ('name 1', X'ff') AND TRUE OR FALSE
score IS NAN OR score > -0.0 AND ratio != 1.5e-3
price >= 1.255 AND price IS NOT NULL OR price IN (-2, '0.25')
flag AND NOT flag = FALSE
day < DATE '1980-02-29' AND time > TIME '00:00:05.5'
stamp >= TIMESTAMPTZ '1970-01-02 03:04:05.678+01:00' OR nano < TIMESTAMP '1975-01-01T00:00:00'
code = '01010101-0101-0101-0101-010101010101' OR blob > X'0101'
info.size < 9 AND "info"."size" IS NOT NULL OR info IS NULL
lower(name) = 'name 1' OR name NOT ILIKE 'NÄME!_%' ESCAPE '!' OR 'a' < LOWER(lower("name"))
array_contains(info.tags, 'x') AND NOT array_contains(lower(info.tags), 'it''s') OR id = 1
"""


def plan_seeds():
    def test(kind, term, **more):
        return {"type": kind, "term": term} | more

    name = {"type": "reference", "name": "id"}
    function = {"catalog": "iceberg_functions", "identifier": ["truncate"]}
    call = {"type": "apply", "function": function, "arguments": [16, name]}
    tests = [
        test("in", "id", values=[2, 5, 17]),
        test("not-starts-with", "name", value="name 1"),
        test("gt", "score", value="Infinity"),
        test("lt-eq", "price", value={"type": "literal", "value": "1.25"}),
        test("eq", {"type": "transform", "transform": "year", "term": "stamp"}, value=0),
        {"type": "not", "child": test("is-null", "info.size")},
        {"type": "lt", "left": 3, "right": call},
        {
            "type": "not-in",
            "child": name,
            "values": {"type": "literals", "values": [1], "data-type": "int"},
        },
    ]
    for one, other in zip(tests, tests[1:] + tests[:1], strict=True):
        yield json.dumps({"filter": {"type": "or", "left": one, "right": other}}).encode()
        members = {"select": ["ID"], "stats-fields": ["price"], "case-sensitive": False}
        yield json.dumps({"filter": one, "use-snapshot-schema": True} | members).encode()


def filter_seeds():
    return (line.encode() for line in FILTERS.splitlines())


WORD_SEEDS = [
    b'timeout "connection res"* -(a OR b) NOT c AND 10.0.*\nTimeout: connection reset 10.0.0.7',
    "\u201cStraße café\u201d 東京 OR ไทย\n"
    "STRASSE cafe\u0301 東京都 \ufb01le\u00ad \u1112\u1161".encode(),
    b"B\x03\x02\x01\x00\x04",
    b"B\x04\x03\x0b\x03\xc3\x03",
    b"B\x19\x18\0\0\0\0\x01\x05\x55\x55\x55\x01",
    b"B\x81\x01\0\x02" + b"\x7f\0\0\0\0\0\x02" + b"\x81\0\0\0\x01\0\x03" + b"\x01",
]
CSV_TEXTS = [
    'id,name,price\n1,"a ""b""\nc",1.50\n2,,-7\n',
    "sep=;\nReport\n\nID; Day; Score\n1; 31.01.2026; 1.234,5\n;;\n2; 1 Feb 2026; 0,5\n",
    '"name","info","tags"\r\n"\'=1","{""size"":3}","[""a"",null]"\r\n,,\r\n',
    ",stamp,time,flag\n0,2026-01-31 12:00:00.5+01:00,12:00:00,TRUE\n1,1/31/2026 1:05 PM,,false\n",
    "id\tscore\n12345678901234567890\t1e-300\n007\tNaN\n",
]
JSON_TEXTS = [
    '{"id":1,"name":"\\ud834\\udd1e\\n","info":{"size":2},"tags":["a",null]}\n\n{"id":null}\n',
    '[\n {"price": "1.50", "day": "2026-01-31"},\n {"score": -Infinity, "x": [[{}], 1]}\n]\n',
    '{\n "code": "f79c3e09-677c-4bbd-a479-3f349cb785e7",\n "blob": "00ff", "flag": true\n}',
    '{"map":[[1,{"a":1.5e3}]],"other":{"k":"v"}}\n',
]


EVENT_TEXTS = [
    '{"op":"d","before":{"id":1},"source":{"lsn":7}}\nnull\n{"schema":null,"payload":null}\n',
    '{"op":"u","before":{"id":2},"after":{"id":1,"name":"__debezium_unavailable_value",'
    '"day":20000,"blob":"//8A","price":{"scale":1,"value":"AQ=="},"info":{"size":2},"tags":["a"]}}',
    '{"schema":{"fields":[{"field":"after","fields":[{"field":"price","type":"bytes",'
    '"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}},'
    '{"field":"name","name":"io.debezium.time.MicroTimestamp"}]}]},'
    '"payload":{"op":"c","after":{"price":"B88=","name":1529507596945104}}}\n',
]


def text_seeds(texts):
    """The first byte has the bits that texts.c reads."""
    for text in texts:
        for bits in (0, 1, 2, 4 + 32):
            yield bytes([bits]) + text.encode()
        yield b"\x08" + text.encode("utf-16")
        yield b"\0" + gzip.compress(text.encode())
        yield b"\0" + pa.compress(text.encode(), "zstd", asbytes=True)


def keys_seeds():
    """The first byte is a place among the `keys` of fuzz_keys.c."""
    for key, text in [
        (0, '1\n2\r\n\n7.0\n1\u00a0234\n="007"\n\'08\n'),
        (0, 'Report\n\nID, Name\n1, "a ""b"""\n2, c\n'),
        (0, "sep=;\nprice;day;other\n1.234,5;2026/01/31;x;\n"),
        (2, '# title\nname\n"a, b"\n5" nail\n'),
        (3, "1,234.5\n-0.25\n"),
        (4, "1e-3\nNaN\n-inf\n"),
        (6, "true\nFALSE\n"),
        (8, "2026-01-31 12:00:00+01:00\n2026-01-31T12:00:00.123Z\n"),
        (9, "2026-01-31 12:00:00.123456789\n"),
        (10, "12:00:00.5\n"),
        (11, "f79c3e09-677c-4bbd-a479-3f349cb785e7\n"),
        (12, "00ff\n"),
        (14, "1\té\n2\t\n"),
        (14, "name|id\né|3\r"),
    ]:
        for content in (text.encode(), text.encode("utf-8-sig"), gzip.compress(text.encode())):
            yield bytes([key]) + content
    for name, source in [("id", "long"), ("id", "decimal"), ("price", "float"), ("name", "string")]:
        yield b"\0" + parquet_of({name: COLUMNS[source][:5]})
    for key, source in [(4, "wide"), (7, "stamp"), (8, "date"), (11, "uuid"), (13, "int8")]:
        yield bytes([key]) + parquet_of({"key": COLUMNS[source][:5]})


def partition_seeds(program, scratch):
    subprocess.run([program, scratch / "partitions"], check=True)
    yield from map(Path.read_bytes, sorted((scratch / "partitions").iterdir()))
    partition = json.loads((scratch / "partitions" / "deleted").read_text())
    task, imported = partition["tasks"][0], partition["tasks"][0]["location"]
    partition["delete-files"][0] |= {"location": imported, "equality-ids": [1], "record-count": 12}
    task["deletes"] = {"global-equality": [0]}
    task["constants"] = [{"field-id": 2, "type": "string", "value": "a"}]
    partition["table"]["schemas"] = [partition["schema"] | {"schema-id": 0}]
    yield json.dumps(partition).encode()


def rest_seeds():
    """requests.txt has a blank line between inputs, and folds long lines by indenting them."""
    text = (TABLES.parent / "requests.txt").read_text().replace("\n ", "")
    index = next(TABLES.glob("events/_index/**/by_name"))
    for name, paths in {
        "$ORDERS": TABLES.glob("orders/metadata/*.json"),
        "$LIST": TABLES.glob("events/metadata/snap*"),
        "$INDEX": index.rglob("*.json"),
        "$TRACKING": index.rglob("*tracking*"),
        "$COVERAGE": index.rglob("*coverage*"),
    }.items():
        text = text.replace(name, f"/{max(paths).relative_to(TABLES.parent)}")
    text = text.replace("$EVENTS", "/v1/namespaces/shop/tables/events")
    return (requests.encode() for requests in text.strip().split("\n\n"))


def main(program, folder, scratch):
    if not TABLES.exists():
        make_tables(program, scratch)
    for target, seeds in {
        "parquet": parquet_seeds(),
        "avro": avro_seeds(),
        "puffin": puffin_seeds(),
        "metadata": metadata_seeds(),
        "filter": filter_seeds(),
        "keys": keys_seeds(),
        "csv": text_seeds(CSV_TEXTS),
        "jsonl": [*text_seeds(JSON_TEXTS), *(b"\x41" + it.encode() for it in EVENT_TEXTS)],
        "partition": partition_seeds(program, scratch),
        "plan": plan_seeds(),
        "rest": rest_seeds(),
        "words": WORD_SEEDS,
    }.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / target / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(sys.argv[2]), Path(temporary))
