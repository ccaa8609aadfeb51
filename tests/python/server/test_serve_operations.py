"""Running `icepin serve`: its stop, its metrics, its log, and the description of its routes."""

import concurrent.futures
import json
import re
import socket

import jsonschema
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

import support
from support.indexing import Subject, numbered
from support.serving import ROWS, TABLE, connect, eventually, metric, read_all, serve

SPECIFICATION = yaml.safe_load((support.ROOT / "docs/openapi.yaml").read_text())
OPERATIONS = {
    operation["operationId"]: (method.upper(), path, operation)
    for path, methods in SPECIFICATION["paths"].items()
    for method, operation in methods.items()
    if method != "parameters"
}


@pytest.fixture
def subject(catalog):
    return Subject.of(catalog, numbered(range(1000)))


def is_refusing(served):
    try:
        connect(served).close()
    except ConnectionError:
        return True
    return False


def test_sigterm_lets_requests_end(catalog, catalog_uri):
    name = "n" * 1000
    Subject.of(catalog, numbered(range(30_000)).rename_columns(["id", name]))
    body = b'{"keys": [{"id": 1}]}'
    start = f"POST {ROWS} HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    with serve(catalog_uri) as served, connect(served) as idle, connect(served, start) as sending:
        go_on = b"HTTP/1.1 100 Continue\r\n\r\n"
        assert sending.recv(len(go_on), socket.MSG_WAITALL) == go_on
        reading = served.call("POST", ROWS, stream=True)
        served.process.terminate()
        eventually(lambda: is_refusing(served))
        sending.sendall(body)
        answer = json.loads(read_all(sending).partition(b"\r\n\r\n")[2])
        assert answer["rows"] == [{"id": "1", name: "note 1"}]
        assert len(reading.json()["rows"]) == 30_000
        assert read_all(idle) == b""
        assert served.process.wait() == 0


def test_a_stalled_client_does_not_keep_it_from_stopping(catalog, catalog_uri):
    Subject.of(catalog, numbered(range(50_000)).rename_columns(["id", "n" * 1000]))
    with serve(catalog_uri, "--timeout=1") as served:
        stalled = connect(served, f"POST {ROWS} HTTP/1.1\r\n\r\n")
        stalled.recv(1)
    with stalled:
        assert not read_all(stalled).endswith(b"\r\n0\r\n\r\n")


def test_a_port_that_is_taken(catalog, catalog_uri):
    with serve(catalog_uri) as served:
        listen = f"--listen={served.url.removeprefix('http://')}"
        assert "in use" in support.run("serve", "--catalog", catalog_uri, listen, status=1).stderr


def test_metrics(subject, catalog_uri):
    with serve(catalog_uri) as served:
        for path in (*[f"{ROWS}?key.id=1"] * 3, ROWS, '/no"where'):
            served.call("GET", path)
        counts = {("getRows", "200"): 3, ("getRows", "400"): 1, ("none", "404"): 1}
        for (route, code), count in counts.items():
            assert metric(served, "icepin_requests_total", route=route, code=code) == count
        assert metric(served, "icepin_connections") == metric(served, "icepin_tables_followed") == 1
        assert metric(served, "process_resident_memory_bytes") > 1e6
        text = served.call("GET", "/metrics").text
    families = {family.name: family for family in text_string_to_metric_families(text)}
    manual = "".join((support.ROOT / f"docs/{it}.md").read_text() for it in ("serve", "planning"))
    for family in families.values():
        assert family.type != "unknown"
        assert f"`{family.name}{'_total' if family.type == 'counter' else ''}`" in manual
    series = [line.rpartition(" ")[0] for line in text.splitlines()]
    assert len(series) == len(set(series))
    samples = families["icepin_request_seconds"].samples
    *buckets, total, count = (each for each in samples if each.labels["route"] == "getRows")
    for column in [float(each.labels["le"]) for each in buckets], [each.value for each in buckets]:
        assert column == sorted(column)
    assert (buckets[-1].labels["le"], buckets[-1].value, count.value) == ("+Inf", 4, 4)
    assert total.value > 0


