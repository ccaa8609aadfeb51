"""What a REST catalog or the settings for S3 forbid is not done. Both servers are mocks."""

import base64
import hashlib
import json
import re
from urllib.parse import unquote

import pytest
from pyiceberg.catalog.rest import RestCatalog

import icepin
import support
from support.catalog_contract import files, local
from support.copies import copy_of, make, parquet
from support.http_mock import Answer, serving
from support.serving import serve
from support.storage_steps import IN_PARTS, OK, UNSUPPORTED, forget_aws, step

TABLE = "/v1/namespaces/shop/tables/orders"
MODE = "scan-planning-mode"
FILTER = {"required-row-filter": {"type": "eq", "term": "id", "value": 1}}
MASK = {"required-column-projections": [{"field-id": 1, "action": "replace-with-null"}]}


@pytest.fixture
def orders(catalog):
    return make(catalog, "shop.orders", 1, 2, 3)


@pytest.fixture
def rest():
    with serving() as mock:
        mock.on("GET /v1/config", Answer(200, {"defaults": {}, "overrides": {}}))
        mock.on("GET /v1/namespaces", Answer(200, {"namespaces": []}))
        mock.on(f"DELETE {TABLE}", Answer(204))
        yield mock


def offer(rest, file, content=None, **more):
    metadata = json.loads(content or local(file).read_text())
    rest.on(f"GET {TABLE}", Answer(200, {"metadata-location": file, "metadata": metadata} | more))


def was_asked_to_purge(rest):
    return rest.asked(f"DELETE {TABLE}")[-1].query["purgeRequested"] == "true"


@pytest.mark.parametrize(
    ("restrictions", "is_refused"),
    [
        *((each, True) for each in (FILTER, MASK, {"required-row-filter": False}, {"new": [1]})),
        *((each, False) for each in (None, {}, {"required-column-projections": []})),
        ({"required-row-filter": True}, False),
    ],
)
def test_read_restrictions(rest, orders, restrictions, is_refused):
    offer(rest, orders.metadata_location, **{"read-restrictions": restrictions})
    done = support.run("scan", "shop.orders", "--catalog", rest.url, status=int(is_refused))
    assert len(done.stdout.splitlines()) == (0 if is_refused else 3)
    assert ("'shop.orders' read-restrictions" in done.stderr) == is_refused


@pytest.mark.parametrize(
    ("modes", "is_refused"),
    [
        *(({place: "server"}, True) for place in ("defaults", "user", "overrides", "table")),
        ({"table": "SERVER", "user": "client"}, True),
        ({"overrides": "server", "user": "client"}, True),
        ({"table": "new"}, True),
        ({"table": "Client", "overrides": "server"}, False),
    ],
)
def test_the_planning_mode(rest, orders, modes, is_refused):
    at = {place: {} for place in ("defaults", "user", "overrides", "table")}
    at |= {place: {MODE: mode} for place, mode in modes.items()}
    rest.on("GET /v1/config", Answer(200, {key: at[key] for key in ("defaults", "overrides")}))
    offer(rest, orders.metadata_location, config=at["table"])
    own = [f"--config={MODE}={mode}" for mode in at["user"].values()]
    done = support.run("scan", "shop.orders", "--catalog", rest.url, *own, status=int(is_refused))
    assert (f"'shop.orders' has {MODE}" in done.stderr) == is_refused


def test_no_way_leads_to_the_rows_of_a_restricted_table(rest, orders, tmp_path):
    offer(rest, orders.metadata_location)
    opened = icepin.open("shop.orders", catalog=rest.url)
    offer(rest, orders.metadata_location, **{"read-restrictions": MASK})
    before = files(orders.location())
    for words in [
        ("lookup", "shop.orders", "id=1"),
        ("scan", "shop.orders", "--count"),
        ("table", "show", "shop.orders"),
        ("table", "create", "shop.new", "--from=shop.orders"),
        ("table", "delete", "shop.orders", "--where=id = 1"),
        ("index", "create", "shop.orders", "by_id", "--key=id"),
    ]:
        assert "read-restrictions" in support.run(*words, "--catalog", rest.url, status=1).stderr
    theirs = RestCatalog("theirs", uri=rest.url).load_table("shop.orders")
    for attempt in (opened.refresh, lambda: opened.delete("id = 1"), lambda: icepin.open(theirs)):
        with pytest.raises(icepin.UnsupportedError, match="read-restrictions"):
            attempt()
    with serve(rest.url, f"--allow={tmp_path}", env={"ICEPIN_READ_TOKEN": "r"}) as served:
        for method, path in (("GET", ""), ("GET", "/rows?key.id=1"), ("POST", "/plan")):
            answer = served.call(method, TABLE + path, headers={"Authorization": "Bearer r"})
            assert (answer.ok, "read-restrictions" in answer.text) == (False, True)
    with serve(rest.url, f"--allow={tmp_path}") as forwarding:
        assert forwarding.json("GET", TABLE)["read-restrictions"] == MASK
        assert "read-restrictions" in str(forwarding.json("GET", f"{TABLE}/rows?key.id=1", 406))
    assert files(orders.location()) == before
    support.run("table", "drop", "shop.orders", "--catalog", rest.url)
    assert rest.asked(f"DELETE {TABLE}")


