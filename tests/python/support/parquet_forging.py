"""Builds small Parquet files byte by byte, in shapes that no writer of today will make.

A Thrift struct is a dict by field ID, as in parquet.thrift.
"""

import dataclasses
import struct

INT32, INT64, INT96, DOUBLE, BYTE_ARRAY, FIXED = 1, 2, 3, 5, 6, 7
REQUIRED, OPTIONAL, REPEATED = range(3)
UTF8, MAP, MAP_KEY_VALUE, LIST, DECIMAL, UINT_32, INTERVAL = 0, 1, 2, 3, 5, 13, 21
PLAIN, PLAIN_DICTIONARY, RLE, BIT_PACKED = 0, 2, 3, 4
LZO = 3


class Long(int):
    """Thrift's i64. A bare int is an i32."""


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def thrift_type(value):
    return {bool: 1 if value else 2, int: 5, Long: 6, bytes: 8, list: 9, dict: 12}[type(value)]


def thrift(value):
    if isinstance(value, bool):
        return bytes([thrift_type(value)])
    if isinstance(value, int):
        return varint(value << 1 ^ value >> 63)
    if isinstance(value, bytes):
        return varint(len(value)) + value
    if isinstance(value, list):
        head = bytes([0xF0 | thrift_type(value[0])]) + varint(len(value))
        return head + b"".join(map(thrift, value))
    fields = (
        bytes([thrift_type(item)]) + thrift(number) + (b"" if type(item) is bool else thrift(item))
        for number, item in sorted(value.items())
        if item is not None
    )
    return b"".join(fields) + b"\0"


def leaf(name, physical, repetition=REQUIRED, converted=None):
    return {1: physical, 3: repetition, 4: name.encode(), 6: converted}


def group(name, repetition, child_count, converted=None):
    return {3: repetition, 4: name.encode(), 5: child_count, 6: converted}


def ints(*numbers):
    return struct.pack(f"<{len(numbers)}i", *numbers)


def doubles(*numbers):
    return struct.pack(f"<{len(numbers)}d", *numbers)


def strings(*texts):
    return b"".join(ints(len(text)) + text for text in texts)


def runs(numbers):
    """The RLE encoding of numbers of up to 8 bits, with a run for each."""
    return b"".join(bytes([2, number]) for number in numbers)


def levels(*numbers):
    return strings(runs(numbers))


def page(count, body, encoding=PLAIN, *, level_encoding=RLE):
    header = {1: count, 2: encoding, 3: level_encoding, 4: level_encoding}
    return thrift({1: 0, 2: len(body), 3: len(body), 5: header}) + body


def repeated(count):
    """A page of a required column that holds the dictionary's first value so many times."""
    return page(count, b"\0" + varint(2 * count), PLAIN_DICTIONARY)


@dataclasses.dataclass
class Chunk:
    value_count: int
    pages: list
    dictionary: tuple = ()  # The number of its values, and their bytes.
    metadata: dict = dataclasses.field(default_factory=dict)  # Overrides those of ColumnMetaData.
    first_rows: tuple = ()  # Of the pages, for an offset index.
    column_index: dict = None

    def append_to(self, data, element):
        """Returns the ColumnChunk."""
        start = len(data)
        if self.dictionary:
            count, body = self.dictionary
            data += thrift({1: 2, 2: len(body), 3: len(body), 7: {1: count, 2: PLAIN}}) + body
        places = []
        for stored in self.pages:
            places.append({1: Long(len(data)), 2: len(stored)})
            data += stored
        size = Long(len(data) - start)
        metadata = {1: element[1], 2: [PLAIN], 3: [element[4]], 4: 0, 5: Long(self.value_count)}
        metadata |= {6: size, 7: size, 9: Long(start)} | self.metadata
        chunk = {2: Long(start), 3: metadata}
        if self.first_rows:
            pairs = zip(places, self.first_rows, strict=True)
            offset_index = {1: [place | {3: Long(row)} for place, row in pairs]}
            for number, index in {4: offset_index, 6: self.column_index}.items():
                if index:
                    chunk |= {number: Long(len(data)), number + 1: len(thrift(index))}
                    data += thrift(index)
        return chunk


def forge(path, elements, *row_groups, writer="a test", has_order=False):
    """A file of one field, described by `elements`. A row group is its row count and its chunks."""
    data = bytearray(b"PAR1")
    leaves = [element for element in elements if 1 in element]
    groups = []
    for row_count, *chunks in row_groups:
        columns = [chunk.append_to(data, at) for chunk, at in zip(chunks, leaves, strict=True)]
        groups.append({1: columns, 2: Long(len(data)), 3: Long(row_count)})
    fields = {
        1: 1,
        2: [group("schema", REQUIRED, 1), *elements],
        3: Long(sum(row_group[0] for row_group in row_groups)),
        4: groups,
        6: writer.encode(),
        7: [{1: {}}] * len(leaves) if has_order else None,
    }
    tail = thrift(fields)
    path.write_bytes(data + tail + ints(len(tail)) + b"PAR1")
    return path
