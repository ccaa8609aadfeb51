/* The radix sort against qsort. Rows number the entries as they come, so stability shows too. */
#include "support/support.h"

#include <stdlib.h>

#include "column/key.h"
#include "index/sort.h"

/* So many that all workers spread them, and again the largest part of a skewed set. */
enum { MANY = 200000 };

typedef enum Shape {
    UNIFORM,
    SKEWED,
    FEW_VALUES,
    EXTREMES,
    DESCENDING,
    ALL_EQUAL,
    SHAPE_COUNT
} Shape;

static uint64_t draw(Shape shape, size_t number, uint64_t *seed) {
    uint64_t random = random_next(seed);
    switch (shape) {
    case UNIFORM:
        return random;
    case SKEWED:
        return random >> (random % 8 ? 44 + random % 20 : random % 64);
    case FEW_VALUES:
        return random % 5 << 30;
    case EXTREMES:
        return random % 8 ? UINT64_MAX : random / 8 % 2;
    case DESCENDING:
        return UINT64_MAX - number;
    default:
        return 7;
    }
}

static int compare_words(const void *left, const void *right) {
    const SortItem *a = left, *b = right;
    return a->word != b->word ? COMPARE(a->word, b->word) : COMPARE(a->row, b->row);
}

static int compare_records(const void *left, const void *right) {
    const SortRecord *a = ((const SortItem *)left)->record, *b = ((const SortItem *)right)->record;
    int order = slice_compare(record_key(a), record_key(b));
    return order ? order : COMPARE(a->row, b->row);
}

/* The key is a string: a shared prefix, and then the word without the zeros at its end. */
static SortItem make_record(uint64_t word, size_t prefix, size_t row, Buffer *key, Arena *arena) {
    uint8_t text[64];
    size_t size = prefix;
    memset(text, 'p', prefix);
    for (; word != 0; word <<= 8)
        text[size++] = (uint8_t)(word >> 56);
    buffer_clear(key);
    key_put(key, (Type){TYPE_BINARY}, (Value){.bytes = {text, size}});
    SortRecord *record = arena_allocate(arena, 1, sizeof *record + key->size);
    assert_non_null(record);
    record->row = row;
    record->key_size = (uint32_t)key->size;
    memcpy(record->key, key->data, key->size);
    return (SortItem){key_word_at(record_key(record), 0), {.record = record}};
}

typedef struct Trial {
    Shape shape;
    size_t count;
    size_t threads; /* 0 for sort_words. */
    bool has_records;
    size_t prefix;
} Trial;

static icepin_status sort_trial(const Trial *trial, SortItem *entries, const Allocator *allocator,
                                Arena *arena, icepin_error *error) {
    SortItem *spare;
    Pool pool;
    TRY(ARENA_NEW(arena, spare, trial->count, error));
    if (trial->threads == 0) {
        sort_words(entries, spare, (uint32_t)trial->count);
        return ICEPIN_OK;
    }
    TRY(pool_init(&pool, trial->threads, arena, error));
    icepin_status status =
        sort_entries(entries, spare, trial->count, trial->has_records, &pool, allocator, error);
    pool_free(&pool);
    return status;
}

static icepin_status run_trial(const Allocator *allocator, void *state, icepin_error *error) {
    const Trial *trial = state;
    Arena arena = {.allocator = &system_allocator};
    Buffer key = {.allocator = &system_allocator};
    SortItem *entries = arena_allocate(&arena, 2 * trial->count, sizeof *entries);
    assert_non_null(entries);
    SortItem *wanted = entries + trial->count;
    uint64_t seed = trial->count;
    for (size_t i = 0; i < trial->count; i++) {
        uint64_t word = draw(trial->shape, i, &seed);
        entries[i] = wanted[i] = trial->has_records
                                     ? make_record(word, trial->prefix, i, &key, &arena)
                                     : (SortItem){word, {i}};
    }
    icepin_status status = sort_trial(trial, entries, allocator, &arena, error);
    if (status == ICEPIN_OK) {
        int (*compare)(const void *, const void *) =
            trial->has_records ? compare_records : compare_words;
        qsort(wanted, trial->count, sizeof *wanted, compare);
        for (size_t i = 0; i < trial->count; i++)
            assert_int_equal(compare(&entries[i], &wanted[i]), 0);
    }
    buffer_free(&key);
    arena_free(&arena);
    return status;
}

static void check(Trial trial) {
    icepin_error error;
    assert_ok(run_trial(&system_allocator, &trial, &error));
}

static void few_entries_of_any_shape(void **state) {
    (void)state;
    const size_t counts[] = {0, 1, 2, 24, 25, 100, 9000};
    for (Shape shape = 0; shape < SHAPE_COUNT; shape++) {
        for (size_t i = 0; i < COUNT_OF(counts); i++) {
            check((Trial){shape, counts[i], 0});
            check((Trial){shape, counts[i], 2});
            check((Trial){shape, counts[i], 1, true, 0});
            check((Trial){shape, counts[i], 2, true, 45});
        }
    }
}

static void many_words_on_several_threads(void **state) {
    (void)state;
    for (Shape shape = 0; shape < SHAPE_COUNT; shape++)
        check((Trial){shape, MANY + shape, 1 + (shape + 1) % 4});
}

static void many_long_keys_on_several_threads(void **state) {
    (void)state;
    for (Shape shape = 0; shape < SHAPE_COUNT; shape++)
        check((Trial){shape, MANY + shape, 2 + shape % 2, true, shape % 3 * (size_t)11});
}

static void a_lack_of_memory_is_reported(void **state) {
    (void)state;
    sweep_allocations(run_trial, &(Trial){SKEWED, MANY, 2});
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(few_entries_of_any_shape),
        cmocka_unit_test(many_words_on_several_threads),
        cmocka_unit_test(many_long_keys_on_several_threads),
        cmocka_unit_test(a_lack_of_memory_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
