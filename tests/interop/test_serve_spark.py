"""Spark with the server as its catalog."""

import uuid

import pytest

import support
from support.catalog_contract import files
from support.serving import serve


@pytest.fixture
def server(tmp_path):
    uri, warehouse = f"sqlite:///{tmp_path}/catalog.db", tmp_path / "warehouse"
    with serve(uri, "--writable", "--warehouse", f"file://{warehouse}") as started:
        yield started


@pytest.fixture
def sql(spark, server):
    """Runs a statement in which @ stands for the server's catalog, and gives its sorted rows."""
    name = f"served_{uuid.uuid4().hex}"
    for key, value in {
        "": "org.apache.iceberg.spark.SparkCatalog",
        ".type": "rest",
        ".uri": server.url,
        ".io-impl": "org.apache.iceberg.hadoop.HadoopFileIO",
        ".rest-page-size": "1",
        ".cache-enabled": "false",
    }.items():
        spark.conf.set(f"spark.sql.catalog.{name}{key}", value)

    def run(statement):
        return sorted(tuple(row) for row in spark.sql(statement.replace("@", name)).collect())

    run("CREATE NAMESPACE @.shop")
    return run


def test_a_table_evolves_from_version_1_to_3_under_an_index(sql, server):
    def ours(*arguments):
        return support.run(*arguments, "--catalog", server.url)

    def alter(change):
        sql(f"ALTER TABLE @.shop.t {change}")

    sql("CREATE TABLE @.shop.t (id int, word string) TBLPROPERTIES ('format-version'='1')")
    sql("INSERT INTO @.shop.t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    ours("index", "create", "shop.t", "by_id", "--key=id")
    alter("CREATE TAG first")
    alter("CREATE BRANCH side RETAIN 7 DAYS WITH SNAPSHOT RETENTION 2 SNAPSHOTS")
    alter("ADD PARTITION FIELD bucket(2, id)")
    alter("WRITE ORDERED BY word DESC")
    alter("SET TBLPROPERTIES ('format-version'='2', 'write.delete.mode'='merge-on-read')")
    sql("INSERT INTO @.shop.t.branch_side VALUES (9, 'z')")
    sql("DELETE FROM @.shop.t WHERE word LIKE '%a'")
    alter("ALTER COLUMN id TYPE bigint")
    alter("RENAME COLUMN word TO note")
    alter("ADD COLUMN more double")
    alter("SET TBLPROPERTIES ('format-version'='3')")
    sql("INSERT INTO @.shop.t VALUES (4, 'd', 0.5)")
    sql("DELETE FROM @.shop.t WHERE note LIKE '%b'")

    assert sql("SELECT * FROM @.shop.t") == [(3, "c", None), (4, "d", 0.5)]
    assert len(sql("SELECT DISTINCT _row_id FROM @.shop.t WHERE _row_id IS NOT NULL")) == 2
    assert sql("SELECT id FROM @.shop.t VERSION AS OF 'first'") == [(1,), (2,), (3,)]
    assert sql("SELECT id FROM @.shop.t VERSION AS OF 'side'") == [(1,), (2,), (3,), (9,)]
    ours("index", "refresh", "shop.t")
    assert int(ours("scan", "shop.t", "--where=id < 9", "--index=by_id", "--count").stdout) == 2
    alter("DROP TAG first")
    alter("DROP BRANCH side")
    sql("CALL @.system.expire_snapshots('shop.t', TIMESTAMP '2999-01-01 00:00:00')")
    assert sql("SELECT count(*) FROM @.shop.t.snapshots") == [(1,)]


def test_staged_creation_and_replacement(sql, server):
    sql("CREATE TABLE @.shop.t PARTITIONED BY (id) AS SELECT id FROM range(2)")
    assert sql("SELECT * FROM @.shop.t") == [(0,), (1,)]
    support.run("index", "create", "shop.t", "by_id", "--key=id", "--catalog", server.url)
    sql("REPLACE TABLE @.shop.t AS SELECT 'new' AS word, id + 1 AS id FROM range(2)")
    assert sql("SELECT * FROM @.shop.t") == [("new", 1), ("new", 2)]
    found = support.rows("lookup", "shop.t", "id=0", "id=1", "--catalog", server.url)
    assert found == [{"word": "new", "id": 1}]
    sql("CREATE OR REPLACE TABLE @.shop.u TBLPROPERTIES ('format-version'='3') AS SELECT 7 AS id")
    assert sql("SELECT id, _row_id FROM @.shop.u") == [(7, 0)]


def test_names_are_listed_renamed_registered_and_purged(sql, server):
    names = ["a b", "a%20b", "a+b", "größe"]
    for name in names:
        sql(f"CREATE NAMESPACE @.shop.`{name}`")
        sql(f"CREATE TABLE @.shop.`{name}`.`{name}` (id int)")
        assert sql(f"SHOW NAMESPACES IN @.shop.`{name}`") == []
        sql(f"ALTER TABLE @.shop.`{name}`.`{name}` RENAME TO shop.`{name}`")
    assert [row[1] for row in sql("SHOW TABLES IN @.shop")] == names
    assert len(sql("SHOW NAMESPACES IN @.shop")) == len(names)
    sql("INSERT INTO @.shop.`a b` VALUES (1)")
    loaded = server.json("GET", "/v1/namespaces/shop/tables/a%20b")
    sql("DROP TABLE @.shop.`a b`")
    sql(f"CALL @.system.register_table('shop.back', '{loaded['metadata-location']}')")
    assert sql("SELECT * FROM @.shop.back") == [(1,)]
    sql("DROP TABLE @.shop.back PURGE")
    assert files(loaded["metadata"]["location"].removeprefix("file://")) == set()
