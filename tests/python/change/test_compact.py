"""Compaction, read back by PyIceberg and PyArrow."""

import json
import math
import random
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.table.sorting import NullOrder
from pyiceberg.transforms import IdentityTransform, TruncateTransform

import icepin
import support
from support.catalog_contract import files
from support.change_model import NAME, OLD, SCHEMA, Model, rows_of, without
from support.random_histories import ModelTable
from support.table_writing import field

pytestmark = pytest.mark.filterwarnings("ignore:no index of")
both_versions = pytest.mark.parametrize("version", [2, 3])


@pytest.fixture
def data_files(catalog):
    return lambda: [task.file for task in catalog.load_table(NAME).scan().plan_files()]


def stored(file):
    return pq.ParquetFile(file.file_path.removeprefix("file://")).read()


@both_versions
def test_files_are_packed_and_deletes_applied(table, catalog, notes, data_files):
    table.upsert(rows_of([1, 15], "new"), "id")
    table.delete("id = 7")
    report = table.compact()
    assert (report.data_files_removed, report.delete_files_removed) == (3, 2)
    assert (report.commits, report.data_files_added, report.rows_written) == (1, 1, 19)
    assert notes() == without(OLD, 7) | {1: "new", 15: "new"}
    summary = catalog.load_table(NAME).current_snapshot().summary
    assert (summary.operation.value, summary["total-delete-files"]) == ("replace", "0")
    (file,) = data_files()
    assert report.bytes_added == file.file_size_in_bytes
    assert stored(file)["id"].to_pylist() == [*without(OLD, 1, 7, 15), 1, 15]
    index = table.index("by_id")
    assert (report.indexes_refreshed, index.covered_files, index.table_files) == (1, 1, 1)
    table.verify_index("by_id")
    assert table.compact().snapshot_id is None


@both_versions
@pytest.mark.parametrize("partition_by", [None, "region, bucket(2, id)"])
def test_random_sequences(catalog, ours, version, partition_by):
    table = ours.create_table(
        NAME, schema=SCHEMA, partition_by=partition_by, format_version=version
    )
    model = Model(table, ("shop", "id"), random.Random(f"{version} {partition_by}"))
    for _ in model.take_steps(14):
        if model.rng.random() < 0.5:
            table.compact(sort_by=model.rng.choice(((), "version desc")))
            assert not any(it.delete_files for it in catalog.load_table(NAME).scan().plan_files())
            model.check(catalog.load_table(NAME).scan().to_arrow())
            model.check(pa.table(table.scan()))


