"""A scan does no more than it must: each kind of pruning, late decoding, limits and counts."""

import json
import random
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from support import scanning
from support.random_filters import ALL_TYPES, columns_of, rows_of
from support.table_writing import Table, field

ROWS, GROUP, PAGE = 40_000, 10_000, 500
PLAIN = {"use_dictionary": False, "compression": "none", "max_rows_per_page": PAGE}


def explain(source, where, *options):
    return support.run("scan", source, "--where", where, "--explain", *options).stdout


def count(source, *options):
    """The count, and how many data files it took."""
    result = support.run("scan", source, "--count", "--stats", *options)
    return int(result.stdout), json.loads(result.stderr)["data_files_read"]


@pytest.fixture
def orders(catalog):
    """Three manifests of two partitions each. The IDs rise from file to file, by 100."""
    rows = pa.table({"id": range(600), "day": [i // 100 for i in range(600)]})
    table = catalog.create_table("shop.orders", rows.schema)
    with table.update_spec() as update:
        update.add_identity("day")
    for start in range(0, 600, 200):
        table.append(rows.slice(start, 200))
    return table.metadata_location


@pytest.mark.parametrize(
    ("where", "manifests", "files"),
    [
        ("day = 3", 1, "1 of 2 left; ruled out 1 by partition values, 0 by column bounds"),
        ("id = 350", 3, "1 of 6 left; ruled out 0 by partition values, 5 by column bounds"),
        ("day > 2 AND id < 400", 2, "1 of 4 left; ruled out 1 by partition values, 2 by column"),
    ],
)
def test_manifests_and_files_are_ruled_out(orders, where, manifests, files):
    plan = explain(orders, where)
    assert f"manifests: {manifests} of 3 read" in plan
    assert f"data files: {files}" in plan
    pruned, whole = (
        support.stats("scan", orders, "--where", where, *o) for o in ([], ["--no-pruning"])
    )
    assert (pruned["data_files_read"], whole["data_files_read"]) == (1, 6)
    assert pruned["rows"] == whole["rows"]
    plan = explain(orders, where, "--no-pruning")
    for words in ("pruning: off", "manifests: 3 of 3", "files: 6 of 6", "row groups: 6 of 6"):
        assert words in plan


def write(path, **options):
    """`id` rises, and `spread` is even and covers about the same range in every row group."""
    rng = random.Random(1)
    columns = {
        "id": range(ROWS),
        "spread": [2 * (row % GROUP * 4 + row // GROUP) for row in range(ROWS)],
        "payload": [rng.randbytes(100) for _ in range(ROWS)],
    }
    pq.write_table(pa.table(columns), path, GROUP, **PLAIN | options)
    return path


@pytest.mark.parametrize(
    ("options", "where", "left", "ruled_out"),
    [
        ({}, "id = 15000", 1, (3, 0, 0, 0)),
        ({"use_dictionary": True}, "spread = 802", 1, (0, 3, 0, 0)),
        ({"use_dictionary": True}, "spread = 803 OR id = 5", 1, (0, 3, 0, 0)),
        ({"bloom_filter_options": {"spread": {"fpp": 0.001}}}, "spread = 802", 1, (0, 0, 3, 0)),
        ({"write_page_index": True}, f"spread = {8 * PAGE - 2}", 1, (0, 0, 0, 3)),
    ],
)
def test_row_groups_are_ruled_out(tmp_path, options, where, left, ruled_out):
    path = write(tmp_path / "rows.parquet", **options)
    line = (
        "row groups: {} of 4 left; ruled out {} by statistics, {} by dictionaries, "
        "{} by bloom filters, {} by the page index"
    )
    assert line.format(left, *ruled_out) in explain(path, where)
    assert line.format(4, 0, 0, 0, 0) in explain(path, where, "--no-pruning")
    stats = support.stats("scan", path, "--where", where)
    assert (stats["rows"], stats["row_groups_read"]) == (1, left)


def test_pages_are_ruled_out(tmp_path):
    path = write(tmp_path / "rows.parquet", write_page_index=True)
    where = "id = 15000 OR id BETWEEN 17000 AND 17600"
    assert f"ruled out {GROUP - 3 * PAGE} rows by the page index" in explain(path, where)
    stats = support.stats("scan", path, "--where", where)
    assert stats["rows"] == 602
    assert stats["bytes_read"] < path.stat().st_size / 8


@pytest.mark.parametrize(
    ("where", "rows"), [("id IN (700, 39000)", 2), ("id BETWEEN 12000 AND 15999", 4000)]
)
def test_other_columns_are_read_only_where_rows_survive(tmp_path, where, rows):
    path = write(tmp_path / "rows.parquet", write_page_index=True)
    stats = support.stats("scan", path, "--where", where, "--no-pruning", "--threads", 1)
    assert stats["rows"] == rows
    assert stats["bytes_read"] < path.stat().st_size / 4


def test_a_scan_without_pruning_finds_what_wrong_statistics_hide(tmp_path):
    path, largest = tmp_path / "rows.parquet", struct.pack("<q", 123456789)
    pq.write_table(pa.table({"id": [1, 123456789]}), path, **PLAIN)
    data = path.read_bytes()
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    path.write_bytes(data[:footer] + data[footer:].replace(largest, struct.pack("<q", 2)))
    assert support.rows("scan", path, "--where", "id > 5") == []
    assert support.rows("scan", path, "--where", "id > 5", "--no-pruning") == [{"id": 123456789}]


def test_a_scan_without_pruning_uses_no_index(orders):
    support.run("index", "create", orders, "by_id", "--key", "id")
    assert support.stats("lookup", orders, "id=5")["index"] == "by_id"
    assert support.stats("lookup", orders, "id=5", "--no-pruning")["index"] is None
    support.run("lookup", orders, "id=5", "--no-pruning", "--index", "by_id", status=1)


@pytest.mark.parametrize("kind", ["positions", "equality"])
def test_a_shared_delete_file_is_read_once(tmp_path, kind):
    table = Table(tmp_path, field(1, "id", "long"))
    files = [table.data([(2 * number,), (2 * number + 1,)]) for number in range(8)]
    table.commit(*files)
    filler = sorted(random.Random(3).sample(range(100, 2**40), 50_000))
    if kind == "positions":
        targets = [({"file_path": "another"}, filler), *((file, [1]) for file in files)]
        deletes = table.position_deletes(*targets)
    else:
        deletes = table.equality_deletes(table.fields, zip([*range(1, 16, 2), *filler]))
    table.commit(deletes)
    options = ("scan", tmp_path, "--threads", 4)
    assert sorted(row["id"] for row in support.rows(*options)) == list(range(0, 16, 2))
    assert 1 < support.stats(*options)["bytes_read"] / deletes["file_size_in_bytes"] < 1.9
    assert count(tmp_path) == (8, 8)


def test_a_limit_stops_early(tmp_path, orders):
    stats = support.stats("scan", orders, "--limit", 150)
    # Footers are read in waves of one file and then four, and rows from two of those.
    assert (stats["rows"], stats["data_files_read"], stats["row_groups_read"]) == (150, 5, 2)
    stats = support.stats("scan", orders, "--limit", 5, "--where", "id != 450")
    assert (stats["rows"], stats["data_files_read"]) == (5, 1)
    assert support.stats("scan", orders, "--limit", 0)["data_files_read"] == 0
    path = write(tmp_path / "rows.parquet")
    assert support.stats("scan", path, "--limit", 5)["bytes_read"] < path.stat().st_size / 8


def test_a_batch_that_a_limit_cuts_is_valid(tmp_path):
    rng = random.Random(2)
    rows = rows_of(rng, columns_of(rng, ALL_TYPES, distinct=20), 3000)
    rows = rows.append_column("nothing", pa.nulls(len(rows)))
    pq.write_table(rows, tmp_path / "rows.parquet", 700)
    with scanning.open_table(tmp_path / "rows.parquet") as table:
        for limit in (0, 1, 7, 64, 699, 1025, 2999, 3000, 3001):
            for where, first in ((None, 0), ("id >= 10", 10)):
                with scanning.scan(table, where, limit=limit) as scan:
                    assert scan.rows() == rows.slice(first, limit)
                    assert scan.count() == len(rows.slice(first, limit))


def test_a_count_reads_only_the_files_that_metadata_leaves_in_doubt(orders):
    assert count(orders) == (600, 0)
    assert count(orders, "--where", "day IN (1, 4)") == (200, 0)
    assert count(orders, "--where", "id >= 150") == (450, 1)
    assert count(orders, "--where", "id >= 150", "--limit", 420) == (420, 1)
    assert count(orders, "--where", "id >= 150", "--limit", 300) == (300, 0)
    assert count(orders, "--no-pruning") == (600, 6)


def test_a_count_takes_deletion_vectors_from_metadata():
    entries = json.loads(support.shared("data/iceberg/expected.json").read_text())
    [entry] = [entry for entry in entries if entry["table"] == "iceberg-cxx/deletion_vectors"]
    assert count(support.shared("data/iceberg") / entry["metadata"]) == (entry["rows"], 0)


def test_the_scan_limit_counts_only_what_would_be_read(tmp_path):
    path = write(tmp_path / "rows.parquet")
    limited = ("scan", path, "--max-scan-bytes", "500kB")
    refused = support.run(*limited, "--where", "spread = 802", status=3)
    assert refused.stdout == ""
    assert "over the limit of 500000" in refused.stderr
    assert len(support.rows(*limited, "--where", "spread = 802", "--columns", "spread")) == 1
    assert len(support.rows(*limited, "--where", "id < 5", "--columns", "id,spread")) == 5
    assert support.rows(*limited, "--where", "spread = 802", "--count") == [1]
    support.run(*limited, "--where", "spread = 802 OR id != 3", "--count", status=3)
    assert support.rows("scan", path, "--max-scan-bytes", 0, "--count") == [ROWS]


def largest_batch(path, where=None):
    with (
        scanning.open_table(path, 1) as table,
        scanning.scan(table, where, no_pruning=True) as scan,
    ):
        sizes = [(batch.nbytes, len(batch)) for batch in scan.reader()]
    return max(sizes)[0], sum(rows for _, rows in sizes)


@pytest.mark.parametrize(
    ("where", "rows"), [(None, 100_000), ("id >= 90000", 10_000), ("text LIKE 'x%'", 100_000)]
)
def test_batches_stay_small_when_a_dictionary_holds_long_values(tmp_path, where, rows):
    text = pa.DictionaryArray.from_arrays([0] * 100_000, ["x" * 3000])
    table = pa.table({"id": range(100_000), "text": text})
    pq.write_table(table, tmp_path / "rows.parquet", store_schema=False)
    size, found = largest_batch(tmp_path / "rows.parquet", where)
    assert found == rows
    assert size < 16 << 20


def test_batches_stay_small_when_one_row_group_has_long_values(tmp_path):
    schema = pa.schema({"text": pa.string()})
    with pq.ParquetWriter(tmp_path / "rows.parquet", schema, use_dictionary=False) as writer:
        writer.write_table(pa.table({"text": [""] * 100_000}))
        writer.write_table(pa.table({"text": ["x" * 100_000] * 700}))
    size, found = largest_batch(tmp_path / "rows.parquet")
    assert found == 100_700
    assert size < 16 << 20


def test_a_filter_error_points_at_its_place(orders):
    where = "day = 3 AND id >> 5"
    text, pointer = support.run("scan", orders, "--where", where, status=1).stderr.splitlines()[-2:]
    assert pointer.index("^") - text.index(where) == where.index("> 5")


def test_a_damaged_file_fails_the_scan_that_reaches_it(orders):
    [row] = support.rows("scan", orders, "--where", "id = 50", "--columns", "_file")
    path = Path(row["_file"].removeprefix("file://"))
    data = path.read_bytes()
    path.write_bytes(data[:4] + bytes(50) + data[54:])
    for options in (["--threads", 1], ["--threads", 4], ["--unordered"]):
        assert path.name in support.run("scan", orders, *options, status=1).stderr


def test_threads_share_only_the_last_row_group_if_all_rows_are_kept(tmp_path):
    """Nearly all of a file is its dictionary, and its rows are more than may wait in a stream."""
    rng, files = random.Random(1), 4
    entries = pa.array([rng.randbytes(1000) for _ in range(900)], pa.binary(1000))
    rows = pa.table({"blob": entries.take([number % 900 for number in range(54_000)])})
    for number in range(files):
        pq.write_table(rows, tmp_path / f"{number}.parquet", write_statistics=False)
    table = icepin.open(tmp_path, context=icepin.Context(threads=2))
    kept, streamed = table.scan(), table.scan()
    assert len(kept.to_arrow()) == sum(map(len, pa.RecordBatchReader.from_stream(streamed)))
    size = (tmp_path / "0.parquet").stat().st_size
    assert [scan.stats.bytes_read // size for scan in (kept, streamed)] == [files + 1, 2 * files]
