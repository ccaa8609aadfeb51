"""A registered copy never changes its original, and a purge deletes only a table's own files."""

import json
import shutil
import uuid

import pytest
from pyiceberg.catalog.sql import SqlCatalog

import support
from support.catalog_api import Catalog, Status, refused
from support.catalog_contract import files, local, setting
from support.copies import SCHEMA, copy_of, make, parquet, rows_of
from support.serving import serve


def ids_of(catalog, name):
    return sorted(catalog.load_table(name).scan().to_arrow()["id"].to_pylist())


def contents(folder):
    return {path: path.read_bytes() for path in files(folder)}


def icepin(catalog, *words, **options):
    uri = catalog if isinstance(catalog, str) else catalog.properties["uri"]
    return support.run(*words, "--catalog", uri, **options)


def purge(catalog, name):
    return icepin(catalog, "table", "drop", name, "--purge").stderr


@pytest.fixture
def orders(catalog):
    return make(catalog, "shop.orders", 1, 2, 3)


@pytest.fixture
def other(tmp_path):
    uri = f"sqlite:///{tmp_path}/other.db"
    with SqlCatalog("default", uri=uri, warehouse=str(tmp_path / "warehouse")) as made:
        made.create_namespace("shop")
        yield made


def check_refuses_every_change(catalog, tmp_path):
    more = parquet(tmp_path / "more.parquet", 4)
    for words in [
        ("table", "append", "shop.copy", more),
        ("table", "import", "shop.copy", more),
        ("table", "upsert", "shop.copy", more, "--key=id"),
        ("table", "delete", "shop.copy", "--where", "id = 2"),
        ("table", "convert-deletes", "shop.copy"),
        ("index", "create", "shop.copy", "again", "--key=id"),
        ("index", "refresh", "shop.copy", "by_id", "--full"),
        ("index", "expire", "shop.copy", "by_id", "--grace=0"),
        ("index", "drop", "shop.copy", "by_id"),
    ]:
        assert "is a copy of the table at" in icepin(catalog, *words, status=1).stderr, words
    uri = catalog if isinstance(catalog, str) else catalog.properties["uri"]
    with Catalog(uri) as raw, refused(Status.UNSUPPORTED, "icepin_table_create from a scan"):
        raw.commit("shop.copy", setting(a="b"))


@pytest.mark.parametrize("place", ["same catalog", "other catalog", "inside", "written to"])
def test_a_copy_changes_nothing(catalog, other, orders, tmp_path, place):
    icepin(catalog, "index", "create", "shop.orders", "by_id", "--key=id")
    folder, holder = local(orders.location()), catalog if place == "same catalog" else other
    file = copy_of(orders, tmp_path / "copy")
    if place == "inside":
        shutil.move(tmp_path / "copy", folder / "backup")
        file = file.replace(str(tmp_path / "copy"), str(folder / "backup"))
    copy = holder.register_table("shop.copy", file)
    if place == "written to":
        copy.append(rows_of(9))
        assert "committed by a copy" in support.run("scan", folder, status=1).stderr
    before = contents(folder)
    check_refuses_every_change(holder, tmp_path)
    icepin(holder, "table", "create", "shop.own", "--from=shop.copy", "--location", tmp_path / "o")
    assert ids_of(holder, "shop.own") == ids_of(holder, "shop.copy")
    assert "is a copy" in purge(holder, "shop.copy")
    assert (contents(folder), ids_of(catalog, "shop.orders")) == (before, [1, 2, 3])
    assert '"by_id"' in icepin(catalog, "lookup", "shop.orders", "id=2", "--stats").stderr


@pytest.mark.parametrize("database", ["catalog.db", "state/catalog.db"])
@pytest.mark.parametrize("place", ["backup", "project/backup", "written to"])
def test_a_copied_catalog_changes_nothing(tmp_path, database, place):
    def opened(folder):
        uri, warehouse = f"sqlite:///{folder}/{database}", f"file://{folder}/warehouse"
        return SqlCatalog("default", uri=uri, warehouse=warehouse)

    project = tmp_path / "project"
    (project / "state").mkdir(parents=True)
    with opened(project) as original:
        original.create_namespace("shop")
        make(original, "shop.copy", 1, 2, 3)
        icepin(original, "index", "create", "shop.copy", "by_id", "--key=id")
        shutil.move(shutil.copytree(project, tmp_path / "passing"), tmp_path / place)
        icepin(original, "table", "append", "shop.copy", parquet(tmp_path / "more.parquet", 4))
        with opened(tmp_path / place) as copy:
            if place == "written to":
                copy.load_table("shop.copy").append(rows_of(9))
            before = contents(project / "warehouse")
            check_refuses_every_change(copy, tmp_path)
            assert "is a copy" in purge(copy, "shop.copy")
        assert contents(project / "warehouse") == before
        assert ids_of(original, "shop.copy") == [1, 2, 3, 4]


