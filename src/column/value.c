#include "column/value.h"

#include <math.h>
#include <stdlib.h>

icepin_value icepin_integer(int64_t integer) {
    return (icepin_value){.kind = ICEPIN_VALUE_INTEGER, .as.integer = integer};
}

icepin_value icepin_text(const char *text) {
    return (icepin_value){.kind = ICEPIN_VALUE_TEXT, .as.bytes = {text, strlen(text)}};
}

static int compare_reals(double a, double b) {
    if (isnan(a) || isnan(b))
        return (isnan(a) != 0) - (isnan(b) != 0);
    return a == b ? (signbit(b) != 0) - (signbit(a) != 0) : COMPARE(a, b);
}

int value_compare(Type type, Value a, Value b) {
    if (a.is_null || b.is_null)
        return b.is_null - a.is_null;
    switch (type_class(type)) {
    case CLASS_INTEGER:
        return COMPARE(a.integer, b.integer);
    case CLASS_WIDE:
        return COMPARE(a.wide, b.wide);
    case CLASS_REAL:
        return compare_reals(a.real, b.real);
    case CLASS_BYTES:
        return slice_compare(a.bytes, b.bytes);
    default:
        return 0;
    }
}

static int compare_values(const void *a, const void *b, void *type) {
    return value_compare(*(const Type *)type, *(const Value *)a, *(const Value *)b);
}

void values_sort(Type type, Value *values, size_t count) {
    qsort_r(values, count, sizeof *values, compare_values, &type);
}

icepin_status value_keep(Type type, Value *value, Arena *arena, icepin_error *error) {
    if (value->is_null || type_class(type) != CLASS_BYTES)
        return ICEPIN_OK;
    return ARENA_COPY(arena, value->bytes.data, value->bytes.data, value->bytes.size, error);
}

Value value_load(Type type, const uint8_t *from) {
    Value value = {0};
    float narrow;
    switch (type.kind) {
    case TYPE_BOOLEAN:
    case TYPE_UINT8:
        return (Value){.integer = *from};
    case TYPE_INT8:
        return (Value){.integer = *from < 128 ? *from : *from - 256};
    case TYPE_INT16:
        return (Value){.integer = (int16_t)load_u16(from)};
    case TYPE_UINT16:
        return (Value){.integer = load_u16(from)};
    case TYPE_INT32:
    case TYPE_DATE:
        return (Value){.integer = (int32_t)load_u32(from)};
    case TYPE_UINT32:
        return (Value){.integer = load_u32(from)};
    case TYPE_INT64:
    case TYPE_TIME:
    case TYPE_TIMESTAMP:
        return (Value){.integer = (int64_t)load_u64(from)};
    case TYPE_UINT64:
        return (Value){.wide = load_u64(from)};
    case TYPE_FLOAT16:
        return (Value){.real = float16_to_double(load_u16(from))};
    case TYPE_FLOAT:
        memcpy(&narrow, from, sizeof narrow);
        return (Value){.real = narrow};
    case TYPE_DOUBLE:
        memcpy(&value.real, from, sizeof value.real);
        return value;
    case TYPE_DECIMAL:
        memcpy(&value.wide, from, sizeof value.wide);
        return value;
    case TYPE_FIXED:
    case TYPE_UUID:
        return (Value){.bytes = {from, type_width(type)}};
    default:
        return NULL_VALUE;
    }
}

void value_store(Type type, Value value, uint8_t *to) {
    size_t width = type_width(type);
    if (type.kind == TYPE_FLOAT16)
        memcpy(to, &(uint16_t){float16_from_double(value.real)}, width);
    else if (type.kind == TYPE_FLOAT)
        memcpy(to, &(float){(float)value.real}, width);
    else if (type_class(type) == CLASS_BYTES)
        memcpy(to, value.bytes.data, width);
    else if (width == 8)
        store_u64(to, (uint64_t)value.integer);
    else
        memcpy(to, &value.wide, width); /* The low bytes come first, in every member. */
}

bool decimal_from_bytes(Slice bytes, Int128 *out) {
    uint8_t sign = bytes.size > 0 && bytes.data[0] >= 0x80 ? 0xFF : 0;
    for (; bytes.size > 16; bytes = slice_after(bytes, 1))
        if (bytes.data[0] != sign || (bytes.data[1] ^ sign) >= 0x80)
            return false;
    Uint128 bits = sign ? ~(Uint128)0 : 0;
    for (size_t i = 0; i < bytes.size; i++)
        bits = bits << 8 | bytes.data[i];
    *out = (Int128)bits;
    return true;
}

Slice decimal_to_bytes(Int128 unscaled, uint8_t bytes[16]) {
    store_u64_big_endian(bytes, (uint64_t)((Uint128)unscaled >> 64));
    store_u64_big_endian(bytes + 8, (uint64_t)unscaled);
    uint8_t sign = unscaled < 0 ? 0xFF : 0;
    size_t start = 0;
    while (start < 15 && bytes[start] == sign && (bytes[start + 1] ^ sign) < 0x80)
        start++;
    return (Slice){bytes + start, 16 - start};
}

double float16_to_double(uint16_t bits) {
    int exponent = (bits >> 10) & 31, fraction = bits & 1023;
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(fraction + 1024, exponent - 25);
    return bits >> 15 ? -size : size;
}

uint16_t float16_from_double(double real) {
    int sign = signbit(real) ? 0x8000 : 0;
    double size = fabs(real);
    if (isnan(real))
        return 0x7E00;
    if (size >= 65520)
        return (uint16_t)(sign | 0x7C00);
    int exponent = size < 0x1p-14 ? -14 : ilogb(size);
    /* The leading bit adds 1 to the exponent field, and a carry from rounding adds another. */
    int fraction = (int)nearbyint(ldexp(size, 10 - exponent));
    return (uint16_t)(sign | (((exponent + 14) << 10) + fraction));
}
