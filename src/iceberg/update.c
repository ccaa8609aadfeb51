#include "iceberg/update.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/hash.h"
#include "iceberg/metadata.h"
#include "iceberg/update_state.h"

enum { USUAL_FORMAT_VERSION = 2, USUAL_PREVIOUS_VERSIONS = 100 };

static icepin_status set_text(Updater *updater, const json_t *update, const char *from,
                              const char *to, icepin_error *error) {
    const char *text;
    TRY(json_need_text(update, from, &updater->arena, &text, error));
    size_t size = strlen(text);
    while (size > 1 && text[size - 1] == '/')
        size--;
    if (size == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "\"%s\" is empty", from);
    return json_set(updater->table, to, json_stringn(text, size), error);
}

/* Indexes and clients know a table by its UUID. */
static icepin_status assign_uuid(Updater *updater, const json_t *update, int variant,
                                 icepin_error *error) {
    (void)variant;
    const char *known = json_text(updater->base, "table-uuid"), *uuid = json_text(update, "uuid");
    if (!uuid_is_plain(uuid) || strlen(uuid) != UUID_TEXT_SIZE - 1)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "\"uuid\" is not a UUID");
    if (known && strcasecmp(known, uuid) != 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the table has the UUID %s, which cannot change", known);
    return set_text(updater, update, "uuid", "table-uuid", error);
}

static icepin_status set_location(Updater *updater, const json_t *update, int variant,
                                  icepin_error *error) {
    (void)variant;
    return set_text(updater, update, "location", "location", error);
}

static icepin_status upgrade_format(Updater *updater, const json_t *update, int variant,
                                    icepin_error *error) {
    (void)variant;
    int64_t version, now = updater_integer(updater, "format-version");
    TRY(json_need_integer(update, "format-version", &version, error));
    if (version > NEWEST_FORMAT_VERSION)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "Iceberg format version %" PRId64 " is not supported; versions 1 to %d are",
                    version, NEWEST_FORMAT_VERSION);
    if (version < MAX(now, 1))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "Cannot downgrade v%" PRId64 " table to v%" PRId64, now, version);
    TRY(json_set(updater->table, "format-version", json_integer(version), error));
    if (version >= 2)
        TRY(json_set_if_absent(updater->table, "last-sequence-number", json_integer(0), error));
    return version >= 3 ? json_set_if_absent(updater->table, "next-row-id", json_integer(0), error)
                        : ICEPIN_OK;
}

static icepin_status set_properties(Updater *updater, const json_t *update, int variant,
                                    icepin_error *error) {
    (void)variant;
    json_t *changes = json_member(update, "updates"), *value;
    const char *key;
    if (!json_is_object(changes))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "\"updates\" is not an object");
    json_object_foreach(changes, key, value) {
        if (!json_is_string(value))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the property %s is not a string", key);
        TRY(json_set(json_object_get(updater->table, "properties"), key, json_incref(value),
                     error));
    }
    return ICEPIN_OK;
}

static icepin_status remove_properties(Updater *updater, const json_t *update, int variant,
                                       icepin_error *error) {
    (void)variant;
    const char **keys;
    size_t count;
    TRY(json_optional_texts(update, "removals", &updater->arena, &keys, &count, error));
    for (size_t i = 0; i < count; i++)
        json_object_del(json_object_get(updater->table, "properties"), keys[i]);
    return ICEPIN_OK;
}

static icepin_status change_encryption_key(Updater *updater, const json_t *update, int adds,
                                           icepin_error *error) {
    const json_t *key = adds ? json_member(update, "encryption-key") : update;
    const char *id;
    TRY(json_need_text(key, "key-id", &updater->arena, &id, error));
    if (adds)
        TRY(json_set_if_absent(updater->table, "encryption-keys", json_array(), error));
    json_t *keys = json_object_get(updater->table, "encryption-keys");
    size_t place = json_find(keys, "key-id", json_member(key, "key-id"));
    if (!adds)
        json_array_remove(keys, place);
    return adds && place == json_array_size(keys) ? json_append(keys, json_deep_copy(key), error)
                                                  : ICEPIN_OK;
}

static const struct {
    const char *name;
    UpdateAction *apply;
    int variant;
} actions[] = {
    {"assign-uuid", assign_uuid},
    {"upgrade-format-version", upgrade_format},
    {"add-schema", update_add_definition, FAMILY_SCHEMA},
    {"set-current-schema", update_choose_definition, FAMILY_SCHEMA},
    {"remove-schemas", update_remove_definitions, FAMILY_SCHEMA},
    {"add-spec", update_add_definition, FAMILY_SPEC},
    {"set-default-spec", update_choose_definition, FAMILY_SPEC},
    {"remove-partition-specs", update_remove_definitions, FAMILY_SPEC},
    {"add-sort-order", update_add_definition, FAMILY_ORDER},
    {"set-default-sort-order", update_choose_definition, FAMILY_ORDER},
    {"add-snapshot", update_add_snapshot},
    {"set-snapshot-ref", update_set_ref},
    {"remove-snapshot-ref", update_remove_ref},
    {"remove-snapshots", update_remove_snapshots},
    {"set-location", set_location},
    {"set-properties", set_properties},
    {"remove-properties", remove_properties},
    {"set-statistics", update_set_statistics, false},
    {"remove-statistics", update_remove_statistics, false},
    {"set-partition-statistics", update_set_statistics, true},
    {"remove-partition-statistics", update_remove_statistics, true},
    {"add-encryption-key", change_encryption_key, true},
    {"remove-encryption-key", change_encryption_key, false},
};

