"""Building an index from an empty cache, and the bytes that it takes for each entry."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bench import THREADS
from bench.data import Data, IcebergTable, connect_duckdb, folder_bytes, local_paths, same_rows
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, against_fastest, interleave
from bench.suites import index_name

ROUNDS = 3
CHECKED_KEYS = 200
TARGETS = {"order_id": 3, "trace_id": 2}
MOST_BYTES_PER_ENTRY = 12.5
BY_DUCKDB = "DuckDB sorting to Parquet"


def ours(library: Library, indexed: IcebergTable, entries: pa.Table) -> Contender:
    """`entries` are all those of some keys: the key, `_file` and `_pos`."""
    key = entries.column_names[0]
    name, source = index_name(key), (indexed.name, indexed.catalog_uri)

    def before() -> None:
        with library.open(*source) as table:
            table.drop_index(name)

    def run(_: int) -> None:
        with library.open(*source) as table:
            table.create_index(name, key)

    def check(_: int, __: None) -> bool:
        with library.open(*source) as table, table.prepare(name, key, entries.column_names) as find:
            found = all(
                same_rows(find.run(value), entries.filter(pc.field(key) == value))
                for value in entries[key].unique().to_pylist()
            )
            return found and table.describe_index(name).entries == indexed.rows

    return Contender(run, check, before)


def duckdb_sort(
    uris: list[str], rows: int, entries: pa.Table, path: Path, threads: int = THREADS
) -> Contender:
    key, files = entries.column_names[0], local_paths(uris)
    scheme = uris[0].removesuffix(files[0])

    def run(_: int) -> None:
        with connect_duckdb(threads=threads) as connection:
            connection.execute(
                f"""COPY (SELECT {key}, '{scheme}' || filename AS _file, file_row_number AS _pos
                          FROM read_parquet(?, filename = true, file_row_number = true)
                          ORDER BY {key}) TO '{path}'""",
                [files],
            )

    def check(_: int, __: None) -> bool:
        keys = pq.read_table(path, columns=[key])[key]
        found = pq.read_table(path, filters=pc.field(key).isin(entries[key]))
        is_unique = len(entries[key].unique()) == len(entries)
        ascending = pc.all((pc.less if is_unique else pc.less_equal)(keys[:-1], keys[1:])).as_py()
        return len(keys) == rows and ascending and same_rows(found, entries)

    return Contender(run, check, lambda: path.unlink(missing_ok=True))


def lance_btree(data: Data, key: str, entries: pa.Table, folder: Path) -> Contender:
    def before() -> None:
        shutil.rmtree(folder, ignore_errors=True)
        lance.write_dataset(lance.dataset(data.lance).scanner([key]).to_reader(), folder)

    def run(_: int) -> None:
        lance.dataset(folder).create_scalar_index(key, "BTREE")

    def check(_: int, __: None) -> bool:
        keys = sorted(entries[key].to_pylist())
        scanner = lance.dataset(folder).scanner(filter=f"{key} IN {tuple(keys)}")
        found = sorted(scanner.to_table()[key].to_pylist())
        return found == keys and "ScalarIndexQuery" in scanner.explain_plan()

    return Contender(run, check, before)


def compare_sizes(library: Library, data: Data, key: str, copy: Path) -> Iterator[Comparison]:
    def per_entry(name: str, size: int) -> Figure:
        return Figure(name, size / data.rows)

    with library.open(data.orders.name, data.orders.catalog_uri) as table:
        size = per_entry("icepin", folder_bytes(table.describe_index(index_name(key)).folder))
    work = f"Index size per entry, `{key}`"
    peers = [per_entry("Lance B-tree", folder_bytes(copy / "_indices"))]
    if key == "order_id":
        yield Comparison(work, size, most=MOST_BYTES_PER_ENTRY, unit="bytes")
        for name in ("LMDB", "SQLite"):
            peers.append(per_entry(name, (data.stores / name.lower()).stat().st_size))
    for peer in peers:
        yield Comparison(work, size, peer, 1 if key == "trace_id" else None, unit="bytes")


def run(library: Library, data: Data) -> Iterator[Comparison]:
    sample = data.sample_orders(CHECKED_KEYS)
    for key, target in TARGETS.items():
        entries = sample.select([key, "_file", "_pos"])
        with tempfile.TemporaryDirectory(dir=data.root) as scratch:
            sorted_file, copy = Path(scratch, "sorted.parquet"), Path(scratch, "lance")
            contenders = {
                "icepin": ours(library, data.orders, entries),
                BY_DUCKDB: duckdb_sort(data.orders.file_uris, data.rows, entries, sorted_file),
                "Lance B-tree": lance_btree(data, key, entries, copy),
            }
            our_figure, *peers = interleave(contenders, ROUNDS, warm_up=0).values()
            yield from against_fastest(f"Build on `{key}`", our_figure, peers, target)
            yield from compare_sizes(library, data, key, copy)