@pytest.mark.parametrize("way", ["moved beside a backup", "copied alone"])
def test_a_catalog_apart_from_its_warehouse_works(orders, tmp_path, way):
    (tmp_path / "new").mkdir()
    if way == "copied alone":
        shutil.copy(tmp_path / "catalog.db", tmp_path / "new")
    else:
        shutil.move(tmp_path / "catalog.db", tmp_path / "new")
        shutil.copytree(tmp_path / "warehouse", tmp_path / "new/warehouse")
    uri = f"sqlite:///{tmp_path}/new/catalog.db"
    icepin(uri, "table", "append", "shop.orders", parquet(tmp_path / "more.parquet", 4))
    purge(uri, "shop.orders")
    assert files(orders.location()) == set()


def test_a_copy_changes_nothing_through_the_server(catalog, catalog_uri, orders, tmp_path):
    icepin(catalog, "index", "create", "shop.orders", "by_id", "--key=id")
    file, before = copy_of(orders, tmp_path / "copy"), contents(orders.location())
    with serve(catalog_uri, "--writable", f"--warehouse={tmp_path}") as served:
        icepin(served.url, "table", "register", "shop.copy", file)
        check_refuses_every_change(served.url, tmp_path)
        path = "/v1/namespaces/shop/tables/copy"
        body = {"requirements": [], "updates": [setting(a="b")]}
        assert "is a copy" in served.call("POST", path, json=body).text
        served.json("DELETE", f"{path}?purgeRequested=true", 204)
    assert contents(orders.location()) == before


def test_a_copy_is_read_from_its_own_files_and_indexes(catalog, other, orders, tmp_path):
    icepin(catalog, "index", "create", "shop.orders", "by_id", "--key=id")
    other.register_table("shop.copy", copy_of(orders, tmp_path / "copy"))
    purge(catalog, "shop.orders")
    found = icepin(other, "lookup", "shop.copy", "id=2", "--stats")
    assert json.loads(found.stdout) == {"id": 2}
    assert json.loads(found.stderr.splitlines()[-1])["index"] == "by_id"


def test_copied_metadata_alone_is_read_but_not_written(other, orders, tmp_path):
    other.register_table("shop.copy", copy_of(orders, tmp_path / "copy"))
    shutil.rmtree(tmp_path / "copy/data")
    assert icepin(other, "scan", "shop.copy", "--where=id = 3").stdout == '{"id":3}\n'
    refusal = icepin(other, "table", "delete", "shop.copy", "--where=id = 3", status=1)
    assert "is a copy" in refusal.stderr


def test_a_written_copy_is_known_after_the_original_has_moved_on(other, orders, tmp_path):
    other.register_table("shop.copy", copy_of(orders, tmp_path / "copy")).append(rows_of(9))
    local(orders.metadata_location).unlink()
    assert "is a copy" in purge(other, "shop.copy")


def test_a_written_copy_whose_folder_is_gone_purges_nothing(catalog, other, orders, tmp_path):
    other.register_table("shop.copy", copy_of(orders, tmp_path / "copy")).append(rows_of(9))
    shutil.rmtree(tmp_path / "copy")
    assert "is a copy" in purge(other, "shop.copy")
    assert ids_of(catalog, "shop.orders") == [1, 2, 3]


@pytest.mark.parametrize("kind", ["paths", "link", "linked data", "spelling", "set-location"])
def test_a_sound_table_is_written_and_purged(catalog, catalog_uri, tmp_path, kind):
    store, name = tmp_path / "store", "shop.sound"
    paths = {f"write.{part}.path": str(store / part) for part in ("data", "metadata")}
    if kind == "linked data":
        for part in ("t", "disk"):
            (store / part).mkdir(parents=True)
        (store / "t/data").symlink_to(store / "disk")
    properties = paths if kind == "paths" else {}
    file = make(
        catalog, name, 1, location=str(store / "t"), properties=properties
    ).metadata_location
    if kind in ("link", "spelling"):
        (tmp_path / "link").symlink_to(store)
        spelled = f"{tmp_path}/link" if kind == "link" else f"file://{store}/../store/"
        catalog.drop_table(name)
        catalog.register_table(name, file.replace(str(store), spelled))
    if kind == "set-location":
        with Catalog(catalog_uri) as raw:
            raw.commit(name, {"action": "set-location", "location": str(tmp_path / "new")})
    left = files(store) if kind == "set-location" else set()
    for number in (2, 3):
        icepin(catalog, "table", "append", name, parquet(tmp_path / "more.parquet", number))
    icepin(catalog, "index", "create", name, "by_id", "--key=id")
    assert ids_of(catalog, name) == [1, 2, 3]
    told = purge(catalog, name)
    assert (files(store) | files(tmp_path / "new"), "left" in told) == (left, bool(left))


