"""PyArrow takes the arrays that the library exports, and the library those that PyArrow exports."""

import datetime as dt
import io
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import c_api

MOMENT = dt.datetime(2026, 1, 31, 12, 30, 5)
TEXTS = ["", "short", "é" * 6, "longer than a view holds inline"]
LISTS = [[1, None, 3], [], [4]]
POINT = pa.struct([pa.field("x", pa.int32(), nullable=False), ("tags", pa.list_(pa.string()))])

# The types that cross as they are, each with some values.
KEPT = [
    (pa.null(), [None]),
    (pa.bool_(), [True, False, True]),
    (pa.int8(), [-128, 127]),
    (pa.int16(), [-(2**15), 7]),
    (pa.int32(), [-(2**31), 7]),
    (pa.int64(), [-(2**63), 7]),
    (pa.uint8(), [255, 0]),
    (pa.uint16(), [2**16 - 1, 0]),
    (pa.uint32(), [2**32 - 1, 0]),
    (pa.uint64(), [2**64 - 1, 0]),
    (pa.float16(), [1.5, -2.0]),
    (pa.float32(), [1.5, float("inf")]),
    (pa.float64(), [0.1, -1e300]),
    (pa.decimal128(9, 2), [Decimal("14.20"), Decimal("-0.01")]),
    (pa.decimal128(38, 0), [Decimal(1 - 10**38)]),
    (pa.date32(), [MOMENT.date()]),
    (pa.time64("us"), [MOMENT.time()]),
    (pa.time64("ns"), [MOMENT.time()]),
    (pa.timestamp("ms"), [MOMENT]),
    (pa.timestamp("us", "UTC"), [MOMENT]),
    (pa.timestamp("ns"), [MOMENT]),
    (pa.string(), TEXTS),
    (pa.binary(), [b"", b"\x00\xff"]),
    (pa.binary(3), [b"abc", b"\x00\x01\x02"]),
    (pa.uuid(), [uuid.UUID(int=2**127 + 5).bytes]),
    (pa.list_(pa.int64()), LISTS),
    (pa.list_(pa.list_(pa.bool_())), [[[True], None, []], []]),
    (pa.map_(pa.string(), pa.int32()), [[("a", 1), ("b", None)], []]),
    (POINT, [{"x": 1, "tags": ["a", None]}, {"x": 2, "tags": None}]),
    (pa.list_(POINT), [[{"x": 1, "tags": []}, None]]),
]

# Those that become another on the way in.
CONVERTED = [
    (pa.large_string(), pa.string(), TEXTS),
    (pa.string_view(), pa.string(), TEXTS),
    (pa.large_binary(), pa.binary(), [text.encode() for text in TEXTS]),
    (pa.binary_view(), pa.binary(), [text.encode() for text in TEXTS]),
    (pa.dictionary(pa.int8(), pa.string()), pa.string(), TEXTS),
    (pa.dictionary(pa.uint64(), pa.int64()), pa.int64(), [5, -5]),
    (pa.large_list(pa.int64()), pa.list_(pa.int64()), LISTS),
    (pa.list_view(pa.int64()), pa.list_(pa.int64()), LISTS),
    (pa.large_list_view(pa.int64()), pa.list_(pa.int64()), LISTS),
    (pa.list_(pa.int64(), 2), pa.list_(pa.int64()), [[1, 2], [None, 4]]),
    (pa.date64(), pa.date32(), [MOMENT.date(), dt.date(1900, 1, 1)]),
    (pa.time32("s"), pa.time64("us"), [MOMENT.time()]),
    (pa.time32("ms"), pa.time64("us"), [dt.time(23, 59, 59, 999000)]),
    (pa.timestamp("s"), pa.timestamp("ms"), [MOMENT, dt.datetime(1900, 1, 1)]),
    (pa.timestamp("us", "Asia/Tokyo"), pa.timestamp("us", "UTC"), [10**15]),
    (pa.decimal32(9, 2), pa.decimal128(9, 2), [Decimal("-14.20")]),
    (pa.decimal64(18, 2), pa.decimal128(18, 2), [Decimal("-14.20")]),
    (pa.decimal256(38, 2), pa.decimal128(38, 2), [Decimal("-14.20"), Decimal(10**35)]),
]


def table_of(kind, values, nulls=True):
    """Enough rows for several words of a bitmap."""
    return pa.table({"v": pa.array([*values, *[None] * nulls, *values] * 50, kind)})


