"""Keys that share a long prefix beside short ones, and the paths in an index on many files."""

import random
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import icepin
from bench import orders
from bench.data import Data, IcebergTable, folder_bytes
from bench.library import Library
from bench.many_files import KEYS_PER_FILE
from bench.measure import Comparison, Contender, Figure, interleave
from bench.serving import ROWS_PATH, ask, serve

INDEX = "bench_keys"
ROUNDS = 300
AS_FOR_SHORT_KEYS = 2
ROWS_PER_FILE = 200  # Of `orders`, for each of the many files.
PATH_BYTES = 130


@dataclass(frozen=True)
class Urls:
    """Each is the prefix of one of the sites, and then a scattered number."""

    count: int
    prefix_bytes: int
    sites: int = 1

    def rows(self, start: int, count: int) -> pa.Table:
        ids = orders.order_ids(start, count)
        prefixes = pa.array(
            f"https://{site}.example/".ljust(self.prefix_bytes, "a")[: self.prefix_bytes]
            for site in range(self.sites)
        )
        digits = pc.utf8_lpad(ids.cast(pa.string()), 19, "0")
        urls = pc.binary_join_element_wise(prefixes.take(ids.to_numpy() % self.sites), digits, "")
        return pa.table({"url": urls, "id": ids})

    def table(self, data: Data) -> IcebergTable:
        def make(folder: Path) -> None:
            half = self.count // 2
            parts = (self.rows(start, half) for start in (0, half))
            orders.write_table(folder, orders.NAME, self.rows(0, 1).schema, parts)

        name = f"urls-{self.count}-{self.prefix_bytes}-{self.sites}"
        return IcebergTable(data.kept(name, make), orders.NAME)


def rebuild(library: Library, table: IcebergTable, key: str, *included: str) -> Path:
    with library.open(table.name, table.catalog_uri) as opened:
        opened.drop_index(INDEX)
        opened.create_index(INDEX, key, included)
        return opened.describe_index(INDEX).folder


