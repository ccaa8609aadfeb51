#include "iceberg/snapshot.h"

#include <inttypes.h>

#include "base/spelling.h"

SnapshotChoice snapshot_choose_current(const TableMetadata *metadata) {
    return (SnapshotChoice){metadata->current_snapshot, metadata->current_schema};
}

static icepin_status choose(const TableMetadata *metadata, int64_t id, bool with_own_schema,
                            SnapshotChoice *out, icepin_error *error) {
    *out = (SnapshotChoice){metadata_snapshot(metadata, id), metadata->current_schema};
    if (!out->snapshot)
        return FAIL(error, ICEPIN_NOT_FOUND,
                    "the table has no snapshot %" PRId64 "; it may have expired", id);
    if (with_own_schema && out->snapshot->schema_id != SCHEMA_ID_NONE)
        out->schema = metadata_schema(metadata, out->snapshot->schema_id);
    if (!out->schema)
        return FAIL(error, ICEPIN_CORRUPT,
                    "snapshot %" PRId64 " has schema %d, which the table does not list", id,
                    out->snapshot->schema_id);
    return ICEPIN_OK;
}

icepin_status snapshot_choose_id(const TableMetadata *metadata, int64_t id, SnapshotChoice *out,
                                 icepin_error *error) {
    return choose(metadata, id, true, out, error);
}

icepin_status snapshot_choose_ref(const TableMetadata *metadata, const char *name,
                                  SnapshotChoice *out, icepin_error *error) {
    if (strcmp(name, "main") == 0) {
        *out = snapshot_choose_current(metadata);
        return ICEPIN_OK;
    }
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < metadata->ref_count; i++) {
        const SnapshotRef *ref = &metadata->refs[i];
        if (strcmp(ref->name, name) == 0)
            return choose(metadata, ref->snapshot_id, !ref->is_branch, out, error);
        suggestion_consider(&suggestion, ref->name);
    }
    if (suggestion.best)
        return FAIL(error, ICEPIN_NOT_FOUND,
                    "the table has no branch or tag '%s'; did you mean '%s'?", name,
                    suggestion.best);
    return FAIL(error, ICEPIN_NOT_FOUND, "the table has no branch or tag '%s'", name);
}

icepin_status snapshot_choose_time(const TableMetadata *metadata, int64_t timestamp_ms,
                                   SnapshotChoice *out, icepin_error *error) {
    const SnapshotLogEntry *best = NULL;
    if (metadata->snapshot_log_count == 0)
        return FAIL(error, ICEPIN_NOT_FOUND,
                    "the table has no snapshot log, so a snapshot cannot be chosen by time");
    /* Of entries with the same time, the Java library takes the first. */
    for (size_t i = 0; i < metadata->snapshot_log_count; i++) {
        const SnapshotLogEntry *entry = &metadata->snapshot_log[i];
        if (entry->timestamp_ms <= timestamp_ms &&
            (!best || entry->timestamp_ms > best->timestamp_ms))
            best = entry;
    }
    if (!best)
        return FAIL(error, ICEPIN_NOT_FOUND,
                    "the table has no snapshot as of %" PRId64
                    " ms since 1970; its history starts at %" PRId64,
                    timestamp_ms, metadata->snapshot_log[0].timestamp_ms);
    return choose(metadata, best->snapshot_id, true, out, error);
}
