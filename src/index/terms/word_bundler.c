#include "index/terms/word_bundler.h"

#include "index/terms/inverter.h"
#include "index/terms/lengths.h"
#include "words/splitter.h"

typedef struct WordBundler {
    const char *language;
    const Interner *wanted;
    size_t memory;
    WordSplitter splitter;
    Inverter inverter;
    uint64_t start;
    Buffer lengths; /* uint32_t for each place so far. */
    Buffer content;
    BundleSink sink;
} WordBundler;

icepin_status word_bundler_open(const char *language, const Interner *wanted, size_t memory,
                                const Allocator *allocator, void **out, icepin_error *error) {
    WordBundler *bundler;
    TRY(MEMORY_NEW(allocator, bundler, 1, error));
    *bundler = (WordBundler){language,
                             wanted,
                             memory,
                             splitter_make(allocator),
                             inverter_make(allocator),
                             .lengths.allocator = allocator,
                             .content.allocator = allocator};
    *out = bundler;
    return ICEPIN_OK;
}

/* Most words differ from all the wanted ones in their first byte or their size, which a bit for
 * each of those tells without hashing. */
static uint64_t signature_bit(Slice word) {
    return UINT64_C(1) << ((word.data[0] + 13 * word.size) % 64);
}

static icepin_status add_wanted(WordBundler *bundler, Words words, uint64_t signature,
                                uint32_t place, icepin_error *error) {
    for (size_t i = 0, number; i < words.count; i++)
        if (signature & signature_bit(words.items[i]) &&
            interner_find(bundler->wanted, words.items[i], &number))
            TRY(inverter_add(&bundler->inverter, &words.items[i], 1, place, error));
    return ICEPIN_OK;
}

icepin_status word_bundler_add(void *state, const Vector *texts, const uint64_t *positions,
                               size_t *row, icepin_error *error) {
    WordBundler *bundler = state;
    Buffer *lengths = &bundler->lengths;
    uint64_t signature = 0;
    for (size_t i = 0; bundler->wanted && i < bundler->wanted->count; i++)
        signature |= signature_bit(interner_get(bundler->wanted, i));
    for (; *row < texts->length; ++*row) {
        if (lengths->size == 0)
            bundler->start = positions[*row];
        uint64_t place = positions[*row] - bundler->start;
        if (place >= STRETCH_PLACES || inverter_bytes(&bundler->inverter) > bundler->memory)
            break;
        Words words;
        TRY(splitter_run(&bundler->splitter, vector_slice(texts, *row), bundler->language, &words,
                         error));
        TRY(bundler->wanted ? add_wanted(bundler, words, signature, (uint32_t)place, error)
                            : inverter_add(&bundler->inverter, words.items, words.count,
                                           (uint32_t)place, error));
        while (BUFFER_COUNT(lengths, uint32_t) <= place)
            TRY(buffer_append(lengths, &(uint32_t){0}, sizeof(uint32_t), error));
        BUFFER_ITEMS(lengths, uint32_t)[place] = (uint32_t)MIN(words.count, INT32_MAX);
    }
    return ICEPIN_OK;
}

static icepin_status give_content(WordBundler *bundler, Slice key, icepin_error *error) {
    Slice content = buffer_slice(&bundler->content);
    TRY(buffer_status(&bundler->content, error));
    buffer_clear(&bundler->content);
    return content.size > 0
               ? bundler->sink.take(bundler->sink.state, key, bundler->start, content, error)
               : ICEPIN_OK;
}

static icepin_status give_word(void *state, Slice word, Posting *postings, size_t count,
                               icepin_error *error) {
    WordBundler *bundler = state;
    const uint32_t *lengths = BUFFER_ITEMS(&bundler->lengths, uint32_t);
    for (Posting *it = postings; count > MOST_PLAIN_POSTINGS && it < postings + count; it++)
        it->rarity = posting_rarity(lengths[it->place], it->frequency);
    postings_put(postings, count, &bundler->content);
    return give_content(bundler, word, error);
}

icepin_status word_bundler_flush(void *state, BundleSink sink, icepin_error *error) {
    WordBundler *bundler = state;
    bundler->sink = sink;
    lengths_put(BUFFER_ITEMS(&bundler->lengths, uint32_t),
                BUFFER_COUNT(&bundler->lengths, uint32_t), &bundler->content);
    TRY(give_content(bundler, slice_of(""), error));
    TRY(inverter_flush(&bundler->inverter, give_word, bundler, error));
    buffer_clear(&bundler->lengths);
    return ICEPIN_OK;
}

void word_bundler_close(void *state) {
    WordBundler *bundler = state;
    const Allocator *allocator = bundler->content.allocator;
    splitter_free(&bundler->splitter);
    inverter_free(&bundler->inverter);
    buffer_free(&bundler->lengths);
    buffer_free(&bundler->content);
    memory_release(allocator, bundler);
}
