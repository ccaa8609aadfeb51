"""Writes whose source is plain files lose no column, no value and no meaning."""

import datetime
import json
import math
import os
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
from support.place import Place

POINT = struct.pack("<BIdd", 1, 1, 1490000.0, 6890000.0)
MERCATOR = {"name": "Pseudo-Mercator", "id": {"authority": "EPSG", "code": 3857}}


@pytest.fixture
def here(tmp_path, catalog_uri, catalog):
    return Place(tmp_path, catalog_uri, catalog)


RAGGED = {
    "id": [1, 2, 3],
    "s": [{"a": 1, "b": None}, {"a": 2, "b": "x"}, None],
    "l": [[{"a": 1, "b": None}], [{"a": 2, "b": 3}], []],
    "email": [None, "e", None],
}


def put_ragged(here):
    here.put("in/1.parquet", {"id": [1], "s": [{"a": 1}], "l": [[{"a": 1}]]})
    here.put("in/2.parquet", pa.table(RAGGED).slice(1, 1))
    here.put("in/3.parquet", {"id": [3], "l": pa.table(RAGGED)["l"][2:]})


@pytest.mark.parametrize("how", ["create", "import", "append", "import more"])
def test_each_file_gives_its_own_columns(here, how):
    put_ragged(here)
    if how == "append":
        here.catalog.create_table("shop.t", pa.table(RAGGED).schema)
    if how == "import more":
        here.write("import", "in/1.parquet")
    here.write(how.split()[0], "in")
    assert here.theirs() == RAGGED


@pytest.mark.filterwarnings("ignore:columns that the first file lacks")
def test_a_scan_that_is_handed_to_a_write_gives_them_too(here):
    put_ragged(here)
    files = icepin.open(here.folder / "in")
    assert files.scan().to_arrow().column_names == ["id", "s", "l"]
    here.catalog.create_table("shop.t", pa.table(RAGGED).schema)
    here.open().append(files.scan(limit=2))
    here.open().append(files.scan(where="id = 3"))
    assert here.theirs() == RAGGED
    here.open().append(files.scan(columns=["id", "s"], where="s.a = 2"))
    assert here.theirs()["s"].count({"a": 2, "b": "x"}) == 2


def test_a_dropped_column_does_not_come_back_for_known_files(here):
    here.put("in/1.parquet", {"id": [1], "old": [1]})
    here.write("import", "in")
    here.catalog.load_table("shop.t").update_schema().delete_column("old").commit()
    here.put("in/2.parquet", {"id": [2]})
    here.write("import", "in")
    assert here.theirs() == {"id": [1, 2]}


@pytest.mark.parametrize("how", ["append", "import"])
def test_a_file_that_lacks_a_column_gets_its_default(here, how):
    fields = [
        {"id": 1, "name": "id", "type": "long", "required": False},
        {"id": 2, "name": "tier", "type": "string", "required": False, "write-default": "free"},
    ]
    here.touch("schema.json", json.dumps({"type": "struct", "fields": fields}))
    options = "--schema", "schema.json", "--format-version", "3", "--warehouse", here.folder / "w"
    here.run("table", "create", "shop.t", *options)
    here.put("in/1.parquet", {"id": [1]})
    here.put("in/2.parquet", {"id": [2, 3], "tier": ["gold", None]})
    here.put("in/3.parquet", {"id": [4]})
    here.put("in/tier=new/4.parquet", {"id": [5]})
    here.write(how, "in")
    assert here.theirs()["tier"] == ["free", "gold", None, "free", "new"]


@pytest.mark.parametrize(
    ("second", "lacking"), [({"id": [2]}, "s"), ({"id": [2], "s": [{"a": 5}]}, "s.b")]
)
def test_an_upsert_takes_no_gap_for_a_null(here, second, lacking):
    before = {"id": [2], "s": [{"a": 1, "b": "kept"}]}
    here.table(before)
    here.put("in/1.parquet", {"id": [1], "s": [{"a": 1, "b": "x"}]})
    here.put("in/2.parquet", second)
    assert f"2.parquet: the rows lack column '{lacking}'" in here.write("upsert", "in", status=1)
    with pytest.raises(icepin.Error, match="the rows lack column"):
        here.open().upsert(icepin.open(here.folder / "in").scan(), "id")
    assert here.theirs() == before


