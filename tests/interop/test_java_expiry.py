"""Our expiry keeps what Iceberg's Java library keeps, and our erasure clears what Spark leaves."""

import json
import random
import shutil
import time
from datetime import timedelta

import pytest

import icepin
from history import commit_equality_deletes, java_table
from support.table_files import holders, local, named_by, stored_in

HOUR_MS = 3_600_000
STEPS = 24


def age_ms(rng):
    """Snapshots are whole hours old, so the time that a test takes decides nothing."""
    return rng.randrange(STEPS) * HOUR_MS + HOUR_MS // 2


class History:
    """Random commits, branches and tags, made by the Java library on files that nobody reads."""

    def __init__(self, spark, name, rng):
        self.iceberg, self.java, self.rng = (
            spark._jvm.org.apache.iceberg,
            java_table(spark, name),
            rng,
        )
        self.branches, self.files = ["main"], []

    def new_file(self):
        path = local(self.java.location()) / f"data/{len(self.files)}.parquet"
        path.parent.mkdir(exist_ok=True)
        path.write_text("rows")
        builder = self.iceberg.DataFiles.builder(self.java.spec()).withPath(str(path))
        self.files.append(builder.withFileSizeInBytes(4).withRecordCount(1).build())
        return self.files[-1]

    def some_snapshot(self):
        return self.rng.choice([it.snapshotId() for it in self.java.snapshots()])

    def append(self):
        commit = self.java.newAppend().appendFile(self.new_file())
        commit.toBranch(self.rng.choice(self.branches)).commit()

    def delete(self):
        commit = self.java.newDelete().deleteFile(self.rng.choice(self.files))
        commit.toBranch(self.rng.choice(self.branches)).commit()

    def stage(self):
        self.java.newAppend().appendFile(self.new_file()).stageOnly().commit()

    def roll_back(self):
        self.java.manageSnapshots().setCurrentSnapshot(self.some_snapshot()).commit()

    def add_ref(self):
        refs, name, rng = self.java.manageSnapshots(), f"ref{self.java.refs().size()}", self.rng
        if rng.random() < 0.5:
            refs.createTag(name, self.some_snapshot())
        else:
            self.branches.append(name)
            refs.createBranch(name, self.some_snapshot())
        if rng.random() < 0.4:
            refs.setMaxRefAgeMs(name, age_ms(rng))
        if rng.random() < 0.4:
            refs.setMaxSnapshotAgeMs(rng.choice(self.branches), age_ms(rng))
        if rng.random() < 0.4:
            refs.setMinSnapshotsToKeep(rng.choice(self.branches), rng.randint(1, 4))
        refs.commit()

    def write(self):
        """Returns its metadata, with the snapshots an hour apart, and statistics for some."""
        self.append()
        steps = [self.append, self.delete, self.stage, self.roll_back, self.add_ref]
        for step in self.rng.choices(steps, [4, 3, 1, 1, 2], k=STEPS):
            step()
        path = local(self.java.operations().current().metadataFileLocation())
        metadata, now = json.loads(path.read_text()), int(time.time() * 1000)
        for hours, snapshot in enumerate(reversed(metadata["snapshots"])):
            snapshot["timestamp-ms"] = now - hours * HOUR_MS
            if self.rng.random() < 0.3:
                (sketch := path.with_name(f"{hours}.stats")).write_text("PFA1")
                sizes = {"file-size-in-bytes": 4, "file-footer-size-in-bytes": 4}
                ids = {"snapshot-id": snapshot["snapshot-id"], "statistics-path": str(sketch)}
                metadata["statistics"].append(ids | sizes | {"blob-metadata": []})
        return path, metadata


@pytest.fixture
def ours(shared_folder):
    return icepin.Catalog(f"sqlite:///{shared_folder}/catalog.db")


def state_of(ours, name):
    info = ours.open_table(name).info()
    metadata = json.loads(local(info.metadata_location).read_text())
    files = {path for path in stored_in(info.location) if path.suffix not in (".json", ".crc")}
    listed = {part: metadata.get(part, []) for part in ("snapshots", "refs", "snapshot-log")}
    listed["statistics"] = {it["statistics-path"] for it in metadata["statistics"]}
    return listed, files, named_by(info.metadata_location)


