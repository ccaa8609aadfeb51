#include "column/meaning.h"

#include <stdio.h>
#include <strings.h>

#include "base/json.h"
#include "base/text.h"

#define DEFAULT_CRS "OGC:CRS84"
#define UNKNOWN_CRS "srid:0"
#define EXTENSION_LEAD "Arrow's "
#define PERIOD "pandas.period"

static const char *const edge_names[EDGES_COUNT] = {"spherical", "vincenty", "thomas", "andoyer",
                                                    "karney"};
static const char *const durations[] = {
    EXTENSION_LEAD "duration in seconds", EXTENSION_LEAD "duration in milliseconds",
    EXTENSION_LEAD "duration in microseconds", EXTENSION_LEAD "duration in nanoseconds"};

static bool is_spelled(Slice text, const char *word) {
    return text.size == strlen(word) &&
           (text.size == 0 || strncasecmp((const char *)text.data, word, text.size) == 0);
}

static int edges_named(Slice name) {
    for (int edges = 0; edges < EDGES_COUNT; edges++)
        if (is_spelled(name, edge_names[edges]))
            return edges;
    return EDGES_PLANAR;
}

/* Text that is no JSON gives NULL, and so says nothing. */
static icepin_status parse_leniently(Slice text, json_t **out, icepin_error *error) {
    *out = NULL;
    icepin_status status = text.size > 0 ? json_parse(text, out, error) : ICEPIN_OK;
    return status == ICEPIN_OUT_OF_MEMORY ? status : ICEPIN_OK;
}

/* Puts a CRS that is a string or PROJJSON. */
static icepin_status put_crs(const json_t *crs, Buffer *out, icepin_error *error) {
    const json_t *id = json_member(crs, "id"), *code = json_member(id, "code");
    const char *authority = json_text(id, "authority");
    if (authority && json_is_integer(code))
        buffer_put_format(out, "%s:%lld", authority, json_integer_value(code));
    else if (authority && json_is_string(code))
        buffer_put_format(out, "%s:%s", authority, json_string_value(code));
    else if (json_is_object(crs))
        return json_write(crs, JSON_COMPACT | JSON_SORT_KEYS, out, error);
    else
        buffer_put_text(out, json_is_string(crs) ? json_string_value(crs) : UNKNOWN_CRS);
    return buffer_status(out, error);
}

icepin_status meaning_set_frame(Field *field, Frame frame, Arena *arena, icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = arena->allocator};
    Slice crs = frame.crs.size ? text_trim(frame.crs) : slice_of(DEFAULT_CRS);
    json_auto_t *json = NULL;
    field->type.alias = frame.edges == EDGES_PLANAR ? ALIAS_GEOMETRY : ALIAS_GEOGRAPHY;
    field->meaning = NULL;
    if (slice_starts_with(crs, slice_of("{")) || slice_starts_with(crs, slice_of("\"")))
        TRY(parse_leniently(crs, &json, error));
    if (json || !text_is_utf8(crs))
        TRY(put_crs(json, &text, error));
    else
        TRY(buffer_append(&text, crs.data, crs.size, error));
    if (is_spelled(buffer_slice(&text), DEFAULT_CRS) && frame.edges <= EDGES_SPHERICAL)
        return ICEPIN_OK;
    if (frame.edges != EDGES_PLANAR)
        buffer_put_format(&text, ", %s", edge_names[frame.edges]);
    TRY(buffer_status(&text, error));
    return ARENA_COPY(arena, field->meaning, text.data, text.size, error);
}

/* PyIceberg puts the parameters of a type in quotes. */
static Slice unquoted(Slice text) {
    text = text_trim(text);
    bool is_quoted = text.size >= 2 && text.data[0] == '\'' && text.data[text.size - 1] == '\'';
    return is_quoted ? (Slice){text.data + 1, text.size - 2} : text;
}

static Frame frame_of(Type type, Slice parameters) {
    if (type.alias == ALIAS_GEOMETRY)
        return (Frame){unquoted(parameters), EDGES_PLANAR};
    const uint8_t *comma = parameters.size ? memrchr(parameters.data, ',', parameters.size) : NULL;
    Slice crs = {parameters.data, comma ? (size_t)(comma - parameters.data) : parameters.size};
    int edges = comma ? edges_named(unquoted(slice_after(parameters, crs.size + 1))) : EDGES_PLANAR;
    return edges == EDGES_PLANAR ? (Frame){unquoted(parameters), EDGES_SPHERICAL}
                                 : (Frame){unquoted(crs), edges};
}

