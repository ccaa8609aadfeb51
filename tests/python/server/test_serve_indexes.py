"""The server's index routes, and our client over them, also through a gateway that misbehaves."""

import contextlib
import json
from datetime import timedelta

import pyarrow.parquet as pq
import pytest
import requests

import icepin
import support
from support import http_mock
from support.catalog_api import Catalog, Status, refused
from support.catalog_contract import append, create, files, ids_in, local, race, setting
from support.indexing import numbered
from support.serving import serve

TABLE = "/v1/namespaces/shop/tables/orders"
INDEXES = f"{TABLE}/indexes"
INDEX = f"{INDEXES}/it"
DEFINITION = {"name": "it", "type": "SCALAR", "transform-function": "identity"}
DEFINITION |= {"key-column-ids": [1], "included-column-ids": [2], "properties": {"a": "b"}}


@pytest.fixture
def warehouse(tmp_path):
    return tmp_path / "warehouse"


@pytest.fixture
def direct(catalog_uri, warehouse):
    """The server's own catalog, with three rows in shop.orders."""
    with Catalog(catalog_uri, {"warehouse": warehouse}) as catalog:
        catalog.create_namespace("shop")
        create(catalog, "shop", "orders")
        append(catalog, "shop.orders", 1, 2, 3)
        yield catalog


@pytest.fixture
def start(direct, catalog_uri, warehouse):
    with contextlib.ExitStack() as stack:
        yield lambda *options, uri=catalog_uri: stack.enter_context(
            serve(uri, "--warehouse", warehouse, *options)
        )


@pytest.fixture
def server(start):
    return start("--writable")


def index_command(uri, verb, *arguments, table="shop.orders", **options):
    return support.run("index", verb, table, *arguments, "--catalog", uri, **options)


def check_index(uri, rows, table="shop.orders", *options):
    index_command(uri, "verify", "it", *options, table=table)
    query = ["scan", table, "--where=id > 0", "--index=it", "--count", "--catalog", uri, *options]
    assert int(support.run(*query).stdout) == rows


def failure(server, method, path, code, body=None):
    return server.json(method, path, code, json=body)["error"]["type"].removesuffix("Exception")


def based_on(loaded):
    return {"type": "assert-metadata-location", "metadata-location": loaded["metadata-location"]}


def test_an_index_from_creation_to_drop(server):
    offered = server.json("GET", "/v1/config")["endpoints"]
    assert sum("index" in endpoint for endpoint in offered) == 7
    assert server.json("GET", INDEXES)["indexes"] == []
    made = server.json("POST", INDEXES, json=DEFINITION)
    metadata, location = made["metadata"], made["metadata-location"]
    assert made == server.json("GET", INDEX)
    assert metadata == json.loads(local(location).read_text())
    for field in ("type", "transform-function", "key-column-ids", "included-column-ids"):
        assert metadata[field] == DEFINITION[field]
    assert (metadata["snapshots"], metadata["properties"]["a"]) == ([], "b")
    assert server.json("GET", INDEXES) == {
        "table-uuid": metadata["table-uuid"],
        "indexes": [{"name": "it", "metadata-location": location, "owner": "catalog"}],
    }
    server.json("HEAD", INDEX, 204)
    assert failure(server, "POST", INDEXES, 409, DEFINITION) == "AlreadyExists"
    index_command(server.url, "refresh")
    check_index(server.url, 3)
    assert failure(server, "DELETE", f"{INDEX}?metadata-location={location}", 409) == "CommitFailed"
    server.json("DELETE", INDEX, 204)
    server.json("HEAD", INDEX, 404)
    for method, body in [("GET", None), ("DELETE", None), ("POST", {"updates": []})]:
        assert failure(server, method, INDEX, 404, body) == "NoSuchIndex"
        assert failure(server, method, INDEX.replace("orders", "no"), 404, body) == "NoSuchTable"
    assert files(metadata["location"]) == set()


