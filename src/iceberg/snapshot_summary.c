#include "iceberg/snapshot_summary.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/text.h"

static const struct {
    const char *added;
    const char *removed;
    const char *total; /* May be NULL. */
} keys[TALLY_KINDS] = {
    [TALLY_DATA_FILES] = {"added-data-files", "deleted-data-files", "total-data-files"},
    [TALLY_RECORDS] = {"added-records", "deleted-records", "total-records"},
    [TALLY_DELETE_FILES] = {"added-delete-files", "removed-delete-files", "total-delete-files"},
    [TALLY_POSITION_DELETE_FILES] = {"added-position-delete-files",
                                     "removed-position-delete-files"},
    [TALLY_VECTORS] = {"added-dvs", "removed-dvs"},
    [TALLY_EQUALITY_DELETE_FILES] = {"added-equality-delete-files",
                                     "removed-equality-delete-files"},
    [TALLY_POSITION_DELETES] = {"added-position-deletes", "removed-position-deletes",
                                "total-position-deletes"},
    [TALLY_EQUALITY_DELETES] = {"added-equality-deletes", "removed-equality-deletes",
                                "total-equality-deletes"},
    [TALLY_BYTES] = {"added-files-size", "removed-files-size", "total-files-size"}};

void tally_entry(SnapshotTally *tally, const ManifestEntry *entry) {
    uint64_t *counts = tally->counts, records = (uint64_t)entry->file[FILE_RECORD_COUNT].number;
    int64_t content = entry->file[FILE_CONTENT].number;
    bool is_vector = manifest_entry_is_vector(entry);
    counts[TALLY_BYTES] += (uint64_t)entry->file[is_vector ? FILE_CONTENT_SIZE : FILE_SIZE].number;
    counts[content == CONTENT_DATA ? TALLY_DATA_FILES : TALLY_DELETE_FILES]++;
    if (content == CONTENT_DATA) {
        counts[TALLY_RECORDS] += records;
    } else if (content == CONTENT_POSITION_DELETES) {
        counts[is_vector ? TALLY_VECTORS : TALLY_POSITION_DELETE_FILES]++;
        counts[TALLY_POSITION_DELETES] += records;
    } else {
        counts[TALLY_EQUALITY_DELETE_FILES]++;
        counts[TALLY_EQUALITY_DELETES] += records;
    }
}

icepin_status summary_set_count(json_t *summary, const char *key, uint64_t count,
                                icepin_error *error) {
    return json_set(summary, key, json_sprintf("%" PRIu64, count), error);
}

static bool find_total(const json_t *parent, const char *key, uint64_t *out) {
    const char *text = parent ? json_text(json_member(parent, "summary"), key) : "0";
    char *end;
    if (!text || !is_digit((uint8_t)*text))
        return false;
    *out = strtoull(text, &end, 10);
    return *end == '\0' && *out <= INT64_MAX;
}

icepin_status summary_set_tallies(json_t *summary, const json_t *parent, const SnapshotTally *added,
                                  const SnapshotTally *removed, icepin_error *error) {
    for (size_t i = 0; i < TALLY_KINDS; i++) {
        uint64_t more = added->counts[i], less = removed->counts[i], total;
        if (more > 0)
            TRY(summary_set_count(summary, keys[i].added, more, error));
        if (less > 0)
            TRY(summary_set_count(summary, keys[i].removed, less, error));
        if (keys[i].total && find_total(parent, keys[i].total, &total) && total + more >= less)
            TRY(summary_set_count(summary, keys[i].total, total + more - less, error));
    }
    return ICEPIN_OK;
}

bool summary_key_is_reserved(const char *key) {
    static const char *const others[] = {"operation",          "changed-partition-count",
                                         "manifests-created",  "manifests-kept",
                                         "manifests-replaced", EMPTIED_FILES_PROPERTY};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcmp(key, others[i]) == 0)
            return true;
    for (size_t i = 0; i < TALLY_KINDS; i++)
        if (strcmp(key, keys[i].added) == 0 || strcmp(key, keys[i].removed) == 0 ||
            (keys[i].total && strcmp(key, keys[i].total) == 0))
            return true;
    return false;
}

/* Mostly it is listed just before its child. */
const Snapshot *summary_parent(const TableMetadata *metadata, const Snapshot *child) {
    if (child > metadata->snapshots && child[-1].id == child->parent_id)
        return child - 1;
    return child->parent_id == child->id ? NULL : metadata_snapshot(metadata, child->parent_id);
}

static bool is_by_icepin(const Snapshot *snapshot) {
    for (size_t i = 0; i < snapshot->summary_count; i++)
        if (strcmp(snapshot->summary[i].key, "engine-name") == 0)
            return strcmp(snapshot->summary[i].value, "icepin") == 0;
    return false;
}

/* Our own members, and those of an audit, are about one commit alone. */
static bool is_about_one_commit(const char *key) {
    return text_starts_with(key, "icepin.") || text_ends_with(key, "wap.id") ||
           strcmp(key, "engine-name") == 0 || strcmp(key, "engine-version") == 0;
}

static icepin_status add_if_new(Interner *seen, GivenProperty given, Buffer *out,
                                icepin_error *error) {
    size_t known = seen->count, number;
    TRY(interner_add(seen, slice_of(given.property.key), &number, error));
    if (number < known || summary_key_is_reserved(given.property.key))
        return ICEPIN_OK;
    given.is_lasting &= !is_about_one_commit(given.property.key);
    return buffer_append(out, &given, sizeof given, error);
}

static icepin_status add_inherited(const TableMetadata *metadata, const Snapshot *heir, size_t age,
                                   Interner *seen, Buffer *out, icepin_error *error) {
    char prefix[sizeof INHERITED_PREFIX + 24];
    int size = snprintf(prefix, sizeof prefix, INHERITED_PROPERTY, heir->id, "");
    for (size_t i = 0; i < metadata->property_count; i++) {
        icepin_property record = metadata->properties[i];
        if (text_starts_with(record.key, prefix))
            TRY(add_if_new(seen, (GivenProperty){{record.key + size, record.value}, age, true}, out,
                           error));
    }
    return ICEPIN_OK;
}

icepin_status summary_find_given(const TableMetadata *metadata, const Snapshot *head, Buffer *out,
                                 icepin_error *error) {
    SCOPED(interner_free) Interner seen = interner_make(out->allocator);
    const Snapshot *oldest = NULL;
    size_t age = 0;
    /* The count ends a history that is a circle. */
    for (const Snapshot *at = head; at && age < metadata->snapshot_count;
         at = summary_parent(metadata, at), age++) {
        bool is_ours = is_by_icepin(at);
        for (size_t i = 0; i < at->summary_count; i++)
            TRY(add_if_new(&seen, (GivenProperty){at->summary[i], age, is_ours}, out, error));
        oldest = at;
    }
    return oldest ? add_inherited(metadata, oldest, age, &seen, out, error) : ICEPIN_OK;
}
