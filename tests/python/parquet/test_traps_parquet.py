"""Parquet files that other readers have got wrong, and those that must be refused."""

import datetime as dt
import math
import struct

import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet as pq
import pyarrow.parquet.encryption
import pytest

import support
from support import parquet_forging as forging
from support.parquet_forging import (
    BYTE_ARRAY,
    DOUBLE,
    INT32,
    LIST,
    OPTIONAL,
    REPEATED,
    REQUIRED,
    UTF8,
    Chunk,
    Long,
    doubles,
    forge,
    group,
    ints,
    leaf,
    levels,
    page,
    runs,
    strings,
)
from support.parquet_reading import assert_reads_as, fetch, read_with_pyarrow

TEXT = leaf("x", BYTE_ARRAY, converted=UTF8)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trap.parquet"


def found(path, where=None):
    return [row["x"] for row in support.rows("scan", path, *(["--where", where] if where else []))]


def is_pruned(path, where):
    return support.stats("scan", path, "--where", where)["row_groups_read"] == 0


def one_page(path, element, count, body, statistics, **options):
    chunk = Chunk(count, [page(count, body)], metadata={12: statistics})
    return forge(path, [element], (count, chunk), **options)


def assert_refused(path, *words):
    result = support.run("scan", path, status=1)
    assert result.stdout == ""
    assert all(word in result.stderr for word in (str(path), *words)), result.stderr


def test_int96_timestamps_outside_the_range_of_nanoseconds(path):
    moments = [
        dt.datetime(1, 1, 1, 0, 0, 0, 1),
        dt.datetime(1676, 12, 31, 23, 59, 59, 999999),
        dt.datetime(2263, 1, 1, 12, 0, 0, 500),
        dt.datetime(9999, 12, 31, 23, 59, 59, 999999),
    ]
    table = pa.table({"x": pa.array(moments, pa.timestamp("us"))})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True)
    assert_reads_as(path, table)
    texts = [moment.isoformat() for moment in moments]
    assert found(path, "x < '1677-01-01T00:00:00'") == texts[:2]
    assert found(path, "x > '2262-12-31T00:00:00'") == texts[2:]


def test_the_statistics_of_int96_are_ignored(path):
    noon, next_midnight = struct.pack("<qi", 43200 * 10**9, 2440588), struct.pack("<qi", 0, 2440589)
    element = leaf("x", forging.INT96)
    one_page(path, element, 2, noon + next_midnight, {5: noon, 6: noon}, has_order=True)
    assert found(path, "x = '1970-01-02T00:00:00'") == ["1970-01-02T00:00:00.000000"]


# The examples of LogicalTypes.md, and what each makes of the number n.
@pytest.mark.parametrize(
    ("inside", "element"),
    [
        ([leaf("element", INT32, REPEATED)], lambda n: n),
        ([group("array", REPEATED, 1), leaf("n", INT32)], lambda n: {"n": n}),
        ([group("x_tuple", REPEATED, 1), leaf("n", INT32)], lambda n: {"n": n}),
        (
            [group("pair", REPEATED, 2), leaf("a", INT32), leaf("b", INT32)],
            lambda n: {"a": n, "b": n},
        ),
        ([group("bag", REPEATED, 1), leaf("array_element", INT32)], lambda n: n),
    ],
    ids=["primitive", "array", "tuple", "two fields", "three levels under other names"],
)
def test_two_level_lists(path, inside, element):
    chunk = Chunk(5, [page(5, levels(0, 1, 0, 0, 0) + levels(2, 2, 0, 1, 2) + ints(1, 2, 3))])
    chunks = [chunk for part in inside if 1 in part]
    forge(path, [group("x", OPTIONAL, 1, LIST), *inside], (4, *chunks))
    assert found(path, "x IS NOT NULL") == [[element(1), element(2)], [], [element(3)]]
    assert found(path, "x IS NULL") == [None]
    assert_reads_as(path, read_with_pyarrow(path))


def test_a_two_level_list_of_two_level_lists(path):
    elements = [group("x", REQUIRED, 1, LIST), group("array", REPEATED, 1, LIST)]
    chunk = Chunk(5, [page(5, levels(0, 2, 1, 0, 0) + levels(2, 2, 2, 1, 0) + ints(1, 2, 3))])
    forge(path, [*elements, leaf("array", INT32, REPEATED)], (3, chunk))
    assert found(path, "x IS NOT NULL") == [[[1, 2], [3]], [[]], []]
    assert_reads_as(path, read_with_pyarrow(path))


