"""Upserts and deletes, read back by PyIceberg and held to a dictionary."""

import json
import random
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from support.catalog_contract import files
from support.change_model import (
    NAME,
    OLD,
    SCHEMA,
    SECRET,
    Model,
    holds_secret,
    named_files,
    rows_of,
    without,
)
from support.random_histories import ID, RATIO, SERIAL, SHOP, WORD, ModelTable
from support.table_writing import FILE_PATH_ID, POSITION_DELETES, POSITION_ID, field

pytestmark = pytest.mark.filterwarnings("ignore:no index of")


both_versions = pytest.mark.parametrize("version", [2, 3])


@both_versions
@pytest.mark.parametrize("partition_by", [None, "region, bucket(2, id)"])
@pytest.mark.parametrize(
    "key", [support.slow(("id",)), ("shop", "id")], ids=["simple", "composite"]
)
def test_random_sequences(catalog, ours, version, partition_by, key):
    table = ours.create_table(
        NAME, schema=SCHEMA, partition_by=partition_by, format_version=version
    )
    model = Model(table, key, random.Random(f"{version} {partition_by} {key}"))
    for _ in model.take_steps(25):
        model.check(catalog.load_table(NAME).scan().to_arrow())
        model.check(pa.table(table.scan()))
    assert model.seen >= {"index", "scan", "replaced", "erased"}


@pytest.mark.parametrize("seed", range(8))
def test_converting_the_deletes_of_random_histories(catalog, ours, tmp_path, seed):
    rng, model = random.Random(seed), ModelTable(tmp_path / "model")

    def delete_equal(*arguments):
        return ModelTable.delete_equal(*arguments, rng.choice(([ID], [SHOP, WORD], [RATIO])))

    changes = [delete_equal, ModelTable.append, ModelTable.delete_positions, ModelTable.compact]
    for step, change in enumerate([ModelTable.load, *rng.choices(changes, k=8), delete_equal]):
        model.change_rows(change, rng, "main")
        if step == seed and seed % 2:
            model.upgrade(rng)
    ours.register_table(NAME, model.metadata_path)
    table = ours.open_table(NAME)
    assert table.convert_deletes().delete_files_removed > 0
    expected = sorted(row[SERIAL] for row in model.states[model.heads["main"]].rows.values())
    for found in (catalog.load_table(NAME).scan().to_arrow(), pa.table(table.scan())):
        assert sorted(found["serial"].to_pylist()) == expected


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"id": [1, None], "note": ["a", "b"]}, {}, "row 2: the key 'id' is null"),
        ({"id": [7, 8, 7], "note": ["a"] * 3}, {}, "rows 1 and 3 both have the key id=7"),
        ({"id": [1]}, {}, "'note'"),
        ({"note": ["a"]}, {}, "'id'"),
        ({"id": [1], "note": ["a"], "more": [1]}, {}, "'more'"),
        ({"id": [1, 2.5], "note": ["a", "b"]}, {}, "row 2: the key 'id'"),
        ({"id": [1], "note": [1]}, {}, "'note'"),
        ({"id": [1, 1], "note": ["a", None]}, {"order_by": "note"}, "row 2: 'note' is null"),
        ({"id": [1], "note": ["a"]}, {"order_by": "when"}, "'when'"),
        ({"id": [1], "note": ["a"]}, {"delete_marker": "note"}, "give the value that marks"),
    ],
)
def test_bad_rows_are_refused_before_anything_is_written(
    table, tmp_path, columns, options, message
):
    before = files(tmp_path)
    with pytest.raises(icepin.Error, match=re.escape(message)):
        table.upsert(pa.table(columns), "id", **options)
    assert files(tmp_path) == before


def test_text_is_the_key_that_it_is_stored_as(ours, catalog):
    table = ours.create_table(NAME, pa.table({"id": [b"ab", b"\xab"], "note": ["old", "other"]}))
    table.upsert(pa.table({"id": ["ab"], "note": ["new"]}), "id")
    found = catalog.load_table(NAME).scan().to_arrow().sort_by("id").to_pydict()
    assert found == {"id": [b"ab", b"\xab"], "note": ["new", "other"]}


