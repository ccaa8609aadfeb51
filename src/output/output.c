#include "column/arrow_import.h"
#include "column/formula.h"
#include "output/printer.h"

/* Few enough rows to stay in the CPU's cache, and to notice a cancellation soon. */
enum { STEP_ROWS = 4096 };

static const OutputFormat *const formats[] = {
    [ICEPIN_OUTPUT_JSONL] = &jsonl_format,
    [ICEPIN_OUTPUT_CSV] = &csv_format,
    [ICEPIN_OUTPUT_TABLE] = &table_format,
    [ICEPIN_OUTPUT_PARQUET] = &parquet_format,
};

struct icepin_output {
    icepin_context *context;
    const OutputFormat *format;
    Printer printer;
    ArrowLayout layout;
    Vector batch;
    Output file;
};

icepin_status printer_flush(Printer *printer, icepin_error *error) {
    Slice text = buffer_slice(&printer->text);
    TRY(buffer_status(&printer->text, error));
    buffer_clear(&printer->text);
    return text.size > 0 ? printer->sink.write(printer->sink.state, text.data, text.size, error)
                         : ICEPIN_OK;
}

static icepin_status choose_format(icepin_output *output, const icepin_output_options *given,
                                   icepin_error *error) {
    icepin_output_options *options = &output->printer.options;
    TRY(options_copy(options, sizeof *options, given, error));
    if (!options->path == !options->write)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the output needs either a path or a write function, and not both");
    if ((size_t)options->format >= COUNT_OF(formats))
        return FAIL(error, ICEPIN_UNSUPPORTED, "there is no output format with the number %d",
                    (int)options->format);
    output->format = formats[options->format];
    return ICEPIN_OK;
}

static icepin_status read_schema(icepin_output *output, const struct ArrowSchema *schema,
                                 icepin_error *error) {
    Printer *printer = &output->printer;
    TRY(arrow_import_schema(schema, &printer->arena, &printer->schema, &output->layout, error));
    if (printer->schema.type.kind != TYPE_STRUCT)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the stream holds values of the type %s, but rows must be structs",
                    type_name(printer->schema.type).text);
    return vector_bind(&output->batch, &printer->schema, printer->arena.allocator, error);
}

static icepin_status open_sink(icepin_output *output, icepin_error *error) {
    Printer *printer = &output->printer;
    const icepin_output_options *options = &printer->options;
    printer->sink =
        options->path ? output_sink(&output->file) : (Sink){options->write, options->write_state};
    return options->path
               ? output_create(output->context, options->path, WRITE_REPLACE, &output->file, error)
               : ICEPIN_OK;
}

icepin_status icepin_output_open(icepin_context *context, const struct ArrowSchema *schema,
                                 const icepin_output_options *options, icepin_output **out,
                                 icepin_error *error) {
    const Allocator *allocator = &context->allocator;
    icepin_output *output;
    icepin_status status;
    *out = NULL;
    TRY(MEMORY_NEW(allocator, output, 1, error));
    output->context = context_retain(context);
    output->printer = (Printer){
        .arena.allocator = allocator, .text.allocator = allocator, .scratch.allocator = allocator};
    TRY_OR_DONE(choose_format(output, options, error));
    TRY_OR_DONE(read_schema(output, schema, error));
    TRY_OR_DONE(open_sink(output, error));
    TRY_OR_DONE(output->format->start(&output->printer, error));
    *out = output;
    output = NULL;
done:
    icepin_output_close(output);
    return status;
}

icepin_status icepin_output_append(icepin_output *output, const struct ArrowArray *rows,
                                   icepin_error *error) {
    for (int64_t start = 0; start < rows->length; start += STEP_ROWS) {
        size_t count = (size_t)MIN(rows->length - start, STEP_ROWS);
        TRY(context_check_cancelled(output->context, error));
        vector_clear(&output->batch);
        TRY(arrow_import_rows(&output->layout, rows, (size_t)start, count, &output->batch, error));
        TRY(output->format->write(&output->printer, &output->batch, error));
    }
    /* The next batch may be long in coming. */
    return printer_flush(&output->printer, error);
}

icepin_status icepin_output_finish(icepin_output *output, icepin_error *error) {
    Printer *printer = &output->printer;
    TRY(context_check_cancelled(output->context, error));
    if (output->format->finish)
        TRY(output->format->finish(printer, error));
    TRY(printer_flush(printer, error));
    if (printer->lost_bytes)
        context_warn(output->context,
                     "some text is not valid UTF-8, so JSON has U+FFFD in place of its bad bytes; "
                     "Parquet output keeps them");
    if (!printer->options.path)
        return ICEPIN_OK;
    if (output->format == &csv_format && printer->options.escape_formulas)
        output_mark(&output->file, FORMULA_FILE_MARK);
    return output_finish(&output->file, error);
}

void icepin_output_close(icepin_output *output) {
    if (!output)
        return;
    icepin_context *context = output->context;
    Printer *printer = &output->printer;
    if (printer->state && output->format->close)
        output->format->close(printer);
    output_close(&output->file);
    vector_free(&output->batch);
    buffer_free(&printer->text);
    buffer_free(&printer->scratch);
    arena_free(&printer->arena);
    memory_release(&context->allocator, output);
    icepin_context_close(context);
}

static icepin_status write_stream(icepin_output *output, struct ArrowArrayStream *rows,
                                  icepin_error *error) {
    for (;;) {
        struct ArrowArray array;
        TRY(icepin_stream_error(rows, rows->get_next(rows, &array), error));
        if (!array.release)
            return icepin_output_finish(output, error);
        icepin_status status = icepin_output_append(output, &array, error);
        array.release(&array);
        TRY(status);
    }
}

icepin_status icepin_output_write(icepin_context *context, struct ArrowArrayStream *rows,
                                  const icepin_output_options *options, icepin_error *error) {
    struct ArrowSchema schema;
    icepin_output *output;
    if (!rows || !rows->release)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the stream of rows has been released");
    TRY(icepin_stream_error(rows, rows->get_schema(rows, &schema), error));
    icepin_status status = icepin_output_open(context, &schema, options, &output, error);
    if (schema.release)
        schema.release(&schema);
    if (status == ICEPIN_OK)
        status = write_stream(output, rows, error);
    icepin_output_close(output);
    return status;
}
