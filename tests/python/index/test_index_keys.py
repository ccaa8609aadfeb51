"""Keys of every type and shape conform to the format, and find their rows."""

import datetime as dt
import itertools
import math
import random
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.indexing import Subject, sizes

PREFIX = "p" * 300
MOMENTS = [dt.datetime(year, 1, 31, 12, 0, 0, 5) for year in (1, 1969, 1970, 2026, 9999)]
REALS = [-math.inf, -1.5, -0.0, 0.0, 2.0**-149, 1.5, math.inf, math.nan, -math.nan]
STRINGS = ["", "\0", "\0\0", "a", "a\0", "a\0b", "a\1", "ab", "é", "\uffff", "\U0010ffff" * 40]
STRINGS += [PREFIX + end for end in ("", "\0", "a", "b" * 5000, "b" * 5000 + "c")]

# For each type, values that the table holds and some that it does not.
TYPES = {
    "boolean": (pa.bool_(), [False, True], []),
    "int": (pa.int32(), [-(2**31), -1, 0, 1, 2**31 - 1], [2, 1 - 2**31]),
    "long": (pa.int64(), [-(2**63), -1, 0, 255, 256, 2**63 - 1], [1, 2**63 - 2, 1 - 2**63]),
    "float": (pa.float32(), REALS, [1.0]),
    "double": (pa.float64(), [*REALS, 5e-324, -1.7976931348623157e308], [1.0]),
    "cents": (pa.decimal128(9, 2), [Decimal(n) / 100 for n in (1 - 10**9, -1, 0, 1420)], [1]),
    "huge": (pa.decimal128(38, 0), [1 - 10**38, -(2**64), -1, 2**63, 10**38 - 1], [0]),
    "date": (pa.date32(), [moment.date() for moment in MOMENTS], [dt.date(2000, 1, 1)]),
    "time": (pa.time64("us"), [dt.time.min, dt.time(12), dt.time.max], [dt.time(1)]),
    "timestamp": (pa.timestamp("us"), MOMENTS, [dt.datetime(2000, 1, 1)]),
    "timestamptz": (pa.timestamp("us", "UTC"), MOMENTS[1:4], []),
    "string": (pa.string(), STRINGS, ["\0\0\0", "b", PREFIX[1:], PREFIX + "b", "\U0010ffff" * 41]),
    "binary": (pa.binary(), [b"", b"\0", b"\0\xff", b"\xff" * 7, b"\xff" * 99], [b"\xff" * 8]),
    "fixed": (pa.binary(3), [b"\0\0\0", b"\0\0\1", b"\x80ab", b"\xff\xff\xff"], [b"abc"]),
    "wide": (pa.binary(200), [b"\xff" * 200, b"a" * 200, b"a" * 199 + b"c"], [b"a" * 199 + b"b"]),
    "uuid": (pa.uuid(), [uuid.UUID(int=n).bytes for n in (0, 1, 2**127, 2**128 - 1)], []),
}