def imported(table):
    return pq.read_table(io.BytesIO(c_api.output(table, "parquet")))


def exported(table, tmp_path):
    pq.write_table(table, tmp_path / "rows.parquet", row_group_size=70)
    result = c_api.scan(tmp_path / "rows.parquet").read_all()
    result.validate(full=True)
    return result


@pytest.mark.parametrize("nulls", [True, False])
@pytest.mark.parametrize(("kind", "values"), KEPT, ids=[str(case[0]) for case in KEPT])
def test_export(kind, values, nulls, tmp_path):
    table = table_of(kind, values, nulls)
    result = exported(table, tmp_path)
    assert result.equals(table)
    pq.write_table(result, io.BytesIO())  # This refuses nulls in a required field.


def test_field_ids_and_requiredness_cross_both_ways(tmp_path):
    def field(name, kind, number, nullable=True):
        return pa.field(name, kind, nullable, {"PARQUET:field_id": str(number)})

    inner = field("x", pa.int32(), 2147483646, nullable=False)
    table = pa.table([[{"x": 1}, None]], pa.schema([field("point", pa.struct([inner]), 0)]))
    for result in (exported(table, tmp_path), imported(table)):
        assert result.schema.field(0).equals(table.schema.field(0), check_metadata=True)
        assert result.to_pylist() == table.to_pylist()


@pytest.mark.parametrize(
    ("kind", "ours", "values"),
    [(kind, kind, values) for kind, values in KEPT] + CONVERTED,
    ids=[str(case[0]) for case in KEPT + CONVERTED],
)
def test_import(kind, ours, values):
    def sliced(table):
        return pa.concat_tables([table.slice(11, 97), table.slice(0, 0), table.slice(3, 2)])

    assert imported(sliced(table_of(kind, values))).equals(sliced(table_of(ours, values)))


def test_what_lies_under_a_null_is_not_taken():
    mask = pa.array([False, True, False])
    hidden = pa.array([1, 2**62, 3], pa.timestamp("s"))
    structs = pa.StructArray.from_arrays([hidden], ["t"], mask=mask)
    lists = pa.ListArray.from_arrays([0, 1, 2, 3], hidden, mask=mask)
    table = pa.table({"s": structs, "l": lists})
    assert imported(table).to_pylist() == table.to_pylist()


def test_list_views_may_overlap_and_go_backwards():
    views = pa.ListViewArray.from_arrays([2, 0, 1, 3], [2, 3, 1, 0], pa.array([1, 2, 3, 4]))
    assert imported(pa.table({"v": views}))["v"].to_pylist() == [[3, 4], [1, 2, 3], [2], []]


def test_a_dictionary_may_hold_nulls_and_nested_values():
    column = pa.DictionaryArray.from_arrays([1, 0, None, 1], pa.array([None, [1, 2]]))
    assert imported(pa.table({"v": column}))["v"].to_pylist() == [[1, 2], None, None, [1, 2]]


@pytest.mark.parametrize(
    ("column", "words"),
    [
        (pa.array([1], pa.duration("s")), "column 'v': the Arrow type 'tDs' .duration."),
        (pa.array([(1, 2, 3)], pa.month_day_nano_interval()), "interval"),
        (pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])]), "union"),
        (pa.RunEndEncodedArray.from_arrays([1], [1]), "run-end"),
        (pa.array([1], pa.decimal256(39, 0)), "over 38 digits"),
        (pa.array([100], pa.decimal128(5, -2)), "negative scale"),
        (pa.array([2**62], pa.timestamp("s")), "timestamp_ms cannot hold"),
        (pa.array([1]).view(pa.date64()), "date cannot hold"),
        (pa.DictionaryArray.from_arrays([1], ["a"], safe=False), "past its end"),
        (pa.DictionaryArray.from_arrays([-1], ["a"], safe=False), "past its end"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_the_rest_is_refused_by_name(column, words):
    with pytest.raises(c_api.LibraryError, match=words):
        imported(pa.table({"v": column}))


def test_the_failure_of_a_foreign_stream_is_passed_on():
    def batches():
        yield pa.record_batch({"v": [1]})
        raise ValueError("the source ran dry")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"v": pa.int64()}), batches())
    with pytest.raises(c_api.LibraryError, match="the source ran dry"):
        c_api.output(reader, "jsonl")
