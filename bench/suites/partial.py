"""A partial upsert, beside the lookup and the whole upsert that it spares its caller."""

from collections.abc import Iterator

from bench.data import Data
from bench.library import Library
from bench.measure import Comparison, interleave
from bench.scratch import scratch_table
from bench.suites.upsert import FEW, KEY, ROUNDS, changed_rows, contender, open_cold

MOST_TIMES = 2


def run(_: Library, data: Data) -> Iterator[Comparison]:
    with scratch_table(data) as table:
        open_cold(table).create_index("by_id", KEY)
        rows = changed_rows(table, FEW)
        changes = rows.select([KEY, "note"])

        def in_one_step() -> None:
            open_cold(table).upsert(changes, KEY, partial=True)

        def in_two_steps() -> None:
            opened = open_cold(table)
            opened.lookup(changes.select([KEY])).to_arrow()
            opened.upsert(rows, KEY)

        contenders = {
            "icepin": contender(table, rows, in_one_step),
            "A lookup and a whole upsert": contender(table, rows, in_two_steps),
        }
        ours, peer = interleave(contenders, ROUNDS, warm_up=1).values()
        yield Comparison(f"Partial upsert of {FEW:,} keys", ours, peer, most_times=MOST_TIMES)
