#include "change/delete_marker.h"

#include <inttypes.h>
#include <wctype.h>

#include "base/text.h"
#include "column/parse.h"

enum { MOST_SHOWN = 100 };

icepin_status delete_marker_init(DeleteMarker *marker, const Field *field, const char *text,
                                 Arena *arena, icepin_error *error) {
    *marker = (DeleteMarker){field};
    if (!text && field->type.kind != TYPE_BOOLEAN)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the marker '%s' is of type %s, so give the value that marks a delete",
                    field->name, type_name(field->type).text);
    for (const char *at = text; at && *at && !marker->letters; at++)
        if ((uint8_t)*at >= 0x80)
            marker->letters = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    return error_in(
        value_parse(field->type, slice_of(text ? text : "true"), arena, &marker->value, error),
        "the marker's value", error);
}

void delete_marker_free(DeleteMarker *marker) {
    if (marker->letters)
        freelocale(marker->letters);
}

static bool is_padding(uint8_t byte) {
    return is_space(byte) || byte == '\0' || byte == '\'' || byte == '"';
}

static Slice strip(Slice text) {
    while (text.size > 0 && is_padding(text.data[0]))
        text = slice_after(text, 1);
    while (text.size > 0 && is_padding(text.data[text.size - 1]))
        text.size--;
    return text;
}

static uint32_t take_capital(const DeleteMarker *marker, Slice *text) {
    size_t size = text_character_size(*text);
    uint32_t point = size == 1 ? text->data[0] : text->data[0] & 0x7Fu >> MIN(size, 7);
    for (size_t i = 1; i < size; i++)
        point = point << 6 | (text->data[i] & 0x3Fu);
    *text = slice_after(*text, size);
    if (point < 0x80)
        return is_letter((uint8_t)point) ? point & ~0x20u : point;
    return marker->letters ? towupper_l(point, marker->letters) : point;
}

static bool spells_true(Slice text) {
    static const char *const words[] = {"TRUE", "T", "YES", "Y"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text_is_word(text, words[i]))
            return true;
    return slice_equal(text, slice_of("1"));
}

static bool resembles(const DeleteMarker *marker, Slice text) {
    Slice wanted = strip(marker->value.bytes);
    text = strip(text);
    if (spells_true(wanted) && spells_true(text))
        return true;
    while (text.size > 0 && wanted.size > 0)
        if (take_capital(marker, &text) != take_capital(marker, &wanted))
            return false;
    return text.size == wanted.size;
}

icepin_status delete_marker_test(const DeleteMarker *marker, Value value, uint64_t row,
                                 bool *is_delete, icepin_error *error) {
    Type type = marker->field->type;
    *is_delete = value_compare(type, value, marker->value) == 0;
    if (*is_delete || value.is_null || type.kind != TYPE_STRING || !resembles(marker, value.bytes))
        return ICEPIN_OK;
    Slice wanted = marker->value.bytes;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "row %" PRIu64 ": '%s' is '%.*s', which differs from the delete marker '%.*s' only "
                "in letter case, spaces, quotes or the spelling of true; spell the marker and all "
                "deletes alike",
                row + 1, marker->field->name, (int)MIN(value.bytes.size, MOST_SHOWN),
                (const char *)value.bytes.data, (int)MIN(wanted.size, MOST_SHOWN),
                (const char *)wanted.data);
}
