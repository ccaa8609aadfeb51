"""Results: Arrow streams that start afresh for each consumer."""

from __future__ import annotations

import abc
import functools
import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from icepin import _arguments, _native
from icepin._arrow import Collected, Schema, optional_module
from icepin._context import Context
from icepin._process import PerProcess
from icepin._reports import Stats
from icepin._search import Search

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

    from icepin._filter import Tree
    from icepin._state import State

_module = functools.cache(optional_module)


class Result(abc.ABC):
    """Rows that any Arrow library can read without a copy. Each use runs the query again."""

    __slots__ = ()

    @abc.abstractmethod
    def _scan(self) -> _native.ScanHandle: ...

    def _stream(self) -> object:
        return _native.scan_stream(self._scan())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Gives string views if `requested_schema` has them. Other casts are up to the consumer."""
        stream = self._stream()
        if requested_schema is not None:
            _native.stream_request_views(stream, requested_schema)
        return stream

    def __arrow_c_schema__(self) -> object:
        return _native.scan_schema(self._scan())

    @property
    def schema(self) -> Schema:
        return Schema(self.__arrow_c_schema__)

    @property
    def stats(self) -> Stats:
        return Stats(*_native.scan_stats(self._scan()))

    def count(self) -> int:
        """The number of rows. It comes from metadata where possible."""
        return _native.scan_count(self._scan())

    def explain(self) -> str:
        """The plan in words, with why each index was used or not."""
        return _native.scan_explain(self._scan())

    def to_arrow(self) -> pyarrow.Table:
        return (
            _module("pyarrow").RecordBatchReader.from_stream(Collected(self._stream())).read_all()
        )

    def to_pandas(self, **options: Any) -> pandas.DataFrame:
        """`options` are those of pyarrow.Table.to_pandas."""
        _module("pandas")
        return self.to_arrow().to_pandas(**options)

    def to_polars(self) -> polars.DataFrame:
        stream = self._stream()
        _native.stream_request_views(stream)  # Polars holds all its strings as views.
        frame: polars.DataFrame = _module("polars").DataFrame(Collected(stream))
        return frame


class Query(NamedTuple):
    """The arguments of icepin_scan_open."""

    columns: tuple[str, ...]
    where: str | None = None
    filter: Tree | None = None
    limit: int | None = None
    keys: _native.Keys | None = None
    index_name: str | None = None
    no_index: bool = False
    max_scan_bytes: int | None = None
    unordered: bool = False
    no_pruning: bool = False
    string_views: bool = False
    ignore_case: bool = False
    order_by: tuple[str, ...] = ()
    memory: int = 0
    search: Search = Search()

    def plan(self, state: State, partitions: int = 0) -> _native.ScanHandle:
        return _native.scan_open(state.handle.get(), partitions, *self)


class Scan(Result):
    """A query of one snapshot, from `Table.scan`, `Table.lookup` or `Table.search`."""

    __slots__ = ("_handle", "_query", "_state")

    def __init__(self, state: State, query: Query) -> None:
        self._state, self._query = state, query
        self._handle = PerProcess(lambda: query.plan(state))
        self._handle.get()

    def _scan(self) -> _native.ScanHandle:
        return self._handle.get()

    def __reduce__(self) -> tuple[object, ...]:
        raise TypeError("a scan cannot be pickled; its partitions can, and so can its table")

    def partitions(self, count: int | None = None) -> list[Partition]:
        """Splits the scan into parts of about equal work, which can run in other processes.

        There is at least one part, and at most `count`, by default one for each thread. Read one
        after another, they give the rows of the scan. A limit applies to each part separately.
        """
        wanted = _arguments.size("the number of partitions", count)
        scan = self._query.plan(self._state, wanted) if wanted else self._scan()
        context = self._state.portable_context()
        plans = _native.scan_partitions(scan)
        with_work = [plan for plan in plans if json.loads(plan)["tasks"]]
        return [Partition(plan, context) for plan in with_work or plans[:1]]

    def unmatched(self) -> Result:
        """The distinct keys that have no row, in the order in which they were given."""
        return _Unmatched(lambda: self._query.plan(self._state))


class Partition(Result):
    """A part of a scan. It runs in any process that can reach its files, and needs no catalog.

    A pickled partition holds the storage settings, including any credentials.
    """

    __slots__ = ("_context", "_handle", "_plan")

    def __init__(self, plan: str, context: Context) -> None:
        self._plan, self._context = plan, context
        self._handle = PerProcess(lambda: _native.scan_from_json(context._handle.get(), plan))

    def _scan(self) -> _native.ScanHandle:
        return self._handle.get()

    def _stream(self) -> object:
        return _native.scan_partition_stream(self._scan())

    def __reduce__(self) -> tuple[object, ...]:
        return Partition, (self._plan, self._context)


class _Unmatched(Result):
    __slots__ = ("_handle",)

    def __init__(self, plan: Callable[[], _native.ScanHandle]) -> None:
        self._handle = PerProcess(lambda: _run_to_end(plan()))

    def _scan(self) -> _native.ScanHandle:
        return self._handle.get()

    def _stream(self) -> object:
        return _native.scan_unmatched(self._scan())

    def __arrow_c_schema__(self) -> object:
        return _native.stream_schema(self._stream())

    def count(self) -> int:
        return _native.stream_count(self._stream())


def _run_to_end(scan: _native.ScanHandle) -> _native.ScanHandle:
    _native.stream_count(_native.scan_stream(scan))
    return scan
