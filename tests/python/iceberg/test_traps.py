"""Ordinary Iceberg tables that readers get wrong, each through a scan and through indexes."""

import datetime
import gzip
import itertools
import json
import math
import shutil
import struct
from pathlib import Path

import pyarrow as pa
import pytest

import support
from support import c_api, prepared, table_writing
from support.table_writing import field, record

ID, NOTE, PART = field(1, "id", "long"), field(2, "note", "string"), field(3, "part", "int")
ROWS = [(1, "a"), (2, "b"), (3, None), (4, "b")]


def tuples(text):
    return sorted((tuple(json.loads(line).values()) for line in text.splitlines()), key=repr)


class Table(table_writing.Table):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.indexes = {}  # The key of each.

    def run(self, command, *arguments, **options):
        return support.run(*command.split(), self.folder, *arguments, **options)

    def index(self, key="id"):
        """Builds one more index, of the present state."""
        name = f"index_{len(self.indexes)}"
        self.run("index create", name, "--key", key)
        self.indexes[name] = key

    def scan(self, *arguments):
        rows = tuples(self.run("scan", *arguments).stdout)
        assert self.run("scan", *arguments, "--count").stdout == f"{len(rows)}\n"
        return rows

    def look_up(self, key, values, index, columns, snapshot):
        """The rows of both kinds of lookup, and how many data files the index does not cover."""
        options = ["--index", index] if index else ["--no-index"]
        options += ["--snapshot", snapshot] if snapshot else []
        words = [f"{key}={prepared.spell(value)}" for value in values]
        rows = tuples(self.run("lookup", *words, "--columns", ",".join(columns), *options).stdout)
        with (
            prepared.open_table(self.folder, snapshot_id=snapshot) as table,
            prepared.Lookup(table, [key], columns, index, no_index=not index) as lookup,
        ):
            found, _ = lookup.run([(prepared.spell(value),) for value in values])
            assert tuples(c_api.output(found, "jsonl")) == rows
            return rows, lookup.stats()["uncovered_files"]

    def check(self, rows, key="id", absent=(), uncovered=(), columns=None, snapshot=None):
        """Asserts the rows of a scan, and of lookups with no index, each index and a new one.

        `uncovered` has a count of files for each index of the key. Those left out are 0.
        """
        rows, columns = sorted(rows, key=repr), columns or [each["name"] for each in self.fields]
        state = ["--snapshot", snapshot] if snapshot else []
        assert self.scan("--columns", ",".join(columns), *state) == rows
        if not snapshot:
            self.index(key)
        place = columns.index(key)
        present = sorted({row[place] for row in rows} - {None})
        indexes = [name for name, its_key in self.indexes.items() if its_key == key]
        for index, count in itertools.zip_longest([None, *indexes], [0, *uncovered], fillvalue=0):
            for values in filter(None, ([*present, *absent], present[-1:])):
                wanted = [row for row in rows if row[place] in values]
                assert self.look_up(key, values, index, columns, snapshot) == (wanted, count)

    def check_refused(self, *words):
        for command in (["scan"], ["lookup", "id=1"], ["index create", "new", "--key", "id"]):
            result = self.run(*command, status=1)
            assert not result.stdout
            assert all(word in result.stderr for word in words), result.stderr


@pytest.fixture
def make(tmp_path):
    return lambda *fields, **options: Table(tmp_path / "table", *fields or (ID, NOTE), **options)


@pytest.fixture
def table(make):
    """ROWS in one file, with an index on `id`."""
    made = make()
    made.commit(made.data(ROWS))
    made.index()
    return made


def names(id_, *spellings, fields=()):
    return {"field-id": id_, "names": spellings, "fields": fields}


def struct_of(*fields):
    return {"type": "struct", "fields": fields}


def bounded(id_, lower, upper):
    return {"lower_bounds": {id_: lower}, "upper_bounds": {id_: upper}}


# Columns