Frame meaning_frame(const Field *field) {
    return frame_of(field->type, slice_of(field->meaning ? field->meaning : ""));
}

icepin_status meaning_read_type(Field *field, const char *spelled, Arena *arena,
                                icepin_error *error) {
    const char *open = strchr(spelled, '('), *close = strrchr(spelled, ')');
    if (!type_is_spatial(field->type) || !open || !close || close < open)
        return ICEPIN_OK;
    Slice parameters = {(const uint8_t *)open + 1, (size_t)(close - open - 1)};
    return meaning_set_frame(field, frame_of(field->type, parameters), arena, error);
}

void meaning_put_type(const Field *field, Buffer *out) {
    buffer_put_text(out, type_name(field->type).text);
    if (type_is_spatial(field->type) && field->meaning)
        buffer_put_format(out, "(%s)", field->meaning);
}

/* A list's element, or a map's value. */
static Field *inside(const Field *field) {
    return field->type.kind == TYPE_MAP ? &field->children->children[1] : field->children;
}

const char *meaning_doc(const Field *field) {
    while (!field->meaning && type_is_repeated(field->type))
        field = inside(field);
    return type_is_spatial(field->type) ? NULL : field->meaning;
}

icepin_status meaning_read_doc(Field *field, Slice doc, Arena *arena, icepin_error *error) {
    bool is_count = slice_starts_with(doc, slice_of(EXTENSION_LEAD PERIOD " {"));
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        if (slice_starts_with(doc, slice_of(durations[i]))) {
            doc = slice_of(durations[i]);
            is_count = true;
        }
    }
    while (is_count && type_is_repeated(field->type))
        field = inside(field);
    bool is_phrase = is_count || (slice_starts_with(doc, slice_of(EXTENSION_LEAD)) &&
                                  doc.data[doc.size - 1] == '}' && text_is_utf8(doc));
    if (!is_phrase || field->type.alias != ALIAS_NONE ||
        (is_count && !type_is_integer(field->type)))
        return ICEPIN_OK;
    return ARENA_COPY(arena, field->meaning, doc.data, doc.size, error);
}

const char *meaning_of_duration(size_t unit) {
    return unit < COUNT_OF(durations) ? durations[unit] : NULL;
}

/* GeoArrow and GeoParquet both have the members "crs" and "edges". */
static icepin_status read_frame(Field *field, const json_t *json, bool has_default, Arena *arena,
                                icepin_error *error) {
    const char *edges = json_text(json, "edges");
    SCOPED(buffer_free) Buffer crs = {.allocator = arena->allocator};
    if (!has_default || json_object_get(json, "crs"))
        TRY(put_crs(json_member(json, "crs"), &crs, error));
    return meaning_set_frame(field,
                             (Frame){buffer_slice(&crs), edges_named(slice_of(edges ? edges : ""))},
                             arena, error);
}

static icepin_status keep_extension(Field *field, Slice name, const json_t *metadata, Arena *arena,
                                    icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = arena->allocator};
    if (json_object_size(metadata) == 0 || !text_is_utf8(name))
        return ICEPIN_OK;
    buffer_put_format(&text, EXTENSION_LEAD "%.*s ", SLICE_ARGS(name));
    TRY(json_write(metadata, JSON_COMPACT | JSON_SORT_KEYS, &text, error));
    return ARENA_COPY(arena, field->meaning, text.data, text.size, error);
}

/* Those whose parameters decide how the stored values are to be read. */
static bool has_parameters(Slice name) {
    static const char *const starts[] = {PERIOD, "pandas.interval", "arrow.fixed_shape_tensor",
                                         "arrow.variable_shape_tensor", "geoarrow."};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (slice_starts_with(name, slice_of(starts[i])))
            return true;
    return false;
}

