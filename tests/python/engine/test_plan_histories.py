"""Plans through random histories of a table and its index, held to a model of its rows."""

import math
import operator
import random

import pyarrow.parquet as pq
import pytest

import support
from support.index_model import SEEDS, SHAPES, Trial, is_plain, random_steps
from support.planning import JAVA, joined, leaf, negation, paths, tasks
from support.random_histories import RATIO, children, columns_of
from support.serving import TABLES, serve

ORDERINGS = {"lt": operator.lt, "lt-eq": operator.le, "gt": operator.gt, "gt-eq": operator.ge}


def some_test(rng, name, id_, values):
    """A predicate, and what the specification says of it as a function of a row."""
    kind = rng.choice(["eq", "eq", "in", "null", "own", *rng.sample(list(ORDERINGS), 2)])
    chosen = rng.choices(values, k=3) if values else []
    if kind == "own" and id_ == RATIO:
        test, passes = leaf("is-nan", name), lambda x: x is not None and math.isnan(x)
    elif kind == "own" and chosen and isinstance(chosen[0], str):
        start = chosen[0][: rng.randrange(4)]
        test, passes = (
            leaf("starts-with", name, start),
            lambda x: x is not None and x.startswith(start),
        )
    elif kind in ("null", "own") or not chosen:
        test, passes = leaf("is-null", name), lambda x: x is None
    elif kind in ORDERINGS:
        test = leaf(kind, name, chosen[0])
        return test, lambda row: row.get(id_) is not None and ORDERINGS[kind](row[id_], chosen[0])
    else:
        chosen = chosen if kind == "in" else chosen[:1]
        test, passes = leaf(kind, name, chosen if kind == "in" else chosen[0]), chosen.__contains__
    is_negative = rng.random() < 0.2
    if is_negative:
        test["type"] = "not-" + test["type"].removeprefix("is-")
    return test, lambda row: passes(row.get(id_)) != is_negative


def some_filter(rng, choices, depth=2):
    if depth == 0 or rng.random() < 0.4:
        return some_test(rng, *rng.choice(choices))
    (one, first), (other, second) = (some_filter(rng, choices, depth - 1) for _ in range(2))
    kind = rng.choice(["and", "and", "or", "not"])
    if kind == "not":
        return negation(one), lambda row: not first(row)
    combine = all if kind == "and" else any
    return joined(kind, one, other), lambda row: combine((first(row), second(row)))


class PlannedTrial(Trial):
    def __init__(self, folder, shape, database, served):
        super().__init__(folder, shape, database)
        self.served, self.route = served, f"{TABLES}/{folder.name}"

    def check_deletes(self, state, members):
        """Each file has the delete files that take its dead rows, and none that takes another."""
        planned = tasks(self.served, self.route, **members)
        assert len(planned) == len(state.data_files())
        by_path = {file["file_path"]: file for file in state.files}
        for task in planned:
            path, dead = task["data-file"]["file-path"], set()
            for deletes in task["deletes"]:
                dead |= self.deleted_by(deletes, by_path[deletes["file-path"]], path, state)
            every = set(range(task["data-file"]["record-count"]))
            assert every - dead == {at for of, at in state.rows if of == path}

    def deleted_by(self, deletes, entry, path, state):
        if deletes["file-format"] == "puffin":
            sent = [
                deletes[n]
                for n in ("content-offset", "content-size-in-bytes", "referenced-data-file")
            ]
            assert sent == [entry["content_offset"], entry["content_size_in_bytes"], path]
            return {at for of, at in state.deleted_by_position if of == path}
        table = pq.read_table(deletes["file-path"])
        rows = list(zip(*table.to_pydict().values(), strict=True))
        if deletes["content"] == "position-deletes":
            return {at for of, at in rows if of == path}
        ids = deletes["equality-ids"]
        return {
            at
            for at, row in enumerate(self.table.written[path])
            if tuple(map(row.get, ids)) in rows
        }

    def check_filters(self, rng, state, fields, members):
        columns = {id_: name for id_, (name, of) in columns_of(fields).items() if not children(of)}
        rows = list(state.rows.values())
        choices = [
            (columns[id_], id_, [row.get(id_) for row in rows if is_plain(row.get(id_))])
            for id_ in [*self.shape.keys * 3, rng.choice(list(columns))]
        ]
        for _ in range(6):
            sent, passes = some_filter(rng, choices)
            needed = {path for (path, _), row in state.rows.items() if passes(row)}
            found = paths(self.served, self.route, filter=sent, **members)
            assert needed <= found, sent
            self.seen["skipped"] += len(state.data_files()) - len(found)
            for task in tasks(self.served, self.route, filter=sent, **members):
                written = self.table.written[task["data-file"]["file-path"]]
                assert task["residual-filter"] == sent or all(map(passes, written))

    def refresh(self, rng, *mode):
        """With every file covered, a key leaves exactly the files that have its live rows."""
        super().refresh(rng, *mode)
        self.command("refresh")
        state, columns = self.table.states[self.table.heads["main"]], columns_of(self.table.fields)
        keys = [tuple(map(row.get, self.shape.keys)) for row in rng.sample(self.rows_ever, 6)]
        for key in (key for key in keys if all(map(is_plain, key))):
            tests = [
                leaf("eq", columns[id_][0], value)
                for id_, value in zip(self.shape.keys, key, strict=True)
            ]
            needed = {
                path
                for (path, _), row in state.rows.items()
                if tuple(map(row.get, self.shape.keys)) == key
            }
            assert paths(self.served, self.route, filter=joined("and", *tests)) == needed

    def check(self, rng):
        table = self.table
        id_ = rng.choice(list(table.states))
        for state, fields, members in (
            (table.states[table.heads["main"]], table.fields, {}),
            (table.states[id_], table.fields, {"snapshot_id": id_}),
            (
                table.states[id_],
                table.states[id_].fields,
                {"snapshot_id": id_, "use_snapshot_schema": True},
            ),
        ):
            self.check_deletes(state, members)
            self.check_filters(rng, state, fields, members)
        assert paths(self.served, self.route, JAVA) == paths(self.served, self.route)


@pytest.mark.parametrize("shape", support.half_slow(list(SHAPES)))
def test_a_plan_has_every_file_with_a_live_match(tmp_path, catalog, catalog_uri, shape):
    with serve(catalog_uri) as served:
        for number in range(SEEDS):
            seed = f"plans {shape} {number}"
            with PlannedTrial(
                tmp_path / f"t{number}", SHAPES[shape], tmp_path / "catalog.db", served
            ) as trial:
                trial.play(seed, random_steps(random.Random(seed)))
            assert trial.seen["skipped"] > 20
