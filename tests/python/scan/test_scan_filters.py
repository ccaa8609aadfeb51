"""Seeded random filters give the rows that DuckDB gives, however the scan is planned and run."""

import contextlib
import itertools
import math
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.transforms import (
    BucketTransform,
    DayTransform,
    HourTransform,
    IdentityTransform,
    MonthTransform,
    TruncateTransform,
    VoidTransform,
    YearTransform,
)

from support import half_slow, parquet_writing, scanning
from support.random_filters import (
    ALL_TYPES,
    ICEBERG_TYPES,
    columns_of,
    duckdb_judge,
    rows_of,
    some_filter,
)

EVOLUTIONS = {
    "identity": [
        [(name, IdentityTransform())]
        for name in ("c_int", "c_string", "c_date", "c_decimal_9_2", "c_timestamptz", "s.x")
    ]
    + [[("c_boolean", IdentityTransform()), ("c_long", VoidTransform())]],
    "bucket": [
        [("c_long", BucketTransform(3)), ("c_string", BucketTransform(4))],
        [("c_decimal_38_10", BucketTransform(5)), ("c_date", BucketTransform(2))],
        [("c_binary", BucketTransform(3)), ("c_timestamp", BucketTransform(3))],
        [("c_long", BucketTransform(7))],
    ],
    "truncate": [
        [("c_int", TruncateTransform(10))],
        [("c_string", TruncateTransform(2))],
        [("c_decimal_9_2", TruncateTransform(10))],
        [("c_binary", TruncateTransform(1))],
        [("c_long", TruncateTransform(7))],
    ],
    "time": [
        [("c_date", YearTransform()), ("c_timestamptz", YearTransform())],
        [("c_date", MonthTransform())],
        [("c_date", DayTransform())],
        [("c_timestamp", MonthTransform())],
        [("c_timestamp", DayTransform())],
        [("c_timestamptz", HourTransform())],
    ],
}


def check_filters(rng, count, source, rows, columns, process):
    """Every filter runs at each number of partitions, with and without pruning."""
    judge, sizes = duckdb_judge(rows), set()
    with contextlib.ExitStack() as handles:
        tables = [handles.enter_context(scanning.open_table(source, n)) for n in (1, 2, 5)]
        for _ in range(count):
            where, sql = some_filter(rng, columns)
            names = ["id", *rng.sample(rows.column_names[1:], 3)]
            ids = judge(sql)
            sizes.add(len(ids))
            with scanning.scan(rng.choice(tables), where, names, unordered=True) as scan:
                assert scan.rows().sort_by("id") == rows.select(names).take(
                    pa.array(ids, "int64")
                ), where
                assert scan.count() == len(ids), where
            with scanning.scan(rng.choice(tables), where, names) as scan:
                ordered = scan.rows()
            assert sorted(ordered["id"].to_pylist()) == ids, where
            for partitions, no_pruning in itertools.product((1, 2, 7), (False, True)):
                options = {"partitions": partitions, "no_pruning": no_pruning}
                with scanning.scan(rng.choice(tables), where, names, **options) as scan:
                    ways = [scan.partitions, lambda: scan.partitions_in(process)]
                    assert pa.concat_tables(rng.choice(ways)()) == ordered, (where, options)
                    if partitions == 2:
                        assert scan.rows() == ordered, (where, options)
    assert len(sizes) > count // 2, "the filters are too much alike"


def write_with_pyarrow(path, rows, **options):
    pq.write_table(rows, path, row_group_size=400, max_rows_per_page=70, **options)


WRITERS = {
    "dictionaries": lambda path, rows: write_with_pyarrow(path, rows, write_statistics=False),
    "page index": lambda path, rows: write_with_pyarrow(
        path, rows, write_page_index=True, data_page_version="2.0", dictionary_pagesize_limit=200
    ),
    "bloom filters": lambda path, rows: write_with_pyarrow(
        path,
        rows,
        use_dictionary=False,
        store_decimal_as_integer=True,
        bloom_filter_options={
            name: {"ndv": 200}
            for name in [*rows.column_names, "s.x", "s.t.y"]
            if name not in ("c_boolean", "s", "l", "m")
        },
    ),
    "our writer": lambda path, rows: parquet_writing.write(
        path, rows, page_rows=70, row_group_rows=1000
    ),
}


