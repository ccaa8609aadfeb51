"""The rows of `icepin serve`, when a file that a table has imported is written again."""

import pytest

from support.borrowed_files import WAYS, export, rows_of, take_in
from support.serving import ROWS, eventually, serve

INDEXES = None, [], ["--include=value"]


@pytest.fixture(params=WAYS)
def things(request, catalog, catalog_uri, tmp_path):
    return take_in(request.param, catalog, catalog_uri, tmp_path)


def values(served, key):
    return [int(row["value"]) for row in served.json("GET", f"{ROWS}?key.id={key}")["rows"]]


@pytest.mark.parametrize("index", INDEXES, ids=str)
def test_a_key_that_is_new_in_it_is_found(things, catalog_uri, index):
    if index is not None:
        things.create("by_id", "id", *index)
    with serve(catalog_uri, "--follow=0.02") as served:
        assert (values(served, 5), values(served, 500)) == ([50], [])
        export(things.first, rows_of(range(500, 400, -1), 7))
        eventually(lambda: values(served, 500) == [3500])
        assert values(served, 5) == []
        export(things.first, rows_of(range(401, 501), 9))
        eventually(lambda: values(served, 500) == [4500])


@pytest.mark.parametrize("index", INDEXES, ids=str)
def test_a_prepared_lookup_invents_no_row(things, catalog_uri, index):
    if index is not None:
        things.create("by_id", "id", *index)
    with serve(catalog_uri, "--follow=3600") as served:
        assert values(served, 5) == [50]
        export(things.first, rows_of(range(99, -1, -1), 7))
        assert [values(served, key) for key in (5, 5, 6, 105)] == [[35], [35], [42], [1050]]
