"""What a lookup's macro calls: from a vector of DuckDB's keys to a list of rows for each."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from icepin import Filter, InvalidArgumentError, Table
from icepin._pushdown import Planner, ScanOptions, quote
from icepin._pushdown_threads import call_from_engine


class RowLists:
    """Threads may call `find` at once. The fields of a row are named c0, c1 and so on."""

    def __init__(
        self, table: Table, key: Sequence[str], columns: Sequence[str], options: ScanOptions
    ) -> None:
        self._planner = Planner(table, options)
        self._key = key
        columns = columns or [quote(name) for name in table.schema.names]
        self.keys = pa.schema(table.scan(key, limit=0).schema)
        self.columns = pa.schema(table.scan(columns, limit=0).schema)
        for field in self.keys:
            if _storage(field.type).num_fields or pa.types.is_null(field.type):
                raise InvalidArgumentError(
                    f"column '{field.name}' cannot be a key: it is {field.type}"
                )
        self._read = list(columns)
        self._key_places = [
            self._include(table, *pair) for pair in zip(key, self.keys, strict=True)
        ]
        self.row = pa.struct(field.with_name(f"c{n}") for n, field in enumerate(self.columns))

    def _include(self, table: Table, key: str, field: pa.Field) -> int:
        """The place of a key column among those that are read. A scan refuses a repeat."""
        for place in self.columns.get_all_field_indices(field.name):
            try:
                table.scan([self._read[place], key], limit=0)
            except InvalidArgumentError:
                return int(place)
        self._read.append(key)
        return len(self._read) - 1

    def find(self, structs: pa.ChunkedArray) -> pa.Array:
        """Equal keys share their rows, so memory does not grow with the repeats of a key."""
        with call_from_engine():
            given = structs.combine_chunks().flatten()
            keys = [_fit(each, field.type) for each, field in zip(given, self.keys, strict=True)]
            rows = self._fetch(keys)
            asked, answered = _number(keys, [rows.column(n) for n in self._key_places])
            order = pc.sort_indices(answered)
            values = [rows.column(n).take(order).combine_chunks() for n in range(len(self.row))]
            starts = pc.index_in(asked, answered.take(order), skip_nulls=True)
            numbers, counts = pc.value_counts(answered).flatten()
            sizes = counts.take(pc.index_in(asked, numbers, skip_nulls=True))
            return pa.LargeListViewArray.from_arrays(
                starts.fill_null(0).cast(pa.int64()),
                sizes.fill_null(0),
                pa.StructArray.from_arrays(values, fields=list(self.row)),
            )

    def _fetch(self, keys: list[pa.Array]) -> pa.Table:
        """A key with a NaN finds nothing in icepin, while DuckDB holds NaNs to be equal."""
        by_key = self._planner.query(self._read, keys=pa.table(keys, self._key), unordered=True)
        nans = [
            Filter.is_nan(name)
            for name, values in zip(self._key, keys, strict=True)
            if pa.types.is_floating(values.type) and values.is_nan().true_count
        ]
        if not nans:
            return by_key.to_arrow()
        with_nans = self._planner.query(self._read, where=Filter.any_of(nans))
        return pa.concat_tables([by_key.to_arrow(), with_nans.to_arrow()])


def _storage(kind: pa.DataType) -> pa.DataType:
    return getattr(kind, "storage_type", kind)


def _fit(values: pa.Array, kind: pa.DataType) -> pa.Array:
    """The keys in their column's type, which may be narrower than DuckDB's. A misfit is null."""
    kind = _storage(kind)
    if pa.types.is_fixed_size_binary(kind):
        values = values.cast(pa.binary())
        values = pc.if_else(pc.equal(pc.binary_length(values), kind.byte_width), values, None)
    elif pa.types.is_temporal(kind):
        kept = values.cast(kind, safe=False).cast(values.type)
        values = pc.if_else(pc.equal(kept, values), values, None)
    return values.cast(kind)


def _comparable(values: pa.Array) -> pa.Array:
    """Arrow finds floats by their bits, so one zero and one NaN stand for all."""
    values = values.cast(_storage(values.type))
    if not pa.types.is_floating(values.type):
        return values
    values = pc.add(values.cast(pa.float64()), 0.0)
    return pc.if_else(values.is_nan(), math.nan, values)


def _number(keys: list[pa.Array], found: list[pa.ChunkedArray]) -> tuple[pa.Array, pa.Array]:
    """For each key, and for each row, the place of the first key that equals it, or null."""
    count, places = len(keys[0]), None
    for asked, answered in zip(keys, found, strict=True):
        both = pa.concat_arrays(map(_comparable, [asked, *answered.chunks]))
        own = pc.index_in(both, both[:count], skip_nulls=True).cast(pa.int64())
        if places is not None:
            own = pc.add(pc.multiply(places, count), own)
            own = pc.index_in(own, own[:count], skip_nulls=True).cast(pa.int64())
        places = own
    assert places is not None
    return places[:count], places[count:]
