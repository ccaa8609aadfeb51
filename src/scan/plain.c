#include "scan/plain.h"

#include "storage/path.h"

/* Writers name the parts of lists and maps as they like. Iceberg's names are the ones that survive
 * the schema's JSON, so with them a partition has the same schema wherever it runs. */
static void name_parts(Field *field) {
    if (field->type.kind == TYPE_LIST)
        field->children->name = "element";
    if (field->type.kind == TYPE_MAP) {
        field->children->name = "entries";
        field->children->children[0].name = "key";
        field->children->children[1].name = "value";
    }
    for (size_t i = 0; i < field->child_count; i++)
        name_parts(&field->children[i]);
}

icepin_status plain_files_open(Io io, const char *path, Arena *arena, PlainFiles *out,
                               icepin_error *error) {
    ParquetFile file;
    const char *location;
    TRY(ARENA_NEW(arena, out->files, 1, error));
    TRY(arena_text(arena, path, &path, error));
    TRY(path_absolute(arena, path, &location, error));
    TRY(parquet_file_open(io, path, &file, error));
    out->count = 1;
    *out->files = (ContentFile){.format = CONTENT_PARQUET,
                                .path = path,
                                .location = location,
                                .size = (int64_t)file.input.size,
                                .record_count = (int64_t)file.footer->row_count};
    icepin_status status = field_copy(&file.footer->schema.root, arena, &out->schema, error);
    parquet_file_close(&file);
    if (status == ICEPIN_OK)
        name_parts(&out->schema);
    return status;
}

icepin_status plain_files_plan(const PlainFiles *files, const Filter *filter, Arena *arena,
                               FilePlan *out, icepin_error *error) {
    *out = (FilePlan){.count = files->count, .tally.files = files->count};
    TRY(ARENA_NEW(arena, out->tasks, files->count, error));
    for (size_t i = 0; i < files->count; i++)
        out->tasks[i] =
            (Task){.file = &files->files[i], .all_pass = filter->root.kind == FILTER_TRUE};
    return ICEPIN_OK;
}
