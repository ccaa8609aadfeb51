"""Our data source against Spark's own Iceberg reader, and our lookup join against its join."""

import decimal
import pickle
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyspark.sql import datasource
from pyspark.sql import functions as F

import icepin
import icepin.spark
from support.indexing import bag

NAME = "shop.through_icepin"
BIG = "1234567890123456789012345678.0123456789"
COLUMNS = {
    "id": "id",
    "part": "int(id % 3)",
    "name": "if(id % 11 = 0, NULL, get(array('', 'a%b', 'a_b', 'ab', 'é'), int(id % 5)))",
    "ratio": "double(array('NaN', '-0.0', '0.0', '1.5', NULL, '-Inf')[int(id % 6)])",
    "single": "float(id / 10)",
    "price": "cast(id * 1.25 AS decimal(9, 2))",
    "big": f"cast({BIG}BD + id % 2 AS decimal(38, 10))",
    "day": "date_add(date'1582-10-01', int(id))",
    "ts": "timestamp_micros(id * 1000001 - 50000000)",
    "wall": "timestamp_ntz'2026-03-29 01:30:00' + make_dt_interval(0, 0, int(id))",
    "raw": "unhex(hex(id * 5))",
    "flag": "id % 2 = 0",
    "`a.b`": "id % 9",
    "place": "if(id % 6 = 0, NULL, named_struct('x', int(id % 8), 'y', 'here'))",
    "items": "array(named_struct('n', id), NULL)",
    "counts": "map('k', id)",
}
PREDICATES = [
    "id = 8",
    "id = -1",
    "id IN (1, 7, 50, 5000000000, NULL)",
    "id NOT IN (1, 2, 3)",
    "part < 1.5",
    "name LIKE 'a\\\\%%'",
    "name LIKE 'a%'",
    "name <=> 'ab'",
    "name IS NULL",
    "name = ''",
    "ratio > 1",
    "ratio = 0",
    "ratio < double('NaN')",
    "ratio IN (double('-0.0'), 7)",
    "ratio != 1.5",
    "single = 0.1f",
    "single <= 0.3",
    "price IN (1.25, 2.5, 3.333)",
    f"big = {BIG}BD",
    f"big > {BIG}BD",
    "day < date'1582-10-10'",
    "ts >= timestamp'1970-01-01 02:00:00+02:00'",
    "wall BETWEEN timestamp_ntz'2026-03-29 02:00:00' AND timestamp_ntz'2026-03-29 02:30:00'",
    "raw > X'7F'",
    "flag",
    "`a.b` = 4",
    "place.x = 3",
    "place IS NULL",
]


@pytest.fixture(scope="module")
def folder(spark, warehouse):
    """Of a table with deleted rows, and a file that its indexes do not cover."""
    icepin.spark.register(spark)
    values = ", ".join(f"{value} AS {name}" for name, value in COLUMNS.items())
    spark.sql(
        f"CREATE TABLE {NAME} USING iceberg PARTITIONED BY (part) TBLPROPERTIES "
        "('format-version' = 3, 'write.delete.mode' = 'merge-on-read') "
        f"AS SELECT {values} FROM range(0, 120, 1, 1)"
    )
    path = str(warehouse.joinpath(*NAME.split(".")))
    table = icepin.open(path)
    table.create_index("by_id", key=["id"])
    table.create_index("by_name", key=["name", "part"])
    spark.sql(f"ALTER TABLE {NAME} CREATE TAG whole")
    spark.sql(f"DELETE FROM {NAME} WHERE id % 7 = 0")
    spark.sql(f"INSERT INTO {NAME} SELECT {values} FROM range(110, 130, 1, 1)")
    return path


def load(spark, path, **options):
    return spark.read.format("icepin").options(**{"partitions": 1} | options).load(str(path))


def assert_same(ours, theirs):
    assert ours.schema.simpleString() == theirs.schema.simpleString()
    assert bag(ours.collect()) == bag(theirs.collect())


def test_all_rows_and_types_in_several_partitions(spark, folder):
    rows = load(spark, folder, partitions=3)
    assert rows.rdd.getNumPartitions() == 3
    assert_same(rows, spark.table(NAME))


def test_options_choose_the_state_the_columns_and_the_rows(spark, folder):
    ours = load(spark, folder, ref="whole", columns='name, "a.b"', where="id = 7", index="by_id")
    theirs = spark.sql(f"SELECT name, `a.b` FROM {NAME} VERSION AS OF 'whole' WHERE id = 7")
    assert theirs.count() == 1
    assert_same(ours, theirs)


def test_pushed_filters_lose_no_row(spark, folder):
    """Iceberg's reader gives the rows, and is offered no filter: its own lose NaN and -0.0."""
    rng = random.Random(1)
    filters = PREDICATES + [
        " AND ".join(f"{rng.choice(['', 'NOT'])} ({each})" for each in rng.sample(PREDICATES, 2))
        for _ in range(12)
    ]
    copy = spark.table(NAME).localCheckpoint()
    for where in filters:
        ours = load(spark, folder, pushdown=True).filter(where).select("id")
        assert bag(ours.collect()) == bag(copy.filter(where).select("id").collect()), where


