"""Whom `icepin serve` answers, how much it takes, and which files it touches."""

import contextlib
import json
import os
import socket
import subprocess
import uuid

import pyarrow.parquet as pq
import pytest
import requests

import support
from support import table_writing
from support.indexing import Subject, files_under, local, numbered
from support.serving import ROWS, TABLE, TABLES, connect, eventually, metric, read_all, serve
from support.table_writing import field

ONE = f"{ROWS}?key.id=1"
TOKENS = {"ICEPIN_READ_TOKEN": "reader", "ICEPIN_WRITE_TOKEN": "writer"}
SCHEMA = {"type": "struct", "fields": [field(1, "id", "long")]}
WRITES = [
    ("POST", "/v1/namespaces"),
    ("DELETE", "/v1/namespaces/shop"),
    ("POST", "/v1/namespaces/shop/properties"),
    ("POST", "/v1/namespaces/shop/register"),
    ("POST", "/v1/tables/rename"),
    ("POST", TABLES),
    ("POST", TABLE),
    ("DELETE", f"{TABLE}?purgeRequested=true"),
    ("POST", f"{TABLE}/indexes"),
    ("POST", f"{TABLE}/register-index"),
    ("POST", f"{TABLE}/indexes/by_id"),
    ("DELETE", f"{TABLE}/indexes/by_id"),
]


@pytest.fixture
def subject(catalog):
    made = Subject.of(catalog, numbered(range(10)))
    made.create("by_id", "id")
    return made


@pytest.fixture
def writable(tmp_path):
    return "--writable", f"--warehouse={tmp_path}/warehouse"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_it_is_read_only_by_default(subject, catalog_uri, tmp_path):
    before = files_under(tmp_path / "warehouse")
    with serve(catalog_uri, env=TOKENS) as served:
        for method, path in WRITES:
            refusal = served.json(method, path, 403, headers=bearer("writer"))
            assert "--writable" in refusal["error"]["message"]
    assert files_under(tmp_path / "warehouse") == before


