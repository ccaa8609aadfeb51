/* Cuts one JSON value into a flat list of tokens, and checks it by RFC 8259. Unlike base/json.h it
 * allocates nothing per value, and keeps the digits of a number as they were written. */
#ifndef ICEPIN_TEXT_TOKENS_H
#define ICEPIN_TEXT_TOKENS_H

#include "base/buffer.h"
#include "base/limits.h"

typedef enum JsonKind {
    KIND_NULL,
    KIND_BOOLEAN,
    KIND_NUMBER, /* NaN and Infinity too, which Python writes bare. */
    KIND_STRING,
    KIND_ARRAY,
    KIND_OBJECT
} JsonKind;

/* What an envelope knows of the value of a column. */
typedef enum MemberNote {
    MEMBER_PLAIN,
    MEMBER_WITHHELD, /* The event has a placeholder for it, and the token is null. */
    MEMBER_CHANGED   /* The event also has an earlier value, which differs. */
} MemberNote;

/* An array is followed by its items, and an object by the name and the value of each member. */
typedef struct JsonToken {
    Slice text;    /* Of a string, what is inside the quotes. Of anything else, all of it. */
    uint32_t span; /* How many tokens it takes, with those inside it. */
    uint8_t kind;
    bool has_escapes;
    uint8_t note; /* A MemberNote. */
} JsonToken;

static inline const JsonToken *token_after(const JsonToken *token) {
    return token + token->span;
}

static inline bool token_is_pair(const JsonToken *value) {
    return value->kind == KIND_ARRAY && value->span > 1 &&
           token_after(value + 1) < token_after(value) &&
           token_after(token_after(value + 1)) == token_after(value);
}

/* Loops over the items of an array, or the names of an object. A name's value is `name + 1`. */
#define FOR_EACH_ITEM(item, array)                                                                 \
    for (const JsonToken *(item) = (array) + 1; (item) < token_after(array);                       \
         (item) = token_after(item))
#define FOR_EACH_MEMBER(name, object)                                                              \
    for (const JsonToken *(name) = (object) + 1; (name) < token_after(object);                     \
         (name) = token_after((name) + 1))

/* Takes the value that `text` starts with, and the spaces around it. `*out` is on loan until
 * `tokens` is used again. Bad JSON is ICEPIN_INVALID_ARGUMENT. */
MUST_CHECK icepin_status tokens_take(Slice *text, const Limits *limits, Buffer *tokens,
                                     const JsonToken **out, icepin_error *error);

/* The same for a text that must hold nothing else. */
MUST_CHECK icepin_status tokens_read(Slice text, const Limits *limits, Buffer *tokens,
                                     const JsonToken **out, icepin_error *error);

MUST_CHECK icepin_status token_unescape(const JsonToken *token, Buffer *scratch, Slice *out,
                                        icepin_error *error);

/* The text of a token, with a string's escapes undone. It may lie in `scratch`. */
static inline MUST_CHECK icepin_status token_text(const JsonToken *token, Buffer *scratch,
                                                  Slice *out, icepin_error *error) {
    *out = token->text;
    return token->has_escapes ? token_unescape(token, scratch, out, error) : ICEPIN_OK;
}

/* The size of the text up to where its first bracket is closed, or 0 if it is not. This checks
 * nothing else. */
size_t tokens_container_size(Slice text);

/* Whether the text starts as an object or an array of JSON does, and a cell of CSV hardly would. */
bool looks_like_json(Slice text);

#endif
