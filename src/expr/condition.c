#include "expr/condition.h"

#include <math.h>

#include "base/text.h"
#include "column/literal.h"
#include "column/parse.h"
#include "expr/any_case.h"
#include "expr/lexer.h"
#include "expr/operand.h"

static icepin_status push(FilterBuilder *builder, const Condition *condition, Predicate predicate,
                          icepin_error *error) {
    bool takes_any_case =
        condition->op == ICEPIN_FILTER_ILIKE ||
        (condition->op == ICEPIN_FILTER_HAS_KEY && field_lowers(&condition->column.field));
    return (takes_any_case ? builder_push_lowered : builder_push)(builder, predicate, error);
}

/* A literal that lies between the type's values, or beyond them, equals none. */
static icepin_status bind_list(FilterBuilder *builder, const Condition *condition, Predicate list,
                               size_t *faulty_part, icepin_error *error) {
    Value *values;
    TRY(ARENA_NEW(&builder->scratch, values, condition->value_count, error));
    list.value_count = 0;
    for (size_t i = 0; i < condition->value_count; i++) {
        Literal literal;
        *faulty_part = i + 1;
        TRY(literal_read(list.type, &condition->values[i], &builder->scratch, &literal, error));
        if (literal.side != 0)
            continue;
        if (literal.flaw) {
            literal_explain(list.type, &condition->values[i], literal.flaw, error);
            return ICEPIN_INVALID_ARGUMENT;
        }
        values[list.value_count++] = literal.value;
    }
    bool excludes = condition->negated != (condition->op == ICEPIN_FILTER_NOT_EQUAL);
    if (excludes && list.value_count == 0 && condition->value_count > 0)
        return builder_push_op(builder, list, PREDICATE_NOT_NULL, NULL, error);
    list.op = excludes ? PREDICATE_NOT_IN : PREDICATE_IN;
    list.values = values;
    return push(builder, condition, list, error);
}

/* The ordering against the literal's value that numbers pass when they pass the condition. */
static PredicateOp choose_ordering(const Condition *condition, int side) {
    icepin_filter_op op = condition->op;
    bool below =
        (op == ICEPIN_FILTER_LESS || op == ICEPIN_FILTER_LESS_OR_EQUAL) != condition->negated;
    bool strict = (op == ICEPIN_FILTER_LESS || op == ICEPIN_FILTER_GREATER) != condition->negated;
    if (side != 0)
        strict = below == (side < 0);
    if (below)
        return strict ? PREDICATE_LESS : PREDICATE_LESS_OR_EQUAL;
    return strict ? PREDICATE_GREATER : PREDICATE_GREATER_OR_EQUAL;
}

static icepin_status bind_ordering(FilterBuilder *builder, const Condition *condition,
                                   Predicate start, icepin_error *error) {
    Literal literal;
    TRY(literal_read(start.type, condition->values, &builder->scratch, &literal, error));
    bool is_real = type_class(start.type) == CLASS_REAL;
    if (literal.value.is_null)
        return builder_push_constant(builder, false, error);
    if (is_real && isnan(literal.value.real))
        return condition->negated ? builder_push_op(builder, start, PREDICATE_NOT_NULL, NULL, error)
                                  : builder_push_constant(builder, false, error);
    size_t mark = builder_mark(builder);
    TRY(builder_push_op(builder, start, choose_ordering(condition, literal.side), &literal.value,
                        error));
    if (is_real && condition->negated)
        TRY(builder_push_op(builder, start, PREDICATE_IS_NAN, NULL, error));
    return builder_join(builder, FILTER_OR, mark, error);
}

static icepin_status read_escape(const Condition *condition, Slice *out, icepin_error *error) {
    *out = condition->escape;
    if (condition->value_count < 2)
        return ICEPIN_OK;
    bool is_text = condition->values[1].kind == ICEPIN_VALUE_TEXT;
    Slice given = is_text ? literal_bytes(&condition->values[1]) : (Slice){0};
    if (!is_text || (given.size > 0 && text_character_size(given) != given.size))
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the escape of LIKE is text of one character, or empty");
    *out = given.size > 0 ? given : slice_of("");
    return ICEPIN_OK;
}

static icepin_status bind_like(FilterBuilder *builder, const Condition *condition, Predicate start,
                               icepin_error *error) {
    Value pattern;
    Slice escape;
    TRY(read_escape(condition, &escape, error));
    TRY(value_from_caller(start.type, condition->values, &builder->scratch, &pattern, error));
    if (pattern.is_null)
        return builder_push_constant(builder, false, error);
    Like *like;
    TRY(ARENA_NEW(builder->arena, like, 1, error));
    TRY(like_compile(pattern.bytes, escape, builder->arena, like, error));
    if (like->step_count == 0) {
        pattern.bytes = like->prefix;
        start.op = condition->negated ? PREDICATE_NOT_IN : PREDICATE_IN;
        start.values = &pattern;
        start.value_count = 1;
    } else {
        start.op = condition->negated ? PREDICATE_NOT_LIKE : PREDICATE_LIKE;
        start.like = like;
    }
    return push(builder, condition, start, error);
}

