/* The words of a string, with how often each row has them. It serves match() and ranked searches.
 * It holds no positions of words, so a phrase is found as all its words and then checked. */
#include "index/terms/lengths.h"
#include "index/terms/term_search.h"
#include "index/terms/word_bundler.h"
#include "index/types/term.h"

static icepin_status define(IndexShape *shape, const char *transform, Arena *arena,
                            icepin_error *error) {
    bool has_language = transform_has_argument(transform, TOKENIZER_WORDS);
    if (!has_language && strcasecmp(transform, TOKENIZER_WORDS) != 0)
        return ICEPIN_OK;
    TRY(term_define(shape, TYPE_STRING, arena, error));
    shape->transform = TOKENIZER_WORDS;
    if (!has_language)
        return ICEPIN_OK;
    Slice name = slice_after(slice_of(transform), sizeof TOKENIZER_WORDS);
    name.size--;
    TRY(language_find(name, &shape->language, error));
    TRY(arena_format(arena, &shape->unicode_version, error, "%s and stemmers %08x",
                     shape->unicode_version, language_edition()));
    return arena_format(arena, &shape->transform, error, TOKENIZER_WORDS "[%s]", shape->language);
}

static icepin_status open_bundler(const IndexShape *shape, const void *model, size_t memory,
                                  const Allocator *allocator, void **out, icepin_error *error) {
    (void)model;
    return word_bundler_open(shape->language, NULL, memory, allocator, out, error);
}

static icepin_status thin_lengths(uint64_t start, Slice content, RowRanges dead, Buffer *scratch,
                                  Buffer *out, icepin_error *error) {
    Lengths lengths;
    if (!lengths_open(content, &lengths))
        return DAMAGED_POSTINGS(error);
    TRY(buffer_resize(scratch, lengths.place_count * sizeof(uint32_t), error));
    uint32_t *kept = BUFFER_ITEMS(scratch, uint32_t);
    for (size_t place = 0; place < lengths.place_count; place++)
        kept[place] = row_ranges_hold(dead, start + place) ? 0 : lengths_get(&lengths, place);
    lengths_put(kept, lengths.place_count, out);
    return buffer_status(out, error);
}

static icepin_status thin(Slice word, uint64_t start, Slice content, RowRanges dead, Buffer *out,
                          icepin_error *error) {
    SCOPED(buffer_free) Buffer all = {.allocator = out->allocator};
    if (word.size == 0)
        return thin_lengths(start, content, dead, &all, out, error);
    TRY(postings_read_all(content, &all, error));
    Posting *postings = BUFFER_ITEMS(&all, Posting);
    size_t kept = 0;
    for (size_t i = 0; i < BUFFER_COUNT(&all, Posting); i++)
        if (!row_ranges_hold(dead, start + postings[i].place))
            postings[kept++] = postings[i];
    if (kept == BUFFER_COUNT(&all, Posting))
        buffer_put(out, content.data, content.size);
    else if (kept > 0)
        postings_put(postings, kept, out);
    return buffer_status(out, error);
}

static bool digest_lengths(uint64_t start, Slice content, Digest *digest) {
    Lengths lengths;
    uint64_t rows = 0, words = 0;
    if (!lengths_open(content, &lengths))
        return false;
    for (size_t place = 0; place < lengths.place_count; place++) {
        uint32_t length = lengths_get(&lengths, place);
        rows += length > 0;
        words += length;
        if (length > 0)
            term_digest_add(digest, slice_of(""), start + place, length);
    }
    return rows == lengths.row_count && words == lengths.word_count;
}

static bool digest_postings(Slice word, uint64_t start, Slice content, Digest *digest) {
    PostingCursor cursor;
    const PostingBlock *block = &cursor.block;
    for (postings_start(content, &cursor); postings_next(&cursor);)
        for (size_t i = 0; i < block->count; i++)
            term_digest_add(digest, word, start + block->places[i], posting_frequency(block, i));
    return !cursor.is_damaged;
}

static icepin_status add_digest(Slice word, uint64_t start, Slice content, Digest *digest,
                                icepin_error *error) {
    bool is_sound = word.size == 0 ? digest_lengths(start, content, digest)
                                   : digest_postings(word, start, content, digest);
    return is_sound ? ICEPIN_OK : DAMAGED_POSTINGS(error);
}

