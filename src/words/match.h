/* Holds the words of a text against a query. */
#ifndef ICEPIN_WORDS_MATCH_H
#define ICEPIN_WORDS_MATCH_H

#include "words/query.h"

/* Takes at most the product of the two counts of words in time. */
MUST_CHECK icepin_status word_query_matches(const WordQuery *query, Slice text,
                                            WordSplitter *splitter, bool *out, icepin_error *error);

#endif
