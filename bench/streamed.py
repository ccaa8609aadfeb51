"""A table as Flink's upserts leave it. Each commit adds a data file, and a file of equality deletes
with the same keys, which applies to all older data files."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.manifest import (
    DataFile,
    DataFileContent,
    FileFormat,
    ManifestContent,
    ManifestEntry,
    ManifestFile,
    ManifestWriterV2,
    write_manifest_list,
)
from pyiceberg.table import Table
from pyiceberg.typedef import Record

from bench import orders

NAME = "shop.streamed"
SCHEMA = pa.schema({"id": pa.int64(), "commit": pa.int64()})
SNAPSHOT_ID = 1


class DeleteManifestWriter(ManifestWriterV2):
    def content(self) -> ManifestContent:
        return ManifestContent.DELETES

    @property
    def _meta(self) -> dict[str, str]:
        return super()._meta | {"content": "deletes"}


def changes(commits: int, size: int) -> list[pa.Table]:
    """The rows of each commit. Their keys come from as many as there are rows in all."""
    rng, parts = np.random.default_rng(commits), []
    for commit in range(1, commits + 1):
        keys = np.unique(rng.integers(commits * size, size=size))
        parts.append(pa.table([keys, np.full(len(keys), commit)], schema=SCHEMA))
    return parts


def live_rows(commits: int, size: int) -> pa.Table:
    """In the order of their keys."""
    rows = pa.concat_tables(changes(commits, size))
    latest = rows.group_by("id").aggregate([("commit", "max")])
    return latest.select(["id", "commit_max"]).rename_columns(SCHEMA.names).sort_by("id")


def write_files(table: Table, parts: list[pa.Table], content: DataFileContent) -> ManifestFile:
    is_data, folder = content == DataFileContent.DATA, table.location().removeprefix("file://")
    schema = schema_to_pyarrow(table.schema())
    output = table.io.new_output(f"{folder}/metadata/{content.name}.avro")
    writer_type = ManifestWriterV2 if is_data else DeleteManifestWriter
    with writer_type(table.spec(), table.schema(), output, SNAPSHOT_ID, "deflate") as writer:
        for number, rows in enumerate(parts, 1):
            path = Path(folder, "data", f"{content.name}-{number}.parquet")
            path.parent.mkdir(exist_ok=True)
            pq.write_table(rows.cast(schema).select(SCHEMA.names if is_data else ["id"]), path)
            file = DataFile.from_args(
                content=content,
                file_path=f"file://{path}",
                file_format=FileFormat.PARQUET,
                partition=Record(),
                record_count=len(rows),
                file_size_in_bytes=path.stat().st_size,
                equality_ids=None if is_data else [table.schema().find_field("id").field_id],
            )
            entry = ManifestEntry.from_args(
                snapshot_id=SNAPSHOT_ID,
                sequence_number=number,
                file_sequence_number=number,
                data_file=file,
            )
            writer.existing(entry)
    manifest = writer.to_manifest_file()
    manifest.sequence_number, manifest.min_sequence_number = len(parts), 1
    return manifest


def write(folder: Path, commits: int, size: int) -> None:
    """With one snapshot, as after an expiry."""
    with orders.open_catalog(folder) as catalog:
        table, parts = catalog.create_table(NAME, SCHEMA), changes(commits, size)
        contents = DataFileContent.DATA, DataFileContent.EQUALITY_DELETES
        uri = f"{table.location()}/metadata/list.avro"
        output = table.io.new_output(uri)
        with write_manifest_list(2, output, SNAPSHOT_ID, None, commits, "deflate") as writer:
            writer.add_manifests([write_files(table, parts, content) for content in contents])
        path = Path(table.metadata_location.removeprefix("file://"))
    metadata = json.loads(path.read_text())
    snapshot = {
        "snapshot-id": SNAPSHOT_ID,
        "sequence-number": commits,
        "timestamp-ms": metadata["last-updated-ms"],
        "manifest-list": uri,
        "summary": {"operation": "overwrite"},
    }
    metadata |= {
        "snapshots": [snapshot],
        "current-snapshot-id": SNAPSHOT_ID,
        "refs": {"main": {"snapshot-id": SNAPSHOT_ID, "type": "branch"}},
        "last-sequence-number": commits,
    }
    path.write_text(json.dumps(metadata))
