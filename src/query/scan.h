/* src/query holds the scans of the public API. Opening one plans its files and asks the indexes.
 * Row groups are planned later: all at once for partitions, or a wave at a time as a stream reaches
 * them. */
#ifndef ICEPIN_QUERY_SCAN_H
#define ICEPIN_QUERY_SCAN_H

#include "icepin/scan.h"
#include "query/selection.h"
#include "scan/split.h"
#include "search/search.h"

/* What to allow for each thread of a scan that must keep within a bound on memory. */
enum { SCAN_THREAD_BYTES = 96 << 20 };

struct icepin_scan {
    atomic_size_t references;
    icepin_context *context;
    TableState *table; /* NULL in a scan that was read from JSON. */
    Counters counters;
    atomic_uint_fast64_t rows;

    ScanSpec spec; /* Its columns are those of the result, and then any others of the order. */
    Ordering ordering;
    Search search; /* Zeroed unless it is one. */
    SearchResult found;

    KeySet keys;
    Field schema; /* Of the result. */
    uint64_t limit;
    uint64_t max_scan_bytes;
    bool unordered;
    bool string_views;
    bool has_all_columns; /* None were named. */
    size_t partition_count;
    FilePlan plan;
    Narrowing narrowing;
    Buffer index_reasons;
    SelectionTally selected; /* Zeroed unless the scan is ranked. */

    pthread_mutex_t mutex; /* Guards the rest. */
    Arena arena;
    bool is_split;
    Splits splits;
    PruneTally tally;
    Splits *partitions;
};

/* As icepin_scan_open, of one state of a table, and with options of the full size. */
MUST_CHECK icepin_status scan_open_at(TableState *table, const icepin_scan_options *options,
                                      icepin_scan **out, icepin_error *error);

/* Whether the scan has an order, and a limit so low that the best rows can be kept in memory. */
bool scan_can_rank(const icepin_scan *scan);

/* Plans a scan for which scan_can_rank holds, and narrows the plan to the best rows. */
MUST_CHECK icepin_status scan_rank(icepin_scan *scan, const IndexHint *hint, icepin_error *error);

/* Gives a scan with a search its columns, in place of those that it would have. */
MUST_CHECK icepin_status scan_bind_search(icepin_scan *scan, const icepin_scan_options *options,
                                          icepin_error *error);

static inline bool scan_is_search(const icepin_scan *scan) {
    return scan->search.column.schema != NULL;
}

MUST_CHECK icepin_status scan_stream_ranked(icepin_scan *scan, struct ArrowArrayStream *out,
                                            icepin_error *error);

/* The stream of a scan with an order. */
MUST_CHECK icepin_status scan_stream_sorted(icepin_scan *scan, struct ArrowArrayStream *out,
                                            icepin_error *error);

/* Plans all splits and partitions, unless that is done. They do not change afterwards. */
MUST_CHECK icepin_status scan_split(icepin_scan *scan, icepin_error *error);

/* Gives a copy of the text that lasts as long as the scan. */
MUST_CHECK icepin_status scan_keep_text(icepin_scan *scan, const Buffer *text, const char **out,
                                        icepin_error *error);

/* Fills as much of the caller's struct as it has. */
void stats_report(const Counters *counters, Narrowing narrowing, uint64_t rows, icepin_stats *out);

/* Whether the scan gives all rows and columns of text. */
bool scan_is_whole_text(const icepin_scan *scan);

/* For such a scan, another that parses the text as a write wants it. */
MUST_CHECK icepin_status scan_retype(const icepin_scan *scan, const TextTarget *target,
                                     icepin_scan **out, icepin_error *error);

/* The scan of a stream that icepin_scan_stream gave and that nobody has read from, or NULL. */
icepin_scan *scan_of_stream(const struct ArrowArrayStream *stream);

/* Has a stream read ahead with only as many threads as fit into `memory`. It does nothing to a
 * stream that is no scan's, or that has started. */
void scan_stream_keep_within(const struct ArrowArrayStream *stream, size_t memory);

/* Some of a scan's tasks, for other columns than its own. All of it outlasts the stream. */
typedef struct ScanPart {
    Columns columns;
    const Field *schema; /* Of the columns. */
    const Task *tasks;
    size_t task_count;
    uint64_t limit;
} ScanPart;

MUST_CHECK icepin_status scan_stream_part(icepin_scan *scan, const ScanPart *part,
                                          struct ArrowArrayStream *out, icepin_error *error);

#endif
