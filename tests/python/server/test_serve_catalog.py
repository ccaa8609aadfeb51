"""The server's namespaces and tables, to PyIceberg, to our own client and on the wire."""

import contextlib

import pytest
from pyiceberg import exceptions
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.transforms import BucketTransform, IdentityTransform
from pyiceberg.types import StringType

from support.catalog_api import Catalog
from support.catalog_contract import ODD_NAMES, SCHEMA, Contract, files, local, setting
from support.indexing import numbered
from support.serving import serve

TABLES = "/v1/namespaces/shop/tables"
ORDERS = f"{TABLES}/orders"


@pytest.fixture
def warehouse(tmp_path):
    return tmp_path / "warehouse"


@pytest.fixture
def server(catalog_uri, warehouse):
    with serve(catalog_uri, "--writable", "--warehouse", f"file://{warehouse}") as started:
        yield started


@pytest.fixture
def theirs(server):
    with RestCatalog("rest", uri=server.url) as catalog:
        catalog.create_namespace("shop")
        yield catalog


@pytest.fixture
def orders(theirs):
    table = theirs.create_table("shop.orders", numbered([0]).schema)
    table.append(numbered(range(3)))
    return table


def ids(table, **options):
    return sorted(table.scan(**options).to_arrow()["id"].to_pylist())


class TestContract(Contract):
    has_datasets = False
    may_refuse = frozenset({"a.b", ".", "..", "../../out", "/abs", "a/b"})
    hops = 1
    # They need the client to do the deleting, or a table outside the warehouse.
    test_a_purge_spares_the_table_that_a_rival_renames = None
    test_the_drop_of_a_copy_spares_the_original = None
    test_a_dataset_is_purged_only_inside_the_warehouse = None

    @pytest.fixture
    def opened(self, catalog_uri, warehouse):
        with contextlib.ExitStack() as stack:
            uri, place = catalog_uri, ["--warehouse", f"file://{warehouse}"]
            for _ in range(self.hops):
                uri = stack.enter_context(serve(uri, "--writable", *place)).url
            yield stack.enter_context(Catalog(uri))


class TestContractOfAServerOverAServer(TestContract):
    hops = 2


def test_pyiceberg_evolves_a_table(theirs):
    table = theirs.create_table("shop.t", numbered([0]).schema, properties={"format-version": "1"})
    table.append(numbered(range(3)))
    first = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(first, "first").create_branch(first, "side").commit()
    with table.transaction() as transaction:
        transaction.upgrade_table_version(2)
    with table.update_spec() as update:
        update.add_field("id", BucketTransform(2), "half")
    with table.update_sort_order() as update:
        update.desc("id", IdentityTransform())
    with table.update_spec() as update:
        update.remove_field("half")
    table.append(numbered([3]))
    table.append(numbered([4]), branch="side")
    with table.update_schema() as update:
        update.add_column("more", StringType())
        update.rename_column("note", "remark")
    table.delete("id = 1")

    table = theirs.load_table("shop.t")
    assert (table.format_version, table.schema().column_names) == (2, ["id", "remark", "more"])
    assert (len(table.specs()), table.sort_order().order_id) == (2, 1)
    seen = {name: ids(table, snapshot_id=ref.snapshot_id) for name, ref in table.refs().items()}
    assert seen == {"main": [0, 2, 3], "first": [0, 1, 2], "side": [0, 1, 2, 4]}
    table.manage_snapshots().remove_tag("first").remove_branch("side").commit()
    table.maintenance.expire_snapshots().by_id(first).commit()
    assert theirs.load_table("shop.t").snapshot_by_id(first) is None


def test_a_staged_table_appears_with_its_rows_unless_a_rival_came_first(theirs):
    winner, loser = (theirs.create_table_transaction("shop.t", numbered([0]).schema) for _ in "ab")
    winner.append(numbered([1]))
    loser.append(numbered([2]))
    assert not theirs.table_exists("shop.t")
    winner.commit_transaction()
    with pytest.raises(exceptions.CommitFailedException, match="already exists"):
        loser.commit_transaction()
    assert ids(theirs.load_table("shop.t")) == [1]


def test_pyiceberg_renames_registers_and_purges(theirs, orders, warehouse):
    theirs.create_namespace(("attic", "deep"))
    theirs.rename_table("shop.orders", "attic.deep.old")
    assert (theirs.list_tables("shop"), ids(theirs.load_table("attic.deep.old"))) == ([], [0, 1, 2])
    theirs.drop_table("attic.deep.old")
    assert ids(theirs.register_table("shop.back", orders.metadata_location)) == [0, 1, 2]
    theirs.purge_table("shop.back")
    assert files(warehouse) == set()


def test_pyiceberg_changes_a_namespace(theirs):
    theirs.create_namespace("n", {"a": "1", "b": "2"})
    done = theirs.update_namespace_properties("n", {"a", "never"}, {"c": "3"})
    assert (done.removed, done.updated, done.missing) == (["a"], ["c"], ["never"])
    assert theirs.load_namespace_properties("n") == {"b": "2", "c": "3"}


def test_pyiceberg_finds_odd_names_again(theirs):
    names = [name for name in ODD_NAMES if "." not in name]
    for name in names:
        theirs.create_namespace(("shop", name))
        theirs.create_table(("shop", name, name), numbered([0]).schema).append(numbered([7]))
        assert theirs.list_tables(("shop", name)) == [("shop", name, name)]
        assert theirs.list_namespaces(("shop", name)) == []
        assert ids(theirs.load_table(("shop", name, name))) == [7]
    assert theirs.list_namespaces("shop") == [("shop", name) for name in sorted(names)]