def test_files_without_field_ids_are_read_through_the_name_mapping(make):
    point = struct_of(field(5, "x", "long"), field(6, "unmapped", "long"))
    points = {"type": "list", "element-id": 4, "element": point, "element-required": False}
    sizes = {"type": "map", "key-id": 8, "key": "string", "value-id": 9}
    sizes["value"] = struct_of(field(10, "n", "long"))
    table = make(ID, NOTE, field(3, "points", points), field(7, "sizes", sizes))
    table.map_names(
        names(1, "key", "id"),
        names(3, "path", fields=[names(4, "element", fields=[names(5, "east")])]),
        names(7, "sizes", fields=[names(8, "key"), names(9, "value", fields=[names(10, "m")])]),
    )
    columns = {
        "note": ["not mapped"],
        "sizes": pa.array([[("s", {"m": 3})]], pa.map_(pa.string(), pa.struct({"m": pa.int64()}))),
        "path": [[{"unmapped": 1, "east": 2}]],
        "key": [7],
    }
    table.commit(table.data(pa.table(columns)))
    table.index()
    avro = {"type": "record", "name": "row", "fields": [{"name": "id", "type": "long"}]}
    table.commit(table.avro_data(avro, [{"id": 8}]))
    wanted = [(7, None, [{"x": 2, "unmapped": None}], {"s": {"n": 3}}), (8, None, None, None)]
    table.check(wanted, uncovered=[1])


def test_without_ids_or_a_mapping_parquet_goes_by_place_and_avro_is_refused(make):
    table = make(ID, NOTE, field(3, "place", struct_of(field(4, "x", "long"))))
    table.commit(table.data(pa.table({"first": [1], "second": ["a"], "place": [{"x": 5}]})))
    table.check([(1, "a", None)])
    fields = [{"name": "other", "type": "long"}, {"name": "id", "type": "long"}]
    file = table.avro_data(
        {"type": "record", "name": "r", "fields": fields}, [{"other": 5, "id": 1}]
    )
    table.evolve(ID)
    table.commit(file)
    table.check_refused(file["file_path"], "no field IDs", "schema.name-mapping.default")


def test_a_changed_name_mapping_under_an_index(make):
    table = make()
    table.map_names(names(1, "left"), names(2, "note"))
    unnamed = table.data(pa.table({"left": [1, 2], "right": [2, 9], "note": ["a", "b"]}))
    table.commit(unnamed, table.data([(5, "c")]))
    table.index()
    table.map_names(names(1, "left"), names(2, "note", "remark"))
    table.check([(1, "a"), (2, "b"), (5, "c")])
    table.map_names(names(1, "right"), names(2, "note"))
    table.check([(2, "a"), (9, "b"), (5, "c")], absent=[1], uncovered=[1, 1])


def test_a_changed_name_mapping_changes_what_equality_deletes_remove(make):
    table = make()
    table.map_names(names(1, "id"), names(2, "left"))
    table.commit(table.data(pa.table({"id": [1, 2], "left": ["x", "a"], "right": ["b", "x"]})))
    table.commit(table.equality_deletes([NOTE], [("x",)]))
    table.check([(2, "a")], absent=[1])
    table.map_names(names(1, "id"), names(2, "right"))
    table.check([(1, "b")], absent=[2], uncovered=[1])


@pytest.mark.parametrize("key", ["id", "flag", "part"])
def test_an_identity_partition_column_that_is_not_in_the_files(make, key):
    table = make(ID, field(2, "flag", "boolean"), PART)
    table.partition((2, "identity", "boolean"), (3, "identity", "int"))
    table.commit(table.data([(1,), (2,)], [ID], partition=(False, 0)))
    table.index(key)
    table.commit(
        table.data([(3,)], [ID], partition=(True, None)),
        table.data([(4,)], [ID], partition=(None, -1)),
    )
    table.check([(1, False, 0), (2, False, 0), (3, True, None), (4, None, -1)], key, uncovered=[2])
    assert table.scan("--where", "flag = false AND part = 0", "--columns", "id") == [(1,), (2,)]
    assert table.scan("--where", "part IS NULL", "--columns", "id") == [(3,)]


