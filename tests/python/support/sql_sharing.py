"""What must hold of an SQL catalog that PyIceberg uses too. A fixture gives `database_uri`."""

import json
import subprocess

import pyarrow.parquet as pq
import pytest
import sqlalchemy
from pyiceberg.catalog.sql import SqlCatalog

import support
from support.indexing import numbered

FIRST_VERSION = [
    "CREATE TABLE iceberg_tables (catalog_name VARCHAR(255) NOT NULL,"
    " table_namespace VARCHAR(255) NOT NULL, table_name VARCHAR(255) NOT NULL,"
    " metadata_location VARCHAR(1000), previous_metadata_location VARCHAR(1000),"
    " PRIMARY KEY (catalog_name, table_namespace, table_name))",
    "CREATE TABLE iceberg_namespace_properties (catalog_name VARCHAR(255) NOT NULL,"
    " namespace VARCHAR(255) NOT NULL, property_key VARCHAR(255), property_value VARCHAR(1000),"
    " PRIMARY KEY (catalog_name, namespace, property_key))",
]


class Database:
    def __init__(self, uri, folder):
        self.uri, self.warehouse, self.rows = (
            uri,
            f"file://{folder}/warehouse",
            folder / "r.parquet",
        )
        self.options = ["--catalog", uri, "--warehouse", self.warehouse]
        pq.write_table(numbered(range(10)), self.rows)

    def run(self, *arguments, **options):
        return support.run(*arguments, *self.options, **options)

    def count(self, table, *arguments):
        return int(self.run("scan", table, "--count", *arguments).stdout)

    def pyiceberg(self, name="default"):
        return SqlCatalog(name, uri=self.uri, warehouse=self.warehouse)

    def execute(self, *statements):
        """The rows of the last statement, if it has any."""
        engine = sqlalchemy.create_engine(self.uri, poolclass=sqlalchemy.NullPool)
        with engine.begin() as connection:
            results = [connection.exec_driver_sql(statement) for statement in statements]
            return results[-1].all() if results[-1].returns_rows else None


class SqlSharing:
    @pytest.fixture
    def database(self, database_uri, tmp_path):
        return Database(database_uri, tmp_path)

    @pytest.mark.parametrize("maker", ["icepin", "pyiceberg", "first version"])
    def test_each_sees_what_the_other_does(self, database, maker):
        if maker == "first version":
            database.execute(*FIRST_VERSION)
        elif maker == "pyiceberg":
            database.pyiceberg().close()
        database.run("namespace", "create", "a.b", "--property=owner=us")
        database.run("table", "create", "a.b.ours", "--from", database.rows)
        database.run("index", "create", "a.b.ours", "by_id", "--key=id")
        database.run("table", "register", "a.b.vectors", "/data/v", "--dataset-format=lance")
        with database.pyiceberg() as theirs:
            assert theirs.list_tables("a.b") == [("a", "b", "ours")]
            assert theirs.load_namespace_properties("a.b")["owner"] == "us"
            theirs.load_table("a.b.ours").append(numbered(range(10, 15)))
            theirs.create_table("a.b.theirs", numbered([0]).schema)
            theirs.rename_table("a.b.ours", "a.b.renamed")
            database.run("table", "append", "a.b.theirs", database.rows)
            assert len(theirs.load_table("a.b.theirs").scan().to_arrow()) == 10
        assert database.count("a.b.renamed") == 15
        assert database.count("a.b.renamed", "--where=id=3", "--index=by_id") == 1
        if maker == "first version":
            with pytest.raises(sqlalchemy.exc.DBAPIError):
                database.execute("SELECT iceberg_type FROM iceberg_tables")

    def test_a_view_holds_its_name_but_is_no_table(self, database):
        database.run("namespace", "create", "a")
        database.execute("INSERT INTO iceberg_tables VALUES ('default','a','v','/v',NULL,'VIEW')")
        assert json.loads(database.run("table", "list", "a", "--format=json").stdout) == []
        assert "no table" in database.run("table", "drop", "a.v", status=1).stderr
        refused = database.run("table", "create", "a.v", "--from", database.rows, status=1)
        assert "exists already" in refused.stderr
        assert "not empty" in database.run("namespace", "drop", "a", status=1).stderr

    def test_catalogs_that_share_a_database_stay_apart(self, database):
        with database.pyiceberg("prod") as prod:
            prod.create_namespace("a")
            prod.create_table("a.t", numbered([0]).schema)
        assert database.count("a.t") == 0
        database.run("namespace", "create", "a", "--catalog-name=test")
        missing = database.run("scan", "a.t", "--catalog-name=test", status=1)
        assert "the catalog named 'prod' in that database has one" in missing.stderr

    def test_wildcards_and_letter_case_in_names_mean_nothing(self, database):
        for name in ("a_c.x", "abc.y", "ABC.z", "%.w"):
            database.run("namespace", "create", name)
        for parent, child in (("a_c", "x"), ("abc", "y"), ("%", "w")):
            listed = database.run("namespace", "list", parent).stdout.split()
            assert listed == [f"{parent}.{child}"]

    def test_the_table_of_datasets_is_made_where_it_is_missing(self, database):
        database.run("table", "create", "a.t", "--from", database.rows)
        database.run("index", "create", "a.t", "by_id", "--key=id")
        database.execute("DROP TABLE icepin_datasets")
        assert database.count("a.t", "--where=id=3", "--index=by_id") == 1
        assert database.run("namespace", "list").stdout.split() == ["a"]
        database.run("table", "rename", "a.t", "a.u")
        database.run("table", "register", "a.vectors", "/data/v", "--dataset-format=lance")
        assert database.execute("SELECT version FROM icepin_schema") == [(1,)]

    def test_a_later_version_of_our_tables_is_refused(self, database):
        database.run("table", "create", "a.t", "--from", database.rows)
        database.run("index", "create", "a.t", "by_id", "--key=id")
        database.execute("UPDATE icepin_schema SET version = 2")
        assert "schema version 2" in database.run("index", "list", "a.t", status=1).stderr

    def test_eight_processes_and_pyiceberg_lose_no_commit(self, database):
        database.run("table", "create", "a.t", "--from", database.rows)
        append = [support.BUILD / "icepin", "table", "append", "a.t", database.rows]
        script = ["sh", "-c", '"$@" && "$@" && "$@"', "sh", *append, *database.options]
        writers = [subprocess.Popen(script, stderr=subprocess.DEVNULL) for _ in range(8)]
        with database.pyiceberg() as theirs:
            theirs.create_table("a.other", numbered([0]).schema).append(numbered([1]))
            assert [writer.wait() for writer in writers] == [0] * 8
            table = theirs.load_table("a.t")
        assert [each.sequence_number for each in table.snapshots()] == list(range(1, 26))
        assert len(table.scan().to_arrow()) == 250
