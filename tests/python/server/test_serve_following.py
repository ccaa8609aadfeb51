"""How fresh the rows of `icepin serve` are, with a catalog that answers, fails or hangs."""

import json
import threading
from datetime import timedelta

import pytest

import icepin
from support import http_mock
from support.http_mock import STALL, Answer
from support.indexing import Subject, local, numbered
from support.serving import ROWS, TABLE, TABLES, eventually, metric, serve

ONE = f"{ROWS}?key.id=1"
OTHER = f"{TABLES}/other"
NEVER = "--follow=3600"


def loaded(table):
    metadata = local(table.metadata_location).read_bytes()
    return Answer(
        body=b'{"metadata-location":"%s","metadata":%s}'
        % (table.metadata_location.encode(), metadata)
    )


def failure(code):
    return Answer(code, {"error": {"message": "no", "type": "Failure", "code": code}})


@pytest.fixture
def subject(catalog):
    made = Subject.of(catalog, numbered([1]), numbered([2]))
    made.create("by_id", "id")
    return made


@pytest.fixture
def other(catalog):
    made = catalog.create_table("shop.other", numbered([1]).schema)
    made.append(numbered([1]))
    return made


@pytest.fixture
def upstream(subject, other):
    """A REST catalog of the two tables."""
    with http_mock.serving() as mock:
        mock.on("GET /v1/config", Answer(body={"defaults": {}, "overrides": {}}))
        mock.on(f"GET {TABLE}", lambda _: loaded(subject.table))
        mock.on(f"GET {OTHER}", lambda _: loaded(other))
        yield mock


@pytest.fixture
def writable(tmp_path):
    return "--writable", f"--allow={tmp_path}/warehouse"


