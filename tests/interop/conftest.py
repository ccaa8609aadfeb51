"""What all the tests share: one Spark session as a judge, and a server of each object store."""

import os
import re
import uuid
from contextlib import ExitStack
from functools import cache

import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyspark.sql import SparkSession

import support
from shared_table import Shared
from spark_setup import JAVA_OPTIONS, python_in
from store_setup import apart_from_clouds
from stores import STORES
from stores.proxy import proxy

JARS = support.ROOT / "build" / "jars"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The tests of the stores mostly wait, so a second process runs them beside the others."""
    for item in items:
        uses_stores = {"store_named", "token_taker"} & set(item.fixturenames)
        item.add_marker(pytest.mark.xdist_group("stores" if uses_stores else "others"))


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory):
    """Spark's table `shop.orders` lies in the folder shop/orders under this one."""
    return tmp_path_factory.mktemp("warehouse")


@pytest.fixture(scope="session")
def spark(warehouse, tmp_path_factory):
    """A local session in UTC, on a Hadoop catalog of Iceberg that holds the namespace `shop`."""
    jars = [str(jar) for jar in JARS.glob("*.jar")]
    assert jars, f"there is no Iceberg runtime in {JARS}; `make test-interop` fetches it"
    scratch = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraClassPath": os.pathsep.join(jars),
        "spark.local.dir": scratch,
        "spark.sql.warehouse.dir": scratch / "unused",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.local": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.local.type": "hadoop",
        "spark.sql.catalog.local.warehouse": warehouse,
        "spark.sql.catalog.local.cache-enabled": "false",
        "spark.sql.defaultCatalog": "local",
        # It keeps equality deletes in the types of their first read, so that after a promotion
        # Spark brings deleted rows back.
        "spark.sql.iceberg.executor-cache.enabled": "false",
        "spark.sql.iceberg.executor-cache.delete-files.enabled": "false",
        # The tables are tiny, so the time would go to starting, planning and compiling.
        "spark.driver.extraJavaOptions": JAVA_OPTIONS,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", python_in(scratch))
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            session.sparkContext.setLogLevel("ERROR")
            session.sql("CREATE NAMESPACE shop")
            yield session


@pytest.fixture(scope="session")
def shared_folder(spark, tmp_path_factory):
    """It holds catalog.db, whose tables Spark knows as ours.shop.*."""
    folder = tmp_path_factory.mktemp("ours")
    uri = f"sqlite:///{folder}/catalog.db"
    with SqlCatalog("ours", uri=uri, warehouse=str(folder)) as catalog:
        catalog.create_namespace("shop")
    settings = {
        "": "org.apache.iceberg.spark.SparkCatalog",
        ".type": "jdbc",
        ".uri": f"jdbc:sqlite:{folder}/catalog.db",
        ".warehouse": str(folder),
        ".cache-enabled": "false",
    }
    for key, value in settings.items():
        spark.conf.set(f"spark.sql.catalog.ours{key}", value)
    return folder


@pytest.fixture(scope="session")
def store_named(tmp_path_factory):
    """Starts each server when it is first asked for."""
    with ExitStack() as servers:
        yield cache(lambda name: servers.enter_context(STORES[name](tmp_path_factory.mktemp(name))))


@pytest.fixture(params=STORES)
def store(request, store_named, tmp_path):
    """Each of the three, unless the test is marked with `only`."""
    with apart_from_clouds(tmp_path):
        yield store_named(request.param)


@pytest.fixture
def bucket(store):
    """The location of an empty bucket."""
    return store.make_bucket(f"bucket-{uuid.uuid4().hex[:8]}")


@pytest.fixture
def relay(store):
    """The proxy through which icepin reaches the server. The judges go there directly."""
    with proxy(store) as started:
        yield started
    assert not [request for request in started.log if request.method == "HEAD"]


@pytest.fixture
def settings(store, relay):
    return store.properties(relay.endpoint)


@pytest.fixture
def shared(spark, shared_folder, request, version):
    name = re.sub(r"\W+", "_", request.node.name)
    return Shared(spark, shared_folder, f"shop.{name}", version)
