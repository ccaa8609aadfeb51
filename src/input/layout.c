/* A header is looked for first, by trying each of the first lines with each separator. Without
 * one, the cells must be exactly the key's parts, and the separator is the one that makes them so.
 */
#include "input/layout.h"

#include <stdio.h>

#include "base/text.h"
#include "column/formula.h"
#include "icepin/index.h"
#include "input/cell.h"

enum { MOST_LINES_TRIED = 64 };

typedef struct HeaderSearch {
    KeyFile *file;
    Buffer *cells;
    Buffer *name;           /* For one heading. */
    TextRecords start;      /* After any "sep=" line. It has that line's separator. */
    const char *separators; /* Those that the file may have. */
} HeaderSearch;

/* A line, read as a header. */
typedef struct HeaderCandidate {
    TextRecords at;
    size_t known;   /* How many of its cells name columns of the table. */
    bool names_key; /* It has all parts of the key, if that is settled. */
} HeaderCandidate;

static icepin_status take_separator_line(HeaderSearch *search, icepin_error *error) {
    if (!records_take_separator(&search->start))
        return ICEPIN_OK;
    return ARENA_COPY(&search->file->arena, search->separators, &search->start.separator, 1, error);
}

/* The next record that is not blank, or the last one. */
static icepin_status take_filled(const HeaderSearch *search, TextRecords *records, TextRecord *out,
                                 icepin_error *error) {
    do
        TRY(records_take(records, search->cells, out, error));
    while (out->width == 0 && !out->fault && records->rest.size > 0);
    return ICEPIN_OK;
}

/* `*name` is on loan until the next call. */
static icepin_status read_heading(const HeaderSearch *search, const TextCell *cell, Slice *name,
                                  const Column **column, icepin_error *error) {
    const KeyFile *file = search->file;
    TRY(cell_unquote(cell, search->name, name, error));
    *name = cell->is_quoted ? *name : blanks_trim(*name);
    *column = header_match(file, *name);
    if (formula_is_escaped(*name) &&
        (!*column || file->options->escapes == ICEPIN_KEY_ESCAPES_FORMULAS)) {
        *name = slice_after(*name, 1);
        *column = header_match(file, *name);
    }
    return ICEPIN_OK;
}

static icepin_status try_header(const HeaderSearch *search, TextRecords at, HeaderCandidate *best,
                                icepin_error *error) {
    Columns key = search->file->key;
    HeaderCandidate candidate = {at};
    TextRecord record;
    size_t parts = 0;
    TRY(records_take(&at, search->cells, &record, error));
    for (size_t i = 0; i < record.width; i++) {
        Slice name;
        const Column *column;
        TRY(read_heading(search, &record.cells[i], &name, &column, error));
        candidate.known += column != NULL;
        parts += column && columns_find(key, column) < key.count;
    }
    candidate.names_key = candidate.known > 0 && parts >= key.count;
    if (candidate.names_key != best->names_key ? candidate.names_key
                                               : candidate.known > best->known)
        *best = candidate;
    return ICEPIN_OK;
}

static icepin_status try_line(const HeaderSearch *search, TextRecords at, HeaderCandidate *best,
                              icepin_error *error) {
    at.separator = search->start.separator;
    TRY(try_header(search, at, best, error));
    for (const char *separator = search->separators; *separator; separator++) {
        at.separator = (uint8_t)*separator;
        TRY(try_header(search, at, best, error));
    }
    return ICEPIN_OK;
}

/* The first line that names the key or, if that is open, the most columns. Failing that, a first
 * line that names other columns, which is then refused. `known` is 0 if there is neither. */
static icepin_status find_header(const HeaderSearch *search, HeaderCandidate *out,
                                 icepin_error *error) {
    TextRecords lines = search->start;
    *out = (HeaderCandidate){0};
    for (size_t seen = 0; seen < MOST_LINES_TRIED && lines.rest.size > 0;) {
        TextRecords at = lines;
        HeaderCandidate best = {0};
        if (blanks_trim(records_take_line(&lines)).size == 0)
            continue;
        TRY(try_line(search, at, &best, error));
        if (seen++ == 0 || (best.names_key && (!out->names_key || best.known > out->known)))
            *out = best;
        if (out->names_key && search->file->key.count > 0)
            break;
    }
    return ICEPIN_OK;
}

