"""What DuckDB and DataFusion take for a PyArrow Dataset, the one source they hand filters to."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from icepin import Scan, Table
from icepin import _pushdown as pushdown
from icepin import _pushdown_arrow as expressions


class Dataset(ds.Dataset):  # type: ignore[misc]
    """It has no C++ dataset behind it, so PyArrow's own functions would crash on it.

    It must go to an engine that calls only what a subclass overrides, and never to the user.
    Its strings are not views. DuckDB hands no filter at all to a source that has views, and
    DataFusion hands over no IN on them, so the indexes would go unused.
    """

    def __init__(self, table: Table, options: pushdown.ScanOptions) -> None:
        self._planner = pushdown.Planner(table, options)
        self._schema = pa.schema(table.schema)

    @property
    def schema(self) -> pa.Schema:
        return self._schema

    def query(self, columns: Sequence[str] | None, expression: pc.Expression | None) -> Query:
        return Query(self._planner, self._schema, columns, expression)


class Query:
    """Neither engine applies a filter that it has handed over, so its columns are read too."""

    def __init__(
        self,
        planner: pushdown.Planner,
        schema: pa.Schema,
        columns: Sequence[str] | None,
        expression: pc.Expression | None,
    ) -> None:
        self._planner = planner
        self._schema = schema
        self.columns = list(schema.names if columns is None else columns)
        self.projected_schema = pa.schema(map(schema.field, self.columns))
        self.predicate = None if expression is None else expressions.parse(expression)

    def scan(self) -> Scan:
        if self.predicate is None:
            return self._planner.scan(self.columns)
        names = dict.fromkeys([*self.columns, *expressions.column_names(self.predicate)])
        bounds = expressions.bounds(self.predicate, self._schema)
        return self._planner.narrowed_scan(list(names), bounds)