@pytest.mark.parametrize("kind", ["plain", "copy", "imported", "uncollected"])
def test_a_server_purges_only_what_is_plainly_the_tables(rest, orders, tmp_path, kind):
    raw = parquet(tmp_path / "raw.parquet", 4)
    if kind == "imported":
        orders.add_files([str(raw)])
    if kind == "uncollected":
        orders.transaction().set_properties({"gc.enabled": "false"}).commit_transaction()
    before, data = files(orders.location()), files(f"{orders.location()}/data")
    offer(rest, copy_of(orders, tmp_path / "copy") if kind == "copy" else orders.metadata_location)
    support.run("table", "drop", "shop.orders", "--purge", "--catalog", rest.url)
    left = {"imported": set(), "uncollected": data}.get(kind, before)
    assert (files(orders.location()), raw.exists()) == (left, True)
    assert was_asked_to_purge(rest) == (kind == "plain")


class Bucket(dict):
    """As much of S3 as a small table needs."""

    def __init__(self, mock):
        self.deletions = 0
        self.settings = {"s3.endpoint": mock.url, "s3.anonymous": "true"}
        self.options = [f"--config={key}={value}" for key, value in self.settings.items()]
        mock.answer = self.answer

    def answer(self, request):
        key = unquote(request.path).removeprefix("/bucket").lstrip("/")
        if request.method == "PUT":
            self[key] = request.body
            return Answer()
        if request.method in ("DELETE", "POST"):
            self.deletions += 1
            for each in re.findall("<Key>(.*?)</Key>", request.body.decode()) or [key]:
                self.pop(each, None)
            return Answer(200, b"<DeleteResult></DeleteResult>")
        if "prefix" in request.query:
            return Answer(200, self.listing(request.query["prefix"]).encode())
        return self.part(self[key], request.headers["Range"]) if key in self else Answer(404)

    def part(self, content, wanted):
        first, last = wanted.removeprefix("bytes=").split("-")
        size = len(content)
        start, end = (int(first), int(last) + 1) if first else (max(size - int(last), 0), size)
        return Answer(206, content[start:end], {"Content-Range": f"bytes {start}-{end - 1}/{size}"})

    def listing(self, prefix):
        names = {found[0] for key in self if (found := re.match(f"{prefix}[^/]*/?", key))}
        entries = "".join(
            f"<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"
            if name.endswith("/")
            else f"<Contents><Key>{name}</Key></Contents>"
            for name in sorted(names)
        )
        return f"<ListBucketResult><IsTruncated>false</IsTruncated>{entries}</ListBucketResult>"

    def newest(self, folder):
        return max(key for key in self if re.match(f"{folder}/metadata/.*json$", key))


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    forget_aws(monkeypatch, tmp_path)
    with serving() as mock:
        yield Bucket(mock)


@pytest.fixture
def on_s3(bucket, catalog, catalog_uri, tmp_path):
    """Runs the command, in whose catalog shop.orders lies on S3."""

    def run(*words, uri=catalog_uri, **options):
        return support.run(*words, "--catalog", uri, *bucket.options, **options)

    rows = parquet(tmp_path / "rows.parquet", 1, 2, 3)
    run("table", "create", "shop.orders", "--from", rows, "--location=s3://bucket/orders")
    return run


def test_a_copy_on_s3(bucket, on_s3):
    bucket |= {key.replace("orders", "copy", 1): content for key, content in bucket.items()}
    before = dict(bucket)
    on_s3("table", "register", "shop.copy", f"s3a://bucket/{bucket.newest('copy')}")
    assert "is a copy" in on_s3("table", "delete", "shop.copy", "--where=id = 1", status=1).stderr
    on_s3("table", "drop", "shop.copy", "--purge")
    assert bucket == before
    on_s3("table", "drop", "shop.orders", "--purge")
    assert set(bucket) == {key for key in before if key.startswith("copy/")}