def move_to(snapshot):
    update = {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch"}
    return {"requirements": [], "updates": [update | {"snapshot-id": snapshot.snapshot_id}]}


def answers(served, key, rows=ROWS, status=200):
    return [
        served.json("GET", f"{rows}?key.id={key}", status).get("rows"),
        served.json("POST", rows, status, json={"keys": [{"id": key}]}).get("rows"),
    ]


def test_a_commit_is_seen_once_it_is_acknowledged(subject, catalog_uri, writable):
    snapshots = subject.table.snapshots()
    for follow in (NEVER, "--follow=0.001"):
        with serve(catalog_uri, *writable, follow) as served:
            for turn in range(12):
                served.json("POST", TABLE, json=move_to(snapshots[turn % 2]))
                assert answers(served, 2) == [[{"id": "2", "note": "note 2"}] * (turn % 2)] * 2


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_state_whose_files_have_expired_is_replaced_at_once(subject, catalog_uri, method):
    table = icepin.open(subject.table)
    query = (f"{ROWS}?key.id=2", {}) if method == "GET" else (ROWS, {"json": {"where": "id = 2"}})
    with serve(catalog_uri, NEVER) as served:
        served.json("POST", ROWS, json={"keys": []})
        table.compact()
        assert table.expire(older_than=timedelta(0)).data_files_deleted == 2
        assert served.json(method, query[0], **query[1])["rows"] == [{"id": "2", "note": "note 2"}]


def test_so_are_changes_of_names_and_indexes(subject, other, catalog, catalog_uri, writable):
    def rename(*names):
        source, destination = ({"namespace": ["shop"], "name": name} for name in names)
        served.json(
            "POST", "/v1/tables/rename", 204, json={"source": source, "destination": destination}
        )

    with serve(catalog_uri, *writable, NEVER) as served:
        served.json("GET", f"{ONE}&index=by_id")
        served.json("DELETE", f"{TABLE}/indexes/by_id", 204)
        assert not served.call("GET", f"{ONE}&index=by_id").ok
        assert answers(served, 2, f"{OTHER}/rows") == [[], []]
        catalog.drop_table("shop.other")
        rename("things", "other")
        answers(served, 2, status=404)
        assert all(answers(served, 2, f"{OTHER}/rows"))
        catalog.drop_table("shop.other")
        body = {"name": "other", "metadata-location": other.metadata_location}
        served.json("POST", "/v1/namespaces/shop/register", json=body)
        assert answers(served, 2, f"{OTHER}/rows") == [[], []]


def test_a_commit_of_unknown_outcome_is_seen(subject, upstream, writable):
    def commit(_):
        subject.table.delete("id = 2")
        return failure(500)

    upstream.on(f"POST {TABLE}", commit)
    with serve(upstream.url, *writable, NEVER) as served:
        assert all(answers(served, 2))
        served.json("POST", TABLE, 500, json=move_to(subject.table.snapshots()[0]))
        assert answers(served, 2) == [[], []]


def test_rows_from_before_a_commit_are_never_served(subject, upstream, writable):
    def commit(_):
        upstream.on(f"GET {TABLE}", Answer(body=b"damaged"))
        return loaded(subject.table)

    upstream.on(f"POST {TABLE}", commit)
    with serve(upstream.url, *writable, NEVER) as served:
        assert all(answers(served, 2))
        served.json("POST", TABLE, json=move_to(subject.table.snapshots()[0]))
        answers(served, 2, status=503)


def test_a_look_that_hangs_delays_no_table_and_no_commit(subject, other, upstream, writable):
    before, released = loaded(subject.table), threading.Event()
    with serve(upstream.url, *writable, "--follow=0.01") as served:
        assert all(answers(served, 2))
        assert answers(served, 2, f"{OTHER}/rows") == [[], []]
        upstream.on(
            f"GET {TABLE}", lambda _: released.wait(60) and before, lambda _: loaded(subject.table)
        )
        eventually(lambda: len(upstream.scripts[f"GET {TABLE}"]) == 1)
        other.append(numbered([2]))
        eventually(lambda: all(answers(served, 2, f"{OTHER}/rows")))
        subject.table.delete("id = 2")
        upstream.on(f"POST {TABLE}", loaded(subject.table))
        served.json("POST", TABLE, json=move_to(subject.table.current_snapshot()))
        assert answers(served, 2) == [[], []]
        looks = len(upstream.asked(f"GET {TABLE}"))
        released.set()
        eventually(
            lambda: any(answers(served, 2)) or len(upstream.asked(f"GET {TABLE}")) > looks + 2
        )
        assert answers(served, 2) == [[], []]


@pytest.mark.parametrize("trouble", [Answer(body=b"damaged"), STALL], ids=["fails", "hangs"])
def test_a_table_that_cannot_be_followed(subject, upstream, trouble):
    with serve(upstream.url, "--follow=0.02", "--max-stale=1") as served:
        assert all(answers(served, 1) + answers(served, 1, f"{OTHER}/rows"))
        assert served.json("GET", "/health") == {"status": "ok"}
        upstream.on(f"GET {TABLE}", trouble)
        eventually(lambda: not served.call("GET", ONE).ok)
        answers(served, 1, status=503)
        assert "--max-stale" in served.json("GET", ONE, 503)["error"]["message"]
        assert served.json("GET", "/health", 503) == {"status": "stale", "stale-tables": 1}
        assert metric(served, "icepin_tables_stale") == 1
        assert all(answers(served, 1, f"{OTHER}/rows"))
        upstream.on(f"GET {TABLE}", loaded(subject.table))
        upstream.ending.set()
        eventually(lambda: served.call("GET", "/health").ok)
        assert all(answers(served, 1))


def test_a_long_interval_makes_no_table_stale(subject, catalog_uri):
    with serve(catalog_uri, NEVER, "--max-stale=0.001") as served:
        for _ in range(10):
            assert all(answers(served, 1))


def test_a_table_that_hangs_on_opening(upstream):
    upstream.on(f"GET {TABLE}", STALL)
    with serve(upstream.url, "--timeout=0.5") as served:
        assert "--timeout" in served.json("GET", ONE, 503)["error"]["message"]
        upstream.ending.set()


def test_a_table_that_is_now_forbidden_has_no_grace(upstream):
    with serve(upstream.url, "--follow=0.02", "--max-stale=3600") as served:
        served.json("GET", ONE)
        upstream.on(f"GET {TABLE}", failure(403))
        eventually(lambda: served.call("GET", ONE).status_code == 403)


def test_a_refresh_that_hangs_delays_no_other(subject, upstream, writable):
    names = [{"namespace": ["shop"], "name": name} for name in ("other", "things")]
    upstream.on(
        "GET /v1/namespaces",
        lambda asked: Answer(body={"namespaces": [] if "parent" in asked.query else [["shop"]]}),
    )
    upstream.on(f"GET {TABLES}", Answer(body={"identifiers": names}))
    upstream.on(f"GET {OTHER}", STALL)
    subject.index("drop", "by_id")
    subject.by_path().create("by_note", "note")
    subject.table.append(numbered([3]))
    with serve(upstream.url, *writable, "--refresh=0.02") as served:
        eventually(lambda: metric(served, "icepin_index_refreshes_total"))
        eventually(lambda: len(upstream.asked(f"GET {TABLES}")) > 3)
        assert len(upstream.asked(f"GET {OTHER}")) == 1
        upstream.ending.set()


@pytest.mark.parametrize(("kind", "key"), [("kms", {"s3.sse.key": "k"}), ("custom", {})])
def test_clients_get_the_settings_that_protect_files(subject, upstream, kind, key):
    safeguards = {"s3.delete-enabled": "false", "s3.sse.type": kind}
    config = safeguards | {"s3.sse.key": "k", "s3.access-key-id": "a", "s3.secret-access-key": "b"}
    upstream.on(
        f"GET {TABLE}", Answer(body=json.loads(loaded(subject.table).body) | {"config": config})
    )
    with serve(upstream.url, "--config=token=own", "--no-scan-planning") as served:
        assert served.json("GET", TABLE)["config"] == safeguards | key


def test_clients_get_those_of_the_whole_catalog(upstream):
    defaults = {"s3.delete.tags.why": "old", "s3.secret-access-key": "b", "s3.sse.key": "k"}
    overrides = {"s3.delete-enabled": "false", "s3.sse.type": "custom"}
    upstream.on("GET /v1/config", Answer(body={"defaults": defaults, "overrides": overrides}))
    with serve(upstream.url, "--config=token=own", "--no-scan-planning") as served:
        assert served.json("GET", "/v1/config")["defaults"] == overrides | {
            "s3.delete.tags.why": "old"
        }


def restricted(table):
    restrictions = {"read-restrictions": {"required-row-filter": False}}
    return Answer(body=json.loads(loaded(table).body) | restrictions)


def test_a_table_that_is_now_restricted_has_no_grace(subject, upstream):
    with serve(upstream.url, "--follow=0.02", "--max-stale=3600") as served:
        served.json("GET", ONE)
        upstream.on(f"GET {TABLE}", restricted(subject.table))
        eventually(lambda: not served.call("GET", ONE).ok)
        answers(served, 1, status=406)


def test_a_restricted_table_can_be_hidden(other, upstream, writable):
    upstream.on(
        "GET /v1/namespaces",
        lambda asked: Answer(body={"namespaces": [] if "parent" in asked.query else [["shop"]]}),
    )
    upstream.on(
        f"GET {TABLES}", Answer(body={"identifiers": [{"namespace": ["shop"], "name": "other"}]})
    )
    upstream.on("GET /v1/namespaces/shop", Answer(body={"namespace": ["shop"], "properties": {}}))
    upstream.on(f"GET {OTHER}", restricted(other))
    upstream.on("POST /v1/namespaces/shop/register", loaded(other))
    with serve(upstream.url, *writable, "--tables=shop.t*") as served:
        body = {"name": "taken", "metadata-location": other.metadata_location}
        served.json("POST", "/v1/namespaces/shop/register", 403, json=body)
