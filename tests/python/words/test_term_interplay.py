"""TERM indexes where they meet other features."""

import dataclasses
from datetime import timedelta

import pyarrow as pa
import pytest

import icepin
from icepin._job import Job, Sizing
from support import jobs
from support.table_files import holders
from support.texts import sorted_ids, table_of


def test_ranges_may_merge_different_attempts_at_a_share(catalog):
    """As when an executor is lost after some of the ranges have read its messages."""
    table = table_of(catalog, [f"alpha w{n % 5003}x n{n * 7919:x} zulu" for n in range(150_000)])
    kind, properties = ("term", None, None), {"icepin.leaf-entries": 5000}
    definition = table._define_index("text", (), None, properties, 16 << 20, kind)
    with Job.to_create(table, "it", definition, Sizing(4)) as job:
        assert job.ranges > 1
        attempts = [
            jobs.rows_of(dataclasses.replace(job.tasks, context=context).sort(0))
            for context in (icepin.Context(threads=1), icepin.Context(threads=3))
        ]
        receipts = []
        for number in range(job.ranges):
            receipts += jobs.merge(
                job, [it for it in attempts[number > 0] if it["range"] == number]
            )
        job.commit(jobs.table_of(receipts))
    found = table.scan(where="match(text, 'alpha w77x zulu')", index="it")
    assert sorted_ids(found) == list(range(77, 150_000, 5003))
    table.verify_index("it")


@pytest.fixture
def by_sender(catalog, catalog_uri):
    rows = pa.table({"id": range(4), "sender": ["zebediah.test"] * 2 + ["quentin.test"] * 2})
    ours = icepin.Catalog(catalog_uri, properties={"warehouse": catalog.properties["warehouse"]})
    return ours.create_table("shop.mail", rows, format_version=3, partition_by="sender")


def test_an_erasure_finds_the_words_in_the_name_of_a_partition(by_sender):
    """Only the footer of a file of deletion vectors still has the partition's path."""
    by_sender.delete("id IN (0, 2)")
    for _ in range(2):
        by_sender.delete("sender = 'zebediah.test'", rewrite=True)
    by_sender.expire(older_than=timedelta(0))
    folder = by_sender.info().location
    assert holders(["zebediah"], folder) != []
    assert by_sender.erase("match(sender, 'zebediah')").clean
    assert (holders(["zebediah"], folder), sorted_ids(by_sender.scan())) == ([], [3])


def test_partitions_are_ruled_out(by_sender):
    for where, ids in {
        "match(sender, 'Zebediah')": [0, 1],
        "NOT match(sender, 'zeb*')": [2, 3],
        "match(sender, 'quentins tests', 'english')": [2, 3],
    }.items():
        scan = by_sender.scan(where=where)
        assert (sorted_ids(scan), scan.stats.data_files_read) == (ids, 1)
