#include "change/feed_batches.h"

#include "column/packed_vector.h"

typedef struct HeldBatch {
    const uint32_t *numbers;
    Vector rows;
    uint64_t offset;
    size_t spilled_size; /* 0 if it is in `rows`. */
} HeldBatch;

size_t feed_batches_count(const FeedBatches *batches) {
    return BUFFER_COUNT(&batches->items, HeldBatch);
}

static icepin_status spill(FeedBatches *batches, const Vector *rows, HeldBatch *held,
                           icepin_error *error) {
    if (!batches->spill.folder) {
        TRY(vector_bind(&batches->loaded, rows->field, batches->items.allocator, error));
        TRY(spill_open(&batches->spill, error));
    }
    buffer_clear(&batches->packed);
    packed_vector_put(&batches->packed, rows);
    TRY(buffer_status(&batches->packed, error));
    held->spilled_size = batches->packed.size;
    return spill_append(&batches->spill, buffer_slice(&batches->packed), &held->offset, error);
}

icepin_status feed_batches_add(FeedBatches *batches, Vector *rows, const uint32_t *numbers,
                               icepin_error *error) {
    size_t size = vector_bytes(rows), place = feed_batches_count(batches);
    TRY(buffer_append(&batches->items, &(HeldBatch){numbers}, sizeof(HeldBatch), error));
    HeldBatch *held = &BUFFER_ITEMS(&batches->items, HeldBatch)[place];
    if (size > batches->room)
        return spill(batches, rows, held, error);
    batches->room -= size;
    TRY(vector_bind(&held->rows, rows->field, batches->items.allocator, error));
    vector_swap(&held->rows, rows);
    return ICEPIN_OK;
}

icepin_status feed_batches_get(FeedBatches *batches, size_t place, FeedBatch *out,
                               icepin_error *error) {
    const HeldBatch *held = &BUFFER_ITEMS(&batches->items, HeldBatch)[place];
    *out = (FeedBatch){held->spilled_size > 0 ? &batches->loaded : &held->rows, held->numbers};
    if (held->spilled_size == 0)
        return ICEPIN_OK;
    TRY(spill_read(&batches->spill, held->offset, held->spilled_size, &batches->packed, error));
    const uint8_t *at = batches->packed.data;
    return packed_vector_take(&at, &batches->loaded, error);
}

void feed_batches_free(FeedBatches *batches) {
    for (size_t i = 0; i < feed_batches_count(batches); i++)
        vector_free(&BUFFER_ITEMS(&batches->items, HeldBatch)[i].rows);
    buffer_free(&batches->items);
    buffer_free(&batches->packed);
    spill_close(&batches->spill);
    vector_free(&batches->loaded);
}
