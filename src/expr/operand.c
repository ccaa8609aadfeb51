#include "expr/operand.h"

#include "base/text.h"
#include "column/format.h"
#include "column/literal.h"
#include "column/parse.h"

/* Whether the column's name, as it stands, is one token that leads back to the column. */
static bool name_is_plain(const Column *column) {
    const char *name = column->field.name;
    Token token = {.text.data = (const uint8_t *)name};
    const Field *found;
    FieldPath path;
    return token_advance(&token, NULL) == ICEPIN_OK && token_is_column(token) &&
           token.text.size == strlen(name) && !strchr(name, '"') &&
           field_find_name(column->schema, name, &found, &path, NULL) == ICEPIN_OK &&
           field_paths_equal(&path, &column->path);
}

void operand_format(const Column *column, Buffer *out) {
    if (column->field.computation || name_is_plain(column)) {
        buffer_put_text(out, column->field.name);
        return;
    }
    const Field *field = column->schema;
    for (size_t i = 0; i < column->path.depth; i++) {
        field = &field->children[column->path.steps[i]];
        buffer_put_text(out, i > 0 ? "." : "");
        token_put_quoted(slice_of(field->name), '"', out);
    }
}

static Computation computation_of(const Column *column) {
    return column->field.computation ? *column->field.computation : (Computation){column->field};
}

/* Gives the column the type of `result`. */
static icepin_status become(Column *column, Field result, Computation computation,
                            const Buffer *name, Arena *arena, icepin_error *error) {
    TRY(buffer_status(name, error));
    column->field = result;
    column->field.id = FIELD_ID_NONE;
    column->field.required = false;
    column->field.initial_default = NULL;
    TRY(ARENA_COPY(arena, column->field.name, name->data, name->size, error));
    return ARENA_COPY(arena, column->field.computation, &computation, 1, error);
}

static icepin_status read_map_key(const Field *map, const icepin_value *given, Arena *arena,
                                  Value *out, icepin_error *error) {
    if (map->type.kind != TYPE_MAP)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s': its type is %s, and [...] takes a map%s", map->name,
                    type_name(map->type).text,
                    map->type.kind == TYPE_LIST     ? "; array_contains() searches a list"
                    : map->type.kind == TYPE_STRUCT ? "; a dot reaches into a struct"
                                                    : "");
    Type type = map_key_field(map)->type;
    if (type.kind != TYPE_STRING && !type_is_integer(type))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s': its keys are of type %s, and [...] takes strings or integers",
                    map->name, type_name(type).text);
    TRY(error_in(value_from_caller(type, given, arena, out, error), map->name, error));
    if (type.kind == TYPE_STRING && !text_is_utf8(out->bytes))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "column '%s': the key is not UTF-8", map->name);
    return value_keep(type, out, arena, error);
}

icepin_status operand_map_value(Column *map, const icepin_value *key, Arena *arena,
                                icepin_error *error) {
    SCOPED(buffer_free) Buffer name = {.allocator = arena->allocator};
    Computation computation = computation_of(map);
    Value *keys;
    TRY(ARENA_NEW(arena, keys, computation.key_count + 1, error));
    for (size_t i = 0; i < computation.key_count; i++)
        keys[i] = computation.keys[i];
    computation.keys = keys;
    Value *last = &keys[computation.key_count++];
    TRY(read_map_key(&map->field, key, arena, last, error));
    Type type = map_key_field(&map->field)->type;
    operand_format(map, &name);
    buffer_put_byte(&name, '[');
    if (type.kind == TYPE_STRING)
        token_put_quoted(last->bytes, '\'', &name);
    else
        value_format(type, *last, &name);
    buffer_put_byte(&name, ']');
    return become(map, *map_value_field(&map->field), computation, &name, arena, error);
}

icepin_status operand_lower(Column *column, Arena *arena, icepin_error *error) {
    SCOPED(buffer_free) Buffer name = {.allocator = arena->allocator};
    Computation computation = computation_of(column);
    if (!field_has_case(&column->field))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "column '%s': its type is %s, and lower() takes a string or a list of strings",
                    column->field.name, type_name(column->field.type).text);
    if (computation.lowers)
        return ICEPIN_OK;
    computation.lowers = true;
    buffer_put_text(&name, "lower(");
    operand_format(column, &name);
    buffer_put_byte(&name, ')');
    return become(column, column->field, computation, &name, arena, error);
}