@pytest.mark.parametrize("how", ["append", "import", "upsert"])
def test_a_file_that_is_named_alone_keeps_the_value_of_its_folder(here, how):
    here.table({"id": [1], "year": [2025]})
    here.write(how, here.put("in/year=2026/a.parquet", {"id": [2]}))
    assert here.theirs() == {"id": [1, 2], "year": [2025, 2026]}


def test_a_file_of_deletes_needs_only_its_keys(here):
    here.table({"id": [1, 2], "v": ["a", "b"]})
    here.put("in/1.parquet", {"id": [1], "gone": [True]})
    here.put("in/2.parquet", {"id": [2], "v": ["c"]})
    here.write("upsert", "in", "--delete-marker", "gone")
    assert here.theirs() == {"id": [2], "v": ["c"]}


@pytest.mark.parametrize("how", ["create", "import"])
def test_names_in_another_letter_case_are_one_column(here, how):
    day = datetime.date(2026, 12, 19)
    here.put("in/day=2026-12-19/a.parquet", {"id": [1], "DAY": [day], "s": [{"a": 1}]})
    here.put("in/day=2026-12-19/b.parquet", {"ID": [2], "S": [{"A": 2}]})
    assert [row["id"] for row in here.rows("scan", "in", "--where", "day = '2026-12-19'")] == [1, 2]
    here.write(how, "in")
    assert here.theirs() == {"id": [1, 2], "DAY": [day, day], "s": [{"a": 1}, {"a": 2}]}


@pytest.mark.parametrize("name", ["a", "été_žд"])
def test_no_table_gets_two_names_that_differ_only_in_case(here, name):
    twin = name.upper()
    here.put("in/1.parquet", {"id": [1], name: [1]})
    here.put("in/2.parquet", {"id": [2], name: [2], twin: [3]})
    united = here.rows("scan", "in", "--schema-resolution", "union_by_name")
    assert united == [{"id": 1, name: 1, twin: None}, {"id": 2, name: 2, twin: 3}]
    for how in "create", "import":
        assert "only in letter case" in here.write(how, "in", status=1)
    here.write("import", "in/1.parquet")
    assert "only in letter case" in here.write("import", "in", status=1)


def test_a_delete_by_others_keeps_the_nans_and_nulls_of_an_imported_file(here):
    here.put("in/1.parquet", {"id": [1, 2, 3], "x": [1.0, math.nan, 2.0]})
    here.put("in/2.parquet", {"id": [4, 5], "x": [1.0, None]}, write_statistics=False)
    assert "rewritten" not in here.write("import", "in")
    table = here.catalog.load_table("shop.t")
    counts = [
        (t.file.nan_value_counts[2], t.file.null_value_counts[2]) for t in table.scan().plan_files()
    ]
    assert sorted(counts) == [(0, 1), (1, 0)]
    assert len(list(table.scan(row_filter="id = 5").plan_files())) == 1
    table.delete("x < 10")
    assert here.theirs()["id"] == [2, 5]


@pytest.mark.parametrize(
    ("values", "true", "false"),
    [
        (pa.array([10**15], pa.timestamp("us")), 10**15, 10**9),
        (pa.array([10**15, 10**15 + 1999], pa.timestamp("us")), 10**15 + 1999, 10**15 + 1000),
        (pa.array(["a", "zzzzzzzz"]), b"zzzzzzzz", b"zzzzzzz\0"),
    ],
)
def test_an_import_takes_over_no_false_bounds(here, values, true, false):
    path = here.put("a.parquet", {"id": range(len(values)), "v": values}, store_schema=False)
    true, false = (x if isinstance(x, bytes) else struct.pack("<q", x) for x in (true, false))
    raw = path.read_bytes()
    start = len(raw) - 8 - int.from_bytes(raw[-8:-4], "little")
    path.write_bytes(raw[:start] + raw[start:].replace(true, false))
    assert "false statistics" in here.write("import", path)
    greatest = values[-1].as_py()
    text = greatest if isinstance(greatest, str) else greatest.isoformat()
    found = here.catalog.load_table("shop.t").scan(row_filter=f"v = '{text}'").to_arrow()
    assert found["v"].to_pylist() == [greatest]


