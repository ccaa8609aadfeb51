/* A predicate of Iceberg's REST protocol, in either of its two forms, bound to a schema.
 *
 * Its logic has two values: a null or a NaN fails each comparison with a literal, and so passes its
 * negation. A test that is valid but beyond us, such as one that compares two columns, is kept as
 * not understood, and rules nothing out. */
#ifndef ICEPIN_ENGINE_EXPRESSION_H
#define ICEPIN_ENGINE_EXPRESSION_H

#include "column/column.h"
#include "engine/names.h"
#include "expr/filter.h"
#include "icepin/plan.h"

typedef enum ExpressionKind {
    EXPRESSION_TRUE,
    EXPRESSION_AND,
    EXPRESSION_OR,
    EXPRESSION_NOT,
    EXPRESSION_TEST
} ExpressionKind;

typedef struct Expression {
    ExpressionKind kind;
    bool is_negative; /* So false is a negative true, and not-eq a negative IN. */
    const json_t *json;
    struct Expression *operands; /* Two, or one of NOT. */

    /* Of a test. */
    bool is_understood;
    const char *name;    /* Of its column as it was written, or NULL. */
    const Field *field;  /* May be NULL. */
    Transform transform; /* That is applied to the field. */
    PredicateOp op;      /* None that is negative. */
    const Value *values;
    size_t value_count;
} Expression;

typedef struct BoundExpression {
    Expression root;
    Columns columns; /* Those that it names, each once. */
} BoundExpression;

/* `json` may be NULL for true, and must last as long as `out`. */
MUST_CHECK icepin_status expression_bind(const json_t *json, const NameScope *names,
                                         icepin_plan_client client, Arena *arena,
                                         BoundExpression *out, icepin_error *error);

static inline size_t expression_operand_count(const Expression *expression) {
    return !expression->operands ? 0 : expression->kind == EXPRESSION_NOT ? 1 : 2;
}

static inline bool expression_is_ordering(const Expression *test) {
    return test->op >= PREDICATE_LESS && test->op <= PREDICATE_GREATER_OR_EQUAL;
}

#endif