def test_a_column_added_later_with_an_initial_default(table):
    added = field(3, "part", "int", initial_default=7, write_default=8)
    place = field(4, "at", struct_of(field(5, "x", "int", initial_default=0)), initial_default={})
    table.evolve(ID, NOTE, added, place)
    table.commit(table.data([(5, "e", None, None), (6, "f", 9, {"x": 1})]))
    rows = [(*row, 7, {"x": 0}) for row in ROWS] + [(5, "e", None, None), (6, "f", 9, {"x": 1})]
    table.check(rows, uncovered=[1])
    table.check(rows, "part", absent=[8])
    assert table.scan("--where", "part IS NULL", "--columns", "id") == [(5,)]


def test_a_default_of_a_list_is_refused_as_java_refuses_it(table):
    numbers = {"type": "list", "element-id": 4, "element": "int", "element-required": True}
    table.evolve(ID, NOTE, field(3, "numbers", numbers, initial_default=[1]))
    table.check_refused(table.metadata_path.name, "initial-default of field 'numbers'")


def test_a_column_dropped_and_another_added_under_its_name(table):
    table.run("index create", "by_note", "--key", "note")
    table.evolve(ID, field(3, "note", "string"))
    table.commit(table.data([(5, "b")]))
    rows = [(1, None), (2, None), (3, None), (4, None), (5, "b")]
    assert tuples(table.run("lookup", "note=b").stdout) == [(5, "b")]
    assert support.stats("lookup", table.folder, "note=b")["index"] is None
    table.check(rows, uncovered=[1])
    assert table.look_up("note", ["b"], "by_note", ["id"], 1) == ([(2,), (4,)], 0)


def test_nanosecond_timestamps(make):
    table = make(field(1, "id", "timestamp_ns"), field(2, "at", "timestamptz_ns"), version=3)
    table.partition((1, "hour", "int"))
    bounds = bounded(1, struct.pack("<q", 1), struct.pack("<q", 2))
    table.commit(table.data([(1, 5), (2, None)], partition=[0], **bounds))
    table.index()
    table.commit(table.data([(-1, 2**63 - 1)], partition=[-1]))
    rows = [
        ("1969-12-31T23:59:59.999999999", "2262-04-11T23:47:16.854775807+00:00"),
        ("1970-01-01T00:00:00.000000001", "1970-01-01T00:00:00.000000005+00:00"),
        ("1970-01-01T00:00:00.000000002", None),
    ]
    table.check(rows, absent=["1970-01-01T00:00:00"], uncovered=[1])
    assert table.scan("--where", "id > '1970-01-01T00:00:00.000000001'") == rows[2:]


def test_a_column_of_unknown_type_is_null_until_it_is_promoted(make):
    table = make(ID, field(2, "note", "unknown"), version=3)
    table.commit(table.data([(1,)], [ID]))
    table.check([(1, None)])
    table.evolve(ID, NOTE)
    table.commit(table.data([(2, "b")]))
    table.check([(1, None), (2, "b")], uncovered=[1])


@pytest.mark.parametrize(
    "type_", ["geometry", "geometry(srid:3857)", "geography(OGC:CRS84, karney)"]
)
def test_geometry_comes_out_as_its_bytes_and_its_bounds_prune_nothing(make, type_):
    table = make(ID, field(2, "shape", type_), version=3)
    point, corner = struct.pack("<BIdd", 1, 1, 3, 4), struct.pack("<dd", 3, 4)
    bounds = bounded(2, corner, corner)
    table.commit(table.data([(1, point), (2, None)], **bounds))
    [(_, text), _] = table.scan()
    assert bytes.fromhex(text) == point
    table.check([(1, text), (2, None)])
    assert table.scan("--where", "shape IS NOT NULL") == [(1, text)]


