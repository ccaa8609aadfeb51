"""The prepared lookup of the shared library, through ctypes."""

import contextlib
import ctypes
import datetime as dt
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p

import pyarrow as pa

from support import c_api

NULL, INTEGER, TEXT = 0, 2, 4
COUNTS = "rows data_files_read row_groups_read leaves_read uncovered_files bytes_read requests"


class Value(ctypes.Structure):
    class Content(ctypes.Union):
        class Bytes(ctypes.Structure):
            _fields_ = (("data", c_char_p), ("size", c_size_t))

        _fields_ = (("integer", c_int64), ("bytes", Bytes))

    _fields_ = (("kind", c_int), ("content", Content))


class TableOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("catalog", c_void_p),
        ("snapshot_id", POINTER(c_int64)),
    )


class IndexOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("key_columns", POINTER(c_char_p)),
        ("key_column_count", c_size_t),
    )


class LookupOptions(ctypes.Structure):
    _fields_ = (
        *IndexOptions._fields_,
        ("columns", POINTER(c_char_p)),
        ("column_count", c_size_t),
        ("index", c_char_p),
        ("no_index", c_bool),
        ("max_scan_bytes", POINTER(c_uint64)),
        ("max_rows", POINTER(c_uint64)),
    )


class Stats(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("index", c_char_p),
        *((name, c_uint64) for name in COUNTS.split()),
    )


def sized(kind, *fields):
    return kind(ctypes.sizeof(kind), *fields)


def names_of(names):
    return (c_char_p * len(names))(*(name.encode() for name in names)), len(names)


def spell(value):
    """A key as a person would type it."""
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, dt.date | dt.time):
        return value.isoformat()
    return str(value).lower() if isinstance(value, bool) else str(value)


def value_of(key):
    if key is None:
        return Value(NULL)
    if type(key) is int:
        return Value(INTEGER, Value.Content(integer=key))
    text = spell(key).encode()
    return Value(TEXT, Value.Content(bytes=Value.Content.Bytes(text, len(text))))


@contextlib.contextmanager
def open_table(source, catalog_uri=None, snapshot_id=None):
    with contextlib.ExitStack() as handles:
        context = handles.enter_context(c_api.opened("context", None))
        options = sized(TableOptions)
        if catalog_uri:
            opening = c_api.opened("catalog", context, catalog_uri.encode(), None)
            options.catalog = handles.enter_context(opening)
        if snapshot_id is not None:
            options.snapshot_id = ctypes.pointer(c_int64(snapshot_id))
        with c_api.opened("table", context, str(source).encode(), byref(options)) as table:
            yield table


def create_index(table, name, key):
    c_api.call("index_create", table, name.encode(), byref(sized(IndexOptions, *names_of(key))))


class Lookup(contextlib.AbstractContextManager):
    def __init__(self, table, key, columns=(), index=None, no_index=False, **limits):
        insisted = index and index.encode()
        options = sized(LookupOptions, *names_of(key), *names_of(columns), insisted, no_index)
        for name, limit in limits.items():
            setattr(options, name, ctypes.pointer(c_uint64(limit)))
        self.handle = c_void_p()
        c_api.call("lookup_prepare", table, byref(options), byref(self.handle))

    def __exit__(self, *_):
        c_api.library().icepin_lookup_close(self.handle)

    def run(self, keys):
        """The exported rows of tuples of keys, and the number of the key that each answers."""
        values = [value_of(value) for key in keys for value in key]
        length, stream = POINTER(c_int64)(), c_api.Stream()  # An ArrowArray starts with it.
        array = (Value * len(values))(*values)
        c_api.call("lookup_run", self.handle, array, c_size_t(len(keys)), byref(length))
        key_numbers = c_api.library().icepin_lookup_key_numbers
        key_numbers.restype = POINTER(ctypes.c_uint32)
        numbers = key_numbers(self.handle)[: length[0]]
        c_api.call("lookup_export", self.handle, byref(stream))
        rows = pa.RecordBatchReader._import_from_c(ctypes.addressof(stream)).read_all()
        rows.validate(full=True)
        return rows, numbers

    def stream(self, keys):
        values = [value_of(value) for key in keys for value in key]
        array, stream = (Value * len(values))(*values), c_api.Stream()
        c_api.call("lookup_stream", self.handle, array, c_size_t(len(keys)), byref(stream))
        return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))

    def stats(self):
        stats = sized(Stats)
        c_api.library().icepin_lookup_stats(self.handle, byref(stats))
        counts = {name: getattr(stats, name) for name in COUNTS.split()}
        return counts | {"index": stats.index and stats.index.decode()}
