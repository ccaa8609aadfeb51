"""A small table with an index, for the tests of changes."""

import pytest

import icepin
from support.change_model import NAME, rows_of


@pytest.fixture
def ours(catalog, catalog_uri, tmp_path):
    return icepin.Catalog(catalog_uri, properties={"warehouse": str(tmp_path)})


@pytest.fixture
def version():
    return 2


@pytest.fixture
def table(ours, version):
    """Its two files hold the IDs below 10, and those from 10 to 19."""
    made = ours.create_table(NAME, rows_of(range(10), "old"), format_version=version)
    made.append(rows_of(range(10, 20), "old"))
    made.create_index("by_id", "id")
    return made


@pytest.fixture
def notes(catalog):
    """The note of each ID, as PyIceberg reads them. No ID may stand twice."""

    def read(ref="main"):
        rows = catalog.load_table(NAME).scan().use_ref(ref).to_arrow().to_pydict()
        found = dict(zip(rows["id"], rows["note"], strict=True))
        assert len(found) == len(rows["id"])
        return found

    return read
