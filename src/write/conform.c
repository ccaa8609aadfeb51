#include "write/conform.h"

#include <stdlib.h>

#include "base/spelling.h"
#include "column/convert.h"
#include "column/format.h"
#include "column/meaning.h"
#include "column/scalar.h"
#include "iceberg/schema.h"
#include "scan/folder_columns.h"

/* How one field of the schema gets its values. */
typedef struct Fitting {
    const Field *field;
    const char *name;   /* With dots, for messages. */
    const Field *given; /* NULL if it is filled. */
    size_t place;       /* Of `given`, among its parent's children. */
    Value fill;         /* Any value on a struct means that its fields are filled in turn. */
    bool is_parsed;     /* `given` stands for the text in the names of folders. */
    bool is_in_shape;   /* The rows are partial, and it lies in no list or map. */
    bool is_left_out;   /* Of all those rows. */
    const Field *marks; /* Its part of TEXT_GIVEN_COLUMN, or NULL. */
    struct Fitting *children;
    struct Fitting *filler; /* For the rows of files that lack `given`, once there were any. */
} Fitting;

typedef struct WriteDefault {
    json_int_t id;
    const json_t *value;
} WriteDefault;

static void put_defaults(const json_t *type, Buffer *out) {
    static const char *const parts[] = {"element", "key", "value"};
    const json_t *fields = json_member(type, "fields");
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *field = json_array_get(fields, i);
        WriteDefault found = {json_integer_value(json_member(field, "id")),
                              json_member(field, "write-default")};
        if (found.value)
            buffer_put(out, &found, sizeof found);
        put_defaults(json_member(field, "type"), out);
    }
    for (size_t i = 0; json_is_object(type) && i < COUNT_OF(parts); i++)
        put_defaults(json_member(type, parts[i]), out);
}

static int compare_defaults(const void *a, const void *b) {
    return COMPARE(((const WriteDefault *)a)->id, ((const WriteDefault *)b)->id);
}

icepin_status conform_list_defaults(const json_t *schema_json, Arena *arena, WriteDefaults *out,
                                    icepin_error *error) {
    SCOPED(buffer_free) Buffer found = {.allocator = arena->allocator};
    put_defaults(schema_json, &found);
    TRY(BUFFER_KEEP(&found, arena, out->items, out->count, error));
    qsort(out->items, out->count, sizeof *out->items, compare_defaults);
    return ICEPIN_OK;
}

const json_t *conform_write_default(WriteDefaults defaults, int32_t id) {
    const WriteDefault *found = bsearch(&(WriteDefault){id}, defaults.items, defaults.count,
                                        sizeof *found, compare_defaults);
    return found ? found->value : NULL;
}

static void adopt_zones(Field *given, const Field *file, const Field *table, bool by_place,
                        Arena *arena) {
    FieldFinder in_given = {given, arena}, in_file = {file, arena}, in_table = {table, arena};
    if (given->type.kind != file->type.kind || given->type.kind != table->type.kind)
        return;
    if (file->is_int96)
        given->type.utc = table->type.utc;
    by_place = by_place || type_is_repeated(given->type);
    for (size_t i = 0; i < given->child_count; i++) {
        const char *name = given->children[i].name;
        const Field *stored = by_place ? &file->children[i]
                                       : field_finder_match(&in_file, &in_given, name),
                    *wanted = by_place ? &table->children[i]
                                       : field_finder_match(&in_table, &in_given, name);
        if (stored && wanted)
            adopt_zones(&given->children[i], stored, wanted, given->type.kind == TYPE_MAP, arena);
    }
}

void conform_adopt_zones(Field *given, const Field *file, const Field *table, Arena *arena) {
    adopt_zones(given, file, table, false, arena);
}

static icepin_status start_children(Conformer *conformer, Fitting *fitting, icepin_error *error) {
    const Field *field = fitting->field;
    TRY(ARENA_NEW(&conformer->arena, fitting->children, field->child_count, error));
    for (size_t i = 0; i < field->child_count; i++) {
        Fitting *child = &fitting->children[i];
        *child = (Fitting){.field = &field->children[i],
                           .name = fitting->name,
                           .is_in_shape = fitting->is_in_shape && shape_has_parts(field)};
        if (field->type.kind != TYPE_MAP)
            TRY(arena_format(&conformer->arena, &child->name, error, "%s%s%s", fitting->name,
                             *fitting->name ? "." : "", child->field->name));
    }
    return ICEPIN_OK;
}

