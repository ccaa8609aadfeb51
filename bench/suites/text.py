"""Loading CSV and JSON Lines into a new table, beside DuckDB copying them to zstd Parquet."""

import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from bench import THREADS, orders
from bench.data import Data, connect_duckdb
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, interleave

ROUNDS = 3
MOST_BYTES = 512_000_000
# Each makes about 1 GB of a full `orders`.
ROW_SHARES = {"csv": 0.44, "jsonl": 0.24}
LEAST_RATIOS = {"csv": 1, "jsonl": 0.5}
TITLES = {"csv": "CSV", "jsonl": "JSON Lines"}
DIGEST = "SELECT count(*), sum(hash(order_id, trace_id, ts::TIMESTAMP, amount, note)) FROM "


def text_file(data: Data, extension: str) -> Path:
    """DuckDB writes it."""

    def make(folder: Path) -> None:
        parts = orders.batches(round(data.rows * ROW_SHARES[extension]))
        batches = (batch for part in parts for batch in part.to_batches())
        with connect_duckdb() as connection:
            connection.register("rows", pa.RecordBatchReader.from_batches(orders.SCHEMA, batches))
            connection.execute(f"COPY rows TO '{folder}/orders.{extension}'")

    return data.kept(f"text-{extension}", make) / f"orders.{extension}"


def digest(files: Path) -> object:
    with connect_duckdb() as connection:
        return connection.execute(f"{DIGEST} '{files}'").fetchall()


def compare(data: Data, extension: str, out: Path) -> Iterator[Comparison]:
    source = text_file(data, extension)
    expected, peaks = digest(source), list[int]()

    def clear() -> None:
        shutil.rmtree(out, ignore_errors=True)
        out.mkdir()

    def by_icepin(_: int) -> None:
        command = [data.build / "bench" / "peak", data.build / "icepin", "table", "create"]
        options = [f"--catalog={orders.catalog_uri(out)}", f"--warehouse={out}"]
        arguments = [orders.NAME, f"--from={source}", f"--threads={THREADS}", *options]
        result = subprocess.run([*map(str, command), *arguments], check=True, capture_output=True)
        peaks.append(int(result.stdout))

    def by_duckdb(_: int) -> None:
        with connect_duckdb() as connection:
            connection.execute(f"COPY (FROM '{source}') TO '{out}/rows.parquet' (COMPRESSION zstd)")

    def check(_: int, __: None) -> bool:
        return digest(out / "**" / "*.parquet") == expected

    contenders = {
        "icepin": Contender(by_icepin, check, clear),
        "DuckDB, to zstd Parquet": Contender(by_duckdb, check, clear),
    }
    ours, peer = interleave(contenders, ROUNDS, warm_up=1).values()
    work = f"Load {source.stat().st_size / 1e6:,.0f} MB of {TITLES[extension]} into a new table"
    yield Comparison(work, ours, peer, LEAST_RATIOS[extension])
    yield Comparison("Its peak memory", Figure("icepin", max(peaks)), most=MOST_BYTES, unit="bytes")


def run(_library: Library, data: Data) -> Iterator[Comparison]:
    data.root.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=data.root) as folder:
        for extension in ROW_SHARES:
            yield from compare(data, extension, Path(folder) / "out")
