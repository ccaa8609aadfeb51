#include "index/key_expressions.h"

#include <strings.h>

#include "base/json.h"
#include "column/literal.h"
#include "expr/operand.h"
#include "index/types/names.h"

typedef enum Function {
    FUNCTION_MAP_VALUE,
    FUNCTION_LOWER,
    FUNCTION_ELEMENTS,
    NO_FUNCTION
} Function;

static const struct {
    const char *catalog;
    const char *name;
} functions[] = {{"icepin_functions", "map_value"},
                 {"sql_functions", "lower"},
                 {"icepin_functions", "elements"}};

/* The builders take over their arguments, and return NULL on failure. */

static json_t *apply(Function function, json_t *arguments) {
    return json_pack("{ss s{ss s[s]} so}", "type", "apply", "function", "catalog",
                     functions[function].catalog, "identifier", functions[function].name,
                     "arguments", arguments);
}

static json_t *format_literal(Type type, Value key) {
    json_t *value = type.kind == TYPE_STRING
                        ? json_stringn((const char *)key.bytes.data, key.bytes.size)
                        : json_integer(key.integer);
    return json_pack("{ss so ss}", "type", "literal", "value", value, "data-type",
                     type_name(type).text);
}

static json_t *format_key(const Field *key) {
    const Field *field = field_stored(key);
    json_t *json = json_pack("{ss si}", "type", "reference", "id", field->id);
    for (size_t i = 0; key->computation && i < key->computation->key_count; i++) {
        json_t *literal = format_literal(map_key_field(field)->type, key->computation->keys[i]);
        json = apply(FUNCTION_MAP_VALUE, json_pack("[oo]", json, literal));
        field = map_value_field(field);
    }
    if (key->type.kind == TYPE_LIST)
        json = apply(FUNCTION_ELEMENTS, json_pack("[o]", json));
    return field_lowers(key) ? apply(FUNCTION_LOWER, json_pack("[o]", json)) : json;
}

icepin_status key_expressions_format(Columns keys, Arena *arena, const char **out,
                                     icepin_error *error) {
    json_auto_t *list = json_array();
    *out = NULL;
    for (size_t i = 0; i < keys.count; i++)
        if (key_is_expression(&keys.items[i]))
            TRY(json_append(list,
                            json_pack("{si so}", "field-id", key_field_id(&keys.items[i], i),
                                      "expr", format_key(&keys.items[i].field)),
                            error));
    return json_array_size(list) > 0
               ? json_to_text(list, JSON_COMPACT | JSON_SORT_KEYS, arena, out, error)
               : ICEPIN_OK;
}

static icepin_status bind_reference(const Field *schema, int64_t id, Arena *arena, Column *out,
                                    icepin_error *error) {
    if (id < 0 || id > INT32_MAX || !field_find_id(schema, (int32_t)id, NULL))
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "its key column with field ID %lld is not in the table's schema",
                    (long long)id);
    return column_with_id(schema, (int32_t)id, arena, out, error);
}

static Function function_of(const json_t *expression) {
    const json_t *reference = json_member(expression, "function"),
                 *identifier = json_member(reference, "identifier");
    Function function = 0;
    while (
        function < NO_FUNCTION &&
        !(texts_equal(json_text(reference, "catalog"), functions[function].catalog) &&
          texts_equal(json_string_value(json_array_get(identifier, 0)), functions[function].name)))
        function++;
    return function;
}

/* It reads only what tells one key from another. The caller holds all else to what we would write.
 */
static icepin_status bind_expression(const json_t *json, const Field *schema, Arena *arena,
                                     Column *out, icepin_error *error) {
    const json_t *arguments = json_member(json, "arguments"),
                 *literal = json_member(json_array_get(arguments, 1), "value");
    Function function = function_of(json);
    if (json_is_integer(json_member(json, "id")))
        return bind_reference(schema, json_integer_value(json_member(json, "id")), arena, out,
                              error);
    if (function == NO_FUNCTION)
        return FAIL(error, ICEPIN_UNSUPPORTED, "its key has a function that is not supported");
    TRY(bind_expression(json_array_get(arguments, 0), schema, arena, out, error));
    if (function != FUNCTION_MAP_VALUE)
        return function == FUNCTION_LOWER ? operand_lower(out, arena, error) : ICEPIN_OK;
    icepin_value key = json_is_string(literal) ? icepin_text(json_string_value(literal))
                                               : icepin_integer(json_integer_value(literal));
    return operand_map_value(out, &key, arena, error);
}

static icepin_status bind_key(const json_t *expression, const Field *schema, Arena *arena,
                              Column *out, icepin_error *error) {
    icepin_status status = bind_expression(expression, schema, arena, out, error);
    if (status == ICEPIN_INVALID_ARGUMENT && error)
        error->status = ICEPIN_UNSUPPORTED;
    TRY(status == ICEPIN_INVALID_ARGUMENT ? ICEPIN_UNSUPPORTED : status);
    json_auto_t *understood = format_key(&out->field);
    if (!understood)
        return OUT_OF_MEMORY(error);
    return json_equal(understood, expression)
               ? ICEPIN_OK
               : FAIL(error, ICEPIN_UNSUPPORTED, "its key has an expression that is not supported");
}

icepin_status index_key_in(const IndexMetadata *metadata, size_t place, const Field *schema,
                           Arena *arena, Column *out, icepin_error *error) {
    int32_t id = metadata->keys.items[place];
    json_auto_t *list = NULL;
    const json_t *expression = NULL;
    if (metadata->key_expressions)
        TRY(json_parse(slice_of(metadata->key_expressions), &list, error));
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_integer_value(json_member(json_array_get(list, i), "field-id")) == id)
            expression = json_member(json_array_get(list, i), "expr");
    TRY(expression ? bind_key(expression, schema, arena, out, error)
                   : bind_reference(schema, id, arena, out, error));
    /* A vector index takes a list as a whole, and any other takes its elements. */
    if (key_field_id(out, place) != id &&
        (expression || strcasecmp(metadata->type, INDEX_TYPE_VECTOR) != 0))
        return FAIL(error, ICEPIN_UNSUPPORTED, "its key '%s' is not supported with the field ID %d",
                    out->field.name, id);
    return ICEPIN_OK;
}
