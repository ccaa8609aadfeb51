import pytest
from pyiceberg.catalog.sql import SqlCatalog

from support import scanning


@pytest.fixture
def catalog_uri(tmp_path):
    """What --catalog takes to reach the `catalog` fixture."""
    return f"sqlite:///{tmp_path}/catalog.db"


@pytest.fixture
def catalog(tmp_path, catalog_uri):
    """A PyIceberg catalog that holds the empty namespace `shop`."""
    with SqlCatalog("default", uri=catalog_uri, warehouse=f"file://{tmp_path}/warehouse") as made:
        made.create_namespace("shop")
        yield made


@pytest.fixture(scope="session")
def process():
    with scanning.another_process() as made:
        yield made
