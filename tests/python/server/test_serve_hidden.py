"""A client that may write reaches neither the tables that --tables hides nor the server's files."""

import json
import shutil
import uuid

import pyarrow.parquet as pq
import pytest

import support
from support import table_writing
from support.indexing import Subject, files_under, local, numbered
from support.serving import ROWS, TABLE, TABLES, serve
from support.table_writing import field

SCHEMA = {"type": "struct", "fields": [field(1, "id", "long")]}
NEW = {"name": "new", "schema": SCHEMA}


@pytest.fixture
def warehouse(tmp_path):
    return tmp_path / "warehouse"


@pytest.fixture
def served(catalog, catalog_uri, warehouse):
    """It shows `shop`, and has not looked at the catalog since before `vault` was made."""
    Subject.of(catalog, numbered([1]))
    options = f"--warehouse={warehouse}", f"--index-root={warehouse}/indexes", "--follow=3600"
    with serve(catalog_uri, "--writable", "--tables=shop.*", *options) as made:
        catalog.create_namespace("vault")
        yield made


@pytest.fixture
def hidden(served, catalog, warehouse):
    table = catalog.create_table("vault.salaries", numbered([7]).schema, f"file://{warehouse}/a/b")
    table.append(numbered([7]))
    made = Subject(table)
    made.create("by_id", "id", f"--index-root={warehouse}/indexes")
    before = files_under(warehouse / "a"), files_under(warehouse / "indexes")
    yield made
    assert (files_under(warehouse / "a"), files_under(warehouse / "indexes")) == before
    assert catalog.load_table("vault.salaries").scan().to_arrow()["id"].to_pylist() == [7]
    assert list(made.listed()) == ["by_id"]


def refused(served, method, path, body=None):
    text = json.dumps(served.json(method, path, 403, json=body))
    assert "vault" not in text
    assert "salaries" not in text


def registration(path, name="new"):
    return "POST", "/v1/namespaces/shop/register", {"name": name, "metadata-location": str(path)}


def register(served, path, name="new"):
    method, route, body = registration(path, name)
    served.json(method, route, json=body)


def commit(update):
    return "POST", TABLE, {"requirements": [], "updates": [update]}


def naming(folder, path):
    """A table of the client's own, whose data file is `path`."""
    table = table_writing.Table(folder, *SCHEMA["fields"])
    size = {"file_size_in_bytes": path.stat().st_size} if path.exists() else {}
    table.commit(table.data([(7,)]) | {"file_path": str(path)} | size)
    return table


def spellings(warehouse):
    (warehouse / "link").symlink_to(warehouse / "a")
    starts = (
        "{}/a",
        "file://{}/a",
        "file:{}//a/.",
        "file://localhost{}/a",
        "{}/link",
        "{}/x/../link",
    )
    return [start.format(warehouse) for start in starts]


def test_its_metadata_and_copies_of_that(served, hidden, warehouse):
    path = local(hidden.table.metadata_location)
    for start in spellings(warehouse):
        refused(served, *registration(f"{start}/b/metadata/{path.name}"))
    own = {"location": f"{warehouse}/own", "table-uuid": str(uuid.uuid4())}
    empty = {"snapshots": [], "refs": {}, "current-snapshot-id": -1, "metadata-log": []}
    metadata, copy = json.loads(path.read_text()), warehouse / "copy.metadata.json"
    upper = {"table-uuid": metadata["table-uuid"].upper()}
    for changes in ({}, own, empty | {"table-uuid": own["table-uuid"]}, empty | own | upper):
        copy.write_text(json.dumps(metadata | changes))
        served.json("POST", "/v1/namespaces/shop/register", 403, json=registration(copy)[2])
    copy.write_text(json.dumps(metadata | empty | own))
    register(served, copy)


def test_locations_in_and_above_it(served, hidden, warehouse):
    for start in spellings(warehouse):
        for place in (start, f"{start}/b/", f"{start}/b/data/deeper"):
            refused(served, "POST", TABLES, NEW | {"location": place})
            refused(served, *commit({"action": "set-location", "location": place}))
            for key in ("write.data.path", "write.metadata.path"):
                refused(served, "POST", TABLES, NEW | {"properties": {key: place}})
                refused(served, *commit({"action": "set-properties", "updates": {key: place}}))
            for verb in ("declare", "register"):
                refused(served, "POST", f"/v1/table/shop$new/{verb}", {"location": place})
    served.json("POST", TABLES, json=NEW | {"location": f"{warehouse}/a-b"})


