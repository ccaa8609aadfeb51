"""What other programs ordinarily leave, and what the commands that write tell a program."""

import datetime as dt
import json
from pathlib import Path

import duckdb
import fastavro
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support

pytestmark = [pytest.mark.filterwarnings("ignore:no index of")]

NAME = "shop.things"
ROWS = pa.table({"id": [1, 2], "v": ["a", "b"]})


@pytest.fixture
def ours(catalog, catalog_uri, tmp_path):
    return icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path / "warehouse")})


@pytest.fixture
def saved(tmp_path):
    def save(name, rows, **options):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(rows, tmp_path / name, **options)
        return str(tmp_path / name)

    return save


def values(rows, column="v"):
    return sorted(rows.to_arrow()[column].to_pylist())


@pytest.mark.parametrize("pattern", ["", "/*", "/**", "/year=*", "/year=*/*"])
def test_hadoops_folder_markers_are_passed_over(saved, tmp_path, pattern):
    saved("lake/year=1/month=1/000000_0", ROWS)
    for marker in ("year=1", "year=1/month=1"):
        (tmp_path / "lake" / f"{marker}_$folder$").touch()
    assert values(icepin.open(f"{tmp_path}/lake{pattern}").scan()) == ["a", "b"]


def test_a_manifest_list_without_field_ids_is_read_by_names(catalog, ours):
    def without_ids(node):
        if isinstance(node, dict):
            return {key: without_ids(it) for key, it in node.items() if not key.endswith("-id")}
        return list(map(without_ids, node)) if isinstance(node, list) else node

    theirs = catalog.create_table(NAME, ROWS.schema)
    theirs.update_spec().add_identity("v").commit()
    theirs.append(ROWS)
    path = Path(theirs.current_snapshot().manifest_list.removeprefix("file://"))
    with path.open("rb") as file:
        reader = fastavro.reader(file)
        schema, records = json.loads(reader.metadata["avro.schema"]), list(reader)
    with path.open("wb") as file:
        fastavro.writer(file, without_ids(schema), records)
    table = ours.open_table(NAME)
    assert values(table.scan(where="v = 'b'")) == ["b"]
    table.upsert(pa.table({"id": [1], "v": ["c"]}), "id")
    assert values(catalog.load_table(NAME).scan()) == ["b", "c"]


@pytest.mark.parametrize("indexed", ["never", "before", "between", "after"])
@pytest.mark.parametrize("rewrite", [False, True])
def test_a_file_that_is_listed_twice_counts_twice(catalog, ours, saved, indexed, rewrite):
    def index(moment):
        if indexed == moment:
            ours.open_table(NAME).create_index("by_id", "id")

    theirs, path = catalog.create_table(NAME, ROWS.schema), saved("a.parquet", ROWS)
    theirs.append(pa.table({"id": [3], "v": ["c"]}))
    index("before")
    theirs.add_files([path])
    index("between")
    theirs.add_files([path], check_duplicate_files=False)
    index("after")
    table = ours.open_table(NAME)
    assert values(table.lookup({"id": [1, 3]})) == ["a", "a", "c"]
    if indexed != "never":
        table.refresh_index("by_id")
        table.verify_index("by_id")
    assert values(table.lookup({"id": [1, 3]})) == ["a", "a", "c"]
    assert table.scan(where="id = 2").count() == 2
    table.upsert(pa.table({"id": [1], "v": ["x"]}), "id", rewrite=rewrite)
    assert values(table.scan()) == values(catalog.load_table(NAME).scan()) == ["b", "b", "c", "x"]


