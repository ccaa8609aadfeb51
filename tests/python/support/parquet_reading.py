"""Holds our scan of a Parquet file, and our fetch by position, to the table they should give."""

import itertools
import random
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq

import support
from support import c_api


def read_with_pyarrow(path):
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        return file.read()


def describe(kind):
    """A type, without what two right readers may differ in, such as the name of an element."""
    if isinstance(kind, pa.BaseExtensionType):
        return "uuid" if kind == pa.uuid() else describe(kind.storage_type)
    if pa.types.is_map(kind):
        return ("map", describe(kind.key_type), describe(kind.item_type))
    if pa.types.is_list(kind):
        return ("list", describe(kind.value_type))
    if pa.types.is_struct(kind):
        return [(field.name, describe(field.type)) for field in kind]
    return pa.time64("us") if pa.types.is_time32(kind) else kind


def exact_values(array):
    """Python values in which a primitive is its bytes, so that no NaN, zero or year gets lost."""
    kind = array.type
    if isinstance(array, pa.ExtensionArray):
        return exact_values(array.storage)
    if pa.types.is_struct(kind):
        values = list(zip(*map(exact_values, array.flatten()), strict=True))
    elif pa.types.is_nested(kind):
        items = exact_values(array.values)
        values = [items[start:end] for start, end in itertools.pairwise(array.offsets.to_pylist())]
    elif pa.types.is_time32(kind):
        return exact_values(array.cast(pa.time64("us")))
    elif kind in (pa.null(), pa.bool_()):
        return array.to_pylist()
    else:
        width = -1 if kind in (pa.string(), pa.binary()) else kind.byte_width
        return array.view(pa.binary(width)).to_pylist()
    valid = array.is_valid().to_pylist()
    return [value if present else None for value, present in zip(values, valid, strict=True)]


def assert_same_table(found, expected):
    assert describe(pa.struct(found.schema)) == describe(pa.struct(expected.schema))
    for name, *columns in zip(found.column_names, found.columns, expected.columns, strict=True):
        ours, theirs = (
            [value for chunk in column.chunks for value in exact_values(chunk)]
            for column in columns
        )
        assert ours == theirs, name


def choose_reads(row_count, seed):
    """Lists of ranges: the last row, the first, all, then scattered ones, ahead and back."""
    if row_count == 0:
        return []
    chance = random.Random(seed)
    reads = [[(row_count - 1, row_count)], [(0, 1)], [(0, min(row_count, 2000))]]
    for longest in (1, 1, 3, 40, 700):
        starts = sorted(chance.sample(range(row_count), min(row_count, chance.randint(1, 12))))
        limits = itertools.pairwise([*starts, row_count])
        reads.append([(row, min(row + chance.randint(1, longest), end)) for row, end in limits])
    return reads


def fetch(path, reads, access="fetch", maps="walk"):
    ranges = [",".join(f"{start}:{end}" for start, end in read) for read in reads]
    command = [support.driver("fetch_rows"), path, access, maps, *ranges]
    return subprocess.run(command, capture_output=True, timeout=120, check=False)


def assert_reads_as(path, expected, seed=0):
    """The library's scan is compared bit for bit, and then vouches for the lines of the others."""
    scanned = c_api.scan(path).read_all()
    scanned.validate(full=True)
    assert_same_table(scanned, expected)
    lines = c_api.output(scanned, "jsonl").splitlines()
    assert support.run("scan", path, text=False).stdout.splitlines() == lines
    reads = choose_reads(len(lines), seed)
    wanted = [line for read in reads for start, end in read for line in lines[start:end]]
    for how in itertools.product(("stream", "fetch"), ("walk", "adopt")):
        result = fetch(path, reads, *how)
        assert result.returncode == 0, result.stderr
        assert result.stdout.splitlines() == wanted, how
