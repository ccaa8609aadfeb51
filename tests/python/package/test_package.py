"""The Python package's tables, queries and catalogs, judged by PyArrow and PyIceberg."""

import datetime
import decimal
import os
import pickle
import re
import shutil
import uuid
import warnings
from concurrent.futures import ThreadPoolExecutor

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.memory import InMemoryCatalog
from pyiceberg.table import StaticTable

import icepin
import support
from icepin import Filter
from support.indexing import local


def part(ids):
    ids = pa.array(ids, pa.int64())
    tags = pa.array([None if n % 5 == 0 else f"t{n % 3}" for n in ids.to_pylist()], pa.string())
    return pa.table({"id": ids, "tag": tags, "half": pc.divide(ids.cast("double"), 2)})


def ids(result):
    return sorted(pa.table(result)["id"].to_pylist())


@pytest.fixture
def theirs(catalog):
    table = catalog.create_table("shop.things", part([1]).schema)
    table.append(part(range(50)))
    table.append(part(range(50, 100)))
    return table


@pytest.fixture
def things(theirs, catalog_uri):
    return icepin.open("shop.things", catalog=catalog_uri)


@pytest.fixture(params=[True, False], ids=["indexed", "plain"])
def index(request, things):
    """The name of an index of `things` by id, or None."""
    return things.create_index("by_id", key="id").name if request.param else None


def test_a_result_is_a_stream_that_starts_afresh(things, theirs):
    result, wanted = things.scan(), theirs.scan().to_arrow().sort_by("id").to_pylist()
    assert result.to_arrow().sort_by("id").to_pylist() == wanted
    assert result.to_polars().sort("id").to_dicts() == wanted
    assert sorted(result.to_pandas()["id"]) == ids(result) == list(range(100))
    assert duckdb.sql("SELECT sum(id) FROM result").fetchall() == [(4950,)]
    assert pa.schema(result) == pa.schema(things.schema) == things.schema.to_arrow()
    assert result.schema.names == ["id", "tag", "half"]
    assert result.count() == 100


def test_options_of_a_scan(things):
    things.create_index("by_id", key=["id"], include="*")
    covered = things.scan("half", where="id = 8", index="by_id")
    assert covered.to_arrow().to_pylist() == [{"half": 4}]
    assert (covered.stats.index, covered.stats.rows, covered.stats.data_files_read) == (
        "by_id",
        1,
        0,
    )
    assert "index by_id: used" in covered.explain()
    assert things.scan(where="id = 8", no_index=True).stats.index is None
    unpruned = things.scan(where="id = 8", no_pruning=True)
    assert (ids(unpruned), unpruned.stats.data_files_read) == ([8], 2)
    assert [things.scan(limit=n, unordered=True).to_arrow().num_rows for n in (0, 7)] == [0, 7]
    assert ids(things.scan(keys={"id": [1, 2, 3]}, where="tag = 't2'")) == [2]
    with pytest.raises(icepin.ScanLimitError):
        things.scan(where="tag = 't1'", no_index=True, max_scan_bytes=1).to_arrow()


KEYS = [
    ({"id": 7}, [7]),
    ({"id": "7"}, [7]),
    ({"id": -1}, []),
    ({"id": None}, []),
    ({"id": []}, []),
    ({"id": [7, 60, 7, 1000]}, [7, 60]),
    ({"id": [7, "07", 7.0, None]}, [7]),
    ({"id": range(-2000, 3)}, [0, 1, 2]),
    ({"id": np.array([3, 4], np.uint8)}, [3, 4]),
    ({"id": pa.array([3, None])}, [3]),
    ({"id": 7, "tag": "t1"}, [7]),
    ({"id": [7, 8, 9], "tag": ["t1", "t0", "t0"]}, [7, 9]),
    ({"id": [7, 8, 13], "tag": "t1"}, [7, 13]),
    (pa.table({"id": [7, 7, 99]}), [7, 99]),
]