/* Whether the record has a value of the right type for each part of the key. */
static icepin_status holds_key(const HeaderSearch *search, const TextRecord *record,
                               const size_t *places, bool *out, icepin_error *error) {
    KeyFile *file = search->file;
    *out = false;
    for (size_t i = 0; i < file->key.count; i++) {
        if (places[i] >= record->count || cell_is_blank(&record->cells[places[i]]))
            return ICEPIN_OK;
        CellParser parser = {key_field(file, i)->type, .commas_are_decimal = true};
        Value value;
        icepin_status status =
            cell_parse(&parser, record->cells[places[i]].text, 1, &file->arena, &value, error);
        if (status != ICEPIN_OK)
            return status == ICEPIN_INVALID_ARGUMENT ? ICEPIN_OK : status;
    }
    *out = true;
    return ICEPIN_OK;
}

/* Any text is a valid string key, so only its shape can show such a line to be a title. A lone
 * cell does, since no row under a header of several columns may be one. */
static icepin_status check_title(const HeaderSearch *search, const TextRecord *record,
                                 const TextLayout *layout, size_t header_line,
                                 icepin_error *error) {
    KeyFile *file = search->file;
    size_t named = layout->header.count;
    bool may_be_key;
    char taken[256];
    TRY(holds_key(search, record, layout->places, &may_be_key, error));
    if (!may_be_key || slice_starts_with(record->text, slice_of("# ")))
        return ICEPIN_OK;
    icepin_status doubt =
        FAIL_AT(error, record->line,
                "'%.*s' may be a key, but stands above the header in line %zu; remove it if it is "
                "a title, or else put a header in the first line",
                SLICE_ARGS(record->text), header_line);
    if (key_field(file, 0)->type.kind != TYPE_STRING || record->width == named || named == 1)
        return doubt;
    (void)snprintf(taken, sizeof taken, "line %zu is taken as a title, not as a key: '%.*s'",
                   record->line, SLICE_ARGS(record->text));
    if (record->width > 1)
        return key_file_guess(file, taken, error);
    context_warn(file->context, "%s: %s", file->name, taken);
    return ICEPIN_OK;
}

/* Where the header gives the key, a line above it that names a column is a rival. */
static icepin_status check_rival_header(const HeaderSearch *search, TextRecords at,
                                        size_t header_line, icepin_error *error) {
    HeaderCandidate rival = {0};
    char taken[128];
    TRY(try_line(search, at, &rival, error));
    if (rival.known == 0)
        return ICEPIN_OK;
    (void)snprintf(taken, sizeof taken, "taking the key from the header in line %zu, not line %zu",
                   header_line, at.line);
    error_set(error, ICEPIN_INVALID_ARGUMENT,
              "either line %zu or line %zu may be the header; remove the other, or " ASK_FOR_KEY,
              at.line, header_line, KEY_OPTION(search->file));
    return key_file_guess(search->file, taken, error);
}

/* Reads the line as a header, and leaves the key alone. */
static icepin_status take_header(const HeaderSearch *search, TextRecords at, TextLayout *out,
                                 icepin_error *error) {
    Arena *arena = &search->file->arena;
    TextRecord record;
    *out = (TextLayout){at, .has_header = true};
    TRY(records_take(&out->records, search->cells, &record, error));
    out->header.count = record.width;
    out->width = record.count;
    out->is_like_ours = at.line == 1 && (!at.separator || at.separator == ',') &&
                        slice_starts_with(slice_after(at.rest, record.text.size), slice_of("\r\n"));
    TRY(ARENA_NEW(arena, out->header.items, record.width, error));
    for (size_t i = 0; i < record.width; i++) {
        const TextCell *cell = &record.cells[i];
        Heading *heading = &out->header.items[i];
        Slice name;
        TRY(read_heading(search, cell, &name, &heading->column, error));
        TRY(ARENA_COPY(arena, heading->name, name.data, name.size, error));
        out->is_like_ours &= cell->is_quoted;
        if (cell->is_quoted || name.size == 0)
            continue;
        out->pads_start |= blanks_trim_start(cell->text).size < cell->text.size;
        out->pads_end |= blanks_trim_end(cell->text).size < cell->text.size;
    }
    return ICEPIN_OK;
}

