"""What a table's properties ask of a writer is done or refused, as PyArrow and PyIceberg see it."""

import random
import re
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from support.catalog_contract import files
from support.change_model import SCHEMA, Model
from support.random_histories import ModelTable
from support.rivals import overtaken
from support.table_writing import field

pytestmark = pytest.mark.filterwarnings("ignore:no index of")

NAME = "shop.things"
COPY, MARK = "copy-on-write", "merge-on-read"
both_versions = pytest.mark.parametrize("version", [2, 3])


@pytest.fixture
def ours(catalog, catalog_uri, tmp_path):
    return icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path)})


def rows_of(ids, note="old"):
    return pa.table({"id": list(ids), "note": [note] * len(ids)})


@pytest.fixture
def table_with(ours, catalog):
    """A table of the IDs below 4, which gets its properties afterwards."""

    def make(properties):
        ours.create_table(NAME, rows_of(range(4)))
        catalog.load_table(NAME).transaction().set_properties(properties).commit_transaction()
        return ours.open_table(NAME)

    return make


def tasks(catalog):
    return list(catalog.load_table(NAME).scan().plan_files())


def ids(catalog):
    return sorted(catalog.load_table(NAME).scan().to_arrow()["id"].to_pylist())


def modes(**given):
    return {f"write.{statement}.mode": mode for statement, mode in given.items()}


def after(rival, rows):
    def batches():
        rival()
        yield from rows.to_batches()

    return pa.RecordBatchReader.from_batches(rows.schema, batches())


CHANGES = {
    "upsert": lambda it: it.upsert(rows_of([1], "new"), "id"),
    "feed": lambda it: it.upsert(pa.table({"id": [2], "op": [True]}), "id", delete_marker="op"),
    "delete": lambda it: it.delete("id = 3"),
}


@pytest.mark.parametrize(
    ("properties", "copying"),
    [
        ({}, ""),
        (modes(delete=COPY), "upsert feed delete"),
        (modes(update="COPY-ON-WRITE"), "upsert feed delete"),
        (modes(merge=COPY, delete=MARK), "upsert feed"),
        (modes(merge=MARK, update=COPY, delete=MARK), "upsert feed"),
        (modes(merge=MARK, delete=COPY), "feed delete"),
        (modes(merge=MARK), ""),
    ],
)
def test_which_modes_a_change_goes_by(table_with, catalog, properties, copying):
    table = table_with(properties)
    copied = [name for name, change in CHANGES.items() if change(table).delete_files_added == 0]
    assert (copied, ids(catalog)) == (copying.split(), [0, 1])


@both_versions
def test_a_reader_of_the_data_files_alone_is_right_under_copy_on_write(catalog, ours, version):
    table = ours.create_table(
        NAME,
        schema=SCHEMA,
        partition_by="region",
        format_version=version,
        properties=modes(merge=COPY),
    )
    model = Model(table, ("id",), random.Random(version))
    model.upsert()
    for _ in model.take_steps(15):
        found = tasks(catalog)
        assert not any(task.delete_files for task in found)
        paths = [task.file.file_path.removeprefix("file://") for task in found]
        rows = [row for path in paths for row in pq.ParquetFile(path).read().to_pylist()]
        model.check(pa.Table.from_pylist(rows, SCHEMA))
        model.check(pa.table(table.scan()))


def test_upsert_rewrites_on_request_and_keeps_lineage(ours, catalog, catalog_uri, tmp_path):
    table = ours.create_table(NAME, rows_of(range(4)), format_version=3)
    table.delete("id = 0")
    pq.write_table(rows_of([2, 9], "new"), tmp_path / "new.parquet")
    arguments = NAME, tmp_path / "new.parquet", "--key=id", "--rewrite", f"--catalog={catalog_uri}"
    assert "1 data file replaced" in support.run("table", "upsert", *arguments).stderr
    assert catalog.load_table(NAME).current_snapshot().summary["total-delete-files"] == "0"
    lineage = {
        row["id"]: (row["note"], row["_row_id"], row["_last_updated_sequence_number"])
        for task in tasks(catalog)
        for row in pq.read_table(task.file.file_path).to_pylist()
    }
    moved, changed = {1: ("old", 1, 1), 3: ("old", 3, 1)}, {2: ("new", 2, None)}
    assert lineage == moved | changed | {9: ("new", None, None)}