@pytest.mark.parametrize("is_asked_for", [False, True])
def test_the_log(subject, catalog_uri, is_asked_for):
    def ask(target):
        with connect(served, f"GET {target} HTTP/1.1\r\nConnection: close\r\n\r\n") as link:
            read_all(link)

    with serve(catalog_uri, *["--log-requests"][:is_asked_for]) as served:
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            list(pool.map(ask, [f"{ROWS}?key.note=private"] * 40 + ["/\x1b[2J"]))
        served.process.terminate()
        served.process.wait()
        lines = served.log().splitlines()[1:]
    form = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ (.*) \d+\.\d{3} ms"
    wanted = [r"GET /\u001b[2J 404"] + [f"GET {ROWS} 200"] * 40
    assert sorted(re.fullmatch(form, line)[1] for line in lines) == wanted * is_asked_for


def check(instance, described, media_type):
    """`described` is a request's body or a response."""
    if "$ref" in described:
        described = SPECIFICATION["components"]["responses"][described["$ref"].split("/")[-1]]
    schema = described["content"][media_type]["schema"]
    jsonschema.validate(instance, schema | {"components": SPECIFICATION["components"]})


def test_openapi_lists_our_routes(catalog, catalog_uri):
    with serve(catalog_uri) as served:
        endpoints = served.json("GET", "/v1/config")["endpoints"]
    ours = {each.replace("/{prefix}", "") for each in endpoints if re.search("index|rows", each)}
    described = {f"{method} {path}" for method, path, _ in OPERATIONS.values()}
    assert described == ours | {"GET /health", "GET /metrics"}


def test_openapi_describes_the_answers(subject, catalog_uri, tmp_path):
    called = set()

    def call(name, status=200, body=None, query=None, index="by_id"):
        method, path, operation = OPERATIONS[name]
        if body:
            check(body, operation["requestBody"], "application/json")
        path = path.format(namespace="shop", table="things", index=index)
        answer = served.call(method, path, json=body, params=query)
        assert answer.status_code == status, answer.text
        assert metric(served, "icepin_requests_total", route=name, code=str(status))
        called.add(name)
        described = operation["responses"][str(status) if answer.ok else "default"]
        if not answer.content:
            assert described.keys() == {"description"}
            return None
        media_type = answer.headers["Content-Type"].split(";")[0]
        content = answer.json() if media_type == "application/json" else answer.text
        check(content, described, media_type)
        return content

    with serve(catalog_uri, "--writable", f"--warehouse={tmp_path}/warehouse") as served:
        call("getHealth")
        call("getMetrics")
        call("getRows", query={"key.id": 1, "columns": "note"})
        call("getRows", 400)
        query = {"keys": [{"id": "1"}], "where": "id > 0", "columns": ["id"], "limit": 1}
        call("queryRows", body=query)
        definition = {"name": "by_id", "key-column-ids": [1], "included-column-ids": [2]}
        call("createIndex", body=definition | {"type": "SCALAR", "properties": {"a": "b"}})
        call("createIndex", 409, definition)
        subject.index("refresh")
        subject.table.append(numbered([-1]))
        subject.index("refresh")
        loaded = call("loadIndex")
        (layer,) = loaded["metadata"]["icepin-layers"]
        snapshot = subject.table.current_snapshot().snapshot_id
        requirements = [
            {"type": "assert-index-uuid", "uuid": loaded["metadata"]["uuid"]},
            {"type": "assert-table-snapshot-id", "snapshot-id": snapshot},
            {"type": "assert-metadata-location", "metadata-location": loaded["metadata-location"]},
        ]
        updates = [
            {"action": "remove-layers", "layer-ids": [layer["layer-id"]]},
            {"action": "set-properties", "updates": {"c": "d"}},
            {"action": "remove-properties", "removals": ["a"]},
        ]
        for status in (200, 409):
            call("updateIndex", status, {"requirements": requirements, "updates": updates})
        (listed,) = call("listIndexes")["indexes"]
        call("registerIndex", 409, {name: listed[name] for name in ("name", "metadata-location")})
        call("indexExists", 204)
        call("indexExists", 404, index="nope")
        call("dropIndex", 409, query={"metadata-location": loaded["metadata-location"]})
        call("dropIndex", 204)
        assert served.json("GET", f"{TABLE}/indexes")["indexes"] == []
    assert called == OPERATIONS.keys()
