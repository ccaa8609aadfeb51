"""The files of apache/parquet-testing give their values, by scan and by position."""

import csv
import json

import pyarrow as pa
import pytest

import support
from support.parquet_reading import assert_reads_as, read_with_pyarrow

FOLDER = support.shared("data/parquet-testing")
ENTRIES = json.loads((FOLDER / "expected.json").read_text())

# From the corpus's own notes, where PyArrow is no judge.
NOTED = {
    # int96_from_spark.md lists these microseconds. The last overflows in PyArrow.
    "int96_from_spark.parquet": pa.table(
        {
            "a": pa.array(
                [
                    1704141296123456,
                    1704070800000000,
                    253402225200000000,
                    1735599600000000,
                    None,
                    9089380393200000000,
                ],
                pa.timestamp("us"),
            )
        }
    ),
    # README.md gives the query that made it, and DuckDB the order of the pairs. PyArrow refuses a
    # key that is called optional.
    "incorrect_map_schema.parquet": pa.table(
        {
            "my_map": pa.array(
                [[("parent", "another"), ("name", "report")]], pa.map_(pa.string(), pa.string())
            )
        }
    ),
}


def test_the_corpus_is_whole():
    assert len(ENTRIES) == len(list(FOLDER.glob("*.parquet"))) == 61


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["file"])
def test_a_file_gives_its_values(entry):
    path = FOLDER / entry["file"]
    expected = NOTED[path.name] if path.name in NOTED else read_with_pyarrow(path)
    assert (expected.num_rows, expected.column_names) == (entry["rows"], entry["columns"])
    assert_reads_as(path, expected)


@pytest.mark.parametrize("table", sorted(FOLDER.glob("*_expect.csv")), ids=lambda path: path.name)
def test_delta_encodings_give_the_values_that_their_writers_listed(table):
    with table.open(newline="") as text:
        expected = list(csv.reader(text))[1:]
    rows = support.rows("scan", str(table).replace("_expect.csv", ".parquet"))
    found = [["" if value is None else str(value) for value in row.values()] for row in rows]
    assert found == expected
