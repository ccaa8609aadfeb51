"""The contract on the back ends that need no server, and what stands above them all."""

import json

import pytest

from support.catalog_api import Catalog, Refused, Status, refused
from support.catalog_contract import Contract, append, create, files, ids_in, local, setting
from support.python_backend import KINDS, Backend, Functions


class TestMemory(Contract):
    @pytest.fixture
    def opened(self, warehouse):
        with Catalog("memory:", {"warehouse": warehouse}) as made:
            yield made


class TestSqlite(Contract):
    may_refuse = frozenset(["a.b", ".", "..", "../../out"])

    @pytest.fixture
    def opened(self, warehouse, catalog_uri):
        with Catalog(catalog_uri, {"warehouse": f"file://{warehouse}"}) as made:
            yield made


class TestOwnBackend(Contract):
    holds_indexes = False

    @pytest.fixture
    def opened(self, warehouse):
        backend = Backend()
        with Catalog(backend.functions, {"warehouse": warehouse}) as made:
            yield made


@pytest.fixture
def backend():
    return Backend()


@pytest.fixture
def shop(backend, tmp_path):
    with Catalog(backend.functions, {"warehouse": tmp_path}) as made:
        made.create_namespace("shop")
        create(made, "shop", "orders")
        yield made


def fail_with(status, first=lambda *_: None):
    def function(*arguments):
        first(*arguments)
        raise Refused(status)

    return function


def test_a_lost_answer_is_settled_by_the_log(shop, backend):
    swap = backend.swap_table

    def swap_and_be_overtaken(*arguments):
        backend.swap_table = swap
        swap(*arguments)
        shop.commit("shop.orders", setting(later=""))

    backend.swap_table = fail_with(Status.OUTCOME_UNKNOWN, swap_and_be_overtaken)
    shop.commit("shop.orders", setting(first=""))
    assert shop.load("shop.orders").metadata["properties"] == {"first": "", "later": ""}
    backend.add_entry = fail_with(Status.OUTCOME_UNKNOWN, backend.add_entry)
    assert create(shop, "shop", "new") == shop.load("shop.new")


@pytest.mark.parametrize(("status", "left"), [(Status.OUTCOME_UNKNOWN, 2), (Status.IO_ERROR, 0)])
def test_only_a_certain_failure_deletes_its_file(shop, backend, tmp_path, status, left):
    backend.swap_table = backend.add_entry = fail_with(status)
    with refused(status):
        shop.commit("shop.orders", setting(a=""))
    with refused(status):
        create(shop, "shop", "new")
    assert len(files(tmp_path)) == 1 + left


def test_a_drop_in_doubt_deletes_nothing(shop, backend, tmp_path):
    append(shop, "shop.orders", 1)
    before = files(tmp_path)
    backend.drop_unchanged = fail_with(Status.OUTCOME_UNKNOWN, backend.drop_unchanged)
    with refused(Status.OUTCOME_UNKNOWN):
        shop.drop("shop.orders", purge=True)
    assert files(tmp_path) == before


def test_losing_for_ever_ends_by_patience_or_by_cancelling(shop, backend, tmp_path):
    create(shop, "shop", "hasty", properties={"commit.retry.total-timeout-ms": "20"})
    backend.swap_table = fail_with(Status.CONFLICT)
    with refused(Status.CONFLICT, "commit.retry.total-timeout-ms"):
        shop.commit("shop.hasty", setting(a=""))
    backend.swap_table = fail_with(Status.CONFLICT, lambda *_: setattr(shop, "is_cancelled", True))
    with refused(Status.CANCELLED):
        shop.commit("shop.orders", setting(a=""))
    assert len(files(tmp_path)) == 2


def test_a_back_end_need_not_drop_on_a_condition(backend, tmp_path):
    backend.functions.contents.drop_unchanged = KINDS["drop_unchanged"]()
    with Catalog(backend.functions, {"warehouse": tmp_path}) as catalog:
        catalog.create_namespace("shop")
        create(catalog, "shop", "orders")
        catalog.drop("shop.orders", purge=True)
    assert (backend.entries, files(tmp_path)) == ({}, set())


