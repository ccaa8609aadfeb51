"""Spark's and Iceberg's own Parquet readers, on files from our writer."""

import decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog

from support.indexing import Subject, sizes
from support.parquet_writing import AUTOMATIC, DELTA, PLAIN, write

COUNT = 2000
TABLE = pa.table(
    {
        "id": [i * 10**14 - 2**55 for i in range(COUNT)],
        "name": [None if i % 7 == 0 else f"{i // 3:05}" + "é" * 40 for i in range(COUNT)],
        "file": pa.array([f"file-{i % 5}" for i in range(COUNT)]).dictionary_encode(),
        "price": pa.array(
            [decimal.Decimal(i - 900) / 8 for i in range(COUNT)], pa.decimal128(19, 4)
        ),
        "day": pa.array(range(COUNT), pa.date32()),
        "nested": [{"tags": ["a", None][: i % 3], "flag": i % 2 == 0} for i in range(COUNT)],
    }
)


def rows(frame):
    return [row.asDict(recursive=True) for row in frame.collect()]


@pytest.mark.parametrize("encoding", [AUTOMATIC, PLAIN, DELTA])
def test_spark_reads_all_rows_and_finds_one_through_the_page_index(spark, tmp_path, encoding):
    path = tmp_path / "ours.parquet"
    write(path, TABLE, column={"encoding": encoding}, page_rows=128, row_group_rows=1500)
    frame = spark.read.option("parquet.page.verify-checksum.enabled", "true").parquet(str(path))
    expected = TABLE.to_pylist()
    assert rows(frame) == expected
    for column in ("id", "name", "price"):
        value = expected[1234][column]
        matching = [row for row in expected if row[column] == value]
        assert rows(frame.where(frame[column] == value)) == matching


def test_spark_skips_the_seals_of_an_index(spark, tmp_path):
    catalog = SqlCatalog("default", uri=f"sqlite:///{tmp_path}/it.db", warehouse=str(tmp_path))
    catalog.create_namespace("shop")
    things = Subject.of(catalog, TABLE.select(["id", "name"]).slice(0, 1500))
    things.create(
        "it", "id", "--include=name", "--property=icepin.fold-percent=100", *sizes(2000, 50)
    )
    things.table.append(TABLE.select(["id", "name"]).slice(1500))
    things.index("refresh", "it")
    catalog.close()
    paths = list(things.folder.glob("_index/**/*.parquet"))
    assert len(paths) == 6
    for path in paths:
        frame = spark.read.option("parquet.page.verify-checksum.enabled", "true").parquet(str(path))
        expected = pq.ParquetFile(path).read().to_pylist()
        assert rows(frame) == expected
        if path.name.startswith("leaf-"):  # This reads the page index, and a layer's bloom filter.
            assert rows(frame.where(frame["id"] == expected[321]["id"])) == [expected[321]]


def test_iceberg_matches_columns_by_field_id(spark, tmp_path):
    flat = TABLE.drop_columns("nested")
    write(tmp_path / "ours.parquet", flat, column={"encoding": DELTA}, page_rows=512)
    spark.sql(
        "CREATE TABLE shop.imported (id long, name string, file string, price decimal(19, 4), "
        "day date) USING iceberg"
    )
    spark.sql(f"CALL system.add_files('shop.imported', '`parquet`.`{tmp_path}`')")
    spark.sql("ALTER TABLE shop.imported UNSET TBLPROPERTIES ('schema.name-mapping.default')")
    spark.sql("ALTER TABLE shop.imported RENAME COLUMN id TO key")
    assert rows(spark.table("shop.imported")) == flat.rename_columns({"id": "key"}).to_pylist()
