#include "catalog/catalog.h"

#include <stdlib.h>
#include <strings.h>

#include "catalog/config.h"
#include "catalog/memory.h"
#include "catalog/rest.h"
#include "catalog/sql.h"
#include "catalog/storage_access.h"
#include "storage/path.h"

#define USAGE                                                                                      \
    "use sqlite:///relative.db, sqlite:////absolute.db, postgresql://host/db or https://host"

typedef icepin_status BackendOpen(icepin_catalog *catalog, const char *uri, const char *name,
                                  icepin_backend *out, icepin_error *error);

/* Copies in a setting, which wins over those before. Only while the catalog is being opened. */
static icepin_status catalog_set_property(icepin_catalog *catalog, const char *key,
                                          const char *value, icepin_error *error) {
    size_t count = catalog->property_count;
    icepin_property *longer;
    TRY(ARENA_NEW(&catalog->arena, longer, count + 1, error));
    for (size_t i = 0; i < count; i++)
        longer[i] = catalog->properties[i];
    TRY(arena_text(&catalog->arena, key, &longer[count].key, error));
    TRY(arena_text(&catalog->arena, value, &longer[count].value, error));
    catalog->properties = longer;
    catalog->property_count++;
    return ICEPIN_OK;
}

static const struct {
    const char *scheme;
    BackendOpen *open;
} backends[] = {
    {"memory", memory_backend_open}, {"sqlite", sql_backend_open}, {"postgresql", sql_backend_open},
    {"postgres", sql_backend_open},  {"http", rest_backend_open},  {"https", rest_backend_open},
};

/* A URI may hold a password, so only its scheme is ever repeated. SQLAlchemy's spelling of a scheme
 * may end in a driver: "postgresql+psycopg2". */
static icepin_status connect_to(icepin_catalog *catalog, const char *uri, const char *name,
                                icepin_error *error) {
    size_t length = strspn(uri, "abcdefghijklmnopqrstuvwxyz0123456789+");
    Slice scheme = {(const uint8_t *)uri, strcspn(uri, "+:")};
    for (size_t i = 0; uri[length] == ':' && i < COUNT_OF(backends); i++)
        if (slice_equal(scheme, slice_of(backends[i].scheme)))
            return backends[i].open(catalog, uri, name, &catalog->backend, error);
    if (!text_starts_with(uri + length, "://"))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the catalog is not a URI; " USAGE);
    return FAIL(error, ICEPIN_UNSUPPORTED, "%.*s catalogs are not supported; " USAGE,
                SLICE_ARGS(scheme));
}

/* Gives the URI of the default catalog, and sets its warehouse unless the caller has. */
static icepin_status choose_default(icepin_catalog *catalog, const char **uri,
                                    icepin_error *error) {
    const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME"), *warehouse;
    Arena *arena = &catalog->arena;
    if (!data || *data != '/') {
        if (!home || *home != '/')
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "there is no folder for the default catalog, since neither XDG_DATA_HOME "
                        "nor HOME is an absolute path; name a catalog");
        TRY(path_join(arena, home, ".local/share", &data, error));
    }
    TRY(path_join(arena, data, "icepin", &data, error));
    TRY(arena_format(arena, uri, error, "sqlite:///%s/catalog.db", data));
    TRY(arena_format(arena, &warehouse, error, "file://%s/warehouse", data));
    return catalog_property(catalog, "warehouse")
               ? ICEPIN_OK
               : catalog_set_property(catalog, "warehouse", warehouse, error);
}

/* Puts the settings that PyIceberg has for a name under the caller's own, and gives their URI. */
static icepin_status look_up(icepin_catalog *catalog, const char *name, const char **uri,
                             icepin_error *error) {
    SCOPED(buffer_free) Buffer found = {.allocator = catalog->arena.allocator};
    TRY(config_read_catalog(name, &catalog->arena, &found, error));
    const icepin_property *settings = (const icepin_property *)found.data;
    for (size_t i = found.size / sizeof *settings; i-- > 0;)
        if (!catalog_property(catalog, settings[i].key))
            TRY(catalog_set_property(catalog, settings[i].key, settings[i].value, error));

    const char *type = catalog_property(catalog, "type");
    *uri = catalog_property(catalog, "uri");
    if (catalog_property(catalog, "py-catalog-impl"))
        type = "py-catalog-impl";
    if (type && strcasecmp(type, "in-memory") == 0)
        *uri = "memory:";
    else if (type && strcasecmp(type, "sql") != 0 && strcasecmp(type, "rest") != 0)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the catalog '%s' is of the type %s; only sql and rest are supported, but "
                    "any table opens by the path of its metadata file",
                    name, type);
    else if (!*uri)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the catalog '%s' has no uri", name);
    return ICEPIN_OK;
}

