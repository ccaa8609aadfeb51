"""A day of a log table: a small commit and a refresh each minute, and then a compaction."""

import json
import math
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from bench import orders
from bench.data import FULL_ROWS, Data, folder_bytes, local_paths, sample_rows
from bench.library import Library, Lookup
from bench.measure import Comparison, Contender, Figure, interleave, summarize
from bench.scratch import ScratchTable, scratch_table
from bench.suites.refresh import is_right, sample_entries

KEY = "trace_id"
KEPT, FRESH = "kept", "fresh"
COMMITS, COMMIT_ROWS = 1440, 5000
COMPACTED_ROWS = 1_000_000
ROW_ROUNDS, ROW_WARM_UP = 500, 200
PROBED_KEYS = 600_000
MOST_WRITTEN, MOST_STORED, MOST_SLOWDOWN = 15, 3, 1.5
PEER = "icepin, a fresh build"


class Upkeep:
    """Refreshes the index, and takes the measure of its folder from outside."""

    def __init__(self, library: Library, table: ScratchTable) -> None:
        self.library, self.table = library, table
        self.folder = table.index_folder(KEPT)
        self.sizes = self.list_sizes()
        self.seconds: list[float] = []
        self.written = 0
        self.peaks: list[tuple[int, int]] = []  # The folder's bytes, and the table's rows.
        self.most_layers, self.worst_uris = 0, table.file_uris

    def list_sizes(self) -> dict[Path, int]:
        return {path: path.stat().st_size for path in self.folder.glob("*/*")}

    def refresh(self) -> None:
        start = time.perf_counter()
        with self.library.open(*self.table.source) as handle:
            handle.refresh_index(KEPT)
            self.seconds.append(time.perf_counter() - start)
        with self.library.open(*self.table.source) as handle:
            layers = handle.describe_index(KEPT).layers
        before, self.sizes = self.sizes, self.list_sizes()
        appeared = sum(size for path, size in self.sizes.items() if path not in before)
        self.written += appeared
        # Until it has committed, a refresh deletes nothing.
        self.peaks.append((sum(before.values()) + appeared, self.table.rows))
        if layers >= self.most_layers:
            self.most_layers, self.worst_uris = layers, self.table.file_uris
            self.keep_moment()

    def keep_moment(self) -> None:
        shutil.rmtree(self.table.folder / "worst", ignore_errors=True)
        shutil.copytree(self.folder, self.table.folder / "worst", copy_function=os.link)
        shutil.copy(self.table.database, self.table.folder / "worst.db")

    def return_to_worst_moment(self) -> None:
        shutil.rmtree(self.folder)
        (self.table.folder / "worst").rename(self.folder)
        (self.table.folder / "worst.db").replace(self.table.database)


def compacted(uris: list[str], rows_per_file: int) -> Iterator[pa.Table]:
    step = COMPACTED_ROWS // rows_per_file
    for start in range(0, len(uris), step):
        yield pq.read_table(local_paths(uris[start : start + step]))


def build_afresh(library: Library, table: ScratchTable) -> int:
    with library.open(*table.source) as handle:
        handle.create_index(FRESH, KEY)
    return folder_bytes(table.index_folder(FRESH))


def compare_bytes(upkeep: Upkeep, per_entry: float, added: int) -> Iterator[Comparison]:
    yield Comparison(
        "Bytes that all those refreshes write",
        Figure("icepin", upkeep.written),
        Figure("The entries added", added * per_entry),
        most_times=MOST_WRITTEN,
        unit="bytes",
    )
    size, rows = max(upkeep.peaks, key=lambda peak: peak[0] / peak[1])
    yield Comparison(
        "The index's folder at its greatest for the table's rows",
        Figure("icepin", size),
        Figure(PEER, rows * per_entry),
        most_times=MOST_STORED,
        unit="bytes",
    )


def time_rows(library: Library, table: ScratchTable, uris: list[str]) -> list[Figure]:
    rows = sample_rows(uris, ROW_WARM_UP + ROW_ROUNDS).select(orders.SCHEMA.names).to_pylist()

    def contender(lookup: Lookup) -> Contender:
        return Contender(
            lambda number: lookup.run(rows[number][KEY]),
            lambda number, found: found.to_pylist() == [rows[number]],
        )

    with ExitStack() as stack:
        contenders = {}
        for name, index in (("icepin", KEPT), (PEER, FRESH)):
            handle = stack.enter_context(library.open(*table.source))
            contenders[name] = contender(stack.enter_context(handle.prepare(index, KEY)))
        return list(interleave(contenders, ROW_ROUNDS, ROW_WARM_UP).values())


def time_probes(data: Data, table: ScratchTable, uris: list[str]) -> list[Figure]:
    entries = sample_rows(uris, min(PROBED_KEYS, data.rows), [KEY])
    path = table.folder / "entries"
    with path.open("w") as file:
        columns = (entries[name].to_pylist() for name in (KEY, "_pos", "_file"))
        file.writelines(f"{key} {at} {uri}\n" for key, at, uri in zip(*columns, strict=True))
    name, catalog_uri = table.source
    printed = data.run("probe_pair", catalog_uri, name, KEY, KEPT, FRESH, path, len(entries))
    pairs = zip(("icepin", PEER), printed.splitlines(), strict=True)
    return [summarize(name, [each * 1e-9 for each in json.loads(line)]) for name, line in pairs]


def run(library: Library, data: Data) -> Iterator[Comparison]:
    scale = math.sqrt(data.rows / FULL_ROWS)
    commits, commit_rows = round(COMMITS * scale), round(COMMIT_ROWS * scale)
    with scratch_table(data) as table:
        with library.open(*table.source) as handle:
            handle.create_index(KEPT, KEY, properties={"icepin.grace-seconds": "0"})
        upkeep, old_files = Upkeep(library, table), len(table.entries)
        for _ in range(commits):
            table.commit([orders.batch(table.rows, commit_rows)])
            upkeep.refresh()
        new_files = table.file_uris[old_files:]
        table.commit(compacted(new_files, commit_rows), replaced=new_files)
        upkeep.refresh()
        if not is_right(library, table, KEPT, sample_entries(table, KEY)):
            raise AssertionError("the index is wrong after the compaction")

        work = f"Refresh on `{KEY}` after each of {commits:,} commits of {commit_rows:,} rows"
        yield Comparison(f"{work}, and a compaction", summarize("icepin", upkeep.seconds))
        per_entry = build_afresh(library, table) / table.rows
        yield from compare_bytes(upkeep, per_entry, commits * commit_rows)

        shutil.rmtree(table.index_folder(FRESH))
        upkeep.return_to_worst_moment()
        build_afresh(library, table)
        moment = f"across {upkeep.most_layers} layers, the most that there were"
        for work, (ours, peer) in {
            f"Whole row by `{KEY}`": time_rows(library, table, upkeep.worst_uris),
            "Key to file and position, C, one thread": time_probes(data, table, upkeep.worst_uris),
        }.items():
            yield Comparison(f"{work}, {moment}", ours, peer, most_times=MOST_SLOWDOWN)
