"""What `index refresh`, `expire`, `verify`, `show` and `list` take, say and print."""

import json
import re
import shutil
import signal

import pytest

from support import ROOT, run
from support.foreign_index import write_index
from support.indexing import Subject, files_under, local, numbered, sizes, watching

LAYERED = [*sizes(20, 4), "--property=icepin.fold-percent=100"]


@pytest.fixture
def things(catalog):
    """Few rows that lie far apart then make a layer."""
    subject = Subject.of(catalog, numbered(range(0, 200, 2)))
    subject.create("by_id", "id", *LAYERED)
    return subject


def scattered(start):
    return numbered(range(start, 200, 40))


def reports(subject, command, *arguments, **options):
    lines = subject.index(command, *arguments, "--format=json", **options).stdout.splitlines()
    return {report.pop("name"): report for report in map(json.loads, lines)}


def outcome(subject, *arguments):
    return reports(subject, "refresh", "by_id", *arguments)["by_id"]["outcome"]


def test_the_help_lists_each_property_with_its_default():
    source = (ROOT / "src/index/settings.c").read_text()
    settings = re.findall(r'\{"(icepin\.[\w-]+)", MEMBER\(\w+\), \d+, (\d+)(?: << (\d+))?,', source)
    assert len(settings) == source.count('{"icepin.') > 0
    listed = re.findall(r"(icepin\.[\w-]+)=(\d+)", run("index", "create", "--help").stdout)
    assert dict(listed) == {key: str(int(n) << int(shift or 0)) for key, n, shift in settings}


def test_a_refresh_says_what_it_did(things):
    assert "nothing to do" in things.index("refresh", "by_id").stderr
    things.table.append(scattered(1))
    result = things.index("refresh", "by_id", "--memory=64M")
    assert result.stdout == ""
    assert "Added a layer to the index by_id" in result.stderr
    assert "5 entries added from 1 data file" in result.stderr
    assert f"Written to the catalog {things.catalog_uri}" in result.stderr
    assert [outcome(things, *mode) for mode in ([], ["--fold"], ["--fold"], ["--full"])] == [
        "unchanged",
        "folded",
        "unchanged",
        "rebuilt",
    ]


def test_the_report_of_a_refresh(things):
    things.table.append(scattered(1))
    report = reports(things, "refresh")["by_id"]
    assert report == {
        "outcome": "layered",
        "files-added": 1,
        "entries-added": 5,
        "entries-dropped": 0,
        "layers-merged": 0,
        "leaves-written": 1,
        "leaves-reused": 0,
        "bytes-written": things.show("by_id")["layers"][0]["bytes"],
        "files-deleted": 0,
        "outdated-parts": 0,
    }


def test_show_and_list_tell_layers_and_shares(things):
    first = things.table.current_snapshot().snapshot_id
    things.table.append(numbered([1, 51, 101, 151, 171, 191]))
    things.table.append(numbered([3, 103]))
    things.index("refresh")
    things.table.delete("id = 3 or id = 103")
    things.table.append(numbered(range(1000, 1106)))
    shown = things.show("by_id")
    counts = [
        "entries",
        "dead-entries",
        "covered-files",
        "table-files",
        "covered-rows",
        "table-rows",
    ]
    assert [shown[name] for name in counts] == [108, 2, 2, 3, 106, 212]
    (snapshot,), (layer,) = shown["snapshots"], shown["layers"]
    assert (snapshot["source-snapshot-id"], snapshot["leaves"], layer["entries"]) == (first, 5, 8)

    text = things.index("show", "by_id").stdout
    for line in ["dead entries   2 (1.9%)", "files covered  2 of 3 (66.7%)", "106 of 212 (50.0%)"]:
        assert line in text
    for part in (snapshot, layer):
        assert re.search(rf"^{part['id']} +{part['source-snapshot-id']} +20.*Z .* yes$", text, re.M)
    row = things.index("list").stdout.splitlines()[1].split()
    assert row[3:6] + row[8:] == ["108", "1.9%", "6", "1", "1", "66.7%", "50.0%"]
    assert things.show("by_id", "--snapshot", first)["table-rows"] == 100


