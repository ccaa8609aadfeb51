#include "expire/retention.h"

#include <errno.h>
#include <stdlib.h>

#include "iceberg/snapshot_ids.h"

#define USUAL_SNAPSHOT_AGE_MS (INT64_C(5) * 24 * 60 * 60 * 1000)

/* A table has these as properties, and a ref may have its own. */
typedef struct Policy {
    int64_t snapshot_age_ms;
    int64_t snapshots;
    int64_t ref_age_ms;
} Policy;

typedef struct History {
    const TableMetadata *metadata;
    int64_t now_ms;
    Interner ids;
    bool *is_removed;
    bool *is_referenced; /* By a ref that stays, or as an ancestor of such a branch. */
} History;

/* A property that cannot be read must not give way to a default that keeps less. */
static icepin_status read_property(const TableMetadata *metadata, const char *key, int64_t *value,
                                   icepin_error *error) {
    const char *text = metadata_property(metadata, key);
    char *end;
    if (!text)
        return ICEPIN_OK;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (errno != 0 || end == text || *end || *value < 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the table's property %s is '%s', but must be a whole number from 0 on", key,
                    text);
    return ICEPIN_OK;
}

static icepin_status choose_limit(const TableMetadata *metadata, const char *key,
                                  const uint64_t *given, int64_t *value, icepin_error *error) {
    if (!given)
        return read_property(metadata, key, value, error);
    *value = (int64_t)MIN(*given, INT64_MAX);
    return ICEPIN_OK;
}

static icepin_status policy_of_table(const Retention *retention, const TableMetadata *metadata,
                                     Policy *out, icepin_error *error) {
    *out = (Policy){USUAL_SNAPSHOT_AGE_MS, 1, INT64_MAX};
    TRY(choose_limit(metadata, "history.expire.max-snapshot-age-ms", retention->older_than_ms,
                     &out->snapshot_age_ms, error));
    TRY(choose_limit(metadata, "history.expire.min-snapshots-to-keep", retention->keep_snapshots,
                     &out->snapshots, error));
    return read_property(metadata, "history.expire.max-ref-age-ms", &out->ref_age_ms, error);
}

static icepin_status policy_of_ref(const json_t *ref, Policy usual, Policy *out,
                                   icepin_error *error) {
    TRY(json_optional_integer(ref, "max-snapshot-age-ms", usual.snapshot_age_ms,
                              &out->snapshot_age_ms, error));
    TRY(json_optional_integer(ref, "min-snapshots-to-keep", usual.snapshots, &out->snapshots,
                              error));
    return json_optional_integer(ref, "max-ref-age-ms", usual.ref_age_ms, &out->ref_age_ms, error);
}

static bool is_within(const History *history, size_t snapshot, int64_t age_ms) {
    return history->metadata->snapshots[snapshot].timestamp_ms >= history->now_ms - MAX(age_ms, 0);
}

/* A branch keeps an unbroken run of ancestors. The count bounds a history that is a ring. */
static void keep_branch(History *history, size_t at, Policy policy) {
    const TableMetadata *metadata = history->metadata;
    bool keeps = true;
    for (int64_t passed = 0; passed < (int64_t)metadata->snapshot_count; passed++) {
        const Snapshot *snapshot = &metadata->snapshots[at];
        keeps &= passed < policy.snapshots || is_within(history, at, policy.snapshot_age_ms);
        history->is_removed[at] &= !keeps && passed > 0;
        history->is_referenced[at] = true;
        if (snapshot->parent_id == snapshot->id ||
            !snapshot_ids_find(&history->ids, snapshot->parent_id, &at))
            return;
    }
}

static icepin_status weigh_ref(History *history, const SnapshotRef *ref, const json_t *json,
                               Policy usual, bool *is_removed, icepin_error *error) {
    Policy policy;
    size_t head;
    TRY(error_in(policy_of_ref(json, usual, &policy, error), ref->name, error));
    *is_removed = !snapshot_ids_find(&history->ids, ref->snapshot_id, &head) ||
                  (strcmp(ref->name, "main") != 0 && !is_within(history, head, policy.ref_age_ms));
    if (*is_removed)
        return ICEPIN_OK;
    history->is_removed[head] = false;
    history->is_referenced[head] = true;
    if (ref->is_branch)
        keep_branch(history, head, policy);
    return ICEPIN_OK;
}

static icepin_status weigh_all(History *history, const json_t *refs, Policy usual, Removal removal,
                               icepin_error *error) {
    const TableMetadata *metadata = history->metadata;
    for (size_t i = 0; i < metadata->snapshot_count; i++)
        history->is_removed[i] = true;
    for (size_t i = 0; i < metadata->ref_count; i++)
        TRY(weigh_ref(history, &metadata->refs[i], json_member(refs, metadata->refs[i].name), usual,
                      &removal.refs[i], error));
    /* Old metadata has no refs. */
    if (metadata->current_snapshot && !json_member(refs, "main"))
        keep_branch(history, (size_t)(metadata->current_snapshot - metadata->snapshots), usual);
    /* These are staged, or were left behind by a rollback. */
    for (size_t i = 0; i < metadata->snapshot_count; i++)
        if (!history->is_referenced[i] && is_within(history, i, usual.snapshot_age_ms))
            history->is_removed[i] = false;
    return ICEPIN_OK;
}

icepin_status retention_choose(void *state, const LoadedTable *table, Arena *arena, Removal removal,
                               icepin_error *error) {
    const Retention *retention = state;
    const TableMetadata *metadata = &table->metadata;
    SCOPED(interner_free) Interner ids = interner_make(arena->allocator);
    Policy usual;
    TRY(policy_of_table(retention, metadata, &usual, error));
    TRY(snapshot_ids_number(&ids, metadata, error));
    History history = {metadata, retention->now_ms, ids, removal.snapshots};
    TRY(ARENA_NEW(arena, history.is_referenced, metadata->snapshot_count, error));
    return weigh_all(&history, json_member(table->json, "refs"), usual, removal, error);
}
