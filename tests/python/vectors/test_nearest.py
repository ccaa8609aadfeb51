"""Searches for the nearest rows, held to NumPy."""

import json
import math
import warnings

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from support.embeddings import METRICS, NAME, SCHEMA, Topics, distances, recall, table_of
from support.serving import serve

pytestmark = pytest.mark.filterwarnings("error")
POINTS = [[1, 0], [0, 2], None, [-3, 0], [1, 1], [1, 0]]


def index(table, metric, name="it", **options):
    return table.create_index(name, "embedding", type="vector", metric=metric, **options)


def ids_of(result):
    return result.to_arrow()["id"].to_pylist()


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    ("dimensions", "kind"), [(3, "float64"), (40, "float32"), (2100, "float32")]
)
def test_distances_agree_with_numpy(catalog, metric, dimensions, kind):
    topics = Topics(1, dimensions)
    vectors, queries = topics.draw(500), topics.draw(7)
    schema = SCHEMA.set(2, pa.field("embedding", pa.list_(pa.type_for_alias(kind))))
    table = table_of(catalog, vectors, schema)
    wanted = distances(metric, queries, vectors)
    scale = np.abs(wanted).max() / 2
    exact = table.search("embedding", near=queries, metric=metric, limit=20).to_arrow()
    assert exact["_key"].to_pylist() == sorted([*range(7)] * 20)
    assert exact["embedding"].to_pylist() == vectors[exact["id"]].tolist()
    for values in (np.sort(wanted)[:, :20].ravel(), wanted[exact["_key"], exact["id"]]):
        assert exact["_distance"].to_numpy() == pytest.approx(values, abs=1e-5 * scale)

    index(table, metric)
    for choice in ({"exact": True}, {"no_index": True}, {"recall": 0.995}):
        again = table.search("embedding", near=queries, limit=20, **choice)
        assert (again.to_arrow(), again.stats.index) == (exact, None)
    found = table.search("embedding", near=queries, limit=20, index="it").to_arrow()
    own = wanted[found["_key"], found["id"]]
    assert found["_distance"].to_numpy() == pytest.approx(own, abs=0.015 * scale)
    assert own == pytest.approx(exact["_distance"].to_numpy(), abs=0.03 * scale)
    assert (np.diff(found["_distance"].to_numpy().reshape(7, 20)) >= 0).all()


@pytest.mark.parametrize("metric", METRICS)
def test_recall_is_as_asked_also_under_filters(catalog, metric):
    topics = Topics(2)
    vectors, queries = topics.draw(30_000), topics.draw(300)
    table = table_of(catalog, vectors)
    index(table, metric)
    reached = [recall(table, metric, queries, vectors, recall=it) for it in (0.6, None, 0.99)]
    assert 0.6 <= reached[0] < 0.93 < 0.95 <= reached[1] <= reached[2] >= 0.985
    assert table.verify_index("it").recall == pytest.approx(reached[1], abs=0.03)
    for passing in (100, 1):
        ids = np.flatnonzero(np.arange(30_000) * 7919 % 1000 < passing)
        options = {"where": f"lot < {passing}", "index": "it"}
        assert recall(table, metric, queries, vectors[ids], ids, **options) >= 0.95


def test_a_filter_that_passes_only_rows_far_from_the_query(catalog):
    topics = Topics(3)
    vectors = topics.draw(30_000)
    vectors = vectors[np.argsort(vectors[:, 0])]
    table = table_of(catalog, vectors)
    index(table, "l2")
    ids = np.arange(20_000, 30_000)
    assert recall(table, "l2", vectors[:2000:10], vectors[ids], ids, where="id >= 20000") >= 0.95


@pytest.mark.parametrize("way", ["filter", "delete"])
def test_the_query_s_own_topic_is_left_out(catalog, way):
    """The other rows lie in the same space, but have few centroids near the query."""
    own, other = Topics(3, 64), Topics(4, 64)
    other.offset = own.offset
    vectors, queries = np.vstack([own.draw(15_000), other.draw(15_000)]), own.draw(300)
    table = table_of(catalog, vectors)
    index(table, "cosine")
    ids, where = (
        np.r_[:15_000:100, 15_000:30_000],
        "id >= 15000 OR lot IN (0, 100, 200, 300, 400, 500, 600, 700, 800, 900)",
    )
    if way == "delete":
        table.delete(f"NOT ({where})")
    assert (
        recall(
            table, "cosine", queries, vectors[ids], ids, where=where if way == "filter" else None
        )
        >= 0.95
    )


