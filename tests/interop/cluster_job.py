"""Builds and refreshes indexes on executors in processes of their own, with tasks that fail.

It is a program, since a process has room for only one Spark context.
"""

import itertools
import os
import sys
from pathlib import Path

import pytest
from py4j.protocol import Py4JJavaError
from pyspark import TaskContext
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

import icepin
import icepin.spark
from icepin._job import Tasks

SMALL = {"icepin.leaf-entries": 2000}


def sabotage(notes, always=False):
    """The first task of each stage does its work, and fails before it has sent all of it.

    That happens once, or with `always` to every attempt at the first merge.
    """

    def spoiled(stage, batches):
        context = TaskContext.get()
        attempt = f"{stage} {context.partitionId()} {context.attemptNumber()}"
        Path(notes, attempt).write_text(str(os.getppid()))
        is_due = stage == "merge" if always else context.attemptNumber() == 0
        if context.partitionId() > 0 or not is_due:
            yield from batches
        else:
            yield from (batch.slice(1) for batch in itertools.islice(batches, 1))
            raise RuntimeError("this task was made to fail")

    class Failing(Tasks):
        def sort(self, share):
            return spoiled("sort", Tasks.sort(self, share))

        def merge(self, messages):
            return spoiled("merge", Tasks.merge(self, messages))

    notes.mkdir()
    icepin._job.Tasks = Failing


def main(catalog_uri, folder):
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.local.dir": folder / "local",
        "spark.sql.warehouse.dir": folder / "unused",
        "spark.ui.enabled": "false",
        "spark.task.maxFailures": "2",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
    }
    builder = SparkSession.builder.master("local-cluster[2,1,2048]").config(map=settings)
    with builder.getOrCreate() as spark:
        table = icepin.open("shop.things", catalog=catalog_uri)
        options = {"include": "note", "properties": SMALL, "parallelism": 4}
        sabotage(folder / "create")
        icepin.spark.create_index(spark, table, "created", "id", **options)
        sabotage(folder / "refresh")
        report = icepin.spark.refresh_index(spark, table, "refreshed", mode="fold")
        assert (report.outcome, report.files_added) == ("folded", 2)
        assert icepin.spark.refresh_index(spark, table, "refreshed").outcome == "unchanged"
        icepin.spark.create_index(spark, table, "created", "note", if_not_exists=True)
        icepin.spark.create_index(spark, table, "lowered", "lower(note)", parallelism=2)
        icepin.spark.create_index(spark, table, "words", "note", type="term", parallelism=2)
        pages = icepin.open("shop.pages", catalog=catalog_uri)
        icepin.spark.create_index(
            spark, pages, "it", "embedding", type="vector", metric="l2", parallelism=2
        )
        sabotage(folder / "doomed", always=True)
        with pytest.raises((PySparkException, Py4JJavaError), match="this task was made to fail"):
            icepin.spark.create_index(spark, table, "doomed", "id", **options)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
