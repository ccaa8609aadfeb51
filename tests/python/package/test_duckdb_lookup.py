"""A lateral join into a lookup gives the rows of DuckDB's own join with its copy of the table."""

import decimal
import gc
import math
import random
import threading

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
from icepin.duckdb import register_lookup
from support import slow
from support.indexing import Subject, numbered
from support.random_filters import ALL_TYPES, ICEBERG_TYPES, columns_of, rows_of

THREADS = 4
REFUSAL = "several of its values may equal this key"


@pytest.fixture
def connection():
    with duckdb.connect(config={"threads": THREADS}) as made:
        made.execute("SET TimeZone = 'America/New_York'")
        yield made


def quote(name):
    return '"' + name.replace('"', '""') + '"'


def stored(catalog, *parts):
    subject = Subject.of(catalog, *parts)
    return icepin.open(subject.source, catalog=subject.catalog_uri)


def plain(tmp_path, rows):
    pq.write_table(rows, tmp_path / "rows.parquet")
    return icepin.open(str(tmp_path / "rows.parquet"))


def copy(connection, name, rows):
    connection.execute(f"DROP TABLE IF EXISTS {name}")
    connection.from_arrow(rows).create(name)


def result(connection, query):
    """Names, types and rows. Text shows nanoseconds, and tells the zeros apart."""
    found = connection.sql(query)
    rows = connection.sql(f"SELECT COLUMNS(*)::VARCHAR FROM ({query})").fetchall()
    return found.columns, found.types, sorted(rows, key=repr)


def check(connection, pairs, *, name="found", selected="o.*", keys="keys"):
    """`pairs` has an expression on the keys for each key column. Returns the inner join's size."""
    lookup = f"{quote(name)}({', '.join(pairs.values())})"
    equal = " AND ".join(f"o.{column} = {key}" for column, key in pairs.items())
    for join in ("LEFT JOIN", "JOIN"):
        wanted = result(connection, f"SELECT k, {selected} FROM {keys} k {join} copy o ON {equal}")
        ours = f"SELECT k, o.* FROM {keys} k {join} LATERAL {lookup} o ON true"
        assert result(connection, ours) == wanted, ours
    assert result(connection, f"SELECT k, o.* FROM {keys} k, {lookup} o") == wanted
    return len(wanted[2])


def ids(connection, query):
    return sorted(number for (number,) in connection.sql(f"SELECT id FROM {query}").fetchall())


def sample(rng, kinds):
    columns = columns_of(rng, kinds, 8)
    for column in columns:
        if pa.types.is_floating(column.kind):
            column.values += [math.nan, math.nan, -math.nan, -math.nan, 0.0, 0.0, -0.0, -0.0]
    return columns, [rows_of(rng, columns, 30, first) for first in (0, 30, 60)]


def check_random_keys(connection, rng, table, columns, prepare):
    """Each column is the key by itself, and then with others. Half of the values have no row."""
    copy(connection, "copy", table.scan(no_index=True).to_arrow())
    held = connection.sql("FROM copy USING SAMPLE 20 (reservoir, 1)").to_arrow_table()
    found = 0
    for key in [[each] for each in columns] + [rng.sample(columns, n) for n in (2, 2, 2, 3, 3)]:
        names = [column.name for column in key]
        drawn = [pa.array(rng.choices([None, *each.values], k=30), each.kind) for each in key]
        copy(connection, "keys", pa.table(drawn, [f"k{n}" for n in range(len(key))]))
        connection.from_arrow(held).project(", ".join(names)).insert_into("keys")
        register_lookup(connection, "found", table, names, **prepare(names))
        found += check(connection, {name: f"k.k{n}" for n, name in enumerate(names)})
    assert found > 1000


@pytest.mark.parametrize("seed", [0, *map(slow, range(1, 6))])
def test_random_keys_with_a_current_a_stale_or_no_index(connection, catalog, seed):
    rng = random.Random(seed)
    columns, parts = sample(rng, ICEBERG_TYPES)
    table = stored(catalog, *parts[:2])
    old = icepin.open("shop.things", catalog=catalog.properties["uri"])
    table.append(parts[2])
    table.delete("id >= 20 AND id < 25")

    def prepare(names):
        name = "-".join(names).replace(".", "_")
        if indexed := rng.choice([table, old, None]):
            indexed.create_index(name, names, if_not_exists=True)
        return {"index": name} if indexed else {}

    check_random_keys(connection, rng, table, columns, prepare)