/* `*out` is the caller's to close, even after a failure. */
static icepin_status make_handle(icepin_context *context, const icepin_catalog_options *options,
                                 icepin_catalog **out, icepin_error *error) {
    TRY(MEMORY_NEW(&context->allocator, *out, 1, error));
    icepin_catalog *catalog = *out;
    atomic_init(&catalog->references, 1);
    catalog->context = context_retain(context);
    catalog->arena.allocator = &context->allocator;
    for (size_t i = 0; i < options->property_count; i++) {
        const icepin_property *given = options->properties ? &options->properties[i] : NULL;
        if (!given || !given->key || !given->value)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "a property of the catalog has no key or no value");
        TRY(catalog_set_property(catalog, given->key, given->value, error));
    }
    return ICEPIN_OK;
}

icepin_status catalog_prepare(icepin_context *context, const char **uri,
                              icepin_catalog_options *options, icepin_catalog **out,
                              icepin_error *error) {
    TRY(make_handle(context, options, out, error));
    if (!*uri)
        return choose_default(*out, uri, error);
    if (strpbrk(*uri, ":@=?"))
        return ICEPIN_OK;
    options->name = options->name ? options->name : *uri;
    return look_up(*out, *uri, uri, error);
}

icepin_status icepin_catalog_open(icepin_context *context, const char *uri,
                                  const icepin_catalog_options *options, icepin_catalog **out,
                                  icepin_error *error) {
    icepin_catalog_options given;
    icepin_catalog *catalog = NULL;
    icepin_status status;
    *out = NULL;
    TRY(options_copy(&given, sizeof given, options, error));
    TRY_OR_DONE(catalog_prepare(context, &uri, &given, &catalog, error));
    status = connect_to(catalog, uri, given.name, error);
    if (status != ICEPIN_OK) {
        catalog->backend = (icepin_backend){0}; /* One that fails to open has closed itself. */
        goto done;
    }
    TRY_OR_DONE(storage_access_open(catalog, error));
    *out = catalog;
    catalog = NULL;
done:
    icepin_catalog_close(catalog);
    return status;
}

static icepin_status check_backend(const icepin_backend *backend, icepin_error *error) {
    if (!backend->create_namespace || !backend->list_namespaces || !backend->load_namespace ||
        !backend->update_namespace || !backend->drop_namespace || !backend->list_entries ||
        !backend->load_entry || !backend->add_entry || !backend->rename_entry ||
        !backend->drop_entry)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a back end needs all the functions for namespaces and entries");
    if (!backend->create_table != !backend->commit_table ||
        !backend->swap_table == !backend->commit_table)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a back end needs either swap_table, or create_table and commit_table");
    if (!backend->list_indexes != !backend->swap_index)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a back end needs both of list_indexes and swap_index, or neither");
    return ICEPIN_OK;
}

icepin_status icepin_catalog_open_backend(icepin_context *context, const icepin_backend *backend,
                                          const icepin_catalog_options *options,
                                          icepin_catalog **out, icepin_error *error) {
    icepin_catalog_options given;
    icepin_backend own = {0};
    icepin_catalog *catalog = NULL;
    icepin_status status;
    *out = NULL;
    TRY_OR_DONE(options_copy(&own, sizeof own, backend, error));
    TRY_OR_DONE(check_backend(&own, error));
    TRY_OR_DONE(options_copy(&given, sizeof given, options, error));
    TRY_OR_DONE(make_handle(context, &given, &catalog, error));
    TRY_OR_DONE(arena_text(&catalog->arena, own.label ? own.label : "custom", &own.label, error));
    TRY_OR_DONE(storage_access_open(catalog, error));
    catalog->backend = own;
    *out = catalog;
    return ICEPIN_OK;
done:
    if (own.close)
        own.close(own.state);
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
    storage_access_close(catalog);
    if (catalog->backend.close)
        catalog->backend.close(catalog->backend.state);
    arena_free(&catalog->arena);
    memory_release(&context->allocator, catalog);
    icepin_context_close(context);
}

const char *catalog_property(const icepin_catalog *catalog, const char *key) {
    return properties_find(catalog_properties(catalog), key);
}

const char *icepin_catalog_property(const icepin_catalog *catalog, const char *key) {
    return key ? catalog_property(catalog, key) : NULL;
}

bool icepin_catalog_holds_indexes(const icepin_catalog *catalog) {
    return catalog->backend.list_indexes != NULL;
}

const char *icepin_catalog_label(const icepin_catalog *catalog) {
    return catalog->backend.label;
}

/* No metadata is cached, only what was parsed of other files. A table's may lie anywhere, and the
 * cache does not know whose they are. */
void icepin_catalog_invalidate(icepin_catalog *catalog, const char *table) {
    (void)table;
    cache_forget(&catalog->context->cache);
}
