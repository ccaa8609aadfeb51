"""Lance's own clients keep their datasets in the catalog of `icepin serve`."""

import contextlib
import re
from pathlib import Path

import lance
import lance_namespace_urllib3_client as models
import pyarrow as pa
import pytest
from lance.namespace import RestNamespace
from lance_namespace import errors
from pyiceberg.catalog.rest import RestCatalog

from support.serving import serve

ROWS = pa.table({"id": [1, 2, 3], "text": ["a", "b", None]})
ITEMS = ["shop", "items"]


class Client:
    """Lance's client, whose calls take the members of their requests."""

    def __init__(self, served, **properties):
        self.served = served
        self.rest = RestNamespace(uri=served.url, **properties)

    def __getattr__(self, operation):
        model = "ListTables" if operation == "list_all_tables" else operation.title()
        request = getattr(models, model.replace("_", "") + "Request")
        return lambda name=None, **members: getattr(self.rest, operation)(
            request(id=name, **members)
        )

    def write(self, name, rows=ROWS, mode="create"):
        lance.write_dataset(rows, namespace_client=self.rest, table_id=name, mode=mode)
        return Path(self.describe_table(name).location)

    def read(self, name, **options):
        return lance.dataset(namespace_client=self.rest, table_id=name, **options).to_table()

    def add_iceberg_table(self, name):
        return RestCatalog("served", uri=self.served.url).create_table(name, ROWS.schema)


@pytest.fixture
def house(tmp_path):
    return tmp_path / "ware house"


@pytest.fixture
def start(tmp_path, house):
    @contextlib.contextmanager
    def started(*arguments, env=None):
        uri = f"sqlite:///{tmp_path}/catalog.db"
        with serve(uri, "--warehouse", house, *arguments, env=env) as served:
            yield Client(served)

    return started


@pytest.fixture
def client(start):
    with start("--writable") as made:
        made.create_namespace(["shop"])
        yield made


def pages(listing, member, *arguments):
    found, token = [], None
    while token or not found:
        page = listing(*arguments, limit=2, page_token=token)
        found.append(getattr(page, member))
        token = page.page_token
    return found


def test_a_dataset_is_written_listed_and_opened_again_after_a_restart(start, house):
    with start("--writable") as client:
        client.create_namespace(["shop"])
        assert client.write(ITEMS).parent == house
        client.write(ITEMS, mode="append")
        assert client.read(ITEMS) == pa.concat_tables([ROWS, ROWS])
        client.write(ITEMS, ROWS.slice(2), mode="overwrite")
        with pytest.raises(errors.TableAlreadyExistsError):
            client.write(ITEMS)
    with start() as client:
        assert client.list_tables(["shop"]).tables == ["items"]
        assert client.read(ITEMS) == ROWS.slice(2)
        assert client.read(ITEMS, version=1) == ROWS


def test_the_modes_of_creating_a_namespace(client):
    assert client.create_namespace(["a"], properties={"k": "1"}).properties == {"k": "1"}
    with pytest.raises(errors.NamespaceAlreadyExistsError):
        client.create_namespace(["a"])
    for mode in ("ExistOk", "exist_ok"):
        assert client.create_namespace(["a"], mode=mode, properties={}).properties == {"k": "1"}
    client.create_namespace(["a"], mode="OVERWRITE", properties={"j": "2"})
    assert client.describe_namespace(["a"]).properties == {"j": "2"}
    with pytest.raises(errors.InvalidInputError, match="Create, ExistOk, Overwrite"):
        client.create_namespace(["a"], mode="Exist")
    client.write(ITEMS)
    with pytest.raises(errors.NamespaceNotEmptyError):
        client.create_namespace(["shop"], mode="Overwrite")
    assert client.read(ITEMS) == ROWS


def test_the_modes_and_behaviors_of_dropping_a_namespace(client):
    client.create_namespace(["a"], properties={"k": "1"})
    client.namespace_exists(["a"])
    assert client.drop_namespace(["a"]).properties == {"k": "1"}
    for call in (client.drop_namespace, client.namespace_exists, client.list_tables):
        with pytest.raises(errors.NamespaceNotFoundError):
            call(["a"])
    client.drop_namespace(["a"], mode="Skip")
    client.create_namespace(["shop", "implied", "deep"])
    folders = [client.write(ITEMS), client.write(["shop", "implied", "deep", "items"])]
    with pytest.raises(errors.NamespaceNotEmptyError):
        client.drop_namespace(["shop"])
    client.drop_namespace(["shop"], behavior="Cascade")
    assert client.list_namespaces([]).namespaces == []
    assert not any(folder.exists() for folder in folders)


