#include "scan/key_set.h"

#include "column/key.h"

static void put_value(Buffer *key, Type type, Value value) {
    if (type_class(type) == CLASS_REAL && value.real == 0)
        value.real = 0;
    key_put(key, type, value);
}

/* Going backward, each key becomes the first of its kind, and points at the one that was. */
static icepin_status chain_keys(KeySet *set, const uint32_t *kinds, size_t key_count, Arena *arena,
                                icepin_error *error) {
    TRY(ARENA_NEW(arena, set->first, set->distinct.count, error));
    TRY(ARENA_NEW(arena, set->found, set->distinct.count, error));
    for (size_t i = key_count; i-- > 0;) {
        uint32_t kind = kinds[i];
        set->next[i] = set->first[kind];
        set->first[kind] = (uint32_t)i;
    }
    set->has_repeats = set->distinct.count < key_count;
    return ICEPIN_OK;
}

static icepin_status number_keys(KeySet *set, const Value *values, size_t key_count, Arena *arena,
                                 icepin_error *error) {
    SCOPED(interner_free) Interner distinct = interner_make(arena->allocator);
    SCOPED(buffer_free) Buffer key = {.allocator = arena->allocator};
    TRY(ARENA_NEW(arena, set->next, key_count, error));
    for (size_t i = 0, kind; i < key_count; i++) {
        buffer_clear(&key);
        for (size_t j = 0; j < set->columns.count; j++)
            put_value(&key, set->columns.items[j].field.type, *values++);
        TRY(buffer_status(&key, error));
        TRY(interner_add(&distinct, buffer_slice(&key), &kind, error));
        set->next[i] = (uint32_t)kind;
    }
    TRY(interner_freeze(&distinct, arena, &set->distinct, error));
    return chain_keys(set, set->next, key_count, arena, error);
}

static icepin_status make_filter(KeySet *set, const Value *values, size_t key_count, Arena *arena,
                                 icepin_error *error) {
    SCOPED(arena_free) Arena scratch = {.allocator = arena->allocator};
    size_t width = set->columns.count;
    ColumnKeys *wanted;
    TRY(ARENA_NEW(&scratch, wanted, width, error));
    for (size_t j = 0; j < width; j++) {
        Value *own = NULL;
        if (width > 1)
            TRY(ARENA_NEW(&scratch, own, key_count, error));
        for (size_t i = 0; own && i < key_count; i++)
            own[i] = values[i * width + j];
        wanted[j] = (ColumnKeys){&set->columns.items[j].path, own ? own : values, key_count};
    }
    return filter_of_keys(set->columns.items->schema, wanted, width, arena, &set->filter, error);
}

icepin_status key_set_make(Columns columns, const Value *values, size_t key_count, Arena *arena,
                           KeySet *out, icepin_error *error) {
    *out = (KeySet){.columns = columns, .count = key_count};
    if (key_count > UINT32_MAX)
        return FAIL(error, ICEPIN_UNSUPPORTED, "a batch of 2^32 keys or more is not supported");
    TRY(number_keys(out, values, key_count, arena, error));
    return make_filter(out, values, key_count, arena, error);
}

icepin_status key_set_match(const KeySet *set, const Vector *batch, const size_t *places,
                            uint8_t *alive, uint32_t *numbers, Buffer *scratch,
                            icepin_error *error) {
    for (size_t row = 0, number = 0; row < batch->length; row++) {
        if (!bit_get(alive, row))
            continue;
        buffer_clear(scratch);
        for (size_t i = 0; i < set->columns.count; i++)
            put_value(scratch, set->columns.items[i].field.type,
                      vector_get(&batch->children[places[i]], row));
        TRY(buffer_status(scratch, error));
        bit_put(alive, row, interner_find(&set->distinct, buffer_slice(scratch), &number));
        numbers[row] = (uint32_t)number;
    }
    return ICEPIN_OK;
}
