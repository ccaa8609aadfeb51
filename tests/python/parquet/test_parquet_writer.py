"""Our Parquet writer, judged by what other libraries read from its files and write themselves."""

import decimal
import itertools
import math
import random
import struct

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from support.parquet_writing import (
    AUTOMATIC,
    DELTA,
    PLAIN,
    TYPE_NAMES,
    chunks,
    describe,
    footer,
    run_writer,
    write,
)

ENCODINGS = [AUTOMATIC, PLAIN, DELTA]
UNORDERED, ASCENDING, DESCENDING = range(3)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ours.parquet"


def random_primitive(rng, kind):
    types = pa.types
    if types.is_null(kind):
        return None
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_integer(kind):
        least = -(2 ** (kind.bit_width - 1)) if types.is_signed_integer(kind) else 0
        return least + rng.choice(
            [0, 2**kind.bit_width - 1, *[rng.getrandbits(kind.bit_width)] * 50]
        )
    if types.is_floating(kind):
        return rng.uniform(-1000, 1000)
    if types.is_decimal(kind):
        most = 10**kind.precision - 1
        return decimal.Decimal(f"{rng.randint(-most, most)}E-{kind.scale}")
    if types.is_temporal(kind):
        return rng.randrange(0 if types.is_time(kind) else -80_000, 80_000) * (
            1 if types.is_date(kind) else 1000
        )
    if types.is_string(kind):
        return "".join(rng.choices("ab\0é€😀", k=rng.randrange(14)))
    return rng.randbytes(rng.randrange(40) if types.is_binary(kind) else kind.byte_width)


def random_value(rng, field):
    kind = field.type
    if field.nullable and rng.random() < 0.2:
        return None
    if pa.types.is_struct(kind):
        return {child.name: random_value(rng, child) for child in kind}
    if pa.types.is_map(kind):
        keys = {random_value(rng, kind.key_field) for _ in range(rng.randrange(4))}
        return [(key, random_value(rng, kind.item_field)) for key in sorted(keys)]
    if pa.types.is_list(kind):
        return [random_value(rng, kind.value_field) for _ in range(rng.randrange(4))]
    return random_primitive(rng, kind)


def random_field(rng, name, depth):
    shape = rng.choice(["primitive", "struct", "list", "map"]) if depth else "primitive"
    if shape == "struct":
        kind = pa.struct(random_field(rng, f"f{i}", depth - 1) for i in range(rng.randint(1, 3)))
    elif shape == "list":
        kind = pa.list_(random_field(rng, "element", depth - 1))
    elif shape == "map":
        kind = pa.map_(rng.choice([pa.string(), pa.int32()]), random_field(rng, "value", depth - 1))
    else:
        kind = rng.choice([kind for kind in TYPE_NAMES if kind not in (pa.uuid(), pa.null())])
    return pa.field(name, kind, nullable=rng.random() < 0.7)


def random_table(rng, fields, count, distinct):
    pools = [[random_value(rng, field) for _ in range(distinct)] for field in fields]
    return pa.table([rng.choices(pool, k=count) for pool in pools], schema=pa.schema(fields))


def flat_table(nullable, distinct):
    fields = [
        pa.field(name, kind, nullable or name == "unknown") for kind, name in TYPE_NAMES.items()
    ]
    return random_table(random.Random(1), fields, 700, distinct)


def read(path):
    return pq.read_table(path, page_checksum_verification=True, arrow_extensions_enabled=True)


def assert_all_readers_agree(path, table, with_polars=True):
    """DuckDB and Polars have types of their own, so they also read a file that PyArrow wrote."""
    assert read(path).equals(table)
    theirs = path.with_name("theirs.parquet")
    pq.write_table(table, theirs, store_schema=False)
    ours_by_duckdb, theirs_by_duckdb = (
        duckdb.read_parquet(str(file)).to_arrow_table() for file in (path, theirs)
    )
    assert ours_by_duckdb.equals(theirs_by_duckdb)
    if with_polars:
        assert_frame_equal(pl.read_parquet(path), pl.read_parquet(theirs), check_exact=True)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("nullable", [False, True])
