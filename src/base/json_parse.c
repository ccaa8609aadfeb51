/* Parses JSON into Jansson's values. Its own parser (2.14) takes no notice when its token's buffer
 * cannot grow. It then drops a character and reports success, fails an assertion, or runs off the
 * end of the buffer. Only the process-wide json_set_alloc_funcs could prevent that. */
#include "base/json.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

#include "base/text.h"

enum { MOST_DEPTH = 2048 };

typedef struct JsonParser {
    Slice whole;
    Slice rest;
    size_t flags;
    Buffer texts; /* A stack: the keys of the open objects, and the present token. */
    icepin_error *error;
} JsonParser;

static icepin_status refuse(const JsonParser *parser, const char *problem) {
    size_t line = 1, column = 1;
    for (size_t i = 0; i < parser->whole.size - parser->rest.size; i++) {
        uint8_t byte = parser->whole.data[i];
        line += byte == '\n';
        column = byte == '\n' ? 1 : column + !is_continuation(byte);
    }
    if (parser->rest.size == 0)
        return FAIL(parser->error, ICEPIN_CORRUPT, "the JSON is truncated, at line %zu", line);
    return FAIL(parser->error, ICEPIN_CORRUPT, "bad JSON at line %zu, column %zu: %s", line, column,
                problem);
}

static void skip_space(Slice *text) {
    while (text_take(text, ' ') || text_take(text, '\n') || text_take(text, '\r') ||
           text_take(text, '\t'))
        continue;
}

static bool take_mark(JsonParser *parser, uint8_t mark) {
    skip_space(&parser->rest);
    return text_take(&parser->rest, mark);
}

static icepin_status take_escape(JsonParser *parser) {
    uint32_t code_point;
    if (!text_take_json_escape(&parser->rest, &code_point))
        return refuse(parser, "invalid escape");
    if (code_point == 0 && !(parser->flags & JSON_ALLOW_NUL))
        return refuse(parser, "\\u0000 is not allowed");
    buffer_put_utf8(&parser->texts, code_point);
    return ICEPIN_OK;
}

/* Pushes the string whose opening quote was taken. */
static icepin_status take_string(JsonParser *parser) {
    for (Slice *rest = &parser->rest;;) {
        Slice plain = {rest->data, 0};
        while (plain.size < rest->size && plain.data[plain.size] >= ' ' &&
               plain.data[plain.size] != '"' && plain.data[plain.size] != '\\')
            plain.size++;
        if (plain.size < rest->size && !text_is_utf8(plain))
            return refuse(parser, "a string is not UTF-8");
        TRY(buffer_append(&parser->texts, plain.data, plain.size, parser->error));
        *rest = slice_after(*rest, plain.size);
        if (text_take(rest, '"'))
            return ICEPIN_OK;
        TRY(text_take(rest, '\\') ? take_escape(parser)
                                  : refuse(parser, "a control character in a string"));
    }
}

/* On loan until the next push. */
static const char *pop_text(JsonParser *parser, size_t start, size_t *size) {
    *size = parser->texts.size - start;
    parser->texts.size = start;
    return (const char *)buffer_end(&parser->texts);
}

static icepin_status made(const JsonParser *parser, json_t *value, json_t **out) {
    return (*out = value) ? ICEPIN_OK : OUT_OF_MEMORY(parser->error);
}

static icepin_status make_integer(JsonParser *parser, Slice digits, bool is_negative,
                                  json_t **out) {
    json_int_t value = 0;
    for (size_t i = 0; i < digits.size; i++)
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, (digits.data[i] - '0') * (is_negative ? -1 : 1), &value))
            return refuse(parser, "too big an integer");
    return made(parser, json_integer(value), out);
}

static icepin_status make_real(JsonParser *parser, Slice text, json_t **out) {
    size_t start = parser->texts.size, size;
    buffer_put(&parser->texts, text.data, text.size);
    TRY(buffer_append(&parser->texts, "", 1, parser->error));
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    if (!plain)
        return OUT_OF_MEMORY(parser->error);
    double value = strtod_l(pop_text(parser, start, &size), NULL, plain);
    freelocale(plain);
    return isinf(value) ? refuse(parser, "too big a number") : made(parser, json_real(value), out);
}

