"""A change feed is compared with the rows that the table has, and read back by PyIceberg."""

import json
import random
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from support.catalog_contract import files

pytestmark = pytest.mark.filterwarnings("ignore:no index of")

NAME = "shop.things"


@pytest.fixture
def ours(catalog, catalog_uri, tmp_path):
    return icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path)})


@pytest.fixture
def notes(catalog):
    return lambda: sorted(catalog.load_table(NAME).scan().to_arrow()["note"].to_pylist())


def events(ids, lsns, note, **more):
    return pa.table({"id": ids, "lsn": lsns, "note": [note] * len(ids)} | more)


@pytest.mark.parametrize(("version", "rewrite"), [(2, False), (2, True), (3, False), (3, True)])
def test_random_feeds_against_a_dictionary(ours, catalog, version, rewrite):
    rng = random.Random(f"{version} {rewrite}")
    serials = iter(range(10_000))

    def rows(count, days):
        return [
            {
                "id": rng.randrange(60),
                "source": {"day": rng.choice(days), "step": rng.choice("abc")},
                "serial": next(serials),
            }
            for _ in range(count)
        ]

    def order(row):
        return -1 if (day := row["source"]["day"]) is None else day, row["source"]["step"]

    stored = rows(80, [None, 0, 1, 2, 3])
    table = ours.create_table(
        NAME, pa.Table.from_pylist(stored), partition_by="bucket(3, id)", format_version=version
    )
    table.create_index("by_id", "id")
    options = {"order_by": ["source.day", "source.step"], "delete_marker": ("op", "d")}
    for turn in range(5):
        feed = [row | {"op": rng.choice("uuud")} for row in rows(50, range(turn + 3))]
        newest = {row["id"]: order(row) for row in sorted(stored, key=order)}
        timely = [row for row in feed if order(row) >= newest.get(row["id"], order(row))]
        winners = {row["id"]: row for row in sorted(timely, key=order)}
        kept = [row for row in stored if row["id"] not in winners]
        added = [row for row in winners.values() if row["op"] == "u"]
        expected = len(feed) - len(timely), len(stored) - len(kept), len(added)
        assert all(expected)
        for dry_run in (True, False):
            report = table.upsert(
                pa.Table.from_pylist(feed), "id", rewrite=rewrite, dry_run=dry_run, **options
            )
            assert (report.events_too_old, report.rows_removed, report.rows_added) == expected
        stored = kept + added
        found = catalog.load_table(NAME).scan().to_arrow()["serial"].to_pylist()
        assert sorted(found) == sorted(row["serial"] for row in stored)


NOON, LATER = datetime(2026, 1, 1, 12), datetime(2026, 1, 1, 13)


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        (pa.array([5, 5]), pa.array([4, 6], pa.uint8())),
        (pa.array([Decimal("5.00")] * 2), pa.array([4, 6])),
        (pa.array([5.0, float("nan")]), pa.array([4, 4])),
        (pa.array([LATER, NOON]), pa.array([NOON, LATER], pa.timestamp("ms"))),
        (pa.array([LATER, NOON]), pa.array([NOON, LATER], pa.timestamp("ns"))),
        (pa.array([b"b", b"b"]), pa.array(["a", "c"]).dictionary_encode()),
    ],
    ids=lambda array: str(array.type),
)
def test_events_are_compared_in_the_type_and_by_the_name_of_the_table(ours, notes, stored, given):
    table = ours.create_table(NAME, pa.table({"id": [1, 2], "LSN": stored, "note": ["a", "b"]}))
    assert table.upsert(events([1, 2], given, "new"), "id", order_by="lsn").events_too_old == 1
    assert notes() == ["a", "new"]


@pytest.mark.parametrize(
    ("lsn", "message"),
    [(2.5, "row 1: column 'lsn' has a double"), (float("nan"), "is NaN"), ("9", "cast it first")],
)
def test_a_delete_that_cannot_be_compared_is_refused(ours, notes, lsn, message):
    table = ours.create_table(NAME, events([1], [5], "kept"))
    with pytest.raises(icepin.InvalidArgumentError, match=message):
        table.upsert(events([1], [lsn], None, op=[True]), "id", order_by="lsn", delete_marker="op")
    assert notes() == ["kept"]