def test_a_selective_filter_makes_the_search_exact(catalog):
    vectors = Topics(4, 8).draw(150_000)
    table = table_of(catalog, vectors)
    index(table, "l2")
    table.create_index("by_id", "id")
    options = {"near": vectors[0], "where": "id BETWEEN 5000 AND 5100"}
    found = table.search("embedding", **options)
    assert "index it: not used: the filter leaves so few rows" in found.explain()
    assert found.to_arrow() == table.search("embedding", **options, exact=True).to_arrow()


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_vectors_of_any_size_and_far_from_the_origin(catalog, scale):
    topics = Topics(5)
    vectors, queries = (
        (topics.draw(count) + 300) * np.float32(scale / 30) for count in (6000, 100)
    )
    table = table_of(catalog, vectors)
    index(table, "l2")
    assert recall(table, "l2", queries, vectors) >= 0.95


def test_rows_that_are_all_alike(catalog):
    table = table_of(catalog, [[1, 2, 3]] * 5000 + [[3, 2, 1]])
    for metric in METRICS:
        index(table, metric, metric)
        assert ids_of(table.search("embedding", near=[3, 2, 1], index=metric)) == [5000, *range(9)]
        assert table.verify_index(metric).recall == 1


@pytest.fixture
def table(catalog):
    made = table_of(catalog, POINTS)
    index(made, "l2")
    return made


def test_columns_and_kinds_of_query(table):
    found = table.search("embedding", near=[1, 0])
    assert found.to_arrow().column_names == ["id", "lot", "embedding", "_distance"]
    assert (ids_of(found), found.count()) == ([0, 5, 4, 1, 3], 5)
    assert "1 query on embedding, by the metric l2, approximate" in found.explain()
    for near in (
        (1.0, 0),
        np.array([1, 0]),
        pa.array([1.0, 0]),
        pl.Series([1, 0]),
        pa.scalar([1, 0]),
    ):
        assert table.search("embedding", near=near).to_arrow() == found.to_arrow()
    batch = [[0, 2], [1, 0], [0, 2]]
    for near in (
        batch,
        np.array(batch, np.float32, order="F"),
        pa.array(batch),
        pl.Series(batch),
        pl.DataFrame(batch, orient="row"),
        [*np.array(batch)],
    ):
        rows = table.search("embedding", near=near, limit=1, columns=["_key", "id"]).to_arrow()
        assert rows.drop_columns("_distance").to_pydict() == {"_key": [0, 1, 2], "id": [1, 0, 1]}
    assert table.search("embedding", near=batch, limit=2).count() == 6
    places = table.search("embedding", near=[[0, 2]], columns=["_pos", "_distance", "_file"])
    assert places.to_arrow().column_names == ["_pos", "_distance", "_file", "_key"]
    assert (places.stats.index, places.stats.data_files_read) == ("it", 0)
    for nothing in ({"limit": 0}, {"where": "id = 2"}, {"where": "id < 0"}):
        assert table.search("embedding", near=[1, 0], **nothing).to_arrow().shape == (0, 4)


def test_the_metric_is_the_index_s_or_must_be_named(table):
    with pytest.warns(UserWarning, match="serves only the metric l2"):
        assert ids_of(table.search("embedding", near=[1, 1], metric="dot", limit=2)) == [1, 4]
    index(table, None, "other")
    assert table.index("other").transform == "rabitq[cosine]"
    assert table.search("embedding", near=[1, 1], metric="COSINE").stats.index == "other"
    assert table.search("embedding", near=[1, 1], index="it").stats.index == "it"
    with pytest.raises(icepin.InvalidArgumentError, match="metrics l2 and cosine, so name one"):
        table.search("embedding", near=[1, 1])
    for name in ("it", "other"):
        table.drop_index(name)
    with pytest.raises(icepin.InvalidArgumentError, match="no usable vector index"):
        table.search("embedding", near=[1, 1])


def test_refusals(table):
    table.create_index("by_id", "id")
    for options, words in (
        ({"on": "id"}, "a vector is a list of floats or doubles"),
        ({"near": [1, 2, 3]}, "has 3 numbers, and the vectors in column 'embedding' have 2"),
        ({"near": [1], "exact": True}, "has 1 numbers, and the vectors"),
        ({"near": []}, "no numbers"),
        ({"near": [0] * 16_385}, "from 1 to 16384 numbers"),
        ({"near": [[1, 2], [3]]}, "row 2 has 1 numbers"),
        ({"near": [[1, 2], [3, math.nan]]}, "row 2 holds a null, a NaN"),
        ({"near": [1e30, 0]}, "norm of over 1e15"),
        ({"near": [0, 0], "metric": "cosine", "exact": True}, "all zeros"),
        ({"near": None}, "either a text or vectors"),
        ({"text": "a"}, "either a text or vectors"),
        ({"language": "english"}, "only for a search for words"),
        ({"metric": "manhattan"}, "no metric; the choice is"),
        ({"recall": 95}, "at most 1"),
        ({"recall": 0}, "above 0"),
        ({"index": "by_id"}, "does not hold the vectors"),
        ({"near": [[1, 2]] * 11, "limit": 1_000_000}, "at most 10000000 rows"),
        ({"columns": "_key"}, "the scan has no keys"),
    ):
        with pytest.raises(icepin.InvalidArgumentError, match=words):
            table.search(**{"on": "embedding", "near": [1, 0]} | options)
    for near in ("[1, 0]", 7, [1, None], [[1, 0], None]):
        with pytest.raises(TypeError, match="numbers"):
            table.search("embedding", near=near)
    with pytest.raises(icepin.ScanLimitError):
        table.search("embedding", near=[1, 0], exact=True, max_scan_bytes=1)
    with pytest.raises(icepin.InvalidArgumentError, match="only searches for the nearest rows"):
        table.scan(where="array_contains(embedding, 2)", index="it")
    with warnings.catch_warnings(action="ignore"):
        assert ids_of(table.scan(where="array_contains(embedding, 2)")) == [1]


