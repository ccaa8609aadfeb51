"""VECTOR indexes through the life of a table."""

import collections
import json
import math
import random
import warnings
from datetime import timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
from icepin._job import Job, Sizing
from support.embeddings import METRICS, NAME, Topics, distances, recall, rows_of, table_of
from support.indexing import local
from support.jobs import run_badly

pytestmark = pytest.mark.filterwarnings("error", "ignore:no index of", "ignore:.*may still hold")
SMALL = {"icepin.leaf-entries": 40, "icepin.fold-percent": 100, "icepin.keep-snapshots": 1}
SEEDS = [0, 1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (3, 4, 5))]


def index(table, metric="l2", **options):
    return table.create_index("it", "embedding", type="vector", metric=metric, **options)


def files_of(table, kind):
    return sorted(local(table.index("it").metadata_location).parents[1].glob(f"*/{kind}-*"))


def ids_of(result):
    return result.to_arrow()["id"].to_pylist()


class Pages:
    """`rows` is what the table should hold, by ID."""

    def __init__(self, catalog, seed):
        self.rng, self.topics = random.Random(seed), Topics(seed, 24)
        self.rows, self.next_id = dict(enumerate(self.topics.draw(5000))), 5000
        properties = {"format-version": "2", "write.parquet.row-group-limit": "1777"}
        self.table = table_of(catalog, [*self.rows.values()], properties=properties)
        self.iceberg = catalog.load_table(NAME)

    def put(self, ids):
        vectors = [None if self.rng.random() < 0.05 else it for it in self.topics.draw(len(ids))]
        self.rows |= dict(zip(ids, vectors, strict=True))
        return rows_of(vectors, ids)

    def more(self, count):
        self.next_id += count
        return self.put(range(self.next_id - count, self.next_id))

    def change(self):
        rng, table = self.rng, self.table
        some = rng.sample(sorted(self.rows), rng.choice((1, 30, 600)))
        match rng.choice(("append", "foreign", "delete", "overwrite", "upsert", "compact")):
            case "append":
                table.append(self.more(rng.choice((1, 800))))
            case "foreign":
                self.iceberg.refresh().append(self.more(100))
            case "delete":
                table.delete(keys={"id": some})
                self.rows = {id_: self.rows[id_] for id_ in self.rows.keys() - some}
            case "overwrite":
                table.delete(f"id = {some[0]}", rewrite=True)
                del self.rows[some[0]]
            case "upsert":
                table.upsert(self.put(some), "id")
            case "compact":
                table.compact()
        table.refresh()
        if rng.random() < 0.6:
            table.refresh_index("it", mode=rng.choice(("automatic", "automatic", "fold")))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_histories_give_enough_rows_and_only_live_ones(catalog, seed):
    pages, metric, seen = Pages(catalog, seed), METRICS[seed % 3], collections.Counter()
    table, rng = pages.table, pages.rng
    index(table, metric, properties=SMALL)
    table.create_index("by_lot", "lot")
    for _ in range(14):
        pages.change()
        for passing in (1000, 300, 20, 1):
            live = {
                id_: it
                for id_, it in pages.rows.items()
                if it is not None and id_ * 7919 % 1000 < passing
            }
            queries, limit = pages.topics.draw(5), rng.choice((1, 10, 10, 200))
            where = f"lot < {passing}" if passing < 1000 else None
            found = table.search(
                "embedding", near=queries, limit=limit, where=where, index="it"
            ).to_arrow()
            count, ids = min(limit, len(live)), found["id"].to_pylist()
            assert found["_key"].to_pylist() == sorted([*range(5)] * count)
            assert found["embedding"].to_pylist() == [live[id_].tolist() for id_ in ids]
            for query, own in zip(queries, np.reshape(ids, (5, count)), strict=True):
                assert len({*own}) == count
                order = np.argsort(distances(metric, query, [*live.values()])[0]) if live else []
                seen["found"] += len({*own} & {*np.array([*live])[order[:count]]}) / max(count, 1)
                seen["asked"] += count > 0
        seen["layers"] += len(table.index("it").layers)
        assert table.verify_index("it").recall > 0.92
    assert seen["layers"] > 0
    assert seen["found"] / seen["asked"] >= 0.95


