"""From a key to its file and position, in C on one thread. bench/probe.c does the measuring."""

import json
from collections.abc import Iterator

from bench.data import INCLUDED, Data
from bench.library import Library
from bench.measure import Comparison, summarize
from bench.suites import rebuild_index, temporary_index

WORK = {
    "single": "Key to file and position, C, one thread",
    "batch": "The same in batches of 10,000, per key",
    "covered": "Key to two included columns, C, one thread",
    "cold open": "From an empty icepin cache: open the table, prepare, find one key",
    "cold keys": "From an empty icepin cache: each of the next 1,000 keys",
}
TARGETS = {("single", "LMDB"): 1, ("batch", "LMDB"): 3, ("covered", "SQLite"): 1.5}


def run(library: Library, data: Data) -> Iterator[Comparison]:
    index = rebuild_index(library, data, "order_id")
    table = data.orders
    with temporary_index(library, data, "bench_covering", "order_id", INCLUDED) as covering:
        folders = data.entries, data.stores
        printed = data.run("probe", table.catalog_uri, table.name, index, covering, *folders)
    samples: dict[str, dict[str, list[float]]] = {mode: {} for mode in WORK}
    for line in map(json.loads, printed.splitlines()):
        seconds = (each * 1e-9 for each in line["nanoseconds"])
        samples[line["mode"]].setdefault(line["name"], []).extend(seconds)
    for mode, work in WORK.items():
        ours, *peers = (summarize(*each) for each in samples[mode].items())
        if not peers:
            yield Comparison(work, ours)
        for peer in peers:
            yield Comparison(work, ours, peer, TARGETS.get((mode, peer.name.split()[0])))
