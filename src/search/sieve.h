/* Keeps the rows that are deleted or fail the filter out of a ranking, as cheaply as it can.
 *
 * What is known without reading rows goes into the ranking's gate: the files that the filter rules
 * out, the rows that other indexes rule out, and position deletes. The rest is found by reading the
 * best rows, of which more are ranked than are wanted. If too few pass, more are ranked. Once that
 * would cost as much as a scan, the filter is run on all rows, and the gate then knows everything.
 */
#ifndef ICEPIN_SEARCH_SIEVE_H
#define ICEPIN_SEARCH_SIEVE_H

#include "search/picked.h"

/* It starts zeroed, and must not move. */
typedef struct Sieve {
    const SearchRequest *request;
    Arena arena;
    ScanSpec spec; /* With the filter, and no columns. */
    const FilePlan *plan;
    const IndexView *view;
    Narrowing narrowing;
    Task *tasks; /* Those of the plan, as the planner has narrowed them. */
    bool *closed;
    struct TaskSieve *states;
    pthread_mutex_t mutex; /* Threads share the gate, and take turns to read deletes. */
    bool has_failed;       /* The gate could not read the deletes. */
} Sieve;

/* The plan has all the table's files, and lasts until the sieve is freed. */
MUST_CHECK icepin_status sieve_open(Sieve *sieve, const SearchRequest *request,
                                    const FilePlan *plan, icepin_error *error);

/* Names the index that the ranked rows come from, or NULL. It may have left deleted rows out. */
void sieve_trust(Sieve *sieve, const IndexView *view);

RowGate sieve_gate(Sieve *sieve);

/* How many rows to rank so that `limit` may pass. `*count` is 0, or a count that was too low. */
MUST_CHECK icepin_status sieve_choose_count(Sieve *sieve, size_t limit, size_t *count,
                                            icepin_error *error);

/* Drops the rows that fail, of those that the gate has let through. */
MUST_CHECK icepin_status sieve_sift(Sieve *sieve, Ranking *ranking, icepin_error *error);

void sieve_free(Sieve *sieve);

#endif
