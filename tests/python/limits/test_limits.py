"""Input past a limit is refused by name, in little memory and time, and a limit can be changed."""

import gzip
import json
import pickle
import resource
import struct
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from support import avro_writing
from support.foreign_index import write_index
from support.indexing import Subject, numbered
from support.parquet_forging import (
    BYTE_ARRAY,
    FIXED,
    INT32,
    LIST,
    OPTIONAL,
    PLAIN,
    REPEATED,
    REQUIRED,
    RLE,
    UTF8,
    Chunk,
    Long,
    forge,
    group,
    ints,
    leaf,
    page,
    repeated,
    strings,
    thrift,
    varint,
)
from support.table_writing import (
    EQUALITY_DELETES,
    FILE_PATH_ID,
    POSITION_DELETES,
    POSITION_ID,
    Table,
    array,
    field,
    record,
)

MIB, MOST_VALUES = 1 << 20, 2**31 - 1
ID = field(1, "id", "long")
NUMBER = leaf("n", INT32)
SNAPPY, GZIP, ZSTD, LZ4_RAW = 1, 2, 6, 7
DELTA_BYTE_ARRAY = 7


def confine():
    """Far more time than a refusal takes, and far less than believing the input would."""
    resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def scan(*arguments, **options):
    return support.run("scan", *arguments, "--threads=2", preexec_fn=confine, **options)


def refusal(*arguments):
    return scan(*arguments, status=1).stderr


def assert_over(message, limit, value):
    assert f"{value}, over the limit" in message
    assert f"raise it with the property icepin.max-{limit} (--config" in message


def with_hole(path, head, size, tail):
    with path.open("wb") as file:
        file.write(head)
        file.seek(size, 1)
        file.write(tail)
    return path


def deflated_zeros(mebibytes):
    deflater = zlib.compressobj(wbits=-15)
    piece = deflater.compress(bytes(MIB)) + deflater.flush(zlib.Z_FULL_FLUSH)
    return piece * mebibytes + deflater.flush()


def nested(depth):
    kind = "long"
    for number in range(depth - 1):
        kind = {"type": "struct", "fields": [field(number + 2, "a", kind)]}
    return field(1, "a", kind)


@pytest.fixture
def table(tmp_path):
    made = Table(tmp_path / "table", ID, version=3)
    made.commit(made.data([(number,) for number in range(1000)]))
    return made


def avro_header(folder, schema, codec="null"):
    """It ends with the sync marker."""
    return avro_writing.write(folder / "empty.avro", schema, [], codec).read_bytes()


def add_avro(table, schema, *blocks, codec="null"):
    """Each block is its count of records, and its bytes."""
    header = avro_header(table.folder, schema, codec)
    stored = (varint(2 * count) + varint(2 * len(data)) + data for count, data in blocks)
    table.place("forged.avro")[0].write_bytes(header + b"".join(it + header[-16:] for it in stored))
    table.commit(table.entry("forged.avro", sum(count for count, _ in blocks)))
    return table.folder


def test_a_vast_footer(tmp_path):
    size = 3 << 30
    path = with_hole(tmp_path / "a.parquet", b"PAR1", size, struct.pack("<I", size) + b"PAR1")
    assert_over(refusal(path), "footer-bytes", f"{size} bytes")


def test_a_page_that_expands_vastly(tmp_path):
    header = {1: 0, 2: MOST_VALUES, 3: 4, 5: {1: 1, 2: PLAIN, 3: RLE, 4: RLE}}
    chunk = Chunk(1, [thrift(header) + ints(0)], metadata={4: GZIP, 6: Long(1 << 32)})
    path = forge(tmp_path / "a.parquet", [NUMBER], (1, chunk))
    assert_over(refusal(path), "page-bytes", f"{MOST_VALUES} bytes")


