/* A table handle is one state of a table: it stays on its snapshot until it is refreshed. */
#ifndef ICEPIN_TABLE_H
#define ICEPIN_TABLE_H

#include "icepin/arrow.h"
#include "icepin/catalog.h"
#include "icepin/text.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_table icepin_table;

/* Files recorded under `from` are read from under `to`. */
typedef struct icepin_path_mapping {
    const char *from;
    const char *to;
} icepin_path_mapping;

/* How the schemas of plain files are combined into one. Columns are matched by name, never by
 * position, and no conversion loses anything. Letter case is ignored, unless some file has two
 * names that differ only in case. A write takes the columns of all files, whichever rule they were
 * opened with. */
typedef enum icepin_schema_resolution {
    /* The schema is that of the first file in path order. A column that another file lacks is null
     * in that file's rows. A column that only other files have is ignored, with a warning. */
    ICEPIN_SCHEMA_FIRST_FILE_WINS = 0,
    /* All files must have the same names, order and types. */
    ICEPIN_SCHEMA_STRICT = 1,
    /* All columns of all files, in order of first appearance, each in the narrowest type that holds
     * all of its types. */
    ICEPIN_SCHEMA_UNION_BY_NAME = 2
} icepin_schema_resolution;

typedef struct icepin_table_options {
    size_t struct_size;
    icepin_catalog *catalog; /* Where a name such as "shop.orders" is looked up. */

    /* At most one of these three. Without any, the table's current snapshot is read. */
    const int64_t *snapshot_id;
    const char *ref;   /* A branch or a tag. */
    const char *as_of; /* An ISO time, in UTC if it has no zone, or milliseconds since 1970. */

    const icepin_path_mapping *path_map;
    size_t path_map_count;
    /* Where indexes are kept. By default the catalog's "icepin.index-root", else the folder
     * _index in the table's location. */
    const char *index_root;

    icepin_schema_resolution schema_resolution; /* Only for plain files. */

    bool is_name; /* `source` is a name in the catalog, and never a path. */

    /* Opens the table at this metadata file, which need not be the current one. `path_map` does not
     * apply to this path.
     *
     * With a catalog, `source` is the table's name in it. The catalog supplies the indexes and the
     * storage settings, and a refresh moves to the current metadata. Without a catalog, `source` is
     * only a label for messages. The table then acts as if opened by path, and a refresh leaves it
     * as it is. */
    const char *metadata_location;
    const char *metadata_json; /* The content of that file, if the caller holds it already. */

    /* Reading a manifest, data file or delete file outside the table's location fails with
     * ICEPIN_ACCESS_DENIED. This is for a server that reads with its own credentials, on behalf of
     * callers who may have written the table's metadata. */
    bool is_confined;

    const icepin_text_options *text; /* For CSV and JSON Lines. May be NULL. */
} icepin_table_options;

#define ICEPIN_TABLE_OPTIONS_INIT ICEPIN_INIT(icepin_table_options)

/* `source` is a name in the catalog, a table's folder or one of its metadata files, or plain files.
 * Plain files are a Parquet, CSV or JSON Lines file, a folder of them, or a glob. CSV and JSON
 * Lines are read to their end by this call. A source that is both a table's name and an existing
 * path is refused; start it with "./" to mean the path. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_open(icepin_context *context,
                                                             const char *source,
                                                             const icepin_table_options *options,
                                                             icepin_table **out,
                                                             icepin_error *error);

/* Opens the source again with the same options, to see what was committed since. Scans and lookups
 * that already exist keep the state that they were made from. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_refresh(icepin_table *table,
                                                                icepin_error *error);

/* Field IDs stand in each field's metadata, under "PARQUET:field_id". */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_schema(icepin_table *table,
                                                               struct ArrowSchema *out,
                                                               icepin_error *error);

/* Returns false, and leaves `out` alone, for a table with no snapshot and for plain files. */
ICEPIN_API bool icepin_table_snapshot_id(icepin_table *table, int64_t *out);

/* The metadata file of the handle's state, or NULL for plain files. This string, the UUID and the
 * name are on loan until the handle is refreshed or closed. */
ICEPIN_API const char *icepin_table_metadata_location(icepin_table *table);

/* NULL for plain files, and for an old table that has none. */
ICEPIN_API const char *icepin_table_uuid(icepin_table *table);

/* Its name in the catalog, or NULL if it was not opened by name. */
ICEPIN_API const char *icepin_table_name(icepin_table *table);

/* For CSV and JSON Lines, the columns whose types were inferred, as "id long, zip string". NULL if
 * there are none. On loan until the handle is refreshed or closed. */
ICEPIN_API const char *icepin_table_inferred_types(icepin_table *table);

/* Gives the settings, including credentials, that a context in another process needs to reach the
 * table's files. They are this context's settings, the catalog's, and those that the catalog
 * currently vends. If a key comes twice, the later value wins. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_storage_settings(
    icepin_table *table, icepin_property_callback callback, void *state, icepin_error *error);

/* Gives a number that changes when a file that was imported in place is overwritten, which the
 * table's metadata does not show. A program that keeps lookups prepared for long should prepare
 * them again when the number changes. The call asks the storage about the files, as a query does.
 * Every import sets a name mapping, so for a table without one the number is 0, and nothing is
 * asked. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_table_import_stamp(icepin_table *table,
                                                                     uint64_t *out,
                                                                     icepin_error *error);

ICEPIN_API void icepin_table_close(icepin_table *table);

/* A summary of a table from its metadata, or of plain files from their footers. Later versions add
 * fields at the ends of these structs, so only the library makes them. */
typedef struct icepin_summary icepin_summary;

typedef struct icepin_column_info {
    const char *name; /* The fields of a struct follow it, as "a.b". */
    const char *type;
    bool required;
    /* As text, or NULL if not known. They need not be values that occur. */
    const char *lower_bound;
    const char *upper_bound;
    int64_t null_count; /* -1 if not known. */
} icepin_column_info;

typedef struct icepin_file_difference {
    const char *path;
    const char *difference; /* From the schema, in words: "lacks b; has a as int". */
} icepin_file_difference;

typedef struct icepin_table_info {
    /* These five are NULL or 0 for plain files. */
    const char *metadata_location;
    const char *location;
    const char *uuid;
    int format_version;
    const int64_t *snapshot_id;

    uint64_t rows; /* This count and the columns' statistics take no account of deletes. */
    uint64_t bytes;
    uint64_t data_files;
    uint64_t delete_files;
    const icepin_column_info *const *columns;
    size_t column_count;
    const icepin_file_difference *const *differing_files; /* Only among plain files. */
    size_t differing_file_count;
    /* Plain files have none of the rest. The value of a secret is "(hidden)". */
    const icepin_property *properties;
    size_t property_count;
    const icepin_property *summary; /* The snapshot's. */
    size_t summary_count;
    /* The newest value of each property that a writer has put into the summary of this snapshot or
     * of an unexpired ancestor. So a change feed can read its offset back even after a
     * compaction. */
    const icepin_property *snapshot_properties;
    size_t snapshot_property_count;
} icepin_table_info;

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_summary_open(icepin_table *table,
                                                               icepin_summary **out,
                                                               icepin_error *error);

/* On loan until the summary is closed. */
ICEPIN_API const icepin_table_info *icepin_summary_describe(const icepin_summary *summary);

ICEPIN_API void icepin_summary_close(icepin_summary *summary);

#ifdef __cplusplus
}
#endif

#endif
