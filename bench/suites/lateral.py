"""DuckDB joins 100 keys with whole rows of `orders`: through a lookup, and on the same files.

Each round has other keys. Both contenders stay open between rounds, and keep what they cache.
"""

from collections.abc import Iterator

import icepin.duckdb
from bench.data import Data, connect_duckdb, same_rows
from bench.library import Library
from bench.measure import Comparison, Contender, interleave
from bench.suites import temporary_index

KEYS = 100
ROUNDS = 10
TARGET = 5
QUERIES = {
    "icepin": "SELECT o.* FROM keys_{} k, orders_of(k.id) o",
    "DuckDB's join on the same files": "SELECT o.* FROM keys_{} k JOIN files o ON o.{key} = k.id",
}


def compare(library: Library, data: Data, key: str) -> Comparison:
    table, drawn = data.orders, data.sample_orders(KEYS * (1 + ROUNDS)).select([key])
    with (
        temporary_index(library, data, "bench_lateral", key) as index,
        library.open(table.name, table.catalog_uri) as orders,
        connect_duckdb() as database,
    ):
        database.execute(f"CREATE VIEW files AS FROM read_parquet({table.files})")
        icepin.duckdb.register_lookup(database, "orders_of", orders.opened, key, index=index)
        for number in range(1 + ROUNDS):
            keys = drawn.slice(number * KEYS, KEYS).rename_columns(["id"])
            database.from_arrow(keys).create(f"keys_{number}")
        database.from_arrow(drawn).create("drawn")
        database.execute(f"CREATE TABLE found AS FROM files SEMI JOIN drawn USING ({key})")

        def contender(query: str) -> Contender:
            wanted = "SELECT o.* FROM keys_{} k JOIN found o ON o.{key} = k.id"
            return Contender(
                lambda n: database.sql(query.format(n, key=key)).to_arrow_table(),
                lambda n, rows: (
                    len(rows) >= KEYS
                    and same_rows(rows, database.sql(wanted.format(n, key=key)).to_arrow_table())
                ),
            )

        contenders = {name: contender(query) for name, query in QUERIES.items()}
        ours, peer = interleave(contenders, ROUNDS, 1).values()
    return Comparison(f"A lateral join of {KEYS} keys on `{key}`, in DuckDB", ours, peer, TARGET)


def run(library: Library, data: Data) -> Iterator[Comparison]:
    """An `order_id` has one row. In the full table a `customer_id` has ten, in as many pages."""
    for key in ("order_id", "customer_id"):
        yield compare(library, data, key)
