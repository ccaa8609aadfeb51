"""Holds manifests, and the deletes of each data file, to fastavro and PyIceberg."""

import datetime
import gzip
import json
import math
import struct
import subprocess
import uuid
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.conversions import from_bytes
from pyiceberg.expressions.literals import literal
from pyiceberg.table.metadata import TableMetadataUtil

import support
from support import avro_writing, single_values

TABLES = support.shared("data/iceberg")
EXPECTED = json.loads((TABLES / "expected.json").read_text())
each_table = pytest.mark.parametrize("entry", EXPECTED, ids=lambda entry: entry["table"])


def run(*arguments):
    command = [support.driver("list_files"), *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def list_files(*arguments):
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def read_avro(path):
    with open(path, "rb") as file:
        return list(fastavro.reader(file))


def internal(type_, value):
    """A value from fastavro or single_values, as PyIceberg holds it."""
    if isinstance(value, uuid.UUID):
        return value.bytes
    if isinstance(value, datetime.date | datetime.time):
        if str(type_) == "timestamp":
            value = value.replace(tzinfo=None)
        return literal(value).value
    return value


def ours(type_, value):
    return internal(type_, single_values.parse(str(type_), value))


def bound(type_, raw):
    """The bounds of UUIDs are not trusted."""
    return None if raw is None or str(type_) == "uuid" else from_bytes(type_, raw)


class Table:
    """One of the public tables, as we list it and as the judges read it."""

    def __init__(self, entry):
        self.metadata_path = (TABLES / entry["metadata"]).resolve()
        self.folder = self.metadata_path.parents[1]
        self.prefixes = entry.get("path_prefixes", [])
        self.listed = list_files(self.metadata_path, *self.prefixes)
        content = self.metadata_path.read_bytes()
        raw = json.loads(gzip.decompress(content) if content[0] == 0x1F else content)
        self.location = raw["location"]
        current = [
            s
            for s in raw.pop("snapshots", [])
            if s["snapshot-id"] == raw.get("current-snapshot-id")
        ]
        self.snapshot = current[0] if current else {}
        self.metadata = TableMetadataUtil.parse_obj(raw)

    def local(self, path):
        for prefix in sorted([self.location, *self.prefixes], key=len, reverse=True):
            _, found, rest = path.partition(prefix.split("://")[-1].removeprefix("./"))
            if found:
                return f"{self.folder}/{rest.lstrip('/')}"
        raise AssertionError(path)

    def manifests(self):
        if "manifest-list" in self.snapshot:
            return read_avro(self.local(self.snapshot["manifest-list"]))
        return [{"manifest_path": path} for path in self.snapshot.get("manifests", [])]

    def partition_types(self, spec_id):
        struct_type = self.metadata.specs()[spec_id].partition_type(self.metadata.schema())
        return [field.field_type for field in struct_type.fields]

    def live_entries(self):
        """With their manifests, and with data files first."""
        for manifest in sorted(self.manifests(), key=lambda each: each.get("content", 0)):
            for entry in read_avro(self.local(manifest["manifest_path"])):
                if entry["status"] != 2:
                    yield manifest, entry


def check_stats(table, got, file):
    names = [
        "lower_bounds",
        "upper_bounds",
        "value_counts",
        "null_value_counts",
        "nan_value_counts",
    ]
    maps = [{pair["key"]: pair["value"] for pair in file.get(name) or []} for name in names]
    for id_, stats in got.items():
        type_ = table.metadata.schema().find_type(int(id_))
        lower, upper, *counts = (each.get(int(id_)) for each in maps)
        assert [ours(type_, value) for value in stats[:2]] == [
            bound(type_, lower),
            bound(type_, upper),
        ]
        assert stats[2:] == [-1 if count is None else count for count in counts]


@each_table
def test_entries(entry):
    table = Table(entry)
    for got, (manifest, live) in zip(table.listed["files"], table.live_entries(), strict=True):
        file, sequence = live["data_file"], live.get("sequence_number")
        assert got["path"] == file["file_path"]
        assert got["location"] == table.local(file["file_path"])
        assert got["content"] == file.get("content", 0)
        assert ["parquet", "avro", "orc", "puffin"][got["format"]] == file["file_format"].lower()
        assert (got["size"], got["rows"]) == (file["file_size_in_bytes"], file["record_count"])
        assert got["sequence"] == (
            manifest.get("sequence_number", 0) if sequence is None else sequence
        )
        assert got["equality_ids"] == (file.get("equality_ids") or [])
        assert got["spec"] == manifest.get("partition_spec_id", 0)
        types = table.partition_types(got["spec"])
        values = (file["partition"] or {}).values()
        assert list(map(ours, types, got["partition"])) == list(map(internal, types, values))
        check_stats(table, got["stats"], file)


@each_table
def test_manifest_lists(entry):
    table = Table(entry)
    for got, manifest in zip(table.listed["manifests"], table.manifests(), strict=True):
        assert got["deletes"] == (manifest.get("content") == 1)
        assert got["sequence"] == manifest.get("sequence_number", 0)
        counts = [
            count
            for name, count in manifest.items()
            if name.startswith(("added", "existing")) and name.endswith("files_count")
        ]
        assert got["files"] == (sum(counts) if counts and None not in counts else -1)
        types = table.partition_types(manifest.get("partition_spec_id", 0))
        for stats, type_, summary in zip(
            got["partitions"], types, manifest.get("partitions") or [], strict=False
        ):
            assert ours(type_, stats[0]) == bound(type_, summary["lower_bound"])
            assert ours(type_, stats[1]) == bound(type_, summary["upper_bound"])
            assert (stats[3] == 0) == (not summary["contains_null"])


@each_table
def test_a_folder_leads_to_the_current_metadata(entry):
    listed = list_files((TABLES / entry["metadata"]).parents[1], *entry.get("path_prefixes", []))
    assert Path(listed["metadata"]).samefile(TABLES / entry["metadata"])


def surviving_rows(data, deletes):
    def by_id(file, ids):
        table = pq.ParquetFile(file["location"]).read()
        names = {int(field.metadata[b"PARQUET:field_id"]): field.name for field in table.schema}
        return list(zip(*(table[names[id_]].to_pylist() for id_ in ids), strict=True))

    gone = set(data["vector"])
    for file in map(deletes.get, data["deletes"]):
        if ids := file["equality_ids"]:
            keys = set(by_id(file, ids))
            gone |= {position for position, key in enumerate(by_id(data, ids)) if key in keys}
        elif file["format"] == 0:
            pairs = by_id(file, [2147483546, 2147483545])
            gone |= {position for path, position in pairs if path == data["path"]}
    return data["rows"] - len(gone)


@each_table
def test_the_deletes_of_each_file_leave_the_expected_rows(entry):
    files = Table(entry).listed["files"]
    deletes = {file["path"]: file for file in files if file["content"] != 0}
    data = [file for file in files if file["content"] == 0]
    assert sum(surviving_rows(file, deletes) for file in data) == entry["rows"]


@pytest.fixture
def orders(catalog):
    schema = pa.schema([("id", pa.int32()), ("price", pa.float32())])
    table = catalog.create_table("shop.orders", schema)
    with table.update_spec() as spec:
        spec.add_identity("id")
    table.append(pa.table({"id": [-7, 9], "price": [1.5, -2.25]}, schema))
    return table


def local(location):
    return Path(location.removeprefix("file://"))


def rewrite(path, change=None, change_schema=None, **options):
    with open(path, "rb") as file:
        reader = fastavro.reader(file)
        schema, records = json.loads(reader.metadata["avro.schema"]), list(reader)
    for record in records if change else []:
        change(record)
    if change_schema:
        schema = json.loads(change_schema(json.dumps(schema)))
    avro_writing.write(path, schema, records, **options)


def paths(table):
    """The manifest list and the first manifest."""
    snapshot = table.current_snapshot()
    return local(snapshot.manifest_list), local(snapshot.manifests(table.io)[0].manifest_path)


def test_promoted_columns_and_dropped_partition_sources(orders):
    wider = pa.schema([("id", pa.int64()), ("price", pa.float64())])
    with orders.update_schema() as update:
        update.union_by_name(wider)
    with orders.update_spec() as spec:
        spec.remove_field("id")
    orders.append(pa.table({"id": [2**40], "price": [0.1]}, wider))
    listed = list_files(orders.metadata_location)
    assert sorted(
        (f["partition"], f["stats"]["1"][0], f["stats"]["2"][1]) for f in listed["files"]
    ) == [
        ([], 2**40, 0.1),
        ([-7], -7, 1.5),
        ([9], 9, -2.25),
    ]
    assert listed["manifests"][1]["partitions"][0][:2] == [-7, 9]
    with orders.update_schema() as update:
        update.delete_column("id")
    files = list_files(orders.metadata_location)["files"]
    assert sorted(file["partition"] for file in files) == [[], [-7], [9]]


def test_partition_keys_are_equal_across_a_promotion(orders):
    wider = pa.schema([("id", pa.int64()), ("price", pa.float32())])
    with orders.update_schema() as update:
        update.union_by_name(wider)
    orders.append(pa.table({"id": [-7, None, 0], "price": [1, 2, 3]}, wider))
    files = list_files(orders.metadata_location)["files"]
    assert len(files) == 5
    for a in files:
        for b in files:
            assert (a["key"] == b["key"]) == (a["partition"] == b["partition"])


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_codecs_and_wrong_sizes(orders, codec):
    before = list_files(orders.metadata_location)
    for path in paths(orders):
        rewrite(path, codec=codec, sync_interval=1)
    assert list_files(orders.metadata_location) == before


def test_partition_fields_under_other_ids_are_matched_in_order(orders):
    before = list_files(orders.metadata_location)
    rewrite(paths(orders)[1], change_schema=lambda text: text.replace("1000", "1005"))
    assert list_files(orders.metadata_location) == before


def set_file(**fields):
    return lambda entry: entry["data_file"].update(fields)


@pytest.mark.parametrize(
    ("lower", "upper", "wanted"),
    [
        (struct.pack("<f", math.nan), struct.pack("<f", 1), [None, None]),
        (struct.pack("<f", 2), struct.pack("<f", 1), [None, None]),
        (b"abc", struct.pack("<f", 1), [None, 1]),
        (struct.pack("<f", 0.0), struct.pack("<f", -0.0), [0, 0]),
    ],
)
def test_unsound_bounds_are_dropped(orders, lower, upper, wanted):
    bounds = set_file(
        lower_bounds=[{"key": 2, "value": lower}], upper_bounds=[{"key": 2, "value": upper}]
    )
    rewrite(paths(orders)[1], bounds)
    assert list_files(orders.metadata_location)["files"][0]["stats"]["2"][:2] == wanted


def test_counts_that_leave_rows_out_are_dropped(orders):
    rewrite(paths(orders)[1], set_file(value_counts=[{"key": 2, "value": 0}]))
    assert list_files(orders.metadata_location)["files"][0]["stats"]["2"][2:4] == [-1, -1]


@pytest.mark.parametrize("id_type", ["int", "long"])
def test_equality_ids(orders, id_type):
    def retype(text):
        schema = json.loads(text)
        file = next(field for field in schema["fields"] if field["name"] == "data_file")
        ids = next(field for field in file["type"]["fields"] if field["name"] == "equality_ids")
        ids["type"][1]["items"] = id_type
        return json.dumps(schema)

    manifest_list, manifest = paths(orders)
    rewrite(manifest, set_file(content=2, equality_ids=[2, 1], key_metadata=b"key"), retype)
    rewrite(manifest_list, lambda row: row.update(content=1))
    file = list_files(orders.metadata_location)["files"][0]
    assert (file["equality_ids"], file["encrypted"]) == ([2, 1], True)


@pytest.mark.parametrize(
    ("lower", "upper", "referenced"),
    [
        (b"s3://b/a.parquet", b"s3://b/a.parquet", "s3://b/a.parquet"),
        (b"s3://b/a.parquet", b"s3://b/c.parquet", None),
        (b"s3://b/data/part", b"s3://b/data/part", None),
    ],
)
def test_equal_path_bounds_name_the_data_file_unless_cut(orders, lower, upper, referenced):
    manifest_list, manifest = paths(orders)
    deletes = set_file(
        content=1,
        lower_bounds=[{"key": 2147483546, "value": lower}],
        upper_bounds=[{"key": 2147483546, "value": upper}],
    )
    rewrite(manifest, deletes)
    rewrite(manifest_list, lambda row: row.update(content=1))
    assert list_files(orders.metadata_location)["files"][0]["referenced"] == referenced


def test_an_unknown_transform_is_passed_over(orders):
    path = local(orders.metadata_location)
    path.write_text(path.read_text().replace('"identity"', '"zorder"'))
    listed = list_files(path)
    assert [file["partition"] for file in listed["files"]] == [[None], [None]]
    assert listed["manifests"][0]["partitions"] == [[None, None, -1, -1, -1]]


@pytest.mark.parametrize(
    ("which", "change", "words"),
    [
        (0, lambda row: row.update(key_metadata=b"key"), "is encrypted"),
        (0, lambda row: row.update(partition_spec_id=9), "partition spec 9"),
        (0, lambda row: row.update(content=2), "unknown kind 2"),
        (1, lambda row: row.update(status=3), "unknown status 3"),
        (1, lambda row: row.update(status=0), "no sequence number"),
        (1, set_file(content=1), "does not belong in a manifest of data files"),
        (1, set_file(file_format="vortex"), "unsupported format 'vortex'"),
        (1, set_file(file_path="a\0b"), "no valid path"),
        (1, set_file(record_count=-1), "no record count"),
    ],
)
def test_bad_entries_are_refused(orders, which, change, words):
    path = paths(orders)[which]
    rewrite(path, change)
    result = run(orders.metadata_location)
    assert result.returncode == 1
    assert words in result.stderr
    assert path.name in result.stderr
