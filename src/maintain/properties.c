/* Sets and removes a table's properties, in one commit. */
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "iceberg/reachable.h"
#include "maintain/property_rules.h"
#include "write/write.h"

typedef struct PropertyChange {
    const TableState *table;
    const icepin_property *changes;
    size_t count;
    Arena *arena;
    bool exposes_imports; /* It lets engines delete files that the table only borrows. */
} PropertyChange;

/* Adds nothing for a change that the table has already. */
static icepin_status add_update(const TableMetadata *table, icepin_property change, json_t *updates,
                                icepin_error *error) {
    if (change.value && strcmp(change.key, FORMAT_VERSION_PROPERTY) == 0) {
        int version = (int)strtol(change.value, NULL, 10);
        return version == table->format_version
                   ? ICEPIN_OK
                   : json_append(updates,
                                 json_pack("{ss si}", "action", "upgrade-format-version",
                                           "format-version", version),
                                 error);
    }
    const char *stored = metadata_property(table, change.key);
    if (change.value ? texts_equal(stored, change.value) : !stored)
        return ICEPIN_OK;
    return json_append(updates,
                       change.value ? json_pack("{ss s{ss}}", "action", "set-properties", "updates",
                                                change.key, change.value)
                                    : json_pack("{ss s[s]}", "action", "remove-properties",
                                                "removals", change.key),
                       error);
}

static bool exposes_imports(const LoadedTable *table, icepin_property change) {
    return strcmp(change.key, "gc.enabled") == 0 && !reach_may_collect(table->json) &&
           table->metadata.name_mapping && (!change.value || strcasecmp(change.value, "true") == 0);
}

static icepin_status make_request(void *state, const LoadedTable *table, json_t **request,
                                  icepin_error *error) {
    PropertyChange *change = state;
    const char *known = change->table->metadata->uuid, *uuid = table->metadata.uuid;
    json_auto_t *updates = json_array();
    *request = NULL;
    if (known && !texts_equal(known, uuid))
        return FAIL(error, ICEPIN_CONFLICT,
                    "%s was replaced by another table since it was opened; open it again",
                    change->table->name);
    for (size_t i = 0; i < change->count; i++) {
        TRY(property_rules_check(&table->metadata, change->changes[i], change->arena, error));
        TRY(add_update(&table->metadata, change->changes[i], updates, error));
        change->exposes_imports |= exposes_imports(table, change->changes[i]);
    }
    if (json_array_size(updates) == 0)
        return ICEPIN_OK;
    *request = json_pack(uuid ? "{sO s[{ss ss}]}" : "{sO s[]}", "updates", updates, "requirements",
                         "type", "assert-table-uuid", "uuid", uuid);
    return *request ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

icepin_status icepin_table_set_properties(icepin_table *table, const icepin_property *changes,
                                          size_t change_count, icepin_error *error) {
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    SCOPED(arena_free) Arena arena = {.allocator = &state->context->allocator};
    SCOPED(loaded_table_free) LoadedTable base = {0};
    PropertyChange change = {state, changes, change_count, &arena};
    TRY(properties_check(changes, change_count, true, arena.allocator, error));
    TRY(table_load_to_write(state, &arena, &base, error));
    TRY(catalog_change_table(state->catalog, state->name, NULL, make_request, &change, error));
    if (change.exposes_imports)
        context_warn(state->context,
                     "%s has imported files, and with gc.enabled another engine's expiry or purge "
                     "may now delete them where they lie",
                     state->name);
    return ICEPIN_OK;
}
