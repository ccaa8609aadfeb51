#include "column/arrow_import.h"
#include "output/printer.h"

/* Few enough rows to stay in the CPU's cache, and to notice a cancellation soon. */
enum { STEP_ROWS = 4096 };

static const OutputFormat *const formats[] = {
    [ICEPIN_FORMAT_JSONL] = &jsonl_format,
    [ICEPIN_FORMAT_CSV] = &csv_format,
    [ICEPIN_FORMAT_TABLE] = &table_format,
    [ICEPIN_FORMAT_PARQUET] = &parquet_format,
};

typedef struct Writing {
    icepin_context *context;
    struct ArrowArrayStream *rows;
    const OutputFormat *format;
    Printer printer;
    ArrowLayout layout;
    Vector batch;
    Output file;
} Writing;

icepin_status printer_flush(Printer *printer, icepin_error *error) {
    Slice text = buffer_slice(&printer->text);
    TRY(buffer_status(&printer->text, error));
    buffer_clear(&printer->text);
    return text.size > 0 ? printer->sink.write(printer->sink.state, text.data, text.size, error)
                         : ICEPIN_OK;
}

static icepin_status choose_format(Writing *writing, const icepin_output_options *given,
                                   icepin_error *error) {
    icepin_output_options *options = &writing->printer.options;
    TRY(options_copy(options, sizeof *options, given, error));
    if (!options->path == !options->write)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the output needs either a path or a write function, and not both");
    if ((size_t)options->format >= COUNT_OF(formats))
        return FAIL(error, ICEPIN_UNSUPPORTED, "there is no output format with the number %d",
                    (int)options->format);
    writing->format = formats[options->format];
    return ICEPIN_OK;
}

static icepin_status read_schema(Writing *writing, icepin_error *error) {
    struct ArrowArrayStream *rows = writing->rows;
    Printer *printer = &writing->printer;
    struct ArrowSchema schema;
    if (!rows || !rows->release)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the stream of rows has been released");
    TRY(icepin_stream_error(rows, rows->get_schema(rows, &schema), error));
    icepin_status status =
        arrow_import_schema(&schema, &printer->arena, &printer->schema, &writing->layout, error);
    if (schema.release)
        schema.release(&schema);
    TRY(status);
    if (printer->schema.type.kind != TYPE_STRUCT)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the stream holds values of the type %s, but rows must be structs",
                    type_name(printer->schema.type).text);
    return vector_bind(&writing->batch, &printer->schema, printer->arena.allocator, error);
}

static icepin_status open_sink(Writing *writing, icepin_error *error) {
    Printer *printer = &writing->printer;
    const icepin_output_options *options = &printer->options;
    printer->sink =
        options->path ? output_sink(&writing->file) : (Sink){options->write, options->write_state};
    return options->path ? output_create(writing->context, options->path, &writing->file, error)
                         : ICEPIN_OK;
}

static icepin_status write_array(Writing *writing, const struct ArrowArray *array,
                                 icepin_error *error) {
    for (int64_t start = 0; start < array->length; start += STEP_ROWS) {
        size_t count = (size_t)MIN(array->length - start, STEP_ROWS);
        TRY(context_check_cancelled(writing->context, error));
        vector_clear(&writing->batch);
        TRY(arrow_import_rows(&writing->layout, array, (size_t)start, count, &writing->batch,
                              error));
        TRY(writing->format->write(&writing->printer, &writing->batch, error));
    }
    /* The next batch may be long in coming. */
    return printer_flush(&writing->printer, error);
}

static icepin_status write_stream(Writing *writing, icepin_error *error) {
    struct ArrowArrayStream *rows = writing->rows;
    for (;;) {
        struct ArrowArray array;
        TRY(icepin_stream_error(rows, rows->get_next(rows, &array), error));
        if (!array.release)
            return context_check_cancelled(writing->context, error);
        icepin_status status = write_array(writing, &array, error);
        array.release(&array);
        TRY(status);
    }
}

static icepin_status write_all(Writing *writing, icepin_error *error) {
    Printer *printer = &writing->printer;
    TRY(read_schema(writing, error));
    TRY(open_sink(writing, error));
    TRY(writing->format->start(printer, error));
    TRY(write_stream(writing, error));
    if (writing->format->finish)
        TRY(writing->format->finish(printer, error));
    TRY(printer_flush(printer, error));
    if (printer->lost_bytes)
        context_warn(writing->context,
                     "some text is not valid UTF-8, so JSON has U+FFFD in place of its bad bytes; "
                     "Parquet output keeps them");
    return printer->options.path ? output_finish(&writing->file, WRITE_REPLACE, error) : ICEPIN_OK;
}

icepin_status icepin_output_write(icepin_context *context, struct ArrowArrayStream *rows,
                                  const icepin_output_options *options, icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    Writing writing = {.context = context,
                       .rows = rows,
                       .printer = {.arena.allocator = allocator,
                                   .text.allocator = allocator,
                                   .scratch.allocator = allocator}};
    Printer *printer = &writing.printer;
    TRY(choose_format(&writing, options, error));
    icepin_status status = write_all(&writing, error);
    if (printer->state && writing.format->close)
        writing.format->close(printer);
    output_close(&writing.file);
    vector_free(&writing.batch);
    buffer_free(&printer->text);
    buffer_free(&printer->scratch);
    arena_free(&printer->arena);
    return status;
}
