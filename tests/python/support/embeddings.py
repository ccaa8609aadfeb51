"""Embeddings that cluster as real ones do, and NumPy as the judge of their distances."""

import numpy as np
import pyarrow as pa

import icepin

NAME = "shop.pages"
SCHEMA = pa.schema({"id": pa.int64(), "lot": pa.int32(), "embedding": pa.list_(pa.float32())})
METRICS = ("cosine", "l2", "dot")


class Topics:
    """Overlapping clusters of unlike sizes and spreads, which fill only some of the dimensions."""

    def __init__(self, seed, dimensions=40, count=60):
        self.rng = rng = np.random.default_rng(seed)
        self.centres, self.spreads = rng.normal(size=(count, 16)), rng.uniform(0.4, 1, (count, 1))
        self.basis, self.offset = rng.normal(size=(16, dimensions)), rng.normal(size=dimensions)

    def draw(self, count):
        rng = self.rng
        topics = (rng.random(count) ** 2 * len(self.centres)).astype(int)
        latent = self.centres[topics] + self.spreads[topics] * rng.normal(size=(count, 16))
        noise = 0.3 * rng.normal(size=(count, len(self.offset)))
        return (latent @ self.basis + self.offset + noise).astype(np.float32)


def rows_of(vectors, ids=None, schema=SCHEMA):
    ids = np.arange(len(vectors)) if ids is None else np.asarray(ids, np.int64)
    lists = pa.array(list(vectors), schema.field("embedding").type)
    return pa.table([ids, (ids * 7919 % 1000).astype(np.int32), lists], schema=schema)


def table_of(catalog, vectors, schema=SCHEMA, **options):
    catalog.create_table(NAME, schema, **options).append(rows_of(vectors, schema=schema))
    return icepin.open(NAME, catalog=catalog.properties["uri"])


def distances(metric, queries, vectors):
    """A row for each query."""
    queries, vectors = np.atleast_2d(queries).astype(float), np.asarray(vectors, float)
    products = queries @ vectors.T
    own, others = (queries**2).sum(1, keepdims=True), (vectors**2).sum(1)
    if metric == "l2":
        return np.sqrt(np.maximum(own + others - 2 * products, 0))
    return -products if metric == "dot" else 1 - products / np.sqrt(own * others)


def recall(table, metric, queries, vectors, ids=None, **options):
    """`vectors` are the rows that may be found. Each query must get ten of them."""
    ids = np.arange(len(vectors)) if ids is None else np.asarray(ids)
    found = table.search("embedding", near=queries, columns="id", **options).to_arrow()
    answers = found["id"].to_numpy().reshape(len(queries), 10)
    assert np.isin(answers, ids).all()
    nearest = ids[np.argpartition(distances(metric, queries, vectors), 9)[:, :10]]
    return np.mean([len({*a} & {*b}) for a, b in zip(answers, nearest, strict=True)]) / 10