def test_keys_in_every_form(things, index):
    for keys, wanted in KEYS:
        found = things.lookup(keys)
        assert ids(found) == ids(found) == wanted, keys
        assert found.count() == len(wanted)
        if isinstance(keys, pa.Table) or len(keys) == 1:
            assert sorted(n for each in found.partitions(2) for n in ids(each)) == wanted
        assert found.schema.names == ["id", "tag", "half"]
        assert not wanted or found.stats.index == index


def test_keys_from_a_stream_that_can_be_read_once(things, index):
    keys = pa.table({"id": [5, -3, 5]})
    found = things.lookup(keys.to_reader(max_chunksize=1), ["id", "_key"])
    assert sorted(found.to_arrow()["_key"].to_pylist()) == [0, 2]
    with pytest.raises(icepin.UnsupportedError, match="_key"):
        found.partitions()
    assert sum(each.count() for each in things.lookup(keys.to_reader()).partitions(3)) == 1
    unmatched = found.unmatched()
    assert (ids(unmatched), unmatched.count(), unmatched.schema.names) == ([-3], 1, ["id"])


def test_statistics_are_of_one_result(things):
    things.create_index("by_id", key="id")
    first, second = things.lookup({"id": 1}), things.lookup({"id": [2, 3]})
    assert (ids(first), ids(second), ids(second)) == ([1], [2, 3], [2, 3])
    assert (first.stats.rows, second.stats.rows) == (1, 4)
    things.create_index("other", key="id")
    for keys in ({"id": 1}, pa.table({"id": [1]})):
        for name in ("by_id", "other"):
            assert things.lookup(keys, index=name).stats.index == name


def test_threads_share_a_table(things):
    things.create_index("by_id", key="id")
    keys = list(range(100)) * 20
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: ids(things.lookup({"id": n})), keys)) == [[n] for n in keys]


FILTERS = [
    (Filter.equal("id", 3) | Filter.greater("id", 97), "id = 3 OR id > 97"),
    (Filter.less("half", 2.5) & Filter.not_equal("tag", "t1"), "half < 2.5 AND tag != 't1'"),
    (Filter.less_or_equal("id", 2) & Filter.greater_or_equal("id", 1), "id BETWEEN 1 AND 2"),
    (~Filter.is_in("tag", ["t0", "t1"]), "tag NOT IN ('t0', 't1')"),
    (Filter.all_of([Filter.like("tag", "%2"), ~Filter.is_nan("half")]), "tag LIKE '%2'"),
    (Filter.any_of(Filter.is_null("tag"), Filter.any_of()), "tag IS NULL"),
    (Filter.all_of(), "true"),
    (Filter.is_in("id", []), "false"),
    (Filter.less("id", 2**70), "true"),
]


def test_filters_agree_with_duckdb(things, index):
    rows = duckdb.from_arrow(part(range(100)))
    for tree, sql in FILTERS:
        assert ids(things.scan(where=pickle.loads(pickle.dumps(tree)))) == ids(rows.filter(sql)), (
            tree
        )


def test_long_and_deep_filters(things):
    long = deep = Filter.equal("id", 0)
    for number in range(1, 3000):
        long, deep = long | Filter.equal("id", 2 * number), ~deep
    assert ids(things.scan(where=long)) == list(range(0, 100, 2))
    with pytest.raises((RecursionError, icepin.InvalidArgumentError)):
        things.scan(where=deep)


