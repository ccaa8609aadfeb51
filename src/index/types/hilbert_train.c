/* The quantiles of the key columns, from evenly spread rows. */
#include "column/format.h"
#include "index/types/hilbert.h"
#include "index/types/sample.h"

enum {
    ENTRIES_PER_CELL = 64,
    FEWEST_BITS = 4,
    SAMPLES_PER_QUANTILE = 32,
    LONGEST_QUANTILE = 48 /* Bytes of a string or a binary. */
};

typedef struct RowSample {
    Columns keys;
    size_t count;
    size_t filled;
    Value *values; /* Column after column. */
    Arena arena;
} RowSample;

static icepin_status keep_values(void *state, SplitBatch *batch, icepin_error *error) {
    RowSample *sample = state;
    for (size_t column = 0; column < sample->keys.count; column++) {
        Type type = sample->keys.items[column].field.type;
        for (size_t row = 0; row < batch->rows->length; row++) {
            Value *value = &sample->values[column * sample->count + sample->filled + row];
            *value = vector_get(&batch->rows->children[column], row);
            if (!value->is_null && type_class(type) == CLASS_BYTES)
                value->bytes.size = MIN(value->bytes.size, LONGEST_QUANTILE);
            TRY(value_keep(type, value, &sample->arena, error));
        }
    }
    sample->filled += batch->rows->length;
    return ICEPIN_OK;
}

static icepin_status write_quantiles(const RowSample *sample, size_t column, size_t cells,
                                     Arena *arena, icepin_property *out, icepin_error *error) {
    Field field = sample->keys.items[column].field;
    Value *samples = sample->values + column * sample->count;
    SCOPED(buffer_free) Buffer text = {.allocator = arena->allocator};
    values_sort(field.type, samples, sample->count);
    for (size_t i = 1; i < cells; i++) {
        Value value = samples[i * sample->count / cells];
        buffer_put_text(&text, i > 1 ? "," : "");
        if (value.is_null)
            buffer_put_text(&text, NULL_QUANTILE);
        else
            value_format(quantile_type(field.type), value, &text);
    }
    const char *whole = buffer_text(&text);
    TRY(buffer_status(&text, error));
    TRY(arena_format(arena, &out->key, error, QUANTILES_PROPERTY, field.id));
    return arena_text(arena, whole, &out->value, error);
}

icepin_status hilbert_find_quantiles(const IndexShape *shape, const Training *training,
                                     Arena *arena, IndexPart *part, icepin_error *error) {
    Columns keys = shape->keys;
    uint64_t total = training_count_rows(training);
    size_t bits = (bit_width(total / ENTRIES_PER_CELL) + keys.count - 1) / keys.count,
           cells = (size_t)1 << MIN(MAX(bits, FEWEST_BITS), MOST_CURVE_BITS);
    RowSample sample = {keys, MIN(cells * SAMPLES_PER_QUANTILE, total),
                        .arena.allocator = arena->allocator};
    icepin_status status;
    TRY_OR_DONE(ARENA_NEW(&sample.arena, sample.values, keys.count * sample.count, error));
    TRY_OR_DONE(
        training_sample(shape, training, (Spots){sample.count, 1}, keep_values, &sample, error));
    for (; part->property_count < keys.count; part->property_count++)
        TRY_OR_DONE(write_quantiles(&sample, part->property_count, cells, arena,
                                    &part->properties[part->property_count], error));
done:
    arena_free(&sample.arena);
    return status;
}