def test_the_root_namespace(client):
    client.namespace_exists([])
    client.create_namespace([], mode="ExistOk")
    assert client.describe_namespace([]).properties == {}
    assert client.list_namespaces([]).namespaces == ["shop"]
    assert client.list_tables([]).tables == []
    with pytest.raises(errors.NamespaceAlreadyExistsError):
        client.create_namespace([], mode="Overwrite")
    with pytest.raises(errors.InvalidInputError, match="root"):
        client.drop_namespace([], behavior="Cascade")
    for name in ([], ["items"]):
        with pytest.raises(errors.InvalidInputError, match="root"):
            client.declare_table(name)
    with pytest.raises(errors.TableNotFoundError):
        client.describe_table(["items"])


def test_listings_come_in_pages(client):
    for name in "cab":
        client.create_namespace(["shop", name])
        client.declare_table(["shop", name])
    client.declare_table(["shop", "a", "z"])
    assert pages(client.list_namespaces, "namespaces", ["shop"]) == [["a", "b"], ["c"]]
    assert pages(client.list_tables, "tables", ["shop"]) == [["a", "b"], ["c"]]
    assert pages(client.list_all_tables, "tables") == [["shop$a", "shop$a$z"], ["shop$b", "shop$c"]]
    with pytest.raises(errors.InvalidInputError, match="from 1"):
        client.list_all_tables(limit=0)


@pytest.mark.parametrize("level", ["a.b", 'q"', "a/b", "..", "a b+c%", "é?#", "a$b"])
def test_odd_names_and_another_delimiter(client, house, level):
    client = Client(client.served, delimiter="::")
    client.create_namespace(["n" + level.replace(".", "")])
    name = ["n" + level.replace(".", ""), level]
    assert client.write(name).parent == house
    assert client.read(name) == ROWS
    assert client.list_all_tables().tables == ["::".join(name)]
    assert len(client.list_namespaces([]).namespaces) == 2


def test_an_id_in_the_body_must_be_that_of_the_path(client):
    client.write(ITEMS)
    for other in (["shop", "other"], ["shop"], [], ["shop$items"], "shop$items", [1]):
        answer = client.served.json("POST", "/v1/table/shop$items/drop", 400, json={"id": other})
        assert answer["code"] == errors.ErrorCode.INVALID_INPUT
    with pytest.raises(errors.InvalidInputError, match="another delimiter"):
        client.declare_table(["shop", "a$b"])
    assert "empty" in client.served.json("GET", "/v1/table?delimiter=", 400)["error"]
    assert client.served.json("GET", "/v1/table/shop$items/drop", 405)["code"] == 13
    assert client.read(ITEMS) == ROWS


def test_a_drop_deletes_the_files_and_deregistering_does_not(client):
    kept = client.write(ITEMS)
    gone = client.deregister_table(ITEMS)
    assert (gone.id, gone.location) == (ITEMS, str(kept))
    dropped = client.write(ITEMS, ROWS.slice(1))
    assert client.drop_table(ITEMS).location == str(dropped)
    assert not dropped.exists()
    for call in (client.table_exists, client.drop_table, client.deregister_table):
        with pytest.raises(errors.TableNotFoundError):
            call(ITEMS)
    client.register_table(ITEMS, location=str(kept), properties={"k": "1"})
    described = client.describe_table(ITEMS, with_table_uri=True)
    assert (described.properties, described.table_uri) == ({"k": "1"}, kept.as_uri())
    assert client.read(ITEMS) == lance.dataset(described.table_uri).to_table() == ROWS


def test_registering_over_a_dataset_leaves_its_files(client, house):
    old, new = client.write(ITEMS), str(house / "new")
    lance.write_dataset(ROWS.slice(1), new)
    with pytest.raises(errors.TableAlreadyExistsError):
        client.register_table(ITEMS, location=new)
    client.register_table(ITEMS, location=new, mode="Overwrite")
    assert client.read(ITEMS) == ROWS.slice(1)
    assert lance.dataset(old).to_table() == ROWS


