"""What a probe costs when its leaves are not in the cache, and when their rows are wide."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

import icepin
from bench import THREADS, orders
from bench.data import FULL_ROWS, Data, IcebergTable, folder_bytes, read_through
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, interleave
from bench.suites import rebuild_index

PROBES = 20_000
CACHE_SHARE = 10
MOST_PROBE_SECONDS = 45e-6
MOST_PROBE_BYTES = 16_000

WIDE_NAME = "shop.samples"
WIDE_ROWS = 30_000
WIDE_FLOATS = 768
WIDE_KEYS = 256
MOST_WIDE_BYTES = 4_000_000


def probe_with_a_small_cache(library: Library, data: Data, key: str) -> Iterator[Comparison]:
    """The first half of the probes fills the cache, and does not count."""
    source, index = (data.orders.name, data.orders.catalog_uri), rebuild_index(library, data, key)
    with library.open(*source) as built:
        folder = built.describe_index(index).folder
    context = icepin.Context(threads=THREADS, cache_bytes=folder_bytes(folder) // CACHE_SHARE)
    table = icepin.open(source[0], catalog=source[1], context=context)
    sample = data.sample_orders(min(PROBES, data.rows))
    keys, places = sample[key].to_pylist(), sample.select(["_file", "_pos"]).to_pylist()
    bytes_read = []

    def run(number: int) -> icepin.Scan:
        return table.lookup({key: keys[number]}, ["_file", "_pos"], index=index)

    def check(number: int, found: icepin.Scan) -> bool:
        is_right: bool = found.to_arrow().to_pylist() == [places[number]]
        bytes_read.append(found.stats.bytes_read)
        return is_right

    half = len(keys) // 2
    read_through(folder)
    time = interleave({"icepin": Contender(run, check)}, half, warm_up=half)["icepin"]
    read = Figure("icepin", sum(bytes_read[half:]) / half)
    work = f"`{key}` to file and position, from Python, with a cache of a tenth of the index"
    yield Comparison(work, time, most=MOST_PROBE_SECONDS)
    yield Comparison("Bytes for it, on average", read, most=MOST_PROBE_BYTES, unit="bytes")


def wide_rows(count: int) -> pa.Table:
    floats = np.random.default_rng(0).standard_normal(count * WIDE_FLOATS, np.float32)
    offsets = np.arange(count + 1, dtype=np.int32) * WIDE_FLOATS
    return pa.table(
        {
            "id": orders.order_ids(0, count),
            "label": np.arange(count) % 1000,
            "embedding": pa.ListArray.from_arrays(offsets, floats),
        }
    )


def fetch_wide_rows(library: Library, data: Data) -> Comparison:
    rows = wide_rows(max(WIDE_ROWS * data.rows // FULL_ROWS, WIDE_KEYS))

    def make(folder: Path) -> None:
        orders.write_table(folder, WIDE_NAME, rows.schema, [rows])

    wide = IcebergTable(data.kept("samples", make), WIDE_NAME)
    with library.open(wide.name, wide.catalog_uri) as table:
        table.drop_index("whole")
        table.create_index("whole", "id", ["*"])
    wanted = rows.take(np.random.default_rng().choice(len(rows), WIDE_KEYS, replace=False))
    with library.open(wide.name, wide.catalog_uri) as table:
        found = table.opened.lookup({"id": wanted["id"].to_pylist()}, index="whole")
        if found.to_arrow().sort_by("id").to_pylist() != wanted.sort_by("id").to_pylist():
            raise AssertionError("icepin gave wrong rows of the wide table")
        read = Figure("icepin", found.stats.bytes_read)
    return Comparison(
        f"Bytes for {WIDE_KEYS} rows of {WIDE_FLOATS} floats from `--include '*'`, cold",
        read,
        Figure("The table", sum(Path(file).stat().st_size for file in wide.files)),
        most=MOST_WIDE_BYTES,
        unit="bytes",
    )


def run(library: Library, data: Data) -> Iterator[Comparison]:
    for key in ("order_id", "trace_id"):
        yield from probe_with_a_small_cache(library, data, key)
    yield fetch_wide_rows(library, data)
