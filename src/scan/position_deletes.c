#include "scan/position_deletes.h"

#include <stdlib.h>

#include "base/hash.h"
#include "iceberg/delete_history.h"
#include "iceberg/deletion_vector.h"

typedef struct Deletion {
    uint64_t file; /* A number in `paths`. */
    uint64_t position;
} Deletion;

/* The content of one position delete file. */
typedef struct DeleteFile {
    Interner paths;
    size_t *starts; /* Where each path's positions start, and then where the last one's end. */
    uint64_t *positions;
} DeleteFile;

typedef struct FileLoader {
    Io io;
    const ContentFile *file;
    Interner paths;
    Buffer deletions;
} FileLoader;

typedef struct TaskLoader {
    Io io;
    const Task *task;
} TaskLoader;

size_t positions_before(Positions positions, uint64_t position) {
    size_t low = 0;
    BISECT(low, positions.count, middle, positions.items[middle] < position);
    return low;
}

bool positions_hold_all(Positions positions, RowRanges rows) {
    for (size_t i = 0; i < rows.count; i++) {
        RowRange range = rows.ranges[i];
        if (positions_before(positions, range.end) - positions_before(positions, range.start) !=
            range.end - range.start)
            return false;
    }
    return true;
}

static icepin_status collect(void *state, const Vector *batch, uint64_t first_row,
                             icepin_error *error) {
    (void)first_row;
    FileLoader *loader = state;
    const Vector *positions = &batch->children[0], *paths = positions + 1;
    bool has_paths = batch->field->child_count > 1;
    if (positions->null_count > 0 || (has_paths && paths->null_count > 0))
        return FAIL(error, ICEPIN_CORRUPT, "a position delete holds a null");
    size_t number = 0;
    for (size_t row = 0; row < batch->length; row++) {
        if (has_paths &&
            (row == 0 || !slice_equal(vector_slice(paths, row), vector_slice(paths, row - 1))))
            TRY(interner_add(&loader->paths, vector_slice(paths, row), &number, error));
        Deletion deletion = {number, BUFFER_ITEMS(&positions->values, uint64_t)[row]};
        buffer_put(&loader->deletions, &deletion, sizeof deletion);
    }
    return buffer_status(&loader->deletions, error);
}

/* A counting sort, since not every writer sorts by path as it should. */
static icepin_status group_by_path(const FileLoader *loader, Arena *arena, DeleteFile *out,
                                   icepin_error *error) {
    const Deletion *deletions = BUFFER_ITEMS(&loader->deletions, Deletion);
    size_t count = BUFFER_COUNT(&loader->deletions, Deletion);
    TRY(interner_freeze(&loader->paths, arena, &out->paths, error));
    TRY(ARENA_NEW(arena, out->starts, out->paths.count + 2, error));
    TRY(ARENA_NEW(arena, out->positions, count, error));
    for (size_t i = 0; i < count; i++)
        out->starts[deletions[i].file + 2]++;
    for (size_t i = 2; i < out->paths.count + 2; i++)
        out->starts[i] += out->starts[i - 1];
    for (size_t i = 0; i < count; i++)
        out->positions[out->starts[deletions[i].file + 1]++] = deletions[i].position;
    return ICEPIN_OK;
}

static Field delete_fields[] = {{"file_path", FIELD_ID_DELETE_FILE_PATH, true, {TYPE_STRING}},
                                {"pos", FIELD_ID_DELETE_POS, true, {TYPE_INT64}}};

const Field position_delete_schema = {
    "", FIELD_ID_NONE, true, {TYPE_STRUCT}, delete_fields, COUNT_OF(delete_fields)};