def test_a_branch(things):
    start = things.table.current_snapshot().snapshot_id
    things.table.manage_snapshots().create_branch(start, "side").commit()
    things.table.append(scattered(1), branch="side")
    assert (outcome(things), outcome(things, "--ref=side")) == ("unchanged", "folded")
    assert things.show("by_id", "--ref=side")["covered-files"] == 2
    assert reports(things, "verify", "--ref=side")["by_id"] == {
        "leaves": 5 + things.show("by_id", "--ref=side")["leaves"],
        "entries": 100 + 105,
        "data-files": 2,
    }


def test_expire_and_its_dry_run(things):
    assert "nothing to expire" in things.index("expire").stderr
    things.table.append(scattered(1))
    things.index("refresh", "--fold")
    options, before = ["--keep-snapshots=1", "--grace=0"], files_under(things.folder)
    result = things.index("expire", "by_id", *options, "--dry-run")
    doomed = result.stdout.splitlines()
    assert f"Would remove 1 index snapshot and {len(doomed)} files" in result.stderr
    assert reports(things, "expire", *options, "--dry-run")["by_id"]["files"] == doomed
    assert files_under(things.folder) == before

    assert reports(things, "expire", *options)["by_id"] == {
        "snapshots-removed": 1,
        "files-deleted": len(doomed),
        "bytes-deleted": sum(len(before[local(path)]) for path in doomed),
        "files-waiting": 0,
        "outdated-parts": 0,
    }
    gone = before.keys() - files_under(things.folder).keys()
    assert {path for path in gone if path.suffix == ".parquet"} == set(map(local, doomed))


@pytest.mark.parametrize("command", ["refresh", "expire", "verify"])
def test_all_indexes_despite_one_that_fails(things, command):
    things.create("a_broken", "note")
    write_index(things, changes={"type": "VECTOR", "transform-function": "IVF"})
    passed = things.index(command).stderr
    assert "Passed over the index theirs, which is of type VECTOR" in passed
    assert "VECTOR" in things.index(command, "theirs", status=1).stderr

    local(things.show("a_broken")["metadata-location"]).write_text("{")
    result = things.index(command, "--format=json", status=1)
    assert "icepin: a_broken: " in result.stderr
    assert json.loads(result.stdout)["name"] == "by_id"
    assert "has no index 'absent'" in things.index(command, "absent", status=1).stderr


def test_a_table_without_indexes(things):
    things.index("drop", "by_id")
    assert "has no indexes" in things.index("refresh").stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_watch_within_its_interval(things, stop):
    things.table.append(scattered(1))
    with watching(things, "by_id", "--watch=100000", "--format=json") as (process, until):
        assert json.loads(process.stdout.readline())["outcome"] == "layered"
        until("Written to the catalog")
        process.send_signal(stop)
        assert process.wait(timeout=60) == 0


def test_what_a_watch_needs_at_its_start(things):
    assert "no index 'absent'" in things.index("refresh", "absent", "--watch=1", status=1).stderr
    run("index", "refresh", "shop.absent", "--catalog", things.catalog_uri, "--watch=1", status=1)


def test_a_watch_takes_new_indexes_and_outlives_an_error(things, tmp_path):
    things.table.append(scattered(1))
    with watching(things, "--watch=0.02") as (process, until):
        until("Written to the catalog")
        things.create("by_note", "note")
        things.table.append(scattered(3))
        assert "nothing to" not in until("the index by_note")
        until("Written to the catalog")

        # Each commit to the sound index shows that another round has met the broken one.
        broken = local(things.show("by_note")["metadata-location"])
        shutil.copy(broken, tmp_path / "away")
        (tmp_path / "damaged").write_text("{")
        (tmp_path / "damaged").rename(broken)
        # The round that is under way may meet the damage in its expiry, which has other words.
        until("icepin: by_note: the definition")
        said = ""
        for start in (5, 7):
            things.table.append(scattered(start))
            said += until("5 entries added")
        (tmp_path / "away").rename(broken)
        said += until("works again")
        assert "icepin: " not in said
        assert process.poll() is None
    assert things.show("by_note")["covered-files"] == 5


def test_a_watch_expires(things):
    things.create("brief", "id", "--property=icepin.grace-seconds=0")
    folder = next(things.folder.glob("_index/*/brief")) / things.show("brief")["uuid"]
    stray = folder / "leaf-00000000-0000-0000-0000-000000000000.parquet"
    stray.write_bytes(b"left by a refresh that was killed")
    with watching(things, "brief", "--watch=0.02") as (_, until):
        until("Removed 0 index snapshots and 1 file")
    assert not stray.exists()
