#include "scan/task.h"

static bool is_constant(const ContentFile *file, size_t field) {
    return file->spec->fields[field].transform.kind == TRANSFORM_IDENTITY &&
           file->partition_types[field].kind != TYPE_UNKNOWN;
}

const Value *partition_constant(const ContentFile *file, int32_t field_id) {
    for (size_t i = 0; file->spec && i < file->spec->field_count; i++)
        if (file->spec->fields[i].source_id == field_id && is_constant(file, i))
            return &file->partition[i];
    return NULL;
}

static icepin_status find_constants(const ContentFile *file, Arena *arena, AdapterRules *rules,
                                    icepin_error *error) {
    size_t field_count = file->spec ? file->spec->field_count : 0;
    Constant *constants;
    TRY(ARENA_NEW(arena, constants, 1 + field_count, error));
    rules->constants = constants;
    constants[rules->constant_count++] = (Constant){FIELD_ID_FILE, {.bytes = slice_of(file->path)}};
    for (size_t i = 0; i < field_count; i++)
        if (is_constant(file, i))
            constants[rules->constant_count++] =
                (Constant){file->spec->fields[i].source_id, file->partition[i]};
    return ICEPIN_OK;
}

/* Nothing keeps a plain file from being replaced, and a plan's rows would not fit another. */
static icepin_status open_plain(Source *source, Io io, const ContentFile *file,
                                icepin_error *error) {
    TRY(source_open(source, io, file->location, file->format, error));
    const ParquetFile *parquet = &source->parquet;
    if (parquet->footer && (int64_t)parquet->input.size == file->size &&
        (int64_t)parquet->footer->row_count == file->record_count)
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_CONFLICT, "%s has changed since it was opened; open it again",
                file->location);
}

icepin_status task_open(const ScanSpec *spec, const Task *task, Arena *arena, Source *source,
                        AdapterRules *rules, icepin_error *error) {
    const ContentFile *file = task->file;
    Io io = spec->io;
    io.in_passing = io.in_passing && !task->is_indexed;
    *rules = (AdapterRules){.by_name = !spec->metadata};
    TRY(find_constants(file, arena, rules, error));
    if (!spec->metadata)
        return open_plain(source, io, file, error);
    TRY(source_open_content(source, io, file, spec->metadata->name_mapping, arena, error));
    if (task->page_maps.size == 0 || !source->parquet.footer)
        return ICEPIN_OK;
    return page_maps_adopt(&source->parquet, task->page_maps, error);
}

Column spec_filter_column(const ScanSpec *spec, size_t number) {
    const FilterColumn *column = &spec->filter.columns[number];
    return (Column){column->field, spec->filter.schema, column->path};
}
