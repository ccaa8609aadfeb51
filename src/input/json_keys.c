/* Reads keys from objects of JSON. The members of the first one serve as the header, with those of
 * an inner object as "a.b". */
#include <float.h>

#include "base/json.h"
#include "base/text.h"
#include "column/convert.h"
#include "column/parse.h"
#include "column/scalar.h"
#include "input/cell.h"
#include "input/formats.h"
#include "input/header.h"
#include "text/records.h"

typedef struct JsonReader {
    KeyFile *file;
    const char *unit; /* What `place` counts, from 1. */
    size_t place;
    bool escapes_replacement; /* The object's text has \ufffd. */
    KeyHeader header;
    const size_t *places; /* NULL before the first object. */
    CellParser *parsers;  /* One for each part of the key. */
    Buffer headings;
    Arena scratch; /* For one object. */
    bool has_seen_extra_member;
} JsonReader;

static bool has_members(const json_t *value) {
    return json_object_size(value) > 0;
}

static icepin_status list_headings(JsonReader *reader, json_t *object, const char *parent,
                                   size_t depth, icepin_error *error) {
    KeyFile *file = reader->file;
    const char *member;
    json_t *value;
    json_object_foreach(object, member, value) {
        Heading heading;
        TRY(arena_format(&file->arena, &heading.name, error, "%s%s%s", parent, depth ? "." : "",
                         member));
        heading.column = header_match(file, slice_of(heading.name));
        TRY(has_members(value) && depth < FIELD_MOST_DEPTH
                ? list_headings(reader, value, heading.name, depth + 1, error)
                : buffer_append(&reader->headings, &heading, sizeof heading, error));
    }
    return ICEPIN_OK;
}

static icepin_status read_header(JsonReader *reader, json_t *object, icepin_error *error) {
    KeyFile *file = reader->file;
    TRY(list_headings(reader, object, "", 0, error));
    reader->header = (KeyHeader){BUFFER_ITEMS(&reader->headings, Heading),
                                 BUFFER_COUNT(&reader->headings, Heading)};
    TRY(header_place_key(reader->header, file, &reader->places, error));
    TRY(ARENA_NEW(&file->arena, reader->parsers, file->key.count, error));
    for (size_t i = 0; i < file->key.count; i++)
        reader->parsers[i] = (CellParser){key_field(file, i)->type, .commas_are_decimal = true};
    return ICEPIN_OK;
}

/* NULL if there is none. Each member of an inner object that is null is null too. */
static json_t *find_member(json_t *object, const char *name) {
    json_t *found = json_is_null(object) ? object : json_object_get(object, name);
    for (const char *dot = strchr(name, '.'); dot && !found; dot = strchr(dot + 1, '.')) {
        json_t *inner = json_object_getn(object, name, (size_t)(dot - name));
        found = inner ? find_member(inner, dot + 1) : NULL;
    }
    return found;
}

static size_t count_leaves(json_t *object) {
    const char *member;
    json_t *value;
    size_t count = 0;
    json_object_foreach(object, member, value) count += MAX(count_leaves(value), 1);
    return count;
}

/* Where the first object gave the key, a later one with further members puts it in doubt. */
static icepin_status check_members(JsonReader *reader, json_t *object, icepin_error *error) {
    if (key_is_given(reader->file) || reader->has_seen_extra_member ||
        count_leaves(object) <= reader->header.count)
        return ICEPIN_OK;
    reader->has_seen_extra_member = true;
    error_set(error, ICEPIN_INVALID_ARGUMENT,
              "it has more members than the first object, so the key is in doubt; " ASK_FOR_KEY,
              KEY_OPTION(reader->file));
    header_show(reader->header, "; the first has ", error);
    return key_file_guess(reader->file, "taking the key from the members of the first object",
                          error);
}

static icepin_status read_string(JsonReader *reader, size_t part, Slice text, Value *out,
                                 icepin_error *error) {
    CellParser *parser = &reader->parsers[part];
    if (reader->escapes_replacement && memmem(text.data, text.size, "\uFFFD", 3))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%.*s' is ambiguous: icepin writes \\ufffd for any byte that is not UTF-8; "
                    "write the keys as Parquet or, if it is the key, %s",
                    SLICE_ARGS(text), key_advice(reader->file, ADVICE_KEYS_EXACT));
    return type_is_variable(parser->type)
               ? value_parse(parser->type, text, &reader->scratch, out, error)
               : cell_parse(parser, text, reader->place, &reader->scratch, out, error);
}

/* The parser has made a double of the digits. Its shortest text has them again if they were few. */
static icepin_status read_real(Type type, double real, Arena *arena, Value *out,
                               icepin_error *error) {
    static const Type from = {.kind = TYPE_DOUBLE};
    char text[SCALAR_TEXT_SIZE];
    *out = (Value){.real = real};
    if (type_class(type) == CLASS_REAL)
        return value_parse(type, scalar_format(from, *out, text), arena, out, error);
    if (type.kind == TYPE_DECIMAL && type.precision > DBL_DIG)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a number of JSON may not keep the digits of a %s; put it in double quotes",
                    type_name(type).text);
    return value_convert(from, type, arena, out, error);
}

