"""Ranked search, held to a plain BM25 and to Tantivy's."""

import random
import statistics
import warnings

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import tantivy

import icepin
import support
from support.serving import serve
from support.texts import NAME, Notes, bm25, some_words, table_of

FILTERS = {
    None: lambda row: True,
    "shop < 25": lambda row: row["shop"] < 25,
    "shop = 7": lambda row: row["shop"] == 7,
    "id BETWEEN 20 AND 60": lambda row: 20 <= row["id"] <= 60,
    "id < 0": lambda row: False,
    "text LIKE '%retry%'": lambda row: "retry" in (row["text"] or ""),
}


def check_ranking(found, scores, limit):
    """Rows that tie but for rounding may come in either order."""
    best = sorted(scores.values(), reverse=True)[:limit]
    ids = found["id"].to_pylist()
    assert found["_score"].to_pylist() == pytest.approx(best, rel=1e-5)
    assert [scores[id_] for id_ in ids] == pytest.approx(best, rel=1e-5)
    assert len(set(ids)) == len(ids)


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(n, marks=pytest.mark.slow) for n in (3, 4, 5))]
)
def test_random_histories(catalog, seed):
    rng = random.Random(seed)
    notes = Notes(catalog, rng)
    table, drifted = notes.table, 0
    table.create_index("words", "text", type="term", properties={"icepin.leaf-entries": 200})
    table.create_index("by_id", "id")
    for _ in range(14):
        notes.change()
        is_fresh = table.index("words").dead_entries == 0
        for _ in range(6):
            text = " ".join(some_words(rng, rng.choice((1, 2, 3, 9))))
            limit, (where, passes) = rng.choice((1, 10, 1500)), rng.choice(list(FILTERS.items()))
            scores = {k: v for k, v in bm25(notes.texts, text).items() if passes(notes.rows[k])}
            options = {"text": text, "limit": limit, "where": where}
            scanned = table.search("text", **options, no_index=True).to_arrow()
            found = table.search("text", **options, index="words").to_arrow()
            check_ranking(scanned, scores, limit)
            assert found == scanned or not is_fresh
            drifted += found != scanned
            assert len(found) == len(scanned)
            assert set(found["id"].to_pylist()) <= scores.keys()
            assert found.drop_columns("_score").to_pylist() == [
                notes.rows[id_] for id_ in found["id"].to_pylist()
            ]
    table.refresh_index("words", mode="fold")
    check_ranking(table.search("text", text="the w1").to_arrow(), bm25(notes.texts, "the w1"), 10)
    assert drifted > 0


def test_skipped_blocks_hold_no_better_row(catalog):
    """With several stretches of many blocks, and filters that take each round of the sieve."""
    rng = random.Random(1)
    words, weights = [f"w{n}" for n in range(2000)], [1 / rank for rank in range(1, 2001)]
    stream = rng.choices(words, weights, k=30_000)
    starts = (rng.randrange(29_000) for _ in range(150_000))
    texts = [
        " ".join(stream[at : at + rng.choice((2, 5, 20, 20, 300) if at % 9 == 0 else (4, 7))])
        for at in starts
    ]
    table = table_of(catalog, texts)
    table.create_index("words", "text", type="term")
    filters = (
        None,
        "id >= 140000",
        "id IN (5, 77, 149999)",
        "text LIKE 'w9 %'",
        "text LIKE 'w999 %'",
    )
    for _ in range(25):
        text = " ".join(rng.choices(words, weights, k=rng.choice((1, 2, 3, 6))))
        where = rng.choice(filters)
        every = table.search("text", text=text, limit=1_000_000, columns="_pos", where=where)
        for limit in (1, 10, 300):
            best = table.search("text", text=text, limit=limit, columns="_pos", where=where)
            assert best.to_arrow() == every.to_arrow().slice(0, limit)
        wanted = f"match(text, '{text.replace(' ', ' OR ')}') AND {where or 'true'}"
        assert every.count() == table.scan(where=wanted, no_index=True).count()
    check_ranking(
        table.search("text", text="w0 w40").to_arrow(), bm25(dict(enumerate(texts)), "w0 w40"), 10
    )


@pytest.mark.parametrize("language", [None, "english"])
def test_tantivy_nearly_agrees(catalog, language):
    """It rounds the lengths of rows. The text is the project's own manual."""
    pages = " ".join(path.read_text() for path in sorted(support.ROOT.glob("docs/*.md")))
    texts = [
        it
        for it in pages.encode("ascii", "ignore").decode().split("\n\n")
        if any(map(str.isalpha, it))
    ]
    table = table_of(catalog, texts)
    table.create_index("words", "text", type="term", language=language)
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("text", tokenizer_name="en_stem" if language else "default")
    schema.add_integer_field("id", stored=True)
    index = tantivy.Index(schema.build())
    writer = index.writer(num_threads=1)
    for id_, text in enumerate(texts):
        writer.add_document(tantivy.Document(id=id_, text=text))
    writer.commit()
    index.reload()
    rng, searcher, shares = random.Random(1), index.searcher(), []
    words = [word for text in texts for word in text.lower().split() if word.isalpha()]
    for text in (" ".join(dict.fromkeys(rng.sample(words, 3))) for _ in range(100)):
        hits = searcher.search(index.parse_query(text, ["text"]), 10).hits
        theirs = {searcher.doc(place)["id"][0]: score for score, place in hits}
        found = table.search("text", text=text, language=language, index="words").to_arrow()
        assert found["_score"].to_pylist() == pytest.approx(list(theirs.values()), rel=0.1)
        shares.append(len(theirs.keys() & found["id"].to_pylist()) / len(theirs))
    assert statistics.mean(shares) > 0.95


