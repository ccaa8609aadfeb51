"""Upserts that give only some columns, that drop others, or that do not fit in memory."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from support.change_model import NAME
from support.memory import run_within
from support.rivals import overtaken, states_after
from support.table_writing import field

pytestmark = [pytest.mark.filterwarnings("ignore:no index of")]

PLACE = pa.struct({"city": pa.string(), "spot": pa.struct({"x": pa.int32(), "y": pa.int32()})})
SCHEMA = pa.schema(
    {"id": pa.int64(), "a": pa.string(), "b": pa.int32(), "tags": pa.list_(pa.int32()), "at": PLACE}
)


def whole(id_):
    at = {"city": "Bern", "spot": {"x": id_, "y": 0}}
    return {"id": id_, "a": "old", "b": id_, "tags": [id_], "at": at}


@pytest.fixture
def table(ours, version):
    rows = pa.Table.from_pylist([whole(id_) for id_ in range(10)], SCHEMA)
    made = ours.create_table(NAME, rows, format_version=version)
    made.create_index("by_id", "id")
    return made


@pytest.fixture
def stored(catalog):
    """The rows by their IDs, as PyIceberg reads them."""

    def read():
        rows = catalog.load_table(NAME).scan().to_arrow().to_pylist()
        assert len({row["id"] for row in rows}) == len(rows)
        return {row["id"]: row for row in rows}

    return read


@pytest.fixture
def lines(tmp_path):
    def save(*events, name="feed.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("".join(json.dumps(event) + "\n" for event in events))
        return path

    return save


def test_rows_of_only_extra_columns_are_refused(table, lines, stored):
    before = stored()
    for rows in (lines({"payload": whole(11)}), pa.table({"other": [1]})):
        with pytest.raises(icepin.InvalidArgumentError, match="none of the table's columns"):
            table.append(rows, ignore_extra_columns=True)
    assert stored() == before


def patched(row, patch, fields):
    made = {it.name: (row or {}).get(it.name) for it in fields}
    for it in fields:
        if it.name in patch:
            value = patch[it.name]
            is_object = isinstance(value, dict)
            made[it.name] = patched(made[it.name], value, it.type) if is_object else value
    return made


def random_patch(rng, fields):
    def value(type_):
        number = rng.randrange(99)
        if number < 15:
            return None
        if pa.types.is_struct(type_):
            return random_patch(rng, type_)
        return {pa.string(): f"s{number}", pa.int32(): number}.get(type_, [number])

    return {it.name: value(it.type) for it in fields if it.name != "id" and rng.random() < 0.6}


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("order_by", [(), "lsn"])
def test_random_events_apply_one_after_the_other(table, stored, lines, version, order_by):
    rng, model = random.Random(version), stored()
    for rewrite in (False, False, True):
        events = [
            random_patch(rng, SCHEMA)
            | {"id": rng.randrange(30), "gone": rng.random() < 0.15}
            | ({"lsn": rng.randrange(9)} if order_by else {})
            for _ in range(70)
        ]
        report = table.upsert(
            lines(*events),
            "id",
            partial=True,
            order_by=order_by,
            delete_marker="gone",
            rewrite=rewrite,
        )
        table.refresh_index("by_id")
        for event in sorted(events, key=lambda it: it.get("lsn", 0)):
            before = model.pop(event["id"], None)
            if not event["gone"]:
                model[event["id"]] = patched(before, event, SCHEMA)
        assert report.index == "by_id"
        assert stored() == model


def test_the_four_commands_work_in_an_empty_folder(tmp_path):
    options = {"cwd": tmp_path, "env": {"XDG_DATA_HOME": str(tmp_path / "home")}}
    (tmp_path / "orders.csv").write_text("order_id,zip,amount\n41,00501,1.5\n42,10115,7.25\n")
    support.run("table", "create", "shop.orders", "--from", "orders.csv", **options)
    support.run("index", "create", "shop.orders", "by_id", "--key", "order_id", **options)
    assert len(support.rows("lookup", "shop.orders", "order_id=42", **options)) == 1
    command = "table upsert shop.orders - --input-format jsonl --key order_id --partial"
    feed = '{"order_id":42,"amount":8}\n{"order_id":41,"zip":null}\n{"order_id":43}\n'
    support.run(*command.split(), input=feed, **options)
    found = support.rows("scan", "shop.orders", **options)
    assert sorted(tuple(row.values()) for row in found) == [
        (41, None, 1.5),
        (42, "10115", 8),
        (43, None, None),
    ]


def test_columns_of_arrow_are_given_in_every_row(table, stored):
    rows = pa.table({"ID": [1, 2], "a": ["new", None], "at": [{"city": "Chur"}, None]})
    table.upsert(rows, "id", partial=True)
    assert stored()[1] == whole(1) | {"a": "new", "at": whole(1)["at"] | {"city": "Chur"}}
    assert stored()[2] == whole(2) | {"a": None, "at": None}


def test_each_file_of_a_folder_gives_its_own_columns(table, stored, lines, tmp_path):
    folder = lines({"id": 1, "a": "x"}, {"id": 2}, name="text/1.jsonl").parent
    lines({"b": None, "id": 1, "at": {"spot": {"y": 5}}}, name="text/2.jsonl")
    (folder / "3.csv").write_text("id,b\n3,\n")
    table.upsert(folder, "id", partial=True)
    pq.write_table(pa.table({"id": [4], "a": ["y"]}), tmp_path / "1.parquet")
    pq.write_table(pa.table({"id": [4], "b": [7]}), tmp_path / "2.parquet")
    table.upsert(f"{tmp_path}/*.parquet", "id", partial=True)
    assert [stored()[id_] for id_ in (1, 2, 3, 4)] == [
        whole(1) | {"a": "x", "b": None, "at": {"city": "Bern", "spot": {"x": 1, "y": 5}}},
        whole(2),
        whole(3) | {"b": None},
        whole(4) | {"a": "y", "b": 7},
    ]


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_new_key_takes_defaults_and_needs_what_is_required(ours, lines, tmp_path, dry_run):
    fields = [
        field(1, "id", "long", required=True),
        field(2, "name", "string", required=True),
        field(3, "state", "string", required=True, write_default="open"),
    ]
    schema = json.dumps({"type": "struct", "fields": fields})
    (tmp_path / "schema.json").write_text(schema)
    catalog = f"--catalog=sqlite:///{tmp_path}/catalog.db"
    arguments = ["--schema", tmp_path / "schema.json", "--format-version=3", catalog]
    support.run("table", "create", NAME, *arguments, "--warehouse", tmp_path)
    table = ours.open_table(NAME)
    table.upsert(lines({"id": 1}, {"id": 1, "name": "a"}), "id", partial=True)
    files = set(tmp_path.glob("shop/things/*/*"))
    for bad, message in [
        ({"id": 2, "state": "shut"}, "line 2: .*'name', which is required"),
        ({"id": 1, "name": None}, "line 2: column 'name' is required, but null"),
    ]:
        with pytest.raises(icepin.InvalidArgumentError, match=f"feed.jsonl: {message}"):
            table.upsert(lines({"id": 1}, bad), "id", partial=True, dry_run=dry_run)
    assert set(tmp_path.glob("shop/things/*/*")) == files
    assert table.scan().to_arrow().to_pylist() == [{"id": 1, "name": "a", "state": "open"}]


def test_an_old_event_changes_no_column(table, stored, lines):
    events = {"id": 5, "b": 4, "a": "stale"}, {"id": 5, "b": 6, "tags": []}, {"id": 6, "b": 1}
    assert table.upsert(lines(*events), "id", partial=True, order_by="b").events_too_old == 2
    assert [stored()[5], stored()[6]] == [whole(5) | {"b": 6, "tags": []}, whole(6)]


def test_several_rows_with_the_key_are_refused(table, stored, lines):
    table.append(lines(whole(1) | {"b": 99}))
    with pytest.raises(icepin.InvalidArgumentError, match="line 2: the table has several rows"):
        table.upsert(lines({"id": 2}, {"id": 1, "a": "x"}), "id", partial=True)
    table.upsert(lines({"id": 2}, whole(1)), "id", partial=True)
    assert stored()[1] == whole(1)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("rewrite", [False, True])
@pytest.mark.parametrize(
    ("rival", "attempts", "expected"),
    [
        ({"id": 1, "b": 77, "gone": False}, 2, whole(1) | {"b": 77}),
        ({"id": 1, "gone": True}, 2, dict.fromkeys(SCHEMA.names) | {"id": 1}),
        ({"id": 2, "b": 77, "gone": False}, 1, whole(1)),
    ],
)
def test_a_rivals_change_is_kept(
    table, ours, stored, lines, tmp_path, rewrite, rival, attempts, expected
):
    database, other = tmp_path / "catalog.db", ours.open_table(NAME)
    states = states_after(
        database, lambda: other.upsert(lines(rival), "id", partial=True, delete_marker="gone")
    )
    with overtaken(database, states):
        report = table.upsert(lines({"id": 1, "a": "ours"}), "id", partial=True, rewrite=rewrite)
    assert (report.attempts, stored()[1]) == (attempts, expected | {"a": "ours"})


def test_a_feed_without_events_changes_nothing(table, lines):
    options = {"order_by": "lsn", "delete_marker": "gone", "partial": True}
    assert table.upsert(lines(), "id", **options).snapshot_id is None


def test_extra_columns_are_dropped_only_on_request(table, stored, lines):
    extra = {"seen": "03/04/2026", "at": whole(1)["at"] | {"floor": 2}, "a": "new"}
    feed = lines(whole(1) | extra | {"lsn": 10}, whole(1) | {"lsn": 9})
    with pytest.raises(icepin.InvalidArgumentError, match="no column 'seen'"):
        table.upsert(feed, "id", order_by="lsn")
    table.upsert(feed, "id", order_by="lsn", ignore_extra_columns=True)
    table.append(lines(whole(1) | extra | {"id": 20}), ignore_extra_columns=True)
    table.append(pa.Table.from_pylist([whole(1) | extra | {"id": 21}]), ignore_extra_columns=True)
    for id_ in (1, 20, 21):
        assert stored()[id_] == whole(1) | {"a": "new", "id": id_}


@pytest.mark.parametrize("partial", [False, True])
def test_rows_that_spill_survive_a_redo(ours, catalog, tmp_path, partial):
    ids = list(range(20_000))
    old = pa.table({"id": ids, "a": [f"{id_:0200}" for id_ in ids], "b": ["old"] * len(ids)})
    new = old.set_column(2, "b", pa.array([f"{id_:x>200}" for id_ in ids]))
    table, database = ours.create_table(NAME, old), tmp_path / "catalog.db"
    rows = new.take(random.Random(1).sample(ids, len(ids))).drop_columns(["a"] * partial)
    states = states_after(database, lambda: ours.open_table(NAME).upsert(old[:1], "id"))
    with overtaken(database, states):
        assert table.upsert(rows, "id", partial=partial, memory=1 << 20).attempts == 2
    assert catalog.load_table(NAME).scan().to_arrow().cast(new.schema).sort_by("id").equals(new)


@pytest.mark.parametrize("options", [[], ["--partial"]])
def test_a_source_may_exceed_the_memory(ours, catalog_uri, tmp_path, options):
    def batch(start, fill):
        ids = range(start, start + 1000)
        return pa.table({"id": ids, "a": [f"{id_:{fill}>8000}" for id_ in ids], "b": ids})

    count, source = 40_000, tmp_path / "new.parquet"
    table = ours.create_table(NAME, batch(0, "o"))
    names = ["id", "a"] if options else ["id", "a", "b"]
    with pq.ParquetWriter(source, batch(0, "n").select(names).schema) as writer:
        for start in range(0, count, 1000):
            writer.write_table(batch(start, "n").select(names))
    command = ["table", "upsert", NAME, source, "--key=id", f"--catalog={catalog_uri}", *options]
    run_within(160, *command, "--memory=64M", "--threads=2")
    table.refresh()
    assert table.scan(where="a LIKE 'n%'").count() == table.scan().count() == count


def test_a_repeated_key_names_its_file_and_line(table, lines):
    with pytest.raises(icepin.InvalidArgumentError, match=r"feed\.jsonl: line 3: rows 1 and 3"):
        table.upsert(lines(whole(1), whole(2), whole(1)), "id")


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("9", "10"),
        ("0/F000000", "0/A0000000"),
        ('["99","99"]', '["99","100"]'),
        ("bin.999999", "bin.1000000"),
        ("2026-01-01T00:00:00Z", "2026-01-01T00:00:00.123456789Z"),
    ],
)
def test_text_that_would_sort_out_of_order_is_refused(ours, lines, older, newer):
    table = ours.create_table(NAME, pa.table({"id": [1], "a": [older], "b": [0]}))
    against_the_row = [{"id": 1, "a": newer}]
    against_each_other = [{"id": 2, "a": a, "b": 1} for a in (older, newer)]
    against_a_loser = [{"id": 2, "a": a} for a in (older, "~", newer)]
    for events in (against_the_row, against_each_other, against_a_loser):
        with pytest.raises(icepin.InvalidArgumentError, match=r"line .: .*has them as text"):
            table.upsert(lines(*events), "id", order_by="a", partial=True)
    assert table.scan().to_arrow().to_pylist() == [{"id": 1, "a": older, "b": 0}]


@pytest.mark.parametrize(
    ("older", "newer"),
    [
        ("09", "10"),
        ("1", "10"),
        ("added", "fed"),
        ("2026-01-01 00:00:00.45", "2026-01-01 00:00:00.5"),
        ("2026-01-01T00:00:00.45Z", "2026-01-01T00:00:01Z"),
        ("821" + "0" * 40, "822" + "0" * 30),
    ],
)
def test_other_text_sorts_by_its_bytes(ours, lines, older, newer):
    table = ours.create_table(NAME, pa.table({"id": [1], "a": [older]}))
    table.upsert(lines({"id": 1, "a": newer}, {"id": 1, "a": older}), "id", order_by="a")
    assert table.scan().to_arrow()["a"].to_pylist() == [newer]


def test_an_error_offers_only_the_sources_own_columns(table, lines):
    with pytest.raises(icepin.InvalidArgumentError, match=r"'deleted'; the choice is id$"):
        table.upsert(lines({"id": 1}), "id", partial=True, delete_marker="deleted")


def test_a_feed_reads_its_offset_back(table, lines, catalog_uri):
    table.set_properties({"s3.secret-access-key": "hush", "primary-key": "id"})
    for offset in (7, 8):
        table.upsert(lines(whole(1)), "id", snapshot_properties={"resume-token": offset})
    assert table.info().summary.items() >= {("resume-token", "8"), ("operation", "overwrite")}
    table.delete("id = 1")
    info = table.info()
    assert "resume-token" not in info.summary
    assert info.snapshot_properties["resume-token"] == "8"
    assert not info.snapshot_properties.keys() & {"operation", "icepin.emptied-data-files"}
    assert info.properties.items() >= {("s3.secret-access-key", "(hidden)"), ("primary-key", "id")}
    show = "table", "show", NAME, f"--catalog={catalog_uri}"
    shown = json.loads(support.run(*show, "--format=json").stdout)
    assert shown["summary"] == info.summary
    assert shown["snapshot-properties"] == info.snapshot_properties
    text = support.run(*show).stdout
    assert "resume-token=8" in text
    assert "hush" not in text + str(shown)


def test_padded_rows_are_refused(ours, tmp_path):
    path, rows = tmp_path / "short.csv", {"id": [1, 2], "note": ["old", "old"]}
    table = ours.create_table(NAME, pa.table(rows))
    path.write_text("id,note\n1,new\n2\n")
    with pytest.raises(icepin.InvalidArgumentError, match="a partial upsert cannot take pad_rows"):
        table.upsert(path, "id", partial=True, text=icepin.TextOptions(pad_rows=True))
    assert table.scan().to_arrow().to_pydict() == rows