static icepin_status apply(Updater *updater, const json_t *update, icepin_error *error) {
    const char *action;
    TRY(json_need_text(update, "action", &updater->arena, &action, error));
    for (size_t i = 0; i < COUNT_OF(actions); i++)
        if (strcmp(action, actions[i].name) == 0)
            return error_in(actions[i].apply(updater, update, actions[i].variant, error), action,
                            error);
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "'%s' is no update of a table", action);
}

/* The messages are worded as the Java library's, which its clients look for. */
#define UNMET "Requirement failed: "

static icepin_status require_ref(Updater *updater, const json_t *requirement, icepin_error *error) {
    const char *name;
    int64_t wanted;
    TRY(json_need_text(requirement, "ref", &updater->arena, &name, error));
    TRY(json_optional_integer(requirement, "snapshot-id", 0, &wanted, error));
    const json_t *ref = json_member(json_member(updater->table, "refs"), name);
    bool is_wanted = json_member(requirement, "snapshot-id") != NULL;
    int64_t found = json_integer_value(json_member(ref, "snapshot-id"));
    if (!ref && is_wanted)
        return FAIL(error, ICEPIN_CONFLICT, UNMET "branch or tag %s is missing, expected %" PRId64,
                    name, wanted);
    if (ref && !is_wanted)
        return FAIL(error, ICEPIN_CONFLICT, UNMET "%s %s was created concurrently",
                    json_text(ref, "type"), name);
    if (ref && found != wanted)
        return FAIL(error, ICEPIN_CONFLICT,
                    UNMET "%s %s has changed: expected id %" PRId64 " != %" PRId64,
                    json_text(ref, "type"), name, wanted, found);
    return ICEPIN_OK;
}

/* Each is "assert-" and the name of its member. */
static const struct {
    const char *member;
    const char *in_table;
    const char *words;
} counters[] = {
    {"last-assigned-field-id", "last-column-id", "last assigned field id"},
    {"current-schema-id", "current-schema-id", "current schema"},
    {"last-assigned-partition-id", "last-partition-id", "last assigned partition id"},
    {"default-spec-id", "default-spec-id", "default partition spec"},
    {"default-sort-order-id", "default-sort-order-id", "default sort order"},
};

static icepin_status require(Updater *updater, const json_t *requirement, icepin_error *error) {
    const char *type, *uuid, *known = json_text(updater->table, "table-uuid");
    TRY(json_need_text(requirement, "type", &updater->arena, &type, error));
    if (strcmp(type, "assert-create") == 0)
        return updater->base ? FAIL(error, ICEPIN_CONFLICT, UNMET "table already exists")
                             : ICEPIN_OK;
    if (!updater->base)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a new table cannot meet '%s'", type);
    if (strcmp(type, "assert-ref-snapshot-id") == 0)
        return require_ref(updater, requirement, error);
    if (strcmp(type, "assert-table-uuid") == 0) {
        TRY(json_need_text(requirement, "uuid", &updater->arena, &uuid, error));
        if (known && strcasecmp(known, uuid) == 0)
            return ICEPIN_OK;
        return FAIL(error, ICEPIN_CONFLICT, UNMET "UUID does not match: expected %s != %s",
                    known ? known : "null", uuid);
    }
    for (size_t i = 0; text_starts_with(type, "assert-") && i < COUNT_OF(counters); i++) {
        int64_t wanted, found = updater_integer(updater, counters[i].in_table);
        if (strcmp(type + strlen("assert-"), counters[i].member) != 0)
            continue;
        TRY(json_need_integer(requirement, counters[i].member, &wanted, error));
        if (found == wanted)
            return ICEPIN_OK;
        return FAIL(error, ICEPIN_CONFLICT, UNMET "%s changed: expected id %" PRId64 " != %" PRId64,
                    counters[i].words, wanted, found);
    }
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "'%s' is no requirement of a table", type);
}

