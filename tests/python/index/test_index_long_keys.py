"""Keys that share a long start cost about what short ones do, and find the same rows."""

import random
import statistics

import datafusion
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
from icepin._job import Job, Sizing
from support import prepared
from support.indexing import Subject, local, sizes
from support.serving import ROWS, serve

COUNT, PAGE = 6000, 16
NUMBERS = random.Random(0).sample(range(COUNT), COUNT)
STARTS = {
    "64": "https://example.com/".ljust(64, "a"),
    "200": "https://example.com/".ljust(200, "a"),
    "5000": "https://example.com/".ljust(5000, "a"),
    "letters of three bytes": "語" * 70,
    "zeros": b"\0" * 200,
    "high bytes": b"\xff" * 5 + b"\x80" * 200,
}


def key_of(start, number):
    digits = f"{number:07}"
    return start + (digits if isinstance(start, str) else digits.encode())


def rows_of(start, numbers):
    return pa.table({"key": [key_of(start, number) for number in numbers], "id": numbers})


def opened(subject):
    """With an empty cache."""
    return icepin.open(subject.source, catalog=subject.catalog_uri, context=icepin.Context())


def literal(value):
    return f"'{value}'" if isinstance(value, str) else f"X'{value.hex()}'"


def cost_of(subject, where, wanted):
    """The bytes that a covered query reads."""
    scan = opened(subject).scan(["id"], where=where)
    assert sorted(scan.to_arrow()["id"].to_pylist()) == list(wanted), where
    assert scan.stats.index == "it"
    return scan.stats.bytes_read


def costs_of(subject, start):
    low, high = (literal(key_of(start, number)) for number in (3001, 3040))
    costs = [
        cost_of(subject, f"key = {low}", [3001]),
        cost_of(subject, f"key >= {low} AND key < {high}", range(3001, 3040)),
    ]
    if isinstance(start, str):
        costs.append(cost_of(subject, f"key LIKE '{start}000300%'", range(3000, 3010)))
    return costs


def indexed(catalog, name, rows, key="key", *options):
    table = catalog.create_table(f"shop.{name}", rows.schema)
    table.append(rows)
    subject = Subject(table)
    subject.create("it", key, "--include=id", *sizes(COUNT, PAGE), *options)
    return subject


def leaves_of(subject):
    (snapshot,) = subject.show("it")["metadata"]["snapshots"]
    return [
        local(path) for path in pq.read_table(snapshot["tracking-file"])["location"].to_pylist()
    ]


def bytes_after_pages(leaf):
    """Of the page index and the footer."""
    group = pq.read_metadata(leaf).row_group(0)
    chunks = map(group.column, range(group.num_columns))
    return leaf.stat().st_size - sum(chunk.total_compressed_size for chunk in chunks)


@pytest.mark.parametrize("layered", [False, True])
@pytest.mark.parametrize("name", STARTS)
def test_a_shared_start_is_read_only_a_few_times(catalog, name, layered):
    costs = []
    for table, start in (("short", STARTS[name][:0]), ("long", STARTS[name])):
        first = [number for number in NUMBERS if not layered or number % 5 != 1]
        subject = indexed(catalog, table, rows_of(start, first))
        if layered:
            subject.table.append(rows_of(start, sorted(set(NUMBERS) - set(first))))
            subject.index("refresh")
            assert len(subject.show("it")["metadata"]["icepin-layers"]) == 1
        costs.append(costs_of(subject, start))
    subject.index("verify", "it")
    for short, long in zip(*costs, strict=True):
        assert long < 1.5 * short + 20 * len(STARTS[name])


@pytest.mark.parametrize("transform", ["identity", "bucket[4]", "hilbert"])
@pytest.mark.parametrize("key", ["site,key", "key,site"])
def test_composite_keys_with_several_starts(catalog, key, transform):
    costs = []
    for table, start in (("short", ""), ("long", STARTS["200"])):
        sites = [f"{start}{number % 3}" for number in NUMBERS]
        keys = [key_of(f"{number % 2}{start}", number) for number in NUMBERS]
        rows = pa.table({"site": sites, "key": keys, "id": NUMBERS})
        subject = indexed(catalog, table, rows, key, f"--transform={transform}")
        costs.append(cost_of(subject, f"site = '{sites[9]}' AND key = '{keys[9]}'", [NUMBERS[9]]))
    assert costs[1] < 2 * costs[0]
    assert "conform" in subject.check_format("it")
    subject.index("verify", "it")


@pytest.mark.parametrize("key", ["key", "site,number"])
@pytest.mark.parametrize("start", ["200", "5000"])
def test_a_probe_goes_straight_to_its_page(catalog, key, start):
    sites = [f"{number % 3}{STARTS[start]}" for number in NUMBERS]
    keys = list(map(key_of, sites, NUMBERS))
    subject = Subject.of(catalog, pa.table({"site": sites, "key": keys, "number": NUMBERS}))
    subject.create("it", key, *(sizes(COUNT, PAGE) if start == "200" else []))
    rows = list(zip(keys) if key == "key" else zip(sites, NUMBERS, strict=True))
    reads = []
    with subject.opened() as table, prepared.Lookup(table, key.split(","), ["_pos"], "it") as it:
        for position, row in enumerate(rows[:6]):
            before = it.stats()["requests"]
            assert it.run([row])[0]["_pos"].to_pylist() == [position]
            reads.append(it.stats()["requests"] - before)
    assert statistics.median(reads) <= len(key.split(",")) + len(["file_path", "position"])


