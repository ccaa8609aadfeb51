"""Expiry of snapshots and of orphans, judged by PyIceberg and by what lies on the disk."""

import json
import random
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.table.update import SetSnapshotRefUpdate, update_table_metadata

import icepin
import support
from support.managed_mock import TABLES, Glue, backed_by, refusal
from support.serving import serve
from support.table_files import local, make_old, named_by, stored_in

pytestmark = pytest.mark.filterwarnings("ignore:no index of")

NAME = "shop.things"
NOW = timedelta(0)


def rows_of(ids, note="old"):
    return pa.table({"id": pa.array(ids, pa.int64()), "note": [note] * len(ids)})


@pytest.fixture
def ours(catalog, catalog_uri, tmp_path):
    return icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path)})


@pytest.fixture
def table(ours):
    """Of its four snapshots, the last two have each replaced a data file."""
    made = ours.create_table(NAME, rows_of(range(10)))
    made.append(rows_of(range(10, 20)))
    made.delete("id = 1", rewrite=True)
    made.delete("id = 11", rewrite=True)
    return made


def ids_in(catalog, name=NAME, **options):
    return sorted(catalog.load_table(name).scan(**options).to_arrow()["id"].to_pylist())


def history(catalog):
    return [snapshot.snapshot_id for snapshot in catalog.load_table(NAME).snapshots()]


def check_exact(catalog):
    """Nothing that the table names is missing, and nothing else is there."""
    theirs = catalog.load_table(NAME)
    assert stored_in(theirs.location()) == named_by(theirs.metadata_location)


def folder_of(table):
    return local(table.info().location)


LEFT = sorted(set(range(20)) - {1, 11})


def test_by_default_five_days_stay(catalog, table):
    before = stored_in(folder_of(table))
    assert table.expire() == icepin.TableExpireReport(0, 4, 0, 0, 0, 0, 0, 0)
    assert stored_in(folder_of(table)) == before


def test_a_dry_run_tells_exactly_what_goes(catalog, table):
    before = {path: path.stat().st_size for path in stored_in(folder_of(table))}
    told = table.expire(older_than=NOW, dry_run=True)
    assert stored_in(folder_of(table)) == set(before)
    done = table.expire(older_than=NOW)
    gone = set(before) - stored_in(folder_of(table))
    assert set(map(local, told.files)) == gone
    assert (done.snapshots_removed, done.snapshots_kept, done.data_files_deleted) == (3, 1, 2)
    assert told.bytes_deleted == done.bytes_deleted == sum(map(before.get, gone))
    assert ids_in(catalog) == LEFT
    check_exact(catalog)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_random_histories_keep_exactly_what_they_name(catalog, ours, version, seed):
    rng = random.Random(seed)
    table = ours.create_table(
        NAME, rows_of(range(40)), format_version=version, partition_by="bucket(3, id)"
    )
    model, states = set(range(40)), {}
    for _ in range(30):
        ids = rng.sample(range(60), 4)
        if rng.random() < 0.6:
            table.upsert(rows_of(ids, "new"), "id")
            model |= set(ids)
        else:
            table.delete(keys={"id": ids}, rewrite=rng.random() < 0.4)
            model -= set(ids)
        states[table.info().snapshot_id] = sorted(model)
        if rng.random() < 0.3:
            table.expire(older_than=NOW, keep_snapshots=rng.randint(1, 4))
            check_exact(catalog)
    for kept in set(history(catalog)) & set(states):
        assert ids_in(catalog, snapshot_id=kept) == states[kept]


def test_the_properties_of_the_table_decide(catalog, table):
    table.set_properties(
        {"history.expire.max-snapshot-age-ms": 1, "history.expire.min-snapshots-to-keep": 3}
    )
    assert table.expire().snapshots_kept == 3
    assert table.expire(keep_snapshots=2).snapshots_kept == 2
    check_exact(catalog)


def test_a_property_that_cannot_be_read_expires_nothing(catalog, table):
    with catalog.load_table(NAME).transaction() as change:
        change.set_properties({"history.expire.max-snapshot-age-ms": "30d"})
    with pytest.raises(icepin.InvalidArgumentError, match="max-snapshot-age-ms is '30d'"):
        table.expire()
    assert len(history(catalog)) == 4


