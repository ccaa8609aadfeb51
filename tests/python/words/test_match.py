"""What a word is, and the queries of match(). Each case runs with an index and without."""

import pickle

import pyarrow as pa
import pytest

import icepin
import support
from icepin import Filter
from support.people import quoted
from support.texts import NAME, sorted_ids, table_of

TEXTS = [
    "Timeout: connection reset by peer",
    "timeout, reset the connection, will RETRY",
    "connections were connected to 10.0.0.7",
    "user_id=42 called main() with --force",
    "Straße café ΟΔΟΣ \ufb01le \uff21\uff22\uff23",
    "cafe\u0301 soft\u00adware icepin\u2122 zero\u200bwidth",
    "東京都に住む Linux核心",
    "ภาษาไทย 한국어를 배운다",
    "black or white, AND NOT gray 7.0.0.10",
    "",
    None,
]
CASES = {
    "timeout reset": [0, 1],
    "TIMEOUT AND reset": [0, 1],
    '"connection reset"': [0],
    "\u201cconnection reset\u201d": [0],
    'timeout "connection reset" -retry': [0],
    "timeout NOT retry": [0],
    'timeout -"connection reset"': [1],
    "reset -(peer OR absent)": [1],
    "peer timeout OR force": [0, 3],
    "peer (timeout OR force)": [0],
    "peer\u00a0timeout": [0],
    "conn*": [0, 1, 2],
    '"connection res"*': [0],
    "connection": [0, 1],
    "10.0.0.7": [2],
    "10.0.*": [2],
    "user_id": [3],
    "id_user": [],
    "(main() OR absent)": [3],
    "--force user": [3],
    "STRASSE οδοσ file abc": [4],
    "café": [4, 5],
    "cafe": [],
    "software icepin zero width": [5],
    "東京": [6],
    "京": [6],
    "京都に": [6],
    "東都": [],
    "linux核": [6],
    "ไทย 한국어": [7],
    'black or white "AND NOT"': [8],
}


@pytest.fixture
def table(catalog):
    made = table_of(catalog, TEXTS)
    made.create_index("words", "text", type="term")
    return made


def test_queries(table):
    for query, ids in CASES.items():
        for where in (f"match(text, {quoted(query)})", Filter.match("text", query)):
            assert sorted_ids(table.scan(where=where, index="words")) == ids, query
            assert sorted_ids(table.scan(where=where, no_index=True)) == ids, query
        others = sorted({*range(len(TEXTS) - 1)} - {*ids})
        assert sorted_ids(table.scan(where=~Filter.match("text", query))) == others


def test_a_filter_travels_with_a_partition(table):
    for query in ("timeout\n-retry", "o'neil OR peer"):
        (partition,) = table.scan(where=Filter.match("text", query, "english")).partitions(1)
        assert sorted_ids(pickle.loads(pickle.dumps(partition))) == [0]


def test_an_index_serves_only_its_own_language(table):
    table.create_index("stems", "text", type="term", language="English")
    assert table.index("stems").transform == "words[english]"
    for query, ids in {"connecting": [0, 1, 2], "connection*": [0, 1, 2], "retried": [1]}.items():
        scan = table.scan(where=f"match(text, '{query}', 'ENGLISH')")
        assert (sorted_ids(scan), scan.stats.index) == (ids, "stems")
    scan = table.scan(where="match(text, 'connecting')")
    assert (sorted_ids(scan), scan.stats.index) == ([], "words")
    assert "no match() on 'text' in the language english" in scan.explain()
    with pytest.raises(icepin.InvalidArgumentError, match="without a language"):
        table.scan(where="match(text, 'connecting', 'german')", index="words")


