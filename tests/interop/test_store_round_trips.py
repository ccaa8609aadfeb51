"""How many round trips reading from an object store takes, as the proxy counts them.

The delay only keeps requests that are sent together from being seen one after another.
"""

import json
from dataclasses import dataclass

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import icepin
import support
from bench import orders
from bench.library import Library, Outcome
from store_setup import apart_from_clouds, only, options_of
from stores import STORES
from stores.proxy import Proxy, proxy, round_trips

DELAY = 0.25
FILES, FILE_ROWS, LAYER_ROWS = 3, 60_000, 6000
COVERED = ["order_id", "quantity"]


@dataclass
class Shop:
    front: Proxy
    uri: str
    properties: dict[str, str]
    rows: pa.Table
    layers: int
    data_bytes: int = 0

    def open(self, threads=2):
        return Library().open(orders.NAME, self.uri, threads, properties=self.properties)

    def run(self, *arguments):
        settings = options_of(self.properties)
        return support.run(*arguments, "--catalog", self.uri, "--threads=2", "--stats", *settings)

    def row(self, number, columns=orders.SCHEMA.names):
        return self.rows.select(columns).slice(number, 1).to_pylist()[0]


def watch(front, work, *arguments):
    """What the work gives, and its requests."""
    front.take_log()
    front.delay = DELAY
    try:
        return work(*arguments), front.take_log()
    finally:
        front.delay = 0


@pytest.fixture(scope="module", params=[*STORES, "s3-layered"])
def shop(request, store_named, tmp_path_factory):
    """PyIceberg's orders, with an index that may have two layers."""
    name, _, layered = request.param.partition("-")
    store, folder = store_named(name), tmp_path_factory.mktemp("catalog")
    uri = orders.catalog_uri(folder)
    bucket = store.make_bucket(f"round-trips-{request.param}")
    parts = [orders.batch(number * FILE_ROWS, FILE_ROWS) for number in range(FILES)]
    late = [orders.batch(10**6 * (1 + number), LAYER_ROWS) for number in range(2) if layered]
    with (
        apart_from_clouds(folder),
        SqlCatalog("default", uri=uri, warehouse=bucket, **store.properties()) as catalog,
        proxy(store) as front,
    ):
        catalog.create_namespace("shop")
        table = catalog.create_table(orders.NAME, orders.SCHEMA)
        shop = Shop(
            front,
            uri,
            store.properties(front.endpoint),
            pa.concat_tables(parts + late),
            len(late),
        )
        for part in parts:
            table.append(part)
        with shop.open() as opened:
            opened.create_index("by_id", "order_id", ["quantity"])
        for part in late:
            table.append(part)
            with shop.open() as opened:
                assert opened.refresh_index("by_id") == Outcome.LAYERED
        shop.data_bytes = sum(task.file.file_size_in_bytes for task in table.scan().plan_files())
        yield shop


def ids_in(result):
    return sorted(json.loads(line)["order_id"] for line in result.stdout.splitlines())


@pytest.mark.parametrize(("columns", "most"), [(orders.SCHEMA.names, 2), (COVERED, 1)])
def test_a_warm_lookup(shop, columns, most):
    with (
        shop.open(threads=2 if shop.layers else 1) as table,
        table.prepare("by_id", "order_id", columns) as lookup,
    ):
        lookup.run(shop.row(1)["order_id"])
        row = shop.row(FILE_ROWS - 7, columns)
        found, log = watch(shop.front, lookup.run, row["order_id"])
    assert found.to_pylist() == [row]
    assert 1 <= round_trips(log) <= most
    assert sum(request.size for request in log) < shop.data_bytes / FILES / 2


def test_a_batch_of_keys_opens_and_reads_all_files_at_once(shop):
    rows = shop.rows.take(list(range(3, len(shop.rows), 20_011))).to_pylist()
    with shop.open() as table, table.prepare("by_id", "order_id") as lookup:
        found, log = watch(shop.front, lookup.run, [row["order_id"] for row in rows])
    assert sorted(found.to_pylist(), key=lambda row: row["ts"]) == rows
    assert round_trips(log) <= 4  # The ends and then the pages, of leaves and of data files.