def test_a_bad_definition_leaves_nothing(server, warehouse):
    before = files(warehouse)
    for code, change in [
        (400, {"name": "../up"}),
        (400, {"name": None}),
        (400, {"key-column-ids": []}),
        (400, {"key-column-ids": [99]}),
        (400, {"key-column-ids": ["id"]}),
        (400, {"key-column-ids": [2**32 + 1]}),
        (400, {"key-columns": [1]}),
        (406, {"transform-function": "sideways"}),
        (400, {"properties": {"icepin.keep-snapshots": "many"}}),
        (406, {"type": "SPATIAL"}),
        (406, {"format-version": 2}),
        (409, {"table-uuid": "00000000-0000-0000-0000-000000000001"}),
    ]:
        assert server.call("POST", INDEXES, json=DEFINITION | change).status_code == code, change
    assert files(warehouse) == before


def test_a_commit_with_each_requirement_and_update(server):
    defined = server.json("POST", INDEXES, json=DEFINITION)
    index_command(server.url, "refresh")
    base = server.json("GET", INDEX)
    (built,) = base["metadata"]["snapshots"]
    requirements = [
        based_on(base),
        {"type": "assert-index-uuid", "uuid": base["metadata"]["uuid"]},
        {"type": "assert-table-snapshot-id", "snapshot-id": built["source-table-snapshot-id"]},
    ]
    copy, layer = built | {"snapshot-id": 7}, built | {"layer-id": 8}
    updates = [
        {"action": "add-snapshot", "snapshot": copy},
        {"action": "add-layer", "layer": layer},
        {"action": "remove-snapshots", "snapshot-ids": [built["snapshot-id"]]},
        setting(c="d"),
        {"action": "remove-properties", "removals": ["a"]},
    ]
    for stale in (
        based_on(defined),
        requirements[1] | {"uuid": base["metadata"]["table-uuid"]},
        requirements[2] | {"snapshot-id": 1},
    ):
        request = {"requirements": [*requirements, stale], "updates": updates}
        assert failure(server, "POST", INDEX, 409, request) == "CommitFailed"
    lost = copy | {"snapshot-id": 9, "tracking-file": built["tracking-file"] + "x"}
    for bad in ({"action": "explode"}, {"action": "add-snapshot", "snapshot": lost}):
        assert failure(server, "POST", INDEX, 400, {"updates": [*updates, bad]}) == "BadRequest"
    assert server.json("GET", INDEX) == base

    done = server.json("POST", INDEX, json={"requirements": requirements, "updates": updates})
    assert done == server.json("GET", INDEX)
    assert (done["metadata"]["snapshots"], done["metadata"]["icepin-layers"]) == ([copy], [layer])
    assert done["metadata"]["properties"] == {"icepin.owner": "catalog", "c": "d"}
    removal = {"updates": [{"action": "remove-layers", "layer-ids": [8]}]}
    assert "icepin-layers" not in server.json("POST", INDEX, json=removal)["metadata"]
    check_index(server.url, 3)


def test_a_pointer_moves_only_to_the_next_metadata_of_the_same_index(server):
    base = server.json("POST", INDEXES, json=DEFINITION)
    folder = local(base["metadata-location"]).parent

    def moving(path, **changes):
        path.write_text(json.dumps(base["metadata"] | changes))
        return {"action": "set-metadata-location", "metadata-location": str(path)}

    move = moving(folder / "next.json", more=1)
    for requirements, *updates in [
        ([], move),
        ([based_on(base)], move, setting(a="b")),
        ([based_on(base)], moving(folder.parent / "astray.json")),
        ([based_on(base)], moving(folder / "other.json", **{"key-column-ids": [2, 1]})),
        ([based_on(base)], moving(folder / "bad.json", uuid=7)),
        ([based_on(base)], move | {"metadata-location": f"{folder}/none.json"}),
    ]:
        request = {"requirements": requirements, "updates": updates}
        assert failure(server, "POST", INDEX, 400, request) == "BadRequest"
    request = {"requirements": [based_on(base)], "updates": [move]}
    assert server.json("POST", INDEX, json=request)["metadata"]["more"] == 1
    assert failure(server, "POST", INDEX, 409, request) == "CommitFailed"


def test_an_index_is_registered(server):
    metadata = server.json("POST", INDEXES, json=DEFINITION)["metadata"]
    server.json("DELETE", INDEX, 204)
    path, route = local(metadata["location"]) / "metadata/kept.json", f"{TABLE}/register-index"
    request = {"name": "it", "metadata-location": str(path)}
    assert failure(server, "POST", route, 400, request) == "BadRequest"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(metadata))
    assert server.json("POST", route, json=request)["metadata"] == metadata
    for name in ("it", "twin"):
        assert failure(server, "POST", route, 409, request | {"name": name}) == "AlreadyExists"