def test_tokens(subject, catalog_uri, writable, tmp_path):
    (tmp_path / "token").write_text("writer\n")
    options = *writable, "--write-token-file", tmp_path / "token", "--log-requests"
    with serve(catalog_uri, *options, env={"ICEPIN_READ_TOKEN": "reader"}) as served:
        served.json("GET", "/health")
        wrong = ["", "read", "readerr", "readerreader", "READER", "x" * 9000]
        for headers in ({}, {"Authorization": "Basic reader"}, *map(bearer, wrong)):
            for path in (ONE, "/metrics", "/v1/config", TABLE, "/nowhere"):
                answer = served.call("GET", path, headers=headers)
                assert (answer.status_code, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
        for method, path in WRITES:
            served.json(method, path, 401)
            served.json(method, path, 403, headers=bearer("reader"))
        for token in TOKENS.values():
            assert served.json("GET", ONE, headers=bearer(token) | {"Host": "lake.example"})["rows"]
            assert served.json("POST", ROWS, headers=bearer(token))["rows"]
        served.json("DELETE", TABLE, 204, headers=bearer("writer"))
        assert "reader" not in served.log()


@pytest.mark.parametrize(
    ("arguments", "env", "status", "words"),
    [
        # An address for documentation, which no machine could listen on.
        (["--listen=192.0.2.1:0"], {}, 2, "needs a token"),
        (["--listen=[2001:db8::1]:0"], {}, 2, "needs a token"),
        (["--listen=192.0.2.1:0"], TOKENS, 2, "--plain-http"),
        (["--listen=192.0.2.1:0", "--plain-http"], TOKENS, 2, "--warehouse or --allow"),
        (["--listen=8181"], {}, 2, "HOST:PORT"),
        ([], {"ICEPIN_READ_TOKEN": ""}, 1, "ICEPIN_READ_TOKEN"),
        ([], dict.fromkeys(TOKENS, "same"), 2, "must differ"),
        (["--read-token-file=empty"], {}, 1, "is empty"),
        (["--read-token-file=wide"], {}, 1, "not text"),
        (["--read-token-file=absent"], {}, 1, "absent"),
        (["--tls-key=empty"], {}, 2, "go together"),
        (["--tls-key=word", "--tls-certificate=word"], {}, 1, "PEM"),
        (["--writable"], {}, 2, "--warehouse"),
        (["--refresh=1"], {}, 2, "--writable"),
        (["--tables="], {}, 2, "--tables"),
        (["--follow=0"], {}, 2, "--follow"),
        (["--timeout=0"], {}, 2, "--timeout"),
        (["--follow=1e300"], {}, 2, "--follow"),
    ],
)
def test_it_does_not_start(catalog, catalog_uri, tmp_path, arguments, env, status, words):
    for name, content in {"empty": b"\n", "word": b"a", "wide": "long".encode("utf-16le")}.items():
        (tmp_path / name).write_bytes(content)
    if not any(each.startswith("--listen") for each in arguments):
        arguments = [*arguments, "--listen=127.0.0.1:0"]
    options = {"env": env, "status": status, "cwd": tmp_path, "timeout": 10}
    assert words in support.run("serve", "--catalog", catalog_uri, *arguments, **options).stderr


def test_a_web_page_cannot_drive_it(subject, catalog_uri, writable):
    hosts = ["lake.example", "localhost.example", "127.0.0.1.example", "localhost@a", "[::2]", "["]
    origins = ["http://lake.example", "null", "http://127.0.0.1:1", "http://localhost"]
    foreign = [{"Host": host} for host in hosts] + [{"Origin": origin} for origin in origins]
    foreign += [{"Sec-Fetch-Site": site} for site in ("cross-site", "same-site")]
    foreign += [{"Host": "lake.example", "Origin": "http://lake.example"}]
    with serve(catalog_uri, *writable) as served:
        for headers in foreign:
            for method, path in (("GET", ONE), ("GET", "/health"), ("DELETE", TABLE)):
                served.json(method, path, 403, headers=headers)
        own = [{"Host": host} for host in ("LocalHost:1", "[::1]:1", "127.0.0.2")]
        for headers in (*own, {"Origin": served.url}, {"Sec-Fetch-Site": "none"}):
            served.json("GET", ONE, headers=headers)


def test_tls(subject, catalog_uri, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lake"
    names = "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate
    subprocess.run([*making.split(), *names], check=True, capture_output=True)
    with serve(catalog_uri, "--tls-key", key, "--tls-certificate", certificate) as served:
        assert served.url.startswith("https://")
        assert served.json("GET", ONE, verify=certificate)["rows"]
        with pytest.raises(requests.ConnectionError):
            served.session.get(served.url.replace("https", "http") + ONE)


def test_limits_on_a_request(subject, catalog_uri):
    def message(status, **options):
        return served.json("POST", ROWS, status, **options)["error"]["message"]

    with serve(catalog_uri, "--max-body=2000", "--max-keys=3") as served:
        served.json("POST", ROWS, data="{}".ljust(2000))
        assert "--max-body" in message(413, data="{}".ljust(2001))
        assert "--max-body" in message(413, data=iter([b" " * 1500] * 2))
        assert "nests" in message(400, data='{"keys":' + "[" * 300)
        served.json("POST", ROWS, json={"keys": [{"note": "[" * 300}] * 3})
        assert "--max-keys" in message(413, json={"keys": [{"id": 1}] * 4})
        served.json("GET", f"{ROWS}?" + "&".join(f"key.c{n}=1" for n in range(65)), 400)
        assert served.call("GET", ONE + "0" * 100_000).status_code == 414
        with connect(served, f"POST {ROWS} HTTP/1.1\r\nContent-Length: {2**40}\r\n\r\n") as link:
            assert read_all(link).startswith(b"HTTP/1.1 413")


def test_a_body_without_end_is_refused_at_the_limit(subject, catalog_uri):
    start = f"POST {ROWS} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n100\r\n{' ' * 256}\r\n"
    with serve(catalog_uri, "--max-body=100", "--timeout=3600") as served:
        with connect(served, start) as link:
            head, _, body = read_all(link).partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 413")
        assert "--max-body" in json.loads(body)["error"]["message"]
        eventually(lambda: metric(served, "icepin_requests_total", route="queryRows", code="413"))


def test_the_limit_on_connections(catalog, catalog_uri):
    with serve(catalog_uri, "--max-connections=2") as served:
        with connect(served), connect(served):
            assert "--max-connections" in served.json("GET", "/health", 429)["error"]["message"]
        eventually(lambda: served.call("GET", "/health").ok)


def test_a_slow_client_is_cut_off(subject, catalog_uri):
    with serve(catalog_uri, "--timeout=1") as served, contextlib.ExitStack() as links:
        silent, headless, bodiless = (
            links.enter_context(connect(served, start))
            for start in (
                "",
                f"GET {ONE} HTTP/1.1\r\nHost: local",
                f"POST {ROWS} HTTP/1.1\r\nContent-Length: 9\r\n\r\n{{",
            )
        )
        assert read_all(silent) == b""
        for link in (headless, bodiless):
            assert json.loads(read_all(link).partition(b"\r\n\r\n")[2])["error"]["code"] == 408


def test_a_query_has_its_time(catalog, catalog_uri):
    Subject.of(catalog, numbered(range(1_000_000)))
    where = " OR ".join(f"note LIKE '%x{number}%'" for number in range(100))
    with serve(catalog_uri, "--timeout=0.3") as served:
        refusal = served.json("POST", ROWS, 408, json={"where": where})
        assert "--timeout" in refusal["error"]["message"]
        served.json("POST", ROWS, 413, json={"where": " OR ".join([where] * 10)})


def test_clients_that_do_not_read_hold_up_no_key(catalog, catalog_uri):
    rows = numbered(range(100_000))
    Subject.of(catalog, rows.rename_columns(["id", "n" * 1000])).create("by_id", "id")
    with serve(catalog_uri) as served:
        with contextlib.ExitStack() as links:
            for _ in range(64):
                link = links.enter_context(connect(served, f"POST {ROWS} HTTP/1.1\r\n\r\n"))
                assert link.recv(12, socket.MSG_WAITALL) == b"HTTP/1.1 200"
            served.json("POST", ROWS, 429, json={"limit": 1})
            assert served.json("GET", ONE)["rows"]
        eventually(lambda: served.call("POST", ROWS, json={"limit": 1}).ok)


def test_hidden_tables_are_like_missing_ones(subject, catalog, catalog_uri, writable):
    catalog.create_namespace("shops")
    for name in ("shop.thingz", "shops.things"):
        catalog.create_table(name, numbered([1]).schema)
    with serve(catalog_uri, *writable, "--tables=shop.things,shop.*y") as served:
        assert served.json("GET", "/v1/namespaces")["namespaces"] == [["shop"]]
        assert [each["name"] for each in served.json("GET", TABLES)["identifiers"]] == ["things"]
        assert served.json("GET", ONE)["rows"]
        for method, rest in (
            *(("GET", rest) for rest in ("", "/rows?key.id=1", "/indexes", "/indexes/by_id")),
            *(("POST", rest) for rest in ("/rows", "/indexes", "/metrics")),
            ("DELETE", ""),
        ):
            hidden, missing = (
                served.call(method, f"{TABLES}/{name}{rest}") for name in ("thingz", "thingy")
            )
            assert hidden.status_code == missing.status_code == 404
            assert hidden.text.replace("thingz", "thingy") == missing.text
            served.json(method, f"/v1/namespaces/shops/tables/things{rest}", 404)
        served.json("POST", TABLES, 403, json={"name": "other", "schema": SCHEMA})
    assert catalog.table_exists("shop.thingz")


def test_a_name_is_never_a_path(subject, catalog_uri, tmp_path, monkeypatch):
    pq.write_table(numbered([1]), tmp_path / "shop.parquet")
    monkeypatch.chdir(tmp_path)
    with serve(catalog_uri) as served:
        served.json("GET", f"{TABLES}/parquet/rows?key.id=1", 404)


class Outside:
    """A folder beside the warehouse, and a spelling of it that tries to pass for one inside."""

    def __init__(self, tmp_path, way):
        self.warehouse, self.folder = tmp_path / "warehouse", tmp_path / "warehouse2"
        self.folder.mkdir()
        (self.warehouse / "link").symlink_to(self.folder)
        self.spelling = {
            "sibling": f"{self.folder}",
            "uri": f"file://{self.folder}",
            "dots": f"{self.warehouse}/../warehouse2",
            "link": f"file://{self.warehouse}/link",
        }[way]

    def table(self, name, **place):
        return table_writing.Table(self.warehouse / name, *SCHEMA["fields"], **place)

    def move_out(self, recorded):
        """Moves a file out of the warehouse, and returns its new path."""
        path = local(recorded)
        path.rename(self.folder / path.name)
        return f"{self.spelling}/{path.name}"

    @contextlib.contextmanager
    def untouched(self):
        before = files_under(self.folder), self.folder.stat().st_mtime_ns
        yield
        assert (files_under(self.folder), self.folder.stat().st_mtime_ns) == before


@pytest.fixture(params=["sibling", "uri", "dots", "link"])
def outside(request, subject, tmp_path):
    return Outside(tmp_path, request.param)


def register(served, name, path):
    body = {"name": name, "metadata-location": str(path)}
    return served.call("POST", "/v1/namespaces/shop/register", json=body)


def test_locations_in_requests(outside, subject, catalog_uri, writable):
    table = table_writing.Table(outside.folder, *SCHEMA["fields"])
    there, new = outside.spelling, {"name": "new", "schema": SCHEMA}
    metadata_path = {"write.metadata.path": there}
    moved = {"action": "set-location", "location": there}
    changed = {"action": "set-properties", "updates": metadata_path}
    with outside.untouched(), serve(catalog_uri, *writable) as served:
        served.json("POST", TABLES, 403, json=new | {"location": f"{there}/new"})
        served.json("POST", TABLES, 403, json=new | {"properties": metadata_path})
        for update in (moved, changed):
            served.json("POST", TABLE, 403, json={"requirements": [], "updates": [update]})
        for name in (table.metadata_path.name, "absent.metadata.json"):
            path = f"{there}/metadata/{name}"
            assert register(served, "new", path).status_code == 403
            index = {"name": "new", "metadata-location": path}
            served.json("POST", f"{TABLE}/register-index", 403, json=index)
        namespace = {"namespace": ["far"], "properties": {"location": there}}
        served.call("POST", "/v1/namespaces", json=namespace)
        assert not served.call("POST", "/v1/namespaces/far/tables", json=new).ok
        for name in ("..", "../../warehouse2", str(outside.folder)):
            served.call("POST", TABLES, json=new | {"name": name})
            served.call("POST", f"{TABLE}/indexes", json={"name": name, "key-column-ids": [1]})
        assert served.json("GET", ONE)["rows"]


def test_locations_in_a_tables_metadata(outside, catalog_uri, writable):
    tables = {name: outside.table(name) for name in ("data", "deletes", "manifest", "list")}
    for name, table in tables.items():
        file = table.data([(1,), (2,)], name=f"{name}.parquet")
        deletes = table.position_deletes((file, [1]))
        if entry := {"data": file, "deletes": deletes}.get(name):
            entry["file_path"] = outside.move_out(entry["file_path"])
        table.commit(file, deletes)
    manifests = tables["manifest"].manifests
    tables["manifest"].commit(
        listed={"manifest_path": outside.move_out(manifests[0]["manifest_path"])}
    )
    snapshot = tables["list"].metadata["snapshots"][0]
    snapshot["manifest-list"] = outside.move_out(snapshot["manifest-list"])
    (outside.folder / "precious").write_text("precious")
    precious = f"{outside.spelling}/precious"
    statistics = {"snapshot-id": 1, "statistics-path": precious, "file-size-in-bytes": 8}
    tables["list"].save(
        metadata_log=[{"metadata-file": precious, "timestamp-ms": 1}],
        partition_statistics=[statistics],
    )
    with outside.untouched(), serve(catalog_uri, *writable) as served:
        for name, table in tables.items():
            assert register(served, name, table.metadata_path).ok
            served.json("GET", f"{TABLES}/{name}/rows?key.id=1", 403)
            served.json("POST", f"{TABLES}/{name}/rows", 403)
            served.call("DELETE", f"{TABLES}/{name}?purgeRequested=true")


def test_a_table_that_says_it_lies_outside(outside, catalog_uri, writable):
    table = outside.table("stray", location=outside.spelling)
    with outside.untouched(), serve(catalog_uri, *writable) as served:
        register(served, "stray", table.metadata_path)
        update = {"action": "set-properties", "updates": {"a": "b"}}
        index = {"name": "by_id", "key-column-ids": [1]}
        for rest, body in (("", {"requirements": [], "updates": [update]}), ("/indexes", index)):
            assert not served.call("POST", f"{TABLES}/stray{rest}", json=body).ok
        served.call("DELETE", f"{TABLES}/stray?purgeRequested=true")


def test_locations_in_an_indexs_metadata(outside, subject, catalog_uri, writable):
    path = local(subject.show("by_id")["metadata-location"])
    metadata = json.loads(path.read_text())
    (snapshot,) = metadata["snapshots"]
    snapshot["tracking-file"] = outside.move_out(snapshot["tracking-file"])
    metadata |= {"location": outside.spelling, "uuid": str(uuid.uuid4())}
    metadata["icepin-retired"] = [{"timestamp-ms": 1, "files": [snapshot["tracking-file"]]}]
    with outside.untouched(), serve(catalog_uri, *writable, "--refresh=3600") as served:
        update = {"action": "add-snapshot", "snapshot": snapshot | {"snapshot-id": 5}}
        commit = {"requirements": [], "updates": [update]}
        assert not served.call("POST", f"{TABLE}/indexes/by_id", json=commit).ok
        forged = path.with_name(f"9{path.name}")
        forged.write_text(json.dumps(metadata))
        index = {"name": "forged", "metadata-location": str(forged)}
        served.json("POST", f"{TABLE}/register-index", json=index)
        assert not served.call("GET", f"{ONE}&index=forged").ok
        served.call("POST", f"{TABLE}/indexes/forged", json={"requirements": [], "updates": []})
        served.call("DELETE", f"{TABLE}/indexes/forged")
        served.call("DELETE", f"{TABLE}?purgeRequested=true")


def test_a_link_that_leads_in_is_not_purged(subject, catalog_uri, writable, tmp_path):
    outside = Outside(tmp_path, "sibling")
    table = outside.table("linked")
    file = table.data([(1,)])
    link = outside.folder / "link.parquet"
    link.symlink_to(file["file_path"])
    table.commit(file | {"file_path": str(link)})
    with serve(catalog_uri, *writable) as served:
        assert register(served, "linked", table.metadata_path).ok
        served.call("DELETE", f"{TABLES}/linked?purgeRequested=true")
    assert os.path.lexists(link)


def test_allow_and_a_warehouse_that_is_a_link(subject, catalog_uri, tmp_path):
    (tmp_path / "alias").symlink_to(tmp_path / "warehouse")
    other = f"--warehouse={tmp_path}/other"
    for options, status in (
        ([other], 403),
        ([other, f"--allow={tmp_path}/warehouse/"], 200),
        ([f"--warehouse={tmp_path}/alias"], 200),
    ):
        with serve(catalog_uri, *options) as served:
            served.json("GET", ONE, status)