@pytest.mark.parametrize("setting", ["threads = 2", slow("arrow_lossless_conversion = true")])
def test_random_keys_of_the_types_of_plain_files(connection, tmp_path, setting):
    rng = random.Random(7)
    connection.execute(f"SET {setting}")
    columns, parts = sample(rng, [kind for kind in ALL_TYPES if kind != pa.float16()])
    check_random_keys(
        connection, rng, plain(tmp_path, pa.concat_tables(parts)), columns, lambda _: {}
    )


NUMBERS = """-129 -1 0 0.1 0.105 1 1.4 1.5 2 255 16777216 16777217 2147483648 9007199254740992
    9007199254740993 9223372036854775807 9223372036854775808 1e30 1e300 nan inf"""
TIMES = ["2024-03-10", "2024-03-10 02:30:00", "2024-03-10 03:30:00", "infinity"]
TIMES += [f"2024-03-10 00:00:00.{'1':0>{digits}}" for digits in (3, 6, 9)]
FAMILIES = {
    "numbers": (
        NUMBERS.split(),
        "BOOLEAN TINYINT INTEGER BIGINT UBIGINT FLOAT DOUBLE DECIMAL(9,2) DECIMAL(38,10)",
        "HUGEINT DECIMAL(18,3) DECIMAL(38,20) VARCHAR",
    ),
    "times": (TIMES, "DATE TIMESTAMP TIMESTAMP_MS TIMESTAMP_NS TIMESTAMPTZ", "TIMESTAMP_S VARCHAR"),
    "clocks": (["00:00:00", "12:00:00.000001", "12:00:00.000001001"], "TIME TIME_NS", "TIMETZ"),
    "text": (
        ["1", "01", "", *(f"{'0' * 31}{digit}" for digit in "aA")],
        "VARCHAR BLOB UUID",
        "INTEGER ENUM('1','x')",
    ),
}


def is_ambiguous(column, key, value):
    """Whether the manual says that such a key is refused."""
    if column == "VARCHAR":
        return key != column and "ENUM" not in key
    if key in ("FLOAT", "DOUBLE") and ("INT" in column or "DECIMAL" in column):
        least = 2 ** (24 if key == "FLOAT" else 53) * {"2)": 1e-3, "0)": 1e-11}.get(column[-2:], 1)
        return abs(float(value)) >= least
    return key.endswith("TZ") and not column.endswith("TZ")


@pytest.mark.parametrize(
    ("family", "column"),
    [(name, column) for name, (_, kinds, _) in FAMILIES.items() for column in kinds.split()],
)
def test_keys_of_another_type_find_the_rows_of_the_join(connection, tmp_path, family, column):
    values, kinds, others = FAMILIES[family]
    connection.execute("SET arrow_lossless_conversion = true")
    copy(connection, "texts", pa.table({"text": values}))
    connection.execute(f"CREATE TABLE copy AS SELECT TRY_CAST(text AS {column}) AS id FROM texts")
    connection.execute(f"COPY copy TO '{tmp_path}/rows.parquet'")
    table = icepin.open(str(tmp_path / "rows.parquet"))
    copy(connection, "copy", table.scan().to_arrow())
    register_lookup(connection, "found", table, "id")
    compared = 0
    for key in f"{kinds} {others}".split():
        clear = [value for value in values if not is_ambiguous(column, key, value)]
        for chosen in [clear, *([value] for value in values if value not in clear)]:
            keys = f"(SELECT TRY_CAST(text AS {key}) AS id FROM texts WHERE text IN {chosen})"
            try:
                wanted = result(
                    connection, f"SELECT k.id, o.id FROM {keys} k JOIN copy o USING (id)"
                )
            except (duckdb.BinderException, duckdb.ConversionException):
                continue
            try:
                ours = result(connection, f"SELECT k.id, o.id FROM {keys} k, found(k.id) o")
            except duckdb.InvalidInputException as error:
                ours = wanted if chosen is not clear and REFUSAL in str(error) else error
            assert ours == wanted, (key, chosen)
            compared += len(wanted[2])
    assert compared >= 3


@pytest.mark.parametrize(
    ("column", "key"),
    [
        (pa.array(["01"]), "1"),
        (pa.array([2**53 + 1]), "9007199254740992::DOUBLE"),
        (pa.array([decimal.Decimal("0.1000000001")]), "0.1::FLOAT"),
    ],
)
def test_a_key_that_several_values_equal_is_refused(connection, tmp_path, column, key):
    rows = pa.table({"it's": column})
    assert len(connection.from_arrow(rows).filter(f'"it\'s" = {key}')) == 1
    register_lookup(connection, "found", plain(tmp_path, rows), "it's")
    with pytest.raises(duckdb.InvalidInputException, match=f"column 'it's' is .*{REFUSAL}"):
        connection.sql(f"FROM found({key})").fetchall()