def test_bad_deletes_are_refused(table, notes):
    for arguments in ({}, {"where": " "}):
        with pytest.raises(icepin.InvalidArgumentError, match="needs a filter or keys"):
            table.delete(**arguments)
    with pytest.raises(icepin.InvalidArgumentError, match="row 2: the key 'id' is null"):
        table.delete(keys={"id": [1, None]})
    assert notes() == OLD


def test_version_1_is_refused(catalog, ours):
    rows = rows_of([1], "a")
    catalog.create_table(NAME, rows.schema, properties={"format-version": "1"}).append(rows)
    table = ours.open_table(NAME)
    for change in (
        lambda: table.upsert(rows, "id"),
        lambda: table.delete("id = 1"),
        table.convert_deletes,
    ):
        with pytest.raises(icepin.UnsupportedError, match="version 1"):
            change()


def test_a_scan_for_want_of_an_index_is_told(table):
    assert table.upsert(rows_of([3], "new"), "id").index == "by_id"
    with pytest.warns(Warning, match="no index of shop.things starts with 'note'"):
        report = table.upsert(rows_of([4], "new"), "note")
    assert (report.index, report.rows_removed) == (None, 1)


def test_files_without_a_match_are_not_opened(ours, catalog, notes):
    table = ours.create_table(NAME, rows_of(range(0, 20, 2), "old"))
    (even,) = (task.file.file_path for task in catalog.load_table(NAME).scan().plan_files())
    table.append(rows_of(range(1, 20, 2), "old"))
    table.create_index("by_id", "id")
    path = Path(even.removeprefix("file://"))
    hidden = path.rename(path.with_suffix(".hidden"))
    ours.open_table(NAME).upsert(rows_of([5, 30], "new"), "id")
    hidden.rename(path)
    assert notes() == OLD | {5: "new", 30: "new"}


@both_versions
def test_a_dry_run_counts_and_writes_nothing(table, tmp_path):
    before = files(tmp_path)
    upsert = table.upsert(rows_of([1, 11, 21], "new"), "id", dry_run=True)
    assert (upsert.snapshot_id, upsert.rows_added, upsert.rows_removed) == (None, 3, 2)
    erasure = table.delete("id < 3", rewrite=True, dry_run=True)
    assert (erasure.snapshot_id, erasure.rows_removed, erasure.data_files_removed) == (None, 3, 1)
    assert files(tmp_path) == before


def test_an_offset_is_stored_with_its_rows_or_alone(table, catalog):
    assert table.delete("id = 99").snapshot_id is None
    for offset, rows in enumerate([rows_of([1], "new"), rows_of([1], "new").slice(0, 0)]):
        report = table.upsert(rows, "id", snapshot_properties={"offset": offset})
        snapshot = catalog.load_table(NAME).current_snapshot()
        assert (snapshot.snapshot_id, snapshot.summary["offset"]) == (
            report.snapshot_id,
            str(offset),
        )


def test_a_branch_is_changed_alone(table, catalog, ours, command, notes):
    catalog.load_table(NAME).manage_snapshots().create_branch(table.snapshot_id, "work").commit()
    icepin.open(NAME, catalog=ours, ref="work").upsert(rows_of([1], "new"), "id")
    command("delete", "--where=id = 2", "--ref=work")
    assert (notes(), notes("work")) == (OLD, without(OLD, 2) | {1: "new"})


@both_versions
def test_a_file_has_one_delete_file_and_goes_with_its_last_row(table, catalog, notes):
    def totals():
        summary = catalog.load_table(NAME).current_snapshot().summary
        return [int(summary[f"total-{it}"]) for it in ("data-files", "delete-files", "records")]

    for id_ in range(9):
        table.delete(f"id = {id_}")
        assert totals() == [2, 1, 20]
    table.delete("id = 9")
    assert (totals(), notes()) == ([1, 0, 10], without(OLD, *range(10)))


def test_vectors_with_sparse_dense_and_full_containers(ours, catalog):
    ids = range(140_000)
    table = ours.create_table(NAME, pa.table({"id": ids}), format_version=3)
    left = set(ids)
    for gone in (range(0, 8192, 2), [1, *range(1 << 16, 2 << 16), ids[-1]]):
        table.delete(keys={"id": list(gone)})
        left -= set(gone)
        assert catalog.load_table(NAME).scan().to_arrow()["id"].to_pylist() == sorted(left)