static icepin_status read_value(JsonReader *reader, size_t part, const json_t *json, Value *out,
                                icepin_error *error) {
    Type type = key_field(reader->file, part)->type;
    switch (json_typeof(json)) {
    case JSON_NULL:
        *out = NULL_VALUE;
        return ICEPIN_OK;
    case JSON_STRING:
        return read_string(
            reader, part,
            (Slice){(const uint8_t *)json_string_value(json), json_string_length(json)}, out,
            error);
    case JSON_REAL:
        return read_real(type, json_real_value(json), &reader->scratch, out, error);
    case JSON_INTEGER:
        *out = (Value){.integer = json_integer_value(json)};
        return value_convert((Type){.kind = TYPE_INT64}, type, &reader->scratch, out, error);
    case JSON_TRUE:
    case JSON_FALSE:
        *out = (Value){.integer = json_is_true(json)};
        return value_convert((Type){.kind = TYPE_BOOLEAN}, type, &reader->scratch, out, error);
    default:
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "it is an array or an object; write one key in each object");
    }
}

static icepin_status read_object(JsonReader *reader, json_t *object, icepin_error *error) {
    KeyFile *file = reader->file;
    if (!json_is_object(object))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "it is no object; write each key as {\"COLUMN\": VALUE}, or as a line of a "
                    "plain list");
    TRY(reader->places ? check_members(reader, object, error) : read_header(reader, object, error));
    arena_reset(&reader->scratch);
    for (size_t i = 0; i < file->key.count; i++) {
        const char *name = reader->header.items[reader->places[i]].name;
        const json_t *member = find_member(object, name);
        Value value = NULL_VALUE;
        icepin_status status =
            member ? read_value(reader, i, member, &value, error)
                   : FAIL(error, ICEPIN_INVALID_ARGUMENT, "it is missing; give it in each object");
        if (status == ICEPIN_INVALID_ARGUMENT)
            return FAIL(error, status, "column '%s': %s", name, error->message);
        TRY(status);
        TRY(vector_append_value(&file->batch.children[i], value, 1, error));
    }
    return key_file_commit(file, 1, error);
}

static icepin_status blame(const JsonReader *reader, icepin_status status, icepin_error *error) {
    return status == ICEPIN_INVALID_ARGUMENT
               ? FAIL(error, status, "%s %zu: %s", reader->unit, reader->place, error->message)
               : status;
}

static icepin_status parse(JsonReader *reader, Slice text, json_t **out, icepin_error *error) {
    reader->escapes_replacement = reader->file->options->escapes != ICEPIN_KEY_ESCAPES_NONE &&
                                  memmem(text.data, text.size, "\\ufffd", 6);
    icepin_status status = json_parse(text, out, error);
    if (status != ICEPIN_CORRUPT)
        return status;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "%s; write one object on each line, or use CSV with a header, or Parquet",
                error->message);
}

static icepin_status read_lines(JsonReader *reader, Slice text, icepin_error *error) {
    reader->unit = "line";
    for (TextRecords lines = {text, 1}; lines.rest.size > 0;) {
        reader->place = lines.line;
        Slice line = text_trim(records_take_line(&lines));
        json_auto_t *object = NULL;
        if (line.size == 0)
            continue;
        TRY(blame(reader, parse(reader, line, &object, error), error));
        TRY(blame(reader, read_object(reader, object, error), error));
    }
    return ICEPIN_OK;
}

static icepin_status read_array(JsonReader *reader, Slice text, icepin_error *error) {
    json_auto_t *array = NULL;
    icepin_status status = ICEPIN_OK;
    reader->unit = "array item";
    TRY(parse(reader, text, &array, error));
    while (status == ICEPIN_OK && reader->place < json_array_size(array))
        status = read_object(reader, json_array_get(array, reader->place++), error);
    if (reader->place == 0) /* Like an empty file, it has no header. */
        return text_keys_read(reader->file, slice_of(""), error);
    return blame(reader, status, error);
}

icepin_status json_keys_read(KeyFile *file, Slice text, icepin_error *error) {
    const Allocator *allocator = file->arena.allocator;
    JsonReader reader = {file, .headings.allocator = allocator, .scratch.allocator = allocator};
    icepin_status status =
        (text_trim(text).data[0] == '[' ? read_array : read_lines)(&reader, text, error);
    for (size_t i = 0; status == ICEPIN_OK && reader.parsers && i < file->key.count; i++) {
        size_t place;
        status = cell_parser_finish(&reader.parsers[i], &place, error);
        status = cell_blame(status, reader.unit, place, key_field(file, i), error);
    }
    buffer_free(&reader.headings);
    arena_free(&reader.scratch);
    return status;
}