@pytest.mark.parametrize(
    ("query", "fault", "words"),
    [
        ("it's \"never closed", '"never', "quote is never closed"),
        ("a (b OR c", "(b", "parenthesis is never closed"),
        ("a b) c", ") c", "never opened"),
        ("a OR", "')", "expected a word"),
        ("OR a", "OR a", "expected a word"),
        ("a AND AND b", "AND b", "expected a word"),
        ("a NOT ...", "...", "expected a word"),
        ("", "')", "expected a word"),
        ("... ?", "... ?", "letters or digits"),
        ("a || b", "|| b", "letters or digits"),
        ('a ""', '""', "letters or digits"),
        ("-retry", "-retry", "only excludes"),
        ("a OR -5", "-5", "only excludes"),
        ("é *out", "*out", "can only end a word"),
        ("time*out", "*out", "can only end a word"),
        ("(" * 33 + "a" + ")" * 33, "(a", "at most 32 deep"),
        ("a " * 1024 + "b", "b", "at most 1024 words"),
    ],
    ids=lambda it: it[:20],
)
def test_a_malformed_query_is_an_error_that_shows_where(table, query, fault, words):
    with pytest.raises(icepin.InvalidArgumentError, match=words) as raised:
        table.scan(where=f"id > 0 AND match(text, {quoted(query)})")
    *_, shown, caret = str(raised.value).splitlines()
    assert shown[caret.index("^") :].startswith(fault)
    with pytest.raises(icepin.InvalidArgumentError, match=rf"(?s){words}.*\^"):
        table.delete(Filter.match("text", query))
    assert table.scan().count() == len(TEXTS)


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("match(id, 'a')", "match.. takes a string"),
        ("match(text, NULL)", "a query in 'single quotes'"),
        ("match(text)", "a comma and a query"),
        ("match(text, 'a', 'klingon')", "no language with a stemmer; the choice is .*english"),
        ("match(text, X'ff')", "UTF-8"),
        (Filter.match("text", None), "not NULL"),
    ],
)
def test_wrong_arguments(table, where, words):
    with pytest.raises(icepin.InvalidArgumentError, match=words):
        table.scan(where=where)


def test_odd_text(catalog):
    """Bytes that are not UTF-8 part words, and neither long words nor heaps of marks are slow."""
    long_word = "x" * 300_000
    odd = [
        b"ab\xffcd\xe2\x82",
        long_word.encode(),
        ("a" + "\u0316\u0301" * 200_000).encode(),
        b"a\0b",
    ]
    texts = pa.array(odd, pa.binary()).view(pa.string())
    table = table_of(catalog, texts)
    table.create_index("words", "text", type="term")
    for query, ids in {'"ab cd"': [0], long_word: [1], long_word[1:]: [], '"a b"': [3]}.items():
        assert sorted_ids(table.scan("id", where=Filter.match("text", query), index="words")) == ids
    assert table.verify_index("words").data_files == 1


def test_other_indexes_and_partitions_do_not_take_it_for_a_range(catalog, catalog_uri):
    rows = pa.table({"id": range(3), "text": ["zebra apple", "apple", "mango"]})
    table = icepin.Catalog(catalog_uri, properties={"warehouse": catalog.properties["warehouse"]})
    for number, partition_by in enumerate(("text", "truncate(2, text)", "bucket(4, text)")):
        made = table.create_table(f"shop.t{number}", rows, partition_by=partition_by)
        made.create_index("plain", "text")
        made.create_index("covering", "id", include="text")
        assert sorted_ids(made.scan(where="match(text, 'apple')")) == [0, 1]
        assert sorted_ids(made.scan(where="id < 9 AND NOT match(text, 'zebra')")) == [1, 2]
        assert made.scan(where="match(text, 'mango')").count() == 1


def test_the_command(table, catalog_uri):
    arguments = [NAME, "--catalog", catalog_uri]
    where = "match(text, 'timeout OR force')"
    rows = support.rows("scan", *arguments, "--where", where, "--order-by=id desc", "--limit=2")
    assert [row["id"] for row in rows] == [3, 1]
    support.run("table", "delete", *arguments, "--where", where)
    assert [row["id"] for row in support.rows("scan", *arguments)] == [2, *range(4, len(TEXTS))]
