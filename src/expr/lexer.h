/* The tokens of filter text, and errors that point into it. */
#ifndef ICEPIN_EXPR_LEXER_H
#define ICEPIN_EXPR_LEXER_H

#include "base/bytes.h"
#include "base/error.h"

typedef enum TokenKind {
    TOKEN_END,
    TOKEN_NAME,   /* A keyword, or a column with any dots and quotes. */
    TOKEN_NUMBER, /* With its sign. */
    TOKEN_STRING, /* 'text' */
    TOKEN_HEX,    /* X'00ff' */
    TOKEN_SYMBOL
} TokenKind;

typedef struct Token {
    TokenKind kind;
    Slice text; /* As it is written. */
} Token;

/* Replaces a token with the next. To start, give one of no length at the start of the text, which
 * ends with a NUL. After a failure the token starts where the fault is. */
MUST_CHECK icepin_status token_advance(Token *token, icepin_error *error);

/* Whether the token is a symbol, or in any letter case a keyword, that is given in capitals. */
bool token_is(Token token, const char *spelling);

/* Whether the token is a name that could be a column's, and not a reserved word. */
bool token_is_column(Token token);

/* Adds to the message where `place` is in `text`, and the text around it with a caret. */
void error_point_at(icepin_error *error, const char *text, const uint8_t *place);

#endif
