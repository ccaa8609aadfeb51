"""The checksums of an index, and what the command does about damage.

tests/unit/index/test_damage.c tries every byte.
"""

import json
import os
import pickle
import shutil
import struct
import zlib

import datafusion
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from support import prepared
from support.indexing import Subject, bag, local, numbered, sizes

SEAL = bytes.fromhex("08feff0309") + b"icp1"
ROW = [{"id": 4, "note": "note 4"}]


@pytest.fixture
def things(catalog):
    """The index `it` has a snapshot of two leaves, and a layer of one."""
    subject = Subject.of(catalog, numbered(range(0, 400, 2)))
    subject.create("it", "id", "--property=icepin.fold-percent=100", *sizes(100, 10))
    subject.table.append(numbered(range(1, 99, 2)))
    subject.index("refresh", "it")
    return subject


def parts_of(things):
    metadata = things.show("it")["metadata"]
    return metadata["snapshots"] + metadata["icepin-layers"]


def leaves_of(part):
    return [local(path) for path in read(local(part["tracking-file"]))["location"].to_pylist()]


def read(path):
    return pq.ParquetFile(path).read(use_threads=False)


def footer_start(path):
    return path.stat().st_size - 8 - pq.read_metadata(path).serialized_size


def check_seal(path, start):
    """Checks the struct at `start` as docs/format.md says, and returns its end."""
    content = path.read_bytes()
    end = content.index(SEAL, start) + len(SEAL)
    checksum = zlib.crc32(path.name.encode() + struct.pack("<Q", start) + content[start:end])
    assert content[end : end + 6] == bytes(checksum >> shift & 127 for shift in range(0, 42, 7))
    return end + 6


def test_checksums_are_as_documented(things):
    for part in parts_of(things):
        files = [local(part["tracking-file"]), local(part["properties"]["icepin.coverage-file"])]
        lines = ["identity", 1, "", part["source-table-snapshot-id"], *(it.name for it in files)]
        text = "".join(f"{line}\n" for line in lines)
        assert part["properties"]["icepin.checksum"] == f"{zlib.crc32(text.encode()):08x}"
        for path in files + leaves_of(part):
            group = pq.read_metadata(path).row_group(0)
            for chunk in map(group.column, range(group.num_columns)):
                start = chunk.dictionary_page_offset or chunk.data_page_offset
                check_seal(path, start)
                check_seal(path, chunk.data_page_offset)
            at = start + chunk.total_compressed_size
            if (keys := group.column(0)).bloom_filter_offset:
                check_seal(path, at)
                at += keys.bloom_filter_length
            while at < footer_start(path):
                at = check_seal(path, at)
            assert check_seal(path, at) == path.stat().st_size - 8


def test_other_readers_skip_the_seals(things):
    paths = list(things.folder.glob("_index/**/*.parquet"))
    assert len(paths) == 7
    for path in paths:
        rows = pq.ParquetFile(path, page_checksum_verification=True).read().to_pylist()
        session = datafusion.SessionContext()
        session.register_parquet("it", path)
        assert pl.read_parquet(path).to_dicts() == rows
        # A filter makes them read the page index and the bloom filter.
        where = f"where id = {rows[20]['id']}" if path.name.startswith("leaf-") else ""
        wanted = [rows[20]] if where else rows
        assert session.sql(f"select * from it {where}").to_pylist() == wanted
        assert duckdb.sql(f"from '{path}' {where}").to_arrow_table().to_pylist() == wanted


def flip(path, offset):
    content = bytearray(path.read_bytes())
    content[offset] ^= 2
    path.write_bytes(content)
    return path


def page_header(things):
    leaf = leaves_of(parts_of(things)[0])[0]
    return flip(leaf, leaf.read_bytes().index(SEAL) - 2)


def page_bounds(things):
    """The first page's lower bound goes from 0 to 512."""
    leaf = leaves_of(parts_of(things)[0])[0]
    last = pq.read_metadata(leaf).row_group(0).column(2)
    start = last.data_page_offset + last.total_compressed_size
    return flip(leaf, leaf.read_bytes().index(b"\x08" + bytes(8), start) + 2)


def bloom_filter(things):
    (leaf,) = leaves_of(parts_of(things)[1])
    keys = pq.read_metadata(leaf).row_group(0).column(0)
    return flip(leaf, keys.bloom_filter_offset + keys.bloom_filter_length - 1)


def footer(things):
    path = local(parts_of(things)[0]["properties"]["icepin.coverage-file"])
    return flip(path, path.read_bytes().rindex(b"icepin version"))


def seals_removed(things):
    path = local(parts_of(things)[0]["tracking-file"])
    pq.write_table(read(path), path)
    return path


def swapped_file(things):
    snapshot, layer = parts_of(things)
    return shutil.copy(local(layer["tracking-file"]), local(snapshot["tracking-file"]))


def missing_leaf(things):
    leaf = leaves_of(parts_of(things)[0])[0]
    leaf.unlink()
    return leaf


def digit_in_the_metadata(things):
    path = local(things.show("it")["metadata-location"])
    metadata = json.loads(path.read_text())
    metadata["snapshots"][0]["source-table-snapshot-id"] ^= 1
    path.write_text(json.dumps(metadata))
    return path


