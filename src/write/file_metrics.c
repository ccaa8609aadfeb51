#include "write/file_metrics.h"

#include <stdlib.h>
#include <strings.h>

#include "base/text.h"
#include "column/cast.h"
#include "column/field_finder.h"
#include "parquet/statistics.h"

#define METRICS_PROPERTY "write.metadata.metrics."

/* A mode is the length that bounds are cut to, or one of the first two. */
enum { MODE_NONE = -1, MODE_COUNTS = 0, MODE_DEFAULT = 16, MODE_FULL = INT32_MAX };
enum { DEFAULT_INFERRED_COLUMNS = 100 };

typedef struct MeasuredColumn {
    const Field *field;
    int32_t mode;
} MeasuredColumn;

typedef struct MetricsPlanner {
    const TableMetadata *metadata;
    Arena *arena;
    MetricsPlan *plan;
    int32_t mode;
    long long defaults_left; /* The columns after so many have no metrics unless they are named. */
} MetricsPlanner;

static icepin_status read_mode(const TableMetadata *metadata, const char *key, int32_t *mode,
                               icepin_error *error) {
    const char *text = metadata_property(metadata, key), *prefix = "truncate(";
    if (!text)
        return ICEPIN_OK;
    char *end = NULL;
    long long length = strncasecmp(text, prefix, strlen(prefix)) == 0
                           ? strtoll(text + strlen(prefix), &end, 10)
                           : 0;
    if (length > 0 && length <= INT32_MAX && strcmp(end, ")") == 0)
        *mode = (int32_t)length;
    else if (strcasecmp(text, "none") == 0)
        *mode = MODE_NONE;
    else if (strcasecmp(text, "counts") == 0)
        *mode = MODE_COUNTS;
    else if (strcasecmp(text, "full") == 0)
        *mode = MODE_FULL;
    else
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the table's property %s is '%s'; set it to none, counts, truncate(N) or full",
                    key, text);
    return ICEPIN_OK;
}

static icepin_status plan_struct(MetricsPlanner *planner, const Field *parent,
                                 const char *parent_key, icepin_error *error) {
    for (size_t i = 0; i < parent->child_count; i++) {
        const Field *field = &parent->children[i];
        const char *key;
        TRY(arena_format(planner->arena, &key, error, "%s.%s", parent_key, field->name));
        if (field->type.kind == TYPE_STRUCT && field->type.alias == ALIAS_NONE)
            TRY(plan_struct(planner, field, key, error));
        if (type_class(field->type) == CLASS_NONE)
            continue;
        int32_t mode = planner->defaults_left > 0 ? planner->mode : MODE_NONE;
        planner->defaults_left -= planner->defaults_left > 0;
        TRY(read_mode(planner->metadata, key, &mode, error));
        if (mode != MODE_NONE)
            planner->plan->columns[planner->plan->count++] = (MeasuredColumn){field, mode};
    }
    return ICEPIN_OK;
}

icepin_status metrics_plan(const TableMetadata *metadata, Arena *arena, MetricsPlan *out,
                           icepin_error *error) {
    const Field *schema = &metadata->current_schema->root;
    const char *most = metadata_property(metadata, METRICS_PROPERTY "max-inferred-column-defaults");
    MetricsPlanner planner = {metadata, arena, out, MODE_DEFAULT,
                              most ? strtoll(most, NULL, 10) : DEFAULT_INFERRED_COLUMNS};
    *out = (MetricsPlan){0};
    if (metadata_property(metadata, METRICS_PROPERTY "default"))
        planner.defaults_left = INT64_MAX;
    TRY(read_mode(metadata, METRICS_PROPERTY "default", &planner.mode, error));
    TRY(ARENA_NEW(arena, out->columns, 1 + field_count_below(schema), error));
    return plan_struct(&planner, schema, METRICS_PROPERTY "column", error);
}

/* Puts the UTF-8 of the character after one, and returns its size, which is 0 after the last. */
static size_t put_next_character(Slice character, uint8_t *to) {
    uint32_t point = character.data[0] & (character.size == 1 ? 0x7Fu : 0x7Fu >> character.size);
    for (size_t i = 1; i < character.size; i++)
        point = point << 6 | (character.data[i] & 0x3Fu);
    point = point == 0xD7FF ? 0xE000 : point + 1;
    if (point > 0x10FFFF)
        return 0;
    size_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        to[i] = (uint8_t)(0x80 | (point & 0x3F));
    to[0] = (uint8_t)(size == 1 ? point : 0xFF00u >> size | point);
    return size;
}

/* The least value that is above all that start with `prefix`, or null if there is none. */
static icepin_status raise_prefix(Type type, Slice prefix, Arena *arena, Value *out,
                                  icepin_error *error) {
    uint8_t *bytes;
    TRY(ARENA_NEW(arena, bytes, prefix.size + 1, error));
    memcpy(bytes, prefix.data, prefix.size);
    *out = NULL_VALUE;
    for (size_t end = prefix.size, start; end > 0 && out->is_null; end = start) {
        start = end - 1;
        while (type.kind == TYPE_STRING && is_continuation(prefix.data[start]))
            start--;
        size_t size =
            type.kind == TYPE_STRING
                ? put_next_character((Slice){prefix.data + start, end - start}, bytes + start)
                : ++bytes[start] != 0;
        if (size > 0)
            *out = (Value){.bytes = {bytes, start + size}};
    }
    return ICEPIN_OK;
}

