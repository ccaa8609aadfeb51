"""The reports that operations return. The headers under include/icepin explain each field."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias, get_args

from icepin._arrow import ArrowStreamSource

MaintainAction: TypeAlias = Literal["compact", "expire", "refresh_index", "expire_index"]
MaintainOutcome: TypeAlias = Literal["idle", "done", "skipped", "failed"]
TablePresence: TypeAlias = Literal["present", "gone", "unknown"]
RefreshOutcome: TypeAlias = Literal["unchanged", "layered", "folded", "rebuilt"]


@dataclass(frozen=True)
class Stats:
    """What a query has read in this process, summed over its planning and all its runs."""

    index: str | None
    rows: int
    data_files_read: int
    row_groups_read: int
    leaves_read: int
    uncovered_files: int
    bytes_read: int
    requests: int


@dataclass(frozen=True)
class ColumnInfo:
    """A column's type and statistics. None means not known.

    The bounds are text, and need not be values that occur.
    """

    name: str
    type: str
    required: bool
    lower_bound: str | None
    upper_bound: str | None
    null_count: int | None


@dataclass(frozen=True)
class TableInfo:
    """A table as its metadata describes it. Row counts and bounds take no account of deletes.

    For plain files the first five fields are None.
    """

    metadata_location: str | None
    location: str | None
    uuid: str | None
    format_version: int | None
    snapshot_id: int | None
    rows: int
    bytes: int
    data_files: int
    delete_files: int
    columns: tuple[ColumnInfo, ...]
    differing_files: dict[str, str]
    properties: dict[str, str]
    summary: dict[str, str]
    snapshot_properties: dict[str, str]


@dataclass(frozen=True)
class IndexPart:
    """An index snapshot or a layer."""

    id: int
    source_snapshot_id: int
    timestamp_ms: int
    in_use: bool
    entries: int
    leaves: int
    bytes: int


@dataclass(frozen=True)
class IndexInfo:
    """An index, as it serves the table's snapshot. `unusable` says why no query can use it."""

    name: str
    uuid: str
    type: str
    transform: str
    key: tuple[str, ...]
    include: tuple[str, ...]
    metadata_location: str
    metadata_json: str = field(repr=False)
    owner: Literal["catalog", "storage"]
    unusable: str | None
    inside_table: bool
    entries: int
    leaves: int
    bytes: int
    dead_entries: int
    covered_files: int
    table_files: int
    covered_rows: int
    table_rows: int
    snapshots: tuple[IndexPart, ...] = field(repr=False)
    layers: tuple[IndexPart, ...] = field(repr=False)


@dataclass(frozen=True)
class CatalogIndex:
    """An index in a listing of a whole catalog.

    `problem` says why the index is unusable, or why its table is unknown. The counts of covered and
    table files and rows are 0 unless the index could be opened with its table.
    """

    table_presence: TablePresence
    name: str
    table_uuid: str
    table: str | None
    location: str
    problem: str | None
    owner: str
    stored_files: int
    stored_bytes: int
    covered_files: int
    table_files: int
    covered_rows: int
    table_rows: int


@dataclass(frozen=True)
class RefreshReport:
    """What `Table.refresh_index` did. `files_added` counts data files that were newly indexed."""

    outcome: RefreshOutcome
    files_added: int
    entries_added: int
    entries_dropped: int
    layers_merged: int
    leaves_written: int
    leaves_reused: int
    bytes_written: int
    files_deleted: int
    outdated_parts: int


@dataclass(frozen=True)
class ExpireReport:
    """What `Table.expire_index` did. `files_waiting` are unused, but within their grace period."""

    snapshots_removed: int
    files_deleted: int
    bytes_deleted: int
    files_waiting: int
    outdated_parts: int


@dataclass(frozen=True)
class VerifyReport:
    """What `Table.verify_index` checked."""

    leaves: int
    entries: int
    data_files: int
    recall: float | None = None  # Of a vector index, for sampled rows as queries.


@dataclass(frozen=True)
class WriteReport:
    """What an append or an import did. `snapshot_id` is None if there was nothing to commit.

    For an import, `files_known` counts the files that the table had already, and `files_rewritten`
    the files that could not be used in place.
    """

    snapshot_id: int | None
    rows_added: int
    files_added: int
    bytes_added: int
    files_known: int
    files_rewritten: int


