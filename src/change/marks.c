#include "change/marks.h"

#include <assert.h>

#include "iceberg/deletion_vector.h"
#include "iceberg/write_rules.h"
#include "parquet/writer.h"
#include "scan/borrowed.h"
#include "scan/position_deletes.h"

enum { STEP_ROWS = 4096, PATH_COLUMN = 0, POSITION_COLUMN };

/* One stale mark, while it is written. */
typedef struct MarkJob {
    Mark *mark;
    Buffer blob;
    DeleteStamp stamp;
} MarkJob;

typedef struct Marker {
    Marks *marks;
    Arena scratch;
    MarkJob *jobs;
    size_t count;
} Marker;

static bool are_vectors(const Marks *marks) {
    return marks->table->metadata.format_version >= 3;
}

static bool takes_all_rows(const Mark *mark) {
    return row_ranges_size(mark->rows) == (uint64_t)mark->task.file->record_count;
}

/* In version 2, deletes that are also for other files stay in force, and need not be repeated. */
static icepin_status list_positions(const Marks *marks, const Mark *mark, Buffer *out,
                                    icepin_error *error) {
    Task task = mark->task;
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    Positions old;
    if (!are_vectors(marks))
        task.deletes.lists[DELETES_PARTITION_POSITIONS] = (DeleteList){0};
    TRY(position_deletes_pin(marks->spec->io, &task, &pin, &old, error));
    size_t next = 0, old_count = positions_before(old, (uint64_t)task.file->record_count);
    for (size_t i = 0; i < mark->rows.count; i++) {
        RowRange range = mark->rows.ranges[i];
        for (; next < old_count && old.items[next] < range.end; next++)
            if (old.items[next] < range.start)
                buffer_put(out, &old.items[next], sizeof *old.items);
        for (uint64_t row = range.start; row < range.end; row++)
            buffer_put(out, &row, sizeof row);
    }
    for (; next < old_count; next++)
        buffer_put(out, &old.items[next], sizeof *old.items);
    return buffer_status(out, error);
}

/* Each row's path is the first in the column's dictionary, which spares copying it. */
static icepin_status write_rows(ParquetWriter *writer, const Allocator *allocator,
                                Positions positions, icepin_error *error) {
    Field fields[] = {position_delete_schema.children[PATH_COLUMN],
                      position_delete_schema.children[POSITION_COLUMN]},
          schema = position_delete_schema;
    SCOPED(vector_free) Vector rows = {0};
    fields[PATH_COLUMN].type = (Type){TYPE_INT32};
    schema.children = fields;
    for (size_t done = 0, count; done < positions.count; done += count) {
        count = MIN(positions.count - done, STEP_ROWS);
        TRY(vector_bind(&rows, &schema, allocator, error));
        TRY(vector_append_value(&rows.children[PATH_COLUMN], (Value){0}, count, error));
        TRY(buffer_append(&rows.children[POSITION_COLUMN].values, positions.items + done,
                          count * sizeof *positions.items, error));
        TRY(vector_commit(&rows.children[POSITION_COLUMN], NULL, count, error));
        TRY(vector_commit(&rows, NULL, count, error));
        TRY(parquet_writer_write(writer, &rows, error));
    }
    return ICEPIN_OK;
}

/* Older readers tell from equal bounds of the path which data file it is for. */
static void measure(Mark *mark, Positions positions) {
    assert(positions.count > 0);
    Value path = {.bytes = slice_of(mark->file.referenced_data_file)},
          bounds[MARK_COLUMN_COUNT][2] = {
              {path, path},
              {{.integer = (int64_t)positions.items[0]},
               {.integer = (int64_t)positions.items[positions.count - 1]}}};
    for (size_t i = 0; i < MARK_COLUMN_COUNT; i++) {
        const Field *field = &position_delete_schema.children[i];
        mark->metrics[i] = (ColumnMetrics){
            field->id,
            field->type,
            COUNT_UNKNOWN,
            {bounds[i][0], bounds[i][1], (int64_t)positions.count, 0, COUNT_UNKNOWN}};
    }
    mark->file.metrics = mark->metrics;
    mark->file.metrics_count = MARK_COLUMN_COUNT;
}

