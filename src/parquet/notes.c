#include "parquet/notes.h"

#include "base/json.h"
#include "column/arrow_format.h"
#include "column/meaning.h"
#include "parquet/arrow_hints.h"

#define SPARK "org.apache.spark."

typedef struct Calendars {
    Calendar dates;
    Calendar instants;
    Calendar int96;
} Calendars;

static bool notes(const ParquetFooter *footer, const char *key, const char *value) {
    return slice_equal(parquet_property(footer, key), slice_of(value));
}

/* A key need not have a value. */
static bool has_key(const ParquetFooter *footer, const char *key) {
    for (size_t i = 0; i < footer->property_count; i++)
        if (slice_equal(footer->properties[i].key, slice_of(key)))
            return true;
    return false;
}

/* Spark has noted its version only since 2.4.6, and its schema always. */
static bool is_spark_before(const ParquetFooter *footer, const char *release) {
    Slice version = parquet_property(footer, SPARK "version");
    if (version.size == 0)
        return has_key(footer, SPARK "sql.parquet.row.metadata") &&
               slice_starts_with(footer->created_by, slice_of("parquet-mr"));
    return version.size > 1 && version.data[1] == '.' &&
           slice_compare(version, slice_of(release)) < 0;
}

static bool is_in_utc(const ParquetFooter *footer) {
    static const char *const names[] = {"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z", "+00:00"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (notes(footer, SPARK "timeZone", names[i]))
            return true;
    return false;
}

/* Spark left the hybrid calendar in 3.0, and for INT96 in 3.1, but keeps it on request. Hive says
 * what it did. Impala has always been Gregorian. */
static Calendars find_calendars(const ParquetFooter *footer) {
    Calendars found = {0};
    Calendar zoned = is_in_utc(footer) ? CALENDAR_HYBRID : CALENDAR_HYBRID_LOCAL;
    if (has_key(footer, SPARK "legacyDateTime") || is_spark_before(footer, "3.0"))
        found = (Calendars){CALENDAR_HYBRID, zoned};
    if (has_key(footer, SPARK "legacyINT96") || is_spark_before(footer, "3.1"))
        found.int96 = zoned;
    if (notes(footer, "writer.date.proleptic", "false"))
        found.dates = CALENDAR_HYBRID;
    if (notes(footer, "writer.zone.conversion.legacy", "true"))
        found.int96 = CALENDAR_HYBRID_LOCAL;
    return found;
}

/* A CRS may be the name of a key under which its definition lies. */
static icepin_status resolve_crs(const ParquetFooter *footer, Field *field, Arena *arena,
                                 icepin_error *error) {
    Frame frame = meaning_frame(field);
    Slice lead = slice_of("projjson:");
    const char *key;
    if (!slice_starts_with(frame.crs, lead))
        return ICEPIN_OK;
    TRY(ARENA_COPY(arena, key, frame.crs.data + lead.size, frame.crs.size - lead.size, error));
    frame.crs = parquet_property(footer, key);
    return frame.crs.size > 0 ? meaning_set_frame(field, frame, arena, error) : ICEPIN_OK;
}

static icepin_status settle_columns(ParquetFooter *footer, Calendars calendars, Field *field,
                                    Arena *arena, icepin_error *error) {
    for (size_t i = 0; i < field->child_count; i++)
        TRY(settle_columns(footer, calendars, &field->children[i], arena, error));
    if (type_is_nested(field->type))
        return ICEPIN_OK;
    ParquetColumn *column = &footer->schema.columns[parquet_column_of(footer, field)];
    column->is_retyped = !type_equal(column->type, field->type);
    column->type = field->type;
    field->is_int96 = column->conversion == CONVERSION_INT96;
    if (field->type.kind == TYPE_DATE)
        field->calendar = calendars.dates;
    else if (column->conversion == CONVERSION_INT96)
        field->calendar = calendars.int96;
    else if (field->type.kind == TYPE_TIMESTAMP && field->type.utc &&
             field->type.unit != UNIT_NANOS)
        field->calendar = calendars.instants;
    return type_is_spatial(field->type) ? resolve_crs(footer, field, arena, error) : ICEPIN_OK;
}

/* fastparquet stores a timedelta as a time of day in microseconds. */
static void explain_timedelta(const ParquetFooter *footer, const json_t *noted, Field *field) {
    const char *name = json_text(noted, "field_name"), *type = json_text(noted, "numpy_type");
    name = name ? name : json_text(noted, "name");
    if (!name || !type || strcmp(name, field->name) != 0 || !text_starts_with(type, "timedelta64"))
        return;
    if (footer->schema.columns[parquet_column_of(footer, field)].conversion != CONVERSION_NONE)
        return;
    field->meaning = meaning_of_duration(1 + field->type.unit);
    field->type = (Type){TYPE_INT64};
}

static icepin_status explain_pandas(ParquetFooter *footer, icepin_error *error) {
    Slice text = parquet_property(footer, "pandas");
    Field *root = &footer->schema.root;
    json_auto_t *json = NULL;
    if (text.size == 0 || !memmem(text.data, text.size, "timedelta64", strlen("timedelta64")))
        return ICEPIN_OK;
    icepin_status status = json_parse(text, &json, error);
    if (status != ICEPIN_OK)
        return status == ICEPIN_OUT_OF_MEMORY ? status : ICEPIN_OK;
    const json_t *columns = json_member(json, "columns");
    for (Field *field = root->children; field < root->children + root->child_count; field++)
        for (size_t i = 0; field->type.kind == TYPE_TIME && i < json_array_size(columns); i++)
            explain_timedelta(footer, json_array_get(columns, i), field);
    return ICEPIN_OK;
}

bool parquet_notes_put_meanings(const Field *parent, Buffer *out) {
    bool has_any = false;
    for (size_t i = 0; i < parent->child_count; i++) {
        const Field *field = &parent->children[i];
        bool has_own =
            field->meaning && !type_is_spatial(field->type) && !strchr(field->meaning, '\n');
        buffer_put_format(out, "%s\n", has_own ? field->meaning : "");
        has_any = parquet_notes_put_meanings(field, out) || has_own || has_any;
    }
    return has_any;
}

static icepin_status take_meanings(Slice *lines, Field *parent, Arena *arena, icepin_error *error) {
    for (size_t i = 0; lines->size > 0 && i < parent->child_count; i++) {
        const uint8_t *end = memchr(lines->data, '\n', lines->size);
        Slice line = {lines->data, end ? (size_t)(end - lines->data) : lines->size};
        *lines = slice_after(*lines, line.size + (end != NULL));
        TRY(meaning_read_doc(&parent->children[i], line, arena, error));
        TRY(take_meanings(lines, &parent->children[i], arena, error));
    }
    return ICEPIN_OK;
}

/* Another writer may have changed the columns and kept the note. */
static icepin_status explain_ours(ParquetFooter *footer, Arena *arena, icepin_error *error) {
    Slice lines = parquet_property(footer, MEANINGS_PROPERTY);
    return parquet_is_ours(footer) ? take_meanings(&lines, &footer->schema.root, arena, error)
                                   : ICEPIN_OK;
}

icepin_status parquet_notes_apply(ParquetFooter *footer, Arena *arena, icepin_error *error) {
    Field *root = &footer->schema.root;
    if (footer->property_count == 0)
        return settle_columns(footer, (Calendars){0}, root, arena, error);
    TRY(meaning_read_geoparquet(root, parquet_property(footer, ARROW_KEY_GEOPARQUET), arena,
                                error));
    TRY(arrow_hints_explain(footer, arena, error));
    TRY(explain_pandas(footer, error));
    TRY(explain_ours(footer, arena, error));
    return settle_columns(footer, find_calendars(footer), root, arena, error);
}
