"""Our metadata after a commit is PyIceberg's after the same updates."""

import json
import time
import typing

import pydantic
import pytest
from pyiceberg.table.metadata import TableMetadataUtil
from pyiceberg.table.update import TableUpdate, UpgradeFormatVersionUpdate, update_table_metadata

from support.catalog_api import Catalog, Status, refused
from support.catalog_contract import SCHEMA, create, setting

NOW = int(time.time() * 1000)
TAGS = {"type": "list", "element-id": 4, "element": "string", "element-required": False}
WIDER = {
    "type": "struct",
    "schema-id": 1,
    "fields": [*SCHEMA["fields"], {"id": 3, "name": "tags", "type": TAGS, "required": False}],
}
BUCKETS = {"source-id": 1, "field-id": 1000, "name": "b", "transform": "bucket[4]"}
BY_ID = {"source-id": 1, "transform": "identity", "direction": "desc", "null-order": "nulls-last"}


def update(action, **members):
    return {"action": action} | {name.replace("_", "-"): value for name, value in members.items()}


def snapshot(number, version):
    made = {"snapshot-id": number, "timestamp-ms": NOW + number, "manifest-list": f"/{number}.avro"}
    made |= {"summary": {"operation": "append"}, "schema-id": 0}
    made |= {"sequence-number": number} if version > 1 else {}
    made |= {"first-row-id": 10 * (number - 1), "added-rows": 10} if version > 2 else {}
    return update("add-snapshot", snapshot=made)


def ref(name, number, kind="branch", **limits):
    return update("set-snapshot-ref", ref_name=name, snapshot_id=number, type=kind, **limits)


def statistics(kind, number, path):
    file = {"snapshot-id": number, "statistics-path": path, "file-size-in-bytes": 9}
    if kind == "statistics":
        file |= {"file-footer-size-in-bytes": 4, "blob-metadata": []}
    return {"action": f"set-{kind}", kind: file}


def history(version, table, folder):
    return [
        [update("assign-uuid", uuid=table["table-uuid"]), setting(a="1", b="2")],
        [update("remove-properties", removals=["a"]), setting(b="3")],
        [update("set-location", location=f"{folder}/moved")],
        [update("add-schema", schema=WIDER), update("set-current-schema", schema_id=-1)],
        [update("set-current-schema", schema_id=0)],
        [update("remove-schemas", schema_ids=[1])],
        [
            update("add-spec", spec={"spec-id": 1, "fields": [BUCKETS]}),
            update("set-default-spec", spec_id=-1),
        ],
        [update("remove-partition-specs", spec_ids=[0])],
        [
            update("add-sort-order", sort_order={"order-id": 1, "fields": [BY_ID]}),
            update("set-default-sort-order", sort_order_id=-1),
        ],
        [update("set-default-sort-order", sort_order_id=0)],
        *([snapshot(number, version), ref("main", number)] for number in (1, 2, 3)),
        [snapshot(4, version), ref("side", 4, min_snapshots_to_keep=2, max_snapshot_age_ms=5)],
        [ref("first", 1, "tag", max_ref_age_ms=7), ref("second", 2, "tag")],
        [ref("main", 2)],
        *(
            [statistics(kind, number, path)]
            for kind in ("statistics", "partition-statistics")
            for number, path in [(1, "/a"), (2, "/b"), (2, "/c")]
        ),
        [update("remove-statistics", snapshot_id=2)],
        [update("remove-partition-statistics", snapshot_id=1)],
        [update("remove-snapshot-ref", ref_name="second")],
        [update("remove-snapshots", snapshot_ids=[1])],
        [update("remove-snapshot-ref", ref_name="main")],
        *([[update("upgrade-format-version", format_version=2), setting(z="")]] * (version < 3)),
    ]


def comparable(metadata):
    """Without the times that each side takes from its own clock, nor version 1's copies of the
    current schema and spec, which PyIceberg leaves stale."""
    plain = json.loads(pydantic.BaseModel.model_dump_json(metadata, by_alias=True))
    for name in ("last-updated-ms", "schema", "partition-spec"):
        plain.pop(name, None)
    for entry in plain["snapshot-log"]:
        del entry["timestamp-ms"]
    return plain


@pytest.fixture
def shop(tmp_path):
    with Catalog("memory:", {"warehouse": tmp_path}) as made:
        made.create_namespace("shop")
        yield made


@pytest.mark.parametrize("version", [1, 2, 3])
def test_every_update_does_what_it_does_in_pyiceberg(shop, tmp_path, version):
    entry = create(shop, "shop", "t", properties={"format-version": str(version)})
    kinds = set()
    for updates in history(version, entry.metadata, tmp_path):
        parsed = pydantic.TypeAdapter(tuple[TableUpdate, ...]).validate_python(updates)
        kinds |= set(map(type, parsed))
        base = TableMetadataUtil.parse_obj(entry.metadata)
        theirs = update_table_metadata(base, parsed, metadata_location=entry.location)
        entry = shop.commit("shop.t", *updates)
        assert comparable(TableMetadataUtil.parse_obj(entry.metadata)) == comparable(theirs), (
            updates
        )
        if entry.metadata["format-version"] == 1:
            assert entry.metadata["schema"]["schema-id"] == theirs.current_schema_id
            assert len(entry.metadata["partition-spec"]) == len(theirs.spec().fields)
    untried = set(typing.get_args(typing.get_args(TableUpdate)[0])) - kinds
    assert untried == ({UpgradeFormatVersionUpdate} if version == 3 else set())


def test_encryption_keys_come_and_go(shop):
    """PyIceberg lacks these two updates."""
    create(shop, "shop", "t", properties={"format-version": "3"})
    keys = [{"key-id": name, "encrypted-key-metadata": "AA=="} for name in "ab"]
    shop.commit("shop.t", *(update("add-encryption-key", encryption_key=key) for key in keys))
    after = shop.commit("shop.t", update("remove-encryption-key", key_id="a"))
    assert after.metadata["encryption-keys"] == keys[1:]


def test_an_update_that_makes_no_sense_changes_nothing(shop):
    before = create(shop, "shop", "t")
    for wrong in [
        update("explode"),
        update("upgrade-format-version", format_version=1),
        update("set-current-schema", schema_id=9),
        update("remove-schemas", schema_ids=[0]),
        update("add-spec", spec={"fields": [BUCKETS | {"source-id": 9}]}),
        update("add-snapshot", snapshot={"snapshot-id": 1}),
        ref("main", 1),
        setting(a=1),
    ]:
        with refused(Status.INVALID_ARGUMENT):
            shop.commit("shop.t", setting(never="seen"), wrong)
    assert shop.load("shop.t") == before
