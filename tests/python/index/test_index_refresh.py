"""What a refresh reads, keeps and rewrites, and builds in little memory."""

import contextlib
import json
import os
import random
import signal
import subprocess
import threading
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from support.indexing import Subject, files_under, local, numbered, sizes
from support.table_writing import Table, field

ID, NOTE = field(1, "id", "long"), field(2, "note", "string")


def index(table, command, *arguments, **options):
    return support.run("index", command, table.folder, *arguments, **options)


def create(table, *arguments, name="it", **options):
    index(table, "create", name, "--key=id", *arguments, **options)


def refresh(table, *arguments):
    return json.loads(index(table, "refresh", "it", "--format=json", *arguments).stdout)


def metadata(table, name="it"):
    return json.loads(index(table, "show", name, "--format=json").stdout)["metadata"]


def leaves(table, name="it"):
    """The newest index snapshot's leaves, as PyArrow reads them, by their paths."""
    tracking = pq.read_table(metadata(table, name)["snapshots"][-1]["tracking-file"])
    return {path: pq.read_table(path) for path in tracking["location"].to_pylist()}


def ids_in(table):
    return [key for leaf in leaves(table).values() for key in leaf["id"].to_pylist()]


def data(table, ids):
    return table.data([(number, f"note {number}") for number in ids])


@contextlib.contextmanager
def hidden(*entries):
    paths = [Path(entry["file_path"]) for entry in entries]
    for path in paths:
        path.rename(f"{path}.hidden")
    yield
    for path in paths:
        Path(f"{path}.hidden").rename(path)


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path / "table", ID, NOTE)


@pytest.fixture
def thousand(table):
    """The even numbers below 2000, in one file and ten full leaves."""
    file = data(table, range(0, 2000, 2))
    table.commit(file)
    create(table, *sizes(100, 10))
    return file


def test_nothing_to_do_commits_nothing(table, thousand):
    before = files_under(table.folder)
    for mode in ([], ["--fold"]):
        assert refresh(table, *mode)["outcome"] == "unchanged"
    assert files_under(table.folder) == before


def test_a_fold_reads_only_new_files_and_keeps_untouched_leaves(table, thousand):
    before = list(leaves(table))
    table.commit(data(table, [451, 453]))
    with hidden(thousand):
        report = refresh(table, "--fold")
    after = leaves(table)
    assert [path for path in before if path not in after] == [before[2]]
    assert [len(leaf) for path, leaf in after.items() if path not in before] == [51, 51]
    assert (report["leaves-reused"], report["leaves-written"], report["entries-added"]) == (9, 2, 2)
    assert ids_in(table) == sorted([*range(0, 2000, 2), 451, 453])
    assert len(metadata(table)["snapshots"]) == 2


def test_rising_keys_fold_and_rewrite_no_full_leaf(table, thousand):
    before = set(leaves(table))
    for start in range(2000, 2400, 80):
        table.commit(data(table, range(start, start + 80)))
        assert refresh(table)["outcome"] in ("folded", "layered")
    table.commit(data(table, range(2400, 2600)))
    assert refresh(table)["outcome"] == "folded"
    assert before < set(leaves(table))
    assert ids_in(table) == [*range(0, 2000, 2), *range(2000, 2600)]


def test_small_appends_do_not_leave_small_leaves(table, thousand):
    for start in range(2000, 2100, 4):
        table.commit(data(table, range(start, start + 4)))
        refresh(table, "--fold")
    assert all(len(leaf) >= 25 for leaf in list(leaves(table).values())[:-1])


def test_leaves_that_shrink_are_joined(table, thousand):
    table.commit(table.position_deletes((thousand, [n for n in range(200, 600) if n % 20])))
    report = refresh(table, "--fold", "--threads=1")
    assert (report["entries-dropped"], report["leaves-reused"]) == (380, 6)
    assert [len(leaf) for leaf in leaves(table).values()] == [100, 100, 20, 100, 100, 100, 100]


