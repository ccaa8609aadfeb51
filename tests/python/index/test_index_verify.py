"""`index verify` passes sound indexes, and names the file at fault in those that are forged."""

import json
import math
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.foreign_index import LAYOUTS, entries_of, two_files, write_index
from support.indexing import Subject, local, sizes
from support.table_writing import Table, field

ID, NOTE = field(1, "id", "long"), field(2, "note", "string")
BASE = 0x0102030405060000  # So that a key's bytes occur nowhere else in a file.


def rows_of(numbers):
    return [(BASE + 2 * number, f"note {number}") for number in numbers]


def read(path):
    return pq.ParquetFile(path).read()


def rewrite(path, change, keep_properties=True):
    """`change` alters a list of the file's rows."""
    table = read(path)
    rows = table.to_pylist()
    change(rows)
    schema = table.schema if keep_properties else table.schema.remove_metadata()
    pq.write_table(pa.Table.from_pylist(rows, schema), path)


def replace_bytes(path, old, new, start=0):
    content = path.read_bytes()
    at = content.index(old, start)
    path.write_bytes(content[:at] + new + content[at + len(old) :])


class Forge(Subject):
    """A table of two data files with one deleted row, and the files of its index `it`.

    Seals would give any forgery away at once, so the index does without them by default.
    """

    def __init__(self, folder):
        super().__init__(Table(folder, ID, NOTE), folder)
        self.files = [self.table.data(rows_of(range(start, 60, 2))) for start in (0, 1)]
        self.table.commit(*self.files, self.table.position_deletes((self.files[0], [29])))

    def build(self, *options, sealed=False):
        self.create("it", "id", "--include=note", *sizes(20, 4), *options)
        if not sealed:
            self.unseal("it")
        self.look_at(self.show("it")["metadata"]["snapshots"][0])

    def look_at(self, part):
        self.tracking = local(part["tracking-file"])
        self.coverage = local(part["properties"]["icepin.coverage-file"])
        self.leaves = [local(path) for path in read(self.tracking)["location"].to_pylist()]

    def verify(self, *options):
        report = json.loads(self.index("verify", "it", "--format=json", *options).stdout)
        return report["entries"], report["data-files"]

    def change_leaf(self, number, change):
        """The tracking file follows with the size and the count."""
        leaf = self.leaves[number]
        rewrite(leaf, change, keep_properties=False)
        summary = {"file_size_in_bytes": leaf.stat().st_size, "record_count": len(read(leaf))}
        rewrite(self.tracking, lambda rows: rows[number].update(summary))
        return leaf

    def change_entry(self, **values):
        """Of an entry in the middle of a leaf, which points into the first data file."""
        path = self.files[0]["file_path"]
        return self.change_leaf(
            1, lambda rows: next(row for row in rows[5:] if row["file_path"] == path).update(values)
        )

    def change_summary(self, member, **values):
        rewrite(self.tracking, lambda rows: rows[1]["content_stats"][member].update(values))
        return self.leaves[1]

    def change_coverage(self, **values):
        rewrite(self.coverage, lambda rows: rows[0].update(values))
        return self.coverage

    def check_fault(self, path, words, *options):
        result = self.index("verify", "it", "--format=json", *options, status=1)
        assert str(path) in result.stderr
        assert words in result.stderr
        assert "index refresh --full" in result.stderr
        assert result.stdout == ""
        self.index("refresh", "it", "--full")
        self.verify()


@pytest.fixture
def forge(tmp_path):
    return Forge(tmp_path)


FAULTS = {}


def fault(words):
    """Registers a function that damages an index, and returns the file to be named."""
    return lambda function: FAULTS.setdefault(function.__name__, (function, words))


@fault("differ from their entries")
def wrong_key(forge):
    forge.change_leaf(1, lambda rows: rows[5].update(id=rows[5]["id"] + 1))
    return read(forge.leaves[1])["file_path"][5].as_py()


@fault("differ from their entries")
def wrong_included_value(forge):
    forge.change_entry(note="forged")
    return forge.files[0]["file_path"]


@fault("differ from their entries")
def wrong_position(forge):
    forge.change_entry(position=0)
    return forge.files[0]["file_path"]


@fault("entries in the leaves")
def missing_entry(forge):
    path = read(forge.leaves[1])["file_path"][5].as_py()
    forge.change_leaf(1, lambda rows: rows.pop(5))
    return path


@fault("entries in the leaves")
def extra_entry(forge):
    forge.change_leaf(1, lambda rows: rows.insert(6, rows[5] | {"id": rows[5]["id"] + 1}))
    return read(forge.leaves[1])["file_path"][5].as_py()


@fault("entries in the leaves")
def unlisted_leaf(forge):
    rewrite(forge.tracking, lambda rows: rows.pop(1))
    return forge.files[0]["file_path"]


@fault("entry 6 is out of order")
def swapped_entries(forge):
    return forge.change_leaf(1, lambda rows: rows.insert(5, rows.pop(6)))


