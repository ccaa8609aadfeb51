"""Seeded filters in each engine give the rows through icepin that they give on its own copy."""

import decimal
import math
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg.catalog.sql import SqlCatalog

import icepin
from support import slow
from support.engines import ENGINES, OPERATORS, DataFusion, DuckDB
from support.random_filters import ALL_TYPES, ICEBERG_TYPES, columns_of, rows_of

types = pa.types
FILTERS = 300
# DataFusion fails so on any PyArrow dataset, before it calls it, if a term is always null.
NULL_TERM = ": 'pyarrow.lib.BooleanScalar' and 'pyarrow._compute.Expression'"
MISFITS = [
    (pa.float64(), 1.5),
    (pa.float64(), 0.1),
    (pa.float64(), -1e13),
    (pa.int64(), 5_000_000_000),
    (pa.int64(), -1),
    (pa.decimal128(9, 3), decimal.Decimal("0.055")),
]


def sample(kinds):
    rng = random.Random(1)
    columns = columns_of(rng, kinds, 40)
    for column in columns:
        if types.is_floating(column.kind):
            column.values += [math.nan, math.nan, -math.nan, -math.nan, 0.0, 0.0, -0.0, -0.0]
    return columns, [as_stored(rows_of(rng, columns, 200, first)) for first in (0, 200, 400)]


def as_stored(rows):
    """With no values under a null struct, which DataFusion would find in its own copy."""
    file = pa.BufferOutputStream()
    pq.write_table(rows, file)
    return pq.read_table(file.getvalue())


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    """An Iceberg table with an index on every column."""
    folder = tmp_path_factory.mktemp("indexed")
    columns, parts = sample(ICEBERG_TYPES)
    uri = f"sqlite:///{folder}/catalog.db"
    with SqlCatalog("default", uri=uri, warehouse=f"file://{folder}") as catalog:
        catalog.create_namespace("shop")
        written = catalog.create_table("shop.things", parts[0].schema)
        for part in parts:
            written.append(part)
    table = icepin.open("shop.things", catalog=uri)
    for number, column in enumerate(columns):
        table.create_index(f"index_{number}", key=[column.name])
    return columns, icepin.open("shop.things", catalog=uri), pa.concat_tables(parts)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Plain files of the types that Iceberg lacks, in row groups that statistics can rule out."""
    folder = tmp_path_factory.mktemp("plain")
    others = [kind for kind in ALL_TYPES if kind not in [*ICEBERG_TYPES, pa.float16()]]
    columns, parts = sample([*others, pa.float64()])
    for number, part in enumerate(parts):
        pq.write_table(part, folder / f"{number}.parquet", row_group_size=25)
    return columns, icepin.open(str(folder)), pa.concat_tables(parts)


def can_meet(column, kind):
    """DataFusion compares a float and a decimal as decimals, and fails on what does not fit one."""
    if types.is_decimal(column) and column.precision > 20:
        return not types.is_floating(kind)
    return not (types.is_floating(column) and types.is_decimal(kind))


def predicate(rng, engine, column):
    kind, name = column.kind, engine.column(*column.name.split("."))
    is_number = types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind)

    def literal():
        if is_number and rng.random() < 0.15:
            return engine.literal(
                *rng.choice([each for each in MISFITS if can_meet(kind, each[0])])
            )
        return engine.literal(kind, rng.choice(column.values))

    match rng.choice(["compare", "compare", "mirrored", "in", "in", "between", "null", "own"]):
        case "mirrored":
            return engine.compare(literal(), rng.choice(list(OPERATORS)), name)
        case "in":
            values = rng.choices(column.values, k=rng.choice([1, 2, 5, 6, 40]))
            return engine.is_in(name, kind, values + [None] * (rng.random() < 0.2))
        case "between":
            return engine.between(name, literal(), literal())
        case "null":
            return engine.is_null(rng.choice([name, name, engine.column(rng.choice("slm"))]))
        case "own" if types.is_string(kind):
            return engine.starts_with(name, rng.choice(column.values)[: rng.randrange(4)])
        case "own" if is_number:
            name, kind = engine.to_double(name), pa.float64()
            return engine.compare(name, rng.choice(list(OPERATORS)), engine.literal(kind, 1.25))
    return engine.compare(name, rng.choice(list(OPERATORS)), literal())


def some_filter(rng, engine, columns, depth=2):
    if depth == 0 or rng.random() < 0.5:
        made = predicate(rng, engine, rng.choice(columns))
    else:
        columns = rng.choice([columns, rng.choices(columns, k=2)])
        operands = [some_filter(rng, engine, columns, depth - 1) for _ in range(rng.randint(2, 3))]
        made = engine.junction(rng.choice(["AND", "OR"]), operands)
    return engine.negation(made) if rng.random() < 0.3 else made


@pytest.mark.parametrize("source", ["indexed", slow("plain")])
@pytest.mark.parametrize("make", ENGINES)
def test_random_filters(make, source, request):
    columns, table, rows = request.getfixturevalue(source)
    engine, rng = make(table, rows), random.Random(2)
    narrowed = refused = 0
    for _ in range(FILTERS):
        try:
            engine.check(some_filter(rng, engine, columns))
        except Exception as error:
            if NULL_TERM not in str(error):
                raise
            refused += 1
        narrowed += any(scan.count() < len(rows) for scan in engine.scans)
    assert narrowed > FILTERS // 4
    assert refused < FILTERS // 50


@pytest.mark.parametrize("kind", [pa.float32(), pa.float64()], ids=str)
@pytest.mark.parametrize("make", ENGINES)
def test_every_comparison_with_nan_and_the_zeros(make, kind, indexed):
    columns, table, rows = indexed
    engine = make(table, rows)
    [name] = [engine.column(column.name) for column in columns if column.kind == kind]
    for value in (0.0, -0.0, 1.0, math.nan, math.inf):
        literal = engine.literal(kind, value)
        filters = [engine.compare(name, symbol, literal) for symbol in OPERATORS]
        for where in [*filters, engine.is_in(name, kind, [value, 2.0, 3.0, 4.0, 5.0])]:
            engine.check(where)
            engine.check(engine.negation(where))


@pytest.mark.parametrize("make", ENGINES)
def test_a_key_of_each_type_reaches_its_index(make, indexed):
    columns, table, rows = indexed
    engine = make(table, rows)
    for number, column in enumerate(columns):
        if unreachable(make, column):
            continue
        name = engine.column(*column.name.split("."))
        low, high = (engine.literal(column.kind, column.values[place]) for place in (10, 14))
        # DuckDB keeps to itself a range that it thinks a NaN might be in.
        has_ranges = not (make is DuckDB and types.is_floating(column.kind))
        for where in [engine.compare(name, "=", low), engine.between(name, low, high)][
            : 1 + has_ranges
        ]:
            engine.check(where)
            assert [scan.stats.index for scan in engine.scans] == [f"index_{number}"], str(where)


def unreachable(make, column):
    """What the engine keeps to itself, as docs/engines.md says."""
    if make is DuckDB:
        return column.kind == pa.uuid()
    return make is DataFusion and "." in column.name


@pytest.mark.parametrize("make", ENGINES)
def test_every_column_comes_back_as_it_was(make, indexed):
    _, table, rows = indexed
    engine = make(table, rows)
    where = engine.compare(engine.column("id"), ">=", engine.literal(pa.int64(), 100))
    assert len(engine.check(where, rows.column_names)) == 500