def test_a_mode_that_a_rival_sets_is_honoured(table_with, catalog):
    def rival():
        catalog.load_table(NAME).transaction().set_properties(
            modes(merge=COPY)
        ).commit_transaction()

    report = table_with({}).upsert(after(rival, rows_of([1], "new")), "id")
    assert (report.attempts, report.delete_files_added, ids(catalog)) == (2, 0, [0, 1, 2, 3])


def test_converting_under_copy_on_write_loses_no_delete_of_a_rival(ours, catalog, tmp_path):
    model, key = ModelTable(tmp_path / "model"), field(1, "id", "long")
    model.evolve(key, field(2, "note", "string"))
    model.save(properties=modes(delete=COPY))
    model.heads["main"] = model.commit(model.data([(0, "a"), (1, "b"), (2, "c"), (3, "d")]))
    model.heads["main"] = model.commit(model.equality_deletes([key], [(1,)]))
    model.save()
    ours.register_table(NAME, model.metadata_path)
    model.heads["main"] = model.commit(model.equality_deletes([key], [(3,)]))
    model.save()
    table = ours.open_table(NAME)
    with overtaken(tmp_path / "catalog.db", [model.metadata_path]):
        report = table.convert_deletes()
    assert (report.attempts, report.delete_files_removed, report.delete_files_added) == (1, 1, 0)
    assert (report.rows_removed, pa.table(table.scan())["id"].to_pylist()) == (0, [0, 2])
    assert table.convert_deletes().delete_files_removed == 1
    assert (ids(catalog), [task.delete_files for task in tasks(catalog)]) == ([0, 2], [set()])
    assert catalog.load_table(NAME).current_snapshot().summary.operation.value == "replace"


EVERY_WRITE = "append import upsert delete erase convert"
REFUSED = [
    ("write.update.mode", "cow", "upsert delete erase convert"),
    ("write.format.default", "orc", EVERY_WRITE),
    ("write.delete.format.default", "avro", "upsert delete convert"),
    ("write.parquet.compression-codec", "brotli", EVERY_WRITE),
    ("write.delete.parquet.compression-codec", "lzo", "upsert delete convert"),
    ("write.location-provider.impl", "com.example.Placer", EVERY_WRITE),
    (
        "write.py-location-provider.impl",
        "pyiceberg.table.locations.SimpleLocationProvider",
        EVERY_WRITE,
    ),
    ("write.folder-storage.path", "/elsewhere", EVERY_WRITE),
    ("write.object-storage.path", "/elsewhere", EVERY_WRITE),
]


@pytest.mark.parametrize(("key", "value", "refused"), REFUSED, ids=[it[0] for it in REFUSED])
def test_what_cannot_be_honoured_is_refused_by_name(
    table_with, ours, tmp_path, key, value, refused
):
    table = table_with({key: value, "write.object-storage.enabled": "true"})
    pq.write_table(rows_of([8]), tmp_path / "more.parquet")
    writes = {
        "append": lambda: table.append(rows_of([7])),
        "import": lambda: ours.import_table(NAME, tmp_path / "more.parquet"),
        "upsert": lambda: table.upsert(rows_of([1]), "id"),
        "delete": lambda: table.delete("id = 2", dry_run=True),
        "erase": lambda: table.delete("id = 3", rewrite=True),
        "convert": table.convert_deletes,
    }
    for name, write in writes.items():
        before = files(tmp_path)
        if name in refused.split():
            with pytest.raises(icepin.Error, match=re.escape(f"{key} is '{value}'")):
                write()
            assert files(tmp_path) == before
        else:
            write()


def test_a_table_is_not_created_with_rows_that_it_forbids(ours):
    with pytest.raises(icepin.UnsupportedError, match=r"write\.format\.default"):
        ours.create_table(NAME, rows_of([1]), properties={"write.format.default": "avro"})
    assert ours.list_tables("shop") == []


@pytest.mark.parametrize(
    "properties",
    [
        {"write.format.default": "orc", "write.delete.format.default": "PARQUET"},
        {"write.object-storage.path": "/unused"},
        {"write.folder-storage.path": "/unused", "write.data.path": "{}/data"},
    ],
)
def test_a_property_that_does_not_apply_is_no_obstacle(table_with, catalog, tmp_path, properties):
    table_with({key: value.format(tmp_path) for key, value in properties.items()}).delete("id = 2")
    assert ids(catalog) == [0, 1, 3]


