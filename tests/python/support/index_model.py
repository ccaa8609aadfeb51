"""Random histories of a table and its index, and the checks at each step.

ICEPIN_MODEL_SEEDS sets the number of histories of each shape, whose owners alternate, and
ICEPIN_MODEL_CHANGES the number of random changes in each.
A failure prints its steps, each with a seed of its own, so that `Trial.play` can take any part of
them again.
"""

import collections
import contextlib
import functools
import json
import math
import os
import random
import sqlite3
from ctypes import byref, c_int64, pointer

import pyarrow.parquet as pq

import support
from support import c_api, indexing, prepared, scanning
from support.indexing import bag, local
from support.random_histories import (
    EAST,
    ID,
    NOTE,
    PLACE,
    RATIO,
    SERIAL,
    SHOP,
    SIZE,
    TOWN,
    WORD,
    ModelTable,
    children,
    columns_of,
    random_value,
    value_of,
)
from support.table_writing import FILE_PATH_ID, POSITION_ID

SEEDS = int(os.environ.get("ICEPIN_MODEL_SEEDS", "1"))
CHANGES = int(os.environ.get("ICEPIN_MODEL_CHANGES", "9"))
NAME = "subject"

Shape = collections.namedtuple("Shape", "keys included transform", defaults=((), "identity"))
SHAPES = {
    "integer": Shape([ID]),
    "string": Shape([WORD], [SIZE, NOTE]),
    "composite": Shape([SHOP, WORD], [PLACE]),
    "nested": Shape([EAST], [TOWN, RATIO]),
    "bucket": Shape([ID], [NOTE], "bucket[5]"),
    "hilbert": Shape([ID, SIZE], [], "hilbert"),
    "float": Shape([RATIO]),
    "rising": Shape([SERIAL], [WORD]),
}

# How often each comes, relative to the others.
ROW_CHANGES = {
    "append": 12,
    "delete_positions": 5,
    "delete_by_key": 1,
    "delete_by_other": 1,
    "rewrite_deletes": 3,
    "overwrite": 1,
    "remove_file": 1,
    "compact": 2,
    "add_again": 1,
}
TABLE_CHANGES = {
    "roll_back": 3,
    "branch": 2,
    "upgrade": 1,
    "expire_snapshots": 2,
    "rename_column": 1,
    "promote": 2,
    "add_column": 2,
    "drop_column": 2,
}
UPKEEP = {"refresh": 20, "fold": 5, "rebuild": 1, "expire": 2, "create_again": 0.5, None: 12}


def random_steps(rng):
    """So that even a short history has them, layers merge first and a fold keeps leaves last."""

    def draw(weights):
        return rng.choices(list(weights), list(weights.values()))[0]

    names = ["append", "refresh", "append", "refresh"]
    for _ in range(CHANGES):
        names += filter(None, (draw(ROW_CHANGES | TABLE_CHANGES), draw(UPKEEP)))
    return [(name, rng.randrange(10**6)) for name in (*names, "fold", "delete_positions", "fold")]


def literal(value):
    return f"'{value}'" if isinstance(value, str) else repr(value)


def is_plain(value):
    return value is not None and (not isinstance(value, float) or math.isfinite(value))


def leaf_columns(table):
    """The values of each field ID, also of those inside structs."""
    columns, waiting = {}, list(zip(table.schema, table.columns, strict=True))
    for of, column in waiting:
        if of.type.num_fields:
            waiting += zip(of.type, column.flatten(), strict=True)
        else:
            columns[int(of.metadata[b"PARQUET:field_id"])] = column.to_pylist()
    return columns


