#include "write/partition_by.h"

#include "base/text.h"
#include "expr/transform.h"

enum { FIRST_PARTITION_ID = 1000 };

static const struct {
    const char *word;
    const char *transform;
    const char *suffix; /* Of the field's name. */
} forms[] = {
    {"IDENTITY", "identity", ""},
    {"BUCKET", "bucket", "_bucket"},
    {"TRUNCATE", "truncate", "_trunc"},
    {"YEAR", "year", "_year"},
    {"YEARS", "year", "_year"},
    {"MONTH", "month", "_month"},
    {"MONTHS", "month", "_month"},
    {"DAY", "day", "_day"},
    {"DAYS", "day", "_day"},
    {"HOUR", "hour", "_hour"},
    {"HOURS", "hour", "_hour"},
    {"VOID", "void", "_null"},
};

typedef struct PartitionTerm {
    size_t form;
    Slice column;
    Slice parameter;
} PartitionTerm;

/* Takes all up to one of `marks` that is not in double quotes. */
static Slice take_until(Slice *text, const char *marks) {
    size_t size = 0;
    for (bool is_quoted = false; size < text->size; size++) {
        is_quoted ^= text->data[size] == '"';
        if (!is_quoted && strchr(marks, text->data[size]))
            break;
    }
    Slice taken = {text->data, size};
    *text = slice_after(*text, size);
    return text_trim(taken);
}

static bool is_number(Slice text) {
    return text_take_digits(&text).size > 0 && text.size == 0;
}

/* As in Spark, the number may come before or after the column. */
static icepin_status take_term(Slice *text, PartitionTerm *term, icepin_error *error) {
    Slice word = take_until(text, ",()");
    *term = (PartitionTerm){.column = word};
    if (!text_take(text, '('))
        return ICEPIN_OK;
    while (term->form < COUNT_OF(forms) && !text_is_word(word, forms[term->form].word))
        term->form++;
    if (term->form == COUNT_OF(forms))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "there is no transform '%.*s'; use year, month, day, hour, bucket or truncate",
                    SLICE_ARGS(word));
    Slice first = term->column = take_until(text, ",()");
    if (text_take(text, ',')) {
        Slice second = take_until(text, ",()");
        term->column = is_number(first) ? second : first;
        term->parameter = is_number(first) ? first : second;
    }
    if (!text_take(text, ')'))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a ')' is missing");
    *text = text_trim(*text);
    return ICEPIN_OK;
}

static icepin_status spell_transform(PartitionTerm term, Arena *arena, const char **out,
                                     icepin_error *error) {
    const char *name = *out = forms[term.form].transform;
    bool takes_number = transform_parse(name).kind == TRANSFORM_UNKNOWN;
    if (term.parameter.data)
        TRY(arena_format(arena, out, error, "%s[%.*s]", name, SLICE_ARGS(term.parameter)));
    if (transform_parse(*out).kind == TRANSFORM_UNKNOWN)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "write %s(%scolumn)%s", name,
                    takes_number ? "N, " : "", takes_number ? ", with N from 1" : "");
    return ICEPIN_OK;
}

static icepin_status add_field(PartitionTerm term, const Field *schema, Arena *arena,
                               json_t *fields, icepin_error *error) {
    const char *transform, *column, *name;
    const Field *source;
    FieldPath path;
    if (term.column.size == 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a column is missing");
    TRY(spell_transform(term, arena, &transform, error));
    TRY(ARENA_COPY(arena, column, term.column.data, term.column.size, error));
    TRY(field_find_name(schema, column, &source, &path, error));
    TRY(field_path_name(schema, &path, arena, &column, error));
    if (field_find_id(schema, source->id, NULL) != source)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "column '%s' shares its ID with another",
                    column);
    if (!transform_applies(transform_parse(transform), source->type))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "%s does not apply to column '%s', of type %s",
                    forms[term.form].transform, column, type_name(source->type).text);
    TRY(arena_format(arena, &name, error, "%s%s", column, forms[term.form].suffix));
    if (*forms[term.form].suffix && field_child(schema, name))
        TRY(arena_format(arena, &name, error, "%s_%zu", name,
                         FIRST_PARTITION_ID + json_array_size(fields)));
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *other = json_array_get(fields, i);
        Transform ours = transform_parse(transform),
                  theirs = transform_parse(json_text(other, "transform"));
        bool both_periods = MIN(ours.kind, theirs.kind) >= TRANSFORM_YEAR &&
                            MAX(ours.kind, theirs.kind) <= TRANSFORM_HOUR;
        if (json_integer_value(json_member(other, "source-id")) == source->id &&
            (ours.kind == theirs.kind || both_periods))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "column '%s' is divided by both %s and %s; keep one", column,
                        json_text(other, "transform"), transform);
    }
    return json_append(fields,
                       json_pack("{si sI ss ss}", "source-id", source->id, "field-id",
                                 FIRST_PARTITION_ID + (json_int_t)json_array_size(fields), "name",
                                 name, "transform", transform),
                       error);
}

static icepin_status parse_terms(Slice text, const Field *schema, Arena *arena, json_t *fields,
                                 icepin_error *error) {
    do {
        PartitionTerm term;
        TRY(take_term(&text, &term, error));
        TRY(add_field(term, schema, arena, fields, error));
    } while (text_take(&text, ','));
    if (text.size > 0)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "a comma is missing before '%.*s'",
                    SLICE_ARGS(text));
    return ICEPIN_OK;
}

icepin_status partition_by_parse(const char *text, const Field *schema, Arena *arena,
                                 json_t *fields, icepin_error *error) {
    Slice terms = text_trim(slice_of(text));
    icepin_status status =
        terms.size ? parse_terms(terms, schema, arena, fields, error) : ICEPIN_OK;
    if (status != ICEPIN_OK)
        error_add_prefix(error, "cannot partition by '%s'", text);
    return status;
}
