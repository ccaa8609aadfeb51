/* Which of a table's indexes a query may use, and what it means when one of them fails. */
#ifndef ICEPIN_PLAN_CANDIDATES_H
#define ICEPIN_PLAN_CANDIDATES_H

#include "table/index_view.h"

typedef struct IndexHint {
    const char *name; /* If not NULL, it is this index or a failure. */
    bool no_index;
    Buffer *reasons; /* Gets a line for each index. It may be NULL. */
} IndexHint;

typedef struct IndexViews {
    IndexView *items;
    size_t count;
    FieldIds false_stats; /* Columns whose statistics any index, hinted or not, found false. */
} IndexViews;

typedef struct PlanRequest {
    const TableState *table;
    ScanSpec *spec; /* Its filter learns of the columns whose statistics are false. */
    const IndexHint *hint;
    Columns keys; /* A prepared lookup's, or the first of an order. Their bounds are kept in the
                     plan. */
    /* Plans the files in place of table_plan, unless it is NULL. It may be called twice. */
    icepin_status (*plan_files)(void *state, Arena *arena, FilePlan *out, icepin_error *error);
    /* Tells the indexes that serve a search, which no filter shows. It may be NULL. */
    bool (*is_sought)(void *state, const IndexView *view);
    void *state;
} PlanRequest;

/* Plans the files, and reads and binds the indexes that the hint allows. The views hold nothing
 * outside `arena` yet. An index that cannot be used is left out, with a warning if it is damaged.
 * For a remote table, the files and the indexes are read at the same time. */
MUST_CHECK icepin_status plan_files_and_indexes(const PlanRequest *request, Arena *arena,
                                                FilePlan *plan, IndexViews *views,
                                                icepin_error *error);

static inline void index_views_close(IndexViews views) {
    for (size_t i = 0; i < views.count; i++)
        index_view_close(&views.items[i]);
}

/* Decides what a failure of an index means. Unless the hint insists on the index or the failure
 * would stop a scan too, it warns, closes the view and returns ICEPIN_OK. */
MUST_CHECK icepin_status index_give_up(IndexView *view, const IndexHint *hint,
                                       const icepin_error *failure, icepin_error *error);

#endif
