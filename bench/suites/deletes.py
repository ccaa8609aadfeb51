"""Tables that have changed often, and a key with very many rows."""

import ctypes
import os
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

import icepin
from bench import THREADS, orders, streamed
from bench.data import FULL_ROWS, Data
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, interleave
from bench.suites.growth import peak_of

INDEX = "by_id"
UPSERTS, UPSERT_ROWS, HOT_KEYS = 300, 20, 10_000
FEW_COMMITS, MANY_COMMITS, COMMIT_ROWS = 500, 4000, 100
ROUNDS, LOOKUPS = 5, 20
LINEAR = 1.25 * MANY_COMMITS / FEW_COMMITS  # With a quarter to spare for caches and noise.
KEY_ROWS = 6_000_000
MOST_TIMES_A_SCAN = 1.5
IN_OPEN, EVENT = 0x20, struct.Struct("iIII")

COUNT = f"""import sys, icepin
name, uri, call = sys.argv[1:]
table = icepin.open(name, catalog=uri, context=icepin.Context(threads={THREADS}))
print((table.lookup({{"id": 1}}) if call == "lookup" else table.scan(where="id = 1")).count())"""


def open_cold(name: str, folder: Path) -> icepin.Table:
    context = icepin.Context(threads=THREADS, progress=False)
    return icepin.open(name, catalog=orders.catalog_uri(folder), context=context)


def create(folder: Path, rows: pa.Table, version: int = 2) -> icepin.Table:
    catalog = icepin.Catalog(orders.catalog_uri(folder), properties={"warehouse": str(folder)})
    catalog.create_namespace("shop")
    return catalog.create_table(orders.NAME, rows, format_version=version)


@contextmanager
def files_opened(folder: Path) -> Iterator[set[str]]:
    """The set is filled at the end, with the names of all that any process has opened there."""
    system, names = ctypes.CDLL(None), set[str]()
    watch = system.inotify_init1(os.O_NONBLOCK)
    try:
        if system.inotify_add_watch(watch, bytes(folder), IN_OPEN) < 0:
            raise OSError(f"{folder} cannot be watched")
        yield names
        with suppress(BlockingIOError):
            while events := os.read(watch, 1 << 16):
                while events:
                    end = EVENT.size + EVENT.unpack_from(events)[-1]
                    names.add(events[EVENT.size : end].rstrip(b"\0").decode())
                    events = events[end:]
    finally:
        os.close(watch)


