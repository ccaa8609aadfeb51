/* What the files that apply updates share. */
#ifndef ICEPIN_ICEBERG_UPDATE_STATE_H
#define ICEPIN_ICEBERG_UPDATE_STATE_H

#include "base/json.h"

/* Schemas, partition specs and sort orders: each is a list with IDs, of which one is in force. */
typedef enum Family { FAMILY_SCHEMA, FAMILY_SPEC, FAMILY_ORDER, FAMILY_COUNT } Family;

enum { LAST_ADDED = -1, NO_SNAPSHOT_ID = -1, BEFORE_FIRST_PARTITION_ID = 999 };

typedef struct Updater {
    json_t *table;
    const json_t *base; /* NULL for a new table. */
    Arena arena;
    int64_t now_ms;
    int64_t last_added[FAMILY_COUNT]; /* Or LAST_ADDED. */
} Updater;

/* `variant` tells apart the updates that one function serves. */
typedef icepin_status UpdateAction(Updater *updater, const json_t *update, int variant,
                                   icepin_error *error);

/* The variant of these three is a Family. */
UpdateAction update_add_definition, update_choose_definition, update_remove_definitions;
UpdateAction update_add_snapshot, update_set_ref, update_remove_ref, update_remove_snapshots;
/* That of these two is whether the statistics are those of partitions. */
UpdateAction update_set_statistics, update_remove_statistics;

/* Checks that the definitions in force fit each other, and spells them as version 1 also needs. */
MUST_CHECK icepin_status update_settle_definitions(Updater *updater, icepin_error *error);

/* Gives old metadata the lists and counters that later versions have. */
MUST_CHECK icepin_status update_modernize_definitions(Updater *updater, icepin_error *error);

/* Visits the ID of each field, element, key and value of a schema: first a struct's own fields, and
 * then what lies in each. `owner` has it as its member `name`, and `type` is its type. */
typedef icepin_status (*FieldIdVisit)(void *state, json_t *owner, const char *name,
                                      const json_t *type, icepin_error *error);
MUST_CHECK icepin_status schema_json_visit(json_t *type, FieldIdVisit visit, void *state,
                                           icepin_error *error);

static inline int64_t updater_integer(const Updater *updater, const char *name) {
    return json_integer_value(json_object_get(updater->table, name));
}

#endif
