"""The build of an index as tasks for an engine to run. icepin/job.h describes the steps."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import pyarrow as pa

from icepin import _arguments, _native, _reports
from icepin._arrow import ArrowStreamSource, stream_of
from icepin._context import Context
from icepin._table import RefreshMode, Table

MESSAGES = pa.schema([("range", pa.int32()), ("parcel", pa.binary())])


@dataclass(frozen=True)
class Tasks:
    """What the workers are sent."""

    context: Context
    plan: bytes

    def sort(self, share: int) -> Iterator[pa.RecordBatch]:
        yield from _batches(_native.job_sort(self.context._handle.get(), self.plan, share))

    def merge(self, messages: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        stream = pa.RecordBatchReader.from_batches(MESSAGES, (it.cast(MESSAGES) for it in messages))
        context = self.context._handle.get()
        yield from _batches(_native.job_merge(context, self.plan, stream.__arrow_c_stream__()))


class Job:
    """The driver's side. Leaving its `with` block without a commit deletes what was written."""

    def __init__(self, table: Table, handle: _native.JobHandle, threads: int) -> None:
        self._table, self._handle = table, handle
        self.shares, self.ranges, plan = _native.job_describe(handle)
        self.tasks = Tasks(table._state.portable_context()._for_task(threads), plan)

    @classmethod
    def to_create(
        cls, table: Table, name: str, definition: _native.Definition, sizing: Sizing
    ) -> Self:
        handle = _native.job_plan_create(table._handle, name, definition, sizing.options())
        return cls(table, handle, sizing.threads)

    @classmethod
    def to_refresh(
        cls, table: Table, name: str, mode: RefreshMode, memory: int | None, sizing: Sizing
    ) -> Self:
        handle = _native.job_plan_refresh(
            table._handle_for_upkeep(),
            name,
            _arguments.choice("mode", mode, RefreshMode),
            _arguments.size("memory", memory),
            sizing.options(),
        )
        return cls(table, handle, sizing.threads)

    def commit(self, receipts: ArrowStreamSource | None) -> _reports.RefreshReport:
        stream = None if receipts is None else stream_of(receipts, "the receipts")
        report = _native.job_commit(self._handle, stream)
        self._table._state.forget_lookups()
        return _reports.refresh_report(report)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        del self._handle


@dataclass(frozen=True)
class Sizing:
    parallelism: int | None = None
    task_entries: int | None = None
    threads: int = 1  # Of each task.

    def options(self) -> tuple[int, int]:
        return (
            _arguments.size("parallelism", self.parallelism),
            _arguments.size("task_entries", self.task_entries),
        )


@dataclass(frozen=True)
class _Stream:
    capsule: object

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.capsule


def _batches(stream: object) -> Iterator[pa.RecordBatch]:
    with pa.RecordBatchReader.from_stream(_Stream(stream)) as reader:
        yield from reader