static icepin_status load_file(void *state, Arena *arena, void **value, icepin_error *error) {
    FileLoader *loader = state;
    const Field *schema = &position_delete_schema;
    Field *fields = delete_fields;
    Column columns[] = {{fields[1], schema, {{1}, 1}}, {fields[0], schema, {{0}, 1}}};
    NameMapping entries[] = {{fields[0].id}, {fields[1].id}};
    MappedName names[] = {{fields[0].name, &entries[0]}, {fields[1].name, &entries[1]}};
    NameMapping mapping = {
        .id = FIELD_ID_NONE, .child_names = names, .child_name_count = COUNT_OF(names)};

    SCOPED(source_close) Source source = {0};
    DeleteFile *file;
    icepin_status status;
    TRY_OR_DONE(source_open_deletes(&source, loader->io, loader->file, &mapping, arena, error));
    /* The paths take most of the reading, and those of our own files are all the manifest's. */
    const char *only =
        loader->file->format == CONTENT_PARQUET && parquet_is_ours(source.parquet.footer)
            ? loader->file->referenced_data_file
            : NULL;
    if (only)
        TRY_OR_DONE(interner_add(&loader->paths, slice_of(only), &(size_t){0}, error));
    TRY_OR_DONE(source_read_all(&source, (Columns){columns, only ? 1 : COUNT_OF(columns)}, collect,
                                loader, error));
    TRY_OR_DONE(ARENA_NEW(arena, file, 1, error));
    *value = file;
    status = group_by_path(loader, arena, file, error);
done:
    interner_free(&loader->paths);
    buffer_free(&loader->deletions);
    return status;
}

static icepin_status append_from_file(Io io, const ContentFile *file, const char *data_path,
                                      Buffer *out, icepin_error *error) {
    FileLoader loader = {{io.context, io.counters, true},
                         file,
                         interner_make(out->allocator),
                         {.allocator = out->allocator}};
    CacheKey key = {load_file, file->location, delete_file_hash(file, 0), 0,
                    file->referenced_data_file != NULL};
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    TRY(cache_pin(&io.context->cache, key, &loader, &pin, error));
    const DeleteFile *loaded = cache_value(pin);
    size_t number;
    if (interner_find(&loaded->paths, slice_of(data_path), &number))
        buffer_put(out, loaded->positions + loaded->starts[number],
                   (loaded->starts[number + 1] - loaded->starts[number]) * sizeof(uint64_t));
    return buffer_status(out, error);
}

static int compare_positions(const void *a, const void *b) {
    return COMPARE(load_u64(a), load_u64(b));
}

size_t positions_sort(uint64_t *positions, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (positions[i - 1] >= positions[i])
            return sort_unique(positions, count, sizeof *positions, compare_positions);
    return count;
}

static icepin_status gather(const TaskLoader *loader, Buffer *out, icepin_error *error) {
    const Task *task = loader->task;
    DeleteList vector = task->deletes.lists[DELETES_VECTOR];
    if (vector.count > 0) {
        TRY(source_check_readable(vector.files[0], error));
        return deletion_vector_read(loader->io, vector.files[0], (uint64_t)task->file->record_count,
                                    out, error);
    }
    for (DeleteReach reach = DELETES_FILE_POSITIONS; reach <= DELETES_PARTITION_POSITIONS; reach++)
        for (size_t i = 0; i < task->deletes.lists[reach].count; i++)
            TRY(append_from_file(loader->io, task->deletes.lists[reach].files[i], task->file->path,
                                 out, error));
    return ICEPIN_OK;
}

static icepin_status load_task(void *state, Arena *arena, void **value, icepin_error *error) {
    SCOPED(buffer_free) Buffer gathered = {.allocator = arena->allocator};
    Positions *positions;
    TRY(gather(state, &gathered, error));
    TRY(ARENA_NEW(arena, positions, 1, error));
    *value = positions;
    positions->count =
        positions_sort(BUFFER_ITEMS(&gathered, uint64_t), BUFFER_COUNT(&gathered, uint64_t));
    return ARENA_COPY(arena, positions->items, gathered.data, positions->count, error);
}

icepin_status position_deletes_pin(Io io, const Task *task, CacheEntry **pin, Positions *out,
                                   icepin_error *error) {
    *pin = NULL;
    *out = (Positions){0};
    if (!task_has_position_deletes(task))
        return ICEPIN_OK;
    CacheKey key = {.load = load_task,
                    .path = task->file->path,
                    .in_passing = io.in_passing && !task->is_indexed};
    for (DeleteReach reach = DELETES_VECTOR; reach <= DELETES_PARTITION_POSITIONS; reach++)
        for (size_t i = 0; i < task->deletes.lists[reach].count; i++)
            key.version = delete_file_hash(task->deletes.lists[reach].files[i], key.version);
    TRY(cache_pin(&io.context->cache, key, &(TaskLoader){io, task}, pin, error));
    *out = *(const Positions *)cache_value(*pin);
    return ICEPIN_OK;
}
