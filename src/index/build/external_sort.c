#include "index/build/external_sort.h"

#include <stdlib.h>

#include "index/build/merge_ranges.h"
#include "index/build/spill_run.h"

enum {
    UNCOUNTED_BYTES = 20 << 20,
    /* A reader of data files holds some batches, and for each column a dictionary and a page,
     * stored and decompressed. Writers cut both at about a megabyte. */
    READER_BYTES = 4 << 20,
    COLUMN_BYTES = 3 << 20,
    FEWEST_RUNS = 4,
    MOST_RUNS = 128 /* Each has a descriptor. */
};

size_t workers_within(const icepin_context *context, size_t memory, size_t each) {
    return MIN(MAX((memory / 4 + UNCOUNTED_BYTES) / each, 1), context->pool.width);
}

/* A cursor holds its batch as read and as shown, and each may end with an entry too many. */
size_t merge_memory(size_t run_count, size_t entry_bytes) {
    return run_count * 3 * (RUN_BATCH_BYTES + entry_bytes);
}

static int compare_longest_first(const void *a, const void *b) {
    return COMPARE(((const Run *)b)->count, ((const Run *)a)->count);
}

/* Merges the shorter half of the runs, and one more, if they are as many as one merge can take. */
static icepin_status limit_runs(ExternalSort *sort, const EntryLayout *layout, size_t memory,
                                size_t entry_bytes, icepin_error *error) {
    Run *runs = BUFFER_ITEMS(&sort->runs, Run), merged;
    size_t count = BUFFER_COUNT(&sort->runs, Run), kept = count / 2 - 1,
           affordable = memory / 4 / merge_memory(sort->collection.workers, entry_bytes);
    if (count < MIN(MAX(affordable, FEWEST_RUNS), MOST_RUNS))
        return ICEPIN_OK;
    collector_shrink(sort->collector);
    qsort(runs, count, sizeof *runs, compare_longest_first);
    TRY(spill_run_write(&(MergeInput){layout, runs + kept, count - kept}, sort->collection.workers,
                        &merged, error));
    for (size_t i = kept; i < count; i++)
        spill_run_free(&runs[i]);
    runs[kept] = merged;
    sort->runs.size = (kept + 1) * sizeof *runs;
    return ICEPIN_OK;
}

static icepin_status spill(ExternalSort *sort, const EntryLayout *layout, Run sorted, size_t memory,
                           icepin_error *error) {
    MergeInput input = {layout, &sorted, 1};
    size_t entry_bytes;
    Run spilled;
    TRY(merge_entry_bytes(&input, &entry_bytes, error));
    TRY(buffer_reserve(&sort->runs, sizeof spilled, error));
    TRY(spill_run_write(&input, sort->collection.workers, &spilled, error));
    buffer_put(&sort->runs, &spilled, sizeof spilled);
    return limit_runs(sort, layout, memory, entry_bytes, error);
}

icepin_status external_sort_run(ExternalSort *sort, const EntryLayout *layout,
                                Collection collection, icepin_error *error) {
    size_t memory = collection.memory,
           reader = READER_BYTES + COLUMN_BYTES * (field_count_primitives(&layout->schema) - 1);
    collection.workers =
        MAX(MIN(collection.workers, workers_within(layout->context, memory, reader)), 1);
    size_t counted = MAX(collection.workers * reader, UNCOUNTED_BYTES) - UNCOUNTED_BYTES;
    collection.memory -= MIN(counted, memory / 4 * 3);
    if (layout->shape->bundle) {
        /* The bundles of a stretch are held three more times on their way into records. */
        size_t *each = &collection.recipe.bundler_bytes;
        *each = MIN(collection.memory / 8 / collection.workers, *each);
        collection.memory -= 4 * *each * collection.workers;
    }
    *sort = (ExternalSort){.runs.allocator = &layout->context->allocator, .collection = collection};
    TRY(collector_open(&sort->collection, &sort->collector, error));
    while (!collector_is_done(sort->collector)) {
        Entries *entries;
        TRY(collector_read_wave(sort->collector, &entries, error));
        Run sorted = entries_run(entries);
        sort->entry_count += sorted.count;
        if (sorted.count == 0)
            continue;
        bool is_only = sort->runs.size == 0 && collector_is_done(sort->collector);
        size_t held = is_only ? collector_settle(sort->collector) : SIZE_MAX;
        if (held <= memory / 2) {
            sort->held_bytes = held;
            return buffer_append(&sort->runs, &sorted, sizeof sorted, error);
        }
        TRY(spill(sort, layout, sorted, memory, error));
    }
    collector_shrink(sort->collector);
    return ICEPIN_OK;
}

void external_sort_free(ExternalSort *sort) {
    for (size_t i = 0; sort->held_bytes == 0 && i < BUFFER_COUNT(&sort->runs, Run); i++)
        spill_run_free(&BUFFER_ITEMS(&sort->runs, Run)[i]);
    buffer_free(&sort->runs);
    collector_close(sort->collector);
    *sort = (ExternalSort){0};
}
