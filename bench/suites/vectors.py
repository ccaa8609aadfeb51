"""VECTOR indexes on real embeddings, beside FAISS, Lance and DuckDB.

A row counts as found if it is as near as the tenth nearest, since the text has duplicates. Times
are means and not medians: icepin reads more for a hard query, which a median would hide.
"""

import math
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import pyarrow as pa
from pyiceberg.catalog.sql import SqlCatalog

import icepin
from bench import THREADS, curves, embeddings, orders
from bench.curves import Point
from bench.data import Data, IcebergTable, connect_duckdb, read_through
from bench.embeddings import Embeddings, Matrix, arrow_of, lots_of
from bench.library import Library
from bench.measure import Comparison, Contender, Figure, interleave, summarize
from bench.vector_peers import TOP, Built, Searcher, build_faiss, build_lance
from tests.interop.stores import STORES
from tests.interop.stores.proxy import proxy, round_trips

INDEX, COLUMN, PLACES = "bench_vectors", "embedding", ["_file", "_pos"]
USUAL_RECALL, RECALLS = 0.95, (0.7, 0.8, 0.9, 0.95, 0.97, 0.98, 0.99)
ENOUGH_RECALL = 0.99  # A peer's curve ends here,
FEW_QUERIES = 200  # and so many queries place each of its points.
EXACT_QUERIES, FILTERED_QUERIES, REMOTE_QUERIES, REMOTE_ROWS = 5, 200, 20, 200_000
NEAR = 0.02  # So far may the recall of those few be off.
SMALL_MEMORY = 128 << 20


class Judge:
    """Knows how far each query's tenth nearest row is, among some of the rows."""

    def __init__(self, rows: Matrix, queries: Matrix, among: Any = None) -> None:
        self.rows, self.queries = rows, queries
        self.allowed = np.ones(len(rows), bool) if among is None else among
        ids = np.flatnonzero(self.allowed)
        faiss.omp_set_num_threads(THREADS)
        nearest = ids[faiss.knn(queries, rows if among is None else rows[ids], 2 * TOP)[1]]
        self.tenth = [np.sort(self.distances(n, it))[TOP - 1] for n, it in enumerate(nearest)]

    def distances(self, query: int, ids: Any) -> Any:
        return np.linalg.norm(self.rows[ids].astype(np.float64) - self.queries[query], axis=1)

    def recall(self, query: int, ids: Any) -> float:
        ids = np.unique(ids[ids >= 0])
        if not self.allowed[ids].all():
            raise AssertionError("a search gave a row that is deleted or fails the filter")
        return float(np.sum(self.distances(query, ids) <= self.tenth[query] * 1.00001 + 1e-6) / TOP)


def searcher_of(table: icepin.Table, **options: Any) -> Searcher:
    rows = table.scan(["id", *PLACES]).to_arrow().group_by("_file").aggregate([("id", "min")])
    firsts = dict(zip(rows["_file"].to_pylist(), rows["id_min"].to_pylist(), strict=True))
    return Searcher(
        lambda query: table.search(COLUMN, near=query, columns=PLACES, **options).to_arrow(),
        lambda it: np.array([firsts[row["_file"]] + row["_pos"] for row in it.to_pylist()]),
    )


def measure(searcher: Searcher, judge: Judge, count: int) -> tuple[Point, list[float]]:
    """The queries run twice, and the first time only warms the caches."""
    for query in judge.queries[:count]:
        searcher.run(query)
    answers, times = [], []
    for query in judge.queries[:count]:
        start = time.perf_counter()
        answers.append(searcher.run(query))
        times.append(time.perf_counter() - start)
    recall = statistics.mean(judge.recall(n, searcher.ids(it)) for n, it in enumerate(answers))
    return Point(recall, statistics.mean(times)), times


def trace(built: Built, judge: Judge) -> list[tuple[Point, Searcher]]:
    """The settings that no other beats in both recall and time."""
    tried: list[tuple[Point, Searcher]] = []
    for family in built.families:
        recalls = [-1.0] * 3
        for searcher in family:
            point, _ = measure(searcher, judge, FEW_QUERIES)
            tried.append((point, searcher))
            recalls.append(point.recall)
            if point.recall >= ENOUGH_RECALL or point.recall < recalls[-4] + 0.002:
                break
    front: list[tuple[Point, Searcher]] = []
    for point, searcher in sorted(tried, key=lambda it: it[0].seconds):
        if not front or point.recall > front[-1][0].recall:
            front.append((point, searcher))
    return front


def mean_figure(name: str, times: list[float]) -> Figure:
    return Figure(name, statistics.mean(times), summarize(name, times).p99, len(times))