def test_blocks_that_overflow_the_cache_are_still_fetched_many_at_once(shop):
    rows = shop.rows.select(COVERED).take(list(range(3, FILES * FILE_ROWS, 600)))
    context = icepin.Context(cache_bytes=1500_000, properties=shop.properties)
    table = icepin.open(orders.NAME, catalog=shop.uri, context=context)
    found, log = watch(shop.front, table.lookup, {"order_id": rows[0].to_pylist()}, COVERED)
    assert found.to_arrow().sort_by("order_id").to_pylist() == rows.sort_by("order_id").to_pylist()
    assert round_trips(log) <= len(rows) / (6 if shop.layers else 10)


def test_a_cold_lookup(shop):
    key = shop.row(FILE_ROWS + 5)["order_id"]
    result, log = watch(shop.front, shop.run, "lookup", orders.NAME, f"order_id={key}")
    assert ids_in(result) == [key]
    assert round_trips(log) <= 7
    assert {request.method for request in log} == {"GET"}


def test_a_cold_lookup_of_one_column_needs_no_listing_and_no_keys_of_the_data_file(shop):
    row = shop.row(FILE_ROWS + 5)
    asked = ["lookup", orders.NAME, f"order_id={row['order_id']}", "--columns=order_id,amount"]
    result, log = watch(shop.front, shop.run, *asked)
    assert json.loads(result.stdout) == {name: row[name] for name in ("order_id", "amount")}
    assert round_trips(log) <= 7
    assert not any(request.is_listing for request in log)
    # The end of the file, and the dictionary and the page of `amount`.
    assert sum("/data/" in request.subject for request in log) <= 3


def test_many_keys_take_no_more_round_trips_than_one(shop):
    keys = sorted(shop.rows["order_id"].to_pylist()[::40_011])
    where = f"order_id IN ({', '.join(map(str, keys))})"
    result, log = watch(
        shop.front, shop.run, "scan", orders.NAME, "--where", where, "--format=jsonl"
    )
    assert ids_in(result) == keys
    assert round_trips(log) <= 8


def test_a_scan_fetches_the_data_once(shop):
    with shop.open() as table:
        (rows, counted), log = watch(shop.front, table.select, "quantity > 0")
    assert rows.cast(orders.SCHEMA).sort_by("order_id") == shop.rows.sort_by("order_id")
    assert counted == sum(request.size for request in log if not request.is_listing)
    # Small gaps between ranges are fetched with them.
    fetched = sum(request.size for request in log if "/data/" in request.subject)
    assert fetched < 1.01 * shop.data_bytes
    assert round_trips(log) <= 8


@only("s3")
@pytest.mark.parametrize("has_page_index", [False, True])
def test_nested_columns_in_many_row_groups(store, bucket, relay, tmp_path, has_page_index):
    rows = orders.batch(0, 30_000).select(["order_id", "trace_id", "note"])
    words = [note.split()[: number % 5] for number, note in enumerate(rows["note"].to_pylist())]
    rows = rows.append_column("words", pa.array(words))
    store.write_parquet(
        f"{bucket}/rows.parquet",
        rows,
        row_group_size=7000,
        max_rows_per_page=500,
        dictionary_pagesize_limit=20_000,
        write_page_index=has_page_index,
    )
    uri, wanted = orders.catalog_uri(tmp_path), rows.to_pylist()
    with SqlCatalog("default", uri=uri, warehouse=bucket, **store.properties()) as catalog:
        catalog.create_namespace("shop")
        catalog.create_table(orders.NAME, rows.schema).add_files([f"{bucket}/rows.parquet"])
    library, properties = Library(), store.properties(relay.endpoint)
    with library.open(orders.NAME, uri, properties=properties) as table:
        table.create_index("by_id", "order_id")
    with (
        library.open(orders.NAME, uri, properties=properties) as table,
        table.prepare("by_id", "order_id") as lookup,
    ):
        assert lookup.run(wanted[1]["order_id"]).to_pylist() == [wanted[1]]
        for numbers in ([7000], [13_999, 14_000, 29_999], range(2, 30_000, 997)):
            some = [wanted[number] for number in numbers]
            found, log = watch(relay, lookup.run, [row["order_id"] for row in some])
            assert found.to_pylist() == some
            assert round_trips(log) <= 2
        found, log = watch(relay, table.scan)
    assert found.to_pylist() == wanted
    # The table does not own the file, so the plan first asks whether it has changed.
    assert log[0].headers["Range"] == "bytes=-1"
    assert round_trips(log[1:]) == 1
