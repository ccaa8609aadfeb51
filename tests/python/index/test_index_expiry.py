"""What commits and expiry delete, and when. tests/unit/indexing has the exact interleavings."""

import fcntl
import json
import os
import shutil
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from support.indexing import Subject, files_under, local, numbered, sizes

NO_GRACE = "--property=icepin.grace-seconds=0"
KEEP_ONE = "--property=icepin.keep-snapshots=1"
HOUR = 3600


class Index:
    """The index "it" on `id`, as its files show it."""

    def __init__(self, things):
        self.things = things

    def create(self, *properties):
        self.things.create("it", "id", *sizes(10, 5), *properties)

    def grow(self, *options):
        """Adds rising keys, so that a fold shares leaves with the index snapshot before it."""
        first = 100 * len(self.things.table.snapshots())
        self.things.table.append(numbered(range(first, first + 12)))
        return self.things.index("refresh", "it", *(options or ["--fold"]))

    def expire(self, *options):
        return json.loads(self.things.index("expire", "it", "--format=json", *options).stdout)

    def path(self):
        return local(self.things.show("it")["metadata-location"])

    def metadata(self):
        return json.loads(self.path().read_text())

    def edit(self, change):
        path, metadata = self.path(), self.metadata()
        change(metadata)
        path.write_text(json.dumps(metadata))

    def folder(self):
        return self.path().parents[1] / self.metadata()["uuid"]

    def present(self):
        return {path.name for path in self.folder().iterdir()}

    def live(self):
        metadata, folder, paths = self.metadata(), self.folder(), []
        for part in metadata["snapshots"] + metadata.get("icepin-layers", []):
            tracking = pq.read_table(folder / local(part["tracking-file"]).name)
            paths += [part["tracking-file"], part["properties"]["icepin.coverage-file"]]
            paths += tracking["location"].to_pylist()
        return {local(path).name for path in paths}

    def retired(self):
        return {name for it in self.metadata().get("icepin-retired", []) for name in it["files"]}

    def sources(self):
        return [part["source-table-snapshot-id"] for part in self.metadata()["snapshots"]]

    def check(self):
        assert self.live() <= self.present()
        self.things.index("verify", "it")
        assert self.things.rows("id=4", "--index=it") == [{"id": 4, "note": "note 4"}]


def age(path, seconds):
    os.utime(path, (time.time() - seconds,) * 2)


@pytest.fixture
def named(catalog):
    return Index(Subject.of(catalog, numbered(range(30))))


@pytest.fixture
def stored(named):
    return Index(named.things.by_path())


@pytest.fixture(params=["named", "stored"])
def index(request):
    return request.getfixturevalue(request.param)


def test_a_refresh_retains_the_newest_and_with_no_grace_only_their_files(index):
    index.create(NO_GRACE)
    for _ in range(3):
        index.grow()
        assert index.present() == index.live()
    assert index.sources() == [it.snapshot_id for it in index.things.table.snapshots()[-2:]]
    assert not {"icepin-retired", "icepin-sweeps"} & index.metadata().keys()
    index.things.check_format("it")


def test_a_layer_keeps_its_files(index):
    index.create(NO_GRACE, "--property=icepin.fold-percent=100")
    index.things.table.append(numbered([1, 11, 21, 29]))
    index.things.index("refresh", "it")
    (layer,) = index.metadata()["icepin-layers"]
    assert "layer-id" in layer and "snapshot-id" not in layer
    assert layer["properties"]["icepin.sequence-number"] == "2"
    assert index.expire("--keep-snapshots=1")["files-deleted"] == 0
    index.check()


