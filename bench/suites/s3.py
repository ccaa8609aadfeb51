"""One row by order_id from S3, Google Cloud Storage and Azure. Each is a server on loopback, behind
a proxy that delays each request.

The proxy counts the bytes, and the round trips: the longest chain of requests of which each began
after the last had ended. The table has at most MOST_ROWS orders, since the peers fetch a column or
all of it for each query; in a larger one they fetch more, and icepin does not.
"""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog

from bench import THREADS, orders
from bench.data import INCLUDED, Data
from bench.library import Library
from bench.measure import Comparison, Figure, summarize
from bench.suites.row import Row, rows_of_arrow, rows_of_json
from tests.interop.stores import STORES
from tests.interop.stores.proxy import Proxy, proxy, round_trips
from tests.interop.stores.seaweed import Seaweed
from tests.interop.stores.store import Store

MOST_ROWS = 4_000_000
DELAY = 0.030
WARM_UP, WARM_ROUNDS, COLD_ROUNDS, PEER_ROUNDS = 300, 50, 10, 3
INDEX = "by_id"
BYTES_TARGET = 20
MOST_REQUESTS, ONE_FILE_ROWS = 12, 1_000_000
TITLES = {"s3": "S3", "gcs": "GCS", "azure": "Azure"}


@dataclass(frozen=True)
class Costs:
    seconds: Figure  # The median,
    bytes: Figure  # the mean,
    trips: Figure  # and the most of these two.
    requests: Figure


def measure(
    name: str,
    front: Proxy,
    find: Callable[[int], Any],
    rows: Sequence[Row],
    warm_up: int,
    rows_of: Callable[[Any], list[Row]] = rows_of_arrow,
) -> Costs:
    """Looks for each of the rows. The first `warm_up` have no delay, and do not count."""
    samples = []
    for number, row in enumerate(rows):
        front.delay = DELAY if number >= warm_up else 0
        front.take_log()
        start = time.perf_counter()
        answer = find(row["order_id"])
        seconds, log = time.perf_counter() - start, front.take_log()
        if rows_of(answer) != [row]:
            raise AssertionError(f"{name} gave a wrong answer in round {number}")
        samples.append((seconds, sum(request.size for request in log), round_trips(log), len(log)))
    times, sizes, trips, requests = zip(*samples[warm_up:], strict=True)
    return Costs(
        summarize(name, list(times)),
        Figure(name, statistics.mean(sizes), runs=len(sizes)),
        Figure(name, max(trips), runs=len(trips)),
        Figure(name, max(requests), runs=len(requests)),
    )


def open_catalog(folder: Path, properties: dict[str, str]) -> SqlCatalog:
    return SqlCatalog("default", uri=orders.catalog_uri(folder), **properties)


def write_orders(server: Store, folder: Path, rows: int) -> list[Row]:
    """Has PyIceberg write the table, and gives some of its rows in no order."""
    rng, samples = np.random.default_rng(), []
    properties = server.properties() | {"warehouse": server.make_bucket("bench")}
    with open_catalog(folder, properties) as catalog:
        catalog.create_namespace("shop")
        table = catalog.create_table(orders.NAME, orders.SCHEMA)
        for part in orders.batches(rows):
            table.append(part)
            samples.append(part.take(rng.choice(len(part), 50, replace=False)))
    sample = pa.concat_tables(samples)
    return list(sample.take(rng.permutation(len(sample))).to_pylist())


def measure_peers(server: Seaweed, front: Proxy, folder: Path, rows: list[Row]) -> list[Costs]:
    options = {
        "aws_endpoint_url": front.endpoint,
        "aws_access_key_id": server.access_key,
        "aws_secret_access_key": server.secret_key,
        "aws_region": server.region,
        "aws_allow_http": "true",
    }
    with open_catalog(folder, server.properties(front.endpoint)) as catalog:
        table = catalog.load_table(orders.NAME)
    files = [task.file.file_path for task in table.scan().plan_files()]
    frame = pl.scan_parquet(files, storage_options=options, credential_provider=None)
    peers: dict[str, Callable[[int], Any]] = {
        "Polars": lambda key: frame.filter(order_id=key).collect(),
        "PyIceberg": lambda key: table.scan(f"order_id = {key}").to_arrow(),
    }
    return [measure(name, front, find, rows, 1) for name, find in peers.items()]


