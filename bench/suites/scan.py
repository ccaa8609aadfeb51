"""A full scan, with the whole result held as Arrow. Each run starts from nothing but the paths."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import datafusion
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds

from bench import THREADS
from bench.data import Data, connect_duckdb
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, against_fastest, interleave
from bench.suites.spark import written_by_spark

ROUNDS = 9
TARGET = 1.2
SCALING_TARGET = 1.8
MOST_STREAMING_BYTES = 256e6

Scanner = Callable[[list[str]], Any]


def by_polars(files: list[str]) -> pl.DataFrame:
    return pl.read_parquet(files)


def by_pyarrow(files: list[str]) -> pa.Table:
    return ds.dataset(files).to_table()


def by_duckdb(files: list[str]) -> pa.Table:
    with connect_duckdb() as connection:
        return connection.read_parquet(files).to_arrow_table()


def by_datafusion(files: list[str]) -> pa.Table:
    session = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(THREADS))
    session.register_listing_table("rows", files[0].rpartition("/")[0] + "/")
    return pa.Table.from_batches(session.table("rows").collect())


PEERS: dict[str, Scanner] = {
    "Polars": by_polars,
    "PyArrow": by_pyarrow,
    "DuckDB": by_duckdb,
    "DataFusion": by_datafusion,
}


def digest(rows: Any) -> Any:
    """Depends on every value and its row, but not on the order of rows or the layout of strings."""
    with connect_duckdb() as connection:
        connection.register("scanned", pa.table(rows))
        return connection.sql("SELECT count(*), sum(hash(*COLUMNS(*))) FROM scanned").fetchall()


def race(
    library: Library,
    source: str,
    catalog_uri: str | None,
    files: list[str],
    peers: dict[str, Scanner],
) -> list[Figure]:
    """The figures of icepin, of icepin on one thread, and of the peers."""

    def by_icepin(threads: int) -> pa.Table:
        with library.open(source, catalog_uri, threads) as table:
            return table.scan()

    def contender(scan: Callable[[], Any]) -> Contender:
        return Contender(lambda _: scan(), lambda _, rows: bool(digest(rows) == expected))

    expected = digest(by_pyarrow(files))
    contenders = {
        "icepin": contender(partial(by_icepin, THREADS)),
        "icepin on one thread": contender(partial(by_icepin, 1)),
        **{name: contender(partial(scan, files)) for name, scan in peers.items()},
    }
    return list(interleave(contenders, ROUNDS, warm_up=1).values())


def run(library: Library, data: Data) -> Iterator[Comparison]:
    tables = {"`orders`": data.orders, "`lineitem`": data.lineitem}
    for name, table in (tables | {"`orders` by Spark": written_by_spark(data)}).items():
        ours, alone, *peers = race(library, table.name, table.catalog_uri, table.files, PEERS)
        yield from against_fastest(f"Full scan of {name}", ours, peers, TARGET)
        yield Comparison(f"Full scan of {name}", ours, alone, SCALING_TARGET)

        rows, peak = map(int, data.run("stream", table.catalog_uri, table.name, THREADS).split())
        if rows != table.rows:
            raise AssertionError(f"the streamed scan of {name} gave {rows} rows")
        work = f"Peak memory of a streamed scan of {name}"
        yield Comparison(work, Figure("icepin", peak), most=MOST_STREAMING_BYTES, unit="bytes")

    file = str(data.single_file)
    ours, alone = race(library, file, None, [file], {})
    yield Comparison("Full scan of one file of 40 row groups", ours, alone, SCALING_TARGET)