@both_versions
def test_erasure_names_every_file_that_still_holds_a_value(table, catalog, tmp_path):
    table.upsert(rows_of([3], "secret"), "id")
    table.append(rows_of([30, 31], "secret"))
    table.create_index("with_note", "id", include=["note"])
    table.delete("id = 30")
    table.refresh_index("by_id")
    report = table.delete(keys={"id": [3, 30]}, rewrite=True)
    assert (report.rows_removed, report.masked_rows_erased) == (1, 2)
    places = [remnant.place.removeprefix("file://") for remnant in report.remnants]
    holders = [
        str(path)
        for path in tmp_path.rglob("*.parquet")
        if "id" in pq.read_schema(path).names and {3, 30} & {*pq.read_table(path)["id"].to_pylist()}
    ]
    assert len(holders) >= 5
    assert [path for path in holders if not path.startswith(tuple(places))] == []
    live = [task.file.file_path for task in catalog.load_table(NAME).scan().plan_files()]
    assert not {path.removeprefix("file://") for path in live} & set(holders)
    assert {remnant.kind for remnant in report.remnants} >= {"snapshots", "manifests", "index"}


def outlasting_expiry(table):
    """The files of the current snapshot."""
    snapshot = table.current_snapshot()
    yield snapshot.manifest_list
    for manifest in snapshot.manifests(table.io):
        yield manifest.manifest_path
        yield from (entry.data_file.file_path for entry in manifest.fetch_manifest_entry(table.io))


@both_versions
@pytest.mark.parametrize("partition_by", [None, "note"])
@pytest.mark.parametrize("deleted_before", [False, True])
def test_erasing_again_clears_the_manifests(
    ours, catalog, notes, version, partition_by, deleted_before
):
    properties = {"commit.manifest.min-count-to-merge": 2}
    options = {"partition_by": partition_by, "format_version": version, "properties": properties}
    table = ours.create_table(NAME, rows_of([1], SECRET), **options)
    table.append(rows_of([2], "kept"))
    if deleted_before:
        table.delete("id = 1")
    else:
        remnants = table.delete("id = 1", rewrite=True).remnants
        assert "same delete again" in {it.kind: it.remedy for it in remnants}["manifests"]
    assert any(map(holds_secret, outlasting_expiry(catalog.load_table(NAME))))

    remnants = table.delete("id = 1", rewrite=True).remnants
    assert [it.place for it in remnants] == ["3 older snapshots of the table"]
    assert not any(map(holds_secret, outlasting_expiry(catalog.load_table(NAME))))
    assert catalog.load_table(NAME).current_snapshot().summary.operation.value == "replace"
    assert (table.delete("id = 1", rewrite=True).snapshot_id, notes()) == (None, {2: "kept"})


def test_erasure_tells_what_keeps_snapshots_from_expiring(ours):
    table = ours.create_table(NAME, rows_of([1], SECRET), properties={"gc.enabled": "false"})
    remedies = {it.kind: it.remedy for it in table.delete("id = 1", rewrite=True).remnants}
    assert list(remedies) == ["manifests", "data-file", "snapshots"]
    assert remedies["snapshots"].startswith("set gc.enabled to true")


def test_the_remedy_clears_an_index(table):
    table.append(rows_of([30], SECRET))
    table.drop_index("by_id")
    table.create_index("by_note", "note")
    table.append(rows_of([31], "later"))
    table.refresh_index("by_note", mode="fold")
    (index,) = (it for it in table.delete("id = 30", rewrite=True).remnants if it.kind == "index")

    def holders():
        paths = Path(index.place.removeprefix("file://")).rglob("*.*")
        return [path for path in paths if holds_secret(str(path))]

    assert holders()
    for call in re.findall(r"Table\.\w+\(.*?\)", index.remedy):
        eval(call.replace("Table", "table"), {"table": table})
    assert holders() == []


