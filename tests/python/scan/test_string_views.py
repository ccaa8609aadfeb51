"""Strings as Arrow's views, judged by PyArrow's full validation, Polars and DuckDB."""

import gc
import pickle
import random
import re

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import icepin
import icepin.polars
from support.table_writing import Table, field

ROWS = 3000
ENCODINGS = {
    "dictionary": {},
    "dictionary, then plain": {"dictionary_pagesize_limit": 2000},
    "plain": {"use_dictionary": False},
    "delta": {"use_dictionary": False, "column_encoding": {"text": "DELTA_BYTE_ARRAY"}},
    "lengths": {"use_dictionary": False, "column_encoding": {"text": "DELTA_LENGTH_BYTE_ARRAY"}},
}
PAGES = {"data_page_size": 700, "write_batch_size": 100, "row_group_size": 1100}
FILTERS = {
    None: pc.scalar(True),
    "third != 0": pc.field("third") != 0,
    "id IN (5, 1200, 2999)": pc.field("id").isin([5, 1200, 2999]),
    "id BETWEEN 1000 AND 1500": (pc.field("id") >= 1000) & (pc.field("id") <= 1500),
    "text >= 'b'": pc.field("text") >= "b",
    "id < 0": pc.field("id") < 0,
}


def schema_of(text, blob):
    return pa.schema(
        {
            "id": pa.int64(),
            "third": pa.int64(),
            "text": text,
            "flag": text,
            "nothing": text,
            "blob": blob,
            "point": pa.struct({"name": text, "x": pa.int64()}),
            "tags": pa.list_(pa.field("element", text)),
            "notes": pa.map_(text, blob),
        }
    )


PLAIN, VIEWS = schema_of(pa.string(), pa.binary()), schema_of(pa.string_view(), pa.binary_view())


@pytest.fixture(scope="module")
def rows():
    """The strings have every size around the 12 bytes that a view holds by itself."""
    rng = random.Random(1)
    words = ["".join(rng.choices("abcé", k=size)) for size in [*range(40), 70, 300] * 8]

    def maybe(value):
        return None if rng.random() < 0.2 else value

    def row(number):
        few = rng.sample(words, rng.randrange(4))
        return {
            "id": number,
            "third": number % 3,
            "text": maybe(rng.choice(words)),
            "flag": rng.choice(["", "y", "no"]),
            "blob": maybe(rng.randbytes(rng.randrange(20))),
            "point": maybe({"name": maybe(rng.choice(words)), "x": number}),
            "tags": maybe(list(map(maybe, few))),
            "notes": maybe({word: maybe(word.encode()) for word in few}),
        }

    return pa.Table.from_pylist(list(map(row, range(ROWS))), PLAIN)


@pytest.fixture(params=ENCODINGS)
def stored(request, rows, tmp_path):
    pq.write_table(rows, tmp_path / "rows.parquet", **PAGES, **ENCODINGS[request.param])
    return icepin.open(tmp_path / "rows.parquet")


@pytest.fixture
def file(rows, tmp_path):
    pq.write_table(rows, tmp_path / "rows.parquet", **PAGES)
    return icepin.open(tmp_path / "rows.parquet")


def checked(result):
    table = result.to_arrow()
    table.validate(full=True)
    return table


def as_given(result, schema):
    """What the stream gives for a requested schema, without the cast that PyArrow would add."""
    capsule = result.__arrow_c_stream__(schema.__arrow_c_schema__())
    table = pa.RecordBatchReader._import_from_c_capsule(capsule).read_all()
    table.validate(full=True)
    return table


def as_ipc(table):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def test_views_hold_the_rows_in_every_encoding_under_every_filter(stored, rows):
    for where, expression in FILTERS.items():
        found = checked(stored.scan(where=where, string_views=True))
        assert found.schema == VIEWS
        assert found.to_pylist() == rows.filter(expression).to_pylist(), where


