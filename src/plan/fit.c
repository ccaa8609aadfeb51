#include "plan/fit.h"

static bool serves(const IndexShape *shape, const Filter *filter, const Predicate *predicate) {
    for (size_t i = 0; i < shape->keys.count; i++)
        if (shape->keys.items[i].field.id == filter->columns[predicate->column].field.id)
            return shape->type->cost(shape, i, predicate) > 0;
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

size_t index_count_matched(const IndexView *view, Columns keys) {
    size_t count = 0;
    for (size_t i = 0; view->table && i < view->shape.keys.count; i++)
        count += columns_find(keys, &view->shape.keys.items[i]) < keys.count &&
                 ((i > 0 && count == i) || index_cost_of(view, i, PREDICATE_IN) > 0);
    return count;
}
