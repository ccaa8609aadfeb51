"""Tables with many files of equality deletes, as a stream leaves them, against a plain model."""

import json
import random

import pyarrow.parquet as pq
import pytest

import support
from support import c_api, prepared, scanning
from support.indexing import local
from support.table_writing import Table, field

ID, TAG, PART = field(1, "id", "long"), field(2, "tag", "string"), field(3, "part", "int")


class Stream:
    """Each step adds a data file, and deletes that reach the older ones."""

    def __init__(self, folder, seed, keys):
        self.table, self.rng, self.keys = Table(folder, ID, TAG, PART), random.Random(seed), keys
        self.table.partition((3, "identity", "int"))
        self.live, self.pending = [], []

    def delete(self, sequence, part, by_tag, is_global):
        column, place = (TAG, 1) if by_tag else (ID, 0)
        values = {self.row(part)[place] for _ in range(self.rng.choice([0, 1, 3, 3, 20]))}
        where = {"spec": 0} if is_global else {"partition": [part]}
        file = self.table.equality_deletes([column], zip(values), sequence=sequence, **where)
        self.pending.append(file)
        self.live = [
            row
            for row in self.live
            if row[place] not in values or not (is_global or row[2] == part)
        ]

    def row(self, part):
        return self.rng.randrange(self.keys), f"t{self.rng.randrange(5 * self.keys)}", part

    def advance(self, steps, is_mixed):
        for _ in range(steps):
            sequence = self.table.metadata["last-sequence-number"] + 1
            self.table.metadata["last-sequence-number"] = sequence
            part = self.rng.randrange(2) if is_mixed else 0
            for _ in range(self.rng.choice([1, 1, 2]) if is_mixed else 1):
                by_tag, is_global = (is_mixed and self.rng.random() < 0.25 for _ in range(2))
                self.delete(sequence, part, by_tag, is_global)
            rows = [self.row(part) for _ in range(self.rng.choice([5, 5, 5, 900]))]
            self.pending.append(self.table.data(rows, partition=[part], sequence=sequence))
            self.live += rows
        pending, self.pending = self.pending, []
        return self.table.commit(*pending)


def tuples(rows):
    return sorted(tuple(row.values()) for row in rows)


def check_lookups(table, live, keys):
    with prepared.Lookup(table, ["id"]) as lookup:
        found, _ = lookup.run(list(zip(keys)))
        assert lookup.stats()["index"] == "it"
    assert tuples(found.to_pylist()) == sorted(row for row in live if row[0] in keys)


@pytest.mark.parametrize("seed", [1, 2, support.slow(3), support.slow(4)])
def test_scans_partitions_and_lookups_agree_with_the_model(tmp_path, seed):
    stream, history = Stream(tmp_path, seed, 400), {}
    for number, steps in enumerate([9, 31, 24, 70]):
        snapshot = stream.advance(steps, is_mixed=seed > 1)
        history[snapshot] = live = sorted(stream.live)
        if number == 1:
            support.run("index", "create", tmp_path, "it", "--key=id")
        with scanning.open_table(tmp_path) as table, scanning.scan(table, partitions=3) as scan:
            assert tuples(scan.rows().to_pylist()) == live
            shares = [scanning.run_json(scan.json(each)) for each in scan.partition_numbers()]
            assert tuples(row for share in shares for row in share.to_pylist()) == live
            if number >= 1:
                check_lookups(table, live, range(0, 400, 7))
                support.run("index", "refresh", tmp_path, "it")
                check_lookups(table, live, range(1, 400, 7))
    support.run("index", "verify", tmp_path, "it")
    for snapshot, live in history.items():
        with prepared.open_table(tmp_path, snapshot_id=snapshot) as table:
            with prepared.Lookup(table, ["id"]) as lookup:
                found, _ = lookup.run(list(zip(range(400))))
            assert tuples(found.to_pylist()) == live


def rising(folder, steps):
    """Each step replaces one of the two rows of the step before."""
    table, files = Table(folder, ID), []
    for step in range(1, steps + 1):
        files.append(table.equality_deletes([ID], [(step,)], sequence=step))
        files.append(table.data([(step,), (step + 1,)], sequence=step))
    table.metadata["last-sequence-number"] = steps
    table.commit(*files)
    return table, files[::2]


def test_a_delete_file_that_applies_to_nothing_may_be_missing(tmp_path):
    _, deletes = rising(tmp_path, 32)
    local(deletes[0]["file_path"]).unlink()
    assert tuples(support.rows("scan", tmp_path)) == list(zip(range(1, 34)))
    local(deletes[1]["file_path"]).unlink()
    assert deletes[1]["file_path"] in support.run("scan", tmp_path, status=1).stderr


def test_a_recent_row_needs_few_of_the_delete_files(tmp_path):
    table, _ = rising(tmp_path, 128)
    support.run("index", "create", tmp_path, "it", "--key=id")
    table.commit(table.equality_deletes([ID], [(0,)]))
    recent, old = (support.stats("lookup", tmp_path, f"id={key}") for key in (118, 3))
    assert (recent["rows"], old["rows"]) == (1, 1)
    assert recent["requests"] < old["requests"] / 3


def test_what_is_written_of_the_deletes_grows_with_their_number(tmp_path):
    sizes = []
    for steps in (50, 200):
        folder = tmp_path / f"{steps:03}"
        rising(folder, steps)
        support.run("index", "create", folder, "it", "--key=id")
        (coverage,) = folder.rglob("coverage-*")
        names = pq.read_table(coverage)["delete_files"].to_pylist()
        with scanning.open_table(folder) as table, scanning.scan(table, partitions=1) as scan:
            tasks = json.loads(scan.json(0))["tasks"]
        sizes.append([len(str(names)), len(str([task["deletes"] for task in tasks]))])
    assert all(large < 5 * small for small, large in zip(*sizes, strict=True))


def test_a_partition_cannot_name_more_deletes_than_its_list_has(tmp_path):
    rising(tmp_path, 20)
    with scanning.open_table(tmp_path) as table, scanning.scan(table, partitions=1) as scan:
        text = scan.json(0)
    for member, wrong in (("last", '{"list":0,"last":20}'), ("list", '{"list":1,"last":19}')):
        with pytest.raises(c_api.LibraryError, match=f'"{member}"'):
            scanning.run_json(text.replace('{"list":0,"last":19}', wrong))