def test_a_rewritten_file_that_changes_at_the_same_size_is_noticed(here):
    path = here.put("a.parquet", {"id": pa.array([1], pa.uint8())})
    size = path.stat().st_size
    here.write("import", path)
    os.utime(path, (1, 1))
    assert "nothing new" in here.write("import", path)
    here.put("a.parquet", {"id": pa.array([2], pa.uint8())})
    os.utime(path, (2, 2))
    assert path.stat().st_size == size
    assert "has changed" in here.write("import", path, status=1)


def test_deleted_rows_do_not_come_back_once_their_import_has_expired(here):
    def expire():
        tomorrow = datetime.datetime.now() + datetime.timedelta(days=1)
        here.catalog.load_table("shop.t").maintenance.expire_snapshots().older_than(
            tomorrow
        ).commit()

    for number in 1, 2:
        os.utime(here.put(f"in/{number}.parquet", {"id": [number]}), (9 - number, 9 - number))
        here.write("import", "in")
        expire()
    here.catalog.load_table("shop.t").delete("id = 1")
    expire()
    assert "may have been imported before" in here.write("import", "in", status=1)
    here.write("import", here.put("in/3.parquet", {"id": [3]}))
    assert "may have been imported before" in here.write("import", "in", status=1)
    assert here.theirs() == {"id": [2, 3]}


def waits(unit, nested=False):
    span, type_ = datetime.timedelta(seconds=90), pa.duration(unit)
    return {
        "id": [1],
        "wait": pa.array([[span]], pa.list_(type_)) if nested else pa.array([span], type_),
    }


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("how", ["create", "import"])
def test_durations_of_two_units_are_never_mixed(here, how, nested):
    for name, unit in ("a", "ns"), ("b", "ns"), ("c", "ms"):
        here.put(f"in/{name}.parquet", waits(unit, nested))
    assert "duration in milliseconds" in here.run("scan", "in", status=1).stderr
    here.write(how, "in/a.parquet")
    here.write("append", "in/b.parquet")
    for later in "append", "import", "upsert":
        assert "duration in nanoseconds" in here.write(later, "in/c.parquet", status=1)
    assert here.theirs()["wait"] == [[90 * 10**9] if nested else 90 * 10**9] * 2


@pytest.mark.parametrize("nested", [False, True])
def test_a_duration_keeps_its_unit_in_our_own_output(here, nested):
    here.write("create", here.put("s.parquet", waits("s", nested)))
    for unit in "s", "ms":
        here.run("scan", here.put("a.parquet", waits(unit, nested)), "-o", f"out-{unit}.parquet")
    assert "convert it first" in here.write("append", "out-ms.parquet", status=1)
    here.write("append", "out-s.parquet")
    assert here.theirs()["wait"] == [[90] if nested else 90] * 2


def test_keys_in_another_unit_delete_nothing(here):
    here.write("create", here.put("s.parquet", waits("s")))
    keys = here.put("keys.parquet", {"wait": pa.array([90], pa.duration("ms"))})
    for command in ("lookup",), ("table", "delete"):
        refusal = here.run(*command, "shop.t", "--keys-from", keys, status=1)
        assert "convert it first" in refusal.stderr
    with pytest.raises(icepin.Error, match="convert it first"):
        here.open().delete(keys=icepin.open(keys).scan())
    assert here.theirs()["wait"] == [90]


def test_a_count_needs_a_column_that_knows_its_unit(here):
    here.table({"id": [0], "wait": [0]})
    path = here.put("a.parquet", waits("s"))
    assert "doc to: Arrow's duration in seconds" in here.write("append", path, status=1)
    update = here.catalog.load_table("shop.t").update_schema()
    update.update_column("wait", doc="Arrow's duration in seconds").commit()
    here.write("append", path)
    assert here.theirs()["wait"] == [0, 90]


def extended(values, name, parameters):
    notes = {"ARROW:extension:name": name, "ARROW:extension:metadata": json.dumps(parameters)}
    return pa.table(
        [[1], values], pa.schema([("id", pa.int64()), pa.field("v", values.type, metadata=notes)])
    )