@pytest.mark.parametrize("distinct", [1, 9, 3000])
def test_every_type_reads_back(path, encoding, nullable, distinct):
    table = flat_table(nullable, distinct)
    column = {"encoding": encoding, "uncompressed": nullable}
    write(path, table, column=column, page_rows=150, batch_rows=333, row_group_rows=600)
    assert_all_readers_agree(path, table)
    assert [group[3] for group in footer(path)[4]] == [600, 100]
    assert all(chunk.first_rows == [0, 150, 300, 450] for chunk in chunks(path))


@pytest.mark.parametrize("seed", range(30))
def test_random_nested_schemas_read_back(path, seed):
    rng = random.Random(seed)
    fields = [random_field(rng, f"c{i}", rng.randint(1, 5)) for i in range(4)]
    table = random_table(rng, fields, rng.randint(1, 300), rng.choice([3, 200]))
    encoding = rng.choice(ENCODINGS)
    write(
        path,
        table,
        column={"encoding": encoding},
        page_rows=rng.choice([0, 1, 7, 64]),
        page_bytes=rng.choice([0, 1, 300]),
        row_group_rows=rng.choice([0, 100]),
        batch_rows=rng.choice([1, 13, 1000]),
    )
    # Polars panics on deltas of a required field in an optional struct, in PyArrow's files too.
    assert_all_readers_agree(path, table, with_polars=encoding != DELTA)


@pytest.mark.parametrize("kind", [pa.int32(), pa.int64()])
def test_deltas_of_every_bit_width(path, kind):
    rng = random.Random(2)
    half = 2 ** (kind.bit_width - 1)
    columns = {}
    for width in range(kind.bit_width + 1):
        sums = itertools.accumulate(rng.getrandbits(width) for _ in range(420))
        columns[f"w{width}"] = pa.array(
            [(value + half) % (2 * half) - half for value in sums], kind
        )
    table = pa.table(columns)
    for page_rows in (2, 33, 129, 130, 419):
        write(path, table, column={"encoding": DELTA}, page_rows=page_rows)
        assert_all_readers_agree(path, table)


def test_annotations_statistics_and_page_index_are_those_of_pyarrow(path, tmp_path):
    table = flat_table(nullable=True, distinct=3000)
    theirs = tmp_path / "theirs.parquet"
    write(path, table, page_rows=100, batch_rows=77)
    pq.write_table(
        table, theirs, write_page_index=True, max_rows_per_page=100, store_decimal_as_integer=True
    )
    for ours, wanted in zip(footer(path)[2][1:], footer(theirs)[2][1:], strict=True):
        if ours[4] == b"time":  # The specification asks for the old annotation; PyArrow omits it.
            wanted[6] = 8
        assert ours == wanted | {9: ours[9]}
    assert footer(path)[7] == [{1: {}}] * table.num_columns
    for name, ours, wanted in zip(table.column_names, chunks(path), chunks(theirs), strict=True):
        if name != "unknown":
            assert all(ours.statistics[i] == wanted.statistics[i] for i in (3, 5, 6, 7, 8)), name
            assert all(ours.index[i] == wanted.index[i] for i in range(1, 6)), name


def test_field_ids_and_three_levels(path):
    kind = pa.struct([("tags", pa.list_(pa.string())), ("m", pa.map_(pa.string(), pa.int32()))])
    write(path, pa.table({"s": pa.array([{"tags": ["a"], "m": [("k", 1)]}], kind)}))
    assert [(e[4].decode(), e.get(9), e.get(3)) for e in footer(path)[2][1:]] == [
        ("s", 1, 1),
        ("tags", 2, 1),
        ("list", None, 2),
        ("element", 3, 1),
        ("m", 4, 1),
        ("key_value", None, 2),
        ("key", 5, 0),
        ("value", 6, 1),
    ]
    assert [b".".join(chunk.metadata[3]) for chunk in chunks(path)] == [
        b"s.tags.list.element",
        b"s.m.key_value.key",
        b"s.m.key_value.value",
    ]
    assert pq.read_schema(path).field("s").metadata == {b"PARQUET:field_id": b"1"}


def test_variant_and_geometry_keep_their_names(path):
    point = struct.pack("<BIdd", 1, 1, 3.0, 4.0)
    parts = pa.struct(pa.field(name, pa.binary(), False) for name in ("metadata", "value"))
    kinds = {"variant": parts, "geometry": pa.binary(), "geography": pa.binary()}
    schema = pa.schema(pa.field(name, kinds[name], metadata={"type": name}) for name in kinds)
    variant = {"metadata": b"\x01\x00\x00", "value": b"\x0c\x2a"}
    write(path, pa.table([[variant], [point], [point]], schema=schema))
    shown = duckdb.sql(f"select variant::int, geometry::text from '{path}'").fetchall()
    assert shown == [(42, "POINT (3 4)")]
    stored = pq.ParquetFile(path).schema
    assert [stored.column(i).logical_type.type for i in (2, 3)] == ["GEOMETRY", "GEOGRAPHY"]
    assert all(chunk.index is None and chunk.statistics == {3: 0} for chunk in chunks(path)[2:])


