"""What the library has for a server, where `icepin serve` does not show it."""

import contextlib
import ctypes
import os
import select
import socket
from ctypes import POINTER, byref, c_char_p, c_int32, c_size_t, c_uint64, c_void_p

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import c_api, catalog_api, prepared
from support.c_api import LibraryError
from support.indexing import Subject, numbered

ContextOptions = catalog_api.sized(
    **dict(catalog_api.ContextOptions._fields_[1:]),
    **catalog_api.PROPERTIES,
    disk_cache_folder=c_char_p,
    disk_cache_bytes=c_uint64,
    folders=POINTER(c_char_p),
    folder_count=c_size_t,
)
IndexOptions = catalog_api.sized(
    **dict(catalog_api.IndexOptions._fields_[1:]),
    key_ids=POINTER(c_int32),
    included_ids=POINTER(c_int32),
)
ROWS = numbered([1, 2]).to_batches()[0]


def confined(folder, properties=None):
    options = ContextOptions.of(folders=(c_char_p * 1)(os.fsencode(folder)), folder_count=1)
    options[0].properties, options[0].property_count = catalog_api.pack(properties)
    return c_api.opened("context", options)


@contextlib.contextmanager
def exported(value):
    """A schema or a batch as Arrow's C struct, for which ten words are enough."""
    struct = (c_void_p * 10)()
    value._export_to_c(ctypes.addressof(struct))
    try:
        yield struct
    finally:
        schema = [value.schema] if isinstance(value, pa.RecordBatch) else []
        type(value)._import_from_c(ctypes.addressof(struct), *schema)


def write(context, path, batches=(ROWS,), finishes=True):
    options = prepared.sized(c_api.OutputOptions, c_api.FORMATS.index("parquet"), os.fsencode(path))
    with (
        exported(ROWS.schema) as schema,
        c_api.opened("output", context, schema, byref(options)) as output,
    ):
        for batch in batches:
            with exported(batch) as array:
                c_api.call("output_append", output, array)
        if finishes:
            c_api.call("output_finish", output)


def read(context, path):
    with c_api.opened("table", context, os.fsencode(path), None):
        pass


def test_output_by_batches(tmp_path):
    batches, path = [ROWS, ROWS.slice(2), ROWS.slice(1)], tmp_path / "rows.parquet"
    with c_api.opened("context", None) as context:
        write(context, path, batches, finishes=False)
        assert not any(tmp_path.iterdir())
        write(context, path, batches)
    assert pq.read_table(path).to_pylist() == numbered([1, 2, 2]).to_pylist()


def test_only_longs_are_quoted():
    kinds = {"a": "int32", "b": "int64", "c": "float64", "d": "uint64"}
    rows = pa.table({name: pa.array([1], kind) for name, kind in kinds.items()})
    assert c_api.output(rows, "jsonl", quote_longs=True) == b'{"a":1,"b":"1","c":1.0,"d":"1"}\n'


def test_allowed_folders(tmp_path):
    inside, outside = tmp_path / "lake", tmp_path / "lake2"
    outside.mkdir()
    pq.write_table(numbered([7]), outside / "rows.parquet")
    with confined(inside) as context:
        with pytest.raises(LibraryError, match="outside"):
            write(context, inside)
        write(context, inside / "new/rows.parquet")
        read(context, f"file://{inside}/new/rows.parquet")
        (inside / "out").symlink_to(outside)
        (inside / "nowhere").symlink_to(outside / "absent")
        (outside / "in.parquet").symlink_to(inside / "new/rows.parquet")
        for folder in (outside, inside / "out", inside / "nowhere", inside / "../lake2"):
            for attempt in (read, write):
                with pytest.raises(LibraryError, match="outside"):
                    attempt(context, folder / "rows.parquet")
        with pytest.raises(LibraryError, match="outside"):
            write(context, outside / "in.parquet")
    assert (outside / "in.parquet").is_symlink()
    assert pq.read_table(outside / "rows.parquet") == numbered([7])
    with pytest.raises(LibraryError), confined(""):
        pass


def test_allowed_folders_on_s3():
    with socket.create_server(("127.0.0.1", 0)) as store:
        properties = dict.fromkeys(["s3.access-key-id", "s3.secret-access-key", "s3.region"], "a")
        properties["s3.endpoint"] = f"http://127.0.0.1:{store.getsockname()[1]}"
        with confined("s3://bucket/lake", properties) as context:
            for folder in ("bucket", "bucket/lake2", "bucket/lake/..", "bucket2/lake"):
                for attempt in (read, write):
                    with pytest.raises(LibraryError, match="outside"):
                        attempt(context, f"s3a://{folder}/rows.parquet")
        assert select.select([store], [], [], 0)[0] == []


@pytest.mark.parametrize("state", ["none", "fresh", "stale"])
def test_a_lookups_limit_on_rows(catalog, state):
    subject = Subject.of(catalog, numbered([1, 1, 2, 2]))
    if state == "stale":
        subject.create("by_id", "id")
    subject.table.append(numbered([1, 2, 2]))
    if state == "fresh":
        subject.create("by_id", "id")
    with subject.opened() as table, prepared.Lookup(table, ["id"], max_rows=3) as lookup:
        for keys in ([(2,)], [(1,), (1,)]):
            with pytest.raises(LibraryError, match="limit of 3 rows"):
                lookup.run(keys)
            assert len(lookup.run([(1,)])[0]) == 3


def test_a_lookups_limit_on_scanning(catalog):
    subject = Subject.of(catalog, numbered([1, 3]))
    with subject.opened() as table, prepared.Lookup(table, ["id"], max_scan_bytes=0) as lookup:
        with pytest.raises(LibraryError, match="limit of 0"):
            lookup.run([(1,)])
        assert len(lookup.run([(9,)])[0]) == 0
    subject.create("by_id", "id")
    subject.table.append(numbered([1]))
    with subject.opened() as table, prepared.Lookup(table, ["id"], max_scan_bytes=0) as lookup:
        assert len(lookup.run([(1,)])[0]) == 2


def test_an_index_by_field_ids(catalog):
    subject = Subject.of(catalog, pa.table({"id": [1], "a": [{"b": 2}], "list": [[3]]}))

    def create(key):
        ids = {"key_ids": (c_int32 * 1)(key), "included_ids": (c_int32 * 1)(1)}
        options = IndexOptions.of(key_count=1, included_count=1, **ids)
        c_api.call("index_create", table, b"by_id", options)

    schema = subject.table.schema()
    inner = schema.find_field(2).field_type.fields[0].field_id
    with subject.opened() as table:
        for unfit in (99, 2, schema.find_field("list.element").field_id):
            with pytest.raises(LibraryError):
                create(unfit)
        create(inner)
    metadata = subject.show("by_id")["metadata"]
    assert (metadata["key-column-ids"], metadata["included-column-ids"]) == ([inner], [1])
