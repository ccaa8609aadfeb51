/* The columns and the stream of a scan with a search. Each batch fetches the next rows of the
 * ranking in the order of their files, and then puts them back in the order of their scores. */
#include <assert.h>

#include "column/arrow_export.h"
#include "column/arrow_stream.h"
#include "column/string_view.h"
#include "query/scan.h"
#include "search/picked.h"

enum { BATCH_ROWS = 1024 };

static const Column score_column = {{"_score", FIELD_ID_SCORE, true, {TYPE_FLOAT}}};

static icepin_status check_options(const icepin_scan_options *options, icepin_error *error) {
    if (options->keys || options->order_by_count > 0 || options->unordered)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a search gives its best rows first, and takes no keys and no other order");
    if (options->limit && *options->limit > MOST_SEARCH_LIMIT)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a search gives at most %d rows; a scan with match() gives any number",
                    MOST_SEARCH_LIMIT);
    return ICEPIN_OK;
}

static icepin_status bind_columns(icepin_scan *scan, const icepin_scan_options *options,
                                  icepin_error *error) {
    const char *score = score_column.field.name, **names;
    Columns *read = &scan->spec.columns;
    size_t count = 0;
    if (options->column_count == 0 && field_child(scan->spec.schema, score))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the table has a column %s of its own, so name the columns to give", score);
    TRY(ARENA_NEW(&scan->arena, names, options->column_count, error));
    scan->score_place = SIZE_MAX;
    for (size_t i = 0; i < options->column_count; i++) {
        names[count] = options->columns ? options->columns[i] : NULL;
        if (!texts_equal(names[count], score))
            count++;
        else if (scan->score_place == SIZE_MAX)
            scan->score_place = i;
        else
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "column '%s' is named twice", score);
    }
    if (count > 0 || options->column_count == 0)
        TRY(columns_named(scan->spec.schema, names, count, &scan->arena, read, error));
    scan->score_place = MIN(scan->score_place, read->count);
    return ICEPIN_OK;
}

icepin_status scan_bind_search(icepin_scan *scan, const icepin_scan_options *options,
                               icepin_error *error) {
    Column *result;
    TRY(check_options(options, error));
    TRY(search_bind(scan->spec.schema, options->search, &scan->arena, &scan->search, error));
    TRY(bind_columns(scan, options, error));
    scan->limit = options->limit ? *options->limit : USUAL_SEARCH_LIMIT;
    scan->partition_count = 1;
    scan->has_all_columns = false;
    Columns read = scan->spec.columns;
    TRY(ARENA_NEW(&scan->arena, result, read.count + 1, error));
    for (size_t i = 0; i < read.count; i++)
        result[i + (i >= scan->score_place)] = read.items[i];
    result[scan->score_place] = score_column;
    return columns_schema((Columns){result, read.count + 1}, &scan->arena, &scan->schema, error);
}

typedef struct RankedStream {
    icepin_scan *scan;
    Arena arena;
    Field schema;
    Field fetched_schema;
    Recycler *recycler;
    size_t done;
    Vector fetched;
    uint32_t places[BATCH_ROWS]; /* Where among those each rank of the batch is. */
    Vector batch;
} RankedStream;

static void ranked_close(void *state) {
    RankedStream *stream = state;
    icepin_scan *scan = stream->scan;
    vector_free(&stream->fetched);
    vector_free(&stream->batch);
    if (stream->recycler)
        recycler_close(stream->recycler);
    arena_free(&stream->arena);
    memory_release(&scan->context->allocator, stream);
    icepin_scan_close(scan);
}

static icepin_status keep_fetched(void *state, const Vector *rows, const size_t *ranks,
                                  icepin_error *error) {
    RankedStream *stream = state;
    for (size_t i = 0; i < rows->length; i++)
        stream->places[ranks[i]] = (uint32_t)(stream->fetched.length + i);
    return vector_append_range(&stream->fetched, rows, 0, rows->length, error);
}

/* The rows have passed the filter already. */
static icepin_status fetch(RankedStream *stream, Ranking rows, icepin_error *error) {
    const icepin_scan *scan = stream->scan;
    SCOPED(arena_free) Arena arena = {.allocator = stream->arena.allocator};
    ScanSpec spec = scan->spec;
    Picked picked;
    spec.filter = (Filter){0};
    TRY(picked_make(scan->plan.tasks, rows, &arena, &picked, error));
    return picked_read(&picked, &spec, keep_fetched, stream, error);
}

/* For no more columns than _file and _pos. */
static icepin_status make_places(RankedStream *stream, Ranking rows, icepin_error *error) {
    const icepin_scan *scan = stream->scan;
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
    return vector_commit(fetched, NULL, rows.count, error);
}

static icepin_status ranked_next(void *state, struct ArrowArray *out, icepin_error *error) {
    RankedStream *stream = state;
    icepin_scan *scan = stream->scan;
    size_t count = MIN(scan->found.ranking.count - stream->done, BATCH_ROWS),
           score = scan->score_place;
    if (count == 0)
        return ICEPIN_OK;
    Ranking rows = {scan->found.ranking.rows + stream->done, count};
    TRY(vector_bind(&stream->fetched, &stream->fetched_schema, stream->arena.allocator, error));
    TRY((picked_needs_files(scan->spec.columns) ? fetch : make_places)(stream, rows, error));
    assert(stream->fetched.length == count);
    TRY(vector_bind(&stream->batch, &stream->schema, stream->arena.allocator, error));
    Vector *columns = stream->batch.children;
    for (size_t i = 0; i < scan->spec.columns.count; i++)
        TRY(vector_append_rows(&columns[i + (i >= score)], &stream->fetched.children[i],
                               stream->places, count, error));
    for (size_t i = 0; i < count; i++)
        TRY(vector_append_value(&columns[score], (Value){.real = rows.rows[i].score}, 1, error));
    TRY(vector_commit(&stream->batch, NULL, count, error));
    stream->done += count;
    scan->rows += count;
    return arrow_export_vector(stream->recycler, &stream->batch, out, error);
}

static icepin_status prepare(RankedStream *stream, icepin_error *error) {
    const icepin_scan *scan = stream->scan;
    TRY(columns_schema(scan->spec.columns, &stream->arena, &stream->fetched_schema, error));
    if (scan->string_views)
        TRY(field_choose_views(&stream->schema, NULL, &stream->arena, error));
    return recycler_open(scan->context, 0, &stream->recycler, error);
}

icepin_status scan_stream_ranked(icepin_scan *scan, struct ArrowArrayStream *out,
                                 icepin_error *error) {
    RankedStream *stream;
    TRY(MEMORY_NEW(&scan->context->allocator, stream, 1, error));
    scan->references++;
    *stream = (RankedStream){scan, {&scan->context->allocator}, scan->schema};
    icepin_status status = prepare(stream, error);
    if (status == ICEPIN_OK)
        return arrow_stream_open(scan->context,
                                 (BatchSource){&stream->schema, stream, ranked_next, ranked_close},
                                 out, error);
    ranked_close(stream);
    return status;
}