def test_polars_and_duckdb_read_the_same_rows(stored, rows):
    assert stored.scan().to_polars().equals(pl.DataFrame(rows))
    assert icepin.polars.scan(stored).collect().equals(pl.DataFrame(rows))
    with duckdb.connect() as connection:
        found = connection.from_arrow(stored.scan(string_views=True)).fetchall()
        assert found == connection.from_arrow(rows).fetchall()


def test_the_default_has_offsets_and_polars_gets_views(file):
    assert checked(file.scan()).schema == PLAIN
    scans = []
    icepin.polars.scan(file, on_scan=scans.append).collect()
    assert [pa.schema(scan.schema) for scan in scans] == [VIEWS]


@pytest.mark.parametrize("string_views", [False, True])
def test_a_requested_schema_chooses_field_by_field(file, rows, string_views):
    mixed = schema_of(pa.string_view(), pa.binary()).set(3, PLAIN.field("flag"))
    result = file.scan(string_views=string_views)
    for schema in (mixed, VIEWS, PLAIN):
        for given in (result, *result.partitions(1)):
            found = as_given(given, schema)
            assert (found.schema, found.to_pylist()) == (schema, rows.to_pylist())
    assert checked(result).schema == (VIEWS if string_views else PLAIN)


def test_the_rest_of_a_requested_schema_is_left_to_the_consumer(file, rows):
    result = file.scan(["id", "text", "flag"])
    wanted = pa.schema({"id": pa.int32(), "text": pa.string_view(), "flag": pa.large_string()})
    assert as_given(result, wanted).schema.types == [pa.int64(), pa.string_view(), pa.string()]
    found = pa.table(result, schema=wanted)
    assert found == rows.select(wanted.names).cast(wanted)
    assert as_given(result, wanted.remove(0)).schema == pa.schema(result.schema)
    with pytest.raises(ValueError, match="PyCapsule"):
        result.__arrow_c_stream__(wanted)


def test_partitions_keep_their_views_through_a_pickle(file, rows):
    parts = [pickle.loads(pickle.dumps(p)) for p in file.scan(string_views=True).partitions(3)]
    found = pa.concat_tables(map(checked, parts))
    assert (found.schema, found.to_pylist()) == (VIEWS, rows.to_pylist())


def test_a_field_may_be_read_beside_its_struct_and_keys_may_repeat(file, rows):
    found = checked(file.scan(["point", "point.name", "_file"], string_views=True))
    assert found.schema.types[1:] == [pa.string_view()] * 2
    assert found["point"].to_pylist() == rows["point"].to_pylist()
    assert found["point.name"].to_pylist() == pc.struct_field(rows["point"], "name").to_pylist()
    keys = [7, 7, 8, 2000]
    found = checked(file.scan(["text", "_key"], keys={"id": keys}, string_views=True))
    assert found["text"].to_pylist() == rows["text"].take(keys).to_pylist()


def test_casts_defaults_and_other_formats_come_as_views(tmp_path):
    number, long = field(1, "id", "long"), "longer than twelve bytes"
    table = Table(tmp_path, number, field(2, "code", "binary"), version=3)
    fixed = pa.field("code", pa.binary(14), metadata={"PARQUET:field_id": "2"})
    members = [{"name": "code", "type": "bytes", "field-id": 2}]
    table.commit(
        table.data(pa.table([[b"fourteen bytes", None]], pa.schema([fixed]))),
        table.avro_data(
            {"type": "record", "name": "r", "fields": members}, [{"code": b"avro" * 4}]
        ),
    )
    added = field(3, "late", "string", initial_default=long), field(4, "absent", "string")
    table.evolve(*table.fields, *added)
    found = checked(icepin.open(table.metadata_path).scan(string_views=True))
    assert found.schema.types[1:] == [pa.binary_view(), pa.string_view(), pa.string_view()]
    assert found["code"].to_pylist() == [b"fourteen bytes", None, b"avro" * 4]
    assert (found["late"].to_pylist(), found["absent"].null_count) == ([long] * 3, 3)

    (tmp_path / "rows.csv").write_text(f"name\nshort\n{long}\n")
    found = checked(icepin.open(tmp_path / "rows.csv").scan(string_views=True))
    assert found["name"].chunk(0) == pa.array(["short", long], pa.string_view())


