/* Workers take turns to cut the next block from the text, which is all that must be done in order.
 * Each then goes through its block alone, and gathers evidence into a profile of its own. */
#include "text/survey.h"

#include <stdio.h>

#include "base/text.h"
#include "column/formula.h"
#include "text/debezium.h"
#include "text/header.h"
#include "text/inflow.h"

enum { BLOCK_BYTES = 1 << 20, REMOTE_BLOCK_BYTES = 8 << 20 };

typedef struct Survey {
    icepin_context *context;
    const TextRules *rules;
    Spool *spool;
    TextFile *file;
    size_t block_bytes;
    bool is_array;

    pthread_mutex_t mutex; /* Guards the rest. */
    Inflow inflow;
    Buffer pending;  /* Text that is in no block yet. */
    uint64_t offset; /* Where that starts. */
    size_t line;
    uint8_t last_mark; /* The last byte before it that is no space. */
    Buffer blocks;     /* Until the end, the rows of each count from 0. */
    Profile profile;
    size_t failed_block; /* The first, or SIZE_MAX. */
    icepin_error failure;
} Survey;

typedef struct Surveyor {
    Survey *survey;
    Buffer text;
    Buffer parts; /* The cells or the tokens of a row. */
    Profile profile;
    size_t number; /* Of the block at hand. */
    TextBlock block;
    Unwrapper unwrapper;
} Surveyor;

static icepin_status check_length(const Survey *survey, size_t size, size_t line,
                                  icepin_error *error) {
    const char *lead = survey->file->dialect.is_json
                           ? "the line has at least"
                           : "the row, in which a quote may be left open, has at least";
    icepin_status status =
        limit_check(&survey->context->limits, LIMIT_LINE_BYTES, lead, size, error);
    return status == ICEPIN_OK ? status : error_in_line(status, line, error);
}

/* An array that is cut short between two objects shows it only at its end. */
static icepin_status check_array_end(Survey *survey, Slice block, icepin_error *error) {
    block = text_trim(block);
    survey->last_mark = block.size > 0 ? block.data[block.size - 1] : survey->last_mark;
    if (survey->is_array && survey->inflow.has_ended && survey->last_mark != ']')
        return FAIL_AT(error, survey->line, "%s", "the JSON is truncated: its array is not closed");
    return ICEPIN_OK;
}

/* Moves the first bytes of the pending text to `out`. */
static icepin_status take_pending(Survey *survey, size_t size, Buffer *out, icepin_error *error) {
    buffer_swap(&survey->pending, out);
    buffer_clear(&survey->pending);
    TRY(buffer_append(&survey->pending, out->data + size, out->size - size, error));
    out->size = size;
    survey->offset += size;
    survey->line += line_ends_in(buffer_slice(out));
    return ICEPIN_OK;
}

/* The block is empty if there is no more to do. */
static icepin_status cut_block(Surveyor *worker, icepin_error *error) {
    Survey *survey = worker->survey;
    TextBlock *block = &worker->block;
    *block = (TextBlock){survey->offset, .first_line = survey->line};
    worker->number = BUFFER_COUNT(&survey->blocks, TextBlock);
    if (survey->failed_block != SIZE_MAX)
        return ICEPIN_OK;
    for (size_t wanted = survey->block_bytes;; wanted = 2 * survey->pending.size) {
        TRY(inflow_fill(&survey->inflow, wanted, survey->line, &survey->pending, error));
        Slice text = buffer_slice(&survey->pending);
        block->size =
            survey->inflow.has_ended ? text.size : dialect_whole_size(&survey->file->dialect, text);
        if (block->size > 0 || survey->inflow.has_ended)
            break;
        TRY(check_length(survey, survey->pending.size - 1, survey->line, error));
    }
    context_progress(survey->context, "checking text", survey->inflow.offset, survey->file->size);
    TRY(take_pending(survey, block->size, &worker->text, error));
    TRY(check_array_end(survey, buffer_slice(&worker->text), error));
    return block->size > 0 ? buffer_append(&survey->blocks, block, sizeof *block, error)
                           : ICEPIN_OK;
}

static void add_cells(Profile *profile, const Dialect *dialect, const TextRecord *row) {
    ProfileNode *nodes = profile_nodes(profile) + 1;
    for (size_t i = 0; i < row->count; i++) {
        Slice text;
        bool is_null = !dialect_cell_text(dialect, &row->cells[i], &text);
        text.size = is_null ? 0 : text.size;
        evidence_add_cell(&nodes[i].evidence, text, row->cells[i].is_quoted);
    }
}

