#include "plan/fit.h"

#include "column/computed.h"
#include "plan/entry_filter.h"

static bool serves(const IndexShape *shape, const Filter *filter, const Predicate *predicate) {
    Column column = filter_column(filter, predicate->column);
    if (shape->bundle)
        return shape->type->bundles->serves &&
               shape->type->bundles->serves(shape, &column, predicate);
    for (size_t i = 0; i < shape->keys.count; i++)
        if (predicate_tells_of_key(predicate, &column, shape, i) &&
            shape->type->cost(shape, i, predicate) > 0)
            return true;
    return false;
}

bool index_fits(const IndexView *view, const Filter *filter, const FilterNode *node) {
    if (!view->table || node->kind == FILTER_PREDICATE)
        return view->table && serves(&view->shape, filter, &node->predicate);
    size_t fitting = 0;
    for (size_t i = 0; i < node->operand_count; i++)
        fitting += index_fits(view, filter, &node->operands[i]);
    return fitting > 0 && (node->kind == FILTER_AND || fitting == node->operand_count);
}

static bool is_given_by(const Column *key, Columns keys) {
    for (size_t i = 0; i < keys.count; i++)
        if (column_is_same(key, &keys.items[i]) || column_is_lower_of(key, &keys.items[i]))
            return true;
    return false;
}

size_t index_count_matched(const IndexView *view, Columns keys) {
    size_t count = 0;
    for (size_t i = 0; view->table && i < view->shape.keys.count; i++)
        count += is_given_by(&view->shape.row_keys.items[i], keys) &&
                 ((i > 0 && count == i) || index_cost_of(view, i, PREDICATE_IN) > 0);
    return count;
}

/* A probe that left out a list would find a row once for each of its elements. */
bool index_can_probe(const IndexView *view, Columns keys) {
    Columns own = view->shape.row_keys;
    size_t list = columns_find_list(own);
    bool can = view->shape.type->can_probe && keys.count <= own.count &&
               (list < keys.count || list == own.count);
    for (size_t i = 0; can && i < keys.count; i++)
        can = columns_find(keys, &own.items[i]) < keys.count;
    return can;
}
