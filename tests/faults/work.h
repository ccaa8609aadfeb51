/* The operations that meet faults, each from opening a context to closing it, and the table that
 * they start from: in an SQLite catalog, with deletes, and with an index that has a layer and lags.
 */
#ifndef ICEPIN_TESTS_FAULTS_WORK_H
#define ICEPIN_TESTS_FAULTS_WORK_H

#include "faults/heap.h"
#include "faults/image.h"

typedef struct Run Run;

typedef struct Work {
    const char *name;
    icepin_status (*run)(Run *run, icepin_error *error);
    uint64_t rows; /* That a query finds, or that the table has afterwards. */
    bool is_query;
    bool is_by_path; /* Then the index is one that commits on storage. */
    int format_version;
    bool meets_faults_on_opening; /* That is alike for all, so the others are spared. */
    void (*prepare)(Run *run);    /* Changes the table before the start. It may be NULL. */
    /* It commits or deletes in several steps, and so may stop between `before` and `after`. No step
     * changes a row, and doing the work again must end it. */
    bool has_steps;
    /* It has steps too, but one may change the rows. See stage_resume. */
    bool is_resumed;
    size_t thinning; /* Of a long one, only one allocation in so many fails. 0 means all. */
} Work;

/* The same for the same rows in any order. */
typedef struct Digest {
    uint64_t rows;
    uint64_t hash;
} Digest;

typedef struct State {
    Digest table;
    uint64_t snapshots;
    uint64_t indexes;
    uint64_t entries;
    uint64_t layers;
    uint64_t covered_files;
    uint64_t gone_indexes;
} State;

typedef struct Stage {
    const Work *work;
    char *folder;
    Image start;
    size_t start_files; /* In the table's folder. */
    size_t end_files;   /* Of the start's data files and manifests, those that the work leaves. */
    State before;
    State after;
    Digest answer;
    size_t threads;
    /* Of the last run. */
    Digest found;
    atomic_size_t warnings;
} Stage;

/* A cmocka setup and teardown: `*state` is a Work at first, and then a Stage in its start. */
int stage_setup(void **state);
int stage_teardown(void **state);

/* Runs a cmocka test for each work, or with `argv[1]` for those whose names match that pattern. */
int stage_test_all(CMUnitTestFunction test, bool with_queries, char **argv);

/* `fault` is called when the faults are to begin. */
MUST_CHECK icepin_status stage_run(Stage *stage, void (*fault)(void *state), void *state,
                                   icepin_error *error);

/* Asserts that the table reads, and that each index verifies and gives its rows, with no warning.
 */
State stage_observe(Stage *stage);

/* For a work that is resumed: asserts that the table reads, runs the work again, and asserts that
 * it ends as one that met no fault. */
void stage_resume(Stage *stage);

/* Runs the expiry of each index, with no grace period. */
void stage_expire(Stage *stage);

static inline bool state_equal(State a, State b) {
    return memcmp(&a, &b, sizeof a) == 0;
}

#endif
