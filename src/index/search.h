/* The inner steps of a probe. */
#ifndef ICEPIN_INDEX_SEARCH_H
#define ICEPIN_INDEX_SEARCH_H

#include "base/prefix.h"

/* How many of `count` ascending words, each `stride` words after the last, are below `word`. It has
 * no branch that depends on them, and so none to mispredict. */
static inline size_t search_words(const uint64_t *words, size_t stride, size_t count,
                                  uint64_t word) {
    size_t low = 0;
    while (count > 1) {
        size_t half = count / 2;
        low += half & (0 - (size_t)(words[(low + half - 1) * stride] < word));
        count -= half;
    }
    return low + (count == 1 && words[low * stride] < word);
}

/* slice_starts_with for a prefix that is mostly a byte or two, where a call would cost more. */
static inline bool search_has_prefix(Slice key, Slice prefix) {
    if (key.size < prefix.size || prefix.size > 8)
        return slice_starts_with(key, prefix);
    for (size_t i = 0; i < prefix.size; i++)
        if (key.data[i] != prefix.data[i])
            return false;
    return true;
}

/* The greatest word of a key that starts with `size` bytes whose word is `word`. */
static inline uint64_t search_last_word(uint64_t word, size_t size) {
    return size >= 8 ? word : word | UINT64_MAX >> (8 * size);
}

#endif
