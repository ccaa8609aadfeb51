#include "catalog/version.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/hash.h"
#include "base/text.h"
#include "catalog/backoff.h"
#include "catalog/entry.h"

#define SUFFIX ".metadata.json"

enum { MOST_DIGITS = 9, MOST_LOOKS = 4, MARK_DIGITS = 8 };

static const char *property_of(const json_t *metadata, const char *key) {
    return json_text(json_member(metadata, "properties"), key);
}

/* After "00007-<UUID>.metadata.json" or "v7.metadata.json" comes 8. */
static unsigned long next_number(const LoadedTable *base) {
    if (!base)
        return 0;
    Slice rest = slice_of(path_name(base->location));
    bool is_numbered_by_hadoop = text_take(&rest, 'v');
    Slice digits = text_take_digits(&rest);
    if (digits.size == 0 || digits.size > MOST_DIGITS ||
        !text_take(&rest, is_numbered_by_hadoop ? '.' : '-'))
        return 0;
    return strtoul((const char *)digits.data, NULL, 10) + 1;
}

/* The last digits of the UUID in a file's name are a checksum of the others and of the catalog. */
static void mark_uuid(const icepin_catalog *catalog, char uuid[UUID_TEXT_SIZE]) {
    Slice start = {(const uint8_t *)uuid, UUID_TEXT_SIZE - 1 - MARK_DIGITS};
    uint32_t crc = hash_crc32(hash_crc32(0, start), slice_of(catalog->backend.label));
    (void)snprintf(uuid + start.size, MARK_DIGITS + 1, "%08" PRIx32, crc);
}

/* Only the label of an SQL catalog tells it from all others. */
bool version_is_for(const icepin_catalog *catalog, const char *file) {
    const char *given = strchr(path_name(file), '-');
    char uuid[UUID_TEXT_SIZE];
    if (!catalog->find_locations || !given || strlen(++given) != sizeof uuid - 1 + strlen(SUFFIX))
        return false;
    memcpy(uuid, given, sizeof uuid);
    mark_uuid(catalog, uuid);
    return text_starts_with(given, uuid);
}

static bool lists(const json_t *metadata, const char *list, const char *member,
                  const json_t *value) {
    const json_t *items = json_member(metadata, list);
    return json_find(items, member, value) < json_array_size(items);
}

static bool is_there(icepin_catalog *catalog, icepin_name name, const char *list,
                     const char *member, const json_t *value) {
    Arena arena = catalog_scratch(catalog);
    const char *text = json_string_value(value);
    icepin_entry entry;
    json_t *now;
    bool is_found =
        entry_inspect(catalog, name, &arena, &entry, &now, &(icepin_error){0}) == ICEPIN_OK &&
        (lists(now, list, member, value) ||
         (text && entry.location && strcmp(entry.location, text) == 0));
    json_decref(now);
    arena_free(&arena);
    return is_found;
}

bool version_turns_up(icepin_catalog *catalog, icepin_name name, const char *list,
                      const char *member, const json_t *value) {
    Backoff backoff = {0};
    while (value && backoff.pauses < MOST_LOOKS &&
           backoff_pause(&backoff, catalog->context, &(icepin_error){0}) == ICEPIN_OK)
        if (is_there(catalog, name, list, member, value))
            return true;
    return false;
}

static icepin_status stop_at_file(void *file, const char *location, icepin_error *error) {
    (void)error;
    bool is_file =
        strcmp(path_name(location), path_name(file)) == 0 && path_is_same(location, file);
    return is_file ? ICEPIN_ALREADY_EXISTS : ICEPIN_OK;
}

static icepin_status stop_at_holder(void *file, icepin_name name, const icepin_entry *entry,
                                    icepin_error *error) {
    (void)name;
    return entry->location ? stop_at_file(file, entry->location, error) : ICEPIN_OK;
}

/* The table may have been registered under a second name, whose current file this still is. */
static bool is_unused(icepin_catalog *catalog, const char *file) {
    if (catalog->find_locations)
        return catalog->find_locations(catalog->backend.state, path_name(file), stop_at_file,
                                       (void *)file, &(icepin_error){0}) == ICEPIN_OK;
    Arena arena = catalog_scratch(catalog);
    icepin_status status = entry_visit_all(catalog, (icepin_name){0}, SIZE_MAX, &arena,
                                           stop_at_holder, (void *)file, &(icepin_error){0});
    arena_free(&arena);
    return status == ICEPIN_OK;
}

/* Deletes the files that have fallen out of the log, if the table asks for that. */
static void prune(icepin_catalog *catalog, const json_t *before, const json_t *after,
                  const char *folder) {
    const char *asked = property_of(after, "write.metadata.delete-after-commit.enabled");
    const json_t *log = json_member(before, "metadata-log");
    if (!asked || strcasecmp(asked, "true") != 0 || storage_keeps_files(catalog->context, folder))
        return;
    for (size_t i = 0; i < json_array_size(log); i++) {
        const json_t *file = json_member(json_array_get(log, i), "metadata-file");
        const char *path = json_string_value(file);
        if (path && path_name_in(path, folder) &&
            !lists(after, "metadata-log", "metadata-file", file) && is_unused(catalog, path))
            storage_discard(catalog->context, path);
    }
}

static icepin_status swap(icepin_catalog *catalog, icepin_name name, const LoadedTable *base,
                          const icepin_entry *entry, icepin_error *error) {
    const icepin_backend *backend = &catalog->backend;
    icepin_status status =
        base ? backend->swap_table(backend->state, name, base->location, entry->location, error)
             : backend->add_entry(backend->state, name, entry, error);
    if (status != ICEPIN_OUTCOME_UNKNOWN)
        return status;
    json_auto_t *location = json_string(entry->location);
    return version_turns_up(catalog, name, "metadata-log", "metadata-file", location) ? ICEPIN_OK
                                                                                      : status;
}

icepin_status version_store(icepin_catalog *catalog, icepin_name name, const LoadedTable *base,
                            const json_t *metadata, Arena *arena, icepin_entry *out,
                            icepin_error *error) {
    icepin_context *context = catalog->context;
    char uuid[UUID_TEXT_SIZE];
    const char *folder;
    *out = (icepin_entry){sizeof *out, name_last(name), ICEPIN_FORMAT_ICEBERG};
    TRY(metadata_write_folder(metadata, "metadata", arena, &folder, error));
    TRY(uuid_generate(uuid, error));
    mark_uuid(catalog, uuid);
    TRY(arena_format(arena, &out->location, error, "%s/%05lu-%s" SUFFIX, folder, next_number(base),
                     uuid));
    TRY(entry_spell_metadata(out, metadata, arena, error));
    TRY(context_check_cancelled(context, error));
    icepin_status status =
        error_before_commit(storage_write_file(context, out->location, slice_of(out->metadata_json),
                                               WRITE_REPLACE, error),
                            error);
    if (status == ICEPIN_OK)
        status = swap(catalog, name, base, out, error);
    if (status == ICEPIN_OK && base)
        prune(catalog, base->json, metadata, folder);
    if (status != ICEPIN_OK && status != ICEPIN_OUTCOME_UNKNOWN)
        storage_discard(context, out->location);
    return status;
}
