"""Tables that we make of Parquet files where they lie, as PyIceberg sees them."""

import datetime
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from support.c_api import LibraryError
from support.indexing import files_under
from support.writing import Writer, by_id, every_type

NAME = "shop.t"
NOON = datetime.datetime(2026, 1, 2, 12)


@pytest.fixture
def writer(catalog, catalog_uri, tmp_path):
    return Writer(catalog_uri, tmp_path)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "plain"


def put(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(rows), path, **options)


def counts(report):
    return report.files_added, report.files_known, report.files_rewritten


def read(writer, catalog):
    """The columns in the order of `id`, on which PyIceberg and we must agree."""
    theirs = catalog.load_table(NAME).scan().to_arrow()
    assert by_id(theirs) == by_id(writer.read(NAME))
    return theirs.sort_by("id").to_pydict()


def test_every_type_is_read_in_place(writer, catalog, folder):
    put(folder / "a.parquet", every_type(), row_group_size=2)
    put(folder / "deep" / "b.parquet", every_type(4), use_compliant_nested_type=False)
    before = files_under(folder)
    assert counts(writer.take_in(NAME, folder)) == (2, 0, 0)
    table = catalog.load_table(NAME)
    assert table.properties["gc.enabled"] == "false"
    (task,) = table.scan(row_filter="id = 5").plan_files()
    assert task.file.file_path == str(folder / "deep" / "b.parquet")
    table.append(every_type(8))
    writer.append(NAME, every_type(12))
    expected = by_id(pa.concat_tables(map(every_type, (0, 4, 8, 12))))
    assert by_id(table.refresh().scan().to_arrow()) == by_id(writer.read(NAME)) == expected
    assert files_under(folder) == before
    assert not writer.warnings


def test_a_file_is_added_once_however_it_is_spelled(writer, catalog, folder, tmp_path, monkeypatch):
    put(folder / "a.parquet", {"id": [1]})
    put(folder / "b.parquet", {"id": pa.array([2], pa.uint8())})
    assert counts(writer.take_in(NAME, folder)) == (2, 0, 1)
    (tmp_path / "link").symlink_to(folder)
    monkeypatch.chdir(folder)
    for source in "./", "../link", f"file://{folder}", "../plain/*.parquet":
        report = writer.take_in(NAME, source)
        assert (report.committed, *counts(report)) == (False, 0, 2, 0)
    put(folder / "c.parquet", {"id": [3]})
    assert counts(writer.take_in(NAME, folder)) == (1, 2, 0)
    assert read(writer, catalog) == {"id": [1, 2, 3]}


def test_files_stay_known_after_their_rows_have_moved(writer, catalog, folder):
    put(folder / "a.parquet", {"id": [1, 2]})
    put(folder / "b.parquet", {"id": pa.array([3, 4], pa.uint8())})
    writer.take_in(NAME, folder)
    catalog.load_table(NAME).delete("id in (1, 3)")
    assert counts(writer.take_in(NAME, folder)) == (0, 2, 0)
    assert read(writer, catalog) == {"id": [2, 4]}


@pytest.mark.parametrize("kind", ["int64", "uint8"])
def test_a_changed_file_is_an_error(writer, folder, kind):
    put(folder / "a.parquet", {"id": pa.array([1], kind)})
    writer.take_in(NAME, folder)
    put(folder / "a.parquet", {"id": pa.array(range(100), kind)})
    with pytest.raises(LibraryError, match=r"a\.parquet has changed: it had \d+ bytes"):
        writer.take_in(NAME, folder)


@pytest.mark.parametrize("exists", [False, True])
def test_imports_that_race_add_each_file_once(writer, catalog, folder, tmp_path, exists):
    put(folder / "0.parquet", {"id": [0]})
    if exists:
        writer.take_in(NAME, folder)
    for number in range(1, 6):
        put(
            folder / f"{number}.parquet", {"id": pa.array([number], ["uint8", "int64"][number % 2])}
        )
    start = threading.Barrier(6)

    def run(_):
        start.wait()
        return writer.take_in(NAME, folder).files_added

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(run, range(6))) == 6 - exists
    assert read(writer, catalog) == {"id": list(range(6))}
    assert len(list((tmp_path / NAME / "data").iterdir())) == len(writer.warnings) == 2


