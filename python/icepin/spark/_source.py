"""The Spark data source `icepin`. The driver plans a scan, and each task runs one partition.

Spark 4.1 keeps the partitions of the last pushed filter with what `load()` returned, and gives them
to every other query on it, which then lacks rows. A source cannot tell when that happens, so
Spark's filters are taken only where the option `pushdown` asks for it.
"""

from __future__ import annotations

import contextlib
import csv
import decimal
import json
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql import datasource as spark
from pyspark.sql.types import StructType

import icepin
from icepin import _pushdown as pushdown
from icepin._pushdown import UNKNOWN, Bounds, Column, Operator
from icepin.spark._types import for_spark, selected_schema, spark_schema

_COMPARISONS: dict[type, Operator] = {
    spark.EqualTo: "=",
    spark.LessThan: "<",
    spark.LessThanOrEqual: "<=",
    spark.GreaterThan: ">",
    spark.GreaterThanOrEqual: ">=",
}
_PROPERTY_PREFIX = "config."


def register(session: SparkSession) -> None:
    """Makes `session.read.format("icepin")` work, and lets Spark offer it filters."""
    session.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    session.dataSource.register(IcepinDataSource)


def _flag(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("write true or false")
    return text.lower() == "true"


def _count(text: str) -> int:
    if int(text) < 1:
        raise ValueError("it must be at least 1")
    return int(text)


def _names(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True))


Parsers = Mapping[str, Callable[[str], Any]]
_OF_TABLE: Parsers = {
    "catalog": str,
    "catalog_name": str,
    "snapshot_id": int,
    "ref": str,
    "as_of": str,
    "path_map": json.loads,
    "index_root": str,
    "schema_resolution": str,
}
_OF_SCAN: Parsers = {"index": str, "no_index": _flag, "max_scan_bytes": int}
_OF_SOURCE: Parsers = {
    "path": str,
    "columns": _names,
    "where": str,
    "partitions": _count,
    "pushdown": _flag,
}


def _parse(options: Mapping[str, str], parsers: Parsers) -> dict[str, Any]:
    parsed = {}
    for name in parsers.keys() & options.keys():
        try:
            parsed[name] = parsers[name](options[name])
        except ValueError as error:
            raise ValueError(f"the option {name} cannot be '{options[name]}': {error}") from None
    return parsed


def _properties(options: Mapping[str, str]) -> dict[str, str]:
    """Refuses any option that is not ours, since a misspelt `where` or `ref` would change rows."""
    known = [*_OF_SOURCE, *_OF_TABLE, *_OF_SCAN]
    others = {name: value for name, value in options.items() if name not in known}
    if unknown := [name for name in others if not name.startswith(_PROPERTY_PREFIX)]:
        choice = ", ".join([*known, f"{_PROPERTY_PREFIX}KEY"])
        raise ValueError(f"icepin has no option '{unknown[0]}'; the choice is {choice}")
    return {name.removeprefix(_PROPERTY_PREFIX): value for name, value in others.items()}


@dataclass
class _SealedTable:
    """Spark unpickles a source and its reader in every task, which must not open the catalog."""

    pickled: bytes
    options: pushdown.ScanOptions

    def open(self) -> icepin.Table:
        return cast(icepin.Table, pickle.loads(self.pickled))

    def planner(self) -> pushdown.Planner:
        return pushdown.Planner(self.open(), self.options)


