"""A table that changes in every way that Iceberg allows, beside a plain model of its rows.

Each change updates the model by what it means, and the table by writing files. Nothing here ever
applies a delete file.
"""

import copy
import dataclasses
import itertools
import math
from pathlib import Path

from support import table_writing
from support.table_writing import EQUALITY_DELETES, POSITION_DELETES, field

ID, WORD, SHOP, RATIO, SERIAL, SIZE, NOTE, PLACE, EAST, TOWN = range(1, 11)
FIELDS = (
    field(ID, "id", "int"),
    field(WORD, "word", "string"),
    field(SHOP, "shop", "int"),
    field(RATIO, "ratio", "float"),
    field(SERIAL, "serial", "int"),
    field(SIZE, "size", "int"),
    field(NOTE, "note", "string"),
    field(
        PLACE,
        "place",
        {"type": "struct", "fields": [field(EAST, "east", "int"), field(TOWN, "town", "string")]},
    ),
)
PROMOTIONS = {"int": "long", "float": "double"}
ODD_FLOATS = (math.nan, 0.0, -0.0, math.inf, -math.inf)
STEMS = ("", "a", "ab", "é", "a prefix that is longer than sixteen bytes ")


def children(of):
    return of["type"]["fields"] if isinstance(of["type"], dict) else []


def columns_of(fields, prefix=""):
    """The dotted name and the field of each field ID."""
    columns = {}
    for each in fields:
        columns[each["id"]] = prefix + each["name"], each
        columns |= columns_of(children(each), f"{each['name']}.")
    return columns


def value_of(row, of):
    """A row maps field IDs to values, and that of a struct to True unless it is null."""
    if children(of) and row.get(of["id"]):
        return {child["name"]: row.get(child["id"]) for child in children(of)}
    return row.get(of["id"])


def random_value(rng, of):
    type_ = of["type"]
    if rng.random() < 0.08:
        return None
    if type_ == "string":
        return rng.choice(STEMS) + rng.choice(("", str(rng.randrange(40))))
    if type_ in ("float", "double"):
        fraction = 4 if type_ == "float" else 10
        return rng.choice(ODD_FLOATS) if rng.random() < 0.3 else rng.randint(-60, 60) / fraction
    if of["id"] == SHOP:
        return rng.randrange(8)
    number = 7 if rng.random() < 0.1 else rng.randint(-100, 100)
    return number << 33 if type_ == "long" and rng.random() < 0.3 else number


@dataclasses.dataclass
class State:
    """A row's place is the path of its data file and its position there."""

    files: list = dataclasses.field(default_factory=list)
    rows: dict = dataclasses.field(default_factory=dict)  # The live ones, by place.
    deleted_by_position: set = dataclasses.field(default_factory=set)
    fields: tuple = ()
    manifests: tuple = ()  # With their list.

    def of_content(self, content):
        return [file for file in self.files if file["content"] == content]

    def data_files(self):
        return self.of_content(0)

    def is_readable_by_pyiceberg(self):
        """It refuses equality deletes, and applies position deletes also to a later file of the
        same path."""
        return not self.of_content(EQUALITY_DELETES) and not any(
            file["file_path"] in deletes.get("paths", ()) and file["sequence"] > deletes["sequence"]
            for deletes in self.of_content(POSITION_DELETES)
            for file in self.data_files()
        )

    def paths(self):
        return {*self.manifests, *(file["file_path"] for file in self.files)}

    def vectors_of(self, paths):
        return [file for file in self.files if file.get("referenced_data_file") in paths]


