/* src/index/verify checks one index snapshot or layer: first by itself, and then against data
 * files.
 *
 * The entries are in another order than the rows, and neither need fit in memory. So both sides are
 * summed up in a digest for each data file, which does not depend on order. Leaves and data files
 * are each read in parallel, a batch at a time; only the digests grow with the table. */
#ifndef ICEPIN_INDEX_VERIFY_VERIFY_H
#define ICEPIN_INDEX_VERIFY_VERIFY_H

#include "index/read/leaf.h"
#include "index/type.h"

/* FAIL, for a fault that lies in the index. The message ends with how to repair it. */
#define FAIL_IN_INDEX(context, error, format, ...)                                                 \
    FAIL(error, ICEPIN_CORRUPT, format "; %s rebuilds the index", __VA_ARGS__,                     \
         advice((context)->front_end, ADVICE_INDEX_REBUILD))

typedef struct PartCheck {
    const IndexPart *part;
    IndexFiles files; /* The coverage is NULL if there is none, and none can be assumed. */
    Columns included; /* Those that the leaves serve. */
    Digest *digests;  /* Of the entries, for each row of the coverage. */
    ModelFile model;
} PartCheck;

/* Adds one entry to a digest. `columns` are the keys, the values, and the position. */
MUST_CHECK icepin_status digest_add_entry(const PartCheck *check, const Vector *columns, size_t row,
                                          Buffer *scratch, Digest *digest, icepin_error *error);

/* Reads the coverage file and the leaves whole, and makes the digests in `arena`. */
MUST_CHECK icepin_status verify_part(PartCheck *check, Arena *arena, icepin_error *error);

/* Compares the digests with the data files of `tasks`, which the part covers. With `is_exact`, no
 * deleted row may have an entry. `spec` needs no columns. */
MUST_CHECK icepin_status verify_data(const PartCheck *check, const ScanSpec *spec,
                                     const Task *tasks, size_t task_count, bool is_exact,
                                     Arena *arena, icepin_error *error);

#endif
