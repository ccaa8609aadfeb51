/* Each operation is held to a loop over single bits, at every alignment. */
#include "support/support.h"

#include <stdlib.h>

#include "base/bitmap.h"

enum { BITS = 200, BEFORE = 0xA5 };

static void check_start_is_untouched(const uint8_t *bitmap, size_t start) {
    for (size_t i = 0; i < start; i++)
        assert_int_equal(bit_get(bitmap, i), (BEFORE >> i % 8) & 1);
}

static void runs_are_written_from_any_start(void **state) {
    (void)state;
    uint64_t seed = 1;
    uint8_t bytes[BITS], bitmap[BITS / 8];
    for (size_t i = 0; i < BITS; i++)
        bytes[i] = (uint8_t)(1U << random_next(&seed) % 12);
    for (size_t start = 0; start < 20; start++) {
        for (size_t count = 0; start + count <= BITS; count++) {
            memset(bitmap, BEFORE, sizeof bitmap);
            bitmap_from_bytes(bitmap, start, bytes, count);
            for (size_t i = 0; i < count; i++)
                assert_int_equal(bit_get(bitmap, start + i), bytes[i] != 0);
            bitmap_fill(bitmap, start, count, count % 2);
            for (size_t i = 0; i < count; i++)
                assert_int_equal(bit_get(bitmap, start + i), count % 2);
            check_start_is_untouched(bitmap, start);
        }
    }
}

static void set_bits_are_counted_and_listed_up_to_any_end(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (size_t count = 1; count <= BITS; count++) {
        uint8_t *bitmap = malloc(bitmap_bytes(count)); /* Exact, for the sanitizer. */
        for (size_t i = 0; i < bitmap_bytes(count); i++)
            bitmap[i] = (uint8_t)random_next(&seed);
        uint32_t indexes[BITS];
        size_t found = bitmap_to_indexes(bitmap, count, indexes), expected = 0;
        for (size_t i = 0; i < count; i++)
            if (bit_get(bitmap, i))
                assert_int_equal(indexes[expected++], i);
        assert_int_equal(found, expected);
        assert_int_equal(bitmap_count(bitmap, count), expected);
        free(bitmap);
    }
}

static void kernels_agree_with_their_twins(void **state) {
    (void)state;
    uint64_t seed = 3;
    for (size_t size = 1; size <= 300; size++) {
        uint8_t *bytes = malloc(8 * size), *packed = malloc(size), *twin = malloc(size);
        size_t set_bits = 0;
        for (size_t i = 0; i < 8 * size; i++) {
            uint64_t random = random_next(&seed);
            bytes[i] = size % 7 == 0 ? 0xFF : (uint8_t)(random % 3 ? random >> 8 : 0);
            set_bits += (size_t)__builtin_popcount(bytes[i]);
        }
        pack_bits_portable(bytes, size, twin);
        CPU_DISPATCH(pack_bits)(bytes, size, packed);
        assert_memory_equal(packed, twin, size);
        assert_int_equal(count_bits_portable(bytes, size), set_bits);
        assert_int_equal(CPU_DISPATCH(count_bits)(bytes, size), set_bits);
        free(bytes);
        free(packed);
        free(twin);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_are_written_from_any_start),
        cmocka_unit_test(set_bits_are_counted_and_listed_up_to_any_end),
        cmocka_unit_test(kernels_agree_with_their_twins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
