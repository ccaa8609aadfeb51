"""A folder of Parquet files, and the commands that write them into tables."""

import json

import pyarrow as pa
import pyarrow.parquet as pq

import icepin
import support


class Place:
    """A folder to work in, and a catalog with the namespace `shop`."""

    def __init__(self, folder, uri, catalog):
        self.folder, self.uri, self.catalog = folder, uri, catalog

    def put(self, name, rows, notes=None, **options):
        path, rows = self.folder / name, pa.table(rows)
        path.parent.mkdir(parents=True, exist_ok=True)
        with pq.ParquetWriter(path, rows.schema, **options) as writer:
            writer.write_table(rows)
            writer.add_key_value_metadata(notes or {})
        return path

    def touch(self, name, text=""):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def run(self, *args, status=0):
        return support.run(*args, "--catalog", self.uri, status=status, cwd=self.folder)

    def write(self, how, source, *more, name="shop.t", status=0):
        options = {"create": ["--from"], "upsert": ["--key", "id"]}.get(how, [])
        if how in ("create", "import"):
            more += ("--warehouse", self.folder / "warehouse")
        return self.run("table", how, name, *options, source, *more, status=status).stderr

    def rows(self, *args):
        return support.rows(*args, "--catalog", self.uri, cwd=self.folder)

    def table(self, rows):
        rows = pa.table(rows)
        self.catalog.create_table("shop.t", rows.schema).append(rows)

    def theirs(self):
        return self.catalog.load_table("shop.t").scan().to_arrow().sort_by("id").to_pydict()

    def open(self, name="shop.t"):
        return icepin.open(name, catalog=self.uri)

    def fields(self, name="shop.t"):
        shown = json.loads(self.run("table", "show", name, "--format", "json").stdout)
        with open(shown["metadata-location"].removeprefix("file://")) as file:
            return json.load(file)["schemas"][-1]["fields"]