def test_the_unnamed_index_of_pandas_is_no_column(ours, tmp_path):
    frame = pd.DataFrame({"id": [1, 2, 3, 4], "v": list("abcd")})
    table = ours.create_table(NAME, pa.Table.from_pandas(frame))
    frame[frame.id != 2].assign(v="x").to_parquet(tmp_path / "some.parquet")
    frame[frame.id == 2].assign(v="y").to_csv(tmp_path / "some.csv")
    table.upsert(tmp_path / "some.parquet", "id")
    table.upsert(tmp_path / "some.csv", "id", partial=True)
    assert values(table.scan()) == ["x", "x", "x", "y"]


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize("count", [1, 2])
def test_int96_takes_the_zone_of_the_table(catalog, ours, saved, tmp_path, zone, count):
    at = pa.array([dt.datetime(2026, 1, 2, 3)], pa.timestamp("us", zone))
    rows = pa.table(
        {
            "at": at,
            "inner": pa.StructArray.from_arrays([at], ["at"]),
            "all": pa.ListArray.from_arrays([0, 1], at),
        }
    )
    catalog.create_table(NAME, rows.schema)
    for number in range(count):
        options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
        saved(f"spark/{number}.parquet", rows, **options)
    table = ours.open_table(NAME)
    table.append(tmp_path / "spark")
    assert catalog.load_table(NAME).scan().to_arrow().to_pylist() == rows.to_pylist() * count
    table.upsert(tmp_path / "spark", "at", order_by="inner.at")
    assert catalog.load_table(NAME).scan().to_arrow().to_pylist() == rows.to_pylist()


def test_a_local_timestamp_beside_int96_takes_no_zone(ours, saved, tmp_path):
    rows = pa.table({"at": [dt.datetime(2026, 1, 2, 3)]})
    table = ours.create_table(NAME, rows.cast(pa.schema({"at": pa.timestamp("us", "UTC")})))
    saved("mixed/1.parquet", rows, use_deprecated_int96_timestamps=True, store_schema=False)
    saved("mixed/2.parquet", rows)
    with pytest.raises(icepin.InvalidArgumentError, match="cast it first"):
        table.append(tmp_path / "mixed")


@pytest.mark.parametrize(
    "where",
    [
        *("i = 1.5", "i != 1.5", "NOT i = 1.5", "i IN (1, 1.5)", "i NOT IN (1, 3000000000)"),
        *("i NOT IN (1.5, NULL)", "i NOT IN (-3000000000)", "m = 9.999", "m != 100000"),
        *("t = '1970-01-01 00:00:00.0005'", "t != '1970-01-01 00:00:00.0005'"),
    ],
)
def test_a_literal_between_the_values_equals_none(ours, saved, where):
    columns = {
        "id": [1, 2, 3],
        "i": pa.array([1, 2, None], pa.int32()),
        "m": pa.array(["9.99", "10.00", None]).cast(pa.decimal128(4, 2)),
        "t": pa.array([0, 1, None], pa.timestamp("ms")),
    }
    path = saved("a.parquet", pa.table(columns))
    table = ours.create_table(NAME, path)
    for column in "imt":
        table.create_index(column, column)
    expected = [id_ for (id_,) in duckdb.sql(f"SELECT id FROM '{path}' WHERE {where}").fetchall()]
    for source in (icepin.open(path), table):
        assert values(source.scan(where=where), "id") == expected


def test_writes_report_as_json(catalog, catalog_uri, saved, tmp_path):
    def report(*arguments):
        found = json.loads(support.run("table", *arguments, *options).stdout)
        return found["snapshot-id"], found["rows-added"], found["files-known"]

    def head():
        return catalog.load_table(NAME).current_snapshot().snapshot_id

    path = saved("a.parquet", ROWS)
    options = "--format=json", f"--catalog={catalog_uri}", f"--warehouse={tmp_path}/warehouse"
    assert report("create", NAME, "--from", path) == (head(), 2, 0)
    assert report("create", NAME, "--from", path, "--if-not-exists") == (None, 0, 0)
    assert report("append", NAME, path) == (head(), 2, 0)
    assert report("import", NAME, path) == (head(), 2, 0)
    assert report("import", NAME, path) == (None, 0, 1)


@pytest.mark.parametrize("words", [("table", "--help"), ("help", "table")])
def test_the_help_of_a_group_lists_only_its_commands(words):
    text = support.run(*words).stdout
    assert text.startswith("Usage: icepin table COMMAND")
    assert "table upsert" in text
    assert "index create" not in text