def test_nothing_is_deleted_where_deleting_is_off(bucket, on_s3, tmp_path):
    off = "--config=s3.delete-enabled=false"
    on_s3("index", "create", "shop.orders", "by_id", "--key=id", off)
    on_s3("table", "append", "shop.orders", tmp_path / "rows.parquet", off)
    on_s3("index", "refresh", "shop.orders", "by_id", "--full", off)
    expire = "index", "expire", "shop.orders", "by_id", "--keep-snapshots=1", "--grace=0"
    expired = on_s3(*expire, "--format=json", off)
    report = json.loads(expired.stdout)
    assert (report["files-deleted"], report["files-waiting"] > 0) == (0, True)
    assert json.loads(on_s3(*expire, "--format=json", "--dry-run").stdout)["files-deleted"] > 0
    dropped = on_s3("index", "drop", "shop.orders", "by_id", off)
    purged = on_s3("table", "drop", "shop.orders", "--purge", off)
    for done in (expired, dropped, purged):
        assert done.stderr.count("s3.delete-enabled=false") == 1
    assert bucket.deletions == 0


@pytest.mark.parametrize("place", ["defaults", "overrides", "table", "credentials", "user"])
def test_whoever_turns_deleting_off_is_heard(bucket, on_s3, rest, place):
    at = {place: {"s3.delete-enabled": False if place == "table" else "false"}}
    rest.on("GET /v1/config", Answer(200, {key: at.get(key) for key in ("defaults", "overrides")}))
    credentials = [{"prefix": "s3://bucket", "config": at.get("credentials", {})}]
    more = {"config": at.get("table", {"s3.delete-enabled": "true"})}
    key = bucket.newest("orders")
    offer(rest, f"s3://bucket/{key}", bucket[key], **more, **{"storage-credentials": credentials})
    own = ["--config=s3.delete-enabled=false"] * (place == "user")
    done = on_s3("table", "drop", "shop.orders", "--purge", *own, uri=rest.url)
    assert (bucket.deletions, was_asked_to_purge(rest)) == (0, False)
    assert "s3.delete-enabled=false" in done.stderr


def test_a_purge_that_should_tag_is_refused(bucket, on_s3):
    tag = "--config=s3.delete.tags.state=gone"
    assert (
        "s3.delete.tags" in on_s3("table", "drop", "shop.orders", "--purge", tag, status=1).stderr
    )
    assert (on_s3("scan", "shop.orders", "--count", tag).stdout, bucket.deletions) == ("3\n", 0)


def test_a_tables_safeguards_follow_it_to_another_bucket(bucket, on_s3, rest, tmp_path):
    key = bucket.newest("orders")
    metadata = json.loads(bucket[key]) | {"properties": {"write.data.path": "s3://far/data"}}
    offer(rest, f"s3://bucket/{key}", json.dumps(metadata), config={"s3.write.tags.a": "b"})
    before = dict(bucket)
    done = on_s3(
        "table", "append", "shop.orders", tmp_path / "rows.parquet", uri=rest.url, status=1
    )
    assert ("s3.write.tags.a" in done.stderr, bucket) == (True, before)


@pytest.mark.parametrize(
    "setting",
    [
        "s3.write.table-tag-enabled",
        "s3.write.namespace-tag-enabled",
        "s3.client-factory-impl",
        "client.factory",
        "http-client.proxy-endpoint",
    ],
)
def test_a_setting_that_is_not_honoured_is_refused(bucket, setting):
    status, message = step(bucket.settings | {setting: "true"}, "write", "s3://bucket/file", 1)
    assert (status, setting in message, bucket) == (UNSUPPORTED, True, {})


@pytest.mark.parametrize(("size", "count"), [(100, 1), (IN_PARTS, 4)])
def test_checksums_go_with_what_is_written(size, count, tmp_path, monkeypatch):
    forget_aws(monkeypatch, tmp_path)
    begun = b"<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>"
    ended = b"<CompleteMultipartUploadResult><ETag>1</ETag></CompleteMultipartUploadResult>"
    with serving() as mock:
        mock.on("PUT /bucket/file", Answer())
        mock.on("POST /bucket/file", Answer(200, begun), Answer(200, ended))
        settings = {"s3.endpoint": mock.url, "s3.anonymous": "true", "s3.checksum-enabled": "true"}
        assert step(settings, "write", "s3://bucket/file", size)[0] == OK
    puts = mock.asked("PUT /bucket/file")
    assert len(puts) == count
    for put in puts:
        assert base64.b64decode(put.headers["Content-MD5"]) == hashlib.md5(put.body).digest()
