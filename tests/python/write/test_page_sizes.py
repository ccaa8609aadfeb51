"""Data files have small pages where that costs little space, whatever batches the rows came in."""

import random
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from support.parquet_writing import chunks

ROWS = 60_000
LARGE = {"write.parquet.page-row-limit": "20000"}


def numbers(rng):
    return rng.integers(2**62, size=ROWS)


def prose(rng):
    words = np.array([rng.bytes(rng.integers(2, 6)).hex() for _ in range(500)])
    return [" ".join(row) for row in rng.choice(words, (ROWS, 8))]


def repeated_addresses(rng):
    """They fill a dictionary only after the first rows."""
    return [f"https://x.test/{n * 0x9E3779B97F4A7C15:040x}" for n in rng.zipf(1.1, ROWS).tolist()]


COLUMNS = {
    "numbers": numbers,
    "prose": prose,
    "hex": lambda rng: [rng.bytes(16).hex() for _ in range(ROWS)],
    "prices": lambda rng: rng.integers(100_000, size=ROWS) / 100,
    "floats": lambda rng: rng.standard_normal(ROWS, np.float32),
    "times": lambda rng: rng.integers(1000, size=ROWS).cumsum(),
    "repeated_addresses": repeated_addresses,
    "categories": lambda rng: rng.choice([f"kind {n}" for n in range(3000)], ROWS),
    "sparse": lambda rng: pa.array(numbers(rng), mask=rng.random(ROWS) < 0.9),
    "lists": lambda rng: [rng.random(rng.integers(5)).tolist() for _ in range(ROWS)],
}


@pytest.fixture
def write(catalog, catalog_uri, tmp_path):
    ours = icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path)})

    def write_file(name, rows, properties=None):
        ours.create_table(f"shop.{name}", rows, properties=properties)
        (task,) = catalog.load_table(f"shop.{name}").scan().plan_files()
        return Path(task.file.file_path.removeprefix("file://"))

    return write_file


def largest_page(chunk):
    return max(header[2] for header in chunk.headers)


@pytest.mark.parametrize("names", [*([name] for name in COLUMNS), list(COLUMNS)], ids="-".join)
def test_a_file_grows_by_at_most_a_twentieth(write, names):
    rows = pa.table({name: COLUMNS[name](np.random.default_rng(1)) for name in names})
    small, large = write("small", rows), write("large", rows, LARGE)
    assert pq.read_table(small).to_pydict() == rows.to_pydict()
    assert small.stat().st_size <= 1.05 * large.stat().st_size
    assert [chunk.metadata[2] for chunk in chunks(small)] == [
        chunk.metadata[2] for chunk in chunks(large)
    ]


def test_a_column_that_needs_large_pages_does_not_give_them_to_the_others(write):
    rng = np.random.default_rng(2)
    of_numbers, of_prose = chunks(write("t", pa.table({"n": numbers(rng), "text": prose(rng)})))
    assert 2 * largest_page(of_numbers) < largest_page(of_prose) < 300_000


@pytest.mark.parametrize("most_rows", [7, 3000, 25_000])
def test_rows_keep_their_order_in_batches_of_any_size(write, most_rows):
    rows, rng = pa.table({"n": numbers(np.random.default_rng(3))}), random.Random(most_rows)
    batches, start = [], 0
    while start < ROWS:
        batches += rows.slice(start, rng.randint(1, most_rows)).to_batches()
        start += len(batches[-1])
    source = pa.RecordBatchReader.from_batches(rows.schema, batches)
    file = write("t", source, {"write.parquet.row-group-limit": "22000"})
    assert pq.read_table(file)["n"].equals(rows["n"])
    assert [largest_page(*chunks(file, group)) < 9000 for group in range(3)] == [True] * 3


def test_each_row_group_is_planned_for_its_own_rows(write):
    rows = pa.table({"text": [None] * 30_000 + ["a", "b", "c"] * 10_000})
    file = write("t", rows, {"write.parquet.row-group-limit": "30000"})
    assert pq.read_metadata(file).row_group(1).column(0).has_dictionary_page


def test_a_property_of_the_table_decides(write):
    rows = pa.table({"n": numbers(np.random.default_rng(4))})
    assert chunks(write("rows", rows, LARGE))[0].first_rows == [0, 20_000, 40_000]
    by_bytes = write("bytes", rows, {"write.parquet.page-size-bytes": "120000"})
    assert chunks(by_bytes)[0].first_rows == [0, 15_000, 30_000, 45_000]


def test_output_has_small_pages_too(tmp_path):
    pq.write_table(pa.table({"n": numbers(np.random.default_rng(5))}), tmp_path / "in.parquet")
    support.run("scan", tmp_path / "in.parquet", "-o", tmp_path / "out.parquet")
    assert largest_page(*chunks(tmp_path / "out.parquet")) < 9000