icepin_status operands_ignore_case(Columns *columns, Arena *arena, icepin_error *error) {
    Column *lowered;
    TRY(ARENA_COPY(arena, lowered, columns->items, columns->count, error));
    for (size_t i = 0; i < columns->count; i++)
        if (field_has_case(&lowered[i].field))
            TRY(operand_lower(&lowered[i], arena, error));
    columns->items = lowered;
    return ICEPIN_OK;
}

static icepin_status parse_name(const Field *schema, Token *token, Arena *arena, Column *out,
                                icepin_error *error) {
    const char *name;
    const Field *field;
    FieldPath path;
    if (!token_is_column(*token))
        return token_refuse(*token, "a column", error);
    TRY(ARENA_COPY(arena, name, token->text.data, token->text.size, error));
    TRY(field_find_name(schema, name, &field, &path, error));
    TRY(column_at(schema, &path, arena, out, error));
    return token_advance(token, error);
}

static icepin_status parse_subscript(Token *token, Arena *arena, Column *map, icepin_error *error) {
    TRY(token_advance(token, error));
    Slice text = token->text;
    if (token->kind == TOKEN_STRING)
        TRY(token_unquote(*token, arena, &text, error));
    else if (token->kind != TOKEN_NUMBER)
        return token_refuse(*token, "a map's key, as a number or in 'single quotes'", error);
    icepin_value key = literal_of_text(text);
    TRY(operand_map_value(map, &key, arena, error));
    TRY(token_advance(token, error));
    return token_expect(token, "]", "a closing bracket", error);
}

icepin_status operand_parse(const Field *schema, Token *token, Arena *arena, Column *out,
                            icepin_error *error) {
    size_t calls = 0;
    for (; token_is_call(*token); calls++) {
        if (!token_is(*token, "LOWER"))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "the function '%.*s' is not supported here; the choice is lower(column), "
                        "column['key'] and, as a condition, array_contains(column, value) or "
                        "match(column, 'words')",
                        SLICE_ARGS(token->text));
        TRY(token_advance(token, error));
        TRY(token_advance(token, error));
    }
    Token first = *token;
    TRY(parse_name(schema, token, arena, out, error));
    while (token_is(*token, "["))
        TRY(parse_subscript(token, arena, out, error));
    if (calls > 0 && !field_has_case(&out->field))
        *token = first;
    for (; calls > 0; calls--) {
        TRY(operand_lower(out, arena, error));
        TRY(token_expect(token, ")", "a closing parenthesis", error));
    }
    return ICEPIN_OK;
}

/* Whether it starts with a call, or with a name and a bracket. */
static bool looks_computed(const char *name) {
    Token token = {.text.data = (const uint8_t *)name};
    return token_advance(&token, NULL) == ICEPIN_OK && token_is_column(token) &&
           token_advance(&token, NULL) == ICEPIN_OK &&
           (token_is(token, "(") || token_is(token, "["));
}

icepin_status operand_named(const Field *schema, const char *name, Arena *arena, Column *out,
                            icepin_error *error) {
    Token token = {.text.data = (const uint8_t *)name};
    const Field *field;
    FieldPath path;
    icepin_status status = field_find_name(schema, name, &field, &path, error);
    if (status == ICEPIN_OK)
        return column_at(schema, &path, arena, out, error);
    if (!looks_computed(name))
        return status;
    TRY(token_advance(&token, error));
    status = operand_parse(schema, &token, arena, out, error);
    if (status == ICEPIN_OK && token.kind != TOKEN_END)
        status = token_refuse(token, "the end", error);
    if (status == ICEPIN_INVALID_ARGUMENT)
        error_add_prefix(error, "'%s' is no column and no expression", name);
    return status;
}

icepin_status key_columns_named(const Field *schema, const char *const *names, size_t count,
                                Arena *arena, Columns *out, icepin_error *error) {
    bool are_stored = true;
    for (size_t i = 0; names && i < count; i++)
        are_stored = are_stored && (!names[i] || !looks_computed(names[i]));
    if (are_stored) {
        TRY(columns_named(schema, names, count, arena, out, error));
        return columns_check_key(*out, error);
    }
    Column *columns;
    TRY(ARENA_NEW(arena, columns, count, error));
    for (*out = (Columns){columns, 0}; out->count < count; out->count++) {
        Column *column = &columns[out->count];
        TRY(operand_named(schema, names[out->count] ? names[out->count] : "", arena, column,
                          error));
        if (columns_find(*out, column) < out->count)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "column '%s' is named twice",
                        column->field.name);
    }
    return columns_check_key(*out, error);
}
