#include "column/field.h"

#include <strings.h>

#include "base/spelling.h"

const Field *field_child(const Field *parent, const char *name) {
    for (size_t i = 0; i < parent->child_count; i++)
        if (strcmp(parent->children[i].name, name) == 0)
            return &parent->children[i];
    return NULL;
}

static const Field *find_id(const Field *parent, int32_t id, FieldPath *path, size_t depth) {
    if (parent->type.kind != TYPE_STRUCT || depth == FIELD_MOST_DEPTH)
        return NULL;
    for (size_t i = 0; i < parent->child_count; i++) {
        const Field *child = &parent->children[i];
        if (path) {
            path->steps[depth] = (uint32_t)i;
            path->depth = depth + 1;
        }
        const Field *found = child->id == id ? child : find_id(child, id, path, depth + 1);
        if (found)
            return found;
    }
    return NULL;
}

const Field *field_find_id(const Field *schema, int32_t id, FieldPath *path) {
    return id == FIELD_ID_NONE ? NULL : find_id(schema, id, path, 0);
}

/* If `text` starts with `name`, bare or quoted, and then ends or has a dot: where that is. */
static const char *match_part(const char *text, const char *name, bool any_case) {
    int (*compare)(const char *, const char *, size_t) = any_case ? strncasecmp : strncmp;
    size_t length = strlen(name);
    if (compare(text, name, length) == 0 && (text[length] == '\0' || text[length] == '.'))
        return text + length;
    if (*text++ != '"')
        return NULL;
    for (; *name; name++, text++)
        if (compare(text, name, 1) != 0 || (*name == '"' && *++text != '"'))
            return NULL;
    return text[0] == '"' && (text[1] == '\0' || text[1] == '.') ? text + 1 : NULL;
}

typedef struct NameMatch {
    const char *end;
    size_t child;
    const Field *rival; /* Another child that fits as well. */
} NameMatch;

/* The child whose name takes up the most of `text`. */
static NameMatch match_child(const Field *parent, const char *text, bool any_case) {
    NameMatch best = {0};
    for (size_t i = 0; i < parent->child_count; i++) {
        const char *end = match_part(text, parent->children[i].name, any_case);
        if (end && end == best.end)
            best.rival = &parent->children[i];
        else if (end && (!best.end || end > best.end))
            best = (NameMatch){end, i, NULL};
    }
    return best;
}

static icepin_status refuse_unknown(const Field *parent, const char *name, const char *rest,
                                    icepin_error *error) {
    Suggestion suggestion = {.typed = rest};
    size_t count = parent->child_count;
    count -= count > 0 && text_starts_with(parent->children[count - 1].name, HIDDEN_COLUMN_PREFIX);
    for (size_t i = 0; i < count; i++)
        suggestion_consider(&suggestion, parent->children[i].name);
    if (suggestion.best)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "there is no column '%s'; did you mean '%.*s%s'?", name, (int)(rest - name),
                    name, suggestion.best);
    enum { MOST_SHOWN = 12 };
    error_set(error, ICEPIN_INVALID_ARGUMENT, "there is no column '%s'", name);
    for (size_t i = 0; error && i < MIN(count, MOST_SHOWN + 1); i++)
        error_set(error, error->status, "%s%s%s", error->message, i ? ", " : "; the choice is ",
                  i < MOST_SHOWN ? parent->children[i].name : "...");
    return ICEPIN_INVALID_ARGUMENT;
}

icepin_status field_find_name(const Field *schema, const char *name, const Field **out,
                              FieldPath *path, icepin_error *error) {
    const Field *field = schema;
    const char *rest = name;
    for (size_t depth = 0; field->type.kind == TYPE_STRUCT && depth < FIELD_MOST_DEPTH; depth++) {
        NameMatch match = match_child(field, rest, false);
        if (!match.end)
            match = match_child(field, rest, true);
        if (!match.end)
            return refuse_unknown(field, name, rest, error);
        field = &field->children[match.child];
        if (match.rival)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "column '%s' could be '%s' or '%s'; spell it exactly", name, field->name,
                        match.rival->name);
        if (path) {
            path->steps[depth] = (uint32_t)match.child;
            path->depth = depth + 1;
        }
        if (*match.end == '\0') {
            *out = field;
            return ICEPIN_OK;
        }
        rest = match.end + 1;
    }
    return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                "there is no column '%s': '%s' is of type %s, not a struct", name, field->name,
                type_name(field->type).text);
}

