"""Polars, DuckDB and DataFusion, each with a table through icepin and with its own copy of it."""

import math
import operator

import datafusion
import duckdb
import polars as pl
import pyarrow as pa

import icepin.datafusion
import icepin.duckdb
import icepin.polars
from support.indexing import bag
from support.random_filters import spell

types = pa.types
OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Engine:
    """`scans` holds what the last query asked of icepin.

    Filters are made by the methods of a subclass, in its engine's own language.
    """

    def __init__(self):
        self.scans = []

    def check(self, where, columns=("id",)):
        """Returns the rows, which must be those that the engine finds in its own copy."""
        self.scans.clear()
        expected = self.select("copy", where, columns)
        assert bag(self.select("ours", where, columns)) == bag(expected), str(where)[:2000]
        return expected


class Polars(Engine):
    def __init__(self, table, rows, **options):
        super().__init__()
        self.ours = icepin.polars.scan(table, on_scan=self.scans.append, **options)
        self.copy = pl.from_arrow(rows).lazy()

    def select(self, source, where, columns):
        return getattr(self, source).filter(where).select(columns).collect().to_dicts()

    def column(self, *path):
        column = pl.col(path[0])
        for name in path[1:]:
            column = column.struct.field(name)
        return column

    def literal(self, kind, value):
        if types.is_temporal(kind) or types.is_float32(kind) or types.is_float16(kind):
            series = pl.from_arrow(pa.array([value], kind))
            return pl.lit(series.to_physical()[0]).cast(series.dtype)
        return pl.lit(value)

    def to_double(self, column):
        return column.cast(pl.Float64)

    def compare(self, left, symbol, right):
        return OPERATORS[symbol](left, right)

    def is_in(self, column, kind, values):
        listed = pl.from_arrow(pa.array(values, kind)).implode()
        return column.is_in(listed, nulls_equal=len(values) % 2 == 0)

    def between(self, column, low, high):
        return column.is_between(low, high)

    def starts_with(self, column, prefix):
        return column.str.starts_with(prefix)

    def is_null(self, column):
        return column.is_null()

    def negation(self, operand):
        return ~operand

    def junction(self, word, operands):
        return (pl.all_horizontal if word == "AND" else pl.any_horizontal)(operands)


class Sql(Engine):
    def select(self, source, where, columns):
        return self.sql(
            f"SELECT {', '.join(map(self.column, columns))} FROM {source} WHERE {where}"
        )

    def column(self, *path):
        return ".".join('"' + name.replace('"', '""') + '"' for name in path)

    def literal(self, kind, value):
        if value is not None and types.is_floating(kind) and math.isnan(value):
            return "'NaN'::DOUBLE"
        as_text, typed = spell(kind, value)
        if value is not None and types.is_timestamp(kind) and kind.tz and "+" not in as_text:
            return as_text.removesuffix("'") + "+00:00'"
        return as_text if types.is_timestamp(kind) or types.is_time(kind) else typed

    def to_double(self, column):
        return f"CAST({column} AS DOUBLE)"

    def compare(self, left, symbol, right):
        return f"{left} {symbol} {right}"

    def is_in(self, column, kind, values):
        return f"{column} IN ({', '.join(self.literal(kind, value) for value in values)})"

    def between(self, column, low, high):
        return f"{column} BETWEEN {low} AND {high}"

    def starts_with(self, column, prefix):
        return f"starts_with({column}, {self.literal(pa.string(), prefix)})"

    def is_null(self, column):
        return f"{column} IS NULL"

    def negation(self, operand):
        return f"NOT ({operand})"

    def junction(self, word, operands):
        return "(" + f" {word} ".join(f"({operand})" for operand in operands) + ")"


class DuckDB(Sql):
    def __init__(self, table, rows, **options):
        super().__init__()
        self.connection = duckdb.connect()
        self.connection.execute("SET TimeZone = 'Asia/Kolkata'")
        icepin.duckdb.register(self.connection, "ours", table, on_scan=self.scans.append, **options)
        self.connection.from_arrow(rows).create("copy")

    def sql(self, query):
        return self.connection.sql(query).to_arrow_table().to_pylist()


class DataFusion(Sql):
    def __init__(self, table, rows, **options):
        super().__init__()
        self.context = datafusion.SessionContext()
        options = {"partitions": 3, "on_scan": self.scans.append} | options
        icepin.datafusion.register(self.context, "ours", table, **options)
        self.context.register_record_batches("copy", [rows.to_batches()])

    def sql(self, query):
        return self.context.sql(query).to_pylist()

    def literal(self, kind, value):
        if isinstance(value, bytes):
            return f"X'{value.hex()}'"
        return super().literal(kind, value)


ENGINES = [Polars, DuckDB, DataFusion]
