#include "catalog/catalog.h"

#include "catalog/sqlite.h"

/* A URI may hold a password, so only its scheme is ever repeated. */
static icepin_status connect_to(icepin_catalog *catalog, const char *uri, const char *name,
                                icepin_error *error) {
    static const char usage[] = "use sqlite:///relative.db or sqlite:////absolute.db";
    Slice scheme = {(const uint8_t *)uri, strspn(uri, "abcdefghijklmnopqrstuvwxyz0123456789+")};
    const char *rest = uri + scheme.size;
    if (*rest != ':' && !strpbrk(uri, ":@=?"))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the catalog '%s' is not a URI, and names from .pyiceberg.yaml are not "
                    "supported; %s",
                    uri, usage);
    if (*rest != ':')
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the catalog is not a URI; %s", usage);
    if (!text_starts_with(uri, "sqlite:") && !text_starts_with(uri, "sqlite+pysqlite:"))
        return FAIL(error, ICEPIN_UNSUPPORTED, "%.*s catalogs are not supported; %s",
                    SLICE_ARGS(scheme), usage);
    if (!text_starts_with(rest, ":///") || !rest[4] || strcmp(rest, ":///:memory:") == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the catalog's URI names no file; %s", usage);
    if (strchr(rest, '?'))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "options after '?' in an SQLite catalog's URI are not supported; %s", usage);
    return sqlite_catalog_open(catalog, rest + 4, name, error);
}

static icepin_status keep_properties(icepin_catalog *catalog, const icepin_catalog_options *options,
                                     icepin_error *error) {
    TRY(ARENA_NEW(&catalog->arena, catalog->properties, options->property_count, error));
    catalog->property_count = options->property_count;
    for (size_t i = 0; i < options->property_count; i++) {
        const icepin_property *given = &options->properties[i];
        if (!given->key || !given->value)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "a property of the catalog has no key or no value");
        TRY(arena_text(&catalog->arena, given->key, &catalog->properties[i].key, error));
        TRY(arena_text(&catalog->arena, given->value, &catalog->properties[i].value, error));
    }
    return ICEPIN_OK;
}

icepin_status icepin_catalog_open(icepin_context *context, const char *uri,
                                  const icepin_catalog_options *options, icepin_catalog **out,
                                  icepin_error *error) {
    icepin_catalog_options given;
    icepin_catalog *catalog;
    icepin_status status;
    *out = NULL;
    if (!uri)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the catalog's URI is NULL");
    TRY(options_copy(&given, sizeof given, options, error));
    TRY(MEMORY_NEW(&context->allocator, catalog, 1, error));
    atomic_init(&catalog->references, 1);
    catalog->context = context_retain(context);
    catalog->arena.allocator = &context->allocator;
    TRY_OR_DONE(keep_properties(catalog, &given, error));
    TRY_OR_DONE(connect_to(catalog, uri, given.name, error));
    *out = catalog;
    catalog = NULL;
done:
    icepin_catalog_close(catalog);
    return status;
}

icepin_catalog *catalog_retain(icepin_catalog *catalog) {
    catalog->references++;
    return catalog;
}

void icepin_catalog_close(icepin_catalog *catalog) {
    if (!catalog || --catalog->references > 0)
        return;
    icepin_context *context = catalog->context;
    if (catalog->backend)
        catalog->backend->close(catalog->state);
    arena_free(&catalog->arena);
    memory_release(&context->allocator, catalog);
    icepin_context_close(context);
}

const char *catalog_property(const icepin_catalog *catalog, const char *key) {
    for (size_t i = catalog->property_count; i-- > 0;)
        if (strcmp(catalog->properties[i].key, key) == 0)
            return catalog->properties[i].value;
    return NULL;
}

icepin_status catalog_find_table(icepin_catalog *catalog, const char *name, Arena *arena,
                                 const char **location, icepin_error *error) {
    return catalog->backend->find_table(catalog->state, name, arena, location, error);
}

icepin_status catalog_list_indexes(icepin_catalog *catalog, const char *table_uuid, Arena *arena,
                                   IndexPointers *out, icepin_error *error) {
    return catalog->backend->list_indexes(catalog->state, table_uuid, arena, out, error);
}

icepin_status catalog_swap_index(icepin_catalog *catalog, IndexSwap swap, icepin_error *error) {
    return catalog->backend->swap_index(catalog->state, swap, error);
}
