"""TERM indexes on real text, beside Tantivy, Lance and DuckDB.

No engine stores positions, stems words or drops stop words. A query is three words of one passage,
so common words come as often as they do in text.
"""

import random
import re
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import tantivy
from pyiceberg.catalog.sql import SqlCatalog

import icepin
from bench import THREADS, orders, passages
from bench.data import Data, IcebergTable, connect_duckdb, folder_bytes, read_through
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, against_fastest, interleave
from tests.interop.stores import STORES
from tests.interop.stores.proxy import proxy, round_trips

WORDS, NGRAMS = "bench_words", "bench_ngrams"
TOP, QUERIES, SCANNED_QUERIES, RARE_QUERIES, BUILDS = 10, 300, 3, 20, 3
MOST_RARE_ROWS = 5
TANTIVY_HEAP = 2_000_000_000
REMOTE_PASSAGES = 200_000
PLACES = ["_file", "_pos", "_score"]


def build_tantivy(folder: Path, texts: pa.ChunkedArray) -> None:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("body", index_option="freq")
    folder.mkdir()
    writer = tantivy.Index(schema.build(), str(folder)).writer(TANTIVY_HEAP, THREADS)
    for chunk in texts.chunks:
        for text in chunk.to_pylist():
            document = tantivy.Document()
            document.add_text("body", text)
            writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()


def build_lance(dataset: lance.LanceDataset) -> None:
    plain = {"stem": False, "remove_stop_words": False, "ascii_folding": False}
    dataset.create_scalar_index("body", "INVERTED", with_position=False, **plain)  # type: ignore[arg-type]


def drop(table: icepin.Table, name: str) -> None:
    if any(index.name == name for index in table.list_indexes()):
        table.drop_index(name)


def column_bytes(source: IcebergTable) -> int:
    footers = [pq.read_metadata(path) for path in source.files]
    place = passages.SCHEMA.get_field_index("body")
    groups = (footer.row_group(n) for footer in footers for n in range(footer.num_row_groups))
    return sum(group.column(place).total_compressed_size for group in groups)


def compare_builds(
    table: icepin.Table, source: IcebergTable, rows: pa.Table, folder: Path
) -> Iterator[Comparison]:
    """Tantivy is handed text that is in memory, and the others read theirs from files."""
    dataset = lance.write_dataset(rows, folder / "lance")
    theirs = folder / "tantivy"
    contenders = {
        "icepin": Contender(
            lambda _: table.create_index(WORDS, "body", type="term"),
            lambda _, info: info.covered_rows == len(rows),
            partial(drop, table, WORDS),
        ),
        "Tantivy": Contender(
            lambda _: build_tantivy(theirs, rows["body"]),
            lambda *_: tantivy.Index.open(str(theirs)).searcher().num_docs == len(rows),
            lambda: shutil.rmtree(theirs, ignore_errors=True),
        ),
        "Lance": Contender(
            lambda _: build_lance(dataset),
            lambda *_: dataset.has_index,
            lambda: shutil.rmtree(folder / "lance" / "_indices", ignore_errors=True),
        ),
    }
    ours, *peers = interleave(contenders, BUILDS, warm_up=0).values()
    text = pc.sum(pc.binary_length(rows["body"])).as_py()
    work = f"Build a word index of {len(rows):,} passages, {text / 1e6:,.0f} MB"
    yield from against_fastest(work, ours, peers, 1)
    sizes = [
        Figure("Tantivy", folder_bytes(theirs)),
        Figure("Lance", folder_bytes(folder / "lance" / "_indices")),
    ]
    for size, target in zip(sizes, (1, None), strict=True):
        own = Figure("icepin", table.index(WORDS).bytes)
        yield Comparison("Its size", own, size, target, unit="bytes")
    drop(table, NGRAMS)
    start = time.perf_counter()
    info = table.create_index(NGRAMS, "body", type="term", tokenizer="ngrams")
    yield Comparison("Build an n-gram index", Figure("icepin", time.perf_counter() - start))
    column = Figure("The compressed column", column_bytes(source))
    yield Comparison("Its size", Figure("icepin", info.bytes), column, 1, unit="bytes")


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.lower())


def draw_words(rows: pa.Table, rng: random.Random, pattern: str) -> list[str]:
    """Those of a random passage that have the pattern."""
    text = rows["body"][rng.randrange(len(rows))].as_py()
    return [word for word in words_of(text) if re.fullmatch(pattern, word)]