def test_constants_and_other_arguments(connection, catalog):
    register_lookup(connection, "found", stored(catalog, numbered([0, 1, 2, 2, None])), "id")
    for argument, wanted in {
        "2": [2, 2],
        "'2'": [2, 2],
        "2.0": [2, 2],
        "1.5": [],
        "3": [],
        "NULL": [],
        "1e300": [],
        "18446744073709551617": [],
        "(SELECT max(range) FROM range(2))": [1],
    }.items():
        assert ids(connection, f"found({argument})") == wanted, argument
    assert connection.execute("SELECT note FROM found(?)", [1]).fetchall() == [("note 1",)]
    assert len(ids(connection, "range(100) r, found((random() < 0.5 + 0 * r.range)::INT)")) == 100
    assert ids(connection, "range(0) r, found(r.range)") == []
    assert ids(connection, "(SELECT 1 AS found, 1 AS c0), found(found + c0)") == [2, 2]


def test_keys_that_only_duckdb_can_hold(connection, tmp_path):
    rows = {"id": [1], "f": pa.array([b"abc"], pa.binary(3))}
    table = plain(tmp_path, pa.table(rows | {"t": pa.array([0], pa.timestamp("ms", "UTC"))}))
    register_lookup(connection, "found", table, ["f", "t"])
    for fixed, micros, wanted in [("abc", 0, [1]), ("ab", 0, []), ("abc", 1, [])]:
        assert ids(connection, f"found('{fixed}', make_timestamptz({micros}))") == wanted
    assert ids(connection, "found('abc', 'infinity')") == []
    assert ids(connection, "found(NULL, NULL)") == []


def test_nested_columns(connection, catalog):
    point = pa.struct({"x y": pa.int32(), 'a"b': pa.list_(pa.string())})
    rows = pa.table(
        {
            "id": [3, 1, 2, 1],
            "point": pa.array([(1, ["a", None]), None, (None, None), (2, [])], point),
            "path": pa.array([[(1, []), None], [], None, [(2, ["b"])]], pa.list_(point)),
            "tags": pa.array(
                [{"a": [1.5], "b": None}, None, {}, {"c": []}],
                pa.map_(pa.string(), pa.list_(pa.float64())),
            ),
        }
    )
    table = stored(catalog, rows.slice(0, 0))
    table.append(pa.concat_tables([rows, rows]))
    table.create_index("by_id", "id")
    register_lookup(connection, "found", table, "id", index="by_id")
    copy(connection, "copy", pa.concat_tables([rows, rows]))
    assert check(connection, {"id": "k.range % 5"}, keys="range(10)") == 16
    assert check(connection, {"id": "k.range + 4"}, keys="range(10)") == 0


def test_names_stay_text(connection, tmp_path):
    names = [
        'a"b',
        "it's",
        "x); DROP TABLE copy; --",
        "select",
        "_key",
        "a.b",
        "é 😀",
        "found",
        "c0",
    ]
    rows = pa.table([[n, n + 1, n] for n in range(len(names))], names)
    table, name = plain(tmp_path, rows), 'the "rows"; of.it\'s'
    copy(connection, "copy", rows)
    for key in names:
        register_lookup(connection, name, table, quote(key))
        assert check(connection, {quote(key): "k.range"}, name=name, keys="range(11)") == 3


def test_a_field_of_a_struct_is_not_the_column_of_the_same_name(connection, tmp_path):
    table = plain(tmp_path, pa.table({"s.x": [5, 1], "s": [{"x": 1}, {"x": 5}]}))
    register_lookup(connection, "found", table, '"s"."x"')
    assert connection.sql("FROM found(1)").fetchall() == [(5, {"x": 1})]


def test_chosen_columns_in_a_covering_index(connection, catalog):
    rows = numbered([*range(50), 7]).append_column("more", [range(51)])
    table, scans = stored(catalog, rows), []
    table.create_index("by_id", "id", include="note")
    copy(connection, "copy", rows)
    for columns, selected in [("NOTE", "note"), (["note", "ID"], "note, id")]:
        register_lookup(connection, "found", table, "Id", columns, on_scan=scans.append)
        assert check(connection, {"id": "k.range"}, selected=selected, keys="range(5, 9)") == 5
    assert {(scan.stats.index, scan.stats.data_files_read) for scan in scans} == {("by_id", 0)}


