"""The tables and the peers' copies of them. Each is made when first asked for, and kept."""

import itertools
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import lance
import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyiceberg.conversions import to_bytes
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.schema import Schema
from pyiceberg.table import Table
from pyiceberg.typedef import Record

import icepin
from bench import THREADS, orders

FULL_ROWS = 20_000_000
ROWS_PER_PLANNED_FILE = 1000
FILES_PER_MANIFEST = 1000
ROWS_PER_SMALL_FILE = 100
INCLUDED = ("customer_id", "quantity")


def local_paths(uris: Sequence[str]) -> list[str]:
    """PyIceberg spells them file:///a, and Spark file:/a."""
    return [uri.removeprefix("file:").removeprefix("//") for uri in uris]


@dataclass
class IcebergTable:
    folder: Path
    name: str

    @property
    def catalog_uri(self) -> str:
        return orders.catalog_uri(self.folder)

    def load(self) -> Table:
        return orders.open_catalog(self.folder).load_table(self.name)

    @cached_property
    def file_uris(self) -> list[str]:
        """As the manifests spell them."""
        return sorted(task.file.file_path for task in self.load().scan().plan_files())

    @cached_property
    def files(self) -> list[str]:
        return local_paths(self.file_uris)

    @cached_property
    def rows(self) -> int:
        return self.load().scan().count()


def write_by_icepin(
    folder: Path, rows: pa.Table | pa.RecordBatchReader, properties: Mapping[str, str] = {}
) -> None:
    """Into a table with the name of `orders`."""
    context = icepin.Context(threads=THREADS, progress=False)
    with orders.open_catalog(folder):
        catalog = icepin.Catalog(
            orders.catalog_uri(folder), properties={"warehouse": str(folder)}, context=context
        )
        catalog.create_table(orders.NAME, rows, properties=properties)


def connect_duckdb(
    path: Path | str = ":memory:", threads: int = THREADS
) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(path, config={"threads": threads})
    connection.execute("SET enable_progress_bar = false; SET parquet_metadata_cache = true")
    return connection


def folder_bytes(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def read_through(*folders: Path) -> None:
    """Brings their files into the page cache, which a few random lookups would not."""
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass


def same_rows(a: pa.Table, b: pa.Table) -> bool:
    """In any order."""
    return sorted(map(repr, a.to_pylist())) == sorted(map(repr, b.to_pylist()))


def sample_rows(
    uris: Sequence[str], count: int, columns: Sequence[str] = orders.SCHEMA.names
) -> pa.Table:
    """Orders drawn afresh from all the files, none twice, with their `_file` and `_pos`."""
    rng, schema = np.random.default_rng(), pa.schema(map(orders.SCHEMA.field, columns))
    files = local_paths(uris)
    starts = np.cumsum([0, *(pq.read_metadata(file).num_rows for file in files)])
    drawn = np.sort(rng.choice(starts[-1], count, replace=False))
    shares = np.split(drawn, np.searchsorted(drawn, starts[1:-1]))
    parts = []
    for uri, file, start, share in zip(uris, files, starts[:-1], shares, strict=True):
        if len(share) > 0:
            part = pq.read_table(file, schema=schema).take(share - start)
            part = part.append_column("_file", pa.repeat(uri, len(share)))
            parts.append(part.append_column("_pos", pa.array(share - start)))
    return pa.concat_tables(parts).take(rng.permutation(count))


def imaginary_file(folder: Path, schema: Schema, number: int) -> DataFile:
    """A data file of orders, with all the metrics that PyIceberg would record."""
    rows = ROWS_PER_PLANNED_FILE
    start = orders.FIRST_TIMESTAMP + 1000 * rows * number
    lower = [number, 0, f"{number:016x}", start, "C00", 0.0, 1, "w0 w1 w10 w100"]
    upper = [2**62 - number, 1_999_999, "f" * 16, start + 1000 * (rows - 1), "C49", 999.99, 19, "x"]
    ids = [field.field_id for field in schema.fields]
    types: list[Any] = [field.field_type for field in schema.fields]

    def encode(bounds: list[Any]) -> dict[int, bytes]:
        return dict(zip(ids, map(to_bytes, types, bounds), strict=True))

    return DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=f"file://{folder}/shop/planned/data/00000-0-{number:036}.parquet",
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=rows,
        file_size_in_bytes=45 * rows + number % 1000,
        column_sizes=dict.fromkeys(ids, 5 * rows),
        value_counts=dict.fromkeys(ids, rows),
        null_value_counts=dict.fromkeys(ids, 0),
        lower_bounds=encode(lower),
        upper_bounds=encode(upper),
        split_offsets=[4],
    )


