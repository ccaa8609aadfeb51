#include "iceberg/schema.h"
#include "index/build/part_files.h"
#include "index/coverage_format.h"
#include "scan/equality_deletes.h"

/* A lookup reads the page that holds its file's row. */
enum { PAGE_BYTES = 16 << 10, ROW_GROUP_BYTES = 8 << 20, FILES_PER_BATCH = 256 };

typedef struct Survey {
    size_t task;
    FileSurvey found;
    Buffer page_maps; /* Holds them if the file was read here. */
} Survey;

typedef struct OldCoverage {
    Source source;
    Cursor page_maps;
    size_t next_row;
} OldCoverage;

typedef struct Coverer {
    const PartFiles *files;
    OldCoverage *old;
    Survey *surveys; /* Of one batch of files. */
    size_t survey_count;
    bool has_rows;
    Vector rows;
    Buffer scratch;
    IndexFile file;
} Coverer;

/* Which rows an equality delete has left out may depend on any column. */
static icepin_status take_fingerprint(const PartFiles *files, size_t task, const Source *source,
                                      const AdapterRules *rules, Arena *arena, Fingerprint *out,
                                      icepin_error *error) {
    Adapter adapter;
    if (task_has_equality_deletes(&files->plan->tasks[task]))
        return fingerprint_take(source, fingerprint_columns(source, &source->schema), out, error);
    TRY(adapter_plan(&source->schema, files->spec.columns, rules, arena, &adapter, error));
    return fingerprint_take(source, fingerprint_columns(source, &adapter.projection), out, error);
}

icepin_status part_files_survey(const PartFiles *files, size_t task, Buffer *page_maps,
                                FileSurvey *out, icepin_error *error) {
    Arena arena = {.allocator = page_maps->allocator};
    Source source = {0};
    AdapterRules rules;
    icepin_status status;
    TRY_OR_DONE(context_check_cancelled(files->spec.io.context, error));
    TRY_OR_DONE(task_open(&files->spec, &files->plan->tasks[task], &arena, &source, &rules, error));
    buffer_clear(page_maps);
    if (source.parquet.footer)
        TRY_OR_DONE(page_maps_encode(&source.parquet, page_maps, error));
    *out = (FileSurvey){{source_input(&source)->size}, source.is_mapped, buffer_slice(page_maps)};
    if (files->plan->tasks[task].file->is_borrowed)
        status = take_fingerprint(files, task, &source, &rules, &arena, &out->fingerprint, error);
done:
    source_close(&source);
    arena_free(&arena);
    return status;
}

static icepin_status survey_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Coverer *coverer = state;
    const PartFiles *files = coverer->files;
    Survey *survey = &coverer->surveys[item];
    if (part_files_origin(files, survey->task))
        return ICEPIN_OK;
    if (!files->surveys)
        return part_files_survey(files, survey->task, &survey->page_maps, &survey->found, error);
    survey->found = files->surveys[survey->task];
    return ICEPIN_OK;
}

static icepin_status recall_survey(Coverer *coverer, Survey *survey, icepin_error *error) {
    const PartFiles *files = coverer->files;
    Cover cover = files->covers[survey->task];
    const Coverage *coverage = files->old[cover.part].leaves.files->coverage;
    OldCoverage *old = &coverer->old[cover.part];
    Column column = coverage_column(COVERAGE_PAGE_MAPS);
    RowRange row = {(size_t)cover.row, (size_t)cover.row + 1};
    const CoveredFile *covered = &coverage->files[cover.row];
    survey->found = (FileSurvey){covered->found, covered->is_mapped};
    if (!covered->has_page_maps)
        return ICEPIN_OK;
    if (!old->source.format)
        TRY(coverage_open(coverage, files->spec.io, &old->source, error));
    if (old->next_row == 0 || row.start < old->next_row)
        TRY(cursor_start(&old->page_maps, &old->source, (Columns){&column, 1}, NULL, ACCESS_STREAM,
                         error));
    TRY(cursor_read(&old->page_maps, (RowRanges){&row, 1}, error));
    old->next_row = row.end;
    survey->found.page_maps = vector_slice(old->page_maps.batch.children, 0);
    return ICEPIN_OK;
}