def test_renaming(client):
    client.write(ITEMS)
    client.create_namespace(["old"])
    client.rename_table(ITEMS, new_table_name="things")
    client.rename_table(["shop", "things"], new_table_name="stuff", new_namespace_id=["old"])
    client.write(ITEMS, ROWS.slice(1))
    for error, level, parent in [
        (errors.TableAlreadyExistsError, "stuff", ["old"]),
        (errors.NamespaceNotFoundError, "stuff", ["none"]),
        (errors.InvalidInputError, "stuff", []),
        (errors.InvalidInputError, "a$b", None),
        (errors.InvalidInputError, "", None),
    ]:
        with pytest.raises(error):
            client.rename_table(ITEMS, new_table_name=level, new_namespace_id=parent)
    assert client.list_all_tables().tables == ["old$stuff", "shop$items"]
    assert client.read(["old", "stuff"]) == ROWS


def test_an_iceberg_table_is_no_table_but_takes_its_name(client, house):
    orders = ["shop", "orders"]
    table = client.add_iceberg_table("shop.orders")
    client.write(ITEMS)
    assert client.list_tables(["shop"]).tables == ["items"]
    assert client.list_all_tables().tables == ["shop$items"]
    for call in (client.describe_table, client.table_exists, client.drop_table):
        with pytest.raises(errors.TableNotFoundError):
            call(orders)
    with pytest.raises(errors.TableNotFoundError):
        client.rename_table(orders, new_table_name="other")
    with pytest.raises(errors.TableAlreadyExistsError):
        client.declare_table(orders)
    with pytest.raises(errors.TableAlreadyExistsError):
        client.register_table(orders, location=str(house / "x"), mode="Overwrite")
    with pytest.raises(errors.NamespaceNotEmptyError, match="nothing was dropped"):
        client.drop_namespace(["shop"], behavior="Cascade")
    for location in (table.location(), str(house / "shop"), str(house)):
        client.register_table(["shop", "alias"], location=location)
        client.drop_table(["shop", "alias"])
    assert table.refresh().scan().to_arrow().num_rows == 0
    assert client.read(ITEMS) == ROWS


def test_locations_stay_within_the_warehouse(client, house, tmp_path):
    client.write(ITEMS)
    (tmp_path / "outside").mkdir()
    (house / "link").symlink_to(tmp_path / "outside")
    for location in (f"{house}2", f"{house}/../outside", f"{house}/link/x", f"file://{tmp_path}/x"):
        with pytest.raises(errors.PermissionDeniedError):
            client.declare_table(["shop", "new"], location=location)
        with pytest.raises(errors.PermissionDeniedError):
            client.register_table(ITEMS, location=location, mode="Overwrite")
    with pytest.raises(errors.InvalidInputError, match="absolute"):
        client.declare_table(["shop", "new"], location="new.lance")
    client.create_namespace(["out"], properties={"location": str(tmp_path / "outside")})
    with pytest.raises(errors.PermissionDeniedError):
        client.declare_table(["out", "new"])
    client.create_namespace(["in"], properties={"location": str(house / "inside")})
    assert client.write(["in", "new"]).parent == house / "inside"
    assert client.list_all_tables().tables == ["in$new", "shop$items"]
    assert client.read(ITEMS) == ROWS


def test_no_credentials_are_handed_out(start, house):
    settings = ("--config=s3.access-key-id=hush", "--config=s3.secret-access-key=hush")
    with start("--writable", *settings) as client:
        client.create_namespace(["shop"])
        for action in ("declare", "describe"):
            path = f"/v1/table/shop$items/{action}"
            answer = client.served.json("POST", path, json={"vend_credentials": True})
            assert answer.pop("location").startswith(str(house))
            assert answer == {"properties": {}}


