"""`make demo`: four queries of a table that PyIceberg wrote, each with an index and without."""

import argparse
import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog

import icepin
from bench import orders
from bench.measure import Contender, interleave
from bench.report import amount
from bench.serving import serve
from scripts import reviews

ROUNDS = 19  # And one to warm up.
COLUMNS = ("review_id", "text")
LINE = "{:<34}{:>18}{:>21}{:>7}  {}"

# Takes the number of the round, and whether to scan. Gives the rows, and the data files read.
Query = Callable[[int, bool], tuple[pa.Table, int]]


@contextmanager
def step(what: str) -> Iterator[None]:
    print(f"{what} ...", end=" ", flush=True)
    start = time.perf_counter()
    yield
    print(f"{time.perf_counter() - start:.1f} s")


def compare(title: str, query: Query) -> None:
    """Prints the median times, and how many of the scan's rows came through the index too."""
    found: dict[str, set[tuple[int, str]]] = {"index": set(), "scan": set()}
    files: dict[str, int] = {}

    def contender(way: str) -> Contender:
        def note(number: int, answer: tuple[pa.Table, int]) -> bool:
            rows, files[way] = answer
            found[way] |= {(number, key) for key in rows["review_id"].to_pylist()}
            return len(rows) > 0

        return Contender(lambda number: query(number, way == "scan"), note)

    times = interleave({way: contender(way) for way in found}, ROUNDS, warm_up=1)
    cells = [
        f"{amount(times[way].value, 'seconds')}, {files[way]} file{'s' * (files[way] != 1)}"
        for way in found
    ]
    gain = f"{times['scan'].value / times['index'].value:,.0f}x"
    agreement = f"{len(found['index'] & found['scan'])} of {len(found['scan'])}"
    print(LINE.format(title, *cells, gain, agreement), flush=True)


def fetch(result: icepin.Result) -> tuple[pa.Table, int]:
    """A search by scan opens the files of the best rows again, and the stats count both times."""
    return result.to_arrow(), min(result.stats.data_files_read, reviews.FILES)


def ask_icepin(table: icepin.Table, filters: list[str]) -> None:
    unseen = reviews.batch(reviews.FILES, len(filters)).to_pylist()

    def by_key(number: int, scans: bool) -> tuple[pa.Table, int]:
        return fetch(table.scan(COLUMNS, where=filters[number], no_index=scans))

    def by_word(number: int, scans: bool) -> tuple[pa.Table, int]:
        word = reviews.WORDS[100 + number].as_py()
        return fetch(table.search("text", text=word, columns=COLUMNS, no_index=scans))

    def by_vector(number: int, scans: bool) -> tuple[pa.Table, int]:
        near = unseen[number]["embedding"]
        return fetch(table.search("embedding", near=near, columns=COLUMNS, exact=scans))

    compare("One row by its key", by_key)
    compare("The 10 best rows for a word", by_word)
    compare("The 10 nearest embeddings", by_vector)


def ask_pyiceberg(address: str, filters: list[str]) -> None:
    """PyIceberg reads the files itself. It only asks the server which ones."""
    settings: list[dict[str, str]] = [{}, {"scan-planning-mode": "client"}]
    tables = [
        RestCatalog("lake", uri=f"http://{address}", **more).load_table(reviews.NAME)
        for more in settings
    ]
    files = [len(list(table.scan(filters[0]).plan_files())) for table in tables]

    def by_key(number: int, scans: bool) -> tuple[pa.Table, int]:
        return tables[scans].scan(filters[number], COLUMNS).to_arrow(), files[scans]

    compare("Stock PyIceberg via icepin serve", by_key)


def main() -> None:
    parser = argparse.ArgumentParser("python -m scripts.demo", description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--build", type=Path, default=Path("build"), help="gets the folder demo")
    arguments = parser.parse_args()
    rows, folder = arguments.rows, arguments.build / "demo"
    catalog = orders.catalog_uri(folder)
    os.environ.pop("ICEPIN_INDEX_ROOT", None)
    shutil.rmtree(folder, ignore_errors=True)

    with step(f"PyIceberg writes {rows:,} made-up reviews, in {reviews.FILES} files"):
        reviews.write(folder, rows)
    table = icepin.open(reviews.NAME, catalog=catalog)
    with step("icepin indexes their keys, words and embeddings"):
        table.create_index("by_id", "review_id")
        table.create_index("by_word", "text", type="term")
        table.create_index("by_meaning", "embedding", type="vector")

    keys = [reviews.batch(number, 1)["review_id"][0].as_py() for number in range(ROUNDS + 1)]
    filters = [f"review_id = '{key}'" for key in keys]
    print("\n" + LINE.format("", "With the index", "With a scan", "Gain", "Same rows"))
    ask_icepin(table, filters)
    with serve(catalog) as address:
        ask_pyiceberg(address, filters)

    print(f"\nTimes are medians of {ROUNDS} queries. Only the nearest embeddings are approximate.")
    print("To try your own:")
    print(f"  export ICEPIN_CATALOG={catalog}")
    print(f"  build/icepin lookup {reviews.NAME} review_id={keys[0]} --columns text")


if __name__ == "__main__":
    main()