NOON = datetime.datetime(2026, 1, 31, 12, 0, 0, 1)
EAST = datetime.timezone(datetime.timedelta(hours=2))
NANOS = 1_769_860_800_000_000_001
# A column of two values, and ways to give the first.
VALUES = [
    (pa.array([True, False]), [True, np.True_]),
    (
        pa.array([2**63 - 1, 2**63 - 2]),
        [2**63 - 1, np.int64(2**63 - 1), decimal.Decimal(2**63 - 1)],
    ),
    (pa.array([2**64 - 1, 2**64 - 2], pa.uint64()), [2**64 - 1, np.uint64(2**64 - 1)]),
    (pa.array([0.1, 0.1 + 2e-17]), [0.1, np.float64(0.1)]),
    (pa.array([0.1, 0.2], pa.float32()), [np.float32(0.1)]),
    (pa.array(["a\0é", "a"]), ["a\0é", "a\0é".encode()]),
    (pa.array([b"\0\xff", b"\0"]), [b"\0\xff", bytearray(b"\0\xff")]),
    (pa.array([10**30, 10**30 + 1], pa.decimal128(38, 2)), [decimal.Decimal("1E+30"), 10**30]),
    (pa.array([NOON.date(), datetime.date.min]), [NOON.date(), np.datetime64("2026-01-31")]),
    (pa.array([NOON.time(), datetime.time(12)]), [NOON.time()]),
    (pa.array([NOON, NOON.replace(microsecond=0)]), [NOON, np.datetime64(NOON)]),
    (
        pa.array([NOON.replace(tzinfo=EAST), NOON.replace(tzinfo=datetime.UTC)]),
        [NOON.replace(tzinfo=EAST)],
    ),
    (
        pa.array([NANOS, NANOS - 1], pa.timestamp("ns")),
        [np.datetime64(NANOS, "ns"), pd.Timestamp(NANOS)],
    ),
    (pa.array([uuid.UUID(int=7).bytes, bytes(16)], pa.uuid()), [uuid.UUID(int=7)]),
]


@pytest.mark.parametrize(("column", "forms"), VALUES, ids=[str(each.type) for each, _ in VALUES])
def test_values_convert_exactly(tmp_path, column, forms):
    pq.write_table(pa.table({"id": [0, 1], "it": column}), tmp_path / "rows.parquet")
    files = icepin.open(tmp_path / "rows.parquet")
    for value in (*forms, column[0]):
        assert ids(files.scan(where=Filter.equal("it", value))) == [0], value
        assert ids(files.lookup({"it": value})) == ids(files.lookup({"it": [value, None]})) == [0]


def test_values_that_do_not_fit_are_refused(things, index):
    for column, value in [
        ("id", True),
        ("id", 1.5),
        ("id", 2**64),
        ("id", "seven"),
        ("id", 1j),
        ("id", datetime.timedelta(1)),
        ("id", np.timedelta64(1, "ns")),
        ("tag", 1),
        ("tag", 0.0),
        ("tag", decimal.Decimal(1)),
        ("TAG", NOON),
        ("nothing", 1),
    ]:
        for keys in ({column: value}, {column: [value]}):
            with pytest.raises(icepin.InvalidArgumentError):
                pytest.fail(f"{keys} gave {things.lookup(keys).to_arrow()}")


def test_misuse_is_named(things):
    for kind, words, misuse in [
        (ValueError, "side by side", lambda: things.lookup({"id": [1], "tag": ["a", "b"]})),
        (ValueError, "no column", lambda: things.lookup({})),
        (ValueError, "name a column", lambda: things.scan([])),
        (ValueError, "limit must be", lambda: things.scan(limit=-1)),
        (ValueError, "partitions must be", lambda: things.scan().partitions(0)),
        (ValueError, "mode is one of", lambda: things.refresh_index("it", mode="all")),
        (ValueError, "strings or bytes", lambda: things.scan(where=Filter.less("tag", NOON))),
        (ValueError, "null character", lambda: things.scan(where="id = 1\0 OR id = 2")),
        (TypeError, "__arrow_c_stream__", lambda: things.lookup([1, 2])),
        (TypeError, "where is", lambda: things.scan(where=pc.field("id") == 1)),
        (TypeError, "combine filters", lambda: Filter.is_null("id") or Filter.is_nan("id")),
        (TypeError, "list of values", lambda: Filter.is_in("tag", "t1")),
        (TypeError, "a source is", lambda: icepin.open(7)),
        (TypeError, "its partitions can", lambda: pickle.dumps(things.scan())),
    ]:
        with pytest.raises(kind, match=words):
            misuse()


