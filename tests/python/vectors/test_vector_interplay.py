"""VECTOR indexes on unusual data, and where they meet other features."""

import numpy as np
import pyarrow as pa
import pytest

import icepin
from support.embeddings import NAME, SCHEMA, Topics, distances, recall, rows_of, table_of
from support.managed_mock import Objects, backed_by
from support.storage_steps import forget_aws
from support.table_writing import Table, field

pytestmark = pytest.mark.filterwarnings("error", "ignore:no index of")


def index(table, metric="l2"):
    table.create_index("it", "embedding", type="vector", metric=metric)
    return table


def add(table, vectors, first_id=0):
    table.append(rows_of(vectors, range(first_id, first_id + len(vectors))))
    return table.refresh_index("it").outcome


def half_alike(topics, count):
    """As when each empty text has the same embedding."""
    vectors = topics.draw(count)
    vectors[topics.rng.random(count) < 0.6] = 1
    return vectors


def test_the_product_finds_rows_that_are_longer_than_the_sample(catalog):
    topics = Topics(1)
    vectors = np.vstack([topics.draw(30_000), 3 * topics.draw(100)])
    table = index(table_of(catalog, vectors[:30_000]), "dot")
    assert add(table, vectors[30_000:], 30_000) == "layered"
    assert recall(table, "dot", topics.draw(300), vectors) >= 0.95
    table.verify_index("it")
    assert add(table, 3 * topics.draw(3000)) == "rebuilt"


def test_repeated_rows_do_not_cost_the_others_their_recall(catalog):
    topics = Topics(1)
    table = index(table_of(catalog, vectors := half_alike(topics, 40_000)))
    assert recall(table, "l2", topics.draw(500), vectors) >= 0.95


def test_repeated_rows_are_no_drift(catalog):
    topics = Topics(1)
    table = index(table_of(catalog, half_alike(topics, 10_000)))
    assert "rebuilt" not in [add(table, half_alike(topics, 4000)) for _ in range(2)]


@pytest.mark.parametrize("nulls", [0, 50_000])
def test_slow_growth_shows_without_sequence_numbers(catalog, nulls):
    topics, iceberg = (
        Topics(1),
        catalog.create_table(NAME, SCHEMA, properties={"format-version": "1"}),
    )
    iceberg.append(rows_of([*topics.draw(2000), *[None] * nulls]))
    table, outcomes = index(icepin.open(NAME, catalog=catalog.properties["uri"])), []
    for _ in range(8):
        iceberg.append(rows_of(topics.draw(1500)))
        table.refresh()
        outcomes.append(table.refresh_index("it").outcome)
    assert outcomes.count("rebuilt") == 1


def page_fields(kind):
    lists = {"type": "list", "element-id": 4, "element": kind, "element-required": False}
    struct = {"type": "struct", "fields": [field(3, "embedding", lists)]}
    return field(1, "id", "long"), field(2, "page", struct)


def write_pages(made, ids, vectors, kind):
    def named(name, type_, id_):
        return pa.field(name, type_, metadata={"PARQUET:field_id": str(id_)})

    page = pa.struct([named("embedding", pa.list_(named("element", kind, 4)), 3)])
    schema = pa.schema([named("id", pa.int64(), 1), named("page", page, 2)])
    pages = [None if it is None else {"embedding": it} for it in vectors]
    return made.data(pa.table([ids, pages], schema=schema), options={"row_group_size": 700})


def test_a_file_that_is_listed_twice_adds_no_recall(tmp_path):
    made, topics = Table(tmp_path / "pages", *page_fields("float")), Topics(1)
    once, twice = (write_pages(made, range(300), topics.draw(300), pa.float32()) for _ in range(2))
    made.commit(once, twice, dict(twice))
    table = icepin.open(made.metadata_path)
    table.create_index("it", "page.embedding", type="vector")
    assert 0.95 <= table.verify_index("it").recall <= 1


def test_deletes_of_every_kind_and_a_column_that_changes(tmp_path):
    def data(ids, kind):
        live.update(id_ for id_ in ids if id_ % 10)
        return write_pages(made, ids, [vectors[id_] if id_ % 10 else None for id_ in ids], kind)

    def check(**choice):
        table, ids = icepin.open(made.metadata_path, **choice), np.array(sorted(live))
        for where, passing in ((None, ids), ("id >= 4500", ids[ids >= 4500])):
            options = {"near": queries, "where": where, "columns": "id", "index": "it"}
            found = table.search("page.embedding", **options).to_arrow()["id"].to_numpy()
            nearest = passing[np.argsort(distances("l2", queries, vectors[passing]))[:, :10]]
            assert np.isin(found, passing).all()
            hits = [len({*a} & {*b}) for a, b in zip(found.reshape(-1, 10), nearest, strict=True)]
            assert np.mean(hits) > 9

    def check_and_refresh():
        check()
        icepin.open(made.metadata_path).refresh_index("it")
        check()
        icepin.open(made.metadata_path).verify_index("it")

    vectors, queries = np.split(Topics(1).draw(8050), [8000])
    made, live = Table(tmp_path / "pages", field(1, "id", "long"), version=3), set()
    made.commit(made.data([(-1,)]))
    made.evolve(*page_fields("float"))
    first = made.commit(floats := data(range(5000), pa.float32()))
    at_first = set(live)
    icepin.open(made.metadata_path).create_index("it", "page.embedding", type="vector", metric="l2")
    made.commit(made.vector(floats, range(2000)))
    live -= {*range(2000)}
    check_and_refresh()
    made.evolve(*page_fields("double"))
    made.commit(data(range(5000, 8000), pa.float64()))
    check_and_refresh()
    made.commit(made.equality_deletes(made.fields[:1], [(it,) for it in range(0, 8000, 3)]))
    live -= {*range(0, 8000, 3)}
    check_and_refresh()
    live = at_first
    check(snapshot_id=first)
    made.save(current_snapshot_id=first)
    check_and_refresh()


@pytest.mark.parametrize("metric", ["l2", "dot"])
def test_an_index_on_object_storage_answers_as_a_local_one(catalog, monkeypatch, tmp_path, metric):
    forget_aws(monkeypatch, tmp_path)
    topics = Topics(1)
    local, queries = index(table_of(catalog, topics.draw(8000)), metric), topics.draw(20)
    with backed_by(Objects()) as store:
        elsewhere = f"sqlite:///{tmp_path}/other.db"
        other = icepin.Catalog(elsewhere, properties=store.settings | {"warehouse": "s3://lake"})
        other.create_namespace("shop")
        remote = index(other.create_table(NAME, local.scan().to_arrow()), metric)
        more = 3 * topics.draw(30)
        assert [add(it, more, 8000) for it in (local, remote)] == ["layered"] * 2
        cold = icepin.open(NAME, catalog=elsewhere, properties=store.settings)
        for where in (None, "lot < 100"):
            options = {"near": queries, "where": where, "columns": "id", "index": "it"}
            found, expected = (it.search("embedding", **options).to_arrow() for it in (cold, local))
            assert found == expected