@pytest.mark.parametrize("version", [3])
def test_rows_keep_their_ids_and_the_time_of_their_last_change(table, data_files):
    table.upsert(rows_of([3, 30], "new"), "id")
    expected = {id_: (id_, 1 + id_ // 10) for id_ in range(20)} | {3: (3, 3), 30: (21, 3)}
    for order in ((), "id desc"):
        table.compact(sort_by=order)
        rows = stored(*data_files()).to_pylist()
        assert {it["id"]: (it["_row_id"], it["_last_updated_sequence_number"]) for it in rows} == (
            expected
        )


def test_a_filter_chooses_files_and_loses_no_row(ours, notes, data_files):
    table = ours.create_table(NAME, schema=rows_of([0], "").schema, partition_by="note")
    for id_ in range(8):
        table.append(rows_of([id_, id_ + 10], "ab"[id_ % 2]))
    before = notes()
    assert table.compact("note = 'a' AND id IN (14, 16) AND id > 10").data_files_removed == 2
    assert table.compact("note = 'b'").data_files_removed == 4
    assert (notes(), len(data_files())) == (before, 4)


def test_groups_commit_one_by_one(ours, catalog, notes):
    properties = {"icepin.compact.group-size-bytes": 1}
    table = ours.create_table(NAME, rows_of([0], "a"), partition_by="note", properties=properties)
    for id_ in range(1, 7):
        table.append(rows_of([id_], "abc"[id_ % 3]))
    before, planned = notes(), table.compact(dry_run=True)
    assert len(catalog.load_table(NAME).snapshots()) == 7
    assert table.compact().commits == planned.commits > 2
    assert notes() == before


@pytest.mark.parametrize("target", [20_000, 300_000])
def test_files_come_near_the_target_and_are_then_left_alone(ours, data_files, target):
    rng = random.Random(target)
    table = ours.create_table(NAME, schema=rows_of([0], "").schema)
    for start in range(0, 120_000, 2000):
        notes = [f"a note that compresses well, number {rng.getrandbits(24)}" for _ in range(2000)]
        table.append(pa.table({"id": range(start, start + 2000), "note": notes}))
    table.set_properties({"write.target-file-size-bytes": target})
    table.compact(sort_by="id")
    sizes = sorted(file.file_size_in_bytes for file in data_files())
    assert 0.75 * target <= sizes[1] <= sizes[-1] <= 1.5 * target
    assert table.compact().commits == 0


def sort_key(value, descends, nulls_first):
    if value is None:
        return (-1 if nulls_first else 1,)
    if isinstance(value, str):
        value = (*value.encode(), -1)
    else:
        value = (1, 0) if math.isnan(value) else (0, value, math.copysign(1, value))
    return (0, *(-it if descends else it for it in value))


ORDERS = {
    "word": [("word", False, True)],
    "word DESC, ratio": [("word", True, False), ("ratio", False, True)],
    "ratio desc nulls first, word asc nulls last": [("ratio", True, True), ("word", False, False)],
}


@pytest.mark.parametrize("memory", [None, 1 << 20])
@pytest.mark.parametrize("order", ORDERS)
def test_a_sort_is_right_and_stable_whether_or_not_it_spills(ours, data_files, order, memory):
    rng, count = random.Random(order), 30_000
    words = [None, "", "a", "a\0", "ab", "é", "a long common start 1", "a long common start 2"]
    ratios = [None, math.nan, -math.inf, -1.5, -0.0, 0.0, 2.0, math.inf]
    rows = pa.table(
        {
            "id": range(count),
            "word": rng.choices(words, k=count),
            "ratio": rng.choices(ratios, k=count),
            "tags": [[str(it)] * (it % 3) for it in range(count)],
        }
    )
    ours.create_table(NAME, rows).compact(sort_by=order.split(","), memory=memory)
    expected = sorted(
        rows.to_pylist(), key=lambda it: [sort_key(it[name], *how) for name, *how in ORDERS[order]]
    )
    (file,) = data_files()
    assert repr(stored(file).to_pylist()) == repr(expected)
    assert not file.sort_order_id


def test_the_tables_own_order_is_followed_and_recorded(table, catalog, data_files):
    table.upsert(rows_of([4, 12], "new"), "id")
    with catalog.load_table(NAME).update_sort_order() as order:
        order.desc("id", TruncateTransform(10), NullOrder.NULLS_LAST)
        order.asc("note", IdentityTransform(), NullOrder.NULLS_FIRST)
    table.compact()
    (file,) = data_files()
    assert file.sort_order_id == catalog.load_table(NAME).sort_order().order_id == 1
    ids = stored(file)["id"].to_pylist()
    assert ids == [12, 10, 11, *range(13, 20), 4, 0, 1, 2, 3, *range(5, 10)]


@pytest.mark.parametrize("order", [(), "id desc"])
def test_files_of_an_older_spec_are_divided_anew(table, catalog, notes, data_files, order):
    table.upsert(rows_of([4], "new"), "id")
    catalog.load_table(NAME).update_spec().add_identity("note").commit()
    table.compact(sort_by=order)
    assert notes() == OLD | {4: "new"}
    assert sorted((it.partition[0], it.record_count) for it in data_files()) == [
        ("new", 1),
        ("old", 19),
    ]


@pytest.mark.parametrize("order", [(), "id desc"])
def test_dividing_rows_among_many_partitions_makes_one_file_for_each(ours, catalog, order):
    ids = range(20_000)
    rows = pa.table({"id": ids, "shop": [it % 150 for it in ids], "note": ["x" * 40] * len(ids)})
    table = ours.create_table(NAME, rows[:10_000])
    table.append(rows[10_000:])
    catalog.load_table(NAME).update_spec().add_identity("shop").commit()
    assert table.compact(sort_by=order, memory=1 << 20).data_files_added == 150
    found = catalog.load_table(NAME).scan("shop = 7").to_arrow()["id"].to_pylist()
    assert found == sorted(ids[7::150], reverse=bool(order))


def test_delete_files_go_once_no_data_file_needs_them(ours, tmp_path):
    model, key = ModelTable(tmp_path / "model"), field(1, "id", "long")
    model.evolve(key)
    gone, low, high = (model.data([(it,), (it + 1,)]) for it in (0, 10, 20))
    model.commit(gone, low, high)
    model.commit(
        model.position_deletes((gone, [0])),
        model.position_deletes((low, [0]), (high, [1])),
        model.equality_deletes([key], [(1,)]),
    )
    model.heads["main"] = model.commit(remove=[gone])
    model.save()
    ours.register_table(NAME, model.metadata_path)
    table = ours.open_table(NAME)
    assert table.compact().delete_files_removed == 3
    assert sorted(pa.table(table.scan())["id"].to_pylist()) == [11, 20]


def test_a_delete_file_without_its_data_file_is_worth_a_commit(ours, tmp_path):
    model = ModelTable(tmp_path / "model")
    model.evolve(field(1, "id", "long"))
    gone = model.data([(0,), (1,)])
    model.commit(gone, model.position_deletes((gone, [0])))
    model.heads["main"] = model.commit(model.data([(5,)]), remove=[gone])
    model.save()
    ours.register_table(NAME, model.metadata_path)
    report = ours.open_table(NAME).compact()
    assert (report.commits, report.delete_files_removed, report.data_files_removed) == (1, 1, 0)


def test_a_file_with_more_rows_than_its_manifest_says_is_not_compacted(ours, tmp_path):
    model = ModelTable(tmp_path / "model")
    model.evolve(field(1, "id", "long"))
    lying = model.data([(0,), (1,)]) | {"record_count": 1}
    model.heads["main"] = model.commit(lying, model.data([(2,)]))
    model.save()
    ours.register_table(NAME, model.metadata_path)
    with pytest.raises(icepin.Error, match="has 2 rows, but its manifest says 1"):
        ours.open_table(NAME).compact()


def test_an_empty_table_has_nothing_to_compact(ours):
    assert ours.create_table(NAME, schema=SCHEMA).compact(sort_by="id").commits == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sort_by": "nothing"}, "cannot sort by 'nothing'"),
        ({"sort_by": "tags desc"}, "cannot sort by 'tags desc': column 'tags'"),
        ({"sort_by": "id sideways"}, "cannot sort by 'id sideways'"),
        ({"where": "nothing = 1"}, "'nothing'"),
    ],
)
def test_bad_options_are_refused(ours, options, message):
    with pytest.raises(icepin.InvalidArgumentError, match=message):
        ours.create_table(NAME, schema=SCHEMA).compact(**options)


