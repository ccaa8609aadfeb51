/* Tells the kinds of key file apart. */
#include "icepin/keys.h"

#include "base/text.h"
#include "input/formats.h"
#include "input/header.h"
#include "table/table.h"
#include "text/inflow.h"
#include "text/tokens.h"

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

static icepin_status read_text(KeyFile *file, const Input *input, icepin_error *error) {
    const Limits *limits = &file->context->limits;
    SCOPED(buffer_free) Buffer content = {.allocator = file->arena.allocator};
    SCOPED(inflow_close)
    Inflow inflow = {file->context, input, -1, file->options->encoding, ADVICE_KEYS_ENCODING};
    TRY(inflow_start(&inflow, error));
    bool expands = inflater_is_needed(&inflow.inflater);
    TRY(inflow_fill(&inflow, expands ? limits->most[LIMIT_METADATA_BYTES] + 1 : SIZE_MAX, 1,
                    &content, error));
    if (!inflow.has_ended)
        return limit_check(limits, LIMIT_METADATA_BYTES, "the keys expand to at least",
                           content.size + inflow.mark_size, error);
    Slice text = buffer_slice(&content);
    TRY(inflow_check(&inflow, text, 1, error));
    TRY(inflow_refuse_zeros(&inflow, text, error));
    return (looks_like_json(text) ? json_keys_read : text_keys_read)(file, text, error);
}

static icepin_status read_input(KeyFile *file, const Input *input, icepin_error *error) {
    SCOPED(buffer_free) Buffer head = {.allocator = file->arena.allocator};
    TRY(input_read(input, 0, MIN(input->size, HEAD_SIZE), &head, error));
    if (is_parquet(buffer_slice(&head)))
        return parquet_keys_read(file, (Slice){input->content, input->size}, error);
    return read_text(file, input, error);
}

static icepin_status read_keys(KeyFile *file, icepin_error *error) {
    const icepin_keys_options *options = file->options;
    if ((unsigned)options->escapes > ICEPIN_KEY_ESCAPES_FORMULAS)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "`escapes` is not an icepin_key_escapes");
    if (key_is_given(file))
        TRY(key_file_name_key(file, options->key_columns, options->key_column_count, error));
    TRY(header_list_nameable(file, error));
    if (!options->data && !options->path)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the keys need a path or data");
    Io io = {file->context, .files_change = true};
    SCOPED(input_close)
    Input input = {io, .path = file->name, .size = options->size, .content = options->data};
    if (!options->data)
        TRY(input_open(io, options->path, &input, error));
    return error_in_file(read_input(file, &input, error), file->name, error);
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
