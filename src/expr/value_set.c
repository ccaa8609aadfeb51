#include "expr/value_set.h"

#include "base/cpu.h"
#include "base/hash.h"

/* Numbers of up to eight bytes are kept as words, with linear probing. Most rows are not in the
 * set, and a probe for one ends at a branch that cannot be predicted. So each row is first tried,
 * without a branch, against a prefilter with eight bits for each slot. */
struct ValueSet {
    size_t width;
    uint64_t *slots; /* 0 where empty. NULL if the values are not words. */
    uint8_t *prefilter;
    unsigned slot_bits;
    bool has_zero;
    Interner strings;
};

/* The word's bit in the prefilter, whose byte is numbered as its first slot is. */
static inline size_t prefilter_bit(const ValueSet *set, uint64_t word) {
    return ((word ^ word >> 29) * UINT64_C(0x9E3779B97F4A7C15)) >> (61 - set->slot_bits);
}

/* The slot that holds `word`, or the empty one where it would go. */
static inline uint64_t *find_slot(const ValueSet *set, uint64_t word) {
    size_t slot = prefilter_bit(set, word) / 8, mask = ((size_t)1 << set->slot_bits) - 1;
    while (set->slots[slot] != word && set->slots[slot] != 0)
        slot = (slot + 1) & mask;
    return &set->slots[slot];
}

static icepin_status add_words(ValueSet *set, Type type, const Value *values, size_t count,
                               Arena *arena, icepin_error *error) {
    set->slot_bits = MAX(bit_width(2 * count), 8);
    TRY(ARENA_NEW(arena, set->slots, (size_t)1 << set->slot_bits, error));
    TRY(ARENA_NEW(arena, set->prefilter, (size_t)1 << set->slot_bits, error));
    for (size_t i = 0; i < count; i++) {
        uint8_t bytes[8] = {0};
        value_store(type, values[i], bytes);
        uint64_t word = load_u64(bytes);
        bit_put(set->prefilter, prefilter_bit(set, word), true);
        *find_slot(set, word) = word;
        set->has_zero |= word == 0;
    }
    return ICEPIN_OK;
}

static icepin_status add_strings(ValueSet *set, Type type, const Value *values, size_t count,
                                 Arena *arena, icepin_error *error) {
    SCOPED(interner_free) Interner strings = interner_make(arena->allocator);
    for (const Value *value = values; value < values + count; value++) {
        Slice wide = {(const uint8_t *)&value->wide, sizeof value->wide};
        TRY(interner_add(&strings, type.kind == TYPE_DECIMAL ? wide : value->bytes, &(size_t){0},
                         error));
    }
    return interner_freeze(&strings, arena, &set->strings, error);
}

icepin_status value_set_make(Type type, const Value *values, size_t count, Arena *arena,
                             const ValueSet **out, icepin_error *error) {
    ValueSet *set;
    TRY(ARENA_NEW(arena, set, 1, error));
    set->width = type_width(type);
    *out = set;
    bool fits_words = type_class(type) != CLASS_BYTES && type.kind != TYPE_DECIMAL;
    return (fits_words ? add_words : add_strings)(set, type, values, count, arena, error);
}

ALWAYS_INLINE uint64_t load_word(const uint8_t *values, size_t row, size_t width) {
    uint64_t word = 0;
    memcpy(&word, values + row * width, width);
    return word;
}

ALWAYS_INLINE uint64_t find_words(const ValueSet *set, const uint8_t *values, uint64_t rows,
                                  size_t width) {
    uint64_t likely = 0, found = 0;
    for (; rows; rows &= rows - 1) {
        size_t row = (size_t)__builtin_ctzll(rows);
        likely |=
            (uint64_t)bit_get(set->prefilter, prefilter_bit(set, load_word(values, row, width)))
            << row;
    }
    for (; likely; likely &= likely - 1) {
        size_t row = (size_t)__builtin_ctzll(likely);
        uint64_t word = load_word(values, row, width);
        found |= (uint64_t)(word ? *find_slot(set, word) != 0 : set->has_zero) << row;
    }
    return found;
}

static uint64_t find_strings(const ValueSet *set, const Vector *vector, size_t first,
                             uint64_t rows) {
    uint64_t found = 0;
    for (; rows; rows &= rows - 1) {
        size_t row = (size_t)__builtin_ctzll(rows), number;
        Slice bytes = stored_bytes(vector, set->width, first + row);
        found |= (uint64_t)interner_find(&set->strings, bytes, &number) << row;
    }
    return found;
}

uint64_t value_set_find(const ValueSet *set, const Vector *vector, size_t first, uint64_t rows) {
    if (!set->slots)
        return find_strings(set, vector, first, rows);
    const uint8_t *values = vector->values.data + first * set->width;
    switch (set->width) {
    case 1:
        return find_words(set, values, rows, 1);
    case 2:
        return find_words(set, values, rows, 2);
    case 4:
        return find_words(set, values, rows, 4);
    default:
        return find_words(set, values, rows, 8);
    }
}
