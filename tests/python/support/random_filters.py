"""Seeded rows of every type, and filters on them, each spelled for icepin and for DuckDB."""

import dataclasses
import datetime as dt
import decimal
import math
import uuid

import duckdb
import pyarrow as pa

from support.parquet_writing import TYPE_NAMES

types = pa.types
EPOCH = dt.datetime(1970, 1, 1)
PER_SECOND = {"ms": 10**3, "us": 10**6, "ns": 10**9}
LETTERS = "aab_%'\\ é😀"
# Neither can be compared with a literal, and long fixed values add nothing to short ones.
ALL_TYPES = [kind for kind in TYPE_NAMES if kind not in (pa.null(), pa.binary(70))]
ICEBERG_NAMES = (
    "boolean int long float double decimal(9,2) decimal(38,10) date time timestamp timestamptz "
    "string binary fixed[3] uuid"
)
ICEBERG_TYPES = [kind for kind, name in TYPE_NAMES.items() if name in ICEBERG_NAMES.split()]


def some_value(rng, kind):
    """Times are counts of their unit. Many values lie near zero, where rounding goes wrong."""
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_integer(kind):
        least = -(2 ** (kind.bit_width - 1)) if types.is_signed_integer(kind) else 0
        anywhere = least + 100 + rng.randrange(2**kind.bit_width - 100)
        return rng.choice([anywhere, max(least, rng.randint(-30, 30))])
    if types.is_floating(kind):
        exact = rng.randint(-500, 500) / 4
        inexact = exact if types.is_float16(kind) else rng.uniform(-9, 9)
        return rng.choice([0.0, -0.0, math.inf, -math.inf, *[exact, inexact] * 10])
    if types.is_decimal(kind):
        most = rng.choice([30, 10 ** (kind.precision - 1)])
        return decimal.Decimal(f"{rng.randint(-most, most)}E-{kind.scale}")
    if types.is_date(kind):
        return rng.randint(-800, 800)
    if types.is_time(kind):
        return rng.randrange(86400 * PER_SECOND[kind.unit])
    if types.is_timestamp(kind):
        hours = rng.choice([rng.randint(-3, 3), 24 * rng.randint(-400, 400)])
        return hours * 3600 * PER_SECOND[kind.unit] + rng.choice([-1, 0, 1, rng.randrange(10**6)])
    if types.is_string(kind):
        stem = rng.choice(["", "", "", "a stem that is longer than a bound" * 2])
        return stem + "".join(rng.choices(LETTERS, k=rng.randrange(6)))
    if kind == pa.uuid():
        return rng.randbytes(16)
    size = rng.randrange(5) if types.is_binary(kind) else kind.byte_width
    return bytes(rng.choices([0, 1, 0x7F, 0x80, 0xFF], k=size))


def quote(text):
    return "'" + text.replace("'", "''") + "'"


def clock(count, unit):
    seconds, fraction = divmod(count, PER_SECOND[unit])
    return f"{EPOCH + dt.timedelta(seconds=seconds)}.{fraction:0{len(str(PER_SECOND[unit])) - 1}}"


def spell(kind, value):
    """A literal for icepin, and one for DuckDB."""
    if value is None:
        return "NULL", "NULL"
    if types.is_floating(kind):
        ours = repr(value) if math.isfinite(value) else quote(str(value).replace("inf", "Infinity"))
        return ours, f"'{value!r}'::{'DOUBLE' if types.is_float64(kind) else 'FLOAT'}"
    if types.is_decimal(kind):
        return f"{value:f}", f"'{value:f}'::DECIMAL({kind.precision},{kind.scale})"
    if types.is_date(kind):
        text = quote(str(EPOCH.date() + dt.timedelta(days=value)))
        return text, f"DATE {text}"
    if types.is_time(kind):
        text = quote(clock(value, kind.unit).split()[1])
        return text, text + ("::TIME_NS" if kind.unit == "ns" else "::TIME")
    if types.is_timestamp(kind):
        naive = clock(value, kind.unit)
        shifted = clock(value + 7200 * PER_SECOND[kind.unit], kind.unit) + "+02:00"
        return quote(shifted if kind.tz and value % 2 else naive), f"'{naive}'::TIMESTAMP_NS"
    if kind == pa.uuid():
        return quote(str(uuid.UUID(bytes=value))), f"'{uuid.UUID(bytes=value)}'::UUID"
    if isinstance(value, bytes):
        return f"X'{value.hex()}'", f"unhex('{value.hex()}')"
    return (quote(value) if isinstance(value, str) else str(value),) * 2


