#include "engine/expression.h"

#include <strings.h>

#include "column/literal.h"

typedef struct Binder {
    const NameScope *names;
    icepin_plan_client client;
    Arena *arena;
    Buffer columns;
} Binder;

typedef enum Arity { TAKES_NOTHING, TAKES_VALUE, TAKES_LIST } Arity;

typedef struct TestType {
    const char *name;
    PredicateOp op;
    Arity arity;
    bool is_negative;
} TestType;

static const TestType test_types[] = {
    {"eq", PREDICATE_IN, TAKES_VALUE},
    {"not-eq", PREDICATE_IN, TAKES_VALUE, true},
    {"in", PREDICATE_IN, TAKES_LIST},
    {"not-in", PREDICATE_IN, TAKES_LIST, true},
    {"lt", PREDICATE_LESS, TAKES_VALUE},
    {"lt-eq", PREDICATE_LESS_OR_EQUAL, TAKES_VALUE},
    {"gt", PREDICATE_GREATER, TAKES_VALUE},
    {"gt-eq", PREDICATE_GREATER_OR_EQUAL, TAKES_VALUE},
    {"starts-with", PREDICATE_LIKE, TAKES_VALUE},
    {"not-starts-with", PREDICATE_LIKE, TAKES_VALUE, true},
    {"is-null", PREDICATE_IS_NULL, TAKES_NOTHING},
    {"not-null", PREDICATE_IS_NULL, TAKES_NOTHING, true},
    {"is-nan", PREDICATE_IS_NAN, TAKES_NOTHING},
    {"not-nan", PREDICATE_IS_NAN, TAKES_NOTHING, true},
};

static bool has_type(const json_t *json, const char *type) {
    const char *given = json_text(json, "type");
    return given && strcasecmp(given, type) == 0;
}

static icepin_status need(const json_t *json, const char *name, const json_t **out,
                          icepin_error *error) {
    *out = json_object_get(json, name);
    return *out ? ICEPIN_OK
                : INVALID(error, "'%.40s' lacks its \"%s\"", json_text(json, "type"), name);
}

/* Terms */

static icepin_status use_field(Binder *binder, const Field *field, Expression *test,
                               icepin_error *error) {
    const Column *columns = BUFFER_ITEMS(&binder->columns, Column);
    Column column;
    test->field = field;
    for (size_t i = 0; field && i < BUFFER_COUNT(&binder->columns, Column); i++)
        if (columns[i].field.id == field->id)
            return ICEPIN_OK;
    if (!field)
        return ICEPIN_OK;
    TRY(column_with_id(binder->names->schema, field->id, binder->arena, &column, error));
    return buffer_append(&binder->columns, &column, sizeof column, error);
}

static icepin_status bind_reference(Binder *binder, const json_t *json, Expression *test,
                                    icepin_error *error) {
    const json_t *id = json_object_get(json, "id");
    const Field *field;
    test->name = json_is_string(json)
                     ? json_string_value(json)
                     : json_text(json, json_member(json, "name") ? "name" : "term");
    if (test->name) {
        TRY(names_find(binder->names, test->name, &field, error));
        return use_field(binder, field, test, error);
    }
    json_int_t number = json_integer_value(id);
    if (!json_is_integer(id) || number != (int32_t)number)
        return INVALID(error, "a reference needs a \"name\" or an \"id\"");
    if (!metadata_find_field(binder->names->metadata, (int32_t)number, NULL, NULL))
        return INVALID(error, "the table has no column with the ID %lld", number);
    return use_field(binder, field_find_id(binder->names->schema, (int32_t)number, NULL), test,
                     error);
}

