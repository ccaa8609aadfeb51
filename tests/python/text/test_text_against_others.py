"""Random rows, as Python and DuckDB write them, are read as Python and DuckDB read them."""

import csv
import datetime as dt
import io
import json
import random
import struct

import datafusion
import duckdb
import pytest

import icepin
import icepin.datafusion
import support

LETTERS = 'ab  ,;|\t""\'\\\n{}0é€𝄞'
START = dt.datetime(1900, 1, 1)
TYPES = {
    "id": "BIGINT",
    "text": "VARCHAR",
    "real": "DOUBLE",
    "flag": "BOOLEAN",
    "day": "DATE",
    "at": "TIMESTAMP",
}
PARSERS = {
    "id": int,
    "text": str,
    "real": float,
    "flag": lambda text: str(text).lower() == "true",
    "day": dt.date.fromisoformat,
    "at": dt.datetime.fromisoformat,
}
# The largest take several blocks.
CASES = [*((seed, 200) for seed in range(8)), (8, 25_000)]
CASES += [support.slow(seed, 5000) for seed in range(9, 100)]


def random_real(chance):
    any_bits = struct.unpack("d", struct.pack("Q", chance.getrandbits(62)))[0]
    return chance.choice([any_bits, chance.uniform(-1e6, 1e6), round(chance.uniform(0, 99), 2)])


def random_rows(seed, count):
    chance = random.Random(seed)
    for _ in range(count):
        at = START + dt.timedelta(microseconds=chance.getrandbits(53))
        row = {
            "text": "x" + "".join(chance.choices(LETTERS, k=chance.randrange(40))),
            "real": random_real(chance),
            "flag": chance.random() < 0.5,
            "day": at.date(),
            "at": at,
        }
        yield {"id": chance.randrange(-(2**63), 2**63) >> chance.randrange(63)} | {
            name: None if chance.random() < 0.1 else value for name, value in row.items()
        }


def parsed(row):
    return {
        name: None if row.get(name) in ("", None) else PARSERS[name](row[name]) for name in TYPES
    }


def ours(path, **options):
    return icepin.open(path).scan(**options).to_arrow().to_pylist()


@pytest.mark.parametrize(("seed", "count"), CASES)
def test_csv(saved, seed, count):
    separator, end = ",;\t|"[seed % 4], ["\n", "\r\n"][seed // 4 % 2]
    quoting = csv.QUOTE_ALL if seed % 3 == 1 else csv.QUOTE_MINIMAL
    out = io.StringIO()
    writer = csv.DictWriter(out, TYPES, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writeheader()
    writer.writerows(random_rows(seed, count))
    path = saved(out.getvalue())
    with path.open(newline="", encoding="utf-8") as file:
        expected = [parsed(row) for row in csv.DictReader(file, delimiter=separator)]
    assert ours(path) == expected
    theirs = duckdb.read_csv(path, sep=separator, columns=TYPES, header=True, escapechar='"')
    assert theirs.to_arrow_table().to_pylist() == expected
    some = theirs.filter("id > 0 AND real < 50").select("text").to_arrow_table().to_pylist()
    assert ours(path, columns=["text"], where="id > 0 AND real < 50") == some
    for name in ("theirs.csv.gz", "theirs.jsonl.zst"):
        duckdb.sql(f"COPY theirs TO '{path.with_name(name)}'")
        assert ours(path.with_name(name)) == expected


@pytest.mark.parametrize(("seed", "count"), CASES)
def test_json_lines(saved, seed, count):
    chance, lines = random.Random(seed), []
    for row in random_rows(seed, count):
        members = [(n, v) for n, v in row.items() if v is not None or chance.random() < 0.5]
        inner = [{"n": row["id"], "texts": [row["text"]] * size} for size in range(row["id"] % 3)]
        members = dict(chance.sample(members, len(members)), inner=inner)
        lines.append(json.dumps(members, default=str, ensure_ascii=seed % 2 == 0) + "\n")
    path = saved("".join(lines), "rows.jsonl")
    expected = [parsed(row) | {"inner": row["inner"]} for row in map(json.loads, lines)]
    assert ours(path) == expected
    theirs = duckdb.read_json(
        path, columns=TYPES | {"inner": "STRUCT(n BIGINT, texts VARCHAR[])[]"}
    )
    assert theirs.to_arrow_table().to_pylist() == expected


def test_as_a_table_of_datafusion(saved):
    context = datafusion.SessionContext()
    icepin.datafusion.register(context, "rows", icepin.open(saved("id\n1\n2\n")))
    assert context.sql("SELECT sum(id) AS total FROM rows").to_pylist() == [{"total": 3}]
