"""The REST client against Iceberg's own REST servlet, with PyIceberg as a second client."""

import contextlib
import pickle
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.rest import RestCatalog

import icepin
import support
from rest_servlet import servlet
from support.catalog_api import Catalog
from support.catalog_contract import Contract
from support.indexing import local, numbered


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("rest")


@pytest.fixture(scope="module")
def server(home):
    """The address of the server."""
    with servlet(home) as address:
        yield address


@pytest.fixture
def theirs(server, home):
    """PyIceberg's client, of a catalog that is emptied afterwards."""
    with RestCatalog("rest", uri=server) as catalog:
        yield catalog
    with contextlib.closing(sqlite3.connect(home / "catalog.db")) as database:
        database.executescript(
            "DELETE FROM iceberg_tables; DELETE FROM iceberg_namespace_properties"
        )
    shutil.rmtree(home / "warehouse", ignore_errors=True)


@pytest.fixture
def run(server):
    return lambda *arguments, **options: support.run(*arguments, "--catalog", server, **options)


@pytest.fixture
def rows(tmp_path):
    pq.write_table(numbered(range(10)), tmp_path / "rows.parquet")
    return tmp_path / "rows.parquet"


def ids(table):
    return sorted(table.scan().to_arrow()["id"].to_pylist())


class TestContract(Contract):
    has_datasets = holds_indexes = writes_metadata = False
    # These are of what the library does where there is no server.
    test_where_tables_and_their_metadata_lie = None
    test_purge_deletes_what_the_metadata_names = None
    test_a_purge_spares_the_table_that_a_rival_renames = None
    test_the_drop_of_a_copy_spares_the_original = None
    test_a_dataset_is_purged_only_inside_the_warehouse = None
    # The server splits namespaces at dots.
    may_refuse = frozenset({"a.b", ".", "..", "../../out", "/abs", "a/b"})

    @pytest.fixture
    def warehouse(self, home):
        return home / "warehouse"

    @pytest.fixture
    def opened(self, server, theirs):
        with Catalog(server) as catalog:
            yield catalog


def test_an_index_is_created_refreshed_and_follows_its_table(theirs, run):
    theirs.create_namespace("shop")
    table = theirs.create_table("shop.orders", numbered([0]).schema)
    table.append(numbered(range(100)))
    run("index", "create", "shop.orders", "by_id", "--key=id")
    table.append(numbered(range(100, 200)))
    run("index", "refresh", "shop.orders")
    theirs.rename_table("shop.orders", "shop.renamed")
    found = run("scan", "shop.renamed", "--where=id in (7, 150, 999)", "--index=by_id", "--count")
    assert int(found.stdout) == 2
    run("index", "verify", "shop.renamed", "by_id")
    theirs.create_table("shop.orders", numbered([0]).schema)
    assert "by_id" not in run("index", "list", "shop.orders").stdout


def test_client_credentials_from_pyicebergs_variables(server, theirs):
    theirs.create_namespace("shop")
    theirs.create_table("shop.orders", numbered([0]).schema).append(numbered(range(3)))
    variables = {
        "PYICEBERG_CATALOG__LAKE__URI": server,
        "PYICEBERG_CATALOG__LAKE__CREDENTIAL": "a:b",
    }
    counted = support.run("scan", "shop.orders", "--count", "--catalog=lake", env=variables)
    assert int(counted.stdout) == 3


def test_each_client_reads_and_appends_to_what_the_other_wrote(theirs, run, rows):
    run("namespace", "create", "shop.eu")
    run("table", "create", "shop.eu.orders", "--from", rows, "--partition-by=bucket(2, id)")
    run("table", "append", "shop.eu.orders", rows)
    table = theirs.load_table("shop.eu.orders")
    assert ids(table) == sorted([*range(10)] * 2)
    table.append(numbered([77]))
    assert int(run("scan", "shop.eu.orders", "--count").stdout) == 21
    run("table", "drop", "shop.eu.orders", "--purge")
    assert not theirs.table_exists("shop.eu.orders")
    assert not list(local(table.location()).rglob("*.parquet"))


def test_eight_processes_lose_no_commit(theirs, run, tmp_path):
    def append(number):
        pq.write_table(numbered([number]), tmp_path / f"{number}.parquet")
        run("table", "append", "shop.busy", tmp_path / f"{number}.parquet")

    theirs.create_namespace("shop")
    table = theirs.create_table("shop.busy", numbered([0]).schema)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(append, range(24)))
    assert ids(table.refresh()) == list(range(24))
    assert sorted(each.sequence_number for each in table.snapshots()) == list(range(1, 25))


def test_a_pyiceberg_table_in_the_package(theirs, run):
    theirs.create_namespace("shop")
    table = theirs.create_table("shop.things", numbered([0]).schema)
    table.append(numbered(range(10)))
    run("index", "create", "shop.things", "by_id", "--key=id")
    things = pickle.loads(pickle.dumps(icepin.open(table)))
    assert things.lookup({"id": 3}).stats.index == "by_id"
    things.append(numbered([10]))
    assert ids(table.refresh()) == ids(things) == list(range(11))