def test_tables_limits_what_is_shown(client, start):
    hidden = ["shop", "salaries"]
    client.create_namespace(["other"])
    for name in (ITEMS, hidden, ["other", "items"]):
        client.write(name)
    with start("--writable", "--tables", "shop.i*") as limited:
        assert limited.list_namespaces([]).namespaces == ["shop"]
        assert limited.list_tables(["shop"]).tables == ["items"]
        assert limited.list_all_tables().tables == ["shop$items"]
        for call in (limited.describe_table, limited.table_exists, limited.drop_table):
            with pytest.raises(errors.TableNotFoundError):
                call(hidden)
        for call in (limited.describe_namespace, limited.list_tables, limited.drop_namespace):
            with pytest.raises(errors.NamespaceNotFoundError):
                call(["other"])
        with pytest.raises(errors.PermissionDeniedError):
            limited.declare_table(hidden)
        with pytest.raises(errors.PermissionDeniedError):
            limited.create_namespace(["other"], mode="ExistOk")
        with pytest.raises(errors.PermissionDeniedError):
            limited.rename_table(ITEMS, new_table_name="secret")
        with pytest.raises(errors.NamespaceNotEmptyError):
            limited.drop_namespace(["shop"], behavior="Cascade")
    assert len(client.list_all_tables().tables) == 3


def check_only_reads(client, house):
    assert client.read(ITEMS) == ROWS
    for call, name, members in [
        (client.create_namespace, ["new"], {}),
        (client.drop_namespace, ["shop"], {"behavior": "Cascade"}),
        (client.declare_table, ["shop", "new"], {}),
        (client.register_table, ["shop", "new"], {"location": str(house / "new")}),
        (client.rename_table, ITEMS, {"new_table_name": "new"}),
        (client.deregister_table, ITEMS, {}),
        (client.drop_table, ITEMS, {}),
    ]:
        with pytest.raises(errors.PermissionDeniedError):
            call(name, **members)


def test_guards_answer_in_lances_form(client, start, house):
    client.write(ITEMS)
    with start("--max-body=200") as reader:
        check_only_reads(reader, house)
        with pytest.raises(errors.InvalidInputError, match="max-body"):
            reader.describe_table(["shop", "long" * 60])
    tokens = {"ICEPIN_READ_TOKEN": "r" * 32, "ICEPIN_WRITE_TOKEN": "w" * 32}
    with start("--writable", env=tokens) as stranger:
        reader, writer, wrong = (
            Client(stranger.served, **{"header.Authorization": f"Bearer {letter * 32}"})
            for letter in "rwx"
        )
        for refused in (stranger, wrong):
            with pytest.raises(errors.UnauthenticatedError):
                refused.describe_table(ITEMS)
            with pytest.raises(errors.UnauthenticatedError):
                refused.count_table_rows(ITEMS)
        check_only_reads(reader, house)
        writer.drop_table(ITEMS)


def test_what_needs_lances_files_is_refused_by_name(client):
    client.write(ITEMS)
    for name, call in {
        "CountTableRows": lambda: client.count_table_rows(ITEMS),
        "ListTableVersions": lambda: client.list_table_versions(ITEMS),
        "InsertIntoTable": lambda: client.rest.insert_into_table(
            models.InsertIntoTableRequest(id=ITEMS), b"\xff" * 100_000
        ),
        "version": lambda: client.table_exists(ITEMS, version=1),
        "tag": lambda: client.describe_table(ITEMS, tag="first"),
        "load_detailed_metadata": lambda: client.describe_table(ITEMS, load_detailed_metadata=True),
        "include_declared=false": lambda: client.list_tables(["shop"], include_declared=False),
    }.items():
        with pytest.raises(errors.UnsupportedOperationError, match=f"{name} is not supported"):
            call()


def test_every_route_of_the_generated_client_is_known(client):
    sources = "".join(file.read_text() for file in Path(models.__file__).parent.glob("api/*.py"))
    routes = set(re.findall(r"method='(\w+)',\s+resource_path='(\S+)'", sources))
    assert len(routes) > 50
    for method, path in sorted(routes):
        answer = client.served.call(method, re.sub(r"\{\w+\}", "no$such", path))
        if answer.status_code != 200:
            assert models.ErrorResponse.from_json(answer.text).code in {0, 1, 4, 13}, path
            assert answer.status_code != 405, path


def test_the_generated_client(client):
    with models.ApiClient(models.Configuration(host=client.served.url)) as connection:
        tables, namespaces = models.TableApi(connection), models.NamespaceApi(connection)
        declared = tables.declare_table("shop$items", models.DeclareTableRequest())
        namespaces.namespace_exists("shop", models.NamespaceExistsRequest())
        tables.table_exists("shop$items", models.TableExistsRequest())
        assert namespaces.list_tables("shop").tables == ["items"]
        assert tables.drop_table("shop$items").location == declared.location
