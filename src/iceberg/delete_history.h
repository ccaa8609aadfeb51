/* The equality deletes of one partition, or the global ones, from the oldest to the newest.
 *
 * A data file is reached by those that came after it, so its list is always the end of a history.
 * A stream makes thousands of both kinds of file. The running sums here answer questions about a
 * list without going through it, which keeps the work on such a table linear. */
#ifndef ICEPIN_ICEBERG_DELETE_HISTORY_H
#define ICEPIN_ICEBERG_DELETE_HISTORY_H

#include "iceberg/delete_index.h"

/* Sums over all the files of a series that come before one. */
typedef struct SeriesTotals {
    uint64_t hash; /* It depends on their order too. */
    uint64_t keys; /* As the manifests have it. */
} SeriesTotals;

/* The files of a history that name the same columns. */
typedef struct DeleteSeries {
    const ContentFile **files;
    size_t *places;       /* In the history. */
    SeriesTotals *totals; /* One more than there are files. */
    size_t count;
} DeleteSeries;

struct DeleteHistory {
    size_t count;
    uint64_t *digests; /* For each place and the end, the delete_list_digest of all before it. */
    DeleteSeries *series;
    size_t series_count;
};

/* Gives a list of equality deletes the history that consists of just those. */
MUST_CHECK icepin_status delete_history_make(DeleteList *list, Arena *arena, icepin_error *error);

static inline size_t delete_list_series_count(DeleteList list) {
    return list.count > 0 ? list.history->series_count : 0;
}

/* Where a list's files start in a series of its history. If it has none there, that is the end. */
size_t delete_series_start(const DeleteSeries *series, DeleteList list);

/* A file that stands for the columns of one series, or NULL if the list has none of that series. */
const ContentFile *delete_list_sample(DeleteList list, size_t series);

/* Tells the names of the first `count` files of any list, in any order, from all other sets of
 * names. Indexes store it, as docs/format.md describes. */
uint64_t delete_list_digest(DeleteList list, size_t count);

/* The hash that those digests are made with. */
uint64_t digest_of_text(const char *text, uint64_t seed);

/* Tells one delete file, or one vector in a Puffin file, from all others, in this process. */
uint64_t delete_file_hash(const ContentFile *file, uint64_t seed);

#endif
