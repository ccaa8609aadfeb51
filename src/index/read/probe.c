#include "index/read/probe.h"

#include "column/key.h"
#include "index/search.h"

enum {
    INTERLEAVED = 16,
    /* How far from its estimated place an entry is looked for first. Among 512 evenly spread keys,
     * nine in ten lie within it. */
    REACH = 16,
    ENTRIES_PER_LINE = 64 / sizeof(LeafEntry),
    MOST_BLOCKS_AT_ONCE = 64 /* Of one key. They are pinned together, whatever the limit. */
};

/* A probe on its way. */
typedef struct ProbeState {
    size_t leaf_number; /* The count of leaves if the key is in none. */
    const Leaf *leaf;
    const LeafBlock *const *blocks; /* Those of the leaf that are held. */
    Slice rest;                     /* The key without the leaf's shared bytes. */
    uint64_t word;
    size_t block;
    size_t low; /* The entries where the first match probably is. */
    size_t high;
} ProbeState;

icepin_status prober_open(Prober *prober, const IndexFiles *index, Columns carried, Vector *values,
                          Arena *arena, icepin_error *error) {
    const Tracking *tracking = index->tracking;
    *prober = (Prober){.loader = {index, carried},
                       .tracking = tracking,
                       .carried = values,
                       .held_numbers.allocator = arena->allocator,
                       .most_hits = UINT64_MAX};
    TRY(buffer_reserve(&prober->held_numbers, tracking->leaf_count * sizeof(size_t), error));
    return ARENA_NEW(arena, prober->held, tracking->leaf_count, error);
}

/* The directories go last, so that they are evicted last. */
static void unpin_all(Prober *prober) {
    const size_t *numbers = BUFFER_ITEMS(&prober->held_numbers, size_t);
    leaf_let_go_of_blocks(&prober->loader, 0);
    for (size_t i = 0; i < BUFFER_COUNT(&prober->held_numbers, size_t); i++)
        leaf_let_go(&prober->loader, &prober->held[numbers[i]]);
    buffer_clear(&prober->held_numbers);
}

void prober_close(Prober *prober) {
    unpin_all(prober);
    buffer_free(&prober->held_numbers);
    leaf_loader_free(&prober->loader);
    *prober = (Prober){0};
}

static Cache *cache_of(const Prober *prober) {
    return &prober->loader.index->io.context->cache;
}

/* Unless the block `first` is held, holds it and those up to `end`. */
static inline icepin_status hold_blocks(Prober *prober, const ProbeState *search, size_t first,
                                        size_t end, icepin_error *error) {
    if (search->blocks[first])
        return ICEPIN_OK;
    return leaf_hold_blocks(&prober->loader, &prober->held[search->leaf_number],
                            (RowRanges){&(RowRange){first, end}, 1}, error);
}

/* Enters the search's leaf, unless its bounds show that it lacks the key. */
static inline icepin_status enter_leaf(Prober *prober, ProbeState *search, Slice key,
                                       icepin_error *error) {
    const Tracking *tracking = prober->tracking;
    search->leaf = NULL;
    if (search->leaf_number == tracking->leaf_count)
        return ICEPIN_OK;
    const TrackedLeaf *tracked = &tracking->leaves[search->leaf_number];
    HeldLeaf *held = &prober->held[search->leaf_number];
    if (!held->leaf) {
        if (slice_compare(key, tracked->first) < 0 && !slice_starts_with(tracked->first, key))
            return ICEPIN_OK;
        TRY(leaf_hold(&prober->loader, tracked, held, error));
        Counters *counters = prober->loader.index->io.counters;
        if (counters)
            counters->leaves_read++;
        buffer_put(&prober->held_numbers, &search->leaf_number, sizeof(size_t));
    }
    /* A key that is shorter than the shared bytes matches all of the leaf, or nothing. */
    size_t shared = MIN(held->leaf->shared, key.size);
    if (!search_has_prefix(key, (Slice){tracked->first.data, shared}))
        return ICEPIN_OK;
    search->leaf = held->leaf;
    search->blocks = held->blocks;
    search->rest = slice_after(key, shared);
    search->word = key_word_at(search->rest, 0);
    return ICEPIN_OK;
}

static inline bool is_below(const ProbeState *search, const LeafBlock *block, size_t entry) {
    uint64_t word = block->entries[entry].word;
    if (word != search->word || search->leaf->words_suffice)
        return word < search->word;
    return slice_compare(leaf_key(block, entry), search->rest) < 0;
}

static inline bool is_match(const ProbeState *search, const LeafBlock *block, size_t entry) {
    if (search->leaf->words_suffice || search->rest.size >= 8) {
        if (block->entries[entry].word != search->word)
            return false;
    }
    return search->leaf->words_suffice || slice_starts_with(leaf_key(block, entry), search->rest);
}

