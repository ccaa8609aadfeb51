/* The kernels against their portable twins, and the decoders against encoders that go bit by bit.
 */
#include "support/support.h"

#include "base/buffer.h"
#include "parquet/delta.h"
#include "parquet/kernels.h"
#include "parquet/rle.h"

enum { COUNT = 700, UNTOUCHED = 0x5A };

static uint64_t random_bits(uint64_t *seed, unsigned width) {
    return width ? random_next(seed) >> (64 - width) : 0;
}

static void put_packed(Buffer *out, const uint64_t *numbers, size_t count, unsigned width) {
    size_t start = 8 * out->size;
    for (size_t i = 0; i < bitmap_bytes(count * width); i++)
        buffer_put_byte(out, 0);
    for (size_t bit = 0; bit < count * width; bit++)
        bit_put(out->data, start + bit, numbers[bit / width] >> (bit % width) & 1);
}

/* A copy with no more than the promised slack after it, so that the sanitizer sees a longer read.
 */
static uint8_t *tight_copy(const Buffer *bytes, size_t shift) {
    uint8_t *copy = memory_allocate(&system_allocator, shift + bytes->size + BUFFER_SLACK, 1);
    memset(copy, 0xFF, shift + bytes->size + BUFFER_SLACK);
    if (bytes->size > 0)
        memcpy(copy + shift, bytes->data, bytes->size);
    return copy;
}

static void check_unpack(UnpackKernel *unpack, const uint8_t *packed, unsigned width,
                         const uint64_t *numbers, size_t total) {
    uint32_t out[COUNT];
    for (size_t first = 0; first <= 17; first++) {
        for (size_t count = 0; first + count <= total; count++) {
            out[count + 1] = UNTOUCHED;
            unpack(packed, width, first, count, out + 1);
            for (size_t i = 0; i < count; i++)
                assert_int_equal(out[i + 1], numbers[first + i]);
            assert_int_equal(out[count + 1], UNTOUCHED);
        }
    }
}

static void both_twins_unpack_every_width_from_every_place(void **state) {
    (void)state;
    uint64_t seed = 1, numbers[56];
    Buffer bytes = {.allocator = &system_allocator};
    for (unsigned width = 0; width <= 32; width++) {
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            numbers[i] = random_bits(&seed, width);
        buffer_clear(&bytes);
        put_packed(&bytes, numbers, COUNT_OF(numbers), width);
        for (size_t shift = 0; shift < 8; shift++) {
            uint8_t *copy = tight_copy(&bytes, shift);
            check_unpack(unpack_portable, copy + shift, width, numbers, COUNT_OF(numbers));
            check_unpack(CPU_DISPATCH(unpack), copy + shift, width, numbers, COUNT_OF(numbers));
            memory_release(&system_allocator, copy);
        }
    }
    buffer_free(&bytes);
}

static void check_gather(GatherKernel *gather, size_t width, size_t count, uint64_t *seed) {
    enum { LIMIT = 11, WIDEST = 20, LONGEST = 70 };
    uint8_t stored[LIMIT * WIDEST + 8], room[LONGEST * WIDEST + 8];
    uint8_t *values = stored + random_next(seed) % 8, *out = room + random_next(seed) % 8;
    uint32_t ids[LONGEST];
    for (size_t i = 0; i < sizeof stored; i++)
        stored[i] = (uint8_t)random_next(seed);
    for (size_t i = 0; i < count; i++)
        ids[i] = (uint32_t)(random_next(seed) % LIMIT);
    out[count * width] = UNTOUCHED;
    assert_true(gather(values, width, LIMIT, ids, count, out));
    assert_int_equal(out[count * width], UNTOUCHED);
    for (size_t i = 0; i < count; i++) {
        assert_memory_equal(out + i * width, values + ids[i] * width, width);
        ids[i] = i % 2 ? LIMIT : UINT32_MAX;
        assert_false(gather(values, width, LIMIT, ids, count, out));
        ids[i] = 0;
    }
}

