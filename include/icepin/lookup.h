/* A lookup is prepared once, like a statement, and then run for one key or a batch of keys.
 *
 * A run that an index serves allocates nothing, once the lookup's buffers have grown to the size
 * of its results and the cache holds the files that it touches. Data files that the index does not
 * cover are scanned, so the result is the same with a stale index or none. */
#ifndef ICEPIN_LOOKUP_H
#define ICEPIN_LOOKUP_H

#include "icepin/scan.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_lookup icepin_lookup;

typedef struct icepin_lookup_options {
    size_t struct_size;
    /* Required. They are spelled as an index's key columns are. For a list column, a key is one
     * element. */
    const char *const *key_columns;
    size_t key_column_count;
    /* What to return, as for a scan. If these are only columns that the index holds, "_file" and
     * "_pos", the data files that the index covers are not read. */
    const char *const *columns;
    size_t column_count;
    const char *index; /* Fail unless this index can be used. */
    bool no_index;
    /* A run fails with ICEPIN_SCAN_LIMIT if it would scan more bytes than this because no index
     * serves it. Reading the keys of uncovered files into the cache, which happens once, does not
     * count. */
    const uint64_t *max_scan_bytes;
    /* A run fails with ICEPIN_SCAN_LIMIT if it would hold more rows than this. Deleted rows may
     * count. */
    const uint64_t *max_rows;
    bool ignore_case; /* Compare lower() of the keys with lower() of their columns. */
} icepin_lookup_options;

#define ICEPIN_LOOKUP_OPTIONS_INIT ICEPIN_INIT(icepin_lookup_options)

ICEPIN_API ICEPIN_MUST_CHECK icepin_status
icepin_lookup_prepare(icepin_table *table, const icepin_lookup_options *options,
                      icepin_lookup **out, icepin_error *error);

/* A struct with a child for each column. On loan until the lookup is closed. */
ICEPIN_API const struct ArrowSchema *icepin_lookup_schema(const icepin_lookup *lookup);

/* Finds the rows of `key_count` keys, in no particular order. `keys` holds one value per key column
 * for the first key, then those of the second, and so on. A key given twice gets its rows twice,
 * and a key with a null gets none.
 *
 * `*rows` is on loan until the next run, export or close. Do not release it. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_lookup_run(icepin_lookup *lookup,
                                                             const icepin_value *keys,
                                                             size_t key_count,
                                                             const struct ArrowArray **rows,
                                                             icepin_error *error);

/* Like icepin_lookup_run, but in bounded memory however many rows the keys have. A small result is
 * found as by a run. A large one is found by a scan while the stream is read, and the lookup's
 * stats leave that work out.
 *
 * As in a scan, each row comes once, even if its key is given twice or its list holds several of
 * the keys. `max_rows` does not apply.
 *
 * The caller owns the stream, which may outlast the lookup. The loan of the last run's rows
 * ends. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_lookup_stream(icepin_lookup *lookup,
                                                                const icepin_value *keys,
                                                                size_t key_count,
                                                                struct ArrowArrayStream *out,
                                                                icepin_error *error);

/* For each row of the last run, the position of its key in `keys`, from 0. On loan as the rows
 * are. */
ICEPIN_API const uint32_t *icepin_lookup_key_numbers(const icepin_lookup *lookup);

/* Moves the rows of the last run into a stream that the caller owns. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_lookup_export(icepin_lookup *lookup,
                                                                struct ArrowArrayStream *out,
                                                                icepin_error *error);

/* Totals over all runs. */
ICEPIN_API void icepin_lookup_stats(const icepin_lookup *lookup, icepin_stats *out);

ICEPIN_API void icepin_lookup_close(icepin_lookup *lookup);

#ifdef __cplusplus
}
#endif

#endif
