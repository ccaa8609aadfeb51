/* Chooses the index for a query that asks for given values of some columns. */
#ifndef ICEPIN_QUERY_CHOOSE_H
#define ICEPIN_QUERY_CHOOSE_H

#include "query/index_view.h"

typedef struct IndexWish {
    const char *name; /* If not NULL, it is this index or a failure. */
    bool no_index;
    Columns columns; /* Those whose values are given. */
    Buffer *reasons; /* Gets a line for each index. It may be NULL. */
} IndexWish;

/* Opens the index whose key starts with the most of those columns, and counts them. `*matched` is 0
 * if there is none. An index that is damaged gives a warning, and the next is tried. */
MUST_CHECK icepin_status index_choose(const TableState *table, const ScanSpec *spec,
                                      const FilePlan *plan, const IndexWish *wish, Arena *arena,
                                      IndexView *view, size_t *matched, icepin_error *error);

/* Decides what a failure of the chosen index means. Unless the wish insists on the index or the
 * failure would meet a scan too, it warns, closes the view and returns ICEPIN_OK. */
MUST_CHECK icepin_status index_give_up(IndexView *view, const IndexWish *wish,
                                       const icepin_error *failure, icepin_error *error);

#endif
