"""Random upserts and deletes on a table, and on a dictionary of its rows."""

from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq

SCHEMA = pa.schema(
    [
        pa.field("id", pa.int64(), nullable=False),
        ("shop", pa.string()),
        ("region", pa.string()),
        pa.field("version", pa.int32(), nullable=False),
        ("tags", pa.list_(pa.string())),
    ]
)
FEED = pa.schema(
    [*(field.with_nullable(True) for field in SCHEMA), ("op", "str"), ("lsn", "int64")]
)
IDS = 150
NAME = "shop.things"
OLD = dict.fromkeys(range(20), "old")


def rows_of(ids, note):
    return pa.table({"id": pa.array(ids, pa.int64()), "note": [note] * len(ids)})


def without(notes, *ids):
    return {id_: note for id_, note in notes.items() if id_ not in ids}


def named_files(table):
    """The names of the data and delete files in all snapshots of a table of PyIceberg."""
    return {
        Path(entry.data_file.file_path).name
        for snapshot in table.snapshots()
        for manifest in snapshot.manifests(table.io)
        for entry in manifest.fetch_manifest_entry(table.io)
    }


class Model:
    """`changed` has the keys last written. A test may keep more of each key in `lineage`."""

    def __init__(self, table, key, rng):
        self.table, self.key, self.rng = table, key, rng
        self.rows, self.lineage, self.changed, self.seen, self.version = {}, {}, set(), set(), 0

    def key_of(self, row):
        return tuple(row[name] for name in self.key)

    def new_row(self):
        rng = self.rng
        self.version += 1
        return {
            "id": rng.randrange(IDS),
            "shop": rng.choice("ab"),
            "region": rng.choice(("north", "south", "é/ =", None)),
            "version": self.version,
            "tags": rng.choice((None, [], ["x", None, str(self.version)])),
        }

    def forget(self, keys):
        for key in keys:
            self.rows.pop(key, None)
            self.lineage.pop(key, None)

    def note(self, report, keys):
        assert report.rows_removed == len(self.rows.keys() & keys)
        self.seen.add("index" if report.index else "scan")
        self.seen.update(["erased"] * bool(report.masked_rows_erased))
        self.seen.update(["replaced"] * bool(report.delete_files_removed))

    def upsert(self):
        rows = [self.new_row() for _ in range(self.rng.choice((1, 10, 80)))]
        rows = {self.key_of(row): row for row in rows}
        report = self.table.upsert(pa.Table.from_pylist([*rows.values()], SCHEMA), self.key)
        self.note(report, rows)
        assert (report.rows_added, report.keys_matched) == (len(rows), report.rows_removed)
        self.rows |= rows
        self.changed = set(rows)

    def apply_feed(self):
        feed = [self.new_row() | {"op": "u", "lsn": self.rng.randrange(5)} for _ in range(60)]
        for row in self.rng.sample(feed, 20):
            row |= {"op": "d", "version": None}
        report = self.table.upsert(
            pa.Table.from_pylist(feed, FEED), self.key, order_by="lsn", delete_marker=("op", "d")
        )
        last = {self.key_of(row): row for row in sorted(feed, key=lambda row: row["lsn"])}
        self.note(report, last)
        self.forget(key for key, row in last.items() if row["op"] == "d")
        self.changed = {key for key, row in last.items() if row["op"] == "u"}
        self.rows |= {key: {name: last[key][name] for name in SCHEMA.names} for key in self.changed}

    def delete_keys(self):
        asked = pa.Table.from_pylist([self.new_row() for _ in range(15)]).select(self.key)
        keys, rewrite = set(map(self.key_of, asked.to_pylist())), self.rng.random() < 0.4
        report = self.table.delete(keys=asked, rewrite=rewrite)
        self.note(report, keys)
        unmatched = set(map(self.key_of, pa.table(report.unmatched).to_pylist()))
        assert (report.keys_read, report.keys_matched) == (15, len(keys - unmatched))
        assert unmatched <= keys - self.rows.keys()
        assert rewrite or unmatched == keys - self.rows.keys()
        self.forget(keys)

    def delete_where(self):
        low, region = self.rng.randrange(IDS), self.rng.choice(("north", "south"))
        where, passes = self.rng.choice(
            [
                (f"id BETWEEN {low} AND {low + 9}", lambda row: low <= row["id"] <= low + 9),
                (f"region = '{region}'", lambda row: row["region"] == region),
            ]
        )
        keys = {key for key, row in self.rows.items() if passes(row)}
        self.note(self.table.delete(where, rewrite=self.rng.random() < 0.4), keys)
        self.forget(keys)

    def tend_index(self):
        if self.table.list_indexes():
            self.table.refresh_index("by_key")
        else:
            self.table.create_index("by_key", self.key)

    def take_step(self):
        steps = [self.upsert, self.apply_feed, self.delete_keys, self.delete_where, self.tend_index]
        self.changed = set()
        self.rng.choices(steps, [4, 2, 2, 1, 2 * bool(self.rows)])[0]()

    def take_steps(self, count):
        """Yields after each. The last erases rows that the one before has only hidden."""
        for _ in range(count):
            yield self.take_step()
        yield self.upsert()
        hidden = sorted(self.rows)[::2]
        keys = dict(zip(self.key, zip(*hidden, strict=True), strict=True))
        self.changed = set()
        for rewrite in (False, True):
            self.note(self.table.delete(keys=keys, rewrite=rewrite), hidden)
            yield self.forget(hidden)

    def check(self, found):
        rows = found.select(SCHEMA.names).to_pylist()
        assert sorted(rows, key=self.key_of) == sorted(self.rows.values(), key=self.key_of)


SECRET = "a secret"


def holds_secret(location):
    """Whether a file has that value anywhere, once it is decoded."""
    path = Path(location.removeprefix("file://"))
    if path.suffix == ".parquet":
        return SECRET in repr(pq.ParquetFile(path).read().to_pydict())
    with path.open("rb") as file:
        return SECRET in repr(
            list(fastavro.reader(file)) if path.suffix == ".avro" else file.read()
        )
