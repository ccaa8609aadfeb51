"""A join that looks each key up in a table's index, and neither scans nor shuffles the table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import IntegralType, StructField, StructType

from icepin import Table
from icepin._arguments import Columns, column_names
from icepin._pushdown import check_table, quote
from icepin.spark._types import for_spark, nearest_schema, selected_schema, spark_schema

# Beyond this many, more keys no longer raise the number of hits at which an index is given up.
_KEYS_PER_LOOKUP = 65_536
_MOST_GATHERED_BYTES = 64 << 20
_UUID = "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"


def lookup_join(
    keys: DataFrame,
    table: Table,
    on: Columns,
    how: Literal["inner", "left"] = "inner",
    *,
    columns: Columns | None = None,
    index: str | None = None,
    max_scan_bytes: int | None = None,
) -> DataFrame:
    """Like `keys.join(rows_of_table, on, how)`, but each task looks its own keys up in `table`.

    The result has the columns `on`, then the other columns of `keys`, and then the table's
    `columns`, by default all the rest. `index` and `max_scan_bytes` are as for `Table.scan`.
    """
    check_table(table)
    on = list(dict.fromkeys(column_names(on)))
    if how not in ("inner", "left"):
        raise ValueError(f"a lookup join is 'inner' or 'left', not '{how}'")
    if not on:
        raise ValueError("a lookup join needs at least one column in `on`")
    schema = pa.schema(table.schema)
    for name in on:
        _check_key(name, keys.schema, schema)
    wanted = schema.names if columns is None else column_names(columns)
    found = selected_schema(table, [name for name in wanted if name not in on])
    kept = [*on, *(name for name in keys.columns if name not in on)]
    if len({*kept, *found.names}) < len(keys.columns) + len(found):
        both = [*keys.columns, *found.names]
        repeated = next(name for name in both if both.count(name) > 1)
        raise ValueError(f"the result would have '{repeated}' twice; rename it or pass `columns`")
    key_schema = pa.schema(map(schema.field, on))
    join = _Join(table, key_schema, kept, found, how == "left", index, max_scan_bytes)
    added = [StructField(each.name, each.dataType) for each in spark_schema(found)]
    result = StructType([*(keys.schema[name] for name in kept), *added])
    return _numbered(keys, kept).mapInArrow(join.run, result)


def _numbered(rows: DataFrame, names: list[str]) -> DataFrame:
    """Those columns, named by number: mapInArrow takes a dot in a name for a struct's field."""
    numbered = rows.toDF(*map(str, range(len(rows.columns))))
    return numbered.select(*(str(rows.columns.index(name)) for name in names))


def _check_key(name: str, of_keys: StructType, of_table: pa.Schema) -> None:
    for side, names in (("the keys have", of_keys.names), ("the table has", of_table.names)):
        if name not in names:
            raise ValueError(f"{side} no column '{name}'; there are {', '.join(names)}")
    field = of_table.field(name)
    # Spark joins NaN to NaN, which no lookup finds.
    if pa.types.is_floating(field.type) or pa.types.is_nested(field.type):
        raise TypeError(f"a lookup join cannot be on '{name}', whose type is {field.type}")
    given, held = of_keys[name].dataType, spark_schema(pa.schema([field]))[0].dataType
    if given != held and not (isinstance(given, IntegralType) and isinstance(held, IntegralType)):
        raise TypeError(
            f"'{name}' is {given.simpleString()} in the keys and {held.simpleString()} in the"
            " table; cast the keys"
        )


@dataclass
class _Join:
    table: Table
    key: pa.Schema
    kept: list[str]
    found: pa.Schema
    keeps_unmatched: bool
    index: str | None
    max_scan_bytes: int | None

    def run(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for rows in _gather(batches):
            yield from self._join(rows.rename_columns(self.kept))

    def _join(self, rows: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        keys = {quote(each.name): _possible(rows[each.name], each.type) for each in self.key}
        scan = self.table.scan(
            [*map(quote, self.found.names), "_key"],
            keys=pa.table(keys),
            index=self.index,
            max_scan_bytes=self.max_scan_bytes,
            unordered=True,
        )
        unmatched = set(range(rows.num_rows))
        for batch in pa.RecordBatchReader.from_stream(scan):
            *found, places = for_spark(batch).columns
            yield self._beside(rows.take(places), found)
            if self.keeps_unmatched:
                unmatched.difference_update(pc.unique(places).to_pylist())
        if self.keeps_unmatched and unmatched:
            nulls = [pa.nulls(len(unmatched), kind) for kind in nearest_schema(self.found).types]
            yield self._beside(rows.take(sorted(unmatched)), nulls)

    def _beside(self, rows: pa.RecordBatch, found: list[pa.Array]) -> pa.RecordBatch:
        return pa.record_batch([*rows.columns, *found], [*self.kept, *self.found.names])


def _gather(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Spark's batches are small, and keys that are looked up together share their reads."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        waiting.append(batch)
        if (
            sum(map(len, waiting)) + len(batch) > _KEYS_PER_LOOKUP
            or sum(each.nbytes for each in waiting) > _MOST_GATHERED_BYTES
        ):
            yield pa.concat_batches(waiting)
            waiting = []
    if waiting:
        yield pa.concat_batches(waiting)


def _possible(keys: pa.Array, kind: pa.DataType) -> pa.Array:
    """The keys, with null for each that no value of `kind` can equal: icepin would refuse those."""
    if kind == pa.uuid():
        fits = pc.match_substring_regex(keys, _UUID)
    elif pa.types.is_fixed_size_binary(kind):
        fits = pc.equal(pc.binary_length(keys), kind.byte_width)
    elif pa.types.is_timestamp(kind) or pa.types.is_integer(kind):
        fits = _survives(keys, kind)
    else:
        return keys
    return pc.if_else(fits, keys, pa.scalar(None, keys.type))


def _survives(keys: pa.Array, kind: pa.DataType) -> pa.Array:
    there = keys.cast(kind, safe=False)
    return pc.equal(there if pa.types.is_integer(keys.type) else there.cast(keys.type), keys)
