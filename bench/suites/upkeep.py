"""Compaction, long changes beside a busy writer, and a feed that `maintain` keeps tidy."""

import os
import random
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

import icepin
from bench import BUILD, THREADS, orders
from bench.data import FULL_ROWS, Data
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, interleave, summarize
from bench.suites.spark import start_spark, use_catalog

KEY = "order_id"
FILES, FILE_ROWS, DELETED_SHARE = 2000, 2000, 0.02
ROUNDS, UPSERTS_A_SECOND = 3, 5
BATCHES, BATCH_KEYS, FEED_ROWS, ENDS = 5000, 100, 1_000_000, 100
RETENTION_MS, WATCH_SECONDS = 2000, 0.5


class LiveTable:
    """A table of orders in a catalog of its own, with the note that each row should have."""

    def __init__(self, folder: Path, count: int, **properties: int) -> None:
        self.folder, self.uri = folder, orders.catalog_uri(folder)
        self.first = orders.batch(0, count)
        self.keys = self.first[KEY].to_pylist()
        self.live = list(range(count))
        self.notes: dict[int, str] = {}
        self.rng = random.Random(count)
        orders.open_catalog(folder).close()
        ours = icepin.Catalog(self.uri, properties={"warehouse": str(folder)})
        ours.create_table(orders.NAME, schema=orders.SCHEMA, properties=properties)

    def open(self) -> icepin.Table:
        return icepin.open(orders.NAME, catalog=self.uri, context=icepin.Context(threads=THREADS))

    def changed(self, places: list[int]) -> pa.Table:
        note = f"changed {self.rng.getrandbits(32)}"
        self.notes |= dict.fromkeys(places, note)
        rows = self.first.take(places).drop_columns("note")
        return rows.append_column("note", pa.repeat(note, len(places)))

    def next_batch(self, among: list[int] | None = None) -> pa.Table:
        return self.changed(self.rng.sample(among or self.live, BATCH_KEYS))

    def is_right(self) -> bool:
        """As PyIceberg reads it."""
        with orders.open_catalog(self.folder) as catalog:
            found = catalog.load_table(orders.NAME).scan().to_arrow().cast(self.first.schema)
        rows = self.first.take(self.live)
        old = zip(self.live, rows["note"].to_pylist(), strict=True)
        notes = pa.array([self.notes.get(place, note) for place, note in old], pa.string())
        expected = rows.drop_columns("note").append_column("note", notes).cast(found.schema)
        return bool(found.sort_by(KEY).equals(expected.sort_by(KEY)))

    def save(self) -> Callable[[], None]:
        """Gives the function that brings this state back. No file but the catalog's is altered."""
        saved = self.folder.with_name("saved")
        shutil.copytree(self.folder, saved, copy_function=os.link)
        database = (self.folder / "catalog.db").read_bytes()

        def restore() -> None:
            shutil.rmtree(self.folder / "shop")
            shutil.copytree(saved / "shop", self.folder / "shop", copy_function=os.link)
            (self.folder / "catalog.db").write_bytes(database)
            self.notes = {}
            os.sync()

        return restore

    def stored_bytes(self) -> int:
        total = 0
        for folder, _, names in os.walk(self.folder / "shop"):
            for name in names:
                with suppress(FileNotFoundError):
                    total += Path(folder, name).stat().st_size
        return total

    @contextmanager
    def busy(self, among: list[int] | None = None) -> Iterator[list[float]]:
        """Upserts at a steady rate. The list has the time of each commit."""
        table, has_ended, commits = self.open(), threading.Event(), list[float]()

        def feed() -> None:
            due = time.perf_counter()
            while not has_ended.wait(due - time.perf_counter()):
                due = max(due, time.perf_counter()) + 1 / UPSERTS_A_SECOND
                table.upsert(self.next_batch(among), KEY)
                commits.append(time.perf_counter())

        with ThreadPoolExecutor() as pool:
            feeder = pool.submit(feed)
            while not commits and not feeder.done():
                time.sleep(0.01)
            try:
                yield commits
            finally:
                has_ended.set()
            feeder.result()

    def time_beside_upserts(self, work: Contender, among: list[int] | None = None) -> Figure:
        """The figure's name tells how many of the upserts have committed meanwhile."""
        samples, rivals = [], 0
        for number in range(ROUNDS):
            work.before()
            with self.busy(among) as commits:
                start = time.perf_counter()
                answer = work.run(number)
                end = time.perf_counter()
            if not work.check(number, answer):
                raise AssertionError("the table is wrong after work beside upserts")
            samples.append(end - start)
            rivals += sum(start < it < end for it in commits)
        return summarize(f"{rivals / sum(samples):.1f} commits a second", samples)


@contextmanager
def live_table(data: Data, count: int, **properties: int) -> Iterator[LiveTable]:
    data.root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=data.root) as folder:
        yield LiveTable(Path(folder) / "lake", count, **properties)