def test_each_status_has_a_class_that_pickles():
    header = (support.ROOT / "include/icepin/base.h").read_text().partition("} icepin_status")[0]
    statuses = {int(number) for number in re.findall(r"ICEPIN_\w+ = (\d+)", header)} - {0}
    classes = icepin._errors.BY_STATUS
    assert classes.keys() == statuses
    assert len(set(classes.values())) == len(statuses)
    for kind in classes.values():
        copy = pickle.loads(pickle.dumps(kind("why")))
        assert (type(copy), str(copy)) == (getattr(icepin, kind.__name__), "why")


def test_a_failure_within_a_stream_keeps_its_class(things, theirs):
    result = things.scan()
    file = local(next(iter(theirs.scan().plan_files())).file.file_path)
    file.write_bytes(bytes(file.stat().st_size))
    for read in (result.to_arrow, result.to_polars):
        with pytest.raises(icepin.CorruptError, match=file.name):
            read()
    with pytest.raises(OSError, match=file.name):
        pa.table(result)


def test_warnings_blame_the_caller(tmp_path):
    pq.write_table(pa.table({"id": [1]}), tmp_path / "a.parquet")
    pq.write_table(pa.table({"id": [2], "more": [3]}), tmp_path / "b.parquet")
    with pytest.warns(icepin.IcepinWarning, match="more") as caught:
        assert ids(icepin.open(f"{tmp_path}/*.parquet").scan()) == [1, 2]
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        with pytest.raises(icepin.IcepinWarning):
            icepin.open(tmp_path)
        assert icepin.open(tmp_path, schema_resolution="union_by_name").schema.names == [
            "id",
            "more",
        ]


def test_a_table_stays_on_its_snapshot(things, theirs, catalog_uri):
    first, before = theirs.snapshots()[0], things.scan()
    theirs.manage_snapshots().create_tag(first.snapshot_id, "early").commit()
    theirs.append(part([100]))
    assert things.scan().count() == 100
    things.refresh()
    assert (things.scan().count(), before.count()) == (101, 100)
    assert things.snapshot_id == things.info().snapshot_id == theirs.current_snapshot().snapshot_id
    moment = datetime.datetime.fromtimestamp(first.timestamp_ms / 1000, EAST)
    for choice in ({"snapshot_id": first.snapshot_id}, {"ref": "early"}, {"as_of": moment}):
        assert icepin.open("shop.things", catalog=catalog_uri, **choice).scan().count() == 50


def test_the_life_of_an_index(things, theirs):
    made = things.create_index("it", ["id"], include=["tag"], transform="bucket[2]")
    assert (made.key, made.include, made.transform, made.entries) == (
        ("id",),
        ("tag",),
        "bucket[2]",
        100,
    )
    assert things.list_indexes() == [made] == [things.create_index("it", "id", if_not_exists=True)]
    with pytest.raises(icepin.AlreadyExistsError):
        things.create_index("it", "id")
    report = things.append(part([100, 101]), snapshot_properties={"by": "test"})
    assert theirs.refresh().current_snapshot().summary["by"] == "test"
    assert (report.rows_added, report.snapshot_id) == (2, things.snapshot_id)
    assert things.lookup({"id": 101}).stats.uncovered_files == 1
    refreshed = things.refresh_index("it", mode="fold")
    assert (refreshed.outcome, refreshed.entries_added) == ("folded", 2)
    assert things.lookup({"id": 101}).stats.uncovered_files == 0
    assert things.expire_index("it", keep_snapshots=1, grace_seconds=0).files_deleted > 0
    assert things.verify_index("it").entries == 102
    things.drop_index("it")
    assert things.lookup({"id": 101}).stats.index is None
    with pytest.raises(icepin.NoSuchIndexError):
        things.drop_index("it")