static icepin_status plan_fill(Conformer *conformer, Fitting *fitting, icepin_error *error) {
    const Field *field = fitting->field;
    const json_t *fill = conform_write_default(conformer->defaults, field->id);
    fitting->fill.is_null = !fill;
    if (!fill && field->required)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the rows lack column '%s', which is required and has no default",
                    fitting->name);
    if (!fill)
        return ICEPIN_OK;
    if (!type_is_nested(field->type))
        return error_in(
            value_from_json(field->type, fill, &conformer->arena, &fitting->fill, error),
            fitting->name, error);
    if (field->type.kind != TYPE_STRUCT || !json_is_object(fill) || json_object_size(fill) > 0)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "the rows lack column '%s', and a default for a %s is not supported; give the "
                    "column",
                    fitting->name, type_name(field->type).text);
    TRY(start_children(conformer, fitting, error));
    for (size_t i = 0; i < field->child_count; i++)
        TRY(plan_fill(conformer, &fitting->children[i], error));
    return ICEPIN_OK;
}

icepin_status conformer_plan_default(Conformer *conformer, const Field *field, const char *name,
                                     const Fitting **out, icepin_error *error) {
    Fitting *fitting;
    TRY(ARENA_NEW(&conformer->arena, fitting, 1, error));
    *fitting = (Fitting){field, name};
    *out = fitting;
    return plan_fill(conformer, fitting, error);
}

static icepin_status refuse_unknown(const Fitting *parent, const char *name, icepin_error *error) {
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < parent->field->child_count; i++)
        suggestion_consider(&suggestion, parent->field->children[i].name);
    const char *best = suggestion.best;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the table has no column '%s%s%s'; %s%s%s",
                parent->name, *parent->name ? "." : "", name,
                best ? "did you mean '" : "leave it out of the rows", best ? best : "",
                best ? "'?" : "");
}

static bool is_top_level(const Fitting *fitting) {
    return strcmp(fitting->name, fitting->field->name) == 0;
}

/* Whether a column of plain files holds no data, so that a table without it loses nothing. */
static bool is_spare(const Conformer *conformer, const Fitting *parent, const Field *given) {
    const Gaps *gaps = conformer->rules.gaps;
    if (conformer->rules.drops_extras || given == parent->marks)
        return true;
    if (!gaps || !(gaps->files || gaps->only_path))
        return false;
    return given->type.kind == TYPE_UNKNOWN ||
           (gaps->files && parent == conformer->root &&
            strcmp(given->name, PANDAS_INDEX_COLUMN) == 0 && plain_files_number_rows(gaps->files));
}

static icepin_status match_names(Conformer *conformer, Fitting *fitting, icepin_error *error) {
    const Field *given = fitting->given;
    FieldFinder in_wanted = {fitting->field, &conformer->arena},
                in_given = {given, &conformer->arena},
                in_marks = {fitting->marks, &conformer->arena};
    bool has_match = false;
    for (size_t i = 0; i < given->child_count; i++) {
        const Field *match = field_finder_match(&in_wanted, &in_given, given->children[i].name);
        if (!match && is_spare(conformer, fitting, &given->children[i]))
            continue;
        if (!match)
            return refuse_unknown(fitting, given->children[i].name, error);
        Fitting *child = &fitting->children[match - fitting->field->children];
        if (child->given)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the rows have column '%s' twice",
                        child->name);
        child->given = &given->children[i];
        child->place = i;
        has_match = true;
        if (fitting->marks)
            child->marks = field_finder_name(&in_marks, child->given->name);
    }
    if (!has_match && given->child_count > 0 && fitting == conformer->root &&
        conformer->rules.drops_extras)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the rows have none of the table's columns, so all their values would be "
                    "dropped; their first column is '%s'",
                    given->children->name);
    return ICEPIN_OK;
}

static bool is_in_folder(const Conformer *conformer, const Fitting *fitting) {
    const Gaps *gaps = conformer->rules.gaps;
    return is_top_level(fitting) && gaps && gaps->only_path &&
           folder_column_is_given(gaps->only_path, fitting->name);
}

/* The type of a folder's column is only a guess from its text, which may suit the table's too. */
static bool is_guessed(const Conformer *conformer, const Fitting *fitting) {
    const Gaps *gaps = conformer->rules.gaps;
    return is_top_level(fitting) && gaps && gaps->files &&
           type_class(fitting->field->type) != CLASS_NONE &&
           plain_files_is_from_folders(gaps->files, fitting->given->name);
}

