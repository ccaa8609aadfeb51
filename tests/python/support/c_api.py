"""As much of the shared library, through ctypes, as it takes to trade Arrow data with PyArrow."""

import contextlib
import ctypes
import functools
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_size_t, c_void_p

import pyarrow as pa

import support

FORMATS = ["jsonl", "csv", "table", "parquet"]
WRITE = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, c_void_p)


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", ctypes.c_char * 2044))


class OutputOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("format", c_int),
        ("path", c_char_p),
        ("write", WRITE),
        ("write_state", c_void_p),
        ("escape_formulas", c_bool),
        ("escape_controls", c_bool),
        ("quote_longs", c_bool),
    )


class Stream(ctypes.Structure):
    _fields_ = (
        ("callbacks", c_void_p * 3),
        ("release", ctypes.CFUNCTYPE(None, POINTER(c_void_p))),
        ("private_data", c_void_p),
    )


class LibraryError(Exception):
    pass


@functools.cache
def library():
    return ctypes.CDLL(str(support.BUILD / "libicepin.so"))


def call(name, *arguments):
    error = Error()
    if getattr(library(), f"icepin_{name}")(*arguments, byref(error)) != 0:
        raise LibraryError(error.message.decode(errors="replace"))


@contextlib.contextmanager
def opened(kind, *arguments):
    handle = c_void_p()
    call(f"{kind}_open", *arguments, byref(handle))
    try:
        yield handle
    finally:
        getattr(library(), f"icepin_{kind}_close")(handle)


def output(rows, format_name, **flags):
    """The bytes that icepin_output_write makes of a PyArrow table or reader."""
    pieces = []

    @WRITE
    def write(_state, data, size, _error):
        pieces.append(ctypes.string_at(data, size))
        return 0

    stream = Stream()
    pa.RecordBatchReader.from_stream(rows)._export_to_c(ctypes.addressof(stream))
    size = ctypes.sizeof(OutputOptions)
    options = OutputOptions(size, FORMATS.index(format_name), write=write, **flags)
    try:
        with opened("context", None) as context:
            call("output_write", context, byref(stream), byref(options))
    finally:
        stream.release(ctypes.cast(byref(stream), POINTER(c_void_p)))
    return b"".join(pieces)


def scan(source):
    """A PyArrow reader of all rows of a source. Every handle is closed before it is read."""
    stream = Stream()
    with (
        opened("context", None) as context,
        opened("table", context, str(source).encode(), None) as table,
        opened("scan", table, None) as planned,
    ):
        call("scan_stream", planned, byref(stream))
    return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))