icepin_status field_path_name(const Field *schema, const FieldPath *path, Arena *arena,
                              const char **out, icepin_error *error) {
    const Field *field = &schema->children[path->steps[0]];
    *out = field->name;
    for (size_t i = 1; i < path->depth; i++) {
        field = &field->children[path->steps[i]];
        TRY(arena_format(arena, out, error, "%s.%s", *out, field->name));
    }
    return ICEPIN_OK;
}

icepin_status field_flatten(const Field *schema, const FieldPath *path, Arena *arena, Field *out,
                            icepin_error *error) {
    const Field *field = schema;
    bool required = true;
    for (size_t i = 0; i < path->depth; i++) {
        field = &field->children[path->steps[i]];
        required = required && field->required;
    }
    *out = *field;
    out->required = required;
    return field_path_name(schema, path, arena, &out->name, error);
}

bool field_equal(const Field *a, const Field *b) {
    if (a->id != b->id || a->required != b->required || !type_equal(a->type, b->type) ||
        a->child_count != b->child_count || a->calendar != b->calendar ||
        a->is_int96 != b->is_int96 ||
        strcmp(a->meaning ? a->meaning : "", b->meaning ? b->meaning : "") != 0)
        return false;
    for (size_t i = 0; i < a->child_count; i++)
        if (strcmp(a->children[i].name, b->children[i].name) != 0 ||
            !field_equal(&a->children[i], &b->children[i]))
            return false;
    return true;
}

void field_put_signature(const Field *field, Buffer *out) {
    buffer_put_format(out, "%d %d %s %d %d %zu:%s", field->id, field->required,
                      type_name(field->type).text, field->calendar, field->is_int96,
                      field->child_count, field->meaning ? field->meaning : "");
    buffer_put_byte(out, 0);
    for (size_t i = 0; i < field->child_count; i++) {
        buffer_put(out, field->children[i].name, strlen(field->children[i].name) + 1);
        field_put_signature(&field->children[i], out);
    }
}

icepin_status field_copy(const Field *field, Arena *arena, Field *out, icepin_error *error) {
    Field copy = *field;
    copy.computation = NULL;
    TRY(arena_text(arena, field->name, &copy.name, error));
    TRY(arena_text(arena, field->meaning, &copy.meaning, error));
    if (field->initial_default) {
        Value *value;
        TRY(ARENA_COPY(arena, value, field->initial_default, 1, error));
        TRY(value_keep(field->type, value, arena, error));
        copy.initial_default = value;
    }
    TRY(ARENA_NEW(arena, copy.children, field->child_count, error));
    for (size_t i = 0; i < field->child_count; i++)
        TRY(field_copy(&field->children[i], arena, &copy.children[i], error));
    *out = copy;
    return ICEPIN_OK;
}

size_t field_count_below(const Field *field) {
    size_t count = field->child_count;
    for (size_t i = 0; i < field->child_count; i++)
        count += field_count_below(&field->children[i]);
    return count;
}

size_t field_count_primitives(const Field *field) {
    size_t count = !type_is_nested(field->type);
    for (size_t i = 0; i < field->child_count; i++)
        count += field_count_primitives(&field->children[i]);
    return count;
}

size_t field_fixed_bytes(const Field *field) {
    size_t bytes = type_width(field->type);
    for (size_t i = 0; i < field->child_count; i++)
        bytes += field_fixed_bytes(&field->children[i]);
    return bytes;
}

typedef struct SchemaExtent {
    size_t columns;
    size_t depth;
} SchemaExtent;

static void measure(const Field *field, size_t depth, SchemaExtent *extent) {
    extent->columns += field->child_count == 0;
    extent->depth = MAX(extent->depth, depth);
    for (size_t i = 0; i < field->child_count; i++)
        measure(&field->children[i], depth + 1, extent);
}

icepin_status field_check_limits(const Field *schema, const Limits *limits, icepin_error *error) {
    SchemaExtent extent = {0};
    measure(schema, 0, &extent);
    TRY(limit_check(limits, LIMIT_COLUMNS, "the schema has", extent.columns, error));
    return limit_check(limits, LIMIT_NESTING, "the schema nests", extent.depth, error);
}
