/* Rows are of three sorts: nulls, NaNs, and the ordinary values that bounds describe. Each sort
 * that may be present gets a verdict, and the whole is certain only if they agree. */
#include "expr/verdict.h"

#include <assert.h>

#include "column/recorded_bounds.h"
#include "words/match.h"

static Verdict verdict_of(bool passes) {
    return passes ? VERDICT_ALL : VERDICT_NONE;
}

static Verdict verdict_opposite(Verdict verdict) {
    return (Verdict)(VERDICT_ALL - verdict);
}

static Verdict match_list(const Predicate *list, const Bounds *bounds) {
    size_t first = 0;
    BISECT(first, bounds->lower.is_null ? 0 : list->value_count, middle,
           bound_compare(list->type, list->values[middle], bounds->lower) < 0);
    if (first == list->value_count ||
        (!bounds->upper.is_null &&
         bounds_compare_upper(list->type, bounds, list->values[first]) < 0))
        return VERDICT_NONE;
    return bounds->is_single_value ? VERDICT_ALL : VERDICT_SOME;
}

/* A bound that is not known lies beyond all values. */
static Verdict match_ordering(const Predicate *ordering, const Bounds *bounds) {
    Value value = *ordering->values;
    bool lower_passes = ordering_holds(
             ordering,
             bounds->lower.is_null ? -1 : bound_compare(ordering->type, bounds->lower, value)),
         upper_passes = ordering_holds(
             ordering,
             bounds->upper.is_null ? 1 : bounds_compare_upper(ordering->type, bounds, value));
    return lower_passes == upper_passes ? verdict_of(lower_passes) : VERDICT_SOME;
}

/* Orders a bound against all the strings that start with `prefix`, and is 0 if it is one. */
static int compare_to_prefix(Slice bound, Slice prefix) {
    return slice_compare((Slice){bound.data, MIN(bound.size, prefix.size)}, prefix);
}

static Verdict match_like(const Like *like, const Bounds *bounds) {
    if (bounds->is_single_value)
        return verdict_of(like_matches(like, bounds->lower.bytes));
    int lower = bounds->lower.is_null ? -1 : compare_to_prefix(bounds->lower.bytes, like->prefix);
    int upper = bounds->upper.is_null ? 1 : compare_to_prefix(bounds->upper.bytes, like->prefix);
    if (upper < 0 && bounds->upper_is_prefix &&
        slice_starts_with(like->prefix, bounds->upper.bytes))
        upper = 1;
    if (lower > 0 || upper < 0)
        return VERDICT_NONE;
    return lower == 0 && upper == 0 && like_is_prefix(like) ? VERDICT_ALL : VERDICT_SOME;
}

/* Bounds tell nothing of words, unless they leave one value, as those of a partition do. */
static Verdict match_words(const WordQuery *query, const Bounds *bounds) {
    if (!bounds->is_single_value)
        return VERDICT_SOME;
    SCOPED(splitter_free) WordSplitter splitter = splitter_make(query->allocator);
    bool passes;
    return word_query_matches(query, bounds->lower.bytes, &splitter, &passes, NULL) == ICEPIN_OK
               ? verdict_of(passes)
               : VERDICT_SOME;
}

static Verdict match_within(const Predicate *predicate, const Bounds *bounds) {
    return predicate->like                ? match_like(predicate->like, bounds)
           : predicate->words             ? match_words(predicate->words, bounds)
           : predicate_is_list(predicate) ? match_list(predicate, bounds)
                                          : match_ordering(predicate, bounds);
}

static Verdict match_ordinary(const Predicate *predicate, const ColumnStats *stats) {
    Verdict verdict = VERDICT_NONE;
    if (predicate->value_count > 0 || predicate->like || predicate->words) {
        BoundReadings readings = stats_read_bounds(predicate->type, stats);
        verdict = match_within(predicate, &readings.items[0]);
        if (readings.count > 1 && match_within(predicate, &readings.items[1]) != verdict)
            verdict = VERDICT_SOME;
    }
    return predicate_is_negative(predicate) ? verdict_opposite(verdict) : verdict;
}