/* A bound may have been cut anywhere, but Iceberg's must be a value of the type. */
static bool is_whole(Type type, Value bound) {
    if (bound.is_null || type_class(type) != CLASS_BYTES || type.kind == TYPE_BINARY)
        return !bound.is_null;
    return type.kind == TYPE_STRING ? text_is_utf8(bound.bytes)
                                    : bound.bytes.size == type_width(type);
}

static icepin_status settle_bounds(Type type, int32_t mode, Arena *arena, ColumnStats *stats,
                                   icepin_error *error) {
    if (mode == MODE_COUNTS || type.alias != ALIAS_NONE || !is_whole(type, stats->lower) ||
        !is_whole(type, stats->upper)) {
        stats->lower = stats->upper = NULL_VALUE;
        return ICEPIN_OK;
    }
    /* Iceberg puts -0.0 before 0.0, and a footer may give either for the other. */
    if (type_class(type) == CLASS_REAL && stats->lower.real == 0)
        stats->lower.real = -0.0;
    if (type_class(type) == CLASS_REAL && stats->upper.real == 0)
        stats->upper.real = 0.0;
    if (type_is_variable(type)) {
        Transform cut = {TRANSFORM_TRUNCATE, mode};
        Slice prefix = transform_apply(cut, type, stats->upper).bytes;
        stats->lower = transform_apply(cut, type, stats->lower);
        if (prefix.size < stats->upper.bytes.size)
            TRY(raise_prefix(type, prefix, arena, &stats->upper, error));
    }
    TRY(value_keep(type, &stats->lower, arena, error));
    return value_keep(type, &stats->upper, arena, error);
}

static icepin_status measure_column(MeasuredColumn column, const ParquetFooter *footer,
                                    const Field *stored, const ColumnStats *seen, Arena *arena,
                                    ColumnMetrics *out, icepin_error *error) {
    Type type = column.field->type;
    size_t number = parquet_column_of(footer, stored);
    *out = (ColumnMetrics){column.field->id, type, 0, STATS_OF_NOTHING};
    for (size_t i = 0; i < footer->row_group_count; i++) {
        out->size += (int64_t)footer->row_groups[i].chunks[number].pages.size;
        stats_unite(stored->type, &out->stats, parquet_chunk_stats(footer, i, number));
    }
    if (seen)
        out->stats = seen[number];
    out->stats = cast_stats(cast_between(stored->type, type), stored->type, type, out->stats);
    if (type_class(type) != CLASS_REAL)
        out->stats.nan_count = COUNT_UNKNOWN;
    return settle_bounds(type, column.mode, arena, &out->stats, error);
}

static icepin_status list_splits(const ParquetFooter *footer, Arena *arena, NewFile *file,
                                 icepin_error *error) {
    int64_t *offsets;
    TRY(ARENA_NEW(arena, offsets, footer->row_group_count, error));
    for (size_t i = 0; i < footer->row_group_count; i++) {
        offsets[i] = (int64_t)footer->row_groups[i].chunks->pages.offset;
        if (offsets[i] <= (i > 0 ? offsets[i - 1] : 0))
            return ICEPIN_OK;
    }
    file->split_offsets = offsets;
    file->split_offset_count = footer->row_group_count;
    return ICEPIN_OK;
}

icepin_status metrics_measure(const MetricsPlan *plan, const ParquetFile *parquet,
                              const Field *schema, Arena *arena, NewFile *file,
                              icepin_error *error) {
    return metrics_measure_seen(plan, parquet, schema, NULL, arena, file, error);
}

icepin_status metrics_measure_seen(const MetricsPlan *plan, const ParquetFile *parquet,
                                   const Field *schema, const ColumnStats *seen, Arena *arena,
                                   NewFile *file, icepin_error *error) {
    const ParquetFooter *footer = parquet->footer;
    ColumnMetrics *metrics;
    TRY(ARENA_NEW(arena, metrics, plan->count, error));
    file->size = (int64_t)parquet->input.size;
    file->record_count = (int64_t)footer->row_count;
    file->metrics = metrics;
    SCOPED(arena_free) Arena scratch = {.allocator = arena->allocator};
    FieldFinder finder = {schema, &scratch};
    for (size_t i = 0; i < plan->count; i++) {
        int32_t id = plan->columns[i].field->id;
        const Field *stored = field_finder_id(&finder, id);
        if (stored || (stored = field_find_id(schema, id, NULL)))
            TRY(measure_column(plan->columns[i], footer, stored, seen, arena,
                               &metrics[file->metrics_count++], error));
    }
    return footer->schema.column_count > 0 ? list_splits(footer, arena, file, error) : ICEPIN_OK;
}