def test_tags_and_branches_keep_their_snapshots_until_they_are_too_old(catalog, table):
    first, second, third, head = history(catalog)
    with catalog.load_table(NAME).manage_snapshots() as refs:
        refs.create_tag(first, "kept")
    with catalog.load_table(NAME).manage_snapshots() as refs:
        refs.create_branch(third, "brief", max_ref_age_ms=1)
    report = table.expire(older_than=NOW)
    assert (report.refs_removed, history(catalog)) == (1, [first, head])
    assert ids_in(catalog, snapshot_id=first) == list(range(10))
    assert second not in history(catalog)
    check_exact(catalog)


def test_a_file_that_was_added_again_stays(catalog, table):
    theirs = catalog.load_table(NAME)
    path = folder_of(table) / "data" / "again.parquet"
    pq.write_table(rows_of([77]), path)
    theirs.add_files([str(path)])
    theirs.delete("id = 77")
    theirs.add_files([f"file://{path}"])
    table.append(rows_of([78]))
    table.expire(older_than=NOW, keep_snapshots=3)
    assert ids_in(catalog) == [*LEFT, 77, 78]


def test_the_files_of_what_pyiceberg_has_expired_are_deleted(catalog, table):
    for id_ in (2, 3, 4):  # Each snapshot is in only a few of the earlier metadata files.
        table.delete(f"id = {id_}", rewrite=True)
        expiry = catalog.load_table(NAME).maintenance.expire_snapshots()
        expiry.by_ids(history(catalog)[:-1]).commit()
    report = table.expire()
    assert (report.snapshots_removed, report.data_files_deleted) == (0, 5)
    check_exact(catalog)


def test_a_failed_deletion_is_finished_long_after(catalog, table):
    lists = sorted(folder_of(table).glob("metadata/snap-*"), key=lambda it: it.stat().st_mtime_ns)
    content, data = lists[-1].read_bytes(), folder_of(table) / "data"
    lists[-1].write_bytes(b"damaged")
    before = stored_in(data)
    with pytest.raises(icepin.CorruptError, match="no file was deleted"):
        table.expire(older_than=NOW)
    assert stored_in(data) == before
    lists[-1].write_bytes(content)
    for id_ in range(100, 112):  # No earlier metadata file knows the removed snapshots any more.
        table.append(rows_of([id_]))
    assert table.expire().data_files_deleted == 2
    check_exact(catalog)


def test_gc_enabled_forbids_it(catalog, table):
    table.set_properties({"gc.enabled": False})
    with pytest.raises(icepin.UnsupportedError, match=r"gc\.enabled=false"):
        table.expire(older_than=NOW)
    assert len(history(catalog)) == 4


def test_an_imported_file_is_never_deleted(catalog, ours, tmp_path):
    pq.write_table(rows_of([1, 2]), original := tmp_path / "export.parquet")
    ours.import_table(NAME, original)
    table = ours.open_table(NAME)
    table.delete("id = 1", rewrite=True)
    with pytest.warns(icepin.IcepinWarning):
        table.set_properties({"gc.enabled": True})
    with pytest.warns(icepin.IcepinWarning, match="outside the table's folders.*export.parquet"):
        assert table.expire(older_than=NOW).files_left == 1
    assert original.exists()


@pytest.mark.parametrize("folder", ["", "data"])
@pytest.mark.parametrize("stem", ["a", "part-0-6f1e4c0a-9d3b-4a57-8c21-0b7e5d9f3a64"])
@pytest.mark.parametrize("id_type", [pa.int64(), pa.uint32()], ids=["in-place", "copied"])
@pytest.mark.filterwarnings("ignore::icepin.IcepinWarning")
def test_an_imported_file_in_the_tables_location_stays(ours, tmp_path, folder, stem, id_type):
    (original := tmp_path / "export" / folder / f"{stem}.parquet").parent.mkdir(parents=True)
    pq.write_table(pa.table({"id": pa.array([1, 2, 3], id_type)}), original)
    make_old(original)
    ours.import_table(NAME, original.parent, location=tmp_path / "export")
    table = ours.open_table(NAME)
    table.delete("id = 1", rewrite=True)
    table.delete("id = 2", rewrite=True)
    table.set_properties({"gc.enabled": True})
    table.expire(older_than=NOW)
    table.expire(older_than=NOW, orphans=True)
    assert len(set((tmp_path / "export").rglob("*.parquet")) - {original}) == 1
    assert original.exists()