@pytest.mark.parametrize(("type_", "zeros"), [("timestamp", "0" * 6), ("timestamp_ns", "0" * 9)])
def test_a_date_promoted_to_a_timestamp_under_an_index(make, type_, zeros):
    table = make(field(1, "id", "date"), NOTE, version=3)
    table.partition((1, "month", "int"))
    bounds = bounded(1, struct.pack("<i", 1), struct.pack("<i", 2))
    before = table.commit(table.data([(1, "a"), (2, "b")], partition=[0], **bounds))
    table.index()
    table.evolve(field(1, "id", type_), NOTE)
    table.commit(table.data([(datetime.datetime(1970, 1, 2, 12), "c")], partition=[0]))
    times = [f"1970-01-0{time}:00:00.{zeros}" for time in ("2T00", "3T00", "2T12")]
    table.check(zip(times, "abc", strict=True), absent=["1970-01-02T00:00:01"], uncovered=[1])
    assert table.scan("--where", "id > '1970-01-02 23:00'") == [(times[1], "b")]
    assert table.look_up("id", ["1970-01-02"], "index_0", ["note"], before) == ([("a",)], 0)
    result = table.run("lookup", "id=1970-01-02", "--snapshot", before)
    assert tuples(result.stdout) == [("1970-01-02", "a")]


# Paths and metadata


def test_a_path_is_opened_as_written_and_never_decoded(make):
    table = make()
    decoy = table.data([(9, "decoded")], name="data/at=1:2 é/a+b #?.parquet")
    file = table.data(ROWS, name="data/at=1%3A2 é/a+b%20#?.parquet")
    table.commit(file, table.position_deletes((file, [0]), (decoy, [1])))
    table.check(ROWS[1:], absent=[1, 9])
    assert table.scan("--columns", "_file", "--limit", 1) == [(file["file_path"],)]


@pytest.mark.parametrize("spellings", [("file:", "file://", ""), ("s3:/", "s3a:/", "s3n:/")])
def test_the_spellings_of_a_path_name_the_same_file(make, tmp_path, spellings):
    """The recorded place is this very folder, or else one of which the table is a copy."""
    table = make(location=f"{spellings[0]}{tmp_path}/table")
    for row, spelling in zip(ROWS, spellings, strict=False):
        table.location = f"{spelling}{table.folder}"
        table.commit(table.data([row]))
    table.check(ROWS[:3])


def test_a_copied_table_is_read_with_its_index_from_where_it_lies(table, tmp_path):
    table.commit(table.position_deletes((table.live[0], [1])), table.data([(5, "e")]))
    original, table.folder = table.folder, shutil.copytree(table.folder, tmp_path / "copy")
    for path in filter(lambda path: path.is_file(), original.rglob("*")):
        path.write_bytes(b"the original")
    table.check([ROWS[0], *ROWS[2:], (5, "e")], absent=[2], uncovered=[1])
    assert len(list(original.glob("_index/*/*"))) == 1


def test_a_path_map_rewrites_the_longest_prefix_of_whole_names(make, tmp_path):
    table = make()
    files = [
        table.data(ROWS[:1], name="../moved/a.parquet", file_path=f"{tmp_path}/old/data/a.parquet"),
        table.data(
            ROWS[1:3], name="../data2/a.parquet", file_path=f"{tmp_path}/old/data2/a.parquet"
        ),
    ]
    table.commit(*files, table.position_deletes((files[1], [1])))
    # Both files are missing, and with more threads either may be the first to fail.
    assert files[0]["file_path"] in table.run("scan", "--threads=1", status=1).stderr
    mapped = ["--path-map", f"{tmp_path}/old={tmp_path}"]
    mapped += ["--path-map", f"file:{tmp_path}/old/data={tmp_path}/moved"]
    assert table.scan(*mapped) == ROWS[:2]
    table.run("index create", "by_id", "--key", "id", *mapped)
    result = table.run("lookup", "id=2", "--index", "by_id", "--columns", "note,_file", *mapped)
    assert tuples(result.stdout) == [("b", files[1]["file_path"])]