def test_a_catalog(catalog, catalog_uri, tmp_path):
    ours = icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path)})
    ours.create_namespace("shop.eu", {"a": "1", "b": "2"})
    ours.update_namespace("shop.eu", {"a": None, "b": 3})
    assert ours.list_namespaces("shop") == ["shop.eu"]
    assert ours.namespace_properties("shop.eu").keys() & {"a", "b"} == {"b"}
    assert ours.namespace_properties("shop.eu")["b"] == "3"
    ours.create_table("shop.eu.made", part(range(6)), partition_by="tag")
    assert ids(catalog.load_table("shop.eu.made").scan().to_arrow()) == list(range(6))
    assert ours.create_table("shop.eu.empty", schema=part([1]).schema).snapshot_id is None
    pq.write_table(part([1, 2]), tmp_path / "rows.parquet")
    assert ours.import_table("shop.eu.taken", tmp_path / "rows.parquet").rows_added == 2
    ours.rename_table("shop.eu.taken", 'shop.eu."a.b"')
    assert ours.list_tables("shop.eu") == ['shop.eu."a.b"', "shop.eu.empty", "shop.eu.made"]
    with pytest.raises(icepin.NotEmptyError):
        ours.drop_namespace("shop.eu")
    location = ours.open_table("shop.eu.made").info().metadata_location
    for name in ours.list_tables("shop.eu"):
        ours.drop_table(name)
    ours.drop_namespace("shop.eu")
    assert not ours.namespace_exists("shop.eu")
    assert not ours.table_exists("shop.again")
    assert ours.register_table("shop.again", location).scan().count() == 6


@pytest.mark.filterwarnings("ignore:guessing that")
@pytest.mark.parametrize("way", ["name", "path", "object"])
def test_a_pickle_keeps_the_state_and_the_indexes(theirs, catalog_uri, way):
    source = {"name": "shop.things", "path": theirs.location(), "object": theirs}[way]
    table = icepin.open(source, catalog=catalog_uri if way == "name" else None)
    table.create_index("by_id", "id")
    with theirs.update_schema() as schema:
        schema.rename_column("tag", "label")
    table.refresh()
    pickled = pickle.dumps(table)
    theirs.delete("id = 7")
    copy = pickle.loads(pickled)
    found = copy.lookup({"id": 7}, ["label"])
    assert (found.to_arrow().to_pylist(), found.stats.index) == ([{"label": "t1"}], "by_id")
    copy.refresh()
    assert copy.lookup({"id": 7}).count() == 0


def test_a_pickle_does_not_open_another_table_of_its_name(things, catalog):
    pickled = pickle.dumps(things)
    catalog.drop_table("shop.things")
    catalog.create_table("shop.things", part([1]).schema)
    with pytest.raises(icepin.NoSuchTableError, match="another table"):
        pickle.loads(pickled)


def test_a_pyiceberg_table_shares_indexes_with_the_command(theirs, catalog, catalog_uri):
    support.run("index", "create", "shop.things", "by_id", "--key=id", "--catalog", catalog_uri)
    catalog.load_table("shop.things").append(part([100]))
    table = icepin.open(theirs)
    assert (table.scan().count(), table.lookup({"id": 1}).stats.index) == (100, "by_id")
    table.create_index("by_half", "half")
    assert (
        support.stats("lookup", "shop.things", "half=1", "--catalog", catalog_uri)["index"]
        == "by_half"
    )
    table.append(part([101]))
    assert table.scan().count() == len(theirs.refresh().scan().to_arrow()) == 102


def test_a_pyiceberg_table_of_any_other_catalog(tmp_path):
    with InMemoryCatalog("theirs", warehouse=str(tmp_path)) as catalog:
        catalog.create_namespace("shop")
        theirs = catalog.create_table("shop.things", part([1]).schema)
        theirs.append(part(range(10)))
        table = icepin.open(theirs)
        assert table.create_index("by_id", "id").owner == "storage"
        theirs.append(part([10]))
        assert table.refresh_index("by_id").entries_added == 1
        assert table.scan().count() == 10
        table.refresh()
        with pytest.raises(icepin.Error, match="catalog"):
            table.append(part([11]))
    static = icepin.open(StaticTable.from_metadata(theirs.metadata_location))
    static.refresh()
    for each in (table, pickle.loads(pickle.dumps(table)), static):
        found = each.lookup({"id": 10})
        assert (ids(found), found.stats.index, found.stats.uncovered_files) == ([10], "by_id", 0)