Verdict predicate_match_stats(const Predicate *predicate, const ColumnStats *stats) {
    int64_t total = stats->value_count, nulls = stats->null_count;
    int64_t nans = type_class(predicate->type) == CLASS_REAL ? stats->nan_count : 0;
    if (total == 0)
        return VERDICT_NONE;
    PredicateOp op = predicate->op;
    unsigned verdicts = 0; /* A bit for each that some sort of row gets. */
    bool counted = total > 0;
    if (nulls != 0 && !(counted && nans == total))
        verdicts |= 1U << verdict_of(op == PREDICATE_IS_NULL);
    if (nans != 0 && !(counted && nulls == total))
        verdicts |= 1U << verdict_of(op == PREDICATE_IS_NAN || op == PREDICATE_NOT_NULL ||
                                     op == PREDICATE_NOT_IN);
    if (!counted || total - MAX(nulls, 0) != MAX(nans, 0))
        verdicts |= 1U << match_ordinary(predicate, stats);
    return verdicts == 1U << VERDICT_NONE  ? VERDICT_NONE
           : verdicts == 1U << VERDICT_ALL ? VERDICT_ALL
                                           : VERDICT_SOME;
}

ColumnStats stats_of_constant(Type type, Value value) {
    bool nan = value_is_nan(type, value);
    Value bound = nan ? NULL_VALUE : value;
    return (ColumnStats){bound, bound, 1, value.is_null, nan};
}

static icepin_status match_node(const FilterNode *node, PredicateMatcher match, void *state,
                                Verdict *out, icepin_error *error) {
    if (node->kind == FILTER_PREDICATE)
        return match(state, &node->predicate, out, error);
    bool needs_all = node->kind == FILTER_AND || node->kind == FILTER_TRUE;
    Verdict settled = verdict_of(!needs_all), operand;
    *out = verdict_of(needs_all);
    for (size_t i = 0; i < node->operand_count && *out != settled; i++) {
        TRY(match_node(&node->operands[i], match, state, &operand, error));
        *out = needs_all ? MIN(*out, operand) : MAX(*out, operand);
    }
    return ICEPIN_OK;
}

icepin_status filter_match_with(const Filter *filter, PredicateMatcher match, void *state,
                                Verdict *out, icepin_error *error) {
    return match_node(&filter->root, match, state, out, error);
}

Verdict filter_match_predicate(const Filter *filter, const Predicate *predicate,
                               const ColumnStats *stats) {
    bool is_false = stats->is_foreign && filter->columns[predicate->column].has_false_stats;
    return predicate_match_stats(predicate, is_false ? &UNKNOWN_STATS : stats);
}

typedef struct FilterStats {
    const Filter *filter;
    StatsOfColumn stats_of;
    const void *source;
} FilterStats;

static icepin_status match_by_stats(void *state, const Predicate *predicate, Verdict *out,
                                    icepin_error *error) {
    (void)error;
    const FilterStats *known = state;
    ColumnStats stats = known->stats_of(known->source, known->filter, predicate->column);
    *out = filter_match_predicate(known->filter, predicate, &stats);
    return ICEPIN_OK;
}

Verdict filter_match_source(const Filter *filter, StatsOfColumn stats_of, const void *source) {
    Verdict verdict = VERDICT_SOME;
    icepin_status status = filter_match_with(
        filter, match_by_stats, &(FilterStats){filter, stats_of, source}, &verdict, NULL);
    assert(status == ICEPIN_OK);
    return verdict;
}

static ColumnStats stats_in_array(const void *stats, const Filter *filter, size_t column) {
    (void)filter;
    return ((const ColumnStats *)stats)[column];
}

Verdict filter_match_stats(const Filter *filter, const ColumnStats *stats) {
    return filter_match_source(filter, stats_in_array, stats);
}
