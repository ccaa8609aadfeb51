"""Tables that we create and append to, as PyIceberg and DuckDB see them."""

import ctypes
import datetime
import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.conversions import from_bytes
from pyiceberg.expressions import EqualTo, IsNaN, IsNull
from pyiceberg.types import LongType, StringType

from support.c_api import LibraryError
from support.writing import Writer, by_id, every_type

NAME = "shop.t"


@pytest.fixture
def writer(catalog, catalog_uri, tmp_path):
    return Writer(catalog_uri, tmp_path)


def files_of(table, **options):
    return [task.file for task in table.scan(**options).plan_files()]


def refused(message):
    return pytest.raises(LibraryError, match=re.escape(message))


def test_every_type_goes_both_ways(writer, catalog):
    report = writer.create(NAME, every_type())
    assert (report.committed, report.rows_added, report.files_added) == (True, 4, 1)
    table = catalog.load_table(NAME)
    assert [snapshot.snapshot_id for snapshot in table.snapshots()] == [report.snapshot_id]
    table.append(every_type(4))
    writer.append(NAME, every_type(8), {"feed": "7"})
    expected = by_id(pa.concat_tables(map(every_type, (0, 4, 8))))
    assert by_id(table.refresh().scan().to_arrow()) == by_id(writer.read(NAME)) == expected
    assert table.current_snapshot().summary["feed"] == "7"

    ours = files_of(table, snapshot_id=report.snapshot_id)[0]
    assert ours.file_size_in_bytes == report.bytes_added == Path(ours.file_path).stat().st_size
    chunk = pq.read_metadata(ours.file_path).row_group(0).column(0)
    assert chunk.has_column_index
    assert chunk.has_offset_index
    query = "select id, money, text, points from read_parquet(?)"
    seen = duckdb.connect().execute(query, [ours.file_path]).to_arrow_table()
    assert by_id(seen) == by_id(every_type().select(seen.column_names))


def test_metrics_are_those_that_pyiceberg_writes(writer, catalog):
    rows = every_type().drop_columns("text")
    writer.create(NAME, rows)
    other = catalog.create_table("shop.other", rows.schema)
    other.append(rows)
    table = catalog.load_table(NAME)
    (ours,), (theirs,) = files_of(table), files_of(other)
    flat = [column.name for column in rows.schema if not pa.types.is_nested(column.type)]
    ids = {
        table.schema().find_field(name).field_id: name for name in [*flat, "point.x", "point.tag"]
    }
    assert set(ours.value_counts) == set(ours.lower_bounds) == set(ours.column_sizes) == set(ids)
    for number, name in ids.items():
        for kind in "value_counts", "null_value_counts", "lower_bounds", "upper_bounds":
            if name in flat and (name, kind) != ("bytes", "upper_bounds"):
                assert getattr(ours, kind)[number] == getattr(theirs, kind)[number], (name, kind)
    assert {ids[number]: n for number, n in ours.nan_value_counts.items()} == {
        "single": 0,
        "real": 1,
    }
    assert files_of(table, row_filter=IsNaN("real"))
    assert not files_of(table, row_filter=IsNaN("single"))
    assert not files_of(table, row_filter="id > 3")
    assert [len(files_of(table, row_filter=f"point.x < {x}")) for x in (-7, -6)] == [0, 1]
    assert not files_of(table, row_filter=IsNull("id"))


@pytest.mark.parametrize(
    ("value", "upper"),
    [
        ("a" * 16, "a" * 16),
        ("a" * 17, "a" * 15 + "b"),
        ("é" * 100, "é" * 15 + "ê"),
        ("a" * 15 + "\x7fz", "a" * 15 + "\x80"),
        ("a" * 15 + "\ud7ffz", "a" * 15 + "\ue000"),
        ("a" * 15 + "\uffffz", "a" * 15 + "\U00010000"),
        ("ab" + "\U0010ffff" * 20, "ac"),
        ("\U0010ffff" * 20, None),
        (b"\x01" + b"\xff" * 20, b"\x02"),
        (b"\xff" * 20, None),
    ],
    ids=ascii,
)
def test_long_bounds_are_cut_and_raised(writer, catalog, value, upper):
    writer.create(NAME, pa.table({"value": [value]}))
    table = catalog.load_table(NAME)
    (file,), kind = files_of(table), table.schema().find_type(1)
    assert from_bytes(kind, file.lower_bounds[1]) == value[:16]
    raised = (file.upper_bounds or {}).get(1)
    assert (raised and from_bytes(kind, raised)) == upper