@pytest.mark.parametrize("name", ["v3.metadata.json", "v3.gz.metadata.json", "v3.metadata.json.gz"])
def test_gzipped_metadata_is_known_by_its_first_bytes(table, name):
    table.commit(table.data([(5, "e")]))
    content = table.metadata_path.read_bytes()
    table.metadata_path.unlink()
    table.metadata_path.with_name(name).write_bytes(gzip.compress(content))
    table.check([*ROWS, (5, "e")], uncovered=[1])
    table.metadata_path.with_name(name).write_bytes(content)
    assert len(table.scan()) == 5


@pytest.mark.parametrize(
    ("stem", "hint", "is_guess"),
    [
        ("v{}", None, False),
        ("v{}", "3\n", False),
        ("v{}", "2", False),
        ("v{}", "", False),
        ("0000{}-abc", "00003-abc", False),
        ("0000{}-abc", "", True),
        ("0000{}-abc", None, True),
    ],
)
def test_version_hints(table, stem, hint, is_guess):
    table.commit(table.data([(5, "e")]))
    folder = table.folder / "metadata"
    for number in (1, 2, 3):
        path = folder / f"v{number}.metadata.json"
        path.rename(folder / f"{stem.format(number)}.metadata.json")
    if hint is not None:
        (folder / "version-hint.text").write_text(hint)
    assert ("guessing" in table.run("scan").stderr) == is_guess
    table.check([*ROWS, (5, "e")], uncovered=[1])


@pytest.mark.parametrize("size", [0, 10, 10**7])
def test_recorded_file_sizes_that_are_wrong(make, size):
    table = make()
    file = table.data(ROWS, file_size_in_bytes=size)
    deletes = table.position_deletes((file, [0]), file_size_in_bytes=size)
    table.commit(file, deletes, listed={"manifest_length": size})
    table.check(ROWS[1:], absent=[1])


@pytest.mark.parametrize("has_list", [False, True])
def test_version_1_metadata_and_older_field_names(make, has_list):
    table = make(ID, PART, version=1)
    table.rename = {
        f"{kind}_files_count": f"{kind}_data_files_count" for kind in ("added", "existing")
    }
    table.rename |= {"manifest_path": "path", "status": "state"}
    table.partition((3, "identity", "int"))
    parts = table.metadata["partition-specs"][1]["fields"]
    table.metadata["partition-specs"] = [{"spec-id": 0, "fields": parts}]
    table.commit(table.data([(1,)], [ID], partition=[5]), table.data([(2,)], [ID], partition=[6]))
    snapshot = table.metadata["snapshots"][0]
    del snapshot["sequence-number"], snapshot["schema-id"], parts[0]["field-id"]
    if not has_list:
        del snapshot["manifest-list"]
        snapshot["manifests"] = [manifest["manifest_path"] for manifest in table.manifests]
    for name in ("schemas", "current-schema-id", "partition-specs"):
        del table.metadata[name]
    table.save(schema=struct_of(ID, PART), partition_spec=parts)
    table.check([(1, 5), (2, 6)])


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_compressed_manifests(table, codec):
    table.codec = codec
    table.commit(table.data([(5, "e")]))
    table.check([*ROWS, (5, "e")], uncovered=[1])


def test_a_table_with_no_snapshot_and_a_data_file_with_no_rows(make):
    table = make()
    table.check([], absent=[1])
    table.save(current_snapshot_id=-1)
    table.check([], absent=[1])
    table.commit(table.data([]), table.avro_data(record("row", (1, "id", "long")), []))
    table.check([], absent=[1], uncovered=[2, 2])
    table.commit(table.data(ROWS))
    table.check(ROWS, uncovered=[3, 3, 1])


def test_a_snapshot_id_of_64_bits_is_taken_in_both_spellings(table):
    unsigned = table.commit(table.data([(5, "e")]), snapshot_id=2**63 + 5)
    table.commit(table.data([(6, "f")]))
    for spelling in (unsigned, unsigned - 2**64):
        table.check([*ROWS, (5, "e")], absent=[6], uncovered=[1], snapshot=spelling)
    for beyond in (2**64, -(2**63) - 1):
        table.run("scan", "--snapshot", beyond, status=2)