def test_the_files_are_as_documented(catalog):
    vectors = Topics(1, 40).draw(5000)
    table = table_of(catalog, vectors)
    info = index(table)
    assert info.bytes == sum(
        it.stat().st_size for it in files_of(table, "*") if it.suffix == ".parquet"
    )
    metadata = json.loads(local(info.metadata_location).read_text())
    assert (metadata["type"], metadata["key-column-ids"]) == ("VECTOR", [3])
    model = pq.read_table(local(metadata["snapshots"][0]["properties"]["icepin.model-file"]))
    assert model["name"].to_pylist()[:5] == ["facts", "reaches", "mean", "signs", "centroid"]
    _, _, mean, signs, *centroids = map(np.array, model["numbers"].to_pylist())
    points, hadamard = np.pad(vectors - mean, ((0, 0), (0, 8))), np.ones((1, 1))
    for _ in range(5):
        hadamard = np.block([[hadamard, hadamard], [hadamard, -hadamard]])
    for start, own in zip((0, 16, 0), signs.reshape(3, 32), strict=True):
        points[:, start : start + 32] = points[:, start : start + 32] * own @ hadamard
        low, high = np.hsplit(points, 2)
        points = np.hstack([low + high, low - high]) / math.sqrt(2)
    nearest, seen = distances("l2", points, centroids), []
    for entry in pa.concat_tables(map(pq.read_table, files_of(table, "leaf"))).to_pylist():
        number, width = int.from_bytes(entry["list"]), int.from_bytes(entry["codes"][:2], "little")
        records = np.frombuffer(entry["codes"][2:], f"<u2,<f4,({width},)u1")
        rows, steps = entry["position"] + records["f0"].astype(int), records["f1"][:, None]
        decoded = centroids[number] + (records["f2"] - 127.5) * steps
        assert (np.abs(decoded - points[rows]) <= 0.51 * steps + 1e-5).all()
        assert nearest[rows, number] == pytest.approx(nearest[rows].min(axis=1), rel=2e-3)
        seen += [*rows]
    assert sorted(seen) == [*range(5000)]


@pytest.mark.parametrize(
    ("odd", "words"),
    [
        ([1.0], "has 1 numbers, and the other vectors have 2"),
        ([], "has 0 numbers"),
        ([1, math.nan], "holds a null, a NaN"),
        ([1, None], "holds a null, a NaN"),
        ([-math.inf, 1], "infinite"),
        ([1e20, 0], "norm of over 1e15"),
    ],
)
def test_an_odd_row_fails_only_the_creation_of_an_index(catalog, odd, words):
    table = table_of(catalog, [odd, [1, 0], [0, 1], None])
    with pytest.raises(
        icepin.InvalidArgumentError, match=rf"\.parquet: position 0: .*'embedding' .*{words}"
    ):
        index(table)
    assert table.list_indexes() == []
    assert not [*local(catalog.load_table(NAME).location()).rglob("model-*")]
    table.delete("id = 0")
    index(table)
    table.append(rows_of([[2, 0], odd, [3, 0]], [4, 5, 6]))
    for choice in ({"index": "it"}, {"exact": True}):
        with pytest.warns(UserWarning, match="this search leaves out"):
            assert ids_of(table.search("embedding", near=[1, 0], **choice)) == [1, 4, 2, 6]
    with pytest.warns(UserWarning, match=f"leaves out this row.*position 1: .*{words}"):
        table.refresh_index("it")
    assert ids_of(table.search("embedding", near=[1, 0], index="it")) == [1, 4, 2, 6]
    with pytest.warns(UserWarning, match="leaves out"):
        assert (table.verify_index("it").recall, table.erase("id = 4").clean) == (1, True)
    assert ids_of(table.search("embedding", near=[1, 0], index="it")) == [1, 2, 6]