@pytest.fixture
def table(catalog):
    made = table_of(catalog, ["red fox", "red red dog", None, "blue fox and dogs", "red fox"])
    made.create_index("words", "text", type="term")
    return made


def test_columns_and_ties(table):
    found = table.search("text", text="fox, RED!")
    assert found.to_arrow().column_names == ["id", "text", "_score"]
    assert (found.to_arrow()["id"].to_pylist(), found.count()) == ([0, 4, 1, 3], 4)
    assert "index words: used to rank: it covers 1 of 1" in found.explain()
    places = table.search("text", text="dog", columns=["_pos", "_score", "_file"])
    assert places.to_arrow().column_names == ["_pos", "_score", "_file"]
    assert (
        places.to_arrow().drop_columns("_score")
        == table.scan(["_pos", "_file"], where="id = 1").to_arrow()
    )
    assert (places.stats.index, places.stats.data_files_read) == ("words", 0)
    assert table.search("text", text="dog", columns="_score").to_arrow().shape == (1, 1)
    assert table.search("text", text="dog", columns="text").to_polars().columns == [
        "text",
        "_score",
    ]
    viewed = table.search("text", text="dog", string_views=True).to_arrow()
    assert viewed["text"].type == pa.string_view()
    for nothing in ({"text": "absent"}, {"text": "?!"}, {"text": "fox", "limit": 0}):
        assert table.search("text", **nothing).to_arrow().shape == (0, 3)


def test_another_language_is_scanned_with_a_warning(table):
    with pytest.warns(UserWarning, match="serves only searches without a language"):
        found = table.search("text", text="dog", language="english")
    assert (found.to_arrow()["id"].to_pylist(), found.stats.index) == ([1, 3], None)
    with pytest.raises(icepin.ScanLimitError), warnings.catch_warnings(action="ignore"):
        table.search("text", text="dog", language="english", max_scan_bytes=1)
    table.create_index("stems", "text", type="term", language="english")
    with warnings.catch_warnings(action="error"):
        assert table.search("text", text="dog", language="english").stats.index == "stems"


def test_refusals(table):
    table.create_index("by_id", "id")
    for on, options, words in (
        ("id", {}, "takes a string"),
        ("txt", {}, "did you mean 'text'"),
        ("text", {"limit": 1_000_001}, "at most 1000000 rows"),
        ("text", {"index": "by_id"}, "does not hold the words of 'text'"),
        ("text", {"language": "elvish"}, "no language"),
        ("text", {"columns": ["_score", "_score"]}, "named twice"),
        ("text", {"text": "a " * 1025}, "at most 1024 words"),
    ):
        with pytest.raises(icepin.InvalidArgumentError, match=words):
            table.search(on, **{"text": "fox"} | options)


def test_plain_files_and_saved_results(table, tmp_path):
    saved = table.search("text", text="fox red").to_arrow()
    pq.write_table(saved, tmp_path / "saved.parquet")
    files = icepin.open(tmp_path / "saved.parquet")
    with pytest.raises(icepin.InvalidArgumentError, match="_score of its own"):
        files.search("text", text="blue")
    assert files.search("text", text="blue", columns="id").to_arrow()["id"].to_pylist() == [3]


def test_the_command_and_the_server(table, catalog_uri):
    wanted = table.search("text", text="fox red", limit=2, where="id > 0").to_arrow().to_pylist()
    arguments = ["search", NAME, "--catalog", catalog_uri, "--on=text"]
    printed = support.rows(*arguments, "--text=fox red", "--limit=2", "--where=id > 0")
    assert "needs --on COLUMN, and one of --text" in support.run(*arguments, status=2).stderr
    body = {"search": {"on": "text", "text": "fox red"}, "limit": 2, "where": "id > 0"}
    path = "/v1/namespaces/shop/tables/notes/rows"
    with serve(catalog_uri) as served:
        answered = served.json("POST", path, json=body)["rows"]
        served.json("POST", path, 413, json=body | {"limit": 10_001})
        for wrong in ({"search": {"on": "text"}}, {"keys": []}, {"order-by": ["id"]}):
            served.json("POST", path, 400, json=body | wrong)
        served.json("POST", path, 400, json={"search": body["search"] | {"lang": "english"}})
    for rows in (printed, answered):
        assert [int(row["id"]) for row in rows] == [row["id"] for row in wanted] == [4, 1]
        assert [row["_score"] for row in rows] == pytest.approx([row["_score"] for row in wanted])
