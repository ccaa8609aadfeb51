"""The public Iceberg tables give their values, by scan and through an index on any column."""

import json
import shutil
import struct

import pyarrow as pa
import pytest
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.serializers import FromInputFile
from pyiceberg.table import StaticTable

import support
from support import single_values

FOLDER = support.shared("data/iceberg")
ENTRIES = json.loads((FOLDER / "expected.json").read_text())
MOST_KEYS = 25

each_table = pytest.mark.parametrize(
    "entry",
    [support.slow(entry) if entry["rows"] > 20_000 else entry for entry in ENTRIES],
    ids=lambda entry: entry["table"],
)


def path_maps(entry, root=FOLDER):
    prefixes = entry.get("path_prefixes", [])
    return [f"--path-map={prefix}={root / entry['table']}" for prefix in prefixes]


class CopyIO(PyArrowFileIO):
    """Finds a recorded path in the copy, by the longest ending that names a file there."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder

    def new_input(self, location):
        parts = location.split("/")
        places = (self.folder.joinpath(*parts[start:]) for start in range(len(parts)))
        return super().new_input(str(next(place for place in places if place.is_file())))


def read_with_pyiceberg(entry):
    path = FOLDER / entry["metadata"]
    metadata = FromInputFile.table_metadata(PyArrowFileIO().new_input(str(path)))
    table = StaticTable(("copy",), metadata, str(path), CopyIO(path.parents[1]), None)
    return table.scan().to_arrow()


def read_columns(entry):
    """The fields of the current schema, as the metadata spells them."""
    with pa.input_stream(FOLDER / entry["metadata"]) as stream:
        data = stream.read()
    if data.startswith(b"\x1f\x8b"):
        data = pa.input_stream(pa.py_buffer(data), compression="gzip").read()
    metadata = json.loads(data)
    schemas = {schema["schema-id"]: schema for schema in metadata.get("schemas", [])}
    return schemas.get(metadata.get("current-schema-id"), metadata.get("schema"))["fields"]


def parse(kind, value):
    """One Python value for our spelling and for that of expected.json."""
    if value is None or isinstance(kind, str):
        parsed = single_values.parse(kind, value)
        return struct.pack("f", parsed) if kind == "float" and value is not None else parsed
    if kind["type"] == "list":
        return [parse(kind["element"], element) for element in value]
    if kind["type"] == "map":
        pairs = value.items() if isinstance(value, dict) else value
        return [(parse(kind["key"], key), parse(kind["value"], item)) for key, item in pairs]
    assert list(value) == [field["name"] for field in kind["fields"]]
    return [parse(field["type"], value[field["name"]]) for field in kind["fields"]]


def in_order(rows):
    return sorted(map(repr, rows))


def test_the_corpus_is_whole():
    assert len(ENTRIES) == 62


@each_table
def test_a_table_gives_its_values(entry):
    rows = support.rows("scan", FOLDER / entry["metadata"], *path_maps(entry))
    assert len(rows) == entry["rows"]
    row_type = {"type": "struct", "fields": read_columns(entry)}
    assert [field["name"] for field in row_type["fields"]] == entry["columns"]
    if "values" in entry:
        names = entry["value_columns"]
        expected = [parse(row_type, dict(zip(names, row, strict=True))) for row in entry["values"]]
    else:
        columns = read_with_pyiceberg(entry).to_pydict().values() if rows else []
        expected = map(list, zip(*columns, strict=True))
    assert in_order(parse(row_type, row) for row in rows) == in_order(expected)


@each_table
def test_a_folder_gives_what_its_newest_metadata_does(entry):
    metadata = FOLDER / entry["metadata"]
    by_file, by_folder = (
        support.run("scan", source, *path_maps(entry)).stdout
        for source in (metadata, metadata.parents[1])
    )
    assert by_folder == by_file
    count = support.run("scan", metadata.parents[1], "--count", *path_maps(entry)).stdout
    assert int(count) == entry["rows"]


def primitive_paths(fields, above=()):
    for field in fields:
        path = (*above, field["name"])
        if isinstance(field["type"], str):
            yield path
        elif field["type"]["type"] == "struct":
            yield from primitive_paths(field["type"]["fields"], path)


def value_at(row, path):
    for name in path:
        row = row and row[name]
    return row


@each_table
def test_an_index_on_any_column_finds_what_a_scan_does(entry, tmp_path):
    shutil.copytree(FOLDER / entry["table"], tmp_path / entry["table"])
    for path in tmp_path.rglob("*"):
        path.chmod(0o700)
    table = [tmp_path / entry["metadata"], *path_maps(entry, tmp_path)]
    lines = support.run("scan", *table).stdout.splitlines()
    rows = list(map(json.loads, lines))
    for number, path in enumerate(primitive_paths(read_columns(entry))):
        name, column = f"index{number}", ".".join(f'"{part}"' for part in path)
        support.run("index", "create", table[0], name, "--key", column, *table[1:])
        values = [value_at(row, path) for row in rows]
        distinct = [value for value in dict.fromkeys(values) if value is not None]
        keys = set(distinct[:: len(distinct) // MOST_KEYS + 1] if len(rows) < 999 else distinct[:2])
        if not keys:
            continue
        terms = [f"{column}={key if isinstance(key, str) else json.dumps(key)}" for key in keys]
        result = support.run("lookup", *table, *sorted(terms), "--index", name, "--stats")
        expected = [line for line, value in zip(lines, values, strict=True) if value in keys]
        assert sorted(result.stdout.splitlines()) == sorted(expected), column
        stats = json.loads(result.stderr.splitlines()[-1])
        assert (stats["index"], stats["uncovered_files"]) == (name, 0)
    support.run("index", "verify", *table)