static icepin_status read_header(const HeaderSearch *search, TextRecords at, TextLayout *out,
                                 icepin_error *error) {
    TRY(take_header(search, at, out, error));
    icepin_status status = header_place_key(out->header, search->file, &out->places, error);
    if (status == ICEPIN_INVALID_ARGUMENT)
        return FAIL_AT(error, at.line, "%s", error->message);
    TRY(status);
    TextRecords above = search->start;
    above.rest.size -= at.rest.size;
    above.separator = at.separator;
    while (above.rest.size > 0) {
        TextRecord record;
        if (!key_is_given(search->file))
            TRY(check_rival_header(search, above, at.line, error));
        TRY(records_take(&above, search->cells, &record, error));
        TRY(check_title(search, &record, out, at.line, error));
    }
    return ICEPIN_OK;
}

/* For a file whose header, if it has one, names nothing that we know: the first of its widest
 * lines, to be shown. */
static icepin_status find_likely_header(const HeaderSearch *search, KeyHeader *out,
                                        icepin_error *error) {
    TextRecords best = search->start;
    size_t best_width = 0;
    TextLayout layout;
    for (const char *separator = search->separators; *separator; separator++) {
        TextRecords records = search->start;
        records.separator = (uint8_t)*separator;
        for (size_t seen = 0; seen < MOST_LINES_TRIED && records.rest.size > 0; seen++) {
            TextRecords at = records;
            TextRecord record;
            TRY(records_take(&records, search->cells, &record, error));
            best = record.width > best_width ? at : best;
            best_width = MAX(best_width, record.width);
        }
    }
    TRY(take_header(search, best, &layout, error));
    *out = layout.header;
    return ICEPIN_OK;
}

typedef struct IndexNames {
    Arena *arena;
    const char *last;
    size_t count;
} IndexNames;

static icepin_status note_index(void *state, const icepin_index_entry *index, icepin_error *error) {
    IndexNames *names = state;
    names->count++;
    return arena_text(names->arena, index->name, &names->last, error);
}

static icepin_status take_key_of_index(KeyFile *file, const char *name, icepin_error *error) {
    icepin_index *index;
    TRY(icepin_index_open(file->table, name, &index, error));
    const icepin_index_info *info = icepin_index_describe(index);
    icepin_status status = FAIL(error, ICEPIN_INVALID_ARGUMENT, "it has no key columns");
    if (info->key_column_count > 0)
        status = key_file_name_key(file, info->key_columns, info->key_column_count, error);
    icepin_index_close(index);
    if (status == ICEPIN_INVALID_ARGUMENT)
        return FAIL(error, status, "index '%s' cannot give the key: %s; " ASK_FOR_KEY, name,
                    error->message, KEY_OPTION(file));
    return status;
}

/* With no header, the key is that of the table's only index. That is a guess, unless the file is
 * empty. */
static icepin_status guess_key(const HeaderSearch *search, icepin_error *error) {
    KeyFile *file = search->file;
    IndexNames names = {&file->arena};
    KeyHeader shown;
    const char *taken = NULL;
    TRY(find_likely_header(search, &shown, error));
    TRY(icepin_index_list(file->table, note_index, &names, error));
    if (names.count == 1) {
        TRY(take_key_of_index(file, names.last, error));
        if (blanks_trim(search->start.rest).size == 0)
            return ICEPIN_OK;
        TRY(arena_format(&file->arena, &taken, error,
                         "there is no header, so taking the key of the index '%s':", names.last));
        for (size_t i = 0; i < file->key.count; i++)
            TRY(arena_format(&file->arena, &taken, error, "%s%s '%s'", taken, i ? "," : "",
                             key_field(file, i)->name));
    }
    error_set(error, ICEPIN_INVALID_ARGUMENT,
              "there is no header that names a column of the table; " ASK_FOR_KEY
              ", or map a header %s",
              KEY_OPTION(file), key_advice(file, ADVICE_KEYS_MAP_ANY));
    header_show(shown, "; the file starts with ", error);
    return taken ? key_file_guess(file, taken, error) : ICEPIN_INVALID_ARGUMENT;
}