def test_a_purge_leaves_files_outside_the_table(catalog, orders, tmp_path):
    folder = local(orders.location())
    outside = {parquet(tmp_path / f"raw/{number}.parquet", number) for number in range(3)}
    (folder / "link").symlink_to(tmp_path / "raw")
    ways = [tmp_path / "raw", folder / "link", folder / "../../../raw"]
    orders.add_files([f"{way}/{number}.parquet" for number, way in enumerate(ways)])
    assert "3 files were left, outside the table's folders" in purge(catalog, "shop.orders")
    assert (files(tmp_path / "raw"), files(folder)) == (outside, set())


@pytest.mark.parametrize("is_beside", [False, True])
def test_the_purge_of_a_clone_spares_its_source(catalog, other, orders, tmp_path, is_beside):
    folder = local(orders.location()) if is_beside else tmp_path / "clone"
    metadata = json.loads(local(orders.metadata_location).read_text())
    metadata |= {"table-uuid": str(uuid.uuid4()), "location": str(folder)}
    before, file = files(orders.location()), folder / "metadata/00000-clone.metadata.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(metadata | {"metadata-log": []}))
    other.register_table("shop.clone", str(file))
    assert "3 files were left" in purge(other, "shop.clone")
    assert (files(orders.location()), file.exists()) == (before, False)


@pytest.mark.parametrize("is_near", [False, True])
def test_a_purge_spares_a_table_inside_its_folder(catalog, other, orders, is_near):
    holder = catalog if is_near else other
    inner = make(holder, "shop.inner", 7, location=f"{orders.location()}/inner")
    before = files(inner.location())
    orders.add_files([task.file.file_path for task in inner.scan().plan_files()])
    assert "1 file was left, also named by" in purge(catalog, "shop.orders")
    assert (files(orders.location()), ids_of(holder, "shop.inner")) == (before, [7])


def test_a_purge_spares_what_another_table_has_imported(catalog, orders):
    guest = catalog.create_table("shop.guest", SCHEMA)
    guest.add_files([task.file.file_path for task in orders.scan().plan_files()])
    assert "also named by 'shop.guest'" in purge(catalog, "shop.orders")
    assert ids_of(catalog, "shop.guest") == [1, 2, 3]


def test_a_purge_spares_the_table_as_another_catalog_has_changed_it(catalog, other, orders):
    second = other.register_table("shop.second", orders.metadata_location)
    orders.append(rows_of(4))
    before = files(orders.location())
    second.append(rows_of(5))
    assert "also named by" in purge(other, "shop.second")
    assert (files(orders.location()), ids_of(catalog, "shop.orders")) == (before, [1, 2, 3, 4])


def test_versions_that_have_left_the_log_hold_no_file(catalog):
    table = make(catalog, "shop.t", 1, properties={"write.metadata.previous-versions-max": "1"})
    for number in (2, 3):
        table.append(rows_of(number))
    purge(catalog, "shop.t")
    assert sorted(path.name[:5] for path in files(table.location())) == ["00000", "00001"]


def test_a_commit_keeps_the_metadata_of_a_second_name(catalog, catalog_uri, orders):
    catalog.register_table("shop.second", orders.metadata_location)
    asked = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }
    with Catalog(catalog_uri) as raw:
        for turn in range(3):
            raw.commit("shop.second", setting(turn=str(turn), **asked))
    assert ids_of(catalog, "shop.orders") == [1, 2, 3]


@pytest.mark.parametrize("place", ["shop", "shop/orders", "shop/orders/data", "raw", "sets"])
def test_a_datasets_purge_spares_what_is_anothers(other, orders, tmp_path, place):
    warehouse = tmp_path / "warehouse"
    parquet(warehouse / "sets/a.lance/file", 1)
    guest = other.create_table("shop.guest", SCHEMA, location=str(tmp_path / "guest"))
    guest.add_files([str(parquet(warehouse / "raw/a.parquet", 1))])
    before = files(warehouse)
    with Catalog(other.properties["uri"], {"warehouse": warehouse}) as raw:
        raw.register("shop.d", warehouse / place, "lance")
        raw.drop("shop.d", purge=True)
        assert (files(warehouse), len(raw.warnings)) == (before, 1)
