"""Indexes that another writer made from the format alone: which are used, and which are not."""

import json
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import c_api
import prepared
from indexing import Subject, files_under, numbered

FILE_PATH, POSITION = 2147483546, 2147483545
IDS = [None, *range(-100, 100, 2), *[6] * 40]


def field(name, kind, number):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})


def entries_of(subject, key):
    """Each row's key, file and position, in the order of an index."""
    entries = [
        (row[key], f"file://{path}", position)
        for path in subject.data_files()
        for position, row in enumerate(pq.read_table(path).to_pylist())
    ]
    return sorted(entries, key=lambda entry: (entry[0] is not None, *entry))


def tracking_of(key, leaves):
    number = int(key.metadata[b"PARQUET:field_id"])
    base = 10_000 + 200 * number
    bounds = [field("lower_bound", key.type, base + 1), field("upper_bound", key.type, base + 2)]
    stats = [
        field("transform_min", pa.struct([field("k", key.type, 9601)]), 9600),
        field("transform_max", pa.struct([field("k", key.type, 9801)]), 9800),
        field("k", pa.struct(bounds), base),
    ]
    columns = [
        field("content_stats", pa.struct(stats), 146),
        field("file_size_in_bytes", pa.int64(), 104),
        field("record_count", pa.int64(), 103),
        field("file_format", pa.string(), 101),
        field("location", pa.string(), 100),
    ]
    rows = []
    for path, keys in leaves.items():
        present = [value for value in keys if value is not None]
        summary = ((keys[0],), (keys[-1],), (min(present), max(present)))
        rows.append((summary, path.stat().st_size, len(keys), "PARQUET", str(path)))
    return pa.table(list(zip(*rows, strict=True)), schema=pa.schema(columns))


def write_index(subject, column="id", entries=None, reshape=None, changes=None, **options):
    """Writes the index `theirs`, with columns under other names and in another order than ours."""
    table = subject.table
    known = table.schema().find_field(column)
    key = field("k", pa.int64() if column == "id" else pa.string(), known.field_id)
    schema = pa.schema([key, field("f", pa.string(), FILE_PATH), field("p", pa.int64(), POSITION)])
    index_uuid = str(uuid.uuid4())
    folder = subject.folder / "_index" / str(table.metadata.table_uuid) / "theirs"
    for name in (index_uuid, "metadata"):
        (folder / name).mkdir(parents=True)

    entries, leaves = entries or entries_of(subject, column), {}
    for start in range(0, len(entries), 60):
        columns = list(zip(*entries[start : start + 60], strict=True))
        leaf = pa.table(columns, schema=schema).select(["p", "f", "k"])
        path = folder / index_uuid / f"leaf-{start}.parquet"
        pq.write_table(reshape(leaf) if reshape else leaf, path, **options)
        leaves[path] = columns[0]
    tracking = folder / index_uuid / "tracking.parquet"
    pq.write_table(tracking_of(key, leaves), tracking)

    snapshot = {
        "snapshot-id": 1,
        "source-table-snapshot-id": table.current_snapshot().snapshot_id,
        "timestamp-ms": 1,
        "tracking-file": str(tracking),
    }
    metadata = {
        "format-version": 1,
        "uuid": index_uuid,
        "table-uuid": str(table.metadata.table_uuid),
        "location": str(folder),
        "type": "SCALAR",
        "transform-function": "identity",
        "key-column-ids": [known.field_id],
        "snapshots": [snapshot],
        "a-field-of-theirs": [1],
    }
    for name, value in (changes or {}).items():
        (snapshot if name == "key-metadata" else metadata)[name] = value
    (folder / "metadata/v1.metadata.json").write_text(json.dumps(metadata))


@pytest.fixture
def things(catalog):
    return Subject.of(catalog, numbered(IDS[::2]), numbered(IDS[1::2]))


SMALL_PAGES = {"data_page_size": 1, "write_batch_size": 4}
LAYOUTS = {
    "defaults": {},
    "groups": {"compression": "zstd", "row_group_size": 25, **SMALL_PAGES},
    "page index": {"write_page_index": True, "row_group_size": 25, **SMALL_PAGES},
    "bare": {"use_dictionary": False, "write_statistics": False, "data_page_version": "2.0"},
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("column", "absent"), [("id", [-101, 5, 100]), ("note", ["", "note 5"])])
def test_any_valid_leaf_is_read(things, layout, column, absent):
    write_index(things, column, **LAYOUTS[layout])
    assert things.check_format("theirs") == "141 entries in 3 leaves conform"
    things.check_lookups(column, "theirs", absent)