@pytest.mark.parametrize("copies", [1, 3])
def test_long_keys_that_differ_early_have_short_bounds(catalog, copies):
    tails = []
    for table, end in (("short", ""), ("long", "z" * 1000)):
        keys = [f"{number // copies:08}{end}" for number in NUMBERS]
        [leaf] = leaves_of(indexed(catalog, table, pa.table({"key": keys, "id": NUMBERS})))
        tails.append(bytes_after_pages(leaf))
    assert tails[1] < 1.5 * tails[0]


def test_bounds_beyond_the_room_for_them_are_cut(catalog):
    """Each pair of keys has a start of its own, and the last share more than a bound may have."""
    rng = random.Random(1)
    starts = [rng.randbytes(size).hex() for size in [20_000] * 20 + [150_000]]
    keys = [start + end for start in starts for end in "ab"]
    subject = Subject.of(catalog, pa.table({"key": keys, "id": range(len(keys))}))
    subject.create("it", "key", "--include=id", *sizes(COUNT, 2))
    subject.index("verify", "it")
    assert bytes_after_pages(*leaves_of(subject)) < 1.1 * 2**20
    for number, key in enumerate(keys):
        found = opened(subject).lookup({"key": key}, ["id"], index="it").to_arrow()
        assert found["id"].to_pylist() == [number]


@pytest.mark.parametrize("seed", range(6))
def test_random_keys_with_nested_starts(catalog, seed):
    rng = random.Random(seed)
    letters = [b"\0", b"\xff", b"a"] if seed % 2 else ["a", "\x7f", "¿", "\U0010ffff"]
    keys = [letters[0][:0]]
    while len(keys) < 150:
        keys.append(rng.choice(keys) + rng.choice(letters) * rng.choice([1, 1, 7, 30, 64]))
    drawn = rng.choices([None, *keys[::2]], [9, *(rng.choice([1, 1, 9]) for _ in keys[::2])], k=900)
    subject = Subject.of(catalog, pa.table({"key": drawn, "id": range(len(drawn))}))
    subject.create("it", "key", "--include=id", *sizes(400, rng.choice([1, 3, 8])))
    subject.index("verify", "it")
    subject.check_lookups("key", "it", keys[1::2])
    table = opened(subject)
    for low in keys:
        high = rng.choice(keys)
        where = f"key >= {literal(low)} AND key <= {literal(max(low, high))}"
        found = table.scan(["id"], where=where, index="it").to_arrow()["id"].to_pylist()
        present = [(number, key) for number, key in enumerate(drawn) if key is not None]
        assert sorted(found) == [number for number, key in present if low <= key <= max(low, high)]
        found = table.lookup({"key": low}, ["id"], index="it").to_arrow()["id"].to_pylist()
        assert sorted(found) == [number for number, key in present if key == low]


def test_a_leaf_whose_bounds_do_not_tell_pages_apart(catalog):
    """Without seals, only Parquet's own bounds are read, and those are all alike here."""
    subject = indexed(catalog, "things", rows_of(STARTS["200"], NUMBERS))
    exact = costs_of(subject, STARTS["200"])
    subject.unseal("it")
    assert min(costs_of(subject, STARTS["200"])) > max(exact)
    subject.check_lookups("key", "it", most=20)


def test_other_readers_skip_the_long_bounds(catalog):
    """DataFusion also searches the column index."""
    start = STARTS["letters of three bytes"]
    [leaf] = map(str, leaves_of(indexed(catalog, "things", rows_of(start, NUMBERS))))
    key, session = key_of(start, 77), datafusion.SessionContext()
    session.register_parquet("leaf", leaf)
    assert session.sql(f"SELECT id FROM leaf WHERE key = '{key}'").to_pydict() == {"id": [77]}
    assert duckdb.sql(f"SELECT id FROM '{leaf}' WHERE key = '{key}'").fetchall() == [(77,)]
    assert pl.scan_parquet(leaf).filter(key=key).collect()["id"].to_list() == [77]


def test_the_server_and_an_upsert_keep_to_the_index(catalog, catalog_uri):
    """A search is given up only in more entries than these."""
    start, count = STARTS["64"], 100_000
    subject = Subject.of(catalog, rows_of(start, random.Random(2).sample(range(count), count)))
    subject.create("it", "key", "--include=id")
    key = key_of(start, 4242)
    with serve(catalog_uri, "--max-scan-bytes=100") as served:
        for body in ({"keys": [{"key": key}]}, {"where": f"key LIKE '{key}%'"}):
            assert served.json("POST", ROWS, json=body)["rows"] == [{"key": key, "id": "4242"}]
    report = opened(subject).upsert(pa.table({"key": [key], "id": [-1]}), "key")
    assert report.index == "it"
    cost_of(subject, f"key = '{key}'", [-1])


def test_a_distributed_build_is_cut_into_ranges(catalog):
    subject = Subject.of(catalog, rows_of(STARTS["5000"], NUMBERS))
    table = opened(subject)
    definition = table._define_index("key", (), "identity", {"icepin.leaf-entries": 100}, None)
    with Job.to_create(table, "it", definition, Sizing(parallelism=4)) as job:
        assert job.ranges == 4
