/* Judging a set of rows by a filter without reading them. */
#ifndef ICEPIN_EXPR_VERDICT_H
#define ICEPIN_EXPR_VERDICT_H

#include "column/stats.h"
#include "expr/filter.h"

/* How many of the rows pass. NONE and ALL are certain; SOME means that they must be read. */
typedef enum Verdict { VERDICT_NONE, VERDICT_SOME, VERDICT_ALL } Verdict;

/* `stats` has an entry for each of the filter's columns. Bounds that are NaN or out of order are
 * passed over, and so is the NaN count of a type that has no NaN. */
Verdict filter_judge(const Filter *filter, const ColumnStats *stats);

/* By the statistics of the predicate's own column. */
Verdict predicate_judge(const Predicate *predicate, const ColumnStats *stats);

/* The statistics of rows that all hold `value`, such as those of a partition. It may be null. */
ColumnStats stats_of_constant(Type type, Value value);

typedef icepin_status (*PredicateJudge)(void *state, const Predicate *predicate, Verdict *out,
                                        icepin_error *error);

/* Combines what `judge` says of each predicate, and asks no more once the answer is settled. */
MUST_CHECK icepin_status filter_judge_with(const Filter *filter, PredicateJudge judge, void *state,
                                           Verdict *out, icepin_error *error);

#endif
