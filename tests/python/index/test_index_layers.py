"""Queries across an index snapshot and its layers, and the bloom filters of layers."""

import datetime as dt
import random
import uuid
import zlib
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from support import prepared
from support.indexing import Subject, bag, numbered, sizes

LAYERED = ["--property=icepin.layer-ratio=0", "--property=icepin.fold-percent=100"]


def layered(catalog, parts, key, *options):
    """The first part is in the index snapshot, and each of the others in a layer."""
    it = Subject.of(catalog, parts[0])
    it.create("it", key, *options, *LAYERED)
    for part in parts[1:]:
        it.table.append(part)
        it.index("refresh", "it")
    assert [layer["in-use"] for layer in it.show("it")["layers"]] == [True] * (len(parts) - 1)
    return it


def scattered(seed, count):
    draw = random.Random(seed)
    ids = [None if draw.random() < 0.02 else draw.randrange(600) for _ in range(count)]
    return pa.table(
        {
            "id": pa.array(ids, "int64"),
            "tag": [f"tag {draw.randrange(300)}" for _ in ids],
            "note": [f"note {seed} {row}" for row in range(count)],
        }
    )


def leaves_with_filters(it):
    leaves = sorted(it.folder.glob("_index/**/leaf-*.parquet"))
    return [leaf for leaf in leaves if b"icepin.bloom-checksums" in pq.read_metadata(leaf).metadata]


def filter_of(leaf):
    """Where the blocks of a leaf's bloom filter start, and their bytes."""
    [(offset, length)] = duckdb.sql(
        f"SELECT bloom_filter_offset, bloom_filter_length FROM parquet_metadata('{leaf}')"
        " WHERE column_id = 0"
    ).fetchall()
    size = 1 << length.bit_length() - 1
    start = offset + length - size
    return start, leaf.read_bytes()[start : start + size]


@pytest.mark.parametrize(
    ("key", "transform", "asked"),
    [
        ("id", "identity", ["id"]),
        ("tag,id", "identity", ["tag", "tag,id"]),
        ("tag", "bucket[4]", ["tag"]),
        ("id,tag", "hilbert", ["id"]),
    ],
)
def test_lookups_go_across_layers_and_uncovered_files(catalog, key, transform, asked):
    parts = [scattered(seed, count) for seed, count in enumerate([900, 90, 40, 60])]
    it = layered(catalog, parts, key, f"--transform={transform}", *sizes(32, 8))
    it.table.append(scattered(9, 30))
    it.table.delete("note = 'note 2 7'")  # It rewrites the file of one layer.
    about = it.show("it")
    assert [layer["in-use"] for layer in about["layers"]] == [True, False, True]
    assert (about["covered-files"], about["table-files"]) == (3, 5)
    for columns in asked:
        it.check_lookups(columns, "it", most=100)


def test_ranges_and_covered_reads_go_across_layers(catalog):
    parts = [scattered(seed, count) for seed, count in enumerate([900, 90, 40])]
    it = layered(catalog, parts, "id", "--include=note", *sizes(32, 8))
    for where in ("id >= 100 AND id < 160", "id IS NULL", "id IN (3, 77, 140, 141, 9999)"):
        asked = ["scan", *it.arguments, "--where", where, "--index=it"]
        wanted = it.table.scan(where).to_arrow()
        assert bag(support.rows(*asked)) == bag(wanted.to_pylist())
        covered = [*asked, "--columns=id,note"]
        assert bag(support.rows(*covered)) == bag(wanted.select(["id", "note"]).to_pylist())
        assert support.stats(*covered)["data_files_read"] == 0
    assert "3 of 3 data files with 2 layers" in support.run(*asked, "--explain").stdout
    rows = it.table.scan("id IS NOT NULL", ("id", "note")).to_arrow()
    with it.opened() as table, prepared.Lookup(table, ["id"], ["id", "note"]) as lookup:
        assert bag(lookup.run([(n,) for n in range(600)])[0].to_pylist()) == bag(rows.to_pylist())
        assert lookup.stats()["data_files_read"] == 0


def test_a_layer_that_lacks_a_key_is_not_opened(catalog):
    parts = [numbered(range(0, 8000, 4)), *(numbered(range(n, 8000, 80)) for n in (1, 2, 3))]
    it = layered(catalog, parts, "id", *sizes(200, 50))
    assert it.stats("id=4000")["leaves_read"] == 1
    assert it.stats("id=4002")["leaves_read"] == 2
    with it.opened() as table, prepared.Lookup(table, ["id"], ["_pos"]) as lookup:
        assert len(lookup.run([(4000,), (4004,)])[0]) == 2
        assert lookup.stats()["leaves_read"] == 1