def test_a_union_adds_columns_and_promotes(writer, catalog, folder):
    first = {"id": pa.array([1], pa.int32()), "items": [[{"a": 1}]], "cost": [Decimal("1.5")]}
    put(folder / "a.parquet", first)
    writer.take_in(NAME, folder)
    second = {"id": [2**40], "items": [[{"b": "x"}]], "cost": [Decimal("100.5")], "new": [{"n": 1}]}
    put(folder / "b.parquet", second)
    assert counts(writer.take_in(NAME, folder, "union_by_name")) == (1, 1, 0)
    assert read(writer, catalog) == {
        "id": [1, 2**40],
        "items": [[{"a": 1, "b": None}], [{"a": None, "b": "x"}]],
        "cost": [Decimal("1.5"), Decimal("100.5")],
        "new": [None, {"n": 1}],
    }
    table = catalog.load_table(NAME)
    assert len(table.metadata.metadata_log) == 1
    assert table.current_snapshot().schema_id == table.schema().schema_id == 1


def test_only_strict_refuses_a_new_column(writer, catalog, folder):
    put(folder / "a.parquet", {"id": [1]})
    writer.take_in(NAME, folder)
    put(folder / "b.parquet", {"id": [2], "extra": [2]})
    with pytest.raises(LibraryError, match="column 'extra' is only in the files"):
        writer.take_in(NAME, folder / "b.parquet", "strict")
    writer.take_in(NAME, folder / "b.parquet")
    assert read(writer, catalog) == {"id": [1, 2], "extra": [None, 2]}


def test_the_old_name_of_a_column_stays_with_it(writer, catalog, folder):
    put(folder / "a.parquet", {"id": [1], "old": ["first"]})
    writer.take_in(NAME, folder)
    catalog.load_table(NAME).update_schema().rename_column("old", "new").commit()
    put(folder / "b.parquet", {"id": [2], "old": ["second"]})
    assert counts(writer.take_in(NAME, folder, "union_by_name")) == (1, 1, 1)
    assert read(writer, catalog) == {"id": [1, 2], "new": ["first", None], "old": [None, "second"]}


@pytest.mark.parametrize(
    ("column", "options", "reason"),
    [
        (pa.array([-5], pa.int8()), {}, None),
        (pa.array(["a"]).dictionary_encode(), {}, None),
        (pa.array(["a"], pa.large_string()), {}, None),
        (pa.array([Decimal("1.5")]), {"store_decimal_as_integer": True}, None),
        (pa.array([2**32 - 1], pa.uint32()), {}, "of type uint32"),
        (pa.array([2**64 - 1], pa.uint64()), {}, "of type uint64"),
        (pa.array([1.5], pa.float16()), {}, "of type float16"),
        (pa.array([NOON], pa.timestamp("ms")), {}, "of type timestamp_ms"),
        (pa.array([NOON.time()], pa.time32("ms")), {}, "a time in milliseconds"),
        (pa.array([NOON]), {"use_deprecated_int96_timestamps": True}, "stored as INT96"),
        (pa.array([[NOON]], pa.list_(pa.timestamp("us", "Asia/Tokyo"))), {}, "other than UTC"),
        (pa.array([Decimal(1)], pa.decimal256(5, 0)), {}, "another width"),
        (pa.array(["{}"], pa.json_()), {}, "marked as JSON"),
        (pa.array([1]), {"compression": "brotli"}, "Brotli"),
    ],
    ids=lambda value: str(value.type) if isinstance(value, pa.Array) else "",
)
def test_what_readers_would_get_wrong_is_rewritten(
    writer, catalog, folder, column, options, reason
):
    put(folder / "a.parquet", {"id": [1], "value": column}, **options)
    before = files_under(folder)
    assert counts(writer.take_in(NAME, folder)) == (1, 0, bool(reason))
    assert catalog.load_table(NAME).scan().to_arrow()["value"].to_pylist() == column.to_pylist()
    assert writer.read(NAME)["value"].to_pylist() == column.to_pylist()
    said = [reason in text and str(folder / "a.parquet") in text for text in writer.warnings]
    assert said == [True] * bool(reason)
    assert files_under(folder) == before


