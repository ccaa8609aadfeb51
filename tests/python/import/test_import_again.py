"""A second import neither doubles rows nor passes over a change, and takes what is harmless."""

import datetime
import json
import os
import time

import pandas as pd
import pyarrow as pa
import pytest

import icepin
from support.place import Place


@pytest.fixture
def here(tmp_path, catalog_uri, catalog):
    return Place(tmp_path, catalog_uri, catalog)


def touch(path):
    os.utime(path, (time.time() + 5,) * 2)


@pytest.mark.parametrize("moves_rows", [False, True])
@pytest.mark.parametrize("source", ["in", "in/day=1/b.parquet"])
def test_a_partition_that_is_exported_again_is_refused(here, source, moves_rows):
    old = here.put("in/day=1/a.parquet", {"id": [1, 2]})
    here.write("import", "in")
    if moves_rows:
        here.catalog.load_table("shop.t").delete("id = 2")
    old.unlink()
    here.put("in/day=1/b.parquet", {"id": [1, 3]})
    assert "the same rows twice" in here.write("import", source, status=1)
    here.run("table", "delete", "shop.t", "--where", "day = 1")
    here.write("import", source, *["--ignore-vanished"] * moves_rows)
    assert here.theirs() == {"id": [1, 3], "day": [1, 1]}


@pytest.mark.parametrize("folder", ["spark", "in/2026-01-02"])
def test_other_folders_of_exports_are_known_too(here, folder):
    here.touch("spark/_SUCCESS")
    old = here.put(f"{folder}/a.parquet", {"id": pa.array([1], pa.uint8())})
    here.write("import", folder)
    old.unlink()
    here.put(f"{folder}/b.parquet", {"id": pa.array([1, 2], pa.uint8())})
    assert "the same rows twice" in here.write("import", folder, status=1)


def test_a_partition_may_gain_a_file(here):
    for number in 1, 2:
        here.write("import", here.put(f"in/day=1/{number}.parquet", {"id": [number]}))
    assert here.theirs()["id"] == [1, 2]


@pytest.mark.parametrize("name", ["in/{}.parquet", "in/day={}/a.parquet"])
def test_an_inbox_may_be_emptied(here, name):
    for number in 1, 2:
        value = 7 if "=" in name else number
        path = here.put(name.format(number), {"id": pa.array([value], pa.uint8())})
        here.write("import", "in")
        path.unlink()
    assert len(here.theirs()["id"]) == 2


def test_python_can_ignore_what_has_vanished(here):
    here.write("import", here.put("in/day=1/a.parquet", {"id": [1]}).parents[1])
    (here.folder / "in/day=1/a.parquet").unlink()
    here.put("in/day=1/b.parquet", {"id": [2]})
    catalog = icepin.Catalog(here.uri)
    with pytest.raises(icepin.Error, match="the same rows twice"):
        catalog.import_table("shop.t", here.folder / "in")
    with pytest.warns(icepin.IcepinWarning, match="rewritten"):
        catalog.import_table("shop.t", here.folder / "in", ignore_vanished=True)
    assert here.theirs()["id"] == [1, 2]


@pytest.mark.parametrize("new", ["in/b.parquet", "other/b.parquet"])
def test_nothing_is_added_to_a_table_that_has_lost_a_file(here, new):
    old = here.put("in/a.parquet", {"id": [1]})
    here.write("import", "in")
    old.unlink()
    assert "a.parquet is gone" in here.write("import", here.put(new, {"id": [1, 2]}), status=1)
    assert len(here.catalog.load_table("shop.t").snapshots()) == 1


def test_a_copied_file_is_known_after_a_move(here):
    here.put("in/day=1/a.parquet", {"id": [1]})
    here.write("import", "in")
    (here.folder / "in").rename(here.folder / "moved")
    assert "was imported before, as" in here.write("import", "moved", status=1)
    assert here.theirs()["id"] == [1]


ROWS = {"id": [1, 2, 3], "s": [{"x": 0.0}, {"x": 1.5}, None], "t": ["m" * 20, "n" * 20, "o" * 20]}