def test_periods_of_two_frequencies_are_never_mixed(here):
    for frequency in "DM":
        here.put(
            f"in/{frequency}.parquet", extended(pa.array([5]), "pandas.period", {"freq": frequency})
        )
    assert "cannot be mixed" in here.run("scan", "in", status=1).stderr
    here.write("import", "in/D.parquet")
    assert "convert it first" in here.write("import", "in/M.parquet", status=1)


@pytest.mark.parametrize("micros", [-1, 86400 * 10**6])
def test_a_time_outside_the_day_is_never_written(here, micros):
    times = pa.array([micros]).cast(pa.time64("us"))
    flat = here.put("flat.parquet", {"id": [1], "t": times}, write_statistics=False)
    nested = here.put("nested.parquet", {"t": pa.ListArray.from_arrays([0, 1], times)})
    for how, path in ("create", flat), ("import", flat), ("import", nested):
        assert "no time of day" in here.write(how, path, status=1)
    here.table({"id": [1], "t": [datetime.time.max]})
    for how in "append", "upsert":
        assert "no time of day" in here.write(how, flat, status=1)


def test_a_timedelta_of_fastparquet_is_a_duration(here):
    micros = 8 * 86400 * 10**6
    pandas = json.dumps({"columns": [{"name": "wait", "numpy_type": "timedelta64[ns]"}]})
    rows = {"id": [1], "wait": pa.array([micros]).cast(pa.time64("us"))}
    here.write("import", here.put("a.parquet", rows, {"pandas": pandas}, store_schema=False))
    assert here.theirs()["wait"] == [micros]
    assert here.fields()[1]["doc"] == "Arrow's duration in microseconds"


SPARK = "org.apache.spark."
LEGACY = {SPARK + "version": "3.5.1", SPARK + "legacyDateTime": "", SPARK + "legacyINT96": ""}
# Days of the hybrid calendar, as java.sql.Date counts them.
HYBRID = {
    "0001-01-01": -719164,
    "1000-03-01": -354220,
    "1582-10-04": -141428,
    "1582-10-15": -141427,
    "2026-01-01": 20454,
}


@pytest.mark.parametrize(
    "notes", [LEGACY, {SPARK + "version": "2.4.8"}, {"writer.date.proleptic": "false"}]
)
def test_dates_of_the_legacy_calendar_are_rebased(here, notes):
    rows = {"id": range(len(HYBRID)), "d": pa.array(HYBRID.values(), pa.date32())}
    for number in range(len(HYBRID)):
        here.put(f"in/{number}.parquet", pa.table(rows).slice(number, 1), notes)
    assert [row["d"] for row in here.rows("scan", "in")] == list(HYBRID)
    for number, date in enumerate(HYBRID):
        assert here.rows("lookup", "in", f"d={date}") == [{"id": number, "d": date}]
    assert "Rewrote 3 files" in here.write("import", "in")
    assert [date.isoformat() for date in here.theirs()["d"]] == list(HYBRID)


@pytest.mark.parametrize("int96", [False, True])
def test_old_timestamps_are_rebased_in_utc_and_refused_elsewhere(here, int96):
    def put(day, notes):
        rows = {"t": pa.array([(day * 24 + 5) * 3600 * 10**6], pa.timestamp("us", "UTC"))}
        return here.put("a.parquet", rows, notes, use_deprecated_int96_timestamps=int96)

    def read(day, notes):
        return here.rows("scan", put(day, notes))[0]["t"][:13]

    old, paris = HYBRID["1000-03-01"], LEGACY | {SPARK + "timeZone": "Europe/Paris"}
    assert read(old, LEGACY | {SPARK + "timeZone": "UTC"}) == "1000-03-01T05"
    assert read(old, {SPARK + "version": "3.5.1"}) == "1000-03-07T05"
    assert read(HYBRID["2026-01-01"], paris) == "2026-01-01T05"
    assert "legacy calendar" in here.run("scan", put(old, paris), status=1).stderr
    assert "legacy calendar" in here.write("import", "a.parquet", status=1)


