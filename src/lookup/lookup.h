/* src/lookup holds prepared lookups. The planner chooses their index once. Each run then has these
 * steps. All but the third reuse the buffers of earlier runs.
 *
 *   keys -> hits   probe the index and the uncovered files, and drop deleted rows
 *   hits -> rows   take what the keys and the index tell, and fetch the other columns
 *   keys -> rows   search the files for which probing is not enough, if there are any
 *   rows -> Arrow  refresh a view of the result */
#ifndef ICEPIN_LOOKUP_LOOKUP_H
#define ICEPIN_LOOKUP_LOOKUP_H

#include "column/arrow_export.h"
#include "icepin/lookup.h"
#include "lookup/fetch.h"
#include "lookup/key_search.h"
#include "lookup/uncovered.h"
#include "lookup/view_prober.h"

typedef enum OriginKind {
    FROM_DATA_FILE,
    FROM_PATH,
    FROM_POSITION,
    FROM_KEY,
    FROM_INDEX
} OriginKind;

/* Where a column of the result comes from. */
typedef struct ColumnOrigin {
    OriginKind kind;
    size_t place; /* Among the key columns, or among those that the prober carries. */
} ColumnOrigin;

struct icepin_lookup {
    TableState *table;
    Arena arena;
    Counters counters;
    uint64_t rows_found;
    ScanSpec spec;
    Columns key_columns;
    FilePlan plan;
    Slice *paths; /* Of the tasks. */
    ColumnOrigin *origins;
    Field schema;
    struct ArrowSchema arrow_schema;

    uint64_t max_rows;   /* Of the options. */
    SearchLimits limits; /* Of the run at hand. */
    /* The names as the options spell them, for opening a scan. The result's field names will not
     * do: they have lost their quotes, and so may name another column. */
    const char **key_names;
    const char **column_names;
    size_t column_name_count;
    bool ignores_case;
    IndexHint hint;
    PreparedPlan index;
    ViewProber prober;
    UncoveredFiles uncovered;
    size_t matched; /* How many of the index's key columns a probe gives, or 0 for no probing. */
    size_t *key_places; /* For each such column, its place in `key_columns`. */
    bool checks_hits;   /* Some hits may be deleted. */
    bool *is_searched;  /* For each task, in this run. */
    bool *is_unprobed;  /* For each task: probes do not reach it, so every run searches it. */
    /* For each task, the last run that checked its file. NULL unless files are borrowed. */
    uint64_t *checked_in;
    uint64_t run_count;
    Fetcher fetcher;

    Arena run_arena;
    Buffer values; /* The keys, in their columns' types. */
    Buffer key_bytes;
    Buffer probes;
    Buffer hits;

    Buffer spare;
    Buffer key_numbers;
    Vector rows;
    ArrowView arrow_view;
};

/* The two halves of a run. The first leaves the keys in `values`. The second finds their rows,
 * and fails rather than hold more than `most_rows`. */
MUST_CHECK icepin_status lookup_take_keys(icepin_lookup *lookup, const icepin_value *keys,
                                          size_t key_count, icepin_error *error);
MUST_CHECK icepin_status lookup_find_rows(icepin_lookup *lookup, size_t key_count,
                                          uint64_t most_rows, icepin_error *error);

/* Goes on without probing, after the index has failed. */
void lookup_stop_probing(icepin_lookup *lookup);

#endif
