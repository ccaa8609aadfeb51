"""Compaction, expiry and erasure of a table that lies in an object store."""

from datetime import timedelta

import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import icepin

pytestmark = pytest.mark.filterwarnings("ignore:no index of")
NAME = "shop.people"


def test_expiring_and_erasing(store, bucket, settings, tmp_path):
    uri = f"sqlite:///{tmp_path}/catalog.db"
    ours = icepin.Catalog(uri, properties=settings | {"warehouse": bucket})
    ours.create_namespace("shop")
    rows = pa.table({"id": [1, 2, 3], "email": ["a@x", "b@x", "b@x"]})
    table = ours.create_table(NAME, rows, partition_by="email")
    table.create_index("by_id", "id", include="*")
    table.delete("id = 2", rewrite=True)

    with SqlCatalog("default", uri=uri, **store.properties()) as catalog:
        theirs = catalog.load_table(NAME)
        first = theirs.scan(snapshot_id=theirs.snapshots()[0].snapshot_id)
        files = [task.file.file_path for task in first.plan_files()]

        def count_left():
            return sum(theirs.io.new_input(path).exists() for path in files)

        report = table.expire(older_than=timedelta(0), orphans=True)
        assert (report.data_files_deleted, report.orphans_deleted, count_left()) == (1, 0, 1)
        assert (table.erase("id = 1").remnants, count_left()) == ((), 0)
        assert table.expire().files_deleted == 0
        assert catalog.load_table(NAME).scan().to_arrow()["id"].to_pylist() == [3]


def test_compacting(store, bucket, settings, tmp_path):
    uri = f"sqlite:///{tmp_path}/catalog.db"
    ours = icepin.Catalog(uri, properties=settings | {"warehouse": bucket})
    ours.create_namespace("shop")
    table = ours.create_table(NAME, pa.table({"id": [3, 1, 2]}), format_version=3)
    table.create_index("by_id", "id")
    table.upsert(pa.table({"id": [1, 4]}), "id")
    report = table.compact(sort_by="id")
    assert (report.data_files_removed, report.delete_files_removed) == (2, 1)
    assert table.index("by_id").covered_files == 1
    with SqlCatalog("default", uri=uri, **store.properties()) as catalog:
        assert catalog.load_table(NAME).scan().to_arrow()["id"].to_pylist() == [1, 2, 3, 4]