def after_upserts(data: Data, folder: Path, version: int) -> Iterator[Comparison]:
    """The index is rebuilt halfway, and so leaves out rows whose marks are then replaced."""
    ids, rng = orders.order_ids(0, max(data.rows // 20, HOT_KEYS)), np.random.default_rng(0)
    table = create(folder, pa.table({"id": ids, "upsert": pa.repeat(0, len(ids))}), version)
    table.create_index(INDEX, "id")
    latest: dict[int, int] = {}
    for number in range(1, UPSERTS + 1):
        keys = ids.take(rng.choice(HOT_KEYS, UPSERT_ROWS, replace=False))
        table.upsert(pa.table({"id": keys, "upsert": pa.repeat(number, len(keys))}), "id")
        latest |= dict.fromkeys(keys.to_pylist(), number)
        if number == UPSERTS // 2:
            table.refresh_index(INDEX, mode="full")
    table.refresh_index(INDEX)

    def count_opened(key: int) -> Counter[bool]:
        with files_opened(folder / "shop" / "orders" / "data") as names:
            found = open_cold(orders.NAME, folder).lookup({"id": key}, index=INDEX).to_arrow()
        if found.to_pylist() != [{"id": key, "upsert": latest[key]}]:
            raise AssertionError("icepin gave a wrong row")
        return Counter("-deletes." in name for name in names)

    # The index still has the earlier row of a key that was upserted after its build. Only the
    # deletes of that row's file tell that it is gone.
    for is_late, which in enumerate(["before", "after"]):
        chosen = [key for key, number in latest.items() if (number > UPSERTS // 2) == is_late]
        opened = list(map(count_opened, chosen[:LOOKUPS]))
        files, deletes = (
            Figure("icepin", max(each[kind] for each in opened), runs=len(opened))
            for kind in (False, True)
        )
        work = f"Version {version}, {UPSERTS} upserts, a row from {which} the build: data files"
        yield Comparison(work, files, most=1, unit="count")
        work = "Delete files for it" + " and for its earlier row" * is_late
        yield Comparison(work, deletes, most=1 + is_late, unit="count")


def scan_of(folder: Path, live: pa.Table) -> Contender:
    return Contender(
        lambda _: open_cold(streamed.NAME, folder).scan().to_arrow(),
        lambda _, found: found.sort_by("id").equals(live),
    )


def build_of(folder: Path, live: pa.Table) -> Contender:
    def drop() -> None:
        with suppress(icepin.NoSuchIndexError):
            open_cold(streamed.NAME, folder).drop_index(INDEX)

    return Contender(
        lambda _: open_cold(streamed.NAME, folder).create_index(INDEX, "id"),
        lambda _, __: open_cold(streamed.NAME, folder).index(INDEX).entries == len(live),
        drop,
    )


def under_equality_deletes(data: Data) -> Iterator[Comparison]:
    size = max(COMMIT_ROWS * data.rows // FULL_ROWS, 5)
    tables = {
        f"Under {commits:,}": (
            data.kept(f"streamed-{commits}", partial(streamed.write, commits=commits, size=size)),
            streamed.live_rows(commits, size),
        )
        for commits in (MANY_COMMITS, FEW_COMMITS)
    }
    for kind, contender in (("A scan", scan_of), ("An index build", build_of)):
        contenders = {name: contender(*table) for name, table in tables.items()}
        many, few = interleave(contenders, ROUNDS, warm_up=1).values()
        work = f"{kind} under {MANY_COMMITS:,} equality delete files"
        yield Comparison(work, many, few, most_times=LINEAR)
    many, few = (
        Figure(name, peak_of(data, ["scan", folder / "shop" / "streamed", "--count"]))
        for name, (folder, _) in tables.items()
    )
    yield Comparison("Peak memory of counting its rows", many, few, most_times=LINEAR, unit="bytes")


def large_key(data: Data, folder: Path) -> Iterator[Comparison]:
    count = KEY_ROWS * data.rows // FULL_ROWS
    rows = orders.batch(0, count + 1).select(["customer_id", "trace_id", "amount"])
    table = create(folder, rows.append_column("id", pa.array(np.arange(count + 1).clip(max=1))))
    table.create_index(INDEX, "id")

    def peak(name: str, call: str) -> Figure:
        program = [sys.executable, "-c", COUNT, orders.NAME, orders.catalog_uri(folder), call]
        output = subprocess.check_output([str(data.build / "bench" / "peak"), *program])
        found, most = map(int, output.split())
        if found != count:
            raise AssertionError(f"{name} gave a wrong count")
        return Figure(name, most)

    work = f"Peak memory of Python's `lookup(...).count()` for a key with {count:,} rows"
    ours, peer = peak("icepin", "lookup"), peak("Its scan", "scan")
    yield Comparison(work, ours, peer, most_times=MOST_TIMES_A_SCAN, unit="bytes")


def run(_: Library, data: Data) -> Iterator[Comparison]:
    data.root.mkdir(parents=True, exist_ok=True)
    for version in (2, 3):
        with tempfile.TemporaryDirectory(dir=data.root) as folder:
            yield from after_upserts(data, Path(folder), version)
    yield from under_equality_deletes(data)
    with tempfile.TemporaryDirectory(dir=data.root) as folder:
        yield from large_key(data, Path(folder))
