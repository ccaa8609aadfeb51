#include "index/file_writer.h"

#include "base/hash.h"

icepin_status index_file_write(icepin_context *context, const char *folder, const IndexFile *file,
                               ParquetWriter *writer, Arena *arena, WrittenFile *out,
                               icepin_error *error) {
    char uuid[UUID_TEXT_SIZE];
    ParquetWriter *own = NULL;
    Output output = {0};
    icepin_status status;
    TRY_OR_DONE(uuid_generate(uuid, error));
    TRY_OR_DONE(
        arena_format(arena, &out->location, error, "%s/%s-%s.parquet", folder, file->kind, uuid));
    if (!writer) {
        TRY_OR_DONE(parquet_writer_open(&context->allocator, &own, error));
        writer = own;
    }
    TRY_OR_DONE(output_create(context, out->location, &output, error));
    TRY_OR_DONE(
        parquet_writer_start(writer, file->schema, &file->options, output_sink(&output), error));
    TRY_OR_DONE(parquet_writer_write(writer, file->rows, error));
    TRY_OR_DONE(
        parquet_writer_finish(writer, file->properties, file->property_count, &out->size, error));
    status = output_finish(&output, WRITE_REPLACE, error);
done:
    output_close(&output);
    if (own)
        parquet_writer_close(own);
    return error_before_commit(status, error);
}
