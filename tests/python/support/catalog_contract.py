"""What every catalog does. A subclass whose name starts with Test gives the fixture `opened`: an
empty catalog_api.Catalog, whose tables lie on this machine, under the fixture `warehouse`."""

import concurrent.futures
import json
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.catalog.noop import NoopCatalog
from pyiceberg.io import load_file_io
from pyiceberg.table import CommitTableResponse, StaticTable, Table
from pyiceberg.table.metadata import TableMetadataUtil

from support.catalog_api import Refused, Status, join, refused

SCHEMA = {
    "type": "struct",
    "fields": [
        {"id": 1, "name": "id", "type": "long", "required": False},
        {"id": 2, "name": "word", "type": "string", "required": False},
    ],
}
ODD_NAMES = [
    *("a.b", ".", "..", "../../out", "/abs", "a/b", "a_b", "a b", "a%20b", "a%2Fb", "a\\b"),
    *('say "hi"', "it's; --", "a#b", "a?b", "a:b", "a+b", "%", "_", "größe", "größé", "表"),
    *("x" * 200 + "1", "x" * 200 + "2"),
]


def local(location):
    return Path(location.removeprefix("file:"))


def given_properties(index):
    """Those that an index has beside the ones that tell who owns it."""
    properties = dict(index.metadata["properties"])
    assert properties.pop("icepin.owner") == index.owner
    if index.owner == "storage":
        del properties["icepin.catalog"], properties["icepin.table-metadata-folder"]
    return properties


def files(folder):
    return {path for path in local(str(folder)).rglob("*") if path.is_file()}


def create(catalog, namespace, name, **more):
    return catalog.create(namespace, {"name": name, "schema": SCHEMA} | more)


def setting(**properties):
    return {"action": "set-properties", "updates": properties}


class Bridge(NoopCatalog):
    """Lets PyIceberg write files, and commit them through one of our catalogs."""

    def __init__(self, ours, name):
        super().__init__("bridge")
        self.ours, self.table_name = ours, name

    def commit_table(self, table, requirements, updates):
        updates, requirements = (
            [json.loads(item.model_dump_json()) for item in items]
            for items in (updates, requirements)
        )
        entry = self.ours.commit(self.table_name, *updates, requirements=requirements)
        return CommitTableResponse(
            metadata=TableMetadataUtil.parse_obj(entry.metadata),
            **{"metadata-location": entry.location},
        )


def in_pyiceberg(catalog, name):
    entry = catalog.load(name)
    metadata = TableMetadataUtil.parse_obj(entry.metadata)
    return Table(("a", "b"), metadata, entry.location, load_file_io(), Bridge(catalog, name))


def append(catalog, name, *ids):
    table = in_pyiceberg(catalog, name)
    table.append(pa.table({"id": ids, "word": [str(number) for number in ids]}))
    return table.current_snapshot().snapshot_id


def ids_in(catalog, name):
    table = StaticTable.from_metadata(catalog.load(name).location)
    return sorted(table.scan().to_arrow()["id"].to_pylist())


def race(work, count=8):
    """What each of `count` threads got: its result, or the status that it was refused with."""

    def run(number):
        try:
            return work(number)
        except Refused as refusal:
            return refusal.status

    with concurrent.futures.ThreadPoolExecutor(count) as pool:
        return list(pool.map(run, range(count)))


