/* Choosing which state of a table to read. The schemas are those that Iceberg's Java library
 * chooses: the current one for the current state and for a branch, and otherwise the snapshot's. */
#ifndef ICEPIN_ICEBERG_SNAPSHOT_H
#define ICEPIN_ICEBERG_SNAPSHOT_H

#include "iceberg/metadata.h"

typedef struct SnapshotChoice {
    const Snapshot *snapshot; /* NULL in a table that was never written to. */
    const TableSchema *schema;
} SnapshotChoice;

SnapshotChoice snapshot_choose_current(const TableMetadata *metadata);

/* These fail with ICEPIN_NOT_FOUND if there is no such snapshot. */
MUST_CHECK icepin_status snapshot_choose_id(const TableMetadata *metadata, int64_t id,
                                            SnapshotChoice *out, icepin_error *error);
MUST_CHECK icepin_status snapshot_choose_ref(const TableMetadata *metadata, const char *name,
                                             SnapshotChoice *out, icepin_error *error);
MUST_CHECK icepin_status snapshot_choose_time(const TableMetadata *metadata, int64_t timestamp_ms,
                                              SnapshotChoice *out, icepin_error *error);

#endif
