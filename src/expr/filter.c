#include "expr/filter.h"

#include "expr/condition.h"
#include "expr/operand.h"
#include "expr/parser.h"

size_t filter_columns_find(const FilterColumn *columns, size_t count, const FilterColumn *column) {
    size_t i = 0;
    while (i < count && !(columns[i].field.id == column->field.id &&
                          field_paths_equal(&columns[i].path, &column->path) &&
                          fields_compute_alike(&columns[i].field, &column->field)))
        i++;
    return i;
}

/* What is wrong with one node of a caller's tree, or NULL. */
static const char *check_shape(const icepin_filter *tree) {
    if ((tree->operand_count > 0 && !tree->operands) || (tree->value_count > 0 && !tree->values))
        return "a node has a count of operands or values, but no array";
    if (tree->op == ICEPIN_FILTER_AND || tree->op == ICEPIN_FILTER_OR)
        return NULL;
    if (tree->op == ICEPIN_FILTER_NOT)
        return tree->operand_count == 1 ? NULL : "NOT takes one operand";
    if ((unsigned)tree->op > ICEPIN_FILTER_MATCH)
        return "a node's op is not an icepin_filter_op";
    if (!tree->column)
        return "a condition has no column";
    if (tree->op == ICEPIN_FILTER_IS_NULL || tree->op == ICEPIN_FILTER_IS_NAN)
        return tree->value_count == 0 ? NULL : "IS_NULL and IS_NAN take no value";
    if (tree->op == ICEPIN_FILTER_LIKE || tree->op == ICEPIN_FILTER_ILIKE)
        return tree->value_count == 1 || tree->value_count == 2
                   ? NULL
                   : "a LIKE takes a pattern, and at most an escape";
    if (tree->op == ICEPIN_FILTER_MATCH)
        return tree->value_count == 1 || tree->value_count == 2
                   ? NULL
                   : "a MATCH takes a query, and at most a language";
    if (tree->op != ICEPIN_FILTER_IN && tree->op != ICEPIN_FILTER_HAS_KEY && tree->value_count != 1)
        return "a comparison takes one value";
    return NULL;
}

static icepin_status bind_tree(FilterBuilder *builder, const icepin_filter *tree, bool negated,
                               size_t nesting, icepin_error *error) {
    const char *wrong = check_shape(tree);
    if (wrong)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the filter tree is malformed: %s", wrong);
    TRY(builder_check_depth(builder, nesting, error));
    if (tree->op == ICEPIN_FILTER_NOT)
        return bind_tree(builder, tree->operands, !negated, nesting + 1, error);
    if (tree->op != ICEPIN_FILTER_AND && tree->op != ICEPIN_FILTER_OR) {
        Condition condition = {tree->op, negated, .values = tree->values,
                               .value_count = tree->value_count};
        TRY(operand_named(builder->schema, tree->column, builder->arena, &condition.column, error));
        return condition_bind(builder, &condition, &(size_t){0}, error);
    }
    size_t mark = builder_mark(builder);
    for (size_t i = 0; i < tree->operand_count; i++)
        TRY(bind_tree(builder, &tree->operands[i], negated, nesting + 1, error));
    FilterNodeKind kind = tree->op == ICEPIN_FILTER_AND ? FILTER_AND : FILTER_OR;
    return builder_join(builder, junction_under(negated, kind), mark, error);
}

icepin_status filter_bind(const Field *schema, const char *text, const icepin_filter *tree,
                          const Limits *limits, Arena *arena, Filter *out, icepin_error *error) {
    SCOPED(builder_free) FilterBuilder builder = builder_make(schema, limits, arena);
    if (text)
        TRY(filter_parse(&builder, text, error));
    if (tree)
        TRY(bind_tree(&builder, tree, false, 0, error));
    return builder_finish(&builder, out, error);
}

icepin_status filter_of_keys(const Field *schema, const ColumnKeys *columns, size_t column_count,
                             Arena *arena, Filter *out, icepin_error *error) {
    SCOPED(builder_free) FilterBuilder builder = builder_make(schema, &highest_limits, arena);
    for (size_t i = 0; i < column_count; i++) {
        Predicate list;
        TRY(builder_operand(&builder, columns[i].column, &list, error));
        list.type = key_type(&columns[i].column->field);
        list.op = PREDICATE_IN;
        list.values = columns[i].values;
        list.value_count = columns[i].count;
        TRY(builder_push(&builder, list, error));
    }
    return builder_finish(&builder, out, error);
}
