#include "plan/blocks.h"

#include "scan/pack.h"

enum { BLOCK_ROWS = 1024, STEP_BYTES = 4 << 20 };

typedef struct BlockFinder {
    AccessPath *path;
    uint64_t found;
    size_t settled; /* How many hits the path had when they were last made distinct. */
    Arena arena;
    Buffer hits;
    Buffer scratch;
} BlockFinder;

/* Widens hits to their blocks, and drops those that repeat the one before. */
static void keep_blocks(Buffer *hits) {
    Hit *items = BUFFER_ITEMS(hits, Hit);
    for (size_t i = 0; i < BUFFER_COUNT(hits, Hit); i++)
        items[i] = (Hit){items[i].row - row_position(items[i].row) % BLOCK_ROWS, BLOCK_ROWS - 1};
    hits_drop_repeats(hits);
}

static icepin_status settle(BlockFinder *finder, icepin_error *error) {
    TRY(hits_sort(&finder->path->hits, &finder->scratch, error));
    keep_blocks(&finder->path->hits);
    finder->settled = hits_in(&finder->path->hits).count;
    return ICEPIN_OK;
}

static icepin_status take_step(BlockFinder *finder, const PartView *part, const LeafScan *step,
                               icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = finder->arena.allocator};
    Buffer *all = &finder->path->hits;
    buffer_clear(&finder->hits);
    TRY(leaf_scan_run(step, UINT64_MAX, &arena, &finder->hits, NULL, &(bool){0}, error));
    part_view_resolve(part, &finder->hits, 0);
    finder->found += hits_in(&finder->hits).count;
    keep_blocks(&finder->hits);
    TRY(buffer_append(all, finder->hits.data, finder->hits.size, error));
    return hits_in(all).count > 2 * finder->settled ? settle(finder, error) : ICEPIN_OK;
}

static icepin_status search_part(BlockFinder *finder, const PartView *part, LeafScan step,
                                 icepin_error *error) {
    Splits splits;
    /* For one thread, nothing would be cut. */
    TRY(splits_resize(step.splits, 2, STEP_BYTES, &finder->arena, &splits, error));
    step.carried.count = 0;
    step.spec.columns.count = 1; /* The position comes first. */
    for (size_t i = 0; i < splits.count && finder->found <= finder->path->most_hits; i++) {
        step.splits = (Splits){&splits.items[i], 1};
        TRY(take_step(finder, part, &step, error));
    }
    return ICEPIN_OK;
}

static icepin_status search_all(BlockFinder *finder, IndexView **culprit, icepin_error *error) {
    const AccessPath *path = finder->path;
    for (const IndexScan *scan = path->scans; scan < path->scans + path->scan_count; scan++) {
        *culprit = scan->view;
        for (size_t i = 0; i < scan->view->part_count; i++)
            if (scan->parts[i].index)
                TRY(search_part(finder, &scan->view->parts[i], scan->parts[i], error));
    }
    return settle(finder, error);
}

icepin_status blocks_find(AccessPath *path, bool *is_whole, IndexView **culprit,
                          icepin_error *error) {
    Buffer empty = {.allocator = path->hits.allocator};
    BlockFinder finder = {path, .arena.allocator = empty.allocator, .hits = empty,
                          .scratch = empty};
    buffer_clear(&path->hits);
    path->finds_blocks = true;
    path->is_covering = path->has_values = false;
    icepin_status status = search_all(&finder, culprit, error);
    *is_whole = finder.found <= path->most_hits;
    arena_free(&finder.arena);
    buffer_free(&finder.hits);
    buffer_free(&finder.scratch);
    return status;
}