def test_the_command(table, catalog, catalog_uri, notes, tmp_path):
    def compact(*arguments):
        return support.run("table", "compact", NAME, *arguments, f"--catalog={catalog_uri}")

    table.delete("id = 3")
    catalog.load_table(NAME).manage_snapshots().create_branch(
        table.info().snapshot_id, "side"
    ).commit()
    before = files(tmp_path / "shop")
    assert "Would replace 2 data files and 1 delete file" in compact("--dry-run").stderr
    assert files(tmp_path / "shop") == before
    report = json.loads(compact("--ref=side", "--memory=64M", "--format=json").stdout)
    assert report["snapshot-id"] == catalog.load_table(NAME).refs()["side"].snapshot_id
    assert "with 1 data file" in compact("--sort-by", "note, id desc", "--where=id > 0").stderr
    assert "has nothing to compact" in compact().stderr
    assert notes() == notes("side") == without(OLD, 3)


@pytest.mark.parametrize("upkeep", [lambda it: it.compact(), lambda it: it.erase("id = 1")])
def test_a_feeds_offset_outlasts_upkeep_and_expiry(table, catalog, upkeep):
    table.upsert(rows_of([1], "new"), "id", snapshot_properties={"feed.lsn": 7})
    table.upsert(rows_of([2], "new"), "id", snapshot_properties={"feed.lsn": 8})
    catalog.load_table(NAME).append(rows_of([30], "new"), snapshot_properties={"job": "theirs"})
    upkeep(table)
    table.expire(older_than=timedelta(0))
    (snapshot,) = catalog.load_table(NAME).snapshots()
    assert (snapshot.summary["feed.lsn"], snapshot.summary["job"]) == ("8", None)
    assert table.info().snapshot_properties["feed.lsn"] == "8"