def secrets(ids):
    return [f"the secret of row {number:05}." for number in ids]


def rows_named_in(table):
    return sorted(set(map(int, re.findall(rb"row (\d{5})\.", as_ipc(table)))))


@pytest.mark.parametrize("use_dictionary", [True, False])
@pytest.mark.parametrize(
    "gone",
    [{17}, set(range(0, ROWS, 2)), set(range(500, 900)), set(range(ROWS)) - {3, 2000}],
    ids=["one", "scattered", "a run", "most"],
)
def test_a_written_batch_has_no_byte_of_a_deleted_or_filtered_row(tmp_path, use_dictionary, gone):
    fields = field(1, "id", "long"), field(2, "secret", "string")
    table, kept = Table(tmp_path, *fields), sorted(set(range(ROWS)) - gone)
    data = table.data(enumerate(secrets(range(ROWS))), options={"use_dictionary": use_dictionary})
    whole = table.commit(data)
    filters = [~icepin.Filter.is_in("id", list(gone)), icepin.Filter.is_in("secret", secrets(kept))]
    results = [icepin.open(table.metadata_path).scan(where=f, string_views=True) for f in filters]
    for deletes in (
        table.position_deletes((data, sorted(gone))),
        table.equality_deletes(fields[1:], zip(secrets(gone))),
    ):
        table.commit(deletes)
        results.append(icepin.open(table.metadata_path).scan(string_views=True))
        table.save(current_snapshot_id=whole)
        table.live = table.live[:1]
    for found in map(checked, results):
        assert found["secret"].to_pylist() == secrets(kept)
        assert rows_named_in(found) == kept


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_nor_of_a_row_past_the_limit(tmp_path, use_dictionary):
    texts = secrets(range(100))
    rows = pa.table({"a": texts, "b": [[{"c": text}, None] for text in texts]})
    pq.write_table(rows, tmp_path / "rows.parquet", use_dictionary=use_dictionary)
    found = checked(icepin.open(tmp_path / "rows.parquet").scan(limit=5, string_views=True))
    assert found.to_pylist() == rows[:5].to_pylist()
    assert rows_named_in(found) == list(range(5))


def test_rows_share_one_copy_of_a_dictionarys_entry(tmp_path):
    texts = pa.array([letter * 1000 for letter in "abc"] * 20_000)
    pq.write_table(pa.table({"text": texts}), tmp_path / "rows.parquet", max_rows_per_page=512)
    found = checked(icepin.open(tmp_path / "rows.parquet").scan(string_views=True))["text"]
    assert found.cast(pa.string()).combine_chunks() == texts
    assert {chunk.buffers()[2].size for chunk in found.chunks} == {3000}


def test_views_outlive_the_scan_the_cache_and_the_context(catalog, catalog_uri):
    rows = pa.table({"id": range(50_000), "secret": secrets(n % 100 for n in range(50_000))})
    catalog.create_table("shop.secrets", rows.schema).append(rows)
    context = icepin.Context(cache_bytes=1 << 20)
    table = icepin.open("shop.secrets", catalog=catalog_uri, context=context)
    table.create_index("by_id", key="id")
    results = [table.lookup({"id": n}, string_views=True) for n in range(0, 50_000, 7001)]
    assert {result.stats.index for result in results} == {"by_id"}
    found = pa.concat_tables(map(checked, results))
    del results, table, context
    gc.collect()
    found.validate(full=True)
    assert found["secret"].type == pa.string_view()
    assert found.to_pylist() == rows.take(list(range(0, 50_000, 7001))).to_pylist()
