#include "expr/builder.h"

#include <math.h>

#include "expr/value_set.h"

FilterBuilder builder_make(const Field *schema, const Limits *limits, Arena *arena) {
    return (FilterBuilder){.schema = schema,
                           .limits = limits,
                           .arena = arena,
                           .scratch.allocator = arena->allocator,
                           .columns.allocator = arena->allocator,
                           .stack.allocator = arena->allocator};
}

void builder_free(FilterBuilder *builder) {
    arena_free(&builder->scratch);
    buffer_free(&builder->columns);
    buffer_free(&builder->stack);
}

icepin_status builder_operand(FilterBuilder *builder, const Column *column, Predicate *out,
                              icepin_error *error) {
    Buffer *columns = &builder->columns;
    FilterColumn wanted = {column->field, column->path};
    size_t count = BUFFER_COUNT(columns, FilterColumn);
    *out = (Predicate){.column =
                           filter_columns_find(BUFFER_ITEMS(columns, FilterColumn), count, &wanted),
                       .type = column->field.type};
    return out->column < count ? ICEPIN_OK : buffer_append(columns, &wanted, sizeof wanted, error);
}

icepin_status builder_column(FilterBuilder *builder, const FieldPath *path, Predicate *out,
                             icepin_error *error) {
    Column column;
    TRY(column_at(builder->schema, path, builder->arena, &column, error));
    return builder_operand(builder, &column, out, error);
}

static icepin_status push_node(FilterBuilder *builder, FilterNode node, icepin_error *error) {
    return buffer_append(&builder->stack, &node, sizeof node, error);
}

icepin_status builder_push_constant(FilterBuilder *builder, bool passes, icepin_error *error) {
    return push_node(builder, (FilterNode){.kind = passes ? FILTER_TRUE : FILTER_FALSE}, error);
}

static icepin_status push_list(FilterBuilder *builder, Predicate list, icepin_error *error) {
    bool is_real = type_class(list.type) == CLASS_REAL, has_zero = false, has_null = false;
    Value *values;
    size_t count = 0;
    TRY(ARENA_NEW(&builder->scratch, values, list.value_count + 1, error));
    for (const Value *value = list.values; value < list.values + list.value_count; value++) {
        has_null |= value->is_null;
        if (!value->is_null && is_real && value->real == 0)
            has_zero = true;
        else if (!value->is_null && !(is_real && isnan(value->real)))
            values[count++] = *value;
    }
    if (has_zero) {
        values[count++] = (Value){.real = -0.0};
        values[count++] = (Value){.real = 0.0};
    }
    if (list.op == PREDICATE_IN ? count == 0 : has_null)
        return builder_push_constant(builder, false, error);
    if (count == 0)
        return builder_push_op(builder, list, PREDICATE_NOT_NULL, NULL, error);
    list.values = values;
    list.value_count = count;
    return push_node(builder, (FilterNode){FILTER_PREDICATE, .predicate = list}, error);
}

icepin_status builder_push(FilterBuilder *builder, Predicate predicate, icepin_error *error) {
    PredicateOp op = predicate.op;
    if (predicate_is_list(&predicate) && predicate.value_count == 0)
        return builder_push_constant(builder, op == PREDICATE_NOT_IN, error);
    if (predicate_is_list(&predicate))
        return push_list(builder, predicate, error);
    if (predicate.value_count > 0) {
        Value *bound;
        TRY(ARENA_COPY(&builder->scratch, bound, predicate.values, 1, error));
        if (type_class(predicate.type) == CLASS_REAL && bound->real == 0)
            bound->real = op == PREDICATE_LESS || op == PREDICATE_GREATER_OR_EQUAL ? -0.0 : 0.0;
        predicate.values = bound;
    }
    return push_node(builder, (FilterNode){FILTER_PREDICATE, .predicate = predicate}, error);
}

icepin_status builder_push_op(FilterBuilder *builder, Predicate start, PredicateOp op,
                              const Value *value, icepin_error *error) {
    return builder_push(builder,
                        (Predicate){.op = op,
                                    .column = start.column,
                                    .type = start.type,
                                    .values = value,
                                    .value_count = value != NULL},
                        error);
}

static bool matches_list(const FilterNode *node, const Predicate *list) {
    return node->kind == FILTER_PREDICATE && node->predicate.op == list->op &&
           node->predicate.column == list->column;
}

/* Moves the later lists of the same op and column into that of the first node. */
static icepin_status absorb_lists(FilterBuilder *builder, FilterNode *nodes, size_t *count,
                                  icepin_error *error) {
    Predicate *list = &nodes[0].predicate;
    size_t total = 0, kept = 1;
    for (size_t i = 0; i < *count; i++)
        total += matches_list(&nodes[i], list) ? nodes[i].predicate.value_count : 0;
    if (total == list->value_count)
        return ICEPIN_OK;
    Value *values;
    TRY(ARENA_NEW(&builder->scratch, values, total, error));
    Value *end = mempcpy(values, list->values, list->value_count * sizeof *values);
    for (size_t i = 1; i < *count; i++) {
        const Predicate *other = &nodes[i].predicate;
        if (matches_list(&nodes[i], list))
            end = mempcpy(end, other->values, other->value_count * sizeof *values);
        else
            nodes[kept++] = nodes[i];
    }
    list->values = values;
    list->value_count = total;
    *count = kept;
    return ICEPIN_OK;
}

