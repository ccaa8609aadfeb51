"""From a key to its file and position, in C on one thread. bench/probe.c does the measuring."""

import json
from collections.abc import Iterator

from bench.data import Data
from bench.library import Library
from bench.measure import Comparison, summarize
from bench.suites import rebuild_index

WORK = {
    "single": "Key to file and position, C, one thread",
    "batch": "The same in batches of 10,000, per key",
    "cold open": "From an empty icepin cache: open the table, prepare, find one key",
    "cold keys": "From an empty icepin cache: each of the next 1,000 keys",
}
TARGETS_AGAINST_LMDB = {"single": 1, "batch": 3}


def run(library: Library, data: Data) -> Iterator[Comparison]:
    index = rebuild_index(library, data, "order_id")
    table = data.orders
    printed = data.run("probe", table.catalog_uri, table.name, index, data.entries, data.stores)
    samples: dict[str, dict[str, list[float]]] = {mode: {} for mode in WORK}
    for line in map(json.loads, printed.splitlines()):
        seconds = (each * 1e-9 for each in line["nanoseconds"])
        samples[line["mode"]].setdefault(line["name"], []).extend(seconds)
    for mode, work in WORK.items():
        ours, *peers = (summarize(*each) for each in samples[mode].items())
        if not peers:
            yield Comparison(work, ours)
        for peer in peers:
            target = TARGETS_AGAINST_LMDB[mode] if peer.name.startswith("LMDB") else None
            yield Comparison(work, ours, peer, target)
