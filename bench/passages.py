"""Real text, from Debian's packages: two dictionaries of English, and the source of Linux."""

import gzip
import itertools
import tarfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from bench import orders
from bench.data import FULL_ROWS, Data, IcebergTable

NAME = "docs.passages"
SCHEMA = pa.schema([("id", pa.int64()), ("source", pa.string()), ("body", pa.string())])
DICTIONARIES = (Path("/usr/share/dictd/wn.dict.dz"), Path("/usr/share/dictd/gcide.dict.dz"))
LINUX = Path("/usr/src/linux-source-6.1.tar.xz")
LARGEST_SOURCE = 1 << 20  # Larger files are generated lists of registers.
PASSAGE_CHARACTERS = 500
FULL_PASSAGES = 2_000_000
APPENDS = 20


def documents() -> Iterator[tuple[str, str]]:
    for path in DICTIONARIES:
        yield path.name, gzip.decompress(path.read_bytes()).decode(errors="replace")
    with tarfile.open(LINUX, "r|xz") as archive:
        for member in archive:
            file = archive.extractfile(member) if member.isfile() else None
            if file and member.size <= LARGEST_SOURCE and b"\0" not in (content := file.read()):
                yield member.name.partition("/")[2], content.decode(errors="replace")


def passages() -> Iterator[tuple[str, str]]:
    """Each ends with the line that brings it to PASSAGE_CHARACTERS."""
    for source, text in documents():
        start = 0
        while start < len(text):
            end = text.find("\n", start + PASSAGE_CHARACTERS) + 1 or len(text)
            yield source, text[start:end]
            start = end


def parts(count: int) -> Iterator[pa.Table]:
    rows, step = enumerate(passages()), count // APPENDS
    for _ in range(APPENDS):
        if taken := [(id_, *row) for id_, row in itertools.islice(rows, step)]:
            yield pa.table(list(zip(*taken, strict=True)), schema=SCHEMA)


def table_of(data: Data) -> IcebergTable:
    def make(folder: Path) -> None:
        with orders.open_catalog(folder) as catalog:
            catalog.create_namespace_if_not_exists("docs")
        orders.write_table(folder, NAME, SCHEMA, parts(FULL_PASSAGES * data.rows // FULL_ROWS))

    return IcebergTable(data.kept("passages", make), NAME)