def test_plain_files(tmp_path):
    halves = pa.array([np.array(it, np.float16) for it in ([1, 0], [0, 2])])
    pq.write_table(pa.table({"id": [0, 1], "e": halves}), tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text('{"id": 0, "e": [1.5, 0]}\n{"id": 1, "e": [0, 2]}\n')
    for name in ("a.parquet", "a.jsonl"):
        with warnings.catch_warnings(action="ignore"):
            files = icepin.open(tmp_path / name)
        assert ids_of(files.search("e", near=[0, 1], metric="cosine")) == [1, 0]


def test_the_command(table, catalog_uri, tmp_path):
    search = [
        "search",
        NAME,
        "--catalog",
        catalog_uri,
        "--on=embedding",
        "--columns=id",
        "--limit=1",
    ]
    assert support.rows(*search, "--near=[0, 3]", "--exact") == [{"id": 1, "_distance": 1}]
    assert support.rows(*search, "--near=[-9e0,0]", "--recall=0.99", "--where=id < 2")[0]["id"] == 1
    queries, found = tmp_path / "queries.parquet", tmp_path / "found.parquet"
    pq.write_table(pa.table({"other": [[9], [9]], "embedding": [[0, 2], [-3, 0]]}), queries)
    support.run(*search, "--near-from", queries, "-o", found, f"--snapshot={table.snapshot_id}")
    assert pq.read_table(found, columns=["id", "_key"]).to_pydict() == {
        "id": [1, 3],
        "_key": [0, 1],
    }
    assert (
        "holds the queries"
        in support.run(*search, "--near-from", queries, "-o", queries, status=2).stderr
    )

    lines = tmp_path / "queries.jsonl"
    lines.write_text('{"q": [0, 2.5]}\n')
    assert support.rows(*search, "--near-from", lines)[0]["id"] == 1
    for text, words in (
        ('{"q": [0, 2]}\n{"q": null}', "row 2 is null"),
        ('{"q": [0, 2]}\n{"q": [1]}', "row 2 has 1 numbers"),
        ('{"q": [0, 2], "r": [0, 2]}', "rename the one to use to 'embedding'"),
        ('{"q": "0, 2"}', "no column that is a list of numbers"),
    ):
        lines.write_text(text)
        assert words in support.run(*search, "--near-from", lines, status=1).stderr
    for option, words in (
        ("--near=[0.1 0.2]", "takes JSON"),
        ('--near=["1", 2]', "an array of numbers"),
        ("--recall=95%", "one of --text WORDS, --near VECTOR"),
    ):
        assert words in support.run(*search, option, status=2).stderr
    assert "such as 0.99" in support.run(*search, "--near=[1,0]", "--recall=95", status=2).stderr

    creation = [
        "index",
        "create",
        NAME,
        "by_dot",
        "--key=embedding",
        "--type=vector",
        "--metric=dot",
    ]
    support.run(*creation, "--catalog", catalog_uri)
    done = support.run("index", "verify", NAME, "by_dot", "--catalog", catalog_uri, "--format=json")
    assert (json.loads(done.stdout)["recall"], "Its recall is 1.000" in done.stderr) == (1, True)


def test_the_server(table, catalog_uri):
    path = "/v1/namespaces/shop/tables/pages/rows"
    with serve(catalog_uri) as served:

        def ask(status=200, limit=1, **search):
            body = {"search": {"on": "embedding", **search}, "limit": limit, "columns": ["lot"]}
            return served.json("POST", path, status, json=body)

        assert ask(near=[0, 3], exact=True, metric="l2")["rows"] == [{"lot": 919, "_distance": 1}]
        rows = ask(near=[[0, 3], [1, 0]], recall=0.99)["rows"]
        assert [(row["lot"], int(row["_key"])) for row in rows] == [(919, 0), (0, 1)]
        ask(413, 6000, near=[[0, 3], [1, 0]])
        for wrong in ([], [[]], ["a"], [[1, 2], [3]], [1, [2]], [1, 2, 3], "[1, 2]"):
            ask(400, near=wrong)
        for share in (0, 2, "high"):
            ask(400, near=[0, 3], recall=share)
