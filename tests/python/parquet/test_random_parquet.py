"""Whatever PyArrow writes, under any options, we read as PyArrow does."""

import contextlib
import decimal
import io
import itertools
import json
import random
import struct

import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import support
from support.parquet_reading import assert_reads_as, read_with_pyarrow

INTEGERS = [getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)]
REALS = {pa.float16(): "e", pa.float32(): "f", pa.float64(): "d"}
UNITS = {"ms": 10**3, "us": 10**6, "ns": 10**9}
KEYS = [
    *INTEGERS,
    pa.bool_(),
    pa.string(),
    pa.binary(),
    *map(pa.binary, (1, 5, 70)),
    pa.uuid(),
    *itertools.starmap(pa.decimal128, [(1, 0), (4, 4), (9, 2), (10, 0), (18, 5), (19, 1), (38, 9)]),
    pa.date32(),
    pa.time32("ms"),
    pa.time64("us"),
    pa.time64("ns"),
    *(pa.timestamp(unit, zone) for unit in UNITS for zone in (None, "UTC")),
]
PRIMITIVES = [*KEYS, *REALS, pa.string(), pa.json_(), pa.null()]
ENCODINGS = {
    "BOOLEAN": ["PLAIN", "RLE"],
    "INT32": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT64": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
    "INT96": ["PLAIN"],
    "FLOAT": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "DOUBLE": ["PLAIN", "BYTE_STREAM_SPLIT"],
    "BYTE_ARRAY": ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
    "FIXED_LEN_BYTE_ARRAY": ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"],
}
OPTIONS = st.fixed_dictionaries(
    {
        "version": st.sampled_from(["2.6", "2.6", "1.0"]),
        "data_page_version": st.sampled_from(["1.0", "2.0"]),
        "compression": st.sampled_from(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]),
        "data_page_size": st.sampled_from([1, 200, 1 << 20]),
        "write_batch_size": st.sampled_from([3, 50, 1024]),
        "row_group_size": st.sampled_from([7, 300, 1 << 20]),
        "dictionary_pagesize_limit": st.sampled_from([1, 100, 1 << 20]),
        "write_statistics": st.booleans(),
        "write_page_index": st.booleans(),
        "write_page_checksum": st.booleans(),
        "use_deprecated_int96_timestamps": st.booleans(),
        "use_compliant_nested_type": st.booleans(),
        "store_decimal_as_integer": st.booleans(),
    }
)


def choose_field(chance, name, depth):
    shape = chance.choice(["primitive", "primitive", "list", "struct", "map"]) if depth else ""
    if shape == "list":
        kind = pa.list_(choose_field(chance, "item", depth - 1))
    elif shape == "struct":
        names = "abc"[: chance.randint(1, 3)]
        kind = pa.struct([choose_field(chance, child, depth - 1) for child in names])
    elif shape == "map":
        kind = pa.map_(chance.choice(KEYS), choose_field(chance, "value", depth - 1))
    else:
        kind = chance.choice(PRIMITIVES)
    return pa.field(name, kind, nullable=kind == pa.null() or chance.random() < 0.7)


def choose_integer(chance, least, greatest):
    near_zero = chance.getrandbits(chance.randint(1, greatest.bit_length()))
    return chance.choice([least, greatest, *[min(near_zero, greatest), max(-near_zero, least)] * 9])


def choose_value(chance, kind):
    if kind in INTEGERS:
        least = -(2 ** (kind.bit_width - 1)) if pa.types.is_signed_integer(kind) else 0
        return choose_integer(chance, least, least + 2**kind.bit_width - 1)
    if kind in REALS:
        (any_real,) = struct.unpack(REALS[kind], chance.randbytes(kind.byte_width))
        return chance.choice([0.0, -0.0, float("nan"), float("-inf"), *[any_real] * 16])
    if pa.types.is_decimal(kind):
        most = 10**kind.precision - 1
        return decimal.Decimal(f"{choose_integer(chance, -most, most)}E-{kind.scale}")
    if pa.types.is_time(kind):
        return chance.randrange(86400 * UNITS[kind.unit])
    if pa.types.is_timestamp(kind):
        # Whole microseconds, which every version of the format and INT96 keep.
        count = choose_integer(chance, -(10**12), 10**12)
        return count * 1000 if kind.unit == "ns" else count
    if kind == pa.date32():
        return choose_integer(chance, -(10**5), 10**6)
    if kind == pa.bool_():
        return chance.random() < 0.5
    length = chance.choice([0, 1, 3, 8, 31, 33, 65, 150])
    if kind == pa.string():
        return chance.choice(["", "shared prefix "]) + "".join(chance.choices("abé€😀", k=length))
    return chance.randbytes(length if kind == pa.binary() else kind.byte_width)


def choose_primitives(chance, kind, mask):
    """Few distinct values or many, in order, in runs or in no order."""
    pool = [choose_value(chance, kind) for _ in range(chance.choice([1, 3, 40, 400]))]
    values = chance.choices(pool, k=len(mask))
    if chance.random() < 0.4:
        values.sort()
    pairs = zip(values, mask, strict=True)
    return pa.array([None if is_null else value for value, is_null in pairs], kind)