def draw_queries(rows: pa.Table, rng: random.Random) -> Iterator[str]:
    while True:
        words = draw_words(rows, rng, "[a-z]{2,20}")
        if len(words) >= 3 and len(set(chosen := rng.sample(words, 3))) == 3:
            yield " ".join(chosen)


def compare_rankings(table: icepin.Table, rows: pa.Table, folder: Path) -> Iterator[Comparison]:
    """Tantivy and Lance round the lengths of rows, so their scores are only near icepin's."""
    draw = draw_queries(rows, random.Random(1))
    queries = [next(draw) for _ in range(QUERIES)]
    index, dataset = tantivy.Index.open(str(folder / "tantivy")), lance.dataset(folder / "lance")
    searcher = index.searcher()

    def by_icepin(number: int, **more: Any) -> pa.Table:
        query = queries[number % QUERIES]
        return table.search("body", text=query, limit=TOP, columns=PLACES, **more).to_arrow()

    def by_tantivy(number: int) -> Any:
        query = index.parse_query(queries[number % QUERIES], ["body"])
        return searcher.search(query, TOP, count=False).hits

    def by_lance(number: int) -> pa.Table:
        query = queries[number % QUERIES]
        return dataset.to_table(["_score"], full_text_query=query, limit=TOP, with_row_id=True)

    best: dict[int, list[float]] = {}

    def is_near(number: int, scores: list[float]) -> bool:
        first = best.setdefault(number % QUERIES, scores)
        return all(abs(a / b - 1) < 0.15 for a, b in zip(scores, first, strict=True))

    contenders = {
        "icepin": Contender(by_icepin, lambda n, found: is_near(n, found["_score"].to_pylist())),
        "Tantivy": Contender(by_tantivy, lambda n, hits: is_near(n, [hit[0] for hit in hits])),
        "Lance": Contender(by_lance, lambda n, found: is_near(n, found["_score"].to_pylist())),
    }
    ours, *peers = interleave(contenders, QUERIES, warm_up=0).values()
    for peer in peers:
        yield Comparison(f"The top {TOP} for three words, the first time", ours, peer)
    ours, *peers = interleave(contenders, 3 * QUERIES, warm_up=0).values()
    for peer, target in zip(peers, (1, 5), strict=True):
        yield Comparison(f"The top {TOP} for three words, warm", ours, peer, target)
    scan = Contender(partial(by_icepin, no_index=True), lambda n, found: found == by_icepin(n))
    (scanned,) = interleave({"icepin with no index": scan}, SCANNED_QUERIES, warm_up=0).values()
    yield Comparison(f"The top {TOP} for three words, warm", ours, scanned)


def draw_rare(table: icepin.Table, rows: pa.Table, filter_for: str, count: int) -> list[str]:
    rng, rare = random.Random(2), dict[str, None]()
    while len(rare) < count:
        for word in draw_words(rows, rng, "[a-z0-9]{6,12}")[:3]:
            where = filter_for.format(word)
            if table.scan("_pos", where=where, limit=MOST_RARE_ROWS + 1).count() <= MOST_RARE_ROWS:
                rare[word] = None
    return list(rare)[:count]


def compare_rare(table: icepin.Table, source: IcebergTable, rows: pa.Table) -> Iterator[Comparison]:
    """DuckDB has no words, so it narrows by the substring and then tests a regular expression."""
    duck, files = connect_duckdb(), f"read_parquet({source.files})"
    bounded = r"contains(lower(body), '{0}') AND regexp_matches(lower(body), '(^|[^\pL\pN]){0}([^\pL\pN]|$)')"  # noqa: E501
    works = {
        "a rare word": ("match(body, '{0}')", bounded),
        "a rare substring, by `LIKE`": ("body LIKE '%{0}%'",) * 2,
        "a rare substring, by `ILIKE`": ("body ILIKE '%{0}%'",) * 2,
    }
    for work, (our_filter, their_filter) in works.items():
        rare = draw_rare(table, rows, our_filter, RARE_QUERIES)
        answers: dict[int, pa.Table] = {}

        def agrees(number: int, found: pa.Table, answers: dict[int, pa.Table] = answers) -> bool:
            found = found.cast(passages.SCHEMA).sort_by("id")
            return bool(answers.setdefault(number, found).equals(found))

        def ask(run: Callable[[str], pa.Table], where: str, rare: list[str] = rare) -> Contender:
            return Contender(lambda number: run(where.format(rare[number])), agrees)

        contenders = {
            "icepin": ask(lambda where: table.scan(where=where).to_arrow(), our_filter),
            "DuckDB": ask(
                lambda where: duck.sql(f"FROM {files} WHERE {where}").to_arrow_table(), their_filter
            ),
        }
        ours, theirs = interleave(contenders, RARE_QUERIES, warm_up=0).values()
        yield Comparison(f"Whole rows with {work}", ours, theirs, 30)


