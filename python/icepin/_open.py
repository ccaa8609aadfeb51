"""Finds the table that a name, a path or an object stands for."""

from __future__ import annotations

import datetime
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from icepin import _arguments, _pyiceberg
from icepin._arguments import PathLike, Properties, SchemaResolution
from icepin._catalog import Catalog
from icepin._context import Context, default_context
from icepin._errors import InvalidArgumentError
from icepin._state import Source, State
from icepin._table import Table
from icepin._text import TextOptions

if TYPE_CHECKING:
    import pyiceberg.table


def open(
    source: PathLike | pyiceberg.table.Table,
    *,
    catalog: str | Catalog | None = None,
    catalog_name: str | None = None,
    properties: Properties | None = None,
    snapshot_id: int | None = None,
    ref: str | None = None,
    as_of: datetime.datetime | str | int | None = None,
    path_map: Mapping[str, PathLike] | None = None,
    index_root: PathLike | None = None,
    schema_resolution: SchemaResolution = "first_file_wins",
    text: TextOptions | None = None,
    context: Context | None = None,
) -> Table:
    """Opens a table by name or path, plain files, or a PyIceberg table.

    `catalog`, `catalog_name` and `properties` are as for `Catalog`. At most one of `snapshot_id`,
    `ref` and `as_of` chooses the snapshot. For `as_of`, a time without a zone is UTC, and a number
    is milliseconds since 1970. `path_map` rewrites prefixes of the paths that the table records.
    `index_root` is where indexes are kept, by default $ICEPIN_INDEX_ROOT or else the table's
    folder.

    Plain files are Parquet, CSV or JSON Lines, and "-" is standard input. `text` says how to read
    CSV and JSON Lines.
    """
    if isinstance(catalog, Catalog):
        if catalog_name or properties or context not in (None, catalog._context):
            raise InvalidArgumentError(
                "a Catalog has its own name, properties and context; give them to Catalog()"
            )
        context = catalog._context
    elif catalog is not None:
        catalog = Catalog(catalog, name=catalog_name, properties=properties, context=context)
        context = catalog._context
    options = Source(
        context or default_context(),
        "",
        catalog,
        snapshot_id,
        ref,
        None if as_of is None else _time_text(as_of),
        tuple((prefix, _arguments.anchored(place)) for prefix, place in (path_map or {}).items()),
        _arguments.index_root(index_root),
        _arguments.choice("schema_resolution", schema_resolution, SchemaResolution),
        text=text,
    )
    if _pyiceberg.is_table(source):
        return _pyiceberg.open_table(source, options, _arguments.pairs(properties))
    if not isinstance(source, str | os.PathLike):
        raise TypeError(
            f"a source is a name, a path or a PyIceberg table, not {type(source).__name__}"
        )
    name = source if isinstance(source, str) else _arguments.anchored(source)
    if catalog is None and _needs_default_catalog(name, properties):
        catalog = Catalog(name=catalog_name, properties=properties, context=context)
        options = replace(options, context=catalog._context)
    elif catalog is None:
        shared = options.context._with_more_storage(_arguments.pairs(properties))
        options = replace(options, context=shared)
    return Table(State(replace(options, name=name, catalog=catalog)))


def _time_text(time: datetime.date | str | int) -> str:
    return time.isoformat() if isinstance(time, datetime.date) else str(time)


def _needs_default_catalog(source: str, properties: Properties | None) -> bool:
    """What can only be a path has no use for it, unless it has a say in where indexes lie."""
    could_be_name = "/" not in source or '"' in source
    has_say = _arguments.environment("ICEPIN_CATALOG") or "icepin.index-root" in (properties or {})
    return could_be_name or bool(has_say)
