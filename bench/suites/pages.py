"""What small pages cost: the size of icepin's files, and full scans of them by other engines."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import polars as pl
import pyarrow.dataset as ds
from pyspark.sql import SparkSession

from bench import orders
from bench.data import Data, IcebergTable, connect_duckdb, folder_bytes, write_by_icepin
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, interleave
from bench.suites.spark import start_spark

PEER = "Pages of 20,000 rows"
PROPERTIES = {"icepin": {}, PEER: {"write.parquet.page-row-limit": "20000"}}
SHARE = 4  # The tables have one in so many of the files of their sources.
ROUNDS, WARM_UP = 5, 2
MOST_GROWTH, MOST_SLOWING = 1.05, 1.1

Scan = Callable[[IcebergTable], Callable[[], int]]  # Prepares a scan, which counts its rows.


def copy_of(data: Data, source: IcebergTable, properties: Mapping[str, str]) -> IcebergTable:
    rows = ds.dataset(source.files[::SHARE]).scanner().to_reader()
    name = f"{source.name}-{'large' if properties else 'small'}-pages"
    folder = data.kept(name, lambda to: write_by_icepin(to, rows, properties))
    return IcebergTable(folder, orders.NAME)


def scans(library: Library, spark: SparkSession) -> dict[str, Scan]:
    def by_spark(table: IcebergTable) -> Callable[[], int]:
        frame = spark.read.load(table.load().metadata_location, "iceberg")
        every_column = f"max(hash({', '.join(frame.columns)}))"
        return lambda: int(frame.selectExpr("count(*)", every_column).collect()[0][0])

    def by_duckdb(table: IcebergTable) -> int:
        with connect_duckdb() as database:
            return len(database.read_parquet(table.files).to_arrow_table())

    def by_icepin(table: IcebergTable) -> int:
        with library.open(table.name, table.catalog_uri) as opened:
            return len(opened.scan())

    return {
        "Spark": by_spark,
        "DuckDB": lambda table: lambda: by_duckdb(table),
        "Polars": lambda table: lambda: len(pl.read_parquet(table.files)),
        "icepin": lambda table: lambda: by_icepin(table),
    }


def contender(scan: Callable[[], int], rows: int) -> Contender:
    def check(_: int, count: Any) -> bool:
        return bool(count == rows)

    return Contender(lambda _: scan(), check)


def run(library: Library, data: Data) -> Iterator[Comparison]:
    with start_spark(data) as spark:
        for name, source in (("orders", data.orders), ("lineitem", data.lineitem)):
            tables = {kind: copy_of(data, source, it) for kind, it in PROPERTIES.items()}
            small, large = (
                Figure(kind, folder_bytes(table.folder)) for kind, table in tables.items()
            )
            yield Comparison(
                f"Size of `{name}`", small, large, most_times=MOST_GROWTH, unit="bytes"
            )
            for engine, prepare in scans(library, spark).items():
                contenders = {kind: contender(prepare(it), it.rows) for kind, it in tables.items()}
                small, large = interleave(contenders, ROUNDS, WARM_UP).values()
                work = f"Full scan of `{name}` by {engine}"
                yield Comparison(work, small, large, most_times=MOST_SLOWING)