KEYS = {
    "int": (pa.int32(), lambda n: n - 500),
    "long": (pa.int64(), lambda n: (n - 500) * 10**12),
    "float": (pa.float32(), lambda n: (n - 501) / 4),
    "double": (pa.float64(), lambda n: (n - 501) / 3),
    "string": (pa.string(), lambda n: "é" * (n % 5) + str(n) if n != 1 else ""),
    "date": (pa.date32(), lambda n: dt.date(1969, 1, 1) + dt.timedelta(n)),
    "timestamp": (pa.timestamp("us"), lambda n: dt.datetime(1969, 1, 1) + dt.timedelta(n)),
    "decimal32": (pa.decimal128(9, 2), lambda n: Decimal(n - 500) / 4),
    "decimal128": (pa.decimal128(25, 2), lambda n: Decimal(n - 500) / 4),
    "fixed": (pa.binary(16), lambda n: uuid.UUID(int=n * 3**70).bytes),
}
DUCKDB_PROBES = {"int", "long", "float", "double", "string"}


@pytest.mark.parametrize("kind", KEYS)
def test_a_bloom_filter_has_the_keys_of_its_leaf(catalog, kind):
    arrow_type, key_of = KEYS[kind]
    numbers = [range(0, 1000, 2), range(1, 1000, 10)]
    parts = [pa.table({"id": pa.array(map(key_of, part), arrow_type)}) for part in numbers]
    it = layered(catalog, parts, "id", *sizes(100, 20))
    [leaf] = leaves_with_filters(it)
    _, blocks = filter_of(leaf)
    assert len(blocks) == 128
    assert pq.read_metadata(leaf).metadata[b"icepin.bloom-checksums"] == b"%08x" % zlib.crc32(
        blocks
    )
    with it.opened() as table, prepared.Lookup(table, ["id"]) as lookup:
        _, answered = lookup.run([(key_of(n),) for n in range(1000)])
        assert sorted(answered) == sorted([*numbers[0], *numbers[1]])
    assert len(it.rows(f"id={prepared.spell(key_of(501))}")) == 1
    if kind in DUCKDB_PROBES:

        def is_excluded(number):
            probe = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, 'id', ?)"
            return duckdb.execute(probe, [str(leaf), key_of(number)]).fetchall()[0][0]

        assert not any(map(is_excluded, numbers[1]))
        assert sum(map(is_excluded, range(3, 1000, 20))) >= 45


def test_a_bloom_filter_is_sized_for_distinct_keys(catalog):
    keys = range(1, 1000, 10)
    parts = [pa.table({"id": ids}) for ids in (range(0, 20000, 2), [*keys, None] * 9)]
    it = layered(catalog, parts, "id", *sizes(1000, 100))
    [leaf] = leaves_with_filters(it)
    assert len(filter_of(leaf)[1]) == 128
    probe = "SELECT bloom_filter_excludes FROM parquet_bloom_probe(?, 'id', ?)"
    assert not any(duckdb.execute(probe, [str(leaf), key]).fetchall()[0][0] for key in keys)
    assert len(it.rows(*(f"id={key}" for key in keys))) == 9 * len(keys)


def test_both_zeros_are_found_in_a_layer(catalog):
    parts = [[n - 100.5 for n in range(200)], [-90.0, -0.0, 90.0], [-91.0, 0.0, 91.0]]
    it = layered(catalog, [pa.table({"id": part}) for part in parts], "id", *sizes(20, 5))
    it.table.append(pa.table({"id": [-0.0, float("nan")]}))
    with it.opened() as table, prepared.Lookup(table, ["id"]) as lookup:
        for zero in (0.0, -0.0):
            assert bag(lookup.run([(zero,)])[0]["id"].to_pylist()) == bag([0.0, -0.0, -0.0])
            assert len(it.rows(f"id={zero}")) == 3


def test_a_damaged_chunk_of_a_bloom_filter_loses_no_row(catalog):
    ids = range(1, 40000, 8)
    it = layered(catalog, [numbered(range(0, 40000, 2)), numbered(ids)], "id", *sizes(5000, 500))
    [leaf] = leaves_with_filters(it)
    start, blocks = filter_of(leaf)
    assert len(blocks) == 2 * 4096
    content = bytearray(leaf.read_bytes())
    content[start + 4096 : start + 8192] = bytes(4096)
    leaf.write_bytes(content)
    with it.opened() as table, prepared.Lookup(table, ["id"], ["id"]) as lookup:
        assert sorted(lookup.run([(n,) for n in ids])[0]["id"].to_pylist()) == list(ids)
        assert lookup.stats()["index"] is None
    results = [it.lookup(f"id={n}", "--format=jsonl") for n in ids[1:13]]
    assert all(result.stdout.count("note") == 2 for result in results)
    warnings = [result.stderr for result in results if result.stderr]
    assert 0 < len(warnings) < len(results)  # The other chunk still serves.
    assert all(words in warnings[0] for words in (leaf.name, "bloom filter", "refresh --full"))


def test_a_bloom_filter_without_checksums_is_not_used(catalog):
    ids = range(1, 1000, 10)
    it = layered(catalog, [numbered(range(0, 1000, 2)), numbered(ids)], "id", *sizes(100, 20))
    it.unseal("it")
    [leaf] = leaves_with_filters(it)
    start, blocks = filter_of(leaf)
    content = bytearray(leaf.read_bytes().replace(b"icepin.bloom-", b"others.bloom-"))
    content[start : start + len(blocks)] = bytes(len(blocks))
    leaf.write_bytes(content)
    it.check_lookups("id", "it", most=600)
    assert len(it.rows("id=501")) == 1