def test_a_second_name_keeps_its_files_until_it_is_dropped(catalog, ours, table):
    ours.register_table("shop.twin", table.info().metadata_location)
    table.delete("id = 2", rewrite=True)
    with pytest.warns(icepin.IcepinWarning, match="also named by 'shop.twin'"):
        table.expire(older_than=NOW)
    assert ids_in(catalog, "shop.twin") == LEFT
    ours.drop_table("shop.twin")
    assert table.expire().data_files_deleted == 3
    check_exact(catalog)


def test_a_copy_in_another_catalog_keeps_its_files(table, tmp_path):
    other = icepin.Catalog(f"sqlite:///{tmp_path}/other.db")
    other.create_namespace("shop")
    other.register_table(NAME, table.info().metadata_location)
    other.open_table(NAME).append(rows_of([99]))
    table.delete("id = 2", rewrite=True)
    make_old(*stored_in(folder_of(table)))
    with pytest.warns(icepin.IcepinWarning, match="also named by .*metadata.json"):
        table.expire(older_than=NOW, orphans=True)
    assert sorted(pa.table(other.open_table(NAME).scan())["id"].to_pylist()) == [*LEFT, 99]


def test_a_table_that_has_moved_on_in_another_catalog_has_no_orphans(table, tmp_path):
    other = icepin.Catalog(f"sqlite:///{tmp_path}/other.db")
    other.create_namespace("shop")
    other.register_table(NAME, table.info().metadata_location)
    other.open_table(NAME).append(rows_of([99]))
    make_old(*stored_in(folder_of(table)))
    with pytest.warns(icepin.IcepinWarning, match="also named by"):
        assert table.expire(orphans=True).files_deleted == 0


