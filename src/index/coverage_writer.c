#include "iceberg/schema.h"
#include "index/coverage.h"
#include "index/coverage_format.h"

/* A lookup reads the page that holds its file's row. */
enum { PAGE_BYTES = 16 << 10 };

/* What only the file itself tells. */
typedef struct Survey {
    bool is_mapped;
    Buffer page_maps;
} Survey;

typedef struct Surveyor {
    const ScanSpec *spec;
    const Task *tasks;
    Survey *surveys;
} Surveyor;

static icepin_status survey_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Surveyor *surveyor = state;
    Survey *survey = &surveyor->surveys[item];
    Arena arena = {.allocator = &surveyor->spec->io.context->allocator};
    Source source = {0};
    AdapterRules rules;
    icepin_status status;
    survey->page_maps.allocator = arena.allocator;
    TRY_OR_DONE(context_check_cancelled(surveyor->spec->io.context, error));
    TRY_OR_DONE(task_open(surveyor->spec, &surveyor->tasks[item], &arena, &source, &rules, error));
    survey->is_mapped = source.is_mapped;
    if (source.parquet.footer)
        status = page_maps_encode(&source.parquet, &survey->page_maps, error);
done:
    source_close(&source);
    arena_free(&arena);
    return status;
}

static icepin_status append_bytes(Vector *vector, const Buffer *bytes, icepin_error *error) {
    TRY(buffer_status(bytes, error));
    return vector_append_value(vector, (Value){.bytes = buffer_slice(bytes)}, 1, error);
}

static icepin_status append_deletes(Vector *columns, const Task *task, RowRanges left_out,
                                    Buffer *scratch, icepin_error *error) {
    for (DeleteReach reach = 0; left_out.count > 0 && reach < DELETE_REACH_COUNT; reach++) {
        for (size_t i = 0; i < task->deletes.lists[reach].count; i++) {
            buffer_clear(scratch);
            coverage_put_delete_name(task->deletes.lists[reach].files[i], scratch);
            TRY(append_bytes(columns[COVERAGE_DELETE_FILES].children, scratch, error));
        }
    }
    TRY(vector_commit_list(&columns[COVERAGE_DELETE_FILES], error));
    buffer_clear(scratch);
    for (size_t i = 0; i < left_out.count; i++) {
        buffer_put_varint(scratch, left_out.ranges[i].start - (i ? left_out.ranges[i - 1].end : 0));
        buffer_put_varint(scratch, left_out.ranges[i].end - left_out.ranges[i].start);
    }
    return append_bytes(&columns[COVERAGE_DELETED_ROWS], scratch, error);
}

static icepin_status append_file(Vector *rows, const Task *task, RowRanges left_out,
                                 const Survey *survey, Buffer *scratch, icepin_error *error) {
    const ContentFile *file = task->file;
    Value values[] = {[COVERAGE_NUMBER] = {.integer = (int64_t)rows->length},
                      [COVERAGE_PATH] = {.bytes = slice_of(file->path)},
                      [COVERAGE_SIZE] = {.integer = file->size},
                      [COVERAGE_RECORD_COUNT] = {.integer = file->record_count},
                      [COVERAGE_SEQUENCE_NUMBER] = {.integer = file->sequence_number},
                      [COVERAGE_DELETED_COUNT] = {.integer = (int64_t)row_ranges_size(left_out)},
                      [COVERAGE_IS_MAPPED] = {.integer = survey->is_mapped},
                      [COVERAGE_HAS_PAGE_MAPS] = {.integer = survey->page_maps.size > 0}};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        TRY(vector_append_value(&rows->children[i], values[i], 1, error));
    TRY(append_deletes(rows->children, task, left_out, scratch, error));
    TRY(append_bytes(&rows->children[COVERAGE_PAGE_MAPS], &survey->page_maps, error));
    return vector_commit(rows, NULL, 1, error);
}

static icepin_status write_rows(const ScanSpec *spec, const Vector *rows, const char *folder,
                                Arena *arena, const char **location, icepin_error *error) {
    Buffer schema = {.allocator = arena->allocator}, key_names = schema;
    json_t *json = NULL;
    WrittenFile written;
    icepin_status status;
    coverage_put_key_names(spec->metadata->name_mapping,
                           (Columns){spec->columns.items, spec->columns.count - 1}, &key_names);
    TRY_OR_DONE(buffer_status(&key_names, error));
    TRY_OR_DONE(schema_to_json(spec->schema, arena->allocator, &json, error));
    TRY_OR_DONE(json_write(json, JSON_COMPACT, &schema, error));
    icepin_property properties[] = {{COVERAGE_VERSION_PROPERTY, COVERAGE_VERSION},
                                    {COVERAGE_SCHEMA_PROPERTY, buffer_text(&schema)},
                                    {COVERAGE_KEY_NAMES_PROPERTY, buffer_text(&key_names)}};
    WriterColumn columns[COVERAGE_COLUMN_COUNT];
    for (size_t i = 0; i < COVERAGE_COLUMN_COUNT; i++)
        columns[i] = (WriterColumn){.encoding = WRITER_ENCODING_PLAIN, .no_page_bounds = true};
    IndexFile file = {"coverage", &coverage_schema,
                      rows,       {.page_bytes = PAGE_BYTES, .columns = columns},
                      properties, COUNT_OF(properties)};
    TRY_OR_DONE(index_file_write(spec->io.context, folder, &file, NULL, arena, &written, error));
    *location = written.location;
done:
    json_decref(json);
    buffer_free(&schema);
    buffer_free(&key_names);
    return status;
}

icepin_status coverage_write(const ScanSpec *spec, const Task *tasks, const RowRanges *left_out,
                             size_t task_count, const char *folder, Arena *arena,
                             const char **location, icepin_error *error) {
    Surveyor surveyor = {.spec = spec, .tasks = tasks};
    TRY(ARENA_NEW(arena, surveyor.surveys, task_count, error));
    Buffer scratch = {.allocator = arena->allocator};
    Vector rows = {0};
    icepin_status status;
    TRY_OR_DONE(pool_for_each(&spec->io.context->pool, task_count, survey_file, &surveyor, error));
    TRY_OR_DONE(vector_bind(&rows, &coverage_schema, arena->allocator, error));
    for (size_t i = 0; i < task_count; i++)
        TRY_OR_DONE(
            append_file(&rows, &tasks[i], left_out[i], &surveyor.surveys[i], &scratch, error));
    status = write_rows(spec, &rows, folder, arena, location, error);
done:
    for (size_t i = 0; i < task_count; i++)
        buffer_free(&surveyor.surveys[i].page_maps);
    buffer_free(&scratch);
    vector_free(&rows);
    return status;
}
