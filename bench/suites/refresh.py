"""Catching up with a 1% append, the merge by itself, and a build in little memory."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bench import THREADS, orders
from bench.data import Data, connect_duckdb, sample_rows
from bench.library import Library, Outcome
from bench.measure import Comparison, Contender, Figure, interleave, summarize
from bench.scratch import ScratchTable, scratch_table
from bench.suites.build import duckdb_sort

ROUNDS = 7
CHECKED_KEYS = 200
# How many times faster than a full build each refresh must be.
TARGETS = {
    "order_id": {Outcome.FOLDED: 2, Outcome.LAYERED: 20},
    "trace_id": {Outcome.LAYERED: 20},
    "ts": {Outcome.FOLDED: 20},
}
RUNS = 8
MOST_SECONDS_PER_MERGED_ENTRY = 50e-9
LAYERS_STAY_APART = {"icepin.layer-ratio": "0", "icepin.fold-percent": "100"}
MEMORY = "128M"
MOST_RESIDENT_BYTES = 192e6


def sample_entries(table: ScratchTable, key: str) -> pa.Table:
    """From all over the table, and as many again from its newest file."""
    everywhere = sample_rows(table.file_uris, CHECKED_KEYS, [key])
    newest = sample_rows(table.file_uris[-1:], min(CHECKED_KEYS, table.rows // 200), [key])
    return pa.concat_tables([everywhere, newest])


def is_right(library: Library, table: ScratchTable, name: str, entries: pa.Table) -> bool:
    """The index has an entry for each row of the table, and finds these."""
    key = entries.column_names[0]
    with (
        library.open(*table.source) as handle,
        handle.prepare(name, key, entries.column_names) as find,
    ):
        found = all(find.run(each[key]).to_pylist() == [each] for each in entries.to_pylist())
        return found and handle.describe_index(name).entries == table.rows


def drop(library: Library, table: ScratchTable, name: str) -> None:
    with library.open(*table.source) as handle:
        handle.drop_index(name)


def full_build(library: Library, table: ScratchTable, entries: pa.Table) -> Contender:
    def run(_: int) -> None:
        with library.open(*table.source) as handle:
            handle.create_index("full", entries.column_names[0])

    return Contender(
        run,
        lambda *_: is_right(library, table, "full", entries),
        lambda: drop(library, table, "full"),
    )


def refresh(
    library: Library,
    table: ScratchTable,
    entries: pa.Table,
    outcome: Outcome,
    versions: Sequence[str],
    properties: Mapping[str, str] = {},
    threads: int = THREADS,
) -> Contender:
    """From an index snapshot of the first of `versions`, and a layer for each of the others."""
    name = outcome.name.lower()

    def before() -> None:
        table.point_to(versions[0])
        with library.open(*table.source) as handle:
            handle.drop_index(name)
            handle.create_index(name, entries.column_names[0], properties=properties)
        for count, version in enumerate(versions[1:], 1):
            table.point_to(version)
            with library.open(*table.source) as handle:
                handle.refresh_index(name)
                if handle.describe_index(name).layers != count:
                    raise AssertionError(f"{count} refreshes did not leave as many layers")
        table.point_to(table.version)

    def run(_: int) -> Outcome:
        with library.open(*table.source, threads=threads) as handle:
            return handle.refresh_index(name, "fold" if outcome == Outcome.FOLDED else "automatic")

    def check(_: int, answer: Outcome) -> bool:
        return answer == outcome and is_right(library, table, name, entries)

    return Contender(run, check, before)


def compare_refreshes(library: Library, data: Data) -> Iterator[Comparison]:
    for key, targets in TARGETS.items():
        with scratch_table(data) as table:
            start = [table.version]
            table.commit([orders.batch(data.rows, data.rows // 100)])
            entries = sample_entries(table, key)
            contenders = {"icepin, a full build": full_build(library, table, entries)}
            contenders |= {o.name: refresh(library, table, entries, o, start) for o in targets}
            build, *figures = interleave(contenders, ROUNDS, warm_up=0).values()
        for (outcome, target), figure in zip(targets.items(), figures, strict=True):
            how = "folded" if outcome == Outcome.FOLDED else "as a layer"
            yield Comparison(f"Refresh on `{key}` after a 1% append, {how}", figure, build, target)


def per_entry(work: str, data: Data, *figures: Figure, most: float | None = None) -> Comparison:
    ours, peer = (Figure(each.name, each.value / data.rows, runs=each.runs) for each in figures)
    rate = f"{1e-6 / ours.value:.1f} million a second"
    return Comparison(f"{work}, one thread, per entry ({rate})", ours, peer, most=most)


def compare_merge(data: Data) -> Iterator[Comparison]:
    """From memory to memory. Our program checks each entry, and times itself."""
    entries = pa.table({"key": orders.order_ids(0, data.rows), "entry": np.arange(data.rows)})
    ours: list[float] = []
    with connect_duckdb(threads=1) as connection:
        connection.from_arrow(entries).create("entries")

        def merge(_: int) -> None:
            ours.append(float(data.run("merge", RUNS, data.rows)))

        def is_sorted(_: int, answer: pa.Table) -> bool:
            keys = answer["key"].to_numpy()
            return len(keys) == data.rows and bool((keys[:-1] < keys[1:]).all())

        contenders = {
            "icepin": Contender(merge, lambda *_: True),
            "DuckDB sorting them": Contender(
                lambda _: connection.sql("FROM entries ORDER BY key").to_arrow_table(), is_sorted
            ),
        }
        _, peer = interleave(contenders, ROUNDS, warm_up=0).values()
    work, figure = f"Merge of {RUNS} runs of `order_id`", summarize("icepin", ours)
    yield per_entry(work, data, figure, peer, most=MOST_SECONDS_PER_MERGED_ENTRY)


def compare_fold_of_layers(library: Library, data: Data) -> Iterator[Comparison]:
    """The same merge with all around it: reading the runs, and writing and syncing the leaves."""
    keys = pq.read_table(data.orders.files, columns=["order_id"])
    size = -(-data.rows // RUNS)
    with scratch_table(data, is_empty=True) as table:
        versions = [table.commit([keys.slice(size * number, size)]) for number in range(RUNS)]
        entries = sample_rows(table.file_uris, CHECKED_KEYS, ["order_id"])
        contenders = {
            "icepin": refresh(
                library, table, entries, Outcome.FOLDED, versions, LAYERS_STAY_APART, threads=1
            ),
            "DuckDB sorting to Parquet": duckdb_sort(
                table.file_uris, data.rows, entries, table.folder / "sorted.parquet", threads=1
            ),
        }
        figures = interleave(contenders, ROUNDS, warm_up=0).values()
    yield per_entry(f"The same as a fold of {RUNS - 1} layers, from disk to disk", data, *figures)


def compare_bounded_build(library: Library, data: Data) -> Iterator[Comparison]:
    peaks: dict[str, list[int]] = {}
    with scratch_table(data) as table:
        entries = sample_entries(table, "trace_id")

        def command(name: str, *options: str) -> Contender:
            table_name, catalog_uri = table.source
            words = ["index", "create", table_name, name, "--key=trace_id", *options]
            words += [f"--catalog={catalog_uri}", f"--threads={THREADS}"]

            def check(_: int, printed: str) -> bool:
                peaks.setdefault(name, []).append(int(printed.split()[-1]))
                return is_right(library, table, name, entries)

            return Contender(
                lambda _: data.run("peak", data.build / "icepin", *words),
                check,
                lambda: drop(library, table, name),
            )

        contenders = {
            "icepin": command("bounded", f"--memory={MEMORY}"),
            "icepin without `--memory`": command("unbounded"),
        }
        ours, peer = interleave(contenders, ROUNDS, warm_up=0).values()
    work = f"Build on `trace_id` by the command, `--memory {MEMORY}`"
    yield Comparison(work, ours, peer)
    yield Comparison(
        "The same: peak resident memory",
        Figure(ours.name, max(peaks["bounded"]), runs=ROUNDS),
        Figure(peer.name, max(peaks["unbounded"]), runs=ROUNDS),
        most=MOST_RESIDENT_BYTES,
        unit="bytes",
    )


def run(library: Library, data: Data) -> Iterator[Comparison]:
    yield from compare_refreshes(library, data)
    yield from compare_merge(data)
    yield from compare_fold_of_layers(library, data)
    yield from compare_bounded_build(library, data)
