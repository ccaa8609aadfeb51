"""Seeded random tables, index definitions and filters: an index never changes a result."""

import random

import pyarrow as pa
import pytest

from support import c_api, scanning, slow
from support.indexing import Subject, sizes
from support.random_filters import ICEBERG_TYPES, columns_of, duckdb_judge, rows_of, some_filter

ROWS_PER_FILE = 700
FILTERS = 150


def can_order(transform, kind):
    return "bucket" not in transform or not (
        pa.types.is_floating(kind) or pa.types.is_boolean(kind)
    )


def some_index(rng, subject, name, transform, columns):
    """Creates one, and returns its key columns and its included ones."""
    usable = [column for column in columns if can_order(transform, column.kind)]
    keys = rng.sample(
        usable, {"identity": rng.randint(1, 3), "hilbert": rng.randint(2, 3)}.get(transform, 1)
    )
    names = [column.name for column in keys]
    others = [column.name for column in columns if column not in keys and "." not in column.name]
    included = rng.choice([[], ["id"], ["id", *rng.sample([*others, "l", "m"], 3)], ["*"]])
    options = [f"--transform={transform}", *sizes(rng.choice([200, 5000]), rng.choice([8, 64]))]
    options += [f"--include={','.join(included)}"] if included else []
    subject.create(name, ",".join(names), *options)
    if not {"*", "l", "m", "s.x", "s.t.y"} & {*names, *included}:
        subject.check_format(name)  # The checker takes only flat columns.
    return keys, [name for name in names + included if name not in ("*", "id")]


@pytest.mark.parametrize("seed", [0, 1, *map(slow, range(2, 8))])
@pytest.mark.parametrize("transform", ["identity", "bucket[7]", "hilbert"])
def test_the_indexed_result_is_that_of_a_scan(catalog, process, transform, seed):
    rng = random.Random(f"{transform} {seed}")
    columns = columns_of(rng, ICEBERG_TYPES, distinct=rng.choice([40, 600]))
    parts = [rows_of(rng, columns, ROWS_PER_FILE, ROWS_PER_FILE * i) for i in range(4)]
    subject = Subject.of(catalog, *parts[:3]).by_path()
    indexes = {
        name: some_index(rng, subject, name, kind, columns)
        for name, kind in (("first", transform), ("second", "identity"))
    }
    if seed % 2:
        subject.table.append(parts[3])  # No index covers it.
    judge = duckdb_judge(pa.concat_tables(parts[: 3 + seed % 2]))
    keys = [column for keys, _ in indexes.values() for column in keys]
    used = set()
    with scanning.open_table(subject.source) as table:
        for _ in range(FILTERS):
            name = rng.choice(list(indexes))
            own_keys, held = indexes[name]
            where, sql = some_filter(rng, rng.choice([own_keys, keys, keys * 3 + columns]), 2)
            names = ["id", "_file", "_pos", *rng.choice([[], held, ["c_string", "l"]])]
            with scanning.scan(table, where, names, no_index=True) as scan:
                wanted = scan.rows()
            assert sorted(wanted["id"].to_pylist()) == judge(sql), where
            for index in (None, name.encode()):
                try:
                    opened = scanning.scan(table, where, names, index=index, partitions=3)
                except c_api.LibraryError as error:
                    if index and "the filter sets no limit" in str(error):
                        continue
                    raise
                with opened as scan:
                    assert scan.rows() == wanted, (where, index)
                    assert scan.count() == len(wanted), (where, index)
                    assert pa.concat_tables(scan.partitions_in(process)) == wanted, (where, index)
                    used.add((index, scan.index_used()))
    assert used >= {(None, "first"), (None, "second"), (b"first", "first")}
