/* Makes one schema of those of plain files, by one of the rules of icepin_schema_resolution.
 *
 * Each column is decided from all its types at once, never pair by pair, so that the outcome of a
 * union does not depend on the order of the files. */
#ifndef ICEPIN_SCAN_RECONCILE_H
#define ICEPIN_SCAN_RECONCILE_H

#include "base/context.h"
#include "column/field.h"
#include "icepin/table.h"

/* A schema, and the first of the files that have it. */
typedef struct FileSchema {
    const Field *schema;
    const char *path;
} FileSchema;

/* `schemas` are in the order of their paths. `added` is a struct of further columns, which follow
 * unless the files give them a place: those that folder names hold. */
MUST_CHECK icepin_status schemas_reconcile(icepin_context *context, const FileSchema *schemas,
                                           size_t count, const Field *added,
                                           icepin_schema_resolution rule, Arena *arena, Field *out,
                                           icepin_error *error);

/* Puts how the files of one schema differ from the reconciled one, as in "lacks b; has a as int".
 * It puts nothing if they do not. */
void schema_put_differences(const Field *file, const Field *reconciled, const Field *added,
                            Buffer *out);

#endif
