"""The commands for namespaces and tables, with PyIceberg's SqlCatalog as the judge."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.table import CommitTableRequest

from support import rows, run
from support.http_mock import Answer, serving

SCHEMA = pa.schema([("id", pa.int64()), ("part", pa.string())])


@pytest.fixture
def icepin(catalog, catalog_uri, tmp_path):
    options = "--catalog", catalog_uri, "--warehouse", tmp_path / "warehouse"
    return lambda *args, **more: run(*args, *options, **more)


@pytest.fixture
def parquet(tmp_path):
    def write(name, *ids):
        path = tmp_path / "files" / f"{name}.parquet"
        path.parent.mkdir(exist_ok=True)
        pq.write_table(pa.table([list(ids), [str(i % 2) for i in ids]], schema=SCHEMA), path)
        return path

    return write


def ids_of(catalog, name):
    return sorted(catalog.load_table(name).scan().to_arrow()["id"].to_pylist())


def as_json(icepin, *args):
    return json.loads(icepin(*args, "--format", "json").stdout)


def test_namespaces(icepin, catalog, catalog_uri):
    message = icepin("namespace", "create", "shop.eu", "--property", "owner=Zoë").stderr
    assert "Written to the catalog" in message and Path(catalog_uri).name in message
    assert catalog.load_namespace_properties("shop.eu")["owner"] == "Zoë"
    assert "exists" in icepin("namespace", "create", "shop.eu", status=1).stderr
    assert "nothing was" in icepin("namespace", "create", "shop.eu", "--if-not-exists").stderr
    catalog.create_namespace("a.b.c")
    assert icepin("namespace", "list").stdout == "a\nshop\n"
    assert as_json(icepin, "namespace", "list", "a") == ["a.b"]

    icepin("namespace", "set", "shop.eu", "x=1=2", "y=")
    icepin("namespace", "unset", "shop.eu", "owner")
    properties = catalog.load_namespace_properties("shop.eu")
    properties.pop("exists", None)
    assert properties == {"x": "1=2", "y": ""}
    assert as_json(icepin, "namespace", "show", "shop.eu")["properties"] == properties
    assert icepin("namespace", "show", "shop.eu").stdout == "x=1=2\ny=\n"

    icepin("namespace", "drop", "shop", status=1)
    icepin("namespace", "drop", "shop.eu")
    assert catalog.list_namespaces("shop") == []
    assert "shop.eu" in icepin("namespace", "show", "shop.eu", status=1).stderr


def test_tables_are_listed_renamed_dropped_and_registered(icepin, catalog):
    catalog.create_namespace("shop.eu")
    catalog.create_table("shop.eu.deep", SCHEMA)
    table = catalog.create_table("shop.t", SCHEMA)
    table.append(pa.table([[1], ["a"]], schema=SCHEMA))
    assert icepin("table", "list").stdout == "shop.t\nshop.eu.deep\n"
    assert as_json(icepin, "table", "list", "shop") == [
        {"name": "shop.t", "format": "iceberg", "location": table.metadata_location}
    ]
    icepin("table", "rename", "shop.t", "shop.eu.u")
    assert ids_of(catalog, "shop.eu.u") == [1]
    icepin("table", "drop", "shop.eu.u")
    assert not catalog.table_exists("shop.eu.u")
    icepin("table", "register", "shop.again", table.metadata_location)
    assert ids_of(catalog, "shop.again") == [1]
    icepin("table", "drop", "shop.again", "--purge")
    folder = Path(table.location().removeprefix("file://"))
    assert not [path for path in folder.rglob("*") if path.is_file()]


def test_a_dataset_is_listed_and_shown_but_not_read(icepin, catalog, tmp_path):
    folder = tmp_path / "v.lance"
    icepin("table", "register", "shop.v", folder, "--dataset-format", "lance", "--property", "a=b")
    assert icepin("table", "list").stdout == "shop.v (lance)\n"
    shown = {"format": "lance", "location": str(folder), "properties": {"a": "b"}}
    assert as_json(icepin, "table", "show", "shop.v") == shown
    assert "a=b" in icepin("table", "show", "shop.v").stdout
    assert "lance" in icepin("scan", "shop.v", status=1).stderr
    assert catalog.list_tables("shop") == []


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("namespace", "needs one of"),
        ("namespace set shop", "KEY=VALUE"),
        ("namespace set shop secret", "KEY=VALUE"),
        ("table register shop.t x --property a=b", "--dataset-format"),
        ("table list --format csv", "table or json"),
        ("table create shop.t", "--from SOURCE or --schema FILE"),
        ("table append shop.t a --schema b", "does not apply"),
        ("table append shop.t a --partition-by b", "does not apply"),
    ],
)
def test_a_malformed_line_is_a_usage_error(line, words):
    message = run(*line.split(), status=2).stderr
    assert words in message and "secret" not in message


def test_the_default_catalog_is_made_by_a_write_and_by_no_read(tmp_path, parquet):
    home = tmp_path / "home"
    env = {"XDG_DATA_HOME": str(home)}
    assert run("table", "list", env=env).stdout == ""
    run("scan", "shop.t", env=env, status=1)
    run("scan", parquet("a", 1), env=env)
    assert not home.exists()
    message = run("table", "create", "shop.t", "--from", parquet("a", 1), env=env).stderr
    assert "Created the namespace shop" in message and str(home) in message
    assert rows("scan", "shop.t", env=env) == [{"id": 1, "part": "1"}]


def test_create_from_a_source_and_append(icepin, catalog, parquet, tmp_path):
    create = "table", "create", "new.deep.t", "--from", parquet("a", 1, 2, 3)
    message = icepin(*create, "--partition-by", "part", "--property", "a=b").stderr
    assert "Created the namespace new.deep" in message and "3 rows in 2 data files" in message
    icepin(*create, status=1)
    assert "nothing was changed" in icepin(*create, "--if-not-exists").stderr
    icepin("table", "append", "new.deep.t", parquet("b", 4), "--snapshot-property", "offset=7")
    assert "no rows" in icepin("table", "append", "new.deep.t", parquet("c")).stderr
    append = "table", "append", "new.deep.t", parquet("b", 4), "--snapshot-property"
    assert "total-records" in icepin(*append, "total-records=1", status=1).stderr
    table = catalog.load_table("new.deep.t")
    assert ids_of(catalog, "new.deep.t") == [1, 2, 3, 4]
    assert table.current_snapshot().summary["offset"] == "7"
    assert (table.properties["a"], table.spec().fields[0].name) == ("b", "part")
    assert str(tmp_path / "warehouse") in table.location()

    copy = "--from", "new.deep.t", "--format-version", 3, "--location", tmp_path / "there"
    icepin("table", "create", "shop.copy", *copy)
    assert ids_of(catalog, "shop.copy") == [1, 2, 3, 4]
    assert catalog.load_table("shop.copy").format_version == 3
    assert list((tmp_path / "there").rglob("*.parquet"))


def test_a_failure_takes_back_only_the_namespace_that_it_made(icepin, catalog, parquet, tmp_path):
    for name in ("new.deep.t", "shop.new.t", "shop.t"):
        create = "table", "create", name, "--from", parquet("a", 1), "--partition-by", "day(id)"
        assert "Created" not in icepin(*create, status=1).stderr
        assert "Created" not in icepin("table", "import", name, tmp_path / "none", status=1).stderr
        assert (catalog.list_namespaces(), catalog.list_namespaces("shop")) == ([("shop",)], [])


@pytest.mark.parametrize("kind", ["data", "metadata"])
def test_a_relative_folder_is_read_from_anywhere(icepin, catalog, parquet, tmp_path, kind):
    options = "--from", parquet("a", 1), "--property", f"write.{kind}.path=beside"
    icepin("table", "create", "shop.t", *options, cwd=tmp_path)
    assert ids_of(catalog, "shop.t") == [1]
    assert list((tmp_path / "beside").iterdir())


@pytest.mark.parametrize(("creates", "failed_looks"), [(False, 0), (False, 1), (True, 0)])
def test_a_commit_that_a_gateway_sends_twice_counts_once(catalog, parquet, creates, failed_looks):
    """The server takes the first, and its refusal of the second is all that comes back."""
    table = catalog.create_table("shop.t", SCHEMA)
    route = "/v1/namespaces/shop/tables"

    def load(_):
        metadata = json.loads(table.refresh().metadata.model_dump_json())
        return Answer(200, {"metadata-location": table.metadata_location, "metadata": metadata})

    def commit_and_refuse(request):
        updates = [each for each in request.json["updates"] if "snapshot" in each["action"]]
        parsed = CommitTableRequest(
            identifier={"namespace": ["shop"], "name": "t"}, updates=updates
        )
        catalog.commit_table(table, (), parsed.updates)
        server.on(f"GET {route}/t", *[Answer(400)] * failed_looks, load)
        error = {"code": 409, "type": "CommitFailedException", "message": "it has changed"}
        return Answer(409, {"error": error})

    with serving() as server:
        server.on("GET /v1/config", Answer(200, {"defaults": {}, "overrides": {}}))
        server.on("GET /v1/namespaces/shop", Answer(200, {"namespace": ["shop"]}))
        server.on(f"GET {route}/t", load)
        server.on(f"POST {route}", load)
        server.on(f"POST {route}/t", commit_and_refuse, Answer(400))
        words = ("create", "shop.t", "--from") if creates else ("append", "shop.t")
        run("table", *words, parquet("a", 1), "--catalog", server.url)
    assert ids_of(catalog, "shop.t") == [1]


def test_create_from_a_schema_file(icepin, catalog, tmp_path):
    schema, path = catalog.create_table("shop.model", SCHEMA).schema(), tmp_path / "schema.json"
    create = "table", "create", "shop.t", "--schema", path
    assert "schema.json" in icepin(*create, status=1).stderr
    path.write_text("")
    assert "no JSON" in icepin(*create, status=1).stderr
    path.write_text(schema.model_dump_json())
    icepin(*create)
    table = catalog.load_table("shop.t")
    assert (table.schema(), table.current_snapshot()) == (schema, None)


def test_import_adds_only_new_files(icepin, catalog, parquet):
    folder = parquet("a", 1, 2).parent
    assert "Created the namespace raw" in icepin("table", "import", "raw.t", folder).stderr
    assert "nothing new" in icepin("table", "import", "raw.t", folder).stderr
    parquet("b", 3)
    assert "Passed over 1 file" in icepin("table", "import", "raw.t", folder).stderr
    assert ids_of(catalog, "raw.t") == [1, 2, 3]


def test_a_table_and_its_index_are_registered_in_another_catalog(icepin, catalog, tmp_path):
    table = catalog.create_table("shop.t", SCHEMA)
    table.append(pa.table([[1], ["a"]], schema=SCHEMA))
    icepin("index", "create", "shop.t", "by_id", "--key", "id")
    index = as_json(icepin, "index", "show", "shop.t", "by_id")["metadata-location"]
    other = "--catalog", f"sqlite:///{tmp_path}/other.db"
    run("namespace", "create", "n", *other)
    run("table", "register", "n.t", table.metadata_location, *other)
    assert "other.db" in run("index", "register", "n.t", "by_id", index, *other).stderr
    assert rows("lookup", "n.t", "id=1", "--index", "by_id", *other) == [{"id": 1, "part": "a"}]


def test_eight_processes_appending_at_once_lose_no_commit(icepin, catalog, parquet):
    catalog.create_table("shop.t", SCHEMA, properties={"commit.manifest.min-count-to-merge": "5"})
    files = [parquet(str(i), i) for i in range(40)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda path: icepin("table", "append", "shop.t", path), files))
    table = catalog.load_table("shop.t")
    assert ids_of(catalog, "shop.t") == list(range(40))
    assert [snapshot.sequence_number for snapshot in table.snapshots()] == list(range(1, 41))
    assert table.current_snapshot().summary["total-records"] == "40"
    assert len(list(Path(table.location().removeprefix("file://")).rglob("snap-*"))) == 40


def test_a_password_in_a_location_is_not_repeated(tmp_path, catalog_uri):
    pq.write_table(pa.table({"id": [1]}), tmp_path / "rows.parquet")
    create = [
        "table",
        "create",
        "a.t",
        "--from",
        tmp_path / "rows.parquet",
        "--catalog",
        catalog_uri,
    ]
    stderr = run(*create, "--location=ftp://me:hunter2@127.0.0.1/t", status=1).stderr
    assert "ftp storage is not supported" in stderr
    assert "hunter2" not in stderr


def test_a_write_goes_to_the_table_though_a_folder_has_its_name(icepin, catalog, parquet, tmp_path):
    icepin("table", "create", "shop.things", "--from", parquet("a", 1))
    (tmp_path / "shop.things").mkdir()
    icepin("table", "append", "shop.things", parquet("b", 2), cwd=tmp_path)
    assert ids_of(catalog, "shop.things") == [1, 2]
