"""What a table has dropped leaves its indexes, as a search of all their decoded files shows."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import IdentityTransform

from support.indexing import Subject, files_under, local, sizes, watching
from support.serving import eventually, metric, serve

SECRET = "zz-secret"
HOUR_MS = 3600_000
KINDS = {
    "identity": ["email", "--include=note"],
    "bucket": ["email", "--transform=bucket[4]"],
    "included": ["id", "--include=email"],
    "hilbert": ["email,id", "--transform=hilbert"],
}


def people(ids, word="kept"):
    emails = [f"{word}-{number}" for number in ids]
    return pa.table({"id": list(ids), "email": emails, "note": [word] * len(emails)})


def holders(root):
    """The files that hold the secret: as it is, in hex as quantiles do, or once decoded."""

    def holds(path):
        text = path.read_bytes()
        if path.suffix == ".parquet":
            text += repr(pq.ParquetFile(path).read().to_pylist()).encode()
        return SECRET.encode() in text or SECRET.encode().hex().encode() in text

    return {path for path in root.rglob("*") if path.is_file() and holds(path)}


class Case:
    """A table with a file of secrets among others, and the index "it"."""

    def __init__(self, catalog, by_path=False):
        things = Subject.of(catalog, people(range(40)), people(range(40, 80), SECRET))
        self.things = things.by_path() if by_path else things
        self.table, self.root = things.table, things.folder / "_index"

    def create(self, kind="identity", *more):
        self.things.create("it", *KINDS[kind], *sizes(16, 8), *more)
        assert holders(self.root)

    def run(self, command, *options):
        return json.loads(self.things.index(command, "it", "--format=json", *options).stdout)

    def drop_secrets(self):
        self.table.delete(f"note = '{SECRET}'")

    def expire_history(self):
        heads = {ref.snapshot_id for ref in self.table.refs().values()}
        old = [it.snapshot_id for it in self.table.snapshots() if it.snapshot_id not in heads]
        self.table.maintenance.expire_snapshots().by_ids(old).commit()

    def edit(self, change):
        path = local(self.things.show("it")["metadata-location"])
        metadata = json.loads(path.read_text())
        change(metadata)
        path.write_text(json.dumps(metadata))

    def pass_hours(self, hours):
        def age(metadata):
            parts = metadata["snapshots"] + metadata.get("icepin-layers", [])
            for item in parts + metadata.get("icepin-retired", []):
                item["timestamp-ms"] -= hours * HOUR_MS
            for properties in (part["properties"] for part in parts):
                if origin := properties.get("icepin.model-origin"):
                    numbers = [int(number) for number in origin.split(",")]
                    numbers[2] -= hours * HOUR_MS
                    properties["icepin.model-origin"] = ",".join(map(str, numbers))

        self.edit(age)

    def check_clean(self):
        assert not holders(self.root)
        shown = self.things.show("it")
        assert shown["covered-files"] == shown["table-files"]
        self.things.index("verify", "it")
        found = self.things.rows("id=4", "email=kept-4", "--index=it")
        assert found == people([4]).to_pylist()


@pytest.fixture
def case(catalog):
    return Case(catalog)


@pytest.mark.parametrize("by_path", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_with_no_grace_they_leave_old_index_snapshots_and_layers_at_once(catalog, kind, by_path):
    case = Case(catalog, by_path)
    case.create(kind, "--property=icepin.fold-percent=100", "--property=icepin.keep-snapshots=9")
    case.table.append(people([100]))
    case.run("refresh", "--fold")
    case.table.append(people([3, 101], SECRET))
    assert case.run("refresh")["outcome"] == "layered"
    case.drop_secrets()
    assert case.run("expire", "--grace=0")["outdated-parts"] == 0
    assert holders(case.root)

    case.expire_history()
    before = files_under(case.root)
    assert case.run("expire", "--grace=0", "--dry-run")["outdated-parts"] == 3
    assert files_under(case.root) == before
    assert case.run("expire", "--grace=0")["outdated-parts"] == 3
    case.check_clean()
    after = files_under(case.root)
    assert case.run("expire", "--grace=0")["outdated-parts"] == 0
    assert files_under(case.root) == after


@pytest.mark.parametrize("command", ["refresh", "expire"])
@pytest.mark.parametrize("kind", ["identity", "hilbert"])
def test_by_default_they_leave_within_a_day_and_not_on_each_round(case, kind, command):
    case.create(kind, "--property=icepin.fold-percent=100")
    case.drop_secrets()
    case.expire_history()
    case.pass_hours(11)
    before = files_under(case.root)
    assert case.run(command)["outdated-parts"] == 0
    assert files_under(case.root) == before
    case.pass_hours(1)
    assert case.run(command)["outdated-parts"] == 1
    case.pass_hours(1)
    assert case.run(command)["files-deleted"] > 0
    case.check_clean()

    case.table.delete("id = 5")
    case.expire_history()
    assert case.run(command)["outdated-parts"] == 0


def test_an_unused_index_snapshot_does_not_wait(case):
    case.create()
    case.drop_secrets()
    case.run("refresh", "--fold")
    assert case.run("refresh")["outdated-parts"] == 0
    case.expire_history()
    report = case.run("refresh")
    assert (report["outcome"], report["outdated-parts"]) == ("unchanged", 1)
    assert len(case.things.show("it")["snapshots"]) == 1


def test_a_model_that_a_fold_has_handed_on_goes_too(case):
    case.create("hilbert", "--property=icepin.keep-snapshots=1")
    case.pass_hours(12)
    case.drop_secrets()
    assert case.run("refresh", "--fold")["outcome"] == "folded"
    case.run("expire", "--grace=0")
    assert {path.suffix for path in holders(case.root)} == {".json"}
    case.expire_history()
    assert case.run("refresh")["outcome"] == "rebuilt"
    case.check_clean()


@pytest.mark.parametrize("by_path", [False, True])
def test_a_model_in_metadata_that_a_killed_commit_has_left_goes(catalog, by_path):
    case = Case(catalog, by_path)
    case.create("hilbert")
    first = local(case.things.show("it")["metadata-location"])
    text = first.read_text()
    case.drop_secrets()
    case.expire_history()
    case.run("expire", "--grace=0")
    first.write_text(text)
    case.run("expire", "--grace=0")
    case.check_clean()


@pytest.mark.parametrize("kind", ["identity", "hilbert"])
def test_expired_snapshots_alone_outdate_nothing(case, kind):
    case.create(kind, "--property=icepin.fold-percent=100")
    case.table.append(people([100]))
    case.run("refresh")
    case.table.append(people([101]))
    case.expire_history()
    assert case.run("expire", "--grace=0")["outdated-parts"] == 0


def test_a_tag_keeps_the_entries_of_its_files(case):
    case.create()
    case.table.append(people([100]))
    tagged = case.table.current_snapshot().snapshot_id
    case.table.manage_snapshots().create_tag(tagged, "audit").commit()
    case.drop_secrets()
    case.expire_history()
    assert case.run("expire", "--grace=0")["outdated-parts"] == 0
    assert case.things.rows(f"email={SECRET}-41", "--ref=audit", "--index=it") != []
    case.table.manage_snapshots().remove_tag("audit").commit()
    case.expire_history()
    assert case.run("expire", "--grace=0")["outdated-parts"] == 1
    case.check_clean()


def test_a_state_that_is_older_than_the_index_outdates_nothing(case):
    old = Subject(case.table, local(case.table.metadata_location))
    case.table.append(people([100]))
    case.things = case.things.by_path()
    case.create()
    before = files_under(case.root)
    old.index("expire", "it", "--grace=0")
    assert files_under(case.root) == before


def test_the_paths_of_partitions_go(case):
    case.table.update_spec().add_field("note", IdentityTransform(), "part").commit()
    case.table.overwrite(pa.concat_tables([people(range(9)), people([9], SECRET)]))
    case.things.create("it", "id")
    assert {path.name.split("-")[0] for path in holders(case.root)} == {"leaf", "coverage"}
    case.drop_secrets()
    case.expire_history()
    case.run("expire", "--grace=0")
    case.check_clean()


@pytest.mark.parametrize("kind", ["identity", "hilbert"])
def test_a_table_that_was_emptied_leaves_nothing(case, kind):
    case.create(kind)
    case.table.delete()
    case.expire_history()
    case.run("expire", "--grace=0")
    assert not holders(case.root)
    case.table.append(people([4]))
    case.run("refresh")
    case.check_clean()


def test_an_index_that_cannot_be_refreshed_gives_up_its_parts(case):
    case.create()
    case.drop_secrets()
    case.table.update_schema().delete_column("email").commit()
    case.expire_history()
    assert case.run("expire", "--grace=0")["outdated-parts"] == 1
    assert not holders(case.root)


def test_an_expiry_that_cannot_replace_a_part_fails(case):
    case.create()
    case.drop_secrets()
    case.table.append(people([100]))
    case.expire_history()
    newest = max(case.things.data_files(), key=lambda path: path.stat().st_mtime_ns)
    shutil.move(newest, newest.with_suffix(".away"))
    failed = case.things.index("expire", "it", "--grace=0", status=1)
    assert "still holds values that the table has dropped" in failed.stderr
    shutil.move(newest.with_suffix(".away"), newest)
    case.run("expire", "--grace=0")
    case.check_clean()


@pytest.fixture
def hasty(case):
    """Only a fold for the sake of forgetting can take the secrets out."""
    properties = {"forget-seconds": 0, "grace-seconds": 0, "fold-percent": 100}
    case.create("identity", *(f"--property=icepin.{k}={v}" for k, v in properties.items()))
    case.drop_secrets()
    return case


def test_a_watch_of_a_branch_keeps_the_current_snapshot_covered(hasty):
    hasty.table.manage_snapshots().create_branch(
        hasty.table.current_snapshot().snapshot_id, "side"
    ).commit()
    hasty.table.append(people([100]))
    hasty.expire_history()
    with watching(hasty.things, "--watch=0.05", "--ref=side") as (_, until):
        until("Took the values of dropped data files out of")
    hasty.run("refresh")
    hasty.check_clean()


def test_the_server_s_refresher_forgets(hasty, catalog_uri):
    hasty.expire_history()
    first = holders(hasty.root)
    with serve(
        catalog_uri, "--writable", "--refresh=0.05", "--allow", hasty.things.folder
    ) as served:
        eventually(lambda: not any(path.exists() for path in first))
        stray = next(iter(first)).with_name("leaf-stray.parquet")
        stray.touch()
        eventually(lambda: not stray.exists())
        assert metric(served, "icepin_index_refresh_failures_total") == 0
    hasty.check_clean()


@pytest.mark.parametrize(
    ("retention_ms", "own", "is_deleted"),
    [(None, None, False), (60_000, None, True), (60_000, 3600, False), (600_000, None, False)],
)
def test_unused_files_wait_no_longer_than_the_table_s_history(case, retention_ms, own, is_deleted):
    case.create("identity", *([f"--property=icepin.grace-seconds={own}"] if own else []))
    if retention_ms:
        properties = {"history.expire.max-snapshot-age-ms": str(retention_ms)}
        case.table.transaction().set_properties(properties).commit_transaction()
    case.run("refresh", "--full")

    def two_minutes_pass(metadata):
        metadata["icepin-retired"][0]["timestamp-ms"] -= 120_000

    case.edit(two_minutes_pass)
    assert (case.run("refresh")["files-deleted"] > 0) == is_deleted