/* Iceberg's transforms are the functions of one reserved catalog. Any other is a user's own. */
static Transform transform_of_call(const json_t *call) {
    const json_t *function = json_object_get(call, "function"),
                 *identifier = json_object_get(function, "identifier"),
                 *arguments = json_object_get(call, "arguments"),
                 *parameter = json_array_get(arguments, 0);
    const char *catalog = json_text(function, "catalog"),
               *name = json_string_value(json_array_get(identifier, 0));
    char text[48];
    if (!catalog || strcmp(catalog, "iceberg_functions") != 0 || !name ||
        json_array_size(identifier) != 1)
        return (Transform){TRANSFORM_UNKNOWN};
    if (json_array_size(arguments) != 2)
        return transform_parse(json_array_size(arguments) == 1 ? name : "");
    parameter = has_type(parameter, "literal") ? json_object_get(parameter, "value") : parameter;
    (void)snprintf(text, sizeof text, "%.20s[%lld]", name, json_integer_value(parameter));
    return transform_parse(text);
}

/* Leaves the test without a field if the term is anything but a column or a transform of one. */
static icepin_status bind_term(Binder *binder, const json_t *json, bool text_is_name,
                               Expression *test, icepin_error *error) {
    test->transform = (Transform){TRANSFORM_IDENTITY};
    if (has_type(json, "transform")) {
        const char *transform = json_text(json, "transform");
        test->transform = transform_parse(transform ? transform : "");
        TRY(need(json, "term", &json, error));
        text_is_name = true;
    } else if (has_type(json, "apply")) {
        const json_t *arguments = json_object_get(json, "arguments");
        test->transform = transform_of_call(json);
        json = json_array_get(arguments, json_array_size(arguments) - 1);
        text_is_name = false;
    } else if (text_is_name && !json_is_string(json) && !has_type(json, "reference")) {
        return INVALID(error, "a \"term\" is a column's name, a reference or a transform");
    }
    if (has_type(json, "reference") || (text_is_name && json_is_string(json)))
        return bind_reference(binder, json, test, error);
    return ICEPIN_OK;
}

/* Literals */

static bool is_literal(const json_t *json) {
    return !json_is_object(json) || has_type(json, "literal");
}

static icepin_value value_of(const json_t *json) {
    if (json_is_boolean(json))
        return (icepin_value){ICEPIN_VALUE_BOOLEAN, .as.boolean = json_is_true(json)};
    if (json_is_integer(json))
        return icepin_integer(json_integer_value(json));
    if (json_is_real(json))
        return (icepin_value){ICEPIN_VALUE_REAL, .as.real = json_real_value(json)};
    if (json_is_string(json))
        return (icepin_value){ICEPIN_VALUE_TEXT,
                              .as.bytes = {json_string_value(json), json_string_length(json)}};
    return (icepin_value){ICEPIN_VALUE_NULL};
}

/* Whether values that say they are of some "data-type" mean the same in the term's type. */
static bool has_like_type(const json_t *json, Type type) {
    const char *name = json_text(json, "data-type");
    Type own;
    return !name || (type_parse(name, &own) &&
                     (type_equal(own, type) || (type_is_integer(own) && type_is_integer(type)) ||
                      (own.kind == TYPE_DECIMAL && type.kind == TYPE_DECIMAL)));
}

/* `*is_plain` is false where clients differ: PyIceberg rounds 1.5 to an integer column, and Java
 * takes a bare number for microseconds or for nanoseconds. */
static icepin_status read_literal(const Binder *binder, const json_t *json, Type type, Literal *out,
                                  bool *is_plain, icepin_error *error) {
    *is_plain = has_like_type(json, type);
    if (!*is_plain)
        return ICEPIN_OK;
    icepin_value given =
        value_of(has_type(json, "literal") ? json_object_get(json, "value") : json);
    TRY(literal_read(type, &given, binder->arena, out, error));
    if (out->value.is_null || value_is_nan(type, out->value))
        return INVALID(error, "a literal is a primitive value that is neither null nor NaN");
    bool is_integer = given.kind == ICEPIN_VALUE_INTEGER;
    bool is_exact = (type_is_integer(type) || type.kind == TYPE_DECIMAL) &&
                    (is_integer || binder->client != ICEPIN_PLAN_CLIENT_PYICEBERG);
    *is_plain = (!out->flaw || (is_exact && out->side != 0)) &&
                !(is_integer && type.kind == TYPE_TIMESTAMP && type.unit == UNIT_NANOS);
    return ICEPIN_OK;
}

