#include "words/fold.h"

#include <assert.h>
#include <utf8proc.h>

#include "base/text.h"

typedef utf8proc_int32_t Character;

enum {
    FOLDING =
        UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE,
    LONGEST_DECOMPOSITION = 32,
    /* No real text has more marks on one letter. Sorting any number would take quadratic time. */
    MOST_SORTED_MARKS = 30,
    ZERO_WIDTH_SPACE = 0x200B
};

static inline uint8_t fold_ascii(uint8_t byte) {
    uint8_t small = byte | 0x20;
    bool is_kept = ((uint8_t)(small - 'a') <= 'z' - 'a') | ((uint8_t)(byte - '0') <= 9);
    return is_kept ? small : 0;
}

static bool is_mark(Character character) {
    utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME;
}

/* A letter, a mark or a number. */
static bool is_in_words(Character character) {
    utf8proc_category_t category = utf8proc_category(character);
    return category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
}

/* Korean has spaces, but joins its particles to the word before. */
static bool is_unspaced(Character character) {
    static const Character ranges[][2] = {
        {0x0E00, 0x0EFF},  /* Thai, Lao */
        {0x1000, 0x109F},  /* Myanmar */
        {0x1780, 0x17FF},  /* Khmer */
        {0x3005, 0x9FFF},  /* Kana, Bopomofo, Han */
        {0xA000, 0xA48F},  /* Yi */
        {0xAC00, 0xD7A3},  /* Hangul */
        {0xF900, 0xFAFF},  /* Han */
        {0x20000, 0x3FFFF} /* Han */
    };
    for (size_t i = 0; i < COUNT_OF(ranges) && character >= ranges[i][0]; i++)
        if (character <= ranges[i][1])
            return true;
    return false;
}

static void sort_last_mark(Character *characters, size_t last) {
    Character mark = characters[last];
    int order = utf8proc_get_property(mark)->combining_class;
    size_t at = last;
    for (; order > 0 && at > 0 && last - at < MOST_SORTED_MARKS &&
           utf8proc_get_property(characters[at - 1])->combining_class > order;
         at--)
        characters[at] = characters[at - 1];
    characters[at] = mark;
}

/* A symbol is left out before it is decomposed, or the TM of a trade mark would join its word. */
static icepin_status add_character(Character character, Buffer *characters, icepin_error *error) {
    bool is_kept = is_in_words(character) ||
                   (utf8proc_get_property(character)->ignorable && character != ZERO_WIDTH_SPACE);
    TRY(buffer_reserve(characters, LONGEST_DECOMPOSITION * sizeof character, error));
    Character *items = BUFFER_ITEMS(characters, Character);
    size_t known = BUFFER_COUNT(characters, Character);
    utf8proc_ssize_t count =
        utf8proc_decompose_char(is_kept ? character : ' ', items + known, LONGEST_DECOMPOSITION,
                                (utf8proc_option_t)FOLDING, &(int){0});
    assert(count >= 0 && count <= LONGEST_DECOMPOSITION);
    for (size_t i = known; i < known + (size_t)count; i++)
        sort_last_mark(items, i);
    characters->size += (size_t)count * sizeof character;
    return ICEPIN_OK;
}

/* Takes the text up to the next ASCII character that parts words. */
static icepin_status take_normalized(Slice *text, Buffer *characters, icepin_error *error) {
    buffer_clear(characters);
    while (text->size > 0 && (text->data[0] >= 0x80 || fold_ascii(text->data[0]))) {
        Character character;
        utf8proc_ssize_t taken =
            utf8proc_iterate(text->data, (utf8proc_ssize_t)text->size, &character);
        TRY(add_character(taken > 0 ? character : ' ', characters, error));
        *text = slice_after(*text, (size_t)MAX(taken, 1));
    }
    utf8proc_ssize_t count = utf8proc_normalize_utf32(
        BUFFER_ITEMS(characters, Character), (utf8proc_ssize_t)BUFFER_COUNT(characters, Character),
        UTF8PROC_STABLE | UTF8PROC_COMPOSE);
    characters->size = (size_t)count * sizeof(Character);
    return ICEPIN_OK;
}

static void put_characters(const Character *from, const Character *end, Buffer *out) {
    for (; from < end; from++)
        buffer_put_utf8(out, (uint32_t)*from);
}

static void put_apart(const Character *from, const Character *end, Buffer *out) {
    buffer_put_byte(out, 0);
    put_characters(from, end, out);
    buffer_put_byte(out, 0);
}

/* It goes by clusters: a character with the marks that follow it. */
static void put_words(const Character *cluster, const Character *end, Buffer *out) {
    const Character *unspaced = NULL; /* The cluster before, if it is of such a script. */
    for (const Character *next; cluster < end; cluster = next) {
        for (next = cluster + 1; next < end && is_mark(*next);)
            next++;
        const Character *before = unspaced;
        unspaced = NULL;
        if (!is_in_words(*cluster) || is_mark(*cluster)) {
            buffer_put_byte(out, 0);
        } else if (is_unspaced(*cluster)) {
            if (before)
                put_apart(before, next, out);
            put_apart(cluster, next, out);
            unspaced = cluster;
        } else {
            put_characters(cluster, next, out);
        }
    }
}

/* Returns whether it was all ASCII. Otherwise the result is of no use. */
static bool fold_as_ascii(Slice text, uint8_t *restrict out) {
    uint8_t all = 0;
    for (size_t i = 0; i < text.size; i++) {
        all |= text.data[i];
        out[i] = fold_ascii(text.data[i]);
    }
    return all < 0x80;
}

/* The bytes before the first word that is not all ASCII. */
static size_t count_plain(Slice text) {
    size_t size = 0;
    while (size < text.size && text.data[size] < 0x80)
        size++;
    while (size < text.size && size > 0 && fold_ascii(text.data[size - 1]))
        size--;
    return size;
}

icepin_status text_fold(Slice text, Buffer *scratch, Buffer *out, icepin_error *error) {
    buffer_clear(out);
    TRY(buffer_resize(out, text.size, error));
    if (fold_as_ascii(text, out->data))
        return ICEPIN_OK;
    buffer_clear(out);
    while (text.size > 0) {
        Slice plain = {text.data, count_plain(text)};
        TRY(buffer_reserve(out, plain.size, error));
        fold_as_ascii(plain, buffer_end(out));
        out->size += plain.size;
        text = slice_after(text, plain.size);
        if (text.size == 0)
            break;
        TRY(take_normalized(&text, scratch, error));
        const Character *characters = BUFFER_ITEMS(scratch, Character);
        put_words(characters, characters + BUFFER_COUNT(scratch, Character), out);
    }
    return buffer_status(out, error);
}