@dataclasses.dataclass
class Column:
    name: str
    kind: pa.DataType
    values: list  # In order. Rows hold some of them, and filters draw on all.

    def array(self, rng, count):
        """Values that rise, fall, come a few at a time or are shuffled, and nulls likewise."""
        held, style, run = self.values[::2] + self.values[-1:], rng.randrange(4), count // 12 + 1
        values = [held[row * len(held) // count] for row in range(count)][:: 1 if style else -1]
        for start in range(0, count, run):
            few = rng.choices(held, k=3) if style == 2 else held
            nulls = rng.choice([0, 0, 0, 0, 0.1, 0.1, 1])
            for row in range(start, min(start + run, count)):
                value = rng.choice(few) if style >= 2 else values[row]
                values[row] = None if rng.random() < nulls else value
        return pa.array(values, self.kind)


def columns_of(rng, kinds, distinct):
    named = [
        (TYPE_NAMES[kind].translate(str.maketrans("(,[", "___", ")]")), kind) for kind in kinds
    ]
    named = [(f"c_{name}", kind) for name, kind in named]
    named += [("s.x", pa.int32()), ("s.t.y", pa.string())]
    return [
        Column(name, kind, sorted(some_value(rng, kind) for _ in range(distinct)))
        for name, kind in named
    ]


def rows_of(rng, columns, count, first_id=0):
    def mask():
        return pa.array([rng.random() < 0.1 for _ in range(count)])

    arrays = {column.name: column.array(rng, count) for column in columns}
    inner = pa.StructArray.from_arrays([arrays.pop("s.t.y")], ["y"], mask=mask())
    arrays["s"] = pa.StructArray.from_arrays([arrays.pop("s.x"), inner], ["x", "t"], mask=mask())
    lists = [rng.choice([None, [], [None], [row, None, 1]]) for row in range(count)]
    arrays["l"] = pa.array(lists, pa.list_(pa.field("element", pa.int64())))
    maps = [rng.choice([None, [], [("k", row)]]) for row in range(count)]
    arrays["m"] = pa.array(maps, pa.map_(pa.string(), pa.int64()))
    return pa.table({"id": range(first_id, first_id + count)} | arrays)


def like_pattern(rng, text):
    escaped = rng.random() < 0.5
    parts = ["!" + letter if escaped and letter in "%_" else letter for letter in text]
    parts = parts[: rng.choice([len(parts), rng.randint(0, len(parts))])]
    for _ in range(rng.randrange(3)):
        place = rng.randint(0, len(parts))
        parts[place : place + rng.randrange(3)] = rng.choice("%_")
    clause = " ESCAPE '!'" if escaped else " ESCAPE ''" if "\\" in parts else ""
    return quote("".join(parts) + rng.choice(["%", "%", ""])) + clause


def predicate(rng, column):
    def literals(count):
        values = rng.choices(column.values, k=count)
        values[0] = None if rng.random() < 0.03 else values[0]
        return zip(*(spell(column.kind, value) for value in values), strict=True)

    name, negation = column.name, rng.choice(["", "", "NOT "])
    shape = rng.choice(["=", "compare", "compare", "in", "between", "null", "own"])
    if shape == "null":
        name = rng.choice([name, name, name, "s", "s.t", "l", "m"])
        return (f"{name} IS {negation}NULL",) * 2
    if shape == "own" and types.is_string(column.kind):
        return (f"{name} {negation}LIKE {like_pattern(rng, rng.choice(column.values))}",) * 2
    if shape == "own" and types.is_floating(column.kind):
        return f"{name} IS {negation}NAN", f"{negation}isnan({name})"
    if shape == "in":
        lists = literals(rng.choice([1, 2, 3, 9, 40, 300]))
        return tuple(f"{name} {negation}IN ({', '.join(values)})" for values in lists)
    if shape == "between":
        return tuple(f"{name} {negation}BETWEEN {low} AND {high}" for low, high in literals(2))
    operator = "=" if shape == "=" else rng.choice(["==", "!=", "<>", "<", "<=", ">", ">="])
    form = rng.choice(["{0} {1} {2}", "{0} {1} {2}", "{2} {1} {0}"])
    return tuple(form.format(name, operator, value) for [value] in literals(1))


def some_filter(rng, columns, depth=3):
    if depth == 0 or rng.random() < 0.4:
        return predicate(rng, rng.choice(columns))
    columns = rng.choice([columns, rng.choices(columns, k=2)])
    operands = [some_filter(rng, columns, depth - 1) for _ in range(rng.randint(2, 3))]
    joint, negation = rng.choice([" AND ", " OR "]), rng.choice(["", "", "NOT "])
    return tuple(f"{negation}({joint.join(texts)})" for texts in zip(*operands, strict=True))


def type_for_duckdb(kind):
    if types.is_timestamp(kind):
        return pa.timestamp("ns")
    return pa.float32() if types.is_float16(kind) else kind


def duckdb_judge(rows):
    """A function from DuckDB's spelling of a filter to the IDs of the rows that pass, in order."""
    schema = pa.schema(field.with_type(type_for_duckdb(field.type)) for field in rows.schema)
    connection = duckdb.connect(config={"threads": 1})
    connection.from_arrow(rows.cast(schema)).create("rows")
    connection.execute("PRAGMA disable_optimizer")  # So that it rules out nothing either.

    def judge(where):
        found = connection.execute(f"SELECT id FROM rows WHERE {where} ORDER BY id").fetchall()
        return [number for (number,) in found]

    return judge