static icepin_status write_position_file(const Marks *marks, Mark *mark, Positions positions,
                                         icepin_error *error) {
    icepin_context *context = marks->spec->io.context;
    WriterColumn column =
        writer_column_in(write_rules_codec(&marks->table->metadata, WRITTEN_POSITIONS));
    WriterColumn columns[] = {column, column};
    WriterOptions options = {.columns = columns};
    ParquetWriter *writer = NULL;
    Output output = {0};
    Vector path = {0};
    uint64_t size;
    icepin_status status;
    columns[PATH_COLUMN].dictionary = &path;
    columns[POSITION_COLUMN].encoding = WRITER_ENCODING_DELTA;
    TRY_OR_DONE(vector_bind(&path, position_delete_schema.children, &context->allocator, error));
    TRY_OR_DONE(vector_append_value(
        &path, (Value){.bytes = slice_of(mark->file.referenced_data_file)}, 1, error));
    TRY_OR_DONE(parquet_writer_open(&context->allocator, &writer, error));
    TRY_OR_DONE(output_create(context, mark->file.path, WRITE_REPLACE, &output, error));
    TRY_OR_DONE(parquet_writer_start(writer, &position_delete_schema, &options,
                                     output_sink(&output), error));
    TRY_OR_DONE(write_rows(writer, &context->allocator, positions, error));
    TRY_OR_DONE(parquet_writer_finish(writer, NULL, 0, &size, error));
    TRY_OR_DONE(output_finish(&output, error));
    mark->file.size = (int64_t)size;
    measure(mark, positions);
done:
    output_close(&output);
    parquet_writer_close(writer);
    vector_free(&path);
    return status;
}

static icepin_status mark_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Marker *marker = state;
    MarkJob *job = &marker->jobs[item];
    Mark *mark = job->mark;
    SCOPED(buffer_free) Buffer list = {.allocator = marker->scratch.allocator};
    TRY(context_check_cancelled(marker->marks->spec->io.context, error));
    if (takes_all_rows(mark))
        return ICEPIN_OK;
    TRY(list_positions(marker->marks, mark, &list, error));
    Positions positions = {BUFFER_ITEMS(&list, uint64_t), BUFFER_COUNT(&list, uint64_t)};
    if (positions.count == (uint64_t)mark->task.file->record_count)
        return ICEPIN_OK;
    mark->file.record_count = (int64_t)positions.count;
    if (mark->file.format != CONTENT_PUFFIN)
        return write_position_file(marker->marks, mark, positions, error);
    deletion_vector_encode(positions.items, positions.count, &job->blob);
    return buffer_status(&job->blob, error);
}

static icepin_status stamp_mark(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Marker *marker = state;
    MarkJob *job = &marker->jobs[item];
    return takes_all_rows(job->mark)
               ? ICEPIN_OK
               : borrowed_make_stamp(marker->marks->spec, &job->mark->task, &job->stamp, error);
}

/* All the names are noted at first, so that whatever a failure leaves can be deleted. Vectors share
 * a file, unless they have stamps. */
static icepin_status name_marks(const Marker *marker, icepin_error *error) {
    Marks *marks = marker->marks;
    const char *folder, *path = NULL;
    char uuid[UUID_TEXT_SIZE];
    TRY(metadata_write_folder(marks->table->json, "data", marks->arena, &folder, error));
    TRY(uuid_generate(uuid, error));
    for (size_t i = 0; i < marker->count; i++) {
        const MarkJob *job = &marker->jobs[i];
        const ContentFile *data = job->mark->task.file;
        if (!are_vectors(marks) || i == 0 || *job->stamp.text || *job[-1].stamp.text) {
            TRY(arena_format(marks->arena, &path, error, "%s/%s-%05zu%s-deletes.%s", folder, uuid,
                             i, job->stamp.text, are_vectors(marks) ? "puffin" : "parquet"));
            TRY(buffer_append(&marks->written, &(MarkFile){path}, sizeof(MarkFile), error));
        }
        job->mark->written = BUFFER_COUNT(&marks->written, MarkFile) - 1;
        job->mark->file = (NewFile){.content = CONTENT_POSITION_DELETES,
                                    .format = are_vectors(marks) ? CONTENT_PUFFIN : CONTENT_PARQUET,
                                    .path = path,
                                    .spec_id = data->spec->id,
                                    .partition = data->partition,
                                    .referenced_data_file = data->path};
    }
    return ICEPIN_OK;
}