def test_a_commit_keeps_unknown_members(shop):
    append(shop, "shop.orders", 1)
    entry = shop.load("shop.orders")
    metadata = entry.metadata

    def places(table):
        lists = ("schemas", "snapshots", "partition-specs", "sort-orders", "metadata-log")
        return [table, table["schemas"][0]["fields"][0], *(table[name][0] for name in lists)]

    for place in places(metadata):
        place["x-unknown"] = {"deep": [2**63 - 1, 0.1, None, "é"]}
    local(entry.location).write_text(json.dumps(metadata))
    append(shop, "shop.orders", 2)
    after = json.loads(local(shop.load("shop.orders").location).read_text())
    assert [place["x-unknown"] for place in places(after)] == [metadata["x-unknown"]] * 7
    assert ids_in(shop, "shop.orders") == [1, 2]


def test_old_metadata_is_deleted_on_request(shop, tmp_path):
    asked = {
        "write.metadata.delete-after-commit.enabled": "true",
        "write.metadata.previous-versions-max": "2",
    }
    for turn in range(5):
        shop.commit("shop.orders", setting(turn=str(turn), **asked))
    assert sorted(path.name[:5] for path in files(tmp_path)) == ["00003", "00004", "00005"]


def test_a_purge_of_everything_leaves_no_folder(shop, tmp_path):
    append(shop, "shop.orders", 1)
    shop.drop("shop.orders", purge=True)
    assert list(tmp_path.rglob("*")) == [tmp_path / "shop"]


def test_a_table_without_its_metadata_can_be_dropped(shop):
    local(shop.load("shop.orders").location).unlink()
    with refused(Status.NOT_FOUND):
        shop.load("shop.orders")
    shop.drop("shop.orders", purge=True)
    assert not shop.has("shop.orders")
    assert "none of its files was deleted" in shop.warnings[0]


def test_a_back_end_must_be_whole():
    with refused(Status.INVALID_ARGUMENT, "needs all the functions"):
        Catalog(Functions.of())


def test_the_default_catalog_has_a_warehouse_and_others_need_one(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    for variable, folder in [("", ".local/share"), (str(tmp_path / "data"), "data")]:
        monkeypatch.setenv("XDG_DATA_HOME", variable)
        with Catalog(None) as default:
            default.create_namespace("a")
            location = create(default, "a", "t").metadata["location"]
        assert location == f"file://{tmp_path}/{folder}/icepin/warehouse/a/t"
        assert (tmp_path / folder / "icepin/catalog.db").exists()
    with Catalog("memory:") as bare:
        bare.create_namespace("a")
        with refused(Status.INVALID_ARGUMENT, "'warehouse'"):
            create(bare, "a", "t")


@pytest.mark.parametrize(
    "uri",
    [
        "thrift://me:secret@localhost",
        "me:secret@localhost",
        "secret@localhost",
        "host=localhost password=secret",
        "memory:secret",
        "sqlite://:secret@/a.db",
        "sqlite:///a.db?key=secret",
    ],
)
def test_a_refusal_repeats_no_secret(uri):
    with pytest.raises(Refused) as caught:
        Catalog(uri)
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("place", ["own", "indexes", "indexes/below"])
def test_a_dataset_is_not_purged_with_the_catalog_or_its_indexes(tmp_path, place):
    for folder in ("own", "indexes/below"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "indexes/below/file").write_text("")
    settings = {"warehouse": tmp_path, "icepin.index-root": tmp_path / "indexes"}
    with Catalog(f"sqlite:///{tmp_path}/own/catalog.db", settings) as catalog:
        catalog.create_namespace("shop")
        catalog.register("shop.d", tmp_path / place, "lance")
        before = files(tmp_path)
        catalog.drop("shop.d", purge=True)
        assert (files(tmp_path), "overlaps with the" in catalog.warnings[0]) == (before, True)