static bool serves(const IndexShape *shape, const Column *column, const Predicate *predicate) {
    return predicate->op == PREDICATE_MATCH && predicate->words->language == shape->language &&
           column_is_same(shape->row_keys.items, column);
}

/* Whether the postings alone tell which rows match. */
static bool has_no_phrase(const WordNode *node) {
    bool has_none = node->phrase.count <= 1;
    for (size_t i = 0; has_none && i < node->operand_count; i++)
        has_none = has_no_phrase(&node->operands[i]);
    return has_none;
}

static icepin_status translate_phrase(const WordNode *node, Arena *arena, TermNode *out,
                                      icepin_error *error) {
    *out = (TermNode){TERMS_ALL, .operand_count = node->phrase.count};
    TRY(ARENA_NEW(arena, out->operands, out->operand_count, error));
    for (size_t i = 0; i < out->operand_count; i++)
        out->operands[i] = (TermNode){TERMS_ONE, .term = node->phrase.items[i]};
    TermNode *last = &out->operands[out->operand_count - 1],
             choices[] = {*last, {TERMS_ONE, .term = node->prefix, .is_prefix = true}};
    if (node->prefix.size > 0) {
        *last = (TermNode){TERMS_ANY, .operand_count = COUNT_OF(choices)};
        TRY(ARENA_COPY(arena, last->operands, choices, COUNT_OF(choices), error));
    }
    *out = out->operand_count == 1 ? *last : *out;
    return ICEPIN_OK;
}

static icepin_status translate_node(const WordNode *node, Arena *arena, TermNode *out,
                                    icepin_error *error) {
    if (node->kind == WORDS_PHRASE)
        return translate_phrase(node, arena, out, error);
    *out = (TermNode){node->kind == WORDS_ALL ? TERMS_ALL : TERMS_ANY};
    TRY(ARENA_NEW(arena, out->operands, node->operand_count, error));
    for (const WordNode *it = node->operands; it < node->operands + node->operand_count; it++) {
        if (it->is_excluded && !has_no_phrase(it))
            continue;
        TRY(translate_node(it, arena, &out->operands[out->operand_count], error));
        out->operands[out->operand_count++].is_excluded = it->is_excluded;
    }
    return ICEPIN_OK;
}

static icepin_status translate(const Column *column, const Predicate *predicate, Arena *arena,
                               TermNode *out, icepin_error *error) {
    (void)column;
    return translate_node(&predicate->words->root, arena, out, error);
}

static bool count(Slice content, uint64_t *rows) {
    Postings list = {0};
    bool is_sound = postings_open(content, &list);
    *rows = list.count;
    return is_sound;
}

static bool mark(Slice content, uint64_t *bitmap, unsigned *shift) {
    PostingCursor cursor;
    const PostingBlock *block = &cursor.block;
    *shift = 0;
    for (postings_start(content, &cursor); postings_next(&cursor);)
        for (size_t i = 0; i < block->count; i++)
            bitmap[block->places[i] / 64] |= UINT64_C(1) << block->places[i] % 64;
    return !cursor.is_damaged;
}

static const TermKind kind = {translate, count, mark};

static icepin_status estimate(const BundleSearch *search, uint64_t *out, icepin_error *error) {
    return term_search_estimate(&kind, search, out, error);
}

static icepin_status find(const BundleSearch *search, icepin_error *error) {
    return term_search_find(&kind, search, error);
}

static const BundleHooks hooks = {.open = open_bundler,
                                  .add = word_bundler_add,
                                  .flush = word_bundler_flush,
                                  .close = word_bundler_close,
                                  .thin = thin,
                                  .digest = add_digest,
                                  .serves = serves,
                                  .usage = "match()",
                                  .estimate = estimate,
                                  .find = find,
                                  .has_frequencies = true};

const IndexType words_index_type = {.name = INDEX_TYPE_TERM,
                                    .usage = TOKENIZER_WORDS ", " TOKENIZER_WORDS "[LANGUAGE]",
                                    .usual_transform = TOKENIZER_WORDS,
                                    .is_multivalued = true,
                                    .bundles = &hooks,
                                    .define = define};
