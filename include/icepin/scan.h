/* A scan is a planned query over one state of a table. It uses an index where one fits the filter,
 * and gives the same rows either way. It can be run any number of times. */
#ifndef ICEPIN_SCAN_H
#define ICEPIN_SCAN_H

#include "icepin/filter.h"
#include "icepin/table.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_scan icepin_scan;

/* What a scan or a lookup has done so far, planning included. */
typedef struct icepin_stats {
    size_t struct_size;
    const char *index; /* The index in use, or NULL. On loan until the scan or lookup is closed. */
    uint64_t rows;
    uint64_t data_files_read;
    uint64_t row_groups_read;
    uint64_t leaves_read;
    uint64_t uncovered_files; /* Those of the plan's data files that the index does not cover. */
    uint64_t bytes_read;
    uint64_t requests;
} icepin_stats;

#define ICEPIN_STATS_INIT ICEPIN_INIT(icepin_stats)

/* A search for words or for the nearest vectors. It has exactly one of `text`, `near` and
 * `near_from`. An index of the column spares reading the table. */
typedef struct icepin_search {
    size_t struct_size;
    const char *on; /* A string column or a map's value, or else a list of floats or doubles. */

    /* Ranks the rows that have any of its words by BM25. It has no operators. */
    const char *text;
    const char *language; /* To stem the words in, such as "english", or NULL. */

    /* Finds the rows nearest to a query of `dimensions` numbers. If `batch_size` is not 0, so many
     * queries follow each other, and the rows have the column "_key", which counts them from 0. */
    const float *near;
    size_t dimensions;
    size_t batch_size;
    /* A batch as rows. The queries are its column with the name of `on`, or else its only list of
     * numbers. It is read to its end, and is the caller's to release. */
    struct ArrowArrayStream *near_from;
    /* "cosine", "l2" or "dot". NULL takes that of the column's vector index. */
    const char *metric;
    /* The share of the true neighbours that the index should find on average, up to 1. 0 means
     * 0.95. Above 0.99 the search is exact. */
    double recall;
    bool exact; /* Reads all rows that pass the filter. */
} icepin_search;

#define ICEPIN_SEARCH_INIT ICEPIN_INIT(icepin_search)

typedef struct icepin_scan_options {
    size_t struct_size;
    /* What to return, by default every column. "a.b" reaches into a struct, and "_file" and "_pos"
     * give each row's data file and its position there. */
    const char *const *columns;
    size_t column_count;
    /* A row must pass both. */
    const char *where;
    const icepin_filter *filter;
    const uint64_t *limit; /* The most rows that a stream returns. */

    const char *index; /* Fail unless this index can be used. */
    bool no_index;
    /* Fail with ICEPIN_SCAN_LIMIT rather than scan more than this for want of an index. */
    const uint64_t *max_scan_bytes;

    bool unordered; /* Rows may come in any order, which saves memory and waiting. */
    /* Rule nothing out, by statistics or by an index, and test every row. This checks a table whose
     * statistics are suspect. */
    bool no_pruning;
    size_t partitions; /* How many to pack the work into; by default the context's threads. */

    /* A batch of keys, one of which a row must also have. The stream's columns are named as an
     * index's keys are, and hold their values in any type that converts exactly, or as text.
     * Opening the scan reads it to its end; it is still the caller's to release. The key for a list
     * is one element. A row comes once however often its key is given, unless the column "_key" is
     * asked for: then it comes for each, and "_key" is that key's place in the stream, from 0. */
    struct ArrowArrayStream *keys;

    /* Give the rows' strings and binaries, at any depth, as Arrow's Utf8View and BinaryView. A
     * batch owns all that its views point to, and holds no byte of a row that it does not give. */
    bool string_views;

    /* Compare lower() of both sides, wherever the filter or the keys compare strings. */
    bool ignore_case;

    /* Sorts the rows. Each term is a column, spelled as in a filter tree, and then optionally "asc"
     * or "desc", and "nulls first" or "nulls last". Nulls are by default last, and NaN is above all
     * numbers. Ties stay in the scan's order. Under a limit, opening the scan finds the best rows.
     * Such a scan has one partition, which cannot be written as JSON. */
    const char *const *order_by;
    size_t order_by_count;
    uint64_t memory; /* For sorting; by default a quarter of what there is. */
    /* Gives the best rows of a search that pass the filter, best first: `limit` of them, which is
     * by default 10 and at most a million. They have the float column "_score" or "_distance",
     * where `columns` names it or else last. Opening the scan finds them. It takes no keys and no
     * order, and is otherwise like a scan with an order. `index` names the index to rank by. */
    const icepin_search *search;
} icepin_scan_options;

