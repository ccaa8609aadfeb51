"""What lies in a table's folder, and what its metadata names, as others' readers see both."""

import json
import os
import time
from pathlib import Path
from urllib.parse import unquote

import fastavro
import pyarrow.parquet as pq


def local(path):
    return Path(str(path).removeprefix("file://").removeprefix("file:"))


def records(path):
    with local(path).open("rb") as file:
        return list(fastavro.reader(file))


def named_by(metadata_location):
    """Every file that a metadata file leads to, and itself."""
    metadata = json.loads(local(metadata_location).read_text())
    paths = {metadata_location} | {it["metadata-file"] for it in metadata.get("metadata-log", [])}
    for kind in ("statistics", "partition-statistics"):
        paths |= {it["statistics-path"] for it in metadata.get(kind, [])}
    lists = {snapshot["manifest-list"] for snapshot in metadata["snapshots"]}
    manifests = {row["manifest_path"] for path in lists for row in records(path)}
    entries = (entry for path in manifests for entry in records(path) if entry["status"] != 2)
    paths |= lists | manifests | {entry["data_file"]["file_path"] for entry in entries}
    return set(map(local, paths))


def stored_in(folder):
    """The files under a folder, without those of indexes."""
    paths = local(folder).rglob("*")
    return {path for path in paths if path.is_file() and "_index" not in path.parts}


def make_old(*paths, days=4):
    then = time.time() - days * 24 * 3600
    for path in paths:
        os.utime(path, (then, then))


def decoded(path):
    """All that a file says, as text: its bytes, and what they stand for in Parquet or Avro."""
    content = path.read_bytes()
    parts = [content]
    if content.startswith(b"PAR1"):
        file = pq.ParquetFile(path)
        parts += [file.read().to_pydict(), file.metadata.to_dict(), file.metadata.metadata]
    elif content.startswith(b"Obj\x01"):
        parts.append(records(path))
    return unquote(repr(parts))


def holders(values, *folders):
    """The files and folders that have one of these texts in their name or their content."""
    spellings = [*values, *(value.encode().hex() for value in values)]
    texts = {
        path: unquote(path.name) + (decoded(path) if path.is_file() else "")
        for folder in folders
        for path in local(folder).rglob("*")
    }
    return sorted(path for path, text in texts.items() if any(it in text for it in spellings))