class Contract:
    has_datasets = True
    holds_indexes = True
    has_implicit_parents = True
    # The library, and not a server, chooses locations, writes metadata and deletes files.
    writes_metadata = True
    # Those of ODD_NAMES that the back end may refuse. It must take all others.
    may_refuse = frozenset()

    @pytest.fixture
    def warehouse(self, tmp_path):
        return tmp_path / "warehouse"

    @pytest.fixture
    def shop(self, opened):
        """The catalog, with the empty table shop.orders."""
        opened.create_namespace("shop")
        create(opened, "shop", "orders")
        return opened

    def need(self, ability):
        if not getattr(self, ability):
            pytest.skip(f"this back end lacks {ability}")

    def test_a_namespace_from_creation_to_drop(self, opened):
        assert (opened.namespaces(), opened.has_namespace("b")) == ([], False)
        opened.create_namespace("b", {"owner": "zoë", "kept": "1", "gone": "2"})
        opened.create_namespace("a")
        opened.create_namespace("b.inner")
        assert (opened.namespaces(), opened.namespaces("b")) == (["a", "b"], ["inner"])
        assert opened.has_namespace("b.inner")
        assert not opened.has_namespace("inner")
        opened.update_namespace("b", {"owner": "al", "gone": None, "new": "", "never": None})
        found = [pair for pair in opened.load_namespace("b").items() if pair[0] != "location"]
        assert found == [("kept", "1"), ("new", ""), ("owner", "al")]
        opened.update_namespace("b", dict.fromkeys(["kept", "new", "owner"]))
        with refused(Status.ALREADY_EXISTS):
            opened.create_namespace("b")
        with refused(Status.NOT_EMPTY):
            opened.drop_namespace("b")
        with refused(Status.INVALID_ARGUMENT, "twice"):
            opened.update_namespace("b", [("key", "1"), ("key", None)])
        opened.drop_namespace("b.inner")
        opened.drop_namespace("b")
        assert opened.namespaces() == ["a"]

    def test_what_is_missing_has_its_own_status(self, shop):
        location = shop.load("shop.orders").location
        for work in (
            *(shop.load_namespace, shop.namespaces, shop.drop_namespace, shop.entries),
            lambda name: shop.update_namespace(name, {"a": "b"}),
            lambda name: create(shop, name, "t"),
            lambda name: shop.register(f"{name}.t", location),
            lambda name: shop.rename("shop.orders", f"{name}.t"),
        ):
            with refused(Status.NO_SUCH_NAMESPACE):
                work("sho")
        for name in ("shop.none", "none.orders", "orders"):
            assert not shop.has(name)
            for work in (shop.load, shop.drop, lambda name: shop.rename(name, "shop.new")):
                with refused(Status.NO_SUCH_TABLE):
                    work(name)
        with refused(Status.NO_SUCH_TABLE):
            shop.commit("shop.none", setting(a="b"))
        with refused(Status.NOT_EMPTY):
            shop.drop_namespace("shop")
        for typed in ("shop.order", "shp.orders", "orders"):
            with refused(Status.NO_SUCH_TABLE, "did you mean 'shop.orders'"), shop.table(typed):
                pass

    def test_parents_exist_while_anything_lies_below(self, opened):
        self.need("has_implicit_parents")
        for namespace in ("a.b.d", "a.b.c"):
            opened.create_namespace(namespace)
            create(opened, namespace, "t")
        assert (opened.namespaces(), opened.namespaces("a.b")) == (["a"], ["c", "d"])
        chosen_by_a_server = set() if self.writes_metadata else {"location"}
        assert set(opened.load_namespace("a.b")) <= chosen_by_a_server
        assert opened.names("a.b") == []
        assert opened.namespaces("a.b.c") == []
        with refused(Status.NOT_EMPTY):
            opened.drop_namespace("a")
        for namespace in ("a.b.d", "a.b.c"):
            opened.drop(f"{namespace}.t")
            opened.drop_namespace(namespace)
        assert not opened.has_namespace("a")

    def test_a_table_is_created_as_asked(self, shop, warehouse):
        spec = {"fields": [{"source-id": 1, "name": "b", "transform": "bucket[4]"}]}
        place = warehouse / "elsewhere"
        more = {"location": f"file://{place}", "partition-spec": spec, "properties": {"a": "b"}}
        made = create(shop, "shop", "items", **more)
        assert made[:4] == shop.load("shop.items")[:4]
        assert (made.name, made.format) == ("items", "iceberg")
        assert local(made.location).parent == place / "metadata"
        assert local(made.location).name.startswith("00000-")
        table = StaticTable.from_metadata(made.location)
        assert (table.properties["a"], str(table.spec().fields[0].transform)) == ("b", "bucket[4]")
        assert (shop.names("shop"), shop.has("shop.items")) == (["items", "orders"], True)
        before = files(warehouse)
        with refused(Status.ALREADY_EXISTS):
            create(shop, "shop", "items")
        assert files(warehouse) == before

    def test_where_tables_and_their_metadata_lie(self, shop, warehouse):
        self.need("writes_metadata")
        assert local(shop.load("shop.orders").metadata["location"]) == warehouse / "shop/orders"
        shop.create_namespace("placed", {"location": f"{warehouse}/there/"})
        assert create(shop, "placed", "t").metadata["location"] == f"{warehouse}/there/t"
        moved = shop.commit("placed.t", setting(**{"write.metadata.path": f"{warehouse}/m"}))
        assert moved.location.startswith(f"{warehouse}/m/00001-")
        assert shop.commit("placed.t").location == moved.location

    def test_a_staged_table_appears_with_its_commit(self, shop):
        staged = create(shop, "shop", "staged", **{"stage-create": True})
        assert (staged.location, shop.has("shop.staged")) == (None, False)
        updates = [
            {"action": "assign-uuid", "uuid": staged.metadata["table-uuid"]},
            {"action": "add-schema", "schema": staged.metadata["schemas"][0]},
            {"action": "set-current-schema", "schema-id": -1},
            {"action": "add-spec", "spec": staged.metadata["partition-specs"][0]},
            {"action": "set-default-spec", "spec-id": -1},
            {"action": "add-sort-order", "sort-order": staged.metadata["sort-orders"][0]},
            {"action": "set-default-sort-order", "sort-order-id": -1},
            {"action": "set-location", "location": staged.metadata["location"]},
        ]
        shop.commit("shop.staged", *updates, requirements=[{"type": "assert-create"}])
        assert shop.load("shop.staged").metadata["table-uuid"] == staged.metadata["table-uuid"]
        with refused(Status.CONFLICT):
            shop.commit("shop.staged", *updates, requirements=[{"type": "assert-create"}])

    def test_a_handle_stays_until_it_is_refreshed(self, shop):
        with shop.table("shop.orders") as table:
            snapshot = append(shop, "shop.orders", 1, 2)
            shop.invalidate("shop.orders")
            assert table.snapshot_id() is None
            table.refresh()
            assert table.snapshot_id() == snapshot
        stale = {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": None}
        with refused(Status.CONFLICT):
            shop.commit("shop.orders", setting(a="b"), requirements=[stale])
        assert "a" not in shop.load("shop.orders").metadata["properties"]
        assert ids_in(shop, "shop.orders") == [1, 2]

    def test_rename_and_register(self, shop, warehouse):
        append(shop, "shop.orders", 1)
        location, before = shop.load("shop.orders").location, files(warehouse)
        shop.create_namespace("attic")
        shop.rename("shop.orders", "attic.old")
        assert (shop.names("shop"), shop.load("attic.old").location) == ([], location)
        shop.drop("attic.old")
        assert (shop.has("attic.old"), files(warehouse)) == (False, before)
        assert shop.register("shop.back", location).metadata == shop.load("shop.back").metadata
        append(shop, "shop.back", 2)
        assert ids_in(shop, "shop.back") == [1, 2]
        create(shop, "shop", "other")
        for taken in ("shop.other", "shop.back"):
            with refused(Status.ALREADY_EXISTS):
                shop.rename("shop.back", taken)
        with refused(Status.ALREADY_EXISTS):
            shop.register("shop.other", location)
        (warehouse / "bad.json").write_text('{"format-version": 2}')
        for status, name in [
            ("CORRUPT", "bad.json"),
            ("NOT_FOUND", "no"),
            ("INVALID_ARGUMENT", ""),
        ]:
            with refused(Status[status]):
                shop.register("shop.bad", warehouse / name)
        assert not shop.has("shop.bad")

    @pytest.mark.parametrize("collects", ["true", "false"])
    def test_purge_deletes_what_the_metadata_names(self, shop, collects):
        self.need("writes_metadata")
        folder = local(shop.load("shop.orders").metadata["location"])
        append(shop, "shop.orders", 1, 2)
        in_pyiceberg(shop, "shop.orders").delete("id = 1")
        snapshot = append(shop, "shop.orders", 3)
        data = files(folder / "data")
        for name in ("data/mine.parquet", "a.stats"):
            (folder / name).write_text("")
        statistics = {"snapshot-id": snapshot, "statistics-path": f"{folder}/a.stats"}
        statistics |= {"file-size-in-bytes": 0, "file-footer-size-in-bytes": 0, "blob-metadata": []}
        update = {"action": "set-statistics", "statistics": statistics}
        shop.commit("shop.orders", update, setting(**{"gc.enabled": collects}))
        with shop.table("shop.orders") as table:
            table.create_index("by_id")
        shop.drop("shop.orders", purge=True)
        kept = set() if collects == "true" else data
        versions = set() if self.holds_indexes else set(folder.glob("_index/*/*/metadata/v*"))
        left = files(folder) - versions
        assert (len(data), left) == (3, kept | {folder / "data/mine.parquet"})
        told = [warning.split(":")[0] for warning in shop.warnings]
        assert told == ["3 files were left, since gc.enabled is false"] * bool(kept)

    def test_a_purge_spares_the_table_that_a_rival_renames(self, shop):
        self.need("writes_metadata")
        append(shop, "shop.orders", 1)
        with shop.table("shop.orders") as table:
            table.create_index("by_id")
        create(shop, "shop", "next")
        doomed = local(shop.load("shop.next").location)

        def swap_names():
            shop.create_namespace("attic")
            shop.rename("shop.orders", "attic.orders")
            shop.rename("shop.next", "shop.orders")

        shop.interludes.append(swap_names)
        shop.drop("shop.orders", purge=True)
        assert (shop.names("shop"), ids_in(shop, "attic.orders")) == ([], [1])
        assert not doomed.exists()
        with shop.table("attic.orders") as table:
            assert table.list_indexes() == ["by_id"]

    def test_the_drop_of_a_copy_spares_the_original(self, shop, tmp_path):
        self.need("writes_metadata")
        append(shop, "shop.orders", 1)
        entry = shop.load("shop.orders")
        folder = local(entry.metadata["location"])
        shop.drop("shop.orders")
        with shop.table(str(folder)) as table:
            table.create_index("by_id")
        before, copy = files(folder), shutil.copytree(folder, tmp_path / "copy")
        shop.register("shop.copy", str(copy / "metadata" / local(entry.location).name))
        shop.drop("shop.copy", purge=True)
        assert (files(folder), shop.has("shop.copy")) == (before, False)
        assert "is a copy" in shop.warnings[-1]

    def test_an_index_follows_its_table_and_goes_with_it(self, shop):
        append(shop, "shop.orders", 1, 2)
        with shop.table("shop.orders") as table:
            index = table.create_index("by_id")
            assert index.owner == ("catalog" if self.holds_indexes else "storage")
            table.create_index("also")
            with refused(Status.ALREADY_EXISTS):
                table.create_index("by_id")
            assert table.list_indexes() == ["also", "by_id"]
            table.drop_index("also")
            for work in (table.index, table.drop_index, table.commit_index):
                with refused(Status.NO_SUCH_INDEX):
                    work("also")
        shop.rename("shop.orders", "shop.moved")
        create(shop, "shop", "orders")
        with shop.table("shop.moved") as moved, shop.table("shop.orders") as new:
            assert (moved.index("by_id"), new.list_indexes()) == (index, [])
        location = shop.load("shop.moved").location
        shop.drop("shop.moved")
        assert not [path for path in files(index.metadata["location"]) if path.suffix != ".json"]
        shop.register("shop.moved", location)
        with shop.table("shop.moved") as again:
            assert (again.list_indexes(), shop.warnings) == ([], [])
            again.create_index("by_id")

    def test_another_name_of_the_table_keeps_its_indexes_and_files(self, shop, warehouse):
        append(shop, "shop.orders", 1)
        with shop.table("shop.orders") as table:
            index = table.create_index("by_id")
        shop.register("shop.twin", shop.load("shop.orders").location)
        before = files(warehouse)
        shop.drop("shop.orders", purge=True)
        with shop.table("shop.twin") as twin:
            assert (twin.index("by_id"), files(warehouse)) == (index, before)
        assert "'shop.twin' is the same table" in shop.warnings[0]

    def test_commits_to_an_index(self, shop):
        current = append(shop, "shop.orders", *range(100))
        with shop.table("shop.orders") as table:
            defined = table.create_index("it", define_only=True)
            assert defined.metadata["snapshots"] == []
            table.refresh_index("it")
            (built,) = table.index("it").metadata["snapshots"]
            for stale in (
                {"type": "assert-metadata-location", "metadata-location": defined.location},
                {"type": "assert-index-uuid", "uuid": defined.metadata["table-uuid"]},
                {"type": "assert-table-snapshot-id", "snapshot-id": current + 1},
                {"type": "assert-table-snapshot-id", "snapshot-id": None},
            ):
                with refused(Status.CONFLICT, "Requirement failed"):
                    table.commit_index("it", setting(a="b"), requirements=[stale])
            altered = built | {"snapshot-id": 7, "tracking-file": built["tracking-file"] + "x"}
            with refused(Status.INVALID_ARGUMENT, "icepin.checksum"):
                table.commit_index("it", {"action": "add-snapshot", "snapshot": altered})
            del built["properties"]["icepin.checksum"]
            copy = built | {"snapshot-id": 7, "unknown": [1]}
            layer = built | {"layer-id": 8}
            table.commit_index(
                "it",
                {"action": "add-snapshot", "snapshot": copy},
                {"action": "add-layer", "layer": layer},
                {"action": "remove-snapshots", "snapshot-ids": [built["snapshot-id"], 8]},
                setting(a="b", c="d"),
                {"action": "remove-properties", "removals": ["c"]},
                requirements=[
                    {"type": "assert-index-uuid", "uuid": defined.metadata["uuid"]},
                    {"type": "assert-table-snapshot-id", "snapshot-id": current},
                    {"type": "assert-metadata-location", "metadata-location": table.index("it")[0]},
                ],
            )
            index = table.index("it")
            assert (index.metadata["snapshots"], index.metadata["icepin-layers"]) == (
                [copy],
                [layer],
            )
            assert given_properties(index) == {"a": "b"}

            def adding(**changes):
                return {"action": "add-snapshot", "snapshot": built | changes}

            for status, update in [
                (Status.CONFLICT, adding(**{"snapshot-id": 8})),
                (Status.NOT_FOUND, adding(**{"tracking-file": built["tracking-file"] + "x"})),
                (Status.INVALID_ARGUMENT, adding(**{"tracking-file": index.location})),
                (Status.INVALID_ARGUMENT, adding(**{"timestamp-ms": "now"})),
                (Status.UNSUPPORTED, adding(**{"key-metadata": "AA=="})),
                (Status.INVALID_ARGUMENT, setting(**{"icepin.owner": "me"})),
                (Status.INVALID_ARGUMENT, setting(**{"icepin.keep-snapshots": "many"})),
                (Status.INVALID_ARGUMENT, setting(a=1)),
                (Status.INVALID_ARGUMENT, {"action": "set-location"}),
            ]:
                with refused(status):
                    table.commit_index("it", setting(never="seen"), update)
            assert table.index("it") == index
            table.commit_index("it", {"action": "remove-layers", "layer-ids": [8]})
            assert "icepin-layers" not in table.index("it").metadata
            assert local(built["tracking-file"]).exists()

    def test_an_index_is_registered_by_its_metadata(self, shop):
        append(shop, "shop.orders", 1)
        create(shop, "shop", "other")
        with shop.table("shop.orders") as table, shop.table("shop.other") as other:
            index = table.create_index("it")
            folder = local(index.metadata["location"])
            saved = {path: path.read_bytes() for path in files(folder) - {local(index.location)}}
            with refused(Status.ALREADY_EXISTS, "as 'it'"):
                table.register_index("again", index.location)
            with refused(Status.INVALID_ARGUMENT, "another table"):
                other.register_index("it", index.location)
            table.drop_index("it")
            kept, foreign = folder / "metadata/kept.json", folder / "metadata/foreign.json"
            saved[kept] = json.dumps(index.metadata).encode()
            saved[foreign] = saved[kept].replace(f'"{index.owner}"'.encode(), b'"another"')
            saved[folder / "astray.json"] = saved[kept]
            for path, content in saved.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            with refused(Status.INVALID_ARGUMENT, "only its owner"):
                table.register_index("it", foreign)
            with refused(Status.INVALID_ARGUMENT, "unless it lies in"):
                table.register_index("it", folder / "astray.json")
            table.register_index("it", kept)
            assert table.index("it").metadata == index.metadata
            append(shop, "shop.orders", 2)
            table.refresh_index("it")
            assert table.index("it").metadata != index.metadata

    def test_a_dataset_has_a_name_but_no_rows(self, shop, warehouse):
        if not self.has_datasets:
            with refused(Status.UNSUPPORTED):
                shop.register("shop.vectors", warehouse / "v", "lance")
            return
        made = shop.register("shop.vectors", None, "lance", {"dimensions": "3"})
        assert made == shop.load("shop.vectors")
        assert (local(made.location), made.metadata) == (warehouse / "shop/vectors", None)
        assert [entry.format for entry in shop.entries("shop")] == ["iceberg", "lance"]
        with refused(Status.UNSUPPORTED, "lance"), shop.table("shop.vectors"):
            pass
        with refused(Status.UNSUPPORTED, "lance"):
            shop.commit("shop.vectors", setting(a="b"))
        with refused(Status.ALREADY_EXISTS):
            create(shop, "shop", "vectors")
        with refused(Status.ALREADY_EXISTS):
            shop.register("shop.orders", None, "lance")
        shop.create_namespace("attic")
        shop.rename("shop.vectors", "attic.old")
        assert shop.load("attic.old") == made._replace(name="old")
        assert shop.register("shop.vectors", None, "lance").location != made.location
        with refused(Status.NOT_EMPTY):
            shop.drop_namespace("attic")
        local(made.location).mkdir()
        shop.drop("attic.old")
        assert (shop.has("attic.old"), local(made.location).exists()) == (False, True)

    def test_a_dataset_is_purged_only_inside_the_warehouse(self, shop, warehouse):
        self.need("has_datasets")
        outside = warehouse.with_name("warehouse2")
        for folder in (outside, warehouse / "own/deep", warehouse / "shop/orders/data"):
            folder.mkdir(parents=True)
            (folder / "file").write_text("")
        (warehouse / "link").symlink_to(outside)
        (warehouse / "own/deep/link").symlink_to(outside)
        before = files(warehouse) | files(outside)
        refusals = [outside, warehouse, "../warehouse2", "link", "shop", "shop/orders/data"]
        for count, place in enumerate(refusals, 1):
            shop.register("shop.d", f"{warehouse / place}/", "lance")
            shop.drop("shop.d", purge=True)
            assert (files(warehouse) | files(outside), len(shop.warnings)) == (before, count)
        shop.register("shop.d", warehouse / "own", "lance")
        shop.drop("shop.d", purge=True)
        assert ((warehouse / "own").exists(), files(outside)) == (False, {outside / "file"})

    def test_odd_names_work_or_are_refused(self, shop, warehouse):
        folders, taken = [], []
        for level in ODD_NAMES:
            for namespace, name in [("shop", level), (join(level), "t")]:
                try:
                    if namespace != "shop":
                        shop.create_namespace(namespace)
                    made = create(shop, namespace, name)
                except Refused as refusal:
                    assert level in self.may_refuse, refusal
                    continue
                taken += [level] if namespace == "shop" else []
                whole = f"{namespace}.{join(name)}"
                folders.append(local(made.metadata["location"]).resolve())
                assert shop.load(whole).location == made.location
                assert name in shop.names(namespace)
                assert namespace == "shop" or level in shop.namespaces()
                with shop.table(whole) as table:
                    assert table.snapshot_id() is None
                if self.writes_metadata:
                    assert StaticTable.from_metadata(made.location).schema().fields
        assert shop.names("shop") == sorted([*taken, "orders"])
        if self.writes_metadata:
            assert {folder.parent.parent for folder in folders} == {warehouse.resolve()}
            assert len(set(folders)) == len(folders)

    def test_what_is_no_name_is_refused(self, shop):
        for name in (
            "",
            ".",
            "a.",
            ".a",
            "a..b",
            'a.""',
            '"a',
            'a"b',
            '"a"b',
            "a\nb",
            "\x85",
            b"\xff",
        ):
            for work in (
                shop.create_namespace,
                shop.has,
                lambda to: shop.rename("shop.orders", to),
            ):
                with refused(Status.INVALID_ARGUMENT):
                    work(name)
        for level in ("", "a\tb", "a\0b", 7):
            with refused(Status.INVALID_ARGUMENT):
                create(shop, "shop", level)
        for request in (None, "{", "[]", "{}"):
            with refused(Status.INVALID_ARGUMENT):
                shop.create("shop", request)

    def test_racing_commits_are_all_kept(self, shop):
        def count_up(thread):
            for turn in range(4):
                while True:
                    try:
                        shop.commit("shop.orders", setting(**{f"key-{thread}-{turn}": ""}))
                        break
                    except Refused as refusal:
                        if self.writes_metadata or refusal.status != Status.CONFLICT:
                            raise

        assert race(count_up) == [None] * 8
        metadata = shop.load("shop.orders").metadata
        assert sum(key.startswith("key-") for key in metadata["properties"]) == 32
        assert len(metadata["metadata-log"]) == 32
        assert not self.writes_metadata or len(files(metadata["location"])) == 33
        with shop.table("shop.orders") as table:
            table.create_index("it")
            assert race(lambda n: table.commit_index("it", setting(**{str(n): ""}))) == [None] * 8
            assert given_properties(table.index("it")).keys() == set("01234567")

    def test_one_of_racing_rivals_wins(self, shop):
        for work, loss in [
            (lambda _: create(shop, "shop", "new") and None, Status.ALREADY_EXISTS),
            (lambda _: shop.create_namespace("new"), Status.ALREADY_EXISTS),
            (lambda number: shop.rename("shop.orders", f"shop.t{number}"), Status.NO_SUCH_TABLE),
            (lambda _: shop.drop("shop.new"), Status.NO_SUCH_TABLE),
        ]:
            results = race(work)
            assert results.count(None) == 1
            assert not self.writes_metadata or results.count(loss) == 7
        assert len(shop.names("shop")) == 1
