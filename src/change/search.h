/* Finds the rows that a change is about, in one state of the table. */
#ifndef ICEPIN_CHANGE_SEARCH_H
#define ICEPIN_CHANGE_SEARCH_H

#include "plan/planner.h"

typedef enum Sought {
    SOUGHT_LIVE,
    SOUGHT_STORED, /* Also those that deletes hide. */
    SOUGHT_DEAD,   /* All that are deleted, of files in which equality deletes remove some. */
    SOUGHT_FILES   /* No rows, but the files that the search names, in that order. */
} Sought;

typedef struct RowSearch {
    Sought sought;
    Filter filter;      /* With that of the keys. */
    const KeySet *keys; /* May be NULL. */
    bool tells_keys;    /* Each match is to have its key. The set must claim to have no repeats. */
    const Interner *paths; /* For SOUGHT_FILES. */
} RowSearch;

/* The files that may hold such rows. It must not move. A zeroed one may be freed. */
typedef struct Candidates {
    const RowSearch *search;
    ScanSpec spec;
    FilePlan listed; /* All that the manifests leave, as whole tasks. */
    FilePlan plan;   /* A task lacks the deletes that do not matter to the search. */
    const DeleteIndex *deletes;
    Narrowing narrowing;
} Candidates;

MUST_CHECK icepin_status candidates_plan(const TableState *table, const RowSearch *search,
                                         Arena *arena, Candidates *out, icepin_error *error);

/* The same, but no index narrows the plan. */
MUST_CHECK icepin_status candidates_list(const TableState *table, const RowSearch *search,
                                         Arena *arena, Candidates *out, icepin_error *error);

void candidates_free(Candidates *candidates);

typedef struct FileMatch {
    Task task; /* A whole one. */
    RowRanges rows;
    const uint32_t *keys; /* For each row, its key's first number in the set, or NULL. */
} FileMatch;

typedef struct Matches {
    FileMatch *items; /* One for each file that has any. */
    size_t count;
} Matches;

static inline uint64_t matches_count_rows(Matches matches) {
    uint64_t count = 0;
    for (size_t i = 0; i < matches.count; i++)
        count += row_ranges_size(matches.items[i].rows);
    return count;
}

static inline icepin_status matches_refuse_repeat(const char *path, icepin_error *error) {
    return FAIL(error, ICEPIN_CORRUPT, "the snapshot lists %s twice, which Iceberg forbids", path);
}

/* Fails if a file with matches is not what its index and its manifest say. */
MUST_CHECK icepin_status candidates_search(const Candidates *candidates, Arena *arena, Matches *out,
                                           icepin_error *error);

/* Gives the deleted rows of each match's file. */
MUST_CHECK icepin_status matches_find_dead(const Candidates *candidates, Matches matches,
                                           Arena *arena, RowRanges **out, icepin_error *error);

#endif