@pytest.mark.parametrize(("writer", "day"), [(b"parquet-mr ", "01"), (b"parquet-cpp", "07")])
def test_spark_that_gives_no_version_is_older_than_3(here, writer, day):
    rows = {"d": pa.array([HYBRID["1000-03-01"]], pa.date32())}
    path = here.put("a.parquet", rows, {SPARK + "sql.parquet.row.metadata": "{}"})
    path.write_bytes(path.read_bytes().replace(b"parquet-cpp", writer))
    assert here.rows("scan", path) == [{"d": f"1000-03-{day}"}]


@pytest.mark.parametrize("is_legacy", [False, True])
def test_hive_says_which_calendar_its_timestamps_have(here, is_legacy):
    def put(date):
        rows = {"t": pa.array([HYBRID[date] * 86400 * 10**6], pa.timestamp("us"))}
        notes = {"writer.zone.conversion.legacy": json.dumps(is_legacy)}
        return here.put("a.parquet", rows, notes, use_deprecated_int96_timestamps=True)

    assert here.rows("scan", put("2026-01-01"))[0]["t"].startswith("2026-01-01T00")
    old = here.run("scan", put("1000-03-01"), status=int(is_legacy))
    assert "legacy calendar" in old.stderr if is_legacy else "1000-03-07T00" in old.stdout


def geoparquet(here, name, **column):
    geo = {"version": "1.1.0", "columns": {"v": {"encoding": "WKB"} | column}}
    return here.put(name, {"id": [1], "v": [POINT]}, {"geo": json.dumps(geo)})


def logical_type(here, name):
    path = here.open(name).scan(columns=["_file"]).to_arrow()["_file"][0].as_py()
    return json.loads(
        pq.ParquetFile(path.removeprefix("file://")).schema.column(1).logical_type.to_json()
    )


@pytest.mark.parametrize(
    ("column", "spelled"),
    [
        ({}, "geometry"),
        ({"crs": MERCATOR}, "geometry(EPSG:3857)"),
        ({"crs": None}, "geometry(srid:0)"),
        ({"edges": "spherical"}, "geography"),
        ({"crs": "EPSG:4269", "edges": "karney"}, "geography(EPSG:4269, karney)"),
    ],
)
def test_a_geometry_keeps_its_frame_from_copy_to_copy(here, column, spelled):
    path, three = geoparquet(here, "a.parquet", **column), ("--format-version", "3")
    assert "needs format version 3" in here.write("create", path, status=1)
    here.write("import", path, *three)
    here.write("create", "shop.t", *three, name="shop.copy")
    here.run("scan", "shop.copy", "-o", "out.parquet")
    assert "rewritten" not in here.write("import", "out.parquet", *three, name="shop.last")
    for name in "shop.t", "shop.copy", "shop.last":
        assert here.fields(name)[1]["type"] == spelled
        assert here.open(name).scan().to_arrow()["v"].to_pylist() == [POINT]
    assert ("3857" in str(logical_type(here, "shop.copy"))) == ("3857" in spelled)


def test_frames_are_never_mixed(here):
    geoparquet(here, "in/a.parquet", crs=MERCATOR)
    degrees = geoparquet(here, "in/b.parquet")
    assert "cannot be mixed" in here.run("scan", "in", status=1).stderr
    here.write("create", "in/a.parquet", "--format-version", "3")
    for how in "append", "import", "upsert":
        assert "EPSG:3857" in here.write(how, degrees, status=1)
    with pytest.raises(icepin.Error, match="convert it first"):
        here.open().append(extended(pa.array([POINT]), "geoarrow.wkb", {"crs": "EPSG:2056"}))
    here.open().append(extended(pa.array([POINT]), "geoarrow.wkb", {"crs": MERCATOR}))
    here.open().append(pa.table({"v": [POINT]}))
    assert here.open().scan().count() == 3
    nameless = geoparquet(here, "c.parquet", crs={"name": "local", "type": "EngineeringCRS"})
    assert "no code" in here.write(
        "create", nameless, "--format-version", "3", name="shop.u", status=1
    )


