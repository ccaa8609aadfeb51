/* CSV as in RFC 4180. Text, bytes and nested values are always quoted, and nothing else is, so a
 * reader can tell "12" from 12, and the empty string from a null, which is an empty cell. */
#include "base/escape.h"
#include "column/format.h"
#include "column/formula.h"
#include "output/jsonl.h"

static void put_quoted(Slice text, bool as_literal, Buffer *out) {
    buffer_put_byte(out, '"');
    if (as_literal)
        buffer_put_byte(out, '\'');
    for (const uint8_t *quote; text.size > 0 && (quote = memchr(text.data, '"', text.size));) {
        size_t size = (size_t)(quote - text.data) + 1;
        buffer_put(out, text.data, size);
        buffer_put_byte(out, '"');
        text = slice_after(text, size);
    }
    buffer_put(out, text.data, text.size);
    buffer_put_byte(out, '"');
}

/* Quotes the printer's scratch, whose failure is thereby that of its text. */
static void put_scratch(Printer *printer, bool as_literal) {
    put_quoted(buffer_slice(&printer->scratch), as_literal, &printer->text);
    printer->text.failed = printer->text.failed || printer->scratch.failed;
}

static void put_string(Printer *printer, Slice text) {
    bool as_literal = printer->options.escape_formulas && formula_needs_escape(text);
    if (!printer->options.escape_controls) {
        put_quoted(text, as_literal, &printer->text);
        return;
    }
    buffer_clear(&printer->scratch);
    escape_put_visible(text, &printer->scratch);
    put_scratch(printer, as_literal);
}

static void put_cell(Printer *printer, const JsonNames *names, const Vector *column, size_t row) {
    Type type = column->field->type;
    if (type.kind == TYPE_STRING) {
        put_string(printer, vector_slice(column, row));
    } else if (type_is_nested(type)) {
        buffer_clear(&printer->scratch);
        jsonl_put_value(printer, names, column, row, &printer->scratch);
        put_scratch(printer, false);
    } else if (type_class(type) == CLASS_BYTES) {
        buffer_put_byte(&printer->text, '"');
        value_format(type, vector_get(column, row), &printer->text);
        buffer_put_byte(&printer->text, '"');
    } else {
        value_format(type, vector_get(column, row), &printer->text);
    }
}

static icepin_status csv_start(Printer *printer, icepin_error *error) {
    JsonNames *names;
    TRY(jsonl_prepare_names(printer, &names, error));
    printer->state = names;
    for (size_t i = 0; i < printer->schema.child_count; i++) {
        if (i > 0)
            buffer_put_byte(&printer->text, ',');
        put_string(printer, slice_of(printer->schema.children[i].name));
    }
    return printer_end_line(printer, "\r\n", error);
}

static icepin_status csv_write(Printer *printer, const Vector *batch, icepin_error *error) {
    const JsonNames *names = printer->state;
    for (size_t row = 0; row < batch->length; row++) {
        for (size_t i = 0; i < printer->schema.child_count; i++) {
            if (i > 0)
                buffer_put_byte(&printer->text, ',');
            if (!vector_is_null(&batch->children[i], row))
                put_cell(printer, &names->children[i], &batch->children[i], row);
        }
        TRY(printer_end_line(printer, "\r\n", error));
    }
    return ICEPIN_OK;
}

const OutputFormat csv_format = {.start = csv_start, .write = csv_write};
