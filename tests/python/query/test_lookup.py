"""Lookups equal PyIceberg's scans, read little, and stay right when the table changes."""

import json
import shutil
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.expressions import EqualTo, In, LessThan
from pyiceberg.types import DecimalType, DoubleType, LongType, StringType

import icepin
import support
from bench import orders as orders_table
from support import c_api, prepared
from support.indexing import Subject, bag, files_under, local, numbered, sizes

ORDERS = 20_000
KEYS = {"order_id": 42, "customer_id": -1, "trace_id": "f" * 32}  # Each with one that is absent.


@pytest.fixture(scope="module")
def orders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("orders")
    orders_table.write(folder, ORDERS)
    with orders_table.open_catalog(folder) as catalog:
        subject = Subject(catalog.load_table(orders_table.NAME))
        subject.before = files_under(subject.folder)
        for key in KEYS:
            subject.create(f"by_{key}", key)
        yield subject


@pytest.fixture(scope="module")
def sample(orders):
    return orders.table.scan().to_arrow().take(list(range(7, ORDERS, 997))).to_pylist()


@pytest.fixture
def things(catalog):
    """Three files whose bounds prune nothing, and an index of several leaves."""
    subject = Subject.of(catalog, *(numbered(range(n, 90, 3), "int32") for n in range(3)))
    subject.create("by_id", "id", *sizes(16, 4))
    return subject


@pytest.mark.parametrize("key", KEYS)
def test_indexes_on_orders_conform(orders, key):
    assert orders.check_format(f"by_{key}") == f"{ORDERS} entries in 1 leaves conform"


@pytest.mark.parametrize("key", KEYS)
def test_lookups_in_orders(orders, sample, key):
    orders.check_lookups(key, f"by_{key}", [KEYS[key]])
    values = {row[key] for row in sample}
    with orders.opened() as table, prepared.Lookup(table, [key]) as lookup:
        found, _ = lookup.run([(value,) for value in values])
    assert bag(found.to_pylist()) == bag(orders.table.scan(In(key, values)).to_arrow().to_pylist())


def test_the_table_is_untouched(orders):
    after = files_under(orders.folder)
    assert {path: after[path] for path in after if "_index" not in path.parts} == orders.before
    reloaded = orders.table.catalog.load_table(orders_table.NAME)
    assert reloaded.metadata_location == orders.table.metadata_location


@pytest.mark.parametrize("key", ["order_id", "trace_id"])
def test_the_command_reads_one_leaf_and_one_file(orders, sample, key):
    word = f"{key}={sample[3][key]}"
    used, scanned = orders.stats(word), orders.stats(word, "--no-index")
    counts = ["rows", "leaves_read", "data_files_read", "row_groups_read", "uncovered_files"]
    assert [used[name] for name in counts] == [1, 1, 1, 1, 0]
    assert used["bytes_read"] < scanned["bytes_read"] / 2
    assert orders.stats(f"{key}={KEYS[key]}")["data_files_read"] == 0
    assert f"index by_{key}: used: it covers" in orders.lookup(word, "--explain").stdout


def test_a_row_of_a_large_file_costs_a_page_of_each_column(catalog):
    """PyIceberg writes no page index, so it is the index that knows where the pages lie."""
    rows = pa.concat_tables(orders_table.batches(150_000))
    layout = {"row-group-limit": "60000", "page-size-bytes": "9000", "dict-size-bytes": "1000"}
    layout["page-row-limit"] = "500"
    properties = {f"write.parquet.{name}": value for name, value in layout.items()}
    things = Subject.of(catalog, rows, properties=properties)
    (path,) = things.data_files()
    wanted = rows.take([0, 1999, 2000, 59_999, 60_000, 111_111, 149_999]).to_pylist()
    for key in ("order_id", "trace_id"):
        things.create(key, key, "--property=icepin.leaf-entries=100000")
        things.check_prepared([key], key, [(row[key],) for row in wanted], [[r] for r in wanted])
        used = things.stats(f"{key}={wanted[5][key]}")
        assert (used["rows"], used["leaves_read"], used["row_groups_read"]) == (1, 1, 1)
        assert used["bytes_read"] < path.stat().st_size / 20
        assert used["requests"] < 50