@fault("repeats the one before it")
def repeated_entry(forge):
    return forge.change_leaf(1, lambda rows: rows.insert(5, rows[5]))


@fault("does not follow the last of the leaf before it")
def entry_repeated_across_leaves(forge):
    last = read(forge.leaves[0]).to_pylist()[-1]
    forge.change_leaf(1, lambda rows: rows.insert(0, last))
    forge.change_summary("transform_min", id=last["id"])
    return forge.change_summary("1", lower_bound=last["id"])


@fault("points past the end")
def position_past_the_end(forge):
    return forge.change_entry(position=30)


@fault("points nowhere")
def negative_position(forge):
    return forge.change_entry(position=-1)


@fault("/nowhere.parquet, which the index does not cover")
def unknown_data_file(forge):
    return forge.change_entry(file_path="/nowhere.parquet")


@fault("is not the leaf that the tracking file describes")
def wrong_count(forge):
    rewrite(forge.tracking, lambda rows: rows[1].update(record_count=7))
    return forge.leaves[1]


@fault("is not the leaf that the tracking file describes")
def wrong_size(forge):
    rewrite(forge.tracking, lambda rows: rows[1].update(file_size_in_bytes=7))
    return forge.leaves[1]


@fault("first and last entries")
def wrong_end(forge):
    return forge.change_summary("transform_max", id=read(forge.leaves[1])["id"][-2].as_py())


@fault("bounds or counts do not hold for column 'id'")
def narrow_bounds(forge):
    return forge.change_summary("1", upper_bound=read(forge.leaves[1])["id"][-2].as_py())


@fault("bounds or counts do not hold for column 'id'")
def wrong_nan_count(forge):
    return forge.change_summary("1", nan_value_count=20)


@fault("page bounds of column 'id'")
def narrow_page_bounds(forge):
    leaf = forge.leaves[1]
    key, chunk = read(leaf)["id"][4].as_py(), pq.read_metadata(leaf).row_group(0).column(3)
    end_of_pages = chunk.data_page_offset
    replace_bytes(leaf, struct.pack("<q", key), struct.pack("<q", key + 1), end_of_pages)
    return leaf


@fault("statistics of column 'id'")
def narrow_chunk_bounds(forge):
    leaf = forge.leaves[1]
    key, footer = read(leaf)["id"][0].as_py(), pq.read_metadata(leaf).serialized_size
    start = leaf.stat().st_size - footer - 8
    while struct.pack("<q", key) in leaf.read_bytes()[start:]:
        replace_bytes(leaf, struct.pack("<q", key), struct.pack("<q", key + 1), start)
    return leaf


def flip_last_page(path, column):
    chunk = pq.read_metadata(path).row_group(0).column(column)
    content = bytearray(path.read_bytes())
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    content[start + chunk.total_compressed_size - 1] ^= 1
    path.write_bytes(content)
    return path


@fault("checksum")
def flipped_bit_in_a_leaf(forge):
    return flip_last_page(forge.leaves[2], 1)


@fault("checksum")
def flipped_bit_in_the_tracking_file(forge):
    return flip_last_page(forge.tracking, 2)


@fault("checksum")
def flipped_bit_in_the_coverage_file(forge):
    return flip_last_page(forge.coverage, 9)


@fault("No such file")
def missing_leaf(forge):
    forge.leaves[2].unlink()
    return forge.leaves[2]


@fault("cannot be used")
def missing_coverage_file(forge):
    forge.coverage.unlink()
    return forge.coverage


@fault("icepin.file-numbers and the coverage file disagree")
def swapped_file_numbers(forge):
    rewrite(
        forge.coverage,
        lambda rows: [row.update(file_number=1 - row["file_number"]) for row in rows],
    )
    return forge.leaves[0].parent / "leaf-"


@fault("two data files have the number 1")
def repeated_file_number(forge):
    return forge.change_coverage(file_number=1)


@fault("page maps do not fit")
def wrong_page_maps(forge):
    maps = read(forge.coverage)["page_maps"][0].as_py()
    return forge.change_coverage(page_maps=maps[:2] + bytes([maps[2] ^ 1]) + maps[3:])


@fault("that are not deleted")
def live_row_left_out(forge):
    return forge.change_coverage(deleted_rows=bytes([3, 1]))


@fault("not as many as it says")
def too_many_rows_left_out(forge):
    return forge.change_coverage(deleted_rows=bytes([28, 2]))


@fault("as its source snapshot does")
def wrong_sequence_number(forge):
    return forge.change_coverage(sequence_number=9)


@fault("has field IDs")
def wrongly_mapped(forge):
    return forge.change_coverage(is_mapped=True)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_named_and_a_rebuild_repairs_it(forge, name):
    damage, words = FAULTS[name]
    forge.build()
    forge.check_fault(damage(forge), words)
    assert forge.verify() == (59, 2)


def test_rewriting_alone_is_no_fault(forge):
    forge.build()
    forge.change_entry()
    forge.change_coverage()
    assert forge.verify() == (59, 2)


