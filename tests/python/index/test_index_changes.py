"""An index while its table changes: time travel, changes of the schema, and a backlog of files."""

import contextlib
import ctypes
import datetime as dt
import struct
from decimal import Decimal

import pyarrow as pa
import pytest
from pyiceberg.types import DecimalType, DoubleType, LongType

import support
from support import c_api, prepared, scanning
from support.indexing import Subject, bag, numbered, sizes
from support.table_writing import Table, field

LAYERED = ["--property=icepin.layer-ratio=0", "--property=icepin.fold-percent=100"]
ID, NOTE = field(1, "id", "long"), field(2, "note", "string")


def index(command, table, *arguments):
    return support.run("index", command, table.folder, "it", *arguments)


def shown(table):
    return Subject(None, table.folder).show("it")


def notes(ids):
    return [(number, f"note {number}") for number in ids]


def test_time_travel_takes_the_index_snapshot_that_covers_most(tmp_path):
    table = Table(tmp_path, ID, NOTE)
    first, second, small = (
        table.data(notes(range(n, 900, 3)[: 5 if n == 2 else None])) for n in range(3)
    )
    table.commit(first, second)
    index("create", table, "--key=id", "--property=icepin.keep-snapshots=9")
    between = table.commit(small)
    table.commit(table.data(notes([*range(0, 900, 3), *range(1, 900, 3)])), remove=[first, second])
    index("refresh", table, "--fold")
    assert [part["in-use"] for part in shown(table)["snapshots"]] == [False, True]

    # The newer index snapshot has the small file, and the older one the two large ones.
    asked = ["lookup", tmp_path, "id=2", "id=3", "id=4", f"--snapshot={between}"]
    assert sorted(row["id"] for row in support.rows(*asked)) == [2, 3, 4]
    stats = support.stats(*asked)
    assert (stats["index"], stats["uncovered_files"]) == ("it", 1)

    table.save(current_snapshot_id=between)
    about = shown(table)
    assert [part["in-use"] for part in about["snapshots"]] == [True, False]
    assert (about["covered-rows"], about["table-rows"]) == (600, 605)


PROMOTIONS = {
    "long": (pa.int32(), pa.int64(), LongType(), lambda n: n - 200),
    "double": (pa.float32(), pa.float64(), DoubleType(), lambda n: (n - 200) / 4),
    "decimal64": (
        pa.decimal128(7, 2),
        pa.decimal128(15, 2),
        DecimalType(15, 2),
        lambda n: Decimal(n - 200) / 4,
    ),
    "decimal128": (
        pa.decimal128(19, 2),
        pa.decimal128(30, 2),
        DecimalType(30, 2),
        lambda n: Decimal(n - 200) / 4,
    ),
}


@pytest.mark.parametrize(
    ("promotion", "transform"),
    [*((name, "identity") for name in PROMOTIONS), ("long", "bucket[4]")],
)
def test_a_renamed_and_promoted_key_is_found_in_parts_from_before_and_after(
    catalog, promotion, transform
):
    narrow, wide, promoted, key_of = PROMOTIONS[promotion]

    def rows(name, kind, numbers):
        keys = pa.array(map(key_of, numbers), kind)
        return pa.table({name: keys, "note": [f"note {number}" for number in numbers]})

    it = Subject.of(catalog, rows("id", narrow, range(0, 400, 2)))
    it.create("it", "id", f"--transform={transform}", *sizes(50, 10), *LAYERED)
    it.table.append(rows("id", narrow, range(1, 400, 14)))
    it.index("refresh", "it")
    with it.opened() as table:
        with prepared.Lookup(table, ["id"]) as before:
            assert len(before.run([(key_of(15),)])[0]) == 1
        with it.table.update_schema() as schema:
            schema.update_column("id", promoted)
        # The cache still has the layer's bloom filter, which is of the narrow type.
        c_api.call("table_refresh", table)
        with prepared.Lookup(table, ["id"]) as after:
            assert len(after.run([(key_of(n),) for n in range(1, 400, 14)])[0]) == 29
    with it.table.update_schema() as schema:
        schema.rename_column("id", "key")
    it.table.append(rows("key", wide, range(3, 400, 12)))
    it.index("refresh", "it")
    about = it.show("it")
    assert [layer["in-use"] for layer in about["layers"]] == [True, True]
    assert about["covered-files"] == 3
    it.check_lookups("key", "it", absent=[key_of(5), key_of(999)], most=300)