@pytest.mark.parametrize("seed", range(24))
def test_random_histories_of_refs(spark, ours, tmp_path, seed):
    rng, name = random.Random(seed), f"shop.expiry_{seed}"
    properties = f"'format-version'='{2 + seed % 2}', 'commit.manifest.min-count-to-merge'='3'"
    spark.sql(f"CREATE TABLE ours.{name} (id long) TBLPROPERTIES ({properties})")
    path, metadata = History(spark, f"ours.{name}", rng).write()
    limits = {"max-snapshot-age-ms": age_ms(rng), "max-ref-age-ms": age_ms(rng)}
    for key, limit in (limits | {"min-snapshots-to-keep": rng.randint(1, 5)}).items():
        if rng.random() < 0.6:
            metadata["properties"][f"history.expire.{key}"] = str(limit)
    age = age_ms(rng) if rng.random() < 0.5 else None
    count = rng.randint(1, 5) if rng.random() < 0.5 else None
    (start := path.with_name("00099-start.metadata.json")).write_text(json.dumps(metadata))
    folder = path.parent.parent
    shutil.copytree(folder, tmp_path / "start")

    def start_over():
        ours.drop_table(name)
        shutil.rmtree(folder)
        shutil.copytree(tmp_path / "start", folder)
        path.unlink()
        ours.register_table(name, start)

    start_over()
    expiry = java_table(spark, f"ours.{name}").expireSnapshots()
    if age:
        expiry.expireOlderThan(int(time.time() * 1000) - age)
    if count:
        expiry.retainLast(count)
    expiry.commit()
    their_metadata, their_files, _ = state_of(ours, name)

    start_over()
    older_than = timedelta(milliseconds=age) if age else None
    ours.open_table(name).expire(older_than=older_than, keep_snapshots=count)
    our_metadata, our_files, named = state_of(ours, name)
    assert our_metadata == their_metadata
    assert our_files <= their_files
    assert our_files == {path for path in named if path.suffix != ".json"}


@pytest.mark.filterwarnings("ignore:no index of")
@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("partitions", ["", "PARTITIONED BY (email)"], ids=["flat", "by_email"])
def test_erasing_after_spark(spark, ours, version, partitions):
    name, secret = f"shop.erased_{version}_{len(partitions)}", "aaa@erased.test"
    properties = f"'format-version'='{version}', 'write.update.mode'='merge-on-read'"
    properties += ", 'write.summary.partition-limit'='9'"
    columns = "id string, email string, note string"
    spark.sql(f"CREATE TABLE ours.{name} ({columns}) {partitions} TBLPROPERTIES ({properties})")
    spark.sql(f"INSERT INTO ours.{name} VALUES ('1', 'b', 'old'), ('2', 'c', 'old')")
    added = f"('zz-id', '{secret}', 'old'), ('zz-id', '{secret}', 'also'), ('3', 'b', 'old')"
    spark.sql(f"INSERT INTO ours.{name} VALUES {added}")
    table = ours.open_table(name)
    table.create_index("by_id", "id", include="*")
    spark.sql(f"UPDATE ours.{name} SET note = 'new' WHERE note = 'old'")
    partition = [secret] if partitions else None
    commit_equality_deletes(spark, f"ours.{name}", ["id"], [("zz-id",)], partition)
    spark.sql(f"CALL ours.system.compute_table_stats('{name}')")

    assert table.erase(f"email = '{secret}'").remnants == ()
    assert holders([secret, "zz-id"], table.info().location) == []
    found = spark.sql(f"SELECT id, note FROM ours.{name} ORDER BY id").collect()
    assert list(map(tuple, found)) == [("1", "new"), ("2", "new"), ("3", "new")]
    spark.sql(f"INSERT INTO ours.{name} VALUES ('4', 'b', 'later')")
