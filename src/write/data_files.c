#include "write/data_files.h"

#include "iceberg/write_rules.h"

enum { FEWEST_ROWS_IN_STEP = 100 };
/* PyArrow's default. On the benchmarks' rows it takes half the time of level 3, for the same size.
 */
enum { DATA_ZSTD_LEVEL = 1 };

/* Whether a property, whose key is the prefix and then a column's name, is false for the field or
 * for any in it. Writers differ on the names inside lists and maps. */
static bool forbids_for(const TableMetadata *metadata, const char *prefix, const Field *field) {
    size_t skipped = strlen(prefix), length = strlen(field->name);
    for (size_t i = 0; i < metadata->property_count; i++) {
        const char *key = metadata->properties[i].key;
        if (strncmp(key, prefix, skipped) == 0 &&
            strncmp(key + skipped, field->name, length) == 0 &&
            (!key[skipped + length] || key[skipped + length] == '.') &&
            write_rules_forbid(metadata, key))
            return true;
    }
    return false;
}

static icepin_status read_columns(DataFiles *files, const TableMetadata *metadata,
                                  icepin_error *error) {
    WriterColumn *columns, usual = writer_column_in(write_rules_codec(metadata, WRITTEN_DATA));
    TRY(ARENA_NEW(&files->arena, columns, files->stored.child_count, error));
    for (size_t i = 0; i < files->stored.child_count; i++) {
        const Field *field = &files->stored.children[i];
        columns[i] = usual;
        columns[i].zstd.level = DATA_ZSTD_LEVEL;
        columns[i].no_statistics =
            forbids_for(metadata, "write.parquet.stats-enabled.column.", field);
        if (forbids_for(metadata, "write.parquet.dict-encoding-enabled.column.", field))
            columns[i].encoding = WRITER_ENCODING_PLAIN;
    }
    files->options.columns = columns;
    return ICEPIN_OK;
}

icepin_status data_files_target_size(const TableMetadata *metadata, size_t *out,
                                     icepin_error *error) {
    *out = 512 << 20;
    return write_rules_read_size(metadata, "write.target-file-size-bytes", out, error);
}

static icepin_status read_settings(DataFiles *files, const TableMetadata *metadata,
                                   icepin_error *error) {
    WriterOptions *options = &files->options;
    TRY(data_files_target_size(metadata, &files->target_size, error));
    TRY(write_rules_read_size(metadata, "write.parquet.row-group-size-bytes",
                              &options->row_group_bytes, error));
    TRY(write_rules_read_size(metadata, "write.parquet.row-group-limit", &options->row_group_rows,
                              error));
    TRY(write_rules_read_size(metadata, "write.parquet.page-size-bytes", &options->page_bytes,
                              error));
    TRY(write_rules_read_size(metadata, "write.parquet.page-row-limit", &options->page_rows,
                              error));
    options->for_lookups = !options->page_bytes && !options->page_rows;
    options->pool = &files->context->pool;
    files->hides_partitions =
        write_rules_forbid(metadata, "write.object-storage.partitioned-paths");
    return read_columns(files, metadata, error);
}

/* Parquet cannot leave out the parts of a list or a map, nor all the fields of a struct. */
static bool may_omit_from(const Field *field) {
    bool is_entries = field->id == FIELD_ID_NONE && *field->name;
    for (size_t i = 0; field->type.kind == TYPE_STRUCT && !is_entries && i < field->child_count;
         i++)
        if (field->children[i].type.kind != TYPE_UNKNOWN)
            return true;
    return false;
}

static icepin_status omit_unknown(const Field *field, Arena *arena, Field *out,
                                  icepin_error *error) {
    bool may_omit = may_omit_from(field);
    *out = *field;
    out->child_count = 0;
    TRY(ARENA_NEW(arena, out->children, field->child_count, error));
    for (size_t i = 0; i < field->child_count; i++)
        if (!may_omit || field->children[i].type.kind != TYPE_UNKNOWN)
            TRY(omit_unknown(&field->children[i], arena, &out->children[out->child_count++],
                             error));
    return ICEPIN_OK;
}

/* A vector of `stored` that borrows the buffers of one of the whole schema. */
static icepin_status view_stored(const Field *stored, const Vector *whole, Arena *arena,
                                 Vector *out, icepin_error *error) {
    *out = *whole;
    out->field = stored;
    if (stored->child_count > 0)
        TRY(ARENA_NEW(arena, out->children, stored->child_count, error));
    for (size_t i = 0, from = 0; i < stored->child_count; i++, from++) {
        while (whole->field->children[from].id != stored->children[i].id)
            from++;
        TRY(view_stored(&stored->children[i], &whole->children[from], arena, &out->children[i],
                        error));
    }
    return ICEPIN_OK;
}

icepin_status data_files_init(DataFiles *files, icepin_context *context, const LoadedTable *table,
                              const Field *schema, icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    int32_t spec_id;
    *files = (DataFiles){.context = context,
                         .prefix = "",
                         .mutex = PTHREAD_MUTEX_INITIALIZER,
                         .arena.allocator = allocator,
                         .paths.allocator = allocator,
                         .finished.allocator = allocator};
    TRY(write_rules_check_files(&table->metadata, WRITTEN_DATA, error));
    TRY(json_need_int32(table->json, "default-spec-id", &spec_id, error));
    files->spec = metadata_spec(&table->metadata, spec_id);
    if (!files->spec)
        return FAIL(error, ICEPIN_CORRUPT, "the table lacks its default partition spec %d",
                    spec_id);
    TRY(omit_unknown(schema, &files->arena, &files->stored, error));
    TRY(read_settings(files, &table->metadata, error));
    TRY(metadata_write_folder(table->json, "data", &files->arena, &files->folder, error));
    TRY(metrics_plan(&table->metadata, &files->arena, &files->metrics, error));
    return uuid_generate(files->uuid, error);
}

