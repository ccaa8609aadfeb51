"""Changes and compactions whose commits lose to other writers, at exact moments."""

import fcntl
import os
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from support.change_model import NAME, OLD, named_files, rows_of, without
from support.random_histories import ID, RATIO, SERIAL, SHOP, WORD, ModelTable
from support.rivals import overtaken, states_after
from support.table_writing import field

pytestmark = [pytest.mark.filterwarnings("ignore:no index of")]
both_versions = pytest.mark.parametrize("version", [2, 3])

WORK = {
    "upsert": (lambda it: it.upsert(rows_of([1], "new"), "id"), {1: "new"}),
    "copy": (lambda it: it.upsert(rows_of([1], "new"), "id", rewrite=True), {1: "new"}),
    "delete": (lambda it: it.delete("id = 1"), {1: None}),
    "erase": (lambda it: it.delete("id = 1", rewrite=True), {1: None}),
    "compact": (lambda it: it.compact(), {}),
    "sort": (lambda it: it.compact(sort_by="id desc"), {}),
}


@pytest.fixture
def race(table, ours, tmp_path):
    def race(work, *rivals):
        database, other = tmp_path / "catalog.db", ours.open_table(NAME)
        states = states_after(database, *(lambda it=it: it(other) for it in rivals))
        with overtaken(database, states):
            return work(table)

    return race


@pytest.fixture
def leaves_no_file(catalog, tmp_path):
    yield
    stored = {path.name for path in tmp_path.glob("shop/things/data/*")}
    assert stored == named_files(catalog.load_table(NAME))


@both_versions
@pytest.mark.usefixtures("leaves_no_file")
@pytest.mark.parametrize(("work", "changed"), WORK.values(), ids=WORK)
def test_marks_of_other_rows_are_merged_or_carried(table, race, notes, work, changed):
    table.delete("id = 4")
    report = race(
        work,
        lambda it: it.upsert(rows_of([2, 13], "rival"), "id"),
        lambda it: it.append(rows_of([50], "rival")),
        lambda it: it.delete("id IN (0, 2, 9, 19)"),
    )
    assert report.attempts == 1
    expected = without(OLD, 0, 2, 4, 9, 19) | {13: "rival", 50: "rival"} | changed
    assert notes() == {id_: note for id_, note in expected.items() if note}


@both_versions
@pytest.mark.usefixtures("leaves_no_file")
@pytest.mark.parametrize("name", ["upsert", "copy", "delete", "erase"])
def test_a_file_goes_if_a_rival_has_marked_all_its_other_rows(catalog, race, notes, name):
    report = race(WORK[name][0], lambda it: it.delete("id < 10 AND id != 1"))
    assert (report.attempts, report.delete_files_added, report.data_files_removed) == (1, 0, 1)
    assert notes() == without(OLD, *range(10)) | ({1: "new"} if report.rows_added else {})
    assert len(catalog.load_table(NAME).inspect.delete_files()) == 0


@pytest.mark.parametrize("name", ["upsert", "copy", "delete", "erase"])
def test_a_rival_that_marks_the_same_row_is_a_conflict(race, name):
    report = race(WORK[name][0], lambda it: it.delete("id = 1"))
    assert (report.attempts, report.rows_removed) == (2, 0)


def test_an_old_event_is_applied_if_a_rival_deletes_the_newer_row(race, notes):
    events = pa.concat_tables([rows_of([1], "earlier"), rows_of([2], "younger")])
    report = race(lambda it: it.upsert(events, "id", order_by="note"), WORK["delete"][0])
    assert report.events_too_old == 0
    assert notes() == OLD | {1: "earlier", 2: "younger"}


@both_versions
@pytest.mark.usefixtures("leaves_no_file")
def test_a_compaction_outlasts_a_file_that_loses_its_last_row(table, race, notes):
    """A feed that changes the same keys again and again empties its last file each time."""
    table.upsert(rows_of([3], "first"), "id")
    rivals = (lambda it, n=n: it.upsert(rows_of([3], n), "id") for n in ("second", "third"))
    report = race(WORK["compact"][0], *rivals)
    assert (report.attempts, report.data_files_removed, report.delete_files_added) == (1, 2, 1)
    assert notes() == OLD | {3: "third"}


@both_versions
@pytest.mark.parametrize("where", ["id = 3", "id < 10"])
def test_a_compaction_brings_back_no_copy_of_an_erased_row(table, catalog, race, where):
    table.append(rows_of([20], "old"))
    assert race(WORK["compact"][0], lambda it: it.delete(where, rewrite=True)).attempts == 2
    for task in catalog.load_table(NAME).scan().plan_files():
        assert 3 not in pq.read_table(task.file.file_path)["id"].to_pylist()


