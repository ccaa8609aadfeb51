"""`--memory` bounds the process, whatever the widths of the values and however they are spread."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from support.memory import run_within
from support.table_writing import Table, arrow_field, field

FIELDS = field(1, "id", "long"), field(2, "text", "string")
WIDE, MEMORY_MB, OVERHEAD_MB = 100_000, 32, 64


def index_within_bound(table, verb, *arguments):
    bound = f"--memory={MEMORY_MB}M", "--threads=16"
    run_within(MEMORY_MB + OVERHEAD_MB, "index", verb, table.folder, "it", *bound, *arguments)


def wide_texts(count, seed=0):
    draw = random.Random(seed)
    return ["z" + draw.randbytes(WIDE // 2).hex() for _ in range(count)]


def data(table, texts, first=0, **options):
    rows = pa.table([range(first, first + len(texts)), texts], pa.schema(map(arrow_field, FIELDS)))
    return table.data(rows, options={"write_batch_size": 8, "compression": "none"} | options)


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path / "table", *FIELDS)


@pytest.mark.parametrize("definition", ["--key=text", "--key=id --include=*"])
def test_wide_values_after_narrow_ones_in_a_dictionary(table, definition):
    table.commit(data(table, ["a"] * 5000 + wide_texts(3) * 400))
    index_within_bound(table, "create", *definition.split())
    support.run("index", "verify", table.folder, "it")


def test_wide_keys_on_many_threads(table):
    table.commit(*(data(table, wide_texts(200, seed)) for seed in range(10)))
    index_within_bound(table, "create", "--key=text")


def test_a_fold_of_a_leaf_whose_entries_widen(table):
    table.commit(data(table, ["a"] * 5000 + wide_texts(1) * 1000))
    support.run("index", "create", table.folder, "it", "--key=id", "--include=*", "--memory=2G")
    table.commit(data(table, ["b"], first=1))
    index_within_bound(table, "refresh", "--fold")
    support.run("index", "verify", table.folder, "it")


def test_a_fold_keeps_leaves_that_few_wide_entries_fill(table):
    table.commit(data(table, ["a"] * 5000 + wide_texts(300)))
    little = "--memory=1M", "--threads=1"
    support.run("index", "create", table.folder, "it", "--key=id", "--include=*", *little)
    table.commit(data(table, ["b"], first=1))
    result = support.run("index", "refresh", table.folder, "it", "--fold", "--format=json", *little)
    report = json.loads(result.stdout)
    assert report["leaves-reused"] >= 5
    assert report["leaves-written"] <= 2


@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_BYTE_ARRAY"])
@pytest.mark.parametrize("where", ["id >= 0", "id != 5001", "text != 'b'"])
def test_a_scan_gives_each_row_once_where_values_widen(tmp_path, encoding, where):
    texts = ["a", "b", None] * 2000 + wide_texts(1) * 400 + ["c"] * 500
    rows = pa.table({"id": range(len(texts)), "text": texts, "list": [[it] for it in texts]})
    options = {"use_dictionary": False, "column_encoding": {"text": encoding}} if encoding else {}
    pq.write_table(rows, tmp_path / "it.parquet", **options)
    result = support.run(
        "scan", tmp_path / "it.parquet", "--where", where, "--format=parquet", text=False
    )
    wanted = [
        row
        for row in rows.to_pylist()
        if {"id != 5001": row["id"] != 5001, "text != 'b'": row["text"] not in ("b", None)}.get(
            where, True
        )
    ]
    assert pq.read_table(pa.BufferReader(result.stdout)).to_pylist() == wanted