def test_of_snapshots_with_the_same_time_java_takes_the_first(table):
    table.commit(table.data([(5, "e")]), timestamp_ms=1000)
    assert table.scan("--as-of", 1000) == table.scan("--as-of", "1970-01-01T00:00:02") == ROWS


# Statistics


def files_read(table, where):
    return support.stats("scan", table.folder, "--where", where, "--no-index")["data_files_read"]


@pytest.mark.parametrize(
    ("narrow", "wide", "code"), [("int", "long", "<i"), ("float", "double", "<f")]
)
def test_four_byte_bounds_on_a_promoted_column(make, narrow, wide, code):
    table = make(field(1, "id", narrow))
    table.commit(
        table.data([(-2,), (3,)], **bounded(1, struct.pack(code, -2), struct.pack(code, 3)))
    )
    table.index()
    table.evolve(field(1, "id", wide))
    table.commit(table.data([(2**40,)]))
    table.check([(-2,), (3,), (2**40,)], absent=[2**32 - 2], uncovered=[1])
    assert table.scan("--where", "id < 0") == [(-2,)]
    assert files_read(table, "id > 3") == 1


def test_truncated_string_bounds_rule_out_only_what_they_can(make):
    table = make()
    rows = [(1, "abcx"), (2, "abcy")]
    counts = {"value_counts": {2: 2}, "null_value_counts": {2: 0}}
    table.commit(table.data(rows, **bounded(2, b"abc", b"abd"), **counts))
    table.check(rows, "note", absent=["abc", "abd"])
    for where in ("note != 'abc'", "note > 'abc'", "note LIKE 'abc_'", "note NOT LIKE 'abd%'"):
        assert table.scan("--where", where) == rows
    assert table.scan("--where", "note LIKE 'abcy%'") == rows[1:]
    # Had the writer not rounded up, the file could hold "abdx".
    assert files_read(table, "note > 'abd'") == 1
    assert files_read(table, "note >= 'abe'") == 0


@pytest.mark.parametrize(
    "counts",
    [
        {},
        {"value_counts": {2: 2}},
        {"value_counts": {2: 1}, "null_value_counts": {2: 0}},
        {"null_value_counts": {2: 0}},
    ],
)
def test_null_counts_that_are_missing_or_leave_out_null_structs(make, counts):
    table = make(ID, field(3, "in", struct_of(NOTE)))
    rows = [(1, {"note": "a"}), (2, None)]
    table.commit(table.data(rows, **bounded(2, b"a", b"a"), **counts))
    assert table.scan("--where", '"in".note IS NULL') == rows[1:]
    assert table.scan("--where", "\"in\".note = 'a'") == rows[:1]


@pytest.mark.parametrize("counts", [{}, {"nan_value_counts": {2: 1}}])
def test_nan_among_values_with_equal_bounds(make, counts):
    table = make(ID, field(2, "ratio", "double"))
    one = struct.pack("<d", 1)
    counts = counts | {"value_counts": {2: 2}, "null_value_counts": {2: 0}}
    table.commit(table.data([(1, 1.0), (2, math.nan)], **bounded(2, one, one), **counts))
    for where in ("ratio IS NAN", "ratio != 1", "ratio NOT IN (1, 2)"):
        assert table.scan("--where", where) == [(2, "NaN")]
    for where in ("ratio = 1", "ratio <= 1", "ratio IS NOT NAN"):
        assert table.scan("--where", where) == [(1, 1.0)]