@pytest.mark.parametrize("is_live", [True, False])
@pytest.mark.parametrize(
    "changed",
    [
        ROWS | {"id": [7, 8, 9]},
        ROWS | {"s": [{"x": 0.0}, {"x": 2.5}, None]},
        ROWS | {"t": ["m" * 20, "n" * 20, "z" * 20]},
        {name.replace("id", "ID"): values for name, values in ROWS.items()},
    ],
)
def test_a_file_in_place_that_changes_at_the_same_size_is_refused(here, changed, is_live):
    path = here.put("a.parquet", ROWS, compression="none")
    size = path.stat().st_size
    assert "rewritten" not in here.write("import", path)
    if not is_live:
        here.run("table", "delete", "shop.t", "--where", "id = 2", "--rewrite")
    touch(path)
    assert "nothing new" in here.write("import", path)
    touch(here.put("a.parquet", changed, compression="none"))
    assert path.stat().st_size == size
    assert "has changed" in here.write("import", path, status=1)


@pytest.mark.parametrize("how", ["import", "append"])
def test_a_folder_loses_no_zeros(here, how):
    here.write("import", here.put("a/zip=10001/month=10/a.parquet", {"id": [1]}).parents[2])
    path = here.put("b/zip=00501/month=10/a.parquet", {"id": [2]})
    for source in "b", path:
        assert "cannot keep '00501'" in here.write(how, source, status=1)
    here.put("c/zip=501/month=01/a.parquet", {"id": [3]})
    here.write(how, "c")
    assert here.theirs() == {"id": [1, 3], "zip": [10001, 501], "month": [10, 1]}


@pytest.mark.parametrize("how", ["append", "upsert", "import"])
def test_the_text_of_a_folder_takes_the_type_of_the_table(here, how):
    here.table({"id": [1], "zip": ["00501"], "on": ["x"], "ok": [False]})
    here.put("in/zip=10001/on=2026-01-02/ok=true/a.parquet", {"id": [2, 3]})
    here.put("in/zip=NULL/on=2026-01-03/ok=false/a.parquet", {"id": [4]})
    here.write(how, "in")
    assert here.theirs() == {
        "id": [1, 2, 3, 4],
        "zip": ["00501", "10001", "10001", None],
        "on": ["x", "2026-01-02", "2026-01-02", "2026-01-03"],
        "ok": [False, True, True, False],
    }


def test_an_erasure_names_the_originals_of_copies(here):
    def erase(key):
        command = "table", "delete", "shop.t", "--where", f"id = {key}", "--rewrite"
        remnants = json.loads(here.run(*command, "--format", "json").stdout)["remnants"]
        return [remnant["place"] for remnant in remnants if remnant["kind"] == "import-source"]

    path = here.put("in/day=1/a.parquet", {"id": [1, 2, 3]})
    here.write("import", "in")
    here.put("in/day=2/a.parquet", {"id": [4]})
    here.write("import", "in")
    folder = f"any file under {here.folder}/in/ that an import has copied"
    assert erase(1) == [str(path), folder]
    assert erase(2) == [folder]


@pytest.mark.parametrize("how", ["append", "upsert"])
def test_the_row_numbers_of_pandas_are_no_data(here, how):
    here.table({"id": [0]})
    here.put("in/a.parquet", {"id": [1]})
    path = here.folder / "in/b.parquet"
    pd.DataFrame({"id": [2]}, index=[datetime.datetime(2026, 1, 2)]).to_parquet(path)
    assert "no column '__index_level_0__'" in here.write(how, "in", status=1)
    here.put(path, {"id": [2], "__index_level_0__": [5]})
    assert "no column '__index_level_0__'" in here.write(how, "in", status=1)
    pd.DataFrame({"id": [2, 3, 4]}, index=[5, 1, 9]).to_parquet(path)
    here.write(how, "in")
    assert here.theirs() == {"id": [0, 1, 2, 3, 4]}


@pytest.mark.parametrize("hows", [["import", "import"], [None, "import"], [None, "create"]])
def test_a_new_column_of_nulls_waits_for_its_first_value(here, hows):
    here.put("in/a.parquet", {"id": [1], "s": [{"a": 1}]})
    if hows[0]:
        here.write(hows[0], "in")
    here.put("in/b.parquet", {"id": [2], "s": [{"a": 2, "b": None}], "m": [None]})
    here.write(hows[1], "in")
    here.write("import", here.put("in/c.parquet", {"id": [3], "m": ["x"]}))
    assert here.theirs() == {
        "id": [1, 2, 3],
        "s": [{"a": 1}, {"a": 2}, None],
        "m": [None, None, "x"],
    }