static icepin_status append_bytes(Vector *vector, Buffer *bytes, icepin_error *error) {
    TRY(buffer_status(bytes, error));
    TRY(vector_append_value(vector, (Value){.bytes = buffer_slice(bytes)}, 1, error));
    buffer_clear(bytes);
    return ICEPIN_OK;
}

static icepin_status append_name(Vector *list, const ContentFile *deletes, Buffer *scratch,
                                 icepin_error *error) {
    coverage_put_delete_name(deletes, scratch);
    return append_bytes(list->children, scratch, error);
}

static icepin_status append_deletes(Coverer *coverer, size_t task, icepin_error *error) {
    const FilePlan *plan = coverer->files->plan;
    const DeleteList *lists = plan->tasks[task].deletes.lists;
    RowRanges left_out = coverer->files->left_out[task];
    Vector *own = &coverer->rows.children[COVERAGE_DELETE_FILES],
           *all = &coverer->rows.children[COVERAGE_EQUALITY_DELETES];
    for (DeleteReach reach = 0; left_out.count > 0 && reach < DELETE_REACH_COUNT; reach++)
        for (size_t i = 0; i < lists[reach].count; i++)
            TRY(append_name(own, lists[reach].files[i], &coverer->scratch, error));
    for (size_t i = 0; !coverer->has_rows && i < plan->tally.delete_files; i++)
        if (plan->deletes[i].content == CONTENT_EQUALITY_DELETES)
            TRY(append_name(all, &plan->deletes[i], &coverer->scratch, error));
    TRY(vector_commit_list(own, error));
    TRY(vector_commit_list(all, error));
    coverage_put_rows(left_out, &coverer->scratch);
    return append_bytes(&coverer->rows.children[COVERAGE_DELETED_ROWS], &coverer->scratch, error);
}

static icepin_status append_file(Coverer *coverer, Survey *survey, icepin_error *error) {
    const PartFiles *files = coverer->files;
    const ContentFile *file = files->plan->tasks[survey->task].file;
    if (part_files_origin(files, survey->task))
        TRY(recall_survey(coverer, survey, error));
    Value values[] = {[COVERAGE_NUMBER] = {.integer = files->numbers[survey->task]},
                      [COVERAGE_PATH] = {.bytes = slice_of(file->path)},
                      [COVERAGE_SIZE] = {.integer = file->size},
                      [COVERAGE_RECORD_COUNT] = {.integer = file->record_count},
                      [COVERAGE_SEQUENCE_NUMBER] = {.integer = file->sequence_number},
                      [COVERAGE_DELETED_COUNT] = {.integer = (int64_t)row_ranges_size(
                                                      files->left_out[survey->task])},
                      [COVERAGE_IS_MAPPED] = {.integer = survey->found.is_mapped},
                      [COVERAGE_HAS_PAGE_MAPS] = {.integer = survey->found.page_maps.size > 0},
                      [COVERAGE_FOUND_SIZE] = {.integer = (int64_t)survey->found.fingerprint.size}};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        TRY(vector_append_value(&coverer->rows.children[i], values[i], 1, error));
    TRY(append_deletes(coverer, survey->task, error));
    TRY(vector_append_value(&coverer->rows.children[COVERAGE_PAGE_MAPS],
                            (Value){.bytes = survey->found.page_maps}, 1, error));
    fingerprint_put(survey->found.fingerprint, &coverer->scratch);
    TRY(append_bytes(&coverer->rows.children[COVERAGE_FINGERPRINT], &coverer->scratch, error));
    coverer->has_rows = true;
    return vector_commit(&coverer->rows, NULL, 1, error);
}