@pytest.mark.parametrize("size", [1, 2, 5, 6])
def test_pages_give_each_name_once(server, theirs, size):
    names = sorted(["a b", "a+b", "a&b", "größe", "z"])
    for name in names:
        theirs.create_namespace(("shop", name))
        server.json("POST", TABLES, json={"name": name, "schema": SCHEMA})
    for path, member, wanted in [
        (TABLES, "identifiers", [{"namespace": ["shop"], "name": name} for name in names]),
        ("/v1/namespaces?parent=shop", "namespaces", [["shop", name] for name in names]),
    ]:
        pages, token = [], ""
        while token is not None:
            page = server.json("GET", path, params={"pageToken": token, "pageSize": size})
            pages.append(page[member])
            token = page["next-page-token"]
        assert pages == [wanted[start : start + size] for start in range(0, len(names), size)]
        assert server.json("GET", path, params={"pageSize": size})[member] == wanted


def renaming(source, destination):
    ends = {"source": source.split("."), "destination": destination.split(".")}
    return {end: {"namespace": name[:-1], "name": name[-1]} for end, name in ends.items()}


def commit(*updates, requirements=()):
    return {"requirements": requirements, "updates": updates}


def test_failures_are_as_specified_and_change_nothing(server, orders, warehouse):
    new, taken = {"name": "t", "schema": SCHEMA}, {"name": "orders", "schema": SCHEMA}
    stale = {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": 1}
    known = {"name": "t", "metadata-location": orders.metadata_location}
    shop, none, rename = "/v1/namespaces/shop", "/v1/namespaces/none", "/v1/tables/rename"
    failures = {
        (400, "BadRequest"): [
            ("POST", "/v1/namespaces", {"namespace": []}),
            ("POST", "/v1/namespaces", {"namespace": ["n"], "properties": {"a": 1}}),
            ("POST", TABLES, {"name": "t"}),
            ("POST", TABLES, new | {"name": ""}),
            ("POST", ORDERS, commit(setting(a="b"), {"action": "explode"})),
            ("POST", ORDERS, commit(setting(a="b"), requirements=[{"type": "assert-nothing"}])),
            ("POST", ORDERS, commit({"action": "upgrade-format-version", "format-version": 1})),
            ("GET", f"{TABLES}?pageToken=&pageSize=0", None),
            ("DELETE", f"{ORDERS}?purgeRequested=perhaps", None),
        ],
        (404, "NoSuchNamespace"): [
            ("GET", none, None),
            ("DELETE", none, None),
            ("GET", "/v1/namespaces?parent=none", None),
            ("GET", f"{none}/tables", None),
            ("POST", f"{none}/tables", new),
            ("POST", f"{none}/register", known),
            ("POST", f"{none}/properties", {"updates": {"a": "b"}}),
            ("POST", rename, renaming("shop.orders", "none.t")),
        ],
        (404, "NoSuchTable"): [
            ("GET", f"{TABLES}/none", None),
            ("DELETE", f"{TABLES}/none", None),
            ("POST", f"{TABLES}/none", commit(setting(a="b"))),
            ("POST", f"{TABLES}/none/metrics", {}),
            ("POST", rename, renaming("shop.none", "shop.t")),
        ],
        (406, "UnsupportedOperation"): [
            ("POST", f"{shop}/register", known | {"name": "orders", "overwrite": True}),
            ("POST", ORDERS, commit({"action": "upgrade-format-version", "format-version": 9})),
        ],
        (409, "AlreadyExists"): [
            ("POST", "/v1/namespaces", {"namespace": ["shop"]}),
            ("POST", TABLES, taken),
            ("POST", TABLES, taken | {"stage-create": True}),
            ("POST", f"{shop}/register", known | {"name": "orders"}),
            ("POST", rename, renaming("shop.orders", "shop.orders")),
        ],
        (409, "NamespaceNotEmpty"): [("DELETE", shop, None)],
        (409, "CommitFailed"): [("POST", ORDERS, commit(setting(a="b"), requirements=[stale]))],
        (422, "UnprocessableEntity"): [
            ("POST", f"{shop}/properties", {"updates": {"a": "b"}, "removals": ["a"]})
        ],
    }
    before = server.json("GET", ORDERS), files(warehouse)
    for (code, kind), requests in failures.items():
        for method, path, body in requests:
            error = server.json(method, path, code, json=body)["error"]
            assert error.pop("message")
            assert error == {"type": f"{kind}Exception", "code": code}, (path, body)
    for path, code in {shop: 204, ORDERS: 204, none: 404, f"{TABLES}/none": 404}.items():
        assert server.json("HEAD", path, code) is None
    assert (server.json("GET", ORDERS), files(warehouse)) == before


def test_a_table_whose_metadata_is_gone_can_be_dropped(server, orders):
    local(orders.metadata_location).unlink()
    assert orders.metadata_location in server.json("GET", ORDERS, 404)["error"]["message"]
    server.json("DELETE", f"{ORDERS}?purgeRequested=true", 204)
    assert server.json("GET", TABLES)["identifiers"] == []


def test_a_late_replacement_never_lowers_the_sequence_number(server, orders):
    orders.append(numbered([3]))
    first, second = server.json("GET", ORDERS)["metadata"]["snapshots"]
    late = {"action": "add-snapshot", "snapshot": second | {"snapshot-id": 7}}
    server.json("POST", ORDERS, 409, json=commit(late))
    late["snapshot"] = first | {"snapshot-id": 7}
    assert server.json("POST", ORDERS, json=commit(late))["metadata"]["last-sequence-number"] == 2