def plant(folder, *names):
    paths = [folder / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("stray")
    return paths


def test_orphans_go_only_when_asked_for_and_old(catalog, table):
    folder = folder_of(table)
    old = plant(folder, "data/a.parquet", "data/_day=1/b.parquet", "metadata/c.avro")
    spared = plant(folder, "notes.txt", "data/_SUCCESS", "metadata/version-hint.text")
    make_old(*stored_in(folder))
    recent, young = plant(folder, "data/recent.parquet", "data/young.parquet")
    make_old(recent, days=2)
    assert table.expire(older_than=NOW).orphans_deleted == 0
    assert table.expire(older_than=timedelta(days=5), orphans=True).orphans_deleted == 0
    assert table.expire(older_than=NOW, orphans=True).orphans_deleted == len(old)
    assert table.expire(orphans=True, orphans_older_than=timedelta(days=1)).orphans_deleted == 1
    assert stored_in(folder) - named_by(table.info().metadata_location) == {young, *spared}
    assert ids_in(catalog) == LEFT
    with pytest.raises(icepin.InvalidArgumentError, match="at least a day"):
        table.expire(orphans=True, orphans_older_than=timedelta(hours=1))


@pytest.mark.filterwarnings("ignore::icepin.IcepinWarning")
def test_orphans_spare_indexes_other_tables_and_links(catalog, catalog_uri, ours, table, tmp_path):
    folder = folder_of(table)
    table.create_index("by_id", "id")
    icepin.open(NAME, catalog=catalog_uri, index_root=folder / "data/ix").create_index("b", "note")
    ours.create_table("shop.inner", rows_of([1]), location=folder / "data/inner")
    elsewhere = icepin.Catalog(f"sqlite:///{tmp_path}/other.db")
    elsewhere.create_namespace("shop")
    elsewhere.create_table("shop.beside", rows_of([2]), location=folder).append(rows_of([3]))
    (outside,) = plant(tmp_path, "outside/kept.parquet")
    (folder / "data/link").symlink_to(outside.parent)
    (folder / "data/ring").symlink_to(folder / "data")
    before = {path for path in folder.rglob("*") if path.is_file()}
    make_old(outside, *before)
    assert table.expire(orphans=True).files_deleted == 0
    assert all(path.exists() for path in [outside, *before])


def test_orphans_are_told_from_files_under_another_spelling(catalog, table, tmp_path):
    folder = folder_of(table)
    (tmp_path / "alias").symlink_to(folder)
    for id_, spelling in enumerate([f"file:{folder}", f"{tmp_path}/alias", f"{folder}/data/.."]):
        pq.write_table(rows_of([50 + id_]), folder / f"data/{id_}.parquet")
        catalog.load_table(NAME).add_files([f"{spelling}/data/{id_}.parquet"])
    make_old(*stored_in(folder))
    assert table.expire(older_than=NOW, orphans=True).orphans_deleted == 0
    assert ids_in(catalog) == [*LEFT, 50, 51, 52]


def test_a_data_folder_that_is_a_link_is_searched(catalog, table, tmp_path):
    data = folder_of(table) / "data"
    shutil.move(data, tmp_path / "disk")
    data.symlink_to(tmp_path / "disk")
    make_old(*plant(data, "stray.parquet"), *data.iterdir())
    assert table.expire(orphans=True).orphans_deleted == 1
    assert ids_in(catalog) == LEFT


def test_a_new_table_keeps_few_metadata_files(ours):
    table = ours.create_table(NAME, rows_of([0]))
    keeps = {"write.metadata.delete-after-commit.enabled": False}
    other = ours.create_table("shop.keeps", rows_of([0]), properties=keeps)
    for id_ in range(20):
        table.append(rows_of([id_]))
        other.append(rows_of([id_]))
    assert len(list(folder_of(table).glob("metadata/*.json"))) == 11
    assert len(list(folder_of(other).glob("metadata/*.json"))) == 21


@pytest.fixture(params=["sql", "rest"])
def address(request, catalog_uri, table, tmp_path):
    if request.param == "sql":
        yield catalog_uri
        return
    with serve(catalog_uri, "--writable", "--allow", tmp_path) as served:
        yield served.url


@pytest.mark.parametrize(("busy", "idle"), [(NAME, "shop.twin"), ("shop.twin", NAME)])
def test_a_second_name_keeps_its_metadata_file(catalog, ours, address, table, busy, idle):
    ours.register_table("shop.twin", table.info().metadata_location)
    writer = icepin.open(busy, catalog=address)
    for id_ in range(100, 113):
        writer.append(rows_of([id_]))
    assert len(list(folder_of(table).glob("metadata/*.json"))) == 11 + 1
    make_old(*stored_in(table.info().location))
    writer.expire(older_than=NOW, orphans=True)
    assert ids_in(catalog, idle) == LEFT


def test_two_expiries_beside_a_writer(catalog, address):
    is_done = threading.Event()

    def expire():
        table = icepin.open(NAME, catalog=address)
        while not is_done.wait(0.005):
            table.expire(older_than=NOW, keep_snapshots=2)

    writer = icepin.open(NAME, catalog=address)
    with ThreadPoolExecutor() as pool:
        expiries = [pool.submit(expire) for _ in range(2)]
        try:
            for id_ in range(100, 140):
                writer.upsert(rows_of([id_ - 1, id_]), "id")
        finally:
            is_done.set()
        for expiry in expiries:
            expiry.result()
    assert writer.expire(older_than=NOW).snapshots_removed < 40
    assert ids_in(catalog) == [*LEFT, *range(99, 140)]
    check_exact(catalog)


@pytest.fixture
def server(tmp_path):
    """A REST catalog that applies updates by PyIceberg's code, with a table of three snapshots."""
    with backed_by(Glue(location=f"file://{tmp_path}/shop.db")) as made:
        table = icepin.Catalog(made.mock.url).create_table("shop.t", rows_of([0, 1, 2]))
        for id_ in (1, 2):
            table.delete(f"id = {id_}", rewrite=True)
        yield made


def test_a_server_that_removes_one_snapshot_at_a_time(server):
    def answer(request):
        if any(len(update["snapshot-ids"]) > 1 for update in request.json["updates"]):
            return refusal("Invalid set of snapshot ids to remove")
        return server.answer(request)

    server.mock.on(f"POST {TABLES}/t", answer)
    assert icepin.open("shop.t", catalog=server.mock.url).expire(older_than=NOW).files_deleted > 2
    assert len(server.tables["t"].snapshots) == 1


@pytest.mark.parametrize("ref", ["main", "undo"])
def test_a_rollback_just_before_the_commit(server, ref):
    theirs = RestCatalog("glue", uri=server.mock.url)
    first, _, last = (it.snapshot_id for it in server.tables["t"].snapshots)
    theirs.load_table("shop.t").manage_snapshots().create_branch(last, "undo").commit()

    def roll_back(request):
        server.mock.scripts.clear()
        metadata = server.tables["t"]
        update = SetSnapshotRefUpdate(ref_name=ref, type="branch", snapshot_id=first)
        server.tables["t"] = update_table_metadata(metadata, (update,))
        return server.answer(request)

    server.mock.on(f"POST {TABLES}/t", roll_back)
    assert icepin.open("shop.t", catalog=server.mock.url).expire(older_than=NOW).snapshots_kept == 2
    assert ids_in(theirs, "shop.t", snapshot_id=first) == [0, 1, 2]
    assert ids_in(theirs, "shop.t", snapshot_id=last) == [0]


def test_the_command(catalog, catalog_uri, table):
    def run(*more, status=0):
        return support.run("table", "expire", NAME, "--catalog", catalog_uri, *more, status=status)

    assert "nothing to expire; 4 snapshots stay" in run("--older-than", "1.5h").stderr
    assert "such as 90s" in run("--older-than", "5", status=2).stderr
    assert "needs --orphans" in run("--orphans-older-than", "5d", status=2).stderr
    listed = run("--older-than", "0", "--dry-run")
    assert "Would remove 3 snapshots" in listed.stderr
    report = json.loads(run("--older-than", "0s", "--format", "json").stdout)
    assert report["files-deleted"] == len(listed.stdout.splitlines())
    assert (report["committed"], report["snapshots-kept"]) == (True, 1)
    check_exact(catalog)


def offsets(table):
    table.refresh()
    return {key: it for key, it in table.info().snapshot_properties.items() if "feed" in key}


def inherited(catalog):
    properties = catalog.load_table(NAME).properties
    return sorted(it for key, it in properties.items() if key.startswith("icepin.inherited."))


@pytest.mark.parametrize("writer", ["icepin", "PyIceberg"])
def test_a_feeds_offset_outlasts_its_snapshot(table, catalog, writer):
    def append():
        (table if writer == "icepin" else catalog.load_table(NAME)).append(rows_of([30]))

    table.upsert(rows_of([2]), "id", snapshot_properties={"feed.a": 7, "feed.b": 1})
    table.upsert(rows_of([3]), "id", snapshot_properties={"feed.a": 8})
    for kept in (2, 1, 1):
        append()
        append()
        table.expire(older_than=NOW, keep_snapshots=kept)
        assert len(history(catalog)) == kept
        assert offsets(table) == {"feed.a": "8", "feed.b": "1"}
        assert inherited(catalog) == ["1", "8"]

    table.upsert(rows_of([4]), "id", snapshot_properties={"feed.a": 9})
    assert offsets(table) == {"feed.a": "9", "feed.b": "1"}
    table.compact()
    table.expire(older_than=NOW)
    assert (offsets(table), inherited(catalog)) == ({"feed.a": "9", "feed.b": "1"}, [])


def test_an_offset_outlasts_only_on_its_own_branch(table, catalog, ours):
    table.upsert(rows_of([2]), "id", snapshot_properties={"feed.a": 7})
    table.append(rows_of([30]))
    fork = table.snapshot_id
    catalog.load_table(NAME).manage_snapshots().create_branch(fork, "side").commit()
    table.upsert(rows_of([3]), "id", snapshot_properties={"feed.a": 8, "feed.b": 1})
    table.append(rows_of([31]))
    table.expire(older_than=NOW)
    assert offsets(table) == {"feed.a": "8", "feed.b": "1"}
    assert offsets(icepin.open(NAME, catalog=ours, ref="side")) == {"feed.a": "7"}

    catalog.load_table(NAME).manage_snapshots().set_current_snapshot(fork).commit()
    assert offsets(table) == {"feed.a": "7"}
