/* The query of match():
 *
 *     query = all {"OR" all}
 *     all   = item {["AND"] item}
 *     item  = ["-" | "NOT"] ("(" query ")" | '"' text '"' ["*"] | text without spaces ["*"])
 *
 * The words of one item are a phrase, so user_id is the same as "user id". */
#ifndef ICEPIN_WORDS_QUERY_H
#define ICEPIN_WORDS_QUERY_H

#include "words/splitter.h"

enum { MOST_QUERY_WORDS = 1024, MOST_QUERY_DEPTH = 32 };

typedef enum WordNodeKind { WORDS_PHRASE, WORDS_ALL, WORDS_ANY } WordNodeKind;

typedef struct WordNode {
    WordNodeKind kind;
    /* Only an operand of WORDS_ALL can be excluded, and not all of its operands are. So a text that
     * matches has one of the query's words. */
    bool is_excluded;
    const struct WordNode *operands; /* At least two. */
    size_t operand_count;

    Words phrase; /* At least one. */
    Slice prefix; /* Unless it is empty, any word that starts so may stand for the phrase's last. */
} WordNode;

/* It never changes, so threads may share it. */
typedef struct WordQuery {
    Slice text;
    const char *language;       /* Or NULL. */
    const Allocator *allocator; /* For those who test a text and have no splitter at hand. */
    WordNode root;
} WordQuery;

/* The query lies in `arena`. For a malformed one, `*fault` is the offset of the fault in `text`. */
MUST_CHECK icepin_status word_query_parse(Slice text, const char *language, Arena *arena,
                                          WordQuery *out, size_t *fault, icepin_error *error);

/* Refuses a query that is too long, once so many of its words are known. */
MUST_CHECK icepin_status word_query_check_count(size_t count, icepin_error *error);

#endif
