"""A table in DataFusion. Filters and columns are pushed down, and rows are read in parallel."""

from __future__ import annotations

import functools
import os
import struct
import threading
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Unpack

import pyarrow as pa
import pyarrow.compute as pc

from icepin import Result, Scan, Table
from icepin._errors import UnsupportedError
from icepin._pushdown import ScanOptions
from icepin._pushdown_arrow import COMPARISONS, Call, Field, Literal, Node
from icepin._pushdown_dataset import Dataset, Query
from icepin._pushdown_threads import call_from_engine, read_by_engine

if TYPE_CHECKING:
    from datafusion import SessionContext

__all__ = ["register"]

_ALL_BUT_SIGN = 2**63 - 1


def register(
    context: SessionContext,
    name: str,
    table: Table,
    *,
    partitions: int | None = None,
    **options: Unpack[ScanOptions],
) -> None:
    """Registers `table` as `name`, until `context.deregister_table(name)`.

    A scan that no index answers is split into `partitions`, by default one for each core. `index`,
    `no_index` and `max_scan_bytes` are as for `Table.scan`. `on_scan` is called with each `Scan`
    that a query makes, so that you can read its `stats` and `explain()`.
    """
    if partitions is not None and partitions < 1:
        raise ValueError(f"partitions must be at least 1, not {partitions}")
    context.register_table(name, _Dataset(table, options, partitions))


class _Dataset(Dataset):
    def __init__(self, table: Table, options: ScanOptions, partitions: int | None) -> None:
        super().__init__(table, options)
        self._partitions = partitions

    def scanner(
        self, columns: Sequence[str] | None = None, filter: pc.Expression | None = None
    ) -> Query:
        """DataFusion asks it only for `projected_schema`."""
        return self.query(columns, None)

    def get_fragments(self, filter: pc.Expression | None = None) -> list[_Fragment]:
        plan = _Plan(self, self._partitions)
        return [_Fragment(plan, number) for number in range(plan.fragments)]


class _Plan:
    """Only the fragments of a query learn its columns, so the first that runs plans for all."""

    def __init__(self, dataset: _Dataset, partitions: int | None) -> None:
        self.fragments = partitions or os.cpu_count() or 1
        self._dataset = dataset
        self._partitions = partitions
        self._lock = threading.Lock()
        self._planned: tuple[Query, Sequence[Result]] | None = None

    def share(
        self, number: int, columns: Sequence[str] | None, expression: pc.Expression | None
    ) -> _Scanner:
        with self._lock:
            if self._planned is None:
                query = self._dataset.query(columns, expression)
                self._planned = query, self._cut(query.scan())
            query, parts = self._planned
        return _Scanner(query, parts[number :: self.fragments])

    def _cut(self, scan: Scan) -> Sequence[Result]:
        """A partition always reads data files, where the scan itself may need only its index."""
        is_small = scan.stats.index and not scan.stats.uncovered_files
        try:
            return [scan] if is_small else scan.partitions(self._partitions)
        except UnsupportedError:  # Text has none, and its one scan takes all the threads.
            return [scan]


class _Fragment:
    def __init__(self, plan: _Plan, number: int) -> None:
        self._plan = plan
        self._number = number

    def scanner(
        self,
        schema: pa.Schema,
        columns: Sequence[str] | None = None,
        filter: pc.Expression | None = None,
        batch_size: int | None = None,
    ) -> _Scanner:
        with call_from_engine():
            return self._plan.share(self._number, columns, filter)


class _Scanner:
    def __init__(self, query: Query, parts: Sequence[Result]) -> None:
        self.projected_schema = query.projected_schema
        self._query = query
        self._parts = parts

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        return read_by_engine(self._read())

    def _read(self) -> Iterator[pa.RecordBatch]:
        predicate, columns = self._query.predicate, self._query.columns
        for part in self._parts:
            for batch in pa.RecordBatchReader.from_stream(part):
                kept = batch if predicate is None else batch.filter(_evaluate(predicate, batch))
                yield kept.select(columns)


def _evaluate(node: Node, batch: pa.RecordBatch) -> pa.Array:
    """What DataFusion would compute.

    It spells its predicate in PyArrow's functions word for word, though they differ on a null in
    NOT IN, on NaN and on nested values. Nor can it be asked itself from one of its own threads.
    """
    if isinstance(node, Field):
        return functools.reduce(pc.struct_field, node.path[1:], batch.column(node.path[0]))
    if isinstance(node, Literal):
        return pa.repeat(_plain(node.value)[0], batch.num_rows)
    operands = [_plain(_evaluate(each, batch)) for each in node.arguments]
    if node.function in COMPARISONS:
        return _compare(node.function, *operands)
    if node.function == "is_in":
        return _is_in(operands[0], node)
    if node.function in ("and_kleene", "or_kleene"):
        return functools.reduce(getattr(pc, node.function), operands)
    if node.function in ("invert", "is_null", "is_valid"):
        return pc.call_function(node.function, operands)
    raise NotImplementedError(f"DataFusion handed over a filter with '{node.function}'")


def _plain(values: pa.Array) -> pa.Array:
    return values.storage if isinstance(values, pa.ExtensionArray) else values


def _compare(function: str, left: pa.Array, right: pa.Array) -> pa.Array:
    if pa.types.is_nested(left.type):
        left, right = _ranks(left, right)
    elif pa.types.is_floating(left.type):
        # Adding zero makes -0.0 into 0.0.
        left, right = (_total_order(pc.add(each.cast(pa.float64()), 0.0)) for each in (left, right))
    return pc.call_function(function, [left, right])


def _is_in(values: pa.Array, call: Call) -> pa.Array:
    candidates = call.value_set.cast(values.type)
    if pa.types.is_floating(values.type):
        values, candidates = (
            _total_order(each.cast(pa.float64())) for each in (values, candidates)
        )
    absent = None if candidates.null_count else False
    found = pc.if_else(pc.is_in(values, candidates), True, pa.scalar(absent, pa.bool_()))
    return pc.if_else(values.is_valid(), found, pa.scalar(None, pa.bool_()))


def _total_order(doubles: pa.Array) -> pa.Array:
    """Integers in the order of IEEE 754's totalOrder, where a NaN lies at the end of its sign."""
    bits = doubles.view(pa.int64())
    return pc.if_else(pc.less(bits, 0), pc.bit_wise_xor(bits, _ALL_BUT_SIGN), bits)


def _ranks(*sides: pa.Array) -> list[pa.Array]:
    """Integers that compare as the lists, maps or structs do."""
    keys = [[_sort_key(value) for value in side] for side in sides]
    ranks = {key: rank for rank, key in enumerate(sorted(set().union(*keys))) if key}
    return [pa.array(map(ranks.get, side), pa.int64()) for side in keys]


def _sort_key(value: pa.Scalar) -> tuple[Any, ...]:
    """Within a nested value, a null equals a null and comes first."""
    if not value.is_valid:
        return ()
    if isinstance(value, pa.StructScalar):
        return (tuple(map(_sort_key, value.values())),)
    if pa.types.is_nested(value.type):
        return (tuple(map(_sort_key, value.values)),)
    if pa.types.is_floating(value.type):
        [bits] = struct.unpack("q", struct.pack("d", value.as_py()))
        return (bits ^ _ALL_BUT_SIGN if bits < 0 else bits,)
    return (value.value if pa.types.is_temporal(value.type) else value.as_py(),)
