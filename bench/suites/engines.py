"""Spark and PyIceberg as they come, on `icepin serve`, beside the same planning for themselves."""

import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from typing import Any

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog
from pyspark.sql import SparkSession

from bench import many_files, orders
from bench.data import Data, IcebergTable
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, interleave
from bench.serving import ask, metric, serve
from bench.suites import index_name
from bench.suites.spark import start_spark

PLAN_PATH = "/v1/namespaces/shop/tables/orders/plan"
FILES_PLANNED = 'icepin_plan_files_planned_total{table="shop.orders"}'
OURS, THEIRS = "with the server's plans", "planning for itself"
LISTED_KEYS = 20
NO_SLOWER = 0.95  # Medians of the same work differ by as much.

Rows = list[dict[str, Any]]


def index(library: Library, table: IcebergTable) -> None:
    with library.open(table.name, table.catalog_uri) as opened:
        opened.drop_index(index_name("order_id"))
        opened.create_index(index_name("order_id"), "order_id")


def some_orders(data: Data, count: int) -> Rows:
    """From as many files."""
    size = data.rows // many_files.FILES
    numbers = random.sample(range(many_files.FILES), count)
    drawn = (orders.batch(n * size, size).slice(random.randrange(size), 1) for n in numbers)
    rows: Rows = pa.concat_tables(drawn).to_pylist()
    return rows


def compare(
    data: Data,
    work: str,
    find: Callable[[str, Rows], Rows],
    keys: int,
    rounds: int,
    warm_up: int,
    target: float,
) -> Comparison:
    """`find` takes the name of a contender and the rows that it is to find."""
    wanted = [some_orders(data, keys) for _ in range(warm_up + rounds)]

    def contender(name: str) -> Contender:
        return Contender(
            lambda number: find(name, wanted[number]),
            lambda number, found: sorted(map(repr, found)) == sorted(map(repr, wanted[number])),
        )

    figures = interleave({name: contender(name) for name in (OURS, THEIRS)}, rounds, warm_up)
    return Comparison(work, figures[OURS], figures[THEIRS], target)


def in_pyiceberg(data: Data, address: str) -> Iterator[Comparison]:
    """The table stays loaded, so PyIceberg keeps the manifest list that it has read."""
    settings: dict[str, dict[str, str]] = {OURS: {}, THEIRS: {"scan-planning-mode": "client"}}
    tables = {
        name: RestCatalog("served", uri=f"http://{address}", **more).load_table(orders.NAME)
        for name, more in settings.items()
    }

    def by(column: str) -> Callable[[str, Rows], Rows]:
        def find(name: str, rows: Rows) -> Rows:
            values = ", ".join(repr(row[column]) for row in rows)
            where = f"{column} IN ({values})" if len(rows) > 1 else f"{column} = {values}"
            found: Rows = tables[name].scan(where).to_arrow().to_pylist()
            return found

        return find

    yield compare(data, "PyIceberg, one key", by("order_id"), 1, 7, 2, 100)
    yield compare(
        data, f"PyIceberg, an `IN` of {LISTED_KEYS}", by("order_id"), LISTED_KEYS, 7, 2, 20
    )
    yield compare(data, "PyIceberg, a column with no index", by("trace_id"), 1, 7, 1, NO_SLOWER)


def add_catalog(spark: SparkSession, name: str, address: str, more: dict[str, str]) -> None:
    spark.conf.set(f"spark.sql.catalog.{name}", "org.apache.iceberg.spark.SparkCatalog")
    for key, value in ({"type": "rest", "uri": f"http://{address}"} | more).items():
        spark.conf.set(f"spark.sql.catalog.{name}.{key}", value)


def in_spark(data: Data, address: str, writable: str) -> Iterator[Comparison]:
    catalogs = {OURS: "stock", THEIRS: "own"}
    with start_spark(data) as spark:
        add_catalog(spark, "stock", address, {})
        add_catalog(spark, "writable", writable, {})
        add_catalog(spark, "own", address, {"header.X-Icepin-Scan-Planning": "client"})

        def by(column: str) -> Callable[[str, Rows], Rows]:
            def find(name: str, rows: Rows) -> Rows:
                query = f"SELECT * FROM {catalogs[name]}.{orders.NAME} WHERE {column} = :value"
                return [
                    row.asDict() for row in spark.sql(query, {"value": rows[0][column]}).collect()
                ]

            return find

        rounds, warm_up, before = 15, 25, metric(address, FILES_PLANNED)
        yield compare(data, "Spark SQL, one key", by("order_id"), 1, rounds, warm_up, 15)
        files = (metric(address, FILES_PLANNED) - before) / (rounds + warm_up)
        yield Comparison("Files that it reads", Figure(OURS, files), most=1, unit="count")
        yield compare(data, "Spark SQL, a column with no index", by("trace_id"), 1, 9, 2, NO_SLOWER)
        yield for_no_rows(spark, "Spark SQL, a value that no dictionary has", "stock", NO_SLOWER)
        yield for_no_rows(spark, "The same on a `--writable` server", "writable", NO_SLOWER)


def for_no_rows(spark: SparkSession, work: str, catalog: str, target: float) -> Comparison:
    """The value lies within each file's bounds, but Spark skips all by their dictionaries."""

    def contender(name: str) -> Contender:
        query = f"SELECT * FROM {name}.{orders.NAME} WHERE country = 'C07x'"
        return Contender(lambda _: spark.sql(query).collect(), lambda _, found: found == [])

    figures = interleave({OURS: contender(catalog), THEIRS: contender("own")}, 7, 2)
    return Comparison(work, figures[OURS], figures[THEIRS], target)


def as_files_grow(library: Library, data: Data) -> Comparison:
    def contender(count: int, stack: ExitStack) -> Contender:
        table = many_files.keys_only(data, count)
        index(library, table)
        link = stack.enter_context(
            closing(HTTPConnection(stack.enter_context(serve(table.catalog_uri))))
        )
        rows = [random.randrange(count * many_files.KEYS_PER_FILE) for _ in range(600)]
        keys = [orders.order_ids(row, 1)[0].as_py() for row in rows]

        def check(number: int, plan: Any) -> bool:
            names = [it["data-file"]["file-path"].rsplit("/")[-1] for it in plan["file-scan-tasks"]]
            return names == [f"{rows[number] // many_files.KEYS_PER_FILE}.parquet"]

        return Contender(
            lambda number: ask(
                link,
                PLAN_PATH,
                {"filter": {"type": "eq", "term": "order_id", "value": keys[number]}},
            ),
            check,
        )

    many, few = data.planned_files, data.planned_files // 100
    with ExitStack() as stack:
        contenders = {f"on {count:,} files": contender(count, stack) for count in (many, few)}
        large, small = interleave(contenders, 500, 100).values()
    return Comparison(f"The plan for one key on {many:,} files, warm", large, small, most_times=2)


def run(library: Library, data: Data) -> Iterator[Comparison]:
    table = many_files.split_orders(data)
    index(library, table)
    with (
        serve(table.catalog_uri) as address,
        serve(table.catalog_uri, "--writable", f"--allow={table.folder}") as writable,
    ):
        yield from in_pyiceberg(data, address)
        yield from in_spark(data, address, writable)
    yield as_files_grow(library, data)
