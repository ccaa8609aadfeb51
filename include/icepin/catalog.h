/* A catalog maps names to tables, and holds the pointers to their indexes.
 *
 * A name is a list of levels joined by dots: the namespace "shop.eu", the table "shop.eu.orders".
 * Put a level in double quotes if it contains a dot or a double quote, and double each quote inside
 * it. Also quote a level with a slash, wherever the argument could be a path. A name is refused if
 * the back end cannot tell it apart from another name.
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
    /* Picks among the catalogs that share a database. By default it is the only catalog there, or
     * else the one named "default". */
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

/* The catalog's name for messages, without any secret. On loan until the catalog is closed. */
ICEPIN_API const char *icepin_catalog_label(const icepin_catalog *catalog);

/* The value of a setting from any source, or NULL. On loan until the catalog is closed. */
ICEPIN_API const char *icepin_catalog_property(const icepin_catalog *catalog, const char *key);

/* Whether the catalog holds the pointers to its tables' indexes. If not, indexes are committed on
 * storage. */
ICEPIN_API bool icepin_catalog_holds_indexes(const icepin_catalog *catalog);

/* Drops a table from the cache, so that its files are read again. NULL drops all tables. Other
 * tables of the same context may be dropped too. Open scans and lookups keep what they hold. */
ICEPIN_API void icepin_catalog_invalidate(icepin_catalog *catalog, const char *table);

ICEPIN_API void icepin_catalog_close(icepin_catalog *catalog);

/* Joins levels into a name, with quotes where needed. Like snprintf, it returns the whole length
 * without the NUL. */
ICEPIN_API size_t icepin_name_join(const char *const *levels, size_t count, char *out, size_t size);

/* A callback's arguments are on loan for the call. If it returns anything but ICEPIN_OK, the work
 * stops with that status. */
typedef icepin_status (*icepin_name_callback)(void *state, const char *name, icepin_error *error);
typedef icepin_status (*icepin_property_callback)(void *state, const icepin_property *property,
                                                  icepin_error *error);

/* Namespaces. A namespace exists if it was created, or while it contains anything. */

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

/* Gives the namespace's properties, sorted by key. */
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

/* Fails with ICEPIN_NOT_EMPTY if the namespace contains anything. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_namespace_drop(icepin_catalog *catalog,
                                                                 const char *name,
                                                                 icepin_error *error);

/* Tables, and datasets of other formats such as Lance. A table and a dataset cannot have the same
 * name. write.h has the functions that write rows. */

#define ICEPIN_FORMAT_ICEBERG "iceberg"

typedef struct icepin_entry {
    size_t struct_size;
    const char *name;   /* The last level, unquoted. */
    const char *format; /* ICEPIN_FORMAT_ICEBERG, or that of a dataset, such as "lance". */
    /* A table's metadata file, or a dataset's folder. NULL for a table that is only staged, and in
     * a listing if the catalog does not list locations. */
    const char *location;
    const char *metadata_json; /* Of a table. NULL in a listing. */
    /* For a dataset, its properties. For a table, the storage settings that the catalog vends. */
    const icepin_property *properties;
    size_t property_count;
} icepin_entry;

/* This callback may be NULL wherever only the status matters. */
typedef icepin_status (*icepin_entry_callback)(void *state, const icepin_entry *entry,
                                               icepin_error *error);

/* Gives the tables and datasets of a namespace, in the order of their names. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_catalog_list_tables(icepin_catalog *catalog, const char *namespace_name,
                           icepin_entry_callback callback, void *state, icepin_error *error);

/* If a REST catalog returns "read-restrictions" for the table, or sets its "scan-planning-mode" to
 * "server", this fails with ICEPIN_UNSUPPORTED. So does every call that opens or changes the table.
 * ICEPIN_PLANNING_OPTIONAL_PROPERTY in plan.h lifts the second case. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_catalog_load_table(icepin_catalog *catalog,
                                                                     const char *name,
                                                                     icepin_entry_callback callback,
                                                                     void *state,
                                                                     icepin_error *error);

/* Like icepin_catalog_load_table, but also loads a restricted table. Use it only to learn where a
 * table's files are: the caller must not pass on their rows or the metadata. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_catalog_inspect_table(icepin_catalog *catalog, const char *name,
                             icepin_entry_callback callback, void *state, icepin_error *error);

/* Gives the settings that protect files, such as "s3.delete-enabled" and the kind of encryption.
 * Each key comes once, and secrets are left out. With an `entry`, these are the settings that the
 * catalog vended for that table. With NULL, they are the catalog's own. */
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

/* `request_json` is a CommitTableRequest. Its updates are applied to the table's current metadata.
 * If another writer commits first, the commit is retried for as long as its requirements hold. A
 * requirement that fails gives ICEPIN_CONFLICT. Metadata fields that icepin does not know are kept.
 * A table that was registered from a copied folder gives ICEPIN_UNSUPPORTED. */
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
    /* After the drop, also delete the files that the table's metadata names. A file is deleted only
     * if it lies in the table's own folders and no other table is known to name it. If "gc.enabled"
     * is false, data and delete files stay. A dataset's folder is deleted if it lies inside the
     * warehouse. A warning says what was left. */
    bool purge;
    const char *index_root; /* As for icepin_table_open. */
} icepin_table_drop_options;

#define ICEPIN_TABLE_DROP_OPTIONS_INIT ICEPIN_INIT(icepin_table_drop_options)

/* The table's indexes are dropped too. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_catalog_drop_table(icepin_catalog *catalog, const char *name,
                          const icepin_table_drop_options *options, icepin_error *error);

#ifdef __cplusplus
}
#endif

#endif
