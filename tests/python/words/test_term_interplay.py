"""TERM indexes where they meet other features."""

import dataclasses

import icepin
from icepin._job import Job, Sizing
from support import jobs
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
