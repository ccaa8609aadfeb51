#include "catalog/storage_access.h"

#include "catalog/entry.h"
#include "iceberg/metadata_json.h"
#include "storage/remote.h"
#include "storage/s3/service.h"
#include "storage/settings.h"

/* A renewal. It must not itself give settings, since it runs under the lock of their keys. */
static icepin_status load_again(void *owner, const char *table, Arena *arena, Properties *out,
                                icepin_error *error) {
    const icepin_backend *backend = &((icepin_catalog *)owner)->backend;
    icepin_entry entry = {0};
    icepin_name name;
    TRY(name_parse(table, arena, &name, error));
    TRY(backend->load_entry(backend->state, name, entry_keep, &(KeptEntry){arena, &entry}, error));
    return properties_copy(entry.properties, entry.property_count, arena, out, error);
}

/* With keys or an endpoint of its own, one of a relay's callers may read what the others may not,
 * or other bytes under the same name. */
void storage_access_note(icepin_catalog *catalog, const char *handed_out_key) {
    if (s3_is_setting(handed_out_key) && !strstr(handed_out_key, "region") &&
        strcmp(handed_out_key, "s3.path-style-access") != 0)
        cache_set_apart(&catalog->context->cache);
}

static icepin_status give(icepin_catalog *catalog, const char *prefix, Properties handed_out,
                          const char *table, icepin_error *error) {
    for (size_t i = 0; i < handed_out.count; i++)
        storage_access_note(catalog, handed_out.items[i].key);
    return storage_settings_give(catalog->context, prefix, catalog_properties(catalog), handed_out,
                                 (Renewal){table ? load_again : NULL, catalog, table}, error);
}

static icepin_status give_for_bucket(icepin_catalog *catalog, const char *path,
                                     Properties handed_out, const char *table,
                                     icepin_error *error) {
    if (!path || !remote_serves(path))
        return ICEPIN_OK;
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    const char *name = strstr(path, "://") + 3, *bucket;
    TRY(arena_format(&arena, &bucket, error, "s3://%.*s", (int)strcspn(name, "/"), name));
    return give(catalog, bucket, handed_out, table, error);
}

icepin_status storage_access_open(icepin_catalog *catalog, icepin_error *error) {
    TRY(give(catalog, "", (Properties){0}, NULL, error));
    return give_for_bucket(catalog, catalog_property(catalog, "warehouse"), (Properties){0}, NULL,
                           error);
}

static bool is_in_bucket_of(const char *path, const char *location) {
    if (!location || !remote_serves(location))
        return false;
    const char *a = strstr(path, "://") + 3, *b = strstr(location, "://") + 3;
    size_t length = strcspn(a, "/");
    return length == strcspn(b, "/") && strncmp(a, b, length) == 0;
}

/* What protects a table's files holds wherever it writes them. Its keys stay with its bucket. */
static icepin_status give_for_folder(icepin_catalog *catalog, const char *folder,
                                     const char *location, Properties handed_out, const char *table,
                                     Arena *arena, icepin_error *error) {
    Properties safeguards = {0};
    if (!folder || !remote_serves(folder))
        return ICEPIN_OK;
    if (is_in_bucket_of(folder, location))
        return give(catalog, folder, handed_out, table, error);
    TRY(ARENA_NEW(arena, safeguards.items, handed_out.count, error));
    for (size_t i = 0; i < handed_out.count; i++)
        if (s3_is_safeguard(handed_out.items[i].key))
            safeguards.items[safeguards.count++] = handed_out.items[i];
    return safeguards.count > 0 ? give(catalog, folder, safeguards, NULL, error) : ICEPIN_OK;
}

static icepin_status give_handed_out(icepin_catalog *catalog, icepin_name name,
                                     const icepin_entry *entry, const json_t *metadata,
                                     Arena *arena, icepin_error *error) {
    const json_t *properties = json_member(metadata, "properties");
    const char *location = metadata ? json_text(metadata, "location") : entry->location,
               *folders[] = {location, json_text(properties, "write.data.path"),
                             json_text(properties, "write.metadata.path")};
    size_t size = icepin_name_join(name.levels, name.count, NULL, 0) + 1;
    Properties handed_out;
    char *table;
    TRY(ARENA_NEW(arena, table, size, error));
    icepin_name_join(name.levels, name.count, table, size);
    TRY(properties_copy(entry->properties, entry->property_count, arena, &handed_out, error));
    TRY(give_for_bucket(catalog, location, handed_out, table, error));
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        TRY(give_for_folder(catalog, folders[i], location, handed_out, table, arena, error));
    return ICEPIN_OK;
}

icepin_status storage_access_add(icepin_catalog *catalog, icepin_name name,
                                 const icepin_entry *entry, icepin_error *error) {
    if (!entry_is_table(entry) || entry->property_count == 0)
        return give_for_bucket(catalog, entry->location, (Properties){0}, NULL, error);
    SCOPED(arena_free) Arena arena = catalog_scratch(catalog);
    json_auto_t *metadata = NULL;
    if (entry->metadata_json)
        TRY(error_in(metadata_json_parse(slice_of(entry->metadata_json), &catalog->context->limits,
                                         arena.allocator, &metadata, error),
                     "the table's metadata in the catalog", error));
    return give_handed_out(catalog, name, entry, metadata, &arena, error);
}

void storage_access_close(icepin_catalog *catalog) {
    storage_settings_withdraw(catalog->context, catalog);
}

/* Unless the encryption is by KMS, "s3.sse.key" is the secret itself and not its name. The keys of
 * encryption on the client are always secret. */
static bool is_secret(Properties settings, const char *key) {
    const char *type = properties_find(settings, "s3.sse.type");
    if (strcmp(key, "s3.sse.key") == 0)
        return !type || !strcasestr(type, "kms");
    if (text_starts_with(key, "s3.sse."))
        return strcmp(key, "s3.sse.type") != 0;
    return text_starts_with(key, "s3.cse.");
}

icepin_status icepin_catalog_safeguards(const icepin_catalog *catalog, const icepin_entry *entry,
                                        icepin_property_callback callback, void *state,
                                        icepin_error *error) {
    Properties settings =
        entry ? (Properties){(icepin_property *)entry->properties, entry->property_count}
              : catalog_properties(catalog);
    for (size_t i = 0; i < settings.count; i++) {
        const icepin_property *it = &settings.items[i];
        if (s3_is_safeguard(it->key) && !is_secret(settings, it->key) &&
            properties_find(settings, it->key) == it->value)
            TRY(callback(state, it, error));
    }
    return ICEPIN_OK;
}
