/* Loading a table from a catalog, and the one loop by which tables are changed. */
#ifndef ICEPIN_CATALOG_COMMIT_H
#define ICEPIN_CATALOG_COMMIT_H

#include "base/json.h"
#include "catalog/catalog.h"
#include "iceberg/metadata.h"

/* A table as a catalog has it. All but `json` is in the arena that it was loaded into. */
typedef struct LoadedTable {
    const char *location; /* Of its metadata file. NULL for a table that is only staged. */
    json_t *json;
    TableMetadata metadata;
} LoadedTable;

/* A zeroed one may be freed too. */
static inline void loaded_table_free(LoadedTable *table) {
    json_decref(table->json);
    table->json = NULL;
}

/* Loads a table in order to change it. A dataset or a copy is ICEPIN_UNSUPPORTED. */
MUST_CHECK icepin_status catalog_load_table(icepin_catalog *catalog, const char *name, Arena *arena,
                                            LoadedTable *out, icepin_error *error);

/* Makes the table `name` of a CreateTableRequest without a name, or only stages it. */
MUST_CHECK icepin_status catalog_create_table(icepin_catalog *catalog, const char *name,
                                              const json_t *request, Arena *arena, LoadedTable *out,
                                              icepin_error *error);

/* Makes a CommitTableRequest for the table as it is now, which the caller of this then owns, or
 * NULL if there is nothing to commit. Each call after the first means that the last request has
 * certainly failed, so that files which only it names may be deleted. */
typedef icepin_status (*TableChange)(void *state, const LoadedTable *table, json_t **request,
                                     icepin_error *error);

/* Loads the table and commits what `change` makes of it, and does both again after a conflict, with
 * pauses and for a long time. With `staged`, the table is that one: unless the request has
 * "assert-create", its updates follow those of commit_request_of_staged, and a rival's table is
 * ICEPIN_ALREADY_EXISTS.
 *
 * Where the catalog's answer is lost or a conflict, a request that adds a snapshot is settled by
 * looking for that. After any failure but ICEPIN_OUTCOME_UNKNOWN, nothing was committed. */
MUST_CHECK icepin_status catalog_change_table(icepin_catalog *catalog, const char *name,
                                              const LoadedTable *staged, TableChange change,
                                              void *state, icepin_error *error);

#endif
