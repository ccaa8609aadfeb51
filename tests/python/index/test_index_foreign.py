"""Indexes that another writer made from the format alone: which are used, and which are not."""

import uuid

import pyarrow as pa
import pytest

from support import c_api, prepared
from support.foreign_index import LAYOUTS, entries_of, field, two_files, write_index
from support.indexing import Subject, files_under, numbered


@pytest.fixture
def things(catalog):
    return two_files(catalog)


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
