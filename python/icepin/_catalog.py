"""Names of tables, and the pointers to their indexes."""

import os
from typing import TYPE_CHECKING

from icepin import _arguments, _native, _reports
from icepin._arguments import Pairs, PathLike, Properties, SchemaResolution
from icepin._arrow import ArrowSchemaSource, ArrowStreamSource
from icepin._context import Context, default_context
from icepin._errors import UnsupportedError
from icepin._process import PerProcess
from icepin._reports import WriteReport
from icepin._text import TextOptions

if TYPE_CHECKING:
    from icepin._table import Table


class Catalog:
    """An SQLite, PostgreSQL or REST catalog.

    `uri` is a URI as PyIceberg spells it, "memory:", or the name of a catalog in .pyiceberg.yaml.
    The default is $ICEPIN_CATALOG, or else the SQLite catalog that the icepin command uses by
    default. `name` picks among the catalogs that share a database. `properties` use PyIceberg's
    names, such as "warehouse" and "token".

    A pickled catalog holds its settings, including any credentials.
    """

    def __init__(
        self,
        uri: str | None = None,
        *,
        name: str | None = None,
        properties: Properties | None = None,
        context: Context | None = None,
    ) -> None:
        if not isinstance(uri, str | None):
            raise TypeError(
                f"a catalog is given by a URI or a name, such as 'sqlite:///catalog.db', not"
                f" {type(uri).__name__}; icepin.open takes a table of PyIceberg's as it is"
            )
        uri = _anchored_uri(uri or _arguments.environment("ICEPIN_CATALOG"))
        settings = _anchored_settings(uri, _arguments.pairs(properties))
        shared = (context or default_context())._with_limits(settings)
        self._uri, self._name, self._properties, self._context = uri, name, settings, shared
        self._handle = PerProcess(
            lambda: _native.catalog_open(shared._handle.get(), uri, name, settings)
        )
        self._handle.get()

    def __reduce__(self) -> tuple[object, ...]:
        if self._uri == "memory:":
            raise UnsupportedError("a catalog in memory cannot be pickled, nor can its tables")
        return _unpickle, (self._uri, self._name, dict(self._properties), self._context)

    def __repr__(self) -> str:
        return f"<icepin.Catalog {_native.catalog_label(self._handle.get())}>"

    def list_namespaces(self, parent: str | None = None) -> list[str]:
        """The full names of the children of `parent`, or of the top-level namespaces."""
        return [_below(parent, last) for last in _native.namespace_list(self._handle.get(), parent)]

    def namespace_exists(self, name: str) -> bool:
        return _native.namespace_exists(self._handle.get(), name)

    def create_namespace(self, name: str, properties: Properties | None = None) -> None:
        _native.namespace_create(self._handle.get(), name, _arguments.pairs(properties))

    def namespace_properties(self, name: str) -> dict[str, str]:
        return dict(_native.namespace_load(self._handle.get(), name))

    def update_namespace(self, name: str, changes: _arguments.PropertyChanges) -> None:
        """Sets properties, and removes those whose value is None, all at once."""
        _native.namespace_update(self._handle.get(), name, _arguments.changes(changes))

    def drop_namespace(self, name: str) -> None:
        _native.namespace_drop(self._handle.get(), name)

    def list_tables(self, namespace: str) -> list[str]:
        """The full names of the namespace's Iceberg tables."""
        entries = _native.catalog_list(self._handle.get(), namespace)
        return [_below(namespace, last) for last, kind in entries if kind == "iceberg"]

    def table_exists(self, name: str) -> bool:
        return _native.catalog_exists(self._handle.get(), name)

    def open_table(self, name: str) -> "Table":
        """Opens a table by name, never by path. `icepin.open` takes more options."""
        from icepin._state import Source, State
        from icepin._table import Table

        root = _arguments.index_root(None)
        return Table(State(Source(self._context, name, self, index_root=root, is_name=True)))

    def create_table(
        self,
        name: str,
        rows: ArrowStreamSource | PathLike | None = None,
        *,
        text: TextOptions | None = None,
        schema: ArrowSchemaSource | None = None,
        partition_by: str | None = None,
        location: PathLike | None = None,
        format_version: int | None = None,
        properties: Properties | None = None,
    ) -> "Table":
        """Creates a table, which appears with all of `rows` or not at all.

        `schema` is by default that of the rows. `partition_by` is text such as "day(ts), bucket(16,
        id), country". `format_version` is 2 by default. `rows` and `text` are as for
        `Table.append`.
        """
        from icepin._table import stream_to_write

        _native.table_create(
            self._handle.get(),
            name,
            None if schema is None else schema.__arrow_c_schema__(),
            None if rows is None else stream_to_write(rows, text, self._context, self),
            _arguments.optional_path(location),
            partition_by,
            format_version or 0,
            _arguments.pairs(properties),
        )
        return self.open_table(name)

    def import_table(
        self,
        name: str,
        source: PathLike,
        *,
        schema_resolution: SchemaResolution = "first_file_wins",
        location: PathLike | None = None,
        format_version: int | None = None,
        properties: Properties | None = None,
        ignore_vanished: bool = False,
    ) -> WriteReport:
        """Creates or extends a table from a Parquet file, a folder or a glob, without copying."""
        report = _native.table_import(
            self._handle.get(),
            name,
            os.fspath(source),
            _arguments.choice("schema_resolution", schema_resolution, SchemaResolution),
            _arguments.optional_path(location),
            format_version or 0,
            _arguments.pairs(properties),
            ignore_vanished,
        )
        return WriteReport(*report)

    def register_table(self, name: str, metadata_location: PathLike) -> "Table":
        _native.catalog_register(self._handle.get(), name, os.fspath(metadata_location))
        return self.open_table(name)

    def rename_table(self, name: str, new_name: str) -> None:
        """Renames a table. No file moves, and the table keeps its indexes."""
        _native.catalog_rename(self._handle.get(), name, new_name)

    def drop_table(
        self, name: str, *, purge: bool = False, index_root: PathLike | None = None
    ) -> None:
        """Drops a table and its indexes. `purge` also deletes files that are provably its own."""
        _native.catalog_drop(self._handle.get(), name, purge, _arguments.index_root(index_root))

    def list_indexes(self, *, index_root: PathLike | None = None) -> list[_reports.CatalogIndex]:
        """The indexes of all tables, and the indexes whose tables are gone or unknown."""
        root = _arguments.index_root(index_root)
        found = _native.catalog_indexes(self._handle.get(), root, False, False)
        return [_reports.catalog_index(fields) for fields in found]

    def remove_gone_indexes(
        self, *, index_root: PathLike | None = None, dry_run: bool = False
    ) -> list[_reports.CatalogIndex]:
        """Deletes the indexes whose tables are gone, and returns them as they were."""
        root = _arguments.index_root(index_root)
        found = _native.catalog_indexes(self._handle.get(), root, True, dry_run)
        return [_reports.catalog_index(fields) for fields in found]


def _unpickle(
    uri: str | None, name: str | None, properties: Properties, context: Context
) -> Catalog:
    return Catalog(uri, name=name, properties=properties, context=context)


def _anchored_uri(uri: str | None) -> str | None:
    scheme, found, path = (uri or "").partition(":///")
    is_file = found and scheme.startswith("sqlite") and path and not path.startswith(":memory:")
    return f"{scheme}:///{_arguments.anchored(path)}" if is_file else uri


def _anchored_settings(uri: str | None, settings: Pairs) -> Pairs:
    """To a REST catalog, which a configured name may stand for, a warehouse is not a path."""
    paths = ["icepin.index-root"]
    if uri is None or (":" in uri and not uri.startswith("http")):
        paths.append("warehouse")
    return tuple(
        (key, _arguments.anchored(value) if value and key in paths else value)
        for key, value in settings
    )


def _below(parent: str | None, last: str) -> str:
    return f"{parent}.{_native.name_join(last)}" if parent else _native.name_join(last)
