"""An index in the table's folder, whose files another engine removes as orphans."""

import json
import re
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import icepin
import support
from support import prepared
from support.indexing import Subject, bag, local, numbered, sizes, watching
from support.managed_mock import Glue, Objects, backed_by, fault
from support.serving import ROWS, eventually, serve
from support.storage_steps import forget_aws

IDS = [*range(0, 400, 2), *range(1, 99, 2)]
PATTERNS = {
    "leaf": "leaf-*",
    "tracking": "tracking-*",
    "coverage": "coverage-*",
    "metadata": "*.metadata.json",
    "all": "*.*",
}
KINDS = pytest.mark.parametrize("kind", PATTERNS)
PART_FILES = pytest.mark.parametrize("kind", ["leaf", "tracking", "coverage"])
OWNERS = pytest.mark.parametrize("owner", ["catalog", "storage"])


@pytest.fixture
def owner():
    return "catalog"


@pytest.fixture
def things(catalog, owner):
    """The index `it` has a snapshot of two leaves, and a layer of one."""
    subject = Subject.of(catalog, numbered(IDS[:200]))
    subject = subject if owner == "catalog" else subject.by_path()
    subject.create("it", "id", "--property=icepin.fold-percent=100", *sizes(100, 10))
    subject.table.append(numbered(IDS[200:]))
    subject.index("refresh", "it")
    return subject


def remove(things, kind):
    paths = list(things.folder.glob(f"_index/**/{PATTERNS[kind]}"))
    assert paths
    for path in paths:
        path.unlink()


def files_of(part):
    tracking = local(part["tracking-file"])
    leaf = pq.ParquetFile(tracking).read(["location"])[0][0].as_py()
    coverage = part["properties"]["icepin.coverage-file"]
    return {"leaf": local(leaf), "tracking": tracking, "coverage": local(coverage)}


def check_whole(things):
    assert things.show("it")["covered-files"] == len(things.data_files())
    things.index("verify", "it")
    things.index("expire", "it")
    things.check_prepared(["id"], "it", [(4,), (5,)], [numbered([n]).to_pylist() for n in (4, 5)])


@KINDS
def test_queries_and_changes_warn_and_scan(things, kind, tmp_path):
    def run(*arguments):
        result = support.run(*arguments, "--catalog", things.catalog_uri)
        assert "the index 'it' cannot be used" in result.stderr
        return bag(map(json.loads, result.stdout.splitlines()))

    remove(things, kind)
    assert run("lookup", "shop.things", "id=4", "id=5") == bag(numbered([4, 5]).to_pylist())
    assert run("scan", "shop.things", "--where=id = 4") == bag(numbered([4]).to_pylist())
    pq.write_table(pa.table({"id": [4], "note": ["new"]}), tmp_path / "new.parquet")
    run("table", "upsert", "shop.things", tmp_path / "new.parquet", "--key=id")
    run("table", "delete", "shop.things", "--where=id = 6")
    run("table", "delete", "shop.things", "--where=id = 8", "--rewrite")
    wanted = [*numbered(sorted(set(IDS) - {4, 6, 8})).to_pylist(), {"id": 4, "note": "new"}]
    assert bag(things.table.refresh().scan().to_arrow().to_pylist()) == bag(wanted)


@OWNERS
@KINDS
@pytest.mark.filterwarnings("ignore::icepin.IcepinWarning")
def test_files_that_go_under_open_handles(things, kind):
    opened = icepin.open(things.source, catalog=things.catalog_uri)
    with (
        things.opened() as table,
        prepared.Lookup(table, ["id"]) as used,
        prepared.Lookup(table, ["id"]) as unused,
    ):
        assert used.run([(4,)])[0].num_rows == pa.table(opened.scan(where="id = 4")).num_rows == 1
        remove(things, kind)
        for lookup in (used, unused):
            found, _ = lookup.run([(key,) for key in range(400)])
            assert bag(found.to_pylist()) == bag(numbered(IDS).to_pylist())
    found = pa.table(opened.scan(where="id in (5, 398)"))
    assert bag(found.to_pylist()) == bag(numbered([5, 398]).to_pylist())