def test_in_with_thousands_of_values_prunes_as_well_as_with_ten(make):
    table = make(ID)
    for id_ in range(0, 100_000, 10_000):
        bound = struct.pack("<q", id_)
        table.live.append(table.data([(id_,)], sequence=1, **bounded(1, bound, bound)))
    table.commit()
    for file in table.live[:2] + table.live[3:-1]:
        Path(file["file_path"]).unlink()
    for count in (10, 5000):
        values = [20_000, 90_000, *range(1, 100_000, 100_000 // count)]
        assert table.scan("--where", f"id IN ({','.join(map(str, values))})") == [
            (20_000,),
            (90_000,),
        ]


# Deletes


def test_one_position_delete_file_for_several_data_files(table):
    first, second = table.live[0], table.data([(5, "e"), (6, "f"), (7, "g")])
    table.commit(second)
    table.index()
    table.commit(table.position_deletes((second, [2]), (first, [1, 0]), (second, [2, 0])))
    table.check([*ROWS[2:], (6, "f")], absent=[1, 2, 5, 7], uncovered=[1, 0])
    table.check([*ROWS, (5, "e"), (6, "f"), (7, "g")], uncovered=[1, 0, 2], snapshot=2)


@pytest.mark.parametrize("has_page_index", [False, True])
def test_positions_count_from_the_start_of_the_file_when_rows_are_pruned(make, has_page_index):
    table = make(ID)
    options = {"row_group_size": 100, "max_rows_per_page": 10, "write_page_index": has_page_index}
    file = table.data([(id_,) for id_ in range(300)], options=options)
    table.commit(file)
    table.index()
    gone = [0, 1, 52, 152, 250, 255, 299]
    table.commit(table.position_deletes((file, gone)))
    table.check([(id_,) for id_ in range(300) if id_ not in gone], absent=gone)
    where = "id BETWEEN 250 AND 256"
    assert table.scan("--where", where, "--columns", "_pos") == [
        (n,) for n in (251, 252, 253, 254, 256)
    ]
    for choice, groups in (([], 0), (["--no-index"], 1)):
        used = support.stats("scan", table.folder, "--where", where, *choice)
        assert used["row_groups_read"] == groups


def test_a_deletion_vector_replaces_older_position_deletes(table):
    file = table.live[0]
    table.commit(table.position_deletes((file, [0])))
    table.index()
    table.save(format_version=3)
    first = table.vector(file, [1])
    table.commit(first)
    table.check([ROWS[0], *ROWS[2:]], absent=[2], uncovered=[0, 1])
    table.commit(table.vector(file, [0, 1, 3]), remove=[first])
    table.check([ROWS[2]], absent=[1, 2, 4])


@pytest.mark.parametrize("kind", ["vector", "referenced", "bounds"])
@pytest.mark.parametrize("place", [{"partition": [6]}, {"spec": 0}])
def test_deletes_that_name_a_file_of_another_partition_are_refused(make, kind, place):
    table = make(ID, PART, version=3)
    table.partition((3, "identity", "int"))
    file = table.data([(1, 5), (2, 5)], partition=[5])
    path = file["file_path"]
    if kind == "vector":
        deletes = table.vector(file, [0], **place)
    elif kind == "referenced":
        deletes = table.position_deletes((file, [0]), referenced_data_file=path, **place)
    else:
        bounds = bounded(table_writing.FILE_PATH_ID, path.encode(), path.encode())
        deletes = table.position_deletes((file, [0]), **bounds, **place)
    table.commit(file, deletes)
    table.check_refused(path, deletes["file_path"], "another partition")


def test_a_vector_that_is_older_than_its_data_file_is_refused(make):
    table = make(version=3)
    file = table.data(ROWS, sequence=2)
    vector = table.vector(file, [0])
    table.commit(file, vector)
    table.check_refused(file["file_path"], vector["file_path"], "older")


def test_an_equality_delete_on_a_column_that_is_not_selected_or_was_dropped(table):
    table.commit(table.equality_deletes([NOTE], [("b",)]))
    table.check([(1,), (3,)], absent=[2, 4], columns=["id"])
    table.evolve(ID, field(3, "note", "string"))
    table.check([(1, None), (3, None)], absent=[2, 4])


def test_an_equality_delete_holding_null_deletes_null_and_nothing_else(table):
    table.commit(table.data([(5, ""), (None, "b"), (0, "b")]))
    table.commit(
        table.equality_deletes([NOTE], [(None,)]), table.equality_deletes([ID, NOTE], [(None, "b")])
    )
    table.check([(1, "a"), (2, "b"), (4, "b"), (5, ""), (0, "b")], absent=[3], uncovered=[1])


def test_an_equality_delete_compares_defaults_and_only_its_own_columns(table):
    added = field(3, "part", "int", initial_default=7)
    table.evolve(ID, NOTE, added)
    table.commit(table.equality_deletes([ID, NOTE, added], [(1, "?", 7)], equality_ids=[3, 1]))
    table.check([(*row, 7) for row in ROWS[1:]], absent=[1])


def test_an_equality_delete_on_a_field_of_a_struct(make):
    outer = field(3, "outer", struct_of(NOTE))
    table = make(ID, outer)
    table.commit(table.data([(1, {"note": "a"}), (2, {"note": "b"}), (3, {"note": None})]))
    table.index()
    table.commit(table.equality_deletes([outer], [({"note": "b"},)], equality_ids=[2]))
    table.check([(1,), (3,)], absent=[2], columns=["id"])


def test_a_row_stays_beside_an_equality_delete_of_its_commit_but_not_a_position_delete(table):
    file = table.data([(2, "again"), (5, "e")])
    table.commit(file, table.equality_deletes([ID], [(2,)]), table.position_deletes((file, [1])))
    table.check([ROWS[0], (2, "again"), *ROWS[2:]], absent=[5], uncovered=[1])


def test_an_unpartitioned_equality_delete_applies_to_every_partition(make):
    table = make(ID, PART)
    table.partition((3, "identity", "int"))
    table.commit(*(table.data([(1, n), (2, n), (3, n)], partition=[n]) for n in (5, 6)))
    table.index()
    table.commit(
        table.equality_deletes([ID], [(1,)], spec=0),
        table.equality_deletes([ID], [(2,)], partition=[6]),
    )
    table.check([(2, 5), (3, 5), (3, 6)], absent=[1])
    assert table.scan("--where", "part = 6") == [(3, 6)]


def test_equality_ids_stored_as_longs(table):
    table.equality_id_type = "long"
    table.commit(table.equality_deletes([ID], [(1,)]))
    table.check(ROWS[1:], absent=[1])


def test_a_file_that_comes_back_with_a_new_sequence_number_is_not_covered(table):
    file = table.live[0]
    table.commit(table.equality_deletes([ID], [(1,)]))
    table.index()
    table.commit(file | {"sequence": 3}, remove=[file])
    table.check(ROWS, uncovered=[1, 1])


# What is refused


def test_an_encrypted_data_file_is_refused(table):
    file = table.data([(1, "e")], key_metadata=b"key")
    table.commit(file)
    table.check_refused(file["file_path"], "encrypt")


@pytest.mark.parametrize("refusal", [{"key_metadata": b"key"}, {"file_format": "ORC"}])
def test_a_delete_file_that_is_encrypted_or_in_orc_is_refused(table, refusal):
    deletes = table.equality_deletes([ID], [(2,)], **refusal)
    table.commit(deletes)
    table.check_refused(deletes["file_path"], "ORC" if "file_format" in refusal else "encrypt")


def test_an_encrypted_manifest_or_manifest_list_is_refused(table):
    table.commit(listed={"key_metadata": b"key"})
    table.check_refused(table.manifests[0]["manifest_path"], "encrypt")
    table.commit(key_id="k")
    table.check_refused(table.metadata["snapshots"][-1]["manifest-list"], "encrypt")


def test_a_table_that_is_set_to_encrypt_gets_no_index(table):
    table.save(properties={"encryption.key-id": "k"})
    assert "encrypt" in table.run("index create", "new", "--key", "id", status=1).stderr


def test_a_newer_format_version_is_refused(table):
    table.save(format_version=4)
    table.check_refused(table.metadata_path.name, "format version 4")
