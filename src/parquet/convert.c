#include "parquet/convert.h"

#include "base/cpu.h"

#define JULIAN_DAY_OF_1970 INT64_C(2440588)
#define MICROSECONDS_PER_DAY UINT64_C(86400000000)

/* The sum wraps as it did in Spark, so that its timestamps at the ends of the range come back. */
static uint64_t int96_to_microseconds(const uint8_t *stored) {
    int64_t nanoseconds = (int64_t)load_u64(stored), day = (int32_t)load_u32(stored + 8);
    return (uint64_t)(day - JULIAN_DAY_OF_1970) * MICROSECONDS_PER_DAY +
           (uint64_t)(nanoseconds / 1000);
}

ALWAYS_INLINE bool convert(Conversion conversion, Slice stored, size_t width, uint8_t *out) {
    Int128 wide = 0;
    bool fits = true;
    switch (conversion) {
    case CONVERSION_NONE:
    case CONVERSION_NARROW:
        memcpy(out, stored.data, width);
        return true;
    case CONVERSION_MILLISECOND_TIME:
        store_u64(out, (uint64_t)((int32_t)load_u32(stored.data) * INT64_C(1000)));
        return true;
    case CONVERSION_INT96:
        store_u64(out, int96_to_microseconds(stored.data));
        return true;
    case CONVERSION_INTEGER_DECIMAL:
        wide = stored.size == 4 ? (int32_t)load_u32(stored.data) : (int64_t)load_u64(stored.data);
        break;
    case CONVERSION_BYTES_DECIMAL:
        fits = decimal_from_bytes(stored, &wide);
        break;
    }
    memcpy(out, &wide, sizeof wide);
    return fits;
}

bool convert_one(const ParquetColumn *column, Slice stored, uint8_t *out) {
    return convert(column->conversion, stored, type_width(column->type), out);
}

ALWAYS_INLINE void convert_each(Conversion conversion, const uint8_t *stored, size_t stored_width,
                                size_t count, size_t width, uint8_t *out) {
    for (size_t i = 0; i < count; i++)
        convert(conversion, (Slice){stored + i * stored_width, stored_width}, width,
                out + i * width);
}

/* Loads 16 bytes, with the slack of the buffer, and shifts out those of the following values. */
static void convert_fixed_decimals(const uint8_t *stored, size_t width, size_t count,
                                   uint8_t *out) {
    for (size_t i = 0; i < count; i++, stored += width) {
        Uint128 bits = (Uint128)load_u64_big_endian(stored) << 64 | load_u64_big_endian(stored + 8);
        Int128 wide = (Int128)bits >> (128 - 8 * width);
        memcpy(out + i * sizeof wide, &wide, sizeof wide);
    }
}

bool convert_many(const ParquetColumn *column, const uint8_t *stored, const int32_t *offsets,
                  size_t count, uint8_t *out) {
    Conversion conversion = column->conversion;
    size_t from = column->width, to = type_width(column->type);
    if (conversion == CONVERSION_INTEGER_DECIMAL && from == 4) {
        convert_each(CONVERSION_INTEGER_DECIMAL, stored, 4, count, 16, out);
    } else if (conversion == CONVERSION_INTEGER_DECIMAL) {
        convert_each(CONVERSION_INTEGER_DECIMAL, stored, 8, count, 16, out);
    } else if (conversion == CONVERSION_NARROW && to == 1) {
        convert_each(CONVERSION_NARROW, stored, 4, count, 1, out);
    } else if (conversion == CONVERSION_NARROW) {
        convert_each(CONVERSION_NARROW, stored, 4, count, 2, out);
    } else if (conversion == CONVERSION_BYTES_DECIMAL && from > 0 && from <= 16) {
        convert_fixed_decimals(stored, from, count, out);
    } else {
        for (size_t i = 0; i < count; i++) {
            Slice value = from
                              ? (Slice){stored + i * from, from}
                              : (Slice){stored + offsets[i], (size_t)(offsets[i + 1] - offsets[i])};
            if (!convert(conversion, value, to, out + i * to))
                return false;
        }
    }
    return true;
}