#define ICEPIN_SCAN_OPTIONS_INIT ICEPIN_INIT(icepin_scan_options)

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_scan_open(icepin_table *table,
                                                            const icepin_scan_options *options,
                                                            icepin_scan **out, icepin_error *error);

/* Runs all partitions on the context's workers, in bounded memory. A failure ends the stream with
 * that error, never with a short result. Releasing the stream stops the work. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_scan_stream(icepin_scan *scan,
                                                              struct ArrowArrayStream *out,
                                                              icepin_error *error);

/* Chooses field by field, in a stream of a scan or a partition whose schema and rows have not been
 * asked for yet. A string or a binary comes as views where `requested` has views in its place, and
 * with offsets where that has offsets. NULL asks for views everywhere. This is only a request:
 * other differences and other streams are left as they are, so go by the stream's schema.
 * `requested` is still the caller's to release. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_stream_request_views(
    struct ArrowArrayStream *stream, const struct ArrowSchema *requested, icepin_error *error);

/* Tells a scan's stream, before it is read, that the caller will keep all its batches. The stream
 * then reads ahead without a bound on memory, which spares its threads from sharing row groups. It
 * does nothing to other streams, or under a limit. */
ICEPIN_API void icepin_stream_keep_all(struct ArrowArrayStream *stream);

/* The number of rows that the stream would give, from metadata where that can tell. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_scan_count(icepin_scan *scan, uint64_t *out,
                                                             icepin_error *error);

/* The distinct keys that no row has answered so far, in the order in which they were given. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_scan_unmatched(icepin_scan *scan,
                                                                 struct ArrowArrayStream *out,
                                                                 icepin_error *error);

/* Partitions are shares of the work of about equal bytes, for an engine with a scheduler of its
 * own. One after another they give the rows of the scan in its order. Some may be empty. A limit
 * applies to each by itself. */
ICEPIN_API size_t icepin_scan_partition_count(const icepin_scan *scan);

/* The stream does its work on the thread that reads it. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_scan_partition_stream(
    icepin_scan *scan, size_t partition, struct ArrowArrayStream *out, icepin_error *error);

/* A partition as versioned JSON, which holds paths, schemas and the filter but no settings or
 * credentials. The text is on loan until the scan is closed. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_scan_partition_json(icepin_scan *scan,
                                                                      size_t partition,
                                                                      const char **out,
                                                                      icepin_error *error);

/* Makes a scan of just that partition, in any process that can reach its files. It needs no
 * catalog. The JSON names the files to read, so take it only from whom you would let read them. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_scan_from_json(icepin_context *context,
                                                                 const char *json,
                                                                 icepin_scan **out,
                                                                 icepin_error *error);

/* The plan in words: what each stage removed, and why each index was used or not. The text is on
 * loan until the scan is closed. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_scan_explain(icepin_scan *scan, const char **out,
                                                               icepin_error *error);

ICEPIN_API void icepin_scan_stats(const icepin_scan *scan, icepin_stats *out);

ICEPIN_API void icepin_scan_close(icepin_scan *scan);

#ifdef __cplusplus
}
#endif

#endif