static uint64_t last_word(const ProbeState *search) {
    return search_last_word(search->word, search->rest.size);
}

/* Where bounds leave a choice of blocks, their last entries decide. The block that ceilings point
 * to is tried first, and then the next, since a bound may lie beyond its block. */
static icepin_status narrow_blocks(Prober *prober, ProbeState *search, icepin_error *error) {
    const Leaf *leaf = search->leaf;
    size_t high = search_words(&leaf->places->lower, sizeof(BlockPlace) / sizeof(uint64_t),
                               leaf->block_count, search->word + 1);
    high = search->word == UINT64_MAX ? leaf->block_count - 1 : high - 1;
    bool is_near = ceilings_skip(&leaf->ceilings, search->rest, high, &search->block);
    for (size_t near_end = is_near ? search->block + 2 : 0; search->block < high;) {
        size_t middle = search->block + (search->block < near_end ? 0 : (high - search->block) / 2);
        TRY(hold_blocks(prober, search, middle, middle + 1, error));
        if (is_below(search, search->blocks[middle], leaf_block_size(leaf, middle) - 1))
            search->block = middle + 1;
        else
            high = middle;
    }
    return ICEPIN_OK;
}

/* A probe has three stages, each of which starts fetching what the next will read. The first finds
 * the block. */
static inline icepin_status locate(Prober *prober, ProbeState *search, Slice key,
                                   icepin_error *error) {
    TRY(enter_leaf(prober, search, key, error));
    const Leaf *leaf = search->leaf;
    if (leaf) {
        search->block = search_words(leaf->uppers, 1, leaf->block_count, search->word);
        __builtin_prefetch(&leaf->places[search->block]);
        __builtin_prefetch(&leaf->places[search->block + 1]);
        __builtin_prefetch(&search->blocks[search->block]);
    }
    return ICEPIN_OK;
}

/* The second estimates the key's place in the block. */
static inline icepin_status aim(Prober *prober, ProbeState *search, icepin_error *error) {
    const Leaf *leaf = search->leaf;
    if (!leaf)
        return ICEPIN_OK;
    if (search->block == leaf->block_count ||
        leaf->places[search->block].lower > last_word(search)) {
        search->leaf = NULL;
        return ICEPIN_OK;
    }
    if (leaf->places[search->block + 1].lower <= search->word)
        TRY(narrow_blocks(prober, search, error));
    TRY(hold_blocks(prober, search, search->block, search->block + 1, error));
    const LeafBlock *block = search->blocks[search->block];
    size_t end = leaf_block_size(leaf, search->block), carried = prober->loader.carried.count;
    for (size_t back = 0; back < MIN(carried, 4) * sizeof(Vector); back += 64)
        __builtin_prefetch((const char *)block - back - 64);
    if (carried > 0 || !leaf->words_suffice)
        __builtin_prefetch(block);
    uint64_t lower = leaf->places[search->block].lower;
    double share = (double)((search->word - MIN(lower, search->word)) >> 1) /
                   ((double)((leaf->uppers[search->block] - lower) >> 1) + 1);
    size_t guess = (size_t)(MIN(share, 1) * (double)(end - 1));
    search->low = guess - MIN(guess, REACH);
    search->high = MIN(guess + REACH, end);
    for (size_t entry = search->low; entry < search->high + ENTRIES_PER_LINE - 1;
         entry += ENTRIES_PER_LINE)
        __builtin_prefetch(&block->entries[MIN(entry, end - 1)]);
    return ICEPIN_OK;
}

/* The first entry of the block that is not below the key, or the block's end. */
static inline size_t first_not_below(const ProbeState *search) {
    const LeafBlock *block = search->blocks[search->block];
    const LeafEntry *entries = block->entries;
    size_t low = search->low, high = search->high,
           end = leaf_block_size(search->leaf, search->block);
    if (entries[low].word >= search->word) {
        high = low;
        low = 0;
    } else if (entries[high - 1].word < search->word) {
        low = high;
        high = end;
    }
    low += low < high ? search_words(&entries[low].word, WORD_STRIDE, high - low, search->word) : 0;
    if (low == end || !is_below(search, block, low))
        return low;
    BISECT(low, end, middle, is_below(search, block, middle));
    return low;
}

static icepin_status lend_run(Prober *prober, const LeafBlock *block, size_t start, size_t end,
                              uint32_t tag, Buffer *hits, icepin_error *error) {
    for (size_t entry = start; entry < end; entry++) {
        Slice value = vector_slice(block->carried, entry);
        buffer_put(
            hits,
            &(Hit){block->entries[entry].row, tag, (uint32_t)BUFFER_COUNT(prober->lent, Slice)},
            sizeof(Hit));
        buffer_put(prober->lent, &value, sizeof value);
    }
    return buffer_status(prober->lent, error);
}