@pytest.mark.parametrize("codec", [SNAPPY, GZIP, ZSTD, LZ4_RAW])
def test_a_page_that_claims_more_than_its_codec_can_give(tmp_path, codec):
    header = {1: 0, 2: 1024 * MIB, 3: 4, 5: {1: 1, 2: PLAIN, 3: RLE, 4: RLE}}
    chunk = Chunk(1, [thrift(header) + ints(0)], metadata={4: codec, 6: Long(1 << 32)})
    assert "is damaged" in refusal(forge(tmp_path / "a.parquet", [NUMBER], (1, chunk)))


def test_a_vast_page(tmp_path):
    header = thrift({1: 0, 2: MOST_VALUES, 3: MOST_VALUES, 5: {1: 1, 2: PLAIN, 3: RLE, 4: RLE}})
    path = forge(tmp_path / "a.parquet", [NUMBER], (1, Chunk(1, [header])))
    content, start = path.read_bytes(), 4 + len(header)
    with_hole(path, content[:start], MOST_VALUES, content[start:])
    assert_over(refusal(path), "page-bytes", f"{MOST_VALUES} bytes")


def test_very_many_columns_in_a_footer(tmp_path):
    count, element = 5_000_000, thrift({1: INT32, 4: b""})
    elements = b"\xfc" + varint(count + 1) + thrift(group("", REQUIRED, count)) + element * count
    footer = b"\x29" + elements + b"\0"
    (tmp_path / "a.parquet").write_bytes(b"PAR1" + footer + ints(len(footer)) + b"PAR1")
    assert_over(refusal(tmp_path / "a.parquet"), "columns", "100001 columns")


@pytest.mark.parametrize("number", [4, 5], ids=["row groups", "properties"])
def test_a_list_in_a_footer_that_is_longer_than_its_bytes_allow(tmp_path, number):
    count, schema = 40 * MIB, thrift({2: [group("", REQUIRED, 1), NUMBER]})[:-1]
    footer = schema + b"\x09" + thrift(number) + b"\xfc" + varint(count) + bytes(count + 1)
    (tmp_path / "a.parquet").write_bytes(b"PAR1" + footer + ints(len(footer)) + b"PAR1")
    assert "footer is damaged" in refusal(tmp_path / "a.parquet")


def test_more_rows_than_a_file_could_hold(tmp_path):
    path = forge(tmp_path / "a.parquet", [NUMBER], (1 << 60, Chunk(1 << 60, [page(1, ints(0))])))
    assert "more rows than the file can hold" in refusal(path, "--columns=_pos")


def test_a_dictionary_with_more_values_than_bytes(tmp_path):
    chunk = Chunk(1, [repeated(1)], dictionary=(MOST_VALUES, ints(7)))
    assert "is damaged" in refusal(forge(tmp_path / "a.parquet", [NUMBER], (1, chunk)))


def test_a_vast_list_of_nulls(tmp_path):
    elements = [group("a", REQUIRED, 1, LIST), group("list", REPEATED, 1)]
    repetitions = strings(b"\2\0" + varint(2 * (MOST_VALUES - 1)) + b"\1")
    definitions = strings(varint(2 * MOST_VALUES) + b"\1")
    chunk = Chunk(MOST_VALUES, [page(MOST_VALUES, repetitions + definitions)])
    path = forge(tmp_path / "a.parquet", [*elements, leaf("n", INT32, OPTIONAL)], (1, chunk))
    assert_over(refusal(path), "row-bytes", "bytes")


def test_wide_nulls_are_read_a_few_at_a_time(tmp_path):
    element = leaf("a", FIXED, OPTIONAL) | {2: 16 * MIB}
    chunk = Chunk(0, [page(200, strings(varint(400) + b"\0"))])
    path = forge(tmp_path / "a.parquet", [element], (200, chunk))
    assert scan(path, "--format=jsonl").stdout == '{"a":null}\n' * 200


def test_a_vast_fixed_length_that_files_lack(table):
    table.evolve(ID, field(2, "vast", f"fixed[{MOST_VALUES - 8}]"))
    assert_over(refusal(table.folder), "row-bytes", f"{MOST_VALUES} bytes")


