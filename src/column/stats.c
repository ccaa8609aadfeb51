#include "column/stats.h"

static int64_t add_counts(int64_t a, int64_t b) {
    int64_t sum;
    return a == COUNT_UNKNOWN || b == COUNT_UNKNOWN || __builtin_add_overflow(a, b, &sum)
               ? COUNT_UNKNOWN
               : sum;
}

/* Whether it is certain that there is nothing for bounds to bound. */
static bool needs_no_bounds(const ColumnStats *stats) {
    return stats->value_count == 0 ||
           (stats->value_count != COUNT_UNKNOWN &&
            stats->value_count == add_counts(stats->null_count, MAX(stats->nan_count, 0)));
}

void stats_unite(Type type, ColumnStats *all, ColumnStats more) {
    if (more.value_count == 0)
        return;
    if (needs_no_bounds(all)) {
        all->lower = more.lower;
        all->upper = more.upper;
    } else if (!needs_no_bounds(&more)) {
        /* A bound that is missing is null, which comes first. */
        if (value_compare(type, more.lower, all->lower) < 0)
            all->lower = more.lower;
        if (!all->upper.is_null &&
            (more.upper.is_null || value_compare(type, more.upper, all->upper) > 0))
            all->upper = more.upper;
    }
    all->is_foreign = all->is_foreign || more.is_foreign;
    all->value_count = add_counts(all->value_count, more.value_count);
    all->null_count = add_counts(all->null_count, more.null_count);
    all->nan_count = add_counts(all->nan_count, more.nan_count);
}

ColumnStats stats_repeated(ColumnStats one, int64_t count) {
    one.value_count = count;
    one.null_count = one.null_count > 0 ? count : 0;
    one.nan_count = one.nan_count > 0 ? count : 0;
    return one;
}