@pytest.mark.parametrize("hops", [1, 2])
def test_racing_refreshes_then_a_rename_and_a_purge(server, start, direct, warehouse, hops):
    url = server.url if hops == 1 else start("--writable", uri=server.url).url
    index_command(url, "create", "it", "--key=id")
    for number in range(4, 7):
        append(direct, "shop.orders", number)
        race(lambda _: index_command(url, "refresh"), 4)
        check_index(url, number)
    with Catalog(url) as client:
        client.rename("shop.orders", "shop.moved")
        check_index(url, 6, "shop.moved")
        client.drop("shop.moved", purge=True)
        assert (files(warehouse), client.warnings) == (set(), [])


def test_an_index_that_storage_owns(server, direct):
    folder = direct.load("shop.orders").metadata["location"]
    support.run("index", "create", folder, "it", "--key=id")
    assert [index["owner"] for index in server.json("GET", INDEXES)["indexes"]] == ["storage"]
    assert failure(server, "POST", INDEXES, 409, DEFINITION) == "AlreadyExists"
    append(direct, "shop.orders", 4)
    index_command(server.url, "refresh")
    changed = server.json("POST", INDEX, json={"updates": [setting(a="b")]})
    assert changed["metadata-location"].endswith("/v3.metadata.json")
    check_index(server.url, 4)
    with Catalog(server.url) as client:
        client.drop("shop.orders")
        assert (list(local(folder).glob("_index/**/*.parquet")), client.warnings) == ([], [])


@pytest.mark.parametrize("option", ["--index-root=", "--config=icepin.index-root="])
def test_clients_keep_indexes_where_the_server_does(start, tmp_path, warehouse, option):
    url = start("--writable", f"{option}{tmp_path}/root").url
    index_command(url, "create", "it", "--key=id")
    check_index(url, 3)
    assert files(tmp_path / "root")
    assert list(warehouse.rglob("_index")) == []
    astray = ["other", "--key=id", f"--index-root={tmp_path}/astray"]
    assert "outside" in index_command(url, "create", *astray, status=1).stderr
    with Catalog(url) as client:
        client.drop("shop.orders")
    assert files(tmp_path / "root") | files(tmp_path / "astray") == set()


def test_a_read_only_server_lends_its_indexes_and_keeps_them(start, direct, catalog_uri, warehouse):
    index_command(catalog_uri, "create", "it", "--key=id")
    append(direct, "shop.orders", 4)
    url, before = start().url, files(warehouse)
    check_index(url, 4)
    with Catalog(url) as client, client.table("shop.orders") as table:
        for work, name in [
            (table.create_index, "new"),
            (table.refresh_index, "it"),
            (table.drop_index, "it"),
        ]:
            with refused(Status.ACCESS_DENIED):
                work(name)
    assert files(warehouse) == before


class Gateway:
    """Sends the first commit twice, calls `meanwhile` in between, and gives the second answer.
    After that it answers `reads_left` more reads."""

    def __init__(self, server, mock):
        self.server, self.url, self.meanwhile = server, mock.url, lambda: None
        self.reads_left, self.second_code = 1000, None
        mock.answer = self.answer

    def send(self, request):
        url, options = self.server.url + request.path, {"params": request.query, "timeout": 60}
        with requests.Session() as session:
            session.trust_env = False
            return session.request(request.method, url, data=request.body, **options)

    def answer(self, request):
        if self.second_code and request.method == "GET":
            self.reads_left -= 1
            if self.reads_left < 0:
                return http_mock.Answer(403)
        answer = self.send(request)
        if not self.second_code and request.method == "POST" and "stage-create" not in request.json:
            assert answer.ok
            self.meanwhile()
            answer = self.send(request)
            self.second_code = answer.status_code
        return http_mock.Answer(answer.status_code, answer.content)


@pytest.fixture
def gateway(server):
    with http_mock.serving() as mock:
        made = Gateway(server, mock)
        yield made
    assert made.second_code in {400, 404, 409}


