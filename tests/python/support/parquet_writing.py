"""Has our Parquet writer write Arrow tables, and reads the parts that PyArrow does not show."""

import io
import itertools
import json
import subprocess

import pyarrow as pa

import support

AUTOMATIC, PLAIN, DELTA = range(3)

TYPE_NAMES = {
    pa.null(): "unknown",
    pa.bool_(): "boolean",
    pa.int8(): "int8",
    pa.int16(): "int16",
    pa.int32(): "int",
    pa.int64(): "long",
    pa.uint8(): "uint8",
    pa.uint16(): "uint16",
    pa.uint32(): "uint32",
    pa.uint64(): "uint64",
    pa.float16(): "float16",
    pa.float32(): "float",
    pa.float64(): "double",
    pa.decimal128(9, 2): "decimal(9,2)",
    pa.decimal128(18, 0): "decimal(18,0)",
    pa.decimal128(19, 4): "decimal(19,4)",
    pa.decimal128(38, 10): "decimal(38,10)",
    pa.date32(): "date",
    pa.time64("us"): "time",
    pa.time64("ns"): "time_ns",
    pa.timestamp("ms"): "timestamp_ms",
    pa.timestamp("us"): "timestamp",
    pa.timestamp("ns"): "timestamp_ns",
    pa.timestamp("ms", "UTC"): "timestamptz_ms",
    pa.timestamp("us", "UTC"): "timestamptz",
    pa.timestamp("ns", "UTC"): "timestamptz_ns",
    pa.string(): "string",
    pa.binary(): "binary",
    pa.binary(3): "fixed[3]",
    pa.binary(70): "fixed[70]",
    pa.uuid(): "uuid",
}


def describe_field(field, ids):
    """Numbers the fields depth first. The metadata `type` overrides the name of a field's type."""
    kind = field.type
    described = {"name": field.name, "id": next(ids), "required": not field.nullable}
    if pa.types.is_map(kind):
        pair = [describe_field(child, ids) for child in (kind.key_field, kind.item_field)]
        entry = {"name": "entries", "id": -1, "required": True, "type": "struct", "children": pair}
        described |= {"type": "map", "children": [entry]}
    elif pa.types.is_list(kind):
        described |= {"type": "list", "children": [describe_field(kind.value_field, ids)]}
    elif pa.types.is_struct(kind):
        described |= {"type": "struct", "children": [describe_field(child, ids) for child in kind]}
    else:
        described["type"] = TYPE_NAMES[kind]
    if field.metadata:
        described["type"] = field.metadata[b"type"].decode()
    return described


def describe_values(array):
    kind = array.type
    if isinstance(array, pa.ExtensionArray):
        return describe_values(array.storage)
    if pa.types.is_struct(kind):
        values = list(zip(*map(describe_values, array.flatten()), strict=True))
    elif pa.types.is_nested(kind):
        items = describe_values(array.values)
        values = [items[start:end] for start, end in itertools.pairwise(array.offsets.to_pylist())]
    elif kind in (pa.string(), pa.binary(), pa.null()):
        values = [(value or b"").hex() for value in array.cast(pa.binary()).to_pylist()]
    else:
        held = array.cast(pa.uint8()) if kind == pa.bool_() else array
        fixed = held.view(pa.binary(held.type.byte_width))
        values = [(value or b"").hex() for value in fixed.to_pylist()]
    valid = array.is_valid().to_pylist()
    return [value if valid[row] else None for row, value in enumerate(values[: len(array)])]


def describe(path, table, *, column=None, **options):
    """`column` holds the options of every column. A dictionary array gives its dictionary."""
    fields, arrays, columns = [], [], []
    for field, chunks in zip(table.schema, table.columns, strict=True):
        array = chunks.combine_chunks()
        given = isinstance(array, pa.DictionaryArray)
        fields.append(field.with_type(array.dictionary.type) if given else field)
        arrays.append(array.indices if given else array)
        dictionary = {"dictionary": describe_values(array.dictionary)} if given else {}
        columns.append((column or {}) | dictionary)
    schema = describe_field(pa.field("", pa.struct(fields)), itertools.count())
    rows = list(zip(*map(describe_values, arrays), strict=True))
    return {"path": str(path), "schema": schema, "rows": rows, "columns": columns} | options


def run_writer(*described):
    lines = "".join(json.dumps(file) + "\n" for file in described)
    command = [support.driver("write_parquet")]
    return subprocess.run(command, input=lines, capture_output=True, text=True, check=False)


def write(path, table, **options):
    result = run_writer(describe(path, table, **options))
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) == path.stat().st_size
    return path


def read_varint(stream):
    value = 0
    for shift in itertools.count(0, 7):
        byte = stream.read(1)[0]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value


def read_thrift(stream, kind=12):
    """Reads Thrift's compact protocol. A struct becomes a dict by field ID."""
    if kind in (1, 2):
        return stream.read(1)[0] == 1
    if kind == 3:
        return stream.read(1)[0]
    if kind in (4, 5, 6):
        value = read_varint(stream)
        return (value >> 1) ^ -(value & 1)
    if kind == 8:
        return stream.read(read_varint(stream))
    if kind == 9:
        count, element = divmod(stream.read(1)[0], 16)
        count = count if count < 15 else read_varint(stream)
        return [read_thrift(stream, element) for _ in range(count)]
    assert kind == 12
    fields, last = {}, 0
    while head := stream.read(1)[0]:
        step, member = divmod(head, 16)
        last = last + step if step else read_thrift(stream, 4)
        fields[last] = member == 1 if member in (1, 2) else read_thrift(stream, member)
    return fields


class Chunk:
    """The Thrift structs of one column chunk."""

    def __init__(self, data, chunk):
        self.metadata = chunk[3]
        self.statistics = self.metadata.get(12)
        self.locations = self.parse(data, chunk[4], chunk[5])[1]
        self.index = self.parse(data, chunk[6], chunk[7]) if 6 in chunk else None
        self.first_rows = [location[3] for location in self.locations]
        self.headers = []
        for location in self.locations:
            page = io.BytesIO(data[location[1] : location[1] + location[2]])
            self.headers.append(read_thrift(page))
            assert len(page.read()) == self.headers[-1][3]

    @staticmethod
    def parse(data, offset, size):
        stream = io.BytesIO(data[offset : offset + size])
        parsed = read_thrift(stream)
        assert stream.tell() == size
        return parsed


def footer(path):
    data = path.read_bytes()
    size = int.from_bytes(data[-8:-4], "little")
    return Chunk.parse(data, len(data) - 8 - size, size)


def chunks(path, group=0):
    data = path.read_bytes()
    return [Chunk(data, chunk) for chunk in footer(path)[4][group][1]]