class Searches:
    """The ways to ask one table for some of its rows."""

    def __init__(self, library: Library, data: Data, urls: Urls, stack: ExitStack) -> None:
        self.library, self.table = library, urls.table(data)
        rebuild(library, self.table, "url", "id")
        numbers = random.choices(range(urls.count // 2 * 2), k=ROUNDS + 1)
        self.rows = [urls.rows(number, 1).to_pylist()[0] for number in numbers]
        opened = stack.enter_context(library.open(self.table.name, self.table.catalog_uri))
        self.prepared = stack.enter_context(opened.prepare(INDEX, "url", ["id"]))
        address = stack.enter_context(serve(self.table.catalog_uri))
        self.link = stack.enter_context(closing(HTTPConnection(address)))

    def cold_bytes(self, condition: Callable[[str], str]) -> int:
        with self.library.open(self.table.name, self.table.catalog_uri) as table:
            found, size = table.select(condition(self.rows[0]["url"]), ["id"])
        assert found["id"].to_pylist() == [self.rows[0]["id"]]
        return size

    def look_up(self) -> Contender:
        for row in self.rows:
            self.prepared.run(row["url"])
        return Contender(
            lambda number: self.prepared.run(self.rows[number]["url"]),
            lambda number, found: found["id"].to_pylist() == [self.rows[number]["id"]],
        )

    def post(self) -> Contender:
        bodies = [{"keys": [{"url": row["url"]}], "columns": ["id"]} for row in self.rows]
        return Contender(
            lambda number: ask(self.link, ROWS_PATH, bodies[number]),
            lambda number, found: found["rows"] == [{"id": str(self.rows[number]["id"])}],
        )


CONDITIONS: dict[str, Callable[[str], str]] = {
    "one key": lambda url: f"url = '{url}'",
    "LIKE 'prefix%'": lambda url: f"url LIKE '{url[:-2]}%'",
}


def beside_short_keys(library: Library, data: Data, urls: Urls) -> Iterator[Comparison]:
    subject = f"{urls.count:,} URLs that share {urls.prefix_bytes:,} bytes"
    subject += f" within each of {urls.sites} sites" if urls.sites > 1 else ""
    with ExitStack() as stack:
        both = {
            name: Searches(library, data, each, stack)
            for name, each in (("icepin", urls), ("Without the prefix", Urls(urls.count, 0)))
        }
        for wanted, condition in CONDITIONS.items():
            ours, peer = (Figure(name, it.cold_bytes(condition)) for name, it in both.items())
            work = f"Bytes read for {wanted}, cold, among {subject}"
            yield Comparison(work, ours, peer, most_times=AS_FOR_SHORT_KEYS, unit="bytes")
        for work, way in (("A warm lookup", Searches.look_up), ("A POST", Searches.post)):
            contenders = {name: way(searches) for name, searches in both.items()}
            ours, peer = interleave(contenders, ROUNDS, warm_up=1).values()
            yield Comparison(f"{work} among {subject}", ours, peer, most_times=AS_FOR_SHORT_KEYS)


def scattered_files(data: Data, count: int) -> IcebergTable:
    """Each has a UUID of its own in its path."""

    def make(folder: Path) -> None:
        files = folder / "data"
        files.mkdir()
        for number in range(count):
            name = f"-{number:05}-0-{uuid.uuid4()}.parquet"
            keys = orders.order_ids(number * KEYS_PER_FILE, KEYS_PER_FILE)
            path = files / name.rjust(PATH_BYTES - len(f"file://{files}/"), "0")
            pq.write_table(pa.table({"order_id": keys}), path, use_dictionary=False)
        orders.open_catalog(folder).close()
        catalog = icepin.Catalog(orders.catalog_uri(folder))
        catalog.import_table(orders.NAME, files, location=folder / "table")

    return IcebergTable(data.kept(f"scattered-in-{count}-files", make), orders.NAME)


def path_bytes(file: Path) -> int:
    """A leaf's dictionary with the numbers of its files, or the coverage file's whole column."""
    footer = pq.read_metadata(file)
    size = len(footer.metadata.get(b"icepin.file-numbers", b""))
    for group in map(footer.row_group, range(footer.num_row_groups)):
        chunk = group.column(footer.schema.names.index("file_path"))
        size += (
            chunk.data_page_offset - chunk.dictionary_page_offset
            if chunk.has_dictionary_page
            else chunk.total_compressed_size
        )
    return int(size)


def share_of_paths(library: Library, data: Data) -> Comparison:
    count = data.rows // ROWS_PER_FILE
    table = scattered_files(data, count)
    folder = rebuild(library, table, "order_id")
    with library.open(table.name, table.catalog_uri) as opened:
        for row in random.sample(range(count * KEYS_PER_FILE), 5):
            key = orders.order_ids(row, 1)[0].as_py()
            found, _ = opened.select(f"order_id = {key}", ["_file"], index=INDEX)
            [path] = found["_file"].to_pylist()
            assert f"-{row // KEYS_PER_FILE:05}-0-" in path
    files = [*folder.rglob("leaf-*.parquet"), *folder.rglob("coverage-*.parquet")]
    return Comparison(
        f"Paths in an index on {count:,} files of {KEYS_PER_FILE} scattered keys",
        Figure("icepin", sum(map(path_bytes, files))),
        Figure("The whole index", folder_bytes(folder)),
        least_ratio=5,
        unit="bytes",
    )


def run(library: Library, data: Data) -> Iterator[Comparison]:
    many, few = data.rows // 20, data.rows // 200
    for urls in (Urls(many, 64), Urls(many, 200), Urls(many, 200, sites=5), Urls(few, 5000)):
        yield from beside_short_keys(library, data, urls)
    yield share_of_paths(library, data)
