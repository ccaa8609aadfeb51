"""The distributed build under an engine that does its worst, held to local builds and the model."""

import argparse
import collections
import dataclasses
import json
import random
import shutil
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
from icepin._job import Job, Sizing
from support import half_slow, indexing
from support import index_model as model
from support.indexing import Subject, entries_of, files_under, numbered
from support.jobs import merge, rows_of, run_badly, table_of
from support.parquet_forging import varint
from support.people import People

SMALL = {"icepin.leaf-entries": 100, "icepin.page-entries": 16}


def sort_all(job):
    return [row for share in range(job.shares) for row in rows_of(job.tasks.sort(share))]


class JobTrial(model.Trial):
    """Jobs stand in for the command, wherever that would build."""

    def command(self, verb, *arguments):
        if verb not in ("create", "refresh"):
            return super().command(verb, *arguments)
        parser = argparse.ArgumentParser()
        for option in ("key", "include", "transform", "memory", "ref", "format"):
            parser.add_argument(f"--{option}")
        parser.add_argument("--property", action="append")
        for mode in ("fold", "full"):
            parser.add_argument(f"--{mode}", action="store_const", const=mode, dest="mode")
        asked = parser.parse_args(arguments)
        rng = random.Random(len(self.rows_ever))
        table = icepin.open(self.source, catalog=self.catalog_uri, ref=asked.ref)
        sizing, memory = Sizing(rng.choice((2, 5, 40))), asked.memory and 1024
        if verb == "create":
            definition = table._define_index(
                asked.key.split(","),
                asked.include.split(",") if asked.include else (),
                asked.transform,
                dict(each.split("=") for each in asked.property),
                memory,
            )
            job = Job.to_create(table, model.NAME, definition, sizing)
        else:
            job = Job.to_refresh(table, model.NAME, asked.mode or "automatic", memory, sizing)
        self.seen.update({"shared": job.shares > 1, "cut": job.ranges > 1})
        with job:
            report = dataclasses.asdict(run_badly(job, rng))
        return json.dumps({name.replace("_", "-"): value for name, value in report.items()})


@pytest.mark.parametrize("shape", half_slow(model.SHAPES))
def test_random_histories(tmp_path, shape):
    seen = collections.Counter()
    for number in range(model.SEEDS):
        seed = f"job {shape} {number}"
        with JobTrial(tmp_path / f"table_{number}", model.SHAPES[shape]) as trial:
            trial.play(seed, model.random_steps(random.Random(seed)))
        seen += trial.seen
    assert {"shared", "cut", "folded", "leaves-reused"} <= seen.keys()


def scattered(start, count):
    return numbered([number * 7919 % 100_003 for number in range(start, start + count)])


@pytest.fixture
def subject(catalog):
    return Subject.of(catalog, *(scattered(start, 500) for start in range(0, 2000, 500)))


@pytest.fixture
def table(subject):
    return icepin.open(subject.source, catalog=subject.catalog_uri)


def plan(table, name="it", key="id", transform="identity", parallelism=4, properties=SMALL):
    definition = table._define_index(key, "note", transform, properties, None)
    return Job.to_create(table, name, definition, Sizing(parallelism))


@pytest.mark.parametrize(
    ("key", "transform"), [("id", "identity"), ("note", "bucket[64]"), ("id", "bucket[2]")]
)
def test_the_entries_are_those_of_a_local_build(subject, table, key, transform):
    with plan(table, key=key, transform=transform) as job:
        assert (job.shares, job.ranges) == (4, 4)
        run_badly(job, random.Random(1))
    local = table.create_index("local", key, include="note", transform=transform, properties=SMALL)
    assert entries_of(table.index("it")) == entries_of(local)
    subject.check_format("it")
    assert len(list(subject.folder.rglob("it/*/leaf-*"))) == table.index("it").leaves


