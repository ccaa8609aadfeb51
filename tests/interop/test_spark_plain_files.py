"""Plain files that Spark wrote mean to us what they mean to it."""

import random

import support


def test_the_legacy_calendar(spark, tmp_path):
    generator = random.Random(1582)
    days = [generator.randrange(-719162, 30000) for _ in range(500)] + [-719162, -141438, -141427]
    rows = spark.createDataFrame([(day,) for day in days], "id int").selectExpr(
        "id", "date_from_unix_date(id) AS d", "timestamp_seconds(id * 86400L + 3723) AS t"
    )
    modes = [f"spark.sql.parquet.{kind}RebaseModeInWrite" for kind in ("datetime", "int96")]
    try:
        for mode in modes:
            spark.conf.set(mode, "LEGACY")
        rows.write.parquet(str(tmp_path / "old"))
    finally:
        for mode in modes:
            spark.conf.unset(mode)
    theirs = spark.read.parquet(str(tmp_path / "old")).selectExpr("id", "string(d)", "string(t)")
    ours = support.rows("scan", tmp_path / "old")
    assert sorted((row["id"], row["d"], row["t"][:19].replace("T", " ")) for row in ours) == sorted(
        map(tuple, theirs.collect())
    )
