"""`index list` and `index expire` without a table, after other engines have dropped tables."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import icepin
import support
from support.indexing import Subject, files_under, local, numbered
from support.managed_mock import Glue, backed_by


class Lake:
    def __init__(self, uri, root=None):
        self.options = ["--catalog", uri, *(["--index-root", root] if root else [])]

    def run(self, *words, **more):
        return support.run(*words, *self.options, **more)

    def index(self, table, name="it"):
        self.run("index", "create", table, name, "--key=id", "--include=note")

    def listed(self):
        return json.loads(self.run("index", "list", "--format=json").stdout)

    def presences(self):
        return [(index["table"], index["table-presence"]) for index in self.listed()]

    def expire(self, *options, **more):
        return self.run("index", "expire", *options, **more)


def make(catalog, name):
    table = catalog.create_table(name, numbered([0]).schema)
    table.append(numbered(range(9)))
    return table


def stored(folder):
    return [content for content in files_under(Path(folder)).values() if content]


@pytest.fixture(params=["inside", "root"])
def lake(request, catalog, catalog_uri, tmp_path):
    made = Lake(catalog_uri, tmp_path / "root" if request.param == "root" else None)
    for name in ("shop.a", "shop.b"):
        make(catalog, name)
        made.index(name)
    return made


def test_the_list_has_coverage_and_all_that_is_stored(lake, catalog):
    lake.run("index", "refresh", "shop.a", "--full")
    catalog.load_table("shop.a").append(numbered([9]))
    first, second = lake.listed()
    files = stored(local(first["location"]))
    assert (first["table"], first["name"], second["table"]) == ("shop.a", "it", "shop.b")
    assert (first["stored-files"], first["stored-bytes"]) == (len(files), sum(map(len, files)))
    assert first["stored-bytes"] > 1.9 * second["stored-bytes"]
    assert [first[f"{a}-{b}"] for b in ("files", "rows") for a in ("covered", "table")] == [
        1,
        2,
        9,
        10,
    ]
    assert lake.run("index", "list").stdout.splitlines()[1].split()[:4] == [
        "shop.a",
        "it",
        "50.0%",
        "90.0%",
    ]

    reports = [
        json.loads(it) for it in lake.expire("--grace=0", "--format=json").stdout.splitlines()
    ]
    assert [(it["table"], it["files-deleted"]) for it in reports] == [("shop.a", 3), ("shop.b", 0)]


@pytest.mark.parametrize("how", ["drop", "purge", "replace", "delete_folder"])
def test_the_index_of_a_table_that_is_gone_is_listed_and_removed(lake, catalog, how):
    folder, table = local(lake.listed()[0]["location"]), catalog.load_table("shop.a")
    (catalog.drop_table if how == "drop" else catalog.purge_table)("shop.a")
    if how == "replace":
        make(catalog, "shop.a")
        lake.index("shop.a")
    if how == "delete_folder":
        shutil.rmtree(local(table.location()))
    present = [("shop.a", "present")] * (how == "replace") + [("shop.b", "present")]
    assert lake.presences() == [*present, (None, "gone")]
    assert "(gone)" in lake.run("index", "list").stdout

    before = stored(folder)
    assert "Would remove the index it" in lake.expire("--dry-run").stderr
    assert stored(folder) == before
    assert "whose table is gone" in lake.expire().stderr
    assert stored(folder.parent) == []
    assert lake.presences() == present
    for name, _ in present:
        lake.run("index", "verify", name, "it")


@pytest.mark.filterwarnings("ignore:.*cannot be read", "ignore:.*was left")
def test_a_renamed_table_keeps_its_index_even_while_it_moves(lake, catalog, catalog_uri):
    ours, watcher = icepin.Catalog(catalog_uri), icepin.Catalog(catalog_uri)
    names = ["shop.a", "zoo.a"]
    catalog.create_namespace("zoo")

    def move():
        for step in range(301):
            ours.rename_table(names[step % 2], names[1 - step % 2])

    with ThreadPoolExecutor(1) as pool:
        moving = pool.submit(move)
        while not moving.done():
            assert watcher.remove_gone_indexes() == []
        moving.result()
    assert lake.presences() == [("shop.b", "present"), ("zoo.a", "present")]


def test_while_any_table_cannot_be_read_none_is_gone(lake, catalog):
    file = local(catalog.load_table("shop.a").metadata_location)
    catalog.drop_table("shop.b")
    shutil.move(file, file.with_suffix(".away"))
    assert lake.presences() == [(None, "unknown")] * 2
    assert "it may be of shop.a, which cannot be read" in lake.expire().stderr
    shutil.move(file.with_suffix(".away"), file)
    assert lake.presences() == [("shop.a", "present"), (None, "gone")]
    lake.run("index", "verify", "shop.a", "it")


def test_the_indexes_of_others_under_one_root_stay(catalog, catalog_uri, tmp_path):
    root, other_uri = tmp_path / "root", f"sqlite:///{tmp_path}/other.db"
    with SqlCatalog("default", uri=other_uri, warehouse=f"file://{tmp_path}/other") as other:
        other.create_namespace("shop")
        make(other, "shop.a")
        Lake(other_uri, root).index("shop.a")
        Subject(make(other, "shop.p")).by_path().create("it", "id", "--index-root", root)
        other.purge_table("shop.a")
    lake, before = Lake(catalog_uri, root), files_under(root)
    assert lake.presences() == [(None, "unknown")] * 2
    assert lake.expire("--grace=0").stderr.count("may be another catalog's") == 2
    assert files_under(root) == before


@pytest.mark.parametrize("one_database", [False, True])
def test_an_index_that_moved_to_another_catalog_stays(lake, catalog, tmp_path, one_database):
    table = catalog.load_table("shop.a")
    shown = json.loads(lake.run("index", "show", "shop.a", "it", "--format=json").stdout)
    other = Lake(catalog.properties["uri"] if one_database else f"sqlite:///{tmp_path}/other.db")
    other.options += ["--catalog-name=other"]
    other.run("namespace", "create", "shop")
    other.run("table", "register", "shop.a", table.metadata_location)
    other.run("index", "register", "shop.a", "it", shown["metadata-location"])
    if not one_database:
        other.run("index", "refresh", "shop.a", "--full")
    catalog.drop_table("shop.a")
    assert lake.presences() == [("shop.b", "present"), (None, "unknown")]
    assert "another catalog" in lake.expire().stderr
    other.run("index", "verify", "shop.a", "it")


def test_an_index_that_cannot_be_emptied_stays_listed(lake, catalog):
    (folder,) = local(lake.listed()[0]["location"]).glob("*-*")
    (folder / "inner").mkdir()
    for name in ("shop.a", "shop.b"):
        catalog.drop_table(name)
    assert "was not removed" in lake.expire(status=1).stderr
    assert lake.presences() == [(None, "gone")]
    (folder / "inner").rmdir()
    lake.expire()
    assert lake.listed() == []


def test_behind_a_rest_catalog_only_a_purged_table_is_gone(tmp_path):
    pq.write_table(numbered(range(9)), tmp_path / "rows.parquet")
    root = tmp_path / "root"
    with backed_by(Glue(location=f"file://{tmp_path}/shop.db")) as glue, backed_by(Glue()) as other:
        lake = Lake(glue.mock.url, root)
        lake.run("table", "create", "shop.t", "--from", tmp_path / "rows.parquet")
        lake.index("shop.t")
        assert lake.presences() == [("shop.t", "present")]
        metadata = glue.tables.pop("t")
        file = local(metadata.location) / "metadata/00001-a.metadata.json"
        file.write_text(metadata.model_dump_json())
        assert f"still lies at file://{file}" in lake.expire().stderr
        assert lake.presences() == [(None, "unknown")]

        shutil.rmtree(local(metadata.location))
        assert Lake(other.mock.url, root).presences() == [(None, "unknown")]
        assert lake.presences() == [(None, "gone")]
        lake.expire()
        assert lake.listed() == []
    assert [json.loads(content) for content in stored(root)] == [{"icepin-dropped": True}]


def test_python(catalog, catalog_uri):
    ours = icepin.Catalog(catalog_uri)
    assert ours.list_indexes() == []
    for name in ("shop.a", "shop.b"):
        make(catalog, name)
        ours.open_table(name).create_index("it", "id")
    uuid = str(catalog.load_table("shop.b").metadata.table_uuid)
    catalog.purge_table("shop.b")
    present, gone = ours.list_indexes()
    assert (present.table, present.table_presence, present.covered_rows) == ("shop.a", "present", 9)
    assert (gone.table, gone.table_presence, gone.table_uuid) == (None, "gone", uuid)
    assert gone.stored_bytes == sum(map(len, stored(local(gone.location)))) > 0
    assert ours.remove_gone_indexes(dry_run=True) == ours.remove_gone_indexes() == [gone]
    assert ours.list_indexes() == [present]
