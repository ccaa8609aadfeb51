"""The SQL catalog on PostgreSQL, which PyIceberg and Java's JdbcCatalog use as well."""

import pytest

import postgres
import support
from support.catalog_api import Catalog, Refused
from support.catalog_contract import Contract, create, files, local, setting
from support.sql_sharing import FIRST_VERSION, Database, SqlSharing


@pytest.fixture(scope="module")
def server():
    with postgres.started() as made:
        yield made


@pytest.fixture
def database_uri(server):
    return server.new_database()


class TestContract(Contract):
    may_refuse = frozenset(["a.b", ".", "..", "../../out"])

    @pytest.fixture
    def opened(self, warehouse, database_uri):
        with Catalog(database_uri, {"warehouse": f"file://{warehouse}"}) as made:
            yield made


class TestSharing(SqlSharing):
    pass


@pytest.mark.parametrize(
    "uri",
    [
        "postgresql://lake:sesame@127.0.0.1:{port}/postgres",
        "postgresql://lake@127.0.0.1:{port}/postgres?password=sesame",
        "postgresql://lake:ses%zzame@127.0.0.1:{port}/postgres",
        "postgresql://lake:sesame@127.0.0.1:{port}/postgres?no_such_option=1",
        "postgresql://lake:sesame@[127.0.0.1/postgres",
    ],
)
def test_an_error_holds_no_password(server, uri):
    failed = support.run("namespace", "list", "--catalog", uri.format(port=server.port), status=1)
    assert "authentication failed" in failed.stderr or "is not of the form" in failed.stderr
    assert "ses" not in failed.stderr
    assert "ame" not in failed.stderr


def test_old_metadata_is_deleted_unless_a_second_name_has_it(database_uri, tmp_path):
    asked = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "1",
    }
    with Catalog(database_uri, {"warehouse": tmp_path}) as catalog:
        catalog.create_namespace("a")
        create(catalog, "a", "t")
        catalog.register("a.second", local(catalog.load("a.t").location))
        for turn in range(4):
            catalog.commit("a.t", setting(turn=str(turn), **asked))
    assert sorted(path.name[:5] for path in files(tmp_path)) == ["00000", "00003", "00004"]


def test_a_handle_outlives_a_restart_of_the_server(server, database_uri, tmp_path):
    with Catalog(database_uri, {"warehouse": tmp_path}) as catalog:
        catalog.create_namespace("a")
        server.control("restart")
        create(catalog, "a", "t")
        server.control("stop")
        with pytest.raises(Refused):
            catalog.names("a")
        server.control("start")
        assert catalog.names("a") == ["t"]


@pytest.mark.parametrize("maker", ["icepin", "first version"])
def test_spark_shares_the_database(spark, server, database_uri, tmp_path, maker):
    database, name = Database(database_uri, tmp_path), database_uri.rpartition("/")[2]
    if maker == "first version":
        database.execute(*FIRST_VERSION)
    database.options.append(f"--catalog-name={name}")
    database.run("table", "create", "a.b.ours", "--from", database.rows)
    database.run("index", "create", "a.b.ours", "by_id", "--key=id")
    database.run("table", "register", "a.b.vectors", "/data/v", "--dataset-format=lance")
    for key, value in {
        "": "org.apache.iceberg.spark.SparkCatalog",
        ".type": "jdbc",
        ".uri": f"jdbc:postgresql://127.0.0.1:{server.port}/{name}",
        ".jdbc.user": "lake",
        ".jdbc.password": postgres.PASSWORD,
        ".warehouse": database.warehouse,
        ".cache-enabled": "false",
    }.items():
        spark.conf.set(f"spark.sql.catalog.{name}{key}", value)

    assert [row.tableName for row in spark.sql(f"SHOW TABLES IN {name}.a.b").collect()] == ["ours"]
    spark.sql(f"INSERT INTO {name}.a.b.ours SELECT * FROM {name}.a.b.ours")
    spark.sql(f"CREATE TABLE {name}.a.b.theirs AS SELECT * FROM {name}.a.b.ours")
    spark.sql(f"ALTER TABLE {name}.a.b.ours RENAME TO a.b.renamed")
    database.run("table", "append", "a.b.theirs", database.rows)
    assert spark.table(f"{name}.a.b.theirs").count() == 30
    assert database.count("a.b.renamed", "--where=id=3", "--index=by_id") == 2