/* Old metadata may leave out what updates work on, and the branch main. */
static icepin_status modernize(Updater *updater, icepin_error *error) {
    static const char *const lists[] = {"snapshots", "snapshot-log", "metadata-log"};
    json_t *table = updater->table, *current = json_member(table, "current-snapshot-id");
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        TRY(json_set_if_absent(table, lists[i], json_array(), error));
    TRY(json_set_if_absent(table, "properties", json_object(), error));
    TRY(json_set_if_absent(table, "refs", json_object(), error));
    if (current && json_integer_value(current) != NO_SNAPSHOT_ID)
        TRY(json_set_if_absent(json_object_get(table, "refs"), "main",
                               json_pack("{sO ss}", "snapshot-id", current, "type", "branch"),
                               error));
    return update_modernize_definitions(updater, error);
}

/* A new table is of the first version that its request asks for. */
static icepin_status start_table(Updater *updater, const json_t *updates, icepin_error *error) {
    json_auto_t *action = json_string("upgrade-format-version");
    json_auto_t *usual = json_pack("{si}", "format-version", USUAL_FORMAT_VERSION);
    const json_t *asked = json_array_get(updates, json_find(updates, "action", action));
    return action && usual ? upgrade_format(updater, asked ? asked : usual, 0, error)
                           : OUT_OF_MEMORY(error);
}

static icepin_status log_previous(Updater *updater, const char *location, icepin_error *error) {
    json_t *log = json_object_get(updater->table, "metadata-log");
    const char *limit = json_text(json_member(updater->table, "properties"),
                                  "write.metadata.previous-versions-max");
    long most = limit ? strtol(limit, NULL, 10) : USUAL_PREVIOUS_VERSIONS;
    while (json_array_size(log) >= (size_t)MAX(most, 1))
        json_array_remove(log, 0);
    return json_append(log,
                       json_pack("{sI ss}", "timestamp-ms",
                                 (json_int_t)updater_integer(updater, "last-updated-ms"),
                                 "metadata-file", location),
                       error);
}

/* What we could not read ourselves is never stored. */
static icepin_status finish(Updater *updater, const char *base_location, icepin_error *error) {
    json_t *table = updater->table;
    char uuid[UUID_TEXT_SIZE];
    TableMetadata parsed;
    if (base_location)
        TRY(log_previous(updater, base_location, error));
    TRY(uuid_generate(uuid, error));
    TRY(json_set_if_absent(table, "table-uuid", json_string(uuid), error));
    TRY(json_set(table, "last-updated-ms", json_integer(updater->now_ms), error));
    json_t *head = json_member(json_member(json_member(table, "refs"), "main"), "snapshot-id");
    bool spells_none_as_null = updater_integer(updater, "format-version") >= 3;
    TRY(json_set(table, "current-snapshot-id",
                 head                  ? json_incref(head)
                 : spells_none_as_null ? json_null()
                                       : json_integer(NO_SNAPSHOT_ID),
                 error));
    TRY(update_settle_definitions(updater, error));
    return metadata_from_json(table, &updater->arena, &parsed, error);
}

static icepin_status run_request(Updater *updater, const char *base_location, const json_t *request,
                                 bool *changes, icepin_error *error) {
    json_t *requirements, *updates;
    TRY(json_optional_array(request, "requirements", &requirements, error));
    TRY(json_need_array(request, "updates", &updates, error));
    if (!updater->base)
        TRY(start_table(updater, updates, error));
    TRY(modernize(updater, error));
    for (size_t i = 0; i < json_array_size(requirements); i++)
        TRY(require(updater, json_array_get(requirements, i), error));
    json_auto_t *before = json_deep_copy(updater->table);
    TRY(before ? ICEPIN_OK : OUT_OF_MEMORY(error));
    for (size_t i = 0; i < json_array_size(updates); i++)
        TRY(apply(updater, json_array_get(updates, i), error));
    *changes = !updater->base || !json_equal(before, updater->table);
    return *changes ? finish(updater, base_location, error) : ICEPIN_OK;
}

icepin_status metadata_update(const json_t *base, const char *base_location, const json_t *request,
                              const Allocator *allocator, json_t **out, icepin_error *error) {
    int64_t now = clock_now_ms(), before = json_integer_value(json_member(base, "last-updated-ms"));
    Updater updater = {base ? json_deep_copy(base) : json_object(),
                       base,
                       {.allocator = allocator},
                       MAX(now, before),
                       {LAST_ADDED, LAST_ADDED, LAST_ADDED}};
    bool changes = false;
    icepin_status status = updater.table
                               ? run_request(&updater, base_location, request, &changes, error)
                               : OUT_OF_MEMORY(error);
    arena_free(&updater.arena);
    *out = status == ICEPIN_OK && changes ? json_incref(updater.table) : NULL;
    json_decref(updater.table);
    return error_in_request(status, error);
}

bool commit_request_creates(const json_t *request) {
    const json_t *requirements = json_member(request, "requirements");
    for (size_t i = 0; i < json_array_size(requirements); i++) {
        const char *type = json_text(json_array_get(requirements, i), "type");
        if (type && strcmp(type, "assert-create") == 0)
            return true;
    }
    return false;
}
