/* Reads the values of a file that is to be imported where it lies.
 *
 * Other engines delete a whole file on the word of its manifest, and no footer can vouch for that:
 * most count no NaNs, some no nulls, and some cut their bounds short or give them in another unit.
 */
#ifndef ICEPIN_IMPORT_INSPECT_H
#define ICEPIN_IMPORT_INSPECT_H

#include "scan/source.h"

typedef struct Inspection {
    /* By the number of the column, in its stored type. Unknown for most in lists and maps. */
    ColumnStats *stats;
    const char *misfit; /* Why readers would get it wrong in place, or NULL. */
} Inspection;

MUST_CHECK icepin_status import_inspect(Source *source, Arena *arena, Inspection *out,
                                        icepin_error *error);

#endif