def test_skipped_strings_that_share_a_long_prefix_take_no_memory(tmp_path):
    def steps(first, step):
        return b"".join(map(varint, [2 * count, 1, count, 2 * first, 2 * step, 0]))

    count, size = 1100, 4096
    body = steps(0, size) + steps(size, 0) + b"x" * (count * size)
    chunks = [page(count, ints(*range(count)))], [page(count, body, DELTA_BYTE_ARRAY)]
    elements = [group("s", REQUIRED, 2), NUMBER, leaf("a", BYTE_ARRAY, converted=UTF8)]
    path = forge(tmp_path / "a.parquet", elements, (count, *(Chunk(count, it) for it in chunks)))
    found = json.loads(scan(path, "--where", f"s.n = {count - 1}", "--columns=s.a").stdout)
    assert found == {"s.a": "x" * (count * size)}


@pytest.mark.parametrize("depth", [65, 100])
def test_a_deep_schema(tmp_path, depth):
    elements = [*[group("a", REQUIRED, 1)] * (depth - 1), leaf("a", BYTE_ARRAY)]
    path = forge(tmp_path / "a.parquet", elements, (1, Chunk(1, [page(1, strings(b""))])))
    table = Table(tmp_path / "table", nested(depth))
    table.commit(table.data([(None,)], [field(1000, "other", "long")]))
    for source in (path, table.folder):
        assert_over(refusal(source), "nesting", f"{depth} levels")
        assert scan(source, f"--config=icepin.max-nesting={depth}").stdout.startswith('{"a":')


def test_a_schema_deeper_than_any_limit(tmp_path):
    elements = [*[group("a", REQUIRED, 1)] * 50_000, NUMBER]
    path = forge(tmp_path / "a.parquet", elements, (1, Chunk(1, [page(1, ints(0))])))
    for source in (path, Table(tmp_path / "table", nested(101)).folder):
        assert "icepin.max-nesting cannot be raised above 100" in refusal(source)


def test_gzipped_metadata_that_expands_vastly(table):
    table.metadata_path.write_bytes(gzip.compress(b" " * MIB) * 4096)
    assert_over(refusal(table.folder), "metadata-bytes", f"{256 * MIB + 1} bytes")


def test_vast_metadata(table):
    with_hole(table.metadata_path, b"{", 4 << 30, b"}")
    assert_over(refusal(table.folder), "metadata-bytes", f"{(4 << 30) + 2} bytes")


def test_an_avro_block_that_expands_vastly(table):
    schema = record("r", (1, "id", "long"))
    source = add_avro(table, schema, (1, deflated_zeros(4096)), codec="deflate")
    assert_over(refusal(source), "avro-block-bytes", f"{256 * MIB + 1} bytes")


def test_an_avro_block_with_more_records_than_bytes(table):
    source = add_avro(table, record("r", (1, "id", "long")), (MOST_VALUES, b"\0"))
    assert "damaged" in refusal(source, "--columns=_pos")


def test_avro_items_that_take_no_bytes(table):
    kind = {"type": "list", "element-id": 3, "element": "long", "element-required": False}
    table.evolve(ID, field(2, "a", kind))
    schema = record("r", (2, "a", array("null") | {"element-id": 3}))
    source = add_avro(table, schema, (1, b"\2" + varint(2 * MIB) * 100_000 + b"\0"))
    assert "items that take no bytes" in refusal(source)


def add_avro_nulls(table, rows, items):
    """Each null takes a byte in the file, and a mebibyte in memory."""
    kind = {"type": "list", "element-id": 3, "element": f"fixed[{MIB}]", "element-required": False}
    table.evolve(ID, field(2, "a", kind))
    item = ["null", {"type": "fixed", "name": "f", "size": MIB}]
    schema = record("r", (2, "a", array(item) | {"element-id": 3}))
    return add_avro(table, schema, (rows, (b"\2" + varint(2 * items) + bytes(items + 1)) * rows))


def test_a_vast_avro_list(table):
    assert_over(refusal(add_avro_nulls(table, 1, 2000)), "row-bytes", "bytes")


