#include "output/printer.h"
#include "parquet/notes.h"
#include "parquet/writer.h"

static icepin_status start_file(Printer *printer, icepin_error *error) {
    static const WriterOptions options = {.for_lookups = true};
    ParquetWriter *writer;
    TRY(parquet_writer_open(printer->arena.allocator, &writer, error));
    printer->state = writer;
    return parquet_writer_start(writer, &printer->schema, &options, printer->sink, error);
}

static icepin_status write_batch(Printer *printer, const Vector *batch, icepin_error *error) {
    return parquet_writer_write(printer->state, batch, error);
}

static icepin_status finish_file(Printer *printer, icepin_error *error) {
    uint64_t size;
    bool has_meanings = parquet_notes_put_meanings(&printer->schema, &printer->scratch);
    TRY(buffer_append(&printer->scratch, "", 1, error));
    TRY(buffer_status(&printer->scratch, error));
    icepin_property meanings = {MEANINGS_PROPERTY, (const char *)printer->scratch.data};
    return parquet_writer_finish(printer->state, &meanings, has_meanings, &size, error);
}

static void close_writer(Printer *printer) {
    parquet_writer_close(printer->state);
}

const OutputFormat parquet_format = {start_file, write_batch, finish_file, close_writer};