def test_names_in_any_letter_case_and_included_columns(things):
    changes = {"type": "scalar", "transform-function": "Identity", "included-column-ids": [2]}

    def include(leaf):
        notes = [f"note {key}" for key in leaf["k"].to_pylist()]
        return leaf.append_column(field("n", pa.string(), 2), [notes])

    write_index(things, changes=changes, reshape=include)
    assert things.show("theirs")["included-columns"] == ["note"]
    things.check_lookups("id", "theirs")
    assert things.stats("id=6")["data_files_read"] == 0


def test_a_leaf_that_lacks_an_included_column_gives_no_nulls_for_it(things):
    write_index(things, changes={"included-column-ids": [2]})
    things.check_lookups("id", None)
    assert "the index 'theirs' cannot be used" in things.lookup("id=6").stderr


def test_a_key_that_lies_in_a_struct_of_the_leaf(things):
    def nest(leaf):
        outer = field("outer", pa.struct([leaf.field("k")]), 77)
        return leaf.drop_columns("k").append_column(outer, leaf.select(["k"]).to_struct_array())

    write_index(things, reshape=nest)
    things.check_lookups("id", "theirs")


def test_without_a_coverage_file_it_serves_its_own_snapshot_only(things):
    write_index(things)
    source = things.table.current_snapshot().snapshot_id
    things.table.append(numbered([6, 7]))
    things.check_lookups("id", None)
    assert "no coverage file" in things.show("theirs")["unusable"]
    assert things.stats("id=6", "--snapshot", source)["index"] == "theirs"
    things.index("drop", "theirs")
    assert list(things.folder.glob("_index/**/*.parquet")) == []


@pytest.mark.parametrize(
    ("changes", "words", "can_drop"),
    [
        ({"type": "VECTOR", "transform-function": "IVF"}, "type VECTOR", False),
        ({"type": "term"}, "type term", False),
        ({"format-version": 2}, "format version 2", False),
        ({"transform-function": "HASH"}, "'HASH' is not supported", True),
        ({"transform-function": "bucket[0]"}, "'bucket[0]' is not supported", True),
        ({"transform-function": "hilbert"}, "takes from 2 to 4 key columns", True),
        ({"key-metadata": "c2VjcmV0"}, "encrypted", True),
        ({"key-column-ids": [99]}, "field ID 99", True),
        ({"table-uuid": str(uuid.UUID(int=1))}, "belongs to another table", True),
    ],
    ids=str,
)
def test_what_is_listed_but_never_used(things, changes, words, can_drop):
    write_index(things, changes=changes)
    assert words in things.listed()["theirs"]["unusable"]
    assert words in things.lookup("id=6", "--index=theirs", status=1).stderr
    assert words in things.lookup("id=6", "--explain").stdout
    assert things.lookup("id=6").stderr == ""
    assert (things.stats("id=6")["index"], things.stats("id=6")["rows"]) == (None, 41)

    before = files_under(things.folder)
    things.index("drop", "theirs", status=int(not can_drop))
    assert can_drop or files_under(things.folder) == before
    if "table-uuid" in changes:
        assert len(list(things.folder.glob("_index/**/*.parquet"))) == 4


@pytest.mark.parametrize(
    ("column", "place", "flaw"),
    [
        ("id", 0, -3),
        ("id", 0, None),
        ("id", 1, "/no/such/file.parquet"),
        ("id", 2, -1),
        ("id", 2, None),
        ("note", 0, "mote 1 and much more: 029"),
        ("note", 0, "note 1 and much more: 000"),
    ],
)
def test_a_leaf_that_breaks_the_format_gives_no_wrong_row(catalog, column, place, flaw):
    notes = [f"note {number // 20} and much more: {number:03}" for number in range(59)]
    things = Subject.of(catalog, pa.table({"id": range(-30, 29), "note": notes}))
    entries = [list(entry) for entry in entries_of(things, column)]
    lost, entries[30][place] = entries[30][0], flaw
    write_index(things, column, entries)
    result = things.lookup(f"{column}={lost}")
    assert len(result.stdout.splitlines()) == 1
    assert "the index 'theirs' cannot be used" in result.stderr
    with (
        things.opened() as table,
        prepared.Lookup(table, [column], index="theirs") as lookup,
        pytest.raises(c_api.LibraryError, match=r"leaf-0\.parquet"),
    ):
        lookup.run([(lost,)])