@pytest.mark.parametrize("writer", half_slow(WRITERS))
def test_filters_on_a_parquet_file(tmp_path, process, writer):
    rng = random.Random(writer)
    columns = columns_of(rng, ALL_TYPES, distinct=200)
    rows = rows_of(rng, columns, 3000)
    WRITERS[writer](tmp_path / "rows.parquet", rows)
    check_filters(rng, 100, tmp_path / "rows.parquet", rows, columns, process)


@pytest.mark.parametrize("evolution", half_slow(EVOLUTIONS))
def test_filters_on_a_table_whose_partitioning_evolved(catalog, process, evolution):
    rng = random.Random(evolution)
    columns = columns_of(rng, ICEBERG_TYPES, distinct=14)
    parts = [rows_of(rng, columns, 100, 100 * i) for i in range(len(EVOLUTIONS[evolution]) + 1)]
    table = catalog.create_table("shop.rows", parts[0].schema)
    table.append(parts[0])
    for number, fields in enumerate(EVOLUTIONS[evolution], 1):
        with table.update_spec() as update:
            for field in table.spec().fields:
                update.remove_field(field.name)
            for place, (name, transform) in enumerate(fields):
                update.add_field(name, transform, f"p{number}_{place}")
        table.append(parts[number])
    sources = {name for fields in EVOLUTIONS[evolution] for name, _ in fields}
    columns += [column for column in columns if column.name in sources] * 5
    check_filters(rng, 50, table.metadata_location, pa.concat_tables(parts), columns, process)


NAN_CASES = {
    "x IS NAN": "n",
    "x IS NOT NAN": "0z1i",
    "x IS NOT NULL": "n0z1i",
    "x < 5": "0z1",
    "x >= 5": "i",
    "NOT x < 5": "ni",
    "x = 1": "1",
    "x != 1": "n0zi",
    "x NOT IN (0, 1, 'Infinity')": "n",
    "x BETWEEN '-Infinity' AND 'Infinity'": "0z1i",
    "x NOT BETWEEN 0 AND 1": "ni",
    "x = 0.0": "0z",
    "x <= -0.0": "0z",
    "x > -0.0": "1i",
    "x < 0.0": "",
}


@pytest.mark.parametrize("kind", [pa.float16(), pa.float32(), pa.float64()], ids=str)
@pytest.mark.parametrize("layout", ["dictionaries", "pages", "table"])
def test_nan_is_neither_less_nor_greater_and_the_zeros_are_equal(tmp_path, catalog, kind, layout):
    """Each pair of values has a row group, a page or a file to itself."""
    values = {"n": math.nan, "0": 0.0, "z": -0.0, "1": 1.0, "i": math.inf, "-": None}
    marks = [mark for pair in itertools.combinations_with_replacement(values, 2) for mark in pair]
    rows = pa.table({"mark": marks, "x": pa.array(map(values.get, marks), kind)})
    source = tmp_path / "rows.parquet"
    if layout == "table" and kind != pa.float16():
        table = catalog.create_table("shop.rows", rows.schema)
        with table.transaction() as transaction:
            for start in reversed(range(0, len(marks), 2)):
                transaction.append(rows.slice(start, 2))
        source = table.metadata_location
    elif layout == "pages":
        parquet_writing.write(source, rows, page_rows=2, column={"encoding": parquet_writing.PLAIN})
    else:
        pq.write_table(rows, source, row_group_size=2, use_dictionary=layout == "dictionaries")
    with scanning.open_table(source) as opened:
        for where, passing in NAN_CASES.items():
            with scanning.scan(opened, where) as scan:
                expected = [mark for mark in marks if mark in passing]
                assert scan.rows()["mark"].to_pylist() == expected, where
                assert scan.count() == len(expected), where