@pytest.mark.parametrize(
    ("outer", "inner"),
    [(forging.MAP, None), (forging.MAP, forging.MAP_KEY_VALUE), (forging.MAP_KEY_VALUE, None)],
)
def test_a_map_group_not_named_key_value(path, outer, inner):
    elements = [group("x", OPTIONAL, 1, outer), group("map", REPEATED, 2, inner)]
    elements += [leaf("str", BYTE_ARRAY, converted=UTF8), leaf("num", INT32, OPTIONAL)]
    keys = Chunk(4, [page(4, levels(0, 1, 0, 0) + levels(2, 2, 0, 1) + strings(b"a", b"b"))])
    values = Chunk(4, [page(4, levels(0, 1, 0, 0) + levels(3, 2, 0, 1) + ints(7))])
    forge(path, elements, (3, keys, values))
    assert found(path, "x IS NOT NULL") == [{"a": 7, "b": None}, {}]
    kind = pa.map_(pa.string(), pa.int32())
    assert_reads_as(path, pa.table({"x": pa.array([[("a", 7), ("b", None)], None, []], kind)}))


def test_a_row_that_goes_on_over_several_pages(path):
    pages = [
        page(2, levels(0, 0) + levels(1, 1) + ints(1, 2)),
        page(1, levels(1) + levels(1) + ints(3)),
        page(3, levels(1, 0, 0) + levels(1, 0, 1) + ints(4, 5)),
        page(1, levels(1) + levels(1) + ints(6)),
    ]
    forge(path, [leaf("x", INT32, REPEATED)], (4, Chunk(7, pages)), (4, Chunk(7, pages)))
    assert found(path) == [[1], [2, 3, 4], [], [5, 6]] * 2
    for seed in range(4):
        assert_reads_as(path, read_with_pyarrow(path), seed)


def test_data_pages_with_no_values(path):
    empty = page(0, levels() + levels())
    first, second = (page(1, levels(0) + levels(1) + ints(number)) for number in (1, 2))
    forge(path, [leaf("x", INT32, REPEATED)], (2, Chunk(2, [empty, first, empty, second, empty])))
    assert_reads_as(path, pa.table({"x": pa.array([[1], [2]], pa.list_(pa.int32()))}))


def test_levels_in_the_deprecated_bit_packed_encoding(path):
    """Encodings.md packs them from the highest bit down."""
    body = bytes([0b11010000, 0b10000000]) + ints(1, 2, 3, 4)
    stored = page(9, body, level_encoding=forging.BIT_PACKED)
    forge(path, [leaf("x", INT32, OPTIONAL)], (9, Chunk(9, [stored])))
    values = [1, 2, None, 3, None, None, None, None, 4]
    assert_reads_as(path, pa.table({"x": pa.array(values, pa.int32())}))


def test_a_dictionary_page_offset_of_zero(path):
    pages = [page(3, b"\1" + runs([1, 0, 1]), forging.PLAIN_DICTIONARY)]
    metadata = {2: [forging.PLAIN_DICTIONARY, forging.RLE], 11: Long(0)}
    forge(path, [TEXT], (3, Chunk(3, pages, (2, strings(b"a", b"c")), metadata)))
    assert_reads_as(path, pa.table({"x": ["c", "a", "c"]}))
    assert found(path, "x = 'c'") == ["c", "c"]
    assert is_pruned(path, "x = 'b'")


@pytest.mark.parametrize("has_page_counts", [False, True])
def test_a_chunk_that_falls_back_from_its_dictionary_to_plain(path, has_page_counts):
    pages = [page(2, b"\1" + runs([1, 0]), forging.PLAIN_DICTIONARY), page(1, strings(b"b"))]
    counts = [{1: kind, 2: encoding, 3: 1} for kind, encoding in [(2, 0), (0, 2), (0, 0)]]
    metadata = {
        2: [forging.PLAIN_DICTIONARY, forging.PLAIN],
        13: counts if has_page_counts else None,
    }
    forge(path, [TEXT], (3, Chunk(3, pages, (2, strings(b"a", b"c")), metadata)))
    assert_reads_as(path, pa.table({"x": ["c", "a", "b"]}))
    assert found(path, "x = 'b'") == ["b"]


# As signed bytes "é" is the least of the three texts; as signed numbers, 2^32 - 1 is the least.
# Each pair of bounds also looks sound in the right order.
@pytest.mark.parametrize("fields", [(2, 1), (6, 5)], ids=["old fields", "no column order"])
@pytest.mark.parametrize(
    ("element", "body", "bounds", "where", "expected"),
    [
        (TEXT, strings(b"aa", "aé".encode(), b"b"), ("aé".encode(), b"b"), "x = 'aa'", "aa"),
        (
            leaf("x", forging.FIXED, converted=forging.DECIMAL) | {2: 2, 7: 0, 8: 4},
            bytes.fromhex("0001 0080 0100"),
            (b"\0\x80", b"\1\0"),
            "x = 1",
            "1",
        ),
        (
            leaf("x", INT32, converted=forging.UINT_32),
            ints(1, 2, -1),
            (ints(-1), ints(2)),
            "x > 2",
            2**32 - 1,
        ),
    ],
    ids=["string", "decimal", "unsigned"],
)
def test_statistics_that_were_compared_as_signed_are_ignored(
    path, fields, element, body, bounds, where, expected
):
    one_page(path, element, 3, body, dict(zip(fields, bounds, strict=True)))
    assert found(path, where) == [expected]


