import os
import shutil
import tempfile

import pytest
from pyiceberg.catalog.sql import SqlCatalog

from support import scanning

MEMORY = "/dev/shm"


def pytest_configure():
    """Most tests sync many small files, which is free in memory. TMPDIR chooses another place."""
    if "TMPDIR" in os.environ or not os.access(MEMORY, os.W_OK):
        return
    if shutil.disk_usage(MEMORY).free > 4 << 30 and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC:
        tempfile.tempdir = MEMORY


@pytest.fixture
def catalog_uri(tmp_path):
    """What --catalog takes to reach the `catalog` fixture."""
    return f"sqlite:///{tmp_path}/catalog.db"


@pytest.fixture(scope="session")
def first_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("catalog") / "catalog.db"
    with SqlCatalog("default", uri=f"sqlite:///{path}") as made:
        made.create_namespace("shop")
    return path


@pytest.fixture
def catalog(tmp_path, catalog_uri, first_database):
    """A PyIceberg catalog that holds the empty namespace `shop`."""
    shutil.copy(first_database, tmp_path)
    with SqlCatalog("default", uri=catalog_uri, warehouse=f"file://{tmp_path}/warehouse") as made:
        yield made


@pytest.fixture(scope="session")
def process():
    with scanning.another_process() as made:
        yield made