def test_a_wrong_bucket(forge):
    forge.build("--transform=bucket[1]")
    forge.check_fault(forge.change_entry(transform_value=1), "has the wrong transform value")


def test_a_data_file_that_was_changed_in_place(forge):
    forge.build()
    path = Path(forge.files[1]["file_path"])
    forge.table.data(
        [(number, "other") for number in range(30)], name=path.relative_to(forge.folder).as_posix()
    )
    message = forge.index("verify", "it", status=1).stderr
    assert f"{path} has {path.stat().st_size} bytes, but the table's manifest says" in message
    assert "index refresh --full" in message
    forge.index("refresh", "it", "--full")
    assert "changed in place" in forge.index("verify", "it").stderr


def test_an_index_that_lags_is_sound(forge):
    forge.build()
    table = forge.table
    table.commit(table.data(rows_of([70])), table.equality_deletes([ID], [(BASE,)]))
    assert forge.verify() == (59, 2)
    table.commit(remove=[forge.files[1]])
    assert forge.verify() == (59, 1)
    assert forge.verify("--snapshot=1") == (59, 2)
    forge.change_entry(note="forged")
    forge.check_fault(forge.files[0]["file_path"], "differ from their entries")


@pytest.mark.parametrize(("byte", "words"), [(0, "lacks one of its values"), (255, "checksum")])
def test_a_damaged_bloom_filter(forge, byte, words):
    forge.build("--property=icepin.fold-percent=100", sealed=True)
    forge.table.commit(forge.table.data(rows_of([3, 30, 55])))
    forge.index("refresh", "it")
    assert forge.verify() == (62, 3)
    forge.look_at(forge.show("it")["metadata"]["icepin-layers"][0])
    (leaf,) = forge.leaves
    chunk = pq.read_metadata(leaf).row_group(0).column(0)
    end, content = chunk.bloom_filter_offset + chunk.bloom_filter_length, leaf.read_bytes()
    leaf.write_bytes(content[: end - 32] + bytes([byte] * 32) + content[end:])
    forge.check_fault(leaf, words)


def test_an_index_snapshot_that_is_not_in_use(forge):
    forge.build(sealed=True)
    forge.table.commit(forge.table.data(rows_of([3, 30, 55])))
    forge.index("refresh", "it", "--fold")
    assert forge.verify() == (59 + 62, 3)
    forge.check_fault(flip_last_page(forge.coverage, 11), "checksum")


def test_changes_of_the_schema(tmp_path):
    fields = [field(1, "id", "int"), field(2, "price", "float"), field(3, "note", "string")]
    table = Table(tmp_path, *fields)
    subject = Subject(table, tmp_path)
    table.commit(table.data([(number, number / 3, "x") for number in range(40)]))
    subject.create("it", "id", "--include=*", "--transform=bucket[4]")
    table.evolve(field(1, "renamed", "long"), field(2, "price", "double"))
    subject.index("verify", "it")
    table.commit(table.data([(1 << 40, 0.1)]))
    subject.index("refresh", "it", "--fold")
    assert "against 2 data files" in subject.index("verify", "it").stderr
    assert "against 1 data file" in subject.index("verify", "it", "--snapshot=1").stderr
    table.evolve(field(2, "price", "double"))
    message = subject.index("verify", "it", status=1).stderr
    assert "cannot be used: its key column with field ID 1" in message


@pytest.mark.parametrize(
    ("key", "transform"),
    [
        ("real", "identity"),
        ("text,real", "identity"),
        ("text", "bucket[3]"),
        ("real,inner.n", "hilbert"),
    ],
)
def test_awkward_values_are_sound(catalog, key, transform):
    reals, texts = (
        [None, math.nan, -0.0, 0.0, -math.inf, 1.5, -math.nan],
        [None, "", "a\0", "é" * 300],
    )
    rows = [
        {
            "real": reals[n % 7],
            "text": texts[n % 4],
            "inner": {"n": n, "flag": n % 3 == 0} if n % 5 else None,
            "items": [n, None][: n % 3],
        }
        for n in range(1500)
    ]
    subject = Subject.of(catalog, pa.Table.from_pylist(rows), pa.Table.from_pylist(rows))
    subject.create("it", key, "--include=*", f"--transform={transform}", *sizes(1100, 50))
    assert "3000 entries in" in subject.index("verify", "it", "--threads=3").stderr


@pytest.mark.parametrize("layout", LAYOUTS)
def test_another_writers_index(catalog, layout):
    things = two_files(catalog)
    write_index(things, **LAYOUTS[layout])
    assert "141 entries in 3 leaves, against 2" in things.index("verify", "theirs").stderr


def test_another_writers_index_that_lacks_a_row(catalog):
    things = two_files(catalog)
    entries = entries_of(things, "id")
    _, path, _ = entries.pop(70)
    write_index(things, entries=entries)
    assert f"{path} has" in things.index("verify", "theirs", status=1).stderr
