#include "erase/positions.h"

#include "iceberg/deletion_vector.h"
#include "iceberg/write_rules.h"
#include "parquet/writer.h"
#include "scan/position_deletes.h"

typedef struct Copier {
    Source source;
    ParquetWriter *writer;
    Output output;
} Copier;

static void copier_close(Copier *copier) {
    output_close(&copier->output);
    parquet_writer_close(copier->writer);
    source_close(&copier->source);
}

static icepin_status write_batch(void *writer, const Vector *batch, uint64_t first_row,
                                 icepin_error *error) {
    (void)first_row;
    return parquet_writer_write(writer, batch, error);
}

static icepin_status copy(icepin_context *context, const TableMetadata *metadata,
                          const ContentFile *from, NewFile *to, Arena *arena, icepin_error *error) {
    SCOPED(copier_close) Copier copier = {0};
    WriterColumn column = writer_column_in(write_rules_codec(metadata, WRITTEN_POSITIONS));
    WriterOptions options = {.columns = (WriterColumn[]){column, column}};
    Columns columns;
    uint64_t size;
    TRY(columns_named(&position_delete_schema, NULL, 0, arena, &columns, error));
    TRY(source_open_deletes(&copier.source, (Io){context}, from, NULL, arena, error));
    TRY(parquet_writer_open(&context->allocator, &copier.writer, error));
    TRY(output_create(context, to->path, WRITE_REPLACE, &copier.output, error));
    TRY(parquet_writer_start(copier.writer, &position_delete_schema, &options,
                             output_sink(&copier.output), error));
    TRY(source_read_all(&copier.source, columns, write_batch, copier.writer, error));
    TRY(parquet_writer_finish(copier.writer, NULL, 0, &size, error));
    to->size = (int64_t)size;
    return output_finish(&copier.output, error);
}

static icepin_status name_copy(const LoadedTable *table, const char *extension, Arena *arena,
                               const char **out, icepin_error *error) {
    char uuid[UUID_TEXT_SIZE];
    TRY(uuid_generate(uuid, error));
    TRY(metadata_write_folder(table->json, "data", arena, out, error));
    return arena_format(arena, out, error, "%s/%s-deletes.%s", *out, uuid, extension);
}

static icepin_status add_copy(const ContentFile *file, ContentFormat format, const char *path,
                              Buffer *added, icepin_error *error) {
    NewFile made = {.content = CONTENT_POSITION_DELETES,
                    .format = format,
                    .path = path,
                    .record_count = file->record_count,
                    .sequence_number = file->sequence_number,
                    .spec_id = file->spec->id,
                    .partition = file->partition,
                    .referenced_data_file = file->referenced_data_file};
    return buffer_append(added, &made, sizeof made, error);
}

static NewFile *last_added(const Buffer *added, size_t count) {
    return BUFFER_ITEMS(added, NewFile) + BUFFER_COUNT(added, NewFile) - count;
}

icepin_status positions_copy(icepin_context *context, const LoadedTable *table,
                             const ContentFile *file, Arena *arena, Buffer *added,
                             icepin_error *error) {
    const char *path;
    TRY(write_rules_check_files(&table->metadata, WRITTEN_POSITIONS, error));
    TRY(name_copy(table, "parquet", arena, &path, error));
    TRY(add_copy(file, CONTENT_PARQUET, path, added, error));
    return copy(context, &table->metadata, file, last_added(added, 1), arena, error);
}

static icepin_status read_blob(icepin_context *context, const ContentFile *vector, Arena *arena,
                               Slice *out, icepin_error *error) {
    SCOPED(input_close) Input input = {0};
    SCOPED(buffer_free) Buffer blob = {.allocator = arena->allocator};
    TRY(input_open((Io){context}, vector->location, &input, error));
    TRY(input_read(&input, (uint64_t)vector->content_offset, (uint64_t)vector->content_size, &blob,
                   error));
    return BUFFER_KEEP(&blob, arena, out->data, out->size, error);
}

icepin_status positions_copy_vectors(icepin_context *context, const LoadedTable *table,
                                     const ContentFile *vectors, size_t count, Arena *arena,
                                     Buffer *added, icepin_error *error) {
    SCOPED(buffer_free) Buffer puffin = {.allocator = arena->allocator};
    const char *path;
    Slice *blobs;
    TRY(write_rules_check_files(&table->metadata, WRITTEN_VECTORS, error));
    TRY(name_copy(table, "puffin", arena, &path, error));
    TRY(ARENA_NEW(arena, blobs, count, error));
    for (size_t i = 0; i < count; i++) {
        TRY(read_blob(context, &vectors[i], arena, &blobs[i], error));
        TRY(add_copy(&vectors[i], CONTENT_PUFFIN, path, added, error));
    }
    TRY(deletion_vectors_pack(last_added(added, count), blobs, count, &puffin, error));
    return storage_write_file(context, path, buffer_slice(&puffin), WRITE_REPLACE, error);
}