static void both_twins_gather_every_width_and_refuse_any_stray_id(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (size_t width = 1; width <= 20; width++) {
        for (size_t count = 0; count <= 70; count++) {
            check_gather(gather_portable, width, count, &seed);
            check_gather(CPU_DISPATCH(gather), width, count, &seed);
        }
    }
}

static void check_id_limit(CheckIdsKernel *check_ids, size_t count) {
    uint32_t ids[70] = {0};
    assert_true(check_ids(ids, count, count > 0));
    for (size_t i = 0; i < count; ids[i++] = 10) {
        ids[i] = i % 2 ? 11 : UINT32_MAX;
        assert_true(check_ids(ids, i, 11));
        assert_false(check_ids(ids, count, 11));
    }
}

static void both_twins_find_a_stray_id_in_any_place(void **state) {
    (void)state;
    for (size_t count = 0; count <= 70; count++) {
        check_id_limit(check_ids_portable, count);
        check_id_limit(CPU_DISPATCH(check_ids), count);
    }
}

/* Makes up at least COUNT numbers, in runs of both kinds, and returns how many. */
static size_t put_runs(Buffer *out, unsigned width, uint64_t *numbers, uint64_t *seed) {
    size_t total = 0;
    while (total < COUNT) {
        bool packed = random_next(seed) % 2;
        size_t length = random_next(seed) % (packed ? 12 : 90), count = length * (packed ? 8 : 1);
        uint64_t value = random_bits(seed, width);
        for (size_t i = 0; i < count; i++)
            numbers[total + i] = packed ? random_bits(seed, width) : value;
        buffer_put_varint(out, length << 1 | packed);
        put_packed(out, packed ? numbers + total : &value, packed ? count : 1, width);
        total += count;
    }
    return total;
}

/* Takes the next `count` numbers in one of the four ways. */
static void check_rle_step(Rle *rle, const uint64_t *numbers, size_t count, uint64_t way) {
    uint32_t wide[COUNT];
    uint8_t narrow[COUNT];
    if (way == 0) {
        assert_true(rle_skip(rle, count));
    } else if (way == 1 && rle_skip_if_all(rle, (uint32_t)numbers[0], count)) {
        for (size_t i = 0; i < count; i++)
            assert_int_equal(numbers[i], numbers[0]);
    } else if (way == 2 && rle->width <= 8) {
        assert_true(rle_read_bytes(rle, narrow, count));
        for (size_t i = 0; i < count; i++)
            assert_int_equal(narrow[i], numbers[i]);
    } else {
        assert_true(rle_read(rle, wide, count));
        for (size_t i = 0; i < count; i++)
            assert_int_equal(wide[i], numbers[i]);
    }
}

static size_t random_step(uint64_t *seed, size_t left) {
    size_t step = 1 + random_next(seed) % (random_next(seed) % 8 ? 40 : 600);
    return MIN(step, left);
}

static void runs_of_every_width_are_read_and_skipped_in_any_steps(void **state) {
    (void)state;
    uint64_t seed = 3, numbers[2 * COUNT];
    Buffer bytes = {.allocator = &system_allocator};
    for (unsigned round = 0; round < 33 * 20; round++) {
        buffer_clear(&bytes);
        size_t total = put_runs(&bytes, round % 33, numbers, &seed);
        uint8_t *copy = tight_copy(&bytes, 0);
        Rle rle = rle_over((Slice){copy, bytes.size}, round % 33);
        for (size_t done = 0, step; done < total; done += step) {
            step = random_step(&seed, total - done);
            check_rle_step(&rle, numbers + done, step, random_next(&seed) % 4);
        }
        assert_false(rle_skip(&rle, 1));
        rle = rle_over((Slice){copy, bytes.size - 1}, round % 33);
        assert_false(rle_skip(&rle, total));
        memory_release(&system_allocator, copy);
    }
    buffer_free(&bytes);
}

