"""Creating and refreshing an index as a Spark job, whose shuffle carries the sorted entries."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import SparkSession

from icepin import AlreadyExistsError, IndexInfo, RefreshReport, Table
from icepin._arguments import Columns, Properties
from icepin._job import Job, Sizing, Tasks
from icepin._pushdown import check_table
from icepin._search import Metric
from icepin._table import IndexType, RefreshMode, Tokenizer

_MESSAGES = "range int, parcel binary"


def create_index(
    spark: SparkSession,
    table: Table,
    name: str,
    key: Columns,
    *,
    type: IndexType = "scalar",
    tokenizer: Tokenizer | None = None,
    language: str | None = None,
    metric: Metric | None = None,
    include: Columns = (),
    transform: str | None = None,
    properties: Properties | None = None,
    memory: int | None = None,
    if_not_exists: bool = False,
    parallelism: int | None = None,
    task_entries: int | None = None,
) -> IndexInfo:
    """`Table.create_index` on the executors. A job that fails commits nothing.

    `memory` is the bytes for each task, by default 512 MiB. Each stage has at least `parallelism`
    tasks, by default Spark's default parallelism. It gets more tasks if one would have much more
    than `task_entries` entries.
    """
    check_table(table)
    definition = table._define_index(
        key, include, transform, properties, memory, (type, tokenizer, language, metric)
    )
    sizing = _sizing(spark, parallelism, task_entries)
    try:
        _run(spark, Job.to_create(table, name, definition, sizing))
    except AlreadyExistsError:
        if not if_not_exists:
            raise
    return table.index(name)


def refresh_index(
    spark: SparkSession,
    table: Table,
    name: str,
    *,
    mode: RefreshMode = "automatic",
    memory: int | None = None,
    parallelism: int | None = None,
    task_entries: int | None = None,
) -> RefreshReport:
    """`Table.refresh_index` on the executors, with the options of `create_index`.

    If another writer's commit makes the work useless, it raises ConflictError.
    """
    check_table(table)
    sizing = _sizing(spark, parallelism, task_entries)
    return _run(spark, Job.to_refresh(table, name, mode, memory, sizing))


def _sizing(spark: SparkSession, parallelism: int | None, task_entries: int | None) -> Sizing:
    # A session of Spark Connect has no context.
    if parallelism is None and hasattr(spark, "sparkContext"):
        parallelism = spark.sparkContext.defaultParallelism
    return Sizing(parallelism, task_entries, int(spark.conf.get("spark.task.cpus", "1") or 1))


def _run(spark: SparkSession, job: Job) -> RefreshReport:
    with job:
        if not job.shares:
            return job.commit(None)
        receipts = (
            spark.range(0, job.shares, numPartitions=job.shares)
            .mapInArrow(functools.partial(_sort, job.tasks), _MESSAGES)
            .repartitionById(job.ranges, "range")
            .mapInArrow(job.tasks.merge, _MESSAGES)
        )
        return job.commit(receipts.toArrow())


def _sort(tasks: Tasks, shares: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in shares:
        for share in batch["id"].to_pylist():
            yield from tasks.sort(share)
