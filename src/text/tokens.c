#include "text/tokens.h"

#include "base/text.h"
#include "text/find.h"

/* The take_ functions return the place after what they took, or NULL once they have failed. */
typedef struct Tokenizer {
    const uint8_t *end;
    const Limits *limits;
    Buffer *tokens;
    icepin_status status;
    icepin_error *error;
} Tokenizer;

__attribute__((cold)) static const uint8_t *refuse(Tokenizer *tokenizer, const uint8_t *at,
                                                   const char *problem) {
    enum { MOST_SHOWN = 40 };
    const uint8_t *end = tokenizer->end;
    int shown = (int)(find_in_line(at, at + MIN(end - at, MOST_SHOWN), '\n') - at);
    tokenizer->status =
        at == end ? FAIL(tokenizer->error, ICEPIN_INVALID_ARGUMENT, "the JSON is truncated")
                  : FAIL(tokenizer->error, ICEPIN_INVALID_ARGUMENT, "bad JSON at '%.*s': %s", shown,
                         (const char *)at, problem);
    return NULL;
}

ALWAYS_INLINE const uint8_t *skip_spaces(const uint8_t *at, const uint8_t *end) {
    while (at < end && *at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    return at;
}

ALWAYS_INLINE bool is_at(const Tokenizer *tokenizer, const uint8_t *at, uint8_t byte) {
    return at < tokenizer->end && *at == byte;
}

__attribute__((noinline)) static bool make_room(Tokenizer *tokenizer) {
    Buffer *tokens = tokenizer->tokens;
    tokenizer->status = limit_check(tokenizer->limits, LIMIT_ROW_BYTES, "a row takes at least",
                                    tokens->size, tokenizer->error);
    if (tokenizer->status == ICEPIN_OK)
        tokenizer->status = buffer_reserve(tokens, sizeof(JsonToken), tokenizer->error);
    return tokenizer->status == ICEPIN_OK;
}

/* Adds a token of the text up to `end`, and returns that place. */
ALWAYS_INLINE const uint8_t *add(Tokenizer *tokenizer, JsonKind kind, const uint8_t *start,
                                 const uint8_t *end, bool has_escapes) {
    Buffer *tokens = tokenizer->tokens;
    if (tokens->capacity - tokens->size < sizeof(JsonToken) && !make_room(tokenizer))
        return NULL;
    *(JsonToken *)(void *)buffer_end(tokens) =
        (JsonToken){{start, (size_t)(end - start)}, 1, (uint8_t)kind, has_escapes};
    tokens->size += sizeof(JsonToken);
    return end;
}

/* `start` follows the opening quote. */
ALWAYS_INLINE const uint8_t *take_string(Tokenizer *tokenizer, const uint8_t *start) {
    const uint8_t *at = find_in_json_string(start, tokenizer->end);
    bool has_escapes = false;
    for (; !is_at(tokenizer, at, '"'); has_escapes = true) {
        Slice rest = {at, (size_t)(tokenizer->end - at)};
        if (!text_take(&rest, '\\'))
            return refuse(tokenizer, at, "a control character in a string");
        if (!text_take_json_escape(&rest, &(uint32_t){0}))
            return refuse(tokenizer, at, "invalid escape");
        at = find_in_json_string(rest.data, tokenizer->end);
    }
    return add(tokenizer, KIND_STRING, start, at, has_escapes) ? at + 1 : NULL;
}

static const uint8_t *take_word(Tokenizer *tokenizer, const uint8_t *at) {
    static const struct {
        char text[12];
        size_t size;
        JsonKind kind;
    } words[] = {{"null", 4, KIND_NULL},       {"true", 4, KIND_BOOLEAN},
                 {"false", 5, KIND_BOOLEAN},   {"NaN", 3, KIND_NUMBER},
                 {"Infinity", 8, KIND_NUMBER}, {"-Infinity", 9, KIND_NUMBER}};
    for (size_t i = 0, left = (size_t)(tokenizer->end - at); i < COUNT_OF(words); i++)
        if (left >= words[i].size && *at == (uint8_t)*words[i].text &&
            memcmp(at, words[i].text, words[i].size) == 0)
            return add(tokenizer, words[i].kind, at, at + words[i].size, false);
    return refuse(tokenizer, at, "a value is expected");
}

static const uint8_t *take_container(Tokenizer *tokenizer, const uint8_t *start, size_t depth);

ALWAYS_INLINE const uint8_t *take_value(Tokenizer *tokenizer, const uint8_t *at, size_t depth) {
    if (is_at(tokenizer, at, '"'))
        return take_string(tokenizer, at + 1);
    if (is_at(tokenizer, at, '{') || is_at(tokenizer, at, '['))
        return take_container(tokenizer, at, depth + 1);
    Slice rest = {at, (size_t)(tokenizer->end - at)};
    return text_take_json_number(&rest) ? add(tokenizer, KIND_NUMBER, at, rest.data, false)
                                        : take_word(tokenizer, at);
}

/* Takes a member's name and the colon after it. */
ALWAYS_INLINE const uint8_t *take_name(Tokenizer *tokenizer, const uint8_t *at) {
    if (!is_at(tokenizer, at, '"'))
        return refuse(tokenizer, at, "a name in double quotes is expected");
    if (!(at = take_string(tokenizer, at + 1)))
        return NULL;
    at = skip_spaces(at, tokenizer->end);
    return is_at(tokenizer, at, ':') ? skip_spaces(at + 1, tokenizer->end)
                                     : refuse(tokenizer, at, "':' is expected");
}

static const uint8_t *take_container(Tokenizer *tokenizer, const uint8_t *start, size_t depth) {
    bool is_object = *start == '{';
    uint8_t closing = is_object ? '}' : ']';
    size_t place = BUFFER_COUNT(tokenizer->tokens, JsonToken);
    tokenizer->status = limit_check(tokenizer->limits, LIMIT_NESTING, "the JSON nests at least",
                                    depth, tokenizer->error);
    if (tokenizer->status != ICEPIN_OK ||
        !add(tokenizer, is_object ? KIND_OBJECT : KIND_ARRAY, start, start, false))
        return NULL;
    const uint8_t *at = skip_spaces(start + 1, tokenizer->end);
    for (bool has_more = !is_at(tokenizer, at, closing); has_more;) {
        if ((is_object && !(at = take_name(tokenizer, at))) ||
            !(at = take_value(tokenizer, at, depth)))
            return NULL;
        at = skip_spaces(at, tokenizer->end);
        has_more = is_at(tokenizer, at, ',');
        at = has_more ? skip_spaces(at + 1, tokenizer->end) : at;
    }
    if (!is_at(tokenizer, at, closing))
        return refuse(tokenizer, at,
                      is_object ? "',' or '}' is expected" : "',' or ']' is expected");
    JsonToken *token = &BUFFER_ITEMS(tokenizer->tokens, JsonToken)[place];
    token->text.size = (size_t)(++at - start);
    token->span = (uint32_t)(BUFFER_COUNT(tokenizer->tokens, JsonToken) - place);
    return at;
}

icepin_status tokens_take(Slice *text, const Limits *limits, Buffer *tokens, const JsonToken **out,
                          icepin_error *error) {
    Tokenizer tokenizer = {text->data + text->size, limits, tokens, ICEPIN_OK, error};
    buffer_clear(tokens);
    const uint8_t *at = take_value(&tokenizer, skip_spaces(text->data, tokenizer.end), 0);
    *out = BUFFER_ITEMS(tokens, JsonToken);
    if (at)
        *text = slice_after(*text, (size_t)(skip_spaces(at, tokenizer.end) - text->data));
    return tokenizer.status;
}

icepin_status tokens_read(Slice text, const Limits *limits, Buffer *tokens, const JsonToken **out,
                          icepin_error *error) {
    TRY(tokens_take(&text, limits, tokens, out, error));
    Tokenizer tokenizer = {text.data + text.size, .error = error};
    if (text.size > 0)
        refuse(&tokenizer, text.data, "the end is expected");
    return tokenizer.status;
}

icepin_status token_unescape(const JsonToken *token, Buffer *scratch, Slice *out,
                             icepin_error *error) {
    buffer_clear(scratch);
    for (Slice rest = token->text; rest.size > 0;) {
        size_t plain = (size_t)(find_in_json_string(rest.data, rest.data + rest.size) - rest.data);
        uint32_t code_point;
        buffer_put(scratch, rest.data, plain);
        rest = slice_after(rest, plain);
        if (text_take(&rest, '\\') && text_take_json_escape(&rest, &code_point))
            buffer_put_utf8(scratch, code_point);
    }
    *out = buffer_slice(scratch);
    return buffer_status(scratch, error);
}

size_t tokens_container_size(Slice text) {
    size_t depth = 0;
    bool is_in_string = false;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        is_in_string ^= byte == '"';
        if (is_in_string)
            i += byte == '\\';
        else if (byte == '{' || byte == '[')
            depth++;
        else if ((byte == '}' || byte == ']') && depth-- <= 1)
            return i + 1;
    }
    return 0;
}

static bool starts_object(Slice text) {
    if (!text_take(&text, '{'))
        return false;
    text = text_trim(text);
    return text_take(&text, '"');
}

/* Keys such as {f79c3e09-677c} and "[2026] report" start with the same marks. */
bool looks_like_json(Slice text) {
    text = text_trim(text);
    if (!text_take(&text, '['))
        return starts_object(text);
    text = text_trim(text);
    if (starts_object(text) || text_take(&text, '"'))
        return true;
    while (text_take_digits(&text).size > 0 || text_take(&text, ',') || text_take(&text, '-'))
        text = text_trim(text);
    return text_take(&text, ']') && text.size == 0;
}
