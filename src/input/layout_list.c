/* A list of strings may be plain lines, or CSV of one column. Only the whole list can tell. */
#include "input/layout.h"

enum { SEPARATOR_COUNT = sizeof SEPARATORS - 1 };

/* Each TextRecord is the first of its kind, and has the line 0 if there is none. */
typedef struct ListStats {
    size_t count;
    size_t quoted_count;
    size_t with_separator[SEPARATOR_COUNT]; /* Outside quotes. */
    size_t ending_in_separator[SEPARATOR_COUNT];
    TextRecord first;
    TextRecord quoted;
    TextRecord faulty;
    TextRecord oddly_quoted; /* For no reason that CSV has, or over several lines. */
    TextRecord oddly_bare;   /* A writer of CSV would have quoted it. */
} ListStats;

static void note_first(TextRecord *first, const TextRecord *record, bool applies) {
    if (applies && first->line == 0)
        *first = *record;
}

static bool needs_quotes(Slice text) {
    for (size_t i = 0; i < text.size; i++)
        if (text.data[i] == '"' || is_separator(text.data[i]))
            return true;
    return text.size == 0 || blanks_trim(text).size < text.size;
}

static void count_record(ListStats *stats, const TextRecord *record) {
    Slice text = record->text;
    stats->count++;
    note_first(&stats->first, record, true);
    note_first(&stats->faulty, record, record->fault != QUOTES_SOUND);
    if (!record->fault && record->cells[0].is_quoted) {
        Slice inside = record->cells[0].text;
        stats->quoted_count++;
        note_first(&stats->quoted, record, true);
        note_first(&stats->oddly_quoted, record, !needs_quotes(inside) || line_ends_in(inside));
        return;
    }
    note_first(&stats->oddly_bare, record, text_has(text, '"') || text_has(text, ','));
    for (size_t i = 0; i < SEPARATOR_COUNT; i++) {
        stats->with_separator[i] += text_has(text, (uint8_t)SEPARATORS[i]);
        stats->ending_in_separator[i] += text.data[text.size - 1] == (uint8_t)SEPARATORS[i];
    }
}

static icepin_status check_separators(const ListStats *stats, const TextLayout *layout,
                                      const KeyFile *file, icepin_error *error) {
    const char *column = key_field(file, 0)->name;
    const TextRecord *first = &stats->first;
    for (size_t i = 0; i < SEPARATOR_COUNT && stats->count > 0; i++) {
        if (stats->ending_in_separator[i] == stats->count)
            return FAIL_AT(error, first->line,
                           "'%.*s' is ambiguous: every line ends in '%c', which may be part of the "
                           "key or not; remove it, or put the keys in double quotes",
                           SLICE_ARGS(first->text), SEPARATORS[i]);
        if (!layout->has_header && stats->with_separator[i] == stats->count)
            return FAIL_AT(error, first->line,
                           "'%.*s' is ambiguous: every line has '%c', so it may be one key or "
                           "several columns; add a header, which is just '%s' for whole lines. If "
                           "this is the header, find the key in it and " ASK_FOR_MAPPING,
                           SLICE_ARGS(first->text), SEPARATORS[i], column,
                           MAPPING_OPTION(file, column));
    }
    return ICEPIN_OK;
}

icepin_status layout_check_list(TextLayout *layout, const KeyFile *file, Buffer *cells,
                                icepin_error *error) {
    ListStats stats = {0};
    for (TextRecords records = layout->records; records.rest.size > 0;) {
        TextRecord record;
        TRY(records_take(&records, cells, &record, error));
        if (record.fault || record.width > 0 || record.cells[0].is_quoted)
            count_record(&stats, &record);
    }
    TRY(check_separators(&stats, layout, file, error));
    if (stats.quoted_count == 0) {
        /* Under a header, a quote that stays open is more likely CSV that was cut short. */
        layout->records.ignore_quotes =
            !layout->has_header || stats.faulty.fault != QUOTE_NOT_CLOSED;
        return ICEPIN_OK;
    }
    if (layout->has_header || stats.quoted_count == stats.count ||
        !(stats.faulty.line || stats.oddly_quoted.line || stats.oddly_bare.line))
        return ICEPIN_OK;
    const TextRecord *shown = stats.oddly_quoted.line ? &stats.oddly_quoted : &stats.quoted;
    return FAIL_AT(error, shown->line,
                   "'%.*s' is ambiguous: its quotes may be part of the key or not; add the header "
                   "'%s' to read them as CSV's, in which \"\"\"a\"\"\" is the key \"a\"",
                   SLICE_ARGS(shown->text), key_field(file, 0)->name);
}
