"""Indexes that are kept up while Spark changes and maintains their table."""

import collections
import json
import os
import random
import shutil
import time

import pytest

import support
from history import History, in_order, spelled
from support import indexing, prepared

MERGE_ON_READ = {f"write.{verb}.mode": "merge-on-read" for verb in ("delete", "update", "merge")}
REWRITE_ALL = "table => '{t}', options => map('rewrite-all', 'true')"
COLUMNS = ["id", "word", "part", "_file", "_pos"]
# The key and the further options of each index.
INDEXES = {
    "by_id": ("id", []),
    "by_word": ("word", ["--include=id,part", "--transform=bucket[3]"]),
}
WEEK = 7 * 24 * 3600


def insert(first, end, target="{t}"):
    """Both keys are scattered and repeat, and some are null."""
    values = "nullif(id * 37 % 401, 5), concat('word ', nullif(id % 53, 7)), id % 2"
    return f"INSERT INTO {target} SELECT {values} FROM range({first}, {end}, 1, 1)"


class IndexedHistory(History):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.seen, self.keys_ever = collections.Counter(), collections.defaultdict(set)

    def report(self, verb, name, *options):
        result = support.run("index", verb, self.folder, name, "--format=json", *options)
        return json.loads(result.stdout)

    def create_indexes(self):
        for name, (key, options) in INDEXES.items():
            tuning = [*indexing.sizes(32, 4), "--property=icepin.grace-seconds=0"]
            support.run("index", "create", self.folder, name, "--key", key, *options, *tuning)

    def check_lookups(self, rows, *options):
        """Asks for the keys of these rows and of all earlier ones, some or all at a time."""
        for name, (key, _) in INDEXES.items():
            self.keys_ever[key] |= {row[key] for row in rows} - {None}
            keys = sorted(self.keys_ever[key])
            for asked in (keys, random.Random(len(rows)).sample(keys, 5)):
                words = (f"{key}={value}" for value in asked)
                columns = f"--columns={','.join(COLUMNS)}"
                found = support.rows(
                    "lookup", self.folder, *words, columns, "--index", name, *options
                )
                assert in_order(found) == in_order(row for row in rows if row[key] in asked)
            self.report("verify", name, *options)

    def check_covered(self, rows):
        for name, (key, _) in INDEXES.items():
            with (
                prepared.open_table(self.folder) as table,
                prepared.Lookup(table, [key], COLUMNS, name) as lookup,
            ):
                found, _ = lookup.run([(value,) for value in self.keys_ever[key]])
                assert in_order(spelled(found)) == in_order(r for r in rows if r[key] is not None)
                assert lookup.stats()["uncovered_files"] == 0

    def refresh(self, *options):
        for name in INDEXES:
            report = self.report("refresh", name, *options)
            self.seen[report["outcome"]] += 1
            self.seen["layers-merged"] += report["layers-merged"]
            if report["outcome"] == "folded" and "--ref" not in options:
                location = self.report("show", name)["metadata-location"]
                indexing.checker()(location, str(self.metadata_path()))

    def step(self, statement, *options):
        """Holds lookups to Spark's rows while the indexes lag, and again after their refresh."""
        self.sql(statement)
        rows = self.read()
        self.check_lookups(rows)
        self.refresh(*options)
        self.check_lookups(rows)
        self.check_covered(rows)
        return self.java().currentSnapshot().snapshotId()

    def delete_formats(self):
        return {
            file.file_format for file in self.spark.table(f"{self.name}.delete_files").collect()
        }


def check_orphan_removal(table):
    """All files are aged, so only the name of their folder keeps those of the indexes."""
    data_file = next((table.folder / "data").rglob("*.parquet"))
    orphan = shutil.copy(data_file, data_file.with_name("orphan.parquet"))
    for path in table.folder.rglob("*"):
        os.utime(path, (time.time() - WEEK,) * 2)
    before = indexing.files_under(table.folder / "_index")
    assert sum(path.name.startswith("leaf-") for path in before) > len(INDEXES)
    table.sql("CALL system.remove_orphan_files(table => '{t}')")
    assert not orphan.exists()
    assert indexing.files_under(table.folder / "_index") == before
    rows = table.read()
    table.check_lookups(rows)
    table.check_covered(rows)


@pytest.mark.parametrize(("version", "delete_format"), [(2, "PARQUET"), (3, "PUFFIN")])
def test_indexes_follow_a_history(spark, warehouse, version, delete_format):
    columns, properties = "id long, word string, part int", {"format-version": version}
    name = f"followed_v{version}"
    table = IndexedHistory(spark, warehouse, name, columns, "part", properties | MERGE_ON_READ)
    table.sql(insert(0, 500))
    table.create_indexes()
    for first in (500, 512, 524):
        table.step(insert(first, first + 12))
    early = table.step("DELETE FROM {t} WHERE id % 31 = 0")
    early_rows = table.read()
    assert table.delete_formats() == {delete_format}
    table.alter("CREATE BRANCH side")

    table.step("UPDATE {t} SET word = 'changed', id = id + 1000 WHERE id % 29 = 1", "--fold")
    table.step(f"CALL system.rewrite_position_delete_files({REWRITE_ALL})")
    table.step(f"CALL system.rewrite_data_files({REWRITE_ALL})")
    table.check_lookups(early_rows, "--snapshot", early)
    table.step(f"CALL system.rollback_to_snapshot('{{t}}', {early})")

    table.sql(insert(600, 615, "{t}.branch_side"), "DELETE FROM {t}.branch_side WHERE id % 13 = 2")
    side_rows = table.read("VERSION AS OF 'side'")
    table.check_lookups(side_rows, "--ref", "side")
    table.refresh("--ref", "side")
    table.check_lookups(side_rows, "--ref", "side")
    table.step("DELETE FROM {t} WHERE id % 17 = 3")

    files_before = set((table.folder / "data").rglob("*"))
    table.step("CALL system.expire_snapshots('{t}', TIMESTAMP '2200-01-01 00:00:00')")
    assert len(table.metadata()["snapshots"]) == 2
    assert set((table.folder / "data").rglob("*")) < files_before
    table.step(insert(700, 712), "--fold")
    table.step(insert(712, 724))
    for index in INDEXES:
        table.report("expire", index, "--keep-snapshots=1", "--grace=0")
    table.check_lookups(side_rows, "--ref", "side")

    check_orphan_removal(table)
    assert all(table.seen[kind] for kind in ("layered", "layers-merged", "folded")), table.seen