def test_the_location_of_a_namespace(served, hidden, warehouse, tmp_path):
    for place in (f"{warehouse}/a/b", f"{tmp_path}/elsewhere"):
        properties = {"location": place}
        refused(served, "POST", "/v1/namespaces/shop/properties", {"updates": properties})
        refused(
            served, "POST", "/v1/namespaces", {"namespace": ["shop", "x"], "properties": properties}
        )
        refused(served, "POST", "/v1/namespace/shop$x/create", {"properties": properties})
    for place, name in ((f"{warehouse}/a", "b"), (str(warehouse), "a")):
        served.json("POST", "/v1/namespaces/shop/properties", json={"updates": {"location": place}})
        for is_staged in (False, True):
            refused(served, "POST", TABLES, NEW | {"name": name, "stage-create": is_staged})
    served.json("POST", TABLES, json=NEW)


def test_snapshots_that_name_its_files(served, hidden, warehouse):
    (file,) = hidden.data_files()
    (warehouse / "link.parquet").symlink_to(file)
    (leaf, *_) = (warehouse / "indexes").rglob("*.parquet")
    for number, path in enumerate((file, warehouse / "link.parquet", leaf)):
        table = naming(warehouse / f"own{number}", path)
        refused(served, *registration(table.metadata_path))
        for _ in range(2):
            refused(
                served,
                *commit({"action": "add-snapshot", "snapshot": table.metadata["snapshots"][0]}),
            )
    snapshot = {"manifest-list": hidden.table.current_snapshot().manifest_list}
    refused(served, *commit({"action": "add-snapshot", "snapshot": snapshot}))
    refused(
        served, *commit({"action": "set-statistics", "statistics": {"statistics-path": str(file)}})
    )


def test_files_that_are_swapped_after_the_commit(served, hidden, warehouse):
    table = naming(warehouse / "own", warehouse / "own/later.parquet")
    register(served, table.metadata_path)
    (warehouse / "own/later.parquet").symlink_to(hidden.data_files()[0])
    refused(served, "GET", f"{TABLES}/new/rows?key.id=7")
    refused(served, "POST", f"{TABLES}/new/rows")
    refused(served, "DELETE", f"{TABLES}/new?purgeRequested=true")
    table.save(table_uuid=str(hidden.table.metadata.table_uuid))
    table.metadata_path.rename(
        table.metadata_path.with_name(f"v{table.versions - 1}.metadata.json")
    )
    for method, rest in (("GET", ""), ("GET", "/by_id"), ("DELETE", "/by_id")):
        refused(served, method, f"{TABLES}/new/indexes{rest}")
    served.json("DELETE", f"{TABLES}/new", 204)


def test_its_indexes(served, hidden):
    body = {"name": "by_id", "metadata-location": hidden.show("by_id")["metadata-location"]}
    refused(served, "POST", f"{TABLE}/register-index", body)
    refused(
        served, *commit({"action": "assign-uuid", "uuid": str(hidden.table.metadata.table_uuid)})
    )


def test_files_that_it_has_imported_or_once_had(served, catalog, warehouse):
    (warehouse / "raw").mkdir()
    paths = [warehouse / f"raw/{name}.parquet" for name in ("old", "new", "free")]
    for path in paths:
        pq.write_table(numbered([7]), path)
    table = catalog.create_table("vault.salaries", numbered([7]).schema)
    table.add_files([str(paths[0])])
    table.delete()
    refused(served, *registration(naming(warehouse / "old", paths[0]).metadata_path))
    table.add_files([str(paths[1])])
    refused(served, *registration(naming(warehouse / "new", paths[1]).metadata_path))
    refused(served, "POST", "/v1/table/shop$new/register", {"location": f"{warehouse}/raw"})
    register(served, naming(warehouse / "free", paths[2]).metadata_path)


def test_one_whose_metadata_lies_outside(served, catalog, warehouse, tmp_path):
    file = warehouse / "raw.parquet"
    pq.write_table(numbered([7]), file)
    properties = {"write.metadata.path": f"{tmp_path}/elsewhere"}
    table = catalog.create_table(
        "vault.salaries", numbered([7]).schema, f"{warehouse}/a", properties=properties
    )
    table.add_files([str(file)])
    refused(served, *registration(naming(warehouse / "own", file).metadata_path))
    refused(served, "POST", TABLES, NEW | {"location": f"{warehouse}/a"})


def test_a_table_that_is_hidden_later(served, catalog, warehouse):
    source = warehouse / "source.parquet"
    pq.write_table(numbered([7]), source)
    register(served, naming(warehouse / "own", warehouse / "a/b/known.parquet").metadata_path)
    served.json("POST", "/v1/table/shop$set/register", json={"location": f"{warehouse}/a"})
    catalog.create_table("vault.salaries", numbered([7]).schema, f"{warehouse}/a/b")
    shutil.copy(source, warehouse / "a/b/known.parquet")
    before = files_under(warehouse / "a")
    refused(served, "POST", "/v1/table/shop$set/drop")
    refused(served, "DELETE", f"{TABLES}/new?purgeRequested=true")
    refused(served, "GET", f"{TABLES}/new/rows?key.id=7")
    served.json("POST", "/v1/table/shop$set/deregister")
    assert files_under(warehouse / "a") == before