@pytest.mark.parametrize("key", ["lower(email)", "attributes['user']", ["shop", "lower(tags)"]])
def test_expressions_give_the_entries_of_a_local_build(catalog, key):
    people = People(catalog, random.Random(1))
    table = people.table
    for _ in range(3):
        table.append(people.more(200))
    definition = table._define_index(key, "ts", "identity", SMALL, None)
    with Job.to_create(table, "it", definition, Sizing(4)) as job:
        assert job.shares > 1 and job.ranges > 1
        run_badly(job, random.Random(1))
    table.append(people.more(200))
    with Job.to_refresh(table, "it", "fold", None, Sizing(4)) as job:
        run_badly(job, random.Random(2))
    local = table.create_index("local", key, include="ts", properties=SMALL)
    assert entries_of(table.index("it")) == entries_of(local)
    table.verify_index("it")


def test_coverage_is_that_of_a_local_build(subject, table):
    with plan(table) as job:
        run_badly(job, random.Random(1))
    table.create_index("local", "id", include="note")
    ours, local = (next(subject.folder.rglob(f"{name}/*/coverage-*")) for name in ("it", "local"))
    assert pq.read_table(ours).equals(pq.read_table(local), check_metadata=True)
    assert ours.stat().st_size == local.stat().st_size  # Only the seals differ, with the names.


@pytest.mark.parametrize("rising", [False, True])
def test_ranges_are_even(catalog, rising):
    ids = list(range(40_000))
    if not rising:
        random.Random(1).shuffle(ids)
    parts = (numbered(sorted(ids[start : start + 5000])) for start in range(0, len(ids), 5000))
    subject = Subject.of(catalog, *parts)
    table = icepin.open(subject.source, catalog=subject.catalog_uri)
    with plan(table, parallelism=8) as job:
        sizes = collections.Counter()
        for row in sort_all(job):
            sizes[row["range"]] += len(row["parcel"])
    assert len(sizes) == 8
    assert max(sizes.values()) < 1.5 * sizes.total() / 8


def test_more_shares_than_one_merge_takes(tmp_path, catalog_uri):
    catalog = icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path)})
    catalog.create_namespace("wide")
    rows = scattered(0, 3000)
    rows = rows.append_column("file", pa.array(number % 300 for number in range(len(rows))))
    table = catalog.create_table("wide.things", rows, partition_by="file")
    with plan(table, parallelism=300, properties={"icepin.leaf-entries": 2000}) as job:
        assert (job.shares, job.ranges) == (300, 2)
        job.commit(table_of(merge(job, sort_all(job))))
    assert entries_of(table.index("it"))["id"].to_pylist() == sorted(rows["id"].to_pylist())


def test_a_refresh_reports_what_a_local_one_does(subject, table):
    for name in ("it", "local"):
        table.create_index(name, "id", properties=SMALL)
    subject.table.delete("id < 20000")
    subject.table.append(scattered(2000, 300))
    with Job.to_refresh(table, "it", "fold", None, Sizing(3)) as job:
        ours = run_badly(job, random.Random(1))
    local = table.refresh_index("local", mode="fold")
    for count in ("outcome", "files_added", "entries_added", "entries_dropped"):
        assert getattr(ours, count) == getattr(local, count)
    with Job.to_refresh(table, "it", "fold", None, Sizing(3)) as job:
        assert (job.shares, job.commit(None).outcome) == (0, "unchanged")


def test_an_empty_table_gets_a_definition(catalog, catalog_uri):
    catalog.create_table("shop.empty", numbered([1]).schema)
    table = icepin.open("shop.empty", catalog=catalog_uri)
    with plan(table) as job:
        assert job.shares == 0
        job.commit(None)
    assert table.index("it").entries == 0


def flipped(row):
    return row | {"parcel": row["parcel"][:-1] + bytes([row["parcel"][-1] ^ 1])}


