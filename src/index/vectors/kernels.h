/* The arithmetic on vectors, in AVX2 and in portable code.
 *
 * The two give the same bits. A row must get the same list and the same code on every machine, or a
 * verification would find faults, and two attempts at a distributed task would disagree. So sums of
 * floats are taken in a fixed order, and products of matrices are taken in integers. */
#ifndef ICEPIN_INDEX_VECTORS_KERNELS_H
#define ICEPIN_INDEX_VECTORS_KERNELS_H

#include "base/bytes.h"
#include "base/cpu.h"

enum {
    WIDTH_STEP = 16, /* A "width" is a count of numbers that is a multiple of this. */
    PANEL_VECTORS = 16,
    SKETCH_ROWS = 32
};

/* A code is a byte for each number, which stands for (byte - CODE_MIDDLE) * step. */
#define CODE_MIDDLE 127.5F

/* Vectors of 16-bit integers, laid out for products with many others. A panel has PANEL_VECTORS of
 * them: the first two numbers of each, then the next two, and so on. */
typedef struct Panels {
    size_t count; /* A multiple of PANEL_VECTORS. */
    size_t width;
    int16_t *numbers;
    float *scales;
    float *biases;
} Panels;

/* The sums that tell how well the signs of a code stand for it. They leave out the step. */
typedef struct CodeSums {
    float magnitudes;
    float squares;
    float signs_by_other; /* The product of the signs, as 1 and -1, with another vector. */
} CodeSums;

/* The signs of the codes of SKETCH_ROWS rows. Each four dimensions take 16 bytes, with a nibble for
 * each row at sketch_byte and sketch_shift. */
typedef struct Sketch {
    float offsets[SKETCH_ROWS];
    float gains[SKETCH_ROWS];
    float errors[SKETCH_ROWS];
    uint8_t signs[];
} Sketch;

static inline size_t sketch_byte(size_t row) {
    return row % 8 * 2 + row / 8 % 2;
}

static inline unsigned sketch_shift(size_t row) {
    return row < SKETCH_ROWS / 2 ? 0 : 4;
}

/* With `sum` as that of the table's entries for a row's nibbles, the row's bound is
 *
 *   offset - gain * (sum * scale + base) - error * spread */
typedef struct SketchQuery {
    const uint8_t *table; /* 16 entries for each four dimensions. */
    size_t width;
    float scale;
    float base;
    float spread;
} SketchQuery;

typedef struct Kernels {
    /* These take any count of numbers. */
    double (*square)(const float *values, size_t count);
    float (*dot)(const float *a, const float *b, size_t count);
    float (*distance)(const float *a, const float *b, size_t count); /* Squared. */
    void (*scale)(const float *values, float factor, size_t count, float *out);

    /* The place of a least value. */
    size_t (*least)(const float *values, size_t width);
    /* Multiplies by `signs`, and takes the Hadamard transform. The width is a power of two. */
    void (*hadamard)(float *values, const float *signs, size_t width);
    /* Rounds values * factor, which must fit. */
    void (*shorten)(const float *values, float factor, size_t width, int16_t *out);

    /* Puts the code of values - origin, and returns its step. */
    float (*encode)(const float *values, const float *origin, size_t width, uint8_t *out);
    float (*code_dot)(const uint8_t *code, float step, const float *other, size_t width);
    float (*code_distance)(const uint8_t *code, float step, const float *other, size_t width);
    CodeSums (*code_sums)(const uint8_t *code, const float *other, size_t width);

    /* For each row, and each vector of the panels: bias + factor * scale * their product. No row
     * and no vector is longer than 2^15, so no product overflows. */
    void (*score)(const Panels *panels, const int16_t *rows, const float *factors, size_t count,
                  float *out);
    /* Puts the bounds of the rows, and returns a bit for each that is at most `limit`. */
    uint32_t (*bound)(const Sketch *sketch, const SketchQuery *query, float limit,
                      float out[SKETCH_ROWS]);
} Kernels;

extern const Kernels kernels_portable, kernels_avx2;

static inline const Kernels *kernels(void) {
#if CPU_X86
    return cpu_has_avx2() ? &kernels_avx2 : &kernels_portable;
#else
    return &kernels_portable;
#endif
}

#endif
