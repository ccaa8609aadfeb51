"""A key with millions of rows is read in bounded memory, from the command, from C and in Python."""

import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import support
from support import memory, prepared
from support.table_writing import Table, arrow_field, field

KEY, NUMBER = field(1, "key", "long"), field(2, "number", "long")
FILE_ROWS, FILES, COMMON = 1_000_003, 3, 7
DELETED = [1, 1025, FILE_ROWS - 1]

# Prints by how many megabytes counting the rows raises the peak, and their number.
COUNT = """import resource, sys, icepin
table = icepin.open(sys.argv[1], context=icepin.Context(threads=2))
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
count = table.lookup({"key": 7}, index=sys.argv[2] or None).count()
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) // 1024, count)"""


@pytest.fixture(scope="module")
def skewed(tmp_path_factory):
    """The common key has nine rows in ten of all files but the last. Gives their numbers too."""
    table = Table(tmp_path_factory.mktemp("skewed"), KEY, NUMBER)
    numbers = np.arange((FILES + 1) * FILE_ROWS)
    keys = np.where((numbers % 10 > 0) & (numbers < FILES * FILE_ROWS), COMMON, -numbers)
    rows = pa.table([keys, numbers], schema=pa.schema(map(arrow_field, table.fields)))
    files = [table.data(rows.slice(at, FILE_ROWS)) for at in range(0, len(rows), FILE_ROWS)]
    table.commit(*files, table.position_deletes((files[0], DELETED)))
    support.run("index", "create", table.folder, "it", "--key=key")
    return table.folder, np.setdiff1d(numbers[keys == COMMON], DELETED, assume_unique=True)


def test_the_command_keeps_to_an_index_that_it_is_told_to_use(skewed):
    folder, numbers = skewed
    asked = ["lookup", folder, f"key={COMMON}", "--index=it", "--threads=2"]
    memory.run_within(80, *asked, "--count")
    stats = support.stats(*asked, "--count")
    assert (stats["index"], stats["rows"], stats["data_files_read"]) == ("it", len(numbers), FILES)


@pytest.mark.parametrize("index", ["", "it"])
def test_python_counts_without_holding_the_rows(skewed, index):
    folder, numbers = skewed
    small_parent = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])"]
    command = [*small_parent, sys.executable, "-c", COUNT, folder, index]
    env = support.NO_METADATA | {"PYTHONPATH": str(support.BUILD / "python")}
    growth, count = map(int, subprocess.check_output(command, env=env).split())
    assert count == len(numbers)
    assert growth < 80


@pytest.mark.parametrize("choice", [{}, {"index": "it"}, {"no_index": True}])
def test_a_prepared_lookup_streams_many_rows_and_few(skewed, choice):
    folder, numbers = skewed
    with (
        prepared.open_table(folder) as table,
        prepared.Lookup(table, ["key"], ["number"], max_rows=1, **choice) as lookup,
    ):
        many = lookup.stream([(COMMON,), (None,), (-10,), (COMMON,)])
        few = lookup.stream([(-20,), (-20,), (None,), (-30,), (5,)])
        assert lookup.run([(-40,)])[0].to_pylist() == [{"number": 40}]
    batches = list(many)
    assert max(map(len, batches)) <= 65_536
    found = pa.Table.from_batches(batches)["number"]
    assert np.array_equal(found.take(pc.sort_indices(found)), np.sort(np.append(numbers, 10)))
    assert sorted(few.read_all()["number"].to_pylist()) == [20, 30]


@pytest.mark.parametrize("key", ['"a"."b"', '"a.b"', 'a."c.d"'])
def test_a_stream_of_many_rows_keeps_to_its_key_among_names_with_dots(tmp_path, key):
    inner = [field(3, "b", "long"), field(4, "c.d", "long")]
    table = Table(
        tmp_path, field(1, "a.b", "long"), field(2, "a", {"type": "struct", "fields": inner})
    )
    counts = {'"a.b"': 70_000, '"a"."b"': 70_001, 'a."c.d"': 70_002}
    flat, *nested = (np.where(np.arange(70_003) < count, COMMON, 0) for count in counts.values())
    schema = pa.schema(map(arrow_field, table.fields))
    struct = pa.StructArray.from_arrays(nested, fields=list(schema.field("a").type))
    table.commit(table.data(pa.table([flat, struct], schema=schema)))
    with prepared.open_table(tmp_path) as opened, prepared.Lookup(opened, [key]) as lookup:
        assert len(lookup.stream([(COMMON,)]).read_all()) == counts[key]
