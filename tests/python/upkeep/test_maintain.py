"""`maintain`, on tables that PyIceberg then reads."""

import json
import random
import signal
import uuid

import pyarrow as pa
import pytest

import icepin
import support
from support.indexing import files_under, local, numbered
from support.place import Place
from support.serving import eventually, serve

NAME = "shop.t"
NO_HISTORY = {"history.expire.max-snapshot-age-ms": 1}
ACTIONS = ["compact", "expire", "refresh-index", "expire-index"]


@pytest.fixture
def place(tmp_path, catalog_uri, catalog):
    return Place(tmp_path, catalog_uri, catalog)


@pytest.fixture
def ours(place):
    return icepin.Catalog(place.uri, properties={"warehouse": str(place.folder / "warehouse")})


def feed(table, model, batches, seed=0):
    chance = random.Random(seed)
    for batch in range(batches):
        ids = chance.sample(range(220), 5)
        table.upsert(pa.table({"id": ids, "note": [f"{seed}-{batch}"] * 5}), "id")
        model |= dict.fromkeys(ids, f"{seed}-{batch}")


def messy(ours, name=NAME, batches=60, **options):
    """A table with an index that lags, and its rows by key."""
    rows = numbered(range(200))
    table, model = (
        ours.create_table(name, rows, **options),
        dict(zip(*rows.to_pydict().values(), strict=True)),
    )
    table.create_index("it", "id")
    feed(table, model, batches)
    return table, model


def steps(place, *arguments, status=0):
    done = place.run("maintain", *arguments, "--format=json", status=status)
    return [json.loads(line) for line in done.stdout.splitlines()]


def outcomes(place, *arguments, status=0):
    return [step["outcome"] for step in steps(place, *arguments, status=status)]


def check(place, model, name=NAME):
    theirs = place.catalog.load_table(name).scan().to_arrow().to_pylist()
    assert sorted((row["id"], row["note"]) for row in theirs) == sorted(model.items())
    table = place.open(name)
    table.verify_index("it")
    assert table.index("it").covered_files == table.info().data_files


@pytest.mark.parametrize("version", [2, 3])
def test_it_does_what_is_due_and_then_nothing(place, ours, version):
    _, model = messy(ours, properties=NO_HISTORY, format_version=version)
    taken = steps(place, NAME)
    assert [(step["table"], step["action"]) for step in taken] == [(NAME, it) for it in ACTIONS]
    assert [step["index"] for step in taken] == [None, None, "it", "it"]
    assert taken[0]["report"]["data-files-removed"] > 50
    assert taken[1]["report"]["snapshots-removed"] == 61
    check(place, model)
    theirs = place.catalog.load_table(NAME)
    assert len(theirs.snapshots()) == 1
    assert len(list((local(theirs.location()) / "data").iterdir())) == 1

    before = files_under(local(theirs.location()))
    assert outcomes(place, NAME) == ["idle"] * 4
    assert place.run("maintain", NAME).stderr == "Nothing is due for shop.t.\n"
    assert files_under(local(theirs.location())) == before


def test_history_goes_only_by_the_table_s_retention_and_orphans_stay(place, ours):
    table, model = messy(ours)
    orphan = local(table.info().location) / "data" / f"{uuid.uuid4()}.parquet"
    orphan.touch()
    support.run("-d", "2001-01-01", orphan, program="touch")
    said = place.run("maintain", NAME).stderr
    assert said.startswith("Compacted shop.t in") and "Expired shop.t" not in said
    assert len(place.catalog.load_table(NAME).snapshots()) == 62

    table.set_properties(NO_HISTORY | {"history.expire.min-snapshots-to-keep": 3})
    assert "59 snapshots and" in place.run("maintain", NAME).stderr
    assert orphan.exists()
    check(place, model)


def test_a_table_gets_the_steps_that_it_can_have(place, ours):
    _, model = messy(ours, properties=NO_HISTORY | {"gc.enabled": False})
    taken = steps(place, NAME)
    assert [step["outcome"] for step in taken[:2]] == ["done", "skipped"]
    assert "gc.enabled" in taken[1]["reason"]
    assert len(place.catalog.load_table(NAME).snapshots()) == 62
    check(place, model)

    properties = {"format-version": "1", "history.expire.max-snapshot-age-ms": "1"}
    old = place.catalog.create_table("shop.old", numbered([0]).schema, properties=properties)
    old.append(numbered([1]))
    place.open("shop.old").create_index("it", "id")
    old.append(numbered([2]))
    assert outcomes(place, "shop.old") == ["skipped", "done", "done", "idle"]
    check(place, {1: "note 1", 2: "note 2"}, "shop.old")


@pytest.mark.filterwarnings("ignore:guessing that")
def test_by_path_only_the_indexes_are_kept(place):
    place.table(numbered([1]))
    theirs = place.catalog.load_table(NAME)
    icepin.open(theirs.location()).create_index("it", "id")
    theirs.append(numbered([2]))
    assert outcomes(place, theirs.location()) == ["skipped", "skipped", "done", "idle"]


