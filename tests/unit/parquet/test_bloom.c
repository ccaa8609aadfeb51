#include "support/support.h"

#include "parquet/bloom.h"

enum { LARGEST = 64 * BLOOM_BLOCK, HASHES = 40 };

static void fill(BloomInsertKernel *insert, uint8_t *blocks, size_t size) {
    uint64_t seed = 1;
    memset(blocks, 0, size);
    for (size_t i = 0; i < HASHES; i++)
        insert(blocks, size, random_next(&seed));
}

static void the_kernel_agrees_with_its_twin(void **state) {
    (void)state;
    uint8_t blocks[LARGEST], twin[LARGEST];
    fill(CPU_DISPATCH(bloom_insert), blocks, LARGEST);
    fill(bloom_insert_portable, twin, LARGEST);
    assert_memory_equal(blocks, twin, LARGEST);
}

static void a_halved_filter_is_the_one_built_at_that_size(void **state) {
    (void)state;
    uint8_t halved[LARGEST], built[LARGEST];
    fill(bloom_insert_portable, halved, LARGEST);
    for (size_t size = LARGEST; size > BLOOM_BLOCK; size /= 2) {
        bloom_halve(halved, size);
        fill(bloom_insert_portable, built, size / 2);
        assert_memory_equal(halved, built, size / 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_kernel_agrees_with_its_twin),
        cmocka_unit_test(a_halved_filter_is_the_one_built_at_that_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