def test_a_gradual_change_to_vectors_of_another_length(catalog):
    warnings.filterwarnings("ignore", ".*leaves out")
    old, new = Topics(1, 8).draw(1000), Topics(2, 20).draw(1000)
    table = table_of(catalog, old)
    index(table, properties=SMALL)
    outcomes = []
    for end in range(100, 1001, 100):
        table.upsert(rows_of(new[end - 100 : end], range(end - 100, end)), "id")
        outcomes.append(table.refresh_index("it", mode="fold").outcome)
        assert table.verify_index("it").recall > 0.95
        assert ids_of(table.search("embedding", near=new[end - 1], limit=1)) == [end - 1]
        if end < 1000:
            assert ids_of(table.search("embedding", near=old[end], limit=1)) == [end]
        with pytest.raises(icepin.InvalidArgumentError, match="the query has 3 numbers"):
            table.search("embedding", near=[1, 2, 3], max_scan_bytes=1)
    assert 1 <= outcomes.count("rebuilt") <= 2
    assert table.search("embedding", near=new[0]).stats.index == "it"


def test_a_column_that_is_filled_later(catalog):
    table = table_of(catalog, [None] * 3000 + [[0, 0]])
    index(table, "cosine", properties=SMALL)
    assert (table.verify_index("it").recall, files_of(table, "model")) == (None, [])
    assert ids_of(table.search("embedding", near=[1, 1], index="it")) == []
    table.append(rows_of([None] * 2999 + [[1, 2]], range(4000, 7000)))
    table.refresh_index("it")
    table.append(rows_of([[2, 2]], [7000]))
    table.refresh_index("it")
    assert ids_of(table.search("embedding", near=[1, 1], index="it")) == [7000, 6999]
    assert table.verify_index("it").data_files == 3


def test_a_refresh_learns_anew_only_when_the_rows_have_drifted(catalog):
    topics, others = Topics(1), Topics(2)
    table = table_of(catalog, vectors := topics.draw(6000))
    index(table, properties=SMALL)

    def add(more):
        nonlocal vectors
        table.append(rows_of(more, range(len(vectors), len(vectors) + len(more))))
        vectors = np.vstack([vectors, more])
        return table.refresh_index("it").outcome

    assert add(topics.draw(1500)) == "layered"
    table.compact()
    assert table.refresh_index("it").outcome != "rebuilt"
    assert len(files_of(table, "model")) == 1
    assert add(others.draw(2000)) == "rebuilt"
    assert recall(table, "l2", others.draw(200), vectors) >= 0.95
    assert add(others.draw(500)) == "layered"
    assert add(vectors[7] + 0.1 * topics.draw(5000)) == "rebuilt"
    assert add(topics.draw(50_000)) == "rebuilt"
    table.expire_index("it", grace_seconds=0)
    assert len(files_of(table, "model")) == 1

    catalog.load_table(NAME).overwrite(rows_of(longer := Topics(3, 50).draw(20_000)))
    table.refresh()
    assert ids_of(table.search("embedding", near=longer[5], limit=1)) == [5]
    assert table.refresh_index("it").outcome == "rebuilt"
    assert ids_of(table.search("embedding", near=longer[5], limit=1, index="it")) == [5]


def test_the_model_file_belongs_to_its_parts(catalog):
    table = table_of(catalog, [[1, 0], [0, 1]] * 50)
    index(table, properties=SMALL)
    table.append(rows_of([[5, 5]], [100]))
    table.refresh_index("it")
    table.refresh_index("it", mode="fold")
    table.expire_index("it", grace_seconds=0)
    (model,) = files_of(table, "model")
    assert table.verify_index("it").data_files == 2

    path = local(table.index("it").metadata_location)
    text = path.read_text()
    path.write_text(text.replace(model.name, "model-other.parquet"))
    with pytest.raises(icepin.CorruptError, match="checksum"):
        table.verify_index("it")
    path.write_text(text)

    model.unlink()
    table = icepin.open(NAME, catalog=catalog.properties["uri"], context=icepin.Context())
    with pytest.warns(UserWarning, match=model.name):
        assert ids_of(table.search("embedding", near=[4, 4], limit=1)) == [100]
    with pytest.warns(UserWarning, match="is gone"):
        assert table.refresh_index("it").outcome == "rebuilt"
    assert ids_of(table.search("embedding", near=[4, 4], limit=1, index="it")) == [100]


