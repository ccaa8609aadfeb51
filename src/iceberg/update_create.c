/* A new table is the updates that make it, applied to none. */
#include <stdlib.h>

#include "iceberg/schema.h"
#include "iceberg/update.h"
#include "iceberg/update_state.h"

/* `state` holds the old ID of each field, at its new one less 1. */
static icepin_status renumber_field(void *state, json_t *owner, const char *name,
                                    const json_t *type, icepin_error *error) {
    (void)type;
    Buffer *old_ids = state;
    int64_t id = json_integer_value(json_member(owner, name));
    TRY(buffer_append(old_ids, &id, sizeof id, error));
    return json_set(owner, name, json_integer((json_int_t)BUFFER_COUNT(old_ids, int64_t)), error);
}

static icepin_status renumber(const Buffer *old_ids, json_t *id, icepin_error *error) {
    size_t matches = 0, place = 0;
    for (size_t i = 0; json_is_integer(id) && i < BUFFER_COUNT(old_ids, int64_t); i++) {
        if (BUFFER_ITEMS(old_ids, int64_t)[i] == json_integer_value(id)) {
            matches++;
            place = i;
        }
    }
    if (matches != 1)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the schema has %s %" JSON_INTEGER_FORMAT,
                    matches ? "several fields with the ID" : "no field", json_integer_value(id));
    json_integer_set(id, (json_int_t)place + 1);
    return ICEPIN_OK;
}

static icepin_status renumber_each(const Buffer *old_ids, const json_t *ids, icepin_error *error) {
    for (size_t i = 0; i < json_array_size(ids); i++)
        TRY(renumber(old_ids, json_array_get(ids, i), error));
    return ICEPIN_OK;
}

static icepin_status renumber_sources(const Buffer *old_ids, const json_t *definition,
                                      icepin_error *error) {
    const json_t *fields = json_member(definition, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        json_t *field = json_array_get(fields, i);
        json_object_del(field, "field-id");
        if (json_member(field, "source-id"))
            TRY(renumber(old_ids, json_member(field, "source-id"), error));
        TRY(renumber_each(old_ids, json_member(field, "source-ids"), error));
    }
    return ICEPIN_OK;
}

static icepin_status renumber_request(json_t *request, Buffer *old_ids, icepin_error *error) {
    json_t *schema = json_member(request, "schema");
    SCOPED(arena_free) Arena scratch = {.allocator = old_ids->allocator};
    TRY(schema ? schema_from_json(schema, &scratch, &(Field){0}, error)
               : FAIL(error, ICEPIN_INVALID_ARGUMENT, "a table needs a schema"));
    TRY(json_set_if_absent(request, "partition-spec", json_pack("{s[]}", "fields"), error));
    TRY(json_set_if_absent(request, "write-order", json_pack("{s[]}", "fields"), error));
    TRY(schema_json_visit(schema, renumber_field, old_ids, error));
    TRY(renumber_each(old_ids, json_member(schema, "identifier-field-ids"), error));
    TRY(renumber_sources(old_ids, json_member(request, "partition-spec"), error));
    return renumber_sources(old_ids, json_member(request, "write-order"), error);
}

/* The property "format-version" asks for a version, and is not stored. */
static icepin_status take_version(json_t *request, long *version, icepin_error *error) {
    TRY(json_set_if_absent(request, "properties", json_object(), error));
    json_t *properties = json_object_get(request, "properties");
    const char *text = json_text(properties, "format-version");
    char *end = NULL;
    *version = text ? strtol(text, &end, 10) : 2;
    if (text && (*end || *version < 1))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "'%s' is no format version", text);
    json_object_del(properties, "format-version");
    return ICEPIN_OK;
}

static json_t *creating(long version, const json_t *schema, const json_t *spec, const json_t *order,
                        const char *location, const json_t *properties) {
    /* clang-format off */
    return json_pack("{s[{ss}] s[{ss sI} {ss sO} {ss si} {ss sO} {ss si} {ss sO} {ss si} "
                     "{ss ss} {ss sO}]}",
                     "requirements", "type", "assert-create", "updates",
                     "action", "upgrade-format-version", "format-version", (json_int_t)version,
                     "action", "add-schema", "schema", schema,
                     "action", "set-current-schema", "schema-id", LAST_ADDED,
                     "action", "add-spec", "spec", spec,
                     "action", "set-default-spec", "spec-id", LAST_ADDED,
                     "action", "add-sort-order", "sort-order", order,
                     "action", "set-default-sort-order", "sort-order-id", LAST_ADDED,
                     "action", "set-location", "location", location,
                     "action", "set-properties", "updates", properties);
    /* clang-format on */
}

icepin_status metadata_create(const json_t *request, const char *location,
                              const Allocator *allocator, json_t **out, icepin_error *error) {
    Buffer old_ids = {.allocator = allocator};
    json_t *own = json_deep_copy(request), *commit = NULL;
    long version;
    icepin_status status;
    *out = NULL;
    TRY_OR_DONE(own ? ICEPIN_OK : OUT_OF_MEMORY(error));
    TRY_OR_DONE(renumber_request(own, &old_ids, error));
    TRY_OR_DONE(take_version(own, &version, error));
    commit = creating(version, json_member(own, "schema"), json_member(own, "partition-spec"),
                      json_member(own, "write-order"), location, json_member(own, "properties"));
    status = commit ? metadata_update(NULL, NULL, commit, allocator, out, error)
                    : FAIL(error, ICEPIN_INVALID_ARGUMENT, "a table's location must be UTF-8");
done:
    json_decref(own);
    json_decref(commit);
    buffer_free(&old_ids);
    return error_in_request(status, error);
}

static const json_t *only_one(const json_t *metadata, const char *list) {
    return json_array_get(json_member(metadata, list), 0);
}

icepin_status commit_request_of_staged(const json_t *metadata, json_t **out, icepin_error *error) {
    json_auto_t *none = json_object();
    const json_t *properties = json_member(metadata, "properties");
    *out = creating((long)json_integer_value(json_member(metadata, "format-version")),
                    only_one(metadata, "schemas"), only_one(metadata, "partition-specs"),
                    only_one(metadata, "sort-orders"), json_text(metadata, "location"),
                    properties ? properties : none);
    json_t *uuid =
        json_pack("{ss ss}", "action", "assign-uuid", "uuid", json_text(metadata, "table-uuid"));
    if (json_array_insert_new(json_object_get(*out, "updates"), 0, uuid) == 0)
        return ICEPIN_OK;
    json_decref(*out);
    *out = NULL;
    return FAIL(error, ICEPIN_CORRUPT, "the metadata of the staged table is incomplete");
}