@dataclass(frozen=True)
class Remnant:
    """A place that may still hold erased values, and how to clear it."""

    kind: str
    place: str
    remedy: str


@dataclass(frozen=True)
class ChangeReport:
    """What an upsert, a delete or a conversion of deletes did.

    `snapshot_id` is None if nothing was committed. `index` is None if the rows were found by a
    scan. After a delete by keys, `unmatched` is a stream of the distinct keys without a row, which
    can be read once. After a delete with `rewrite`, `remnants` lists the places that may still hold
    the values. `events_too_old` counts the rows of an upsert that were skipped because the table
    has a newer row.
    """

    snapshot_id: int | None
    index: str | None
    keys_read: int
    keys_matched: int
    rows_added: int
    rows_removed: int
    masked_rows_erased: int
    data_files_added: int
    data_files_removed: int
    delete_files_added: int
    delete_files_removed: int
    attempts: int
    events_too_old: int
    unmatched: ArrowStreamSource | None = field(default=None, repr=False, compare=False)
    remnants: tuple[Remnant, ...] = ()


@dataclass(frozen=True)
class CompactReport:
    """What `Table.compact` did. `snapshot_id` is that of the last commit, or None.

    A dry run counts only the commits and what would be removed. Delete files are added for rows
    that other writers deleted meanwhile.
    """

    snapshot_id: int | None
    commits: int
    data_files_removed: int
    data_files_added: int
    delete_files_removed: int
    delete_files_added: int
    bytes_removed: int
    bytes_added: int
    rows_written: int
    indexes_refreshed: int
    attempts: int


@dataclass(frozen=True)
class EraseReport:
    """What `Table.erase` did. `clean` is True if the final check found no `remnants`.

    `clean` is False after a dry run. `snapshot_id` is the snapshot that was checked.
    `other_spellings` counts the rows that stay but that `ignore_case` would have erased. They are
    counted only if an index on lower() finds them.
    """

    clean: bool
    snapshot_id: int | None
    keys_read: int
    keys_matched: int
    rows_erased: int
    masked_rows_erased: int
    data_files_rewritten: int
    indexes_rebuilt: int
    snapshots_removed: int
    snapshots_kept: int
    files_deleted: int
    bytes_deleted: int
    files_checked: int
    other_spellings: int
    remnants: tuple[Remnant, ...]


@dataclass(frozen=True)
class TableExpireReport:
    """What `Table.expire` did. `files_deleted` counts files of all kinds.

    `files_left` counts unused files that were kept because they are not provably the table's own.
    After a dry run, `files` has the paths that would be deleted.
    """

    snapshots_removed: int
    snapshots_kept: int
    refs_removed: int
    files_deleted: int
    bytes_deleted: int
    data_files_deleted: int
    orphans_deleted: int
    files_left: int
    files: tuple[str, ...] = field(default=(), repr=False)


def catalog_index(fields: tuple[Any, ...]) -> CatalogIndex:
    return CatalogIndex(get_args(TablePresence)[fields[0]], *fields[1:])


def refresh_report(numbers: tuple[int, ...]) -> RefreshReport:
    outcome, *counts = numbers
    return RefreshReport(get_args(RefreshOutcome)[outcome], *counts)


@dataclass(frozen=True)
class MaintainStep:
    """One step of `Table.maintain`.

    `index` is None for a step on the table itself. `reason` says why the step was skipped or
    failed.
    """

    action: MaintainAction
    index: str | None
    outcome: MaintainOutcome
    reason: str | None
    report: CompactReport | TableExpireReport | RefreshReport | ExpireReport


def maintenance_step(fields: tuple[Any, ...]) -> MaintainStep:
    action, index, outcome, reason, counts = fields
    name = get_args(MaintainAction)[action]
    kinds = {"compact": CompactReport, "expire": TableExpireReport, "expire_index": ExpireReport}
    report = kinds[name](*counts) if name in kinds else refresh_report(counts)
    return MaintainStep(name, index, get_args(MaintainOutcome)[outcome], reason, report)