def test_metrics_follow_the_properties(writer, catalog):
    modes = {"default": "counts", "column.b": "none", "column.c": "truncate(2)", "column.d": "full"}
    properties = {f"write.metadata.metrics.{key}": mode for key, mode in modes.items()}
    writer.create(NAME, pa.table({name: ["x" * 20] for name in "abcd"}), properties=properties)
    (file,) = files_of(catalog.load_table(NAME))
    assert dict(file.value_counts) == {1: 1, 3: 1, 4: 1}
    assert dict(file.upper_bounds) == {3: b"xy", 4: b"x" * 20}


@pytest.mark.parametrize(
    "partition_by",
    [
        "flag, small, large, cents, huge, day, clock, local, instant, text, bytes, four",
        "bucket(7, small), bucket(large, 7), bucket(7, money), bucket(7, day), bucket(7, instant)",
        "bucket(7, text), bucket(7, bytes), bucket(7, four), bucket(7, uuid), bucket(7, clock)",
        "truncate(10, small), truncate(10, large), truncate(50, money), truncate(3, text)",
        "year(day), MONTH(local), hours(instant), truncate(1, bytes), void(flag)",
        "day(local), point.tag, bucket(3, point.x)",
    ],
)
def test_partitions_are_those_of_pyiceberg(writer, catalog, tmp_path, partition_by):
    writer.create(NAME, every_type(), partition_by=partition_by)
    table = catalog.load_table(NAME)
    assert by_id(table.scan().to_arrow()) == by_id(writer.read(NAME)) == by_id(every_type())
    schema, fields = table.schema(), table.spec().fields
    assert len(fields) == len(re.sub(r"\(.*?\)", "", partition_by).split(","))
    for file in files_of(table):
        folders = Path(file.file_path).resolve().relative_to(tmp_path / NAME / "data").parts[:-1]
        assert [folder.split("=")[0] for folder in folders] == [field.name for field in fields]
        rows = pq.ParquetFile(file.file_path).read().flatten()
        for place, field in enumerate(fields):
            column = rows[schema.find_column_name(field.source_id)]
            if pa.types.is_temporal(column.type):
                column = column.cast(f"int{column.type.bit_width}")
            transform = field.transform.transform(schema.find_type(field.source_id))
            assert set(map(transform, column.to_pylist())) == {file.partition[place]}, field.name


def test_pyiceberg_prunes_by_our_partitions_and_adds_to_them(writer, catalog):
    times = [datetime.datetime(2026, 1, 1 + number % 3) for number in range(60)]
    rows = pa.table({"id": range(60), "at": times})
    assert writer.create(NAME, rows, partition_by="day(at), bucket(4, id)").files_added == 12
    table = catalog.load_table(NAME)
    (file,) = files_of(table, row_filter=EqualTo("id", 31) & EqualTo("at", "2026-01-02T00:00:00"))
    assert "/at_day=2026-01-02/id_bucket=" in file.file_path
    table.append(rows)
    assert table.scan(row_filter="id = 31").to_arrow().num_rows == 2
    assert by_id(writer.read(NAME)) == by_id(pa.concat_tables([rows, rows]))


@pytest.mark.parametrize(
    ("partition_by", "message"),
    [
        ("dy(day)", "there is no transform 'dy'"),
        ("bucket(id)", "write bucket(N, column)"),
        ("bucket(0, id)", "with N from 1"),
        ("day(2, day)", "write day(column)"),
        ("hour(day)", "hour does not apply to column 'day', of type date"),
        ("points", "does not apply to column 'points'"),
        ("txet", "txet"),
        ("id,", "a column is missing"),
        ("day(day", "a ')' is missing"),
        ("day(day) id", "a comma is missing before 'id'"),
        ("day(local), hour(local)", "divided by both day and hour"),
    ],
)
def test_bad_partitioning_is_refused(writer, catalog, partition_by, message):
    with refused(message):
        writer.create(NAME, every_type(), partition_by=partition_by)
    assert not catalog.table_exists(NAME)


