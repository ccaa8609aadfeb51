/* CSV and JSON Lines. Each block that the survey has noted is a row group, with no statistics. */
#include "scan/source.h"

static icepin_status open_file(Source *source, Io io, icepin_error *error) {
    source->schema = source->text->schema;
    return text_file_open(io, source->text->file, &source->input, error);
}

static icepin_status count_rows(const Source *source, uint64_t *out, icepin_error *error) {
    (void)error;
    *out = source->text->file->row_count;
    return ICEPIN_OK;
}

static icepin_status prune(const Source *source, const PruneRequest *request, icepin_error *error) {
    const TextFile *file = source->text->file;
    size_t row_bytes = field_fixed_bytes(&request->adapter->projection);
    for (const TextBlock *block = file->blocks; block < file->blocks + file->block_count; block++) {
        uint64_t rows = block->rows.end - block->rows.start;
        GroupRows group = {{&block->rows, 1}, block->size, block->size + rows * row_bytes, false};
        request->tally->groups += rows > 0;
        if (rows > 0)
            TRY(buffer_append(request->groups, &group, sizeof group, error));
    }
    return ICEPIN_OK;
}

static icepin_status start(Cursor *cursor, Access access, icepin_error *error) {
    (void)access;
    return text_reader_start(&cursor->text, cursor->source->text, &cursor->source->input,
                             &cursor->adapter.projection, error);
}

/* The size of rows shows only as they come, so each step at most doubles the batch. */
static icepin_status read_rows(Cursor *cursor, RowRanges rows, icepin_error *error) {
    enum { MOST_STEP_ROWS = 4096 };
    Vector *batch = &cursor->stored;
    size_t unchecked = 0;
    for (const RowRange *range = rows.ranges; range < rows.ranges + rows.count; range++) {
        for (RowRange step = {.end = range->start}; step.end < range->end;) {
            if (cursor->allowed_bytes > 0 && batch->length >= unchecked) {
                cursor->is_over = vector_bytes(batch) > cursor->allowed_bytes;
                if (cursor->is_over)
                    return FAIL(error, ICEPIN_UNSUPPORTED,
                                "the rows take more memory than was allowed");
                unchecked = batch->length + MIN(batch->length + 1, MOST_STEP_ROWS);
            }
            uint64_t most = cursor->allowed_bytes > 0 ? unchecked - batch->length : UINT64_MAX;
            step = (RowRange){step.end, step.end + MIN(range->end - step.end, most)};
            TRY(text_reader_read(&cursor->text, step, batch, error));
        }
    }
    return ICEPIN_OK;
}

const FileFormat text_file_format = {open_file, count_rows, prune, start, read_rows};
