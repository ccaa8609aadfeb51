"""What `icepin serve` sends on to the REST catalog behind it, and what it gives back."""

import gzip
import json

import pytest
from pyiceberg.catalog.rest import RestCatalog

import support
from support import http_mock
from support.http_mock import HANG_UP, STALL, Answer
from support.rest_mock import TABLE as LOADED
from support.serving import TABLE, TABLES, connect, metric, read_all, serve
from support.upstream import ALICE, BOB, OWN, bearer, refusal, token_of

SHOP = "/v1/namespaces/shop"
AS_ALICE = {"headers": bearer(ALICE)}
THINGS = {"namespace": ["shop"], "name": "things"}
SECRET = {"namespace": ["shop"], "name": "secret"}
COMMIT = {"requirements": [], "updates": []}
READS = [
    ("GET", "/v1/namespaces"),
    ("GET", SHOP),
    ("GET", TABLES),
    ("GET", f"{TABLE}/credentials"),
    ("POST", f"{TABLE}/metrics"),
    ("GET", f"{SHOP}/views"),
    ("GET", f"{SHOP}/views/things"),
    ("GET", f"{SHOP}/functions/things"),
    ("POST", "/v1/oauth/tokens"),
    ("GET", "/v1/of/a/later/version"),
]
WRITES = [
    ("POST", "/v1/namespaces"),
    ("DELETE", SHOP),
    ("POST", f"{SHOP}/properties"),
    ("POST", TABLES),
    ("POST", f"{SHOP}/register"),
    ("POST", TABLE),
    ("DELETE", TABLE),
    ("POST", f"{TABLE}/unregister"),
    ("POST", "/v1/tables/rename"),
    ("POST", "/v1/transactions/commit"),
    ("POST", "/v1/a/b/transactions/commit"),
    ("POST", f"{SHOP}/views"),
    ("POST", f"{SHOP}/views/metrics"),
    ("DELETE", f"{SHOP}/views/things"),
    ("POST", "/v1/views/rename"),
    ("POST", f"{SHOP}/register-view"),
    ("POST", "/v1/of/a/later/version"),
    ("PUT", "/v1/of/a/later/version"),
]


def raw_status(served, target, method="GET"):
    """Sends a target that `requests` would tidy up."""
    head = f"Host: localhost\r\nAuthorization: Bearer {ALICE}\r\nConnection: close\r\n\r\n"
    with connect(served, f"{method} {target} HTTP/1.1\r\n{head}") as link:
        return int(read_all(link).split()[1])


def asked_besides_config(mock):
    return [it for it in mock.requests if it.path != "/v1/config"]


@pytest.mark.filterwarnings("ignore:.*OAuth2 server URI:DeprecationWarning")
def test_pyiceberg_signs_in_and_stays_with_the_server(behind):
    overrides = {"uri": behind.url, "prefix": "in/lake", "namespace-separator": "%2E"}
    behind.on("GET /v1/config", Answer(body={"defaults": {}, "overrides": overrides}))
    behind.on("POST /v1/oauth/tokens", Answer(body={"access_token": ALICE, "token_type": "bearer"}))
    behind.on("GET /v1/in/lake/namespaces/shop.eu/tables/orders", Answer(body=LOADED))
    settings = {"credential": "alice:her-password", "warehouse": "lake", "header.Realm": "north"}
    with serve(behind.url, "--log-requests") as served:
        with RestCatalog("front", uri=served.url, **settings) as client:
            table = client.load_table("shop.eu.orders")
        assert table.metadata_location == LOADED["metadata-location"]
        assert metric(served, "icepin_requests_total", route="forwardLoadTable", code="200") == 1
        assert ALICE not in served.log()
        assert "her-password" not in served.log()
    assert behind.asked("POST /v1/oauth/tokens")[0].form["client_secret"] == "her-password"
    assert behind.asked("GET /v1/config")[-1].query == {"warehouse": "lake"}
    headers = behind.requests[-1].headers
    assert (token_of(behind.requests[-1]), headers["Realm"]) == (ALICE, "north")
    assert headers["X-Iceberg-Access-Delegation"] == "vended-credentials"


@pytest.mark.parametrize(("listed", "count"), [(None, 14), (["GET /v1/{prefix}/namespaces"], 1)])
def test_the_settings_keep_the_upstreams_endpoints_and_gain_the_servers(behind, listed, count):
    config = {"defaults": {"a": "b"}, "overrides": {}, "endpoints": listed, "later": 1}
    behind.on("GET /v1/config", Answer(body=config))
    with serve(behind.url, "--warehouse=lake", "--index-root=/indexes") as served:
        answer = served.json("GET", "/v1/config", **AS_ALICE)
    assert behind.asked("GET /v1/config")[-1].query == {"warehouse": "lake"}
    assert (answer["defaults"]["a"], answer["defaults"]["icepin.index-root"]) == ("b", "/indexes")
    assert answer["later"] == 1
    ours = [it for it in answer["endpoints"] if "/rows" in it or "/plan" in it or "/tasks" in it]
    assert "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/rows" in ours
    assert len(answer["endpoints"]) - len(ours) == count