def test_the_index_alone_tells_where_a_row_is(orders, sample):
    keys = [(row["order_id"],) for row in sample]
    columns = ["_pos", "order_id", "_file"]
    with orders.opened() as table, prepared.Lookup(table, ["order_id"], columns) as lookup:
        found, numbers = lookup.run(keys)
        cold = lookup.stats()
        assert lookup.run(keys)[0].equals(found)
        assert lookup.stats() == cold | {"rows": 2 * len(keys)}
        assert lookup.run([])[0].num_rows == 0
    assert (cold["leaves_read"], cold["data_files_read"]) == (1, 0)
    assert sorted(numbers) == list(range(len(keys)))
    for number, place in zip(numbers, found.to_pylist(), strict=True):
        stored = pq.read_table(local(place["_file"])).slice(place["_pos"], 1)
        assert stored.to_pylist() == [sample[number]]
        assert place["order_id"] == sample[number]["order_id"]


def test_filters_and_limits_apply_to_what_an_index_finds(things):
    assert things.rows("id=4", "id=5", "--where", "note != 'note 4'", "--columns=id") == [{"id": 5}]
    assert things.rows("id=4", "note=note 5") == []
    assert things.lookup("id=4", "id=5", "id=999", "--count").stdout == "2\n"
    assert len(things.rows("id=4", "id=5", "--limit=1")) == 1
    assert things.rows("id=4", "--max-scan-bytes=0") == [{"id": 4, "note": "note 4"}]
    scanning = ["scan", *things.arguments, "--where"]
    assert support.stats(*scanning, "id = 4 OR id IN (5, 6)")["index"] == "by_id"
    assert support.stats(*scanning, "id = 4 OR note = 'note 5'")["rows"] == 2
    things.check_lookups("note,id", "by_id", [("note 4", 5), (None, 4), ("note 4", None)])


def test_the_index_that_fits_best_is_chosen(things):
    things.create("both", "id,note")
    things.create("by_note", "note")
    assert things.stats("id=4", "--columns=id")["index"] == "by_id"
    assert things.stats("id=4")["index"] == "both"  # It holds all the columns.
    assert things.stats("note=note 4", "id=4")["index"] == "both"
    assert things.stats("id=4", "--index=both")["index"] == "both"
    assert "'note', which its key" in things.lookup("id=4", "--index=by_note", status=1).stderr
    assert "did you mean 'by_id'" in things.lookup("id=4", "--index=by_di", status=1).stderr

    things.table.append(numbered([100], "int32"))
    things.create("later", "id")
    assert things.stats("id=100")["index"] == "later"
    things.table.append(numbered([101], "int32"))
    assert things.stats("id=100")["index"] == "later"


def chosen(things, key, columns=()):
    with things.opened() as table, prepared.Lookup(table, key, columns) as lookup:
        assert lookup.run([{"id": (4,), "note,id": ("note 4", 4)}[",".join(key)]])[0].num_rows == 1
        return lookup.stats()["index"]


def test_a_prepared_lookup_takes_the_cheapest_index(things):
    things.create("both", "id,note")
    things.create("a_curve", "id,note", "--transform=hilbert")
    assert chosen(things, ["id"], ["id"]) == "by_id"
    assert chosen(things, ["id"]) == "both"  # It holds all the columns, and can be probed.
    things.table.append(numbered([100], "int32"))
    things.create("later", "id")
    assert chosen(things, ["id"]) == "later"
    assert chosen(things, ["note", "id"]) == "both"  # A probe beats a fresher search.


def test_a_prepared_lookup_weighs_all_indexes_but_opens_one(things):
    for number in range(17):
        things.create(f"a{number}", "id,note")
    for path in things.folder.glob("_index/*/a[0-9]*/*/*.parquet"):
        path.unlink()
    assert path.name
    with warnings.catch_warnings(action="error"):
        found = icepin.open(things.table.metadata_location).lookup({"id": 4}, ["id"])
        assert found.to_arrow().to_pylist() == [{"id": 4}]
    assert found.stats.index == "by_id"


def test_the_scan_limit_blames_an_index_that_covers_none_of_the_files(things):
    things.table.append(numbered([100, 102], "int32"))
    refused = things.lookup("id=102", "--max-scan-bytes=1", status=3).stderr
    assert "its index does not cover the newer data files" in refused


