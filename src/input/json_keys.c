/* Reads keys from objects of JSON. The members of the first one serve as the header, with those of
 * an inner object as "a.b". */
#include "base/text.h"
#include "column/convert.h"
#include "column/parse.h"
#include "input/cell.h"
#include "input/formats.h"
#include "input/header.h"
#include "text/tokens.h"

typedef struct JsonReader {
    KeyFile *file;
    const char *unit; /* What `place` counts, from 1. */
    size_t place;
    KeyHeader header;
    const size_t *places; /* NULL before the first object. */
    CellParser *parsers;  /* One for each part of the key. */
    Buffer headings;
    Buffer tokens;
    Buffer unescaped;
    Arena scratch; /* For one object. */
    bool has_seen_extra_member;
} JsonReader;

static bool has_members(const JsonToken *value) {
    return value->kind == KIND_OBJECT && value->span > 1;
}

static icepin_status list_headings(JsonReader *reader, const JsonToken *object, const char *parent,
                                   icepin_error *error) {
    KeyFile *file = reader->file;
    FOR_EACH_MEMBER(member, object) {
        Heading heading;
        Slice name;
        TRY(token_text(member, &reader->unescaped, &name, error));
        TRY(arena_format(&file->arena, &heading.name, error, "%s%s%.*s", parent ? parent : "",
                         parent ? "." : "", (int)name.size, name.data));
        heading.column = header_match(file, slice_of(heading.name));
        TRY(has_members(member + 1)
                ? list_headings(reader, member + 1, heading.name, error)
                : buffer_append(&reader->headings, &heading, sizeof heading, error));
    }
    return ICEPIN_OK;
}

static icepin_status read_header(JsonReader *reader, const JsonToken *object, icepin_error *error) {
    KeyFile *file = reader->file;
    TRY(list_headings(reader, object, NULL, error));
    reader->header = (KeyHeader){BUFFER_ITEMS(&reader->headings, Heading),
                                 BUFFER_COUNT(&reader->headings, Heading)};
    TRY(header_place_key(reader->header, file, &reader->places, error));
    TRY(ARENA_NEW(&file->arena, reader->parsers, file->key.count, error));
    for (size_t i = 0; i < file->key.count; i++)
        reader->parsers[i] = (CellParser){key_field(file, i)->type, .commas_are_decimal = true};
    return ICEPIN_OK;
}

/* Leaves `*out` alone if there is none. Each member of an inner object that is null is null too. */
static icepin_status find_member(JsonReader *reader, const JsonToken *object, Slice path,
                                 const JsonToken **out, icepin_error *error) {
    FOR_EACH_MEMBER(member, object) {
        const JsonToken *value = member + 1;
        Slice name;
        TRY(token_text(member, &reader->unescaped, &name, error));
        Slice rest = slice_after(path, MIN(name.size, path.size));
        if (!slice_starts_with(path, name) || (rest.size > 0 && rest.data[0] != '.'))
            continue;
        if (rest.size == 0 && *out && (*out)->kind != KIND_NULL)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the object has it twice");
        if (rest.size == 0 || (value->kind == KIND_NULL && !*out))
            *out = value;
        else if (value->kind == KIND_OBJECT)
            TRY(find_member(reader, value, slice_after(rest, 1), out, error));
    }
    return ICEPIN_OK;
}

static size_t count_leaves(const JsonToken *object) {
    size_t count = 0;
    FOR_EACH_MEMBER(member, object) {
        count += has_members(member + 1) ? count_leaves(member + 1) : 1;
    }
    return count;
}

/* Where the first object gave the key, a later one with further members puts it in doubt. */
static icepin_status check_members(JsonReader *reader, const JsonToken *object,
                                   icepin_error *error) {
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

static icepin_status read_string(JsonReader *reader, CellParser *parser, const JsonToken *token,
                                 Value *out, icepin_error *error) {
    Slice text;
    TRY(token_text(token, &reader->unescaped, &text, error));
    if (reader->file->options->escapes != ICEPIN_KEY_ESCAPES_NONE &&
        memmem(token->text.data, token->text.size, "\\ufffd", 6) &&
        memmem(text.data, text.size, "\uFFFD", 3))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%.*s' is ambiguous: icepin writes \\ufffd for any byte that is not UTF-8; "
                    "write the keys as Parquet or, if it is the key, %s",
                    SLICE_ARGS(text), key_advice(reader->file, ADVICE_KEYS_EXACT));
    return type_is_variable(parser->type)
               ? value_parse(parser->type, text, &reader->scratch, out, error)
               : cell_parse(parser, text, reader->place, &reader->scratch, out, error);
}