static icepin_status add_object(Surveyor *worker, const TextRecord *row, icepin_error *error) {
    const JsonToken *value;
    icepin_status status =
        tokens_read(row->text, &worker->survey->context->limits, &worker->parts, &value, error);
    if (status == ICEPIN_OK && value->kind != KIND_OBJECT)
        status = FAIL(error, ICEPIN_INVALID_ARGUMENT, "'%.*s' is no object", SLICE_ARGS(row->text));
    if (status == ICEPIN_INVALID_ARGUMENT && !worker->survey->file->dialect.is_spread)
        return FAIL(error, status, "%s; write one whole object on each line, as `jq -c` does",
                    error->message);
    TRY(status);
    const NameIndex *columns = worker->survey->file->dialect.event_columns;
    if (columns)
        TRY(debezium_unwrap(&worker->unwrapper, worker->survey->context, columns, &value, error));
    return profile_add_row(&worker->profile, value, row->line, error);
}

static icepin_status spool_block(Surveyor *worker, icepin_error *error) {
    Survey *survey = worker->survey;
    Spool *spool = survey->spool;
    pthread_mutex_lock(&spool->mutex);
    icepin_status status = spool->file.folder ? ICEPIN_OK : spill_open(&spool->file, error);
    pthread_mutex_unlock(&spool->mutex);
    TRY(status);
    TRY(limit_check(&survey->context->limits, LIMIT_SPOOLED_BYTES, "the text expands to at least",
                    spool->file.size + worker->text.size, error));
    return spill_append(&spool->file, buffer_slice(&worker->text), &worker->block.offset, error);
}

static icepin_status check_block(Surveyor *worker, icepin_error *error) {
    Survey *survey = worker->survey;
    const Dialect *dialect = &survey->file->dialect;
    TextBlock *block = &worker->block;
    TextRecords records = dialect_walk(dialect, buffer_slice(&worker->text), block->first_line);
    TRY(inflow_check(&survey->inflow, records.rest, records.line, error));
    for (TextRecord row;; block->rows.end++) {
        TRY(dialect_take_row(dialect, &records, &worker->parts, &row, error));
        if (row.line == 0)
            break;
        TRY(check_length(survey, row.text.size, row.line, error));
        if (dialect->is_json)
            TRY(error_in_line(add_object(worker, &row, error), row.line, error));
        else if (!dialect->names || !slice_equal(row.text, dialect->header))
            add_cells(&worker->profile, dialect, &row);
        else if (block->header_count++ == 0)
            block->header_line = row.line;
    }
    return survey->file->spool ? spool_block(worker, error) : ICEPIN_OK;
}

/* Records how the last block went, and cuts the next. Blocks before a bad one are still finished,
 * so the error that is kept is the first in the text. */
static bool move_on(Surveyor *worker, icepin_status status, icepin_error *failure) {
    Survey *survey = worker->survey;
    LOCK_SCOPE(&survey->mutex);
    if (status == ICEPIN_OK && worker->block.size > 0)
        BUFFER_ITEMS(&survey->blocks, TextBlock)[worker->number] = worker->block;
    if (status == ICEPIN_OK)
        status = cut_block(worker, failure);
    if (status == ICEPIN_OK && worker->block.size == 0)
        status = profile_unite(&survey->profile, 0, profile_nodes(&worker->profile), 0, failure);
    if (status != ICEPIN_OK && worker->number < survey->failed_block) {
        survey->failed_block = worker->number;
        survey->failure = *failure;
    }
    return status == ICEPIN_OK && worker->block.size > 0;
}

/* The columns of CSV are named by their places here, since a header may leave some nameless. */
static icepin_status start_profile(const Survey *survey, Profile *profile, icepin_error *error) {
    TRY(profile_init(profile, &survey->context->limits, &survey->context->allocator, error));
    for (size_t i = 0; i < survey->file->dialect.width; i++) {
        char name[32];
        (void)snprintf(name, sizeof name, "column_%zu", i + 1);
        TRY(profile_member(profile, 0, slice_of(name), &(uint32_t){0}, error));
    }
    return ICEPIN_OK;
}

static icepin_status work(void *state, size_t item, size_t thread, icepin_error *error) {
    (void)item, (void)thread, (void)error;
    Survey *survey = state;
    Buffer empty = {.allocator = &survey->context->allocator};
    Surveyor worker = {survey, empty, empty};
    icepin_error failure;
    icepin_status status = start_profile(survey, &worker.profile, &failure);
    while (move_on(&worker, status, &failure))
        status = check_block(&worker, &failure);
    buffer_free(&worker.text);
    buffer_free(&worker.parts);
    unwrapper_free(&worker.unwrapper);
    profile_free(&worker.profile);
    return ICEPIN_OK;
}

static icepin_status skip_pending(Survey *survey, size_t size, icepin_error *error) {
    SCOPED(buffer_free) Buffer skipped = {.allocator = survey->pending.allocator};
    return take_pending(survey, size, &skipped, error);
}

