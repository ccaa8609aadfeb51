/* The stream of a scan with a search. Each batch fetches the next rows of the
 * ranking in the order of their files, and then puts them back in the order of their scores. */
#include <assert.h>

#include "column/arrow_stream.h"
#include "query/ordered_stream.h"
#include "search/picked.h"

enum { BATCH_ROWS = 1024 };

typedef struct RankedStream {
    OrderedStream base;
    Field fetched_schema;
    size_t done;
    Vector fetched;
    uint32_t places[BATCH_ROWS]; /* For each rank of the batch, its row in `fetched`. */
    size_t placed;               /* The ranks of all batches so far that have a place. */
} RankedStream;

static void ranked_close(void *state) {
    RankedStream *stream = state;
    vector_free(&stream->fetched);
    ordered_stream_close(&stream->base);
}

static icepin_status keep_fetched(void *state, const Vector *rows, PickedMatches matches,
                                  icepin_error *error) {
    RankedStream *stream = state;
    for (size_t i = 0; i < matches.count; i++)
        stream->places[matches.items[i].rank] =
            (uint32_t)stream->fetched.length + matches.items[i].row;
    stream->placed += matches.count;
    return vector_append_range(&stream->fetched, rows, 0, rows->length, error);
}

/* The rows have passed the filter already. */
static icepin_status fetch(RankedStream *stream, Ranking rows, icepin_error *error) {
    const icepin_scan *scan = stream->base.scan;
    SCOPED(arena_free) Arena arena = {.allocator = stream->base.arena.allocator};
    ScanSpec spec = scan->spec;
    Picked picked;
    spec.filter = (Filter){0};
    TRY(picked_make(scan->plan.tasks, rows, &arena, &picked, error));
    return picked_read(&picked, &spec, keep_fetched, stream, error);
}

/* In place of a fetch, when the only columns are _file and _pos. */
static icepin_status make_places(RankedStream *stream, Ranking rows, icepin_error *error) {
    const icepin_scan *scan = stream->base.scan;
    Vector *fetched = &stream->fetched;
    for (uint32_t rank = 0; rank < rows.count; rank++) {
        uint64_t row = rows.rows[rank].row;
        const Task *task = &scan->plan.tasks[row_file(row)];
        if (task->file->is_borrowed)
            TRY(task_check_unchanged(scan->spec.io, task, error));
        for (size_t i = 0; i < fetched->field->child_count; i++)
            TRY(vector_append_value(&fetched->children[i],
                                    fetched->children[i].field->id == FIELD_ID_FILE
                                        ? (Value){.bytes = slice_of(task->file->path)}
                                        : (Value){.integer = (int64_t)row_position(row)},
                                    1, error));
        stream->places[rank] = rank;
    }
    stream->placed += rows.count;
    return vector_commit(fetched, NULL, rows.count, error);
}

static icepin_status fill_columns(RankedStream *stream, Ranking rows, icepin_error *error) {
    const Vector *fetched = stream->fetched.children;
    for (size_t i = 0; i < stream->base.schema.child_count; i++) {
        Vector *column = &stream->base.batch.children[i];
        int32_t id = column->field->id;
        if (id != FIELD_ID_SCORE && id != FIELD_ID_DISTANCE && id != FIELD_ID_KEY_NUMBER) {
            TRY(vector_append_rows(column, fetched++, stream->places, rows.count, error));
            continue;
        }
        for (const Scored *row = rows.rows; row < rows.rows + rows.count; row++)
            TRY(vector_append_value(column,
                                    id == FIELD_ID_KEY_NUMBER ? (Value){.integer = row->query}
                                                              : (Value){.real = row->score},
                                    1, error));
    }
    return ICEPIN_OK;
}

static icepin_status ranked_next(void *state, struct ArrowArray *out, icepin_error *error) {
    RankedStream *stream = state;
    const icepin_scan *scan = stream->base.scan;
    size_t count = MIN(scan->found.ranking.count - stream->done, BATCH_ROWS);
    if (count == 0)
        return ICEPIN_OK;
    Ranking rows = {scan->found.ranking.rows + stream->done, count};
    TRY(vector_bind(&stream->fetched, &stream->fetched_schema, stream->base.arena.allocator,
                    error));
    TRY((picked_needs_files(scan->spec.columns) ? fetch : make_places)(stream, rows, error));
    assert(stream->placed == stream->done + count);
    TRY(ordered_stream_start_batch(&stream->base, error));
    TRY(fill_columns(stream, rows, error));
    stream->done += count;
    return ordered_stream_give_batch(&stream->base, count, out, error);
}

icepin_status scan_stream_ranked(icepin_scan *scan, struct ArrowArrayStream *out,
                                 icepin_error *error) {
    RankedStream *stream;
    TRY(MEMORY_NEW(&scan->context->allocator, stream, 1, error));
    BatchSource source = {&stream->base.schema, stream, ranked_next, ranked_close};
    icepin_status status = ordered_stream_start(&stream->base, scan, error);
    if (status == ICEPIN_OK)
        status =
            columns_schema(scan->spec.columns, &stream->base.arena, &stream->fetched_schema, error);
    if (status == ICEPIN_OK)
        return arrow_stream_open(scan->context, source, out, error);
    ranked_close(stream);
    return status;
}
