/* The first lines are cut by each separator in turn. Each cut proposes a header, and the one that
 * most of the next lines fit is taken. A line is passed over as a title only on good grounds, since
 * a mistake would lose the true header and a row with it. */
#include "text/header.h"

#include "base/text.h"
#include "text/evidence.h"

enum { MOST_LINES = 2 * HEADER_SAMPLE_LINES };

/* A record that is not blank. */
typedef struct SampleLine {
    TextRecords at;
    Slice text;
    size_t count; /* Of cells. These three are 0 for a line with a fault. */
    size_t width;
    size_t filled;
    size_t values; /* Cells that are numbers, dates or the like. */
    size_t known;  /* Cells that name expected columns. */
    bool follows_blank;
    bool is_padded;
} SampleLine;

typedef struct Sample {
    SampleLine lines[MOST_LINES];
    size_t count;
    uint8_t separator;
    size_t header;
} Sample;

typedef struct HeaderFinder {
    const HeaderRequest *request;
    const icepin_text_options *options;
    TextRecords start;
    Buffer cells;
    Buffer scratch;
} HeaderFinder;

static const char *option(const HeaderFinder *finder, Advice which) {
    return advice(finder->request->context->front_end, which);
}

static void describe(const HeaderFinder *finder, const TextRecord *record, SampleLine *line) {
    const NameIndex *expected = text_rules_expected(finder->request->rules);
    line->text = record->text;
    line->count = record->count;
    line->width = record->width;
    for (size_t i = 0; i < MIN(record->width, line->at.most_cells); i++) {
        const TextCell *cell = &record->cells[i];
        TypeEvidence evidence = {0};
        if (cell_is_blank(cell))
            continue;
        evidence_add_cell(&evidence, cell->text, cell->is_quoted);
        line->filled++;
        line->values += !(evidence.seen & (FORM_TEXT | FORM_NAMED_REAL));
        line->known += name_index_find(expected, cell->text) != NAME_NONE;
        line->is_padded |= !cell->is_quoted && cell->text.data[0] == ' ';
    }
}

static icepin_status take_sample(HeaderFinder *finder, uint8_t separator, Sample *out,
                                 icepin_error *error) {
    TextRecords records = finder->start;
    bool follows_blank = false;
    records.separator = out->separator = separator;
    out->count = out->header = 0;
    while (records.rest.size > 0 && out->count < MOST_LINES) {
        SampleLine line = {records, .follows_blank = follows_blank};
        TextRecord record;
        TRY(records_take(&records, &finder->cells, &record, error));
        follows_blank = record.width == 0 && !record.fault;
        describe(finder, &record, &line);
        if (!follows_blank)
            out->lines[out->count++] = line;
    }
    return ICEPIN_OK;
}

/* The width that most lines have, of those with several cells. */
static size_t usual_width(const Sample *sample) {
    size_t best = 0, best_votes = 0;
    for (size_t i = 0; i < sample->count; i++) {
        size_t width = sample->lines[i].width, votes = 0;
        for (size_t j = 0; width > 1 && j < sample->count; j++)
            votes += sample->lines[j].width == width;
        if (votes > best_votes || (votes == best_votes && width > best)) {
            best = width;
            best_votes = votes;
        }
    }
    return best;
}

static bool is_comment(const SampleLine *line) {
    return slice_starts_with(line->text, slice_of("# "));
}

static bool fits(const SampleLine *header, const SampleLine *row) {
    return row->count >= header->width && row->width <= header->width;
}

/* Whether the lines above a header of unknown names can hardly be a header and rows themselves. */
static bool has_titles_above(const Sample *sample, size_t place) {
    const SampleLine *header = &sample->lines[place], *end = sample->lines + sample->count;
    bool has_values_below = false, are_sentences = !header->is_padded;
    for (const SampleLine *line = header + 1; line < end; line++)
        has_values_below |= line->values > 0;
    for (const SampleLine *line = sample->lines; line < header; line++)
        are_sentences &= is_comment(line) ||
                         (line->filled == 1 && (line->count > 1 || text_has(line->text, ' ')));
    if (header->width == 1)
        return header->values == 0 && (is_comment(header - 1) || has_values_below);
    if (header->values > 0)
        return header->values < header->filled && header->follows_blank && are_sentences;
    /* Some writers, such as R's, give the first column no cell in the header. */
    const SampleLine *above = header - 1;
    bool may_lack_name = above->filled > 1 && above->filled + 1 == header->width && !above->values;
    return (has_values_below && !may_lack_name) || header->follows_blank || are_sentences;
}

