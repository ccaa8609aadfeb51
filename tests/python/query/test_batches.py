"""Lookups of a file of keys: which rows come, how often, and which keys find nothing."""

import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq
import pytest

import support
from support.indexing import Subject, bag, sizes
from support.table_writing import Table, field

ID, KIND, NOTE = FIELDS = (
    field(1, "id", "long"),
    field(2, "kind", "string"),
    field(3, "note", "string"),
)
INDEXES = {
    "none": None,
    "plain": ["--key=id"],
    "composite": ["--key=id,kind"],
    "buckets": ["--key=id,kind", "--transform=bucket[5]"],
    "curve": ["--key=kind,id", "--transform=hilbert"],
    "copy": ["--key=id", "--include=*"],
}
IDS = [7, 3, 5000, 7, 0, 299, 11, -4, 3, 7, 5000, 12, 13, 400]
PAIRS = [(7, "a"), (8, "b"), (7, "c"), (5000, "a"), (7, "a"), (3, "z"), (11, "b"), (400, "new")]


def make_rows(numbers):
    return [(n % 300 if n % 41 else None, "abc"[n % 7 % 3], f"note {n}") for n in numbers]


@pytest.fixture(scope="module", params=["exact", "lagging"])
def lags(request):
    return request.param == "lagging"


@pytest.fixture(scope="module", params=INDEXES)
def table(request, tmp_path_factory, lags):
    """`rows` are its live rows. An index that lags has missed an append and two kinds of delete."""
    made = Table(tmp_path_factory.mktemp("batches"), *FIELDS)
    made.rows, made.index = make_rows(range(1200)), INDEXES[request.param] and request.param
    first = made.data(made.rows[:600], options={"row_group_size": 250})
    made.commit(first, made.data(made.rows[600:]))
    if made.index:
        options = [*INDEXES[made.index], *sizes(200, 16)]
        support.run("index", "create", made.folder, made.index, *options)
    if lags:
        added = [(7, "a", "note added"), (400, "new", None)]
        made.commit(made.position_deletes((first, [7, 303])), made.equality_deletes([ID], [(11,)]))
        made.commit(made.data(added))
        kept = (row for n, row in enumerate(made.rows) if n not in (7, 303) and row[0] != 11)
        made.rows = [*kept, *added]
    return made


def lines(keys):
    return "".join(",".join(map(str, key)) + "\n" for key in keys)


def look_up(table, *arguments, **options):
    result = support.run("lookup", table.folder, *arguments, "--stats", **options)
    (stats,) = result.stderr.splitlines()
    assert json.loads(stats)["index"] == table.index
    return [json.loads(line) for line in result.stdout.splitlines()]


def values(rows):
    return bag(tuple(row.values()) for row in rows)


@pytest.fixture(params=["id", "id,kind"])
def batch(request, tmp_path):
    """The keys, which are the start of a row, and the options that name a file of them."""
    keys = PAIRS if "," in request.param else [(number,) for number in IDS]
    (tmp_path / "keys.txt").write_text(lines(keys))
    return keys, ["--keys-from", tmp_path / "keys.txt", "--key", request.param]


def answers(rows, keys):
    return [row for row in rows if row[: len(keys[0])] in keys]


def test_a_repeated_key_gives_its_rows_once(table, batch):
    keys, options = batch
    wanted = answers(table.rows, keys)
    assert values(look_up(table, *options)) == bag(wanted)
    assert values(look_up(table, *options, "--columns=note")) == bag(row[2:] for row in wanted)
    assert look_up(table, *options, "--count") == [len(wanted)]


def test_the_key_column_gives_a_row_for_each_repeat(table, batch):
    keys, options = batch
    wanted = [(n, row[2]) for n, key in enumerate(keys) for row in answers(table.rows, [key])]
    assert values(look_up(table, *options, "--columns=_key,note")) == bag(wanted)
    assert values(look_up(table, *options, "--columns=_key")) == bag(row[:1] for row in wanted)
    assert look_up(table, *options, "--columns=_key,note", "--count") == [len(wanted)]
    assert len(look_up(table, *options, "--columns=_key", "--limit=2")) == 2


@pytest.mark.parametrize("count", [[], ["--count"]])
@pytest.mark.parametrize("where", [[], ["--where", "note LIKE '%7' OR note IS NULL"]])
def test_unmatched_keys_are_listed_once(table, batch, tmp_path, where, count):
    keys, options = batch
    passing = [row for row in table.rows if not where or (row[2] or "7").endswith("7")]
    found = look_up(table, *options, *where, *count, "--unmatched", tmp_path / "left.parquet")
    wanted = answers(passing, keys)
    assert found == [len(wanted)] if count else values(found) == bag(wanted)
    left = [tuple(row.values()) for row in pq.read_table(tmp_path / "left.parquet").to_pylist()]
    assert left == [key for key in dict.fromkeys(keys) if not answers(passing, [key])]


def test_keys_come_from_standard_input_under_a_header(table):
    text = lines([("kind", "id"), *(key[::-1] for key in PAIRS)])
    assert values(look_up(table, "--keys-from=-", input=text)) == bag(answers(table.rows, PAIRS))


