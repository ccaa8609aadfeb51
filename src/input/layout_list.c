/* A list of strings may be plain lines, or CSV of one column. Only the whole list can tell. */
#include "input/layout.h"

enum { SEPARATOR_COUNT = sizeof SEPARATORS - 1 };

/* Each Record is the first of its kind, and has the line 0 if there is none. */
typedef struct Survey {
    size_t count;
    size_t quoted_count;
    size_t with_separator[SEPARATOR_COUNT]; /* Outside quotes. */
    size_t ending_in_separator[SEPARATOR_COUNT];
    Record first;
    Record quoted;
    Record faulty;
    Record oddly_quoted; /* For no reason that CSV has, or over several lines. */
    Record oddly_bare;   /* A writer of CSV would have quoted it. */
} Survey;

static void note_first(Record *first, const Record *record, bool applies) {
    if (applies && first->line == 0)
        *first = *record;
}

static bool needs_quotes(Slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '"' || is_separator(text.data[i]))
            return true;
    return text.size == 0 || blanks_trim(text).size < text.size;
}

static void survey_record(Survey *survey, const Record *record) {
    Slice text = record->text;
    survey->count++;
    note_first(&survey->first, record, true);
    note_first(&survey->faulty, record, record->fault != QUOTES_SOUND);
    if (!record->fault && record->cells[0].is_quoted) {
        Slice inside = record->cells[0].text;
        survey->quoted_count++;
        note_first(&survey->quoted, record, true);
        note_first(&survey->oddly_quoted, record, !needs_quotes(inside) || line_ends_in(inside));
        return;
    }
    note_first(&survey->oddly_bare, record, text_has(text, '"') || text_has(text, ','));
    for (size_t i = 0; i < SEPARATOR_COUNT; i++) {
        survey->with_separator[i] += text_has(text, (uint8_t)SEPARATORS[i]);
        survey->ending_in_separator[i] += text.data[text.size - 1] == (uint8_t)SEPARATORS[i];
    }
}

static icepin_status check_separators(const Survey *survey, const Layout *layout,
                                      const KeyFile *file, icepin_error *error) {
    const char *column = key_field(file, 0)->name;
    const Record *first = &survey->first;
    for (size_t i = 0; i < SEPARATOR_COUNT && survey->count > 0; i++) {
        if (survey->ending_in_separator[i] == survey->count)
            return FAIL_AT(error, first->line,
                           "'%.*s' is ambiguous: every line ends in '%c', which may be part of the "
                           "key or not; remove it, or put the keys in double quotes",
                           SLICE_ARGS(first->text), SEPARATORS[i]);
        if (!layout->has_header && survey->with_separator[i] == survey->count)
            return FAIL_AT(error, first->line,
                           "'%.*s' is ambiguous: every line has '%c', so it may be one key or "
                           "several columns; add a header, which is just '%s' for whole lines. If "
                           "this is the header, find the key in it and " ASK_FOR_MAPPING,
                           SLICE_ARGS(first->text), SEPARATORS[i], column,
                           MAPPING_OPTION(file, column));
    }
    return ICEPIN_OK;
}

icepin_status layout_survey_list(Layout *layout, const KeyFile *file, Buffer *cells,
                                 icepin_error *error) {
    Survey survey = {0};
    for (Records records = layout->records; records.rest.size > 0;) {
        Record record;
        TRY(records_take(&records, cells, &record, error));
        if (record.fault || record.width > 0 || record.cells[0].is_quoted)
            survey_record(&survey, &record);
    }
    TRY(check_separators(&survey, layout, file, error));
    if (survey.quoted_count == 0) {
        /* Under a header, a quote that stays open is more likely CSV that was cut short. */
        layout->records.ignore_quotes =
            !layout->has_header || survey.faulty.fault != QUOTE_NOT_CLOSED;
        return ICEPIN_OK;
    }
    if (layout->has_header || survey.quoted_count == survey.count ||
        !(survey.faulty.line || survey.oddly_quoted.line || survey.oddly_bare.line))
        return ICEPIN_OK;
    const Record *shown = survey.oddly_quoted.line ? &survey.oddly_quoted : &survey.quoted;
    return FAIL_AT(error, shown->line,
                   "'%.*s' is ambiguous: its quotes may be part of the key or not; add the header "
                   "'%s' to read them as CSV's, in which \"\"\"a\"\"\" is the key \"a\"",
                   SLICE_ARGS(shown->text), key_field(file, 0)->name);
}
