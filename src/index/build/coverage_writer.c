#include "iceberg/schema.h"
#include "index/build/part_files.h"
#include "index/coverage_format.h"
#include "scan/equality_deletes.h"

/* A lookup reads the page that holds its file's row. */
enum { PAGE_BYTES = 16 << 10, ROW_GROUP_BYTES = 8 << 20, FILES_PER_BATCH = 256 };

typedef struct PendingFile {
    size_t task;
    FileFacts found;
    Buffer page_maps; /* Holds them if the file was read here. */
} PendingFile;

typedef struct OldCoverage {
    Source source;
    Cursor page_maps;
    size_t next_row;
} OldCoverage;

typedef struct CoverageWriter {
    const PartFiles *files;
    OldCoverage *old;
    PendingFile *pending; /* Of one batch of files. */
    size_t pending_count;
    bool has_rows;
    Vector rows;
    Buffer scratch;
    IndexFile file;
} CoverageWriter;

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

icepin_status part_files_inspect(const PartFiles *files, size_t task, Buffer *page_maps,
                                 FileFacts *out, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = page_maps->allocator};
    SCOPED(source_close) Source source = {0};
    AdapterRules rules;
    TRY(context_check_cancelled(files->spec.io.context, error));
    TRY(task_open(&files->spec, &files->plan->tasks[task], &arena, &source, &rules, error));
    buffer_clear(page_maps);
    if (source.parquet.footer)
        TRY(page_maps_encode(&source.parquet, page_maps, error));
    *out = (FileFacts){{source_input(&source)->size}, source.is_mapped, buffer_slice(page_maps)};
    if (files->plan->tasks[task].file->is_borrowed)
        TRY(take_fingerprint(files, task, &source, &rules, &arena, &out->fingerprint, error));
    return ICEPIN_OK;
}

static icepin_status inspect_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const CoverageWriter *writer = state;
    const PartFiles *files = writer->files;
    PendingFile *pending = &writer->pending[item];
    if (part_files_origin(files, pending->task))
        return ICEPIN_OK;
    if (!files->facts)
        return part_files_inspect(files, pending->task, &pending->page_maps, &pending->found,
                                  error);
    pending->found = files->facts[pending->task];
    return ICEPIN_OK;
}