static icepin_status write_batch(Coverer *coverer, size_t workers, icepin_error *error) {
    TRY(pool_for_each_among(&coverer->files->spec.io.context->pool, workers, coverer->survey_count,
                            survey_file, coverer, error));
    for (size_t i = 0; i < coverer->survey_count; i++) {
        TRY(append_file(coverer, &coverer->surveys[i], error));
        if (i + 1 < coverer->survey_count && vector_bytes(&coverer->rows) < ROW_GROUP_BYTES / 8)
            continue;
        TRY(parquet_writer_write(coverer->file.writer, &coverer->rows, error));
        vector_clear(&coverer->rows);
    }
    coverer->survey_count = 0;
    return ICEPIN_OK;
}

static icepin_status write_rows(Coverer *coverer, const IndexFolder *folder, size_t workers,
                                Arena *arena, icepin_error *error) {
    const PartFiles *files = coverer->files;
    WriterColumn columns[COVERAGE_COLUMN_COUNT];
    for (size_t i = 0; i < COVERAGE_COLUMN_COUNT; i++)
        columns[i] = (WriterColumn){.encoding = WRITER_ENCODING_PLAIN, .no_page_bounds = true};
    WriterOptions options = {
        .page_bytes = PAGE_BYTES, .row_group_bytes = ROW_GROUP_BYTES, .columns = columns};
    TRY(ARENA_NEW(arena, coverer->old, files->old_count, error));
    TRY(ARENA_NEW(arena, coverer->surveys, FILES_PER_BATCH, error));
    for (size_t i = 0; i < FILES_PER_BATCH; i++)
        coverer->surveys[i].page_maps.allocator = arena->allocator;
    TRY(vector_bind(&coverer->rows, &coverage_schema, arena->allocator, error));
    TRY(index_file_start(&coverer->file, folder, "coverage", &coverage_schema, &options, arena,
                         error));
    for (size_t task = 0; task < files->plan->count; task++) {
        if (part_files_include(files, task))
            coverer->surveys[coverer->survey_count++].task = task;
        if (coverer->survey_count == FILES_PER_BATCH)
            TRY(write_batch(coverer, workers, error));
    }
    return write_batch(coverer, workers, error);
}

static icepin_status finish(const ScanSpec *spec, IndexFile *file, WrittenFile *out,
                            icepin_error *error) {
    Buffer schema = {.allocator = &spec->io.context->allocator}, key_names = schema;
    json_t *json = NULL;
    icepin_status status;
    coverage_put_key_names(spec->metadata->name_mapping,
                           (Columns){spec->columns.items, spec->columns.count - 1}, &key_names);
    TRY_OR_DONE(schema_to_json(spec->schema, schema.allocator, &json, error));
    TRY_OR_DONE(json_write(json, JSON_COMPACT, &schema, error));
    icepin_property properties[] = {{COVERAGE_VERSION_PROPERTY, COVERAGE_VERSION},
                                    {COVERAGE_SCHEMA_PROPERTY, buffer_text(&schema)},
                                    {COVERAGE_KEY_NAMES_PROPERTY, buffer_text(&key_names)}};
    TRY_OR_DONE(buffer_status(&key_names, error));
    status = index_file_finish(file, properties, COUNT_OF(properties), out, error);
done:
    json_decref(json);
    buffer_free(&schema);
    buffer_free(&key_names);
    return status;
}

icepin_status coverage_write(const PartFiles *files, const IndexFolder *folder, size_t workers,
                             Arena *arena, WrittenFile *out, icepin_error *error) {
    Coverer coverer = {.files = files, .scratch.allocator = arena->allocator};
    icepin_status status = write_rows(&coverer, folder, workers, arena, error);
    if (status == ICEPIN_OK)
        status = finish(&files->spec, &coverer.file, out, error);
    for (size_t i = 0; coverer.old && i < files->old_count; i++) {
        cursor_free(&coverer.old[i].page_maps);
        source_close(&coverer.old[i].source);
    }
    for (size_t i = 0; coverer.surveys && i < FILES_PER_BATCH; i++)
        buffer_free(&coverer.surveys[i].page_maps);
    index_file_free(&coverer.file);
    buffer_free(&coverer.scratch);
    vector_free(&coverer.rows);
    return status;
}
