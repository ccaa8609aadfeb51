/* Tells the kinds of key file apart. */
#include "icepin/keys.h"

#include "base/text.h"
#include "input/encoding.h"
#include "input/formats.h"
#include "input/header.h"
#include "table/table.h"

enum { HEAD_SIZE = 64 };

/* A list may start with the key "PAR1" too, but has no control characters after it. */
static bool is_parquet(Slice content) {
    if (!slice_starts_with(content, slice_of("PAR1")) &&
        !slice_starts_with(content, slice_of("PARE")))
        return false;
    for (size_t i = 0; i < MIN(content.size, HEAD_SIZE); i++)
        if (content.data[i] < ' ' && !is_space(content.data[i]))
            return true;
    return false;
}

static icepin_status read_text(KeyFile *file, Slice content, icepin_error *error) {
    SCOPED(buffer_free) Buffer converted = {.allocator = file->arena.allocator};
    Slice text;
    TRY(encoding_to_utf8(file, content, &converted, &text, error));
    return (looks_like_json(text) ? json_keys_read : text_keys_read)(file, text, error);
}

static icepin_status read_stored(KeyFile *file, const Input *input, Buffer *content,
                                 icepin_error *error) {
    TRY(input_read(input, 0, MIN(input->size, HEAD_SIZE), content, error));
    if (is_parquet(buffer_slice(content)))
        return parquet_keys_read(file, (Slice){0}, error);
    TRY(input_read(input, 0, input->size, content, error));
    return read_text(file, buffer_slice(content), error);
}

/* Unlike error_in, this names a file called "-" or "id" too. */
static icepin_status in_file(icepin_status status, const KeyFile *file, icepin_error *error) {
    size_t size = strlen(file->name);
    if (status == ICEPIN_OK ||
        (text_starts_with(error->message, file->name) && error->message[size] == ':'))
        return status;
    return FAIL(error, status, "%s: %s", file->name, error->message);
}

static icepin_status read_keys(KeyFile *file, icepin_error *error) {
    const icepin_keys_options *options = file->options;
    if ((unsigned)options->escapes > ICEPIN_KEY_ESCAPES_FORMULAS)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "`escapes` is not an icepin_key_escapes");
    if (key_is_given(file))
        TRY(key_file_name_key(file, options->key_columns, options->key_column_count, error));
    TRY(header_list_nameable(file, error));
    if (options->data) {
        Slice content = {options->data, options->size};
        return in_file(is_parquet(content) ? parquet_keys_read(file, content, error)
                                           : read_text(file, content, error),
                       file, error);
    }
    if (!options->path)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the keys need a path or data");
    SCOPED(input_close) Input input = {0};
    TRY(input_open((Io){file->context, .files_change = true}, options->path, &input, error));
    SCOPED(buffer_free) Buffer content = {.allocator = file->arena.allocator};
    return in_file(read_stored(file, &input, &content, error), file, error);
}

icepin_status icepin_keys_read(icepin_table *table, const icepin_keys_options *options,
                               struct ArrowArrayStream *out, icepin_error *error) {
    icepin_keys_options ours;
    icepin_error failure; /* The readers add to messages, so they always get one. */
    KeyFile *file = NULL;
    icepin_status status;
    *out = (struct ArrowArrayStream){0};
    TRY(options_copy(&ours, sizeof ours, options, error));
    SCOPED(table_state_release) TableState *state = table_state_of(table);
    TRY_OR_DONE(key_file_open(state->context, &file, &failure));
    file->table = table;
    file->table_schema = state->schema;
    file->name = ours.path ? ours.path : "the keys";
    file->options = &ours;
    TRY_OR_DONE(read_keys(file, &failure));
    status = key_file_export(file, out, &failure);
    file = NULL;
done:
    key_file_close(file);
    return status == ICEPIN_OK ? status : error_copy(error, &failure);
}
