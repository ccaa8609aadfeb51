"""A table in DuckDB: as a view whose filters use the indexes, or as a lookup for joins."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
from duckdb.func import PythonUDFType

from icepin import InvalidArgumentError, Table, _arguments
from icepin._arguments import Columns
from icepin._duckdb_lookup import RowLists
from icepin._pushdown import ScanOptions, quote
from icepin._pushdown_dataset import Dataset, Query

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from duckdb.sqltypes import DuckDBPyType

__all__ = ["register", "register_lookup"]

_SIGNIFICANT_BITS = {"FLOAT": 24, "DOUBLE": 53}


def register(
    connection: DuckDBPyConnection, name: str, table: Table, **options: Unpack[ScanOptions]
) -> None:
    """Registers `table` as the view `name`, until `connection.unregister(name)`.

    `index`, `no_index` and `max_scan_bytes` are as for `Table.scan`. `on_scan` is called with each
    `Scan` that a query makes, so that you can read its `stats` and `explain()`.
    """
    connection.register(name, _Dataset(table, options))


def register_lookup(
    connection: DuckDBPyConnection,
    name: str,
    table: Table,
    key: Columns,
    columns: Columns | None = None,
    **options: Unpack[ScanOptions],
) -> None:
    """Creates the table macro `name(value, ...)`, which looks up rows of `table` by `key`.

    Use it in a lateral join: `FROM customers c, name(c.id) o`. The macro belongs to this
    connection. It reads all of `columns`, even those that a query does not use. The options are as
    for `register`.
    """
    if not (key := _arguments.column_names(key)):
        raise InvalidArgumentError("name at least one key column")
    lists = RowLists(table, key, _arguments.selection(columns), options)
    types = _types_of(connection, lists.keys)
    [result] = _types_of(connection, pa.schema({"rows": pa.large_list(lists.row)}))
    passed = [duckdb.sqltypes.BLOB if kind == duckdb.sqltypes.UUID else kind for kind in types]
    places = range(len(types))
    parameter = duckdb.struct_type({f"k{n}": passed[n] for n in places})
    prefix = _function_prefix(connection, name)
    function = prefix + uuid.uuid4().hex
    connection.create_function(function, lists.find, [parameter], result, type=PythonUDFType.ARROW)

    parameters = ", ".join(f"icepin_key_{n}" for n in places)
    once = ", ".join(f"icepin_key_{n} AS icepin_value_{n}" for n in places)
    arguments = ", ".join(
        f"k{n} := {_exactly(f'icepin_value_{n}', lists.keys[n], types[n])}::{passed[n]}"
        for n in places
    )
    selected = ", ".join(
        f"found.c{n} AS {quote(each)}" for n, each in enumerate(lists.columns.names)
    )
    connection.execute(
        f"CREATE OR REPLACE TEMP MACRO {quote(name)}({parameters}) AS TABLE SELECT {selected} "
        f"FROM (SELECT unnest({function}(struct_pack({arguments}))) AS found FROM (SELECT {once}))"
    )
    _remove_functions(connection, prefix, function)


def _function_prefix(connection: DuckDBPyConnection, macro: str) -> str:
    """Functions belong to the database, which other connections may share. Names have no case."""
    [(number,)] = connection.sql("SELECT current_connection_id()").fetchall()
    return f"icepin_lookup_{number}_{macro.encode().lower().hex()}_"


def _remove_functions(connection: DuckDBPyConnection, prefix: str, kept: str) -> None:
    """Not in a transaction: a rollback would restore a function whose Python object is freed."""
    first, second = (connection.sql("SELECT current_transaction_id()").fetchall() for _ in range(2))
    if first == second:
        return
    listed = f"SELECT function_name FROM duckdb_functions() WHERE function_name ^@ '{prefix}'"
    for (function,) in connection.sql(listed).fetchall():
        if function != kept:
            connection.remove_function(function)


def _types_of(connection: DuckDBPyConnection, schema: pa.Schema) -> list[DuckDBPyType]:
    return connection.from_arrow(pa.Table.from_batches([], schema)).types


def _exactly(value: str, column: pa.Field, kind: DuckDBPyType) -> str:
    """SQL for the value in the column's type, or for null unless DuckDB holds the two equal."""
    message = f"column '{column.name}' is {kind}, and several of its values may equal this key of "
    text = "'" + message.replace("'", "''") + "'"
    return (
        f"CASE WHEN {value} IS NOT NULL AND {_is_ambiguous(value, column.type, kind)} "
        f"THEN error({text} || 'type ' || typeof({value}) || '; cast the key') "
        f"WHEN TRY_CAST({value} AS {kind}) = {value} THEN TRY_CAST({value} AS {kind}) END"
    )


def _is_ambiguous(value: str, stored: pa.DataType, kind: DuckDBPyType) -> str:
    """SQL for whether a join would cast the column, and so make several of its values the key.

    The text '01' then equals 1, as '1' does, and a lookup of one value would miss rows.
    """
    given = f"typeof({value})"
    if kind.id == "varchar":
        return f"{given} != 'VARCHAR' AND {given} NOT LIKE 'ENUM(%'"
    if pa.types.is_temporal(stored) and not getattr(stored, "tz", None):
        return f"{given} SIMILAR TO '(TIME|TIMESTAMP)( WITH TIME ZONE|TZ_NS)'"
    if pa.types.is_integer(stored):
        unit, most = 1.0, 2**stored.bit_width
    elif pa.types.is_decimal(stored):  # Its casts to a float and back may each round.
        unit, most = 10**-stored.scale / 8, 10 ** (stored.precision - stored.scale)
    else:
        return "false"
    limits = " ".join(
        f"WHEN '{real}' THEN {unit * 2**bits:.17e}" for real, bits in _SIGNIFICANT_BITS.items()
    )
    return f"abs(TRY_CAST({value} AS DOUBLE)) BETWEEN CASE {given} {limits} END AND {most:.17e}"


class _Dataset(Dataset):
    def scanner(
        self, columns: Sequence[str] | None = None, filter: pc.Expression | None = None
    ) -> _Scanner:
        return _Scanner(self.query(columns, filter), filter)


class _Scanner:
    """DuckDB writes its expression so that PyArrow evaluates it as DuckDB would."""

    def __init__(self, query: Query, expression: pc.Expression | None) -> None:
        self._query = query
        self._expression = expression

    def to_reader(self) -> pa.RecordBatchReader:
        query, expression = self._query, self._expression
        reader = pa.RecordBatchReader.from_stream(query.scan())
        if expression is None and query.columns:
            return reader
        if expression is not None:
            tables = (pa.table(batch).filter(expression) for batch in reader)
            reader = (batch for table in tables for batch in table.to_batches())
        batches = (batch.select(query.columns) for batch in reader)
        return pa.RecordBatchReader.from_batches(query.projected_schema, batches)
