"""Whole rows by key from files that icepin wrote, beside Lance, which is given their positions."""

import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from bench import THREADS, orders
from bench.data import Data, IcebergTable, connect_duckdb, read_through, write_by_icepin
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, interleave, summarize
from bench.suites import row

KEY, INDEX, PEER = "order_id", "by_id", "Lance's `take`"
MANY = 1000
ROUNDS = {1: 500, MANY: 8}  # By the keys of a round. As many rounds again come first, to warm up.
PROCESS_ROUNDS = 200
WIDE_COLUMNS, DIMENSIONS = 250, 768
ORDERS_PER_LARGE_ROW = 200
LARGEST_PAGES = 3 << 20  # A row may straddle two of PyIceberg's pages of 1 MiB.


def wide_rows(count: int) -> pa.Table:
    """The columns of orders, over and over with other values."""
    parts = [orders.batch(start, count) for start in range(0, WIDE_COLUMNS * count // 7, count)]
    columns = [column for part in parts for column in part.drop_columns(KEY).columns]
    names = [f"c{number}" for number in range(1, WIDE_COLUMNS)]
    return pa.table([parts[0][KEY], *columns[: len(names)]], [KEY, *names])


def embeddings(count: int) -> pa.Table:
    floats = np.random.default_rng(0).standard_normal(count * DIMENSIONS, np.float32)
    vectors = pa.ListArray.from_arrays(np.arange(count + 1) * DIMENSIONS, floats)
    return pa.table({KEY: orders.order_ids(0, count), "embedding": vectors})


@dataclass
class Pair:
    """The same rows in both formats. `rows_at` reads some from neither, by their positions."""

    table: IcebergTable
    copy: lance.LanceDataset
    rows_at: Callable[[np.ndarray], pa.Table]


def pair_of_orders(data: Data) -> Pair:
    source = ds.dataset(data.orders.files, schema=orders.SCHEMA)
    folder = data.kept(
        "orders-by-icepin", lambda to: write_by_icepin(to, source.scanner().to_reader())
    )
    return Pair(IcebergTable(folder, orders.NAME), lance.dataset(data.lance), source.take)


def pair_of(data: Data, name: str, rows: pa.Table) -> Pair:
    def make(folder: Path) -> None:
        write_by_icepin(folder, rows)
        lance.write_dataset(rows, folder / "lance")

    folder = data.kept(name, make)
    return Pair(IcebergTable(folder, orders.NAME), lance.dataset(folder / "lance"), rows.take)


def draws(pair: Pair, count: int) -> list[tuple[list[int], pa.Table]]:
    """The positions of each round in order, which suits Lance best, and their rows."""
    rng, rounds = np.random.default_rng(), 2 * ROUNDS[count]
    positions = [np.sort(rng.choice(len(pair.copy), count, replace=False)) for _ in range(rounds)]
    rows = pair.rows_at(np.concatenate(positions))
    return [(it.tolist(), rows.slice(n * count, count)) for n, it in enumerate(positions)]


def same(found: pa.Table, wanted: pa.Table) -> bool:
    return bool(found.cast(wanted.schema).sort_by(KEY).equals(wanted.sort_by(KEY)))


def compare(library: Library, pair: Pair, count: int, clock: Callable[[], float]) -> list[Figure]:
    ours, theirs = draws(pair, count), draws(pair, count)
    keys = [rows[KEY].to_pylist() for _, rows in ours]
    with library.open(pair.table.name, pair.table.catalog_uri) as table:
        table.drop_index(INDEX)
        table.create_index(INDEX, KEY)
        read_through(pair.table.folder, Path(pair.copy.uri))
        with table.prepare(INDEX, KEY) as lookup:
            contenders = {
                "icepin": Contender(
                    lambda n: lookup.run(keys[n] if count > 1 else keys[n][0]),
                    lambda n, found: same(found, ours[n][1]),
                ),
                PEER: Contender(
                    lambda n: pair.copy.take(theirs[n][0]),
                    lambda n, found: same(found, theirs[n][1]),
                ),
            }
            return list(interleave(contenders, ROUNDS[count], ROUNDS[count], clock).values())


def as_a_new_process(data: Data, pair: Pair) -> Comparison:
    rows = [found.to_pylist() for _, found in draws(pair, 1)]
    command = [str(data.build / "icepin"), "lookup", pair.table.name, f"--threads={THREADS}"]
    command += ["--catalog", pair.table.catalog_uri]
    read_through(pair.table.folder)
    with connect_duckdb() as database:
        database.execute(f"CREATE VIEW files AS FROM read_parquet({pair.table.files})")
        contenders = {
            "the command": Contender(
                lambda n: subprocess.check_output([*command, f"{KEY}={rows[n][0][KEY]}"]),
                lambda n, found: row.rows_of_json(found) == rows[n],
            ),
            row.ON_PARQUET: Contender(
                lambda n: database.sql(
                    f"FROM files WHERE {KEY} = {rows[n][0][KEY]}"
                ).to_arrow_table(),
                lambda n, found: found.to_pylist() == rows[n],
                every=4,
            ),
        }
        ours, peer = interleave(contenders, PROCESS_ROUNDS, warm_up=8).values()
    return Comparison("A whole row of `orders` as a new process", ours, peer, row.COMMAND_TARGET)


def list_by_pyiceberg(library: Library, data: Data, rows: pa.Table) -> Comparison:
    """Each lookup starts with an empty cache."""
    folder = data.kept(
        "embeddings-by-pyiceberg",
        lambda to: orders.write_table(to, orders.NAME, rows.schema, [rows]),
    )
    table, sizes = IcebergTable(folder, orders.NAME), []
    with library.open(table.name, table.catalog_uri) as opened:
        opened.drop_index(INDEX)
        opened.create_index(INDEX, KEY)
    for position in np.random.default_rng().choice(len(rows), 9):
        wanted = rows.slice(position, 1)
        with library.open(table.name, table.catalog_uri) as opened:
            found, size = opened.select(f"{KEY} = {wanted[KEY][0]}", index=INDEX)
        assert same(found, wanted)
        sizes.append(float(size))
    chunk = pq.read_metadata(table.files[0]).row_group(0).column(1).total_compressed_size
    return Comparison(
        f"Bytes read for a row of {DIMENSIONS} floats that PyIceberg wrote, cold",
        summarize("icepin", sizes),
        Figure("Their column chunk", chunk),
        most=LARGEST_PAGES,
        unit="bytes",
    )


def run(library: Library, data: Data) -> Iterator[Comparison]:
    pair = pair_of_orders(data)
    ours, peer = compare(library, pair, 1, time.perf_counter)
    yield Comparison("A whole row of `orders`", ours, peer, 3)
    ours, peer = compare(library, pair, MANY, time.perf_counter)
    yield Comparison(f"{MANY:,} scattered rows of `orders`", ours, peer, 1.5)
    yield as_a_new_process(data, pair)

    count = max(data.rows // ORDERS_PER_LARGE_ROW, MANY)
    vectors = embeddings(count)
    pairs = {
        f"{WIDE_COLUMNS} columns": pair_of(data, "wide", wide_rows(count)),
        f"{DIMENSIONS} floats": pair_of(data, "embeddings", vectors),
    }
    for shape, pair in pairs.items():
        for keys, work in ((1, "a row"), (MANY, f"{MANY:,} scattered rows")):
            ours, peer = compare(library, pair, keys, time.process_time)
            yield Comparison(f"CPU time for {work} of {shape}", ours, peer, 1)
    yield list_by_pyiceberg(library, data, vectors)
