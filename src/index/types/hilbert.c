#include "index/types/hilbert.h"

#include <stdio.h>

#include "column/key.h"
#include "column/parse.h"
#include "index/search.h"

#define HILBERT "hilbert"

enum { MOST_HILBERT_COLUMNS = 4 };

/* The quantiles of a column as normalized keys, and the word after each one's first byte. */
typedef struct Axis {
    Slice *quantiles;
    uint64_t *words;
} Axis;

typedef struct Curve {
    Columns keys;
    unsigned bits;
    Axis axes[MOST_HILBERT_COLUMNS];
} Curve;

static icepin_status define(IndexShape *shape, const char *transform, Arena *arena,
                            icepin_error *error) {
    (void)arena;
    if (strcasecmp(transform, HILBERT) != 0)
        return ICEPIN_OK;
    if (shape->keys.count < 2 || shape->keys.count > MOST_HILBERT_COLUMNS)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "a Hilbert curve takes from 2 to %d key columns, not %zu", MOST_HILBERT_COLUMNS,
                    shape->keys.count);
    shape->transform = HILBERT;
    shape->value_type = (Type){TYPE_INT64};
    shape->computed_keys = shape->keys.count;
    return ICEPIN_OK;
}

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

/* How many quantiles lie below the value. A number's word tells, unless it is that of a null. */
static uint32_t rank_of(const Axis *axis, size_t count, Type type, Value value, Buffer *key) {
    if (key_is_word(type) && !value.is_null && key_word(type, value) != 0)
        return (uint32_t)search_words(axis->words, 1, count, key_word(type, value));
    key->size = 0;
    key_put(key, type, value);
    uint64_t word = key_word_at(buffer_slice(key), 1);
    size_t low = search_words(axis->words, 1, count, word);
    BISECT(low, low < count && axis->words[low] == word ? count : low, middle,
           slice_compare(axis->quantiles[middle], buffer_slice(key)) < 0);
    return (uint32_t)low;
}

static icepin_status extract(const Extraction *batch, icepin_error *error) {
    const Curve *curve = batch->model;
    size_t count = batch->keys->length;
    uint32_t coordinates[MOST_HILBERT_COLUMNS];
    TRY(buffer_resize(&batch->order->values, count * sizeof(uint64_t), error));
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < curve->keys.count; i++)
            coordinates[i] = rank_of(&curve->axes[i], ((size_t)1 << curve->bits) - 1,
                                     curve->keys.items[i].field.type,
                                     vector_get(&batch->keys[i], row), batch->scratch);
        BUFFER_ITEMS(&batch->order->values, uint64_t)
        [row] = hilbert_position(coordinates, curve->keys.count, curve->bits);
    }
    TRY(buffer_status(batch->scratch, error));
    return vector_commit(batch->order, NULL, count, error);
}

static const icepin_property *find_quantiles(const IndexPart *part, const Column *column) {
    char key[sizeof QUANTILES_PROPERTY + 16];
    (void)snprintf(key, sizeof key, QUANTILES_PROPERTY, column->field.id);
    return index_part_property(part, key);
}

/* Entries that may be merged must lie on one curve, so new ones take that of an old part. */
static icepin_status train(const IndexShape *shape, const Training *training, Arena *arena,
                           IndexPart *part, icepin_error *error) {
    Columns keys = shape->keys;
    TRY(ARENA_NEW(arena, part->properties, keys.count, error));
    for (size_t i = 0; i < training->old_part_count; i++) {
        size_t found = 0;
        for (const icepin_property *property;
             found < keys.count &&
             (property = find_quantiles(training->old_parts[i], &keys.items[found]));)
            part->properties[found++] = *property;
        if (found == keys.count) {
            part->property_count = found;
            return ICEPIN_OK;
        }
    }
    return training->splits.count > 0 ? hilbert_find_quantiles(shape, training, arena, part, error)
                                      : ICEPIN_OK;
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

static icepin_status load_curve(const IndexShape *shape, const IndexPart *part, ModelFile file,
                                Arena *arena, const void **out, icepin_error *error) {
    (void)file;
    Columns keys = shape->keys;
    Curve *curve;
    TRY(ARENA_NEW(arena, curve, 1, error));
    curve->keys = keys;
    *out = curve;
    SCOPED(buffer_free) Buffer key = {.allocator = arena->allocator};
    for (size_t i = 0; i < keys.count; i++)
        TRY(read_axis(curve, i, part, &key, arena, error));
    return ICEPIN_OK;
}

/* The pages that a box touches hold entries outside it too. */
static unsigned cost(const IndexShape *shape, size_t place, const Predicate *predicate) {
    (void)place;
    return predicate_has_ranges(predicate) ? (unsigned)shape->keys.count : 0;
}

const IndexType hilbert_index_type = {.name = INDEX_TYPE_SCALAR,
                                      .usage = HILBERT,
                                      .define = define,
                                      .train = train,
                                      .load_model = load_curve,
                                      .extract = extract,
                                      .cost = cost};