/* The line that names most of the expected columns, unless one above it may be a row. */
static size_t find_known(const Sample *sample) {
    size_t best = 0, widest = 0;
    for (size_t i = 0; i < MIN(sample->count, HEADER_SAMPLE_LINES); i++) {
        const SampleLine *line = &sample->lines[i];
        bool is_apart = line->filled > widest || (line->follows_blank && i == 1);
        if (line->known > sample->lines[best].known && is_apart)
            best = i;
        widest = MAX(widest, is_comment(line) ? 0 : line->filled);
    }
    return best;
}

static size_t propose_header(const Sample *sample) {
    size_t place = find_known(sample), width = usual_width(sample);
    if (sample->lines[place].known > 0)
        return place;
    const SampleLine *line = sample->lines, *end = line + MIN(sample->count, HEADER_SAMPLE_LINES);
    while (line < end && (is_comment(line) || line->width < width || line->filled < MIN(width, 2)))
        line++;
    /* Under our own quoted header of one column, an empty line is a null. */
    if (width < 2 && line + 1 < end && line[1].follows_blank && line[1].values == 0 &&
        line->text.data[0] != '"')
        line++;
    place = line < end ? (size_t)(line - sample->lines) : 0;
    return place > 0 && has_titles_above(sample, place) ? place : 0;
}

/* 0 if the separator does not cut the header. */
static size_t score(const Sample *sample) {
    const SampleLine *header = &sample->lines[sample->header];
    if (sample->count == 0 || header->count < 2)
        return 0;
    size_t points = header->known * MOST_LINES * 2;
    for (const SampleLine *line = header; line < sample->lines + sample->count; line++)
        points += line->count < 2 ? 0 : 1 + (size_t)fits(header, line);
    return points;
}

static icepin_status try_separator(HeaderFinder *finder, uint8_t separator, Sample *out,
                                   icepin_error *error) {
    TRY(take_sample(finder, separator, out, error));
    if (out->count > 0 && !finder->options->header_line && !finder->options->no_header)
        out->header = propose_header(out);
    return ICEPIN_OK;
}

/* One cell above lines that all have the same several is a title, or the name of a column whose
 * values hold the separator. Numbers with commas are such values. */
static bool may_be_titled(const Sample *sample, const Sample *whole_lines) {
    bool may_be = sample->count > 2 && whole_lines->count > 1 && whole_lines->lines[1].values == 0;
    for (size_t i = 1; may_be && i < sample->count; i++)
        may_be = sample->lines[i].count > 1 && sample->lines[i].count == sample->lines[1].count;
    return may_be;
}

static icepin_status choose_sample(HeaderFinder *finder, Sample *best, Sample *other,
                                   icepin_error *error) {
    size_t best_score = 0;
    bool is_in_doubt = false;
    TRY(try_separator(finder, finder->start.separator, best, error));
    if (finder->start.separator || best->count == 0)
        return ICEPIN_OK;
    bool is_one_name = best->header == 0 && best->lines->known > 0;
    for (const char *separator = SEPARATORS; *separator; separator++) {
        TRY(try_separator(finder, (uint8_t)*separator, other, error));
        size_t points = is_one_name && other->lines[other->header].known < 2 ? 0 : score(other);
        is_in_doubt = is_in_doubt || (best_score == 0 && may_be_titled(other, best));
        if (points > best_score) {
            *best = *other;
            best_score = points;
        }
        if (best_score > 0 && finder->request->expects_tabs && *separator == '\t')
            break;
    }
    if (best_score > 0 || !is_in_doubt || is_one_name || finder->options->header_line ||
        finder->options->no_header)
        return ICEPIN_OK;
    return FAIL_AT(error, best->lines->at.line,
                   "'%.*s' is ambiguous: it may be a title, or name the only column; give the "
                   "header's line with %s",
                   SLICE_ARGS(best->lines->text), option(finder, ADVICE_TEXT_HEADER_LINE));
}

static icepin_status take_names(HeaderFinder *finder, const TextRecord *record, Dialect *out,
                                icepin_error *error) {
    Arena *arena = finder->request->arena;
    TRY(ARENA_NEW(arena, out->names, out->width, error));
    for (size_t i = 0; i < out->width; i++) {
        const TextCell *cell = &record->cells[i];
        Slice name;
        TRY(cell_unquote(cell, &finder->scratch, &name, error));
        name = cell->is_quoted ? name : blanks_trim(name);
        TRY(ARENA_COPY(arena, out->names[i], name.data, name.size, error));
        out->has_bare_names |= !cell->is_quoted;
        if (cell->is_quoted || name.size == 0)
            continue;
        out->pads_start |= name.data > cell->text.data;
        out->pads_end |= blanks_trim_end(cell->text).size < cell->text.size;
    }
    out->header.size = record->text.size;
    return ARENA_COPY(arena, out->header.data, record->text.data, record->text.size, error);
}