/* `by_place` is for the entries of a map, whose key and value may have any names. */
static icepin_status plan(Conformer *conformer, Fitting *fitting, bool by_place,
                          icepin_error *error) {
    const Field *field = fitting->field, *given = fitting->given;
    if (!given && is_in_folder(conformer, fitting))
        return folder_column_exact_value(conformer->rules.gaps->only_path, field, &conformer->arena,
                                         &fitting->fill, error);
    if (!given && fitting->is_in_shape) {
        fitting->is_left_out = fitting->fill.is_null = true;
        return ICEPIN_OK;
    }
    if (!given && conformer->rules.needs_all && field->type.kind != TYPE_UNKNOWN)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the rows lack column '%s'; they replace whole rows, so give all columns",
                    fitting->name);
    if (!given)
        return plan_fill(conformer, fitting, error);
    if (given->type.kind == TYPE_UNKNOWN)
        return ICEPIN_OK;
    bool may_convert = type_may_convert(given->type, field->type);
    fitting->is_parsed = !may_convert && is_guessed(conformer, fitting);
    if (!may_convert && !fitting->is_parsed)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s' is of type %s in the rows, but %s in the table; cast it first",
                    fitting->name, type_name(given->type).text, type_name(field->type).text);
    TRY(meaning_check_fit(given, field, fitting->name, error));
    if (!type_is_nested(field->type))
        return ICEPIN_OK;
    TRY(start_children(conformer, fitting, error));
    by_place = by_place || type_is_repeated(field->type);
    for (size_t i = 0; by_place && i < field->child_count; i++) {
        fitting->children[i].given = &given->children[i];
        fitting->children[i].place = i;
    }
    if (!by_place)
        TRY(match_names(conformer, fitting, error));
    for (size_t i = 0; i < field->child_count; i++)
        TRY(plan(conformer, &fitting->children[i], field->type.kind == TYPE_MAP, error));
    return ICEPIN_OK;
}

icepin_status conformer_init(Conformer *conformer, const Field *given, ConformRules rules,
                             const Allocator *allocator, icepin_error *error) {
    *conformer = (Conformer){{allocator}, {allocator}, rules, .shapes.allocator = allocator};
    TRY(ARENA_NEW(&conformer->arena, conformer->root, 1, error));
    *conformer->root = (Fitting){
        .field = rules.schema, .name = "", .given = given, .is_in_shape = rules.is_partial};
    if (rules.is_partial && rules.gaps && rules.gaps->text_context)
        conformer->root->marks = field_child(given, TEXT_GIVEN_COLUMN);
    TRY(conform_list_defaults(rules.schema_json, &conformer->arena, &conformer->defaults, error));
    TRY(plan(conformer, conformer->root, false, error));
    return vector_bind(&conformer->rows, rules.schema, allocator, error);
}

void conformer_free(Conformer *conformer) {
    vector_free(&conformer->rows);
    buffer_free(&conformer->shapes);
    arena_free(&conformer->arena);
    arena_free(&conformer->scratch);
}

icepin_status conform_append_default(const Fitting *fitting, Vector *out, size_t count,
                                     icepin_error *error) {
    if (!fitting->children)
        return vector_append_value(out, fitting->fill, count, error);
    for (size_t i = 0; i < fitting->field->child_count; i++)
        TRY(conform_append_default(&fitting->children[i], &out->children[i], count, error));
    return vector_commit(out, NULL, count, error);
}

static icepin_status fill_under(const Fitting *fitting, const Vector *parent, Vector *out,
                                icepin_error *error) {
    for (size_t start = 0, end = 0; start < parent->length; start = end) {
        bool is_null = vector_is_null(parent, start);
        while (end < parent->length && vector_is_null(parent, end) == is_null)
            end++;
        TRY(is_null ? vector_append_nulls(out, end - start, error)
                    : conform_append_default(fitting, out, end - start, error));
    }
    return ICEPIN_OK;
}

static icepin_status refuse_value(Conformer *conformer, const Fitting *fitting, const Vector *given,
                                  size_t row, icepin_error *error) {
    SCOPED(buffer_free) Buffer text = {.allocator = conformer->arena.allocator};
    value_format(given->field->type, vector_get(given, row), &text);
    conformer->fault = row;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "column '%s' has the %s %.100s, which its type %s cannot hold exactly",
                fitting->name, type_name(given->field->type).text, buffer_text(&text),
                type_name(fitting->field->type).text);
}