def test_a_delete_does_not_call_a_damaged_index_missing(things, tmp_path):
    for path in things.folder.glob("_index/*/by_id/*/leaf-*"):
        path.unlink()
    (tmp_path / "keys.txt").write_text("4\n")
    keys = ["--keys-from", tmp_path / "keys.txt", "--key=id", "--dry-run"]
    said = support.run("table", "delete", *things.arguments, *keys).stderr
    assert "the index 'by_id' cannot be used" in said
    assert "no index of" not in said


def test_a_named_index_is_no_obstacle_to_a_key_that_matches_nothing(things):
    assert things.rows("id=4", "--where", "id = 5", "--index=by_id") == []
    assert things.rows("id=4", "--where", "note = NULL", "--index=by_id") == []
    assert "no index 'x'" in things.lookup("id=4", "--where=id=NULL", "--index=x", status=1).stderr


def test_a_failed_run_does_not_spoil_the_next(things):
    with things.opened() as table, prepared.Lookup(table, ["id"]) as lookup:
        for key in (2**31, "four"):
            with pytest.raises(c_api.LibraryError, match=f"column 'id': .*{key}"):
                lookup.run([(4,), (key,)])
        assert lookup.run([("4",)])[0].to_pylist() == [{"id": 4, "note": "note 4"}]


def test_after_an_append(things):
    things.table.append(numbered([4, 100], "int32"))
    things.check_lookups("id", "by_id", [99])
    assert things.stats("id=4")["uncovered_files"] == 1
    assert (things.show("by_id")["covered-files"], things.show("by_id")["table-files"]) == (3, 4)
    assert "does not cover" in things.lookup("id=4", "--max-scan-bytes=0", status=3).stderr


def test_after_a_delete(things):
    things.table.delete(In("id", [4, 7]))
    things.check_lookups("id", "by_id", [4, 7])
    things.table.delete()
    assert things.rows("id=5") == []


def test_after_an_overwrite(things):
    changed = pa.table({"id": pa.array([4], "int32"), "note": ["changed"]})
    things.table.overwrite(changed, EqualTo("id", 4))
    things.check_lookups("id", "by_id")
    things.table.overwrite(numbered([5, 200], "int32"))
    things.check_lookups("id", None, [4, 6])  # The index covers no file now.


def test_after_a_rollback(things):
    first, _, indexed = (snapshot.snapshot_id for snapshot in things.table.snapshots())
    things.table.delete(LessThan("id", 10))
    assert things.rows("id=4", "--snapshot", indexed) == [{"id": 4, "note": "note 4"}]
    things.table.manage_snapshots().rollback_to_snapshot(first).commit()
    things.check_lookups("id", "by_id", [4, 5])
    things.table.append(numbered([5, 4], "int32"))
    things.check_lookups("id", "by_id", [7])


def test_after_the_source_snapshot_has_expired(things):
    indexed = things.table.current_snapshot().snapshot_id
    things.table.append(numbered([4], "int32"))
    things.table.maintenance.expire_snapshots().by_id(indexed).commit()
    things.check_lookups("id", "by_id")


def test_after_the_columns_have_swapped_names(things):
    for old, new in [("id", "spare"), ("note", "id"), ("spare", "note")]:
        things.table.update_schema().rename_column(old, new).commit()
    assert things.show("by_id")["key-columns"] == ["note"]
    things.check_lookups("note", "by_id")
    things.check_lookups("id", None)


def test_after_the_table_is_renamed(things, catalog):
    Subject(catalog.rename_table("shop.things", "shop.others")).check_lookups("id", "by_id")


def test_after_the_key_is_dropped_and_added_again(things):
    things.table.update_schema().delete_column("id").commit()
    things.table.update_schema().add_column("id", LongType()).commit()
    things.table.append(numbered([4]))
    things.check_lookups("id", None, [5])
    assert "not in the table's schema" in things.show("by_id")["unusable"]


def test_a_key_that_older_files_lack(things):
    things.table.update_schema().add_column("tag", StringType()).commit()
    things.table.append(numbered([1, 2], "int32").append_column("tag", [["a", None]]))
    things.create("by_tag", "tag")
    assert things.check_format("by_tag").startswith("92 entries")
    things.check_lookups("tag", "by_tag", [""])