/* A header may name some columns by years, say, but then the rows below are no more like it. */
static bool may_be_row(const Sample *sample) {
    const SampleLine *header = &sample->lines[sample->header];
    bool has_rows = sample->header + 1 < sample->count;
    return header->known == 0 && header->values > 0 &&
           (!has_rows || header->values >= header[1].values);
}

/* NumPy and others start their header with "# ". The first row would then pass for the header. */
static bool may_follow_header(const Sample *sample) {
    const SampleLine *header = &sample->lines[sample->header];
    return sample->header > 0 && header->known == 0 && header->width > 1 &&
           !header->follows_blank && is_comment(header - 1) && header[-1].filled == header->width;
}

static icepin_status adopt_sample(HeaderFinder *finder, const Sample *sample, TextRecords *records,
                                  Dialect *out, icepin_error *error) {
    const HeaderRequest *request = finder->request;
    const SampleLine *header = &sample->lines[sample->header];
    TextRecord record;
    *records = header->at;
    TRY(records_take(records, &finder->cells, &record, error));
    if (record.fault)
        return record_refuse_quotes(&record, error);
    out->separator = sample->separator;
    out->width = finder->options->no_header ? record.count : record.width;
    TRY(limit_check(&request->context->limits, LIMIT_COLUMNS, "the text has", out->width, error));
    if (finder->options->no_header) {
        *records = header->at;
        return ICEPIN_OK;
    }
    out->header_line = record.line;
    TRY(take_names(finder, &record, out, error));
    out->is_like_ours =
        record.line == 1 && !out->has_bare_names && (!out->separator || out->separator == ',') &&
        slice_starts_with(slice_after(header->at.rest, record.text.size), slice_of("\r\n"));
    if (may_be_row(sample) && !finder->options->header_line)
        return FAIL_AT(error, record.line,
                       "'%.*s' is ambiguous: it may be the header or a row; give the header's line "
                       "with %s, or use %s",
                       SLICE_ARGS(record.text), option(finder, ADVICE_TEXT_HEADER_LINE),
                       option(finder, ADVICE_TEXT_NO_HEADER));
    if (may_follow_header(sample))
        return FAIL_AT(error, header[-1].at.line,
                       "'%.*s' is ambiguous: it may be a comment or the header; give the header's "
                       "line with %s",
                       SLICE_ARGS(header[-1].text), option(finder, ADVICE_TEXT_HEADER_LINE));
    if (sample->header > 0)
        context_warn(request->context,
                     "%s: line %zu is taken as the header, and what stands above it as a title",
                     request->path, record.line);
    return ICEPIN_OK;
}

static icepin_status find(HeaderFinder *finder, TextRecords *records, Dialect *out,
                          icepin_error *error) {
    SCOPED(arena_free) Arena scratch = {.allocator = finder->cells.allocator};
    const icepin_text_options *options = finder->options;
    TextRecords *start = &finder->start;
    Sample *samples;
    start->most_cells = finder->request->context->limits.most[LIMIT_COLUMNS] + 1;
    records_take_separator(start);
    start->separator = options->separator ? (uint8_t)options->separator : start->separator;
    while (start->line < options->header_line && start->rest.size > 0)
        records_take_line(start);
    TRY(ARENA_NEW(&scratch, samples, 2, error));
    TRY(choose_sample(finder, &samples[0], &samples[1], error));
    if (samples->count > 0)
        return adopt_sample(finder, samples, records, out, error);
    if (options->header_line > 1)
        return FAIL_AT(error, options->header_line, "there is no header; change %s",
                       option(finder, ADVICE_TEXT_HEADER_LINE));
    *records = *start;
    return ICEPIN_OK;
}

icepin_status dialect_find(const HeaderRequest *request, TextRecords *records, Dialect *out,
                           icepin_error *error) {
    const icepin_text_options *options = &request->rules->options;
    Buffer empty = {.allocator = request->arena->allocator};
    HeaderFinder finder = {request, options, *records, empty, empty};
    *out = (Dialect){.pads_rows = options->pad_rows,
                     .null_text = slice_of(options->null_text ? options->null_text : ""),
                     .front_end = request->context->front_end};
    icepin_status status = find(&finder, records, out, error);
    buffer_free(&finder.cells);
    buffer_free(&finder.scratch);
    return status;
}