def test_long_avro_lists_are_read_a_few_at_a_time(table):
    found = scan(add_avro_nulls(table, 30, 40), "--columns=a").stdout.splitlines()
    assert [it for it in map(json.loads, found) if it["a"]] == [{"a": [None] * 40}] * 30


def test_an_avro_schema_that_repeats_a_long_name(table):
    inner = {"type": "record", "name": "t", "fields": [{"name": "x" * MIB, "type": "long"}]}
    types = [inner, *["t"] * 10_000]
    text = json.dumps(record("r", *((n + 2, f"f{n}", it) for n, it in enumerate(types))))
    header = avro_writing.encode({"type": "map", "values": "string"}, {"avro.schema": text})
    table.place("forged.avro")[0].write_bytes(b"Obj\1" + header + bytes(16))
    table.commit(table.entry("forged.avro", 1))
    assert_over(refusal(table.folder), "metadata-bytes", "bytes")


def full_bitmap():
    """A deletion vector of all positions below 2^32."""
    count = 1 << 16
    keys = b"".join(struct.pack("<HH", key, count - 1) for key in range(count))
    head = struct.pack("<QIHH", 1, 0, 12347, count - 1) + b"\xff" * (count // 8)
    runs = struct.pack("<HHH", 1, 0, count - 1) * count
    content = b"\xd1\xd3\x39\x64" + head + keys + bytes(4 * count) + runs
    return len(content).to_bytes(4, "big") + content + zlib.crc32(content).to_bytes(4, "big")


@pytest.mark.parametrize(("claimed", "words"), [(1 << 32, "max-delete-bytes"), (1, "Roaring")])
def test_a_deletion_vector_that_expands_vastly(table, claimed, words):
    [file], blob = table.live, full_bitmap()
    file["record_count"] = 1 << 32
    vector = table.vector(file, [0])
    with open(vector["file_path"], "wb") as puffin:
        puffin.write(b"PFA1" + blob)
    table.commit(vector | {"record_count": claimed, "content_size_in_bytes": len(blob)})
    assert words in refusal(table.folder)


@pytest.mark.parametrize("content", [POSITION_DELETES, EQUALITY_DELETES])
def test_a_delete_file_that_expands_vastly(table, content):
    chunk = Chunk(MOST_VALUES, [repeated(MOST_VALUES)], dictionary=(1, ints(0)))
    forge(table.place("deletes.parquet")[0], [NUMBER | {9: 1}], (MOST_VALUES, chunk))
    table.commit(table.entry("deletes.parquet", 1, content=content, equality_ids=[1]))
    assert_over(refusal(table.folder), "delete-bytes", f"{8 * MOST_VALUES} bytes")


def test_deletes_that_repeat_a_long_path_are_read_a_few_at_a_time(tmp_path):
    table = Table(tmp_path, ID)
    file = table.data([(1,), (2,)])
    paths = pa.DictionaryArray.from_arrays([0] * 8191 + [1], ["/" * 200_000, file["file_path"]])
    fields = [
        pa.field("file_path", paths.type, metadata={"PARQUET:field_id": str(FILE_PATH_ID)}),
        pa.field("pos", pa.int64(), metadata={"PARQUET:field_id": str(POSITION_ID)}),
    ]
    deletes = pa.table([paths, [0] * 8192], pa.schema(fields))
    table.commit(file, table.data(deletes, content=POSITION_DELETES))
    assert scan(table.folder).stdout == '{"id":2}\n'


def test_a_tracking_file_that_repeats_one_leaf(catalog):
    things = Subject.of(catalog, numbered([1])).by_path()
    write_index(things)
    [path] = things.folder.rglob("tracking.parquet")
    pq.write_table(pq.read_table(path).take([0] * 200_000), path, compression="zstd")
    message = things.lookup("id=1", "--index=theirs", status=1).stderr
    assert "more leaves than a file of its size" in message


def alternating(depth):
    return (
        "".join(f"id < 9 {'OR' if n % 2 else 'AND'} (" for n in range(depth))
        + "id < 5"
        + ")" * depth
    )


def test_a_deep_filter(table):
    message = refusal(table.folder, "--where", "(" * 50_000)
    assert_over(message, "filter-depth", "251 levels")


def test_the_deepest_filter_fits_a_small_stack(table):
    def shrink():
        resource.setrlimit(resource.RLIMIT_STACK, (MIB, MIB))

    words = "--where", alternating(500), "--config=icepin.max-filter-depth=500", "--explain"
    assert support.run("scan", table.folder, *words, preexec_fn=shrink).stdout
    assert len(support.rows("scan", table.folder, *words[:-1], preexec_fn=shrink)) == 9


LOW = {
    "footer-bytes": 10,
    "page-bytes": 10,
    "avro-block-bytes": 10,
    "metadata-bytes": 10,
    "delete-bytes": 10,
    "row-bytes": 1,
    "columns": 1,
    "nesting": 1,
    "filter-depth": 1,
}


@pytest.mark.parametrize("limit", LOW)
def test_each_limit_is_set_by_the_command_and_by_python(table, catalog_uri, limit):
    table.evolve(ID, field(2, "s", {"type": "struct", "fields": [field(3, "a", "long")]}))
    table.commit(table.vector(table.live[0], [500]))
    key, where = f"icepin.max-{limit}", alternating(2)
    assert len(support.rows("scan", table.folder, "--where", where)) == 9
    assert key in refusal(table.folder, "--where", where, f"--config={key}={LOW[limit]}")

    catalog, properties = icepin.Catalog(catalog_uri), {key: LOW[limit]}
    catalog.create_namespace("shop")
    catalog.register_table("shop.t", table.metadata_path)
    for source, options in [
        (table.folder, {"properties": properties}),
        (table.folder, {"context": icepin.Context(properties=properties)}),
        ("shop.t", {"catalog": catalog_uri, "properties": properties}),
    ]:
        with pytest.raises(icepin.Error, match=key):
            icepin.open(source, **options).scan(where=where).to_arrow()


def test_raised_limits_reach_partitions_in_another_process(tmp_path, process):
    table = Table(tmp_path, nested(80), field(200, "id", "long"))
    table.commit(table.data([(None, 1), (None, 10)]))
    properties = {"icepin.max-nesting": 80, "icepin.max-filter-depth": 300}
    opened = icepin.open(tmp_path, properties=properties)
    [partition] = opened.scan("id", where=alternating(300)).partitions(1)
    assert process.submit(icepin.Partition.count, partition).result() == 1
    assert pickle.loads(pickle.dumps(opened)).scan().count() == 2


def test_a_table_that_could_not_be_opened_is_not_created(tmp_path, catalog_uri):
    properties = {"warehouse": str(tmp_path), "icepin.max-columns": 1}
    catalog = icepin.Catalog(catalog_uri, properties=properties)
    catalog.create_namespace("shop")
    with pytest.raises(icepin.UnsupportedError, match="2 columns, over the limit of 1"):
        catalog.create_table("shop.t", pa.table({"a": [1], "b": [2]}))
    assert catalog.list_tables("shop") == []


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        (
            "icepin.max-nesting=101",
            "icepin.max-nesting is '101', but must be a number from 1 to 100",
        ),
        ("icepin.max-page-bytes=0", "icepin.max-page-bytes is '0'"),
        ("icepin.max-page-bytes=-1", "icepin.max-page-bytes is '-1'"),
        ("icepin.max-page-bytes=1G", "icepin.max-page-bytes is '1G'"),
        (f"icepin.max-columns={2**64 + 1}", "icepin.max-columns is"),
        ("icepin.max-colums=5", "did you mean icepin.max-columns?"),
        ("icepin.index_root=x", "did you mean icepin.index-root?"),
    ],
)
def test_a_bad_setting_is_refused_by_name(table, setting, words):
    assert words in refusal(table.folder, "--config", setting)
