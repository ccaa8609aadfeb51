#include "query/ordered_stream.h"

#include "column/string_view.h"

icepin_status ordered_stream_start(OrderedStream *stream, icepin_scan *scan, icepin_error *error) {
    scan->references++;
    *stream = (OrderedStream){scan, {&scan->context->allocator}, scan->schema};
    if (scan->string_views)
        TRY(field_choose_views(&stream->schema, NULL, &stream->arena, error));
    return recycler_open(scan->context, 0, &stream->recycler, error);
}

icepin_status ordered_stream_start_batch(OrderedStream *stream, icepin_error *error) {
    return vector_bind(&stream->batch, &stream->schema, stream->arena.allocator, error);
}

icepin_status ordered_stream_give_batch(OrderedStream *stream, size_t count, struct ArrowArray *out,
                                        icepin_error *error) {
    TRY(vector_commit(&stream->batch, NULL, count, error));
    stream->scan->rows += count;
    return arrow_export_vector(stream->recycler, &stream->batch, out, error);
}

void ordered_stream_close(OrderedStream *stream) {
    icepin_scan *scan = stream->scan;
    vector_free(&stream->batch);
    recycler_close(stream->recycler);
    arena_free(&stream->arena);
    memory_release(&scan->context->allocator, stream);
    icepin_scan_close(scan);
}
