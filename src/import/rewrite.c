#include "import/file.h"

#include "import/history.h"
#include "write/conform.h"

enum { BATCH_ROWS = 1 << 16 };

typedef struct Rewrite {
    const ImportTarget *target;
    Arena arena;
    Source source;
    Gaps gaps;
    Cursor cursor;
    Conformer conformer;
} Rewrite;

static icepin_status start(Rewrite *rewrite, const ImportFile *file, icepin_error *error) {
    const ImportTarget *target = rewrite->target;
    Source *source = &rewrite->source;
    Arena *arena = &rewrite->arena;
    Columns columns;
    TRY(source_open(source, (Io){target->writer->files.context, NULL, true}, file->path,
                    CONTENT_PARQUET, error));
    TRY(field_copy(&source->parquet.footer->schema.root, arena, &source->schema, error));
    conform_adopt_zones(&source->schema, &source->schema, target->schema, arena);
    rewrite->gaps.only_path = file->plain->content.path;
    TRY(columns_named(&source->schema, NULL, 0, arena, &columns, error));
    TRY(cursor_start(&rewrite->cursor, source, columns, &(AdapterRules){.by_name = true},
                     ACCESS_STREAM, error));
    return conformer_init(
        &rewrite->conformer, &rewrite->cursor.schema,
        (ConformRules){target->schema, target->schema_json, .gaps = &rewrite->gaps},
        arena->allocator, error);
}

static icepin_status copy_rows(Rewrite *rewrite, icepin_error *error) {
    DataWriter *writer = rewrite->target->writer;
    Vector *batch = &rewrite->cursor.batch;
    uint64_t count = rewrite->source.parquet.footer->row_count;
    for (RowRange rows = {0}; rows.end < count;) {
        rows = (RowRange){rows.end, MIN(rows.end + BATCH_ROWS, count)};
        TRY(cursor_read_some(&rewrite->cursor, &rows, CURSOR_BATCH_BYTES, error));
        TRY(conformer_apply(&rewrite->conformer, batch, error));
        TRY(data_writer_write(writer, &rewrite->conformer.rows, error));
    }
    return data_writer_flush(writer, error);
}

icepin_status import_file_rewrite(const ImportTarget *target, const ImportFile *file,
                                  icepin_error *error) {
    DataFiles *files = &target->writer->files;
    Rewrite rewrite = {target, {.allocator = &files->context->allocator}};
    icepin_status status;
    ImportStamp stamp;
    TRY_OR_DONE(import_stamp_of(files->context, file->path, &stamp, error));
    TRY_OR_DONE(import_copy_prefix(files->context, file->path, stamp, &rewrite.arena,
                                   &files->prefix, error));
    files->note = (icepin_property){IMPORT_ORIGINAL_PROPERTY, file->path};
    TRY_OR_DONE(start(&rewrite, file, error));
    status = copy_rows(&rewrite, error);
done:
    files->prefix = "";
    files->note = (icepin_property){0};
    conformer_free(&rewrite.conformer);
    cursor_free(&rewrite.cursor);
    source_close(&rewrite.source);
    arena_free(&rewrite.arena);
    return error_in(status, file->path, error);
}