@pytest.mark.parametrize(
    ("narrow", "wide", "promoted", "beyond"),
    [
        (pa.int32(), pa.int64(), LongType(), 2**32 + 4),
        (pa.float32(), pa.float64(), DoubleType(), 4 + 2**-40),
        (pa.decimal128(12, 2), pa.decimal128(30, 2), DecimalType(30, 2), 2**60),
    ],
    ids=str,
)
@pytest.mark.parametrize("key", ["id", "id,note"])
def test_after_a_promotion(catalog, narrow, wide, promoted, beyond, key):
    things = Subject.of(catalog, numbered(range(-40, 40), narrow))
    before = things.table.current_snapshot().snapshot_id
    things.create("narrow", key, *sizes(16, 4))
    things.table.update_schema().update_column("id", promoted).commit()
    things.check_lookups("id", "narrow", [beyond])
    things.table.append(numbered([beyond, 4], wide))
    things.check_lookups("id", "narrow")

    things.create("wide", key)
    assert things.stats("id=4")["index"] == "wide"
    then = things.stats("id=4", "--snapshot", before)
    assert (then["index"], then["rows"]) == ("narrow", 1)


def test_a_partitioned_table(catalog):
    rows = pa.table({"id": range(60), "part": [None, "a", "b"] * 20})
    things = Subject(catalog.create_table("shop.things", rows.schema))
    things.table.update_spec().add_identity("part").commit()
    things.table.append(rows)
    for key in ("id", "part"):
        things.create(key, key)
        things.check_format(key)
        things.check_lookups(key, key)
    assert things.lookup("part=a", "--count").stdout == "20\n"


def test_an_index_of_a_table_with_no_rows(catalog):
    things = Subject(catalog.create_table("shop.things", numbered([1]).schema))
    things.create("unborn", "id")
    assert things.rows("id=1") == []
    things.table.append(numbered([1, 2]))
    things.check_lookups("id", None)
    things.create("young", "note")
    assert things.stats("id=1", "note=note 1")["index"] == "young"
    things.table.delete()
    things.create("emptied", "id")
    assert things.check_format("emptied") == "0 entries in 0 leaves conform"
    things.table.append(numbered([2, 3]))
    things.check_lookups("id", None, [1])


@pytest.mark.parametrize(
    ("folder", "key"),
    [
        ("iceberg-cxx/granular_deletes", "c1"),
        ("iceberg-cxx/dangling_deletes", "c1"),
        ("iceberg-cxx/deletion_vectors", "c1"),
        ("duckdb-iceberg/equality_deletes", "id"),
        ("duckdb-iceberg/equality_deletes_partitioned", "name"),
    ],
)
def test_an_index_of_any_snapshot_serves_every_other(tmp_path, folder, key):
    """PyIceberg writes no delete files, so these tables are those of other engines."""
    tables = support.shared("data/iceberg")
    (known,) = (
        t for t in json.loads((tables / "expected.json").read_text()) if t["table"] == folder
    )
    shutil.copytree(tables / folder, tmp_path / "table", copy_function=shutil.copyfile)
    (tmp_path / "table").chmod(0o755)
    source = tmp_path / "table" / (tables / known["metadata"]).relative_to(tables / folder)
    metadata = json.loads(source.read_text())
    snapshots = [
        each["snapshot-id"]
        for each in metadata["snapshots"]
        if source.with_name(each["manifest-list"].split("/")[-1]).exists()
    ]
    live = {each: support.rows("scan", source, "--snapshot", each) for each in snapshots}
    assert len(live[metadata["current-snapshot-id"]]) == known["rows"]
    keys = list({(row[key],) for rows in live.values() for row in rows})
    for number, built in enumerate(snapshots):
        with prepared.open_table(source, snapshot_id=built) as table:
            prepared.create_index(table, f"i{number}", [key])
        for read in snapshots:
            with (
                prepared.open_table(source, snapshot_id=read) as table,
                prepared.Lookup(table, [key], index=f"i{number}") as lookup,
            ):
                lines = c_api.output(lookup.run(keys)[0], "jsonl").splitlines()
            assert bag(map(json.loads, lines)) == bag(r for r in live[read] if r[key] is not None)