@pytest.mark.parametrize(
    ("kind", "last", "beyond", "partition_by"),
    [
        (pa.int32(), -(2**31) + 8, -(2**31) + 7, "truncate(10, x)"),
        (pa.int64(), -(2**63) + 8, -(2**63) + 7, "truncate(10, x)"),
        (pa.decimal128(2, 0), Decimal(-90), Decimal(-91), "truncate(10, x)"),
        (pa.timestamp("us"), 2**31 * 3_600_000_000 - 1, 2**31 * 3_600_000_000, "hour(x)"),
    ],
)
def test_a_value_without_a_partition_is_refused(writer, catalog, kind, last, beyond, partition_by):
    """Its partition would wrap around, and readers would look for the row in another."""
    writer.create(NAME, pa.table({"x": pa.array([last, None], kind)}), partition_by=partition_by)
    with refused("is out of range"):
        writer.append(NAME, pa.table({"x": pa.array([last, beyond], kind)}))
    assert len(catalog.load_table(NAME).snapshots()) == 1


def test_more_rows_than_the_buffer_holds_reach_their_partitions(writer, catalog):
    """It is 300 MB, first scattered over more partitions than stay open, and then sorted."""
    count, filler = 10_000, pa.repeat("x" * 1000, 10_000)

    def batch(number):
        ids = pa.array(range(number * count, (number + 1) * count))
        parts = pc.bit_wise_and(ids, 255) if number < 15 else pa.repeat(number * 100, count)
        return pa.record_batch({"id": ids, "part": parts, "filler": filler})

    rows = pa.RecordBatchReader.from_batches(batch(0).schema, map(batch, range(30)))
    report = writer.create(NAME, rows, partition_by="part")
    assert 256 + 15 < report.files_added < 2 * 256
    seen = []
    for file in files_of(catalog.load_table(NAME)):
        stored = pq.ParquetFile(file.file_path).read(["id", "part"])
        assert stored["part"].unique().to_pylist() == [file.partition[0]]
        seen += stored["id"].to_pylist()
    assert sorted(seen) == list(range(30 * count))


@pytest.mark.parametrize("partition_by", [None, "bucket(2, id)"])
def test_sizes_and_place_follow_the_properties(writer, catalog, tmp_path, partition_by):
    rows = pa.table({"id": range(200_000), "noise": pc.random(200_000, initializer=1)})
    properties = {
        "write.target-file-size-bytes": 300_000,
        "write.parquet.row-group-size-bytes": 100_000,
        "write.parquet.page-row-limit": 500,
        "write.data.path": tmp_path / "elsewhere",
    }
    writer.create(NAME, rows, properties=properties, partition_by=partition_by)
    table = catalog.load_table(NAME)
    assert table.scan().to_arrow().sort_by("id").equals(rows)
    files = sorted(files_of(table), key=lambda file: file.file_size_in_bytes)
    assert all(270_000 < file.file_size_in_bytes < 330_000 for file in files[2:])
    assert {Path(file.file_path) for file in files} == set(tmp_path.glob("elsewhere/**/*.parquet"))
    assert pq.read_metadata(files[-1].file_path).num_row_groups == len(files[-1].split_offsets) >= 3


def test_types_that_iceberg_lacks_are_widened(writer, catalog):
    widened = {
        "int8": (-128, "int"),
        "int16": (-32768, "int"),
        "uint8": (255, "int"),
        "uint16": (65535, "int"),
        "uint32": (2**32 - 1, "long"),
        "uint64": (2**64 - 1, "decimal(20, 0)"),
        "float16": (1.5, "float"),
        "timestamp[s]": (datetime.datetime(2026, 1, 1), "timestamp"),
        "timestamp[ms]": (datetime.datetime(2026, 1, 1), "timestamp"),
        "time64[ns]": (datetime.time(1, 2, 3, 4), "time"),
        "large_string": ("a", "string"),
    }
    rows = pa.table({kind: pa.array([value, None], kind) for kind, (value, _) in widened.items()})
    writer.create(NAME, rows)
    table = catalog.load_table(NAME)
    assert [str(field.field_type) for field in table.schema().fields] == [
        kind for _, kind in widened.values()
    ]
    assert table.scan().to_arrow().to_pylist() == rows.to_pylist()


