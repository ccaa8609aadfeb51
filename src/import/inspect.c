#include "import/inspect.h"

#include "parquet/statistics.h"
#include "parquet/writer_stats.h"

enum { BATCH_ROWS = 1 << 16 };

/* What was seen of a column so far. */
typedef struct ColumnTally {
    ColumnStats stats;
    Buffer lower; /* The bytes of the bounds. */
    Buffer upper;
} ColumnTally;

typedef struct Inspector {
    const ParquetFooter *footer;
    Arena *arena;
    Inspection *inspection;
    ColumnTally *tallies;
    size_t row_group;
    Cursor cursor;
} Inspector;

/* Lists and maps get no metrics, so they are read only for what may be wrong with their values. */
static bool needs_reading(const Field *field, bool is_repeated) {
    for (size_t i = 0; i < field->child_count; i++)
        if (needs_reading(&field->children[i], is_repeated || type_is_repeated(field->type)))
            return true;
    if (type_class(field->type) == CLASS_NONE || field->type.alias != ALIAS_NONE)
        return false;
    return !is_repeated || field->type.kind == TYPE_TIME || field->calendar != CALENDAR_GREGORIAN;
}

static icepin_status keep_bound(Type type, Value *bound, Buffer *bytes, icepin_error *error) {
    if (type_class(type) != CLASS_BYTES || bound->is_null || bound->bytes.data == bytes->data)
        return ICEPIN_OK;
    buffer_clear(bytes);
    TRY(buffer_append(bytes, bound->bytes.data, bound->bytes.size, error));
    bound->bytes = buffer_slice(bytes);
    return ICEPIN_OK;
}

/* Whether the footer says something of a row group that some of its values contradict. */
static bool contradicts(Type type, ColumnStats seen, ColumnStats claimed) {
    if ((claimed.null_count != COUNT_UNKNOWN && claimed.null_count < seen.null_count) ||
        (claimed.null_count == claimed.value_count && seen.null_count < seen.value_count))
        return true;
    if (seen.lower.is_null || claimed.lower.is_null || claimed.upper.is_null)
        return false;
    if (type_class(type) == CLASS_REAL)
        return seen.lower.real < claimed.lower.real || seen.upper.real > claimed.upper.real;
    return value_compare(type, seen.lower, claimed.lower) < 0 ||
           value_compare(type, seen.upper, claimed.upper) > 0;
}

static const char *find_fault(const Inspector *inspector, const Field *field, ColumnStats seen) {
    const ParquetFooter *footer = inspector->footer;
    size_t number = parquet_column_of(footer, field);
    Type type = field->type;
    if (type.kind == TYPE_TIME && !seen.lower.is_null &&
        (!is_time_of_day(type, seen.lower.integer) || !is_time_of_day(type, seen.upper.integer)))
        return "a time outside the day";
    if (field->calendar != CALENDAR_GREGORIAN && !seen.lower.is_null &&
        seen.lower.integer < cast_first_shared(cast_from_calendar(field->calendar), type))
        return "old dates in the legacy calendar";
    if (footer->schema.columns[number].levels.repetition == 0 &&
        contradicts(type, seen, parquet_chunk_stats(footer, inspector->row_group, number)))
        return "false statistics in the footer";
    return NULL;
}

static icepin_status take_values(Inspector *inspector, const Vector *values, icepin_error *error) {
    const Field *field = values->field;
    for (size_t i = 0; i < field->child_count; i++)
        TRY(take_values(inspector, &values->children[i], error));
    if (type_class(field->type) == CLASS_NONE || inspector->inspection->misfit)
        return ICEPIN_OK;
    ColumnStats seen = stats_measure(values, 0, values->length);
    const char *fault = find_fault(inspector, field, seen);
    if (fault)
        return arena_format(inspector->arena, &inspector->inspection->misfit, error,
                            "column '%s' has %s", field->name, fault);
    ColumnTally *tally = &inspector->tallies[parquet_column_of(inspector->footer, field)];
    stats_unite(field->type, &tally->stats, seen);
    TRY(keep_bound(field->type, &tally->stats.lower, &tally->lower, error));
    return keep_bound(field->type, &tally->stats.upper, &tally->upper, error);
}

static icepin_status read_group(Inspector *inspector, icepin_error *error) {
    const RowGroup *group = &inspector->footer->row_groups[inspector->row_group];
    uint64_t end = group->first_row + group->row_count;
    for (RowRange rows = {0, group->first_row}; rows.end < end && !inspector->inspection->misfit;) {
        rows = (RowRange){rows.end, MIN(rows.end + BATCH_ROWS, end)};
        TRY(context_check_cancelled(inspector->cursor.source->parquet.input.io.context, error));
        TRY(cursor_read_some(&inspector->cursor, &rows, CURSOR_BATCH_BYTES, error));
        TRY(take_values(inspector, &inspector->cursor.batch, error));
    }
    return ICEPIN_OK;
}

/* Without rules, the numbers come as they are stored, whatever their calendar. */
static icepin_status read_file(Inspector *inspector, Source *source, icepin_error *error) {
    const Field *root = &source->schema;
    Field *read;
    RowRange *all;
    Columns columns;
    TRY(ARENA_COPY(inspector->arena, all, (&(RowRange){0, inspector->footer->row_count}), 1,
                   error));
    TRY(ARENA_NEW(inspector->arena, read, 1, error));
    *read = field_struct(NULL, 0);
    TRY(ARENA_NEW(inspector->arena, read->children, root->child_count, error));
    for (size_t i = 0; i < root->child_count; i++)
        if (needs_reading(&root->children[i], false))
            read->children[read->child_count++] = root->children[i];
    if (read->child_count == 0)
        return ICEPIN_OK;
    TRY(columns_named(read, NULL, 0, inspector->arena, &columns, error));
    TRY(cursor_start(&inspector->cursor, source, columns, NULL, ACCESS_STREAM, error));
    cursor_expect(&inspector->cursor, (RowRanges){all, 1});
    for (; inspector->row_group < inspector->footer->row_group_count; inspector->row_group++)
        TRY(read_group(inspector, error));
    return ICEPIN_OK;
}

static icepin_status keep_stats(const Inspector *inspector, size_t column, icepin_error *error) {
    Type type = inspector->footer->schema.columns[column].type;
    ColumnStats *stats = &inspector->inspection->stats[column];
    *stats = inspector->tallies[column].stats;
    if (stats->value_count == 0)
        *stats = UNKNOWN_STATS;
    TRY(value_keep(type, &stats->lower, inspector->arena, error));
    return value_keep(type, &stats->upper, inspector->arena, error);
}

icepin_status import_inspect(Source *source, Arena *arena, Inspection *out, icepin_error *error) {
    Inspector inspector = {source->parquet.footer, arena, out};
    size_t count = inspector.footer->schema.column_count;
    Buffer empty = {.allocator = arena->allocator};
    *out = (Inspection){0};
    TRY(ARENA_NEW(arena, out->stats, count, error));
    TRY(ARENA_NEW(arena, inspector.tallies, count, error));
    for (size_t i = 0; i < count; i++)
        inspector.tallies[i] = (ColumnTally){STATS_OF_NOTHING, empty, empty};
    icepin_status status = read_file(&inspector, source, error);
    cursor_free(&inspector.cursor);
    for (size_t i = 0; i < count; i++) {
        if (status == ICEPIN_OK)
            status = keep_stats(&inspector, i, error);
        buffer_free(&inspector.tallies[i].lower);
        buffer_free(&inspector.tallies[i].upper);
    }
    return status;
}
