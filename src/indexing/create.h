/* The creation of an index, around its build. */
#ifndef ICEPIN_INDEXING_CREATE_H
#define ICEPIN_INDEXING_CREATE_H

#include "icepin/index.h"
#include "index/build/build.h"
#include "storage/claim.h"
#include "table/table.h"

/* It must not move. */
typedef struct Creation {
    TableState *table;
    const char *name;
    Arena arena;
    IndexRef base;
    IndexShape shape;
    IndexMetadata metadata;
    FilePlan plan;
    IndexBuild build; /* The caller's to carry out, if it has a source. */
    FolderClaim claim;
    char uuid[UUID_TEXT_SIZE];
} Creation;

/* Whatever the result, creation_end follows. */
MUST_CHECK icepin_status creation_begin(Creation *creation, icepin_table *table, const char *name,
                                        const icepin_index_create_options *options,
                                        icepin_error *error);

/* Commits if `status`, that of the work so far, is ICEPIN_OK. Otherwise it deletes what was
 * written. */
icepin_status creation_end(Creation *creation, icepin_status status, icepin_error *error);

#endif