def dates_that_become_timestamps(tmp_path, *options):
    table = Table(tmp_path, field(1, "at", "date"), field(2, "n", "long"), version=3)
    start = dt.datetime(2020, 1, 1)

    def days(numbers):
        return [((start + dt.timedelta(n)).date(), n) for n in numbers]

    table.commit(table.data(days(range(0, 400, 2))))
    index("create", table, *options, *sizes(50, 10), *LAYERED)
    table.commit(table.data(days(range(1, 400, 14))))
    index("refresh", table)
    table.evolve(field(1, "at", "timestamp"), field(2, "n", "long"))
    table.commit(table.data([(start + dt.timedelta(n / 2), -n) for n in range(2, 800, 33)]))
    return table


def check_timestamps(table, used):
    wanted = {"2020-01-02T00:00:00": [-2, 1], "2020-01-03T00:00:00": [2]}
    wanted |= {"2020-01-18T12:00:00": [-35], "2020-01-03T00:00:01": []}
    with prepared.open_table(table.folder) as opened, prepared.Lookup(opened, ["at"]) as lookup:
        for key, numbers in wanted.items():
            asked = ["lookup", table.folder, f"at={key}"]
            assert sorted(row["n"] for row in support.rows(*asked)) == numbers
            assert sorted(lookup.run([(key,)])[0]["n"].to_pylist()) == numbers
        assert lookup.stats()["index"] == used


def test_dates_are_found_as_timestamps(tmp_path):
    table = dates_that_become_timestamps(tmp_path, "--key=at")
    check_timestamps(table, "it")
    index("refresh", table)
    assert [layer["in-use"] for layer in shown(table)["layers"]] == [True, True]
    check_timestamps(table, "it")


@pytest.mark.parametrize(("key", "transform"), [("at", "bucket[4]"), ("at,n", "hilbert")])
def test_a_changed_transform_value_makes_an_index_unusable_until_rebuilt(tmp_path, key, transform):
    table = dates_that_become_timestamps(tmp_path, f"--key={key}", f"--transform={transform}")
    about = shown(table)
    assert "column 'at' as date" in about["unusable"]
    assert about["unusable"] in index("show", table).stdout
    parts = about["snapshots"] + about["layers"]
    assert not any(part["in-use"] for part in parts)
    assert [part["entries"] for part in parts] == [200, 29]
    check_timestamps(table, None)
    index("refresh", table, "--full")
    assert shown(table)["unusable"] is None
    check_timestamps(table, "it")


def test_a_dropped_key_makes_an_index_unusable(catalog):
    it = Subject.of(catalog, numbered(range(100)))
    it.create("it", "id")
    with it.table.update_schema() as schema:
        schema.delete_column("id")
    about = it.show("it")
    assert "field ID 1 is not in the table's schema" in about["unusable"]
    assert [(part["in-use"], part["entries"]) for part in about["snapshots"]] == [(False, 100)]
    assert (about["covered-rows"], about["table-rows"]) == (0, 100)


def test_dead_entries_are_counted_from_metadata(tmp_path):
    table = Table(tmp_path, ID, NOTE, version=3)
    a, b, c = (table.data(notes(range(n, 300, 3))) for n in range(3))
    old = table.vector(a, [0, 1])
    table.commit(a, b, c, old)
    table.commit(table.equality_deletes([ID], [(1000,)]))
    index("create", table, "--key=id")
    assert (shown(table)["entries"], shown(table)["dead-entries"]) == (298, 0)
    table.commit(table.vector(a, range(7)), remove=[old])
    assert shown(table)["dead-entries"] == 5
    table.commit(table.equality_deletes([ID], [(31,), (32,), (33,)]))
    assert shown(table)["dead-entries"] == 5 + 3
    table.commit(remove=[c])
    assert shown(table)["dead-entries"] == 5 + 3 + 100


class CachedContext(scanning.ContextOptions):
    _fields_ = (("cache_bytes", ctypes.c_size_t),)


@contextlib.contextmanager
def opened_with_cache(folder, cache_bytes):
    options = CachedContext(ctypes.sizeof(CachedContext), cache_bytes=cache_bytes)
    with (
        c_api.opened("context", ctypes.byref(options)) as context,
        c_api.opened("table", context, str(folder).encode(), None) as table,
    ):
        yield table


def found(lookup, ids):
    return sorted(tuple(row.values()) for row in lookup.run([(n,) for n in ids])[0].to_pylist())


