#include "input/cell.h"

#include <stdio.h>

#include "base/text.h"
#include "column/number.h"
#include "column/parse.h"
#include "text/notation.h"
#include "text/records.h"

static const char ambiguous_mark[] = "its mark may separate thousands or decimals; write it "
                                     "without a thousands separator";

static icepin_status refuse(Slice text, const char *why, icepin_error *error) {
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "'%.*s' is ambiguous: %s", SLICE_ARGS(text), why);
}

static icepin_status replace_byte(Slice *text, uint8_t from, uint8_t to, Arena *arena,
                                  icepin_error *error) {
    uint8_t *copy;
    TRY(ARENA_COPY(arena, copy, text->data, text->size, error));
    for (size_t i = 0; i < text->size; i++)
        copy[i] = copy[i] == from ? to : copy[i];
    text->data = copy;
    return ICEPIN_OK;
}

/* Whether it is like 1,234 or 12.345. */
static bool may_be_grouped(Slice text) {
    text_take_sign(&text);
    Slice whole = text_take_digits(&text);
    return whole.size >= 1 && whole.size <= 3 && whole.data[0] != '0' &&
           (text_take(&text, '.') || text_take(&text, ',')) && text_take_digits(&text).size == 3 &&
           text.size == 0;
}

/* Whether `separator` stands between thousands, and what follows them shows that it does. */
static bool is_grouped_by(Slice text, const char *separator) {
    size_t lead = text_take_digits(&text).size, groups = 0;
    for (; take_text(&text, separator); groups++)
        if (text_take_digits(&text).size != 3)
            return false;
    bool may_be_decimal = separator[0] == '.' || separator[0] == ',';
    return lead >= 1 && lead <= 3 && groups > 0 &&
           (!may_be_decimal || text_take(&text, '.') || text_take(&text, ','));
}

/* Rewrites a typographic minus, and drops the separators of 1,234.5 or 1.234,5 and no-break spaces
 * between thousands. `*was_grouped` says if there were any. */
static icepin_status simplify(Slice *text, bool may_drop_commas, Arena *arena, bool *was_grouped,
                              icepin_error *error) {
    static const char *const separators[] = {"\u00A0", "\u202F", ".", ","};
    Slice rest = *text;
    bool negative = take_text(&rest, "\u2212") || text_take_sign(&rest) < 0;
    size_t count = COUNT_OF(separators) - !may_drop_commas, chosen = 0, size = 0;
    while (chosen < count && !is_grouped_by(rest, separators[chosen]))
        chosen++;
    *was_grouped = chosen < count;
    if (!*was_grouped && text->size - rest.size <= 1)
        return ICEPIN_OK;
    uint8_t *copy;
    TRY(ARENA_NEW(arena, copy, text->size, error));
    if (negative)
        copy[size++] = '-';
    for (bool is_whole_part = *was_grouped; rest.size > 0; rest = slice_after(rest, 1)) {
        if (is_whole_part && !is_digit(rest.data[0]))
            is_whole_part = take_text(&rest, separators[chosen]);
        copy[size++] = rest.data[0];
    }
    *text = (Slice){copy, size};
    return ICEPIN_OK;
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
    Slice plain = text;
    Number number;
    bool is_simple = number_read(text, &number), was_grouped = false;
    if (!is_simple)
        TRY(simplify(&plain, parser->commas_are_decimal, arena, &was_grouped, error));
    bool has_comma = !is_simple && text_has(plain, ',');
    bool may_group = !was_grouped && may_be_grouped(plain);
    if (may_group && is_whole)
        return refuse(text, ambiguous_mark, error);
    if (has_comma)
        TRY(replace_byte(&plain, ',', '.', arena, error));
    if (!is_simple && !number_read(plain, &number))
        return refuse_unless_named(type, text, arena, out, error);
    if (may_be_rounded(type, &number))
        return refuse(text,
                      "it may have been rounded, as by a spreadsheet; export it again as text, "
                      "with all of its digits",
                      error);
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
    if (digits == 4 && text_take(&rest, '/'))
        TRY(replace_byte(&text, '/', '-', arena, error));
    else if ((digits == 1 || digits == 2) &&
             (text_take(&rest, '/') || text_take(&rest, '.') || text_take(&rest, '-')))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "'%.*s' does not start with its year, and countries put day and month in "
                    "different orders; write it like 2026-01-31",
                    SLICE_ARGS(text));
    return value_parse(type, text, arena, out, error);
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