@pytest.mark.parametrize("column", [pa.array([1, None], pa.timestamp("ns")), pa.nulls(2)])
def test_some_types_need_version_3(writer, catalog, column):
    rows = pa.table({"id": [1, 2], "new": column, "after": ["a", "b"]})
    with pytest.raises(LibraryError, match=r"column 'new' .* needs format version 3"):
        writer.create(NAME, rows)
    writer.create(NAME, rows, format_version=3)
    assert writer.read(NAME)["after"].equals(rows["after"])
    assert writer.read(NAME)["new"].equals(rows["new"])
    table = catalog.load_table(NAME)
    stored = pq.read_table(files_of(table)[0].file_path)
    assert stored.equals(rows.drop_columns("new") if column.type == pa.null() else rows)


def field(number, name, kind, required=False, **more):
    return {"id": number, "name": name, "type": kind, "required": required, **more}


def struct(*fields, **more):
    return {"type": "struct", "fields": list(fields), **more}


ORDERS = struct(
    field(10, "id", "int", required=True, doc="The key"),
    field(20, "state", "string", required=True, **{"write-default": "new"}),
    field(30, "price", "decimal(5, 2)"),
    field(40, "at", "timestamp"),
    field(
        50,
        "buyer",
        struct(
            field(51, "name", "string", required=True),
            field(52, "rank", "long", **{"write-default": 3}),
        ),
    ),
    field(
        60, "sizes", {"type": "list", "element-id": 61, "element": "int", "element-required": True}
    ),
    field(70, "weight", "double"),
    **{"identifier-field-ids": [10]},
)


@pytest.mark.parametrize(
    ("id_", "message"),
    [(2, "must be required"), (3, "is a double"), (4, "is a struct"), (5, "must be required")],
)
def test_an_identifier_that_others_would_not_load_is_refused(writer, catalog, id_, message):
    schema = struct(
        field(1, "id", "long", required=True),
        field(2, "optional", "long"),
        field(3, "real", "double", required=True),
        field(4, "outer", struct(field(5, "inner", "long", required=True))),
        **{"identifier-field-ids": [1, id_]},
    )
    with refused(message):
        writer.create(NAME, schema=schema)
    assert not catalog.table_exists(NAME)


def test_a_field_id_that_is_used_must_name_one_field(writer):
    schema = struct(field(1, "a", "long"), field(1, "b", "long"), field(2, "c", "long"))
    with refused("several fields with the ID 1"):
        writer.create(NAME, schema=schema | {"identifier-field-ids": [1]})


def test_columns_are_matched_by_name_and_filled(writer, catalog):
    assert not writer.create(NAME, schema=ORDERS, format_version=3).committed
    rows = {
        "Buyer": [{"NAME": "Ann"}, None],
        "price": [7, None],
        "at": pa.array([1000, None], pa.timestamp("ns")),
        "weight": [2**53, 1],
        "ID": [1.0, 2.0],
    }
    writer.append(NAME, pa.table(rows))
    table = catalog.load_table(NAME)
    assert table.schema().identifier_field_names() == {"id"}
    assert table.schema().find_field("id").doc == "The key"
    assert table.scan().to_arrow().to_pydict() == {
        "id": [1, 2],
        "state": ["new", "new"],
        "price": [Decimal(7), None],
        "at": [datetime.datetime(1970, 1, 1, microsecond=1), None],
        "buyer": [{"name": "Ann", "rank": 3}, None],
        "sizes": [None, None],
        "weight": [2.0**53, 1.0],
    }


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"prise": [1, 2]}, "no column 'prise'; did you mean 'price'?"),
        ({"buyer": [{"name": "a", "age": 1}] * 2}, "no column 'buyer.age'"),
        ({"buyer": [{"rank": 1}] * 2}, "lack column 'buyer.name', which is required"),
        ({"Price": [1, 2], "PRICE": [1, 2]}, "column 'price' twice"),
        ({"price": ["1", "2"]}, "column 'price' is of type string in the rows"),
        ({"at": pa.array([1, 2], pa.timestamp("us", "UTC"))}, "timestamptz in the rows"),
        ({"id": [1, None]}, "row 2: column 'id' is required"),
        ({"id": [1, 2**31]}, "row 2: column 'id' has the long 2147483648"),
        ({"id": [1.5, 2]}, "row 1: column 'id' has the double 1.5"),
        ({"price": [1, 1000]}, "row 2: column 'price'"),
        ({"weight": [1, 2**53 + 1]}, "row 2: column 'weight'"),
        ({"at": pa.array([0, 1], pa.timestamp("ns"))}, "row 2: column 'at'"),
        ({"at": pa.array([0, 2**62], pa.timestamp("ms"))}, "row 2: column 'at'"),
        ({"buyer": [None, {"name": None}]}, "row 2: column 'buyer.name' is required"),
        ({"sizes": [[1, 2, 3], [4, None]]}, "row 2: column 'sizes.element' is required"),
        ({"sizes": [[1, 2, 2**40], [4]]}, "row 1: column 'sizes.element' has the long"),
    ],
)
def test_rows_that_do_not_fit_are_refused(writer, catalog, columns, message):
    writer.create(NAME, schema=ORDERS, format_version=3)
    with refused(message):
        writer.append(NAME, pa.table({"id": [1, 2]} | columns))
    assert not catalog.load_table(NAME).snapshots()