@pytest.mark.parametrize(
    "damage",
    [
        page_header,
        page_bounds,
        bloom_filter,
        footer,
        seals_removed,
        swapped_file,
        missing_leaf,
        digit_in_the_metadata,
    ],
)
def test_a_query_warns_verify_names_the_file_and_a_rebuild_repairs_it(things, damage):
    name = damage(things).name
    for query in (
        ["lookup", *things.arguments, "id=4"],
        ["scan", *things.arguments, "--where=id = 4"],
    ):
        result = support.run(*query, "--format=jsonl")
        assert [json.loads(line) for line in result.stdout.splitlines()] == ROW
        assert all(words in result.stderr for words in ("warning", name, "refresh --full"))
        assert name in support.run(*query, "--index=it", status=1).stderr
    assert name in things.index("verify", "it", status=1).stderr
    things.index("refresh", "it", "--full")
    things.index("verify", "it")
    things.check_lookups("id", "it", most=5)


@pytest.mark.parametrize("damage", [page_header, footer, seals_removed, digit_in_the_metadata])
def test_a_fold_does_not_vouch_for_damage(things, damage):
    name = damage(things).name
    message = things.index("refresh", "it", "--fold", status=1).stderr
    assert all(words in message for words in (name, "refresh --full"))


def test_entries_without_seals_are_not_merged(things):
    things.unseal("it")
    things.check_lookups("id", "it", most=5)
    assert "rebuilt" in things.index("refresh", "it").stderr.lower()
    (snapshot,) = things.show("it")["metadata"]["snapshots"]
    assert "icepin.checksum" in snapshot["properties"]


def reverse_data_file(things):
    (path,) = things.data_files()
    pq.write_table(read(path)[::-1], path, compression="none")
    return path


def test_a_data_file_that_was_replaced(catalog):
    things = Subject.of(catalog, numbered(range(50)))
    things.create("it", "id")
    path = reverse_data_file(things)
    for message in (
        things.lookup("id=4", status=1).stderr,
        support.run("scan", *things.arguments, "--where=id = 4", status=1).stderr,
        things.index("verify", "it", status=1).stderr,
    ):
        assert all(words in message for words in (f"{path} has been replaced", "refresh --full"))
    with (
        things.opened() as table,
        prepared.Lookup(table, ["id"]) as lookup,
        pytest.raises(Exception, match="has been replaced"),
    ):
        lookup.run([(4,)])
    assert things.rows("id=4", "--no-index") == ROW

    # The manifest keeps the old size, which must not count against the new index.
    things.index("refresh", "it", "--full")
    things.table.append(numbered([50]))
    things.index("refresh", "it", "--fold")
    assert things.rows("id=4", "--index=it") == ROW


def test_a_partition_notices_a_data_file_that_was_replaced(catalog):
    things = Subject.of(catalog, numbered(range(50)))
    things.create("it", "id")
    (partition,) = (
        icepin.open(things.source, catalog=things.catalog_uri).scan(where="id = 4").partitions(1)
    )
    sent = pickle.dumps(partition)
    reverse_data_file(things)
    with pytest.raises(Exception, match="has been replaced"):
        pa.table(pickle.loads(sent))


@pytest.mark.parametrize("rebuilt", ["by_id", "by_note"])
def test_two_indexes_from_before_and_after_a_replacement(catalog, rebuilt):
    things = Subject.of(catalog, numbered(range(50)))
    things.create("by_id", "id")
    things.create("by_note", "note")
    reverse_data_file(things)
    things.index("refresh", rebuilt, "--full")
    rows = support.rows("scan", *things.arguments, "--where=id = 4 or note = 'note 7'")
    assert bag(rows) == bag(numbered([4, 7]).to_pylist())


def test_a_data_file_that_is_cut_while_a_scan_has_it_open(tmp_path):
    path = tmp_path / "rows.parquet"
    pq.write_table(pa.table({"id": range(10**6)}), path, compression="none", use_dictionary=False)
    scan = icepin.open(path, context=icepin.Context(threads=1)).scan()
    batches = pa.RecordBatchReader.from_stream(scan)
    assert batches.read_next_batch()["id"][0].as_py() == 0
    os.truncate(path, 100)
    with pytest.raises((pa.ArrowException, OSError), match="while it was open"):
        batches.read_all()


@pytest.mark.parametrize("kind", ["leaf", "tracking", "coverage"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_files_that_are_cut_under_a_prepared_lookup(things, kind, share):
    keys = [(key,) for key in range(0, 400, 2)]
    with things.opened() as table, prepared.Lookup(table, ["id"]) as lookup:
        assert lookup.run([(4,)])[0].to_pylist() == ROW
        for path in things.folder.glob(f"_index/**/{kind}-*"):
            os.truncate(path, int(path.stat().st_size * share))
        assert bag(lookup.run(keys)[0].to_pylist()) == bag(numbered(range(0, 400, 2)).to_pylist())


def test_a_leaf_that_is_swapped_under_a_prepared_lookup(things):
    """Its first block is loaded by then, and the others are not."""
    first, second = leaves_of(parts_of(things)[0])
    with things.opened() as table, prepared.Lookup(table, ["id"]) as lookup:
        assert lookup.run([(4,)])[0].to_pylist() == ROW
        shutil.copy(second, first)
        assert lookup.run([(150,)])[0].to_pylist() == numbered([150]).to_pylist()
        assert lookup.stats()["index"] is None
