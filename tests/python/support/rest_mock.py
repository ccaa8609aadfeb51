"""A REST catalog on loopback that has one table, until a test scripts other answers."""

import contextlib

from support.http_mock import Answer, serving

CONFIG, TOKENS = "GET /v1/config", "POST /v1/oauth/tokens"
NAMESPACES, NAMESPACE = "GET /v1/namespaces", "/v1/namespaces/shop"
LOAD, COMMIT, DROP = (f"{verb} {NAMESPACE}/tables/orders" for verb in ("GET", "POST", "DELETE"))
SCHEMA = {"type": "struct", "schema-id": 0, "fields": []}
METADATA = {
    "format-version": 2,
    "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1",
    "location": "/nowhere/shop/orders",
    "last-sequence-number": 0,
    "last-updated-ms": 1,
    "last-column-id": 0,
    "current-schema-id": 0,
    "schemas": [SCHEMA],
    "default-spec-id": 0,
    "partition-specs": [{"spec-id": 0, "fields": []}],
    "last-partition-id": 999,
    "default-sort-order-id": 0,
    "sort-orders": [{"order-id": 0, "fields": []}],
}
TABLE = {"metadata-location": "/nowhere/shop/orders/metadata/1.metadata.json", "metadata": METADATA}


def ok(body):
    return Answer(200, body)


@contextlib.contextmanager
def catalog_server(tls=None):
    with serving(tls) as server:
        server.on(CONFIG, ok({"defaults": {}, "overrides": {}}))
        server.on(NAMESPACES, ok({"namespaces": [["shop"]]}))
        server.on(LOAD, ok(TABLE))
        server.on(COMMIT, ok(TABLE))
        yield server
