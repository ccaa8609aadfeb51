"""Spark reads what we upsert and delete, and compacts the same table meanwhile."""

import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from py4j.protocol import Py4JJavaError
from pyiceberg.catalog.sql import SqlCatalog

import support
from history import commit_equality_deletes
from support.change_model import SCHEMA, SECRET, Model, holds_secret

pytestmark = [
    pytest.mark.filterwarnings("ignore:no index of"),
    pytest.mark.parametrize("version", [2, 3]),
]


def check_lineage(model, found, sequence_number):
    """A key keeps its row's ID while it lives, and only a write to it renews its number."""
    rows = found.to_pylist()
    assert len({row["_row_id"] for row in rows} - {None}) == len(rows)
    for row in rows:
        key, now = model.key_of(row), (row["_row_id"], row["_last_updated_sequence_number"])
        row_id, number = model.lineage.get(key, now)
        assert now == (row_id, sequence_number if key in model.changed else number)
        model.lineage[key] = now


COPYING = {"write.merge.mode": "copy-on-write", "write.parquet.compression-codec": "lz4"}


@pytest.mark.parametrize(
    ("partition_by", "properties"), [(None, {}), ("region, bucket(2, id)", {}), (None, COPYING)]
)
def test_random_sequences(shared, version, partition_by, properties):
    table = shared.create(schema=SCHEMA, partition_by=partition_by, properties=properties)
    model = Model(table, ("shop", "id"), random.Random(shared.name))
    lineage = ", _row_id, _last_updated_sequence_number" * (version == 3)
    with SqlCatalog("ours", uri=shared.uri) as catalog:
        for step, _ in enumerate(model.take_steps(10)):
            found = shared.sql(f"SELECT *{lineage} FROM {{t}}").toArrow()
            model.check(found)
            if lineage:
                check_lineage(model, found, catalog.load_table(shared.name).last_sequence_number)
            if step == 5:
                shared.compact()
            if step in (2, 7):
                table.compact(sort_by=["version desc"] * (step == 7))


def numbered(ids, note):
    return pa.table(
        {
            "id": pa.array(ids, pa.int32()),
            "part": [id_ % 2 for id_ in ids],
            "note": [note] * len(ids),
        }
    )


def tuples(*tables):
    return sorted((tuple(row.values()) for it in tables for row in it.to_pylist()), key=repr)


def test_each_builds_on_the_deletes_of_the_other(shared, version):
    """Spark's first deletes are for several files each, and outlive the upgrade."""
    shared.version = 2
    table = shared.create(numbered(range(10), "a"), {"write.delete.granularity": "partition"})
    table.append(numbered(range(10, 20), "a"))
    table.create_index("by_id", "id")
    shared.sql("DELETE FROM {t} WHERE id IN (0, 10)")
    shared.sql(f"ALTER TABLE {{t}} SET TBLPROPERTIES ('format-version' = {version})")
    table.upsert(numbered([0, 1], "b"), "id")
    shared.sql("DELETE FROM {t} WHERE id IN (1, 2)")
    table.delete("id IN (3, 11)")
    expected = tuples(numbered([0], "b"), numbered([*range(4, 10), *range(12, 20)], "a"))
    assert shared.rows() == tuples(pa.table(table.scan())) == expected


def test_equality_deletes_are_converted_and_no_row_changes(shared):
    table = shared.create(numbered(range(20), "a"), partition_by="bucket(1, id)")
    table.delete("id = 19")
    commit_equality_deletes(shared.spark, f"ours.{shared.name}", ["id"], [[3], [4], [99]], [0])
    table.append(numbered([3, 30, 31], "b"))
    table.append(numbered([40], "c"))
    commit_equality_deletes(shared.spark, f"ours.{shared.name}", ["note"], [["c"]], [0])
    before = shared.rows()
    assert len(before) == 20
    erasure = table.delete("id = 4", rewrite=True, dry_run=True)
    kinds = [remnant.kind for remnant in erasure.remnants]
    assert (erasure.masked_rows_erased, kinds.count("equality-deletes")) == (1, 2)

    support.run("table", "convert-deletes", shared.name, f"--catalog={shared.uri}")
    assert shared.rows() == before
    assert [row.content for row in shared.sql("SELECT * FROM {t}.delete_files").collect()] == [1]
    with SqlCatalog("ours", uri=shared.uri) as catalog:
        assert tuples(catalog.load_table(shared.name).scan().to_arrow()) == before
    assert table.convert_deletes().snapshot_id is None


def test_no_value_outlasts_the_remedies(shared):
    """Spark's rewrite_manifests would pass over the manifest of the older spec."""

    def holders():
        files = (shared.folder / shared.name.replace(".", "/")).rglob("[!.]*.*")
        return [path for path in files if holds_secret(str(path))]

    table = shared.create(pa.concat_tables([numbered([1], SECRET), numbered([2, 3], "kept")]))
    table.create_index("by_note", "note")
    shared.sql("ALTER TABLE {t} ADD PARTITION FIELD bucket(1, id)")
    commit_equality_deletes(shared.spark, f"ours.{shared.name}", ["note"], [[SECRET]], [0])
    kinds = [remnant.kind for remnant in table.delete("id = 1", rewrite=True).remnants]
    assert kinds == ["equality-deletes", "manifests", "data-file", "snapshots", "index"]
    table.convert_deletes()
    table.delete("id = 1", rewrite=True)
    assert holders()
    shared.sql(f"CALL ours.system.expire_snapshots('{shared.name}', TIMESTAMP '2100-01-01')")
    table.refresh_index("by_note", mode="full")
    table.expire_index("by_note", grace_seconds=0)
    assert (holders(), shared.rows()) == ([], tuples(numbered([2, 3], "kept")))


def test_upserts_that_race_with_compaction_leave_one_row_per_key(shared, tmp_path):
    """Each upsert adds a key of its own, so one that was lost would show."""
    table = shared.create(numbered(range(100), "old"), partition_by="part")
    table.create_index("by_id", "id")
    has_ended, outcomes = threading.Event(), []

    def race(racer):
        rng, written, source = random.Random(racer), set(), tmp_path / f"{racer}.parquet"
        while not has_ended.wait(rng.uniform(0, 2 ** len(outcomes) / 10)):
            own = 1000 * racer + len(written)
            pq.write_table(numbered([*rng.sample(range(100), 10), own], "new"), source)
            support.run("table", "upsert", shared.name, source, "--key=id", "--catalog", shared.uri)
            written.add(own)
        return written

    with ThreadPoolExecutor() as pool:
        racers = [pool.submit(race, racer) for racer in (1, 2)]
        try:
            while len(outcomes) < 4 or not any(outcomes):
                try:
                    shared.compact()
                    outcomes.append(True)
                except Py4JJavaError as error:
                    assert re.search("ValidationException|CommitFailedException", str(error))
                    outcomes.append(False)
        finally:
            has_ended.set()
        written = set().union(*(racer.result() for racer in racers))
    assert written
    assert sorted(row[0] for row in shared.rows()) == [*range(100), *sorted(written)]


def test_a_compaction_in_the_middle_of_an_upsert_makes_it_start_again(shared):
    table = shared.create(numbered(range(10), "old"))
    table.append(numbered(range(10, 20), "old"))
    rows = numbered([0, 19], "new")

    def batches():
        shared.compact()
        yield from rows.to_batches()

    report = table.upsert(pa.RecordBatchReader.from_batches(rows.schema, batches()), "id")
    assert (report.attempts, shared.rows()) == (2, tuples(rows, numbered(range(1, 19), "old")))