def test_requests_and_answers_pass_unchanged(behind):
    body = b' {"spaced":  true} '
    with serve(behind.url, "--writable") as served:
        for method, path in READS + WRITES:
            sent = body if method in ("POST", "PUT") else b""
            behind.on(f"{method} {path}", Answer(409, body, {"Retry-After": "7"}))
            headers = bearer(ALICE) | {"Idempotency-Key": "once"}
            answer = served.call(method, f"{path}?pageToken=a%2Fb", data=sent, headers=headers)
            assert (answer.status_code, answer.content) == (409, body), path
            assert answer.headers["Retry-After"] == "7"
            (got,) = behind.asked(f"{method} {path}")
            assert (got.body, got.query) == (sent, {"pageToken": "a/b"})
            assert (token_of(got), got.headers["Idempotency-Key"]) == (ALICE, "once")


def test_failures_come_back_after_one_attempt(behind):
    with serve(behind.url) as served:
        stranger = served.call("GET", TABLE)
        assert (stranger.status_code, stranger.json()) == (401, refusal(401).body)
        assert stranger.headers["WWW-Authenticate"] == 'Bearer realm="upstream"'
        for code in (404, 419, 429, 503):
            behind.on(f"GET {TABLE}", refusal(code))
            assert served.json("GET", TABLE, code, **AS_ALICE) == refusal(code).body
        assert len(behind.asked(f"GET {TABLE}")) == 5
        behind.on(f"HEAD {TABLE}", Answer(204))
        served.json("HEAD", TABLE, 204, **AS_ALICE)


def test_a_compressed_answer_arrives(behind):
    packed = gzip.compress(json.dumps({"namespaces": []}).encode())
    behind.on("GET /v1/namespaces", Answer(200, packed, {"Content-Encoding": "gzip"}))
    with serve(behind.url) as served:
        assert served.json("GET", "/v1/namespaces", **AS_ALICE) == {"namespaces": []}


def test_a_read_only_server_forwards_no_write(behind):
    with serve(behind.url) as served:
        for method, path in WRITES:
            assert "read-only" in served.json(method, path, 403, **AS_ALICE)["error"]["message"]
        assert not asked_besides_config(behind)
        for method, path in READS:
            served.call(method, path, **AS_ALICE)
            assert behind.asked(f"{method} {path}")
        for path in (f"{TABLE}/sign", "/v1/aws/s3/sign"):
            served.json("POST", path, 403, json={"method": "PUT"}, **AS_ALICE)
            served.json("POST", path, 418, json={"method": "GET"}, **AS_ALICE)
            assert [it.json for it in behind.asked(f"POST {path}")] == [{"method": "GET"}]


def test_a_conditional_load_is_right_with_and_without_an_amendment(behind):
    def load(request):
        if request.headers["If-None-Match"] == '"one"':
            return Answer(304, headers={"ETag": '"one"'})
        return Answer(body=LOADED | members, headers={"ETag": '"one"'})

    def ask(tag=None):
        return served.call("GET", TABLE, headers=bearer(ALICE) | {"If-None-Match": tag})

    behind.on(f"GET {TABLE}", load)
    with serve(behind.url) as served:
        members = {"config": {"uri": behind.url, "token": "for-the-table"}}
        amended = ask()
        assert "uri" not in amended.json()["config"]
        assert amended.json()["config"]["token"] == "for-the-table"
        assert ask(amended.headers["ETag"]).status_code == 304
        for restriction in (
            {"read-restrictions": {"required-row-filter": False}},
            {"config": {"uri": behind.url, "scan-planning-mode": "server"}},
        ):
            members |= restriction
            untouched = ask(amended.headers["ETag"])
            assert untouched.content == json.dumps(LOADED | members).encode()
            assert untouched.headers["ETag"] == '"one"'
            members.pop("read-restrictions", None)
        assert ask('"one"').status_code == 304


