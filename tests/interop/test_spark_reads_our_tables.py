"""Spark reads, and appends to, the tables that we write, through the same SQLite catalog."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.writing import Writer, by_id, every_type


@pytest.fixture(scope="module")
def writer(shared_folder):
    return Writer(f"sqlite:///{shared_folder}/catalog.db", shared_folder)


def spark_types(start=0):
    """Spark has no time of day, and shows a UUID as text."""
    return every_type(start).drop_columns(["clock", "uuid"])


def check_both_ways(spark, writer, name):
    """The table holds spark_types(0) and spark_types(4). Spark adds as many again."""
    expected = pa.concat_tables(map(spark_types, (0, 4)))
    assert by_id(spark.table(f"ours.{name}").toArrow()) == by_id(expected)
    others = ", ".join(expected.column_names[1:])
    spark.sql(f"INSERT INTO ours.{name} SELECT id + 8, {others} FROM ours.{name}")
    assert by_id(writer.read(name)) == by_id(pa.concat_tables(map(spark_types, (0, 4, 8, 12))))


@pytest.mark.parametrize(
    ("version", "partition_by"),
    [
        (2, "text, day(instant), bucket(4, money), point.tag"),
        (3, "truncate(10, small), month(day)"),
    ],
)
def test_created_tables(spark, writer, version, partition_by):
    name = f"shop.created_{version}"
    writer.create(name, spark_types(), format_version=version, partition_by=partition_by)
    writer.append(name, spark_types(4))
    check_both_ways(spark, writer, name)
    conditions = [
        "text = '../a b/ü=%'",
        "money = 10000000000000",
        "day > '2026-02-02'",
        "small = 0",
    ]
    found = spark.sql(f"SELECT id FROM ours.{name} WHERE {' AND '.join(conditions)}").collect()
    assert sorted(row.id for row in found) == [1, 5, 9, 13]


@pytest.mark.parametrize("version", [2, 3])
def test_imported_tables(spark, writer, tmp_path, version):
    name = f"shop.imported_{version}"
    pq.write_table(spark_types(), tmp_path / "a.parquet")
    pq.write_table(spark_types(4), tmp_path / "b.parquet", use_compliant_nested_type=False)
    assert writer.take_in(name, tmp_path, format_version=version).files_rewritten == 0
    check_both_ways(spark, writer, name)
    spark.sql(
        f"CALL ours.system.rewrite_data_files('{name}', options => map('rewrite-all', 'true'))"
    )
    assert not writer.take_in(name, tmp_path).committed


def test_narrow_files_are_read_and_filtered_in_place(spark, writer, tmp_path):
    noon = datetime.datetime(2026, 1, 2, 12)
    narrow = {
        "id": pa.array([1], pa.int8()),
        "real": pa.array([0.5], pa.float32()),
        "cost": [Decimal("1.5")],
    }
    wide = {"id": [2**40], "real": [0.1], "cost": [Decimal(10**20) + Decimal("0.5")]}
    pq.write_table(pa.table(narrow), tmp_path / "a.parquet")
    pq.write_table(pa.table(wide), tmp_path / "b.parquet")
    late = {"id": [3], "at": pa.array([noon], pa.timestamp("ms"))}
    pq.write_table(pa.table(late), tmp_path / "c.parquet")
    assert writer.take_in("shop.narrow", tmp_path, "union_by_name").files_rewritten == 1
    table = spark.table("ours.shop.narrow")
    assert by_id(table.toArrow()) == by_id(writer.read("shop.narrow"))
    assert [row.id for row in table.where("id = 1 AND real = 0.5 AND cost = 1.5").collect()] == [1]
    assert [row.id for row in table.where("at = timestamp_ntz'2026-01-02 12:00'").collect()] == [3]


def test_what_spark_shows_in_its_own_way(spark, writer):
    rows = every_type().select(["id", "uuid"]).append_column("nothing", pa.nulls(4))
    writer.create("shop.own", rows, format_version=3)
    found = spark.sql("SELECT uuid, nothing FROM ours.shop.own ORDER BY id").collect()
    assert list(map(tuple, found)) == [(id and str(id), None) for id in rows["uuid"].to_pylist()]


def test_variants_are_written_back(spark, writer):
    spark.sql(
        "CREATE TABLE ours.shop.variants USING iceberg TBLPROPERTIES ('format-version' = '3') "
        """AS SELECT 1 AS id, parse_json('{"a":[1,"b"]}') AS doc"""
    )
    writer.append("shop.variants", writer.read("shop.variants"))
    found = spark.sql("SELECT to_json(doc) AS doc FROM ours.shop.variants").collect()
    assert [row.doc for row in found] == ['{"a":[1,"b"]}'] * 2


def test_rows_are_numbered_in_version_3(spark, writer, tmp_path):
    name = "shop.lineage"
    writer.create(name, pa.table({"id": [0, 1, 2]}), format_version=3)
    spark.sql(f"INSERT INTO ours.{name} VALUES (3)")
    writer.append(name, pa.table({"id": [4, 5]}))
    pq.write_table(pa.table({"id": [6, 7]}), tmp_path / "a.parquet")
    writer.take_in(name, tmp_path)
    query = f"SELECT id, _row_id, _last_updated_sequence_number FROM ours.{name} ORDER BY id"
    commits = [1, 1, 1, 2, 3, 3, 4, 4]
    assert list(map(tuple, spark.sql(query).collect())) == [
        (number, number, commit) for number, commit in enumerate(commits)
    ]
