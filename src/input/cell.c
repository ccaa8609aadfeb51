#include "input/cell.h"

#include <stdio.h>

#include "base/text.h"
#include "column/number.h"
#include "column/parse.h"
#include "text/notation.h"
#include "text/records.h"

static const char ambiguous_mark[] = "its mark may separate thousands or decimals; write it "
                                     "without a thousands separator";

static const char rounded[] = "it may have been rounded, as by a spreadsheet; export it again as "
                              "text, with all of its digits";

static icepin_status refuse(Slice text, const char *why, icepin_error *error) {
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "'%.*s' is ambiguous: %s", SLICE_ARGS(text), why);
}

/* A key is read with groups of thousands only if what follows them shows that they are some. */
static bool is_safe(const Reading *reading, Slice text, bool may_drop_commas) {
    if (reading->size == 0 || reading->groups == 0)
        return reading->size > 0;
    bool has_point = text_has(text, '.'), has_comma = text_has(text, ',');
    if (reading->is_spaced || (has_comma && !may_drop_commas))
        return false;
    return !(has_point || has_comma) || text_has(reading_text(reading), '.');
}

static void note_mark(MarkUse *use, Slice text, size_t place, bool proves) {
    use->is_proven = use->is_proven || proves;
    if (use->first)
        return;
    use->first = place;
    (void)snprintf(use->example, sizeof use->example, "%.*s", SLICE_ARGS(text));
}

/* A float has 15 digits that are safe. Programs that held an integer in one write it with ".0". */
static bool may_be_rounded(Type type, const Number *number) {
    return type_class(type) != CLASS_REAL &&
           (number->exponent > 0 ||
            (type.scale == 0 && number->fraction.size > 0 && number->whole.size > 15));
}

/* For what is not written in digits: a float may still be NaN or infinite. */
static icepin_status refuse_unless_named(Type type, Slice text, Arena *arena, Value *out,
                                         icepin_error *error) {
    icepin_status status = value_parse(type, text, arena, out, error);
    if (status != ICEPIN_INVALID_ARGUMENT)
        return status;
    return FAIL(error, status, "%s; write plain digits, with no unit or thousands separator",
                error->message);
}

static icepin_status parse_number(CellParser *parser, Slice text, size_t place, Arena *arena,
                                  Value *out, icepin_error *error) {
    Type type = parser->type;
    bool is_whole = type_class(type) != CLASS_REAL && type.scale == 0;
    Reading point, comma;
    Number number;
    notation_read_number(text, '.', &point);
    notation_read_number(text, ',', &comma);
    bool may_group = readings_differ(&point, &comma);
    bool has_comma = !is_safe(&point, text, parser->commas_are_decimal);
    Slice plain = reading_text(has_comma ? &comma : &point);
    if (may_group && is_whole)
        return refuse(text, ambiguous_mark, error);
    if ((has_comma && !is_safe(&comma, text, true)) || !number_read(plain, &number))
        return refuse_unless_named(type, text, arena, out, error);
    if (may_be_rounded(type, &number))
        return refuse(text, rounded, error);
    if (has_comma && (is_whole || !parser->commas_are_decimal))
        return refuse(text,
                      "its comma may separate columns or decimals; add a header that names each "
                      "column, or write a decimal point",
                      error);
    if (has_comma)
        note_mark(&parser->comma, text, place, !may_group);
    else if (!is_whole && text_has(plain, '.'))
        note_mark(&parser->point, text, place, !may_group || !parser->points_may_group);
    icepin_status status = value_parse(type, plain, arena, out, error);
    return status == ICEPIN_INVALID_ARGUMENT && has_comma && may_group
               ? refuse(text, ambiguous_mark, error)
               : status;
}

/* Only a date that starts with its year has one meaning everywhere. */
static icepin_status parse_date(Type type, Slice text, Arena *arena, Value *out,
                                icepin_error *error) {
    Slice rest = text;
    size_t digits = text_take_digits(&rest).size;
    Reading reading;
    if ((digits == 1 || digits == 2) &&
        (text_take(&rest, '/') || text_take(&rest, '.') || text_take(&rest, '-')) &&
        !notation_month_of(rest))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%.*s' does not start with its year, and countries put day and month in "
                    "different orders; write it like 2026-01-31",
                    SLICE_ARGS(text));
    notation_read_date(text, ICEPIN_DATE_ORDER_UNKNOWN, &reading);
    return value_parse(type, reading.size > 0 ? reading_text(&reading) : text, arena, out, error);
}

icepin_status cell_parse(CellParser *parser, Slice text, size_t place, Arena *arena, Value *out,
                         icepin_error *error) {
    Type type = parser->type;
    text = notation_unwrap(text);
    *out = NULL_VALUE;
    if (text.size == 0)
        return ICEPIN_OK;
    if (type_is_integer(type) || type.kind == TYPE_DECIMAL || type_class(type) == CLASS_REAL)
        return parse_number(parser, text, place, arena, out, error);
    if (type.kind == TYPE_DATE || type.kind == TYPE_TIMESTAMP)
        return parse_date(type, text, arena, out, error);
    return value_parse(type, text, arena, out, error);
}

icepin_status cell_parse_plain_number(Type type, Slice text, Arena *arena, Value *out,
                                      icepin_error *error) {
    Number number;
    if (!type_is_number(type))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%.*s' does not fit type %s: it is a number; write a string", SLICE_ARGS(text),
                    type_name(type).text);
    if (number_read(text, &number) && may_be_rounded(type, &number))
        return refuse(text, rounded, error);
    return value_parse(type, text, arena, out, error);
}

icepin_status cell_parser_finish(const CellParser *parser, size_t *place, icepin_error *error) {
    const MarkUse *point = &parser->point, *comma = &parser->comma;
    const MarkUse *later = comma->first > point->first ? comma : point;
    *place = later->first;
    if (point->first && comma->first)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%s' is ambiguous: the column also has '%s', so one of the marks may separate "
                    "thousands; write decimal points and no other mark",
                    later->example, (later == comma ? point : comma)->example);
    if (later->first && !later->is_proven)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%s' is ambiguous: %s or, if they are decimals, with a further 0",
                    later->example, ambiguous_mark);
    return ICEPIN_OK;
}

icepin_status cell_blame(icepin_status status, const char *unit, size_t place, const Field *column,
                         icepin_error *error) {
    if (status != ICEPIN_INVALID_ARGUMENT)
        return status;
    return FAIL(error, status, "%s %zu: column '%s': %s", unit, place, column->name,
                error->message);
}