def test_the_grace_period_runs_from_when_a_file_was_unlisted(index):
    index.create(KEEP_ONE)
    first = index.present()
    for name in first:
        age(index.folder() / name, 100 * HOUR)
    index.grow()
    unlisted = first - index.live()
    assert unlisted == index.retired() and len(first) > len(unlisted) >= 2

    before = files_under(index.things.folder)
    report = index.expire()
    assert (report["files-deleted"], report["files-waiting"]) == (0, len(unlisted))
    assert files_under(index.things.folder) == before

    def pass_time(metadata):
        metadata["icepin-retired"][0]["timestamp-ms"] -= 1001 * HOUR

    index.edit(pass_time)
    index.grow()
    assert not unlisted & index.present()
    assert index.retired() == index.present() - index.live() != set()
    assert "icepin-sweeps" not in index.metadata()


def test_a_file_that_was_never_listed_goes_by_its_own_age(index):
    index.create()
    old, young = {"leaf-old.parquet", ".icepin-old.tmp"}, {"leaf-young.parquet"}
    for name in old | young:
        (index.folder() / name).write_text("12345")
    for name in index.present() - young:
        age(index.folder() / name, 2 * HOUR)
    report = index.expire()
    assert (report["files-deleted"], report["bytes-deleted"], report["files-waiting"]) == (2, 10, 1)
    assert index.present() == index.live() | young
    assert index.metadata()["icepin-sweeps"] == 1
    assert index.expire(f"--grace={2**31 - 1}")["files-deleted"] == 0


def test_a_dry_run_names_what_an_expiry_then_deletes(index):
    index.create()
    index.grow()
    before, options = files_under(index.things.folder), ["--keep-snapshots=1", "--grace=0"]
    foretold = index.expire("--dry-run", *options)
    assert files_under(index.things.folder) == before
    paths, present = {local(path) for path in foretold.pop("files")}, index.present()
    assert index.expire(*options) == foretold
    assert {index.folder() / name for name in present - index.present()} == paths
    assert foretold["snapshots-removed"] == 1
    assert foretold["bytes-deleted"] == sum(len(before[path]) for path in paths) > 0
    index.check()


def test_the_index_snapshot_that_serves_after_a_rollback_is_kept(named):
    named.create("--property=icepin.keep-snapshots=5")
    named.grow()
    named.grow()
    first, _, last = named.sources()
    named.things.table.manage_snapshots().rollback_to_snapshot(first).commit()
    assert named.expire("--keep-snapshots=1", "--grace=0")["snapshots-removed"] == 1
    assert named.sources() == [first, last]
    named.check()


def test_a_new_part_is_the_newest_whatever_the_clocks_say(named):
    named.create()
    named.edit(lambda metadata: metadata["snapshots"][0].update({"timestamp-ms": 2**60}))
    named.grow()
    named.grow()
    assert [it["timestamp-ms"] - 2**60 for it in named.metadata()["snapshots"]] == [1, 2]


def test_nothing_outside_the_folder_of_the_index_s_uuid_is_deleted(stored):
    stored.create()
    stored.grow()
    folder, data_file = stored.folder(), stored.things.data_files()[0]
    killed = folder.with_name(str(uuid.uuid4()))
    others = [killed / "leaf-1.parquet", folder.parent / "notes", folder / "inner" / "file"]
    for path in others:
        path.parent.mkdir(exist_ok=True)
        path.write_text("theirs")
        age(path, 100 * HOUR)
    names = ["../notes", "inner/file", "inner", str(data_file), *stored.live()]

    def mislead(metadata):
        metadata["icepin-retired"] = [{"timestamp-ms": 1, "files": names}]
        metadata["snapshots"][0]["properties"]["icepin.coverage-file"] = str(others[1])

    stored.edit(mislead)
    warned = stored.things.index("expire", "it", "--keep-snapshots=1", "--grace=0").stderr
    assert f"{killed} does not belong to this index" in warned
    assert all(path.exists() for path in [*others, data_file])
    assert stored.present() == stored.live() | {"inner"}
    stored.check()


