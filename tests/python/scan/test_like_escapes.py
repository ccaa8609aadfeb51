"""A backslash in LIKE means what ESCAPE says, and is refused where engines would differ."""

import itertools
import pickle

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import icepin.polars
import support
from icepin import Filter

TEXTS = ["".join(each) for size in range(4) for each in itertools.product("a%_\\", repeat=size)]
ROWS = pa.table({"note": TEXTS})


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    made = tmp_path_factory.mktemp("like") / "rows.parquet"
    pq.write_table(ROWS, made, row_group_size=8)
    return made


def notes(rows):
    return sorted(pa.table(rows)["note"].to_pylist())


def by_duckdb(condition):
    return notes(duckdb.from_arrow(ROWS).filter(condition).to_arrow_table())


@pytest.mark.parametrize("escape", [None, "", "\\", "a"])
def test_patterns(path, escape):
    table = icepin.open(path)
    for pattern in (text + "%" for text in TEXTS):
        text = f"note LIKE '{pattern}'" + ("" if escape is None else f" ESCAPE '{escape}'")
        is_ambiguous = escape is None and any("\\" + mark in pattern for mark in "%_\\")
        for where in (text, Filter.like("note", pattern, escape)):
            if is_ambiguous:
                with pytest.raises(icepin.InvalidArgumentError, match="add ESCAPE"):
                    table.scan(where=where).count()
                continue
            scan = table.scan(where=where)
            parts = [notes(pickle.loads(pickle.dumps(part))) for part in scan.partitions(2)]
            assert notes(scan) == sorted(itertools.chain(*parts)) == by_duckdb(text), text


def test_an_escape_is_one_character(path):
    with pytest.raises(icepin.InvalidArgumentError, match="one character"):
        icepin.open(path).scan(where=Filter.like("note", "a", "!!")).count()


def test_the_command_names_both_ways(path):
    said = support.run("scan", path, "--where", r"note NOT LIKE 'a\_'", status=1).stderr
    assert "ESCAPE '\\'" in said
    assert "ESCAPE ''" in said


def test_a_pushed_prefix_may_hold_any_mark(path):
    frame = icepin.polars.scan(icepin.open(path))
    for prefix in TEXTS[:21]:
        found = frame.filter(pl.col("note").str.starts_with(prefix)).collect()
        assert sorted(found["note"]) == sorted(text for text in TEXTS if text.startswith(prefix))