@pytest.mark.parametrize("transform", ["identity", "bucket[4]"])
def test_a_stale_index_reads_each_uncovered_file_once(tmp_path, transform):
    table = Table(tmp_path, ID, NOTE)
    table.commit(table.data(notes(range(0, 900, 3))))
    index("create", table, "--key=id", "--include=note", f"--transform={transform}")
    table.commit(table.data(notes(range(1, 900, 3))), table.data(notes([7, None, 7, 5000])))
    asked, wanted = [3, 4, 5, 7, 5000, None], notes([3, 4, 7, 7, 7, 5000])
    with prepared.open_table(tmp_path) as opened:
        with prepared.Lookup(opened, ["id"]) as lookup:
            assert found(lookup, asked) == wanted
            cold = lookup.stats()
            assert (cold["uncovered_files"], cold["data_files_read"]) == (2, 2)
            assert found(lookup, asked) == wanted
            assert found(lookup, range(1, 900, 3)) == notes(sorted([*range(1, 900, 3), 7, 7]))
            assert lookup.stats()["data_files_read"] == 2
        table.commit(table.data(notes([5])))
        c_api.call("table_refresh", opened)
        with prepared.Lookup(opened, ["id"]) as lookup:
            assert found(lookup, asked) == sorted(wanted + notes([5]))
            warm = lookup.stats()
            assert (warm["uncovered_files"], warm["data_files_read"]) == (3, 1)
            found(lookup, asked)
            assert lookup.stats()["requests"] == warm["requests"]


def test_deletes_apply_to_the_rows_of_uncovered_files(tmp_path):
    table = Table(tmp_path, ID, NOTE, version=3)
    table.commit(table.data(notes([0])))
    index("create", table, "--key=id")
    a, b, c = (table.data(notes(range(n, n + 4))) for n in (10, 20, 30))
    table.commit(a, b, c)
    table.commit(table.vector(a, [1]), table.position_deletes((b, [0, 3])))
    live = [0, 10, 12, 13, 21, 22, 30, 31, 32, 33]
    with prepared.open_table(tmp_path) as opened:
        with prepared.Lookup(opened, ["id"]) as lookup:
            assert found(lookup, range(40)) == notes(live)
        table.commit(table.equality_deletes([NOTE], [("note 31",), ("note 12",)]))
        c_api.call("table_refresh", opened)
        with prepared.Lookup(opened, ["id"]) as lookup:
            assert found(lookup, range(40)) == notes(n for n in live if n not in (12, 31))


def test_files_beyond_half_of_the_cache_are_scanned(tmp_path):
    table = Table(tmp_path, ID, NOTE)
    table.commit(table.data(notes([-1])))
    index("create", table, "--key=id")
    table.commit(table.data(notes([1, 2])), table.data(notes(range(2, 30000))))
    with (
        opened_with_cache(tmp_path, 2 << 20) as opened,
        prepared.Lookup(opened, ["id"], ["id"]) as lookup,
    ):
        for runs in range(1, 4):
            assert found(lookup, [-1, 1, 2, 3]) == [(-1,), (1,), (2,), (2,), (3,)]
            assert lookup.stats()["data_files_read"] == 1 + runs


def test_a_lookup_lets_go_of_its_hash_indexes_while_the_cache_is_overfull(tmp_path):
    names = list("abcdefghijklmnop")
    table = Table(tmp_path, ID, *(field(n, name, "long") for n, name in enumerate(names, 2)))
    table.commit(table.data([(-1,) * 17]))
    index("create", table, "--key=id", f"--include={','.join(names)}")
    table.commit(table.data([(n,) * 17 for n in range(4000)]))

    def files_read(lookup):
        before = lookup.stats()["data_files_read"]
        assert len(found(lookup, [-1, 5, 4000])) == 2
        return lookup.stats()["data_files_read"] - before

    with (
        opened_with_cache(tmp_path, 3 << 20) as opened,
        prepared.Lookup(opened, ["id"], ["id"]) as it,
    ):
        assert [files_read(it), files_read(it)] == [1, 0]
        with contextlib.ExitStack() as others:
            for name in names:
                other = prepared.Lookup(opened, ["id"], [name])
                assert files_read(others.enter_context(other)) == 1
            assert files_read(it) == 1
        files_read(it)
        assert files_read(it) == 0


def test_an_unreadable_uncovered_file_fails_only_the_keys_that_it_may_hold(tmp_path):
    table = Table(tmp_path, ID, NOTE)
    table.commit(table.data(notes([1])))
    index("create", table, "--key=id")
    bounds = {side: {1: struct.pack("<q", 50)} for side in ("lower_bounds", "upper_bounds")}
    table.commit(table.data(notes([50]), name="data/bad.parquet", **bounds))
    (tmp_path / "data/bad.parquet").write_bytes(b"not Parquet")
    with prepared.open_table(tmp_path) as opened, prepared.Lookup(opened, ["id"]) as lookup:
        assert bag(found(lookup, [1])) == bag(notes([1]))
        with pytest.raises(c_api.LibraryError, match=r"bad\.parquet"):
            found(lookup, [50])