void data_files_track(DataFiles *files, RowTracker tracker) {
    files->tracker = tracker;
    files->stored.child_count--;
}

void data_files_discard(DataFiles *files) {
    for (size_t i = 0; i < BUFFER_COUNT(&files->paths, const char *); i++)
        storage_discard(files->context, BUFFER_ITEMS(&files->paths, const char *)[i]);
    buffer_clear(&files->paths);
    buffer_clear(&files->finished);
}

void data_files_free(DataFiles *files) {
    buffer_free(&files->paths);
    buffer_free(&files->finished);
    arena_free(&files->arena);
}

static icepin_status name_file(DataFiles *files, DataFile *file, icepin_error *error) {
    file->number = BUFFER_COUNT(&files->paths, const char *);
    file->row_count = 0;
    TRY(arena_format(&files->arena, &file->path, error, "%s/%s%s%s-%05zu.parquet", files->folder,
                     files->hides_partitions ? "" : file->partition.folder, files->prefix,
                     files->uuid, file->number));
    return buffer_append(&files->paths, (const void *)&file->path, sizeof file->path, error);
}

static icepin_status start_file(DataFiles *files, DataFile *file, icepin_error *error) {
    pthread_mutex_lock(&files->mutex);
    icepin_status status = name_file(files, file, error);
    pthread_mutex_unlock(&files->mutex);
    TRY(status);
    if (!file->writer)
        TRY(parquet_writer_open(&files->context->allocator, &file->writer, error));
    TRY(output_create(files->context, file->path, WRITE_REPLACE, &file->output, error));
    return parquet_writer_start(file->writer, &files->stored, &files->options,
                                output_sink(&file->output), error);
}

static icepin_status record(DataFiles *files, const DataFile *file, icepin_error *error) {
    NewFile described = {.path = file->path,
                         .spec_id = files->spec->id,
                         .partition = file->partition.values,
                         .sort_order_id = files->sort_order_id};
    SCOPED(parquet_file_close) ParquetFile parquet = {0};
    TRY(parquet_file_open((Io){files->context, NULL, true}, file->path, &parquet, error));
    LOCK_SCOPE(&files->mutex);
    TRY(metrics_measure(&files->metrics, &parquet, &parquet.footer->schema.root, &files->arena,
                        &described, error));
    return buffer_append(&files->finished, &described, sizeof described, error);
}

static icepin_status end_file(DataFiles *files, DataFile *file, icepin_error *error) {
    TRY(parquet_writer_finish(file->writer, &files->note, files->note.key != NULL, NULL, error));
    TRY(output_finish(&file->output, error));
    TRY(record(files, file, error));
    file->path = NULL;
    return ICEPIN_OK;
}

/* Pages that are still being filled count at their size before compression. Files would end far
 * below a small target if that were believed, and a compaction would pack them again and again. */
static icepin_status end_if_full(DataFiles *files, DataFile *file, icepin_error *error) {
    if (parquet_writer_size(file->writer) < files->target_size)
        return ICEPIN_OK;
    TRY(parquet_writer_rest(file->writer, error));
    return parquet_writer_size(file->writer) >= data_files_full_size(files->target_size)
               ? end_file(files, file, error)
               : ICEPIN_OK;
}

static icepin_status track(DataFiles *files, const DataFile *file, const uint64_t *origins,
                           size_t count, icepin_error *error) {
    LOCK_SCOPE(&files->mutex);
    return files->tracker.note(files->tracker.state, file->number, file->row_count, origins, count,
                               error);
}

static icepin_status write_stored(DataFiles *files, DataFile *file, const Vector *batch,
                                  const uint64_t *origins, icepin_error *error) {
    size_t row_bytes = vector_bytes(batch) / batch->length + 1;
    for (size_t done = 0; done < batch->length;) {
        if (!file->path)
            TRY(start_file(files, file, error));
        uint64_t room =
            files->target_size - MIN(parquet_writer_size(file->writer), files->target_size);
        size_t count = MIN(batch->length - done, MAX(room / row_bytes, FEWEST_ROWS_IN_STEP));
        TRY(parquet_writer_write_range(file->writer, batch, done, count, error));
        if (origins)
            TRY(track(files, file, origins + done, count, error));
        done += count;
        file->row_count += count;
        TRY(end_if_full(files, file, error));
    }
    return ICEPIN_OK;
}

icepin_status data_file_write(DataFiles *files, DataFile *file, const Vector *batch,
                              icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = &files->context->allocator};
    const Vector *last = &batch->children[batch->field->child_count - 1];
    Vector stored;
    icepin_status status = view_stored(&files->stored, batch, &arena, &stored, error);
    if (status == ICEPIN_OK && batch->length > 0)
        status =
            write_stored(files, file, &stored,
                         files->tracker.note ? BUFFER_ITEMS(&last->values, uint64_t) : NULL, error);
    return error_before_commit(status, error);
}

icepin_status data_file_finish(DataFiles *files, DataFile *file, icepin_error *error) {
    icepin_status status = file->path ? end_file(files, file, error) : ICEPIN_OK;
    data_file_close(file);
    return error_before_commit(status, error);
}

void data_file_close(DataFile *file) {
    parquet_writer_close(file->writer);
    output_close(&file->output);
    *file = (DataFile){.partition = file->partition};
}
