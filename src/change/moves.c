#include "change/moves.h"

enum {
    COUNT_BITS = 16,
    LONGEST_MOVE = (1 << COUNT_BITS) - 1,
    PAGE_LENGTH = 256,
    MOST_PAGES = 4096
};

static RowRange origins_of(SortItem move) {
    uint64_t first = move.word >> COUNT_BITS;
    return (RowRange){first, first + (move.word & LONGEST_MOVE)};
}

Moves moves_make(const Allocator *allocator, size_t memory) {
    size_t pages = memory / (3 * sizeof(SortItem) * PAGE_LENGTH);
    return (Moves){PAGE_LENGTH * MIN(MAX(pages, 1), MOST_PAGES),
                   {allocator},
                   .page_starts.allocator = allocator};
}

static icepin_status sort_held(Moves *moves, icepin_error *error) {
    SCOPED(buffer_free) Buffer spare = {.allocator = moves->held.allocator};
    if (moves->is_sorted || moves->held.size == 0)
        return ICEPIN_OK;
    TRY(buffer_resize(&spare, moves->held.size, error));
    sort_words(BUFFER_ITEMS(&moves->held, SortItem), BUFFER_ITEMS(&spare, SortItem),
               (uint32_t)BUFFER_COUNT(&spare, SortItem));
    moves->is_sorted = true;
    return ICEPIN_OK;
}

static icepin_status spill_held(Moves *moves, icepin_error *error) {
    if (moves->page_starts.size == 0)
        TRY(spill_open(&moves->file, error));
    TRY(sort_held(moves, error));
    TRY(spill_append(&moves->file, buffer_slice(&moves->held), &(uint64_t){0}, error));
    for (size_t i = 0; i < moves->block_length; i += PAGE_LENGTH)
        buffer_put(&moves->page_starts,
                   &(uint64_t){origins_of(BUFFER_ITEMS(&moves->held, SortItem)[i]).start},
                   sizeof(uint64_t));
    buffer_clear(&moves->held);
    return buffer_status(&moves->page_starts, error);
}

static icepin_status note_rows(void *state, size_t file, uint64_t position, const uint64_t *origins,
                               size_t count, icepin_error *error) {
    Moves *moves = state;
    for (size_t done = 0, length; done < count; done += length) {
        for (length = 1; length < MIN(count - done, LONGEST_MOVE) &&
                         origins[done + length] == origins[done] + length;)
            length++;
        if (BUFFER_COUNT(&moves->held, SortItem) == moves->block_length)
            TRY(spill_held(moves, error));
        SortItem move = {origins[done] << COUNT_BITS | length,
                         .row = row_make(file, position + done)};
        TRY(buffer_append(&moves->held, &move, sizeof move, error));
        moves->is_sorted = false;
    }
    return ICEPIN_OK;
}

RowTracker moves_tracker(Moves *moves) {
    return (RowTracker){note_rows, moves};
}

static void follow_in(const Buffer *sorted, RowRange wanted, Buffer *places) {
    const SortItem *items = BUFFER_ITEMS(sorted, SortItem);
    size_t count = BUFFER_COUNT(sorted, SortItem), next = 0;
    BISECT(next, count, middle, origins_of(items[middle]).end <= wanted.start);
    for (RowRange moved; next < count && (moved = origins_of(items[next])).start < wanted.end;
         next++)
        for (uint64_t row = MAX(moved.start, wanted.start); row < MIN(moved.end, wanted.end); row++)
            buffer_put(places, &(uint64_t){items[next].row + (row - moved.start)},
                       sizeof(uint64_t));
}

static icepin_status follow_in_block(Moves *moves, size_t first_page, RowRanges origins,
                                     Buffer *places, icepin_error *error) {
    const uint64_t *starts = BUFFER_ITEMS(&moves->page_starts, uint64_t);
    const size_t page_size = PAGE_LENGTH * sizeof(SortItem);
    size_t end = first_page + moves->block_length / PAGE_LENGTH, loaded = end;
    SCOPED(buffer_free) Buffer page = {.allocator = places->allocator};
    for (size_t i = 0; i < origins.count; i++) {
        RowRange wanted = origins.ranges[i];
        size_t next = first_page + 1;
        BISECT(next, end, middle, starts[middle] <= wanted.start);
        for (next--; next < end && starts[next] < wanted.end; loaded = next++) {
            if (next != loaded)
                TRY(spill_read(&moves->file, next * page_size, page_size, &page, error));
            follow_in(&page, wanted, places);
        }
    }
    return ICEPIN_OK;
}

icepin_status moves_follow(Moves *moves, RowRanges origins, Buffer *places, icepin_error *error) {
    if (origins.count == 0)
        return ICEPIN_OK;
    TRY(sort_held(moves, error));
    for (size_t i = 0; i < origins.count; i++)
        follow_in(&moves->held, origins.ranges[i], places);
    for (size_t page = 0; page < BUFFER_COUNT(&moves->page_starts, uint64_t);
         page += moves->block_length / PAGE_LENGTH)
        TRY(follow_in_block(moves, page, origins, places, error));
    return buffer_status(places, error);
}

void moves_free(Moves *moves) {
    spill_close(&moves->file);
    buffer_free(&moves->held);
    buffer_free(&moves->page_starts);
}
