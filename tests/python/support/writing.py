"""The library's functions that write tables, through ctypes, and rows of every type for them."""

import contextlib
import ctypes
import datetime
import json
import uuid
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from decimal import Decimal

import pyarrow as pa

from support import c_api

RESOLUTIONS = ["first_file_wins", "strict", "union_by_name"]
WARN = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)


def options_type(**fields):
    class Options(ctypes.Structure):
        _fields_ = (("struct_size", c_size_t), *fields.items())

        def __init__(self, **values):
            encoded = {k: v.encode() if isinstance(v, str) else v for k, v in values.items()}
            super().__init__(ctypes.sizeof(Options), **encoded)

    return Options


PROPERTIES = {"properties": POINTER(c_char_p), "property_count": c_size_t}
COUNTS = ["rows_added", "files_added", "bytes_added", "files_known", "files_rewritten"]
Report = options_type(committed=c_bool, snapshot_id=c_int64, **dict.fromkeys(COUNTS, c_uint64))
ContextOptions = options_type(
    allocator=c_void_p,
    storage=c_void_p,
    threads=c_size_t,
    cache_bytes=c_size_t,
    callback_state=c_void_p,
    warn=WARN,
)
TableOptions = options_type(catalog=c_void_p, snapshot_id=POINTER(c_int64), ref=c_char_p)
AppendOptions = options_type(**PROPERTIES)
CreateOptions = options_type(
    schema=c_void_p,
    schema_json=c_char_p,
    rows=c_void_p,
    location=c_char_p,
    partition_by=c_char_p,
    format_version=c_int,
    **PROPERTIES,
)
ImportOptions = options_type(
    schema_resolution=c_int, location=c_char_p, format_version=c_int, **PROPERTIES
)


def packed(properties):
    texts = [str(text).encode() for pair in (properties or {}).items() for text in pair]
    return {"properties": (c_char_p * len(texts))(*texts), "property_count": len(texts) // 2}


@contextlib.contextmanager
def exported(rows):
    if rows is None:
        yield None
        return
    stream = c_api.Stream()
    pa.RecordBatchReader.from_stream(rows)._export_to_c(ctypes.addressof(stream))
    try:
        yield c_void_p(ctypes.addressof(stream))
    finally:
        stream.release(ctypes.cast(byref(stream), POINTER(c_void_p)))


class Writer:
    """Writes to one catalog, where tables lie under `folder`, and keeps the warnings."""

    def __init__(self, uri, folder):
        self.uri, self.folder, self.warnings = uri, folder, []

    @contextlib.contextmanager
    def catalog(self):
        warn = WARN(lambda _, message: self.warnings.append(message.decode()))
        with (
            c_api.opened("context", byref(ContextOptions(warn=warn, threads=3))) as context,
            c_api.opened("catalog", context, self.uri.encode(), None) as catalog,
        ):
            yield context, catalog

    @contextlib.contextmanager
    def table(self, name, **options):
        with self.catalog() as (context, catalog):
            chosen = TableOptions(catalog=catalog, **options)
            with c_api.opened("table", context, name.encode(), byref(chosen)) as table:
                yield table

    def create(self, name, rows=None, schema=None, properties=None, **options):
        report = Report()
        if isinstance(schema, dict):
            options["schema_json"] = json.dumps(schema)
        elif schema is not None:
            capsule = schema.__arrow_c_schema__()
            pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)
            options["schema"] = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(
                capsule, b"arrow_schema"
            )
        with self.catalog() as (_, catalog), exported(rows) as stream:
            location = str(self.folder / name)
            chosen = CreateOptions(rows=stream, location=location, **packed(properties), **options)
            c_api.call("table_create", catalog, name.encode(), byref(chosen), byref(report))
        return report

    def append(self, name, rows, properties=None, **options):
        report, chosen = Report(), AppendOptions(**packed(properties))
        with self.table(name, **options) as table, exported(rows) as stream:
            c_api.call("table_append", table, stream, byref(chosen), byref(report))
        return report

    def take_in(self, name, source, rule="first_file_wins", **options):
        report, location = Report(), str(self.folder / name)
        chosen = ImportOptions(
            schema_resolution=RESOLUTIONS.index(rule), location=location, **options
        )
        with self.catalog() as (_, catalog):
            arguments = name.encode(), str(source).encode(), byref(chosen), byref(report)
            c_api.call("table_import", catalog, *arguments)
        return report

    def read(self, name, **options):
        stream = c_api.Stream()
        with self.table(name, **options) as table, c_api.opened("scan", table, None) as scan:
            c_api.call("scan_stream", scan, byref(stream))
            return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream)).read_all()


def by_id(rows):
    """Unlike ==, repr tells the zeros apart and equates NaNs. Names of zones play no part."""
    listed = sorted(rows.to_pylist(), key=lambda row: row["id"])
    return [
        repr(row).replace("zoneinfo.ZoneInfo(key='UTC')", "datetime.timezone.utc") for row in listed
    ]


def every_type(start=0):
    """Four rows of each type of format version 2, of which the last is null.

    Only its list of structs is not, since PyIceberg reads such a null as an empty list.
    """
    moments = [datetime.datetime(*at) for at in [(1969, 12, 31, 23), (2026, 2, 3, 4, 5, 6, 7)]]
    moments.append(datetime.datetime(1970, 1, 1))
    point = pa.struct([("x", pa.int32()), ("tag", pa.string())])
    points = [{"x": 1, "tag": "a"}, {"x": None, "tag": None}, {"x": -7, "tag": "b"}]
    columns = {
        "flag": (pa.bool_(), [True, False, True]),
        "small": (pa.int32(), [-(2**31) + 100, 0, 2**31 - 1]),
        "large": (pa.int64(), [-(2**62), 5, 2**63 - 1]),
        "single": (pa.float32(), [-0.5, 1.5, float("inf")]),
        "real": (pa.float64(), [float("nan"), -1e300, 0.0]),
        "cents": (pa.decimal128(9, 2), [Decimal("-0.01"), Decimal("9999999.99"), Decimal(0)]),
        "money": (pa.decimal128(18, 4), [Decimal("-12.3456"), Decimal(10**13), Decimal(1)]),
        "huge": (pa.decimal128(38, 0), [Decimal(-(10**27)), Decimal(10**27), Decimal(128)]),
        "day": (pa.date32(), [at.date() for at in moments]),
        "clock": (pa.time64("us"), [at.time() for at in moments]),
        "local": (pa.timestamp("us"), moments),
        "instant": (pa.timestamp("us", "UTC"), moments),
        "text": (pa.string(), ["", "../a b/ü=%", "\U0010ffff" * 20]),
        "bytes": (pa.binary(), [b"", b"\x00/", b"\xfe" + b"\xff" * 20]),
        "four": (pa.binary(4), [b"abcd", b"\0\0\0\0", b"\xff\xff\xff\xff"]),
        "uuid": (pa.uuid(), [uuid.UUID(int=number).bytes for number in (1, 2**126, 77)]),
        "point": (point, points),
        "words": (pa.list_(pa.string()), [[], ["a", "b"], [None]]),
        "counts": (
            pa.map_(pa.string(), pa.list_(pa.int64())),
            [[], [("a", [1, None])], [("b", None)]],
        ),
    }
    arrays = {name: pa.array([*values, None], kind) for name, (kind, values) in columns.items()}
    arrays["points"] = pa.array([[], points, [None], []], pa.list_(point))
    return pa.table({"id": pa.array(range(start, start + 4), pa.int64()), **arrays})
