"""What a query says of the index that it used, and of the files that it read."""

import pyarrow as pa
import pyarrow.parquet as pq

import icepin
from support.indexing import Subject, local, numbered


def test_an_index_that_covers_no_file_is_not_named(catalog):
    things = Subject.of(catalog, numbered([1, 2]))
    things.create("by_id", "id")
    things.table.overwrite(numbered([1, 3]))
    for choice in ([], ["--index=by_id"]):
        stats = things.stats("id=1", *choice)
        assert (stats["index"], stats["rows"], stats["uncovered_files"]) == (None, 1, 1)
    assert (
        "not used: it covers none of the 1 data files" in things.lookup("id=1", "--explain").stdout
    )
    table = icepin.open(things.source, catalog=things.catalog_uri)
    assert table.lookup({"id": 1}).stats.index is None
    assert table.delete("id = 1").index is None


def test_files_that_are_opened_to_be_ruled_out_count_as_read(catalog):
    things = Subject.of(catalog, *(numbered([0, number, 99]) for number in range(1, 7)))
    stats = things.stats("id=3")
    assert (stats["rows"], stats["data_files_read"], stats["row_groups_read"]) == (1, 6, 1)


def test_damaged_page_maps_are_blamed_on_their_own_index(catalog):
    """The cheaper index lags, so the newer file's page maps come from the other."""
    numbers = range(20_000)
    rows = pa.table(
        {"a": [n % 1000 for n in numbers], "b": [n % 40 for n in numbers], "c": numbers}
    )
    things = Subject.of(catalog, rows)
    things.create("by_a", "a")
    things.table.append(rows.slice(0, 8))
    things.create("by_b", "b", "--property=icepin.page-entries=32768")
    asked = ("a=2", "b=2")
    assert things.lookup(*asked, "--explain").stdout.count("for one side of an AND") == 2
    assert things.stats(*asked)["index"] == "by_a"

    (part,) = things.show("by_b")["metadata"]["snapshots"]
    coverage = local(part["properties"]["icepin.coverage-file"])
    chunk = pq.read_metadata(coverage).row_group(0).column(11)
    assert chunk.path_in_schema == "page_maps"
    content = bytearray(coverage.read_bytes())
    content[chunk.data_page_offset + chunk.total_compressed_size - 1] ^= 1
    coverage.write_bytes(content)
    result = things.lookup(*asked)
    assert result.stdout.count("\n") == 21
    assert "the index 'by_b' cannot be used" in result.stderr
    assert "by_a" not in result.stderr