def test_a_removed_file_costs_only_the_leaves_that_name_it(table, thousand):
    late = data(table, range(2000, 2100))
    table.commit(late)
    refresh(table, "--fold")
    table.commit(data(table, [-1]), remove=[late])
    report = refresh(table, "--fold")
    assert (report["entries-dropped"], report["leaves-reused"]) == (100, 10)
    assert ids_in(table) == [-1, *range(0, 2000, 2)]
    index(table, "verify", "it")


@pytest.mark.parametrize("kind", ["positions", "equality"])
def test_only_new_delete_files_are_read_and_no_covered_data_file(table, thousand, kind):
    def deleting(*positions):
        if kind == "positions":
            return table.position_deletes((thousand, positions))
        return table.equality_deletes([ID], [(2 * at,) for at in positions])

    earlier = []
    for positions in ([3, 4], [], [500], [999, 3]):
        missing = deleting(5000) if kind == "equality" and not positions else None
        added = missing or deleting(*positions or [4])
        table.commit(added)
        with hidden(thousand, *earlier):
            assert refresh(table, "--fold")["outcome"] == "folded"
        earlier.append(added)
    assert ids_in(table) == [2 * at for at in range(1000) if at not in (3, 4, 500, 999)]
    index(table, "verify", "it")


def test_an_equality_delete_spares_newer_rows_and_other_partitions(table):
    table.partition((2, "identity", "string"))
    table.commit(*(table.data([(1, note), (2, note)], partition=[note]) for note in "ab"))
    create(table, "--include=note")
    again = table.data([(1, "a")], partition=["a"])
    table.commit(table.equality_deletes([ID], [(1,)], partition=["a"]), again)
    refresh(table, "--fold")
    table.commit(table.equality_deletes([ID], [(2,)], partition=["b"]))
    refresh(table, "--fold")
    (leaf,) = leaves(table).values()
    rows = [(row["id"], row["note"], row["file_path"]) for row in leaf.to_pylist()]
    assert sorted(row[:2] for row in rows) == [(1, "a"), (1, "b"), (2, "a")]
    assert (1, "a", again["file_path"]) in rows


def test_an_equality_delete_on_another_column_reads_that_column(table, thousand):
    table.commit(table.equality_deletes([NOTE], [("note 10",), ("note 11",)]))
    assert refresh(table, "--fold")["entries-dropped"] == 1
    assert 10 not in ids_in(table)


def test_full_replaces_everything(table, thousand):
    table.commit(data(table, [1, 1001]))
    assert refresh(table)["outcome"] == "layered"
    before = set(leaves(table))
    assert refresh(table, "--full")["outcome"] == "rebuilt"
    assert len(metadata(table)["snapshots"]) == 1
    assert not metadata(table).get("icepin-layers")
    assert not before & set(leaves(table))


def test_layers_stay_logarithmic_until_their_share_folds_them(table, thousand):
    counts, outcomes = [], []
    for number in range(43):
        table.commit(data(table, range(2 * number + 1, 2000, 200)))
        outcomes.append(refresh(table)["outcome"])
        counts.append(len(metadata(table).get("icepin-layers", [])))
    assert outcomes == ["layered"] * 42 + ["folded"]
    assert counts == [number.bit_count() for number in range(1, 43)] + [0]


def test_a_bucket_spans_leaves_only_if_it_overflows_one(table):
    table.commit(data(table, range(1000)))
    create(table, "--transform=bucket[32]", *sizes(100, 10))
    table.commit(data(table, range(1000, 1010)))
    refresh(table, "--fold")
    buckets = [set(leaf["transform_value"].to_pylist()) for leaf in leaves(table).values()]
    assert sum(map(len, buckets)) == 32


def test_a_refresh_keeps_the_curve(table):
    table.commit(data(table, range(500)))
    index(table, "create", "it", "--key=id,note", "--transform=hilbert")
    table.commit(data(table, range(100, 900)))
    refresh(table, "--fold")
    first, second = (each["properties"] for each in metadata(table)["snapshots"])
    assert first["icepin.hilbert-quantiles.1"] == second["icepin.hilbert-quantiles.1"]
    (leaf,) = leaves(table).values()
    assert len(leaf.group_by(["id", "transform_value"]).aggregate([])) == 900


