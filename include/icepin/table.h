/* A table handle is one state of a table: it stays on its snapshot until it is refreshed. */
#ifndef ICEPIN_TABLE_H
#define ICEPIN_TABLE_H

#include "icepin/arrow.h"
#include "icepin/catalog.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_table icepin_table;

/* Files recorded under `from` are read from under `to`. */
typedef struct icepin_path_mapping {
    const char *from;
    const char *to;
} icepin_path_mapping;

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
} icepin_table_options;

#define ICEPIN_TABLE_OPTIONS_INIT                                                                  \
    { .struct_size = sizeof(icepin_table_options) }

/* `source` is a name in the catalog, a table's folder or one of its metadata files, or a Parquet
 * file. A word that is both a name and an existing path is refused; "./" settles it. */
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

ICEPIN_API void icepin_table_close(icepin_table *table);

#ifdef __cplusplus
}
#endif

#endif