def test_nothing_leads_a_request_elsewhere(behind):
    with http_mock.serving() as elsewhere, serve(f"{behind.url}/api") as served:
        for target in (
            "/v1/../../admin",
            "/v1/%2e%2e/%2E%2E/admin",
            "/v1/..%2F..%2Fadmin",
            "/v1/%252e%252e/admin",
            "/v1/..;/admin",
            "/v1/../namespaces/shop/tables/things/rows?key.id=1",
            "/v1/%6Eamespaces/shop/tables/namespaces",
            "/v1/config#x",
        ):
            behind.on("GET /api/v1/config", Answer(body={}))
            assert raw_status(served, target) == 400, target
        assert raw_status(served, "/admin") == 404
        assert raw_status(served, f"{elsewhere.url}/v1/config") == 404
        assert {it.path for it in behind.requests} == {"/api/v1/config"}

        behind.on(f"GET /api{TABLE}", Answer(307, headers={"Location": elsewhere.url}))
        misleading = {"X-HTTP-Method-Override": "DELETE", "X_Original_URL": "/admin"}
        misleading |= {"X-Forwarded-Host": "a", "Connection": "Private", "Private": "b"}
        answer = served.call("GET", TABLE, headers=bearer(ALICE) | misleading)
        assert (answer.status_code, answer.headers.get("Location")) == (502, None)
        assert not [name for name in misleading if name in behind.requests[-1].headers]
        assert not elsewhere.requests


def test_an_upstream_that_fails_is_named(behind):
    with serve(behind.url, "--timeout=0.3", "--writable") as served:
        behind.on(f"GET {TABLE}", STALL, HANG_UP)
        assert "--timeout" in served.json("GET", TABLE, 504, **AS_ALICE)["error"]["message"]
        assert "no whole answer" in served.json("GET", TABLE, 502, **AS_ALICE)["error"]["message"]
        behind.on(f"POST {TABLE}", HANG_UP)
        error = served.json("POST", TABLE, 500, json=COMMIT, **AS_ALICE)["error"]
        assert error["type"] == "CommitStateUnknownException"
        assert len(behind.asked(f"POST {TABLE}")) == 1


def test_a_server_with_tokens_sends_only_its_own_credentials(behind):
    behind.on(f"GET {TABLE}", Answer(body=LOADED))
    with serve(behind.url, f"--config=token={OWN}", env={"ICEPIN_READ_TOKEN": BOB}) as served:
        served.json("GET", TABLE, 401, **AS_ALICE)
        served.json("GET", TABLE, headers=bearer(BOB))
        served.json("POST", "/v1/oauth/tokens", 404, headers=bearer(BOB))
        served.json("GET", f"{SHOP}/views", 404, headers=bearer(BOB))
    assert {token_of(it) for it in behind.requests} == {OWN}


def test_only_a_local_caller_without_authorization_acts_as_the_server(behind):
    own = f"--config=token={OWN}", "--config=header.Api-Key=the-servers-key"
    behind.on(f"GET {TABLE}", Answer(body=LOADED | {"config": {"s3.secret-access-key": "vended"}}))
    with serve(behind.url, *own) as served:
        assert "vended" not in served.call("GET", TABLE).text
        assert token_of(behind.requests[-1]) == OWN
        del behind.requests[:]
        for path in (TABLE, f"{TABLE}/rows?key.id=1", "/v1/namespace/shop/list"):
            served.json("GET", path, 401, headers=bearer("forged"))
            served.json("GET", path, 401, headers={"Authorization": ""})
        served.call("POST", "/v1/oauth/tokens")
        assert behind.asked("POST /v1/oauth/tokens")
        assert not [it for it in behind.requests if "Api-Key" in it.headers or token_of(it) == OWN]
    with serve(behind.url, *own, "--plain-http") as served:
        del behind.requests[:]
        for path in ("/v1/config", TABLE, f"{TABLE}/rows?key.id=1", f"{TABLE}/indexes"):
            served.json("GET", path, 401)
        assert not [it for it in behind.requests if "Api-Key" in it.headers or token_of(it)]


def test_behind_a_proxy_any_host_is_served_but_metrics_need_their_token(behind):
    foreign = {"headers": bearer(ALICE) | {"Host": "lake.example"}}
    with serve(behind.url) as served:
        served.json("GET", "/v1/config", 403, **foreign)
        assert served.call("GET", "/metrics").ok
    with serve(behind.url, "--plain-http") as served:
        served.json("GET", "/v1/config", **foreign)
        served.json("GET", "/health")
        assert "--metrics-token-file" in served.call("GET", "/metrics", **AS_ALICE).text
    with serve(behind.url, "--plain-http", env={"ICEPIN_METRICS_TOKEN": "scraper"}) as served:
        served.json("GET", "/metrics", 401, **AS_ALICE)
        assert served.call("GET", "/metrics", headers=bearer("scraper")).ok
    assert "scraper" not in {token_of(it) for it in behind.requests}


