#include "index/build/spill_run.h"

#include "column/packed_vector.h"
#include "index/build/merge_ranges.h"
#include "index/search.h"

typedef struct SpillRun {
    SpillBlocks shown; /* The source of the run, and so the first member. */
    SpillFile file;
    Buffer blocks;
} SpillRun;

typedef struct SpillWriter {
    Merger merger;
    Vector entries;
    Buffer bytes;
} SpillWriter;

typedef struct Spiller {
    const MergeInput *input;
    SpillRun *run;
    KeyRanges ranges;
    Buffer *blocks; /* Of each range. */
    SpillWriter *workers;
} Spiller;

static icepin_status read_blocks(RunCursor *cursor, icepin_error *error) {
    const SpillBlocks *run = cursor->run->source;
    const SpillBlock *blocks = run->items;
    size_t number =
        search_words(&blocks->end, sizeof *blocks / sizeof(uint64_t), run->count, cursor->next + 1);
    if (number != cursor->piece) {
        cursor->piece = SIZE_MAX;
        TRY(spill_read(run->file, blocks[number].offset, blocks[number].size, &cursor->bytes,
                       error));
        const uint8_t *at = cursor->bytes.data;
        TRY(packed_vector_take(&at, &cursor->batch, error));
        cursor->piece = number;
    }
    uint64_t start = blocks[number].end - cursor->batch.length;
    run_cursor_show(cursor, &cursor->batch);
    cursor->at = cursor->next - start;
    cursor->next = MIN(blocks[number].end, cursor->end);
    cursor->limit = cursor->next - start;
    return ICEPIN_OK;
}

Run spill_run_of(SpillBlocks *blocks) {
    return (Run){read_blocks, blocks, blocks->items[blocks->count - 1].end};
}

icepin_status spill_block_put(Merger *merger, Vector *entries, Buffer *out, icepin_error *error) {
    vector_clear(entries);
    while (!merger_is_done(merger) && entries->length < RUN_BATCH_ENTRIES &&
           vector_bytes(entries) < RUN_BATCH_BYTES / 2)
        TRY(merger_read(merger, entries, RUN_BATCH_ENTRIES - entries->length, error));
    packed_vector_put(out, entries);
    return buffer_status(out, error);
}

/* Until the blocks are listed, the `end` of each counts only its own entries. */
static icepin_status write_block(Spiller *spiller, SpillWriter *worker, Buffer *blocks,
                                 icepin_error *error) {
    buffer_clear(&worker->bytes);
    TRY(spill_block_put(&worker->merger, &worker->entries, &worker->bytes, error));
    SpillBlock block = {.end = worker->entries.length, .size = worker->bytes.size};
    TRY(spill_append(&spiller->run->file, buffer_slice(&worker->bytes), &block.offset, error));
    return buffer_append(blocks, &block, sizeof block, error);
}

static icepin_status spill_range(void *state, size_t item, size_t worker_number,
                                 icepin_error *error) {
    Spiller *spiller = state;
    SpillWriter *worker = &spiller->workers[worker_number];
    const EntryLayout *layout = spiller->input->layout;
    const Allocator *allocator = &layout->context->allocator;
    worker->bytes.allocator = spiller->blocks[item].allocator = allocator;
    TRY(vector_bind(&worker->entries, &layout->schema, allocator, error));
    TRY(merger_start(&worker->merger, spiller->input, spiller->ranges.items[item], error));
    while (!merger_is_done(&worker->merger))
        TRY(write_block(spiller, worker, &spiller->blocks[item], error));
    return ICEPIN_OK;
}

static icepin_status list_blocks(const Spiller *spiller, uint64_t *count, icepin_error *error) {
    Buffer *all = &spiller->run->blocks;
    for (size_t i = 0; i < spiller->ranges.count; i++)
        TRY(buffer_append(all, spiller->blocks[i].data, spiller->blocks[i].size, error));
    for (size_t i = 0; i < BUFFER_COUNT(all, SpillBlock); i++)
        *count = BUFFER_ITEMS(all, SpillBlock)[i].end += *count;
    spiller->run->shown = (SpillBlocks){&spiller->run->file, BUFFER_ITEMS(all, SpillBlock),
                                        BUFFER_COUNT(all, SpillBlock)};
    return ICEPIN_OK;
}

icepin_status spill_run_write(const MergeInput *input, size_t workers, Run *out,
                              icepin_error *error) {
    icepin_context *context = input->layout->context;
    Arena arena = {.allocator = &context->allocator};
    Spiller spiller = {.input = input};
    TRY(MEMORY_NEW(arena.allocator, spiller.run, 1, error));
    spiller.run->blocks.allocator = arena.allocator;
    *out = (Run){read_blocks, spiller.run};
    icepin_status status;
    TRY_OR_DONE(spill_open(&spiller.run->file, error));
    TRY_OR_DONE(merge_ranges(input, workers, 0, &arena, &spiller.ranges, error));
    TRY_OR_DONE(ARENA_NEW(&arena, spiller.blocks, spiller.ranges.count, error));
    TRY_OR_DONE(ARENA_NEW(&arena, spiller.workers, spiller.ranges.count, error));
    TRY_OR_DONE(pool_for_each(&context->pool, spiller.ranges.count, spill_range, &spiller, error));
    status = list_blocks(&spiller, &out->count, error);
done:
    for (size_t i = 0; spiller.workers && i < spiller.ranges.count; i++) {
        merger_free(&spiller.workers[i].merger);
        vector_free(&spiller.workers[i].entries);
        buffer_free(&spiller.workers[i].bytes);
        buffer_free(&spiller.blocks[i]);
    }
    arena_free(&arena);
    if (status != ICEPIN_OK)
        spill_run_free(out);
    return status;
}

void spill_run_free(Run *run) {
    SpillRun *spilled = run->source;
    const Allocator *allocator = spilled->blocks.allocator;
    spill_close(&spilled->file);
    buffer_free(&spilled->blocks);
    memory_release(allocator, spilled);
}