/* The examples of Encodings.md. */
static void the_two_packings_hold_0_to_7_in_opposite_bit_orders(void **state) {
    (void)state;
    static const uint8_t hybrid[4 + BUFFER_SLACK] = {3, 0x88, 0xC6, 0xFA};
    static const uint8_t legacy[3 + BUFFER_SLACK] = {0x05, 0x39, 0x77};
    static const uint64_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7};
    Rle both[] = {rle_over((Slice){hybrid, 4}, 3), rle_over_legacy(legacy, 3, 8)};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        check_rle_step(&both[i], numbers, 3, 3);
        check_rle_step(&both[i], numbers + 3, 5, 2);
        assert_false(rle_skip(&both[i], 1));
    }
}

/* Makes up `count` numbers. The padding, and the widths of miniblocks that are not needed, hold
 * rubbish, as the specification lets them. */
static void put_deltas(Buffer *out, size_t miniblocks, size_t size, uint64_t *numbers, size_t count,
                       uint64_t *seed) {
    numbers[0] = random_next(seed);
    uint64_t header[] = {miniblocks * size, miniblocks, count, zigzag_encode((int64_t)numbers[0])};
    for (size_t i = 0; i < COUNT_OF(header); i++)
        buffer_put_varint(out, header[i]);
    for (size_t done = 1; done < count;) {
        uint64_t least = random_next(seed), deltas[128];
        buffer_put_varint(out, zigzag_encode((int64_t)least));
        size_t widths = out->size;
        for (size_t i = 0; i < miniblocks; i++)
            buffer_put_byte(out,
                            (uint8_t)(done + i * size < count ? random_next(seed) % 65 : 0xFF));
        for (size_t i = 0; i < miniblocks && done < count; i++) {
            unsigned width = out->data[widths + i];
            for (size_t j = 0; j < size; j++, done++) {
                deltas[j] = random_bits(seed, width);
                numbers[done] = numbers[done - 1] + least + deltas[j];
            }
            put_packed(out, deltas, size, width);
        }
    }
}

static void check_deltas(Slice bytes, const uint64_t *numbers, size_t count, uint64_t *seed) {
    uint64_t out[COUNT];
    Delta delta;
    Slice rest;
    assert_true(delta_start(&delta, bytes));
    assert_true(delta_rest(delta, &rest));
    assert_true(slice_equal(rest, slice_of("rest")));
    for (size_t done = 0, step; done < count; done += step) {
        step = random_step(seed, count - done);
        assert_true(delta_read(&delta, out, step));
        assert_memory_equal(out, numbers + done, step * sizeof *out);
    }
    assert_false(delta_read(&delta, out, 1));
}

static void deltas_of_every_width_are_read_in_any_steps(void **state) {
    (void)state;
    static const size_t shapes[][2] = {{4, 32}, {1, 128}, {8, 32}, {4, 64}};
    uint64_t seed = 4, numbers[2 * COUNT];
    Buffer bytes = {.allocator = &system_allocator};
    for (size_t count = 0; count < COUNT; count++) {
        const size_t *shape = shapes[random_next(&seed) % COUNT_OF(shapes)];
        buffer_clear(&bytes);
        put_deltas(&bytes, shape[0], shape[1], numbers, count, &seed);
        buffer_put_text(&bytes, "rest");
        uint8_t *copy = tight_copy(&bytes, 0);
        check_deltas((Slice){copy, bytes.size}, numbers, count, &seed);
        memory_release(&system_allocator, copy);
    }
    buffer_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_twins_unpack_every_width_from_every_place),
        cmocka_unit_test(both_twins_gather_every_width_and_refuse_any_stray_id),
        cmocka_unit_test(both_twins_find_a_stray_id_in_any_place),
        cmocka_unit_test(runs_of_every_width_are_read_and_skipped_in_any_steps),
        cmocka_unit_test(the_two_packings_hold_0_to_7_in_opposite_bit_orders),
        cmocka_unit_test(deltas_of_every_width_are_read_in_any_steps)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