def test_a_table_that_was_renamed_shares_its_folder(served, catalog, warehouse, tmp_path):
    def stage(key):
        table = catalog.create_table("vault.salaries", numbered([key]).schema)
        table.append(numbered([key]))
        return Subject(table)

    stage(1)
    catalog.rename_table("vault.salaries", "shop.live")
    hidden = stage(7)
    hidden.create("by_id", "id")
    pq.write_table(numbered([2]), tmp_path / "more.parquet")
    support.run("table", "append", "shop.live", tmp_path / "more.parquet", "--catalog", served.url)
    rows = served.json("POST", f"{TABLES}/live/rows")["rows"]
    assert sorted(row["id"] for row in rows) == ["1", "2"]

    refused_paths = [*hidden.data_files(), next(hidden.folder.rglob("leaf-*"))]
    tables = [naming(warehouse / path.stem, path).metadata_path for path in refused_paths]
    for path in (hidden.table.metadata_location, *tables):
        served.json("POST", "/v1/namespaces/shop/register", 403, json=registration(path)[2])
    served.json("POST", TABLES, 403, json=NEW | {"location": str(hidden.folder)})
    served.json("DELETE", f"{TABLES}/live?purgeRequested=true", 204)
    assert hidden.table.scan().to_arrow()["id"].to_pylist() == [7]
    orphan = naming(warehouse / "orphan", hidden.folder / "data/orphan.parquet").metadata_path
    served.json("POST", "/v1/namespaces/shop/register", 403, json=registration(orphan)[2])


def test_a_refusal_to_read_tells_the_way_forward(served, hidden, catalog, tmp_path):
    pq.write_table(numbered([7]), tmp_path / "outside.parquet")
    for path, way in (
        (tmp_path / "outside.parquet", "--allow"),
        (hidden.data_files()[0], "--writable"),
    ):
        catalog.create_table("shop.guest", numbered([7]).schema).add_files([str(path)])
        assert way in served.json("POST", f"{TABLES}/guest/rows", 403)["error"]["message"]
        served.json("DELETE", f"{TABLES}/guest", 204)


def test_a_hidden_dataset(served, catalog_uri, warehouse):
    with serve(catalog_uri, "--writable", f"--warehouse={warehouse}") as whole:
        whole.json(
            "POST", "/v1/table/vault$salaries/declare", json={"location": f"{warehouse}/a/b"}
        )
    refused(served, "POST", "/v1/table/shop$new/register", {"location": f"{warehouse}/a/b"})
    refused(served, "POST", TABLES, NEW | {"location": f"{warehouse}/a"})


def test_what_is_shown_works_as_ever(served, hidden, catalog, warehouse, tmp_path):
    pq.write_table(numbered([2]), tmp_path / "more.parquet")
    support.run(
        "table", "append", "shop.things", tmp_path / "more.parquet", "--catalog", served.url
    )
    assert served.json("GET", f"{ROWS}?key.id=2")["rows"]
    files = Subject(catalog.load_table("shop.things")).data_files()
    served.json("DELETE", f"{TABLE}?purgeRequested=true", 204)
    assert not any(file.exists() for file in files)
    folder = local(served.json("POST", "/v1/table/shop$set/declare")["location"])
    (folder / "data").mkdir(parents=True)
    served.json("POST", "/v1/table/shop$set/drop")
    assert not folder.exists()


def test_the_servers_own_files(catalog, catalog_uri, tmp_path):
    token = tmp_path / "secrets/token"
    token.parent.mkdir()
    token.write_text("writer")
    Subject.of(catalog, numbered([1]))
    options = "--writable", f"--warehouse={tmp_path}", f"--write-token-file={token}"
    with serve(catalog_uri, *options) as served:
        served.session.headers["Authorization"] = "Bearer writer"
        refused(served, "POST", "/v1/table/shop$new/register", {"location": str(token.parent)})
        for path in (token, tmp_path / "catalog.db", tmp_path / "catalog.db-journal"):
            refused(served, *registration(path))
            refused(served, "POST", TABLES, NEW | {"location": str(path)})
            register(served, naming(tmp_path / "own", path).metadata_path)
            refused(served, "POST", f"{TABLES}/new/rows")
            served.json("DELETE", f"{TABLES}/new?purgeRequested=true", 204)
    assert token.exists()
    assert catalog.table_exists("shop.things")
