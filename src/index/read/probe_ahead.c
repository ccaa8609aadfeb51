#include "index/read/probe_ahead.h"

#include <stdlib.h>

#include "column/key.h"
#include "index/search.h"

/* Where words do not tell blocks apart, a search by halves needs few of those that bounds leave. */
enum { MOST_DOUBTFUL_BLOCKS = 4 };

typedef struct Visit {
    const Prober *prober;
    const TrackedLeaf *leaf;
    Slice key;
} Visit;

size_t probe_ahead_room(const icepin_context *context) {
    enum { LARGE_BLOCK_BYTES = 32 << 10, FEWEST_BLOCKS = 16 };
    return MAX(context->cache.limit / 2 / LARGE_BLOCK_BYTES, FEWEST_BLOCKS);
}

void probe_ahead_add(Buffer *visits, const Prober *prober, const Probe *probes, size_t count) {
    const Tracking *tracking = prober->tracking;
    for (size_t i = 0; i < count; i++) {
        Slice key = probes[i].key;
        for (const TrackedLeaf *leaf = tracking->leaves + tracking_find(tracking, key);
             leaf < tracking->leaves + tracking->leaf_count &&
             (slice_compare(key, leaf->first) >= 0 || slice_starts_with(leaf->first, key));
             leaf++)
            buffer_put(visits, &(Visit){prober, leaf, key}, sizeof(Visit));
    }
}

static int compare_visits(const void *left, const void *right) {
    const Visit *a = left, *b = right;
    return a->leaf != b->leaf ? COMPARE((uintptr_t)a->leaf, (uintptr_t)b->leaf)
                              : slice_compare(a->key, b->key);
}

static void put_blocks(const Leaf *leaf, Slice key, size_t most, Buffer *blocks) {
    Slice rest = slice_after(key, MIN(leaf->shared, key.size));
    uint64_t word = key_word_at(rest, 0);
    size_t first = search_words(leaf->uppers, 1, leaf->block_count, word), end = first;
    while (end < leaf->block_count && leaf->places[end].lower <= search_last_word(word, rest.size))
        end++;
    if (leaf->words_suffice || rest.size <= 8 || end - first <= MOST_DOUBTFUL_BLOCKS)
        row_ranges_put(blocks, first, MIN(end, first + most));
    else if (ceilings_skip(&leaf->ceilings, rest, end - 1, &first))
        row_ranges_put(blocks, first, first + 1);
}

/* The first visit to a leaf does the work of all of them. */
static icepin_status visit_leaf(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Visit *first = BUFFER_ITEMS((const Buffer *)state, Visit) + item,
                *end = first - item + BUFFER_COUNT((const Buffer *)state, Visit);
    if (item > 0 && first[-1].leaf == first->leaf)
        return ICEPIN_OK;
    SCOPED(leaf_loader_free)
    LeafLoader loader = {first->prober->loader.index, first->prober->loader.carried};
    SCOPED(buffer_free) Buffer blocks = {.allocator = &loader.index->io.context->allocator};
    HeldLeaf held;
    TRY(context_check_cancelled(loader.index->io.context, error));
    TRY(leaf_hold(&loader, first->leaf, &held, error));
    for (const Visit *visit = first; visit < end && visit->leaf == first->leaf; visit++)
        put_blocks(held.leaf, visit->key, probe_ahead_room(loader.index->io.context), &blocks);
    icepin_status status = buffer_status(&blocks, error);
    if (status == ICEPIN_OK)
        status = leaf_hold_blocks(&loader, &held, row_ranges_in(&blocks), error);
    leaf_let_go_of_blocks(&loader, 0);
    leaf_let_go(&loader, &held);
    return status;
}

icepin_status probe_ahead_load(icepin_context *context, Buffer *visits, icepin_error *error) {
    size_t count = BUFFER_COUNT(visits, Visit);
    icepin_status status = buffer_status(visits, error);
    if (status == ICEPIN_OK && count > 0) {
        qsort(visits->data, count, sizeof(Visit), compare_visits);
        status = pool_for_each(&context->waiters, count, visit_leaf, visits, error);
    }
    buffer_clear(visits);
    return status;
}
