"""The vector indexes of FAISS and Lance, each as searches from the fastest to the most thorough."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import faiss
import lance
import numpy as np
import pyarrow as pa

from bench import THREADS
from bench.data import folder_bytes
from bench.embeddings import Embeddings, Matrix, arrow_of

TOP = 10
PROBES = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, 90, 128, 181, 256)


class Searcher(NamedTuple):
    run: Callable[[Matrix], Any]  # Only this is timed.
    ids: Callable[[Any], Any]  # Of the rows in its answer.


class Built(NamedTuple):
    name: str
    seconds: float
    size: int
    # Each family has one setting of the others, and more and more probes.
    families: list[list[Searcher]]


def build_faiss(data: Embeddings) -> Iterator[Built]:
    """The cosine's vectors have the length 1, so that L2 ranks them alike."""
    count, dimensions = data.rows.shape
    lists = int(2 * math.sqrt(count))
    for codes, refinements in ((f"PQ{dimensions // 2}x4fs,RFlat", (2, 4, 10)), ("SQ8", (0,))):
        faiss.omp_set_num_threads(THREADS)
        start = time.perf_counter()
        index = faiss.index_factory(dimensions, f"IVF{lists},{codes}")
        index.train(data.rows)
        index.add(data.rows)
        seconds = time.perf_counter() - start
        faiss.omp_set_num_threads(1)  # More only slow a single query.

        def searcher(probes: int, refinement: int, index: Any = index) -> Searcher:
            inner, outer = faiss.SearchParametersIVF(), faiss.IndexRefineSearchParameters()
            inner.nprobe, outer.k_factor, outer.base_index_params = probes, refinement, inner
            chosen = (outer, inner) if refinement else (inner,)  # The outer does not own the inner.
            return Searcher(
                lambda query: index.search(query[None], TOP, params=chosen[0]),
                lambda answer: answer[1][0],
            )

        families = [[searcher(probes, more) for probes in PROBES] for more in refinements]
        yield Built(f"FAISS IVF,{codes}", seconds, faiss.serialize_index(index).size, families)


LANCE_INDEXES: dict[str, list[dict[str, int]]] = {
    "IVF_RQ": [{}, {"refine_factor": 2}, {"refine_factor": 5}],
    "IVF_SQ": [{}, {"refine_factor": 2}],
    "IVF_HNSW_SQ": [{"ef": 20}, {"ef": 50}, {"ef": 150}, {"ef": 400, "refine_factor": 2}],
}


def build_lance(data: Embeddings, folder: Path) -> Iterator[Built]:
    """The datasets have one fragment, so a row's ID is its number."""
    for kind, settings in LANCE_INDEXES.items():
        path = folder / kind
        dataset = lance.write_dataset(arrow_of(data.rows), path, max_rows_per_file=len(data.rows))
        start = time.perf_counter()
        dataset.create_index("embedding", kind, metric=data.metric)
        seconds = time.perf_counter() - start

        def search(more: dict[str, int], query: Matrix, dataset: Any = dataset) -> pa.Table:
            nearest = {"column": "embedding", "q": query, "k": TOP, **more}
            return dataset.to_table(["_distance"], nearest=nearest, with_row_id=True)

        def ids(answer: pa.Table) -> Any:
            return np.asarray(answer["_rowid"], np.int64)

        families = [
            [Searcher(partial(search, more | {"nprobes": probes}), ids) for probes in PROBES]
            for more in settings
        ]
        yield Built(f"Lance {kind}", seconds, folder_bytes(path / "_indices"), families)