class View:
    """One state of the table under one schema, as a handle shows it and as the model has it."""

    def __init__(self, handle, shape, state, fields, index):
        self.handle, self.shape, self.index = handle, shape, index
        self.columns = columns_of(fields)
        self.rows = state.rows
        self.places_of = collections.defaultdict(list)
        for place, row in self.rows.items():
            self.places_of[tuple(map(row.get, shape.keys))].append(place)
        self.whole = [of["id"] for of in fields]
        self.covered = [id_ for id_ in (*shape.keys, *shape.included) if id_ in self.columns]

    def names(self, ids):
        return [self.columns[id_][0] for id_ in ids]

    def wanted(self, ids, places):
        fields = [self.columns[id_][1] for id_ in ids]
        return [(*[value_of(self.rows[at], of) for of in fields], *at) for at in places]

    @staticmethod
    def tuples(table):
        return list(zip(*(column.to_pylist() for column in table.columns), strict=True))

    def some_keys(self, rng, others, count):
        """Of live rows, of rows that are or were anywhere else, and of none."""
        fields = [self.columns[id_][1] for id_ in self.shape.keys]
        rows = [
            rng.choice(source) for source in (list(self.rows.values()) or others, others) * count
        ]
        keys = [tuple(row.get(of["id"]) for of in fields) for row in rows]
        keys.append(tuple(random_value(rng, of) for of in fields))

        def fits(value, of):
            if value is None or of["type"] not in ("int", "float"):
                return True
            return abs(value) < 2**31 and value * 4 == int(value * 4) if is_plain(value) else True

        return [key for key in keys if all(map(fits, key, fields))]

    def check_lookup(self, ids, keys):
        """Returns the counts of the lookup through the index."""
        places = [
            (number, at)
            for number, key in enumerate(keys)
            if indexing.is_found(key)
            for at in self.places_of.get(key, ())
        ]
        wanted = self.wanted(ids, (at for _, at in places))
        wanted = bag(zip((number for number, _ in places), wanted, strict=True))
        names = self.names(self.shape.keys), [*self.names(ids), "_file", "_pos"]
        for choice in ({"no_index": True}, {"index": self.index}):
            with prepared.Lookup(self.handle, *names, **choice) as lookup:
                rows, numbers = lookup.run(keys)
                assert bag(zip(numbers, self.tuples(rows), strict=True)) == wanted, choice
                stats = lookup.stats()
        return stats

    def check_filter(self, ids, where, passes):
        wanted = bag(self.wanted(ids, (at for at, row in self.rows.items() if passes(row))))
        columns = [*self.names(ids), "_file", "_pos"]
        for choice in ({"no_index": True}, {"index": self.index and self.index.encode()}):
            with scanning.scan(self.handle, where, columns, **choice) as scan:
                assert bag(self.tuples(scan.rows())) == wanted, (where, choice)
                assert scan.count() == wanted.total(), (where, choice)

    def random_filter(self, rng, keys):
        """One that the index's transform serves, as text and as a function of a row."""
        keys = [key for key in keys if all(map(is_plain, key))]
        if not keys or rng.random() < 0.15:
            first = self.shape.keys[0]
            return f"{self.names([first])[0]} IS NULL", lambda row: row.get(first) is None
        one, other = rng.choice(keys), rng.choice(keys)
        bounds = [
            (id_, *sorted(ends)) for id_, *ends in zip(self.shape.keys, one, other, strict=True)
        ]
        if self.shape.transform == "hilbert":
            bounds = rng.sample(bounds, rng.randint(1, len(bounds)))
        else:
            bounds = bounds[: rng.randint(1, len(bounds))]
            fixed = len(bounds) - (self.shape.transform == "identity")
            bounds[:fixed] = [(id_, low, low) for id_, low, _ in bounds[:fixed]]

        def spell(id_, low, high):
            name, low, high = self.columns[id_][0], literal(low), literal(high)
            return f"{name} = {low}" if low == high else f"{name} >= {low} AND {name} <= {high}"

        def passes(row):
            return all(row.get(i) is not None and low <= row[i] <= high for i, low, high in bounds)

        return " AND ".join(spell(*each) for each in bounds), passes

    def check(self, rng, others):
        """Asks for a few whole rows, and for what the index holds of many."""
        keys = self.some_keys(rng, others, 3)
        self.check_lookup(self.whole, keys)
        self.check_filter(rng.choice((self.whole, self.covered)), *self.random_filter(rng, keys))
        self.check_lookup(self.covered, list(dict.fromkeys(self.some_keys(rng, others, 25))))


