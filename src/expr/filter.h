/* src/expr holds filters, and Iceberg's transforms.
 *
 * A Filter is bound to a schema, lives in an arena and never changes, so threads may share it. It
 * is a tree of AND and OR over predicates, and tells only whether a row passes. NOT is gone: it has
 * been pushed into the predicates under SQL's three-valued logic, so that NOT (x < 5) on a double
 * is x >= 5 OR x IS NAN. No tree is deeper than FILTER_DEPTH_CEILING, so walks may recurse freely.
 *
 * evaluate.h runs a filter on rows, verdict.h on statistics, and project.h turns it into one on
 * partitions. */
#ifndef ICEPIN_EXPR_FILTER_H
#define ICEPIN_EXPR_FILTER_H

#include "column/column.h"
#include "expr/like.h"
#include "expr/transform.h"
#include "icepin/filter.h"
#include "words/query.h"

/* A null passes only IS_NULL. A NaN passes only IS_NAN, NOT_NULL and NOT_IN. On a column that is
 * a list, IN asks whether any element is among the values, and NOT_IN whether none is. */
typedef enum PredicateOp {
    PREDICATE_IN, /* Equality is an IN of one value. */
    PREDICATE_NOT_IN,
    PREDICATE_LESS,
    PREDICATE_LESS_OR_EQUAL,
    PREDICATE_GREATER,
    PREDICATE_GREATER_OR_EQUAL,
    PREDICATE_LIKE,
    PREDICATE_NOT_LIKE,
    PREDICATE_MATCH,
    PREDICATE_NOT_MATCH,
    PREDICATE_IS_NULL,
    PREDICATE_NOT_NULL,
    PREDICATE_IS_NAN,
    PREDICATE_NOT_NAN
} PredicateOp;

typedef struct Predicate {
    PredicateOp op;
    size_t column; /* Among the filter's columns. */
    Type type;     /* Of the values: that of the column, or of its elements. */
    /* One for an ordering. For IN and NOT_IN at least one, distinct, in value_compare's order.
     * None is null or NaN.
     *
     * Whoever tells -0.0 from 0.0, as an index or a bloom filter does, still gets the right rows: a
     * list with a zero holds both, and an ordering holds the zero that keeps the two together. */
    const Value *values;
    size_t value_count;
    const Like *like;           /* Of LIKE and NOT_LIKE. It has a wildcard. */
    const WordQuery *words;     /* Of MATCH and NOT_MATCH. */
    const struct ValueSet *set; /* The evaluator's form of a long list. */
} Predicate;

static inline bool predicate_is_list(const Predicate *predicate) {
    return predicate->op == PREDICATE_IN || predicate->op == PREDICATE_NOT_IN;
}

/* Whether its name has a NOT. */
static inline bool predicate_is_negative(const Predicate *predicate) {
    return predicate->op == PREDICATE_NOT_IN || predicate->op == PREDICATE_NOT_LIKE ||
           predicate->op == PREDICATE_NOT_MATCH || predicate->op == PREDICATE_NOT_NULL ||
           predicate->op == PREDICATE_NOT_NAN;
}

static inline bool predicate_is_below(const Predicate *ordering) {
    return ordering->op == PREDICATE_LESS || ordering->op == PREDICATE_LESS_OR_EQUAL;
}

static inline bool predicate_is_strict(const Predicate *ordering) {
    return ordering->op == PREDICATE_LESS || ordering->op == PREDICATE_GREATER;
}

/* Whether a value passes, given the sign of its comparison with the ordering's own. */
static inline bool ordering_holds(const Predicate *ordering, int order) {
    return order == 0 ? !predicate_is_strict(ordering)
                      : (order < 0) == predicate_is_below(ordering);
}

/* A constant is only ever the root. */
typedef enum FilterNodeKind {
    FILTER_TRUE,
    FILTER_FALSE,
    FILTER_AND,
    FILTER_OR,
    FILTER_PREDICATE
} FilterNodeKind;

typedef struct FilterNode {
    FilterNodeKind kind;
    /* Of AND and OR: at least two, and none of the same kind. An OR has at most one IN for each
     * column, and an AND at most one NOT_IN. */
    const struct FilterNode *operands;
    size_t operand_count;
    Predicate predicate;
} FilterNode;

/* FALSE is an OR of nothing, and TRUE an AND of nothing. */
static inline bool filter_node_needs_one(const FilterNode *node) {
    return node->kind == FILTER_OR || node->kind == FILTER_FALSE;
}

typedef struct FilterColumn {
    Field field; /* As a Column has it. */
    FieldPath path;
    bool has_false_stats; /* What other writers recorded of it rules nothing out. */
    /* Unless its transform is unknown, the column is not stored but stands for that transform of
     * another. Only partitions then tell of it. */
    PartitionSource computed;
} FilterColumn;

/* A zeroed filter passes every row. */
typedef struct Filter {
    FilterNode root;
    const Field *schema;         /* It must last as long as the filter. */
    const FilterColumn *columns; /* Those that the predicates use, each once. */
    size_t column_count;
} Filter;

static inline Column filter_column(const Filter *filter, size_t number) {
    return (Column){filter->columns[number].field, filter->schema, filter->columns[number].path};
}

/* Where `column` stands among the others, or their count if it does not. */
size_t filter_columns_find(const FilterColumn *columns, size_t count, const FilterColumn *column);

/* Binds the AND of `text` and `tree`, either or both of which may be NULL. Neither is needed
 * afterwards. An error in the text shows its place. */
MUST_CHECK icepin_status filter_bind(const Field *schema, const char *text,
                                     const icepin_filter *tree, const Limits *limits, Arena *arena,
                                     Filter *out, icepin_error *error);

typedef struct ColumnKeys {
    const Column *column; /* A primitive one, or a list of such. */
    const Value *values;  /* Of its keys' type, in any order. Nulls and NaNs match nothing. */
    size_t count;
} ColumnKeys;

/* Passes the rows in which every one of the columns holds one of its keys, which are copied. */
MUST_CHECK icepin_status filter_of_keys(const Field *schema, const ColumnKeys *columns,
                                        size_t column_count, Arena *arena, Filter *out,
                                        icepin_error *error);

/* Puts text that filter_bind turns into the same filter. A string that is not printable UTF-8 is
 * written as X'hex'. */
void filter_format(const Filter *filter, Buffer *out);

#endif
