/* The inside of a prepared lookup. A run has three steps, each over buffers that it keeps:
 *
 *   keys -> hits   probe the index, drop deleted rows, and search the files that it does not cover
 *   hits -> rows   keys, _file and _pos come from the hits, and other columns are fetched
 *   rows -> Arrow  a view of the result is refreshed */
#ifndef ICEPIN_QUERY_LOOKUP_H
#define ICEPIN_QUERY_LOOKUP_H

#include "column/arrow_export.h"
#include "icepin/lookup.h"
#include "query/choose.h"
#include "query/fetch.h"

/* Where a column of the result comes from: one of these, or else the key column of that number. */
enum { FROM_DATA_FILE = -1, FROM_PATH = -2, FROM_POSITION = -3 };

struct icepin_lookup {
    TableState *table;
    Arena arena;
    Counters counters;
    uint64_t rows_found;
    ScanSpec spec;
    Columns key_columns;
    FilePlan plan;
    Slice *paths; /* Of the tasks. */
    int *supplies;
    Field schema;
    struct ArrowSchema arrow_schema;

    IndexWish wish;
    IndexView view;
    size_t matched;     /* The leading key columns of the index that are given; 0 with no index. */
    size_t *key_places; /* Where those stand among the lookup's. */
    bool
        checks_hits; /* Some hits may be deleted, or differ in a key column that the index lacks. */
    Fetcher fetcher;

    Arena run_arena;
    Buffer values; /* The keys, in their columns' types. */
    Buffer key_bytes;
    Buffer probes;
    Buffer hits;
    Buffer doubtful;
    Buffer spare;
    Buffer key_numbers;
    Vector rows;
    ArrowView arrow_view;
};

#endif