/* For a literal that lies to one `side` of the type's nearest value. */
static PredicateOp ordering_beside(PredicateOp op, int side) {
    if (side == 0)
        return op;
    if (predicate_is_below(&(Predicate){op}))
        return side > 0 ? PREDICATE_LESS_OR_EQUAL : PREDICATE_LESS;
    return side > 0 ? PREDICATE_GREATER : PREDICATE_GREATER_OR_EQUAL;
}

static icepin_status bind_values(const Binder *binder, const json_t *json, Arity arity, Type type,
                                 Expression *test, icepin_error *error) {
    const json_t *list = has_type(json, "literals") ? json_object_get(json, "values") : json;
    size_t count = arity == TAKES_LIST ? json_array_size(list) : arity == TAKES_VALUE;
    Value *values;
    if (arity == TAKES_LIST && !json_is_array(list))
        return INVALID(error, "its \"values\" are no list");
    TRY(ARENA_NEW(binder->arena, values, count, error));
    test->values = values;
    bool is_plain = has_like_type(json, type);
    for (size_t i = 0; is_plain && i < count; i++) {
        Literal literal = {0};
        TRY(read_literal(binder, arity == TAKES_LIST ? json_array_get(list, i) : json, type,
                         &literal, &is_plain, error));
        if (expression_is_ordering(test))
            test->op = ordering_beside(test->op, literal.side);
        if (expression_is_ordering(test) || !literal.flaw)
            values[test->value_count++] = literal.value;
    }
    test->is_understood = is_plain;
    return ICEPIN_OK;
}

/* Tests */

static icepin_status check_types(const Expression *test, Type *out, icepin_error *error) {
    *out = test->field->type;
    if (test->transform.kind != TRANSFORM_IDENTITY) {
        if (!transform_applies(test->transform, *out))
            return INVALID(error, "the transform does not apply to its type, %s",
                           type_name(*out).text);
        *out = transform_result_type(test->transform, *out);
    }
    if ((test->op == PREDICATE_LIKE && out->kind != TYPE_STRING) ||
        (test->op == PREDICATE_IS_NAN && type_class(*out) != CLASS_REAL))
        return INVALID(error, "'%s' does not apply to its type, %s", json_text(test->json, "type"),
                       type_name(*out).text);
    return ICEPIN_OK;
}

/* Iceberg's own libraries hold a filter to their own rules, which are looser in places. */
static icepin_status bind_operands(const Binder *binder, const json_t *json, Arity arity,
                                   Expression *test, icepin_error *error) {
    Type type;
    icepin_status status = check_types(test, &type, error);
    if (status == ICEPIN_OK)
        status = bind_values(binder, json, arity, type, test, error);
    if (status != ICEPIN_INVALID_ARGUMENT)
        return status;
    error_add_prefix(error, "column '%s'", test->field->name);
    return binder->client == ICEPIN_PLAN_CLIENT_OTHER ? status : ICEPIN_OK;
}

static PredicateOp mirrored(PredicateOp op) {
    switch (op) {
    case PREDICATE_LESS:
        return PREDICATE_GREATER;
    case PREDICATE_LESS_OR_EQUAL:
        return PREDICATE_GREATER_OR_EQUAL;
    case PREDICATE_GREATER:
        return PREDICATE_LESS;
    case PREDICATE_GREATER_OR_EQUAL:
        return PREDICATE_LESS_OR_EQUAL;
    default:
        return op;
    }
}

/* Spark writes a branch's filter in the current types, whatever those of the branch's snapshot. */
static bool has_changed_meaning(const Binder *binder, const Field *field) {
    const Field *now =
        field_find_id(&binder->names->metadata->current_schema->root, field->id, NULL);
    return binder->names->is_wary && now && now->type.kind != field->type.kind &&
           !type_is_integer(now->type);
}

