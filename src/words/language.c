#include "words/language.h"

#include <libstemmer.h>
#include <strings.h>

/* What is longer is a hash or some encoded data, and stays as it is. */
enum { LONGEST_STEMMED = 64, MOST_REMEMBERED = 32 << 10 };

icepin_status language_find(Slice name, const char **out, icepin_error *error) {
    for (const char **known = sb_stemmer_list(); *known; known++) {
        *out = *known;
        if (strlen(*out) == name.size && !strncasecmp(*out, (const char *)name.data, name.size))
            return ICEPIN_OK;
    }
    error_set(error, ICEPIN_INVALID_ARGUMENT, "'%.*s' is no language with a stemmer; the choice is",
              SLICE_ARGS(name));
    for (const char **known = sb_stemmer_list(); error && *known; known++)
        error_set(error, ICEPIN_INVALID_ARGUMENT, "%s %s%s", error->message, *known,
                  known[1] ? "," : "");
    return ICEPIN_INVALID_ARGUMENT;
}

uint32_t language_edition(void) {
    uint32_t crc = 0;
    for (const char **known = sb_stemmer_list(); *known; known++)
        crc = hash_crc32(crc, slice_of(*known));
    return crc;
}

Stemmer stemmer_make(const Allocator *allocator) {
    return (Stemmer){.words = interner_make(allocator),
                     .stems.allocator = allocator,
                     .bytes.allocator = allocator};
}

static void forget(Stemmer *stemmer) {
    interner_clear(&stemmer->words);
    buffer_clear(&stemmer->stems);
    arena_reset(&stemmer->bytes);
}

static icepin_status take_up(Stemmer *stemmer, const char *language, icepin_error *error) {
    forget(stemmer);
    sb_stemmer_delete(stemmer->algorithm);
    stemmer->algorithm = sb_stemmer_new(language, "UTF_8");
    stemmer->language = stemmer->algorithm ? language : NULL;
    return stemmer->algorithm ? ICEPIN_OK : OUT_OF_MEMORY(error);
}

/* A word that is all ending is its own stem. */
static icepin_status add_stem(Stemmer *stemmer, Slice word, icepin_error *error) {
    Slice stem = {sb_stemmer_stem(stemmer->algorithm, word.data, (int)word.size)};
    if (!stem.data)
        return OUT_OF_MEMORY(error);
    stem.size = (size_t)sb_stemmer_length(stemmer->algorithm);
    stem = stem.size > 0 ? stem : word;
    TRY(ARENA_COPY(&stemmer->bytes, stem.data, stem.data, stem.size, error));
    return buffer_append(&stemmer->stems, &stem, sizeof stem, error);
}

icepin_status stemmer_run(Stemmer *stemmer, const char *language, Slice *words, size_t count,
                          icepin_error *error) {
    if (language != stemmer->language)
        TRY(take_up(stemmer, language, error));
    /* The counts differ after a failure. */
    if (stemmer->words.count > MOST_REMEMBERED ||
        stemmer->words.count != BUFFER_COUNT(&stemmer->stems, Slice))
        forget(stemmer);
    for (size_t i = 0, number; i < count; i++) {
        if (words[i].size > LONGEST_STEMMED)
            continue;
        TRY(interner_add(&stemmer->words, words[i], &number, error));
        if (number == BUFFER_COUNT(&stemmer->stems, Slice))
            TRY(add_stem(stemmer, words[i], error));
        words[i] = BUFFER_ITEMS(&stemmer->stems, Slice)[number];
    }
    return ICEPIN_OK;
}

void stemmer_free(Stemmer *stemmer) {
    sb_stemmer_delete(stemmer->algorithm);
    interner_free(&stemmer->words);
    buffer_free(&stemmer->stems);
    arena_free(&stemmer->bytes);
}
