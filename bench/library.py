"""The package, in the steps that the benchmarks time."""

import enum
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pyarrow as pa

import icepin
from bench import THREADS


class Outcome(enum.StrEnum):
    UNCHANGED, LAYERED, FOLDED, REBUILT = "unchanged", "layered", "folded", "rebuilt"


class IndexSummary(NamedTuple):
    entries: int  # The live ones.
    layers: int
    folder: Path  # It holds all of the index's files.


class Library:
    version = icepin.__version__

    @contextmanager
    def open(
        self,
        source: str,
        catalog_uri: str | None,
        threads: int = THREADS,
        properties: Mapping[str, str] = {},
        **options: Any,
    ) -> Iterator["Table"]:
        """Opens a table in a context of its own, whose cache is empty and freed afterwards."""
        context = icepin.Context(threads=threads, properties=properties, progress=False)
        table = Table(icepin.open(source, catalog=catalog_uri, context=context, **options))
        try:
            yield table
        finally:
            del table.opened


@dataclass
class Lookup:
    table: "Table"
    index: str
    key: str
    columns: Sequence[str] | None

    def run(self, value: object) -> pa.Table:
        return self.table.opened.lookup(
            {self.key: value}, self.columns, index=self.index
        ).to_arrow()


@dataclass
class Table:
    opened: icepin.Table

    def drop_index(self, name: str) -> None:
        with suppress(icepin.NoSuchIndexError):
            self.opened.drop_index(name)

    def create_index(
        self,
        name: str,
        key: str,
        included: Sequence[str] = (),
        transform: str = "identity",
        properties: Mapping[str, str] = {},
    ) -> None:
        """`key` has commas between its columns."""
        self.opened.create_index(
            name, key.split(","), include=included, transform=transform, properties=properties
        )

    def refresh_index(self, name: str, mode: Literal["automatic", "fold"] = "automatic") -> Outcome:
        return Outcome(self.opened.refresh_index(name, mode=mode).outcome)

    def describe_index(self, name: str) -> IndexSummary:
        info = self.opened.index(name)
        metadata = Path(info.metadata_location.removeprefix("file:"))
        return IndexSummary(info.entries - info.dead_entries, len(info.layers), metadata.parents[1])

    @contextmanager
    def prepare(self, index: str, key: str, columns: Sequence[str] = ()) -> Iterator[Lookup]:
        """The first run prepares the lookup, and a null key reads nothing."""
        lookup = Lookup(self, index, key, columns or None)
        lookup.run(None)
        yield lookup

    def scan(self, string_views: bool = False) -> pa.Table:
        return self.opened.scan(string_views=string_views).to_arrow()

    def select(
        self, where: str, columns: Sequence[str] = (), **choice: Any
    ) -> tuple[pa.Table, int]:
        """The rows that pass, and the bytes read for them. `choice` is `index` or `no_index`."""
        scan = self.opened.scan(columns or None, where=where, **choice)
        return scan.to_arrow(), scan.stats.bytes_read

    def plan_and_count(self) -> int:
        """Plans a full scan, and takes the number of its rows from the plan."""
        return self.opened.scan().count()