def test_a_pyiceberg_table_of_format_version_3(catalog, catalog_uri, tmp_path):
    ours = icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path)})
    ours.create_table("shop.new", part(range(10)), format_version=3)
    theirs = catalog.load_table("shop.new")
    ours.open_table("shop.new").append(part([10]))
    for source in (theirs, StaticTable.from_metadata(theirs.metadata_location)):
        table = icepin.open(source)
        table.create_index("by_id", "id", if_not_exists=True)
        found = table.lookup({"id": [9, 10]})
        assert (ids(found), found.stats.index) == ([9], "by_id")


def test_relative_paths_outlast_the_working_folder(theirs, catalog_uri, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"warehouse": "new", "icepin.index-root": "indexes"}
    ours = icepin.Catalog(catalog_uri, properties=settings)
    shutil.copytree(local(theirs.location()), "copy")
    mapped = icepin.open("shop.things", catalog=ours, path_map={theirs.location(): "./copy"})
    static = icepin.open(
        StaticTable.from_metadata(os.path.relpath(local(theirs.metadata_location)))
    )
    monkeypatch.chdir(tmp_path / "warehouse")
    for table in (mapped, static):
        assert ids(table.scan()) == ids(pickle.loads(pickle.dumps(table)).scan()) == [*range(100)]
    later = ours.create_table("shop.later", part([1]))
    assert later.info().location.startswith(f"{tmp_path}/new/")
    assert later.create_index("by_id", "id").metadata_location.startswith(f"{tmp_path}/indexes/")


def test_the_row_labels_of_pandas_are_no_column(things):
    frame = part(range(200, 210)).to_pandas().iloc[[0, 5, 1]]
    things.append(frame)
    for keys in (frame[["id"]], frame.set_index("id")[["half"]]):
        assert ids(things.lookup(keys)) == [200, 201, 205]


def test_an_index_does_not_change_which_keys_are_refused(catalog_uri, tmp_path):
    ours = icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path)})
    ours.create_namespace("odd")
    rows = pa.table({"flag": [True], "day": [NOON.date()], "moment": [NOON]})
    table = ours.create_table("odd.things", rows)
    for column in rows.column_names:
        table.create_index(column, column)
        for keys in ({column: 1}, {column: np.int64(1)}, {column: [1]}):
            with pytest.raises(icepin.InvalidArgumentError):
                table.lookup(keys)


def test_no_partition_is_without_work(things, index):
    assert [ids(each) for each in things.lookup({"id": 7}).partitions(8)] == [[7]]
    [only] = things.lookup({"id": -1}).partitions(8)
    assert only.to_arrow() == things.schema.to_arrow().empty_table()


def test_a_catalog_of_the_wrong_kind_is_named(catalog, tmp_path):
    for given in (catalog, tmp_path / "catalog.db"):
        with pytest.raises(TypeError, match=f"URI or a name.*not {type(given).__name__}"):
            icepin.open("shop.things", catalog=given)


def test_a_catalog_takes_no_name_for_a_path(catalog, catalog_uri, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shop.made").mkdir()
    pq.write_table(part([1]), tmp_path / "shop.parquet")
    ours = icepin.Catalog(catalog_uri, properties={"warehouse": "warehouse"})
    made = ours.create_table("shop.made", part([2]))
    made.append(part([3]))
    assert ids(made.scan()) == ids(pickle.loads(pickle.dumps(made)).scan()) == [2, 3]
    with pytest.raises(icepin.NotFoundError):
        ours.open_table("shop.parquet")


def test_a_lookup_explains_the_index_that_it_used(things):
    things.create_index("by_id", key="id")
    things.create_index("by_tag", key=["tag", "id"])
    found = things.lookup({"tag": "t1", "id": 7})
    assert found.stats.index == "by_tag"
    assert "index by_tag: used" in found.explain()
    assert "index by_id: used" not in found.explain()


def test_a_misspelt_setting_is_refused(catalog_uri):
    with pytest.raises(icepin.InvalidArgumentError, match=r"did you mean icepin\.index-root"):
        icepin.Catalog(catalog_uri, properties={"icepin.index_root": "elsewhere"})
