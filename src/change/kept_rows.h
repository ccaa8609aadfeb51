/* Reads the rows that a rewrite keeps, in the order of their files and positions.
 *
 * Several threads read ahead, a window of splits at a time. A split that proves larger than its
 * footer let on is left unfinished, and the rest of it is read when its turn comes. */
#ifndef ICEPIN_CHANGE_KEPT_ROWS_H
#define ICEPIN_CHANGE_KEPT_ROWS_H

#include "change/search.h"

typedef struct KeptRows {
    const ScanSpec *spec; /* For the table. Its columns and its filter do not count. */
    /* The table's columns, in version 3 those of lineage.h, and last each row's origin. */
    const Field *schema;
    Matches files;
    const RowRanges *gone;         /* For each file. */
    const uint64_t *first_origins; /* Likewise. */
    size_t memory;                 /* For the rows that are read ahead. */

    /* It has the rows, which are all of one file, on loan for the call. */
    icepin_status (*take)(void *state, size_t file, const Vector *rows, icepin_error *error);
    void *state;
} KeptRows;

/* Fails if a file has other rows than its manifest counts. */
MUST_CHECK icepin_status kept_rows_read(const KeptRows *request, icepin_error *error);

#endif
