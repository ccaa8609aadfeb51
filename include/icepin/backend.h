/* A catalog of your own, as a struct of callbacks. The built-in catalogs are made the same way.
 *
 * A back end only stores names and pointers to metadata files. The library checks names, chooses
 * locations, writes metadata, retries and purges. Any callback may be called from several threads
 * at once, and each must be atomic. Arguments are on loan for the call. If a call fails but its
 * change may have happened, it must return ICEPIN_OUTCOME_UNKNOWN. */
#ifndef ICEPIN_BACKEND_H
#define ICEPIN_BACKEND_H

#include "icepin/catalog.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The name of a namespace or a table. The root namespace has no levels. A table's own name is the
 * last level. */
typedef struct icepin_name {
    const char *const *levels;
    size_t count;
} icepin_name;

/* An index belongs to its table's UUID. A rename keeps the UUID, and a new table gets a new one. */
typedef struct icepin_index_key {
    icepin_name table;
    const char *table_uuid;
    const char *name; /* NULL in a listing. */
} icepin_index_key;

/* Return ICEPIN_NO_SUCH_NAMESPACE or ICEPIN_NO_SUCH_TABLE for a missing name, and
 * ICEPIN_ALREADY_EXISTS for a name that is taken. Listings may come in any order, and may repeat a
 * name. */
typedef struct icepin_backend {
    size_t struct_size;
    void *state;
    const char *label; /* For messages. */

    icepin_status (*create_namespace)(void *state, icepin_name name,
                                      const icepin_property *properties, size_t count,
                                      icepin_error *error);
    /* Lists the children of `parent`, each by its last level. That includes a child that was never
     * created, but has tables or namespaces below it. */
    icepin_status (*list_namespaces)(void *state, icepin_name parent, icepin_name_callback callback,
                                     void *callback_state, icepin_error *error);
    icepin_status (*load_namespace)(void *state, icepin_name name,
                                    icepin_property_callback callback, void *callback_state,
                                    icepin_error *error);
    icepin_status (*update_namespace)(void *state, icepin_name name, const icepin_property *changes,
                                      size_t count, icepin_error *error);
    icepin_status (*drop_namespace)(void *state, icepin_name name, icepin_error *error);

    icepin_status (*list_entries)(void *state, icepin_name namespace_name,
                                  icepin_entry_callback callback, void *callback_state,
                                  icepin_error *error);
    /* If the entry has no `metadata_json`, the library reads it from the location. */
    icepin_status (*load_entry)(void *state, icepin_name name, icepin_entry_callback callback,
                                void *callback_state, icepin_error *error);
    /* Stores the format, the location and the properties. A back end that keeps only Iceberg tables
     * refuses other formats with ICEPIN_UNSUPPORTED. A back end with `create_table` chooses the
     * location of a dataset that has none. */
    icepin_status (*add_entry)(void *state, icepin_name name, const icepin_entry *entry,
                               icepin_error *error);
    icepin_status (*rename_entry)(void *state, icepin_name name, icepin_name new_name,
                                  icepin_error *error);
    /* Also drops the pointers to the indexes of `table_uuid`, unless it is NULL. `*purges` is true
     * if the table's files are to be deleted. A back end that deletes them itself sets it to
     * false. */
    icepin_status (*drop_entry)(void *state, icepin_name name, const char *table_uuid, bool *purges,
                                icepin_error *error);
    /* May be NULL. It is called in place of `drop_entry`, and fails with ICEPIN_CONFLICT unless the
     * table's location is `expected`. Without it, a purge can delete a table that was just
     * renamed. */
    icepin_status (*drop_unchanged)(void *state, icepin_name name, const char *expected,
                                    const char *table_uuid, icepin_error *error);

    /* A back end has either `swap_table`, or both `create_table` and `commit_table`. The swap fails
     * with ICEPIN_CONFLICT unless the table's metadata location is `expected`. */
    icepin_status (*swap_table)(void *state, icepin_name name, const char *expected,
                                const char *replacement, icepin_error *error);
    /* For a catalog that writes metadata itself. These two work as icepin_catalog_create_table and
     * icepin_catalog_commit_table do. */
    icepin_status (*create_table)(void *state, icepin_name namespace_name, const char *request_json,
                                  icepin_entry_callback callback, void *callback_state,
                                  icepin_error *error);
    icepin_status (*commit_table)(void *state, icepin_name name, const char *request_json,
                                  icepin_entry_callback callback, void *callback_state,
                                  icepin_error *error);

    /* Without these two, indexes are committed on storage. A listing gives each index's name as the
     * key, and its metadata file as the value. In a swap, a NULL location means that the index does
     * not exist. */
    icepin_status (*list_indexes)(void *state, icepin_index_key key,
                                  icepin_property_callback callback, void *callback_state,
                                  icepin_error *error);
    icepin_status (*swap_index)(void *state, icepin_index_key key, const char *expected,
                                const char *replacement, icepin_error *error);

    void (*close)(void *state); /* May be NULL. */
} icepin_backend;

/* `backend` is copied. Its `close` is called when the catalog ends, or at once if this call
 * fails. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_catalog_open_backend(
    icepin_context *context, const icepin_backend *backend, const icepin_catalog_options *options,
    icepin_catalog **out, icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
