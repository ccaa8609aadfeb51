#include "column/literal.h"

#include <float.h>
#include <math.h>

#include "base/text.h"
#include "column/calendar.h"
#include "column/number.h"
#include "column/scalar.h"

/* The place_ functions return why their input has no place in the type, or NULL. */

static const char out_of_range[] = "it is out of range";
static const char wrong_length[] = "it has the wrong number of bytes";
static const char not_a_number[] = "it is not a number";

static bool is_temporal(Type type) {
    return type.kind == TYPE_DATE || type.kind == TYPE_TIME || type.kind == TYPE_TIMESTAMP;
}

/* `floor` counts the type's units, and `flaw` says what was rounded off, if anything. */
static const char *place_units(Type type, Int128 floor, const char *flaw, Literal *out) {
    Int128 least, greatest;
    type_range(type, &least, &greatest);
    if (type.kind == TYPE_TIME) {
        least = 0;
        greatest = SECONDS_PER_DAY * unit_per_second(type.unit);
    }
    Int128 nearest = MIN(MAX(floor, least), greatest);
    out->side = floor == nearest ? flaw != NULL : COMPARE(floor, nearest);
    out->flaw = floor == nearest ? flaw : out_of_range;
    out->value = type_class(type) == CLASS_WIDE ? (Value){.wide = nearest}
                                                : (Value){.integer = (int64_t)nearest};
    return NULL;
}

static const char *place_exact_text(Type type, Slice text, Literal *out) {
    Number number;
    if (!number_read(text, &number))
        return not_a_number;
    bool exact;
    Int128 floor = number_floor(&number, type.scale, &exact);
    const char *flaw =
        type.scale ? "it has too many digits after the point" : "it is not a whole number";
    place_units(type, floor, exact ? NULL : flaw, out);
    /* Spreadsheets show integers of twelve digits or more in this way, and save what they show. */
    const int64_t shortened = 100000000000;
    if (!out->flaw && type_is_integer(type) && number.exponent > 0 &&
        (floor >= shortened || floor <= -shortened))
        out->flaw = "it may have been rounded, as by a spreadsheet; write all of its digits";
    return NULL;
}

/* `rounded` is the nearest float to a literal that is neither zero nor infinite. */
static const char *place_rounded(Type type, double rounded, Literal *out) {
    double largest = type.kind == TYPE_DOUBLE ? DBL_MAX : type.kind == TYPE_FLOAT ? FLT_MAX : 65504;
    out->value.real = isinf(rounded) ? copysign(largest, rounded) : rounded;
    if (isinf(rounded) || rounded == 0) {
        out->side = signbit(rounded) ? -1 : 1;
        out->flaw = isinf(rounded) ? out_of_range : "it is too close to zero";
    }
    return NULL;
}

static const char *place_real_text(Type type, Slice text, Literal *out) {
    Number number;
    bool is_number = number_read(text, &number);
    if (is_number && !number_is_zero(&number))
        return place_rounded(type, number_to_real(&number, type.kind), out);
    double sign = text_take_sign(&text) < 0 ? -1 : 1;
    if (is_number)
        out->value.real = copysign(0, sign);
    else if (text_is_word(text, "INFINITY") || text_is_word(text, "INF"))
        out->value.real = copysign(INFINITY, sign);
    else if (text_is_word(text, "NAN"))
        out->value.real = NAN;
    else
        return not_a_number;
    return NULL;
}

static const char *place_boolean_text(Slice text, Literal *out) {
    out->value.integer = text_is_word(text, "TRUE") || slice_equal(text, slice_of("1"));
    if (out->value.integer || text_is_word(text, "FALSE") || slice_equal(text, slice_of("0")))
        return NULL;
    return "write true or false";
}

static const char *place_temporal_text(Type type, Slice text, Literal *out) {
    Moment moment;
    const char *wrong = type.kind == TYPE_TIME ? calendar_read_time(text, &moment)
                                               : calendar_read_timestamp(text, &moment);
    if (wrong)
        return wrong;
    if (moment.zoned && !type.utc)
        return "it has a time zone, and the type has none; leave the zone out";
    int64_t unit = type.kind == TYPE_DATE ? (int64_t)SECONDS_PER_DAY * NANOS_PER_SECOND
                                          : NANOS_PER_SECOND / unit_per_second(type.unit);
    Int128 rest = moment.nanos % unit;
    const char *flaw = type.kind == TYPE_DATE ? "it has a time of day"
                                              : "its fraction of a second has too many digits";
    return place_units(type, moment.nanos / unit - (rest < 0), rest || moment.finer ? flaw : NULL,
                       out);
}

static const char *place_bytes(Type type, Slice bytes, Literal *out) {
    out->value.bytes = bytes;
    if (type_class(type) != CLASS_BYTES)
        return "give a number or text, not bytes";
    return type_is_variable(type) || bytes.size == type_width(type) ? NULL : wrong_length;
}

