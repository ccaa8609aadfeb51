#include "output/jsonl.h"

#include <math.h>

#include "base/escape.h"
#include "column/format.h"

static void put_string(Printer *printer, Slice text, Buffer *out) {
    if (!escape_put_json(text, out))
        printer->lost_bytes = true;
}

static icepin_status prepare_children(Printer *printer, const Field *field, JsonNames *names,
                                      icepin_error *error) {
    Buffer *label = &printer->scratch;
    TRY(ARENA_NEW(&printer->arena, names->children, field->child_count, error));
    for (size_t i = 0; i < field->child_count; i++) {
        JsonNames *child = &names->children[i];
        buffer_clear(label);
        buffer_put_text(label, i > 0 ? "," : "");
        put_string(printer, slice_of(field->children[i].name), label);
        TRY(buffer_append(label, ":", 1, error));
        TRY(ARENA_COPY(&printer->arena, child->label.data, label->data, label->size, error));
        child->label.size = label->size;
        TRY(prepare_children(printer, &field->children[i], child, error));
    }
    return ICEPIN_OK;
}

icepin_status jsonl_prepare_names(Printer *printer, JsonNames **out, icepin_error *error) {
    TRY(ARENA_NEW(&printer->arena, *out, 1, error));
    return prepare_children(printer, &printer->schema, *out, error);
}

static void put_primitive(const Printer *printer, Type type, Value value, Buffer *out) {
    bool is_quoted_long = printer->options.quote_longs && type_width(type) == sizeof(int64_t),
         bare = type.kind == TYPE_BOOLEAN || (type_is_integer(type) && !is_quoted_long) ||
                (type_class(type) == CLASS_REAL && isfinite(value.real));
    if (!bare)
        buffer_put_byte(out, '"');
    value_format(type, value, out);
    if (!bare)
        buffer_put_byte(out, '"');
}

static void put_struct(Printer *printer, const JsonNames *names, const Vector *vector, size_t row,
                       Buffer *out) {
    buffer_put_byte(out, '{');
    for (size_t i = 0; i < vector->field->child_count; i++) {
        const JsonNames *child = &names->children[i];
        buffer_put(out, child->label.data, child->label.size);
        jsonl_put_value(printer, child, &vector->children[i], row, out);
    }
    buffer_put_byte(out, '}');
}

static void put_entry(Printer *printer, const JsonNames *names, const Vector *entries, size_t row,
                      bool as_member, Buffer *out) {
    if (!as_member)
        buffer_put_byte(out, '[');
    jsonl_put_value(printer, &names->children[0], &entries->children[0], row, out);
    buffer_put_byte(out, as_member ? ':' : ',');
    jsonl_put_value(printer, &names->children[1], &entries->children[1], row, out);
    if (!as_member)
        buffer_put_byte(out, ']');
}

static void put_repeated(Printer *printer, const JsonNames *names, const Vector *vector, size_t row,
                         Buffer *out) {
    const Vector *child = vector->children;
    bool is_map = vector->field->type.kind == TYPE_MAP;
    bool is_object = is_map && child->field->children[0].type.kind == TYPE_STRING;
    const int32_t *offsets = vector_offsets(vector) + row;
    buffer_put_byte(out, is_object ? '{' : '[');
    for (int32_t i = offsets[0]; i < offsets[1]; i++) {
        if (i > offsets[0])
            buffer_put_byte(out, ',');
        if (is_map)
            put_entry(printer, names->children, child, (size_t)i, is_object, out);
        else
            jsonl_put_value(printer, names->children, child, (size_t)i, out);
    }
    buffer_put_byte(out, is_object ? '}' : ']');
}

void jsonl_put_value(Printer *printer, const JsonNames *names, const Vector *vector, size_t row,
                     Buffer *out) {
    Type type = vector->field->type;
    if (vector_is_null(vector, row))
        buffer_put_text(out, "null");
    else if (type.kind == TYPE_STRING)
        put_string(printer, vector_slice(vector, row), out);
    else if (type.kind == TYPE_STRUCT)
        put_struct(printer, names, vector, row, out);
    else if (type_is_repeated(type))
        put_repeated(printer, names, vector, row, out);
    else
        put_primitive(printer, type, vector_get(vector, row), out);
}

static icepin_status jsonl_start(Printer *printer, icepin_error *error) {
    JsonNames *names;
    TRY(jsonl_prepare_names(printer, &names, error));
    printer->state = names;
    return ICEPIN_OK;
}

static icepin_status jsonl_write(Printer *printer, const Vector *batch, icepin_error *error) {
    for (size_t row = 0; row < batch->length; row++) {
        put_struct(printer, printer->state, batch, row, &printer->text);
        TRY(printer_end_line(printer, "\n", error));
    }
    return ICEPIN_OK;
}

const OutputFormat jsonl_format = {.start = jsonl_start, .write = jsonl_write};
