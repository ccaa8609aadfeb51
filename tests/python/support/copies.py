"""Small tables of IDs, and copies of their folders."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq

from support.catalog_contract import local

SCHEMA = pa.schema({"id": pa.int64()})


def rows_of(*ids):
    return pa.table({"id": ids}, SCHEMA)


def parquet(path, *ids):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows_of(*ids), path)
    return path


def make(catalog, name, *ids, **options):
    table = catalog.create_table(name, SCHEMA, **options)
    table.append(rows_of(*ids))
    return table


def copy_of(table, folder):
    """The metadata file in a copy of the table's folder."""
    shutil.copytree(local(table.location()), folder)
    return str(folder / "metadata" / local(table.metadata_location).name)