def test_a_null_key_finds_nothing(table, tmp_path):
    pq.write_table(pa.table({"id": pa.array([None, 3, None], pa.int32())}), tmp_path / "k.parquet")
    options = ["--keys-from", tmp_path / "k.parquet", "--unmatched", tmp_path / "left.parquet"]
    found = look_up(table, *options, "--columns=_key,note")
    assert values(found) == bag((1, row[2]) for row in answers(table.rows, [(3,)]))
    assert pq.read_table(tmp_path / "left.parquet").to_pylist() == [{"id": None}]


def test_no_keys_find_no_rows(table):
    options = ["lookup", table.folder, "--keys-from=-", "--key=id"]
    assert support.rows(*options, input="id\n") == []
    assert support.rows(*options, "--count", input="id\n") == [0]


def test_keys_and_operands_must_both_hold(table):
    found = look_up(table, "kind=a", "--keys-from=-", "--key=id", input=lines(zip(IDS)))
    assert values(found) == bag(row for row in table.rows if row[0] in IDS and row[1] == "a")


def test_unmatched_keys_can_be_read_again(tmp_path):
    table = Table(tmp_path / "table", *FIELDS)
    table.commit(table.data([(1, "a", "first")]))
    missing = [(2, "b, or c", "second"), (3, ' "d" ', "third")]
    pairs = [{"id": row[0], "kind": row[1]} for row in [(1, "a"), *missing]]
    pq.write_table(pa.Table.from_pylist(pairs), tmp_path / "keys.parquet")
    lookup = ["lookup", table.folder, "--keys-from"]
    for name in ("left.txt", "left.csv", "left.jsonl"):
        support.run(*lookup, tmp_path / "keys.parquet", "--unmatched", tmp_path / name)
    assert pyarrow.json.read_json(tmp_path / "left.jsonl").to_pylist() == pairs[1:]
    table.commit(table.data(missing))
    for name in ("left.txt", "left.csv"):
        assert values(support.rows(*lookup, tmp_path / name)) == bag(missing)


def test_a_zero_finds_both_zeros_and_nan_nothing(tmp_path):
    table = Table(tmp_path, field(1, "size", "double"), NOTE)
    table.commit(table.data([(0.0, "plus"), (-0.0, "minus"), (float("nan"), "nan"), (1.0, "one")]))
    support.run("index", "create", tmp_path, "by_size", "--key=size")
    options = ["lookup", tmp_path, "--keys-from=-", "--key=size", "--columns=_key,note"]
    for choice in ("--index=by_size", "--no-index"):
        found = support.rows(*options, choice, input="-0.0\nNaN\n0\n")
        assert values(found) == bag((n, note) for n in (0, 2) for note in ("plus", "minus"))


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        (["id=1", "--key=id"], 2, "--key goes with --keys-from"),
        (["id=1", "--unmatched=left.csv"], 2, "--unmatched goes with --keys-from"),
        (["id=1", "--columns=_key"], 1, "the scan has no keys"),
        (["--keys-from=-", "--key=id", "--unmatched=left.csv", "--limit=1"], 2, "--limit"),
        (["--keys-from=-", "--unmatched=a.csv", "--output=a.csv"], 2, "both name a.csv"),
        (["--keys-from=-", "--key=nowhere"], 1, "no column 'nowhere'"),
    ],
)
def test_a_senseless_batch_is_refused(tmp_path, arguments, status, reason):
    table = Table(tmp_path, *FIELDS)
    table.commit(table.data(make_rows(range(5))))
    refused = support.run("lookup", tmp_path, *arguments, input="1\n", cwd=tmp_path, status=status)
    assert reason in refused.stderr


def test_a_large_batch_equals_a_join(catalog, tmp_path):
    chance = random.Random(6)
    ids = chance.sample(range(600_000), 300_000)
    rows = pa.table({"id": ids, "kind": [f"k{n % 5}" for n in ids], "twice": [2 * n for n in ids]})
    subject = Subject.of(catalog, rows.slice(0, 150_000), rows.slice(150_000))
    subject.create("by_id", "id", *sizes(70_000, 512))
    subject.create("copy", "kind,id", "--include=twice", "--transform=bucket[3]")
    asked = chance.choices(range(600_000), k=200_000)
    keys = pa.table({"id": asked, "kind": [f"k{n % 10}" for n in asked], "_key": range(len(asked))})
    found, left = tmp_path / "found.parquet", tmp_path / "left.parquet"
    for key, index in ((["id"], "by_id"), (["kind", "id"], "copy")):
        (tmp_path / "keys.csv").write_text(
            lines([key, *zip(*keys.select(key).to_pydict().values(), strict=True)])
        )
        asking = keys.select([*key, "_key"])
        wanted = asking.join(rows, key, join_type="inner").select(["_key", "twice"]).sort_by("_key")
        missing = asking.join(rows, key, join_type="left anti")["id"].to_pylist()
        options = ["--keys-from", tmp_path / "keys.csv", "--output", found, "--unmatched", left]
        for choice in ([], [f"--index={index}"], ["--no-index"]):
            subject.lookup(*options, "--columns=_key,twice", *choice)
            assert pq.read_table(found).sort_by("_key").to_pydict() == wanted.to_pydict()
            assert Counter(pq.read_table(left)["id"].to_pylist()) == Counter(set(missing))