class ModelTable(table_writing.Table):
    """A change takes a random generator. One of rows also takes the state to alter, and returns
    the files to add and those to remove."""

    def __init__(self, folder):
        self.states, self.heads, self.written = {}, {}, {}
        self.serials, self.last_column_id = itertools.count(), TOWN
        super().__init__(folder, *copy.deepcopy(FIELDS))

    def save(self, **changes):
        refs = {name: {"snapshot-id": id_, "type": "branch"} for name, id_ in self.heads.items()}
        changes |= {"current_snapshot_id": self.heads.get("main", -1)}
        super().save(refs=refs, last_column_id=self.last_column_id, **changes)

    def list_fields(self):
        """With those that PyIceberg insists on."""
        counts = ("added_rows_count", "existing_rows_count", "deleted_rows_count")
        return [
            *super().list_fields(),
            (503, "added_snapshot_id", "long"),
            (506, "deleted_files_count", "int"),
            (515, "sequence_number", "long"),
            (516, "min_sequence_number", "long"),
            *((id_, name, "long") for id_, name in enumerate(counts, 512)),
        ]

    def manifest(self, spec, holds_deletes, entries):
        number = self.metadata["last-sequence-number"]
        return super().manifest(spec, holds_deletes, entries) | {
            "added_snapshot_id": number,
            "deleted_files_count": 0,
            "sequence_number": number,
            "min_sequence_number": min(entry["sequence"] for entry in entries),
            "added_rows_count": 0,
            "existing_rows_count": sum(entry["record_count"] for entry in entries),
            "deleted_rows_count": 0,
        }

    def change_rows(self, change, rng, branch):
        before = self.states.get(self.heads.get(branch), State())
        state = State(before.files, dict(before.rows), set(before.deleted_by_position), self.fields)
        added, removed = change(self, rng, state)
        self.live = before.files
        snapshot = self.add_snapshot(*added, remove=removed)
        state.files = self.live
        state.manifests = snapshot["manifest-list"], *(m["manifest_path"] for m in self.manifests)
        self.states[snapshot["snapshot-id"]] = state
        self.heads[branch] = snapshot["snapshot-id"]
        self.save()

    def random_rows(self, rng, count):
        primitives = [of for _, of in columns_of(self.fields).values() if not children(of)]
        in_place = [of["id"] for of in children(columns_of(self.fields)[PLACE][1])]
        for _ in range(count):
            row = {of["id"]: random_value(rng, of) for of in primitives}
            row |= {SERIAL: next(self.serials), PLACE: True}
            yield row | (dict.fromkeys([PLACE, *in_place]) if rng.random() < 0.1 else {})

    def write_rows(self, rng, state, rows, **more):
        rows = list(rows)
        options = {"row_group_size": rng.choice((16, 1000)), "write_page_index": rng.random() < 0.5}
        options |= {"data_page_size": 64, "write_batch_size": 8}
        values = [[value_of(row, of) for of in self.fields] for row in rows]
        file = self.data(values, options=options, **more)
        self.written[file["file_path"]] = rows
        state.rows |= {(file["file_path"], at): row for at, row in enumerate(rows)}
        return file

    def take_out(self, state, files):
        """The files to remove with these data files, and the rows that were live in them."""
        paths = {file["file_path"] for file in files}
        rows = [state.rows.pop(place) for place in list(state.rows) if place[0] in paths]
        state.deleted_by_position = {p for p in state.deleted_by_position if p[0] not in paths}
        return [*files, *state.vectors_of(paths)], rows

    def write_positions(self, state, places):
        """Deletes rows as the table's version does. A vector replaces its file's earlier one."""
        state.deleted_by_position |= set(places)
        paths = sorted({path for path, _ in places})
        is_vector = self.metadata["format-version"] == 3
        listed = state.deleted_by_position if is_vector else places
        targets = [
            ({"file_path": path}, sorted(at for of, at in listed if of == path)) for path in paths
        ]
        if is_vector:
            return [self.vector(*target) for target in targets], state.vectors_of(paths)
        return [self.position_deletes(*targets, paths=paths)] if targets else [], []

    def load(self, rng, state):
        return [self.write_rows(rng, state, self.random_rows(rng, 70)) for _ in range(4)], []

    def append(self, rng, state):
        counts = rng.choice(([1], [8], [12], [12], [5, 9], [40]))
        return [self.write_rows(rng, state, self.random_rows(rng, n)) for n in counts], []

    def delete_positions(self, rng, state):
        places = list(state.rows)
        if places and rng.random() < 0.15:
            path = rng.choice(places)[0]
            places = [place for place in places if place[0] == path]
        else:
            places = rng.sample(places, min(len(places), rng.choice((1, 3, 20))))
        for place in places:
            del state.rows[place]
        return self.write_positions(state, places)

    def delete_equal(self, rng, state, ids):
        """Rows that come in the same commit stay, even those with the deleted values."""
        fields = [of for of in self.fields if of["id"] in ids]
        chosen = rng.sample(list(state.rows.values()), min(len(state.rows), 2))
        values = [[row.get(of["id"]) for of in fields] for row in chosen]
        for place, row in list(state.rows.items()):
            # As in Java, the zeros differ.
            if repr([row.get(of["id"]) for of in fields]) in map(repr, values):
                del state.rows[place]
        added = [self.equality_deletes(fields, values)]
        if chosen and rng.random() < 0.5:
            added.append(self.write_rows(rng, state, chosen))
        return added, []

    def rewrite_deletes(self, rng, state):
        """Half of the time, equality deletes become position deletes too."""
        removed, places = state.of_content(POSITION_DELETES), set(state.deleted_by_position)
        if rng.random() < 0.5:
            removed += state.of_content(EQUALITY_DELETES)
            for file in state.data_files():
                places |= {(file["file_path"], at) for at in range(file["record_count"])}
            places -= state.rows.keys()
        return self.write_positions(state, places)[0], removed

    def some_files(self, rng, state, most):
        files = state.data_files()
        return rng.sample(files, min(len(files), rng.randint(1, most)))

    def overwrite(self, rng, state):
        removed, rows = self.take_out(state, self.some_files(rng, state, 1))
        kept = [row for row in rows if rng.random() < 0.8]
        return [self.write_rows(rng, state, [*kept, *self.random_rows(rng, 3)])], removed

    def remove_file(self, rng, state):
        return [], self.take_out(state, self.some_files(rng, state, 1))[0]

    def compact(self, rng, state):
        removed, rows = self.take_out(state, self.some_files(rng, state, 5))
        rng.shuffle(rows)
        # Java gives the new file the sequence number at which the compaction began.
        more = rng.choice(({}, {"sequence": self.metadata["last-sequence-number"]}))
        return [self.write_rows(rng, state, rows, **more)] if rows else [], removed

    def add_again(self, rng, state):
        """Under a new sequence number, no delete applies to a file any more."""
        files = self.some_files(rng, state, 1)
        removed, _ = self.take_out(state, files)
        for path in (file["file_path"] for file in files):
            state.rows |= {(path, at): row for at, row in enumerate(self.written[path])}
        return [{k: v for k, v in file.items() if k != "sequence"} for file in files], removed

    def roll_back(self, rng):
        self.heads["main"] = rng.choice(list(self.states)[-6:])
        self.save()

    def branch(self, rng):
        if "side" in self.heads and rng.random() < 0.5:
            self.heads["main"] = self.heads.pop("side")
        else:
            self.heads["side"] = rng.choice(list(self.states)[-3:])
        self.save()

    def upgrade(self, _):
        self.save(format_version=3, next_row_id=0)

    def expire_snapshots(self, rng):
        before = set().union(*(state.paths() for state in self.states.values()))
        kept = {*self.heads.values(), *rng.sample(list(self.states), rng.randint(0, 1))}
        self.states = {id_: state for id_, state in self.states.items() if id_ in kept}
        self.save(snapshots=[s for s in self.metadata["snapshots"] if s["snapshot-id"] in kept])
        for path in before.difference(*(state.paths() for state in self.states.values())):
            Path(path).unlink()

    def editable_schema(self):
        fields = copy.deepcopy(list(self.fields))
        return fields, {id_: of for id_, (_, of) in columns_of(fields).items()}

    def rename_column(self, rng, ids):
        """Two columns trade their names, or one gets a new one."""
        fields, by_id = self.editable_schema()
        one, other = by_id[rng.choice([id_ for id_ in ids if id_ in by_id])], rng.choice(fields)
        if one in fields and one is not other:
            one["name"], other["name"] = other["name"], one["name"]
        else:
            one["name"] += "_x"
        self.evolve(*fields)

    def promote(self, rng, ids):
        fields, by_id = self.editable_schema()
        narrow = [of for id_, of in by_id.items() if id_ in ids and str(of["type"]) in PROMOTIONS]
        for of in rng.sample(narrow, min(len(narrow), 1)):
            of["type"] = PROMOTIONS[of["type"]]
        self.evolve(*fields)

    def add_column(self, rng):
        """It takes the name of a dropped column if it can."""
        fields, by_id = self.editable_schema()
        self.last_column_id += 1
        siblings, name = rng.choice(((fields, "note"), (children(by_id[PLACE]), "town")))
        if any(of["name"] == name for of in siblings):
            name = f"added_{self.last_column_id}"
        added = field(self.last_column_id, name, rng.choice(("int", "string")))
        siblings.insert(rng.randint(0, len(siblings)), added)
        self.evolve(*fields)

    def drop_column(self, rng):
        fields, by_id = self.editable_schema()
        spare = [of for id_, of in by_id.items() if id_ == NOTE or id_ >= TOWN]
        for of in rng.sample(spare, min(len(spare), 1)):
            (fields if of in fields else children(by_id[PLACE])).remove(of)
        self.evolve(*fields)
