"""Statistics that are cut, in another unit or simply false must not cost a row."""

import datetime as dt
import json
import operator
import random
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from icepin._job import Job, Sizing
from support import jobs
from support.indexing import Subject, numbered
from support.table_writing import FILE_PATH_ID, Table, field

COMPARISONS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_or_equal": operator.le,
    "greater": operator.gt,
    "greater_or_equal": operator.ge,
}
EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
LATELY = 1_772_600_767_080_758


def long(number):
    return struct.pack("<q", number)


def time_of(micros):
    return EPOCH + dt.timedelta(microseconds=micros)


def towards_zero(step):
    return lambda micros: abs(micros) // step * step * (1 if micros > 0 else -1)


TIME_MISTAKES = {
    "cut to milliseconds": (LATELY, towards_zero(1000)),
    "cut to seconds": (LATELY, towards_zero(10**6)),
    "cut before 1970": (-LATELY // 7, towards_zero(1000)),
    "in seconds": (LATELY, lambda micros: micros // 10**6),
    "in milliseconds": (LATELY, lambda micros: micros // 1000),
    "in nanoseconds": (LATELY, lambda micros: micros * 1000),
}


def described(values, lower, upper):
    counts = {"value_counts": {1: len(values)}, "null_value_counts": {1: 0}}
    return counts | {"lower_bounds": {1: lower}, "upper_bounds": {1: upper}}


def check_filters(source, values, probes):
    table = icepin.open(source)
    for probe in probes:
        for name, holds in COMPARISONS.items():
            scan = table.scan(where=getattr(icepin.Filter, name)("key", probe))
            wanted = sorted(value for value in values if holds(value, probe))
            assert sorted(scan.to_arrow()["key"].to_pylist()) == wanted, (name, probe)
            assert scan.count() == len(wanted), (name, probe)


def falsify(path, replacements, only_page_index=False):
    """Replaces bytes after the file's last page, where its page index and its footer lie."""
    metadata = pq.read_metadata(path)
    last = metadata.row_group(metadata.num_row_groups - 1).column(metadata.num_columns - 1)
    start = last.data_page_offset + last.total_compressed_size
    content = path.read_bytes()
    end = len(content) - 8 - metadata.serialized_size if only_page_index else len(content)
    part = content[start:end]
    for old, new in replacements.items():
        part = part.replace(old, new)
    assert part != content[start:end]
    path.write_bytes(content[:start] + part + content[end:])


@pytest.mark.parametrize("level", ["manifest", "footer", "plain file"])
@pytest.mark.parametrize("mistake", TIME_MISTAKES)
def test_known_mistakes_in_times(tmp_path, mistake, level):
    start, spoil = TIME_MISTAKES[mistake]
    rng, table = random.Random(mistake), Table(tmp_path / "table", field(1, "key", "timestamptz"))
    stamps = sorted(start + rng.randrange(10**8) for _ in range(12))
    for own in (stamps[:1], stamps[1:6], stamps[6:]):
        schema = pa.schema(
            [pa.field("key", pa.timestamp("us", "UTC"), True, {"PARQUET:field_id": "1"})]
        )
        options = {"use_dictionary": False, "write_page_index": True, "max_rows_per_page": 2}
        entry = table.data(pa.table([own], schema), options=options)
        if level == "manifest":
            entry |= described(own, long(spoil(own[0])), long(spoil(own[-1])))
        else:
            path = table.folder / entry["file_path"]
            falsify(path, {long(stamp): long(spoil(stamp)) for stamp in own})
        table.commit(entry)
    source = table.folder
    if level == "plain file":
        source = (table.folder / "data").rename(tmp_path / "lake")
    probes = [time_of(stamp + step) for stamp in stamps for step in (-1, 0)]
    check_filters(source, list(map(time_of, stamps)), probes)
    far = icepin.open(source).scan(where="key = '2040-01-01'")
    assert (far.count(), far.stats.row_groups_read) == (0, 0)


@pytest.mark.parametrize("length", [1, 4, 16])
def test_strings_that_are_cut_to_a_prefix(tmp_path, length):
    rng, table = random.Random(length), Table(tmp_path, field(1, "key", "string"))
    words = sorted("".join(rng.choices("ab", k=20)) for _ in range(12))
    for own in (words[:1], words[1:6], words[6:]):
        bounds = (word[:length].encode() for word in (own[0], own[-1]))
        table.commit(table.data(zip(own), **described(own, *bounds)))
    check_filters(tmp_path, words, [*words, *(word[:length] for word in words)])
    for word in words:
        assert icepin.open(tmp_path).scan(where=f"key LIKE '{word[:18]}%'").count() >= 1
    beyond = icepin.open(tmp_path).scan(where="key >= 'c'")
    assert (beyond.count(), beyond.stats.data_files_read) == (0, 0)


def test_deletes_whose_paths_are_cut_still_apply(tmp_path):
    table = Table(tmp_path, field(1, "key", "long"))
    files = [table.data([(1,), (2,)]), table.data([(3,), (4,)])]
    table.commit(*files)
    cut = {FILE_PATH_ID: str(tmp_path).encode()[:16]}
    targets = [(file, [0]) for file in files]
    table.commit(table.position_deletes(*targets, lower_bounds=cut, upper_bounds=cut))
    assert support.rows("scan", tmp_path) == [{"key": 2}, {"key": 4}]


BASE = 0x0102030405060000
KEYS = range(BASE, BASE + 40)


@pytest.fixture(params=["manifest", "footer", "page index"])
def spoiled(request, catalog, tmp_path):
    """A table in whose statistics the key BASE + 39 or BASE + 19 lies beyond its upper bound."""
    rows = numbered(KEYS)
    table = catalog.create_table("shop.things", rows.schema)
    path = tmp_path / "rows.parquet"
    options = {"use_dictionary": False, "write_page_index": True, "max_rows_per_page": 20}
    pq.write_table(rows, path, **options)
    sound, lost = path.read_bytes(), KEYS[19 if request.param == "page index" else 39]
    falsify(path, {long(lost): long(lost - 5)}, request.param == "page index")
    false = path.read_bytes()
    # The table's file is one of its own, with a manifest made from the one footer or the other.
    own = tmp_path / "warehouse/shop/things/data/0a1b2c3d-0000-4000-8000-0123456789ab.parquet"
    own.parent.mkdir(parents=True)
    own.write_bytes(false if request.param == "manifest" else sound)
    table.add_files([f"file://{own}"])
    own.write_bytes(sound if request.param == "manifest" else false)
    things = Subject(table)
    assert things.rows(f"id={lost}") == []
    return things, lost


def test_what_a_build_finds_false_is_never_trusted(spoiled, tmp_path):
    things, lost = spoiled
    assert "the statistics of column 'id' are false" in things.create("by_id", "id").stderr
    assert "are false" not in things.create("by_note", "note").stderr
    wanted = numbered([lost]).to_pylist()
    for choice in ([], ["--index=by_id"], ["--no-index"], ["--index=by_note", f"note=note {lost}"]):
        assert things.rows(f"id={lost}", *choice) == wanted
    count = support.run("scan", *things.arguments, "--where", f"id < {lost}", "--count").stdout
    assert int(count) == lost - BASE
    things.check_prepared(["id"], "by_id", [(lost,)], [wanted])

    things.table.append(numbered([1]))
    things.index("refresh", "by_id", "--fold")
    things.table.append(numbered([2]))
    things.index("refresh", "by_id", "--fold")
    pq.write_table(numbered([lost]), tmp_path / "new.parquet")
    support.run("table", "upsert", *things.arguments, tmp_path / "new.parquet", "--key=id")
    assert things.table.refresh().scan().to_arrow()["id"].to_pylist().count(lost) == 1


def test_a_distributed_build_finds_it_too(spoiled):
    things, lost = spoiled
    table = icepin.open(things.source, catalog=things.catalog_uri)
    definition = table._define_index(["id"], (), None, {}, None)
    warned = pytest.warns(icepin.IcepinWarning, match="statistics of column 'id'")
    with Job.to_create(table, "by_id", definition, Sizing(10)) as job, warned:
        jobs.run_badly(job, random.Random(1))
    assert things.rows(f"id={lost}", "--no-index") == numbered([lost]).to_pylist()


@pytest.mark.parametrize(
    ("values", "counts", "where"),
    [
        ([1.0, None], {"null_value_counts": {1: 0}}, "key IS NULL"),
        ([1.0, None], {"null_value_counts": {1: 2}}, "key = 1"),
        ([1.0, float("nan")], {"nan_value_counts": {1: 0}}, "key IS NAN"),
    ],
)
def test_false_counts_are_found_too(tmp_path, values, counts, where):
    table = Table(tmp_path, field(1, "key", "double"))
    table.commit(table.data(zip(values), value_counts={1: 2}, **counts))
    assert support.rows("scan", tmp_path, "--where", where) == []
    support.run("index", "create", tmp_path, "by_key", "--key=key")
    assert len(support.rows("scan", tmp_path, "--where", where)) == 1


def test_true_statistics_go_on_pruning(catalog):
    parts = [numbered([None, *range(start, start + 50)]) for start in (0, 100, 200)]
    things = Subject.of(catalog, *parts)
    assert "are false" not in things.create("both", "id,note").stderr
    assert "false-statistics" not in json.dumps(things.show("both"))
    assert things.stats("id=120", "--no-index")["data_files_read"] == 1
