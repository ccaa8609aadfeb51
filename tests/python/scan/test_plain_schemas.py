"""Folders of Parquet files whose schemas differ, under each --schema-resolution."""

import datetime as dt
import itertools
import json
import random
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import support
from support import c_api, scanning

UNION = ("--schema-resolution", "union_by_name")
STRICT = ("--schema-resolution", "strict")
NOON = dt.datetime(2026, 1, 31, 12)


def write(folder, *tables, **options):
    """Writes 0.parquet, 1.parquet and so on."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, table in enumerate(tables):
        pq.write_table(pa.table(table), folder / f"{number}.parquet", **options)
    return folder


def read(source, *options):
    output = support.run("scan", source, "--format", "parquet", *options, text=False).stdout
    return pq.read_table(pa.BufferReader(output))


def refusal(source, *options):
    result = support.run("scan", source, *options, status=1)
    assert result.stdout == ""
    return result.stderr


def test_first_file_wins_matches_by_name_and_fills_with_null(tmp_path):
    write(tmp_path, {"a": [1], "b": [2]}, {"b": [4], "a": [3]}, {"b": [6]})
    result = support.run("scan", tmp_path)
    assert result.stdout == '{"a":1,"b":2}\n{"a":3,"b":4}\n{"a":null,"b":6}\n'
    assert result.stderr == ""


def test_first_file_wins_warns_once_of_ignored_columns(tmp_path):
    inner = [{"x": 1, "y": 2}]
    write(tmp_path, {"a": [1], "s": [{"x": 0}]}, *[{"a": [2], "s": inner, "extra": [3]}] * 3)
    result = support.run("scan", tmp_path)
    assert json.loads(result.stdout.splitlines()[1]) == {"a": 2, "s": {"x": 1}}
    (warning,) = result.stderr.splitlines()
    assert all(word in warning for word in ("union_by_name", "'extra'", "'s.y'", "1.parquet"))


def test_first_file_wins_reads_a_narrower_type_and_refuses_a_wider(tmp_path):
    long, short = pa.array([2**40]), pa.array([7], pa.int32())
    assert read(write(tmp_path / "a", {"n": long}, {"n": short}))["n"].to_pylist() == [2**40, 7]
    message = refusal(write(tmp_path / "b", {"n": short}, {"n": long}))
    assert all(word in message for word in ("'n'", "1.parquet", "long", "int", "union_by_name"))


def test_first_file_wins_never_reads_values_as_the_nulls_of_a_first_file(tmp_path):
    assert "'n' is long" in refusal(write(tmp_path, {"n": pa.nulls(1)}, {"n": [1]}))


def test_a_column_is_required_only_if_every_file_requires_it(tmp_path):
    required = pa.schema([pa.field(name, pa.int64(), False) for name in "abc"])
    other = pa.schema([pa.field("a", pa.int64(), False), pa.field("b", pa.int64())])
    write(tmp_path, pa.table([[1], [2], [3]], required), pa.table([[4], [None]], other))
    for options in ((), UNION):
        assert [field.nullable for field in read(tmp_path, *options).schema] == [False, True, True]


def test_strict_accepts_files_that_differ_only_in_what_lists_call_their_elements(tmp_path):
    table = pa.table({"a": [[1]], "m": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int8()))})
    pq.write_table(table, tmp_path / "0.parquet")
    pq.write_table(table, tmp_path / "1.parquet", use_compliant_nested_type=False)
    assert read(tmp_path, *STRICT).to_pylist() == table.to_pylist() * 2


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"a": pa.array([1], pa.int32()), "s": [{"x": "y"}]}, ["'a'", "int", "long"]),
        ({"s": [{"x": "y"}], "a": [1]}, ["'s' (struct)", "'a' (long)"]),
        ({"a": [1]}, ["'s'", "missing"]),
        ({"a": [1], "s": [{"x": "y"}], "z": [1.0]}, ["'z'", "double", "missing"]),
        ({"a": [1], "s": [{"x": b"y"}]}, ["'s.x'", "binary", "string"]),
    ],
)
def test_strict_fails_before_any_row(tmp_path, other, words):
    first = {"a": [1], "s": [{"x": "y"}]}
    message = refusal(write(tmp_path, first, first, other), *STRICT)
    assert all(word in message for word in ["0.parquet", "2.parquet", "union_by_name", *words])


def test_union_has_all_columns_at_any_depth_in_order_of_appearance(tmp_path):
    def table(name, value):
        inner = {name: value}
        pairs = pa.array([[("k", inner)]], pa.map_(pa.string(), pa.struct([(name, pa.int64())])))
        return {name: [value], "s": [inner], "l": [[inner, None]], "m": pairs}

    result = read(write(tmp_path, table("x", 1), table("y", 2)), *UNION)
    assert result.column_names == ["x", "s", "l", "m", "y"]
    assert result.to_pylist() == [
        {**inner, "s": inner, "l": [inner, None], "m": [("k", inner)]}
        for inner in ({"x": 1, "y": None}, {"x": None, "y": 2})
    ]


WIDENINGS = [
    ([(pa.int8(), -128), (pa.int16(), 300), (pa.int64(), 2**62)], pa.int64()),
    ([(pa.uint8(), 255), (pa.int8(), -1)], pa.int16()),
    ([(pa.uint32(), 2**32 - 1), (pa.int32(), -1)], pa.int64()),
    ([(pa.uint16(), 9), (pa.uint64(), 2**64 - 1)], pa.uint64()),
    ([(pa.int32(), 2**31 - 1), (pa.float64(), 0.1)], pa.float64()),
    ([(pa.int32(), 2**31 - 1), (pa.float32(), 0.5)], pa.float64()),
    ([(pa.int32(), -1), (pa.uint32(), 2**32 - 1), (pa.float64(), 0.1)], pa.float64()),
    ([(pa.float16(), 0.25), (pa.float32(), 2.5)], pa.float32()),
    ([(pa.float32(), 2.5), (pa.float64(), 0.1)], pa.float64()),
    ([(pa.timestamp(unit), NOON) for unit in ("ms", "us", "ns")], pa.timestamp("ns")),
    ([(pa.time64("us"), NOON.time()), (pa.time64("ns"), NOON.time())], pa.time64("ns")),
    (
        [(pa.decimal128(9, 1), Decimal("12345678.5")), (pa.decimal128(5, 4), Decimal("-1.2345"))],
        pa.decimal128(12, 4),
    ),
    ([(pa.null(), None), (pa.string(), "a")], pa.string()),
    ([(pa.null(), None), (pa.list_(pa.int8()), [1]), (pa.list_(pa.int64()), [2**40])], None),
]


@pytest.mark.parametrize(("columns", "widest"), WIDENINGS, ids=str)
def test_union_widens_alike_in_every_order(tmp_path, columns, widest):
    widest = widest or columns[-1][0]
    for number, order in enumerate(itertools.permutations(columns)):
        arrays = [pa.array([value, None], kind) for kind, value in order]
        result = read(write(tmp_path / str(number), *({"c": a} for a in arrays)), *UNION)["c"]
        assert result.type == widest
        assert result.to_pylist() == [v for _, value in order for v in (value, None)]


@pytest.mark.parametrize(
    ("types", "names"),
    [
        ([pa.int64(), pa.float64(), pa.int32()], ["long", "double"]),
        ([pa.uint64(), pa.int8()], ["uint64", "int8"]),
        ([pa.decimal128(38, 0), pa.decimal128(3, 2)], ["decimal(38,0)", "decimal(3,2)"]),
        ([pa.timestamp("us"), pa.timestamp("us", "UTC")], ["timestamp ", "timestamptz"]),
        ([pa.string(), pa.int64()], ["string", "long"]),
        ([pa.date32(), pa.timestamp("us")], ["date", "timestamp"]),
        ([pa.list_(pa.int8()), pa.struct([("a", pa.int8())])], ["list", "struct"]),
    ],
    ids=str,
)
def test_union_refuses_a_loss_in_every_order(tmp_path, types, names):
    for number, order in enumerate(itertools.permutations(types)):
        folder = write(tmp_path / str(number), *({"c": pa.nulls(1, kind)} for kind in order))
        message = refusal(folder, *UNION)
        assert all(word in message for word in ["'c'", ".parquet", *names])


def test_a_value_that_overflows_the_finer_timestamp_is_an_error(tmp_path):
    far = pa.array([dt.datetime(9999, 1, 1)], pa.timestamp("ms"))
    write(tmp_path, {"t": pa.array([NOON], pa.timestamp("ns"))}, {"t": far})
    for where in ((), ("--where", "t > '2026-06-01'")):
        message = support.run("scan", tmp_path, *UNION, *where, status=1).stderr
        assert all(word in message for word in ("1.parquet", "'t'", "does not fit"))


def test_a_failure_halfway_leaves_no_output_file(tmp_path):
    far = pa.array([dt.datetime(9999, 1, 1)], pa.timestamp("ms"))
    folder = write(tmp_path / "in", {"t": pa.array([NOON], pa.timestamp("ns"))}, {"t": far})
    support.run("scan", folder, *UNION, "-o", tmp_path / "out.parquet", status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_files_without_rows_count_for_the_schema(tmp_path):
    empty = {"a": pa.array([], pa.int64()), "b": pa.array([], pa.string())}
    write(tmp_path, empty, {"a": pa.array([1], pa.int8())}, empty)
    for options in ((), UNION):
        assert support.rows("scan", tmp_path, *options) == [{"a": 1, "b": None}]
    assert "1.parquet" in refusal(tmp_path, *STRICT)
    assert read(write(tmp_path / "none", empty, empty)).equals(pa.table(empty))


def test_columns_of_one_name_are_refused_only_where_they_must_be_matched(tmp_path):
    twice = pa.table([[1], [2]], names=["a", "a"])
    assert support.run("scan", write(tmp_path, twice)).stdout == '{"a":1,"a":2}\n'
    assert "two columns named 'a'" in refusal(write(tmp_path, twice, {"a": [3]}))


def test_filters_pruning_and_counts_work_through_the_mapping(tmp_path):
    write(
        tmp_path,
        {"n": pa.array([1, 2], pa.int8()), "only": ["x", "y"]},
        {"z": [0, 0], "n": pa.array([100_000, 100_001], pa.int32())},
        {"n": [2.5, 3.5]},
    )

    def found(where):
        arguments = ("scan", tmp_path, *UNION, "--where", where)
        rows = [row["n"] for row in support.rows(*arguments)]
        assert support.run(*arguments, "--count").stdout == f"{len(rows)}\n"
        return rows, support.stats(*arguments)["data_files_read"]

    assert found("n = 100001") == ([100_001], 1)
    assert found("n BETWEEN 1.5 AND 3") == ([2, 2.5], 2)
    assert found("only = 'y'") == ([2], 1)
    assert found("only IS NULL") == ([100_000, 100_001, 2.5, 3.5], 2)
    assert support.stats("scan", tmp_path, *UNION, "--count")["data_files_read"] == 0
    assert support.rows("lookup", tmp_path, "n=2", *UNION) == [{"n": 2, "only": "y", "z": None}]


def test_table_show_gives_the_merged_schema_and_what_differs(tmp_path):
    shape = {"x": pa.string(), "y": pa.list_(pa.int64())}
    write(
        tmp_path,
        {"n": [5, None], "s": [{"x": "b"}, {"x": "a"}]},
        {"s": [{"x": "c", "y": [1]}], "n": pa.array([-3], pa.int32())},
        {"n": [9], "s": pa.array([{"x": None, "y": [2]}], pa.struct(shape))},
    )
    shown = json.loads(support.run("table", "show", tmp_path, *UNION, "--format=json").stdout)
    assert (shown["rows"], shown["data-files"], shown["metadata-location"]) == (4, 3, None)
    facts = ("name", "type", "lower-bound", "upper-bound", "null-count")
    assert [tuple(column[fact] for fact in facts) for column in shown["columns"]] == [
        ("n", "long", "-3", "9", 1),
        ("s", "struct<x: string, y: list<long>>", None, None, None),
        ("s.x", "string", "a", "c", 1),
        ("s.y", "list<long>", None, None, None),
    ]
    assert shown["differing-files"] == [
        {"path": f"{tmp_path}/0.parquet", "difference": "lacks s.y"},
        {
            "path": f"{tmp_path}/1.parquet",
            "difference": "has n as int; has another order in its columns",
        },
    ]
    text = support.run("table", "show", tmp_path, *UNION).stdout
    assert "2 of 3 files differ" in text
    assert ["n", "long", "1", "-3", "9"] in [line.split() for line in text.splitlines()]


def test_table_show_describes_an_iceberg_table(catalog, catalog_uri):
    table = catalog.create_table("shop.orders", pa.schema([("id", pa.int64())]))
    table.append(pa.table({"id": [4, None]}))
    table.append(pa.table({"id": [9]}))
    arguments = ("table", "show", "shop.orders", "--catalog", catalog_uri, "--format", "json")
    shown = json.loads(support.run(*arguments).stdout)
    assert shown["metadata-location"] == table.metadata_location
    assert (shown["snapshot-id"], shown["rows"]) == (table.current_snapshot().snapshot_id, 3)
    (column,) = shown["columns"]
    assert (column["lower-bound"], column["upper-bound"], column["null-count"]) == ("4", "9", 1)


def test_a_partition_names_its_casts_and_shares_a_mapping_among_like_files(tmp_path):
    old = {
        "i": pa.array([1], pa.int32()),
        "n": pa.array([2], pa.int32()),
        "f": pa.array([0.5], pa.float32()),
        "t": pa.array([NOON], pa.timestamp("ms")),
        "d": pa.array([Decimal("1.5")], pa.decimal128(2, 1)),
        "l": pa.array([[{"x": 3}]], pa.list_(pa.struct([("x", pa.int8())]))),
    }
    new = {"i": [4], "n": [5.0], "f": [6.0], "t": [NOON], "d": [Decimal("7.25")]}
    write(tmp_path / "year=2026", old, new | {"l": [[{"x": 8, "y": "z"}]]}, old)
    with (
        scanning.open_table(tmp_path, schema_resolution=2) as files,
        scanning.scan(files, "i > 0", partitions=1) as scan,
        scanning.another_process() as process,
    ):
        assert scan.partitions_in(process) == [scan.rows()]
        text = scan.json(0)
    partition = json.loads(text)
    assert [task["mapping"] for task in partition["tasks"]] == [0, 1, 0]
    assert partition["mappings"][0] == [
        {"column": "i", "stored": "int", "cast": "widen-integer"},
        {"column": "n", "stored": "int", "cast": "integer-to-double"},
        {"column": "f", "stored": "float", "cast": "widen-float"},
        {"column": "t", "stored": "timestamp_ms", "cast": "refine-time-unit"},
        {"column": "d", "stored": "decimal(2,1)", "cast": "rescale-decimal"},
        {"column": "l.element.x", "stored": "int8", "cast": "widen-integer"},
        {"column": "l.element.y", "fill": "null"},
        {"column": "year", "fill": "constant"},
    ]
    assert partition["mappings"][1][0] == {"column": "i", "stored": "long", "cast": "none"}
    with pytest.raises((c_api.LibraryError, OSError, pa.ArrowException), match="mapping says"):
        scanning.run_json(text.replace("widen-float", "round-float"))


FAMILIES = [
    ([pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8()], lambda n: n),
    ([pa.int16(), pa.int32(), pa.float64()], lambda n: n),
    ([pa.float32(), pa.float64()], lambda n: n / 4),
    ([pa.timestamp("ms"), pa.timestamp("us")], lambda n: NOON + dt.timedelta(milliseconds=n)),
    ([pa.decimal128(5, 1), pa.decimal128(12, 3), pa.decimal128(25, 2)], lambda n: Decimal(n) / 10),
    ([pa.string()], str),
]


def random_shape(rng, depth):
    """A family of types, a list of one shape, or a dict of several."""
    choice = rng.random() if depth < 3 else 1
    if choice < 0.2 or depth == 0:
        return {name: random_shape(rng, depth + 1) for name in "abcde"[: rng.randint(2, 5)]}
    return [random_shape(rng, depth + 1)] if choice < 0.35 else rng.choice(FAMILIES)


def random_instance(rng, shape):
    """One type of that shape, and a function that makes its values."""
    if isinstance(shape, dict):
        names = ["a", *rng.sample(sorted(shape)[1:], rng.randrange(len(shape)))]
        fields = {name: random_instance(rng, shape[name]) for name in rng.sample(names, len(names))}
        kind = pa.struct([(name, field[0]) for name, field in fields.items()])
        return kind, lambda: {name: sometimes(rng, field[1]) for name, field in fields.items()}
    if isinstance(shape, list):
        kind, make = random_instance(rng, shape[0])
        return pa.list_(kind), lambda: [sometimes(rng, make) for _ in range(rng.randrange(3))]
    return rng.choice(shape[0]), lambda: shape[1](rng.randrange(100))


def sometimes(rng, make):
    return None if rng.random() < 0.2 else make()


def write_random_folder(root, rng):
    shape = random_shape(rng, 0)
    for number in range(rng.randint(2, 6)):
        kind, make = random_instance(rng, shape)
        rows = pa.array([make() for _ in range(rng.randrange(8))], kind)
        folder = root / f"day=2026-01-0{rng.randint(1, 3)}" / f"n={rng.randint(-2, 2)}"
        folder.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(pa.record_batch(rows)), folder / f"{number}.parquet", 3)
    return f"{root}/**/*.parquet"


def test_union_equals_that_of_duckdb_wherever_it_reads_the_files(tmp_path):
    compared = 0
    for seed in range(60):
        glob = write_random_folder(tmp_path / str(seed), random.Random(seed))
        ours = read(glob, *UNION)
        try:
            with duckdb.connect() as connection:
                files = connection.read_parquet(glob, union_by_name=True, hive_partitioning=True)
                theirs = files.to_arrow_table()
        except duckdb.InternalException:
            continue  # It fails on some structs in lists whose fields it must fill in.
        assert ours.column_names == theirs.column_names, seed
        assert ours.to_pylist() == theirs.to_pylist(), seed
        compared += 1
    assert compared >= 45
