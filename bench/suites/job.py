"""The rates and sizes from which docs/spark.md works out a large build. No Spark takes part."""

import collections
import multiprocessing
import re
import tempfile
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow as pa

import icepin
from bench.data import ROWS_PER_SMALL_FILE, Data
from bench.library import Library
from bench.measure import Comparison, Figure, Unit
from icepin._job import MESSAGES, Job, Sizing, Tasks

NAME, KEY = "bench_job", "order_id"
TASKS = 4
CHECKED_KEYS = 200


def sort_all(tasks: Tasks, shares: int) -> pa.Table:
    return pa.Table.from_batches([it for share in range(shares) for it in tasks.sort(share)])


def merge_all(tasks: Tasks, messages: pa.Table) -> pa.Table:
    ranges = collections.defaultdict(list)
    for place, number in enumerate(messages["range"].to_pylist()):
        ranges[number].append(place)
    groups = (messages.take(places).to_batches() for places in ranges.values())
    return pa.Table.from_batches([it for group in groups for it in tasks.merge(group)], MESSAGES)


def run_tasks(tasks: Tasks, shares: int) -> pa.Table:
    return merge_all(tasks, sort_all(tasks, shares))


def plan(table: icepin.Table, leaf_entries: int | None = None) -> Job:
    properties = {"icepin.leaf-entries": leaf_entries} if leaf_entries else None
    definition = table._define_index(KEY, (), "identity", properties, None)
    return Job.to_create(table, NAME, definition, Sizing(TASKS))


def figure(work: str, value: float, unit: Unit) -> Comparison:
    return Comparison(work, Figure("icepin", value), unit=unit)


def measure_rates(library: Library, data: Data) -> Iterator[Comparison]:
    with library.open(data.orders.name, data.orders.catalog_uri) as table:
        table.drop_index(NAME)
        start = time.perf_counter()
        with plan(table.opened) as job:
            planned = time.perf_counter()
            messages = sort_all(job.tasks, job.shares)
            sent = time.perf_counter()
            receipts = merge_all(job.tasks, messages)
            merged = time.perf_counter()
            job.commit(receipts)
        rows = data.sample_orders(CHECKED_KEYS).select([KEY, "_file", "_pos"]).sort_by(KEY)
        found = table.opened.scan(rows.column_names, keys=rows.select([KEY]), index=NAME)
        if found.to_arrow().sort_by(KEY).to_pylist() != rows.to_pylist():
            raise AssertionError("the job's index gave a wrong answer")
        leaves, folder = table.opened.index(NAME).leaves, table.describe_index(NAME).folder
        coverage = next(folder.glob("*/coverage-*")).stat().st_size
        table.drop_index(NAME)
    packed = sum(len(pa.compress(message.as_buffer(), "lz4")) for message in messages["parcel"])
    files = len(data.orders.files)
    yield figure("A job's plan, with its 256 samples", planned - start, "seconds")
    yield figure("Its sort tasks on one thread, per entry", (sent - planned) / data.rows, "seconds")
    yield figure("Its merge tasks likewise", (merged - sent) / data.rows, "seconds")
    yield figure("Its shuffle, per entry", messages.nbytes / data.rows, "bytes")
    yield figure("The same under LZ4", packed / data.rows, "bytes")
    yield figure("Its receipts, per file and leaf", receipts.nbytes / max(files, leaves), "bytes")
    yield figure("Its coverage, per file", coverage / files, "bytes")


def peak_memory() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def drive(catalog_uri: str) -> tuple[int, int]:
    """By how much the job raises the peak of this process, and the bytes of tracking per leaf."""
    before = peak_memory()
    table = icepin.open("bench.small", catalog=catalog_uri)
    with fresh_process() as worker, plan(table, ROWS_PER_SMALL_FILE) as job:
        job.commit(worker.submit(run_tasks, job.tasks, job.shares).result())
    growth, index = peak_memory() - before, table.index(NAME)
    tracking = next(Path(index.metadata_location).parents[1].glob("*/tracking-*"))
    return growth, tracking.stat().st_size // index.leaves


def fresh_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def measure_driver(data: Data) -> Iterator[Comparison]:
    with tempfile.TemporaryDirectory(dir=data.root) as scratch, fresh_process() as driver:
        uri = f"sqlite:///{scratch}/catalog.db"
        catalog = icepin.Catalog(uri, properties={"warehouse": scratch})
        catalog.create_namespace("bench")
        with warnings.catch_warnings(action="ignore", category=icepin.IcepinWarning):
            catalog.import_table("bench.small", data.small_files, schema_resolution="union_by_name")
        growth, tracking = driver.submit(drive, uri).result()
    work = f"The driver's memory for {data.small_file_count:,} files and about as many leaves"
    yield figure(work, growth, "bytes")
    yield figure("Their tracking, per leaf", tracking, "bytes")


def run(library: Library, data: Data) -> Iterator[Comparison]:
    yield from measure_rates(library, data)
    yield from measure_driver(data)
