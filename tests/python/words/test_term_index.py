"""TERM indexes through the life of a table, held to a model, to a scan and to DuckDB."""

import collections
import functools
import json
import random

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from icepin._job import Job, Sizing
from support import random_histories
from support.index_model import ROW_CHANGES
from support.indexing import local
from support.jobs import run_badly
from support.people import People, quoted
from support.random_histories import ModelTable
from support.texts import SCHEMA, Notes, random_query, sorted_ids, table_of, words_of

SMALL = {"icepin.leaf-entries": 300, "icepin.page-entries": 16, "icepin.fold-percent": 100}
KINDS = {"words": {}, "grams": {"tokenizer": "ngrams"}}
SEEDS = [1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (3, 4, 5))]


def create_both(table, key="text", **options):
    for name, kind in KINDS.items():
        table.create_index(name, key, type="term", **kind, **options)


def random_pattern(rng, texts):
    text = rng.choice([it for it in texts if it and len(it) > 4])
    start = rng.randrange(len(text) - 2)
    part = text[start : start + rng.choice((3, 4, 5, 9, 40))].replace("%", "_")
    part = rng.choice((part, part, part.upper(), part.lower()))
    return rng.choice(
        (f"%{part}%", f"%{part}%", f"{part}%", f"%{part}", f"%{part[:4]}%{part[5:]}_%")
    )


def check_filters(notes, rng, seen):
    table, judge = notes.table, duckdb.connect()
    judge.register("given", pa.Table.from_pylist(list(notes.rows.values()), SCHEMA))
    judge.execute("CREATE TABLE notes AS FROM given")
    for _ in range(8):
        query, holds = random_query(rng)
        match, by_words = f"match(text, {quoted(query)})", set(notes.passing(holds))
        test = rng.choice(("text LIKE", "text ILIKE", "lower(text) LIKE"))
        like = f"{test} {quoted(random_pattern(rng, notes.texts.values()))}"
        by_like = {id_ for (id_,) in judge.sql(f"SELECT id FROM notes WHERE {like}").fetchall()}
        low = {id_ for id_ in notes.rows if id_ < 100}
        assert sorted_ids(table.scan(where=match, index="words")) == sorted(by_words), match
        for where, wanted in {
            match: by_words,
            like: by_like,
            f"{match} AND {like}": by_words & by_like,
            f"{match} OR {like} OR id < 100": by_words | by_like | low,
            f"id < 100 AND {match}": by_words & low,
        }.items():
            scan = table.scan(where=where)
            assert sorted_ids(scan) == sorted(wanted), where
            assert sorted_ids(table.scan(where=where, no_index=True)) == sorted(wanted), where
            seen[scan.stats.index] += 1


@pytest.mark.parametrize("seed", SEEDS)
def test_random_histories(catalog, seed):
    rng, seen = random.Random(seed), collections.Counter()
    notes = Notes(catalog, rng)
    create_both(notes.table, properties=SMALL)
    notes.table.create_index("by_id", "id")
    for _ in range(10):
        notes.change()
        check_filters(notes, rng, seen)
        for name in KINDS:
            notes.table.verify_index(name)
            seen["layers"] += len(notes.table.index(name).layers)
    assert min(seen[name] for name in (*KINDS, "by_id", "layers")) > 0