def scaled(data: Data, count: int, least: int) -> int:
    return max(count * data.rows // FULL_ROWS, least)


def compact_small_files(data: Data) -> Iterator[Comparison]:
    files = scaled(data, FILES, 10)
    retention = {"history.expire.max-snapshot-age-ms": 1}
    with live_table(data, files * FILE_ROWS, **retention) as live, start_spark(data) as spark:
        table = live.open()
        for number in range(files):
            table.append(live.first.slice(number * FILE_ROWS, FILE_ROWS))
            if number % 100 == 99:
                table.expire()
        table.create_index("by_id", KEY)
        gone = set(live.rng.sample(live.live, int(len(live.live) * DELETED_SHARE)))
        table.delete(keys={KEY: [live.keys[place] for place in gone]})
        live.live = [place for place in live.live if place not in gone]
        restore = live.save()
        use_catalog(spark, live.folder)
        call = f"CALL default.system.rewrite_data_files('{orders.NAME}')"

        def is_compact(_: int, __: object) -> bool:
            return live.open().info().data_files == 1 and live.is_right()

        def by_spark(_: int) -> object:
            spark.sql(f"REFRESH TABLE default.{orders.NAME}")
            return spark.sql(call).collect()

        contenders = {
            "icepin": Contender(lambda _: live.open().compact(), is_compact, restore),
            "Spark's rewrite_data_files": Contender(by_spark, is_compact, restore, every=2),
        }
        alone, peer = interleave(contenders, ROUNDS, warm_up=1).values()
        yield Comparison(f"Compacting {files:,} small files with deletes", alone, peer, 5)
        beside = live.time_beside_upserts(
            replace(contenders["icepin"], check=lambda *_: live.is_right())
        )
        work = f"The same beside {UPSERTS_A_SECOND} upserts a second ({beside.name})"
        yield Comparison(work, beside, Figure("icepin alone", alone.value), most_times=2)


def change_beside_upserts(data: Data) -> Iterator[Comparison]:
    count = scaled(data, FILES * FILE_ROWS, 10_000)
    with live_table(data, count) as live:
        table = live.open()
        table.append(live.first)
        table.create_index("by_id", KEY)
        restore, ours, others = live.save(), live.live[::2], live.live[1::2]

        def compare(work: str, places: list[int], rewrite: bool) -> Comparison:
            rows = live.changed(places)
            note = live.notes[places[0]]

            def is_right() -> bool:
                live.notes |= dict.fromkeys(places, note)
                return live.is_right()

            def upsert() -> None:
                live.open().upsert(rows, KEY, rewrite=rewrite)

            contender = Contender(lambda _: upsert(), lambda *_: is_right(), restore)
            (alone,) = interleave({"icepin alone": contender}, ROUNDS, warm_up=0).values()
            beside = live.time_beside_upserts(contender, others)
            return Comparison(f"{work}, beside other keys ({beside.name})", beside, alone)

        yield compare(f"An upsert of {len(ours):,} rows", ours, rewrite=False)
        yield compare(f"An upsert of one row that rewrites {count:,}", ours[:1], rewrite=True)


@contextmanager
def maintained(live: LiveTable) -> Iterator[None]:
    watch = [str(BUILD / "icepin"), "maintain", orders.NAME, f"--watch={WATCH_SECONDS}"]
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen([*watch, f"--catalog={live.uri}"], stderr=log) as process,
    ):
        try:
            yield
        finally:
            process.terminate()
        if process.wait() != 0:
            log.seek(0)
            raise AssertionError(f"maintain has failed: {log.read()[-2000:]}")


def feed_with_upkeep(data: Data) -> Iterator[Comparison]:
    batches = scaled(data, BATCHES, 2 * ENDS)
    retention = {"history.expire.max-snapshot-age-ms": RETENTION_MS}
    upserts, lookups, sizes = list[float](), list[float](), list[float]()
    with live_table(data, scaled(data, FEED_ROWS, 10_000), **retention) as live:
        table = live.open()
        table.append(live.first)
        table.create_index("by_id", KEY)
        with maintained(live):
            for number in range(batches):
                rows, place = live.next_batch(), live.rng.choice(live.live)
                start = time.perf_counter()
                table.upsert(rows, KEY)
                middle = time.perf_counter()
                found = pa.table(table.lookup({KEY: [live.keys[place]]}))
                upserts.append(middle - start)
                lookups.append(time.perf_counter() - middle)
                note = live.notes.get(place, live.first["note"][place].as_py())
                if found["note"].to_pylist() != [note]:
                    raise AssertionError(f"the lookup after batch {number} is wrong")
                if number >= batches - ENDS:
                    sizes.append(live.stored_bytes())
        if not live.is_right():
            raise AssertionError("the table is wrong after the feed")
        tidy = live.open().compact(sort_by=KEY).bytes_added
    for kind, samples in (("Upserts", upserts), ("Lookups", lookups)):
        first = summarize(f"the first {ENDS}", samples[:ENDS])
        last = summarize("icepin", samples[-ENDS:])
        work = f"{kind} in the last {ENDS} of {batches:,} batches, under maintain"
        yield Comparison(work, last, first, most_times=1.5)
    yield Comparison(
        "Storage during those, with the index and the metadata",
        summarize("icepin", sizes),
        Figure("the live rows in one file", tidy),
        most_times=3,
        unit="bytes",
    )


def run(_: Library, data: Data) -> Iterator[Comparison]:
    yield from compact_small_files(data)
    yield from change_beside_upserts(data)
    yield from feed_with_upkeep(data)