/* The first of the vectors that share a file writes it. */
static icepin_status write_vectors(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Marker *marker = state;
    SCOPED(arena_free) Arena arena = {marker->scratch.allocator};
    SCOPED(buffer_free) Buffer puffin = {.allocator = arena.allocator};
    const MarkJob *jobs = marker->jobs + item;
    size_t written = jobs->mark->written, sharing = 1, count = 0;
    NewFile *vectors;
    Slice *blobs;
    if (item > 0 && jobs[-1].mark->written == written)
        return ICEPIN_OK;
    while (item + sharing < marker->count && jobs[sharing].mark->written == written)
        sharing++;
    TRY(ARENA_NEW(&arena, vectors, sharing, error));
    TRY(ARENA_NEW(&arena, blobs, sharing, error));
    for (size_t i = 0; i < sharing; i++) {
        vectors[count] = jobs[i].mark->file;
        blobs[count] = buffer_slice(&jobs[i].blob);
        count += !mark_empties(jobs[i].mark);
    }
    if (count == 0)
        return ICEPIN_OK;
    TRY(deletion_vectors_pack(vectors, blobs, count, &puffin, error));
    for (size_t i = sharing; i-- > 0;)
        if (!mark_empties(jobs[i].mark))
            jobs[i].mark->file = vectors[--count];
    return storage_write_file(marker->marks->spec->io.context, vectors->path, buffer_slice(&puffin),
                              WRITE_REPLACE, error);
}

/* Most of the time goes to waiting for each small file to be durable. */
static icepin_status write_stale(Marker *marker, icepin_error *error) {
    Marks *marks = marker->marks;
    Pool *waiters = &marks->spec->io.context->waiters;
    TRY(ARENA_NEW(&marker->scratch, marker->jobs, marks->count, error));
    for (size_t i = 0; i < marks->count; i++) {
        if (marks->items[i].is_stale)
            marker->jobs[marker->count++] =
                (MarkJob){&marks->items[i], {.allocator = marker->scratch.allocator}};
        marks->items[i].is_stale = false;
    }
    if (marker->count == 0)
        return ICEPIN_OK;
    TRY(pool_for_each(waiters, marker->count, stamp_mark, marker, error));
    TRY(name_marks(marker, error));
    TRY(pool_for_each(waiters, marker->count, mark_file, marker, error));
    return are_vectors(marks) ? pool_for_each(waiters, marker->count, write_vectors, marker, error)
                              : ICEPIN_OK;
}

icepin_status marks_write(Marks *marks, icepin_error *error) {
    Marker marker = {marks, {marks->arena->allocator}};
    icepin_status status = write_stale(&marker, error);
    for (size_t i = 0; i < marker.count; i++)
        buffer_free(&marker.jobs[i].blob);
    arena_free(&marker.scratch);
    return error_before_commit(status, error);
}

icepin_status marks_init(Marks *marks, const LoadedTable *table, const ScanSpec *spec, size_t count,
                         Arena *arena, icepin_error *error) {
    *marks = (Marks){table, spec, arena, .written.allocator = arena->allocator};
    TRY(ARENA_NEW(arena, marks->items, count, error));
    marks->count = count;
    return ICEPIN_OK;
}

void marks_close(Marks *marks, icepin_status outcome) {
    MarkFile *files = BUFFER_ITEMS(&marks->written, MarkFile);
    for (size_t i = 0; outcome == ICEPIN_OK && i < marks->count; i++)
        if (marks->items[i].file.record_count > 0)
            files[marks->items[i].written].is_used = true;
    for (size_t i = 0; i < BUFFER_COUNT(&marks->written, MarkFile); i++)
        if (outcome != ICEPIN_OUTCOME_UNKNOWN && !files[i].is_used)
            storage_discard(marks->spec->io.context, files[i].path);
    buffer_free(&marks->written);
}
