"""Real vectors: Debian's text as WordLlama embeds it, and the images of Fashion-MNIST.

The queries are of the same kind as the rows, and are no rows of the tables.
"""

import gzip
import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import wordllama

from bench import orders, passages
from bench.data import FULL_ROWS, Data, IcebergTable

Matrix: TypeAlias = npt.NDArray[np.float32]
NAME = "shop.vectors"
SCHEMA = pa.schema([("id", pa.int64()), ("lot", pa.int32()), ("embedding", pa.list_(pa.float32()))])
IMAGES = Path("/usr/share/datasets/fashion-mnist")
FULL_PASSAGES, QUERIES, LOTS, APPENDS = 1_000_000, 1000, 1000, 20


@dataclass(frozen=True)
class Embeddings:
    title: str
    metric: Literal["cosine", "l2"]
    rows: Matrix
    queries: Matrix
    source: IcebergTable


def lots_of(ids: npt.NDArray[np.int64]) -> npt.NDArray[np.int32]:
    """A number below LOTS that has nothing to do with the vector, for filters."""
    return (ids * 7919 % LOTS).astype(np.int32)


def arrow_of(vectors: Matrix, first_id: int = 0) -> pa.Table:
    ids = np.arange(first_id, first_id + len(vectors))
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1])
    return pa.table([ids, lots_of(ids), lists], names=SCHEMA.names)


def write(folder: Path, rows: Matrix) -> None:
    whole, step = arrow_of(rows), -(-len(rows) // APPENDS)
    parts = (whole.slice(start, step).cast(SCHEMA) for start in range(0, len(rows), step))
    orders.write_table(folder, NAME, SCHEMA, parts)


def keep(folder: Path, rows: Matrix, queries: Matrix) -> None:
    np.save(folder / "rows.npy", rows)
    np.save(folder / "queries.npy", queries)
    write(folder, rows)


def load(title: str, metric: Literal["cosine", "l2"], folder: Path) -> Embeddings:
    rows, queries = np.load(folder / "rows.npy"), np.load(folder / "queries.npy")
    return Embeddings(title, metric, rows, queries, IcebergTable(folder, NAME))


def embed(texts: list[str]) -> Matrix:
    """The model lies in the package's own folder, so nothing is downloaded."""
    home = Path(wordllama.__file__).parent
    model = wordllama.WordLlama.load(cache_dir=home, disable_download=True)
    return np.asarray(model.embed(texts, norm=True), np.float32)


def of_passages(data: Data) -> Embeddings:
    def make(folder: Path) -> None:
        count = FULL_PASSAGES * data.rows // FULL_ROWS + QUERIES
        vectors = embed([text[:1000] for _, text in itertools.islice(passages.passages(), count)])
        held_out = np.random.default_rng(1).choice(count, QUERIES, replace=False)
        keep(folder, np.delete(vectors, held_out, axis=0), vectors[held_out])

    return load("Passages", "cosine", data.kept("embeddings", make))


def of_images(data: Data) -> Embeddings:
    def read(name: str) -> Matrix:
        content = gzip.decompress((IMAGES / f"{name}-images-idx3-ubyte.gz").read_bytes())
        return np.frombuffer(content, np.uint8, offset=16).reshape(-1, 28 * 28).astype(np.float32)

    def make(folder: Path) -> None:
        keep(folder, read("train"), read("t10k")[:QUERIES])

    return load("Images", "l2", data.kept("images", make))
