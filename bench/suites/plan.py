"""Opening a table of many data files and planning a full scan, with no manifest cached."""

from collections.abc import Iterator

from bench.data import ROWS_PER_PLANNED_FILE, Data
from bench.library import Library
from bench.measure import Comparison, Contender, interleave

ROUNDS = 3  # PyIceberg takes long.
TARGET = 10


def run(library: Library, data: Data) -> Iterator[Comparison]:
    table = data.planned

    def by_icepin(_: int) -> int:
        with library.open(table.name, table.catalog_uri) as opened:
            return opened.plan_and_count()

    def by_pyiceberg(_: int) -> int:
        return sum(task.file.record_count for task in table.load().scan().plan_files())

    def check(_: int, rows: int) -> bool:
        return rows == data.planned_files * ROWS_PER_PLANNED_FILE

    contenders = {
        "icepin": Contender(by_icepin, check),
        "PyIceberg": Contender(by_pyiceberg, check),
    }
    ours, peer = interleave(contenders, ROUNDS, warm_up=1).values()
    yield Comparison(f"Plan a scan of {data.planned_files:,} data files", ours, peer, TARGET)
