"""What lies in a table's folder, and what its metadata names, as others' readers see both."""

import json
import os
import time
from pathlib import Path

import fastavro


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
