#include "order/row_sorter.h"

#include "column/interleave.h"
#include "column/key.h"
#include "index/sort.h"

/* Small batches are gathered into chunks of this size. */
enum { CHUNK_BYTES = 2 << 20 };

RowSorter row_sorter_make(icepin_context *context, const Field *schema, const SortOrder *order,
                          size_t memory) {
    Buffer empty = {.allocator = &context->allocator};
    return (RowSorter){
        context, memory,      row_runs_make(context, schema, order), empty, {empty.allocator},
        empty,   .key = empty};
}

static void forget_rows(RowSorter *sorter) {
    for (size_t i = 0; i < BUFFER_COUNT(&sorter->chunks, Vector); i++)
        vector_free(&BUFFER_ITEMS(&sorter->chunks, Vector)[i]);
    buffer_free(&sorter->chunks);
    buffer_free(&sorter->items);
    arena_free(&sorter->records);
    sorter->held_bytes = 0;
}

static icepin_status emit_sorted(RowSorter *sorter, Arena *arena, RowSink sink,
                                 icepin_error *error) {
    const SortItem *items = BUFFER_ITEMS(&sorter->items, SortItem);
    size_t count = BUFFER_COUNT(&sorter->items, SortItem),
           step = RUN_BLOCK_BYTES / (sorter->held_bytes / count + 1) + 1,
           chunk_count = BUFFER_COUNT(&sorter->chunks, Vector);
    SCOPED(vector_free) Vector batch = {0};
    const Vector **sources;
    Pick *picks;
    TRY(ARENA_NEW(arena, sources, chunk_count, error));
    TRY(ARENA_NEW(arena, picks, step, error));
    for (size_t i = 0; i < chunk_count; i++)
        sources[i] = BUFFER_ITEMS(&sorter->chunks, Vector)[i].children;
    for (size_t done = 0; done < count; done += step) {
        size_t length = MIN(step, count - done);
        for (size_t i = 0; i < length; i++) {
            uint64_t row = items[done + i].record->row;
            picks[i] = (Pick){(uint32_t)row_file(row), (uint32_t)row_position(row), 1};
        }
        TRY(context_check_cancelled(sorter->context, error));
        TRY(vector_bind(&batch, sorter->runs.schema, arena->allocator, error));
        TRY(vector_interleave(&batch, &(Interleaving){sources, chunk_count, picks, length, length},
                              error));
        TRY(sink.take(sink.state, &batch, error));
    }
    return ICEPIN_OK;
}

static icepin_status drain_memory(RowSorter *sorter, RowSink sink, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {&sorter->context->allocator};
    size_t count = BUFFER_COUNT(&sorter->items, SortItem);
    SortItem *spare;
    if (count == 0)
        return ICEPIN_OK;
    TRY(ARENA_NEW(&arena, spare, count, error));
    TRY(sort_entries(BUFFER_ITEMS(&sorter->items, SortItem), spare, count, true,
                     &sorter->context->pool, arena.allocator, error));
    TRY(emit_sorted(sorter, &arena, sink, error));
    forget_rows(sorter);
    return ICEPIN_OK;
}

static icepin_status spill(RowSorter *sorter, icepin_error *error) {
    TRY(drain_memory(sorter, row_runs_sink(&sorter->runs), error));
    return row_runs_end(&sorter->runs, error);
}

static icepin_status add_key(RowSorter *sorter, const Vector *batch, size_t row, uint64_t place,
                             icepin_error *error) {
    Buffer *key = &sorter->key;
    buffer_clear(key);
    sort_order_put_key(sorter->runs.order, batch, row, key);
    TRY(buffer_status(key, error));
    SortRecord *record = arena_allocate(&sorter->records, 1, sizeof *record + key->size);
    if (!record)
        return OUT_OF_MEMORY(error);
    *record = (SortRecord){place, (uint32_t)key->size};
    memcpy(record->key, key->data, key->size);
    /* The items have room to grow into, and a spare one each while they are sorted. */
    sorter->held_bytes += 2 * sizeof *record + key->size + 3 * sizeof(SortItem);
    return buffer_append(&sorter->items,
                         &(SortItem){key_word_at(buffer_slice(key), 0), .record = record},
                         sizeof(SortItem), error);
}

icepin_status row_sorter_add(RowSorter *sorter, const Vector *batch, icepin_error *error) {
    size_t count = BUFFER_COUNT(&sorter->chunks, Vector), bytes = vector_bytes(batch);
    if (count == 0 ||
        vector_bytes(&BUFFER_ITEMS(&sorter->chunks, Vector)[count - 1]) + bytes > CHUNK_BYTES) {
        TRY(buffer_append(&sorter->chunks, &(Vector){0}, sizeof(Vector), error));
        TRY(vector_bind(&BUFFER_ITEMS(&sorter->chunks, Vector)[count++], sorter->runs.schema,
                        sorter->chunks.allocator, error));
    }
    Vector *chunk = &BUFFER_ITEMS(&sorter->chunks, Vector)[count - 1];
    for (size_t row = 0; row < batch->length; row++)
        TRY(add_key(sorter, batch, row, row_make(count - 1, chunk->length + row), error));
    TRY(vector_append_range(chunk, batch, 0, batch->length, error));
    sorter->held_bytes += bytes + bytes / 2; /* Buffers grow by doubling. */
    return sorter->held_bytes >= sorter->memory ? spill(sorter, error) : ICEPIN_OK;
}

icepin_status row_sorter_drain(RowSorter *sorter, RowSink sink, icepin_error *error) {
    if (sorter->runs.ends.size == 0)
        return drain_memory(sorter, sink, error);
    TRY(spill(sorter, error));
    return row_runs_merge(&sorter->runs, sorter->memory, sink, error);
}

void row_sorter_free(RowSorter *sorter) {
    forget_rows(sorter);
    buffer_free(&sorter->key);
    row_runs_free(&sorter->runs);
}