/* Neither Arrow nor Parquet holds a decimal to its precision, and storing it would cut it. */
static icepin_status check_precision(Conformer *conformer, const Fitting *fitting,
                                     const Vector *given, icepin_error *error) {
    Int128 least, greatest;
    type_range(given->field->type, &least, &greatest);
    for (size_t row = 0; row < given->length; row++) {
        Int128 unscaled;
        memcpy(&unscaled, given->values.data + row * sizeof unscaled, sizeof unscaled);
        if (unscaled < least || unscaled > greatest)
            return refuse_value(conformer, fitting, given, row, error);
    }
    return ICEPIN_OK;
}

/* Some writers store a span of time as a time of day. */
static icepin_status check_times(Conformer *conformer, const Fitting *fitting, const Vector *given,
                                 icepin_error *error) {
    Type type = given->field->type;
    for (size_t row = 0; row < given->length; row++) {
        Value value = vector_get(given, row);
        if (value.is_null || is_time_of_day(type, value.integer))
            continue;
        conformer->fault = row;
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s' has a time of %.9g hours, which is no time of day; cast a "
                    "duration to a long",
                    fitting->name,
                    (double)value.integer / (double)unit_per_second(type.unit) / 3600);
    }
    return ICEPIN_OK;
}

static icepin_status parse_values(Conformer *conformer, const Fitting *fitting, const Vector *given,
                                  Vector *out, icepin_error *error) {
    Type type = given->field->type;
    for (size_t start = 0, end = 0; start < given->length; start = end) {
        char spelled[SCALAR_TEXT_SIZE];
        Value value = vector_get(given, start);
        while (end < given->length && vector_is_null(given, end) == value.is_null &&
               (value.is_null || value_compare(type, value, vector_get(given, end)) == 0))
            end++;
        conformer->fault = start;
        arena_reset(&conformer->scratch);
        icepin_status status = value.is_null
                                   ? ICEPIN_OK
                                   : folder_column_parse(fitting->field,
                                                         type.kind == TYPE_STRING
                                                             ? value.bytes
                                                             : scalar_format(type, value, spelled),
                                                         &conformer->scratch, &value, error);
        if (status != ICEPIN_OK)
            error_add_prefix(error, "the folder for column '%s'", fitting->name);
        TRY(status);
        TRY(vector_append_value(out, value, end - start, error));
    }
    return ICEPIN_OK;
}

static icepin_status conform_values(Conformer *conformer, const Fitting *fitting, Vector *given,
                                    Vector *out, icepin_error *error) {
    if (fitting->is_parsed)
        return parse_values(conformer, fitting, given, out, error);
    if (given->field->type.kind == TYPE_DECIMAL)
        TRY(check_precision(conformer, fitting, given, error));
    if (given->field->type.kind == TYPE_TIME)
        TRY(check_times(conformer, fitting, given, error));
    icepin_status status = vector_convert(given, out, &conformer->scratch, error);
    return status == ICEPIN_INVALID_ARGUMENT
               ? refuse_value(conformer, fitting, given, out->length, error)
               : status;
}

static icepin_status refuse_null(Conformer *conformer, const Fitting *fitting, size_t row,
                                 icepin_error *error) {
    conformer->fault = row;
    return FAIL(error, ICEPIN_INVALID_ARGUMENT, "column '%s' is required, but null", fitting->name);
}

/* In a shape, only put_shape can tell a null from a gap. */
static icepin_status check_required(Conformer *conformer, const Fitting *fitting,
                                    const Vector *parent, const Vector *child,
                                    icepin_error *error) {
    bool is_struct = parent->field->type.kind == TYPE_STRUCT;
    if (!fitting->field->required || fitting->is_in_shape || child->null_count == 0)
        return ICEPIN_OK;
    for (size_t row = 0; row < child->length; row++)
        if (vector_is_null(child, row) && !(is_struct && vector_is_null(parent, row)))
            return refuse_null(conformer, fitting, row, error);
    return ICEPIN_OK;
}

static size_t row_of_element(const Vector *list, size_t element) {
    size_t row = 0;
    while (row + 1 < list->length && (size_t)vector_offsets(list)[row + 1] <= element)
        row++;
    return row;
}

static bool is_absent(const Conformer *conformer, const Fitting *fitting) {
    const Gaps *gaps = conformer->rules.gaps;
    return fitting->given && gaps && gaps->path && gaps->is_absent[fitting->given->source];
}

/* Treats a field as if the rows of this one file had been given alone. */
static icepin_status fill_gap(Conformer *conformer, Fitting *fitting, const Vector *parent,
                              Vector *out, icepin_error *error) {
    if (!fitting->filler) {
        conformer->fault = 0;
        TRY(ARENA_NEW(&conformer->arena, fitting->filler, 1, error));
        *fitting->filler =
            (Fitting){fitting->field, fitting->name, .is_in_shape = fitting->is_in_shape};
        TRY(error_in(plan(conformer, fitting->filler, false, error), conformer->rules.gaps->path,
                     error));
    }
    return fill_under(fitting->filler, parent, out, error);
}