@pytest.mark.parametrize("owner", ["storage"])
@pytest.mark.filterwarnings("error", "ignore:guessing")
def test_a_handle_tells_an_index_that_has_vanished_from_one_that_was_dropped(things):
    def found():
        return pa.table(opened.scan(where="id = 4")).num_rows

    things.create("other", "id")
    opened = icepin.open(things.source)
    assert found() == 1
    things.index("drop", "other")
    assert found() == 1
    remove(things, "all")
    with pytest.warns(icepin.IcepinWarning, match="vanished"):
        assert found() == 1
    assert found() == 1


@OWNERS
@KINDS
def test_files_that_go_under_a_server(things, kind, catalog_uri):
    def found(*keys):
        rows = served.json("POST", ROWS, json={"keys": [{"id": key} for key in keys]})["rows"]
        return sorted(row["note"] for row in rows)

    with serve(catalog_uri, "--follow=0.02") as served:
        assert found(4) == ["note 4"]
        remove(things, kind)
        assert found(5, 398, 399) == ["note 398", "note 5"]
        things.table.append(numbered([1000]))
        assert eventually(lambda: found(1000))
        assert found(1000, 300) == ["note 1000", "note 300"]
        # All of a tracking file is in the cache, so the index goes on serving without it.
        assert bool(re.search("cannot be used|has vanished", served.log())) == (kind != "tracking")


@OWNERS
@PART_FILES
@pytest.mark.parametrize("part", ["snapshots", "icepin-layers"])
def test_a_refresh_builds_again_only_the_part_that_has_lost_a_file(things, kind, part):
    lost = files_of(things.show("it")["metadata"][part][0])[kind]
    lost.unlink()
    result = things.index("refresh", "it", "--format=json")
    assert f"{lost.name} is gone" in result.stderr
    assert json.loads(result.stdout)["files-added"] == 1
    check_whole(things)


@PART_FILES
def test_a_refresh_rebuilds_when_every_part_has_lost_a_file(things, kind):
    remove(things, kind)
    assert "Rebuilt" in things.index("refresh").stderr
    check_whole(things)


def test_an_old_index_snapshot_that_has_lost_its_files_is_only_unlisted(things):
    old = files_of(things.show("it")["metadata"]["snapshots"][0])
    things.index("refresh", "it", "--fold")
    old["tracking"].unlink()
    assert json.loads(things.index("refresh", "it", "--format=json").stdout)["files-added"] == 0
    assert len(things.show("it")["metadata"]["snapshots"]) == 1
    check_whole(things)


@OWNERS
@pytest.mark.parametrize("kind", ["newest metadata", "all"])
def test_a_refresh_says_when_the_definition_is_gone(things, owner, kind):
    if kind == "all":
        remove(things, kind)
    else:
        local(things.show("it")["metadata-location"]).unlink()
    assert things.rows("id=4") == numbered([4]).to_pylist()
    message = things.index("refresh", "it", status=1).stderr
    assert all(words in message for words in ("definition", "create it again"))
    if "drop it" in message:
        things.index("drop", "it")
    things.create("it", "id")
    things.index("verify", "it")


@OWNERS
@pytest.mark.parametrize("named", [[], ["it"]])
def test_a_watch_restores_an_index_of_which_nothing_is_left(things, named, tmp_path):
    before = things.show("it")["metadata"]
    things.table.append(numbered([1000]))
    with watching(things, *named, "--watch=0.02") as (_, until):
        until("1 entry added")
        for turn in range(2):
            (things.folder / "_index").rename(tmp_path / f"gone-{turn}")
            until("250 entries added")
    after = things.show("it")["metadata"]
    assert all(after[key] == before[key] for key in ("key-column-ids", "properties", "uuid"))
    check_whole(things)