def written(catalog, rows):
    """The rows in two files."""
    return Subject.of(catalog, rows.slice(0, len(rows) // 3), rows.slice(len(rows) // 3))


def drawn(values, count, seed=0):
    """Each value at least once, and nulls, in no order."""
    rng = random.Random(seed)
    return rng.sample([*values, None, *rng.choices([*values, None], k=count)][:count], count)


def leaves_of(subject, name):
    (snapshot,) = subject.show(name)["metadata"]["snapshots"]
    tracking = pq.read_table(snapshot["tracking-file"])
    return [pq.read_table(location) for location in tracking["location"].to_pylist()]


@pytest.mark.parametrize("name", TYPES)
def test_every_type(catalog, name):
    kind, values, absent = TYPES[name]
    things = written(catalog, pa.table({"k": pa.array(drawn(values, 80), kind), "n": range(80)}))
    for key, leaf, page in [("k", 1000, 512), ("k", 1000, 3), ("k", 13, 2), ("k,n", 30, 4)]:
        things.create("it", key, *sizes(leaf, page))
        assert things.check_format("it").startswith("80 entries")
        things.check_lookups("k", "it", absent)
        things.index("drop", "it")


def test_both_zeros_are_one_key_and_nan_is_none(catalog):
    pairs = list(itertools.product([-0.0, 0.0, 1.0, math.nan], repeat=2))
    things = written(catalog, pa.table(list(zip(*pairs, strict=True)), ["x", "y"]))
    things.create("it", "x,y", *sizes(3, 2))
    things.check_format("it")
    things.check_lookups("y,x", "it", [(-0.0, -0.0), (0.0, -0.0)])
    assert len(things.rows("x=-0.0", "y=0", "--index=it")) == 4
    assert things.rows("x=NaN", "--index=it") == things.rows("x=NaN", "--no-index") == []


@pytest.mark.parametrize(
    "spell", [int, "{:04}".format, (PREFIX + "{:04}").format], ids=["int", "short", "long"]
)
def test_many_leaves_and_one_key_across_several(catalog, spell):
    keys = [spell(number) for number in [*range(0, 1200, 2), *[500] * 400, *[700] * 30]]
    random.Random(1).shuffle(keys)
    things = written(catalog, pa.table({"k": keys + [None] * 90, "n": range(1120)}))
    things.create("it", "k", *sizes(64, 5))
    things.check_format("it")
    things.check_lookups("k", "it", [spell(n) for n in (-1, 499, 500, 501, 700, 1198, 1199)], 600)

    leaves = [leaf["k"].to_pylist() for leaf in leaves_of(things, "it")]
    assert max(map(len, leaves)) <= 64
    assert {a[-1] for a, b in itertools.pairwise(leaves) if a[-1] == b[0]} == {None, spell(500)}
    assert things.stats(f"k={spell(700)}")["leaves_read"] == 1


@pytest.mark.parametrize("kind", ["int64", "string"])
def test_a_key_that_is_always_null(catalog, kind):
    things = written(catalog, pa.table({"k": pa.nulls(9, kind), "n": range(9)}))
    things.create("it", "k", *sizes(4, 2))
    assert things.check_format("it") == "9 entries in 3 leaves conform"
    assert things.rows("k=0") == []
    things.check_prepared(["k"], "it", [("0",), (None,)], [[], []])


def test_a_composite_key_serves_its_leading_columns(catalog):
    columns = {
        "s": drawn(["", "a", "a\0", "ab", PREFIX], 400, 1),
        "i": drawn([-1, 0, 1, 2**40], 400, 2),
        "b": drawn([False, True], 400, 3),
        "n": range(400),
    }
    things = written(catalog, pa.table(columns))
    things.create("it", "s,i,b", *sizes(50, 4))
    things.check_format("it")
    things.check_lookups("s", "it", ["b"])
    things.check_lookups("i,s", "it", [(5, "a")])
    things.check_lookups("s,b", "it")
    things.check_lookups("b,i,s,n", "it")
    things.check_lookups("i,b", None)
    words = ["s=a", "s=ab", "i=0", "i=1", "i=7", "b=true"]
    assert things.rows(*words, "--index=it") == things.rows(*words, "--no-index") != []


def test_a_key_inside_structs(catalog):
    inner = pa.struct([pa.field("id", pa.int64(), nullable=False), ("tags", pa.list_(pa.string()))])
    values = [{"to": {"id": n % 7, "tags": ["x"] * (n % 3)}} for n in range(30)]
    column = pa.array([*values, None, {"to": None}], pa.struct([("to", inner)]))
    things = written(catalog, pa.table({"ship": column, "n": range(32)}))
    things.create("it", "ship.to.id", *sizes(8, 2))
    assert (things.show("it")["key-columns"], things.show("it")["entries"]) == (["ship.to.id"], 32)
    things.check_lookups("ship.to.id", "it", [7])


@pytest.mark.parametrize("name", ["position", "file_path", "_pos", "location"])
def test_a_key_with_a_name_that_the_format_uses(catalog, name):
    things = written(catalog, pa.table({name: range(50, 0, -1), f"{name}_": range(50)}))
    things.create("it", f"{name},{name}_")
    things.check_format("it")
    things.check_lookups(name, "it", [0])
    assert len(set(leaves_of(things, "it")[0].column_names)) == 4


@pytest.mark.parametrize("kind", ["int64", "string"])
def test_one_value_repeated_millions_of_times(catalog, kind):
    keys = [7] * 2_500_000
    keys[::1000] = range(2500)
    things = Subject.of(catalog, pa.table({"id": pa.array(keys).cast(kind)}))
    things.create("it", "id")
    assert things.show("it")["leaves"] > 2
    for key in (6, 7, 8):
        counted = things.lookup(f"id={key}", "--index=it", "--count")
        assert int(counted.stdout) == keys.count(key)
    assert things.rows("id=8", "--columns=_pos") == [{"_pos": 8000}]
    assert things.stats("id=8")["index"] == "it"
    assert things.stats("id=7", "--count")["index"] is None
