/* Rows of a ranking, in the order in which they can be read. */
#ifndef ICEPIN_SEARCH_PICKED_H
#define ICEPIN_SEARCH_PICKED_H

#include "search/search.h"

typedef struct PickedRow {
    uint64_t row; /* Of the picked tasks. */
    size_t rank;
} PickedRow;

typedef struct Picked {
    PickedRow *rows; /* They ascend. */
    size_t count;
    Task *tasks;     /* Copies that are narrowed to those rows. */
    size_t *numbers; /* For each, its number among the ranking's tasks. */
    size_t task_count;
} Picked;

MUST_CHECK icepin_status picked_make(const Task *tasks, Ranking ranking, Arena *arena, Picked *out,
                                     icepin_error *error);

/* Whether any of the columns is more than _file or _pos. */
bool picked_needs_files(Columns columns);

typedef struct PickedMatch {
    uint32_t row; /* In a batch. */
    size_t rank;
} PickedMatch;

/* A row that answers several queries has several ranks. */
typedef struct PickedMatches {
    const PickedMatch *items;
    size_t count;
} PickedMatches;

/* Gets some rows, with the spec's columns and then one more. */
typedef icepin_status (*PickedVisitor)(void *state, const Vector *rows, PickedMatches matches,
                                       icepin_error *error);

/* Reads the rows that are live and pass the spec's filter. Visits come one at a time. */
MUST_CHECK icepin_status picked_read(const Picked *picked, const ScanSpec *spec,
                                     PickedVisitor visit, void *state, icepin_error *error);

#endif