def test_only_the_folder_of_a_build_that_is_known_to_be_dead_is_deleted(stored):
    stored.create()
    dead, running, committed = (stored.folder().with_name(str(uuid.uuid4())) for _ in range(3))
    for folder in (dead, running, committed):
        folder.mkdir()
        (folder / ".unfinished").touch()
        (folder / "leaf-1.parquet").touch()
    theirs = stored.folder().with_name("metadata") / "of-another-catalog.json"
    theirs.write_text(json.dumps({"uuid": committed.name}))
    lock = os.open(running, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    stored.things.index("expire", "it", "--dry-run")
    assert dead.exists()
    stored.things.index("expire", "it")
    os.close(lock)
    assert not dead.exists()
    assert all((folder / "leaf-1.parquet").exists() for folder in (running, committed))


def test_in_a_copy_live_files_stay_and_the_original_is_untouched(stored, tmp_path):
    stored.create()
    stored.grow()
    shutil.copytree(stored.things.folder, tmp_path / "copy")
    original = files_under(stored.things.folder)
    copy = Index(Subject(stored.things.table, tmp_path / "copy"))
    assert copy.expire("--keep-snapshots=1", "--grace=0")["files-deleted"] >= 2
    assert copy.present() == copy.live()
    copy.things.index("refresh", "it", "--full")
    copy.expire("--grace=0")
    assert copy.present() == copy.live()
    assert files_under(stored.things.folder) == original
    shutil.rmtree(stored.things.folder)
    copy.check()


def test_another_spelling_of_a_path_leaves_files_live(stored, tmp_path):
    stored.create()
    live = stored.present()
    (tmp_path / "link").symlink_to(stored.things.folder)
    linked = Index(Subject(stored.things.table, tmp_path / "link"))
    assert linked.expire("--grace=0")["files-deleted"] == 0
    stored.edit(lambda metadata: metadata.update(location="s3://elsewhere/it"))
    assert stored.expire("--grace=0")["files-deleted"] == 0
    assert stored.present() == live


def test_nothing_is_changed_through_a_path_map(named, tmp_path):
    named.create()
    named.grow()
    shutil.copytree(named.things.folder, tmp_path / "moved")
    before, mapping = files_under(tmp_path), f"--path-map={named.things.folder}={tmp_path}/moved"
    for command, *options in (["expire", "--grace=0"], ["refresh", "--full"], ["drop"]):
        refused = named.things.index(command, "it", *options, mapping, status=1)
        assert "path mapping" in refused.stderr
    assert files_under(tmp_path) == before


def test_only_the_catalog_changes_its_index(named, stored):
    named.create()
    named.grow()
    before = files_under(named.things.folder)
    for command, *options in (["expire", "--grace=0"], ["refresh", "--full"], ["drop"]):
        refused = stored.things.index(command, "it", *options, status=1)
        assert "belongs to a catalog" in refused.stderr
    assert files_under(named.things.folder) == before
    stored.check()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda it: it["properties"].update({"icepin.owner": "catalog"}), "only its owner"),
        (lambda it: it.update({"type": "VECTOR"}), "type VECTOR"),
        (lambda it: it.update({"table-uuid": str(uuid.UUID(int=1))}), "another table"),
        (lambda it: it.update({"uuid": "../../../data"}), "cannot name a folder"),
        (lambda it: it["snapshots"][0].update({"key-metadata": "c2VjcmV0"}), "encrypted"),
        (lambda it: it.update({"icepin-retired": [{"files": []}]}), '"timestamp-ms" is missing'),
        (lambda it: it.update({"icepin-layers": it["snapshots"]}), '"layer-id" is missing'),
    ],
)
def test_what_is_never_altered(stored, change, words):
    stored.create()
    stored.edit(change)
    before = files_under(stored.things.folder)
    for command, option in (["expire", "--grace=0"], ["refresh", "--full"]):
        assert words in stored.things.index(command, "it", option, status=1).stderr
    assert files_under(stored.things.folder) == before