icepin_status meaning_read_extension(Field *field, Slice name, Slice metadata, Arena *arena,
                                     icepin_error *error) {
    json_auto_t *json = NULL;
    if (field->type.kind == TYPE_STRUCT && field_child(field, "metadata") &&
        (is_spelled(name, "arrow.parquet.variant") || is_spelled(name, "parquet.variant")))
        field->type.alias = ALIAS_VARIANT;
    bool is_wkb = field->type.kind == TYPE_BINARY &&
                  (is_spelled(name, "geoarrow.wkb") || is_spelled(name, "ogc.wkb"));
    if (field->type.alias != ALIAS_NONE || (!is_wkb && !has_parameters(name)))
        return ICEPIN_OK;
    TRY(parse_leniently(metadata, &json, error));
    return is_wkb ? read_frame(field, json, false, arena, error)
                  : keep_extension(field, name, json, arena, error);
}

static icepin_status read_geo_column(Field *field, const json_t *json, Arena *arena,
                                     icepin_error *error) {
    if (field->type.kind == TYPE_BINARY)
        return field->type.alias == ALIAS_GEOGRAPHY ? ICEPIN_OK
                                                    : read_frame(field, json, true, arena, error);
    /* Coordinates in lists and structs stay as they are, and keep their frame as a phrase. */
    Field frame = {0};
    TRY(read_frame(&frame, json, true, arena, error));
    json_auto_t *metadata = json_pack("{ss}", "crs", frame.meaning ? frame.meaning : DEFAULT_CRS);
    return metadata ? keep_extension(field, slice_of("geoarrow"), metadata, arena, error)
                    : OUT_OF_MEMORY(error);
}

icepin_status meaning_read_geoparquet(Field *schema, Slice text, Arena *arena,
                                      icepin_error *error) {
    json_auto_t *json = NULL;
    TRY(parse_leniently(text, &json, error));
    for (size_t i = 0; json && i < schema->child_count; i++) {
        Field *field = &schema->children[i];
        const json_t *column = json_member(json_member(json, "columns"), field->name);
        if (column && !field->meaning &&
            (field->type.kind == TYPE_BINARY || type_is_nested(field->type)))
            TRY(read_geo_column(field, column, arena, error));
    }
    return ICEPIN_OK;
}

bool meaning_is_known(const Field *field) {
    return type_is_spatial(field->type) ? !is_spelled(meaning_frame(field).crs, UNKNOWN_CRS)
                                        : field->meaning != NULL;
}

/* Coordinates in WKB are always x and then y, so EPSG:4326 is the default by another name. */
static Slice code_of(Slice crs) {
    size_t lead = strlen("EPSG:");
    if (crs.size == 0 || is_spelled(crs, DEFAULT_CRS))
        return slice_of("4326");
    Slice start = {crs.data, MIN(crs.size, lead)};
    return is_spelled(start, "EPSG:") || is_spelled(start, "srid:") ? slice_after(crs, lead) : crs;
}

bool meanings_clash(const Field *a, const Field *b) {
    if (!meaning_is_known(a) || !meaning_is_known(b))
        return false;
    if (!type_is_spatial(a->type) || !type_is_spatial(b->type))
        return a->type.alias != b->type.alias || strcmp(a->meaning, b->meaning) != 0;
    Frame x = meaning_frame(a), y = meaning_frame(b);
    return x.edges != y.edges || !slice_equal(code_of(x.crs), code_of(y.crs));
}

static icepin_status check_no_clash(const Field *given, const char *place, const Field *column,
                                    const char *name, icepin_error *error) {
    if (!meanings_clash(given, column))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "column '%s' is a %s in the %s, but a %s in the table; convert it first", name,
                meaning_name(given).text, place, meaning_name(column).text);
}

icepin_status meaning_check_key(const Field *given, const Field *column, icepin_error *error) {
    return check_no_clash(given, "keys", column, column->name, error);
}

icepin_status meaning_check_fit(const Field *given, const Field *column, const char *name,
                                icepin_error *error) {
    TRY(check_no_clash(given, "rows", column, name, error));
    if (given->meaning && type_is_integer(given->type) && !column->meaning)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s' is a %s in the rows, and the table does not say what it counts; "
                    "cast it to a plain number, or set the column's doc to: %.100s",
                    name, meaning_name(given).text, given->meaning);
    return ICEPIN_OK;
}

MeaningName meaning_name(const Field *field) {
    MeaningName name;
    (void)snprintf(name.text, sizeof name.text, field->meaning ? "%s (%.100s)" : "%s%s",
                   type_name(field->type).text, field->meaning ? field->meaning : "");
    return name;
}