def mishap(gateway, direct, kind, name):
    """Arranges it, and gives the name that the table will have."""

    def rename():
        direct.rename(f"shop.{name}", "shop.moved")
        if kind == "replaced":
            create(direct, "shop", name)

    if kind in {"renamed", "replaced"}:
        gateway.meanwhile = rename
        return "shop.moved"
    gateway.reads_left = 0 if kind == "blind" else gateway.reads_left
    return f"shop.{name}"


@pytest.mark.parametrize(
    ("name", "kind"),
    [("orders", kind) for kind in ("none", "blind", "renamed", "replaced")]
    + [("new", kind) for kind in ("none", "blind")],
)
def test_a_table_commit_that_is_sent_twice_keeps_its_files(gateway, direct, tmp_path, name, kind):
    pq.write_table(numbered([4]).select(["id"]), tmp_path / "rows.parquet")
    now = mishap(gateway, direct, kind, name)
    verb = ["append", "shop.orders"] if name == "orders" else ["create", "shop.new", "--from"]
    command = ["table", *verb, tmp_path / "rows.parquet", "--catalog", gateway.url]
    result = support.run(*command, status=int(kind != "none"))
    assert kind == "none" or "may have been made" in result.stderr
    assert ids_in(direct, now) == ([1, 2, 3, 4] if name == "orders" else [4])


def append_and_expire(catalog_uri, ids):
    table = icepin.open("shop.orders", catalog=catalog_uri)
    for id_ in ids:
        table.append(numbered([id_]).select(["id"]))
    table.expire(older_than=timedelta(0))


@pytest.mark.parametrize(("later", "status"), [([5], 0), ([5, 6], 1)])
def test_a_commit_that_is_sent_twice_and_expired_keeps_its_files(
    gateway, direct, catalog_uri, tmp_path, later, status
):
    pq.write_table(numbered([4]).select(["id"]), rows := tmp_path / "rows.parquet")
    gateway.meanwhile = lambda: append_and_expire(catalog_uri, later)
    command = ["table", "append", "shop.orders", rows, "--catalog", gateway.url]
    result = support.run(*command, status=status)
    assert status == 0 or "may have been made" in result.stderr
    assert ids_in(direct, "shop.orders") == [1, 2, 3, 4, *later]


@pytest.mark.parametrize("earlier", [[5], [5, 6]])
def test_a_race_that_is_lost_beside_an_expiry_is_retried(
    gateway, direct, catalog_uri, tmp_path, earlier
):
    send = gateway.send

    def send_late(request):
        if request.method != "POST" or gateway.second_code:
            return send(request)
        append_and_expire(catalog_uri, earlier)
        gateway.second_code = (answer := send(request)).status_code
        return answer

    gateway.send = send_late
    pq.write_table(numbered([4]).select(["id"]), rows := tmp_path / "rows.parquet")
    support.run("table", "append", "shop.orders", rows, "--catalog", gateway.url)
    assert ids_in(direct, "shop.orders") == [1, 2, 3, 4, *earlier]


@pytest.mark.parametrize("kind", ["none", "blind", "renamed", "replaced", "rival", "rival, blind"])
@pytest.mark.parametrize("verb", ["create", "refresh"])
def test_an_index_commit_that_is_sent_twice_keeps_its_files(gateway, server, direct, verb, kind):
    if verb == "refresh":
        index_command(server.url, "create", "it", "--key=id")
    append(direct, "shop.orders", 4)
    now = mishap(gateway, direct, kind, "orders")
    if "rival" in kind:
        gateway.meanwhile = lambda: server.json("POST", INDEX, json={"updates": [setting(a="b")]})
        gateway.reads_left = 1 if "blind" in kind else gateway.reads_left
    with Catalog(gateway.url) as client, client.table("shop.orders") as table:
        is_known = kind in {"none", "rival"}
        with contextlib.nullcontext() if is_known else refused(Status.OUTCOME_UNKNOWN):
            getattr(table, f"{verb}_index")("it")
    check_index(server.url, 4, now)


def test_a_server_behind_such_a_gateway_refuses_no_commit_that_was_made(gateway, start, direct):
    with Catalog(start("--writable", uri=gateway.url).url) as client:
        append(client, "shop.orders", 4)
    assert ids_in(direct, "shop.orders") == [1, 2, 3, 4]