@both_versions
@pytest.mark.parametrize("memory", [None, 1 << 20])
def test_marks_follow_rows_through_a_sort_that_spills(ours, catalog, tmp_path, version, memory):
    rng, count = random.Random(version), 60_000
    rows = pa.table({"id": range(count), "rank": [rng.random() for _ in range(count)]})
    properties = {"write.target-file-size-bytes": 200_000}
    table = ours.create_table(NAME, rows, format_version=version, properties=properties)
    gone = [rng.sample(range(count), 300), range(20_000, 23_000), rng.sample(range(count), 5)]
    rivals = (lambda it=it: ours.open_table(NAME).delete(keys={"id": list(it)}) for it in gone)
    with overtaken(tmp_path / "catalog.db", states_after(tmp_path / "catalog.db", *rivals)):
        report = table.compact(sort_by="rank", memory=memory)
    assert report.attempts == 1 < report.data_files_added
    found = catalog.load_table(NAME).scan().to_arrow()["id"].to_pylist()
    assert sorted(found) == sorted(set(range(count)).difference(*gone))


def delete_equal(model, rng, state):
    return model.delete_equal(rng, state, rng.choice(([ID], [SHOP, WORD], [RATIO])))


GENTLE = [delete_equal, ModelTable.append, ModelTable.delete_positions]
ROUGH = [
    ModelTable.rewrite_deletes,
    ModelTable.overwrite,
    ModelTable.remove_file,
    ModelTable.compact,
    ModelTable.add_again,
    ModelTable.roll_back,
]


def take_step(model, rng, changes):
    change = rng.choice(changes)
    if change is ModelTable.roll_back:
        model.roll_back(rng)
    else:
        model.change_rows(change, rng, "main")


RANDOM_WORK = {
    "compact": lambda it: it.compact(),
    "sort": lambda it: it.compact(sort_by=["ratio desc", "place.town"]),
    "convert": lambda it: it.convert_deletes(),
    "delete": lambda it: it.delete("serial IN (5, 100, 200, 285)"),
    "erase": lambda it: it.delete("serial IN (5, 100, 200, 285)", rewrite=True),
}


@pytest.mark.parametrize("name", RANDOM_WORK)
@pytest.mark.parametrize("seed", [*range(8), *map(support.slow, range(8, 60))])
def test_random_rivals_on_random_histories(ours, tmp_path, seed, name):
    rng, model = random.Random(f"{seed} {name}"), ModelTable(tmp_path / "model")
    model.change_rows(ModelTable.load, rng, "main")
    for step in range(6):
        take_step(model, rng, GENTLE)
        if step == seed % 7 < 5:
            model.upgrade(rng)
    ours.register_table(NAME, model.metadata_path)
    model.change_rows(delete_equal, rng, "main")
    states = [model.metadata_path]
    for _ in range(3):
        take_step(model, rng, GENTLE + ROUGH * (seed % 2))
        states.append(model.metadata_path)
    table = ours.open_table(NAME)
    with overtaken(tmp_path / "catalog.db", states):
        report = RANDOM_WORK[name](table)
    if seed % 2 == 0 and name in ("compact", "sort"):
        assert report.attempts == 1
    # Work that finds nothing to commit leaves the later rivals waiting.
    head = table.info().snapshot_id if report.snapshot_id is None else model.heads["main"]
    serials = [row[SERIAL] for row in model.states[head].rows.values()]
    removed = {5, 100, 200, 285} if name in ("delete", "erase") else set()
    found = pa.table(table.scan())["serial"].to_pylist()
    assert sorted(found) == sorted(it for it in serials if it not in removed)


@pytest.mark.parametrize("name", ["compact", "convert"])
def test_a_rival_goes_back_to_a_snapshot_with_older_equality_deletes(ours, tmp_path, name):
    """They would not reach new files that have the sequence number of the abandoned head."""
    model, key = ModelTable(tmp_path / "model"), field(1, "id", "long")
    model.evolve(key)
    model.metadata["properties"]["write.delete.mode"] = "copy-on-write"
    model.commit(model.data([(1,), (2,)]), model.data([(3,), (4,)]))
    model.commit(model.equality_deletes([key], [(1,)]))
    earlier = model.commit(deletes := model.equality_deletes([key], [(2,)]))
    states = []
    for head in (model.commit(remove=[deletes]), earlier):
        model.heads["main"] = head
        model.save()
        states.append(model.metadata_path)
    ours.register_table(NAME, states[0])
    table = ours.open_table(NAME)
    with overtaken(tmp_path / "catalog.db", states[1:]):
        RANDOM_WORK[name](table)
    assert sorted(pa.table(table.scan())["id"].to_pylist()) == [3, 4]


def test_a_commit_that_keeps_losing_takes_a_turn_and_gives_it_back(table, ours, tmp_path, notes):
    database, folder = tmp_path / "catalog.db", os.open(tmp_path / "shop/things/metadata", 0)
    seen = []

    def is_locked():
        try:
            fcntl.flock(folder, fcntl.LOCK_SH | fcntl.LOCK_NB)
            fcntl.flock(folder, fcntl.LOCK_UN)
        except BlockingIOError:
            return True
        return False

    rivals = (lambda n=n: ours.open_table(NAME).delete(f"id = {n}") for n in range(6))
    with overtaken(database, states_after(database, *rivals), lambda: seen.append(is_locked())):
        table.compact()
    assert (seen[0], True in seen, is_locked()) == (False, True, False)
    fcntl.flock(folder, fcntl.LOCK_EX)
    table.delete("id = 6")
    os.close(folder)
    assert notes() == without(OLD, *range(7))
