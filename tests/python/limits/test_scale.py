"""Tables that are very large in one way are imported, scanned, indexed and changed."""

import functools
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from bench import extremes
from bench.extremes import ADDED_ID, CHANGED_ID, IDS
from support.foreign_index import write_index
from support.indexing import Subject, numbered
from support.parquet_forging import INT64, OPTIONAL, Chunk, Long, forge, leaf, page, strings, varint

EXTREMES = {
    "5,000 columns": functools.partial(extremes.many_columns, count=5000),
    "5,000 files": functools.partial(extremes.many_files, count=5000),
    "10,000 snapshots": functools.partial(extremes.many_snapshots, count=10_000),
    "a 10 MB included value": functools.partial(extremes.long_string, size=10**7),
    "a 10 MB key": functools.partial(extremes.long_key, size=10**7),
}
SLOW = {
    "100,000 files": functools.partial(extremes.many_files, count=100_000),
    "a 100 MB included value": functools.partial(extremes.long_string, size=10**8),
    "a 100 MB key": functools.partial(extremes.long_key, size=10**8),
}


@pytest.mark.parametrize("name", [*EXTREMES, *map(support.slow, SLOW)])
def test_every_operation_works(tmp_path, name):
    extreme, steps = (EXTREMES | SLOW)[name](tmp_path), {}
    for step, words in extreme.steps():
        steps[step] = words
        support.run(*words)
        assert extreme.is_answered(step)

    wanted = [extreme.rows([CHANGED_ID], "changed"), extreme.rows([ADDED_ID], "added")]
    pq.write_table(pa.concat_tables(wanted).select([extreme.key]), extreme.keys)
    stats = support.stats(*steps["lookup"])
    assert extreme.holds(pa.concat_tables(wanted))
    assert (stats["index"], stats["uncovered_files"]) == ("by_key", 0)


def test_many_columns_are_matched_in_any_order_and_letter_case(tmp_path):
    extreme = extremes.many_columns(tmp_path, 5000)
    support.run(*next(extreme.steps())[1])
    table = extremes.NAME, "--catalog", extreme.catalog_uri
    rows = extreme.rows([ADDED_ID], "added")
    given = rows.select(rows.column_names[::-2])
    pq.write_table(given.rename_columns([*map(str.upper, given.column_names)]), extreme.output)
    support.run("table", "append", *table, extreme.output)

    names = rows.column_names[::-1]
    where = "--where", f"note = 'added {ADDED_ID}'"
    [found] = support.rows("scan", *table, *where, "--columns", ",".join(names))
    assert list(found) == names
    assert found == dict.fromkeys(names) | given.to_pylist()[0]
    twice = support.run("scan", *table, "--columns", ",".join([*names, "C9"]), status=1)
    assert "'c9' is named twice" in twice.stderr


FAR = 2**32 + 5


def far_rows(path, ids):
    """`FAR` nulls in one row group, and then the IDs."""
    counts = [2**30] * 4 + [5]
    pages = [page(count, strings(varint(2 * count) + b"\0")) for count in counts]
    values = b"".join(number.to_bytes(8, "little") for number in ids)
    pages.append(page(len(ids), strings(varint(2 * len(ids)) + b"\1") + values))
    starts = tuple(sum(counts[:number]) for number in range(len(pages)))
    bounds = [b""] * len(counts) + [values[:8]], [b""] * len(counts) + [values[-8:]]
    index = {1: [True] * len(counts) + [False], 2: bounds[0], 3: bounds[1], 4: 0}
    index[5] = [*map(Long, counts), Long(0)]
    chunk = Chunk(FAR + len(ids), pages, first_rows=starts, column_index=index)
    element = leaf("id", INT64, OPTIONAL)
    return forge(path, [element], (FAR + len(ids), chunk), has_order=True)


@pytest.mark.parametrize("version", [support.slow(2), 3])
def test_positions_beyond_32_bits(tmp_path, catalog, catalog_uri, version):
    path = far_rows(tmp_path / "far.parquet", IDS)
    table = "shop.far", "--catalog", catalog_uri
    place = "--location", tmp_path / "table"
    support.run("table", "import", *table, path, *place, "--format-version", version)

    def positions(*words):
        rows = support.rows("scan", *table, "--where", "id > 0", "--columns=id,_pos", *words)
        return sorted((row["id"], row["_pos"]) for row in rows)

    assert support.run("scan", *table, "--count").stdout == f"{FAR + len(IDS)}\n"
    assert positions() == [(number, FAR + place) for place, number in enumerate(IDS)]
    pq.write_table(numbered([CHANGED_ID, ADDED_ID]).select(["id"]), tmp_path / "new.parquet")
    support.run("table", "upsert", *table, tmp_path / "new.parquet", "--key=id")
    kept = [(number, FAR + place) for place, number in enumerate(IDS) if number != CHANGED_ID]
    assert positions() == sorted([*kept, (CHANGED_ID, 0), (ADDED_ID, 1)])


def test_an_index_holds_positions_beyond_32_bits(tmp_path, catalog, catalog_uri):
    """The index is written here and leaves the nulls out, since sorting them takes minutes."""
    path, table = far_rows(tmp_path / "far.parquet", IDS), ("shop.far", "--catalog", catalog_uri)
    support.run("table", "import", *table, path, "--location", tmp_path / "table")
    subject = Subject(catalog.load_table("shop.far"))
    [task] = subject.table.scan().plan_files()
    entries = [(number, task.file.file_path, FAR + place) for place, number in enumerate(IDS)]
    write_index(subject, entries=entries)
    subject = subject.by_path()
    result = subject.lookup(f"id={CHANGED_ID}", "--columns=id,_pos", "--stats")
    assert json.loads(result.stdout) == {"id": CHANGED_ID, "_pos": FAR + IDS.index(CHANGED_ID)}
    assert json.loads(result.stderr.splitlines()[-1])["index"] == "theirs"