static icepin_status start_json(Survey *survey, icepin_error *error) {
    Slice head = buffer_slice(&survey->pending), start = text_trim(head);
    TextRecords lines = {start, 1};
    Slice first = records_take_line(&lines), second = text_trim(records_take_line(&lines));
    TRY(inflow_refuse_zeros(&survey->inflow, first, error));
    survey->is_array = text_take(&start, '[');
    survey->file->dialect =
        (Dialect){.is_json = true, .is_spread = survey->is_array || text_take(&second, '"')};
    if (survey->rules->options.envelope)
        survey->file->dialect.event_columns = &survey->rules->target;
    return survey->is_array ? skip_pending(survey, (size_t)(start.data - head.data), error)
                            : ICEPIN_OK;
}

/* Reads on until the pending text holds the lines that a header is looked for in. */
static icepin_status read_head(Survey *survey, Slice *out, icepin_error *error) {
    size_t lines =
        MIN(survey->rules->options.header_line, SIZE_MAX / 2) + 2 * (size_t)HEADER_SAMPLE_LINES;
    const Buffer *pending = &survey->pending;
    while (!survey->inflow.has_ended && line_ends_in(buffer_slice(pending)) < lines &&
           pending->size <= survey->context->limits.most[LIMIT_LINE_BYTES])
        TRY(inflow_fill(&survey->inflow, 2 * pending->size, 1, &survey->pending, error));
    *out = buffer_slice(pending);
    if (!survey->inflow.has_ended)
        out->size = whole_lines_size(*out);
    if (out->size == 0 && !survey->inflow.has_ended)
        return check_length(survey, pending->size, 1, error);
    TextRecords first = {*out, 1};
    TRY(inflow_check(&survey->inflow, *out, 1, error));
    return inflow_refuse_zeros(&survey->inflow, records_take_line(&first), error);
}

static icepin_status start_csv(Survey *survey, bool expects_tabs, Arena *arena,
                               icepin_error *error) {
    TextFile *file = survey->file;
    Slice head;
    TRY(read_head(survey, &head, error));
    if (survey->inflow.has_ended && is_printed_table(head))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the text is a table that was printed for people, and does not hold exact "
                    "values; write the rows as .jsonl, .csv or .parquet");
    HeaderRequest request = {survey->context, survey->rules, file->path, expects_tabs, arena};
    TextRecords records = {head, 1};
    TRY(dialect_find(&request, &records, &file->dialect, error));
    TRY(check_length(survey, file->dialect.header.size, file->dialect.header_line, error));
    head.size -= records.rest.size;
    TRY(inflow_refuse_zeros(&survey->inflow, head, error));
    return skip_pending(survey, head.size, error);
}

/* Leaves the pending text at the first row. */
static icepin_status find_dialect(Survey *survey, Arena *arena, icepin_error *error) {
    icepin_input_format format = survey->rules->options.format;
    TRY(inflow_fill(&survey->inflow, BLOCK_BYTES, 1, &survey->pending, error));
    survey->offset = survey->inflow.mark_size;
    Slice head = text_trim(buffer_slice(&survey->pending));
    if (format == ICEPIN_INPUT_DETECT)
        format = looks_like_json(head) || take_text(&head, "{}")
                     ? ICEPIN_INPUT_JSONL
                     : text_format_of_path(survey->file->path);
    return format == ICEPIN_INPUT_JSONL
               ? start_json(survey, error)
               : start_csv(survey, format == ICEPIN_INPUT_TSV, arena, error);
}

/* The type that a column is given, or else one that all its values have. */
static TypeKind known_kind(const Survey *survey, Slice name, uint32_t seen) {
    const NameIndex *given[] = {&survey->rules->overrides, &survey->rules->target};
    for (size_t i = 0; i < COUNT_OF(given); i++) {
        size_t place = name_index_find(given[i], name);
        if (place != NAME_NONE)
            return given[i]->parent->children[place].type.kind;
    }
    switch (seen & SEEN_UNQUOTED ? seen & (FORMS | SEEN_SPACED_GROUPS) : FORM_TEXT) {
    case FORM_BOOLEAN:
        return TYPE_BOOLEAN;
    case FORM_NUMBER:
    case FORM_NUMBER | FORM_NAMED_REAL:
        return TYPE_DOUBLE;
    case FORM_DATE:
    case FORM_TIMESTAMP:
    case FORM_TIMESTAMP | FORM_DATE:
    case FORM_ZONED:
        return TYPE_TIMESTAMP;
    case FORM_TIME:
        return TYPE_TIME;
    default:
        return TYPE_STRING;
    }
}

