"""Tables: their queries, their indexes and their rows."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Literal, TypeAlias

from icepin import _arguments, _host, _native, _reports
from icepin._arguments import Columns, PathLike, Properties
from icepin._arrow import ArrowStreamSource, Collected, Schema, stream_of
from icepin._catalog import Catalog
from icepin._context import Context
from icepin._errors import AlreadyExistsError, Error, InvalidArgumentError
from icepin._filter import Filter, Tree, comparisons
from icepin._lookup import probe
from icepin._scan import Query, Scan
from icepin._search import Metric, Search, Vectors, checked_recall, pack
from icepin._state import Source, State
from icepin._text import Envelope, TextOptions
from icepin._values import key_column, key_lists

Keys: TypeAlias = Mapping[str, object] | ArrowStreamSource
IndexType: TypeAlias = Literal["scalar", "term", "vector"]
Tokenizer: TypeAlias = Literal["words", "ngrams"]
RefreshMode: TypeAlias = Literal["automatic", "fold", "full"]


class Table:
    """An Iceberg table at one snapshot, or plain files, from `icepin.open`.

    The object stays on its snapshot until `refresh()`. A method that changes the table refreshes
    the object too, except in a dry run. Methods that change only an index do not.

    Threads may share it. An unpickled copy opens on the same snapshot with the same indexes. The
    pickle holds the catalog and storage settings, including any credentials.
    """

    def __init__(self, state: State, reload: Callable[[Source], Source] | None = None) -> None:
        """`reload` asks a catalog that only its caller knows for what is current."""
        self._state, self._reload = state, reload

    def __reduce__(self) -> tuple[object, ...]:
        return Table, (self._state,)

    def __repr__(self) -> str:
        return f"<icepin.Table {self._state.latest.name}, snapshot {self.snapshot_id}>"

    @property
    def _handle(self) -> _native.TableHandle:
        return self._state.handle.get()

    @property
    def schema(self) -> Schema:
        return Schema(self._state.export_schema)

    @property
    def snapshot_id(self) -> int | None:
        """None for a table with no snapshot, and for plain files."""
        return self._state.snapshot_id

    def info(self) -> _reports.TableInfo:
        fields = _native.table_info(self._handle)
        fields["format_version"] = fields["format_version"] or None
        fields["columns"] = tuple(_reports.ColumnInfo(**column) for column in fields["columns"])
        fields["differing_files"] = dict(fields["differing_files"])
        return _reports.TableInfo(**fields)

    def refresh(self) -> None:
        """Moves to the table's latest state. Existing results keep their snapshot."""
        self._state = self._open_latest()

    def _open_latest(self) -> State:
        source = self._state.latest
        return State(self._reload(source) if self._reload else source)

    def _handle_for_upkeep(self) -> _native.TableHandle:
        """One from which the library finds the table's latest state."""
        return self._open_latest().handle.get()

    def scan(
        self,
        columns: Columns | None = None,
        *,
        where: str | Filter | None = None,
        order_by: Columns | None = None,
        limit: int | None = None,
        keys: Keys | None = None,
        ignore_case: bool = False,
        memory: int | None = None,
        index: str | None = None,
        no_index: bool = False,
        max_scan_bytes: int | None = None,
        unordered: bool = False,
        no_pruning: bool = False,
        string_views: bool = False,
    ) -> Scan:
        """Plans a query, with an index where one fits. The rows are the same either way.

        `columns` may name a struct's field as "a.b", and "_file" and "_pos" for each row's data
        file and position. With `keys` it may also name "_key", the position of the row's key among
        the keys.

        `ignore_case` matches the text of `where` and `keys` in any letter case. `order_by`, such as
        ["ts desc", "id"], sorts the rows within `memory` bytes. Nulls come last unless a term says
        "nulls first". `unordered` lets rows come in any order, which saves memory and waiting.
        `string_views` gives strings and binaries as Arrow's view types.

        With `index`, the query fails unless that index can be used. With `max_scan_bytes`, it fails
        if it must scan more bytes than that because no index serves it. `no_pruning` trusts no
        statistics and no index, and tests every row.
        """
        state = self._state
        query = Query(
            _arguments.selection(columns),
            *_text_and_tree(state, where),
            _arguments.optional_count("limit", limit),
            None if keys is None else _hold_keys(state, keys),
            index,
            no_index,
            _arguments.optional_count("max_scan_bytes", max_scan_bytes),
            unordered,
            no_pruning,
            string_views,
            ignore_case,
            _arguments.order_terms(order_by),
            _arguments.size("memory", memory),
        )
        return Scan(state, query)

    def lookup(
        self,
        keys: Keys,
        columns: Columns | None = None,
        *,
        ignore_case: bool = False,
        order_by: Columns | None = None,
        limit: int | None = None,
        index: str | None = None,
        string_views: bool = False,
    ) -> Scan:
        """Finds the rows that have one of the keys. Each row comes once, unordered by default.

        `keys` is an Arrow table or stream, or a dict from columns to values or lists. The lists are
        read side by side, like the columns of a table: {"a": [1, 2], "b": [3, 4]} is the two keys
        (1, 3) and (2, 4). Columns are named as in `create_index`. For a list column, a key is one
        element. The options are as for `scan`.
        """
        state, selected = self._state, _arguments.selection(columns)
        if (
            type(keys) is dict
            and not (string_views or order_by)
            and limit is None
            and (found := probe(state, keys, selected, index, ignore_case))
        ):
            return found
        terms = _arguments.order_terms(order_by)
        return self.scan(
            selected or None,
            keys=keys,
            ignore_case=ignore_case,
            order_by=terms,
            limit=limit,
            index=index,
            unordered=not terms,
            string_views=string_views,
        )

    def search(
        self,
        on: str,
        *,
        text: str | None = None,
        language: str | None = None,
        near: Vectors = None,
        metric: Metric | None = None,
        recall: float | None = None,
        exact: bool = False,
        limit: int = 10,
        where: str | Filter | None = None,
        columns: Columns | None = None,
        index: str | None = None,
        no_index: bool = False,
        max_scan_bytes: int | None = None,
        string_views: bool = False,
    ) -> Scan:
        """Searches the column `on` for words (`text`) or for the nearest vectors (`near`).

        It gives the best `limit` rows that pass `where`, best first.

        With `text`, rows are ranked by BM25, and get the column "_score". `language` stems the
        words. A term index in the same language is used if there is one.

        With `near`, a vector, rows get the column "_distance". The `metric` is by default that of
        the column's index. `near` may also be a matrix of queries: each query then gets `limit`
        rows, with the query's number in "_key". With an index the search is approximate, and
        `recall` is the share of the true neighbours to find, by default 0.95. `exact` measures the
        distance of every row instead.

        The other options are as for `scan`.
        """
        if not isinstance(on, str):
            raise TypeError(f"search takes the name of one column, not {type(on).__name__}")
        numbers, query_count = (None, 0) if near is None else pack(near)
        state = self._state
        query = Query(
            _arguments.selection(columns),
            *_text_and_tree(state, where),
            _arguments.optional_count("limit", limit),
            index_name=index,
            no_index=no_index,
            max_scan_bytes=_arguments.optional_count("max_scan_bytes", max_scan_bytes),
            string_views=string_views,
            search=Search(
                on, text, language, numbers, query_count, metric, checked_recall(recall), exact
            ),
        )
        return Scan(state, query)

    def append(
        self,
        rows: ArrowStreamSource | PathLike,
        *,
        text: TextOptions | None = None,
        ignore_extra_columns: bool = False,
        snapshot_properties: Properties | None = None,
    ) -> _reports.WriteReport:
        """Adds rows in one commit. Columns are matched by name.

        `rows` is Arrow data, or the path of plain files. `text` says how to read CSV or JSON Lines.
        """
        stream, properties = self._stream_of(rows, text), _arguments.pairs(snapshot_properties)
        counts = _native.table_append(self._handle, stream, properties, ignore_extra_columns)
        self._move_on()
        return _reports.WriteReport(*counts)

    def upsert(
        self,
        rows: ArrowStreamSource | PathLike,
        key: Columns,
        *,
        text: TextOptions | None = None,
        order_by: Columns = (),
        delete_marker: str | tuple[str, str | int | bool] | None = None,
        partial: bool = False,
        envelope: Envelope | None = None,
        ignore_extra_columns: bool = False,
        memory: int | None = None,
        rewrite: bool = False,
        dry_run: bool = False,
        snapshot_properties: Properties | None = None,
    ) -> _reports.ChangeReport:
        """Replaces the rows that have these keys, and adds the others, in the table's latest state.

        Among rows with the same key, the last by `order_by` wins, even if that is the row in the
        table. A row deletes its key if the boolean column `delete_marker` is true. `delete_marker`
        may also be a pair of a column and a value. `rewrite` replaces the data files of the old
        rows, and adds no delete files. `rows` and `text` are as for `append`.

        With `partial`, a row changes only the columns that it gives. With `envelope`, `rows` is the
        path of a file of change events. Rows beyond `memory` bytes spill to a temporary file.
        """
        if envelope and not isinstance(rows, str | os.PathLike):
            raise InvalidArgumentError("envelope= is for rows that are given by their path")
        if envelope:
            text = dataclasses.replace(text or TextOptions(), _envelope=envelope)
        column, value = None, None
        if isinstance(delete_marker, tuple):
            ((column, value),) = _arguments.pairs(dict([delete_marker]))
        else:
            column = delete_marker
        counts = _native.table_upsert(
            self._handle,
            self._stream_of(rows, text),
            _arguments.column_names(key),
            _arguments.column_names(order_by),
            column,
            value,
            rewrite,
            dry_run,
            _arguments.pairs(snapshot_properties),
            partial,
            ignore_extra_columns,
            _arguments.size("memory", memory),
        )
        self._move_on(not dry_run)
        return _reports.ChangeReport(*counts)

    def delete(
        self,
        where: str | Filter | None = None,
        *,
        keys: Keys | None = None,
        ignore_case: bool = False,
        rewrite: bool = False,
        dry_run: bool = False,
        snapshot_properties: Properties | None = None,
    ) -> _reports.ChangeReport:
        """Deletes the rows that pass `where` and have one of `keys`, in the table's latest state.

        `ignore_case` is as for `scan`. `rewrite` replaces the rows' data files, and reports where
        else the values may remain.
        """
        state = self._state
        remnants: list[tuple[str, str, str]] = []
        counts, unmatched = _native.table_delete(
            self._handle,
            *_text_and_tree(state, where),
            None if keys is None else _hold_keys(state, keys),
            ignore_case,
            rewrite,
            dry_run,
            _arguments.pairs(snapshot_properties),
            remnants,
        )
        self._move_on(not dry_run)
        return _reports.ChangeReport(
            *counts,
            None if unmatched is None else Collected(unmatched),
            tuple(_reports.Remnant(*remnant) for remnant in remnants),
        )

    def convert_deletes(
        self, *, dry_run: bool = False, snapshot_properties: Properties | None = None
    ) -> _reports.ChangeReport:
        """Turns equality deletes into position deletes or deletion vectors."""
        properties = _arguments.pairs(snapshot_properties)
        counts = _native.table_convert_deletes(self._handle, dry_run, properties)
        self._move_on(not dry_run)
        return _reports.ChangeReport(*counts)

    def compact(
        self,
        where: str | Filter | None = None,
        *,
        sort_by: Columns = (),
        memory: int | None = None,
        dry_run: bool = False,
    ) -> _reports.CompactReport:
        """Packs small files, applies deletes, and refreshes the indexes.

        `where` limits the work to files that may hold matching rows. `sort_by`, such as ["day", "ts
        desc"], rewrites all the chosen files in that order.
        """
        counts = _native.table_compact(
            self._handle,
            *_text_and_tree(self._state, where),
            _arguments.column_names(sort_by),
            _arguments.size("memory", memory),
            dry_run,
        )
        self._move_on(not dry_run)
        return _reports.CompactReport(*counts)

    def erase(
        self,
        where: str | Filter | None = None,
        *,
        keys: Keys | None = None,
        ignore_case: bool = False,
        dry_run: bool = False,
    ) -> _reports.EraseReport:
        """Erases rows for good from the table, its history and its indexes.

        The rows are chosen as for `delete`. If the report is not `clean`, there is a warning, and
        the report's `remnants` list the places that may still hold the rows.
        """
        state = self._state
        found: list[tuple[str, str, str]] = []
        counts = _native.table_erase(
            self._handle,
            *_text_and_tree(state, where),
            None if keys is None else _hold_keys(state, keys),
            ignore_case,
            dry_run,
            found,
        )
        self._move_on(not dry_run)
        if found and not dry_run:
            _host.warn("the erasure is not complete; the report's remnants tell what is left")
        return _reports.EraseReport(*counts, tuple(_reports.Remnant(*it) for it in found))

    def expire(
        self,
        *,
        older_than: timedelta | None = None,
        keep_snapshots: int | None = None,
        orphans: bool = False,
        orphans_older_than: timedelta | None = None,
        dry_run: bool = False,
    ) -> _reports.TableExpireReport:
        """Removes old snapshots, and deletes the files that only they name.

        Without arguments it follows the table's retention properties. `orphans` also deletes the
        files in the table's folders that no snapshot has named, once they are older than
        `orphans_older_than`, by default 3 days.
        """
        files: list[str] = []
        counts = _native.table_expire(
            self._handle,
            _arguments.optional_age_ms("older_than", older_than),
            _arguments.optional_count("keep_snapshots", keep_snapshots, least=1),
            orphans,
            _arguments.optional_age_ms("orphans_older_than", orphans_older_than),
            dry_run,
            files,
        )
        self._move_on(not dry_run)
        return _reports.TableExpireReport(*counts, tuple(files))

    def maintain(self, *, memory: int | None = None) -> tuple[_reports.MaintainStep, ...]:
        """Compacts the table, expires its snapshots and refreshes its indexes, each when it is due.

        Snapshots expire only by the table's own retention properties. All steps run even if one
        fails. The first error is then raised, with all the steps in its `steps`.
        """
        steps: list[tuple[object, ...]] = []
        try:
            _native.table_maintain(
                self._handle_for_upkeep(), _arguments.size("memory", memory), steps
            )
        except Error as error:
            error.steps = tuple(map(_reports.maintenance_step, steps))
            raise
        finally:
            self._move_on(bool(steps))
        return tuple(map(_reports.maintenance_step, steps))

    def set_properties(self, changes: _arguments.PropertyChanges) -> None:
        """Sets properties, and removes those whose value is None, in one commit."""
        _native.table_set_properties(self._handle, _arguments.changes(changes))
        self._move_on()

    def _stream_of(self, rows: ArrowStreamSource | PathLike, text: TextOptions | None) -> object:
        source = self._state.latest
        return stream_to_write(rows, text, source.context, source.catalog, self._handle)

    def _move_on(self, has_written: bool = True) -> None:
        try:
            if has_written:
                self.refresh()
        except Error as error:  # To raise it would invite the same write again.
            _host.warn(f"the change was committed, but the table was not refreshed: {error}")

    def list_indexes(self) -> list[_reports.IndexInfo]:
        return [self.index(name) for name in _native.index_list(self._handle)]

    def index(self, name: str) -> _reports.IndexInfo:
        fields = _native.index_info(self._handle, name)
        for parts in ("snapshots", "layers"):
            fields[parts] = tuple(_reports.IndexPart(*part) for part in fields[parts])
        return _reports.IndexInfo(**fields)

    def create_index(
        self,
        name: str,
        key: Columns,
        *,
        type: IndexType = "scalar",
        tokenizer: Tokenizer | None = None,
        language: str | None = None,
        metric: Metric | None = None,
        include: Columns = (),
        transform: str | None = None,
        properties: Properties | None = None,
        memory: int | None = None,
        define_only: bool = False,
        if_not_exists: bool = False,
    ) -> _reports.IndexInfo:
        """Builds an index of this snapshot, without changing the table.

        Each part of `key` is a column or an expression such as "lower(email)" or
        "attributes['user']". For a list column, the elements are indexed. `include` copies columns
        into the index, and "*" copies all. `transform` is "identity", "bucket[N]" or "hilbert".
        `memory` is the bytes that sorting may take. `define_only` leaves the index empty, for a
        refresh to fill.

        A "term" index is on the text of one column. The `tokenizer` "words", which is the default,
        serves `match()` and `search` in the same `language`. "ngrams" serves LIKE and ILIKE.

        A "vector" index is on a column of embeddings. It serves `search` in its `metric`, which is
        by default "cosine".
        """
        definition = self._define_index(
            key, include, transform, properties, memory, (type, tokenizer, language, metric)
        )
        try:
            _native.index_create(self._handle, name, definition, define_only)
        except AlreadyExistsError:
            if not if_not_exists:
                raise
        self._state.forget_lookups()
        return self.index(name)

    def _define_index(
        self,
        key: Columns,
        include: Columns,
        transform: str | None,
        properties: Properties | None,
        memory: int | None,
        kind: tuple[IndexType, Tokenizer | None, str | None, Metric | None] = (
            "scalar",
            None,
            None,
            None,
        ),
    ) -> _native.Definition:
        included = _arguments.column_names(include)
        return (
            _arguments.column_names(key),
            tuple(self.schema.names) if included == ("*",) else included,
            transform,
            _arguments.pairs(properties),
            _arguments.size("memory", memory),
            *kind,
        )

    def register_index(self, name: str, metadata_location: PathLike) -> _reports.IndexInfo:
        """Registers an existing index with the table. No file is copied."""
        _native.index_register(self._handle, name, os.fspath(metadata_location))
        self._state.forget_lookups()
        return self.index(name)

    def refresh_index(
        self, name: str, *, mode: RefreshMode = "automatic", memory: int | None = None
    ) -> _reports.RefreshReport:
        """Brings an index up to the table's latest state. This object stays on its snapshot."""
        report = _native.index_refresh(
            self._handle_for_upkeep(),
            name,
            _arguments.choice("mode", mode, RefreshMode),
            _arguments.size("memory", memory),
        )
        self._state.forget_lookups()
        return _reports.refresh_report(report)

    def expire_index(
        self,
        name: str,
        *,
        keep_snapshots: int | None = None,
        grace_seconds: int | None = None,
        dry_run: bool = False,
    ) -> _reports.ExpireReport:
        """Removes old index snapshots, and deletes files that were unused for the grace period."""
        report = _native.index_expire(
            self._handle_for_upkeep(),
            name,
            _arguments.optional_count("keep_snapshots", keep_snapshots),
            _arguments.optional_count("grace_seconds", grace_seconds),
            dry_run,
        )
        self._state.forget_lookups()
        return _reports.ExpireReport(*report)

    def verify_index(self, name: str) -> _reports.VerifyReport:
        """Compares the whole index with the data files. A fault raises CorruptError."""
        return _reports.VerifyReport(*_native.index_verify(self._handle, name))

    def drop_index(self, name: str) -> None:
        _native.index_drop(self._handle, name)
        self._state.forget_lookups()


