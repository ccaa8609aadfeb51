"""The manual's examples run as they are written, and its links lead somewhere."""

import contextlib
import re
import shlex

import datafusion
import duckdb
import polars as pl
import pytest

from support import ROOT, manual
from support.planning import files_planned
from support.serving import serve

STRICT_CURL = """curl() { command curl --fail --silent --show-error --noproxy '*' "$@"; }\n"""


@pytest.fixture(autouse=True)
def folder(catalog, tmp_path, monkeypatch):
    manual.furnish(catalog, tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("page", "printed"),
    {
        "README.md": '{"order_id":42,',
        "docs/changes.md": "29 rows removed",
        "docs/command.md": '{"order_id":97,"amount":48.5}',
        "docs/erasing.md": "Clean: no file of shop.orders",
        "docs/expiry.md": "1 snapshot stays",
        "docs/plain-files.md": '"order_id":1000,',
        "docs/search.md": '"message":"page cache writeback is slow","_score":',
        "docs/text-files.md": '{"item_id":2,"zip":"10117","price":11.0}',
        "docs/vectors.md": '{"title":"Page cache","_distance":',
        "docs/serve.md": '"rows":[{"order_id":"42","amount":21',
    }.items(),
)
def test_the_commands(catalog_uri, page, printed):
    """The server runs beside the rest, on a free port."""
    script = manual.examples(page, "sh")
    with contextlib.ExitStack() as stack:
        if line := re.search(r"^icepin serve --catalog (.*)\n", script, re.MULTILINE):
            served = stack.enter_context(serve(*shlex.split(line[1], comments=True)))
            script = script.replace(line[0], "").replace(manual.SERVER, served.url)
        done = manual.run_shell(STRICT_CURL + script, {"ICEPIN_CATALOG": catalog_uri})
    assert printed in done.stdout + done.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python(page):
    assert manual.run_python(page)["found"]["amount"].to_pylist() == [21]


def test_searching_from_python():
    left = manual.run_python("docs/search.md")
    assert (left["found"]["ts"].to_pylist(), left["timeouts"]["ts"].to_pylist()) == ([0, 1], [0])


def test_vectors_from_python():
    found = manual.run_python("docs/vectors.md")["found"].select(["title", "_key"])
    assert found.to_pydict() == {"title": ["Page cache", "Scheduler"], "_key": [0, 1]}


def test_text_from_python():
    manual.run_shell(manual.examples("docs/text-files.md", "sh").splitlines()[0], {})
    assert manual.run_python("docs/text-files.md")["found"]["zip"].to_pylist() == ["10115"]


def test_scan_planning(catalog_uri):
    manual.run_shell(manual.examples("docs/planning.md", "sh").splitlines()[0], {})
    with serve(catalog_uri) as served:
        left = manual.run_python("docs/planning.md", (manual.SERVER, served.url))
        assert left["found"]["amount"].to_pylist() == [21]
        assert files_planned(served, "shop.orders") == 1


def test_the_engines():
    connection = duckdb.connect()
    connection.sql("CREATE TABLE refunds AS SELECT 42::BIGINT AS order_id")
    connection.sql("CREATE TABLE customers AS SELECT 7 AS id, 'Ada' AS name")
    engines = {"connection": connection, "context": datafusion.SessionContext(), "pl": pl}
    left = manual.run_python("docs/engines.md", **engines)
    assert left["found"].to_arrow()["amount"].to_pylist() == [21]
    joined = connection.sql("SELECT order_id FROM customers c, orders_of(c.id)").fetchall()
    wanted = connection.sql("SELECT order_id FROM orders WHERE customer_id = 7").fetchall()
    assert sorted(joined) == sorted(wanted) != []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_links():
    for page in manual.PAGES:
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
            target = (ROOT / page).parent / file if file else ROOT / page
            assert "://" in file or target.exists(), page
            assert "://" in file or not anchor or anchor in anchors(target), page
        assert page == "README.md" or f"]({page})" in (ROOT / "README.md").read_text()