static icepin_status read_value(JsonReader *reader, CellParser *parser, const JsonToken *token,
                                Value *out, icepin_error *error) {
    switch (token->kind) {
    case KIND_NULL:
        *out = NULL_VALUE;
        return ICEPIN_OK;
    case KIND_STRING:
        return read_string(reader, parser, token, out, error);
    case KIND_NUMBER:
        return cell_parse_plain_number(parser->type, token->text, &reader->scratch, out, error);
    case KIND_BOOLEAN:
        *out = (Value){.integer = token->text.data[0] == 't'};
        return value_convert((Type){TYPE_BOOLEAN}, parser->type, &reader->scratch, out, error);
    default:
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "it is an array or an object; write one key in each object");
    }
}

static icepin_status read_part(JsonReader *reader, const JsonToken *object, size_t part,
                               icepin_error *error) {
    const JsonToken *member = NULL;
    Value value = NULL_VALUE;
    TRY(find_member(reader, object, slice_of(reader->header.items[reader->places[part]].name),
                    &member, error));
    if (!member)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "it is missing; give it in each object");
    TRY(read_value(reader, &reader->parsers[part], member, &value, error));
    return vector_append_value(&reader->file->batch.children[part], value, 1, error);
}

static icepin_status read_object(JsonReader *reader, const JsonToken *object, icepin_error *error) {
    KeyFile *file = reader->file;
    if (object->kind != KIND_OBJECT)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "it is no object; write each key as {\"COLUMN\": VALUE}, or as a line of a "
                    "plain list");
    TRY(reader->places ? check_members(reader, object, error) : read_header(reader, object, error));
    arena_reset(&reader->scratch);
    for (size_t i = 0; i < file->key.count; i++) {
        icepin_status status = read_part(reader, object, i, error);
        if (status == ICEPIN_INVALID_ARGUMENT)
            return FAIL(error, status, "column '%s': %s",
                        reader->header.items[reader->places[i]].name, error->message);
        TRY(status);
    }
    return key_file_commit(file, 1, error);
}

static icepin_status blame(const JsonReader *reader, icepin_status status, icepin_error *error) {
    return status == ICEPIN_INVALID_ARGUMENT
               ? FAIL(error, status, "%s %zu: %s", reader->unit, reader->place, error->message)
               : status;
}

static icepin_status suggest_formats(icepin_status status, icepin_error *error) {
    if (status != ICEPIN_INVALID_ARGUMENT)
        return status;
    return FAIL(error, status,
                "%s; write one object on each line, or use CSV with a header, or Parquet",
                error->message);
}

static icepin_status read_lines(JsonReader *reader, Slice text, icepin_error *error) {
    const Limits *limits = &reader->file->context->limits;
    reader->unit = "line";
    for (TextRecords lines = {text, 1}; lines.rest.size > 0;) {
        reader->place = lines.line;
        Slice line = text_trim(records_take_line(&lines));
        const JsonToken *object;
        if (line.size == 0)
            continue;
        icepin_status status = tokens_read(line, limits, &reader->tokens, &object, error);
        TRY(blame(reader, suggest_formats(status, error), error));
        TRY(blame(reader, read_object(reader, object, error), error));
    }
    return ICEPIN_OK;
}

/* `text` follows the opening bracket. One item is held as tokens at a time. */
static icepin_status read_items(JsonReader *reader, Slice text, icepin_error *error) {
    const Limits *limits = &reader->file->context->limits;
    do {
        const JsonToken *object;
        reader->place++;
        TRY(suggest_formats(tokens_take(&text, limits, &reader->tokens, &object, error), error));
        TRY(read_object(reader, object, error));
    } while (text_take(&text, ','));
    if (slice_equal(text, slice_of("]")))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s",
                text.size > 0 ? "neither ',' nor the array's end follows it"
                              : "the JSON is truncated");
}

static icepin_status read_array(JsonReader *reader, Slice text, icepin_error *error) {
    text = text_trim(slice_after(text_trim(text), 1));
    reader->unit = "array item";
    if (slice_equal(text, slice_of("]"))) /* Like an empty file, it has no header. */
        return text_keys_read(reader->file, slice_of(""), error);
    return blame(reader, read_items(reader, text, error), error);
}

icepin_status json_keys_read(KeyFile *file, Slice text, icepin_error *error) {
    const Allocator *allocator = file->arena.allocator;
    JsonReader reader = {file, .headings.allocator = allocator, .tokens.allocator = allocator,
                         .unescaped.allocator = allocator, .scratch.allocator = allocator};
    icepin_status status =
        (text_trim(text).data[0] == '[' ? read_array : read_lines)(&reader, text, error);
    for (size_t i = 0; status == ICEPIN_OK && reader.parsers && i < file->key.count; i++) {
        size_t place;
        status = cell_parser_finish(&reader.parsers[i], &place, error);
        status = cell_blame(status, reader.unit, place, key_field(file, i), error);
    }
    buffer_free(&reader.headings);
    buffer_free(&reader.tokens);
    buffer_free(&reader.unescaped);
    arena_free(&reader.scratch);
    return status;
}
