/* Keeps messages of entries on the local disk as they come, and makes runs of them: for each share,
 * the blocks of one attempt of which all have come. */
#ifndef ICEPIN_INDEXING_JOB_INBOX_H
#define ICEPIN_INDEXING_JOB_INBOX_H

#include "index/build/spill_run.h"
#include "indexing/job/message.h"

/* It starts as {.stored.allocator = ...}. */
typedef struct Inbox {
    SpillFile file;
    Buffer stored;
    bool is_sorted;
    size_t taken;
} Inbox;

MUST_CHECK icepin_status inbox_add(Inbox *inbox, Label label, Slice content, icepin_error *error);

/* Once all are added: the next range that has any, if there is one. */
bool inbox_next_range(Inbox *inbox, uint32_t *out);

/* Appends that range's runs. They last as long as the inbox and the arena. */
MUST_CHECK icepin_status inbox_take_runs(Inbox *inbox, size_t share_count, Arena *arena,
                                         Buffer *runs, icepin_error *error);

void inbox_free(Inbox *inbox);

#endif