static icepin_status recall_facts(CoverageWriter *writer, PendingFile *pending,
                                  icepin_error *error) {
    const PartFiles *files = writer->files;
    Cover cover = files->covers[pending->task];
    const Coverage *coverage = files->old[cover.part].leaves.files->coverage;
    OldCoverage *old = &writer->old[cover.part];
    Column column = coverage_column(COVERAGE_PAGE_MAPS);
    RowRange row = {(size_t)cover.row, (size_t)cover.row + 1};
    const CoveredFile *covered = &coverage->files[cover.row];
    pending->found = (FileFacts){covered->found, covered->is_mapped};
    if (!covered->has_page_maps)
        return ICEPIN_OK;
    if (!old->source.format)
        TRY(coverage_open(coverage, files->spec.io, &old->source, error));
    if (old->next_row == 0 || row.start < old->next_row)
        TRY(cursor_start(&old->page_maps, &old->source, (Columns){&column, 1}, NULL, ACCESS_STREAM,
                         error));
    TRY(cursor_read(&old->page_maps, (RowRanges){&row, 1}, error));
    old->next_row = row.end;
    pending->found.page_maps = vector_slice(old->page_maps.batch.children, 0);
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

static icepin_status append_names(Vector *names, const Deletes *deletes, DeleteReach reach,
                                  Buffer *scratch, icepin_error *error) {
    DeleteList list = deletes->lists[reach];
    if (list.history && list.count > MOST_NAMED_EQUALITY_DELETES) {
        coverage_put_list_name(deletes, reach, list.count, scratch);
        return append_bytes(names->children, scratch, error);
    }
    for (size_t i = 0; i < list.count; i++)
        TRY(append_name(names, list.files[i], scratch, error));
    return ICEPIN_OK;
}

static icepin_status append_deletes(CoverageWriter *writer, size_t task, icepin_error *error) {
    const FilePlan *plan = writer->files->plan;
    RowRanges left_out = writer->files->left_out[task];
    Vector *own = &writer->rows.children[COVERAGE_DELETE_FILES],
           *all = &writer->rows.children[COVERAGE_EQUALITY_DELETES];
    for (DeleteReach reach = 0; left_out.count > 0 && reach < DELETE_REACH_COUNT; reach++)
        TRY(append_names(own, &plan->tasks[task].deletes, reach, &writer->scratch, error));
    for (size_t i = 0; !writer->has_rows && i < plan->tally.delete_files; i++)
        if (plan->deletes[i].content == CONTENT_EQUALITY_DELETES)
            TRY(append_name(all, &plan->deletes[i], &writer->scratch, error));
    TRY(vector_commit_list(own, error));
    TRY(vector_commit_list(all, error));
    coverage_put_rows(left_out, &writer->scratch);
    return append_bytes(&writer->rows.children[COVERAGE_DELETED_ROWS], &writer->scratch, error);
}

static icepin_status append_file(CoverageWriter *writer, PendingFile *pending,
                                 icepin_error *error) {
    const PartFiles *files = writer->files;
    const ContentFile *file = files->plan->tasks[pending->task].file;
    if (part_files_origin(files, pending->task))
        TRY(recall_facts(writer, pending, error));
    Value values[] = {
        [COVERAGE_NUMBER] = {.integer = files->numbers[pending->task]},
        [COVERAGE_PATH] = {.bytes = slice_of(file->path)},
        [COVERAGE_SIZE] = {.integer = file->size},
        [COVERAGE_RECORD_COUNT] = {.integer = file->record_count},
        [COVERAGE_SEQUENCE_NUMBER] = {.integer = file->sequence_number},
        [COVERAGE_DELETED_COUNT] = {.integer =
                                        (int64_t)row_ranges_size(files->left_out[pending->task])},
        [COVERAGE_IS_MAPPED] = {.integer = pending->found.is_mapped},
        [COVERAGE_HAS_PAGE_MAPS] = {.integer = pending->found.page_maps.size > 0},
        [COVERAGE_FOUND_SIZE] = {.integer = (int64_t)pending->found.fingerprint.size}};
    for (size_t i = 0; i < COUNT_OF(values); i++)
        TRY(vector_append_value(&writer->rows.children[i], values[i], 1, error));
    TRY(append_deletes(writer, pending->task, error));
    TRY(vector_append_value(&writer->rows.children[COVERAGE_PAGE_MAPS],
                            (Value){.bytes = pending->found.page_maps}, 1, error));
    fingerprint_put(pending->found.fingerprint, &writer->scratch);
    TRY(append_bytes(&writer->rows.children[COVERAGE_FINGERPRINT], &writer->scratch, error));
    writer->has_rows = true;
    return vector_commit(&writer->rows, NULL, 1, error);
}

static icepin_status write_batch(CoverageWriter *writer, size_t workers, icepin_error *error) {
    TRY(pool_for_each_among(&writer->files->spec.io.context->pool, workers, writer->pending_count,
                            inspect_file, writer, error));
    for (size_t i = 0; i < writer->pending_count; i++) {
        TRY(append_file(writer, &writer->pending[i], error));
        if (i + 1 < writer->pending_count && vector_bytes(&writer->rows) < ROW_GROUP_BYTES / 8)
            continue;
        TRY(parquet_writer_write(writer->file.writer, &writer->rows, error));
        vector_clear(&writer->rows);
    }
    writer->pending_count = 0;
    return ICEPIN_OK;
}

static icepin_status write_rows(CoverageWriter *writer, const IndexFolder *folder, size_t workers,
                                Arena *arena, icepin_error *error) {
    const PartFiles *files = writer->files;
    WriterColumn columns[COVERAGE_COLUMN_COUNT];
    for (size_t i = 0; i < COVERAGE_COLUMN_COUNT; i++)
        columns[i] = (WriterColumn){.encoding = WRITER_ENCODING_PLAIN, .no_page_bounds = true};
    WriterOptions options = {
        .page_bytes = PAGE_BYTES, .row_group_bytes = ROW_GROUP_BYTES, .columns = columns};
    TRY(ARENA_NEW(arena, writer->old, files->old_count, error));
    TRY(ARENA_NEW(arena, writer->pending, FILES_PER_BATCH, error));
    for (size_t i = 0; i < FILES_PER_BATCH; i++)
        writer->pending[i].page_maps.allocator = arena->allocator;
    TRY(vector_bind(&writer->rows, &coverage_schema, arena->allocator, error));
    TRY(index_file_start(&writer->file, folder, "coverage", &coverage_schema, &options, arena,
                         error));
    for (size_t task = 0; task < files->plan->count; task++) {
        if (part_files_include(files, task))
            writer->pending[writer->pending_count++].task = task;
        if (writer->pending_count == FILES_PER_BATCH)
            TRY(write_batch(writer, workers, error));
    }
    return write_batch(writer, workers, error);
}

static icepin_status finish(const ScanSpec *spec, IndexFile *file, WrittenFile *out,
                            icepin_error *error) {
    SCOPED(buffer_free) Buffer schema = {.allocator = &spec->io.context->allocator};
    SCOPED(buffer_free) Buffer key_names = schema;
    json_auto_t *json = NULL;
    coverage_put_key_names(spec->metadata->name_mapping,
                           (Columns){spec->columns.items, spec->columns.count - 1}, &key_names);
    TRY(schema_to_json(spec->schema, schema.allocator, &json, error));
    TRY(json_write(json, JSON_COMPACT, &schema, error));
    icepin_property properties[] = {{COVERAGE_VERSION_PROPERTY, COVERAGE_VERSION},
                                    {COVERAGE_SCHEMA_PROPERTY, buffer_text(&schema)},
                                    {COVERAGE_KEY_NAMES_PROPERTY, buffer_text(&key_names)}};
    TRY(buffer_status(&key_names, error));
    return index_file_finish(file, properties, COUNT_OF(properties), out, error);
}

icepin_status coverage_write(const PartFiles *files, const IndexFolder *folder, size_t workers,
                             Arena *arena, WrittenFile *out, icepin_error *error) {
    CoverageWriter writer = {.files = files, .scratch.allocator = arena->allocator};
    icepin_status status = write_rows(&writer, folder, workers, arena, error);
    if (status == ICEPIN_OK)
        status = finish(&files->spec, &writer.file, out, error);
    for (size_t i = 0; writer.old && i < files->old_count; i++) {
        cursor_free(&writer.old[i].page_maps);
        source_close(&writer.old[i].source);
    }
    for (size_t i = 0; writer.pending && i < FILES_PER_BATCH; i++)
        buffer_free(&writer.pending[i].page_maps);
    index_file_free(&writer.file);
    buffer_free(&writer.scratch);
    vector_free(&writer.rows);
    return status;
}