def test_fields_of_other_writers_are_kept_at_every_level(stored):
    stored.create()
    stored.grow()
    stored.grow()
    theirs = {"theirs": [1, 0.5, {"é": None}]}

    def annotate(metadata):
        for place in (metadata, metadata["snapshots"][1], metadata["icepin-retired"][0]):
            place.update(theirs)
        for place in (metadata, metadata["snapshots"][1]):
            place["properties"]["theirs"] = "too"

    stored.edit(annotate)
    before = stored.metadata()
    stored.grow()
    after = stored.metadata()
    assert after.pop("snapshots")[0] == before.pop("snapshots")[1]
    assert after.pop("icepin-retired")[0] == before.pop("icepin-retired")[0]
    assert after == before


def test_an_unreadable_tracking_file_stops_all_deleting_until_a_rebuild(named):
    named.create("--property=icepin.keep-snapshots=5")
    named.grow()
    (named.folder() / "stray").touch()
    local(named.metadata()["snapshots"][0]["tracking-file"]).write_text("damaged")
    present = named.present()
    for name in present:
        age(named.folder() / name, 100 * HOUR)
    assert "nothing was expired" in named.things.index("expire", "it", status=1).stderr
    assert "nothing was deleted" in named.grow().stderr
    assert len(named.sources()) == 3 and named.present() > present

    named.things.index("refresh", "it", "--full")
    assert named.retired() == named.present() - named.live() > present
    assert named.metadata()["icepin-sweeps"] == 1
    named.expire("--grace=0")
    assert named.present() == named.live()
    named.check()


def test_an_index_whose_key_was_dropped_can_expire(named):
    named.create()
    named.grow()
    newest = named.sources()[1:]
    named.things.table.update_schema().delete_column("id").commit()
    assert named.expire("--keep-snapshots=1", "--grace=0")["files-deleted"] >= 2
    assert (named.sources(), named.present()) == (newest, named.live())


def test_old_versions_on_storage_are_emptied_and_keep_their_names(stored):
    stored.create()
    stored.grow()
    stored.expire("--keep-snapshots=1")
    folder = stored.path().parent
    stored.things.index("drop", "it")
    stored.create()
    found = {path.name: path.stat().st_size > 0 for path in folder.iterdir()}
    assert found == {f"v{number}.metadata.json": number > 3 for number in range(1, 6)}


def test_a_catalog_s_metadata_files_do_not_pile_up(named, stored):
    named.create(NO_GRACE)
    folder = named.path().parent
    theirs = folder / f"00000-{uuid.uuid4()}.metadata.json"
    theirs.write_text(json.dumps(named.metadata() | {"uuid": str(uuid.uuid4())}))
    for _ in range(13):
        named.things.index("refresh", "it", "--full")
    assert sorted(int(path.name[:5]) for path in folder.iterdir()) == [0, *range(3, 14)]
    named.things.index("drop", "it")
    assert list(folder.parent.rglob("*.*")) == [theirs]

    theirs.rename(folder / f"99999-{uuid.uuid4()}.metadata.json")
    named.create()
    assert named.path().name.startswith("100000-")
    assert stored.path() == named.path()


@pytest.mark.parametrize("grace", [0, HOUR])
def test_refreshes_race_each_other_an_expiry_and_the_table_s_commits(index, grace):
    index.create(f"--property=icepin.grace-seconds={grace}")
    things = index.things
    commands = [["refresh"], ["refresh", "--fold"], ["refresh"], ["expire", "--grace=0"]]
    with ThreadPoolExecutor(len(commands)) as pool:
        for step in range(4):
            things.table.append(numbered([step + 5, 29 - step]))
            runs = [pool.submit(things.index, it[0], "it", *it[1:]) for it in commands]
            # By path, a reader may come upon a metadata file that PyIceberg is still writing.
            if things.catalog_uri:
                things.table.append(numbered([step + 10, 100 + step]))
            for run in runs:
                run.result()
            assert index.live() <= index.present()
    things.check_lookups("id", "it", most=5)
    things.index("refresh", "it", "--fold")
    index.expire("--grace=0")
    assert index.present() == index.live()
    things.check_format("it")