def test_a_variant_stays_one(here):
    values = pa.array([{"metadata": b"\x01\x00\x00", "value": b"\x0c\x07"}])
    schema = pa.schema([pa.field("v", values.type, metadata={"ICEPIN:type": "variant"})])
    ours = icepin.Catalog(here.uri, properties={"warehouse": str(here.folder / "warehouse")})
    ours.create_table("shop.t", rows=pa.table([values], schema=schema), format_version=3)
    here.run("scan", "shop.t", "-o", "out.parquet")
    for how, source, name in (
        ("create", "shop.t", "a"),
        ("create", "out.parquet", "b"),
        ("import", "out.parquet", "c"),
    ):
        here.write(how, source, "--format-version", "3", name=f"shop.{name}")
        assert here.fields(f"shop.{name}")[0]["type"] == "variant"
        assert here.open(f"shop.{name}").scan().to_arrow()["v"].to_pylist() == values.to_pylist()


@pytest.mark.parametrize(
    ("name", "signs", "data"),
    [
        ("Delta Lake", ["_delta_log/0.json"], "p=1/a.parquet"),
        ("Hudi", [".hoodie/hoodie.properties"], "eu/2026/a.parquet"),
        ("Hudi", ["eu/.hoodie_partition_metadata"], "eu/a.parquet"),
        ("Structured Streaming", ["_spark_metadata/0"], "p=1/a.parquet"),
        ("Paimon", ["snapshot/snapshot-1", "schema/schema-0"], "bucket-0/a.parquet"),
        ("ACID", [], "delta_0000001_0000001_0000/a.parquet"),
        ("ACID", [], "p=1/base_0000005/a.parquet"),
        ("ACID", [], "base_0000005_v0000012/a.parquet"),
        ("ACID", [], "delta_1234567_1234567_0000/a.parquet"),
        ("DuckLake", [], "p=1/ducklake-01971f0e-7a3c-7b21-9c55-0d6e1a2b3c4d.parquet"),
        ("CarbonData", ["Metadata/tablestatus"], "Fact/Part0/Segment_0/a.parquet"),
        ("Lance", ["_versions/1.manifest", "_transactions/0.txn"], "data/a.parquet"),
        ("Iceberg", ["metadata/00001-a.metadata.json"], "p=1/a.parquet"),
        ("Databricks", ["p=1/_started_7"], "p=1/part-0-tid-7-a.parquet"),
        ("Iceberg", ["metadata/v1.metadata.json"], "data/p=1/a.parquet"),
    ],
)
def test_a_folder_that_a_log_keeps_is_refused_by_name(here, name, signs, data):
    file = here.put(f"lake/t/{data}", {"id": [1]})
    for sign in signs:
        here.touch(f"lake/t/{sign}")
    for source in "lake", "lake/*", file.parent:
        assert name in here.run("scan", source, status=1).stderr
    glob = "lake/**/*.parquet"
    read = here.run("scan", glob, "--count")
    assert read.stdout.strip() == "1"
    assert name in read.stderr
    for how in "create", "import":
        assert name in here.write(how, glob, status=1)


def test_a_databricks_folder_is_refused_only_while_it_holds_a_replaced_file(here):
    old, new = (f"part-0-tid-{id_}-a.parquet" for id_ in (1, 2))
    for id_, added, removed in (1, old, []), (2, new, [old]):
        here.put(f"in/{added}", {"id": [id_]})
        here.touch(f"in/_started_{id_}")
        here.touch(f"in/_committed_{id_}", json.dumps({"added": [added], "removed": removed}))
    assert "Databricks" in here.run("scan", "in", status=1).stderr
    (here.folder / "in" / old).unlink()
    assert here.rows("scan", "in") == [{"id": 2}]


def test_folders_that_only_look_alike_are_read(here):
    folders = ["data", "metadata", "snapshot", "schema", "Fact", "Metadata", "base_2026"]
    folders += ["base_01012026", "delta_2026_01", "delta_20260101_20260102"]
    for folder in folders:
        here.put(f"in/{folder}/ducklake-trial.parquet", {"id": [1]})
    assert len(here.rows("scan", "in")) == len(folders)
    here.touch("in/metadata/train.metadata.json")
    here.touch("in/schema/schema-v1.json")
    for folder in "data", "snapshot", "Fact":
        assert here.rows("scan", f"in/{folder}") == [{"id": 1}]
    here.touch("t/metadata/v1.metadata.json")
    here.put("t/incoming/a.parquet", {"id": [1]})
    assert here.rows("scan", "t/incoming") == [{"id": 1}]
