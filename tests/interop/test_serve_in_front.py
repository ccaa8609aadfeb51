"""The server in front of Iceberg's own REST servlet, with no credentials of its own."""

import random
import uuid

import pytest
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import ForbiddenError

import support
from planned_spark import Catalogs, Twins
from rest_servlet import servlet, token_for
from support.indexing import bag, numbered
from support.planning import clients
from support.serving import serve
from support.upstream import bearer

ALICE, BOB = token_for("alice"), token_for("bob")

pytestmark = pytest.mark.filterwarnings("ignore:.*OAuth2 server URI:DeprecationWarning")


@pytest.fixture(scope="module")
def front(tmp_path_factory):
    home = tmp_path_factory.mktemp("front")
    with (
        servlet(home, ALICE, BOB) as address,
        serve(address, "--writable", f"--allow={home}/warehouse") as served,
    ):
        yield served


@pytest.fixture
def alice(front):
    with RestCatalog("front", uri=front.url, credential="alice:secret") as catalog:
        yield catalog


@pytest.fixture
def namespace(alice):
    name = f"n{uuid.uuid4().hex}"
    alice.create_namespace(name)
    return name


def test_a_caller_whom_the_servlet_refuses_gets_nothing(front, alice, namespace):
    name, path = f"{namespace}.t", f"/v1/namespaces/{namespace}/tables/t"
    alice.create_table(name, numbered([1]).schema).append(numbered([1, 2]))
    as_alice = "--catalog", front.url, "--config=credential=alice:secret"
    support.run("index", "create", name, "by_id", "--key=id", *as_alice)
    for method, rest, word in (
        ("GET", "", "metadata-location"),
        ("GET", "/rows?key.id=2&index=by_id", "note 2"),
        ("POST", "/rows", "note 2"),
        ("POST", "/plan", "file-path"),
        ("GET", "/indexes", "by_id"),
        ("GET", "/indexes/by_id", "metadata-location"),
    ):
        assert word in str(front.json(method, path + rest, headers=bearer(ALICE)))
        for headers, code in ((bearer(BOB), 403), (bearer("forged"), 401), ({}, 401)):
            answer = front.json(method, path + rest, code, headers=headers)
            assert (list(answer), answer["error"]["message"]) == (["error"], "the servlet refuses")
    plan = front.json("POST", f"{path}/plan", headers=bearer(ALICE))["plan-id"]
    for method in ("GET", "DELETE"):
        front.json(method, f"{path}/plan/{plan}", 403, headers=bearer(BOB))
    front.json("POST", f"{path}/tasks", 403, json={"plan-task": f"{plan}:1"}, headers=bearer(BOB))
    with (
        RestCatalog("front", uri=front.url, credential="bob:secret") as bob,
        pytest.raises(ForbiddenError),
    ):
        bob.load_table(name)


def test_both_clients_get_the_same_rows_by_the_servers_plans(spark, front):
    catalogs = Catalogs(spark, front, {"credential": "alice:secret"})
    as_alice = "--catalog", front.url, "--config=credential=alice:secret"
    twins = Twins(catalogs, random.Random("in front"), "merge-on-read", as_alice)
    twins.play(2)
    name, rng = f"{twins.space}.a", random.Random(0)
    stock, own = (each.load_table(name) for each in clients(front, credential="alice:secret"))
    twins.refresh()
    for key in rng.sample(range(500), 6):
        ours, theirs = (
            table.scan(f"key = {key} or word = 'b{key % 60}'") for table in (stock, own)
        )
        assert bag(ours.to_arrow().to_pylist()) == bag(theirs.to_arrow().to_pylist())
    assert len(stock.scan("key = 77").plan_files()) < len(own.scan("key = 77").plan_files())


def test_a_transaction_changes_both_tables_or_neither(front, alice, namespace):
    def commit(value, last_uuid, status):
        changes = [
            {
                "identifier": {"namespace": [namespace], "name": name},
                "requirements": [{"type": "assert-table-uuid", "uuid": str(expected)}],
                "updates": [{"action": "set-properties", "updates": {"step": value}}],
            }
            for name, expected in (("a", tables[0].metadata.table_uuid), ("b", last_uuid))
        ]
        body = {"table-changes": changes}
        front.json("POST", "/v1/transactions/commit", status, json=body, headers=bearer(ALICE))
        return [table.refresh().properties["step"] for table in tables]

    tables = [alice.create_table((namespace, name), numbered([1]).schema) for name in "ab"]
    assert commit("one", tables[1].metadata.table_uuid, 204) == ["one", "one"]
    assert commit("two", uuid.uuid4(), 409) == ["one", "one"]


def test_spark_signs_in_and_works_with_tables_and_views(spark, front, namespace):
    def sql(statement):
        return sorted(map(tuple, spark.sql(statement.replace("@", f"front.{namespace}")).collect()))

    for key, value in {
        "": "org.apache.iceberg.spark.SparkCatalog",
        ".type": "rest",
        ".uri": front.url,
        ".credential": "alice:secret",
        ".io-impl": "org.apache.iceberg.hadoop.HadoopFileIO",
        ".rest-page-size": "1",
        ".cache-enabled": "false",
    }.items():
        spark.conf.set(f"spark.sql.catalog.front{key}", value)
    sql("CREATE NAMESPACE @.eu")
    sql("CREATE TABLE @.eu.t AS SELECT * FROM VALUES (1, 'a'), (2, 'b') AS given (id, word)")
    sql("CREATE TABLE @.eu.u (id int)")
    sql("CREATE VIEW @.eu.v AS SELECT word FROM @.eu.t WHERE id = 2")
    assert sql("SELECT * FROM @.eu.v") == [("b",)]
    assert [row[1] for row in sql("SHOW TABLES IN @.eu")] == ["t", "u"]
    assert [row[1] for row in sql("SHOW VIEWS IN @.eu")] == ["v"]
    sql("DROP VIEW @.eu.v")
    assert sql("SHOW VIEWS IN @.eu") == []