def stream_to_write(
    rows: ArrowStreamSource | PathLike,
    text: TextOptions | None,
    context: Context,
    catalog: Catalog | None,
    target: _native.TableHandle | None = None,
) -> object:
    """A path is opened with the columns of all its files, and with `target` in view."""
    if not isinstance(rows, str | os.PathLike):
        if text:
            raise InvalidArgumentError("text= is for rows that are given by their path")
        return stream_of(rows, "the rows")
    name = rows if isinstance(rows, str) else _arguments.anchored(rows)
    union = _arguments.choice("schema_resolution", "union_by_name", _arguments.SchemaResolution)
    source = Source(context, name, catalog, schema_resolution=union, text=text)
    return stream_of(Table(State(source, target)).scan(), "the rows")


def _text_and_tree(state: State, where: str | Filter | None) -> tuple[str | None, Tree | None]:
    if not isinstance(where, str | Filter | None):
        raise TypeError(f"where is a str or an icepin.Filter, not {type(where).__name__}")
    tree = where._tree if isinstance(where, Filter) else None
    for column, values in comparisons(tree) if tree else ():
        state.check_values(column, values)
    return where if isinstance(where, str) else None, tree


def _hold_keys(state: State, keys: Keys) -> _native.Keys:
    if not isinstance(keys, Mapping):
        return _native.batches_read(stream_of(keys, "keys that are not a dict"))
    lists = key_lists(keys)
    for column, values in lists.items():
        state.check_values(column, values)
    return tuple(key_column(column, values) for column, values in lists.items())
