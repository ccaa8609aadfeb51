#include "words/splitter.h"

#include "base/bitmap.h"
#include "words/fold.h"

WordSplitter splitter_make(const Allocator *allocator) {
    Buffer empty = {.allocator = allocator};
    return (WordSplitter){empty, empty, empty, empty, stemmer_make(allocator)};
}

/* Words start and end where the mask changes. Going from change to change takes no branch that
 * depends on the length of a word. */
static icepin_status find_words(WordSplitter *splitter, icepin_error *error) {
    enum { MOST_PER_STEP = 32 };
    Buffer *folded = &splitter->folded, *words = &splitter->words;
    size_t size = folded->size, step_count = size / 64 + 1;
    TRY(buffer_resize(folded, 64 * step_count, error));
    memset(folded->data + size, 0, folded->size - size);
    TRY(buffer_resize(&splitter->mask, 8 * step_count, error));
    bitmap_from_bytes(splitter->mask.data, 0, folded->data, folded->size);

    size_t started = 0, ended = 0;
    uint64_t carry = 0;
    for (size_t step = 0; step < step_count; step++) {
        TRY(buffer_resize(words, (started + MOST_PER_STEP) * sizeof(Slice), error));
        Slice *items = BUFFER_ITEMS(words, Slice);
        const uint8_t *bytes = folded->data + 64 * step;
        uint64_t inside = load_u64(splitter->mask.data + 8 * step), after = inside << 1 | carry;
        for (uint64_t starts = inside & ~after; starts; starts &= starts - 1)
            items[started++].data = bytes + __builtin_ctzll(starts);
        for (uint64_t ends = ~inside & after; ends; ends &= ends - 1, ended++)
            items[ended].size = (size_t)(bytes + __builtin_ctzll(ends) - items[ended].data);
        carry = inside >> 63;
    }
    words->size = ended * sizeof(Slice);
    return ICEPIN_OK;
}

icepin_status splitter_run(WordSplitter *splitter, Slice text, const char *language, Words *out,
                           icepin_error *error) {
    TRY(text_fold(text, &splitter->characters, &splitter->folded, error));
    TRY(find_words(splitter, error));
    Slice *words = BUFFER_ITEMS(&splitter->words, Slice);
    *out = (Words){words, BUFFER_COUNT(&splitter->words, Slice)};
    return language ? stemmer_run(&splitter->stemmer, language, words, out->count, error)
                    : ICEPIN_OK;
}

void splitter_free(WordSplitter *splitter) {
    buffer_free(&splitter->folded);
    buffer_free(&splitter->characters);
    buffer_free(&splitter->mask);
    buffer_free(&splitter->words);
    stemmer_free(&splitter->stemmer);
}