/* A mapped name needs a header. Only an empty file can do without. */
static icepin_status refuse_if_mapped(const HeaderSearch *search, icepin_error *error) {
    const KeyFile *file = search->file;
    size_t part = 0;
    KeyHeader shown;
    while (part < file->key.count && !key_mapped_name(file, part))
        part++;
    if (part == file->key.count || blanks_trim(search->start.rest).size == 0)
        return ICEPIN_OK;
    TRY(find_likely_header(search, &shown, error));
    error_set(error, ICEPIN_INVALID_ARGUMENT, "there is no header with the column '%s'; change %s",
              key_mapped_name(file, part), key_advice(file, ADVICE_KEYS_MAPPING));
    header_show(shown, "; the file starts with ", error);
    return ICEPIN_INVALID_ARGUMENT;
}

/* How well a separator suits the first records: by how many have the key's shape and types and,
 * of less weight, by whether it splits the first at all. */
static icepin_status score_separator(const HeaderSearch *search, const TextLayout *layout,
                                     TextRecords records, size_t *out, icepin_error *error) {
    *out = 0;
    for (size_t seen = 0; seen < MOST_LINES_TRIED && records.rest.size > 0; seen++) {
        TextRecord record;
        bool fits;
        TRY(take_filled(search, &records, &record, error));
        TRY(holds_key(search, &record, layout->places, &fits, error));
        if (record.count > 1 && record.width > 0)
            *out += (seen == 0) + 2U * (fits && record.width == layout->width);
    }
    return ICEPIN_OK;
}

static icepin_status choose_separator(const HeaderSearch *search, TextLayout *layout,
                                      icepin_error *error) {
    size_t best = 0;
    uint8_t rival = 0;
    for (const char *separator = search->separators; *separator; separator++) {
        TextRecords records = search->start;
        size_t score;
        records.separator = (uint8_t)*separator;
        TRY(score_separator(search, layout, records, &score, error));
        if (score > best) {
            best = score;
            layout->records = records;
            rival = 0;
        } else if (score == best && score > 1) {
            rival = records.separator;
        }
    }
    if (rival)
        return FAIL_AT(error, search->start.line,
                       "either '%c' or '%c' could separate the columns; add a header",
                       layout->records.separator, rival);
    return ICEPIN_OK;
}

static bool is_one_string(const KeyFile *file) {
    return file->key.count == 1 && key_field(file, 0)->type.kind == TYPE_STRING;
}

static icepin_status lay_out_bare(const HeaderSearch *search, TextLayout *out,
                                  icepin_error *error) {
    KeyFile *file = search->file;
    size_t *places;
    TRY(key_is_given(file) ? refuse_if_mapped(search, error) : guess_key(search, error));
    TRY(ARENA_NEW(&file->arena, places, file->key.count, error));
    for (size_t i = 0; i < file->key.count; i++)
        places[i] = i;
    *out = (TextLayout){search->start, places, file->key.count};
    return is_one_string(file) ? ICEPIN_OK : choose_separator(search, out, error);
}

icepin_status layout_find(KeyFile *file, Slice text, Buffer *cells, Buffer *scratch,
                          TextLayout *out, icepin_error *error) {
    HeaderSearch search = {file, cells, scratch, .start = {text, 1}, .separators = SEPARATORS};
    HeaderCandidate header;
    TRY(take_separator_line(&search, error));
    TRY(find_header(&search, &header, error));
    TRY(header.known > 0 ? read_header(&search, header.at, out, error)
                         : lay_out_bare(&search, out, error));
    if (out->records.separator || !is_one_string(file))
        return ICEPIN_OK;
    return layout_check_list(out, file, cells, error);
}
