"""The snapshots that icepin commits, as fastavro and PyIceberg read them."""

import datetime
import json
import math
import subprocess
import uuid
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import transforms, types
from pyiceberg.conversions import from_bytes, to_bytes
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema

from support import driver, rows

EXISTING, ADDED, DELETED = range(3)
OVERWRITE, DELETE, REPLACE = 1, 2, 3
CONFLICT, UNSUPPORTED, CORRUPT = 6, 8, 9
SCHEMA = Schema(
    types.NestedField(1, "id", types.LongType()), types.NestedField(2, "part", types.StringType())
)
BY_PART = PartitionSpec(PartitionField(2, 1000, transforms.IdentityTransform(), "part"))
UPGRADE = {"action": "upgrade-format-version", "format-version": 3}


def local(path):
    return Path(path.removeprefix("file://"))


def avro(path):
    with local(path).open("rb") as file:
        return list(fastavro.reader(file))


def data(name, count=10, part="a", **more):
    return {"path": f"/data/{name}", "size": 100, "rows": count, "partition": [part]} | more


def batch(*ids, part="a"):
    return pa.table({"id": list(ids), "part": [part] * len(ids)})


class Table:
    def __init__(self, catalog, uri, schema=SCHEMA, spec=BY_PART, **properties):
        self.catalog, self.uri = catalog, uri
        catalog.create_table("shop.t", schema, partition_spec=spec, properties=properties)

    def load(self):
        return self.catalog.load_table("shop.t")

    def command(self, job):
        return [driver("commit_files"), self.uri, "shop.t", json.dumps(job)]

    def commit(self, *add, status=0, **job):
        command = self.command({"add": add} | job)
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == status, result.stderr
        return result.stderr if status else int(result.stdout)

    def race(self, rival, *add, answer="go", **job):
        """Lets `rival` commit during the first attempt. Gives the status and the message."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = self.command({"add": add, "pause": True} | job)
        with subprocess.Popen(command, text=True, **pipes) as process:
            assert process.stdout.readline() == "attempt\n"
            rival()
            _, message = process.communicate(f"go\n{answer}\n", timeout=60)
        return process.returncode, message

    def metadata(self):
        return json.loads(local(self.load().metadata_location).read_text())

    def snapshot(self):
        return self.metadata()["snapshots"][-1]

    def manifests(self):
        return avro(self.snapshot()["manifest-list"])

    def entries(self):
        return {
            Path(entry["data_file"]["file_path"]).name: entry
            for manifest in self.manifests()
            for entry in avro(manifest["manifest_path"])
        }

    def ids(self, *condition):
        return sorted(self.load().scan(*condition).to_arrow()["id"].to_pylist())

    def real_file(self, *ids, part="a"):
        path = local(self.load().location()) / f"{uuid.uuid4()}.parquet"
        pq.write_table(batch(*ids, part=part).cast(SCHEMA.as_arrow()), path)
        return data("", len(ids), part, path=str(path), size=path.stat().st_size)

    def assert_no_strays(self):
        lists = {snapshot["manifest-list"] for snapshot in self.metadata()["snapshots"]}
        named = lists | {row["manifest_path"] for path in lists for row in avro(path)}
        assert set(local(self.load().location()).rglob("*.avro")) == set(map(local, named))


@pytest.fixture
def make(catalog, catalog_uri):
    return lambda *args, **properties: Table(catalog, catalog_uri, *args, **properties)


def test_appends_alternate_with_those_of_pyiceberg(make):
    table = make()
    table.load().append(batch(1, 2))
    theirs = table.manifests()
    first = table.commit(table.real_file(3, part="b"), table.real_file(4, 5, part=None))
    assert table.manifests()[1:] == theirs
    assert (
        table.snapshot()["summary"].items()
        >= {
            "operation": "append",
            "added-data-files": "2",
            "added-records": "3",
            "changed-partition-count": "2",
            "total-records": "5",
            "total-data-files": "3",
            "total-delete-files": "0",
        }.items()
    )
    table.load().append(batch(6, part="b"))
    assert table.snapshot()["parent-snapshot-id"] == first
    assert table.ids() == [1, 2, 3, 4, 5, 6]
    assert table.ids("part = 'b'") == [3, 6]
    assert table.ids("part is null") == [4, 5]
    assert len(rows("scan", "shop.t", "--catalog", table.uri)) == 6


VALUES = [
    (types.BooleanType(), [False, True], None),
    (types.IntegerType(), [-(2**31), 7], None),
    (types.LongType(), [-1, 2**62], None),
    (types.FloatType(), [-1.5, 2.25], None),
    (types.DoubleType(), [-1e300, 0.1], None),
    (types.DecimalType(9, 2), ["-1.28", "9999999.99"], Decimal),
    (types.DecimalType(38, 0), ["-" + "9" * 38, "128"], Decimal),
    (types.DateType(), ["1969-12-31", "2026-01-02"], datetime.date.fromisoformat),
    (types.TimeType(), ["00:00:00.000001", "23:59:59"], datetime.time.fromisoformat),
    (
        types.TimestamptzType(),
        ["1969-12-31T23:59:59.999999+00:00", "2026-01-02T03:04:05+00:00"],
        datetime.datetime.fromisoformat,
    ),
    (types.StringType(), ["", "żółć"], None),
    (types.FixedType(2), ["0001", "ff00"], bytes.fromhex),
    (types.BinaryType(), ["", "ff"], bytes.fromhex),
]


def test_partitions_and_bounds_of_every_type_survive_a_rewrite(make):
    numbered = list(enumerate(VALUES, 1))
    identity = transforms.IdentityTransform()
    table = make(
        Schema(*(types.NestedField(i, f"{i} é", kind) for i, (kind, *_) in numbered)),
        PartitionSpec(*(PartitionField(i, 999 + i, identity, f"{i} é") for i, _ in numbered)),
    )
    metrics = [[i, 50, 10, 1, 2, *values] for i, (_, values, _) in numbered]
    files = [
        data(str(side), partition=[values[side] for _, values, _ in VALUES], metrics=metrics)
        for side in (0, 1)
    ]
    table.commit(*files, data("null", partition=[None] * len(VALUES)))
    entries, (manifest,) = table.entries(), table.manifests()
    for side, bound in enumerate(("lower_bound", "upper_bound")):
        wanted = [parse(values[side]) if parse else values[side] for _, values, parse in VALUES]
        encoded = [to_bytes(kind, value) for (kind, *_), value in zip(VALUES, wanted, strict=True)]
        file = entries[str(side)]["data_file"]
        assert list(file["partition"].values()) == wanted
        assert [summary[bound] for summary in manifest["partitions"]] == encoded
        assert [pair["value"] for pair in file[bound + "s"]] == encoded
    assert all(summary["contains_null"] for summary in manifest["partitions"])
    assert file["nan_value_counts"] == [{"key": 4, "value": 2}, {"key": 5, "value": 2}]
    assert [file[name][0]["value"] for name in ("column_sizes", "value_counts")] == [50, 10]
    assert file["split_offsets"] == [4, 1000]
    assert len(list(table.load().scan().plan_files())) == 3

    table.commit(remove={"/data/null": 0}, operation=DELETE)
    assert {name: entry["data_file"] for name, entry in table.entries().items()} == {
        name: entry["data_file"] for name, entry in entries.items()
    }


def test_nan_and_zeros_stay_out_of_or_inside_the_bounds(make):
    identity = PartitionSpec(PartitionField(1, 1000, transforms.IdentityTransform(), "x"))
    table = make(Schema(types.NestedField(1, "x", types.DoubleType())), identity)
    table.commit(data("a", part="NaN", metrics=[[1, 1, 1, 0, 0, 0.0, -0.0]]), data("b", part=2.0))
    (summary,) = table.manifests()[0]["partitions"]
    assert summary["contains_nan"] and not summary["contains_null"]
    assert summary["lower_bound"] == summary["upper_bound"] == to_bytes(types.DoubleType(), 2.0)
    file = table.entries()["a"]["data_file"]
    bounds = [file[name][0]["value"] for name in ("lower_bounds", "upper_bounds")]
    assert [math.copysign(1, from_bytes(types.DoubleType(), each)) for each in bounds] == [-1, 1]


def test_several_uuids_have_no_summary_since_readers_order_them_differently(make):
    identity = PartitionSpec(PartitionField(1, 1000, transforms.IdentityTransform(), "u"))
    table = make(Schema(types.NestedField(1, "u", types.UUIDType())), identity)
    low, high = uuid.UUID(int=1), uuid.UUID(int=2**127)
    table.commit(data("low", part=str(low)), data("high", part=str(high)))
    assert table.manifests()[0]["partitions"] is None
    assert {task.file.partition[0] for task in table.load().scan().plan_files()} == {low, high}


def test_a_removal_rewrites_only_its_manifest_and_keeps_every_field(make):
    table = make()
    table.load().append(pa.concat_tables([batch(1), batch(2, part="b")]))
    first, before = table.snapshot()["snapshot-id"], table.entries()
    table.load().append(batch(3, part="c"))
    untouched = table.manifests()[0]
    gone, kept = sorted(before, key=lambda name: before[name]["data_file"]["partition"]["part"])
    removal = {before[gone]["data_file"]["file_path"]: 0}
    snapshot = table.commit(table.real_file(4), remove=removal, operation=OVERWRITE)

    after = table.entries()
    for name, status, owner in ((gone, DELETED, snapshot), (kept, EXISTING, first)):
        assert after[name]["data_file"].items() >= before[name]["data_file"].items()
        assert list(after[name].values())[:4] == [status, owner, 1, 1]
    assert untouched in table.manifests()
    assert (
        table.manifests()[2]["sequence_number"],
        table.manifests()[2]["min_sequence_number"],
    ) == (3, 1)
    summary = table.snapshot()["summary"]
    assert (summary["deleted-records"], summary["total-records"]) == ("1", "3")
    assert table.ids() == [2, 3, 4]


def test_manifests_of_version_1_are_kept_and_rewritten_after_an_upgrade(make):
    table = make(**{"format-version": "1"})
    table.load().append(pa.concat_tables([batch(1), batch(2, part="b")]))
    assert "format version 1" in table.commit(data("x"), status=UNSUPPORTED)
    (name,) = (n for n, e in table.entries().items() if e["data_file"]["partition"]["part"] == "a")
    path = table.entries()[name]["data_file"]["file_path"]
    with table.load().transaction() as transaction:
        transaction.upgrade_table_version(2)
    table.commit(table.real_file(3))
    assert [row["sequence_number"] for row in table.manifests()] == [1, 0]
    table.commit(remove={path: 0}, operation=DELETE)
    assert table.entries()[name]["sequence_number"] == 0
    assert table.ids() == [2, 3]


def test_a_list_row_without_counts_is_made_whole(make):
    table = make(**{"format-version": "1"})
    table.load().append(batch(1, 2))
    path = local(table.snapshot()["manifest-list"])
    with path.open("rb") as file:
        reader = fastavro.reader(file)
        schema, records = json.loads(reader.metadata["avro.schema"]), list(reader)
    schema["fields"] = [field for field in schema["fields"] if "count" not in field["name"]]
    with path.open("wb") as file:
        fastavro.writer(file, schema, records)
    with table.load().transaction() as transaction:
        transaction.upgrade_table_version(2)
    table.commit(table.real_file(3))
    assert table.manifests()[1]["existing_rows_count"] == 2
    assert table.ids() == [1, 2, 3]


def test_row_ids_are_given_once_and_outlast_rewrites(make):
    table = make()
    table.commit(data("old1", 3), data("old2", 4))
    assert table.commit(updates=[UPGRADE]) == 0
    table.commit(data("new", 5))
    assert [row["first_row_id"] for row in table.manifests()] == [0, 5]
    assert (table.snapshot()["first-row-id"], table.snapshot()["added-rows"]) == (0, 12)
    merge = {"action": "set-properties", "updates": {"commit.manifest.min-count-to-merge": "2"}}
    table.commit(updates=[merge])
    table.commit(data("newest", 1), remove={"/data/old1": 0}, operation=OVERWRITE)
    (manifest,) = table.manifests()
    assert manifest["first_row_id"] == 12
    assert {
        n: (e["status"], e["data_file"]["first_row_id"]) for n, e in table.entries().items()
    } == {
        "newest": (ADDED, None),
        "new": (EXISTING, 0),
        "old1": (DELETED, 5),
        "old2": (EXISTING, 8),
    }
    assert table.metadata()["next-row-id"] >= 13
    table.assert_no_strays()


def test_position_deletes_take_effect_and_equality_deletes_are_counted(make, tmp_path):
    table = make()
    file = table.real_file(1, 2, 3)
    table.commit(file)
    fields = [("file_path", pa.string(), 2147483546), ("pos", pa.int64(), 2147483545)]
    schema = pa.schema(pa.field(n, t, False, {"PARQUET:field_id": str(i)}) for n, t, i in fields)
    path = tmp_path / "deletes.parquet"
    pq.write_table(pa.table([[file["path"]], [1]], schema=schema), path)
    deletes = data("", 1, path=str(path), content=1, referenced=file["path"])
    table.commit(deletes, operation=DELETE)
    assert table.ids() == [1, 3]
    table.commit(data("equal", 2, content=2, sequence=2), remove={str(path): 0}, operation=REPLACE)
    entry, summary = table.entries()["equal"], table.snapshot()["summary"]
    assert (entry["sequence_number"], entry["data_file"]["equality_ids"]) == (2, [1])
    assert (summary["total-position-deletes"], summary["total-equality-deletes"]) == ("0", "2")
    assert "takes no deletion vector" in table.commit(data("v", content=1, offset=4), status=1)


def test_vectors_in_one_file_go_singly_and_with_their_data_file(make):
    def live():
        (manifest,) = (row for row in table.manifests() if row["content"] == 1)
        entries = avro(manifest["manifest_path"])
        return [e["data_file"]["content_offset"] for e in entries if e["status"] != DELETED]

    table = make()
    table.commit(updates=[UPGRADE])
    table.commit(*(data(name) for name in "abc"))
    vectors = [
        data("puffin", 2, content=1, offset=offset, length=30, referenced=f"/data/{name}")
        for name, offset in (("a", 4), ("b", 34), ("c", 64))
    ]
    table.commit(*vectors, operation=DELETE)
    summary = table.snapshot()["summary"]
    assert (summary["added-dvs"], summary["added-files-size"]) == ("3", "90")
    table.commit(remove={"/data/puffin": 34}, operation=REPLACE)
    assert live() == [4, 64]
    table.commit(remove={"/data/a": 0}, operation=DELETE)
    assert live() == [64]
    assert table.snapshot()["summary"]["total-delete-files"] == "1"


@pytest.mark.parametrize(("enabled", "count"), [("true", 3), ("false", 9)])
def test_small_manifests_are_merged(make, enabled, count):
    table = make(
        **{"commit.manifest.min-count-to-merge": "4", "commit.manifest-merge.enabled": enabled}
    )
    for i in range(9):
        table.commit(data(str(i), part=str(i)))
    assert len(table.manifests()) == count
    found = table.load().inspect.entries().to_pylist()
    assert {e["data_file"]["file_path"]: e["sequence_number"] for e in found} == {
        f"/data/{i}": i + 1 for i in range(9)
    }
    table.assert_no_strays()


def test_a_retry_builds_on_the_rival_and_leaves_nothing_behind(make):
    table = make(**{"commit.manifest.min-count-to-merge": "2"})
    table.commit(table.real_file(1))
    assert table.race(lambda: table.load().append(batch(2)), table.real_file(3)) == (0, "")
    assert table.ids() == [1, 2, 3]
    assert table.snapshot()["sequence-number"] == 3
    table.assert_no_strays()


def test_what_a_rival_has_made_invalid_is_refused(make):
    def remove():
        table.commit(remove={"/data/a": 0}, operation=DELETE)

    def require():
        with table.load().update_schema(allow_incompatible_changes=True) as update:
            update.update_column("id", required=True)

    table = make()
    table.commit(data("a"))
    for rival, job, words in [
        (remove, {"remove": {"/data/a": 0}}, "removed /data/a"),
        (lambda: table.commit(data("b")), {"answer": "refuse"}, "refused"),
        (require, {}, "'id' a required field"),
    ]:
        status, message = table.race(rival, data("mine"), **job)
        assert status == CONFLICT and words in message
        assert "mine" not in table.entries()
        table.assert_no_strays()


def test_a_branch_keeps_its_retention_and_a_tag_is_refused(make):
    table = make()
    first = table.commit(data("a"))
    with table.load().manage_snapshots() as manage:
        manage.create_branch(first, "work", min_snapshots_to_keep=7)
    table.load().manage_snapshots().create_tag(first, "fixed").commit()
    second = table.commit(data("b"), branch="work")
    refs = table.metadata()["refs"]
    assert refs["work"] == {"snapshot-id": second, "type": "branch", "min-snapshots-to-keep": 7}
    assert refs["main"]["snapshot-id"] == first
    assert "is a tag" in table.commit(data("c"), branch="fixed", status=1)


def test_the_metadata_path_is_honoured_and_encryption_refused(make, tmp_path):
    table = make(**{"write.metadata.path": f"{tmp_path}/elsewhere"})
    table.commit(data("a"))
    assert len(list((tmp_path / "elsewhere").glob("*.avro"))) == 2
    table.commit(updates=[{"action": "set-properties", "updates": {"encryption.key-id": "k"}}])
    assert "encrypted" in table.commit(data("b"), status=UNSUPPORTED)


def test_a_manifest_that_is_cut_after_its_header_is_not_merged_away(make):
    table = make(**{"commit.manifest.min-count-to-merge": "2"})
    table.commit(data("a"))
    path = local(table.manifests()[0]["manifest_path"])
    content = path.read_bytes()
    path.write_bytes(content[: content.index(content[-16:]) + 16])
    assert "truncated" in table.commit(data("b"), status=CORRUPT)