def test_old_statistics_of_signed_numbers_still_prune(path):
    one_page(path, leaf("x", INT32), 2, ints(-5, 5), {2: ints(-5), 1: ints(5)})
    assert found(path, "x < 0") == [-5]
    assert is_pruned(path, "x > 5")


@pytest.mark.parametrize(
    "annotation", [{6: forging.INTERVAL}, {10: {999: {}}}], ids=["interval", "from the future"]
)
def test_statistics_in_the_order_of_a_type_that_we_do_not_know_are_ignored(path, annotation):
    least, middle, greatest = ints(1, 0, 0), ints(256, 0, 0), ints(258, 0, 0)
    element = leaf("x", forging.FIXED) | {2: 12} | annotation
    one_page(path, element, 3, least + middle + greatest, {6: least, 5: greatest}, has_order=True)
    assert found(path, f"x = '{middle.hex()}'") == [middle.hex()]


def test_nan_among_values_with_equal_bounds(path):
    pq.write_table(pa.table({"x": [1.0, math.nan, 1.0]}), path, write_page_index=True)
    assert found(path, "x IS NAN") == found(path, "x != 1") == ["NaN"]
    assert found(path, "x = 1") == found(path, "x <= 1") == found(path, "x IS NOT NAN") == [1, 1]


@pytest.mark.parametrize("bounds", [(math.nan, math.nan), (math.nan, 1.0), (1.0, math.nan)])
def test_nan_as_a_bound(path, bounds):
    statistics = {6: doubles(bounds[0]), 5: doubles(bounds[1])}
    one_page(path, leaf("x", DOUBLE), 4, doubles(1, math.nan, -7, 7), statistics, has_order=True)
    assert (found(path, "x < 0"), found(path, "x > 1")) == ([-7], [7])


def test_either_zero_as_a_bound(path):
    statistics = {6: doubles(0.0), 5: doubles(-0.0)}
    one_page(path, leaf("x", DOUBLE), 2, doubles(-0.0, 0.0), statistics, has_order=True)
    assert found(path, "x = 0") == found(path, "x >= 0") == found(path, "x <= -0.0") == [0, 0]


def test_truncated_bounds(path):
    statistics = {6: b"app", 5: b"apq", 7: False, 8: False}
    one_page(path, TEXT, 2, strings(b"apple", b"apply"), statistics, has_order=True)
    assert found(path, "x = 'apply'") == found(path, "x > 'apple'") == ["apply"]
    assert found(path, "x LIKE 'appl%'") == found(path, "x != 'app'") == ["apple", "apply"]
    assert found(path, "x IN ('app', 'apq')") == []
    assert is_pruned(path, "x = 'b'")


@pytest.mark.parametrize(
    "statistics",
    [None, {}, {6: ints(4), 5: ints(4)}, {6: ints(4)}, {6: b"", 5: b"\4"}, {3: Long(-1)}],
    ids=["none", "empty", "no null count", "one bound", "short bounds", "negative null count"],
)
def test_missing_statistics(path, statistics):
    element = leaf("x", INT32, OPTIONAL)
    one_page(path, element, 2, levels(1, 0) + ints(4), statistics, has_order=True)
    assert found(path, "x IS NULL") == [None]
    assert found(path, "x = 4") == found(path, "x IS NOT NULL") == [4]


@pytest.mark.parametrize(
    "writer",
    [
        "parquet-cpp version 1.5.1-SNAPSHOT",
        "parquet-cpp-arrow version 5.0.0",
        "Arrow2 - Native Rust implementation of Arrow",
    ],
)
def test_a_null_count_of_zero_from_writers_that_missed_the_nulls_of_dictionary_arrays(path, writer):
    arguments = (path, TEXT | {3: OPTIONAL}, 2, levels(1, 0) + strings(b"a"), {3: Long(0)})
    one_page(*arguments, writer=writer)
    assert (found(path, "x IS NULL"), found(path, "x IS NOT NULL")) == ([None], ["a"])
    one_page(*arguments, writer="parquet-cpp-arrow version 15.0.0")
    assert is_pruned(path, "x IS NULL")


