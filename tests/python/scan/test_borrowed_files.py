"""Files that a table has taken in where they lie, and that their writer then writes again."""

import os
import pickle
import shutil
import time

import pytest

import icepin
import support
from support.borrowed_files import WAYS, export, rows_of, take_in
from support.table_writing import Table, field


def export_with_old_time(path, rows):
    """As `mv`, `cp -p` and `rsync -t` do with a file that was made earlier."""
    before = path.stat()
    time.sleep(0.02)  # The clock of a file system is coarse.
    export(path, rows)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(params=WAYS)
def things(request, catalog, catalog_uri, tmp_path):
    return take_in(request.param, catalog, catalog_uri, tmp_path)


def opened(things):
    return icepin.open(things.source, catalog=things.catalog_uri)


def their_ids(things):
    return sorted(things.table.refresh().scan().to_arrow()["id"].to_pylist())


@pytest.mark.parametrize("include", [[], ["--include=value"]])
@pytest.mark.parametrize("keeps_time", [False, True])
def test_the_rows_are_those_of_the_new_file(things, include, keeps_time):
    things.create("by_id", "id", *include)
    (export_with_old_time if keeps_time else export)(things.first, rows_of(range(99, -1, -1), 7))
    assert things.rows("id=5") == [{"id": 5, "value": 35}]
    assert opened(things).lookup({"id": 5}).to_arrow() == rows_of([5], 7)
    assert things.show("by_id")["covered-files"] == 1

    things.index("refresh")
    things.index("verify")
    assert things.stats("id=5")["uncovered_files"] == 0
    assert things.rows("id=5") == [{"id": 5, "value": 35}]


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize("write", [export, export_with_old_time])
def test_keys_that_move_to_another_file_are_found_and_changed(things, is_indexed, write):
    if is_indexed:
        things.create("by_id", "id")
    write(things.first, rows_of(range(100, 200)))
    write(things.second, rows_of(range(100)))
    assert things.rows("id=5", "id=105") == things.rows("id=5", "id=105", "--no-pruning") != []
    assert opened(things).scan(where="id < 50").count() == 50
    assert opened(things).delete("id = 5").rows_removed == 1
    assert their_ids(things) == [number for number in range(200) if number != 5]


@pytest.mark.parametrize("columns", [["id"], ["value"]])
def test_what_was_planned_before_fails_and_invents_nothing(things, columns):
    things.create("by_id", "id")
    table = opened(things)
    assert table.lookup({"id": 5}, columns).count() == 1
    partition = pickle.dumps(table.scan(where="id = 5").partitions(1)[0])
    export(things.first, rows_of(range(99, -1, -1)))
    with pytest.raises(icepin.ConflictError, match="has been replaced"):
        table.lookup({"id": 5}, columns)
    with pytest.raises(icepin.ConflictError, match="has been replaced"):
        pickle.loads(partition).to_arrow()
    assert table.lookup({"id": 5}, columns).to_arrow() == rows_of([5]).select(columns)


def check_refused(table):
    with pytest.raises(icepin.CorruptError, match="written again after rows of it were deleted"):
        table.scan().count()


@pytest.mark.parametrize("is_indexed", [False, True])
@pytest.mark.parametrize("write", [export, export_with_old_time])
def test_old_position_deletes_do_not_hide_other_rows(things, is_indexed, write):
    if is_indexed:
        things.create("by_id", "id")
    opened(things).delete("id = 5")
    write(things.first, rows_of(range(99, -1, -1)))
    check_refused(opened(things))
    export(things.first, rows_of(range(100), 7))
    assert things.rows("id=5", "id=6") == [{"id": 6, "value": 42}]


def test_deletes_answer_for_the_columns_of_those_before_them(things):
    opened(things).delete("value = 50")
    opened(things).delete("id = 6")
    export(things.first, rows_of(range(100), 5))
    check_refused(opened(things))


def test_the_deletes_of_other_engines_are_judged_by_time(tmp_path):
    table = Table(tmp_path, field(1, "id", "long"))
    table.map_names({"field-id": 1, "names": ["id"]})
    file = table.data([(1,), (2,)], name="data/a.parquet")
    os.utime(file["file_path"], (time.time() + 3600,) * 2)
    table.commit(file)
    table.commit(table.position_deletes((file, [0])), timestamp_ms=int(time.time() * 1000) + 1)
    assert support.rows("scan", table.metadata_path) == [{"id": 2}]
    time.sleep(0.02)
    table.data([(2,), (1,)], name="data/a.parquet")
    check_refused(icepin.open(table.metadata_path))


def test_a_file_from_the_future_can_be_deleted_from(things):
    os.utime(things.first, (time.time() + 3600,) * 2)
    opened(things).delete("id = 5")
    assert opened(things).scan().count() == 199


def test_each_deletion_vector_answers_for_its_own_file(catalog, catalog_uri, tmp_path):
    (tmp_path / "lake").mkdir()
    for name, first in ("a", 0), ("b", 100):
        export(tmp_path / f"lake/{name}.parquet", rows_of(range(first, first + 100)))
    options = ("--catalog", catalog_uri, "--warehouse", tmp_path / "w", "--format-version", "3")
    support.run("table", "import", "shop.things", tmp_path / "lake", *options)
    table = icepin.open("shop.things", catalog=catalog_uri)
    for first in 200, 300:
        table.append(rows_of(range(first, first + 100)))
    table.delete("id IN (5, 105, 205, 305)")
    (tmp_path / "lake/a.parquet").touch()
    theirs = catalog.load_table("shop.things").scan().to_arrow()["id"].to_pylist()
    assert sorted(theirs) == [number for number in range(400) if number % 100 != 5]
    assert icepin.open("shop.things", catalog=catalog_uri).scan().count() == 396
    export_with_old_time(tmp_path / "lake/b.parquet", rows_of(range(199, 99, -1)))
    check_refused(icepin.open("shop.things", catalog=catalog_uri))


@pytest.mark.parametrize("way", ["touched", "exported alike", "other column", "restored"])
def test_a_file_with_the_same_keys_stays_covered(things, tmp_path, way):
    if way == "restored":
        opened(things).delete("id = 6")
    things.create("by_id", "id")
    if way == "touched":
        things.first.touch()
    elif way == "restored":
        for path in [*things.folder.rglob("*.parquet"), things.first, things.second]:
            shutil.copyfile(path, tmp_path / "spare")
            shutil.move(tmp_path / "spare", path)
    else:
        export(things.first, rows_of(range(100), 7 if way == "other column" else 10))
    assert things.rows("id=5") == [{"id": 5, "value": 35 if way == "other column" else 50}]
    stats = things.stats("id=5")
    assert (stats["index"], stats["uncovered_files"]) == ("by_id", 0)
    things.index("verify")


def test_a_copy_keeps_its_index_and_notices_its_own_changes(things, tmp_path):
    things.create("by_id", "id")
    shutil.copytree(things.folder, tmp_path / "copy", copy_function=shutil.copyfile)
    shutil.copytree(tmp_path / "lake", tmp_path / "pond", copy_function=shutil.copyfile)
    shutil.rmtree(tmp_path / "lake")
    asked = ("lookup", tmp_path / "copy", "id=5", "--path-map", f"{tmp_path}/lake={tmp_path}/pond")
    stats = support.stats(*asked)
    assert (stats["index"], stats["uncovered_files"], stats["rows"]) == ("by_id", 0, 1)
    export(tmp_path / "pond/a.parquet", rows_of(range(99, -1, -1)))
    assert support.rows(*asked) == [{"id": 5, "value": 50}]