static icepin_status take_number(JsonParser *parser, json_t **out) {
    Slice *rest = &parser->rest, start = *rest;
    Slice whole = start;
    bool is_negative = text_take(&whole, '-');
    Slice digits = text_take_digits(&whole);
    if (!text_take_json_number(rest))
        return refuse(parser, "a value is expected");
    Slice text = {start.data, start.size - rest->size};
    Slice after = *rest;
    *rest = start; /* For a refusal to point at. */
    bool is_integer =
        text.size == is_negative + digits.size && !(parser->flags & JSON_DECODE_INT_AS_REAL);
    TRY(is_integer ? make_integer(parser, digits, is_negative, out) : make_real(parser, text, out));
    *rest = after;
    return ICEPIN_OK;
}

static icepin_status take_word(JsonParser *parser, const char *word, json_t *value, json_t **out) {
    while (*word)
        if (!text_take(&parser->rest, (uint8_t)*word++))
            return refuse(parser, "a value is expected");
    return made(parser, value, out);
}

static icepin_status take_value(JsonParser *parser, size_t depth, json_t **out);

static icepin_status take_item(JsonParser *parser, size_t depth, json_t *array) {
    json_t *item;
    TRY(take_value(parser, depth, &item));
    return json_append(array, item, parser->error);
}

static icepin_status take_member(JsonParser *parser, size_t depth, json_t *object) {
    size_t start = parser->texts.size;
    json_t *value;
    if (!take_mark(parser, '"'))
        return refuse(parser, "a name in double quotes is expected");
    TRY(take_string(parser));
    const char *name = (const char *)parser->texts.data + start;
    size_t size = parser->texts.size - start;
    if (memchr(name, '\0', size))
        return refuse(parser, "a name holds a NUL character");
    if (parser->flags & JSON_REJECT_DUPLICATES && json_object_getn(object, name, size))
        return refuse(parser, "duplicate object key");
    if (!take_mark(parser, ':'))
        return refuse(parser, "':' is expected");
    TRY(take_value(parser, depth, &value));
    name = pop_text(parser, start, &size); /* The stack may have moved. */
    return json_object_setn_new_nocheck(object, name, size, value) == 0
               ? ICEPIN_OK
               : OUT_OF_MEMORY(parser->error);
}

static icepin_status fill(JsonParser *parser, size_t depth, json_t *container) {
    bool is_array = json_is_array(container);
    uint8_t end = is_array ? ']' : '}';
    if (depth > MOST_DEPTH)
        return FAIL(parser->error, ICEPIN_CORRUPT, "the JSON is nested deeper than %d levels",
                    MOST_DEPTH);
    if (take_mark(parser, end))
        return ICEPIN_OK;
    do
        TRY((is_array ? take_item : take_member)(parser, depth, container));
    while (take_mark(parser, ','));
    return take_mark(parser, end)
               ? ICEPIN_OK
               : refuse(parser, is_array ? "',' or ']' is expected" : "',' or '}' is expected");
}

static icepin_status take_container(JsonParser *parser, size_t depth, json_t *empty, json_t **out) {
    TRY(made(parser, empty, out));
    icepin_status status = fill(parser, depth + 1, empty);
    if (status != ICEPIN_OK) {
        json_decref(empty);
        *out = NULL;
    }
    return status;
}

static icepin_status take_value(JsonParser *parser, size_t depth, json_t **out) {
    size_t start = parser->texts.size, size;
    if (take_mark(parser, '{'))
        return take_container(parser, depth, json_object(), out);
    if (take_mark(parser, '['))
        return take_container(parser, depth, json_array(), out);
    if (take_mark(parser, '"')) {
        TRY(take_string(parser));
        const char *text = pop_text(parser, start, &size);
        return made(parser, json_stringn_nocheck(text, size), out);
    }
    if (take_mark(parser, 't'))
        return take_word(parser, "rue", json_true(), out);
    if (take_mark(parser, 'f'))
        return take_word(parser, "alse", json_false(), out);
    if (take_mark(parser, 'n'))
        return take_word(parser, "ull", json_null(), out);
    return take_number(parser, out);
}

icepin_status json_parse_with(Slice text, size_t flags, json_t **out, icepin_error *error) {
    JsonParser parser = {text, text.data ? text : slice_of(""), flags, {&system_allocator}, error};
    *out = NULL;
    icepin_status status = take_value(&parser, 0, out);
    buffer_free(&parser.texts);
    skip_space(&parser.rest);
    if (status != ICEPIN_OK || parser.rest.size == 0)
        return status;
    json_decref(*out);
    *out = NULL;
    return refuse(&parser, "the end is expected");
}
