"""TERM indexes where they meet other features."""

import dataclasses
import random
import time
from datetime import timedelta
from pathlib import Path

import pyarrow as pa
import pytest

import icepin
from icepin._job import Job, Sizing
from support import jobs
from support.table_files import holders
from support.texts import VOCABULARY, Notes, bm25, sorted_ids, table_of


def test_ranges_may_merge_different_attempts_at_a_share(catalog):
    """As when an executor is lost after some of the ranges have read its messages."""
    table = table_of(catalog, [f"alpha w{n % 5003}x n{n * 7919:x} zulu" for n in range(150_000)])
    kind, properties = ("term", None, None, None), {"icepin.leaf-entries": 5000}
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


def test_a_long_text_is_ranked_like_a_short_one(catalog):
    notes = Notes(catalog, random.Random(1))
    table, text = notes.table, " ".join(VOCABULARY[:120])
    table.delete("id < 30")
    notes.forget(range(30))
    table.create_index("words", "text", type="term")
    table.append(notes.more(200))
    scores = bm25(notes.texts, text)
    for limit, end in ((5, 600), (1000, 600), (5, 400)):
        options = {"text": text, "limit": limit, "where": f"id < {end}"}
        found = table.search("text", index="words", **options).to_arrow()
        assert found == table.search("text", no_index=True, **options).to_arrow()
        best = sorted((score for id_, score in scores.items() if id_ < end), reverse=True)[:limit]
        assert found["_score"].to_pylist() == pytest.approx(best, rel=1e-5)
        assert [scores[id_] for id_ in found["id"].to_pylist()] == pytest.approx(best, rel=1e-5)


def test_a_search_is_not_quadratic_in_its_words(catalog):
    texts = [" ".join(f"w{(31 * n + 17 * at) % 1024}" for at in range(30)) for n in range(1024)]
    table = table_of(catalog, texts * 30)
    table.create_index("words", "text", type="term")

    def seconds(count):
        start = time.process_time()
        table.search("text", text=" ".join(f"w{n}" for n in range(count)), columns="_pos")
        return time.process_time() - start

    few, many = (min(seconds(count) for _ in range(2)) for count in (100, 1000))
    assert many < 40 * few


def test_an_empty_snapshot_does_not_settle_the_size_of_granules(catalog):
    table = table_of(catalog, ["gone"])
    table.delete("id >= 0")
    table.create_index("parts", "text", type="term", tokenizer="ngrams")
    table.append(pa.table({"id": [1, 2], "text": ["x" * 20_000, "y" * 20_000]}))
    table.refresh_index("parts")
    table.verify_index("parts")
    metadata = Path(table.index("parts").metadata_location.removeprefix("file:"))
    assert '"icepin.granule-rows": "1"' in metadata.read_text()