def time_at(recall: float, front: list[tuple[Point, Searcher]], judge: Judge) -> float:
    """Between the two settings around the recall, on all queries. Infinite if none reaches it."""
    near = [number for number, (point, _) in enumerate(front) if point.recall >= recall - NEAR]
    lower = None
    for _, searcher in front[max(near[0] - 1, 0) :] if near else []:
        point, _ = measure(searcher, judge, len(judge.queries))
        if point.recall >= recall:
            share = (point.recall - recall) / (point.recall - lower.recall) if lower else 0
            return float(point.seconds * min((lower or point).seconds / point.seconds, 1) ** share)
        lower = point
    return math.inf


def compare_searches(
    table: icepin.Table, data: Embeddings, peers: list[Built], lines: dict[str, list[Point]]
) -> Iterator[Comparison]:
    """Each engine counts with its index that is fastest at icepin's recall."""
    judge = Judge(data.rows, data.queries)
    faiss.omp_set_num_threads(1)
    lines["icepin"] = [
        measure(searcher_of(table, recall=r), judge, FEW_QUERIES)[0] for r in RECALLS
    ]
    ours, times = measure(searcher_of(table), judge, len(data.queries))
    yield recall_row(f"{data.title}: recall by default", ours.recall)
    figures = []
    for built in peers:
        front = trace(built, judge)
        lines[built.name] = [point for point, _ in front]
        figures.append(Figure(built.name, time_at(ours.recall, front, judge)))
    for engine, target in (("FAISS", 1), ("Lance", 5)):
        best = min((it for it in figures if it.name.startswith(engine)), key=lambda it: it.value)
        yield Comparison(f"{data.title}: one query", mean_figure("icepin", times), best, target)


def recall_row(work: str, recall: float) -> Comparison:
    return Comparison(work, Figure("icepin", recall), unit="share", least=USUAL_RECALL)


def compare_builds(
    table: icepin.Table, data: Embeddings, peers: list[Built]
) -> Iterator[Comparison]:
    start = time.perf_counter()
    info = table.create_index(INDEX, COLUMN, type="vector", metric=data.metric)
    ours = Figure("icepin", time.perf_counter() - start)
    for built in peers:
        target = 1 if built.name == "Lance IVF_RQ" else None
        yield Comparison(f"{data.title}: build", ours, Figure(built.name, built.seconds), target)
    size, raw = Figure("icepin", info.bytes), Figure("The raw floats", data.rows.nbytes)
    yield Comparison(f"{data.title}: size", size, raw, most_times=0.3, unit="bytes")
    for built in peers:
        if built.name == "Lance IVF_RQ":
            yield Comparison(
                f"{data.title}: size", size, Figure(built.name, built.size), unit="bytes"
            )


def compare_filters(table: icepin.Table, data: Embeddings) -> Iterator[Comparison]:
    lots = lots_of(np.arange(len(data.rows)))
    for passing in (100, 1):
        judge = Judge(data.rows, data.queries[:FILTERED_QUERIES], lots < passing)
        point, times = measure(
            searcher_of(table, where=f"lot < {passing}"), judge, FILTERED_QUERIES
        )
        work = f"{data.title}, with a filter that passes {passing / embeddings.LOTS:.1%}"
        yield recall_row(f"{work}: recall", point.recall)
        yield Comparison(f"{work}: one query", mean_figure("icepin", times))


def compare_exact(table: icepin.Table, data: Embeddings) -> Iterator[Comparison]:
    judge, duck = Judge(data.rows, data.queries[:EXACT_QUERIES]), connect_duckdb()
    function = {"cosine": "list_cosine_distance", "l2": "list_distance"}[data.metric]
    files = f"read_parquet({data.source.files})"
    sql = f"SELECT id FROM {files} ORDER BY {function}({COLUMN}, $1::FLOAT[]) LIMIT {TOP}"

    def is_exact(number: int, found: pa.Table) -> bool:
        return judge.recall(number, found["id"].to_numpy()) == 1

    def by_icepin(number: int) -> pa.Table:
        return table.search(COLUMN, near=data.queries[number], columns="id", exact=True).to_arrow()

    def by_duckdb(number: int) -> pa.Table:
        return duck.sql(sql, params=[data.queries[number].tolist()]).to_arrow_table()

    contenders = {
        "icepin": Contender(by_icepin, is_exact),
        "DuckDB": Contender(by_duckdb, is_exact),
    }
    ours, theirs = interleave(contenders, EXACT_QUERIES, warm_up=0).values()
    yield Comparison(f"{data.title}: an exact search", ours, theirs, 1)