FAULTS = {
    "a lost message": (lambda rows: rows[:-1], list, "range 3 lacks messages of share 3"),
    "a damaged message": (lambda rows: [*rows[:-1], flipped(rows[-1])], list, "is damaged"),
    "a lost range": (
        lambda rows: [row for row in rows if row["range"] != 2],
        list,
        "the receipt for range 2 is missing",
    ),
    "a lost receipt": (list, lambda rows: rows[1:], r"the receipt for .*\.parquet is missing"),
    "a damaged receipt": (list, lambda rows: [*rows[:-1], flipped(rows[-1])], "is damaged"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_commits_nothing_and_leaves_nothing(subject, table, fault):
    spoil_messages, spoil_receipts, message = FAULTS[fault]
    before = files_under(subject.folder)
    with pytest.raises(icepin.InvalidArgumentError, match=message), plan(table) as job:
        job.commit(table_of(spoil_receipts(merge(job, spoil_messages(sort_all(job))))))
    assert table.list_indexes() == []
    assert files_under(subject.folder) == before


def forged_tasks(job, body):
    return dataclasses.replace(job.tasks, plan=zlib.crc32(body).to_bytes(4, "little") + body)


def test_a_plan_without_its_curve_is_refused(table):
    with plan(table, key=["id", "note"], transform="hilbert") as job:
        tasks = forged_tasks(job, job.tasks.plan[4:].replace(b"-quantiles", b"-quartiles"))
        with pytest.raises(icepin.CorruptError, match="quantiles of column 'id' are damaged"):
            list(tasks.sort(0))


def test_no_count_in_a_plan_is_believed_beyond_its_bytes(table):
    with plan(table) as job:
        body = job.tasks.plan[4:]
        for place in range(len(body) - 60, len(body)):
            forged = body[:place] + varint(1 << 50) + body[place + 1 :]
            try:
                list(forged_tasks(job, forged).sort(0))
            except icepin.Error as error:
                assert "out of memory" not in str(error)


def test_an_abandoned_refresh_leaves_the_index_as_it_was(subject, table):
    table.create_index("it", "id", properties=SMALL)
    subject.table.append(scattered(2000, 300))
    before = files_under(subject.folder)
    with Job.to_refresh(table, "it", "fold", None, Sizing(3)) as job:
        merge(job, sort_all(job))
        assert files_under(subject.folder) != before
    assert files_under(subject.folder) == before


def test_a_refresh_that_a_rival_overtakes_is_a_conflict(subject, table):
    table.create_index("it", "id", properties=SMALL)
    subject.table.append(scattered(2000, 300))
    with Job.to_refresh(table, "it", "fold", None, Sizing(3)) as job:
        receipts = merge(job, sort_all(job))
        table.refresh_index("it")
        before = set(subject.folder.rglob("*"))
        with pytest.raises(icepin.ConflictError, match="changed the index 'it' meanwhile"):
            job.commit(table_of(receipts))
    assert set(subject.folder.rglob("*")) < before
    table.refresh()
    assert table.verify_index("it").entries == 2300


def test_workers_that_write_where_the_driver_cannot_see(subject, table):
    with plan(table) as job:
        receipts = merge(job, sort_all(job))
        shutil.rmtree(subject.folder / "_index")
        with pytest.raises(icepin.NotFoundError, match="must see the same storage"):
            job.commit(table_of(receipts))
    assert table.list_indexes() == []


def test_misuse_is_named(table):
    with plan(table) as job, plan(table, "other") as other:
        with pytest.raises(icepin.InvalidArgumentError, match="belongs to another job"):
            merge(job, sort_all(other))
        with pytest.raises(icepin.InvalidArgumentError, match="shares are 0 to 3, and not 4"):
            list(job.tasks.sort(4))
        with pytest.raises(icepin.InvalidArgumentError, match="job's plan is damaged"):
            list(dataclasses.replace(job.tasks, plan=job.tasks.plan[:-1]).sort(0))
        with pytest.raises(icepin.InvalidArgumentError, match="not the receipts of a merge"):
            job.commit(table_of(sort_all(job)))
        with pytest.raises(icepin.InvalidArgumentError, match="has ended already"):
            job.commit(None)
        with pytest.raises(icepin.InvalidArgumentError, match="no binary column 'parcel'"):
            other.commit(indexing.numbered([1]))
