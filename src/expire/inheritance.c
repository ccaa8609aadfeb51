#include "expire/inheritance.h"

#include "iceberg/snapshot_summary.h"

/* `head` may be NULL. */
static icepin_status add_branch(const TableMetadata *metadata, Removal removal,
                                const Snapshot *head, Arena *arena, json_t *records,
                                icepin_error *error) {
    SCOPED(buffer_free) Buffer found = {.allocator = arena->allocator};
    const Snapshot *heir = NULL;
    size_t kept = 0;
    for (const Snapshot *at = head;
         at && kept < metadata->snapshot_count && !removal.snapshots[at - metadata->snapshots];
         at = summary_parent(metadata, at), kept++)
        heir = at;
    if (!heir)
        return ICEPIN_OK;
    TRY(summary_find_given(metadata, head, &found, error));
    for (size_t i = 0; i < BUFFER_COUNT(&found, GivenProperty); i++) {
        const GivenProperty *given = &BUFFER_ITEMS(&found, GivenProperty)[i];
        const char *key;
        if (!given->is_lasting || given->age < kept)
            continue;
        TRY(arena_format(arena, &key, error, INHERITED_PROPERTY, heir->id, given->property.key));
        TRY(json_set(records, key, json_string(given->property.value), error));
    }
    return ICEPIN_OK;
}

icepin_status inheritance_put(const TableMetadata *metadata, Removal removal, Arena *arena,
                              json_t *updates, icepin_error *error) {
    json_auto_t *records = json_object(), *outdated = json_array();
    if (!records || !outdated)
        return OUT_OF_MEMORY(error);
    TRY(add_branch(metadata, removal, metadata->current_snapshot, arena, records, error));
    for (size_t i = 0; i < metadata->ref_count; i++)
        if (metadata->refs[i].is_branch && !removal.refs[i])
            TRY(add_branch(metadata, removal,
                           metadata_snapshot(metadata, metadata->refs[i].snapshot_id), arena,
                           records, error));
    for (size_t i = 0; i < metadata->property_count; i++) {
        const char *key = metadata->properties[i].key;
        if (text_starts_with(key, INHERITED_PREFIX) && !json_object_get(records, key))
            TRY(json_append(outdated, json_string(key), error));
    }
    if (json_array_size(outdated) > 0)
        TRY(json_append(updates,
                        json_pack("{ss sO}", "action", "remove-properties", "removals", outdated),
                        error));
    if (json_object_size(records) == 0)
        return ICEPIN_OK;
    return json_append(updates,
                       json_pack("{ss sO}", "action", "set-properties", "updates", records), error);
}