def test_ints_under_a_double_are_rewritten(writer, catalog, folder):
    put(folder / "a.parquet", {"id": [1], "value": pa.array([7], pa.int32())})
    put(folder / "b.parquet", {"id": [2], "value": [0.5]})
    assert counts(writer.take_in(NAME, folder, "union_by_name")) == (2, 0, 1)
    assert read(writer, catalog)["value"] == [7.0, 0.5]


def test_int96_takes_the_zone_of_the_table(writer, catalog, folder):
    rows = {"id": [1], "at": pa.array([NOON], pa.timestamp("us", "UTC"))}
    writer.create(NAME, schema=pa.table(rows).schema)
    put(folder / "a.parquet", rows, use_deprecated_int96_timestamps=True)
    writer.take_in(NAME, folder)
    assert read(writer, catalog)["at"] == [NOON.replace(tzinfo=datetime.UTC)]


def test_field_ids_must_be_those_of_the_table(writer, catalog, folder):
    for name, ids in ("a", "12"), ("b", "21"):
        fields = zip(["id", "other"], ids, strict=True)
        schema = pa.schema(
            pa.field(n, pa.int64(), metadata={"PARQUET:field_id": i}) for n, i in fields
        )
        put(folder / f"{name}.parquet", pa.table([[ord(name)], [0]], schema=schema))
    assert counts(writer.take_in(NAME, folder)) == (2, 0, 1)
    assert "b.parquet was rewritten into the table: its field ID for 'id'" in writer.warnings[0]
    assert read(writer, catalog) == {"id": [97, 98], "other": [0, 0]}


def test_columns_of_folders_are_written_into_the_files(writer, catalog, folder):
    put(folder / "month=10" / "a.parquet", {"id": [1]})
    assert counts(writer.take_in(NAME, folder)) == (1, 0, 1)
    put(folder / "month=01" / "a.parquet", {"id": [2]})
    assert counts(writer.take_in(NAME, folder)) == (1, 1, 1)
    assert read(writer, catalog) == {"id": [1, 2], "month": [10, 1]}


def test_a_partitioned_table_gets_copies(writer, catalog, folder):
    writer.create(NAME, schema=pa.schema({"id": pa.int64()}), partition_by="truncate(2, id)")
    put(folder / "a.parquet", {"id": range(4)})
    assert counts(writer.take_in(NAME, folder)) == (2, 0, 1)
    assert counts(writer.take_in(NAME, folder)) == (0, 1, 0)
    assert read(writer, catalog) == {"id": [0, 1, 2, 3]}


def test_a_failure_deletes_the_copies_and_nothing_else(writer, catalog, folder, tmp_path):
    writer.create(NAME, schema=pa.schema([pa.field("id", pa.int64(), nullable=False)]))
    put(folder / "a.parquet", {"id": [1]})
    put(folder / "b.parquet", {"id": pa.array([2], pa.uint8())})
    put(folder / "c.parquet", {"id": [3, None]})
    before = files_under(folder)
    with pytest.raises(LibraryError, match=r"c\.parquet: row 2: column 'id' is required"):
        writer.take_in(NAME, folder)
    assert files_under(folder) == before
    assert not list((tmp_path / NAME / "data").iterdir())
    assert not catalog.load_table(NAME).snapshots()


def test_a_table_is_not_imported(writer, tmp_path):
    writer.create(NAME, pa.table({"id": [1]}))
    with pytest.raises(LibraryError, match="is an Iceberg table already"):
        writer.take_in("shop.again", tmp_path / NAME)


def test_an_imported_folder_is_indexed(writer, folder, catalog_uri):
    for part in range(3):
        ids = range(part, 3000, 3)
        put(folder / f"{part}.parquet", {"id": ids, "note": [f"note {n}" for n in ids]})
    writer.take_in(NAME, folder)
    support.run("index", "create", NAME, "by_id", "--key", "id", "--catalog", catalog_uri)
    query = "scan", NAME, "--where", "id = 1234", "--index", "by_id", "--catalog", catalog_uri
    assert support.rows(*query) == [{"id": 1234, "note": "note 1234"}]
    assert support.stats(*query)["data_files_read"] == 1