def test_a_pushed_key_reaches_the_index(spark, folder):
    """The option `index` fails a query that cannot use it."""
    keys = F.col("id").isin(list(range(0, 3000, 3)))
    ours = load(spark, folder, pushdown=True, index="by_id")
    assert_same(ours.filter(keys), spark.table(NAME).filter(keys))
    with pytest.raises(Exception, match="by_id"):
        load(spark, folder, pushdown=True, index="by_id").filter("flag").collect()


@pytest.mark.parametrize(
    ("pushed", "index", "rows"),
    [
        ([datasource.EqualTo(("id",), 8)], "by_id", 1),
        ([datasource.In(("id",), [7, 8, 9, 115])], "by_id", 4),
        ([datasource.GreaterThan(("id",), 7), datasource.LessThan(("id",), 11)], "by_id", 3),
        ([datasource.StringStartsWith(("name",), "é")], "by_name", 22),
    ],
)
def test_the_statistics_of_pushed_filters(folder, pushed, index, rows):
    source = icepin.spark.IcepinDataSource({"path": folder, "pushdown": "true"})
    reader = source.reader(source.schema())
    assert list(reader.pushFilters(pushed)) == pushed
    scan = reader.scan()
    assert (len(scan.to_arrow()), scan.stats.index) == (rows, index)


def test_a_key_is_one_task_that_needs_no_catalog(tmp_path):
    uri = f"sqlite:///{tmp_path}/catalog.db"
    with SqlCatalog("default", uri=uri, warehouse=f"file://{tmp_path}") as catalog:
        catalog.create_namespace("shop")
        written = catalog.create_table("shop.orders", pa.schema({"id": pa.int64()}))
        for first in range(3):
            written.append(pa.table({"id": range(first, 30, 3)}))
    icepin.open("shop.orders", catalog=uri).create_index("by_id", key="id")
    options = {"path": "shop.orders", "catalog": uri, "where": "id = 7", "partitions": "8"}
    source = icepin.spark.IcepinDataSource(options)
    reader = source.reader(source.schema())
    task = pickle.dumps((source, reader, reader.partitions()))
    (tmp_path / "catalog.db").unlink()
    _, reader, [partition] = pickle.loads(task)
    assert [batch.to_pylist() for batch in reader.read(partition)] == [[{"id": 7}]]


def test_one_load_serves_many_queries(spark, folder):
    ours, theirs = load(spark, folder, columns="id"), spark.table(NAME).select("id")
    assert ours.filter("id = 8").count() == 1
    assert_same(ours, theirs)
    assert_same(*(rows.filter("id = 1").union(rows.filter("id = 2")) for rows in (ours, theirs)))


def test_spark_still_reuses_a_pushed_filter(spark, folder):
    """The reason why `pushdown` is not the default. Once this fails, it can be."""
    rows = load(spark, folder, pushdown=True)
    assert rows.filter("id = 8").count() == 1
    assert rows.count() == 1


def test_a_load_keeps_its_snapshot(spark, warehouse, folder):
    spark.sql("CREATE TABLE shop.pinned USING iceberg AS SELECT id FROM range(3)")
    path = warehouse / "shop" / "pinned"
    rows, table = load(spark, path), icepin.open(str(path))
    spark.sql("INSERT INTO shop.pinned VALUES (3)")
    assert rows.count() == icepin.spark.lookup_join(spark.range(9), table, "id").count() == 3