@pytest.mark.parametrize(("kind", "code"), [("float16", "e"), ("float32", "f"), ("float64", "d")])
def test_bounds_pass_over_nan_and_take_in_both_zeros(path, kind, code):
    nan = math.nan
    columns = {
        "mixed": [nan, 0.0, 2.0, None, -3.0, -0.0, nan, nan, None, None, None, None],
        "one page of nan": [1.0] * 4 + [nan, None, nan, nan] + [math.inf] * 4,
        "only nan": [nan] * 12,
    }
    write(path, pa.table({name: pa.array(columns[name], kind) for name in columns}), page_rows=4)
    mixed, one_page, only_nan = chunks(path)
    pack = struct.Struct(code).pack
    assert mixed.index == {
        1: [False, False, True],
        2: [pack(-0.0), pack(-3), b""],
        3: [pack(2), pack(0.0), b""],
        4: DESCENDING,
        5: [1, 0, 4],
        8: [1, 2, 0],
    }
    assert mixed.statistics == {3: 5, 5: pack(2), 6: pack(-3), 7: True, 8: True, 9: 3}
    assert one_page.statistics == {3: 1, 5: pack(math.inf), 6: pack(1), 7: True, 8: True, 9: 3}
    assert one_page.index is only_nan.index is None
    assert only_nan.statistics == {3: 0, 9: 12}


@pytest.mark.parametrize(
    ("value", "lower", "upper"),
    [
        ("a" * 64, "a" * 64, "a" * 64),
        ("a" * 65, "a" * 64, "a" * 63 + "b"),
        ("a" * 63 + "€", "a" * 63, "a" * 62 + "b"),
        ("é" * 40, "é" * 32, "é" * 31 + "ê"),
        ("a" + "\x7f" * 70, "a" + "\x7f" * 63, "b"),
        ("a" + "\ud7ff" * 30, "a" + "\ud7ff" * 21, "b"),
        ("\U0010ffff" * 20, "\U0010ffff" * 16, "\U0010ffff" * 20),
        (b"\x01" + b"\xff" * 70, b"\x01" + b"\xff" * 63, b"\x02"),
        (b"\xff" * 70, b"\xff" * 64, b"\xff" * 70),
    ],
    ids=range(9),
)
def test_long_bounds_are_cut_to_valid_values(path, value, lower, upper):
    write(path, pa.table({"c": [value]}))
    (chunk,) = chunks(path)
    shown = pq.ParquetFile(path).metadata.row_group(0).column(0).statistics
    assert (shown.min, shown.max) == (lower, upper)
    assert (chunk.statistics[8], chunk.statistics[7]) == (lower == value, upper == value)
    assert (chunk.index[2], chunk.index[3]) == ([chunk.statistics[6]], [chunk.statistics[5]])


@pytest.mark.parametrize(
    ("values", "order"),
    [
        ([1, 2, None, None, 2, 3], ASCENDING),
        ([5, 5, 5, 5], ASCENDING),
        ([9, 8, 8, 1], DESCENDING),
        ([1, 9, 2, 8], UNORDERED),
        (["a" * 62 + "bcd"] * 2 + ["a" * 62 + "€"] * 2 + ["b"] * 2, UNORDERED),
    ],
)
def test_boundary_order(path, values, order):
    write(path, pa.table({"c": values}), page_rows=2)
    assert chunks(path)[0].index[4] == order


