#include "column/convert.h"

#include <math.h>

#include "base/text.h"
#include "column/cast.h"
#include "column/format.h"
#include "column/number.h"
#include "column/parse.h"
#include "column/scalar.h"

static icepin_status refuse_value(Type from, Value value, Type to, const char *why, Arena *arena,
                                  icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = arena->allocator};
    value_format(from, value, &text);
    TRY(buffer_status(&text, error));
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "the %s '%.200s' does not fit type %s: %s; store the keys as that type",
                type_name(from).text, buffer_text(&text), type_name(to).text, why);
}

static bool is_moment(Type type) {
    return type.kind == TYPE_DATE || type.kind == TYPE_TIMESTAMP;
}

/* From here on, a float of this kind stands for several integers. */
static bool is_coarse(Type type, double real) {
    return fabs(real) >= (type.kind == TYPE_DOUBLE  ? 0x1p53
                          : type.kind == TYPE_FLOAT ? 0x1p24
                                                    : 0x1p11);
}

/* Text is exact for every type, and parse.h knows what fits. */
static icepin_status convert_as_text(Type from, Type to, Arena *arena, Value *value,
                                     icepin_error *error) {
    char text[SCALAR_TEXT_SIZE];
    return value_parse(to, scalar_format(from, *value, text), arena, value, error);
}

static icepin_status convert_number(Type from, Type to, Arena *arena, Value *value,
                                    icepin_error *error) {
    const char *inexact = "it would be rounded";
    Value given = *value;
    if (type_is_integer(from) && type_is_integer(to))
        return cast_value(CAST_NARROW_INTEGER, from, to, value)
                   ? ICEPIN_OK
                   : refuse_value(from, given, to, "it is out of range", arena, error);
    if (type_class(from) == CLASS_REAL && type_class(to) == CLASS_REAL)
        return isnan(given.real) || real_round(given.real, to.kind) == given.real
                   ? ICEPIN_OK
                   : refuse_value(from, given, to, inexact, arena, error);
    if (type_class(from) == CLASS_REAL && is_coarse(from, given.real))
        return refuse_value(from, given, to, "it may have been rounded", arena, error);
    TRY(convert_as_text(from, to, arena, value, error));
    Value back = *value;
    if (type_class(to) == CLASS_REAL &&
        (convert_as_text(to, from, arena, &back, NULL) != ICEPIN_OK ||
         value_compare(from, given, back) != 0))
        return refuse_value(from, given, to, inexact, arena, error);
    return ICEPIN_OK;
}

icepin_status value_convert(Type from, Type to, Arena *arena, Value *value, icepin_error *error) {
    Value cast = *value;
    if (value->is_null || cast_value(cast_between(from, to), from, to, &cast)) {
        *value = cast;
        return ICEPIN_OK;
    }
    if (from.kind == TYPE_STRING)
        return value_parse(to, value->bytes, arena, value, error);
    if (type_is_number(from) && type_is_number(to))
        return convert_number(from, to, arena, value, error);
    if ((is_moment(from) && is_moment(to)) || (from.kind == TYPE_TIME && to.kind == TYPE_TIME))
        return convert_as_text(from, to, arena, value, error);
    if (type_class(from) != CLASS_BYTES || type_class(to) != CLASS_BYTES ||
        (to.kind == TYPE_STRING && (from.kind == TYPE_UUID || !text_is_utf8(value->bytes))))
        return refuse_value(from, *value, to, "it is another kind of value", arena, error);
    if (!type_is_variable(to) && value->bytes.size != type_width(to))
        return refuse_value(from, *value, to, "it has the wrong number of bytes", arena, error);
    return ICEPIN_OK;
}

bool type_may_convert(Type from, Type to) {
    if (is_moment(from) && is_moment(to))
        return from.utc == to.utc;
    if (from.kind == TYPE_STRING && to.kind == TYPE_FIXED)
        return false;
    return from.kind == to.kind || (type_is_number(from) && type_is_number(to)) ||
           (type_class(from) == CLASS_BYTES && type_class(to) == CLASS_BYTES);
}

/* The common conversions that depend on the value, without the way through text. */
static bool convert_quickly(Type from, Type to, Value *value) {
    if (from.kind == TYPE_INT64 && to.kind == TYPE_DOUBLE) {
        double real = (double)value->integer;
        if (real >= 0x1p63 || (int64_t)real != value->integer)
            return false;
        value->real = real;
        return true;
    }
    if (from.kind == TYPE_UINT64 && to.kind == TYPE_DECIMAL)
        return to.scale == 0 && to.precision >= 20;
    if (from.kind == to.kind && from.unit == UNIT_NANOS && to.unit == UNIT_MICROS)
        return value->integer % 1000 == 0 && cast_value(CAST_COARSEN_TIME, from, to, value);
    return false;
}

icepin_status vector_convert(Vector *source, Vector *target, Arena *scratch, icepin_error *error) {
    Type from = source->field->type, to = target->field->type;
    Cast cast = cast_between(from, to);
    if (cast == CAST_NONE || (type_is_variable(from) && to.kind == TYPE_BINARY)) {
        vector_swap_buffers(source, target);
        return ICEPIN_OK;
    }
    if (cast != CAST_IMPOSSIBLE && cast != CAST_REFINE_TIME)
        return cast_vector(cast, source, target, error);
    for (size_t row = 0; row < source->length; row++) {
        Value value = vector_get(source, row);
        if (!value.is_null && !convert_quickly(from, to, &value)) {
            arena_reset(scratch);
            TRY(value_convert(from, to, scratch, &value, error));
        }
        TRY(vector_append_value(target, value, 1, error));
    }
    return ICEPIN_OK;
}