def test_a_late_failure_leaves_nothing(writer, catalog, tmp_path):
    rows = pa.table({"id": [*range(300_000), None]})
    schema = pa.schema([pa.field("id", pa.int64(), nullable=False)])
    with refused("row 300001: column 'id' is required"):
        writer.create(NAME, rows, schema, {"write.target-file-size-bytes": 100_000})
    assert not catalog.table_exists(NAME)
    assert (tmp_path / NAME / "data").is_dir()
    assert not [path for path in (tmp_path / NAME).rglob("*") if path.is_file()]


def test_no_rows_make_a_table_but_no_snapshot(writer, catalog):
    empty = every_type().slice(0, 0)
    assert not writer.create(NAME, empty).committed
    assert not writer.append(NAME, empty).committed
    assert not catalog.load_table(NAME).snapshots()
    with refused("exists"):
        writer.create(NAME, every_type())


def test_only_a_branch_in_a_catalog_is_written_to(writer, catalog):
    rows = pa.table({"id": [1]})
    first = writer.create(NAME, rows).snapshot_id
    table = catalog.load_table(NAME)
    table.manage_snapshots().create_branch(first, "work").create_tag(first, "fixed").commit()
    writer.append(NAME, rows, ref="work")
    assert table.refresh().current_snapshot().snapshot_id == first
    assert table.scan().use_ref("work").to_arrow().num_rows == 2
    with refused("tag"):
        writer.append(NAME, rows, ref="fixed")
    with refused("opened at a snapshot"):
        writer.append(NAME, rows, snapshot_id=ctypes.pointer(ctypes.c_int64(first)))
    with refused("opened by its path"):
        writer.append(table.metadata_location, rows)
    catalog.create_table("shop.old", rows.schema, properties={"format-version": "1"})
    with refused("version 1"):
        writer.append("shop.old", rows)


def test_an_evolved_table_gets_its_newest_schema_and_spec(writer, catalog):
    writer.create(NAME, pa.table({"id": pa.array([1], pa.int32())}))
    table = catalog.load_table(NAME)
    table.update_schema().update_column("id", LongType()).add_column("c", StringType()).commit()
    table.update_spec().add_identity("c").commit()
    writer.append(NAME, pa.table({"id": [2**40], "c": ["x"]}))
    assert table.refresh().scan(row_filter="c = 'x'").to_arrow()["id"].to_pylist() == [2**40]
    assert sorted(file.spec_id for file in files_of(table)) == [0, 1]


def test_appends_that_race_all_arrive(writer, catalog):
    writer.create(NAME, schema=pa.schema({"id": pa.int64()}))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: writer.append(NAME, pa.table({"id": [number]})), range(16)))
    assert sorted(catalog.load_table(NAME).scan().to_arrow()["id"].to_pylist()) == list(range(16))