def test_threads_call_at_once(connection, catalog):
    table = stored(catalog, numbered(range(0, 3000, 2)), numbered(range(0, 3000, 3)))
    table.create_index("by_id", "id")
    copy(connection, "copy", table.scan().to_arrow())
    connection.execute("CREATE TABLE keys AS SELECT range % 4000 AS id FROM range(250_000)")
    first, second, lock = set(), threading.Event(), threading.Lock()

    def wait_for_another(_):
        with lock:
            first.add(threading.get_ident())
            if len(first) > 1:
                second.set()
        assert second.wait(30)

    register_lookup(connection, "found", table, "id", index="by_id", on_scan=wait_for_another)
    summary = "SELECT count(*), sum(hash(k.rowid, o.note)) FROM keys k"
    wanted = connection.sql(f"{summary} JOIN copy o USING (id)").fetchall()
    assert connection.sql(f"{summary}, found(k.id) o").fetchall() == wanted


def test_a_key_with_very_many_rows_is_not_read_again_for_its_repeats(connection, catalog):
    table, scans = stored(catalog, pa.table({"id": [1] * 200_000, "n": range(200_000)})), []
    table.create_index("by_id", "id")
    register_lookup(connection, "found", table, "id", on_scan=scans.append)
    query = "SELECT count(*), sum(n) FROM range(100) r, found(r.range % 2)"
    assert connection.sql(query).fetchall() == [(50 * 200_000, 50 * sum(range(200_000)))]
    assert 0 < sum(scan.stats.rows for scan in scans) <= THREADS * 200_000


def test_it_keeps_its_snapshot_until_it_is_registered_again(connection, catalog):
    table = stored(catalog, numbered([1, 2]))
    table.create_index("by_id", "id")
    register_lookup(connection, "found", table, "id")
    connection.execute("PREPARE notes AS SELECT note FROM found(?) ORDER BY note")
    table.upsert(pa.table({"id": [1], "note": ["new"]}), "id")
    table.drop_index("by_id")
    assert connection.execute("EXECUTE notes(1)").fetchall() == [("note 1",)]
    register_lookup(connection, "FOUND", table, "id")
    gc.collect()
    assert connection.execute("EXECUTE notes(1)").fetchall() == [("new",)]
    register_lookup(connection, "found", table, ["note", "id"], "id")
    assert connection.sql("FROM found('new', 1)").fetchall() == [(1,)]
    functions = "FROM duckdb_functions() WHERE function_name LIKE 'icepin_lookup%'"
    assert len(connection.sql(functions)) == 1


def test_a_rollback_restores_the_old_lookup(connection, catalog):
    table = stored(catalog, numbered([1, 2]))
    register_lookup(connection, "found", table, "id")
    connection.begin()
    register_lookup(connection, "found", table, "note")
    assert ids(connection, "found('note 2')") == [2]
    connection.rollback()
    gc.collect()
    assert ids(connection, "found(1)") == [1]
    register_lookup(connection, "found", table, "note")
    assert ids(connection, "found('note 2')") == [2]


def test_connections_to_one_database_have_their_own(connection, catalog):
    table = stored(catalog, numbered([1, 2]))
    register_lookup(connection, "found", table, "id")
    with connection.cursor() as other:
        register_lookup(other, "found", table, "note")
        assert ids(other, "found('note 2')") == [2]
    assert ids(connection, "found(1)") == [1]


def test_an_empty_table(connection, catalog):
    table = stored(catalog, numbered([1]).slice(0, 0))
    register_lookup(connection, "found", table, "id")
    assert ids(connection, "range(1) r LEFT JOIN found(r.range) ON true") == [None]


def test_mistakes_are_named_and_leave_the_old_lookup(connection, catalog):
    table = stored(catalog, pa.table({"id": [1], "tags": [["a"]]}))
    register_lookup(connection, "found", table, "id")
    for arguments, words in [
        (["nothing"], "nothing"),
        (["id", ["nothing"]], "nothing"),
        ([[]], "at least one key column"),
        (["tags"], "'tags' cannot be a key"),
    ]:
        with pytest.raises(icepin.Error, match=words):
            register_lookup(connection, "found", table, *arguments)
    with pytest.raises(TypeError, match="no option 'limit'"):
        register_lookup(connection, "found", table, "id", limit=1)
    assert ids(connection, "found(1)") == [1]
    for options, words in [
        ({"index": "by_id"}, "by_id"),
        ({"max_scan_bytes": 1}, "over the limit of 1"),
    ]:
        register_lookup(connection, "found", table, "id", **options)
        with pytest.raises(duckdb.Error, match=words):
            ids(connection, "found(1)")
