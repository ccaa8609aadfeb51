/* A scan is a planned query over one state of a table. It uses an index where one fits the filter,
 * and the same rows pass either way. Only a search for nearest vectors is approximate with an
 * index. A scan can be run any number of times. */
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
    uint64_t uncovered_files; /* The scan's data files that the index does not cover. */
    uint64_t bytes_read;
    uint64_t requests;
} icepin_stats;

#define ICEPIN_STATS_INIT ICEPIN_INIT(icepin_stats)

/* A search for words or for the nearest vectors. Set exactly one of `text`, `near` and `near_from`.
 * Without an index on the column, a search scans the table. */
typedef struct icepin_search {
    size_t struct_size;
    /* The column to search. For `text`, a string column or a map's value. For vectors, a list of
     * floats or doubles. */
    const char *on;

    /* Plain words, with no operators. The rows that have any of them are ranked by BM25. */
    const char *text;
    const char *language; /* To stem the words in, such as "english", or NULL. */

    /* Finds the rows nearest to a query vector of `dimensions` numbers. If `query_count` is not 0,
     * `near` holds that many vectors, one after another. Each row then has the column "_key", the
     * number of its query from 0. */
    const float *near;
    size_t dimensions;
    size_t query_count;
    /* A batch of query vectors as a stream. They are taken from the column named as `on`, or else
     * from the stream's only column of lists of numbers. The stream is read to its end, and is
     * still the caller's to release. */
    struct ArrowArrayStream *near_from;
    /* "cosine", "l2" or "dot". NULL means the metric of the column's vector index. */
    const char *metric;
    /* The share of the true neighbours that the index should find on average, up to 1. 0 means
     * 0.95. Above 0.99 the search is exact. */
    double recall;
    bool exact; /* Measure the distance of every row that passes the filter. */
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
    /* Fail with ICEPIN_SCAN_LIMIT if more bytes than this must be scanned because no index serves
     * the query. */
    const uint64_t *max_scan_bytes;

    bool unordered; /* Rows may come in any order, which saves memory and waiting. */
    /* Rule nothing out, by statistics or by an index, and test every row. This checks a table whose
     * statistics are suspect. */
    bool no_pruning;
    /* How many partitions to split the work into. By default one for each thread of the context. */
    size_t partitions;

    /* A batch of keys. A row must also have one of them. The stream's columns are named as an
     * index's key columns are. Their values may be text, or of any type that converts exactly. For
     * a list column, a key is one element. Opening the scan reads the stream to its end, and it is
     * still the caller's to release.
     *
     * A row comes once, however often its key is given. But if `columns` has "_key", the row comes
     * once for each time, and "_key" is the key's position in the stream, from 0. */
    struct ArrowArrayStream *keys;

    /* Give strings and binaries, at any depth, as Arrow's Utf8View and BinaryView. A batch owns all
     * the bytes that its views point to, and holds no bytes of other rows. */
    bool string_views;

    /* Compare lower() of both sides, wherever the filter or the keys compare strings. */
    bool ignore_case;

    /* Sorts the rows, by terms such as "ts desc nulls first". A term is a column, spelled as in a
     * filter tree, then optionally "asc" or "desc", then optionally "nulls first" or "nulls last".
     * Nulls come last by default, and NaN is above all numbers. Ties stay in the scan's order. With
     * a limit, the rows are found when the scan is opened. A sorted scan has one partition, which
     * cannot be written as JSON. */
    const char *const *order_by;
    size_t order_by_count;
    size_t memory; /* The bytes for sorting; by default a quarter of the memory limit. */
    /* Makes the scan a search. It gives the best `limit` rows that pass the filter, best first. The
     * limit is 10 by default, and at most a million. The rows get the float column "_score" or
     * "_distance", which comes last unless `columns` places it. `index` names the index to rank by.
     *
     * A search takes no `keys` and no `order_by`. Like a sorted scan with a limit, it finds its
     * rows when it is opened, and has one partition. For a batch of queries, the limit times their
     * number is at most 10 million. */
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

/* Chooses which strings and binaries a scan's or a partition's stream gives as views. Call it
 * before the stream's schema or rows are read. A field comes as views if `requested` has a view
 * type in its place, and with offsets if `requested` has offsets there. NULL asks for views
 * everywhere.
 *
 * This is only a request. Other differences of type are ignored, and other streams are not changed,
 * so check the stream's schema. `requested` is still the caller's to release. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_stream_request_views(
    struct ArrowArrayStream *stream, const struct ArrowSchema *requested, icepin_error *error);

/* Tells a scan's stream, before it is read, that the caller will keep all its batches. The stream
 * then reads ahead without a bound on memory, so its threads need not share row groups. This has no
 * effect on other streams, or on a scan with a limit. */
ICEPIN_API void icepin_stream_keep_all(struct ArrowArrayStream *stream);

/* The number of rows that the stream would give. It comes from metadata where possible. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_scan_count(icepin_scan *scan, uint64_t *out,
                                                             icepin_error *error);

/* The distinct keys for which no row has been returned so far, in the order in which they were
 * given. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_scan_unmatched(icepin_scan *scan,
                                                                 struct ArrowArrayStream *out,
                                                                 icepin_error *error);

/* Partitions split the work into parts of about equal bytes, for an engine with its own scheduler.
 * Read one after another, they give the scan's rows in order. Some may be empty. A limit applies to
 * each partition separately. */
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
 * catalog. The JSON names the files to read, so accept it only from someone who may read them. */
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
