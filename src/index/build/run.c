#include "index/build/run.h"

#include "column/key.h"
#include "index/build/leaf_run.h"

icepin_status entry_layout_make(icepin_context *context, const IndexShape *shape, Arena *arena,
                                EntryLayout *out, icepin_error *error) {
    Columns all;
    *out = (EntryLayout){context, shape};
    TRY(columns_join(shape->order, index_shape_values(shape), arena, &out->values, error));
    TRY(columns_join(out->values, (Columns){&leaf_position, 1}, arena, &all, error));
    return columns_schema(all, arena, &out->schema, error);
}

icepin_status run_cursor_open(RunCursor *cursor, const EntryLayout *layout, const Run *run,
                              icepin_error *error) {
    const Allocator *allocator = &layout->context->allocator;
    cursor_stop(&cursor->reader);
    source_close(&cursor->source);
    cursor->layout = layout;
    cursor->run = run;
    cursor->columns = NULL;
    cursor->at = cursor->limit = cursor->entry_bytes = cursor->next = 0;
    cursor->end = run->count;
    cursor->piece = SIZE_MAX;
    cursor->bytes.allocator = cursor->arena.allocator = allocator;
    return vector_bind(&cursor->batch, &layout->schema, allocator, error);
}

void run_cursor_show(RunCursor *cursor, const Vector *batch) {
    cursor->columns = batch->children;
    cursor->at = 0;
    cursor->limit = batch->length;
    if (batch->length > 0)
        cursor->entry_bytes = vector_bytes(batch) / batch->length;
}

size_t run_cursor_step(const RunCursor *cursor) {
    size_t affordable = cursor->entry_bytes ? RUN_BATCH_BYTES / cursor->entry_bytes + 1 : 1;
    return MIN(MIN(affordable, RUN_BATCH_ENTRIES), cursor->end - cursor->next);
}

icepin_status run_key_at(RunCursor *cursor, uint64_t entry, Buffer *key, icepin_error *error) {
    cursor->next = entry;
    cursor->end = entry + 1;
    cursor->shows_dead = true;
    icepin_status status = cursor->run->read(cursor, error);
    cursor->shows_dead = false;
    TRY(status);
    buffer_clear(key);
    key_put_row(key, cursor->columns, cursor->layout->shape->order.count, cursor->at);
    return buffer_status(key, error);
}

icepin_status run_rank(RunCursor *cursor, Slice key, Buffer *scratch, uint64_t *out,
                       icepin_error *error) {
    RowRange within = {0, cursor->run->count};
    if (cursor->run->leaves)
        within = leaf_run_bound_rank(cursor->run->leaves, key);
    while (within.start < within.end) {
        uint64_t middle = within.start + (within.end - within.start) / 2;
        TRY(run_key_at(cursor, middle, scratch, error));
        if (slice_compare(buffer_slice(scratch), key) < 0)
            within.start = middle + 1;
        else
            within.end = middle;
    }
    *out = within.start;
    return ICEPIN_OK;
}

void run_cursor_free(RunCursor *cursor) {
    cursor_free(&cursor->reader);
    source_close(&cursor->source);
    vector_free(&cursor->batch);
    buffer_free(&cursor->bytes);
    arena_free(&cursor->arena);
}
