/* The kernels for vectors: each target gives the same bits, and those are right. */
#include "support/support.h"

#include <math.h>

#include "index/vectors/list.h"

enum { WIDEST = 4096 + WIDTH_STEP, ROWS = 7 };

static const size_t widths[] = {16, 48, 256, WIDEST};
static const Kernels *const plain = &kernels_portable;
static uint64_t seed = 29;

static void draw(float *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] = (float)((double)(random_next(&seed) % 2000001) / 1e6 - 1);
}

/* Both are computed in the same way, so not even their last bits may differ. */
#define assert_twins(type, call)                                                                   \
    do {                                                                                           \
        type twins[] = {plain->call, kernels()->call};                                             \
        assert_memory_equal(&twins[0], &twins[1], sizeof(type));                                   \
    } while (0)

static void sums(void **state) {
    (void)state;
    static float a[WIDEST], b[WIDEST];
    for (size_t count = 1; count < 300; count += 7) {
        double product = 0, distance = 0, square = 0;
        draw(a, count), draw(b, count);
        for (size_t i = 0; i < count; i++) {
            product += (double)a[i] * b[i];
            distance += pow(a[i] - b[i], 2);
            square += pow(a[i], 2);
        }
        assert_twins(float, dot(a, b, count));
        assert_twins(float, distance(a, b, count));
        assert_twins(double, square(a, count));
        assert_true(fabs(plain->dot(a, b, count) - product) < 1e-4);
        assert_true(fabs(plain->distance(a, b, count) - distance) < 1e-3);
        assert_true(fabs(plain->square(a, count) - square) < 1e-9);
    }
    for (size_t place = 0; place < 64; place++) {
        draw(a, 64);
        a[place] = -2;
        assert_int_equal(plain->least(a, 64), place);
        assert_int_equal(kernels()->least(a, 64), place);
    }
}

static void the_hadamard_transform(void **state) {
    (void)state;
    enum { WIDTH = 64 };
    float given[WIDTH], signs[WIDTH], twins[2][WIDTH];
    draw(given, WIDTH), draw(signs, WIDTH);
    plain->hadamard(memcpy(twins[0], given, sizeof given), signs, WIDTH);
    kernels()->hadamard(memcpy(twins[1], given, sizeof given), signs, WIDTH);
    assert_memory_equal(twins[0], twins[1], sizeof given);
    for (unsigned i = 0; i < WIDTH; i++) {
        double sum = 0;
        for (unsigned j = 0; j < WIDTH; j++)
            sum += (__builtin_parity(i & j) ? -1.0 : 1.0) * given[j] * signs[j];
        assert_true(fabs(twins[0][i] - sum) < 1e-4);
    }
}

static void codes(void **state) {
    (void)state;
    static float values[WIDEST], origin[WIDEST], decoded[WIDEST];
    static uint8_t code[WIDEST], twin[WIDEST];
    for (const size_t *width = widths; width < widths + COUNT_OF(widths); width++) {
        draw(values, *width), draw(origin, *width);
        float step = plain->encode(values, origin, *width, code);
        assert_true(step == kernels()->encode(values, origin, *width, twin));
        assert_memory_equal(code, twin, *width);
        for (size_t i = 0; i < *width; i++) {
            decoded[i] = ((float)code[i] - CODE_MIDDLE) * step;
            assert_true(fabsf(decoded[i] - (values[i] - origin[i])) <= 0.501F * step);
        }
        assert_twins(float, code_dot(code, step, origin, *width));
        assert_twins(float, code_distance(code, step, origin, *width));
        assert_twins(CodeSums, code_sums(code, origin, *width));
        assert_true(fabsf(plain->code_dot(code, step, origin, *width) -
                          plain->dot(decoded, origin, *width)) < 0.01F);
        assert_true(plain->code_distance(code, step, decoded, *width) == 0);
    }
}

static void scores(void **state) {
    (void)state;
    enum { VECTORS = 19, PADDED = 32 };
    static float vectors[VECTORS][WIDEST], rows[ROWS][WIDEST];
    static int16_t shorts[ROWS * WIDEST];
    float factors[ROWS], twins[2][ROWS * PADDED];
    icepin_error error;
    for (const size_t *width = widths; width < widths + COUNT_OF(widths); width++) {
        SCOPED(arena_free) Arena arena = {.allocator = &system_allocator};
        Panels panels;
        assert_ok(panels_make(VECTORS, *width, &arena, &panels, &error));
        for (size_t i = 0; i < VECTORS; i++) {
            draw(vectors[i], *width);
            panels_set(&panels, i, vectors[i], shorts);
        }
        /* A vector with itself has the largest product. */
        for (size_t row = 0; row < ROWS; row++)
            factors[row] = panels_shorten(memcpy(rows[row], vectors[row], sizeof *rows), *width,
                                          shorts + row * *width);
        plain->score(&panels, shorts, factors, ROWS, twins[0]);
        kernels()->score(&panels, shorts, factors, ROWS, twins[1]);
        assert_memory_equal(twins[0], twins[1], sizeof *twins);
        for (size_t i = 0; i < COUNT_OF(*twins); i++) {
            const float *row = rows[i / PADDED];
            double square = plain->square(row, *width);
            assert_true(i % PADDED >= VECTORS ? isinf(twins[0][i])
                                              : fabs(twins[0][i] + square -
                                                     plain->distance(row, vectors[i % PADDED],
                                                                     *width)) < 1e-3 * square);
        }
    }
}

/* The table has high entries, so that the widest sums do not fit 16 bits. */
static void bounds(void **state) {
    (void)state;
    static uint8_t table[4 * WIDEST];
    Sketch *sketch = test_malloc(sketch_size(WIDEST));
    float twins[2][SKETCH_ROWS];
    for (const size_t *width = widths; width < widths + COUNT_OF(widths); width++) {
        draw(sketch->offsets, SKETCH_ROWS), draw(sketch->gains, SKETCH_ROWS),
            draw(sketch->errors, SKETCH_ROWS);
        sketch->offsets[5] = NAN;
        for (size_t i = 0; i < 4 * *width; i++) {
            sketch->signs[i] = (uint8_t)random_next(&seed);
            table[i] = (uint8_t)(random_next(&seed) | 0xC0);
        }
        SketchQuery query = {table, *width, 0.5F, -3, 2};
        uint32_t within = plain->bound(sketch, &query, 0, twins[0]);
        assert_int_equal(kernels()->bound(sketch, &query, 0, twins[1]), within);
        assert_memory_equal(twins[0], twins[1], sizeof *twins);
        assert_true(within != 0 && !(within & 1U << 5));
    }
    test_free(sketch);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums), cmocka_unit_test(the_hadamard_transform), cmocka_unit_test(codes),
        cmocka_unit_test(scores), cmocka_unit_test(bounds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