def command(
    data: Data, catalog_uri: str, properties: dict[str, str], key: int, more: Sequence[str] = ()
) -> bytes:
    lookup = [str(data.build / "icepin"), "lookup", orders.NAME, f"order_id={key}"]
    options = ["--catalog", catalog_uri, "--threads", str(THREADS)]
    settings = [f"--config={name}={value}" for name, value in properties.items()]
    return subprocess.check_output([*lookup, *options, *settings, *more])


def run_on(server: Store, library: Library, data: Data) -> Iterator[Comparison]:
    size, title = min(data.rows, MOST_ROWS), TITLES[server.name]
    with (
        proxy(server) as front,
        tempfile.TemporaryDirectory(dir=data.root) as name,
    ):
        folder, properties = Path(name), server.properties(front.endpoint)
        uri, unused = orders.catalog_uri(folder), iter(write_orders(server, folder, size))

        def take(count: int, columns: Sequence[str] = orders.SCHEMA.names) -> list[Row]:
            rows = [next(unused) for _ in range(count)]
            return [{column: row[column] for column in columns} for row in rows]

        def measure_warm(columns: Sequence[str]) -> Costs:
            with (
                library.open(orders.NAME, uri, properties=properties) as table,
                table.prepare(INDEX, "order_id", columns) as lookup,
            ):
                rows = take(WARM_UP + WARM_ROUNDS, columns)
                return measure("icepin", front, lookup.run, rows, WARM_UP)

        with library.open(orders.NAME, uri, properties=server.properties()) as table:
            table.create_index(INDEX, "order_id", INCLUDED)
        whole, covered = measure_warm(orders.SCHEMA.names), measure_warm(["order_id", *INCLUDED])
        find = partial(command, data, uri, properties)
        cold = measure("icepin", front, find, take(COLD_ROUNDS), 0, rows_of_json)
        peers = []
        if isinstance(server, Seaweed):  # They would fetch the same bytes from the other stores.
            peers = measure_peers(server, front, folder, take(1 + PEER_ROUNDS))

    row = f"{title}, {size:,} orders, {DELAY * 1000:.0f} ms of delay: whole row"
    if not peers:
        yield Comparison(row, whole.seconds)
        yield Comparison("Bytes for it", whole.bytes, unit="bytes")
    for peer in peers:
        yield Comparison(row, whole.seconds, peer.seconds)
    for peer in peers:
        yield Comparison("Bytes for it", whole.bytes, peer.bytes, BYTES_TARGET, unit="bytes")
    yield Comparison("Round trips for it", whole.trips, most=2, unit="trips")
    for work, costs, most in (("covered by the index", covered, 1), ("as a new process", cold, 8)):
        yield Comparison(f"{title}: {work}", costs.seconds)
        yield Comparison("Bytes for it", costs.bytes, unit="bytes")
        yield Comparison("Round trips for it", costs.trips, most=most, unit="trips")


def count_requests(server: Store, library: Library, data: Data) -> Iterator[Comparison]:
    """In a table of one append, since each manifest takes a request. PyIceberg gives `amount` a
    dictionary, and gives up on that of `trace_id` after the first pages."""
    rows = orders.batch(0, min(data.rows, ONE_FILE_ROWS))
    with proxy(server) as front, tempfile.TemporaryDirectory(dir=data.root) as name:
        uri, properties = orders.catalog_uri(Path(name)), server.properties(front.endpoint)
        warehouse = {"warehouse": server.make_bucket("bench-requests")}
        with open_catalog(Path(name), server.properties() | warehouse) as catalog:
            catalog.create_namespace("shop")
            catalog.create_table(orders.NAME, orders.SCHEMA).append(rows)
        with library.open(orders.NAME, uri, properties=server.properties()) as table:
            table.create_index(INDEX, "order_id")
        sample = rows.take(np.linspace(len(rows) // 2, len(rows) - 1, COLD_ROUNDS, dtype=int))
        for column in ("trace_id", "amount"):
            find = partial(command, data, uri, properties, more=[f"--columns=order_id,{column}"])
            wanted = sample.select(["order_id", column]).to_pylist()
            costs = measure("icepin", front, find, wanted, 0, lambda line: [json.loads(line)])
            work = f"{TITLES[server.name]}: requests for `{column}` of one row, as a new process"
            yield Comparison(work, costs.requests, most=MOST_REQUESTS, unit="count")
            yield Comparison("Round trips for it", costs.trips, most=7, unit="trips")


def run(library: Library, data: Data) -> Iterator[Comparison]:
    data.root.mkdir(parents=True, exist_ok=True)
    for start in STORES.values():
        with start(data.root) as server:
            yield from run_on(server, library, data)
            if isinstance(server, Seaweed):
                yield from count_requests(server, library, data)
