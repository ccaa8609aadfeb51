"""How the pages of leaves are sized and compressed."""

import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.indexing import Subject, numbered


def leaf_of(things):
    [path] = things.folder.rglob("leaf-*.parquet")
    return path


def samples(count, floats):
    values = np.random.default_rng(0).standard_normal((count, floats), np.float32)
    return pa.table({"id": range(count), "embedding": list(values)})


def test_a_wide_included_row_is_read_with_few_others(catalog):
    rows = samples(3000, 768)
    things = Subject.of(catalog, rows)
    things.create("it", "id", "--include=*")
    ids = range(7, 3000, 100)
    keys = [f"id={number}" for number in ids]
    assert sorted(things.rows(*keys), key=lambda row: row["id"])[3]["embedding"] == pytest.approx(
        rows["embedding"][ids[3]].as_py()
    )
    assert things.stats(*keys)["bytes_read"] < 15_000 * len(ids)
    assert leaf_of(things).stat().st_size < 1.05 * things.data_files()[0].stat().st_size


def test_the_entries_of_a_page_can_still_be_set(catalog):
    things = Subject.of(catalog, samples(1000, 768))
    things.create("it", "id", "--include=*", "--property=icepin.page-entries=100")
    assert 250_000 < things.stats("id=500")["bytes_read"] < 350_000


def test_many_narrow_columns_do_not_drown_in_page_headers(catalog):
    draw = np.random.default_rng(0)
    columns = {f"c{number}": draw.integers(2**63, size=1000) for number in range(250)}
    things = Subject.of(catalog, pa.table({"id": range(1000)} | columns))
    things.create("it", "id", "--include=*")
    assert leaf_of(things).stat().st_size < 1.25 * 1000 * 250 * 8


def test_random_hexadecimal_keys_are_compressed(catalog):
    draw = random.Random(0)
    ids = [draw.randbytes(16).hex() for _ in range(20_000)]
    things = Subject.of(catalog, numbered(ids, "string"))
    things.create("it", "id")
    assert leaf_of(things).stat().st_size < 20 * len(ids)
    assert pq.read_table(leaf_of(things))["id"].to_pylist() == sorted(ids)
    things.check_lookups("id", "it", absent=["0", "g"])


@pytest.mark.parametrize(("spell", "kind"), [("customer-{:030}".format, "string"), (int, "int64")])
def test_keys_that_deltas_shrink_are_not_compressed(catalog, spell, kind):
    things = Subject.of(catalog, numbered([spell(number) for number in range(2000)], kind))
    things.create("it", "id")
    assert pq.read_metadata(leaf_of(things)).row_group(0).column(0).compression == "UNCOMPRESSED"
