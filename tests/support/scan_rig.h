/* A table in a context of its own, whose memory is measured and whose calls can be made to fail. */
#ifndef ICEPIN_TESTS_SUPPORT_SCAN_RIG_H
#define ICEPIN_TESTS_SUPPORT_SCAN_RIG_H

#include "support/testbed.h"

#include "icepin/scan.h"

/* Writes the rows {id, text}, with IDs from 0 and one text of `text_size` bytes in a dictionary.
 * There are eight row groups of eight pages. */
const char *numbered_file(Testbed *testbed, size_t row_count, size_t text_size);

/* It starts zeroed but for its settings, and must not move. Calls are numbered from 1. */
typedef struct Rig {
    size_t threads;
    size_t cache_bytes;
    icepin_schema_resolution resolution;
    const Allocator *allocator; /* By default, one that measures. */
    size_t failing_storage_call;
    size_t cancelling_poll;
    atomic_bool workers_fail; /* Every read fails that is not on the thread of rig_open. */

    icepin_context *context;
    icepin_table *table;
    pthread_t owner;
    atomic_size_t live_bytes;
    atomic_size_t peak_bytes;
    atomic_size_t storage_calls;
    atomic_size_t open_files;
    atomic_size_t polls;
} Rig;

#define RIG_FAILURE "the disk is on fire"

/* The rig is to be closed even after a failure. */
MUST_CHECK icepin_status rig_open(Rig *rig, const char *source, icepin_error *error);

/* Asserts that no memory and no file is left. */
void rig_close(Rig *rig);

/* Returns once the workers have done all that they are allowed to. */
void rig_wait_for_workers(Rig *rig);

/* Reads a stream whose first column is of 64-bit IDs. It asserts nothing, so any thread may. */
typedef struct Tally {
    struct ArrowArrayStream stream;
    bool ended;
    uint64_t rows;
    uint64_t sum;    /* Of a hash of each ID, for comparing sets. */
    uint64_t breaks; /* IDs that are not one more than the one before. */
    int64_t first;
    int64_t last;
} Tally;

MUST_CHECK icepin_status tally_batch(Tally *tally, icepin_error *error);

/* Reads to the end or to a failure, and releases the stream. */
MUST_CHECK icepin_status tally_rest(Tally *tally, icepin_error *error);

/* Asserts that the IDs were those from `first` up to `end`, in order if `ordered`. */
void tally_check(const Tally *tally, uint64_t first, uint64_t end, bool ordered);

#endif
