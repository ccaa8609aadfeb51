/* Tells from statistics whether a set of rows can match a filter, without reading them. */
#ifndef ICEPIN_EXPR_VERDICT_H
#define ICEPIN_EXPR_VERDICT_H

#include "column/stats.h"
#include "expr/filter.h"

/* How many of the rows pass. NONE and ALL are certain; SOME means that they must be read. */
typedef enum Verdict { VERDICT_NONE, VERDICT_SOME, VERDICT_ALL } Verdict;

/* `stats` has an entry for each of the filter's columns. Bounds are read as
 * column/recorded_bounds.h says. The NaN count of a type that has no NaN is passed over. */
Verdict filter_match_stats(const Filter *filter, const ColumnStats *stats);

/* The same, with statistics that are fetched only when a predicate needs them. */
typedef ColumnStats (*StatsOfColumn)(const void *source, const Filter *filter, size_t column);
Verdict filter_match_source(const Filter *filter, StatsOfColumn stats_of, const void *source);

/* By the statistics of the predicate's own column. */
Verdict predicate_match_stats(const Predicate *predicate, const ColumnStats *stats);

/* The same for a predicate of the filter, which knows whose statistics are false. */
Verdict filter_match_predicate(const Filter *filter, const Predicate *predicate,
                               const ColumnStats *stats);

/* The statistics of rows that all hold `value`, such as those of a partition. It may be null. */
ColumnStats stats_of_constant(Type type, Value value);

typedef icepin_status (*PredicateMatcher)(void *state, const Predicate *predicate, Verdict *out,
                                          icepin_error *error);

/* Combines what `match` says of each predicate, and asks no more once the answer is settled. */
MUST_CHECK icepin_status filter_match_with(const Filter *filter, PredicateMatcher match,
                                           void *state, Verdict *out, icepin_error *error);

#endif