/* Whether a column's name cannot be one of its values. A short word may be a boolean, as "y" is. */
static bool excludes_its_name(const Survey *survey, size_t cell) {
    const Dialect *dialect = &survey->file->dialect;
    Slice name = slice_of(dialect->names[cell]);
    TypeEvidence own = {0};
    evidence_add_cell(&own, name, false);
    if (!(own.seen & FORM_TEXT) || !is_letter(*name.data) || slice_equal(name, dialect->null_text))
        return false;
    TypeKind kind =
        known_kind(survey, name, profile_nodes(&survey->profile)[cell + 1].evidence.seen);
    return type_is_number((Type){kind}) || kind == TYPE_DATE || kind == TYPE_TIME ||
           kind == TYPE_TIMESTAMP || (kind == TYPE_BOOLEAN && name.size > strlen("yes"));
}

/* Joined files repeat their header, but a row of text may equal it too. Such lines have counted as
 * rows so far, and have given no evidence. */
static icepin_status settle_repeated_headers(Survey *survey, icepin_error *error) {
    Dialect *dialect = &survey->file->dialect;
    const TextBlock *blocks = BUFFER_ITEMS(&survey->blocks, TextBlock);
    size_t line = 0;
    for (size_t i = 0; line == 0 && i < BUFFER_COUNT(&survey->blocks, TextBlock); i++)
        line = blocks[i].header_line;
    for (size_t i = 0; line > 0 && i < dialect->width; i++)
        dialect->skips_headers |= excludes_its_name(survey, i);
    if (line == 0 || dialect->skips_headers)
        return ICEPIN_OK;
    SCOPED(buffer_free) Buffer cells = {.allocator = survey->pending.allocator};
    TextRecords records = dialect_walk(dialect, dialect->header, line);
    TextRecord row;
    TRY(dialect_take_row(dialect, &records, &cells, &row, error));
    add_cells(&survey->profile, dialect, &row);
    context_warn(survey->context,
                 "%s: line %zu equals the header, and is read as a row; if files were joined, give "
                 "them one by one",
                 survey->file->path, line);
    return ICEPIN_OK;
}

static icepin_status keep_results(Survey *survey, Arena *arena, icepin_error *error) {
    TextFile *file = survey->file;
    file->size = survey->inflow.offset;
    TRY(BUFFER_KEEP(&survey->blocks, arena, file->blocks, file->block_count, error));
    for (TextBlock *block = file->blocks; block < file->blocks + file->block_count; block++) {
        block->rows.end -= file->dialect.skips_headers ? block->header_count : 0;
        block->rows = (RowRange){file->row_count, file->row_count + block->rows.end};
        file->row_count = block->rows.end;
    }
    return profile_keep(&survey->profile, arena, &file->nodes, error);
}

static icepin_status run(Survey *survey, Arena *arena, icepin_error *error) {
    Pool *pool = &survey->context->pool;
    TRY(inflow_start(&survey->inflow, error));
    survey->file->spool = survey->inflow.is_direct ? NULL : &survey->spool->file;
    TRY(find_dialect(survey, arena, error));
    TRY(start_profile(survey, &survey->profile, error));
    TRY(pool_for_each(pool, survey->inflow.has_ended ? 1 : pool->width, work, survey, error));
    if (survey->failed_block != SIZE_MAX)
        return error_copy(error, &survey->failure);
    TRY(settle_repeated_headers(survey, error));
    return keep_results(survey, arena, error);
}

icepin_status text_survey(Io io, const TextRules *rules, Spool *spool, Arena *arena, TextFile *file,
                          icepin_error *error) {
    const int *descriptor = rules->options.descriptor;
    SCOPED(input_close) Input input = {0};
    icepin_error failure; /* Messages are added to, so there must be one. */
    if (!descriptor)
        TRY(input_open(io, file->location, &input, error));
    *file = (TextFile){file->path, file->location, input.size, input.version, input.modified_ms};
    file->has_escaped_formulas = input_has_mark(&input, FORMULA_FILE_MARK);
    Survey survey = {.context = io.context,
                     .rules = rules,
                     .spool = spool,
                     .file = file,
                     .block_bytes = input.remote ? REMOTE_BLOCK_BYTES : BLOCK_BYTES,
                     .mutex = PTHREAD_MUTEX_INITIALIZER,
                     .inflow = {io.context, descriptor ? NULL : &input,
                                descriptor ? *descriptor : -1, rules->options.encoding,
                                ADVICE_TEXT_ENCODING},
                     .pending.allocator = arena->allocator,
                     .line = 1,
                     .blocks.allocator = arena->allocator,
                     .failed_block = SIZE_MAX};
    icepin_status status = error_in_file(run(&survey, arena, &failure), file->path, &failure);
    inflow_close(&survey.inflow);
    buffer_free(&survey.pending);
    buffer_free(&survey.blocks);
    profile_free(&survey.profile);
    return status == ICEPIN_OK ? status : error_copy(error, &failure);
}