static icepin_status conform(Conformer *conformer, const Fitting *fitting, Vector *given,
                             Vector *out, icepin_error *error) {
    if (given->field->type.kind == TYPE_UNKNOWN)
        return vector_append_nulls(out, given->length, error);
    if (!type_is_nested(fitting->field->type))
        return conform_values(conformer, fitting, given, out, error);
    icepin_status status = ICEPIN_OK;
    vector_swap_buffers(given, out);
    for (size_t i = 0; i < fitting->field->child_count; i++) {
        Fitting *child = &fitting->children[i];
        Vector *values = &out->children[i];
        TRY_OR_DONE(is_absent(conformer, child) ? fill_gap(conformer, child, out, values, error)
                    : child->given
                        ? conform(conformer, child, &given->children[child->place], values, error)
                        : fill_under(child, out, values, error));
        TRY_OR_DONE(check_required(conformer, child, out, values, error));
    }
done:
    if (status == ICEPIN_INVALID_ARGUMENT && type_is_repeated(fitting->field->type))
        conformer->fault = row_of_element(out, conformer->fault);
    return status;
}

static uint8_t shape_of_field(const Conformer *conformer, const Fitting *fitting,
                              const Vector *marks, size_t row) {
    if (fitting->is_left_out || is_absent(conformer, fitting) ||
        (marks && vector_is_null(marks, row)))
        return SHAPE_LEFT_OUT;
    bool is_withheld = marks && marks->field->type.kind != TYPE_STRUCT &&
                       vector_get(marks, row).integer == MEMBER_WITHHELD;
    return is_withheld ? SHAPE_WITHHELD : SHAPE_GIVEN;
}

/* Puts the bytes for the fields of a struct that is not null in the row. `marks` may be NULL. */
static icepin_status put_shape(Conformer *conformer, const Fitting *parent, const Vector *values,
                               const Vector *marks, size_t row, icepin_error *error) {
    for (size_t i = 0; i < parent->field->child_count; i++) {
        const Fitting *child = &parent->children[i];
        const Vector *own =
            marks && child->marks ? &marks->children[child->marks - parent->marks->children] : NULL;
        uint8_t shape = shape_of_field(conformer, child, own, row);
        bool is_null = vector_is_null(&values->children[i], row);
        if (shape == SHAPE_GIVEN && is_null && child->field->required)
            return refuse_null(conformer, child, row, error);
        bool descends = shape == SHAPE_GIVEN && !is_null && shape_has_parts(child->field);
        for (size_t count = descends ? 1 : shape_size(child->field); count > 0; count--)
            buffer_put_byte(&conformer->shapes, shape);
        if (descends)
            TRY(put_shape(conformer, child, &values->children[i], own, row, error));
    }
    return ICEPIN_OK;
}

/* Rows of CSV have no marks, though they come with files of JSON. */
static icepin_status put_shapes(Conformer *conformer, const Vector *batch, icepin_error *error) {
    const Fitting *root = conformer->root;
    const Vector *marks =
        root->marks ? &batch->children[root->marks - root->given->children] : NULL;
    buffer_clear(&conformer->shapes);
    for (size_t row = 0; row < conformer->rows.length; row++)
        TRY(put_shape(conformer, root, &conformer->rows,
                      marks && !vector_is_null(marks, row) ? marks : NULL, row, error));
    return buffer_status(&conformer->shapes, error);
}

void gaps_blame(const Gaps *gaps, uint64_t row, icepin_error *error) {
    if (!gaps_blame_line(gaps, row, error))
        error_add_prefix(error, "row %llu", (unsigned long long)row + 1);
}

icepin_status conformer_apply(Conformer *conformer, Vector *batch, icepin_error *error) {
    vector_clear(&conformer->rows);
    icepin_status status = conform(conformer, conformer->root, batch, &conformer->rows, error);
    if (status == ICEPIN_OK && conformer->rules.is_partial)
        status = put_shapes(conformer, batch, error);
    if (status == ICEPIN_INVALID_ARGUMENT) {
        size_t row = conformer->picks ? conformer->picks[conformer->fault] : conformer->fault;
        gaps_blame(conformer->rules.gaps, conformer->counted + row, error);
    }
    conformer->counted += conformer->rows.length;
    vector_clear(batch);
    return status;
}