def compare_refresh(rows: pa.Table, folder: Path, library: Library) -> Iterator[Comparison]:
    step = len(rows) // passages.APPENDS
    parts = (rows.slice(start, step) for start in range(0, len(rows), step))
    orders.write_table(folder, "shop.passages", passages.SCHEMA, parts)
    source = IcebergTable(folder, "shop.passages")
    with library.open(source.name, source.catalog_uri) as opened:
        table, builds, refreshes = opened.opened, [], []
        for number in range(BUILDS):
            drop(table, WORDS)
            start = time.perf_counter()
            table.create_index(WORDS, "body", type="term")
            builds.append(time.perf_counter() - start)
            source.load().append(rows.slice(len(rows) * (number + 1) // 4, len(rows) // 100))
            start = time.perf_counter()
            report = table.refresh_index(WORDS)
            refreshes.append(time.perf_counter() - start)
            table.refresh()
            if report.files_added != 1 or table.index(WORDS).covered_rows != table.scan().count():
                raise AssertionError("the refresh has not covered the new file")
    ours = Figure("icepin", statistics.median(refreshes), runs=BUILDS)
    build = Figure("A build", statistics.median(builds), runs=BUILDS)
    yield Comparison("Refresh a word index after a 1% append", ours, build, 20)


def count_trips(rows: pa.Table, folder: Path, library: Library) -> Iterator[Comparison]:
    """Other words have brought the table's metadata and the files' footers into the cache."""
    uri, rows = orders.catalog_uri(folder), rows.slice(0, REMOTE_PASSAGES)
    with STORES["s3"](folder) as server, proxy(server) as front:
        properties = server.properties() | {"warehouse": server.make_bucket("bench-words")}
        with SqlCatalog("default", uri=uri, **properties) as catalog:
            catalog.create_namespace("docs")
            catalog.create_table(passages.NAME, passages.SCHEMA).append(rows)
        with library.open(passages.NAME, uri, properties=server.properties()) as direct:
            direct.opened.create_index(WORDS, "body", type="term")
            rare = draw_rare(direct.opened, rows, "match(body, '{0}')", 2 * RARE_QUERIES)
        trips = []
        with library.open(passages.NAME, uri, properties=server.properties(front.endpoint)) as far:
            for number, word in enumerate(rare):
                front.delay = 0.030 if number >= RARE_QUERIES else 0
                front.take_log()
                found = far.opened.scan(where=f"match(body, '{word}')").to_arrow()["body"]
                trips.append(round_trips(front.take_log()))
                if not found or not all(word in words_of(text) for text in found.to_pylist()):
                    raise AssertionError(f"icepin gave a wrong answer for {word}")
    most = Figure("icepin", max(trips[RARE_QUERIES:]), runs=RARE_QUERIES)
    yield Comparison(
        "S3: round trips for the rows of a rare word, warm", most, most=3, unit="trips"
    )


def run(library: Library, data: Data) -> Iterator[Comparison]:
    source = passages.table_of(data)
    read_through(source.folder)
    with (
        library.open(source.name, source.catalog_uri) as opened,
        tempfile.TemporaryDirectory(dir=data.root) as name,
    ):
        table, folder = opened.opened, Path(name)
        rows = table.scan().to_arrow().cast(passages.SCHEMA)
        yield from compare_builds(table, source, rows, folder)
        yield from compare_rankings(table, rows, folder)
        yield from compare_rare(table, source, rows)
    for compare in (compare_refresh, count_trips):
        with tempfile.TemporaryDirectory(dir=data.root) as name:
            yield from compare(rows, Path(name), library)