def test_it_goes_on_after_a_table_or_a_step_fails(place, ours):
    broken, _ = messy(ours, "shop.broken", properties=NO_HISTORY)
    _, model = messy(ours)
    broken.create_index("damaged", "note")
    local(broken.index("damaged").metadata_location).write_text("{")
    theirs = place.catalog.load_table("shop.broken")
    theirs.transaction().set_properties({"write.format.default": "orc"}).commit_transaction()

    taken = steps(place, "shop.missing", "shop.broken", NAME, status=1)
    assert [(step["table"], step["action"], step["outcome"]) for step in taken[:8]] == [
        ("shop.missing", "open", "failed"),
        ("shop.broken", "compact", "failed"),
        ("shop.broken", "expire", "done"),
        ("shop.broken", "refresh-index", "failed"),
        ("shop.broken", "expire-index", "failed"),
        ("shop.broken", "refresh-index", "done"),
        ("shop.broken", "expire-index", "idle"),
        (NAME, "compact", "done"),
    ]
    check(place, model)
    assert "cannot compact shop.broken: " in place.run("maintain", "shop.broken", status=1).stderr

    with pytest.raises(icepin.UnsupportedError, match=r"write\.format\.default") as raised:
        broken.maintain()
    assert [step.outcome for step in raised.value.steps].count("failed") == 3


def test_an_index_of_a_reserved_type_is_passed_over(place, ours):
    table, _ = messy(ours, batches=1)
    path = local(table.index("it").metadata_location)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"type": "VECTOR"}))
    assert outcomes(place, NAME) == ["idle", "idle", "skipped", "skipped"]


def test_without_a_name_only_marked_tables_are_touched(place, ours):
    marked, _ = messy(ours, batches=1, properties=NO_HISTORY)
    other, _ = messy(ours, "shop.other", batches=1, properties=NO_HISTORY)
    before = files_under(local(other.info().location))
    for watch in ([], ["--watch=1"]):
        assert "icepin.maintain=true" in place.run("maintain", *watch, status=1).stderr
    with pytest.raises(icepin.InvalidArgumentError):
        marked.set_properties({"icepin.maintain": "yes"})
    marked.set_properties({"icepin.maintain": True})
    assert {step["table"] for step in steps(place)} == {NAME}
    assert len(place.catalog.load_table(NAME).snapshots()) == 1
    assert files_under(local(other.info().location)) == before


def test_what_cannot_be_maintained(place, ours):
    table, _ = messy(ours, batches=1)
    plain = place.put("plain.parquet", numbered([1]))
    assert "not an Iceberg table" in place.run("maintain", plain, status=1).stderr
    assert "shop.nope" in place.run("maintain", "shop.nope", "--watch=1", status=1).stderr
    with pytest.raises(icepin.InvalidArgumentError, match="open its current state"):
        icepin.open(NAME, catalog=place.uri, snapshot_id=table.snapshot_id).maintain()


def test_python_through_a_rest_catalog(place, ours):
    _, model = messy(ours, properties=NO_HISTORY)
    with serve(place.uri, "--writable", "--warehouse", place.folder / "warehouse") as served:
        table = icepin.open(NAME, catalog=served.url)
        taken = table.maintain()
        assert [step.action for step in taken] == [it.replace("-", "_") for it in ACTIONS]
        assert taken[0].outcome == "done" and taken[0].report.data_files_added == 1
        assert taken[1].report.snapshots_removed == 61
        assert taken[2].report.outcome == "unchanged" and taken[3].report.outdated_parts == 0
        assert table.scan().count() == len(model)
    check(place, model)


def test_a_watch_keeps_up_with_a_feed_and_is_silent_when_idle(place, ours):
    table, model = messy(ours, batches=0, properties={"history.expire.max-snapshot-age-ms": 1000})
    quiet = ours.create_table("shop.quiet", numbered([1]), properties={"gc.enabled": False})
    words = ["maintain", NAME, "shop.quiet", "--watch=0.05", "--catalog", place.uri]

    def is_settled():
        now = place.open()
        index = now.index("it")
        return (
            len(place.catalog.load_table(NAME).snapshots()) == 1
            and index.covered_files == index.table_files
        )

    with support.started(*words) as process:
        feed(table, model, 120, seed=1)
        eventually(is_settled)
        process.send_signal(signal.SIGTERM)
        said = process.communicate()[1].decode()
    assert process.returncode == 0, said
    assert "Compacted shop.t" in said and "Nothing is due" not in said
    assert [line for line in said.splitlines() if "shop.quiet" in line] == [
        "Did not expire shop.quiet: its property gc.enabled is false."
    ]
    assert quiet.scan().count() == 1
    assert place.open().info().data_files < 60
    check(place, model)


def test_a_watch_says_a_failure_once_and_ends_with_it(place, ours):
    table, model = messy(ours, batches=0)
    words = ["maintain", "shop.missing", NAME, "--watch=0.02", "--catalog", place.uri]
    with support.started(*words) as process:
        for seed in range(3):
            feed(table, model, 1, seed)
            eventually(lambda: (it := place.open().index("it")).covered_files == it.table_files)
        process.send_signal(signal.SIGINT)
        said = process.communicate()[1].decode()
    assert process.returncode == 1
    assert len([line for line in said.splitlines() if "shop.missing" in line]) == 1
