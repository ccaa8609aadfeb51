"""A full scan, with the whole result held as Arrow. Each run starts from nothing but the paths."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import datafusion
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds

from bench import THREADS
from bench.data import Data, IcebergTable, connect_duckdb
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, against_fastest, interleave
from bench.suites.spark import written_by_spark

ROUNDS = 9
TARGET = 1.2
VIEWS_TARGET = 1.0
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
PEERS_WITH_VIEWS = ("Polars", "DataFusion")  # The others give strings with offsets.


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
    """The figures of icepin and of icepin on one thread. With peers, then that of icepin giving
    string views, and theirs."""

    def by_icepin(threads: int, string_views: bool = False) -> pa.Table:
        with library.open(source, catalog_uri, threads) as table:
            return table.scan(string_views)

    def contender(scan: Callable[[], Any]) -> Contender:
        return Contender(lambda _: scan(), lambda _, rows: bool(digest(rows) == expected))

    expected = digest(by_pyarrow(files))
    contenders = {
        "icepin": contender(partial(by_icepin, THREADS)),
        "icepin on one thread": contender(partial(by_icepin, 1)),
    }
    if peers:
        contenders["icepin with views"] = contender(partial(by_icepin, THREADS, string_views=True))
    contenders |= {name: contender(partial(scan, files)) for name, scan in peers.items()}
    return list(interleave(contenders, ROUNDS, warm_up=1).values())


def streamed(data: Data, table: IcebergTable, name: str, *layout: str) -> Comparison:
    printed = data.run("stream", table.catalog_uri, table.name, THREADS, *layout)
    rows, peak = map(int, printed.split())
    if rows != table.rows:
        raise AssertionError(f"the streamed scan of {name} gave {rows} rows")
    work = f"Peak memory of a streamed scan of {name}"
    return Comparison(work, Figure("icepin", peak), most=MOST_STREAMING_BYTES, unit="bytes")


def run(library: Library, data: Data) -> Iterator[Comparison]:
    tables = {"`orders`": data.orders, "`lineitem`": data.lineitem}
    for name, table in (tables | {"`orders` by Spark": written_by_spark(data)}).items():
        figures = race(library, table.name, table.catalog_uri, table.files, PEERS)
        ours, alone, viewed, *peers = figures
        yield from against_fastest(f"Full scan of {name}", ours, peers, TARGET)
        yield Comparison(f"Full scan of {name}", ours, alone, SCALING_TARGET)
        yield streamed(data, table, name)

        as_views = f"{name} as string views"
        alike = [peer for peer in peers if peer.name in PEERS_WITH_VIEWS]
        yield from against_fastest(f"Full scan of {as_views}", viewed, alike, VIEWS_TARGET)
        yield streamed(data, table, as_views, "views")

    file = str(data.single_file)
    ours, alone = race(library, file, None, [file], {})
    yield Comparison("Full scan of one file of 40 row groups", ours, alone, SCALING_TARGET)
