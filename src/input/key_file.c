#include "input/key_file.h"

#include "base/context.h"
#include "column/arrow_stream.h"
#include "expr/operand.h"

/* Keeps a batch of long strings far from what its offsets can hold. */
enum { MOST_BATCH_BYTES = 64 << 20 };

icepin_status key_file_open(icepin_context *context, KeyFile **out, icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    TRY(MEMORY_NEW(allocator, *out, 1, error));
    **out = (KeyFile){context, .arena.allocator = allocator, .arrays.allocator = allocator};
    return ICEPIN_OK;
}

/* The stream has only a name for each column, and a column "a.b" hides the field b of a. */
static icepin_status check_name(const KeyFile *file, const Column *column, icepin_error *error) {
    const Field *found;
    FieldPath path;
    if (column->path.depth == 1 || column->field.computation ||
        field_find_name(file->table_schema, column->field.name, &found, &path, NULL) != ICEPIN_OK ||
        field_paths_equal(&path, &column->path))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "'%s' names both a column and a struct's field; find the field by a filter",
                column->field.name);
}

icepin_status key_file_set_key(KeyFile *file, Columns key, icepin_error *error) {
    Field schema;
    TRY(columns_check_key(key, error));
    for (size_t i = 0; i < key.count; i++)
        TRY(check_name(file, &key.items[i], error));
    file->key = key;
    TRY(columns_as_keys(key, &file->arena, &key, error));
    TRY(columns_schema(key, &file->arena, &schema, error));
    TRY(field_copy(&schema, &file->arena, &file->schema, error));
    for (size_t i = 0; i < key.count; i++)
        file->schema.children[i].required = false;
    TRY(recycler_open(file->context, 0, &file->recycler, error));
    return vector_bind(&file->batch, &file->schema, file->arena.allocator, error);
}

icepin_status key_file_name_key(KeyFile *file, const char *const *names, size_t count,
                                icepin_error *error) {
    Columns key;
    TRY(key_columns_named(file->table_schema, names, count, &file->arena, &key, error));
    return key_file_set_key(file, key, error);
}

icepin_status key_file_guess(KeyFile *file, const char *taken, icepin_error *error) {
    if (file->options->never_guess)
        return ICEPIN_INVALID_ARGUMENT;
    context_warn(file->context, "%s: %s", file->name, taken);
    if (file->doubt)
        return ICEPIN_OK;
    return arena_format(&file->arena, &file->doubt, error, "%s: %s", file->name, error->message);
}

static icepin_status finish_batch(KeyFile *file, icepin_error *error) {
    struct ArrowArray array;
    TRY(context_check_cancelled(file->context, error));
    TRY(buffer_reserve(&file->arrays, sizeof array, error));
    TRY(arrow_export_vector(file->recycler, &file->batch, &array, error));
    buffer_put(&file->arrays, &array, sizeof array);
    return ICEPIN_OK;
}

icepin_status key_file_commit(KeyFile *file, size_t count, icepin_error *error) {
    TRY(vector_commit(&file->batch, NULL, count, error));
    bool is_full = file->batch.length >= KEY_BATCH_ROWS;
    for (size_t i = 0; i < file->key.count; i++)
        is_full = is_full || file->batch.children[i].values.size >= MOST_BATCH_BYTES;
    return is_full ? finish_batch(file, error) : ICEPIN_OK;
}

static icepin_status take_array(void *state, struct ArrowArray *out, icepin_error *error) {
    (void)error;
    KeyFile *file = state;
    if (file->arrays_taken < BUFFER_COUNT(&file->arrays, struct ArrowArray))
        *out = BUFFER_ITEMS(&file->arrays, struct ArrowArray)[file->arrays_taken++];
    return ICEPIN_OK;
}

static void close_source(void *state) {
    key_file_close(state);
}

icepin_status key_file_export(KeyFile *file, struct ArrowArrayStream *out, icepin_error *error) {
    icepin_status status = file->batch.length > 0 ? finish_batch(file, error) : ICEPIN_OK;
    if (status != ICEPIN_OK) {
        key_file_close(file);
        return status;
    }
    vector_free(&file->batch);
    BatchSource source = {&file->schema, file, take_array, close_source};
    return arrow_stream_open(file->context, source, out, error);
}

icepin_status key_file_refuse_guess(const struct ArrowArrayStream *keys, icepin_error *error) {
    const BatchSource *source = arrow_stream_source(keys);
    const KeyFile *file = source && source->next == take_array ? source->state : NULL;
    return file && file->doubt ? FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s", file->doubt)
                               : ICEPIN_OK;
}

void key_file_close(KeyFile *file) {
    if (!file)
        return;
    struct ArrowArray *arrays = BUFFER_ITEMS(&file->arrays, struct ArrowArray);
    for (size_t i = file->arrays_taken; i < BUFFER_COUNT(&file->arrays, struct ArrowArray); i++)
        arrays[i].release(&arrays[i]);
    buffer_free(&file->arrays);
    vector_free(&file->batch);
    recycler_close(file->recycler);
    arena_free(&file->arena);
    memory_release(&file->context->allocator, file);
}
