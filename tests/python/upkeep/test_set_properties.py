"""`table set` and `table unset`, as PyIceberg then sees the table."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import icepin
import support
from support.indexing import numbered
from support.place import Place
from support.serving import serve

NAME = "shop.t"
MAPPING = "schema.name-mapping.default"


@pytest.fixture
def place(tmp_path, catalog_uri, catalog):
    made = Place(tmp_path, catalog_uri, catalog)
    made.table(numbered(range(3)))
    return made


@pytest.fixture(params=["sql", "rest"])
def uri(request, place):
    if request.param == "sql":
        yield place.uri
        return
    with serve(place.uri, "--writable", "--warehouse", place.folder / "warehouse") as served:
        yield served.url


def test_properties_are_set_and_removed_in_one_commit(place, uri):
    def table(*words):
        return support.run("table", *words, "--catalog", uri)

    before = place.catalog.load_table(NAME)
    said = table("set", NAME, "comment=a=b é", "empty=", "gc.enabled=TRUE").stderr
    after = place.catalog.load_table(NAME)
    wanted = before.properties | {"comment": "a=b é", "empty": "", "gc.enabled": "TRUE"}
    assert "Set 3 properties of the table shop.t." in said
    assert after.properties == wanted
    assert len(after.metadata.metadata_log) == len(before.metadata.metadata_log) + 1
    assert json.loads(table("show", NAME, "--format=json").stdout)["properties"] == wanted
    assert "property        comment=a=b é\n" in table("show", NAME).stdout

    table("set", NAME, "empty=", "format-version=2")
    table("unset", NAME, "never-set")
    assert place.catalog.load_table(NAME).metadata_location == after.metadata_location
    table("unset", NAME, "comment", "empty", "gc.enabled")
    assert place.catalog.load_table(NAME).properties == before.properties


@pytest.mark.parametrize(
    ("key", "value", "why"),
    [
        ("uuid", "x", "is reserved"),
        ("current-snapshot-id", "1", "is reserved"),
        ("current-snapshot-id", None, "is reserved"),
        ("encryption.key-id", "k", "is reserved"),
        ("icepin.imported-files", "0,0", "is reserved"),
        ("format-version", None, "is reserved"),
        ("format-version", "1", "can only rise"),
        ("format-version", "4", "to 3 at most"),
        ("format-version", "3 ", "can only rise"),
        ("gc.enabled", "yes", "one of true, false"),
        ("write.parquet.stats-enabled.column.id", "0", "one of true, false"),
        ("history.expire.max-snapshot-age-ms", "5d", "without a unit"),
        ("history.expire.max-snapshot-age-ms", "-1", "whole number"),
        ("history.expire.max-snapshot-age-ms", str(2**63), "whole number"),
        ("history.expire.min-snapshots-to-keep", "0", "from 1"),
        ("commit.retry.total-timeout-ms", str(2**31), "to 2147483647"),
        ("write.target-file-size-bytes", "", "whole number"),
        ("write.parquet.compression-codec", "zst", "one of zstd"),
        ("write.format.default", "orc", "only Parquet"),
        ("write.delete.mode", "mor", "merge-on-read"),
        ("write.location-provider.impl", "a.B", "cannot run that class"),
        ("write.data.path", "data", "absolute path"),
        ("write.metadata.metrics.default", "truncate(0)", r"truncate\(N\)"),
        ("write.metadata.metrics.column.id", "all", r"truncate\(N\)"),
        ("write.metadata.metrics.column.notes", "full", "note"),
        ("write.metadata.metrics.column.ID", "full", "spelled 'id'"),
        (MAPPING, "{", MAPPING),
        ("", "x", "key"),
    ],
)
def test_a_bad_change_is_refused_with_all_others(place, key, value, why):
    before = place.catalog.load_table(NAME).metadata_location
    with pytest.raises(icepin.InvalidArgumentError, match=why):
        place.open().set_properties({"good": 1, key: value})
    assert place.catalog.load_table(NAME).metadata_location == before


def test_bad_command_lines(place):
    assert "KEY=VALUE" in place.run("table", "set", NAME, status=2).stderr
    assert "secret" not in place.run("table", "set", NAME, "secret", status=2).stderr
    assert "twice" in place.run("table", "set", NAME, "a=1", "a=2", status=1).stderr
    folder = place.catalog.load_table(NAME).location()
    assert "only a catalog" in place.run("table", "set", folder, "a=1", status=1).stderr


def test_bad_values_of_another_writer_are_mended_one_at_a_time(place):
    bad = {"write.format.default": "orc", "write.delete.mode": "x", "uuid": "stored"}
    place.catalog.load_table(NAME).transaction().set_properties(bad).commit_transaction()
    table = place.open()
    table.set_properties({"write.delete.mode": "copy-on-write"})
    table.set_properties({"write.format.default": None, "uuid": None})
    assert table.info().properties == {"write.delete.mode": "copy-on-write"}
    assert table.delete("id = 1").rows_removed == 1


@pytest.mark.filterwarnings("ignore:no index of")
def test_a_table_is_upgraded_from_version_1_to_3(place, uri):
    old = place.catalog.create_table(
        "shop.old", numbered([0]).schema, properties={"format-version": "1"}
    )
    old.append(numbered(range(4)))
    table = icepin.open("shop.old", catalog=uri)
    for version in (2, 3):
        table.set_properties({"format-version": version})
        table.delete(f"id = {version}")
        theirs = place.catalog.load_table("shop.old")
        assert theirs.format_version == version
        assert "format-version" not in theirs.properties
    assert sorted(theirs.scan().to_arrow()["id"].to_pylist()) == [0, 1]


def test_an_imported_table_keeps_its_mapping_and_warns_of_collection(place):
    place.write("import", place.put("in/a.parquet", numbered([1])), name="shop.i")
    assert "by the position" in place.run("table", "unset", "shop.i", MAPPING, status=1).stderr
    assert "may now delete" in place.run("table", "set", "shop.i", "gc.enabled=true").stderr


def test_a_table_that_took_the_name_is_left_alone(place):
    table = place.open()
    place.catalog.drop_table(NAME)
    place.table(numbered([1]))
    with pytest.raises(icepin.ConflictError, match="another table"):
        table.set_properties({"a": 1})


def test_nothing_is_lost_beside_a_busy_writer(place, uri):
    writer, setter = (icepin.open(NAME, catalog=uri) for _ in range(2))
    with ThreadPoolExecutor(1) as pool:
        appends = [pool.submit(writer.append, numbered([n])) for n in range(3, 23)]
        for n in range(20):
            setter.set_properties({f"key-{n}": n})
        assert all(append.result().rows_added == 1 for append in appends)
    assert place.theirs()["id"] == list(range(23))
    assert place.catalog.load_table(NAME).properties == {f"key-{n}": str(n) for n in range(20)}
