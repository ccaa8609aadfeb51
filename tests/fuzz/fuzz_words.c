/* After 'B' the input is the content of a bundle, which every reader of one must survive. Otherwise
 * it is a query of match(), then a line feed and a text. The query's verdict must be the same on
 * the text and on the text's own words. */
#include <assert.h>

#include "base/text.h"
#include "index/terms/bm25.h"
#include "index/terms/lengths.h"
#include "index/types/list.h"
#include "sandbox.h"
#include "words/match.h"

static icepin_status admit_all(void *state, uint64_t row, bool *out, icepin_error *error) {
    (void)state, (void)row, (void)error;
    *out = true;
    return ICEPIN_OK;
}

/* With the content as the postings of two words, and then also as the lengths. */
static void rank(icepin_context *context, Slice content) {
    static const uint32_t lengths[] = {3, 0, 7, 1, 200, 9, 9, 9};
    SCOPED(buffer_free) Buffer sound = {.allocator = &context->allocator};
    lengths_put(lengths, COUNT_OF(lengths), &sound);
    Bundle given = {0, content}, choices[] = {{0, buffer_slice(&sound)}, given};
    QueryWord words[] = {{{&given, 1}, 1}, {{&given, 1}, 2}};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        SCOPED(top_rows_free)
        TopRows top = top_rows_make(3, (RowGate){.admits = admit_all}, &context->allocator);
        icepin_status status =
            bm25_rank(&(Corpus){{&choices[i], 1}, words, COUNT_OF(words)}, &top, context, NULL);
        assert(status == ICEPIN_OK || status == ICEPIN_CORRUPT);
    }
}

/* What is thinned must be sound, and have no more postings. */
static void thin(icepin_context *context, Slice key, Slice content) {
    const BundleHooks *hooks = words_index_type.bundles;
    SCOPED(buffer_free) Buffer thinned = {.allocator = &context->allocator};
    RowRange dead[] = {{1, 3}, {100, 400}};
    Digest before = {0}, after = {0};
    icepin_error error;
    if (hooks->digest(key, 0, content, &before, &error) != ICEPIN_OK)
        return;
    MUST(hooks->thin(key, 0, content, (RowRanges){dead, COUNT_OF(dead)}, &thinned, &error));
    if (thinned.size > 0)
        MUST(hooks->digest(key, 0, buffer_slice(&thinned), &after, &error));
    assert(after.count <= before.count);
}

static void read_bundle(icepin_context *context, Slice input) {
    SCOPED(buffer_free) Buffer padded = {.allocator = &context->allocator};
    buffer_put(&padded, input.data, input.size);
    Slice content = buffer_slice(&padded);
    icepin_status status =
        ngrams_index_type.bundles->digest(slice_of("gram"), 0, content, &(Digest){0}, NULL);
    assert(status == ICEPIN_OK || status == ICEPIN_CORRUPT);
    thin(context, slice_of(""), content);
    thin(context, slice_of("word"), content);
    rank(context, content);
}

static void match(icepin_context *context, Slice input, const char *language) {
    SCOPED(arena_free) Arena arena = {.allocator = &context->allocator};
    SCOPED(splitter_free) WordSplitter splitter = splitter_make(arena.allocator);
    SCOPED(buffer_free) Buffer spaced = {.allocator = arena.allocator};
    const uint8_t *feed = memchr(input.data, '\n', input.size);
    Slice line = {input.data, feed ? (size_t)(feed - input.data) : input.size},
          text = slice_after(input, line.size);
    WordQuery query;
    Words words;
    icepin_error error;
    size_t fault;
    bool on_text, on_words, is_ascii = true;
    if (word_query_parse(line, language, &arena, &query, &fault, &error) != ICEPIN_OK) {
        assert(error.status == ICEPIN_INVALID_ARGUMENT && fault <= line.size);
        return;
    }
    MUST(word_query_matches(&query, text, &splitter, &on_text, &error));
    MUST(splitter_run(&splitter, text, NULL, &words, &error));
    for (const Slice *word = words.items; words.count-- > 0; word++) {
        assert(word->size > 0 && text_is_utf8(*word));
        buffer_put_byte(&spaced, ' ');
        buffer_put(&spaced, word->data, word->size);
    }
    /* The pairs of a script without spaces would be cut up again. */
    for (size_t i = 0; i < spaced.size; i++)
        is_ascii = is_ascii && spaced.data[i] < 0x80;
    MUST(word_query_matches(&query, buffer_slice(&spaced), &splitter, &on_words, &error));
    assert(on_words == on_text || !is_ascii);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *english;
    icepin_error error;
    if (size == 0)
        return 0;
    icepin_context *context = sandbox_open();
    MUST(language_find(slice_of("english"), &english, &error));
    if (data[0] == 'B')
        read_bundle(context, (Slice){data + 1, size - 1});
    else
        match(context, (Slice){data, size}, size % 2 ? english : NULL);
    sandbox_close(context);
    return 0;
}
