/* The manifests of a snapshot. */
#ifndef ICEPIN_ICEBERG_MANIFEST_LIST_H
#define ICEPIN_ICEBERG_MANIFEST_LIST_H

#include "column/stats.h"
#include "iceberg/metadata.h"
#include "storage/path.h"

/* The table whose manifests are read, and how it is seen. */
typedef struct ManifestScope {
    Io io;
    const TableMetadata *metadata;
    const Field *schema; /* Partition values take their types from it. */
    PathMap path_map;
    bool is_confined;         /* To the table's location. */
    const Snapshot *added_by; /* If not NULL, only the data files that it added are seen. */
    bool reads_details;       /* See FileDetails. */
    bool reads_tombstones;    /* The entries of removed files are seen too. */
} ManifestScope;

/* Whether a path, as the metadata spells it, may not be read. */
bool scope_excludes(const ManifestScope *scope, const char *path);

/* The failure for such a path. */
MUST_CHECK icepin_status scope_refuse(const char *path, icepin_error *error);

typedef struct ManifestFile {
    const char *location; /* After the path map. */
    int64_t size;         /* As recorded, which may be wrong, or 0. */
    bool holds_deletes;
    int64_t snapshot_id; /* Of the commit that wrote it. */
    int64_t sequence_number;
    int64_t live_files; /* Added or existing. It may be COUNT_UNKNOWN. */
    bool has_row_ids;
    int64_t first_row_id; /* For those of its files that have none. */
    /* NULL if the snapshot has no manifest list: then only the manifest itself knows. */
    const PartitionSpec *spec;
    /* One for each field of the spec, in its metadata_partition_type. A count is 0 or unknown. */
    ColumnStats *partitions;
} ManifestFile;

typedef struct ManifestList {
    ManifestFile *manifests;
    size_t count;
} ManifestList;

/* `snapshot` may be NULL, and then has no manifests. Encrypted ones are refused. */
MUST_CHECK icepin_status manifest_list_read(const ManifestScope *scope, const Snapshot *snapshot,
                                            Arena *arena, ManifestList *out, icepin_error *error);

#endif
