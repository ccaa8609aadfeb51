#include "write/row_stream.h"

enum { BATCH_BYTES = 8 << 20, BATCH_ROWS = 1 << 18, FIRST_STEP_ROWS = 16 };

bool stream_has_envelope(struct ArrowArrayStream *stream) {
    const icepin_scan *scan = stream && stream->release ? scan_of_stream(stream) : NULL;
    const TextSource *text = scan && scan->table ? scan->table->plain.text : NULL;
    return text && text->rules.options.envelope != ICEPIN_ENVELOPE_NONE;
}

static icepin_status retype_text(RowStream *rows, const TextTarget *target, icepin_error *error) {
    icepin_scan *scan = scan_of_stream(rows->stream);
    if (stream_has_envelope(rows->stream) &&
        !(target && target->marks_given && scan_is_whole_text(scan)))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "change events in an envelope can only be upserted, and without a filter, a "
                    "limit or a choice of columns");
    if (!scan || !scan_is_whole_text(scan))
        return ICEPIN_OK;
    TRY(scan_retype(scan, target ? target : &(TextTarget){0}, &scan, error));
    icepin_status status = icepin_scan_stream(scan, &rows->typed, error);
    rows->gaps.text_context = scan->context;
    icepin_scan_close(scan);
    rows->stream = &rows->typed;
    return status;
}

static icepin_status adopt_scan(RowStream *rows, icepin_error *error) {
    icepin_scan *scan = scan_of_stream(rows->stream);
    if (!scan || !scan->table || scan->table->metadata)
        return ICEPIN_OK;
    TRY(plain_files_check_live(&scan->table->plain, error));
    rows->gaps.files = &scan->table->plain;
    if (scan->table->plain.count == 1) {
        rows->gaps.only_path =
            scan->has_all_columns ? scan->table->plain.files->content.path : NULL;
        return ICEPIN_OK;
    }
    rows->stream = &rows->files.stream;
    return file_rows_open(&rows->files, scan, &rows->arena, &rows->gaps, error);
}

static uint32_t number_children(Field *field, uint32_t next) {
    for (size_t i = 0; i < field->child_count; i++) {
        field->children[i].source = next;
        next = number_children(&field->children[i], next + 1);
    }
    return next;
}

icepin_status row_stream_open(RowStream *rows, struct ArrowArrayStream *stream,
                              const TextTarget *target, const Allocator *allocator,
                              icepin_error *error) {
    *rows = (RowStream){.stream = stream, .arena.allocator = allocator};
    if (!stream || !stream->release)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the stream of rows is missing, or has been released");
    TRY(retype_text(rows, target, error));
    TRY(adopt_scan(rows, error));
    TRY(arrow_import_stream_schema(rows->stream, &rows->arena, &rows->schema, &rows->layout,
                                   error));
    if (rows->schema.type.kind != TYPE_STRUCT)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the stream holds values of type %s, and not rows of named columns",
                    type_name(rows->schema.type).text);
    number_children(&rows->schema, 0);
    if (target && target->schema && rows->gaps.files)
        conform_adopt_zones(&rows->schema,
                            rows->files.scan ? &rows->files.united : &rows->gaps.files->schema,
                            target->schema, &rows->arena);
    return vector_bind(&rows->batch, &rows->schema, allocator, error);
}

static void release_array(RowStream *rows) {
    if (rows->array.release)
        rows->array.release(&rows->array);
    rows->array = (struct ArrowArray){0};
    rows->taken = 0;
}

static icepin_status next_array(RowStream *rows, icepin_error *error) {
    struct ArrowArray array = {0};
    release_array(rows);
    int code = rows->stream->get_next(rows->stream, &array);
    if (code != 0)
        return icepin_stream_error(rows->stream, code, error);
    if (array.release)
        rows->array = array;
    else
        rows->stream = NULL;
    return ICEPIN_OK;
}

static icepin_status fill_batch(RowStream *rows, icepin_error *error) {
    Vector *batch = &rows->batch;
    size_t most_bytes = rows->memory ? MIN(rows->memory / 16 + 1, BATCH_BYTES) : BATCH_BYTES;
    if (rows->stream && rows->memory)
        scan_stream_keep_within(rows->stream, rows->memory);
    while (rows->stream && batch->length < BATCH_ROWS && vector_bytes(batch) < most_bytes) {
        /* The size of rows shows only as they come, so each step at most doubles the batch. */
        size_t count =
            MIN((size_t)rows->array.length - rows->taken, MAX(batch->length, FIRST_STEP_ROWS));
        TRY(count > 0
                ? arrow_import_rows(&rows->layout, &rows->array, rows->taken, count, batch, error)
                : next_array(rows, error));
        rows->taken += count;
    }
    rows->rows_read += batch->length;
    return ICEPIN_OK;
}

icepin_status row_stream_next(RowStream *rows, icepin_error *error) {
    Vector *batch = &rows->batch;
    vector_clear(batch);
    TRY(fill_batch(rows, error));
    while (batch->length == 0 && rows->files.stream.release) {
        TRY(file_rows_advance(&rows->files, rows->rows_read, &rows->gaps, error));
        rows->stream = rows->files.stream.release ? &rows->files.stream : NULL;
        TRY(fill_batch(rows, error));
    }
    if (batch->null_count > 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a whole row of the stream is null");
    return ICEPIN_OK;
}

void row_stream_close(RowStream *rows) {
    release_array(rows);
    file_rows_close(&rows->files);
    if (rows->typed.release)
        rows->typed.release(&rows->typed);
    vector_free(&rows->batch);
    arena_free(&rows->arena);
}
