"""A table that has taken in two files where they lie, and a way to write those again."""

import pyarrow as pa
import pyarrow.parquet as pq

import support
from support.indexing import Subject

WAYS = ("import", "add_files")


def rows_of(ids, factor=10):
    return pa.table({"id": ids, "value": [factor * number for number in ids]})


def export(path, rows):
    """The size depends on the number of rows alone."""
    size = path.stat().st_size if path.exists() else None
    pq.write_table(rows, path, compression="none", use_dictionary=False)
    assert size in (None, path.stat().st_size)


def take_in(way, catalog, catalog_uri, tmp_path):
    (tmp_path / "lake").mkdir()
    paths = [tmp_path / "lake/a.parquet", tmp_path / "lake/b.parquet"]
    export(paths[0], rows_of(range(100)))
    export(paths[1], rows_of(range(100, 200)))
    if way == "import":
        options = ("--catalog", catalog_uri, "--warehouse", tmp_path / "warehouse")
        support.run("table", "import", "shop.things", tmp_path / "lake", *options)
    else:
        catalog.create_table("shop.things", rows_of([1]).schema).add_files(list(map(str, paths)))
    made = Subject(catalog.load_table("shop.things"))
    made.first, made.second = paths
    return made
