#include "index/build/entries.h"

#include "column/key.h"
#include "column/packed_row.h"

enum { PREFETCH_AHEAD = 16 };

bool entries_have_records(const IndexShape *shape) {
    return shape->is_multivalued || shape->order.count + index_shape_values(shape).count > 1 ||
           !key_is_word(shape->order.items->field.type);
}

static icepin_status take_words(const Entries *entries, size_t start, size_t count, Vector *keys,
                                uint64_t *rows, icepin_error *error) {
    const SortItem *items = entries->items + start;
    size_t nulls = MIN(entries->null_count - MIN(start, entries->null_count), count);
    for (size_t i = 0; i < count; i++)
        rows[i] = items[i].row;
    if (nulls > 0)
        TRY(vector_append_nulls(keys, nulls, error));
    return key_append_words(keys, &items[nulls < count ? nulls : 0].word, count - nulls,
                            WORD_STRIDE, error);
}

/* Records lie anywhere, so they are fetched ahead. Large ones end the batch early. */
static icepin_status take_records(const SortItem *items, size_t *count, const IndexShape *shape,
                                  Vector *columns, uint64_t *rows, icepin_error *error) {
    size_t i = 0;
    for (size_t bytes = 0; i < *count && bytes < 2 * RUN_BATCH_BYTES; i++) {
        const char *ahead = (const char *)items[MIN(i + PREFETCH_AHEAD, *count - 1)].record;
        __builtin_prefetch(ahead);
        __builtin_prefetch(ahead + 56);
        Slice rest = record_key(items[i].record);
        rows[i] = items[i].record->row;
        for (size_t column = 0; column < shape->order.count; column++)
            TRY(key_take(&rest, &columns[column], error));
        TRY(packed_row_take(&rest.data, columns + shape->order.count,
                            index_shape_values(shape).count, error));
        bytes += (size_t)(rest.data - items[i].record->key);
    }
    *count = i;
    return ICEPIN_OK;
}

static icepin_status read_entries(RunCursor *cursor, icepin_error *error) {
    const Entries *entries = cursor->run->source;
    const IndexShape *shape = cursor->layout->shape;
    Vector *batch = &cursor->batch, *last = &batch->children[cursor->layout->values.count];
    size_t count = run_cursor_step(cursor);
    vector_clear(batch);
    TRY(buffer_reserve(&last->values, count * sizeof(uint64_t), error));
    uint64_t *rows = BUFFER_ITEMS(&last->values, uint64_t);
    TRY(entries_have_records(shape)
            ? take_records(entries->items + cursor->next, &count, shape, batch->children, rows,
                           error)
            : take_words(entries, cursor->next, count, batch->children, rows, error));
    last->values.size = count * sizeof(uint64_t);
    TRY(vector_commit(last, NULL, count, error));
    TRY(vector_commit(batch, NULL, count, error));
    cursor->next += count;
    run_cursor_show(cursor, batch);
    return ICEPIN_OK;
}

Run entries_run(Entries *entries) {
    return (Run){read_entries, entries, entries->count};
}
