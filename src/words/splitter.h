/* src/words says what the words of a text are, and whether they match a query. Filters, indexes and
 * ranked searches all ask here, and so they cannot disagree.
 *
 *   text -> fold.h -> splitter.h, with language.h -> match.h, for a query of query.h
 *
 * This header cuts a text into its words. */
#ifndef ICEPIN_WORDS_SPLITTER_H
#define ICEPIN_WORDS_SPLITTER_H

#include "words/language.h"

/* None is empty or holds a NUL. */
typedef struct Words {
    const Slice *items;
    size_t count;
} Words;

/* It serves one thread, and keeps its memory from text to text. A zeroed one may be freed. */
typedef struct WordSplitter {
    Buffer folded;
    Buffer characters;
    Buffer mask;  /* A bit for each byte of `folded` that belongs to a word. */
    Buffer words; /* Slice. */
    Stemmer stemmer;
} WordSplitter;

WordSplitter splitter_make(const Allocator *allocator);

/* `language` is one that language_find gave, or NULL to leave words unstemmed. The words are on
 * loan until the next call. */
MUST_CHECK icepin_status splitter_run(WordSplitter *splitter, Slice text, const char *language,
                                      Words *out, icepin_error *error);

void splitter_free(WordSplitter *splitter);

#endif