def test_version_3_has_no_format_of_delete_files(ours):
    properties = {"write.delete.format.default": "orc"}
    table = ours.create_table(NAME, rows_of([1, 2]), format_version=3, properties=properties)
    assert table.delete("id = 2").delete_files_added == 1


def codecs_in(path):
    query = "SELECT DISTINCT compression FROM parquet_metadata(?)"
    return [name for (name,) in duckdb.execute(query, [path]).fetchall()]


@pytest.mark.parametrize(
    ("data", "deletes", "stored"),
    [
        ("snappy", None, "SNAPPY SNAPPY"),
        ("GZIP", "uncompressed", "GZIP UNCOMPRESSED"),
        ("lz4", "zstd", "LZ4_RAW ZSTD"),
        ("uncompressed", "gzip", "UNCOMPRESSED GZIP"),
    ],
)
def test_codecs(ours, catalog, data, deletes, stored):
    properties = {"write.parquet.compression-codec": data}
    properties |= {"write.delete.parquet.compression-codec": deletes} if deletes else {}
    rng = random.Random(1)
    noise = [rng.randbytes(rng.choice((0, 40))) for _ in range(30_000)]
    rows = pa.table({"id": range(30_000), "noise": noise, "none": pa.nulls(30_000, pa.int32())})
    table = ours.create_table(NAME, rows, properties=properties)
    table.delete("id = 0")
    (task,) = tasks(catalog)
    paths = [file.file_path for file in (task.file, *task.delete_files)]
    assert [name for path in paths for name in codecs_in(path)] == stored.split()
    for found in (catalog.load_table(NAME).scan().to_arrow(), pa.table(table.scan())):
        assert found.to_pydict() == rows.slice(1).to_pydict()


def test_columns_without_statistics_or_a_dictionary(ours, catalog):
    rows = pa.table({"id": [1, 2], "ids": [1, 2], "who": [{"name": "x"}, {"name": None}]})
    properties = {
        "write.parquet.stats-enabled.column.id": "false",
        "write.parquet.stats-enabled.column.ids": "true",
        "write.parquet.stats-enabled.column.who.name": "false",
        "write.parquet.dict-encoding-enabled.column.id": "false",
    }
    table = ours.create_table(NAME, pa.concat_tables([rows] * 50), properties=properties)
    (task,) = tasks(catalog)
    chunks = [pq.read_metadata(task.file.file_path).row_group(0).column(i) for i in range(3)]
    assert [chunk.is_stats_set or chunk.has_column_index for chunk in chunks] == [0, 1, 0]
    assert [chunk.has_dictionary_page for chunk in chunks] == [False, True, True]
    assert [*task.file.lower_bounds] == [*task.file.upper_bounds] == [2]
    for where in ("id = 2", "who.name IS NULL"):
        assert catalog.load_table(NAME).scan(where).to_arrow().num_rows == 50
        assert pa.table(table.scan(where=where)).num_rows == 50


def test_partitions_are_kept_out_of_paths(ours, catalog):
    properties = {"write.object-storage.partitioned-paths": "false"}
    ours.create_table(NAME, rows_of(range(3)), partition_by="id", properties=properties)
    assert [Path(task.file.file_path).parent.name for task in tasks(catalog)] == ["data"] * 3
    assert ids(catalog) == [0, 1, 2]


@pytest.mark.parametrize("key", ["commit.retry.num-retries", "commit.retry.total-timeout-ms"])
def test_a_change_is_not_tried_again_if_the_table_forbids_it(table_with, ours, catalog, key):
    rows = after(lambda: ours.open_table(NAME).delete("id = 1"), rows_of([1]))
    with pytest.raises(icepin.ConflictError):
        table_with({key: "0"}).upsert(rows, "id")
    assert ids(catalog) == [0, 2, 3]


def test_a_snapshot_for_an_audit_is_not_published(table_with, catalog):
    table, audit = table_with({"write.wap.enabled": "true"}), {"wap.id": "job-1"}
    with pytest.raises(icepin.UnsupportedError, match=r"write\.wap\.enabled"):
        table.append(rows_of([7]), snapshot_properties=audit)
    with pytest.raises(icepin.UnsupportedError, match=r"write\.wap\.enabled"):
        table.delete("id = 1", snapshot_properties=audit)
    table.append(rows_of([8]))
    assert ids(catalog) == [0, 1, 2, 3, 8]