static icepin_status bind_match(FilterBuilder *builder, const Condition *condition, Predicate start,
                                size_t *faulty_part, icepin_error *error) {
    Value texts[2] = {0};
    const char *language = NULL;
    for (size_t i = 0; i < condition->value_count; i++) {
        *faulty_part = i + 1;
        TRY(value_from_caller(start.type, &condition->values[i], &builder->scratch, &texts[i],
                              error));
        if (texts[i].is_null)
            return FAIL(error, ICEPIN_INVALID_ARGUMENT, "match() takes text, and not NULL");
        if (i == 1)
            TRY(language_find(texts[i].bytes, &language, error));
    }
    WordQuery *query;
    size_t offset;
    *faulty_part = 1;
    TRY(ARENA_NEW(builder->arena, query, 1, error));
    icepin_status status =
        word_query_parse(texts[0].bytes, language, builder->arena, query, &offset, error);
    if (status == ICEPIN_INVALID_ARGUMENT && condition->fault_offset)
        *condition->fault_offset = offset;
    else if (status == ICEPIN_INVALID_ARGUMENT && query->text.data)
        error_point_at(error, (const char *)query->text.data, query->text.data + offset);
    TRY(status);
    start.op = condition->negated ? PREDICATE_NOT_MATCH : PREDICATE_MATCH;
    start.words = query;
    return builder_push(builder, start, error);
}

static icepin_status check_type(icepin_filter_op op, Type type, icepin_error *error) {
    const char *rule = NULL;
    if (type.kind == TYPE_LIST)
        rule = "only IS NULL, IS NOT NULL and array_contains(column, value) apply to it";
    else if (type.kind == TYPE_MAP)
        rule = "only IS NULL and IS NOT NULL apply to it; column['key'] is one of its values";
    else if (type_is_nested(type))
        rule = "only IS NULL and IS NOT NULL apply to it";
    else if ((op == ICEPIN_FILTER_LIKE || op == ICEPIN_FILTER_ILIKE) && type.kind != TYPE_STRING)
        rule = op == ICEPIN_FILTER_LIKE ? "LIKE takes a string" : "ILIKE takes a string";
    else if (op == ICEPIN_FILTER_MATCH && type.kind != TYPE_STRING)
        rule = "match() takes a string";
    else if (op == ICEPIN_FILTER_IS_NAN && type_class(type) != CLASS_REAL)
        rule = "IS NAN takes a float or a double";
    if (rule)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "its type is %s, and %s", type_name(type).text,
                    rule);
    return ICEPIN_OK;
}

static icepin_status bind_on(FilterBuilder *builder, const Condition *condition, Predicate start,
                             size_t *faulty_part, icepin_error *error) {
    bool negated = condition->negated;
    if (condition->op == ICEPIN_FILTER_IS_NULL)
        return builder_push_op(builder, start, negated ? PREDICATE_NOT_NULL : PREDICATE_IS_NULL,
                               NULL, error);
    if ((condition->op == ICEPIN_FILTER_HAS_KEY || condition->is_on_elements) &&
        start.type.kind == TYPE_LIST) {
        start.type = condition->column.field.children->type;
        if (type_is_nested(start.type))
            return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                        "its elements are of type %s, and only a list of plain values is searched",
                        type_name(start.type).text);
        /* Its elements are all null, so none is equal to anything. */
        if (start.type.kind == TYPE_UNKNOWN && negated)
            return builder_push_op(builder, start, PREDICATE_NOT_NULL, NULL, error);
    }
    if (start.type.kind == TYPE_UNKNOWN)
        return builder_push_constant(builder, false, error);
    TRY(check_type(condition->op, start.type, error));
    *faulty_part = MIN(condition->value_count, 1);
    switch (condition->op) {
    case ICEPIN_FILTER_IS_NAN:
        return builder_push_op(builder, start, negated ? PREDICATE_NOT_NAN : PREDICATE_IS_NAN, NULL,
                               error);
    case ICEPIN_FILTER_EQUAL:
    case ICEPIN_FILTER_NOT_EQUAL:
    case ICEPIN_FILTER_IN:
    case ICEPIN_FILTER_HAS_KEY:
        return bind_list(builder, condition, start, faulty_part, error);
    case ICEPIN_FILTER_LIKE:
    case ICEPIN_FILTER_ILIKE:
        return bind_like(builder, condition, start, error);
    case ICEPIN_FILTER_MATCH:
        return bind_match(builder, condition, start, faulty_part, error);
    default:
        return bind_ordering(builder, condition, start, error);
    }
}

icepin_status condition_bind(FilterBuilder *builder, const Condition *condition,
                             size_t *faulty_part, icepin_error *error) {
    Column column = condition->column;
    Predicate start;
    *faulty_part = 0;
    if (condition->op == ICEPIN_FILTER_ILIKE && column.field.type.kind == TYPE_STRING)
        TRY(operand_lower(&column, builder->arena, error));
    TRY(builder_operand(builder, &column, &start, error));
    icepin_status status = bind_on(builder, condition, start, faulty_part, error);
    if (status == ICEPIN_INVALID_ARGUMENT)
        error_add_prefix(error, "column '%s'", condition->column.field.name);
    return status;
}