@pytest.mark.parametrize("way", ["erase", "expire"])
def test_no_centroid_keeps_a_row_that_has_left_the_table(catalog, way):
    table = table_of(catalog, [[1000.0, 0]])
    index(table, properties=SMALL | {"icepin.forget-seconds": 0})
    table.append(rows_of([[1, 0], [3, 0]], [1, 2]))
    table.refresh_index("it", mode="fold")
    if way == "erase":
        assert table.erase("id = 0").clean
    else:
        catalog.load_table(NAME).delete("id = 0")
        table.refresh()
        table.expire(older_than=timedelta(0))
        table.expire_index("it", grace_seconds=0)
    (model,) = files_of(table, "model")
    assert pq.read_table(model)["numbers"][2].as_py() == [2, 0]
    assert ids_of(table.search("embedding", near=[9, 0], index="it")) == [2, 1]


def test_little_memory_and_long_files(catalog):
    """The file has more rows than a stretch, and its row groups end at no round number."""
    topics = Topics(1, 8)
    vectors, queries = topics.draw(140_000), topics.draw(300)
    table = table_of(catalog, vectors, properties={"write.parquet.row-group-limit": "33333"})
    index(table, memory=1 << 20)
    table.delete("id BETWEEN 60000 AND 70000")
    ids = np.r_[:60_000, 70_001:140_000]
    for _ in range(2):
        assert recall(table, "l2", queries, vectors[ids], ids, index="it") >= 0.95
        table.refresh_index("it", mode="fold", memory=1 << 20)
    assert table.verify_index("it").data_files == 1
    cramped = icepin.open(
        NAME, catalog=catalog.properties["uri"], context=icepin.Context(cache_bytes=1)
    )
    assert recall(cramped, "l2", queries[:20], vectors[ids], ids, index="it") >= 0.9


def test_a_job_builds_and_refreshes(catalog):
    rng, topics = random.Random(1), Topics(1)
    vectors = topics.draw(8000)
    table = table_of(catalog, [[1.0], *vectors[1:2000]])
    table.delete("id = 0")
    for start in (2000, 4000):
        table.append(rows_of(vectors[start : start + 2000], range(start, start + 2000)))
    definition = table._define_index(
        "embedding", (), None, SMALL, None, ("vector", None, None, "l2")
    )
    with Job.to_create(table, "it", definition, Sizing(3)) as job:
        assert (job.shares, job.ranges > 1) == (3, True)
        run_badly(job, rng)
    table.append(rows_of(vectors[6000:], range(6000, 8000)))
    table.delete("id < 500")
    with Job.to_refresh(table, "it", "fold", None, Sizing(3)) as job:
        run_badly(job, rng)
    assert (table.verify_index("it").data_files, len(files_of(table, "model"))) == (4, 1)
    assert (
        recall(table, "l2", topics.draw(200), vectors[500:], range(500, 8000), index="it") >= 0.95
    )


def test_an_older_snapshot_and_a_renamed_column(catalog):
    table = table_of(catalog, [[1, 0], [0, 1]])
    first = table.snapshot_id
    table.append(rows_of([[1, 1]], [2]))
    index(table)
    with catalog.load_table(NAME).update_schema() as update:
        update.rename_column("embedding", "meaning")
    table.refresh()
    assert ids_of(table.search("meaning", near=[1, 1.1], index="it")) == [2, 1, 0]
    before = icepin.open(NAME, catalog=catalog.properties["uri"], snapshot_id=first)
    assert ids_of(before.search("embedding", near=[1, 1.1], index="it")) == [1, 0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"key": "id"}, "its type is long, and a vector is a list"),
        ({"key": ["embedding", "id"]}, "one key column"),
        ({"include": "id"}, "cannot include columns"),
        ({"metric": "hamming"}, "no metric"),
        ({"metric": "l2", "type": "scalar"}, "only for an index of the type vector"),
        ({"tokenizer": "words"}, "only for an index of the type term"),
        ({"transform": "hilbert"}, "not supported for the type vector"),
    ],
)
def test_definitions_that_are_refused(catalog, options, words):
    table = table_of(catalog, [[1, 0]])
    with pytest.raises(icepin.Error, match=words):
        table.create_index("it", **{"key": "embedding", "type": "vector"} | options)
    assert table.list_indexes() == []
