/* The stream of a scan with an order. The first call for a batch reads all rows into a sorter. */
#include "column/arrow_stream.h"
#include "order/row_sorter.h"
#include "query/ordered_stream.h"
#include "scan/pack.h"
#include "scan/split_loop.h"

/* A row's place in the scan is (its split's number << ROW_BITS) + its row in the split. */
enum { ROW_BITS = 36, BATCHES_IN_MEMORY = 32, MOST_BATCH_BYTES = 8 << 20 };

typedef struct SortedStream {
    OrderedStream base;
    ScanSpec spec; /* Its last column takes each row's place, by which ties are broken. */
    Field read_schema;
    SortOrder order;
    Splits splits;
    uint64_t bytes;
    uint64_t bytes_done;
    RowSorter sorter;
    bool is_sorted;
    uint64_t rows_left;
} SortedStream;

static void sorted_close(void *state) {
    SortedStream *stream = state;
    row_sorter_free(&stream->sorter);
    ordered_stream_close(&stream->base);
}

static icepin_status add_batch(void *state, SplitBatch *batch, icepin_error *error) {
    SortedStream *stream = state;
    Vector *last = &batch->rows->children[stream->spec.columns.count - 1];
    uint64_t *places = BUFFER_ITEMS(&last->values, uint64_t);
    for (size_t i = 0; i < last->length; i++)
        places[i] = ((uint64_t)batch->split << ROW_BITS) + batch->before + i;
    if (batch->before == 0) {
        stream->bytes_done += stream->splits.items[batch->split].content.stored_bytes;
        context_progress(stream->base.scan->context, "sorting", stream->bytes_done, stream->bytes);
    }
    return row_sorter_add(&stream->sorter, batch->rows, error);
}

static icepin_status read_rows(SortedStream *stream, icepin_error *error) {
    icepin_scan *scan = stream->base.scan;
    size_t memory = scan->ordering.memory;
    TRY(scan_split(scan, error));
    TRY(splits_resize(scan->splits, scan->context->pool.width, UINT32_MAX, &stream->base.arena,
                      &stream->splits, error));
    stream->bytes = splits_stored_bytes(stream->splits);
    stream->spec.batch_bytes = MIN(memory / BATCHES_IN_MEMORY + 1, MOST_BATCH_BYTES);
    stream->sorter =
        row_sorter_make(scan->context, &stream->read_schema, &stream->order, memory / 2);
    stream->is_sorted = true;
    size_t workers = scan->selected.files > 0 ? 0 : MAX(memory / 2 / SCAN_THREAD_BYTES, 1);
    return splits_read(
        &(SplitLoop){&stream->spec, stream->splits, add_batch, stream, true, workers}, error);
}

static icepin_status sorted_next(void *state, struct ArrowArray *out, icepin_error *error) {
    SortedStream *stream = state;
    Vector *sorted;
    if (stream->rows_left == 0)
        return ICEPIN_OK;
    if (!stream->is_sorted)
        TRY(read_rows(stream, error));
    TRY(row_sorter_next(&stream->sorter, &sorted, error));
    if (!sorted)
        return ICEPIN_OK;
    size_t count = MIN(sorted->length, stream->rows_left);
    vector_truncate(sorted, count);
    TRY(ordered_stream_start_batch(&stream->base, error));
    for (size_t i = 0; i < stream->base.schema.child_count; i++)
        vector_swap(&stream->base.batch.children[i], &sorted->children[i]);
    stream->rows_left -= count;
    return ordered_stream_give_batch(&stream->base, count, out, error);
}

static icepin_status prepare(SortedStream *stream, icepin_error *error) {
    const icepin_scan *scan = stream->base.scan;
    const Ordering *ordering = &scan->ordering;
    Arena *arena = &stream->base.arena;
    Columns read = scan->spec.columns;
    SortOrder *order = &stream->order;
    stream->spec = scan->spec;
    stream->rows_left = scan->limit;
    *order = ordering->order;
    TRY(ARENA_NEW(arena, order->fields, ++order->count, error));
    for (size_t i = 0; i < ordering->columns.count; i++) {
        order->fields[i] = ordering->order.fields[i];
        order->fields[i].path.steps[0] = (uint32_t)columns_find(read, &ordering->columns.items[i]);
    }
    order->fields[order->count - 1] =
        (SortField){{{(uint32_t)read.count}, 1}, {TRANSFORM_IDENTITY}};
    TRY(columns_join(read, (Columns){&position_column, 1}, arena, &stream->spec.columns, error));
    return columns_schema(stream->spec.columns, arena, &stream->read_schema, error);
}

icepin_status scan_stream_sorted(icepin_scan *scan, struct ArrowArrayStream *out,
                                 icepin_error *error) {
    SortedStream *stream;
    TRY(MEMORY_NEW(&scan->context->allocator, stream, 1, error));
    BatchSource source = {&stream->base.schema, stream, sorted_next, sorted_close};
    icepin_status status = ordered_stream_start(&stream->base, scan, error);
    if (status == ICEPIN_OK)
        status = prepare(stream, error);
    if (status == ICEPIN_OK)
        return arrow_stream_open(scan->context, source, out, error);
    sorted_close(stream);
    return status;
}