/* `bytes` has room for half of the text. A UUID has all of its hyphens or none. */
static const char *place_hex_text(Type type, Slice text, uint8_t *bytes, Literal *out) {
    const char *wrong_form = type.kind == TYPE_UUID
                                 ? "write it like f79c3e09-677c-4bbd-a479-3f349cb785e7"
                                 : "write two hexadecimal digits for each byte";
    bool hyphens = type.kind == TYPE_UUID && text.size != 32;
    size_t size = 0;
    for (; text.size > 0; text = slice_after(text, 2)) {
        if (hyphens && size >= 4 && size <= 10 && size % 2 == 0 && !text_take(&text, '-'))
            return wrong_form;
        if (text.size < 2 || hex_digit(text.data[0]) < 0 || hex_digit(text.data[1]) < 0)
            return wrong_form;
        bytes[size++] = (uint8_t)(hex_digit(text.data[0]) * 16 + hex_digit(text.data[1]));
    }
    return place_bytes(type, (Slice){bytes, size}, out);
}

/* Of any primitive type that is not bytes. */
static const char *place_scalar_text(Type type, Slice text, Literal *out) {
    if (type.kind == TYPE_BOOLEAN)
        return place_boolean_text(text, out);
    if (is_temporal(type))
        return place_temporal_text(type, text, out);
    return (type_class(type) == CLASS_REAL ? place_real_text : place_exact_text)(type, text, out);
}

static const char *place_real(Type type, double real, Literal *out) {
    if (type_class(type) == CLASS_REAL) {
        out->value.real = real;
        return isfinite(real) && real != 0 ? place_rounded(type, real_round(real, type.kind), out)
                                           : NULL;
    }
    if (!type_is_integer(type) && type.kind != TYPE_DECIMAL)
        return "give it as text";
    if (isnan(real))
        return not_a_number;
    if (type.kind == TYPE_DECIMAL && isfinite(real)) {
        /* Whoever passes 14.2 means that, and not the binary fraction nearest to it. */
        char text[SCALAR_TEXT_SIZE];
        return place_exact_text(
            type, scalar_format((Type){.kind = TYPE_DOUBLE}, (Value){.real = real}, text), out);
    }
    double whole = fmin(fmax(floor(real), -0x1.8p126), 0x1.8p126);
    return place_units(type, (Int128)whole, whole == real ? NULL : "it is not a whole number", out);
}

static const char *place_integer(Type type, int64_t integer, Literal *out) {
    if (type_class(type) == CLASS_BYTES)
        return "give it as text";
    if (type_class(type) != CLASS_REAL && type.kind != TYPE_DECIMAL)
        return place_units(type, integer, NULL, out);
    char text[SCALAR_TEXT_SIZE];
    return place_scalar_text(
        type, scalar_format((Type){.kind = TYPE_INT64}, (Value){.integer = integer}, text), out);
}

static const char *place(Type type, const icepin_value *given, Literal *out) {
    if (type_class(type) == CLASS_NONE)
        return type.kind == TYPE_UNKNOWN ? "it holds only null" : "the type is not primitive";
    switch (given->kind) {
    case ICEPIN_VALUE_BOOLEAN:
        out->value.integer = given->as.boolean;
        return type.kind == TYPE_BOOLEAN ? NULL : "it is a boolean";
    case ICEPIN_VALUE_INTEGER:
        return place_integer(type, given->as.integer, out);
    case ICEPIN_VALUE_REAL:
        return place_real(type, given->as.real, out);
    case ICEPIN_VALUE_TEXT:
        if (type.kind == TYPE_STRING)
            return place_bytes(type, literal_bytes(given), out);
        return place_scalar_text(type, text_trim(literal_bytes(given)), out);
    case ICEPIN_VALUE_BYTES:
        return place_bytes(type, literal_bytes(given), out);
    default:
        return "its kind is not an icepin_value_kind";
    }
}

icepin_status literal_read(Type type, const icepin_value *given, Arena *arena, Literal *out,
                           icepin_error *error) {
    *out = (Literal){.value.is_null = given->kind == ICEPIN_VALUE_NULL};
    const char *wrong = NULL;
    if (given->kind == ICEPIN_VALUE_TEXT && type_class(type) == CLASS_BYTES &&
        type.kind != TYPE_STRING) {
        uint8_t *bytes;
        TRY(ARENA_NEW(arena, bytes, given->as.bytes.size / 2, error));
        wrong = place_hex_text(type, text_trim(literal_bytes(given)), bytes, out);
    } else if (!out->value.is_null) {
        wrong = place(type, given, out);
    }
    if (!wrong)
        return ICEPIN_OK;
    literal_explain(type, given, wrong, error);
    return ICEPIN_INVALID_ARGUMENT;
}

void literal_explain(Type type, const icepin_value *given, const char *why, icepin_error *error) {
    char text[SCALAR_TEXT_SIZE];
    Slice shown = slice_of("the value");
    const char *quote = given->kind == ICEPIN_VALUE_TEXT ? "'" : "";
    if (given->kind == ICEPIN_VALUE_TEXT)
        shown = given->as.bytes.size ? literal_bytes(given) : slice_of("");
    else if (given->kind == ICEPIN_VALUE_BOOLEAN)
        shown = slice_of(given->as.boolean ? "true" : "false");
    else if (given->kind == ICEPIN_VALUE_INTEGER)
        shown =
            scalar_format((Type){.kind = TYPE_INT64}, (Value){.integer = given->as.integer}, text);
    else if (given->kind == ICEPIN_VALUE_REAL)
        shown = scalar_format((Type){.kind = TYPE_DOUBLE}, (Value){.real = given->as.real}, text);
    error_set(error, ICEPIN_INVALID_ARGUMENT, "%s%.*s%s does not fit type %s: %s", quote,
              SLICE_ARGS(shown), quote, type_name(type).text, why);
}