/* Lists the operands of a junction of `nodes`, without constants and with its own kind opened. */
static size_t flatten(const FilterNode *nodes, size_t count, FilterNodeKind kind, FilterNode *out) {
    size_t flat = 0;
    for (const FilterNode *node = nodes; node < nodes + count; node++) {
        if (node->kind == kind) {
            memcpy(out + flat, node->operands, node->operand_count * sizeof *out);
            flat += node->operand_count;
        } else if (node->kind != FILTER_TRUE && node->kind != FILTER_FALSE) {
            out[flat++] = *node;
        }
    }
    return flat;
}

icepin_status builder_join(FilterBuilder *builder, FilterNodeKind kind, size_t mark,
                           icepin_error *error) {
    size_t count = builder_mark(builder) - mark, room = count;
    bool is_and = kind == FILTER_AND;
    if (count <= 1)
        return count == 1 ? ICEPIN_OK : builder_push_constant(builder, is_and, error);
    const FilterNode *nodes = BUFFER_ITEMS(&builder->stack, FilterNode) + mark;
    builder->stack.size = mark * sizeof *nodes;
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].kind == (is_and ? FILTER_FALSE : FILTER_TRUE))
            return builder_push_constant(builder, !is_and, error);
        room += nodes[i].kind == kind ? nodes[i].operand_count : 0;
    }
    FilterNode *operands;
    TRY(ARENA_NEW(&builder->scratch, operands, room, error));
    count = flatten(nodes, count, kind, operands);
    for (size_t i = 0, left = count; i < count; i++, left--) {
        if (operands[i].kind == FILTER_PREDICATE &&
            operands[i].predicate.op == (is_and ? PREDICATE_NOT_IN : PREDICATE_IN))
            TRY(absorb_lists(builder, operands + i, &left, error));
        count = i + left;
    }
    if (count == 0)
        return builder_push_constant(builder, is_and, error);
    FilterNode joined = {.kind = kind, .operands = operands, .operand_count = count};
    return push_node(builder, count == 1 ? operands[0] : joined, error);
}

/* Returns how many distinct values there are, which then come first. */
static size_t sort_distinct(Type type, Value *values, size_t count) {
    size_t sorted = 1;
    while (sorted < count && value_compare(type, values[sorted - 1], values[sorted]) <= 0)
        sorted++;
    if (sorted < count)
        values_sort(type, values, count);
    size_t distinct = 1;
    for (size_t i = 1; i < count; i++)
        if (value_compare(type, values[distinct - 1], values[i]) != 0)
            values[distinct++] = values[i];
    return distinct;
}

static icepin_status keep_values(Predicate *predicate, Arena *arena, icepin_error *error) {
    if (predicate->value_count == 0)
        return ICEPIN_OK;
    Value *values;
    TRY(ARENA_COPY(arena, values, predicate->values, predicate->value_count, error));
    predicate->values = values;
    predicate->value_count = sort_distinct(predicate->type, values, predicate->value_count);
    for (size_t i = 0; i < predicate->value_count; i++)
        TRY(value_keep(predicate->type, &values[i], arena, error));
    predicate->set = NULL;
    if (predicate->value_count < VALUE_SET_FEWEST)
        return ICEPIN_OK;
    return value_set_make(predicate->type, values, predicate->value_count, arena, &predicate->set,
                          error);
}

/* The columns that are still used, in the order in which the tree has them. */
typedef struct UsedColumns {
    FilterColumn *items;
    size_t count;
} UsedColumns;

/* Moves all that `node` points to into the filter's arena. */
static icepin_status keep_node(FilterBuilder *builder, FilterNode *node, size_t depth,
                               UsedColumns *used, icepin_error *error) {
    if (node->kind == FILTER_PREDICATE) {
        Predicate *predicate = &node->predicate;
        const FilterColumn *column =
            &BUFFER_ITEMS(&builder->columns, FilterColumn)[predicate->column];
        predicate->column = filter_columns_find(used->items, used->count, column);
        if (predicate->column == used->count)
            used->items[used->count++] = *column;
        return keep_values(predicate, builder->arena, error);
    }
    TRY(builder_check_depth(builder, depth + 1, error));
    FilterNode *operands;
    TRY(ARENA_COPY(builder->arena, operands, node->operands, node->operand_count, error));
    node->operands = operands;
    for (size_t i = 0; i < node->operand_count; i++)
        TRY(keep_node(builder, &operands[i], depth + 1, used, error));
    return ICEPIN_OK;
}

icepin_status builder_finish(FilterBuilder *builder, Filter *out, icepin_error *error) {
    TRY(builder_join(builder, FILTER_AND, 0, error));
    FilterNode root = *BUFFER_ITEMS(&builder->stack, FilterNode);
    UsedColumns used = {0};
    TRY(ARENA_NEW(builder->arena, used.items, BUFFER_COUNT(&builder->columns, FilterColumn),
                  error));
    TRY(keep_node(builder, &root, 0, &used, error));
    *out = (Filter){root, builder->schema, used.items, used.count};
    return ICEPIN_OK;
}
