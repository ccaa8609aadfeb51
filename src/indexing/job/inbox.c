#include "indexing/job/inbox.h"

#include <stdlib.h>

typedef struct Stored {
    Label label;
    uint64_t offset;
    uint64_t size;
} Stored;

icepin_status inbox_add(Inbox *inbox, Label label, Slice content, icepin_error *error) {
    Stored stored = {label, .size = content.size};
    if (!inbox->file.folder)
        TRY(spill_open(&inbox->file, error));
    TRY(spill_append(&inbox->file, content, &stored.offset, error));
    return buffer_append(&inbox->stored, &stored, sizeof stored, error);
}

static int compare_senders(const Label *a, const Label *b) {
    if (a->range != b->range)
        return COMPARE(a->range, b->range);
    return a->share != b->share ? COMPARE(a->share, b->share) : COMPARE(a->attempt, b->attempt);
}

static int compare_labels(const void *first, const void *second) {
    const Label *a = first, *b = second;
    int order = compare_senders(a, b);
    return order ? order : COMPARE(a->number, b->number);
}

/* NULL at the end. */
static const Stored *peek(const Inbox *inbox) {
    return inbox->taken < BUFFER_COUNT(&inbox->stored, Stored)
               ? &BUFFER_ITEMS(&inbox->stored, Stored)[inbox->taken]
               : NULL;
}

bool inbox_next_range(Inbox *inbox, uint32_t *out) {
    if (!peek(inbox))
        return false;
    if (!inbox->is_sorted)
        qsort(inbox->stored.data, BUFFER_COUNT(&inbox->stored, Stored), sizeof(Stored),
              compare_labels);
    inbox->is_sorted = true;
    *out = peek(inbox)->label.range;
    return true;
}

/* Takes the messages of the next attempt. `*out` is NULL unless they are all there. */
static icepin_status take_attempt(Inbox *inbox, Arena *arena, SpillBlocks **out,
                                  icepin_error *error) {
    const Stored *first = peek(inbox);
    size_t count = 0, block_count = 0;
    SpillBlock *blocks;
    for (; peek(inbox) && compare_senders(&peek(inbox)->label, &first->label) == 0; count++)
        inbox->taken++;
    TRY(ARENA_NEW(arena, blocks, count, error));
    uint64_t end = 0;
    uint32_t wanted = 0;
    *out = NULL;
    for (const Stored *it = first; it < first + count && !*out; it++) {
        if (it->label.number != wanted)
            continue;
        wanted++;
        end += it->label.entry_count;
        if (it->label.entry_count > 0)
            blocks[block_count++] = (SpillBlock){end, it->offset, it->size};
        if (it->label.is_last)
            TRY(ARENA_COPY(arena, *out, (&(SpillBlocks){&inbox->file, blocks, block_count}), 1,
                           error));
    }
    return ICEPIN_OK;
}

icepin_status inbox_take_runs(Inbox *inbox, size_t share_count, Arena *arena, Buffer *runs,
                              icepin_error *error) {
    uint32_t range = peek(inbox)->label.range, wanted = 0;
    while (peek(inbox) && peek(inbox)->label.range == range) {
        bool is_wanted = peek(inbox)->label.share == wanted;
        SpillBlocks *blocks;
        TRY(take_attempt(inbox, arena, &blocks, error));
        if (!is_wanted || !blocks)
            continue;
        wanted++;
        if (blocks->count > 0) {
            Run run = spill_run_of(blocks);
            TRY(buffer_append(runs, &run, sizeof run, error));
        }
    }
    if (wanted < share_count)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "range %u lacks messages of share %u; all of a range must go to one merge",
                    range, wanted);
    return ICEPIN_OK;
}

void inbox_free(Inbox *inbox) {
    spill_close(&inbox->file);
    buffer_free(&inbox->stored);
}
