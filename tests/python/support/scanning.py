"""The scan of the shared library, through ctypes: its stream, its partitions and their JSON."""

import concurrent.futures
import contextlib
import ctypes
import multiprocessing
import os
from ctypes import POINTER, byref, c_bool, c_char_p, c_size_t, c_uint64, c_void_p

import pyarrow as pa

from support import c_api, prepared


class ContextOptions(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("interfaces", c_void_p * 2), ("threads", c_size_t))


class TableOptions(prepared.TableOptions):
    _fields_ = (
        ("ref", c_char_p),
        ("as_of", c_char_p),
        ("path_map", POINTER(c_char_p)),
        ("path_map_count", c_size_t),
        ("index_root", c_char_p),
        ("schema_resolution", ctypes.c_int),
    )


class ScanOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("columns", POINTER(c_char_p)),
        ("column_count", c_size_t),
        ("where", c_char_p),
        ("filter", c_void_p),
        ("limit", POINTER(c_uint64)),
        ("index", c_char_p),
        ("no_index", c_bool),
        ("max_scan_bytes", POINTER(c_uint64)),
        ("unordered", c_bool),
        ("no_pruning", c_bool),
        ("partitions", c_size_t),
        ("keys", c_void_p),
    )


def open_context(threads):
    options = ContextOptions(ctypes.sizeof(ContextOptions), threads=threads)
    return c_api.opened("context", byref(options))


@contextlib.contextmanager
def open_table(source, threads=2, path_map=(), schema_resolution=0):
    """`path_map` holds pairs of prefixes."""
    options = prepared.sized(TableOptions)
    options.path_map, _ = prepared.names_of([str(prefix) for pair in path_map for prefix in pair])
    options.path_map_count = len(path_map)
    options.schema_resolution = schema_resolution
    with (
        open_context(threads) as context,
        c_api.opened("table", context, str(source).encode(), byref(options)) as table,
    ):
        yield table


class Scan(contextlib.AbstractContextManager):
    def __init__(self, handle):
        self.handle = handle

    def __exit__(self, *_):
        c_api.library().icepin_scan_close(self.handle)

    def reader(self, partition=None):
        stream = c_api.Stream()
        if partition is None:
            c_api.call("scan_stream", self.handle, byref(stream))
        else:
            c_api.call("scan_partition_stream", self.handle, c_size_t(partition), byref(stream))
        return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))

    def rows(self, partition=None):
        rows = self.reader(partition).read_all()
        rows.validate(full=True)
        return rows

    def count(self):
        count = c_uint64()
        c_api.call("scan_count", self.handle, byref(count))
        return count.value

    def index_used(self):
        stats = prepared.sized(prepared.Stats)
        c_api.library().icepin_scan_stats(self.handle, byref(stats))
        return stats.index and stats.index.decode()

    def partition_numbers(self):
        return range(c_api.library().icepin_scan_partition_count(self.handle))

    def partitions(self):
        return [self.rows(number) for number in self.partition_numbers()]

    def json(self, partition):
        text = c_char_p()
        c_api.call("scan_partition_json", self.handle, c_size_t(partition), byref(text))
        return text.value.decode()

    def partitions_in(self, process):
        """The rows of each partition, as another process reads them from its JSON."""
        return list(process.map(run_json, map(self.json, self.partition_numbers())))


def scan(table, where=None, columns=(), limit=None, **options):
    chosen = ScanOptions(
        ctypes.sizeof(ScanOptions),
        *prepared.names_of(columns),
        where=where and where.encode(),
        limit=None if limit is None else ctypes.pointer(c_uint64(limit)),
        **options,
    )
    handle = c_void_p()
    c_api.call("scan_open", table, byref(chosen), byref(handle))
    return Scan(handle)


def from_json(text):
    handle = c_void_p()
    with open_context(2) as context:
        c_api.call("scan_from_json", context, text.encode(), byref(handle))
    return Scan(handle)


def run_json(text):
    with from_json(text) as partition:
        return partition.rows()


def another_process():
    """It inherits no memory, and works in another folder."""
    spawning = multiprocessing.get_context("spawn")
    return concurrent.futures.ProcessPoolExecutor(1, spawning, os.chdir, ("/",))
