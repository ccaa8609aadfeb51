/* Sets of rows against their plain twin, a word with a bit for each row. */
#include "support/support.h"

#include "column/rows.h"

static void put_bits(uint64_t bits, Buffer *out) {
    buffer_clear(out);
    for (uint64_t row = 0; row < 64; row++)
        row_ranges_put(out, row, row + (bits >> row & 1));
}

/* Also checks that the ranges ascend, are not empty and do not touch. */
static uint64_t bits_of(RowRanges rows) {
    uint64_t bits = 0;
    for (size_t i = 0; i < rows.count; i++) {
        assert_true(rows.ranges[i].start < rows.ranges[i].end);
        assert_true(i == 0 || rows.ranges[i - 1].end < rows.ranges[i].start);
        for (uint64_t row = rows.ranges[i].start; row < rows.ranges[i].end; row++)
            bits |= UINT64_C(1) << row;
    }
    assert_int_equal(row_ranges_size(rows), __builtin_popcountll(bits));
    return bits;
}

/* Anything from no row to all of them. */
static uint64_t random_set(uint64_t *seed) {
    uint64_t bits = UINT64_MAX;
    for (uint64_t thinnings = random_next(seed) % 8; thinnings > 0; thinnings--)
        bits &= random_next(seed);
    return random_next(seed) % 2 ? bits : ~bits;
}

static void sets_are_intersected_and_united(void **state) {
    (void)state;
    Buffer a = {.allocator = &system_allocator}, b = a, out = a;
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        uint64_t x = random_set(&seed), y = random_set(&seed);
        put_bits(x, &a);
        put_bits(y, &b);
        buffer_clear(&out);
        row_ranges_intersect(row_ranges_in(&a), row_ranges_in(&b), &out);
        assert_int_equal(bits_of(row_ranges_in(&out)), x & y);
        buffer_clear(&out);
        row_ranges_unite(row_ranges_in(&a), row_ranges_in(&b), &out);
        assert_int_equal(bits_of(row_ranges_in(&out)), x | y);
    }
    buffer_free(&a);
    buffer_free(&b);
    buffer_free(&out);
}

static void a_walk_takes_the_next_rows_in_any_steps(void **state) {
    (void)state;
    icepin_error error;
    Arena arena = {.allocator = &system_allocator};
    Buffer ranges = {.allocator = &system_allocator};
    for (uint64_t round = 0, seed = 2; round < 500; round++) {
        uint64_t left = random_set(&seed), taken;
        RowWalk walk = {0};
        put_bits(left, &ranges);
        assert_ok(row_ranges_keep(&ranges, &arena, &walk.rows, &error));
        do {
            uint64_t most = 1 + random_next(&seed) % 12, before = left;
            for (uint64_t i = 0; i < most; i++)
                left &= left - 1;
            buffer_clear(&ranges);
            taken = row_walk_take(&walk, most, &ranges);
            assert_int_equal(bits_of(row_ranges_in(&ranges)), before ^ left);
            assert_int_equal(taken, __builtin_popcountll(before ^ left));
        } while (taken > 0);
    }
    buffer_free(&ranges);
    arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(sets_are_intersected_and_united),
                                       cmocka_unit_test(a_walk_takes_the_next_rows_in_any_steps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