@dataclass
class Data:
    """Every size follows from the rows of `orders`."""

    root: Path
    rows: int
    build: Path

    def kept(self, name: str, make: Callable[[Path], None]) -> Path:
        """A folder that `make` has filled. One that was left half made is made again."""
        folder = self.root / f"{name}-{self.rows}"
        marker = folder / ".complete"
        if not marker.exists():
            print(f"Making {folder}", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            make(folder)
            marker.touch()
        return folder

    @cached_property
    def orders(self) -> IcebergTable:
        return IcebergTable(
            self.kept("orders", lambda to: orders.write(to, self.rows)), orders.NAME
        )

    @cached_property
    def first_files(self) -> IcebergTable:
        """The first two of the twenty appends of `orders`."""

        def make(folder: Path) -> None:
            parts = itertools.islice(orders.batches(self.rows), 2)
            orders.write_table(folder, orders.NAME, orders.SCHEMA, parts)

        return IcebergTable(self.kept("first-files", make), orders.NAME)

    @cached_property
    def lineitem(self) -> IcebergTable:
        """TPC-H's largest table, at scale 2 beside a full `orders`."""

        def make(folder: Path) -> None:
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                generator = [str(Path(sys.executable).with_name("tpchgen-cli")), "parquet"]
                options = [f"--scale-factor={2 * self.rows / FULL_ROWS:f}", "--tables=lineitem"]
                subprocess.run([*generator, *options, f"--output-dir={scratch}"], check=True)
                source = pq.ParquetFile(f"{scratch}/lineitem.parquet")
                parts = map(pa.table, source.iter_batches(1_000_000))
                orders.write_table(folder, "shop.lineitem", source.schema_arrow, parts)

        return IcebergTable(self.kept("lineitem", make), "shop.lineitem")

    @cached_property
    def single_file(self) -> Path:
        """A quarter as many orders in one Parquet file of 40 row groups."""

        def make(folder: Path) -> None:
            table = pa.concat_tables(orders.batches(self.rows // 4))
            group_rows = -(-len(table) // 40)
            pq.write_table(table, folder / "orders.parquet", group_rows, compression="zstd")

        return self.kept("single-file", make) / "orders.parquet"

    @property
    def small_file_count(self) -> int:
        return 10_000 * self.rows // FULL_ROWS

    @cached_property
    def small_files(self) -> Path:
        """A few orders in each of many files, whose columns come, go, move and widen."""

        def make(folder: Path) -> None:
            table = pa.concat_tables(orders.batches(self.small_file_count * ROWS_PER_SMALL_FILE))
            wide = table.set_column(6, "quantity", table["quantity"].cast(pa.int64()))
            shapes = [table.drop_columns("note"), table, wide.select(wide.column_names[::-1])]
            for number in range(self.small_file_count):
                rows = shapes[number % len(shapes)].slice(
                    number * ROWS_PER_SMALL_FILE, ROWS_PER_SMALL_FILE
                )
                path = folder / f"batch={number // 100}" / f"{number:05}.parquet"
                path.parent.mkdir(exist_ok=True)
                pq.write_table(rows, path, compression="zstd")

        return self.kept("small-files", make)

    @property
    def planned_files(self) -> int:
        return 100_000 * self.rows // FULL_ROWS

    @cached_property
    def planned(self) -> IcebergTable:
        """A table whose many data files exist only in its manifests."""

        def make(folder: Path) -> None:
            table = orders.open_catalog(folder).create_table("shop.planned", orders.SCHEMA)
            numbers = range(self.planned_files)
            for start in numbers[::FILES_PER_MANIFEST]:
                with (
                    table.transaction() as change,
                    change.update_snapshot().fast_append() as append,
                ):
                    for number in numbers[start : start + FILES_PER_MANIFEST]:
                        append.append_data_file(imaginary_file(folder, table.schema(), number))

        return IcebergTable(self.kept("planned", make), "shop.planned")

    @cached_property
    def lance(self) -> Path:
        """A copy of `orders` with a B-tree on order_id."""

        def make(folder: Path) -> None:
            source = ds.dataset(self.orders.files, schema=orders.SCHEMA)
            lance.write_dataset(source, folder).create_scalar_index("order_id", "BTREE")

        return self.kept("lance", make)

    @cached_property
    def duckdb(self) -> Path:
        """A copy of `orders` with an ART index on order_id."""

        def make(folder: Path) -> None:
            with connect_duckdb(folder / "orders.duckdb") as connection:
                connection.read_parquet(self.orders.files).create("orders")
                connection.execute("CREATE INDEX by_id ON orders (order_id)")

        return self.kept("duckdb", make) / "orders.duckdb"

    @cached_property
    def entries(self) -> Path:
        """The entries of an index on order_id, as bench/stores.h describes them."""

        def make(folder: Path) -> None:
            layout = np.dtype(
                [("key", "<i8"), ("file", "<u4"), ("position", "<u4")]
                + [(name, "<i4") for name in INCLUDED]
            )
            parts = []
            for number, file in enumerate(self.orders.files):
                rows = pq.read_table(file, columns=["order_id", *INCLUDED])
                keys = rows["order_id"].to_numpy()

                part = np.empty(len(keys), layout)
                part["key"], part["file"], part["position"] = keys, number, np.arange(len(keys))
                for name in INCLUDED:
                    part[name] = rows[name].to_numpy()
                parts.append(part)
            entries = np.concatenate(parts)
            entries[np.argsort(entries["key"])].tofile(folder / "entries")
            (folder / "files").write_text("".join(f"{uri}\0" for uri in self.orders.file_uris))

        return self.kept("entries", make)

    @cached_property
    def stores(self) -> Path:
        """The same entries in the files `lmdb` and `sqlite`."""

        def make(folder: Path) -> None:
            self.run("load_stores", self.entries, folder)

        return self.kept("stores", make)

    def run(self, program: str, *arguments: object) -> str:
        """What one of the benchmark's C programs prints."""
        command = [self.build / "bench" / program, *arguments]
        return subprocess.check_output([str(part) for part in command], text=True)

    def sample_orders(self, count: int) -> pa.Table:
        return sample_rows(self.orders.file_uris, count)
