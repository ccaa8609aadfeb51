"""Each suite's `run` takes the library and the data, and yields comparisons."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bench.data import Data
from bench.library import Library


def index_name(key: str) -> str:
    return f"bench_{key}"


def rebuild_index(library: Library, data: Data, key: str) -> str:
    """The tables outlast builds of icepin, so an index that they have may be another build's."""
    with library.open(data.orders.name, data.orders.catalog_uri) as table:
        table.drop_index(index_name(key))
        table.create_index(index_name(key), key)
    return index_name(key)


@contextmanager
def temporary_index(
    library: Library,
    data: Data,
    name: str,
    key: str,
    included: Sequence[str] = (),
    transform: str = "identity",
) -> Iterator[str]:
    """One that other suites must not find."""
    with library.open(data.orders.name, data.orders.catalog_uri) as table:
        table.drop_index(name)
        table.create_index(name, key, included, transform)
    try:
        yield name
    finally:
        with library.open(data.orders.name, data.orders.catalog_uri) as table:
            table.drop_index(name)