@OWNERS
def test_a_watch_does_not_restore_an_index_that_was_dropped(things, owner):
    things.create("other", "note")
    things.table.append(numbered([1000]))
    with watching(things, "--watch=0.02") as (_, until):
        until("the index other")
        things.index("drop", "it")
        for key in (1001, 1002):
            things.table.append(numbered([key]))
            until("the index other")
        for folder in things.folder.glob("_index/*/it"):
            shutil.rmtree(folder)
        for key in (1003, 1004):
            things.table.append(numbered([key]))
            until("the index other")
    assert list(things.listed()) == ["other"]


@pytest.mark.parametrize("owner", ["storage"])
def test_the_newest_of_many_versions_is_found_across_a_gap(things):
    newest = local(things.show("it")["metadata-location"])
    newest.rename(newest.with_name("v9000.metadata.json"))
    for number in range(1, 4000):
        newest.with_name(f"v{number}.metadata.json").touch()
    assert things.stats("id=4")["index"] == "it"


@pytest.fixture
def s3(monkeypatch, tmp_path):
    forget_aws(monkeypatch, tmp_path)
    with backed_by(Objects()) as objects:
        yield objects


@pytest.fixture
def open_on_glue(s3):
    """Opens, in a new context, a table in S3 whose index `it` has two leaves."""

    def catalog():
        return icepin.Catalog(glue.mock.url, properties=s3.settings, context=icepin.Context())

    with backed_by(Glue(location="s3://lake/shop")) as glue:
        table = catalog().create_table("shop.t", numbered(IDS[:200]))
        table.create_index("it", "id", properties={"icepin.leaf-entries": "100"})
        yield lambda: icepin.open("shop.t", catalog=catalog())


def objects_of_parts(s3):
    return [path for path in s3.objects if "/_index/" in path and path.endswith(".parquet")]


@pytest.mark.filterwarnings("ignore::icepin.IcepinWarning")
@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_objects_that_go_the_oldest_first(s3, open_on_glue, count):
    """The warm handle has some of them in its cache."""
    warm, wanted = open_on_glue(), numbered([4, 398]).to_pylist()
    assert warm.lookup({"id": 398}).stats.index == "it"
    for path in objects_of_parts(s3)[:count]:
        del s3.objects[path]
    assert pa.table(warm.scan(where="id in (4, 398)")).to_pylist() == wanted
    with pytest.warns(icepin.IcepinWarning, match="cannot be used"):
        assert pa.table(open_on_glue().scan(where="id in (4, 398)")).to_pylist() == wanted
    with pytest.warns(icepin.IcepinWarning, match="is gone"):
        warm.refresh_index("it")
    assert pa.table(open_on_glue().scan(where="id in (4, 398)", index="it")).to_pylist() == wanted


def test_a_leaf_that_goes_while_a_refresh_merges_it(s3, open_on_glue):
    def vanish(request):
        s3.objects.pop(leaf, None)
        return s3.answer(request)

    open_on_glue().append(numbered([1, 397]))  # One for each leaf.
    leaf = next(path for path in objects_of_parts(s3) if "/leaf-" in path)
    s3.mock.on(f"GET /{leaf}", vanish)
    with pytest.warns(icepin.IcepinWarning, match="is gone"):
        open_on_glue().refresh_index("it", mode="fold")
    open_on_glue().verify_index("it")
    assert open_on_glue().lookup({"id": 4}).stats.index == "it"


def test_metadata_that_goes_between_the_listing_and_its_reading(s3, open_on_glue):
    table = open_on_glue()
    (path,) = (path for path in s3.objects if path.endswith("/v1.metadata.json"))
    s3.mock.on(f"GET /{path}", fault(404, "NoSuchKey"))
    with pytest.warns(icepin.IcepinWarning, match="the index 'it' cannot be used"):
        assert table.delete(where="id = 4", rewrite=True).rows_removed == 1
