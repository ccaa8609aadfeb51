#include "words/match.h"

static inline bool is_same(Slice a, Slice b) {
    return a.size == b.size && a.data[0] == b.data[0] && memcmp(a.data, b.data, a.size) == 0;
}

static inline bool has_phrase_at(const WordNode *node, const Slice *words) {
    const Slice *phrase = node->phrase.items;
    size_t last = node->phrase.count - 1;
    for (size_t i = 0; i < last; i++)
        if (!is_same(phrase[i], words[i]))
            return false;
    return is_same(phrase[last], words[last]) ||
           (node->prefix.size > 0 && slice_starts_with(words[last], node->prefix));
}

static bool holds(const WordNode *node, Words words) {
    if (node->kind == WORDS_PHRASE) {
        for (size_t i = 0; i + node->phrase.count <= words.count; i++)
            if (has_phrase_at(node, words.items + i))
                return true;
        return false;
    }
    bool deciding = node->kind == WORDS_ANY;
    for (const WordNode *it = node->operands; it < node->operands + node->operand_count; it++)
        if ((holds(it, words) != it->is_excluded) == deciding)
            return deciding;
    return !deciding;
}

icepin_status word_query_matches(const WordQuery *query, Slice text, WordSplitter *splitter,
                                 bool *out, icepin_error *error) {
    Words words;
    TRY(splitter_run(splitter, text, query->language, &words, error));
    *out = holds(&query->root, words);
    return ICEPIN_OK;
}
