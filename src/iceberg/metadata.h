/* src/iceberg reads a table's own files: metadata, manifests and deletion vectors. It knows no
 * catalog.
 *
 * This header holds table metadata of format versions 1 to 3. All of it lives in the arena that it
 * was read into and does not change, so threads may share it. */
#ifndef ICEPIN_ICEBERG_METADATA_H
#define ICEPIN_ICEBERG_METADATA_H

#include "base/json.h"
#include "expr/transform.h"
#include "iceberg/name_mapping.h"
#include "storage/storage.h"

typedef struct TableSchema {
    int32_t id;
    Field root;
} TableSchema;

typedef struct PartitionField {
    const char *name;
    int32_t id;
    int32_t source_id; /* FIELD_ID_NONE for a transform of several columns, which is unknown. */
    Transform transform;
} PartitionField;

typedef struct PartitionSpec {
    int32_t id;
    PartitionField *fields;
    size_t field_count;
} PartitionSpec;

enum { SCHEMA_ID_NONE = -1, NEWEST_FORMAT_VERSION = 3 };

typedef struct Snapshot {
    int64_t id;
    int64_t parent_id; /* Its own ID if it has no parent. */
    int64_t sequence_number;
    int64_t timestamp_ms;
    int32_t schema_id; /* May be SCHEMA_ID_NONE. */
    bool adds_files;   /* Its summary says so. */
    bool is_append;    /* Likewise. */
    bool is_encrypted;
    const char *manifest_list; /* NULL where version 1 names the manifests here. */
    const char **manifests;
    size_t manifest_count;
    const icepin_property *summary;
    size_t summary_count;
} Snapshot;

typedef struct SnapshotRef {
    const char *name;
    int64_t snapshot_id;
    bool is_branch;
} SnapshotRef;

typedef struct SnapshotLogEntry {
    int64_t timestamp_ms;
    int64_t snapshot_id;
} SnapshotLogEntry;

typedef struct TableMetadata {
    int32_t format_version;
    const char *uuid; /* Version 1 may have none. */
    const char *location;
    bool is_encrypted;
    int64_t last_sequence_number; /* 0 in version 1. */
    const TableSchema *current_schema;
    const Snapshot *current_snapshot; /* NULL in a table that was never written to. */
    const NameMapping *name_mapping;  /* May be NULL. */

    TableSchema *schemas;
    size_t schema_count;
    PartitionSpec *specs;
    size_t spec_count;
    Snapshot *snapshots;
    size_t snapshot_count;
    SnapshotRef *refs;
    size_t ref_count;
    SnapshotLogEntry *snapshot_log;
    size_t snapshot_log_count;
    const char **earlier_files; /* Those of the metadata log, the oldest first. */
    size_t earlier_file_count;
    const icepin_property *properties;
    size_t property_count;
} TableMetadata;

/* The file may be gzipped, whatever its name. */
MUST_CHECK icepin_status metadata_read(Io io, const char *path, Arena *arena, TableMetadata *out,
                                       icepin_error *error);
MUST_CHECK icepin_status metadata_parse(Slice content, const Limits *limits, Arena *arena,
                                        TableMetadata *out, icepin_error *error);

/* metadata_parse through the cache, by the content itself, so that a table which is opened for each
 * request is parsed once. `*pin` has the TableMetadata as its value. */
MUST_CHECK icepin_status metadata_pin(icepin_context *context, const char *place, Slice content,
                                      CacheEntry **pin, icepin_error *error);

MUST_CHECK icepin_status metadata_from_json(const json_t *root, Arena *arena,
                                            TableMetadata *metadata, icepin_error *error);

/* What tells apart the metadata files in one folder. */
typedef struct MetadataStamp {
    const char *uuid;
    int64_t last_updated_ms;
} MetadataStamp;

/* Reads just the stamp, of any format version. What the file lacks is NULL or 0. */
MUST_CHECK icepin_status metadata_read_stamp(Io io, const char *path, Arena *arena,
                                             MetadataStamp *out, icepin_error *error);

/* These return NULL for what the table does not have. */
const char *metadata_property(const TableMetadata *metadata, const char *key);
const TableSchema *metadata_schema(const TableMetadata *metadata, int32_t id);
const PartitionSpec *metadata_spec(const TableMetadata *metadata, int32_t id);
const Snapshot *metadata_snapshot(const TableMetadata *metadata, int64_t id);

/* Where new files of a `kind`, "data" or "metadata", go in the table of this JSON. It is absolute.
 */
MUST_CHECK icepin_status metadata_write_folder(const json_t *table, const char *kind, Arena *arena,
                                               const char **out, icepin_error *error);

/* Finds a field, which may since have been dropped, in the newest schema that has it. Like
 * field_find_id it searches structs only. NULL if no schema does. `schema` and `path` may be NULL.
 */
const Field *metadata_find_field(const TableMetadata *metadata, int32_t id, const Field **schema,
                                 FieldPath *path);

bool metadata_was_ever_partitioned(const TableMetadata *metadata);

/* The type of a partition field's values for a reader of `schema`. TYPE_UNKNOWN if the transform or
 * the source column is not known: the values then read as null, and rule nothing out. */
Type metadata_partition_type(const TableMetadata *metadata, const Field *schema,
                             const PartitionField *field);

/* Whether it has no fields but void ones. */
bool partition_spec_is_unpartitioned(const PartitionSpec *spec);

#endif
