/* Finds the rows that score highest for some words, by Okapi BM25 with k1 = 1.2 and b = 0.75.
 *
 * It is MAXSCORE, a word at a time. The rarest word goes first, since its rows raise the score to
 * beat soonest. A word's postings are scored, and the commoner words are only looked up in the rows
 * that could still win. A stretch or a block is skipped unread if its bound and those of the
 * commoner words fall short together, which soon holds for all of a common word.
 *
 * Many words together have bounds that rule out little, and each posting would then cost a look at
 * all of them. So for a long query every posting is simply added to its row's score. */
#ifndef ICEPIN_INDEX_TERMS_BM25_H
#define ICEPIN_INDEX_TERMS_BM25_H

#include "index/read/bundles.h"
#include "index/read/top_rows.h"

typedef struct QueryWord {
    Bundles postings;
    size_t repeats; /* How often the query has it. */
} QueryWord;

/* The bundles of all rows that count, whether or not they may be among the results. */
typedef struct Corpus {
    Bundles lengths;
    const QueryWord *words;
    size_t word_count;
} Corpus;

/* Offers `top` each row that has any of the words and could be among its rows. */
MUST_CHECK icepin_status bm25_rank(const Corpus *corpus, TopRows *top, icepin_context *context,
                                   icepin_error *error);

#endif