def test_a_page_that_is_called_null_for_want_of_bounds(path):
    pages = [page(1, levels(1) + doubles(number)) for number in (1, 2)]
    index = {1: [False, True], 2: [doubles(1), b""], 3: [doubles(1), b""], 4: 0, 5: [Long(0)] * 2}
    chunk = Chunk(2, pages, first_rows=(0, 1), column_index=index)
    forge(path, [leaf("x", DOUBLE, OPTIONAL)], (2, chunk), has_order=True)
    assert found(path, "x = 2") == [2]


def test_columns_of_one_name_keep_their_own_values(path):
    pq.write_table(pa.table([[1], [2], [3]], ["x", "y", "x"]), path)
    assert support.run("scan", path, "--where", "y = 2").stdout == '{"x":1,"y":2,"x":3}\n'


def test_a_file_with_no_rows(path):
    table = pa.table({"x": pa.array([], pa.string())})
    pq.write_table(table, path)
    assert_reads_as(path, table)
    assert found(path, "x = 'a'") == []


@pytest.mark.parametrize("use_dictionary", [False, True])
def test_a_wrong_page_checksum_is_refused(path, use_dictionary):
    options = {"use_dictionary": use_dictionary, "write_statistics": False, "compression": "none"}
    pq.write_table(pa.table({"x": ["right"]}), path, write_page_checksum=True, **options)
    path.write_bytes(path.read_bytes().replace(b"right", b"wrong"))
    assert_refused(path, "column 'x'", "checksum")


@pytest.mark.parametrize("kept", [0, 3, 4, 100, -9, -1])
def test_a_truncated_file_is_refused(path, kept):
    pq.write_table(pa.table({"x": range(100)}), path)
    path.write_bytes(path.read_bytes()[:kept])
    assert_refused(path, "truncated")


class ClearKeys(pq.encryption.KmsClient):
    def wrap_key(self, key, _master):
        return key.hex()


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_an_encrypted_file_is_refused(path, plaintext_footer):
    settings = pq.encryption.EncryptionConfiguration(
        "footer", column_keys={"column": ["x"]}, plaintext_footer=plaintext_footer
    )
    properties = pq.encryption.CryptoFactory(lambda _: ClearKeys()).file_encryption_properties(
        pq.encryption.KmsConnectionConfig(), settings
    )
    pq.write_table(pa.table({"x": [1]}), path, encryption_properties=properties)
    assert_refused(path, "encryption is not supported")


def test_an_orc_file_is_refused(tmp_path):
    pa.orc.write_table(pa.table({"x": [1]}), tmp_path / "rows.orc")
    assert_refused(tmp_path / "rows.orc", "ORC files are not supported")


def test_lzo_is_refused(path):
    forge(path, [leaf("x", INT32)], (1, Chunk(1, [page(1, ints(1))], metadata={4: forging.LZO})))
    assert_refused(path, "LZO compression is not supported")


def test_a_decimal_of_over_38_digits_is_refused_but_leaves_the_other_columns(path):
    pq.write_table(pa.table({"x": [1], "wide": pa.array([1], pa.decimal256(50, 0))}), path)
    assert_refused(path, "'wide'", "more than 38 digits")
    assert support.rows("scan", path, "--columns", "x") == [{"x": 1}]


def test_a_row_group_that_starts_in_the_middle_of_a_list_is_refused(path):
    whole = Chunk(1, [page(1, levels(0) + levels(1) + ints(1))])
    headless = Chunk(2, [page(2, levels(1, 0) + levels(1, 1) + ints(2, 3))])
    forge(path, [leaf("x", INT32, REPEATED)], (1, whole), (1, headless))
    for access in ("stream", "fetch"):
        assert b"is damaged" in fetch(path, [[(0, 2)]], access).stderr


def test_an_offset_index_that_contradicts_its_pages_is_refused(path):
    chunk = Chunk(4, [page(2, ints(0, 1)), page(2, ints(2, 3))], first_rows=(0, 1))
    forge(path, [leaf("x", INT32)], (4, chunk))
    result = fetch(path, [[(2, 3)]])
    assert (result.stdout, result.returncode) == (b"", 1)
    assert b"offset index" in result.stderr


def test_a_page_that_expands_thousands_of_times_is_read(path):
    table = pa.table({"x": ["a" * 2**21]})
    pq.write_table(table, path, compression="zstd", write_statistics=False, store_schema=False)
    assert path.stat().st_size < 1000
    assert_reads_as(path, table)


def test_an_absurd_fixed_length_is_refused(path):
    one_page(path, leaf("x", forging.FIXED, OPTIONAL) | {2: 2**31 - 1}, 1, levels(0), None)
    assert_refused(path, "column 'x'", "fixed length of over 16 MiB")