static inline icepin_status take_run(Prober *prober, const ProbeState *search, size_t start,
                                     size_t end, uint32_t tag, Buffer *hits, icepin_error *error) {
    const LeafBlock *block = search->blocks[search->block];
    Vector *carried = prober->carried;
    if (prober->lent)
        return lend_run(prober, block, start, end, tag, hits, error);
    for (size_t entry = start; entry < end; entry++)
        buffer_put(
            hits,
            &(Hit){block->entries[entry].row, tag, (uint32_t)(carried->length + entry - start)},
            sizeof(Hit));
    if (prober->loader.carried.count == 0)
        return ICEPIN_OK;
    for (size_t i = 0; i < prober->loader.carried.count; i++)
        TRY(vector_append_range(&carried->children[i], &block->carried[i], start, end - start,
                                error));
    return vector_commit(carried, NULL, end - start, error);
}

/* Holds the block that a key's entries run on into. They may be more than the cache can hold, so
 * those that were pinned since the stage began give way. An Avro leaf would be read anew. */
static icepin_status hold_next_block(Prober *prober, const ProbeState *search,
                                     icepin_error *error) {
    const Leaf *leaf = search->leaf;
    if (search->blocks[search->block])
        return ICEPIN_OK;
    if (leaf->format != CONTENT_AVRO && !prober->lent && cache_is_over_limit(cache_of(prober)))
        leaf_let_go_of_blocks(&prober->loader, prober->aimed_blocks);
    /* Where words are the keys, the bounds tell which further blocks are all matches. */
    size_t end = search->block + 1,
           last = MIN(search->block + MOST_BLOCKS_AT_ONCE, leaf->block_count);
    while (leaf->words_suffice && end < last && leaf->uppers[end] == search->word)
        end++;
    return hold_blocks(prober, search, search->block, end, error);
}

/* Takes the matches from `entry` on, and tells whether they run to the end of the leaf. */
static inline icepin_status take_matches(Prober *prober, ProbeState *search, size_t entry,
                                         uint32_t tag, Buffer *hits, bool *runs_on,
                                         icepin_error *error) {
    const Leaf *leaf = search->leaf;
    *runs_on = false;
    for (;; entry = 0) {
        const LeafBlock *block = search->blocks[search->block];
        size_t start = entry, end = leaf_block_size(leaf, search->block);
        while (entry < end && is_match(search, block, entry))
            entry++;
        TRY(take_run(prober, search, start, entry, tag, hits, error));
        if (entry < end)
            return ICEPIN_OK;
        TRY(hits_check_count(BUFFER_COUNT(hits, Hit), prober->most_hits, error));
        if (++search->block == leaf->block_count) {
            *runs_on = true;
            return ICEPIN_OK;
        }
        if (leaf->places[search->block].lower > last_word(search))
            return ICEPIN_OK;
        TRY(hold_next_block(prober, search, error));
    }
}

/* The third takes the matches. The entries of one key may go on through several leaves. */
static inline icepin_status finish(Prober *prober, ProbeState *search, const Probe *probe,
                                   Buffer *hits, icepin_error *error) {
    for (bool runs_on; search->leaf;) {
        TRY(take_matches(prober, search, first_not_below(search), probe->tag, hits, &runs_on,
                         error));
        if (!runs_on)
            break;
        search->leaf_number++;
        TRY(locate(prober, search, probe->key, error));
        TRY(aim(prober, search, error));
    }
    return ICEPIN_OK;
}

icepin_status prober_find(Prober *prober, const Probe *probes, size_t count, Buffer *hits,
                          icepin_error *error) {
    ProbeState searches[INTERLEAVED];
    for (size_t done = 0; done < count; done += INTERLEAVED) {
        size_t step = MIN(count - done, INTERLEAVED);
        for (size_t i = 0; i < step; i++) {
            searches[i].leaf_number = tracking_find(prober->tracking, probes[done + i].key);
            TRY(locate(prober, &searches[i], probes[done + i].key, error));
        }
        for (size_t i = 0; i < step; i++)
            TRY(aim(prober, &searches[i], error));
        prober->aimed_blocks = leaf_blocks_held(&prober->loader);
        for (size_t i = 0; i < step; i++)
            TRY(finish(prober, &searches[i], &probes[done + i], hits, error));
        if (!prober->lent && cache_ran_short(cache_of(prober), &prober->shortages))
            unpin_all(prober);
    }
    return buffer_status(hits, error);
}
