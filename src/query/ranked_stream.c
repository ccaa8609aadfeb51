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
static const Column distance_column = {{"_distance", FIELD_ID_DISTANCE, true, {TYPE_FLOAT}}};

static icepin_status check_options(const icepin_scan_options *options, icepin_error *error) {
    if (options->keys || options->order_by_count > 0 || options->unordered)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a search gives its best rows first, and takes no keys and no other order");
    if (options->limit && *options->limit > MOST_SEARCH_LIMIT)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a search gives at most %d rows, and a scan with a filter any number",
                    MOST_SEARCH_LIMIT);
    return ICEPIN_OK;
}

/* The columns that the ranking gives, and no file: the score or the distance, and _key. */
static Columns list_own_columns(const Search *search, Column room[2]) {
    room[0] = search->is_by_vectors ? distance_column : score_column;
    room[1] = key_number_column;
    return (Columns){room, 1 + search->near.is_batch};
}

static const Column *find_own(Columns own, const char *name) {
    for (size_t i = 0; i < own.count; i++)
        if (texts_equal(name, own.items[i].field.name))
            return &own.items[i];
    return NULL;
}

static icepin_status bind_read_columns(icepin_scan *scan, const icepin_scan_options *options,
                                       Columns own, icepin_error *error) {
    const char **names;
    size_t count = 0;
    for (size_t i = 0; options->column_count == 0 && i < own.count; i++)
        if (field_child(scan->spec.schema, own.items[i].field.name))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the table has a column %s of its own, so name the columns to give",
                        own.items[i].field.name);
    TRY(ARENA_NEW(&scan->arena, names, options->column_count, error));
    for (size_t i = 0; i < options->column_count; i++) {
        names[count] = options->columns ? options->columns[i] : NULL;
        count += !find_own(own, names[count]);
    }
    return count > 0 || options->column_count == 0
               ? columns_named(scan->spec.schema, names, count, &scan->arena, &scan->spec.columns,
                               error)
               : ICEPIN_OK;
}

/* The ranking's columns stand where they are named, and otherwise last. */
static icepin_status bind_result(icepin_scan *scan, const icepin_scan_options *options, Columns own,
                                 icepin_error *error) {
    Columns read = scan->spec.columns;
    size_t named = options->column_count > 0 ? options->column_count : read.count;
    Column *items;
    TRY(ARENA_NEW(&scan->arena, items, named + own.count, error));
    Columns result = {items, 0};
    for (; result.count < named; result.count++) {
        const Column *ranked =
            options->column_count > 0 ? find_own(own, options->columns[result.count]) : NULL;
        if (ranked && columns_find(result, ranked) < result.count)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "column '%s' is named twice",
                        ranked->field.name);
        items[result.count] = ranked ? *ranked : *read.items++;
    }
    for (size_t i = 0; i < own.count; i++)
        if (columns_find(result, &own.items[i]) == result.count)
            items[result.count++] = own.items[i];
    return columns_schema(result, &scan->arena, &scan->schema, error);
}

icepin_status scan_bind_search(icepin_scan *scan, const icepin_scan_options *options,
                               icepin_error *error) {
    Column room[2];
    TRY(check_options(options, error));
    TRY(search_bind(scan->context, scan->spec.schema, options->search, &scan->arena, &scan->search,
                    error));
    scan->limit = options->limit ? *options->limit : USUAL_SEARCH_LIMIT;
    if (scan->limit * scan->search.near.count > MOST_BATCH_ROWS)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a batch of queries gives at most %d rows in all", MOST_BATCH_ROWS);
    scan->partition_count = 1;
    scan->has_all_columns = false;
    Columns own = list_own_columns(&scan->search, room);
    TRY(bind_read_columns(scan, options, own, error));
    return bind_result(scan, options, own, error);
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
    size_t placed;               /* The ranks of all batches so far that have a place. */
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
    stream->placed += rows.count;
    return vector_commit(fetched, NULL, rows.count, error);
}

static icepin_status fill_columns(RankedStream *stream, Ranking rows, icepin_error *error) {
    const Vector *fetched = stream->fetched.children;
    for (size_t i = 0; i < stream->schema.child_count; i++) {
        Vector *column = &stream->batch.children[i];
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
    icepin_scan *scan = stream->scan;
    size_t count = MIN(scan->found.ranking.count - stream->done, BATCH_ROWS);
    if (count == 0)
        return ICEPIN_OK;
    Ranking rows = {scan->found.ranking.rows + stream->done, count};
    TRY(vector_bind(&stream->fetched, &stream->fetched_schema, stream->arena.allocator, error));
    TRY((picked_needs_files(scan->spec.columns) ? fetch : make_places)(stream, rows, error));
    assert(stream->placed == stream->done + count);
    TRY(vector_bind(&stream->batch, &stream->schema, stream->arena.allocator, error));
    TRY(fill_columns(stream, rows, error));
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