def test_types_that_spark_lacks(spark, folder, tmp_path):
    ids = pa.array([bytes(range(16)), None, b"\xff" * 16], pa.uuid())
    first, last = "00010203-0405-0607-0809-0a0b0c0d0e0f", "ffffffff-ffff-ffff-ffff-ffffffffffff"
    columns = {
        "id": ids,
        "inside": pa.ListArray.from_arrays([0, 2, 2, 3], pa.StructArray.from_arrays([ids], ["u"])),
        "by_name": pa.MapArray.from_arrays([0, 1, 2, 3], ["k"] * 3, ids),
        "code": pa.array([b"abc", None, b"xyz"], pa.binary(3)),
        "tiny": pa.array([255, None, 0], pa.uint8()),
        "huge": pa.array([2**64 - 1, None, 0], pa.uint64()),
        "ms": pa.array([1, None, -1], pa.timestamp("ms", "UTC")),
        "clock": pa.array([1, 2, 3], pa.time64("us")),
    }
    pq.write_table(pa.table(columns), tmp_path / "rows.parquet")
    with pytest.raises(
        Exception, match=r"Spark has no type for the time64\[us\] of column 'clock'"
    ):
        load(spark, tmp_path)
    rows = load(spark, tmp_path, columns=",".join(list(columns)[:-1]), pushdown=True)
    found = rows.filter(f"id IN ('{first}', 'no UUID') AND id != '{first.upper()}' AND tiny < 300")
    assert [tuple(row) for row in found.withColumn("ms", F.unix_micros("ms")).collect()] == [
        (first, [(first,), (None,)], {"k": first}, b"abc", 255, decimal.Decimal(2**64 - 1), 1000)
    ]
    keys = spark.sql(
        f"SELECT id, code, tiny, timestamp_micros(ms) AS ms "
        f"FROM VALUES ('{last}', X'78797A', 0, -1000),"
        f"('{last.upper()}', X'78797A', 0, -1000), ('{last}', X'78', 0, -1000),"
        f"('{last}', X'78797A', 256, -1000), ('{last}', X'78797A', 0, -999) "
        "AS t(id, code, tiny, ms)"
    )
    table = icepin.open(str(tmp_path))
    joined = icepin.spark.lookup_join(
        keys.coalesce(1), table, keys.columns, "left", columns=["huge"]
    )
    assert [row.huge for row in joined.collect()] == [0, None, None, None, None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"wher": "id = 1"}, "icepin has no option 'wher'"),
        ({"partitions": "0"}, "the option partitions cannot be '0': it must be at least 1"),
        ({"pushdown": "yes"}, "write true or false"),
        ({"pushdown": "true", "where": "id = 1"}, "leave `where` out"),
        ({}, "give load"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        icepin.spark.IcepinDataSource(options)


def test_a_schema_of_the_user_must_agree(spark, folder):
    with pytest.raises(Exception, match="the schema has id:int, and the table id:bigint"):
        spark.read.format("icepin").schema("id int").load(folder).collect()


@pytest.mark.parametrize("how", ["inner", "left"])
@pytest.mark.parametrize(
    ("on", "index"),
    [(["id"], "by_id"), (["part", "name"], "by_name"), (["big", "day", "ts", "wall", "raw"], None)],
)
def test_a_lookup_join_is_the_join_of_spark(spark, folder, on, index, how):
    """Keys repeat, are null, are deleted, are absent, and match several rows."""
    numbers = spark.range(0, 90, 1, 2).selectExpr("id AS tag", "nullif(id % 40 * 4, 8) AS id")
    keys = numbers.selectExpr("tag", *(f"{COLUMNS[name]} AS {name}" for name in on))
    ours = icepin.spark.lookup_join(keys, icepin.open(folder), on, how, index=index)
    assert_same(ours, keys.join(spark.table(NAME), on, how))


def test_a_lookup_join_of_many_keys_of_a_wider_type(spark, folder):
    keys = spark.range(0, 70_000, 1, 1).selectExpr("if(id % 9999 = 0, id % 3, id << 32) AS part")
    ours = icepin.spark.lookup_join(keys, icepin.open(folder), "part", "left", columns=["id"])
    theirs = keys.join(spark.table(NAME).select("part", "id"), "part", "left")
    assert ours.toArrow().sort_by([("part", "ascending"), ("id", "ascending")]).to_pydict() == (
        theirs.toArrow().sort_by([("part", "ascending"), ("id", "ascending")]).to_pydict()
    )
    assert icepin.spark.lookup_join(keys.limit(0), icepin.open(folder), "part").count() == 0


def test_a_lookup_join_with_odd_names(spark, folder):
    keys = spark.sql("SELECT 'x' AS `a.b`, 1 AS id")
    ours = icepin.spark.lookup_join(keys, icepin.open(folder), ["id", "id"], columns="name")
    assert_same(ours, keys.join(spark.table(NAME).select("id", "name"), "id"))


def test_a_name_is_not_a_table(spark):
    for misuse in (
        lambda: icepin.spark.lookup_join(spark.range(1), NAME, "id"),
        lambda: icepin.spark.create_index(spark, NAME, "it", "id"),
        lambda: icepin.spark.refresh_index(spark, NAME, "it"),
    ):
        with pytest.raises(TypeError, match=r"a table from icepin\.open, not a str"):
            misuse()


@pytest.mark.parametrize(
    ("keys", "on", "how", "message"),
    [
        ("1 AS id", "id", "right", "'inner' or 'left', not 'right'"),
        ("1 AS id", [], "inner", "at least one column"),
        ("1 AS id", "part", "inner", "the keys have no column 'part'"),
        ("1 AS other", "other", "inner", "the table has no column 'other'"),
        ("'1' AS id", "id", "inner", "'id' is string in the keys and bigint in the table"),
        ("1d AS ratio", "ratio", "inner", "cannot be on 'ratio', whose type is double"),
        ("1 AS id, 'x' AS name", "id", "inner", "would have 'name' twice"),
    ],
)
def test_bad_joins(spark, folder, keys, on, how, message):
    with pytest.raises((ValueError, TypeError), match=message):
        icepin.spark.lookup_join(spark.sql(f"SELECT {keys}"), icepin.open(folder), on, how)
