"""The functions of python/binding. The headers under include/icepin say what they do."""

from typing import Any, NewType, TypeAlias

from icepin._arguments import Pairs
from icepin._filter import Tree
from icepin._text import NativeText
from icepin._values import KeyColumn, Value

ContextHandle = NewType("ContextHandle", object)
CatalogHandle = NewType("CatalogHandle", object)
TableHandle = NewType("TableHandle", object)
ScanHandle = NewType("ScanHandle", object)
JobHandle = NewType("JobHandle", object)
LookupHandle = NewType("LookupHandle", object)
Batches = NewType("Batches", object)

Names: TypeAlias = tuple[str, ...]
# A column is its name, its Arrow format, its length and its two or three buffers.
Keys: TypeAlias = Batches | tuple[KeyColumn, ...]
# The name, the Arrow format and the children.
Field: TypeAlias = tuple[str, str, tuple[Field, ...]]
# The key, the included columns, the transform, the properties and the memory, and then the type,
# the tokenizer, the language and the metric.
Definition: TypeAlias = tuple[
    Names, Names, str | None, Pairs, int, str, str | None, str | None, str | None
]
ChangeTuple: TypeAlias = tuple[
    int | None, str | None, int, int, int, int, int, int, int, int, int, int, int
]
StatsTuple: TypeAlias = tuple[str | None, int, int, int, int, int, int, int]
LookupRun: TypeAlias = tuple[object, StatsTuple]
WriteTuple: TypeAlias = tuple[int | None, int, int, int, int, int]

version: str

def context_open(
    threads: int,
    cache_bytes: int,
    properties: Pairs,
    disk_cache: str | None,
    disk_cache_bytes: int,
    progress: bool,
    /,
) -> ContextHandle: ...

# Arrow's capsules are plain objects. A function that is given a stream consumes it.
def schema_describe(schema: object, /) -> Field: ...
def stream_schema(stream: object, /) -> object: ...
def stream_count(stream: object, /) -> int: ...
def stream_collect(stream: object, /) -> object: ...
def batches_read(stream: object, /) -> Batches: ...

# catalog.c
def name_join(*levels: str) -> str: ...
def catalog_open(
    context: ContextHandle, uri: str | None, name: str | None, properties: Pairs, /
) -> CatalogHandle: ...
def catalog_label(catalog: CatalogHandle, /) -> str: ...
def catalog_exists(catalog: CatalogHandle, name: str, /) -> bool: ...
def catalog_list(catalog: CatalogHandle, namespace: str, /) -> list[tuple[str, str]]: ...
def catalog_register(catalog: CatalogHandle, name: str, location: str, /) -> None: ...
def catalog_rename(catalog: CatalogHandle, name: str, new_name: str, /) -> None: ...
def catalog_drop(catalog: CatalogHandle, name: str, purge: bool, root: str | None, /) -> None: ...
def namespace_create(catalog: CatalogHandle, name: str, properties: Pairs, /) -> None: ...
def namespace_update(
    catalog: CatalogHandle, name: str, changes: tuple[tuple[str, str | None], ...], /
) -> None: ...
def namespace_exists(catalog: CatalogHandle, name: str, /) -> bool: ...
def namespace_list(catalog: CatalogHandle, parent: str | None, /) -> list[str]: ...
def namespace_load(catalog: CatalogHandle, name: str, /) -> list[tuple[str, str]]: ...
def namespace_drop(catalog: CatalogHandle, name: str, /) -> None: ...

# table.c
def table_open(
    context: ContextHandle,
    source: str,
    catalog: CatalogHandle | None,
    snapshot_id: int | None,
    ref: str | None,
    as_of: str | None,
    path_map: Pairs,
    index_root: str | None,
    schema_resolution: int,
    metadata_location: str | None,
    metadata_json: str | None,
    is_name: bool,
    text: NativeText,
    target: TableHandle | None,
    reads_input: bool,
    /,
) -> TableHandle: ...
def table_state(table: TableHandle, /) -> tuple[int | None, str | None, str | None]:
    """The snapshot's ID, the metadata file, and the name in the catalog."""

def table_storage_settings(table: TableHandle, /) -> list[tuple[str, str]]: ...
def table_schema(table: TableHandle, /) -> object: ...
def table_info(table: TableHandle, /) -> dict[str, Any]: ...

# scan.c
def scan_open(
    table: TableHandle,
    partitions: int,
    columns: Names,
    where: str | None,
    filter: Tree | None,
    limit: int | None,
    keys: Keys | None,
    index: str | None,
    no_index: bool,
    max_scan_bytes: int | None,
    unordered: bool,
    no_pruning: bool,
    string_views: bool,
    ignore_case: bool,
    order_by: Names,
    memory: int,
    search: tuple[str | None, str | None, str | None, bytes | None, int, str | None, float, bool],
    /,
) -> ScanHandle: ...
def scan_from_json(context: ContextHandle, plan: str, /) -> ScanHandle: ...
def scan_stream(scan: ScanHandle, /) -> object: ...
def scan_partition_stream(scan: ScanHandle, /) -> object:
    """Of the first partition, which is all that a scan from JSON has."""

