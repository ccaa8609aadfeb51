"""A table as a Polars LazyFrame. Filters and columns are pushed down to the indexes."""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from typing import Any, Unpack

import polars as pl
from polars.io.plugins import register_io_source

from icepin import Table
from icepin import _pushdown as pushdown
from icepin._pushdown import UNKNOWN, Bounds, Column, Operator
from icepin._pushdown_threads import read_by_engine

__all__ = ["scan"]

_COMPARISONS: dict[str, Operator] = {
    "Eq": "=",
    "NotEq": "!=",
    "Lt": "<",
    "LtEq": "<=",
    "Gt": ">",
    "GtEq": ">=",
}
_JUNCTIONS = {
    "And": pushdown.conjunction,
    "LogicalAnd": pushdown.conjunction,
    "Or": pushdown.disjunction,
    "LogicalOr": pushdown.disjunction,
}
_ENDS: dict[str, tuple[Operator, Operator]] = {
    "Both": (">=", "<="),
    "Left": (">=", "<"),
    "Right": (">", "<="),
    "None": (">", "<"),
}


def scan(table: Table, **options: Unpack[pushdown.ScanOptions]) -> pl.LazyFrame:
    """A LazyFrame of the rows of `table`, which are read when a query is collected.

    `index`, `no_index` and `max_scan_bytes` are as for `Table.scan`. `on_scan` is called with each
    `Scan` that a query makes, so that you can read its `stats` and `explain()`.
    """
    planner = pushdown.Planner(table, options, string_views=True)
    schema = pl.Schema(table.schema)

    def read(
        columns: list[str] | None, predicate: pl.Expr | None, limit: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        wanted = schema.names() if columns is None else columns
        tested = [] if predicate is None else predicate.meta.root_names()
        names = list(dict.fromkeys([*wanted, *tested]))
        # Polars' limit counts the rows that come before the predicate, so none may be left out.
        if predicate is None or limit is not None:
            rows = planner.scan(names, limit=limit)
        else:
            rows = planner.narrowed_scan(names, _translate(predicate, schema))
        for batch in pl.scan_arrow_c_stream(rows).collect_batches():
            kept = batch if predicate is None else batch.filter(predicate)
            yield kept[:, : len(wanted)]

    return register_io_source(
        lambda *query: read_by_engine(read(*query)), schema=schema, explain_name="icepin"
    )


def _translate(predicate: pl.Expr, schema: pl.Schema) -> Bounds:
    """Polars shows an expression only as JSON. What is not recognised there is not pushed."""
    try:
        return _bounds(json.loads(predicate.meta.serialize(format="json")), schema)
    except (pl.exceptions.PolarsError, RecursionError):
        return UNKNOWN


def _bounds(node: Any, schema: pl.Schema) -> Bounds:
    match node:
        case {"BinaryExpr": {"op": name}} if name in _JUNCTIONS:
            return _JUNCTIONS[name]([_bounds(each, schema) for each in _operands(node, name)])
        case {"BinaryExpr": {"left": left, "op": name, "right": right}} if name in _COMPARISONS:
            if "Literal" in left:
                return _comparison(right, pushdown.MIRRORED[_COMPARISONS[name]], left, schema)
            return _comparison(left, _COMPARISONS[name], right, schema)
        case {"Function": {"function": function, "input": inputs}}:
            return _function(function, inputs, schema)
        case {"Ternary": {"truthy": one, "falsy": other}}:
            return pushdown.choice(_bounds(one, schema), _bounds(other, schema))
        case {"Literal": {"Scalar": {"Boolean": bool(value)}}}:
            return pushdown.constant(value)
        case {"Literal": {"Scalar": {"Null": _}}}:
            return pushdown.constant(None)
    return _comparison(node, "=", {"Literal": {"Scalar": {"Boolean": True}}}, schema)


def _operands(node: Any, junction: str) -> Iterator[Any]:
    """Those of a whole chain of one junction, which may be longer than Python can recurse."""
    pending = [node]
    while pending:
        match pending.pop():
            case {"BinaryExpr": {"left": left, "op": name, "right": right}} if name == junction:
                pending += [right, left]
            case operand:
                yield operand


def _function(function: Any, inputs: list[Any], schema: pl.Schema) -> Bounds:
    match function, inputs:
        case {"Boolean": "Not"}, [operand]:
            return ~_bounds(operand, schema)
        case {"Boolean": {"IsBetween": {"closed": closed}}}, [operand, *ends] if closed in _ENDS:
            pairs = zip(_ENDS[closed], ends, strict=True)
            return pushdown.conjunction([_comparison(operand, *pair, schema) for pair in pairs])
        case {"ListExpr": {"Contains": _}}, [operand, element]:
            return _containment(operand, element, schema)
        case {"Boolean": {"IsIn": _}}, [{"Literal": _} as element, operand]:
            return _containment(operand, element, schema)
        case _, [operand, *arguments] if found := _column(operand, schema):
            return _function_of_column(function, *found, arguments)
    return UNKNOWN


def _function_of_column(
    function: Any, column: Column, kind: pl.DataType, arguments: list[Any]
) -> Bounds:
    match function, arguments:
        case {"Boolean": "IsNull"}, []:
            return column.is_null()
        case {"Boolean": "IsNotNull"}, []:
            return ~column.is_null()
        case {"Boolean": "IsNan"}, []:
            return column.is_nan()
        case {"Boolean": {"IsIn": _}}, [argument]:
            lists = _literal(argument)
            if lists is not None and lists.dtype == pl.List and lists[0] is not None:
                values = _values(lists[0], kind)
                return UNKNOWN if values is None else column.is_in(values)
        case {"StringExpr": "StartsWith"}, [{"Literal": {"Scalar": {"String": str(prefix)}}}]:
            return column.starts_with(prefix)
    return UNKNOWN


def _comparison(left: Any, operator: Operator, right: Any, schema: pl.Schema) -> Bounds:
    if (found := _column(left, schema)) is None or (literal := _literal(right)) is None:
        return UNKNOWN
    column, kind = found
    values = _values(literal, kind)
    return UNKNOWN if values is None else column.compare(operator, values[0])


def _containment(operand: Any, element: Any, schema: pl.Schema) -> Bounds:
    match _column(operand, schema), _literal(element):
        case (Column(path), pl.List(inner=pl.DataType() as kind)), pl.Series() as literal:
            values = _values(literal, kind)
            return UNKNOWN if values is None else Column(path, kind.is_float()).contains(values[0])
    return UNKNOWN


def _column(node: Any, schema: pl.Schema) -> tuple[Column, pl.DataType] | None:
    """What a filter can name, also under a cast that changes none of its values."""
    match node:
        case {"Column": str(name)} if name in schema:
            return Column(pushdown.quote(name), schema[name].is_float()), schema[name]
        case {"Function": {"function": {"StructExpr": {"FieldByName": name}}, "input": [parent]}}:
            match _column(parent, schema):
                case Column(path), pl.Struct() as struct if name in struct.to_schema():
                    kind = pl.Schema(struct.to_schema())[name]
                    return Column(f"{path}.{pushdown.quote(name)}", kind.is_float()), kind
        case {"Function": {"function": {"MapExpr": "Get"}, "input": [parent, key]}}:
            return _map_value(parent, key, schema)
        case {"Function": {"function": {"StringExpr": "Lowercase"}, "input": [operand]}}:
            match _column(operand, schema):
                case Column(path), pl.String():
                    return pushdown.LowerCase(f"lower({path})", False), pl.String()
        case {"Cast": {"expr": operand, "dtype": {"Literal": target}}}:
            found = _column(operand, schema)
            return found if found and _widens(found[1], target) else None
    return None


def _map_value(parent: Any, key: Any, schema: pl.Schema) -> tuple[Column, pl.DataType] | None:
    match _column(parent, schema), _literal(key):
        case (Column(path), pl.Map(key=pl.DataType() as keys, value=pl.DataType() as kind)), (
            pl.Series() as literal
        ):
            match _values(literal, keys):
                case [str() | int() as value]:
                    return Column(pushdown.map_value(path, value), kind.is_float()), kind
    return None


def _widens(kind: pl.DataType, target: Any) -> bool:
    match target:
        case "Int64":
            return kind in (pl.Int8, pl.Int16, pl.Int32, pl.UInt8, pl.UInt16, pl.UInt32)
        case {"Decimal": [int(precision), int(scale)]} if isinstance(kind, pl.Decimal):
            return scale >= kind.scale and precision - scale >= kind.precision - kind.scale
    return False


def _literal(node: Any) -> pl.Series | None:
    """A Series of the one value."""
    match node:
        # Polars' own reading of JSON may miss a float by its last bit. NaN and infinity are null.
        case {"Literal": {"Scalar": {"Float64": value}}}:
            return pl.Series([value], dtype=pl.Float64)
        case {"Literal": {"Scalar": {"Float32": value}}}:
            return pl.Series([value], dtype=pl.Float32)
        case {"Literal": {"Scalar": _} | {"Series": _} | {"Dyn": {"Int": _}}}:
            literal = pl.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")
            series = pl.select(literal).to_series()
            return series if len(series) == 1 else None
    return None


def _values(series: pl.Series, kind: pl.DataType) -> list[Any] | None:
    """The values as icepin takes them for a column of `kind`. None unless all are exactly such."""
    given = series.dtype
    if (given.is_integer() and kind.is_integer()) or (given.is_decimal() and kind.is_decimal()):
        fitted = series.cast(kind, strict=False)
        exact = fitted.cast(given, strict=False).equals(series)
        return fitted.to_list() if exact else None
    if given != kind or kind.is_nested():
        return None
    if kind == pl.Time:
        # Polars counts nanoseconds, whatever the column's unit.
        whole = (series.to_physical() % 1000 == 0).all()
        return series.to_list() if whole else None
    return (series.to_physical() if kind.is_temporal() else series).to_list()
