#include "index/types/hilbert.h"

#include <stdio.h>

#include "column/key.h"
#include "column/parse.h"
#include "index/search.h"
#include "index/types/hilbert_format.h"

enum { VALUE_SIZE = 9 /* Of the transform value, in a normalized key. */ };

/* The quantiles of a column as normalized keys, and the word after each one's first byte. */
typedef struct Axis {
    Slice *quantiles;
    uint64_t *words;
} Axis;

struct Curve {
    Columns keys;
    unsigned bits;
    Axis axes[MOST_HILBERT_COLUMNS];
};

/* The position of a point whose `count` coordinates have `bits` bits each, by John Skilling's
 * method from "Programming the Hilbert curve" (2004). */
static uint64_t hilbert_position(const uint32_t *coordinates, size_t count, unsigned bits) {
    uint32_t x[MOST_HILBERT_COLUMNS] = {0}, flips = 0;
    memcpy(x, coordinates, count * sizeof *x);
    for (unsigned bit = bits - 1; bit > 0; bit--) {
        uint32_t lower = (1U << bit) - 1;
        for (size_t i = 0; i < count; i++) {
            /* Where the bit is set, the first axis is mirrored below it; else the two are
             * exchanged. */
            uint32_t is_set = 0 - (x[i] >> bit & 1), exchanged = (x[0] ^ x[i]) & lower & ~is_set;
            x[0] ^= (lower & is_set) | exchanged;
            x[i] ^= exchanged;
        }
    }
    for (size_t i = 1; i < count; i++)
        x[i] ^= x[i - 1];
    for (unsigned bit = bits - 1; bit > 0; bit--)
        flips ^= ((1U << bit) - 1) & (0 - (x[count - 1] >> bit & 1));
    uint64_t position = 0;
    for (unsigned bit = bits; bit-- > 0;)
        for (size_t i = 0; i < count; i++)
            position = position << 1 | ((x[i] ^ flips) >> bit & 1);
    return position;
}

/* How many quantiles lie below the key. */
static uint32_t rank_of(const Axis *axis, size_t count, Slice key) {
    uint64_t word = key_word_at(key, 1);
    size_t low = search_words(axis->words, 1, count, word);
    for (size_t high = low < count && axis->words[low] == word ? count : low; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (slice_compare(axis->quantiles[middle], key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return (uint32_t)low;
}

void curve_place(const Curve *curve, uint8_t *key, size_t size) {
    uint32_t coordinates[MOST_HILBERT_COLUMNS];
    Slice rest = {key + VALUE_SIZE, size - VALUE_SIZE};
    for (size_t i = 0; i < curve->keys.count; i++) {
        Slice value = {rest.data, key_size(curve->keys.items[i].field.type, rest)};
        coordinates[i] = rank_of(&curve->axes[i], ((size_t)1 << curve->bits) - 1, value);
        rest = slice_after(rest, value.size);
    }
    store_u64_big_endian(key + 1,
                         hilbert_position(coordinates, curve->keys.count, curve->bits) ^ SIGN_BIT);
}

static const icepin_property *find_quantiles(const IndexPart *part, const Column *column) {
    char key[sizeof QUANTILES_PROPERTY + 16];
    (void)snprintf(key, sizeof key, QUANTILES_PROPERTY, column->field.id);
    for (size_t i = 0; i < part->property_count; i++)
        if (strcmp(part->properties[i].key, key) == 0)
            return &part->properties[i];
    return NULL;
}

icepin_status hilbert_inherit(const IndexPart *from, Columns keys, Arena *arena, IndexPart *to,
                              bool *found, icepin_error *error) {
    TRY(ARENA_NEW(arena, to->properties, keys.count, error));
    *found = true;
    for (size_t i = 0; *found && i < keys.count; i++) {
        const icepin_property *property = find_quantiles(from, &keys.items[i]);
        *found = property != NULL;
        if (property)
            to->properties[i] = *property;
    }
    to->property_count = *found ? keys.count : 0;
    return ICEPIN_OK;
}

static icepin_status damaged(const Field *field, icepin_error *error) {
    return FAIL(error, ICEPIN_CORRUPT, "the index's quantiles of column '%s' are damaged",
                field->name);
}

static icepin_status read_quantile(const Field *field, Slice text, Buffer *key, Arena *arena,
                                   Slice *out, icepin_error *error) {
    Value value = NULL_VALUE;
    icepin_status status =
        slice_equal(text, slice_of(NULL_QUANTILE))
            ? ICEPIN_OK
            : value_parse(quantile_type(field->type), text, arena, &value, error);
    if (status != ICEPIN_OK)
        return status == ICEPIN_OUT_OF_MEMORY ? status : damaged(field, error);
    buffer_clear(key);
    key_put(key, field->type, value);
    TRY(buffer_status(key, error));
    out->size = key->size;
    return ARENA_COPY(arena, out->data, key->data, key->size, error);
}

static icepin_status read_axis(Curve *curve, size_t column, const IndexPart *part, Buffer *key,
                               Arena *arena, icepin_error *error) {
    const Field *field = &curve->keys.items[column].field;
    const icepin_property *property = find_quantiles(part, &curve->keys.items[column]);
    if (!property)
        return damaged(field, error);
    const char *text = property->value;
    Axis *axis = &curve->axes[column];
    size_t count = 1;
    for (const char *comma = text; (comma = strchr(comma, ',')); comma++)
        count++;
    curve->bits = column == 0 ? MIN(bit_width(count), MOST_CURVE_BITS) : curve->bits;
    if (count + 1 != (size_t)1 << curve->bits)
        return damaged(field, error);
    TRY(ARENA_NEW(arena, axis->quantiles, count, error));
    TRY(ARENA_NEW(arena, axis->words, count, error));
    for (size_t i = 0; i < count; i++) {
        Slice item = {(const uint8_t *)text, strcspn(text, ",")};
        TRY(read_quantile(field, item, key, arena, &axis->quantiles[i], error));
        axis->words[i] = key_word_at(axis->quantiles[i], 1);
        text += item.size + 1;
    }
    return ICEPIN_OK;
}

icepin_status curve_read(const IndexPart *part, Columns keys, Arena *arena, const Curve **out,
                         icepin_error *error) {
    Curve *curve;
    TRY(ARENA_NEW(arena, curve, 1, error));
    curve->keys = keys;
    *out = curve;
    Buffer key = {.allocator = arena->allocator};
    icepin_status status = ICEPIN_OK;
    for (size_t i = 0; status == ICEPIN_OK && i < keys.count; i++)
        status = read_axis(curve, i, part, &key, arena, error);
    buffer_free(&key);
    return status;
}
