"""Writes an index as another writer would, from the format alone."""

import itertools
import json
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import orc

from support import avro_writing
from support.indexing import Subject, numbered

FILE_PATH, POSITION = 2147483546, 2147483545
IDS = [None, *range(-100, 100, 2), *[6] * 40]


def field(name, kind, number):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})


def avro_record(name, fields):
    members = []
    for each in fields:
        number = int(each.metadata[b"PARQUET:field_id"])
        if pa.types.is_struct(each.type):
            kind = avro_record(f"r{number}", each.type)
        else:
            kind = {"int32": "int", "int64": "long", "string": "string"}[str(each.type)]
        members.append({"name": each.name, "type": ["null", kind], "field-id": number})
    return {"type": "record", "name": name, "fields": members}


def write_rows(rows, path, **options):
    """In the format that the path's ending names, to whose writer the options go."""
    if path.suffix == ".avro":
        avro_writing.write(path, avro_record("row", rows.schema), rows.to_pylist(), **options)
    else:
        (orc if path.suffix == ".orc" else pq).write_table(rows, path, **options)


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
        rows.append((summary, path.stat().st_size, len(keys), path.suffix[1:].upper(), str(path)))
    return pa.table(list(zip(*rows, strict=True)), schema=pa.schema(columns))


def write_index(
    subject,
    column="id",
    entries=None,
    reshape=None,
    changes=None,
    *,
    tracking_format="parquet",
    leaf_formats=("parquet",),
    leaf_entries=60,
    **options,
):
    """Writes the index `theirs`, with columns under other names and in another order than ours.

    The leaves take the formats in turn, and `options` go to their writers. Returns their folder.
    """
    table = subject.table
    known = table.schema().find_field(column)
    key = field("k", pa.int64() if column == "id" else pa.string(), known.field_id)
    schema = pa.schema([key, field("f", pa.string(), FILE_PATH), field("p", pa.int64(), POSITION)])
    index_uuid = str(uuid.uuid4())
    folder = subject.folder / "_index" / str(table.metadata.table_uuid) / "theirs"
    for name in (index_uuid, "metadata"):
        (folder / name).mkdir(parents=True)

    entries, leaves = entries or entries_of(subject, column), {}
    for start, ending in zip(range(0, len(entries), leaf_entries), itertools.cycle(leaf_formats)):
        columns = list(zip(*entries[start : start + leaf_entries], strict=True))
        leaf = pa.table(columns, schema=schema).select(["p", "f", "k"])
        path = folder / index_uuid / f"leaf-{start}.{ending}"
        write_rows(reshape(leaf) if reshape else leaf, path, **options)
        leaves[path] = columns[0]
    tracking = folder / index_uuid / f"tracking.{tracking_format}"
    write_rows(tracking_of(key, leaves), tracking)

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
    return folder / index_uuid


def two_files(catalog):
    return Subject.of(catalog, numbered(IDS[::2]), numbered(IDS[1::2]))


SMALL_PAGES = {"data_page_size": 1, "write_batch_size": 4}
LAYOUTS = {
    "defaults": {},
    "groups": {"compression": "zstd", "row_group_size": 25, **SMALL_PAGES},
    "page index": {"write_page_index": True, "row_group_size": 25, **SMALL_PAGES},
    "bare": {"use_dictionary": False, "write_statistics": False, "data_page_version": "2.0"},
}
