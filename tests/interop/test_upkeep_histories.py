"""Random upkeep that is killed, and raced by Spark and PyIceberg, against a dictionary of rows."""

import json
import random
import re
import subprocess
from contextlib import suppress
from itertools import count

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from py4j.protocol import Py4JJavaError
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.exceptions import CommitFailedException, ValidationException
from pyiceberg.expressions import In
from pyspark.errors import IllegalArgumentException

import support
from support.table_files import holders, local, make_old

pytestmark = [
    pytest.mark.filterwarnings("ignore:no index of"),
    pytest.mark.filterwarnings("ignore:Delete operation did not match"),
    pytest.mark.filterwarnings("ignore:Merge on read is not yet supported"),
]
SCHEMA = pa.schema([("id", "int64"), ("part", "int32"), ("email", "str"), ("turn", "int32")])
IDS, UNCLEAN = 60, 4
# A rival loses to our commit, or finds that the snapshot which it began on has been expired.
LOST = CommitFailedException, ValidationException, FileNotFoundError, Py4JJavaError


def email_of(id_):
    return f"u{id_:03}@x.test"


class History:
    def __init__(self, shared, catalog, rng, scratch):
        self.shared, self.catalog, self.rng, self.scratch = shared, catalog, rng, scratch
        self.folder = shared.folder / shared.name.replace(".", "/")
        self.root = scratch / "indexes"
        self.rows, self.erased, self.turns, self.kills = {}, set(), count(), 0
        self.abandoned = set()  # The metadata files that appeared while a rival's write failed.

    def some_ids(self, most):
        return self.rng.sample(sorted(set(range(IDS)) - self.erased), self.rng.randint(1, most))

    def new_rows(self, most):
        turn = next(self.turns)
        return {it: (it, self.rng.randrange(2), email_of(it), turn) for it in self.some_ids(most)}

    def as_arrow(self, rows):
        return pa.table(list(zip(*rows.values(), strict=True)), schema=SCHEMA)

    def arguments(self, verb, *more):
        options = f"--catalog={self.shared.uri}", f"--index-root={self.root}"
        return *verb.split(), self.shared.name, *more, *options

    def start(self, verb, *more):
        command = [support.BUILD / "icepin", *self.arguments(verb, *more)]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    def kill(self, verb, *more):
        """After the table's files have been seen to change some number of times."""
        with self.start(verb, *more) as process:
            seen, left = None, self.rng.randint(2, 7)
            while left and process.poll() is None:
                with suppress(FileNotFoundError):
                    now = set(self.folder.rglob("*"))
                    seen, left = now, left - (now != seen)
            process.kill()
            message = process.communicate()[1]
        assert process.returncode in (0, UNCLEAN, -9), message
        self.kills += process.returncode == -9

    def race(self, verb, *more):
        with self.start(verb, *more) as process:
            self.write_as_a_rival()
            message = process.communicate()[1]
        assert process.returncode in ((0, UNCLEAN) if verb == "table erase" else (0,)), message

    def run(self, verb, *more):
        if self.rng.random() < 0.6:
            self.kill(verb, *more)
            assert verb == "table erase" or self.read_by_icepin() == self.rows
        self.race(verb, *more)

    def merge_by_spark(self):
        rows = self.new_rows(8)
        values, columns = ", ".join(map(repr, rows.values())), ", ".join(SCHEMA.names)
        self.shared.sql(
            f"MERGE INTO {{t}} t USING (SELECT * FROM VALUES {values} v({columns})) s "
            "ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )
        self.rows |= rows

    def overwrite_by_pyiceberg(self):
        rows = self.new_rows(8)
        self.catalog.load_table(self.shared.name).overwrite(self.as_arrow(rows), In("id", rows))
        self.rows |= rows

    def write_as_a_rival(self):
        """PyIceberg writes no table of version 3."""
        writers = [self.merge_by_spark, self.shared.compact]
        writers += [self.overwrite_by_pyiceberg] * 2 * (self.shared.version == 2)
        write = self.rng.choice(writers)
        for _ in range(20):
            before = self.metadata_files()
            try:
                return write()
            except LOST:
                pass
            except IllegalArgumentException as error:
                if not self.names_an_expired_snapshot(str(error)):
                    raise
            self.abandoned |= self.metadata_files() - before
        return write()

    def metadata_files(self):
        return set(self.folder.glob("metadata/*.metadata.json"))

    def names_an_expired_snapshot(self, message):
        """Java calls it a bad argument when the snapshot that a write began on is gone."""
        named = re.match(r"(?:Snapshot|Cannot find snapshot with ID) (\d+)", message)
        table = self.catalog.load_table(self.shared.name)
        return named is not None and table.snapshot_by_id(int(named[1])) is None

    def upsert(self):
        rows, source = self.new_rows(25), self.scratch / "rows.parquet"
        pq.write_table(self.as_arrow(rows), source)
        if self.rng.random() < 0.4:
            self.kill("table upsert", source, "--key=id")
            assert self.read_by_icepin() in (self.rows, self.rows | rows)
        support.run(*self.arguments("table upsert", source, "--key=id"))
        self.rows |= rows

    def compact(self):
        self.run("table compact", *self.rng.choice(([], ["--sort-by=email desc"])))

    def expire(self):
        self.run("table expire", "--older-than=0", f"--keep-snapshots={self.rng.randint(1, 3)}")

    def maintain(self):
        self.run("maintain")

    def erase(self):
        ids = self.some_ids(3)
        where = f"--where=id IN ({', '.join(map(str, ids))})"
        self.erased.update(ids)
        self.rows = {id_: row for id_, row in self.rows.items() if id_ not in self.erased}
        self.run("table erase", where)
        # What a writer that was killed has left is deleted only once it is old.
        make_old(*(path for path in self.folder.rglob("*") if path.is_file()))
        self.erase_until_clean(where)
        assert holders(list(map(email_of, self.erased)), self.folder, self.root) == []

    def erase_until_clean(self, where):
        """A rival that finds its snapshot expired during a retry leaves the files of its earlier
        attempt. They look like a copy in another catalog, so the user must delete its metadata."""
        while True:
            with self.start("table erase", where, "--format=json") as process:
                record, message = process.communicate()
            if process.returncode == 0:
                return
            assert process.returncode == UNCLEAN, message
            remnants = json.loads(record)["remnants"]
            copies = {local(it["place"]) for it in remnants if it["kind"] == "other-table"}
            assert set() < copies <= self.abandoned, remnants
            for path in copies:
                path.unlink()

    def keyed(self, rows):
        found = {row["id"]: tuple(row[name] for name in SCHEMA.names) for row in rows}
        assert len(found) == len(rows)
        return found

    def read_by_icepin(self, *more):
        return self.keyed(support.rows(*self.arguments("scan", *more)))

    def check(self):
        every_id = f"--where=id IN ({', '.join(map(str, range(IDS)))})"
        assert self.read_by_icepin() == self.rows
        assert self.read_by_icepin(every_id, "--index=by_id") == self.rows
        assert self.keyed(self.shared.sql("SELECT * FROM {t}").toArrow().to_pylist()) == self.rows
        theirs = self.catalog.load_table(self.shared.name).scan().to_arrow()
        assert self.keyed(theirs.to_pylist()) == self.rows


@pytest.mark.parametrize("partition_by", [None, "part"])
@pytest.mark.parametrize("version", [2, 3])
def test_random_histories(shared, partition_by, tmp_path):
    rng = random.Random(shared.name)
    retention = {"history.expire.max-snapshot-age-ms": 1}
    shared.create(schema=SCHEMA, partition_by=partition_by, properties=retention)
    with SqlCatalog("ours", uri=shared.uri) as catalog:
        history = History(shared, catalog, rng, tmp_path)
        history.upsert()
        support.run(*history.arguments("index create", "by_id", "--key=id", "--include=email"))
        upkeep = [history.compact, history.expire, history.maintain, history.erase] * 2
        for step in [*rng.sample(upkeep, len(upkeep)), history.erase]:
            history.upsert()
            step()
            history.check()
    assert history.kills > 0