/* Spark may leave a test of a partition's column to the plan alone. */
static icepin_status check_understood(const Binder *binder, const Expression *test,
                                      icepin_error *error) {
    if (test->is_understood || binder->client != ICEPIN_PLAN_CLIENT_JAVA || !test->field ||
        !is_partition_source(binder->names->metadata, test->field->id))
        return ICEPIN_OK;
    return FAIL(error, ICEPIN_UNSUPPORTED,
                "its '%s' on '%s', by which the table is partitioned, is not understood",
                json_text(test->json, "type"), test->field->name);
}

static icepin_status bind_test(Binder *binder, const TestType *type, Expression *test,
                               icepin_error *error) {
    const json_t *json = test->json, *term, *operand = NULL;
    bool is_old_form = json_object_get(json, "term"), compares = type->arity == TAKES_VALUE;
    test->kind = EXPRESSION_TEST;
    test->op = type->op;
    test->is_negative = type->is_negative;
    TRY(need(json, is_old_form ? "term" : compares ? "left" : "child", &term, error));
    if (type->arity != TAKES_NOTHING)
        TRY(need(json, !compares ? "values" : is_old_form ? "value" : "right", &operand, error));
    if (compares && !is_old_form && is_literal(term) && test->op != PREDICATE_LIKE) {
        const json_t *literal = term;
        term = operand;
        operand = literal;
        test->op = mirrored(test->op);
    }
    TRY(bind_term(binder, term, is_old_form, test, error));
    bool is_known = test->field && test->field->type.kind != TYPE_UNKNOWN &&
                    test->transform.kind != TRANSFORM_UNKNOWN &&
                    test->transform.kind != TRANSFORM_VOID;
    if (is_known && (!compares || is_literal(operand)) &&
        !(operand && has_changed_meaning(binder, test->field)))
        TRY(bind_operands(binder, operand, type->arity, test, error));
    return check_understood(binder, test, error);
}

static icepin_status bind_node(Binder *binder, const json_t *json, Expression *out,
                               icepin_error *error);

static icepin_status bind_logic(Binder *binder, ExpressionKind kind, Expression *out,
                                icepin_error *error) {
    static const char *const sides[] = {"left", "right"};
    out->kind = kind;
    TRY(ARENA_NEW(binder->arena, out->operands, 2, error));
    for (size_t i = 0; i < (kind == EXPRESSION_NOT ? 1 : 2); i++) {
        const json_t *operand;
        TRY(need(out->json, kind == EXPRESSION_NOT ? "child" : sides[i], &operand, error));
        TRY(bind_node(binder, operand, &out->operands[i], error));
    }
    return ICEPIN_OK;
}

static icepin_status bind_node(Binder *binder, const json_t *json, Expression *out,
                               icepin_error *error) {
    const json_t *constant = has_type(json, "literal") ? json_object_get(json, "value") : json;
    const char *type = json_text(json, "type");
    *out = (Expression){.is_negative = json_is_false(constant) || has_type(json, "false"),
                        .json = json};
    if (json_is_boolean(constant) || has_type(json, "true") || has_type(json, "false"))
        return ICEPIN_OK;
    if (!type)
        return INVALID(error, "a predicate is true, false, or an object with a \"type\"");
    if (has_type(json, "and") || has_type(json, "or"))
        return bind_logic(binder, has_type(json, "and") ? EXPRESSION_AND : EXPRESSION_OR, out,
                          error);
    if (has_type(json, "not"))
        return bind_logic(binder, EXPRESSION_NOT, out, error);
    for (size_t i = 0; i < COUNT_OF(test_types); i++)
        if (strcasecmp(type, test_types[i].name) == 0)
            return bind_test(binder, &test_types[i], out, error);
    return INVALID(error, "'%.40s' is no type of predicate", type);
}

icepin_status expression_bind(const json_t *json, const NameScope *names, icepin_plan_client client,
                              Arena *arena, BoundExpression *out, icepin_error *error) {
    Binder binder = {names, client, arena, {.allocator = arena->allocator}};
    icepin_status status = bind_node(&binder, json ? json : json_true(), &out->root, error);
    if (status == ICEPIN_OK)
        status = BUFFER_KEEP(&binder.columns, arena, out->columns.items, out->columns.count, error);
    buffer_free(&binder.columns);
    return error_in(status, "the filter", error);
}