def choose_array(chance, field, count):
    kind = field.type
    if isinstance(kind, pa.BaseExtensionType):
        storage = choose_array(chance, field.with_type(kind.storage_type), count)
        return pa.ExtensionArray.from_storage(kind, storage)
    if kind == pa.null():
        return pa.nulls(count)
    share = chance.choice([0, 0.01, 0.01, 0.3, 0.3, 0.9, 1]) if field.nullable else 0
    mask = [chance.random() < share for _ in range(count)]
    if not pa.types.is_nested(kind):
        return choose_primitives(chance, kind, mask)
    nulls = pa.array(mask, pa.bool_())
    if pa.types.is_struct(kind):
        children = [choose_array(chance, child, count) for child in kind]
        return pa.StructArray.from_arrays(children, fields=list(kind), mask=nulls)
    lengths = [0 if is_null else chance.choice([0, 1, 1, 2, 3]) for is_null in mask]
    if count and not mask[0] and chance.random() < 0.1:
        lengths[0] = 5000
    offsets = pa.array([0, *itertools.accumulate(lengths)], pa.int32())
    is_map = pa.types.is_map(kind)
    fields = [kind.key_field, kind.item_field] if is_map else [kind.value_field]
    children = [choose_array(chance, child, sum(lengths)) for child in fields]
    maker = pa.MapArray if is_map else pa.ListArray
    return maker.from_arrays(offsets, *children, type=kind, mask=nulls)


def choose_encodings(chance, schema, options):
    """Each column gets a dictionary, or any other encoding that suits the way it is stored."""
    empty = io.BytesIO()
    pq.write_table(pa.Table.from_batches([], schema), empty, **options)
    chosen = {"use_dictionary": [], "column_encoding": {}, "bloom_filter_options": {}}
    for column in pq.ParquetFile(empty).schema:
        if chance.random() < 0.35:
            chosen["use_dictionary"].append(column.path)
        else:
            chosen["column_encoding"][column.path] = chance.choice(ENCODINGS[column.physical_type])
        if column.physical_type != "BOOLEAN" and chance.random() < 0.3:
            chosen["bloom_filter_options"][column.path] = {"ndv": 500}
    return chosen


def read_back(path, written, options):
    """PyArrow's read. With tiny pages it now and then loses entries of its own lists and maps, and
    then its read of the same rows in ordinary pages stands in."""
    with contextlib.suppress(pa.ArrowInvalid, OSError):
        table = read_with_pyarrow(path)
        if table.num_rows == written.num_rows:
            return table
    twin = io.BytesIO()
    typing = {name: options[name] for name in ("version", "use_deprecated_int96_timestamps")}
    pq.write_table(written, twin, store_schema=False, **typing)
    return read_with_pyarrow(twin)


def assert_filters_find_their_rows(chance, path, schema):
    """Statistics, dictionaries, bloom filters and the page index rule out no row that matches."""
    rows = support.rows("scan", path)
    for field in schema:
        if not rows or pa.types.is_nested(field.type):
            continue
        value = chance.choice(rows)[field.name]
        literal = f"'{value}'" if isinstance(value, str) else json.dumps(value)
        test = {None: "IS NULL", "NaN": "IS NAN"}.get(value, f"= {literal}")
        found = support.rows("scan", path, "--where", f"{field.name} {test}")
        assert found == [row for row in rows if row[field.name] == value], (field, test)


@settings(
    derandomize=True, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(
    seed=st.integers(0, 2**32),
    depth=st.integers(0, 5),
    row_count=st.sampled_from([400, 0, 1, 9, 70, 400, 1500]),
    options=OPTIONS,
)
def test_any_file_of_pyarrows_reads_as_in_pyarrow(
    tmp_path_factory, seed, depth, row_count, options
):
    chance = random.Random(f"{seed} {depth} {options}")
    schema = pa.schema(choose_field(chance, f"c{number}", depth) for number in range(4))
    table = pa.table([choose_array(chance, field, row_count) for field in schema], schema)
    path = tmp_path_factory.mktemp("random") / "file.parquet"
    encodings = choose_encodings(chance, schema, options)
    pq.write_table(table, path, store_schema=False, **options, **encodings)
    assert_reads_as(path, read_back(path, table, options), seed)
    assert_filters_find_their_rows(chance, path, schema)
    path.unlink()


def test_pages_of_many_zstd_blocks_are_fetched_from_side_by_side(tmp_path):
    """A fetch stops decompressing at its row, and the columns take turns at one decompressor."""
    chance = random.Random(1)
    numbers = [chance.getrandbits(40) for _ in range(50_000)]
    table = pa.table({"a": numbers, "b": [hex(number) for number in numbers], "c": numbers[::-1]})
    path = tmp_path / "large.parquet"
    pq.write_table(table, path, compression="zstd", use_dictionary=False, max_rows_per_page=10**6)
    assert_reads_as(path, table)


def test_nesting_goes_as_deep_as_pyarrow_reads(tmp_path):
    values = [1, None, 3]
    for _ in range(20):
        values = [[{"a": value} for value in values], None, [], [None]]
    table = pa.table({"deep": values})
    pq.write_table(table, tmp_path / "deep.parquet", store_schema=False)
    assert_reads_as(tmp_path / "deep.parquet", table)