class IcepinDataSource(spark.DataSource):
    """The data source "icepin". All queries on one `load()` see the same snapshot."""

    def __init__(self, options: dict[str, str]) -> None:
        super().__init__(options)
        properties = _properties(options)
        self._own = own = _parse(options, _OF_SOURCE)
        if own.get("pushdown") and "where" in own:
            raise ValueError("with the option pushdown, filter the DataFrame and leave `where` out")
        if "path" not in own:
            raise ValueError("give load() the name of a table, or the path of one or of its files")
        scan_options = cast(pushdown.ScanOptions, _parse(options, _OF_SCAN))
        table = icepin.open(own["path"], properties=properties, **_parse(options, _OF_TABLE))
        self._table = _SealedTable(pickle.dumps(table), scan_options)

    @classmethod
    def name(cls) -> str:
        return "icepin"

    def schema(self) -> StructType:
        return spark_schema(selected_schema(self._table.open(), self._own.get("columns")))

    def reader(self, schema: StructType) -> Reader:
        """The schema may be the user's, and Spark would take our bytes for values of its types."""
        columns = selected_schema(self._table.open(), schema.names)
        for given, held in zip(schema, spark_schema(columns), strict=True):
            if (wanted := given.simpleString()) != held.simpleString():
                raise TypeError(f"the schema has {wanted}, and the table {held.simpleString()}")
        kind = PushdownReader if self._own.get("pushdown") else Reader
        return kind(self._table, columns, self._own.get("where"), self._own.get("partitions"))


@dataclass
class Reader(spark.DataSourceReader):
    table: _SealedTable
    columns: pa.Schema
    where: str | None
    most_partitions: int | None

    def scan(self) -> icepin.Scan:
        return self.table.planner().scan(self.columns.names, self.where)

    def partitions(self) -> list[spark.InputPartition]:
        return list(map(spark.InputPartition, self.scan().partitions(self.most_partitions)))

    def read(self, partition: spark.InputPartition) -> Iterator[pa.RecordBatch]:
        yield from map(for_spark, pa.RecordBatchReader.from_stream(partition.value))


class PushdownReader(Reader):
    pushed = UNKNOWN

    def pushFilters(self, filters: list[spark.Filter]) -> Iterable[spark.Filter]:
        """Every filter goes back to Spark, which applies it to the rows that we return."""
        self.pushed = pushdown.conjunction([_bounds(each, self.columns) for each in filters])
        return filters

    def scan(self) -> icepin.Scan:
        return self.table.planner().narrowed_scan(self.columns.names, self.pushed)


def _bounds(predicate: Any, schema: pa.Schema) -> Bounds:
    if isinstance(predicate, spark.Not):
        return ~_bounds(predicate.child, schema)
    if (kind := _type_at(predicate.attribute, schema)) is None:
        return UNKNOWN
    column = Column(pushdown.quote(*predicate.attribute), pa.types.is_floating(kind))
    match predicate:
        case spark.IsNull() | spark.EqualNullSafe(value=None):
            return column.is_null()
        case spark.IsNotNull():
            return ~column.is_null()
        case spark.In(value=values) if all(_is_exact(value, kind) for value in values):
            return column.is_in(values)
        case spark.EqualNullSafe(value=value) if _is_exact(value, kind):
            return column.is_in([value])
        case spark.StringStartsWith(value=prefix) if kind == pa.string():
            return column.starts_with(prefix)
    if type(predicate) in _COMPARISONS and _is_exact(predicate.value, kind):
        return column.compare(_COMPARISONS[type(predicate)], predicate.value)
    return UNKNOWN


def _type_at(path: Sequence[str], schema: pa.Schema) -> pa.DataType | None:
    """None for `_file` and `_pos`, which can be returned but not filtered."""
    kind = schema
    for name in path:
        kind = kind.field(name).type
    return None if path[0] in ("_file", "_pos") else kind


def _is_exact(value: Any, kind: pa.DataType) -> bool:
    """Whether Spark's literal means to icepin, on a column of `kind`, what it does to Spark."""
    if value is None:
        return True
    if isinstance(value, decimal.Decimal):
        # PySpark has rounded it to the precision of Python's decimal context.
        return len(value.as_tuple().digits) < decimal.getcontext().prec
    if kind == pa.uuid():
        with contextlib.suppress(ValueError):
            return bool(str(uuid.UUID(value)) == value)
        return False
    return not (pa.types.is_nested(kind) or pa.types.is_float16(kind))
