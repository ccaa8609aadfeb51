"""One whole row by order_id, as Arrow. No key is asked for twice.

Each contender stays open between lookups and keeps what it caches, except the command.
"""

import json
import subprocess
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import lance
import polars as pl
import pyarrow as pa

from bench import THREADS, orders
from bench.data import Data, connect_duckdb
from bench.library import Library
from bench.measure import Comparison, Contender, interleave
from bench.suites import rebuild_index

ROUNDS = 1000
WARM_UP = 200
ON_PARQUET = "DuckDB on the same files"
TARGETS = {ON_PARQUET: 30, "Lance B-tree, on a copy": 1}
COMMAND_TARGET = 20

Row = dict[str, Any]


def rows_of_arrow(answer: Any) -> list[Row]:
    return list(pa.table(answer).to_pylist())


def rows_of_json(lines: bytes) -> list[Row]:
    rows = map(json.loads, lines.splitlines())
    return [row | {"ts": datetime.fromisoformat(row["ts"])} for row in rows]


def run(library: Library, data: Data) -> Iterator[Comparison]:
    table = data.orders
    index = rebuild_index(library, data, "order_id")
    # A key to each contender in each round, so that none finds its pages in the CPU's cache.
    unused = data.sample_orders(7 * (WARM_UP + ROUNDS)).select(orders.SCHEMA.names).to_pylist()

    def contender(
        find: Callable[[int], Any],
        every: int = 1,
        rows_of: Callable[[Any], list[Row]] = rows_of_arrow,
    ) -> Contender:
        rows = [unused.pop() for _ in range(WARM_UP + ROUNDS)]
        return Contender(
            lambda number: find(rows[number]["order_id"]),
            lambda number, answer: rows_of(answer) == [rows[number]],
            every=every,
        )

    def command(key: int) -> bytes:
        lookup = [str(data.build / "icepin"), "lookup", table.name, f"order_id={key}"]
        options = ["--catalog", table.catalog_uri, "--index", index, "--threads", str(THREADS)]
        return subprocess.check_output([*lookup, *options])

    frame, iceberg, copy = pl.scan_parquet(table.files), table.load(), lance.dataset(data.lance)
    with (
        library.open(table.name, table.catalog_uri) as opened,
        opened.prepare(index, "order_id") as lookup,
        connect_duckdb(data.duckdb) as database,
    ):
        database.execute(f"CREATE TEMP VIEW files AS FROM read_parquet({table.files})")

        def select(source: str, key: int) -> pa.Table:
            return database.sql(f"FROM {source} WHERE order_id = {key}").to_arrow_table()

        contenders = {
            "icepin": contender(lookup.run),
            "the command": contender(command, 5, rows_of_json),
            ON_PARQUET: contender(lambda key: select("files", key), 5),
            "Polars": contender(lambda key: frame.filter(order_id=key).collect(), 20),
            "PyIceberg": contender(lambda key: iceberg.scan(f"order_id = {key}").to_arrow(), 200),
            "Lance B-tree, on a copy": contender(
                lambda key: copy.to_table(filter=f"order_id={key}")
            ),
            "DuckDB ART, on a copy": contender(lambda key: select("orders", key)),
        }
        figures = interleave(contenders, ROUNDS, WARM_UP)

    ours, as_process, *peers = figures.values()
    for peer in peers:
        yield Comparison("Whole row by `order_id`", ours, peer, TARGETS.get(peer.name))
    yield Comparison("The same as a new process", as_process, figures[ON_PARQUET], COMMAND_TARGET)
