/* Creating, describing and dropping indexes. Scans and lookups find and use them by themselves. */
#ifndef ICEPIN_INDEX_H
#define ICEPIN_INDEX_H

#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_index icepin_index;

typedef struct icepin_index_options {
    size_t struct_size;
    const char *const *key_columns; /* Required. "a.b" reaches into a struct. */
    size_t key_column_count;
    const char *const
        *included_columns; /* To copy into the index. Keys among them are passed over. */
    size_t included_column_count;
    const char *transform; /* "identity", which is the default, "bucket[N]" or "hilbert". */
    const icepin_property *properties;
    size_t property_count;
} icepin_index_options;

#define ICEPIN_INDEX_OPTIONS_INIT                                                                  \
    { .struct_size = sizeof(icepin_index_options) }

/* Later versions add fields at the end, so only the library makes one. */
typedef struct icepin_index_info {
    const char *name;
    const char *uuid;
    const char *type;
    const char *transform;
    const char *metadata_location;
    const char *metadata_json;      /* The whole metadata file. */
    const char *owner;              /* Who holds the pointer to it: "catalog" or "storage". */
    const char *unusable;           /* Why no query can use the index, or NULL. */
    const char *const *key_columns; /* Under their names in the table's schema. */
    size_t key_column_count;
    const char *const *included_columns;
    size_t included_column_count;
    bool inside_table; /* It lies in the table's folder, within reach of orphan-file removal. */

    /* Of the index snapshot that serves the table handle's snapshot. */
    uint64_t entries;
    uint64_t leaves;
    uint64_t bytes; /* Leaves, tracking file and coverage file together. */
    uint64_t covered_files;
    uint64_t table_files;
} icepin_index_info;

/* Indexes the table handle's snapshot and commits the index, without changing the table. A name is
 * up to 128 letters, digits, '_' and '-', and does not start with '-'. A failure leaves nothing
 * behind, except ICEPIN_OUTCOME_UNKNOWN, after which the index may exist. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_index_create(icepin_table *table,
                                                               const char *name,
                                                               const icepin_index_options *options,
                                                               icepin_error *error);

/* Commits the drop, then deletes the index's files. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_index_drop(icepin_table *table, const char *name,
                                                             icepin_error *error);

/* Receives one name. A status other than ICEPIN_OK ends the listing with it. */
typedef icepin_status (*icepin_name_callback)(void *state, const char *name, icepin_error *error);

/* Lists the table's indexes in the order of their names. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_index_list(icepin_table *table,
                                                             icepin_name_callback callback,
                                                             void *state, icepin_error *error);

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_index_open(icepin_table *table, const char *name,
                                                             icepin_index **out,
                                                             icepin_error *error);

/* On loan until the index is closed. */
ICEPIN_API const icepin_index_info *icepin_index_describe(const icepin_index *index);

ICEPIN_API void icepin_index_close(icepin_index *index);

#ifdef __cplusplus
}
#endif

#endif