@pytest.mark.parametrize("no_page_bounds", [False, True])
def test_a_leaf_keeps_its_given_dictionary(path, no_page_bounds):
    rng = random.Random(3)
    files = ["zzz unused", "m", "", "m", *(f"data/{rng.random()}.parquet" for _ in range(300))]
    ids = [1] * 600 + [rng.randrange(1, len(files)) for _ in range(2400)]
    keys = sorted(rng.randbytes(16).hex() for _ in ids)
    given = pa.DictionaryArray.from_arrays(pa.array(ids, pa.int32()), files)
    table = pa.table({"key": keys, "file": given, "position": rng.sample(range(10**6), len(ids))})
    table = table.cast(pa.schema(field.with_nullable(False) for field in table.schema))
    column = {"encoding": DELTA, "uncompressed": True, "no_page_bounds": no_page_bounds}
    write(path, table, column=column, page_rows=512, batch_rows=1300)

    paths = [files[i] for i in ids]
    assert_all_readers_agree(path, table.set_column(1, pa.field("file", "string", False), [paths]))
    key, file, position = chunks(path)
    assert [chunk.metadata[13] for chunk in (key, file, position)] == [
        [{1: 0, 2: 7, 3: 6}],
        [{1: 2, 2: 0, 3: 1}, {1: 0, 2: 8, 3: 6}],
        [{1: 0, 2: 5, 3: 6}],
    ]
    as_given = b"".join(struct.pack("<I", len(name)) + name.encode() for name in files)
    assert path.read_bytes()[: file.metadata[9]].endswith(as_given)
    assert (file.statistics[6], file.statistics[5]) == (b"", b"m")
    assert (file.index is None) == no_page_bounds
    if file.index:
        pages = [paths[start : start + 512] for start in file.first_rows]
        assert file.index[2] == [min(page).encode() for page in pages]
        assert file.index[3] == [max(page).encode() for page in pages]


def test_a_dictionary_gives_way_to_plain(path):
    grows = ["same"] * 100 + [f"{i:03000}" for i in range(500)]
    table = pa.table({"grows": grows, "unique": range(600), "few": [1, 2, 3] * 200})
    write(path, table, page_rows=100)
    assert_all_readers_agree(path, table)
    used = [[header[5][2] for header in chunk.headers] for chunk in chunks(path)]
    assert used == [[8, 8, 8, 8, 0, 0], [0] * 6, [8] * 6]
    assert [11 in chunk.metadata for chunk in chunks(path)] == [True, False, True]


def test_pages_and_row_groups_end_by_size(path):
    count = 10_000
    table = pa.table({"n": range(count), "s": ["x" * 96] * count, "l": [[1] * 10] * count})
    column = {"encoding": PLAIN, "uncompressed": True}
    write(path, table, column=column, page_bytes=9000, row_group_bytes=1_000_000)
    assert read(path).equals(table)
    assert [group[3] for group in footer(path)[4]] == [8192, 1808]
    assert [chunk.first_rows[:3] for chunk in chunks(path)] == [
        [0, 1125, 2250],
        [0, 90, 180],
        [0, 100, 200],
    ]
    for group in footer(path)[4]:
        assert group[2] == group[6] == sum(chunk[3][7] for chunk in group[1])


def test_a_damaged_page_fails_its_checksum(path):
    write(path, pa.table({"c": range(100)}), column={"uncompressed": True})
    data = bytearray(path.read_bytes())
    data[100] ^= 1
    path.write_bytes(data)
    with pytest.raises(OSError, match="checksum"):
        read(path)


def test_one_writer_serves_files_of_different_shapes(tmp_path):
    wide = flat_table(nullable=True, distinct=9)
    tables = [pa.table({"l": [[1], None, []]}), wide, wide.slice(0, 0), pa.table({"s": ["", ""]})]
    paths = [tmp_path / f"{number}.parquet" for number in range(len(tables))]
    files = (describe(*pair, properties={"a": "b"}) for pair in zip(paths, tables, strict=True))
    assert run_writer(*files).returncode == 0
    for path, table in zip(paths, tables, strict=True):
        assert_all_readers_agree(path, table)
        assert pq.ParquetFile(path).metadata.metadata == {b"a": b"b"}


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        (pa.field("c", pa.int32(), False), None, "'c' holds a null where a value is required"),
        (pa.field("c", pa.struct([])), {}, "'c' to Parquet: it is an empty struct"),
        (
            pa.field("c", pa.decimal128(18, 0), metadata={"type": "decimal(9,0)"}),
            10**12,
            "'c' holds a value with more digits than decimal(9,0) allows",
        ),
    ],
)
def test_what_parquet_cannot_hold_is_refused(path, field, value, words):
    result = run_writer(describe(path, pa.table([[value]], schema=pa.schema([field]))))
    assert result.returncode == 1
    assert words in result.stderr
    assert not path.exists()
