"""Writes Iceberg tables file by file, in shapes that no well-behaved library would give them."""

import itertools
import json
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq

from support import avro_writing

POSITION_DELETES, EQUALITY_DELETES = 1, 2
FILE_PATH_ID, POSITION_ID = 2147483546, 2147483545

ARROW_TYPES = {
    "boolean": pa.bool_(),
    "int": pa.int32(),
    "long": pa.int64(),
    "float": pa.float32(),
    "double": pa.float64(),
    "string": pa.string(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamp_ns": pa.timestamp("ns"),
    "timestamptz_ns": pa.timestamp("ns", "UTC"),
}


def field(id_, name, type_, **more):
    """A field of a schema. Underscores in the names of `more` become hyphens."""
    return {"id": id_, "name": name, "type": type_, "required": False} | hyphenated(more)


def hyphenated(members):
    return {name.replace("_", "-"): value for name, value in members.items()}


def arrow_field(of):
    type_ = of["type"]
    if isinstance(type_, dict):
        arrow_type = pa.struct(map(arrow_field, type_["fields"]))
    else:
        arrow_type = ARROW_TYPES.get(type_, pa.binary())
    return pa.field(of["name"], arrow_type, metadata={"PARQUET:field_id": str(of["id"])})


def record(name, *fields):
    """An Avro record of optional fields, each given as its ID, name and type."""
    members = [
        {"field-id": i, "name": n, "type": ["null", t], "default": None} for i, n, t in fields
    ]
    return {"type": "record", "name": name, "fields": members}


def array(items):
    return {"type": "array", "items": items}


# The ID of each map of statistics and of its keys, and the type of its values.
METRICS = {
    "value_counts": (109, 119, "long"),
    "null_value_counts": (110, 121, "long"),
    "nan_value_counts": (137, 138, "long"),
    "lower_bounds": (125, 126, "bytes"),
    "upper_bounds": (128, 129, "bytes"),
}


def metric_field(name):
    id_, key, type_ = METRICS[name]
    pair = record(f"pair_{key}", (key, "key", "int"), (key + 1, "value", type_))
    return id_, name, array(pair) | {"logicalType": "map"}


def bitmap(positions):
    """A deletion vector of a few positions below 2^16."""
    count = len(positions)
    roaring = struct.pack(f"<QIIIHHI{count}H", 1, 0, 12346, 1, 0, count - 1, 16, *positions)
    content = b"\xd1\xd3\x39\x64" + roaring
    return len(content).to_bytes(4, "big") + content + zlib.crc32(content).to_bytes(4, "big")


class Table:
    """The methods that write a file return its entry, for `commit`.

    An entry is a manifest's `data_file` with `spec` beside it, and its statistics as dicts. Paths
    are recorded under `location`, while the files are written under `folder`.
    """

    def __init__(self, folder, *fields, version=2, location=None):
        self.folder, self.location = folder, location or str(folder)
        self.codec, self.equality_id_type, self.rename = "deflate", "int", {}
        self.numbers, self.live = itertools.count(1), []
        self.metadata = {
            "format-version": version,
            "table-uuid": str(uuid.uuid4()),
            "location": self.location,
            "schemas": [],
            "partition-specs": [{"spec-id": 0, "fields": []}],
            "default-spec-id": 0,
            "last-sequence-number": 0,
            "properties": {},
            "snapshots": [],
            "snapshot-log": [],
        }
        self.versions = 0
        self.evolve(*fields)

    def place(self, name):
        """Where to write a file, and what to record of it."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / name, f"{self.location}/{name}"

    def save(self, **changes):
        self.versions += 1
        self.metadata |= hyphenated(changes) | {"last-updated-ms": self.versions}
        self.metadata_path = self.place(f"metadata/v{self.versions}.metadata.json")[0]
        self.metadata_path.write_text(json.dumps(self.metadata))

    def evolve(self, *fields):
        self.fields, schemas = fields, self.metadata["schemas"]
        schemas.append({"type": "struct", "schema-id": len(schemas), "fields": fields})
        self.save(current_schema_id=len(schemas) - 1)

    def map_names(self, *mapping):
        self.save(properties={"schema.name-mapping.default": json.dumps(mapping)})

    def partition(self, *parts):
        """Adds a spec, of fields given as their source's ID, transform and Avro type."""
        specs = self.metadata["partition-specs"]
        fields = [
            {"name": f"p{n}", "field-id": n, "source-id": id_, "transform": how, "avro": type_}
            for n, (id_, how, type_) in enumerate(parts, 1000 * len(specs))
        ]
        specs.append({"spec-id": len(specs), "fields": fields})
        self.save()

    def entry(self, name, count, partition=(), spec=None, **more):
        path, recorded = self.place(name)
        return {
            "content": 0,
            "file_path": recorded,
            "file_format": path.suffix[1:].upper(),
            "record_count": count,
            "file_size_in_bytes": path.stat().st_size,
            "partition": partition,
            "spec": len(self.metadata["partition-specs"]) - 1 if spec is None else spec,
        } | more

    def data(self, rows, fields=None, name=None, options=None, **more):
        """`rows` are tuples of `fields`, by default the table's, or else a PyArrow table."""
        if not isinstance(rows, pa.Table):
            schema = pa.schema(map(arrow_field, fields or self.fields))
            named = [dict(zip(schema.names, row, strict=True)) for row in rows]
            rows = pa.Table.from_pylist(named, schema)
        name = name or f"data/{next(self.numbers)}.parquet"
        pq.write_table(rows, self.place(name)[0], store_schema=False, **options or {})
        return self.entry(name, len(rows), **more)

    def avro_data(self, schema, rows):
        name = f"data/{next(self.numbers)}.avro"
        avro_writing.write(self.place(name)[0], schema, rows)
        return self.entry(name, len(rows))

    def position_deletes(self, *targets, **more):
        """Each target is a data file's entry and positions in it."""
        fields = [field(FILE_PATH_ID, "file_path", "string"), field(POSITION_ID, "pos", "long")]
        rows = [(file["file_path"], at) for file, positions in targets for at in positions]
        return self.data(rows, fields, content=POSITION_DELETES, **more)

    def equality_deletes(self, fields, rows, **more):
        more = {"equality_ids": [each["id"] for each in fields]} | more
        return self.data(rows, fields, content=EQUALITY_DELETES, **more)

    def vector(self, file, positions, **more):
        name, blob = f"data/{next(self.numbers)}.puffin", bitmap(positions)
        described = {"type": "deletion-vector-v1", "fields": [], "offset": 4, "length": len(blob)}
        described |= {"snapshot-id": -1, "sequence-number": -1}
        described["properties"] = {"referenced-data-file": file["file_path"]}
        footer = json.dumps({"blobs": [described]}).encode()
        self.place(name)[0].write_bytes(
            b"PFA1" + blob + b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1"
        )
        more |= {"content_offset": 4, "content_size_in_bytes": len(blob)}
        more |= {"content": POSITION_DELETES, "referenced_data_file": file["file_path"]}
        return self.entry(name, len(positions), **more)

    def write_avro(self, kind, fields, rows):
        path, recorded = self.place(f"metadata/{kind}-{next(self.numbers)}.avro")
        schema = record(kind, *((i, self.rename.get(n, n), t) for i, n, t in fields))
        rows = [{self.rename.get(name, name): row[name] for name in row} for row in rows]
        avro_writing.write(path, schema, rows, self.codec)
        return recorded, path.stat().st_size

    def manifest(self, spec, holds_deletes, entries):
        parts = self.metadata["partition-specs"][spec]["fields"]
        file_type = record(
            "file",
            (134, "content", "int"),
            (100, "file_path", "string"),
            (101, "file_format", "string"),
            (
                102,
                "partition",
                record("p", *((p["field-id"], p["name"], p["avro"]) for p in parts)),
            ),
            (103, "record_count", "long"),
            (104, "file_size_in_bytes", "long"),
            *map(metric_field, METRICS),
            (131, "key_metadata", "bytes"),
            (135, "equality_ids", array(self.equality_id_type) | {"element-id": 136}),
            (143, "referenced_data_file", "string"),
            (144, "content_offset", "long"),
            (145, "content_size_in_bytes", "long"),
        )
        fields, rows = [(0, "status", "int"), (2, "data_file", file_type)], []
        if self.metadata["format-version"] > 1:
            fields.append((3, "sequence_number", "long"))
        for entry in entries:
            file = entry | {
                name: [{"key": key, "value": value} for key, value in entry[name].items()]
                for name in METRICS.keys() & entry
            }
            values = zip(parts, entry["partition"], strict=True)
            file["partition"] = {part["name"]: value for part, value in values}
            rows.append({"status": 0, "sequence_number": entry["sequence"], "data_file": file})
        path, size = self.write_avro("manifest", fields, rows)
        return {
            "manifest_path": path,
            "manifest_length": size,
            "partition_spec_id": spec,
            "content": int(holds_deletes),
            "added_files_count": 0,
            "existing_files_count": len(entries),
        }

    def list_fields(self):
        return [
            (500, "manifest_path", "string"),
            (501, "manifest_length", "long"),
            (502, "partition_spec_id", "int"),
            (517, "content", "int"),
            (504, "added_files_count", "int"),
            (505, "existing_files_count", "int"),
            (519, "key_metadata", "bytes"),
        ]

    def add_snapshot(self, *added, remove=(), listed=None, **members):
        """Makes a snapshot of `live` with the changes, which is neither current nor saved.

        `listed` overrides fields of the manifest list's rows, and `members` those of the snapshot.
        """

        def kind(entry):
            return entry["spec"], entry["content"] != 0

        number = self.metadata["last-sequence-number"] = self.metadata["last-sequence-number"] + 1
        for entry in added:
            entry.setdefault("sequence", number)
        self.live = [entry for entry in self.live if entry not in remove] + list(added)
        groups = itertools.groupby(sorted(self.live, key=kind), kind)
        self.manifests = [self.manifest(*key, list(group)) for key, group in groups]
        rows = [manifest | (listed or {}) for manifest in self.manifests]
        snapshot = {
            "snapshot-id": number,
            "sequence-number": number,
            "timestamp-ms": 1000 * number,
            "schema-id": self.metadata["current-schema-id"],
            "manifest-list": self.write_avro("list", self.list_fields(), rows)[0],
        } | hyphenated(members)
        self.metadata["snapshots"].append(snapshot)
        return snapshot

    def commit(self, *added, **options):
        """Makes a snapshot the current one, and returns its ID."""
        snapshot = self.add_snapshot(*added, **options)
        self.metadata["snapshot-log"].append(
            {name: snapshot[name] for name in ("snapshot-id", "timestamp-ms")}
        )
        self.save(current_snapshot_id=snapshot["snapshot-id"])
        return snapshot["snapshot-id"]