def measure_change(data: Embeddings, folder: Path, library: Library) -> Iterator[Comparison]:
    """The index is built without the last sixth of the rows. Those then replace as many others."""
    count = len(data.rows)
    embeddings.write(folder, data.rows[: count * 5 // 6])
    source = IcebergTable(folder, embeddings.NAME)
    with library.open(source.name, source.catalog_uri) as opened:
        table = opened.opened
        table.create_index(INDEX, COLUMN, type="vector", metric=data.metric)
        table.delete(f"lot < {embeddings.LOTS // 5}")
        table.append(arrow_of(data.rows[count * 5 // 6 :], count * 5 // 6).cast(embeddings.SCHEMA))
        table.refresh_index(INDEX)
        ids = np.arange(count)
        live = (lots_of(ids) >= embeddings.LOTS // 5) | (ids >= count * 5 // 6)
        judge = Judge(data.rows, data.queries, live)
        found = table.search(COLUMN, near=data.queries, columns="id", index=INDEX).to_arrow()
    answers = found["id"].to_numpy().reshape(-1, TOP)
    recall = statistics.mean(judge.recall(number, it) for number, it in enumerate(answers))
    yield recall_row(f"{data.title}, after a fifth has changed: recall", recall)


def measure_memory(data: Embeddings, whole: Data) -> Iterator[Comparison]:
    catalog = ["--catalog", data.source.catalog_uri]
    command = [whole.build / "icepin", *catalog, "index"]
    options = ["--type", "vector", "--key", COLUMN, "--metric", data.metric]
    options += ["--memory", str(SMALL_MEMORY), "--threads", str(THREADS)]
    start = time.perf_counter()
    printed = whole.run("peak", *command, "create", embeddings.NAME, "bench_small", *options)
    seconds = time.perf_counter() - start
    whole.run("peak", *command, "drop", embeddings.NAME, "bench_small")
    work = f"{data.title}: build with `--memory {SMALL_MEMORY >> 20}MiB`"
    yield Comparison(work, Figure("icepin", seconds))
    peak = Figure("icepin", int(printed.split()[-1]))
    yield Comparison(f"{work}, peak resident memory", peak, most=SMALL_MEMORY, unit="bytes")


def count_trips(data: Embeddings, folder: Path, library: Library) -> Iterator[Comparison]:
    """A first query has brought the metadata and the model. Each later one needs other lists."""
    uri, rows = orders.catalog_uri(folder), data.rows[:REMOTE_ROWS]
    with STORES["s3"](folder) as server, proxy(server) as front:
        properties = server.properties() | {"warehouse": server.make_bucket("bench-vectors")}
        with SqlCatalog("default", uri=uri, **properties) as catalog:
            catalog.create_namespace("shop")
            remote = catalog.create_table(embeddings.NAME, embeddings.SCHEMA)
            remote.append(arrow_of(rows).cast(embeddings.SCHEMA))
        with library.open(embeddings.NAME, uri, properties=server.properties()) as direct:
            direct.opened.create_index(INDEX, COLUMN, type="vector", metric=data.metric)
            queries = rows[np.random.default_rng(2).choice(len(rows), REMOTE_QUERIES)]
            answers = [direct.opened.search(COLUMN, near=it).to_arrow() for it in queries]
        for work, columns, most in (("positions", PLACES, 1), ("whole rows", None, 2)):
            trips = []
            far = server.properties(front.endpoint)
            for query, answer in zip(queries, answers, strict=True):
                with library.open(embeddings.NAME, uri, properties=far) as opened:
                    front.delay = 0
                    for _ in range(2):
                        opened.opened.search(COLUMN, near=rows[0], columns=columns).to_arrow()
                    front.delay = 0.030
                    front.take_log()
                    found = opened.opened.search(COLUMN, near=query, columns=columns).to_arrow()
                    trips.append(round_trips(front.take_log()))
                if found["_distance"] != answer["_distance"]:
                    raise AssertionError("icepin gave another answer through the proxy")
            usual = Figure("icepin", statistics.median(trips), runs=len(trips))
            yield Comparison(f"S3: round trips for {work}, warm", usual, most=most, unit="trips")
            yield Comparison("The same, at most", Figure("icepin", max(trips)), unit="trips")


def run(library: Library, data: Data) -> Iterator[Comparison]:
    panels: dict[str, dict[str, list[Point]]] = {}
    for make in (embeddings.of_images, embeddings.of_passages):
        vectors = make(data)
        source = vectors.source
        read_through(source.folder)
        with (
            library.open(source.name, source.catalog_uri) as opened,
            tempfile.TemporaryDirectory(dir=data.root) as name,
        ):
            table = opened.opened
            for index in table.list_indexes():
                table.drop_index(index.name)
            peers = [*build_faiss(vectors), *build_lance(vectors, Path(name))]
            yield from compare_builds(table, vectors, peers)
            yield from compare_searches(table, vectors, peers, panels.setdefault(vectors.title, {}))
            del peers
            yield from compare_filters(table, vectors)
            yield from compare_exact(table, vectors)
        with tempfile.TemporaryDirectory(dir=data.root) as name:
            yield from measure_change(vectors, Path(name), library)
        (data.build / "recall.svg").write_text(curves.draw(panels))
    yield from measure_memory(vectors, data)
    with tempfile.TemporaryDirectory(dir=data.root) as name:
        yield from count_trips(vectors, Path(name), library)
