"""The memory that `icepin serve` gives to the bodies of requests."""

import concurrent.futures
import contextlib
import http.client
import json
import re
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from support import slow
from support.indexing import Subject, numbered
from support.serving import PATIENCE, ROWS, TABLE, connect, serve

MOST_MEGABYTES = 256
SIZE = 8_000_000


@pytest.fixture
def served(catalog, catalog_uri, tmp_path):
    Subject.of(catalog, numbered(range(10_000))).create("by_id", "id")
    options = "--writable", f"--warehouse={tmp_path}/warehouse", "--timeout=3600"
    with serve(catalog_uri, *options, env={"TMPDIR": str(tmp_path)}) as made:
        yield made


def peak_megabytes(served):
    return (
        int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{served.process.pid}/status").read_text())[1])
        >> 10
    )


def check_peak(served):
    """A sanitizer keeps memory of its own for all that was ever allocated."""
    maps = Path(f"/proc/{served.process.pid}/maps").read_text()
    assert peak_megabytes(served) < MOST_MEGABYTES or re.search("lib[at]san", maps)


def post_at_once(served, requests):
    """Gives the statuses. A body that is a list goes in chunks."""

    def post(path, body):
        address = urlsplit(served.url).netloc
        with contextlib.closing(http.client.HTTPConnection(address, timeout=PATIENCE)) as link:
            link.request("POST", path, body)
            answer = link.getresponse()
            answer.read()
            return answer.status

    with concurrent.futures.ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(post, *zip(*requests, strict=True)))


def listing(member, item, size=SIZE):
    return b'{"%s":[%s]}' % (member, b",".join([item] * (size // (len(item) + 1))))


def test_bodies_of_many_values_are_refused_unbuilt(served):
    bodies = [listing(b"columns", item) for item in (b"{}", b"[]", b"1", b'""', b'{"":{}}')]
    paths = ROWS, TABLE, f"{TABLE}/indexes/by_id", f"{TABLE}/metrics", "/v1/table/shop$a/declare"
    asked = [*zip(paths, bodies, strict=True), (ROWS, [listing(b"k\\u0065ys", b"{}")])]
    assert post_at_once(served, asked) == [413] * len(asked)
    assert post_at_once(served, [(ROWS, listing(b"columns", b'"id"', 3_000_000))]) == [400]
    check_peak(served)


@pytest.mark.parametrize("item", [b"{}", b'{"id":"1,2"}', b"1"])
def test_keys_are_counted_before_they_are_parsed(served, item):
    start = b'{"where": "keys", "columns": [1, 2], "keys" : [' + b", ".join([item] * 10_000)
    assert "not JSON" in served.json("POST", ROWS, 400, data=start)["error"]["message"]
    refusal = served.json("POST", ROWS, 413, data=start + b"," + item)
    assert "--max-keys" in refusal["error"]["message"]


def test_large_bodies_take_turns(served):
    objects = listing(b"reports", b"{}", 1_400_000)
    word = json.dumps({"keys": [{"note": "a" * SIZE}]}).encode()
    properties = {f"key {n}": "a" * 64 for n in range(SIZE // 90)}
    update = {"action": "set-properties", "updates": properties}
    commit = json.dumps({"requirements": [], "updates": [update]}).encode()
    asked = [(f"{TABLE}/metrics", objects)] * 3 + [(ROWS, word), (ROWS, [word])] * 4
    assert post_at_once(served, asked) == [204] * 3 + [200] * 8
    assert post_at_once(served, [(TABLE, commit)]) == [200]
    check_peak(served)


def test_bodies_that_stall_keep_nobody_waiting(served):
    start = f"POST {ROWS} HTTP/1.1\r\nContent-Length: {SIZE}\r\n\r\n"
    end = b'{"keys": [{"id": 7}]}'
    with contextlib.ExitStack() as stack:
        links = [stack.enter_context(connect(served, start)) for _ in range(40)]
        for link in links:
            link.sendall(b" " * (SIZE - len(end)))
        for count in (1, 10_000):
            keys = [{"id": key} for key in range(count)]
            assert len(served.json("POST", ROWS, json={"keys": keys})["rows"]) == count
        for link in (links[0], links[-1]):
            link.sendall(end)
            answer = http.client.HTTPResponse(link)
            answer.begin()
            assert json.load(answer)["rows"] == [{"id": "7", "note": "note 7"}]
    check_peak(served)


def test_more_keys_are_given_more_memory(catalog, catalog_uri):
    Subject.of(catalog, numbered([1]))
    with serve(catalog_uri, "--max-keys=400000") as served:
        assert served.json("POST", ROWS, data=listing(b"keys", b'{"id":1}', 3_600_000))["rows"]


def many_properties(turn):
    return {f"{turn}{number:x}": "" for number in range(110_000)}


def updating(**update):
    return {"requirements": [], "updates": [update]}


def statistics(turn):
    sizes = {"file-size-in-bytes": 1, "file-footer-size-in-bytes": 1, "blob-metadata": []}
    file = {"snapshot-id": turn, "statistics-path": "x", "more": [{}] * 150_000} | sizes
    return updating(action="set-statistics", statistics=file)


def properties(turn):
    return updating(action="set-properties", updates=many_properties(turn))


@pytest.mark.parametrize(
    ("path", "body"),
    [
        (TABLE, statistics),
        slow(TABLE, properties),
        slow(f"{TABLE}/indexes/by_id", properties),
        ("/v1/namespaces/shop/properties", lambda turn: {"updates": many_properties(turn)}),
    ],
)
def test_large_writes_do_not_pile_up(served, path, body):
    asked = [(path, json.dumps(body(turn)).encode()) for turn in range(4)]
    assert sorted(post_at_once(served, asked)) == [200, 413, 413, 413]
    check_peak(served)


def test_a_table_of_any_size_takes_ordinary_commits(served, catalog):
    with catalog.load_table("shop.things").transaction() as change:
        change.set_properties(many_properties(0) | many_properties(1))
    served.json("POST", TABLE, json=updating(action="set-properties", updates={"a": "b" * 99_999}))