def test_the_order_counts_up_to_the_first_column_that_the_table_lacks(ours, notes):
    table = ours.create_table(NAME, events([1, 2], [5, 5], "stored"))
    feed = events([1, 2], [4, 5], "first", step=[9, 0])
    assert table.upsert(feed, "id", order_by=["lsn", "step"]).events_too_old == 1
    assert notes() == ["first", "stored"]
    with pytest.warns(icepin.IcepinWarning, match="stores 'lsn' but not 'step'"):
        table.upsert(events([1], [0], "second", step=[1]), "id", order_by=["step", "lsn"])
    assert notes() == ["first", "second"]


def test_the_key_may_be_part_of_the_order(ours, notes):
    table = ours.create_table(NAME, events([1, 2], [5, 5], "stored"))
    table.upsert(events([1, 2], [4, 6], "new"), "id", order_by=["id", "lsn"])
    assert notes() == ["new", "stored"]


@pytest.mark.parametrize("id_", [1, 7], ids=["stored", "new"])
def test_the_newer_row_of_a_rival_stays(ours, notes, id_):
    table = ours.create_table(NAME, events([1, 2], [5, 5], "stored"))
    feed = events([id_, 2], [6, 6], "ours")

    def batches():
        ours.open_table(NAME).upsert(events([id_], [9], "rival"), "id")
        yield from feed.to_batches()

    rows = pa.RecordBatchReader.from_batches(feed.schema, batches())
    report = table.upsert(rows, "id", order_by="lsn")
    assert (report.attempts, report.events_too_old) == (2, 1)
    assert notes()[:2] == ["ours", "rival"]


def test_the_command_tells_of_old_events_and_commits_nothing_for_them(ours, catalog_uri, tmp_path):
    ours.create_table(NAME, events([1, 2], [5, 5], "stored"))
    pq.write_table(events([1, 2], [3, 4], "old"), tmp_path / "feed.parquet")
    before = files(tmp_path)
    command = "table", "upsert", NAME, tmp_path / "feed.parquet", "--key=id", "--order-by=lsn"
    assert "2 events were too old" in support.run(*command, f"--catalog={catalog_uri}").stderr
    report = json.loads(support.run(*command, f"--catalog={catalog_uri}", "--format=json").stdout)
    assert (report["events-too-old"], report["snapshot-id"]) == (2, None)
    assert files(tmp_path) == before


@pytest.mark.parametrize(
    ("marker", "given"),
    [("d", "D"), ("DELETE", "Delete"), ("d", "d  "), (" d", "d"), ("'d'", "d"),
     ("löschen", "LÖSCHEN")],
)  # fmt: skip
def test_a_marker_that_is_nearly_met_is_refused(ours, tmp_path, marker, given):
    table = ours.create_table(NAME, events([1], [5], "kept"))
    before = files(tmp_path)
    with pytest.raises(icepin.InvalidArgumentError, match=r"row 2: 'op' is .* letter case"):
        table.upsert(
            events([1, 2], [6, 6], "x", op=[None, given]), "id", delete_marker=("op", marker)
        )
    assert files(tmp_path) == before


@pytest.mark.parametrize(("marker", "given"), [("true", "1"), ("1", "True"), ("y", "yes")])
def test_another_spelling_of_true_is_refused(ours, marker, given):
    table = ours.create_table(NAME, events([1], [5], "kept"))
    with pytest.raises(icepin.InvalidArgumentError, match="spelling of true"):
        table.upsert(events([1], [6], "x", op=[given]), "id", delete_marker=("op", marker))


def test_other_values_are_no_markers(ours, notes):
    table = ours.create_table(NAME, events([1], [5], "gone"))
    feed = events([1, 2, 3, 4, 5], [6] * 5, "new", op=["de", "d", "del", "", "dé"])
    table.upsert(feed, "id", delete_marker=("op", "de"))
    assert notes() == ["new"] * 4
