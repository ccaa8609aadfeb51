#include "column/arrow_format.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

/* All formats but those with numbers in them. The first for a type is the one that is exported. */
static const struct {
    const char *format;
    ArrowForm form;
} forms[] = {
    {"n", {.type.kind = TYPE_UNKNOWN, .storage = ARROW_NULLS}},
    {"b", {.type.kind = TYPE_BOOLEAN, .storage = ARROW_BITS}},
    {"c", {.type.kind = TYPE_INT8}},
    {"s", {.type.kind = TYPE_INT16}},
    {"i", {.type.kind = TYPE_INT32}},
    {"l", {.type.kind = TYPE_INT64}},
    {"C", {.type.kind = TYPE_UINT8}},
    {"S", {.type.kind = TYPE_UINT16}},
    {"I", {.type.kind = TYPE_UINT32}},
    {"L", {.type.kind = TYPE_UINT64}},
    {"e", {.type.kind = TYPE_FLOAT16}},
    {"f", {.type.kind = TYPE_FLOAT}},
    {"g", {.type.kind = TYPE_DOUBLE}},
    {"tdD", {.type.kind = TYPE_DATE}},
    {"tdm", {{.kind = TYPE_DATE}, ARROW_NUMBERS, 8, 1, 86400000}},
    {"ttu", {.type = {.kind = TYPE_TIME, .unit = UNIT_MICROS}}},
    {"ttn", {.type = {.kind = TYPE_TIME, .unit = UNIT_NANOS}}},
    {"tts", {{.kind = TYPE_TIME, .unit = UNIT_MICROS}, ARROW_NUMBERS, 4, 1000000, 1}},
    {"ttm", {{.kind = TYPE_TIME, .unit = UNIT_MICROS}, ARROW_NUMBERS, 4, 1000, 1}},
    /* The name of a time zone may follow these four. */
    {"tsm:", {.type = {.kind = TYPE_TIMESTAMP, .unit = UNIT_MILLIS}}},
    {"tsu:", {.type = {.kind = TYPE_TIMESTAMP, .unit = UNIT_MICROS}}},
    {"tsn:", {.type = {.kind = TYPE_TIMESTAMP, .unit = UNIT_NANOS}}},
    {"tss:", {{.kind = TYPE_TIMESTAMP, .unit = UNIT_MILLIS}, ARROW_NUMBERS, 8, 1000, 1}},
    {"u", {.type.kind = TYPE_STRING, .storage = ARROW_BYTES, .size = 4}},
    {"U", {.type.kind = TYPE_STRING, .storage = ARROW_BYTES, .size = 8}},
    {"vu", {.type.kind = TYPE_STRING, .storage = ARROW_BYTE_VIEWS}},
    {"z", {.type.kind = TYPE_BINARY, .storage = ARROW_BYTES, .size = 4}},
    {"Z", {.type.kind = TYPE_BINARY, .storage = ARROW_BYTES, .size = 8}},
    {"vz", {.type.kind = TYPE_BINARY, .storage = ARROW_BYTE_VIEWS}},
    {"+s", {.type.kind = TYPE_STRUCT, .storage = ARROW_STRUCT}},
    {"+l", {.type.kind = TYPE_LIST, .storage = ARROW_LIST, .size = 4}},
    {"+L", {.type.kind = TYPE_LIST, .storage = ARROW_LIST, .size = 8}},
    {"+vl", {.type.kind = TYPE_LIST, .storage = ARROW_LIST_VIEWS, .size = 4}},
    {"+vL", {.type.kind = TYPE_LIST, .storage = ARROW_LIST_VIEWS, .size = 8}},
    {"+m", {.type.kind = TYPE_MAP, .storage = ARROW_LIST, .size = 4}},
};

static const struct {
    const char *prefix;
    const char *name;
} refused[] = {
    {"tD", "duration"},
    {"ti", "interval"},
    {"+u", "union"},
    {"+r", "run-end encoded"},
    {"d:", "decimal with over 38 digits or a negative scale"},
};

ArrowFormat arrow_format_of(Type type) {
    ArrowFormat format = {""};
    if (type.kind == TYPE_DECIMAL)
        (void)snprintf(format.text, sizeof format.text, "d:%d,%d", type.precision, type.scale);
    if (type.kind == TYPE_FIXED || type.kind == TYPE_UUID)
        (void)snprintf(format.text, sizeof format.text, "w:%zu", type_width(type));
    for (size_t i = 0; i < COUNT_OF(forms) && !format.text[0]; i++)
        if (forms[i].form.type.kind == type.kind && forms[i].form.type.unit == type.unit)
            (void)snprintf(format.text, sizeof format.text, "%s%s", forms[i].format,
                           type.utc ? "UTC" : "");
    assert(format.text[0]);
    return format;
}

/* Reads `prefix` and then up to three numbers, none negative, between commas. Returns how many
 * there are, or 0 if the format is not of that shape. */
static size_t parse_numbers(const char *format, const char *prefix, long numbers[3]) {
    if (!text_starts_with(format, prefix))
        return 0;
    const char *at = format + strlen(prefix);
    for (size_t count = 0; count < 3;) {
        char *end;
        long number = numbers[count++] = strtol(at, &end, 10);
        if (end == at || number < 0 || number > INT32_MAX)
            return 0;
        if (*end != ',')
            return *end ? 0 : count;
        at = end + 1;
    }
    return 0;
}

static bool parse_decimal(const char *format, ArrowForm *out) {
    long numbers[3] = {0, 0, 128};
    if (parse_numbers(format, "d:", numbers) < 2)
        return false;
    long precision = numbers[0], scale = numbers[1], bits = numbers[2];
    Type type = {.kind = TYPE_DECIMAL, .precision = (uint8_t)precision, .scale = (uint8_t)scale};
    *out = (ArrowForm){type, bits == 128 ? ARROW_SAME : ARROW_NUMBERS, (size_t)bits / 8, 1, 1};
    return precision >= 1 && precision <= DECIMAL_MOST_DIGITS && scale <= DECIMAL_MOST_DIGITS &&
           (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

static bool parse_form(const char *format, ArrowForm *out) {
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (text_starts_with(format, forms[i].format)) {
            *out = forms[i].form;
            out->type.utc = format[strlen(forms[i].format)] != '\0';
            return !out->type.utc || out->type.kind == TYPE_TIMESTAMP;
        }
    }
    long numbers[3];
    if (parse_numbers(format, "w:", numbers) == 1) {
        *out = (ArrowForm){.type = {.kind = TYPE_FIXED, .length = (int32_t)numbers[0]}};
        return numbers[0] > 0;
    }
    if (parse_numbers(format, "+w:", numbers) == 1) {
        *out = (ArrowForm){
            .type.kind = TYPE_LIST, .storage = ARROW_FIXED_LIST, .size = (size_t)numbers[0]};
        return true;
    }
    return parse_decimal(format, out);
}

icepin_status arrow_format_parse(const char *format, ArrowForm *out, icepin_error *error) {
    if (parse_form(format, out))
        return ICEPIN_OK;
    const char *name = "unknown";
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (text_starts_with(format, refused[i].prefix))
            name = refused[i].name;
    return FAIL(error, ICEPIN_UNSUPPORTED, "the Arrow type '%s' (%s) is not supported", format,
                name);
}