class Trial(contextlib.ExitStack):
    """A table and its index, which a catalog owns if there is a database for one."""

    def __init__(self, folder, shape, database=None):
        super().__init__()
        self.table, self.shape, self.database = ModelTable(folder), shape, database
        self.source = f"shop.{folder.name}" if database else str(folder)
        self.catalog_uri = database and f"sqlite:///{database}"
        self.seen = collections.Counter()
        self.rows_ever = []

    def publish(self):
        if self.database:
            with contextlib.closing(sqlite3.connect(self.database)) as connection, connection:
                connection.execute("PRAGMA synchronous = OFF")
                connection.execute(
                    "REPLACE INTO iceberg_tables (catalog_name, table_namespace, table_name, "
                    "metadata_location) VALUES ('default', 'shop', ?, ?)",
                    (self.table.folder.name, str(self.table.metadata_path)),
                )

    def command(self, verb, *arguments):
        catalog = ("--catalog", self.catalog_uri) if self.database else ()
        result = support.run("index", verb, self.source, NAME, *catalog, *arguments)
        return result.stdout

    def report(self, verb, *arguments):
        return json.loads(self.command(verb, "--format=json", *arguments))

    @contextlib.contextmanager
    def opened(self, snapshot_id=None, ref=None):
        with c_api.opened("context", None) as context, contextlib.ExitStack() as handles:
            options = prepared.sized(scanning.TableOptions)
            options.ref = ref and ref.encode()
            if snapshot_id:
                options.snapshot_id = pointer(c_int64(snapshot_id))
            if self.database:
                opening = c_api.opened("catalog", context, self.catalog_uri.encode(), None)
                options.catalog = handles.enter_context(opening)
            with c_api.opened("table", context, self.source.encode(), byref(options)) as table:
                yield table

    def some_branch(self, rng):
        return "side" if "side" in self.table.heads and rng.random() < 0.3 else "main"

    def memory(self, rng):
        return rng.choice(((), ("--memory", "1K")))

    def create(self, rng):
        columns = columns_of(self.table.fields)
        included = [columns[id_][0] for id_ in self.shape.included if id_ in columns]
        self.included = [id_ for id_ in self.shape.included if id_ in columns]
        self.command(
            "create",
            *("--key", ",".join(columns[id_][0] for id_ in self.shape.keys)),
            *(("--include", ",".join(included)) if included else ()),
            *("--transform", self.shape.transform),
            *indexing.sizes(rng.choice((16, 24)), rng.choice((2, 5))),
            f"--property=icepin.grace-seconds={rng.choice((0, 3600))}",
            f"--property=icepin.keep-snapshots={rng.choice((1, 2, 4))}",
            f"--property=icepin.fold-percent={rng.choice((30, 60))}",
            *self.memory(rng),
        )
        self.check_index_snapshot("main")

    def create_again(self, rng):
        self.command("drop")
        self.create(rng)

    def refresh(self, rng, *mode):
        branch = self.some_branch(rng)
        options = ("--ref", branch) if branch != "main" else ()
        report = self.report("refresh", *mode, *options, *self.memory(rng))
        allowed = {"--fold": ("folded", "unchanged", "rebuilt"), "--full": ("rebuilt",)}
        assert not mode or report["outcome"] in allowed[mode[0]]
        self.seen.update({report["outcome"]: 1})
        self.seen.update({name: report[name] for name in ("layers-merged", "leaves-reused")})

        shown = self.report("show", *options)
        files = len(self.table.states[self.table.heads[branch]].data_files())
        assert (shown["covered-files"], shown["table-files"]) == (files, files)
        if report["outcome"] in ("folded", "rebuilt"):
            self.check_index_snapshot(branch)
        if rng.random() < 0.3:
            again = self.report("refresh", *options, *(("--fold",) if mode else ()))
            assert again["outcome"] == "unchanged"
            assert self.report("show", *options)["metadata-location"] == shown["metadata-location"]
        with self.opened(ref=branch) as handle:
            view = self.view(handle, self.table.heads[branch])
            assert view.check_lookup(view.covered, list(view.places_of))["uncovered_files"] == 0

    def fold(self, rng):
        self.refresh(rng, "--fold")

    def rebuild(self, rng):
        self.refresh(rng, "--full")

    def expire(self, rng):
        """What is left is exactly what the metadata names."""
        keep = rng.choice(((), ("--keep-snapshots", 1)))
        self.seen["files-expired"] += self.report("expire", "--grace", 0, *keep)["files-deleted"]
        path, metadata = self.index_metadata()
        named = set()
        for part in (*metadata["snapshots"], *metadata.get("icepin-layers", ())):
            named |= {part["tracking-file"], part["properties"]["icepin.coverage-file"]}
            named |= set(self.leaves_of(part))
        assert set((path.parents[1] / metadata["uuid"]).iterdir()) == set(map(local, named))

    def index_metadata(self):
        path = local(self.report("show")["metadata-location"])
        return path, json.loads(path.read_text())

    def leaves_of(self, part):
        return pq.ParquetFile(local(part["tracking-file"])).read(["location"])[0].to_pylist()

    def check_index_snapshot(self, branch):
        """The newest must hold exactly the live rows, by PyArrow and by the format's checker."""
        path, metadata = self.index_metadata()
        newest = max(metadata["snapshots"], key=lambda s: (s["timestamp-ms"], s["snapshot-id"]))
        assert newest["source-table-snapshot-id"] == self.table.heads[branch]
        state, columns = self.table.states[self.table.heads[branch]], columns_of(self.table.fields)
        stored = [*self.shape.keys, *self.included]
        ids = [id_ for id_ in stored if id_ in columns and not children(columns[id_][1])]
        entries = []
        for leaf in self.leaves_of(newest):
            values = leaf_columns(pq.ParquetFile(local(leaf)).read(use_threads=False))
            entries += zip(*(values[id_] for id_ in (*ids, FILE_PATH_ID, POSITION_ID)), strict=True)
        assert bag(entries) == bag((*map(row.get, ids), *at) for at, row in state.rows.items())

        top_level = {of["id"] for of in state.fields if not children(of)}
        if top_level.intersection(ids) == set(stored) and state.is_readable_by_pyiceberg():
            indexing.checker()(str(path), str(self.table.metadata_path))
            self.seen["conforming"] += 1

    def view(self, handle, snapshot_id, fields=None):
        """An index need not serve a schema from before the promotion of one of its keys."""
        fields = fields or self.table.fields
        then, now = columns_of(fields), columns_of(self.table.fields)
        serves = all(then[id_][1]["type"] == now[id_][1]["type"] for id_ in self.shape.keys)
        state = self.table.states[snapshot_id]
        return View(handle, self.shape, state, fields, NAME if serves else None)

    def check(self, rng):
        """The present through a handle that lives through it all, and often another state."""
        table = self.table
        c_api.call("table_refresh", self.handle)
        self.view(self.handle, table.heads["main"]).check(rng, self.rows_ever)
        self.command("verify")
        if rng.random() < 0.5:
            return
        if "side" in table.heads and rng.random() < 0.5:
            with self.opened(ref="side") as handle:
                self.view(handle, table.heads["side"]).check(rng, self.rows_ever)
        else:
            id_ = rng.choice(list(table.states))
            with self.opened(id_) as handle:
                self.view(handle, id_, table.states[id_].fields).check(rng, self.rows_ever)

    def take_step(self, name, rng):
        table, stored = self.table, [*self.shape.keys, *self.shape.included]
        if name in ("delete_by_key", "delete_by_other"):
            # Floats cannot be equality fields, and these deletes take only top-level ones.
            by_key = name == "delete_by_key" and not {RATIO, EAST} & set(self.shape.keys)
            ids = self.shape.keys if by_key else rng.choice(([SERIAL], [SIZE], [SHOP, NOTE]))
            change = functools.partial(ModelTable.delete_equal, ids=ids)
            table.change_rows(change, rng, self.some_branch(rng))
        elif name in ROW_CHANGES or name == "load":
            table.change_rows(getattr(ModelTable, name), rng, self.some_branch(rng))
        elif name in ("rename_column", "promote"):
            getattr(table, name)(rng, [*stored, EAST])
        else:
            getattr(table if name in TABLE_CHANGES else self, name)(rng)
        self.publish()
        self.rows_ever = [row for rows in table.written.values() for row in rows]

    def play(self, seed, steps):
        for name in ("load", "create"):
            self.take_step(name, random.Random(seed))
        self.handle = self.enter_context(self.opened())
        for name, step_seed in steps:
            print(f"{(name, step_seed)},")
            self.take_step(name, random.Random(step_seed))
            self.check(random.Random(step_seed))