def scan_unmatched(scan: ScanHandle, /) -> object: ...
def stream_request_views(stream: object, schema: object = ..., /) -> None:
    """Without a schema, it asks for views in all strings and binaries."""

def scan_schema(scan: ScanHandle, /) -> object: ...
def scan_count(scan: ScanHandle, /) -> int: ...
def scan_explain(scan: ScanHandle, /) -> str: ...
def scan_partitions(scan: ScanHandle, /) -> tuple[str, ...]: ...
def scan_stats(scan: ScanHandle, /) -> StatsTuple: ...

# lookup.c
def lookup_prepare(
    table: TableHandle,
    key: Names,
    columns: Names,
    index: str | None,
    ignore_case: bool,
    max_rows: int,
    /,
) -> tuple[LookupHandle, StatsTuple]: ...
def lookup_run(lookup: LookupHandle, values: tuple[Value, ...], keys: int, /) -> LookupRun: ...

# index.c
def index_create(
    table: TableHandle, name: str, definition: Definition, define_only: bool, /
) -> None: ...
def index_register(table: TableHandle, name: str, location: str, /) -> None: ...
def index_refresh(table: TableHandle, name: str, mode: int, memory: int, /) -> tuple[int, ...]: ...
def catalog_indexes(
    catalog: CatalogHandle, root: str | None, removes: bool, dry_run: bool, /
) -> list[tuple[Any, ...]]: ...
def index_expire(
    table: TableHandle, name: str, keep: int | None, grace: int | None, dry_run: bool, /
) -> tuple[int, int, int, int, int]: ...
def index_verify(
    table: TableHandle, name: str, /
) -> tuple[int, int, int] | tuple[int, int, int, float]: ...
def index_drop(table: TableHandle, name: str, /) -> None: ...
def index_list(table: TableHandle, /) -> list[str]: ...
def index_info(table: TableHandle, name: str, /) -> dict[str, Any]: ...

# write.c
def table_create(
    catalog: CatalogHandle,
    name: str,
    schema: object,
    rows: object,
    location: str | None,
    partition_by: str | None,
    format_version: int,
    properties: Pairs,
    /,
) -> None: ...
def table_append(
    table: TableHandle, rows: object, properties: Pairs, ignore_extra_columns: bool, /
) -> WriteTuple: ...
def table_set_properties(
    table: TableHandle, changes: tuple[tuple[str, str | None], ...], /
) -> None: ...
def table_upsert(
    table: TableHandle,
    rows: object,
    key: Names,
    order_by: Names,
    marker_column: str | None,
    marker_value: str | None,
    rewrite: bool,
    dry_run: bool,
    properties: Pairs,
    partial: bool,
    ignore_extra_columns: bool,
    memory: int,
    /,
) -> ChangeTuple: ...
def table_delete(
    table: TableHandle,
    where: str | None,
    tree: Tree | None,
    keys: Keys | None,
    ignore_case: bool,
    rewrite: bool,
    dry_run: bool,
    properties: Pairs,
    remnants: list[tuple[str, str, str]],
    /,
) -> tuple[ChangeTuple, object]:
    """It fills `remnants`, and gives a stream of the unmatched keys, or None."""

def table_convert_deletes(
    table: TableHandle, dry_run: bool, properties: Pairs, /
) -> ChangeTuple: ...
def table_compact(
    table: TableHandle,
    where: str | None,
    tree: Tree | None,
    sort_by: tuple[str, ...],
    memory: int,
    dry_run: bool,
    /,
) -> tuple[int | None, int, int, int, int, int, int, int, int, int, int]: ...
def table_erase(
    table: TableHandle,
    where: str | None,
    tree: Tree | None,
    keys: Keys | None,
    ignore_case: bool,
    dry_run: bool,
    remnants: list[tuple[str, str, str]],
    /,
) -> tuple[bool, int | None, int, int, int, int, int, int, int, int, int, int, int, int]:
    """It fills `remnants`."""

def table_expire(
    table: TableHandle,
    older_than_ms: int | None,
    keep_snapshots: int | None,
    orphans: bool,
    orphans_older_than_ms: int | None,
    dry_run: bool,
    files: list[str],
    /,
) -> tuple[int, int, int, int, int, int, int, int]:
    """A dry run fills `files`."""

def table_import(
    catalog: CatalogHandle,
    name: str,
    source: str,
    schema_resolution: int,
    location: str | None,
    format_version: int,
    properties: Pairs,
    ignore_vanished: bool,
    /,
) -> WriteTuple: ...
def job_plan_create(
    table: TableHandle, name: str, definition: Definition, options: tuple[int, int], /
) -> JobHandle: ...
def job_plan_refresh(
    table: TableHandle, name: str, mode: int, memory: int, options: tuple[int, int], /
) -> JobHandle: ...
def job_describe(job: JobHandle, /) -> tuple[int, int, bytes]: ...
def job_sort(context: ContextHandle, plan: bytes, share: int, /) -> object: ...
def job_merge(context: ContextHandle, plan: bytes, messages: object, /) -> object: ...
def job_commit(job: JobHandle, receipts: object, /) -> tuple[int, ...]: ...

# maintain.c
def table_maintain(table: TableHandle, memory: int, steps: list[tuple[Any, ...]], /) -> None: ...
