"""Tables of many real data files, over which the keys are scattered."""

import uuid
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.conversions import to_bytes
from pyiceberg.io.pyarrow import write_file
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.table import Table, WriteTask
from pyiceberg.typedef import Record
from pyiceberg.types import LongType

from bench import orders
from bench.data import Data, IcebergTable

FILES = 1000
KEYS_PER_FILE = 100


def make_table(
    data: Data,
    name: str,
    schema: pa.Schema,
    files: Callable[[Table], Iterator[DataFile]],
    per_commit: int,
) -> IcebergTable:
    def make(folder: Path) -> None:
        with orders.open_catalog(folder) as catalog:
            table = catalog.create_table(orders.NAME, schema)
            waiting = files(table)
            while added := list(islice(waiting, per_commit)):
                with (
                    table.transaction() as change,
                    change.update_snapshot().fast_append() as append,
                ):
                    for file in added:
                        append.append_data_file(file)

    return IcebergTable(data.kept(name, make), orders.NAME)


def split_orders(data: Data) -> IcebergTable:
    """As many rows as `orders`, which PyIceberg has written as 1,000 files in ten commits."""
    rows = data.rows // FILES

    def files(table: Table) -> Iterator[DataFile]:
        for number in range(FILES):
            batches = orders.batch(number * rows, rows).to_batches()
            task = WriteTask(uuid.uuid4(), number, table.schema(), batches)
            yield from write_file(table.io, table.metadata, iter([task]))

    return make_table(data, "split-orders", orders.SCHEMA, files, FILES // 10)


def keys_only(data: Data, count: int) -> IcebergTable:
    """So many files of a few values of `order_id`, each named by its number."""
    schema = pa.schema([pa.field("order_id", pa.int64(), metadata={"PARQUET:field_id": "1"})])

    def files(table: Table) -> Iterator[DataFile]:
        folder = Path(table.location().removeprefix("file://")) / "data"
        folder.mkdir()
        for number in range(count):
            keys, path = (
                orders.order_ids(number * KEYS_PER_FILE, KEYS_PER_FILE),
                folder / f"{number}.parquet",
            )
            pq.write_table(pa.table([keys], schema), path)
            yield DataFile.from_args(
                content=DataFileContent.DATA,
                file_path=f"file://{path}",
                file_format=FileFormat.PARQUET,
                partition=Record(),
                record_count=KEYS_PER_FILE,
                file_size_in_bytes=path.stat().st_size,
                lower_bounds={1: to_bytes(LongType(), min(keys.to_pylist()))},
                upper_bounds={1: to_bytes(LongType(), max(keys.to_pylist()))},
            )

    return make_table(data, f"keys-in-{count}-files", schema, files, FILES)