def test_a_copied_table_is_refreshed_where_it_lies(table, thousand, tmp_path):
    table.commit(data(table, [1]))
    table.folder = table.folder.rename(tmp_path / "moved")
    assert refresh(table, "--fold")["leaves-reused"] == 9
    assert not (tmp_path / "table").exists()
    table.folder = table.folder.rename(tmp_path / "moved again")
    index(table, "verify", "it")
    assert support.rows("lookup", table.folder, "id=1", "--index=it")[0]["note"] == "note 1"


def test_a_manifest_that_miscounts_is_refused(table):
    table.commit(data(table, range(5)) | {"record_count": 4})
    stderr = index(table, "create", "it", "--key=id", status=1).stderr
    assert "has 5 rows, but its manifest says 4" in stderr


def wide_rows(count, seed):
    """Their sizes vary widely, and a dictionary hides that from the footer."""
    draw = random.Random(seed)
    texts = [None, "", *(f"{n}" * draw.choice([1, 5, 400]) for n in range(300))]
    return pa.table(
        {
            "id": [draw.choice([None, 7, draw.getrandbits(60)]) for _ in range(count)],
            "text": [draw.choice(texts) for _ in range(count)],
            "tags": [draw.choice([None, [], [1, None, 3]]) for _ in range(count)],
        }
    )


@pytest.mark.parametrize(
    "definition",
    [
        "--key=id",
        "--key=text --include=tags",
        "--key=id,text --transform=bucket[5]",
        "--key=id,text --transform=hilbert",
    ],
)
def test_little_memory_gives_the_same_entries(catalog, definition):
    subject = Subject.of(catalog, wide_rows(12_000, 1), wide_rows(9_000, 2))
    entries = []
    for name, memory in (("large", "1G"), ("small", "40K")):
        subject.index("create", name, *definition.split(), f"--memory={memory}")
        tracking = subject.show(name)["metadata"]["snapshots"][0]["tracking-file"]
        paths = pq.read_table(local(tracking))["location"].to_pylist()
        entries.append(pa.concat_tables(pq.read_table(local(path)) for path in paths))
    assert len(entries[0]) == 21_000
    assert entries[0].equals(entries[1])
    subject.index("verify", "small")


def test_a_spill_folder_that_is_missing_is_named(table, tmp_path):
    table.commit(data(table, range(5000)))
    env = {"TMPDIR": str(tmp_path / "absent")}
    stderr = index(table, "create", "it", "--key=id", "--memory=8K", env=env, status=1).stderr
    assert f"spill file in {tmp_path}/absent" in stderr
    assert not (table.folder / "_index").exists()
    create(table, env=env)


def test_spill_files_vanish_after_a_kill(catalog, tmp_path):
    subject, spills = Subject.of(catalog, numbered(range(400_000))), tmp_path / "spills"
    spills.mkdir()
    command = [support.BUILD / "icepin", "index", "create", *subject.arguments, "it"]
    with subprocess.Popen(
        [*command, "--key=note", "--memory=16K"], env=os.environ | {"TMPDIR": str(spills)}
    ) as process:
        while not support.writes_into(process, spills):
            assert process.poll() is None, "it ended without a spill file being seen"
            time.sleep(0.001)
        process.send_signal(signal.SIGKILL)
    assert process.returncode == -signal.SIGKILL
    assert not list(spills.iterdir())


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_metadata_file_that_is_being_written_is_waited_for(table, thousand, share):
    table.commit(data(table, [1]))
    whole = table.metadata_path.read_bytes()
    written = int(len(whole) * share)
    with table.metadata_path.open("wb", buffering=0) as file:
        file.write(whole[:written])
        rest = threading.Timer(0.3, file.write, [whole[written:]])
        rest.start()
        assert refresh(table)["entries-added"] == 1
        rest.join()


def test_a_metadata_file_that_stays_cut_is_not_passed_over(table, thousand):
    table.commit(data(table, [1]))
    os.truncate(table.metadata_path, 100)
    stderr = index(table, "refresh", "it", status=1).stderr
    assert f"{table.metadata_path.name}: the JSON is truncated" in stderr
