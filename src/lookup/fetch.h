/* Reads columns of the rows that a lookup has found, from only the pages that hold them.
 *
 * One row is bound by decompressing a page of each column, so the columns are spread over the
 * workers, and with many files the files too. Each part of the work keeps its own buffers, which
 * therefore soon stop growing, whichever thread runs it. A remote row is bound by the round trip,
 * so its columns stay together, and only the files are spread. */
#ifndef ICEPIN_LOOKUP_FETCH_H
#define ICEPIN_LOOKUP_FETCH_H

#include "index/read/hits.h"
#include "table/index_view.h"

typedef struct Fetcher {
    const ScanSpec *spec;
    const Task *tasks;
    Pool *pool;
    const IndexView *view; /* For its page maps, while it is open. */
    struct ColumnGroup *groups;
    size_t group_count;
    struct FetchPart *parts; /* For each share of the files, one for each group. */
    size_t most_shares;
    size_t share_count;
} Fetcher;

/* Of the spec's columns, it will fetch those that `wanted` marks. All arguments last until the
 * close. */
MUST_CHECK icepin_status fetcher_open(Fetcher *fetcher, const ScanSpec *spec, const FilePlan *plan,
                                      const IndexView *view, const bool *wanted, Arena *arena,
                                      icepin_error *error);

/* Appends the rows of sorted hits to those columns of a batch. */
MUST_CHECK icepin_status fetcher_run(Fetcher *fetcher, Hits hits, Vector *batch,
                                     icepin_error *error);

/* A zeroed fetcher may be closed too. */
void fetcher_close(Fetcher *fetcher);

#endif
