/* Stemming, by libstemmer: under "english", "connected" and "connections" are both "connect". */
#ifndef ICEPIN_WORDS_LANGUAGE_H
#define ICEPIN_WORDS_LANGUAGE_H

#include "base/hash.h"

/* Gives libstemmer's own spelling of a name in any letter case. It lasts forever, and so languages
 * can be compared as pointers. */
MUST_CHECK icepin_status language_find(Slice name, const char **out, icepin_error *error);

/* Stands for the version of libstemmer, which does not tell its own. It is a checksum of the names
 * of its languages, which its releases add to. */
uint32_t language_edition(void);

/* Stemming is slow and words repeat, so it remembers the last ones. It serves one thread. */
typedef struct Stemmer {
    const char *language;
    struct sb_stemmer *algorithm;
    Interner words;
    Buffer stems; /* A Slice for each of the words. */
    Arena bytes;
} Stemmer;

Stemmer stemmer_make(const Allocator *allocator);

/* Replaces each word with its stem, which is on loan until the next call. */
MUST_CHECK icepin_status stemmer_run(Stemmer *stemmer, const char *language, Slice *words,
                                     size_t count, icepin_error *error);

void stemmer_free(Stemmer *stemmer);

#endif