def test_what_cannot_work_is_refused_at_the_start(behind):
    def refused(*arguments, status, catalog=behind.url, **options):
        listen = "--listen=127.0.0.1:0"
        return support.run(
            "serve", listen, "--catalog", catalog, *arguments, status=status, **options
        )

    assert "HTTP 401" in refused("--config=token=wrong", status=1).stderr
    assert "--refresh needs" in refused("--writable", "--refresh=1", status=1).stderr
    variables = {"ICEPIN_METRICS_TOKEN": "a"}
    assert "for metrics" in refused(catalog="memory:", env=variables, status=2).stderr


@pytest.fixture
def hiding(behind):
    with serve(behind.url, "--tables=shop.t*,logs.eu.*", "--writable") as served:
        served.session.headers.update(bearer(ALICE))
        yield served


def test_listings_show_no_hidden_name_and_no_token(behind, hiding):
    for kind in ("tables", "views"):
        behind.on(
            f"GET /v1/p/namespaces/shop/{kind}",
            Answer(body={"identifiers": [SECRET], "next-page-token": "secret &"}),
            Answer(body={"identifiers": [THINGS, "unheard of"], "next-page-token": None}),
        )
        listed = hiding.json("GET", f"/v1/p/namespaces/shop/{kind}?pageToken=&pageSize=1")
        assert listed == {"identifiers": [THINGS]}
        assert [it.query for it in behind.requests[-2:]] == [{}, {"pageToken": "secret &"}]
    functions = [["shop", "secret"], ["shop", "twice"]]
    behind.on(f"GET {SHOP}/functions", Answer(body={"identifiers": functions}))
    assert hiding.json("GET", f"{SHOP}/functions") == {"identifiers": functions[1:]}
    behind.on("GET /v1/namespaces", Answer(body={"namespaces": [["hr"], ["shop"]]}), refusal(403))
    assert hiding.json("GET", "/v1/namespaces") == {"namespaces": [["shop"]]}
    assert hiding.json("GET", "/v1/namespaces?parent=shop", 403) == refusal(403).body
    hiding.json("GET", "/v1/namespaces?parent=hr", 404)


def test_no_route_reaches_a_hidden_name(behind, hiding):
    def changes(*identifiers):
        return {"table-changes": [COMMIT | {"identifier": it} for it in identifiers]}

    for method, path, body, status in (
        *((it, f"{TABLES}/secret", None, 404) for it in ("GET", "HEAD", "POST", "DELETE")),
        *(("GET", f"{TABLES}/secret/{it}", None, 404) for it in ("credentials", "rows", "plan/1")),
        *(("POST", f"{TABLES}/secret/{it}", {}, 404) for it in ("sign", "metrics", "unregister")),
        ("GET", "/v1/a/b/namespaces/shop/tables/secret", None, 404),
        ("GET", f"{SHOP}/views/secret", None, 404),
        ("GET", "/v1/namespaces/hr", None, 404),
        ("GET", "/v1/namespaces/hr/views", None, 404),
        ("GET", f"{TABLES}/t%2F..%2Fsecret", None, 403),
        ("GET", f"{TABLES}/t;a=b/rows", None, 403),
        ("POST", "/v1/namespaces", {"namespace": ["hr"]}, 403),
        ("POST", TABLES, {"name": "secret"}, 403),
        ("POST", f"{SHOP}/views", {"name": "secret"}, 403),
        ("POST", f"{SHOP}/register", {"name": "taken", "metadata-location": "/secret"}, 403),
        ("POST", TABLE, COMMIT | {"identifier": SECRET}, 404),
        ("POST", "/v1/tables/rename", {"source": SECRET, "destination": THINGS}, 404),
        ("POST", "/v1/views/rename", {"source": THINGS, "destination": SECRET}, 403),
        ("POST", "/v1/transactions/commit", changes(THINGS, SECRET), 404),
        ("POST", "/v1/transactions/commit", changes(None), 400),
        ("POST", "/v1/aws/s3/sign", {"method": "GET"}, 403),
        ("GET", "/v1/of/a/later/version", None, 403),
    ):
        hiding.json(method, path, status, json=body)
    assert not asked_besides_config(behind)
    hiding.json("POST", "/v1/transactions/commit", 418, json=changes(THINGS))
    hiding.json("GET", f"{TABLES}/secret", 401, headers=bearer("forged"))


def test_names_are_split_at_the_upstreams_separator(behind, hiding):
    behind.on("GET /v1/config", Answer(body={"overrides": {"namespace-separator": "%7C"}}))
    hiding.json("GET", "/v1/namespaces/logs%7Ceu/tables/events", 418)
    hiding.json("GET", "/v1/namespaces/logs%1Feu/tables/events", 418)
    hiding.json("GET", "/v1/namespaces/logs%7Cus/tables/events", 404)