@pytest.mark.parametrize("seed", SEEDS)
def test_histories_by_other_writers(tmp_path, seed):
    """With equality deletes, deletion vectors, rollbacks and files that are added again."""
    rng, model = random.Random(seed), ModelTable(tmp_path / "table")
    model.change_rows(ModelTable.load, rng, "main")
    create_both(icepin.open(model.folder), "word", properties=SMALL)
    for step in range(30):
        name = rng.choice([*ROW_CHANGES, "roll_back"])
        if step == 15:
            model.upgrade(rng)
        elif name == "roll_back":
            model.roll_back(rng)
        elif name.startswith("delete_by"):
            ids = [random_histories.WORD if name == "delete_by_key" else random_histories.SIZE]
            model.change_rows(functools.partial(ModelTable.delete_equal, ids=ids), rng, "main")
        else:
            model.change_rows(getattr(ModelTable, name), rng, "main")
        table = icepin.open(model.folder)
        for index in KINDS:
            if rng.random() < 0.4:
                table.refresh_index(index, mode=rng.choice(("automatic", "fold")))
            table.verify_index(index)
        rows = model.states[model.heads["main"]].rows.items()
        wanted = sorted(at for at, row in rows if "sixteen" in (row[random_histories.WORD] or ""))
        places = ["_file", "_pos"]
        for found in (
            table.scan(places, where="match(word, 'sixteen')", index="words"),
            table.scan(places, where="word LIKE '%sixteen%'", index="grams"),
            table.search("word", text="sixteen", columns=places, limit=10_000, index="words"),
        ):
            assert (
                sorted((it["_file"], it["_pos"]) for it in found.to_arrow().to_pylist()) == wanted
            )
        best = table.search("word", text="sixteen", columns=places, limit=5).to_arrow().to_pylist()
        assert len({(it["_file"], it["_pos"]) for it in best} & set(wanted)) == min(len(wanted), 5)


def leaves_of(table, name):
    folder = local(table.index(name).metadata_location).parents[1]
    return pa.concat_tables(pq.read_table(path) for path in folder.glob("*/leaf-*"))


def take_number(content):
    number = shift = 0
    while (byte := content.pop(0)) >= 128:
        number, shift = number | (byte & 127) << shift, shift + 7
    return number | byte << shift


