/* A catalog maps names to tables, and holds the pointers to their indexes.
 *
 * A name is its levels between dots: the namespace "shop.eu", the table "shop.eu.orders". A level
 * that holds a dot or a double quote stands in double quotes, inside which a quote is doubled. So
 * does one with a slash, wherever a path could stand too. A name that a back end cannot keep apart
 * from others is refused.
 *
 * Requests in JSON are those of Iceberg's REST protocol, whatever the back end. */
#ifndef ICEPIN_CATALOG_H
#define ICEPIN_CATALOG_H

#include "icepin/context.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_catalog icepin_catalog;

typedef struct icepin_catalog_options {
    size_t struct_size;
    /* Picks among the catalogs that share a database: by default the only one, else "default". */
    const char *name;
    /* "icepin.index-root", and settings under PyIceberg's names, such as "warehouse". */
    const icepin_property *properties;
    size_t property_count;
} icepin_catalog_options;

#define ICEPIN_CATALOG_OPTIONS_INIT ICEPIN_INIT(icepin_catalog_options)

/* `uri` is sqlite:///relative.db or sqlite:////absolute.db as PyIceberg spells them, postgresql://,
 * http(s):// for REST, "memory:", or the name of a catalog in .pyiceberg.yaml or in the variables
 * PYICEBERG_CATALOG__*. NULL is the SQLite catalog under $XDG_DATA_HOME/icepin. An SQLite file that
 * does not exist is made by the first write. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_catalog_open(icepin_context *context, const char *uri, const icepin_catalog_options *options,
                    icepin_catalog **out, icepin_error *error);

/* What to call the catalog in a message, without any secret. On loan until it is closed. */
ICEPIN_API const char *icepin_catalog_label(const icepin_catalog *catalog);

/* A setting, from wherever it came, or NULL. On loan until the catalog is closed. */
ICEPIN_API const char *icepin_catalog_property(const icepin_catalog *catalog, const char *key);

/* Whether it holds the pointers to its tables' indexes. Otherwise those commit on storage. */
ICEPIN_API bool icepin_catalog_holds_indexes(const icepin_catalog *catalog);

/* Forgets what is cached of a table, or with NULL of all, so that its files are read again. Others
 * in the context may be forgotten too. What an open scan or lookup holds stays. */
ICEPIN_API void icepin_catalog_invalidate(icepin_catalog *catalog, const char *table);

ICEPIN_API void icepin_catalog_close(icepin_catalog *catalog);

/* Spells a name from its levels. Like snprintf, it returns the whole length without the NUL. */
ICEPIN_API size_t icepin_name_join(const char *const *levels, size_t count, char *out, size_t size);

/* What a callback is given is on loan for the call. A status other than ICEPIN_OK ends the work
 * with it. */
typedef icepin_status (*icepin_name_callback)(void *state, const char *name, icepin_error *error);
typedef icepin_status (*icepin_property_callback)(void *state, const icepin_property *property,
                                                  icepin_error *error);

/* Namespaces. One exists if it was created, or while anything lies below it. */

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_namespace_create(
    icepin_catalog *catalog, const char *name, const icepin_property *properties,
    size_t property_count, icepin_error *error);

/* Gives the last level of each child of `parent`, unquoted and in order. NULL is the top level. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_namespace_list(icepin_catalog *catalog,
                                                                 const char *parent,
                                                                 icepin_name_callback callback,
                                                                 void *state, icepin_error *error);

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_namespace_exists(icepin_catalog *catalog,
                                                                   const char *name, bool *out,
                                                                   icepin_error *error);

/* Gives its properties in the order of their keys. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_namespace_load(icepin_catalog *catalog,
                                                                 const char *name,
                                                                 icepin_property_callback callback,
                                                                 void *state, icepin_error *error);

/* Sets properties, and removes those whose value is NULL, all at once. No key may come twice. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_namespace_update(icepin_catalog *catalog,
                                                                   const char *name,
                                                                   const icepin_property *changes,
                                                                   size_t change_count,
                                                                   icepin_error *error);

/* ICEPIN_NOT_EMPTY while anything lies below it. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_namespace_drop(icepin_catalog *catalog,
                                                                 const char *name,
                                                                 icepin_error *error);

/* Tables, and datasets of other formats, which share their names. Rows are written by write.h. */

#define ICEPIN_FORMAT_ICEBERG "iceberg"