def test_erasure_names_position_deletes_that_outlive_their_file(ours, tmp_path):
    model = ModelTable(tmp_path / "model")
    word = field(WORD, "word", "string")
    fields = [field(FILE_PATH_ID, "file_path", "string"), field(POSITION_ID, "pos", "long")]
    fields.append(field(POSITION_ID - 1, "row", {"type": "struct", "fields": [word]}))
    rows = [("gone.parquet", 0, {"word": SECRET})]
    deletes = model.data(rows, fields, content=POSITION_DELETES, referenced_data_file=rows[0][0])
    model.heads["main"] = model.commit(model.data([("kept",)], [word]), deletes)
    model.save()
    ours.register_table(NAME, model.metadata_path)
    remnants = ours.open_table(NAME).delete(f"word = '{SECRET}'", rewrite=True).remnants
    assert {it.kind: it.place for it in remnants}["position-deletes"] == deletes["file_path"]


CHANGES = {
    "delete": lambda table: table.delete("id < 2"),
    "erase": lambda table: table.delete("id < 2", rewrite=True),
    "upsert": lambda table: table.upsert(rows_of([0, 1], "new"), "id"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_positions_from_an_index_are_not_applied_to_a_replaced_file(ours, notes, tmp_path, change):
    table = ours.create_table(NAME, rows_of(range(5000), "old"))
    table.create_index("by_id", "id")
    [path] = tmp_path.rglob("data/*.parquet")
    pq.write_table(pq.read_table(path)[::-1], path, compression="none")
    with pytest.raises(icepin.Error, match="has been replaced"):
        CHANGES[change](table)
    assert notes() == dict.fromkeys(range(5000), "old")


@pytest.mark.parametrize("change", CHANGES)
def test_a_file_with_more_rows_than_its_manifest_says_is_not_changed(ours, tmp_path, change):
    table = ours.create_table(NAME, rows_of(range(2), "old"))
    [path] = tmp_path.rglob("data/*.parquet")
    pq.write_table(rows_of(range(5), "old").cast(pq.read_schema(path)), path)
    with pytest.raises(icepin.Error, match="has 5 rows, but its manifest says 2"):
        CHANGES[change](table)
    assert ours.open_table(NAME).scan("id").to_arrow()["id"].to_pylist() == list(range(5))


def after(rival, rows):
    """Rows that are read once the change has loaded the table, and so let a rival in."""

    def batches():
        rival()
        yield from rows.to_batches()

    return pa.RecordBatchReader.from_batches(rows.schema, batches())


RIVALS = {
    "adds another key": (lambda it: it.append(rows_of([50], "rival")), OLD | {50: "rival"}, 1),
    "deletes from another file": (lambda it: it.delete("id = 15"), without(OLD, 15), 1),
    "adds our new key": (lambda it: it.append(rows_of([40], "rival")), OLD, 2),
    "upserts our key": (lambda it: it.upsert(rows_of([1], "rival"), "id"), OLD, 2),
    "deletes from our file": (lambda it: it.delete("id = 2"), without(OLD, 2), 1),
    "rewrites our file": (lambda it: it.delete("id = 2", rewrite=True), without(OLD, 2), 2),
}


@both_versions
@pytest.mark.parametrize(("rival", "left", "attempts"), RIVALS.values(), ids=RIVALS)
def test_the_work_is_redone_only_if_a_rival_touches_it(
    table, ours, catalog, tmp_path, notes, rival, left, attempts
):
    rows = after(lambda: rival(ours.open_table(NAME)), rows_of([1, 40], "new"))
    assert table.upsert(rows, "id").attempts == attempts
    assert notes() == left | {1: "new", 40: "new"}
    named = named_files(catalog.load_table(NAME))
    assert {path.name for path in tmp_path.glob("shop/things/data/*")} == named


def test_a_change_starts_again_if_an_expiry_deletes_the_files_that_it_reads(table, ours, notes):
    def rival():
        other = ours.open_table(NAME)
        other.compact()
        assert other.expire(older_than=timedelta(0)).data_files_deleted == 2

    assert table.upsert(after(rival, rows_of([1], "new")), "id").attempts == 2
    assert notes() == OLD | {1: "new"}


def test_a_row_keeps_the_id_that_a_rival_gives_it_after_an_upgrade(ours, tmp_path):
    model = ModelTable(tmp_path / "model")
    model.evolve(field(1, "id", "long"), field(2, "note", "string"))
    model.heads["main"] = model.commit(model.data([(0, "old"), (1, "old")]))
    model.upgrade(None)
    ours.register_table(NAME, model.metadata_path)
    rows = after(lambda: ours.open_table(NAME).append(rows_of([2], "rival")), rows_of([1], "new"))
    ours.open_table(NAME).upsert(rows, "id")
    stored = (pq.read_table(path).to_pylist()[0] for path in model.folder.glob("data/*.parquet"))
    assert [row["_row_id"] for row in stored if row["note"] == "new"] == [2]


def test_a_rival_that_changes_the_schema_is_a_conflict(table, catalog):
    def rival():
        catalog.load_table(NAME).update_schema().rename_column("note", "remark").commit()

    with pytest.raises(icepin.ConflictError, match="changed its schema"):
        table.upsert(after(rival, rows_of([1], "new")), "id")
    assert catalog.load_table(NAME).scan().to_arrow()["remark"].to_pylist() == ["old"] * 20


@pytest.fixture
def command(catalog_uri):
    def run(verb, *arguments, **options):
        return support.run("table", verb, NAME, *arguments, f"--catalog={catalog_uri}", **options)

    return run


@both_versions
def test_processes_that_race_on_the_same_keys_leave_one_row_each(table, command, notes, tmp_path):
    def race(racer):
        for turn in range(5):
            source = tmp_path / f"{racer}.parquet"
            pq.write_table(rows_of(range(15, 25 + turn), f"{racer}"), source)
            report = json.loads(command("upsert", source, "--key=id", "--format=json").stdout)
            yield report["rows-added"] - report["rows-removed"]

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(lambda racer: sum(race(racer)), range(4))) == 9
    found = notes()
    assert (found.keys(), len({found[id_] for id_ in range(15, 29)})) == (set(range(29)), 1)


def test_a_change_feed_through_the_command(table, command, catalog, notes, tmp_path):
    feed = {"id": [1, 1, 2, 2, 3], "note": ["b", "a", "c", None, None]}
    feed |= {"lsn": [2, 1, 3, 4, 5], "op": ["u", "u", "u", "d", "d"]}
    pq.write_table(pa.table(feed), tmp_path / "feed.parquet")
    options = ["--key=id", "--order-by=lsn", "--delete-marker=op=d", "--snapshot-property=lsn=5"]
    said = command("upsert", tmp_path / "feed.parquet", *options).stderr
    assert "5 keys read, and 3 matched" in said
    assert "3 rows removed, found through the index by_id" in said
    assert notes() == without(OLD, 2, 3) | {1: "b"}
    assert catalog.load_table(NAME).current_snapshot().summary["lsn"] == "5"
    assert "needs --key" in command("upsert", tmp_path / "feed.parquet", status=2).stderr


def test_deleting_through_the_command(table, command, notes, tmp_path):
    (tmp_path / "ids.txt").write_text("1\n2\n2\n77\n")
    by_keys = "--keys-from=ids.txt", "--key=id", "--unmatched=missing.csv", "--format=json"
    for options, left in [(["--dry-run"], OLD), ([], without(OLD, 1, 2))]:
        report = json.loads(command("delete", *by_keys, *options, cwd=tmp_path).stdout)
        assert [report[it] for it in ("keys-read", "keys-matched", "rows-removed")] == [4, 2, 2]
        assert ((tmp_path / "missing.csv").read_text().split(), notes()) == (['"id"', "77"], left)
    said = command("delete", "--where=id < 4", "--rewrite").stderr
    assert "2 matching rows that earlier deletes only hid" in said
    assert "icepin index expire shop.things by_id --grace 0" in said
    assert notes() == without(OLD, *range(4))
    assert "needs --where" in command("delete", status=2).stderr


@pytest.mark.parametrize(
    ("unmatched", "options", "status"),
    [("ids.txt/a.csv", {}, 1), ("ids.txt", {}, 2), ("big.csv", support.file_size_limit(60_000), 1)],
)
def test_nothing_is_deleted_if_the_unmatched_keys_cannot_be_kept(
    table, command, notes, tmp_path, unmatched, options, status
):
    keys = "".join(f"{id_}\n" for id_ in range(5, 30_000))
    (tmp_path / "ids.txt").write_text(keys)
    by_keys = "--keys-from=ids.txt", "--key=id", f"--unmatched={unmatched}"
    assert (
        unmatched.split("/")[0]
        in command("delete", *by_keys, cwd=tmp_path, status=status, **options).stderr
    )
    assert (notes(), (tmp_path / "ids.txt").read_text()) == (OLD, keys)