def take_packed(content, count, width):
    bits = int.from_bytes([content.pop(0) for _ in range((count * width + 7) // 8)], "little")
    return [bits >> width * at & (1 << width) - 1 for at in range(count)]


def read_postings(content):
    """The gap, the frequency and the rarity of each, as docs/format.md says."""
    count = take_number(content)
    for _ in range(count if count <= 24 else 0):
        gap = take_number(content)
        yield gap // 2, take_number(content) + 2 if gap % 2 else 1, 1
    del content[: 2 if count > 128 else 0]
    starts = range(0, count if count > 24 else 0, 128)
    for start, record in [(at, [content.pop(0) for _ in range(7)]) for at in starts]:
        gaps, more = (take_packed(content, min(count - start, 128), bits) for bits in record[4:6])
        yield from ((gap, it + 1, record[6]) for gap, it in zip(gaps, more, strict=True))


def test_the_leaves_are_as_documented(catalog):
    notes = Notes(catalog, random.Random(1), 700)
    create_both(notes.table)
    words = {id_: words_of(text or "") for id_, text in notes.texts.items()}
    found = collections.Counter()
    for entry in leaves_of(notes.table, "words").to_pylist():
        content, row = list(entry["postings"]), entry["position"] - 1
        if entry["term"] == "":
            places, *totals, bits = (take_number(content) for _ in range(4))
            lengths = take_packed(content, places, bits)
            assert lengths == [len(it) for it in words.values()]
            assert totals == [sum(map(bool, lengths)), sum(lengths)]
        for gap, frequency, rarity in read_postings(content) if entry["term"] else ():
            row += gap + 1
            found[entry["term"], row] = frequency
            assert rarity <= len(words[row]) / frequency
        assert not content
    assert found == collections.Counter((word, id_) for id_, own in words.items() for word in own)
    grams = {it["term"]: list(it["postings"]) for it in leaves_of(notes.table, "grams").to_pylist()}
    power, first_gap, *_ = grams[b"7f3a"]
    first_row = min(id_ for id_, text in notes.texts.items() if "7f3a" in (text or ""))
    assert first_gap == first_row >> power


@pytest.fixture
def large(catalog):
    """Its one file has more rows than a stretch, and its row groups end at no round number."""
    texts = [f"line {n} of job j{n * 7919 % 5003}x" for n in range(140_000)]
    rows = pa.table({"id": range(len(texts)), "text": texts})
    properties = {"write.parquet.row-group-limit": "33333"}
    catalog.create_table("shop.large", rows.schema, properties=properties).append(rows)
    return icepin.open("shop.large", catalog=catalog.properties["uri"])


@pytest.mark.parametrize("memory", [None, 1 << 20])
def test_stretches_and_memory_change_no_row(large, memory):
    create_both(large, memory=memory)
    large.delete("id BETWEEN 60000 AND 70000 OR id = 139999")
    for name, where in (("words", "match(text, 'j77x OR 139998')"), ("grams", "text LIKE '%j77x'")):
        for _ in range(2):
            scan = large.scan(where=where, index=name)
            assert sorted_ids(scan) == sorted_ids(large.scan(where=where, no_index=True)) != []
            assert large.verify_index(name).data_files == 1
            large.refresh_index(name, mode="fold", memory=memory)
    rows = int(
        large.scan(where="text LIKE '%line 123456 of%'").explain().split("finds ")[1].split()[0]
    )
    assert rows <= 4096


def test_a_common_word_is_scanned(large):
    large.create_index("words", "text", type="term")
    assert "a scan is cheaper" in large.scan(where="match(text, 'line')").explain()
    assert large.scan(where="match(text, 'line job')", index="words").count() == 140_000
    assert large.scan(where="match(text, 'line 5 job')").stats.index == "words"


@pytest.mark.parametrize("name", KINDS)
def test_a_job_builds_and_refreshes(catalog, name):
    rng = random.Random(1)
    notes = Notes(catalog, rng)
    table = notes.table
    for _ in range(3):
        table.append(notes.more(200))
    kind = ("term", KINDS[name].get("tokenizer"), None, None)
    with Job.to_create(
        table, name, table._define_index("text", (), None, SMALL, None, kind), Sizing(3)
    ) as job:
        assert job.shares == 3
        run_badly(job, rng)
    table.append(notes.more(200))
    table.delete("id < 50")
    with Job.to_refresh(table, name, "fold", None, Sizing(3)) as job:
        assert job.ranges > 1
        run_badly(job, rng)
    assert table.verify_index(name).data_files == 5
    where = {"words": "match(text, '7f3a9c')", "grams": "text LIKE '%7f3a9c%'"}[name]
    assert (
        sorted_ids(table.scan(where=where, index=name))
        == sorted_ids(table.scan(where=where, no_index=True))
        != []
    )


def test_a_fold_and_an_erasure_leave_no_word_of_a_row(catalog, catalog_uri):
    table = table_of(catalog, ["mail from zebediah", "mail from quentin", "other mail"])
    create_both(table, properties={"icepin.keep-snapshots": 1})
    table.delete("match(text, 'quentin')")
    table.refresh_index("words", mode="fold")
    table.expire_index("words", grace_seconds=0)
    assert leaves_of(table, "words")["term"].to_pylist() == [
        "",
        "from",
        "mail",
        "other",
        "zebediah",
    ]
    done = support.run(
        "table",
        "erase",
        "shop.notes",
        "--catalog",
        catalog_uri,
        "--where",
        "match(text, 'zebediah')",
    )
    assert "Clean" in done.stdout + done.stderr
    table.refresh()
    assert leaves_of(table, "words")["term"].to_pylist() == ["", "mail", "other"]
    assert b"zebe" not in leaves_of(table, "grams")["term"].to_pylist()
    assert table.search("text", text="mail", index="words").to_arrow()["id"].to_pylist() == [2]


def test_a_refresh_reads_only_the_new_file(catalog):
    notes = Notes(catalog, random.Random(1), 3000)
    create_both(notes.table)
    notes.table.append(notes.more(3))
    for name in KINDS:
        report = notes.table.refresh_index(name)
        assert (report.outcome, report.files_added) == ("layered", 1)


def test_a_map_value_as_the_key(catalog):
    table = People(catalog, random.Random(1)).table
    create_both(table, "attributes['user']")
    for name, where in (
        ("words", "match(attributes['user'], 'strasse')"),
        ("grams", "attributes['user'] ILIKE '%stanb%'"),
    ):
        assert (
            sorted_ids(table.scan(where=where, index=name))
            == sorted_ids(table.scan(where=where, no_index=True))
            != []
        )
    assert table.search("attributes['user']", text="ann").stats.index == "words"


def test_an_empty_table_and_rows_without_words(catalog):
    table = table_of(catalog, [])
    create_both(table)
    assert table.search("text", text="a").count() == 0
    table.append(pa.table({"id": [1, 2], "text": [None, "?"]}))
    for name in KINDS:
        table.refresh_index(name)
        assert table.verify_index(name).entries == 0
    assert table.search("text", text="a", index="words").count() == 0
    assert table.scan(where="text LIKE '%abc%'", index="grams").count() == 0


@pytest.mark.filterwarnings("ignore:no index of")
def test_what_an_index_does_not_serve(catalog):
    table = table_of(catalog, ["abc", "xabcx", "ab"])
    create_both(table)
    for where, ids in {
        "text LIKE '%ab%'": [0, 1, 2],
        "text NOT LIKE '%abc%'": [2],
        "text = 'abc'": [0],
        "NOT match(text, 'abc')": [1, 2],
    }.items():
        scan = table.scan(where=where, order_by="text", limit=5)
        assert (sorted_ids(scan), scan.stats.index) == (ids, None)
        with pytest.raises(
            icepin.InvalidArgumentError, match="no LIKE with a fixed part of 3 bytes"
        ):
            table.scan(where=where, index="grams")
    assert sorted_ids(table.scan(where="text LIKE '%abc%'", index="grams")) == [0, 1]
    assert sorted_ids(table.lookup({"text": "abc"})) == [0]
    table.upsert(pa.table({"id": [7], "text": ["abc"]}), "text")
    assert sorted_ids(table.scan()) == [1, 2, 7]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"key": "id"}, "takes a string"),
        ({"key": ["text", "id"]}, "one key column"),
        ({"key": "lower(text)"}, "needs no lower"),
        ({"include": "id"}, "cannot include columns"),
        ({"tokenizer": "trigrams"}, "no tokenizer"),
        ({"tokenizer": "ngrams", "language": "english"}, "take no language"),
        ({"language": "elvish"}, "no language with a stemmer"),
        ({"transform": "hilbert"}, "not supported for the type term"),
        ({"type": "scalar", "language": "english"}, "only for an index of the type term"),
        ({"type": "fulltext"}, "type fulltext"),
    ],
)
def test_definitions_that_are_refused(catalog, options, words):
    table = table_of(catalog, ["a"])
    with pytest.raises(icepin.Error, match=words):
        table.create_index("it", **{"key": "text", "type": "term"} | options)
    assert table.list_indexes() == []


def test_other_stemmers_mean_a_scan_and_a_rebuild(catalog):
    table = table_of(catalog, ["running"])
    path = local(
        table.create_index("it", "text", type="term", language="english").metadata_location
    )
    metadata = json.loads(path.read_text())
    properties = metadata["snapshots"][0]["properties"]
    properties["icepin.unicode-version"] = properties["icepin.unicode-version"][:-8] + "00000000"
    del properties["icepin.checksum"]
    path.write_text(json.dumps(metadata))
    scan = table.scan(where="match(text, 'runs', 'english')")
    assert (sorted_ids(scan), scan.stats.index) == ([0], None)
    assert "stemmers 00000000" in scan.explain()
    assert table.refresh_index("it").outcome == "rebuilt"