typedef struct icepin_entry {
    size_t struct_size;
    const char *name;   /* The last level, unquoted. */
    const char *format; /* ICEPIN_FORMAT_ICEBERG, or that of a dataset, such as "lance". */
    /* A table's metadata file, or a dataset's folder. NULL for a table that is only staged, and in
     * a listing of a catalog that does not tell. */
    const char *location;
    const char *metadata_json; /* Of a table. NULL in a listing. */
    /* A dataset's own. Of a table, the settings for its storage that the catalog hands out. */
    const icepin_property *properties;
    size_t property_count;
} icepin_entry;

/* It may be NULL wherever only the status matters. */
typedef icepin_status (*icepin_entry_callback)(void *state, const icepin_entry *entry,
                                               icepin_error *error);

/* Gives the tables and datasets of a namespace, in the order of their names. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_catalog_list_tables(icepin_catalog *catalog, const char *namespace_name,
                           icepin_entry_callback callback, void *state, icepin_error *error);

/* A table that a REST catalog gives "read-restrictions" or "scan-planning-mode" "server" is
 * ICEPIN_UNSUPPORTED, here and wherever it is opened or changed. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_catalog_load_table(icepin_catalog *catalog,
                                                                     const char *name,
                                                                     icepin_entry_callback callback,
                                                                     void *state,
                                                                     icepin_error *error);

/* The same, but it takes such a table too. It is for learning where a table's files are: the caller
 * must hand on neither their rows nor the metadata. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_catalog_inspect_table(icepin_catalog *catalog, const char *name,
                             icepin_entry_callback callback, void *state, icepin_error *error);

/* Gives the settings that protect files, such as "s3.delete-enabled" and the kind of encryption,
 * each key once and without any secret. They are those that the catalog has handed out with
 * `entry`, or with NULL its own. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_catalog_safeguards(const icepin_catalog *catalog, const icepin_entry *entry,
                          icepin_property_callback callback, void *state, icepin_error *error);

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_catalog_table_exists(icepin_catalog *catalog,
                                                                       const char *name, bool *out,
                                                                       icepin_error *error);

/* `request_json` is a CreateTableRequest. With "stage-create" nothing is stored, until a commit
 * with the requirement "assert-create". */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_catalog_create_table(
    icepin_catalog *catalog, const char *namespace_name, const char *request_json,
    icepin_entry_callback callback, void *state, icepin_error *error);

/* `request_json` is a CommitTableRequest. Its updates are applied to the table as it is and swapped
 * in, again and again if others commit meanwhile, for as long as its requirements hold. Once one
 * does not, that is ICEPIN_CONFLICT. Members of the metadata that icepin does not know are kept.
 * A table that was registered from a copied folder is ICEPIN_UNSUPPORTED. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_catalog_commit_table(icepin_catalog *catalog, const char *name, const char *request_json,
                            icepin_entry_callback callback, void *state, icepin_error *error);

typedef struct icepin_table_register_options {
    size_t struct_size;
    const char *format; /* By default ICEPIN_FORMAT_ICEBERG. */
    /* A table's metadata file, or a dataset's folder, which by default lies in the warehouse. */
    const char *location;
    const icepin_property *properties; /* Of a dataset. */
    size_t property_count;
} icepin_table_register_options;

#define ICEPIN_TABLE_REGISTER_OPTIONS_INIT ICEPIN_INIT(icepin_table_register_options)

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_catalog_register_table(
    icepin_catalog *catalog, const char *name, const icepin_table_register_options *options,
    icepin_entry_callback callback, void *state, icepin_error *error);

/* No file moves, and a table's indexes follow it. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_catalog_rename_table(icepin_catalog *catalog,
                                                                       const char *name,
                                                                       const char *new_name,
                                                                       icepin_error *error);

typedef struct icepin_table_drop_options {
    size_t struct_size;
    /* Afterwards delete the files that a table's metadata names, if they lie in its own folders and
     * no other table is known to name them, but no data or delete file if its "gc.enabled" is
     * false; or a dataset's folder, if that lies inside the warehouse. A warning tells of what
     * stays. */
    bool purge;
    const char *index_root; /* As for icepin_table_open. */
} icepin_table_drop_options;

#define ICEPIN_TABLE_DROP_OPTIONS_INIT ICEPIN_INIT(icepin_table_drop_options)

/* A table's indexes go with it. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_catalog_drop_table(icepin_catalog *catalog, const char *name,
                          const icepin_table_drop_options *options, icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
