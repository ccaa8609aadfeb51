/* Binding one condition on one column, from filter text or from a caller's tree. */
#ifndef ICEPIN_EXPR_CONDITION_H
#define ICEPIN_EXPR_CONDITION_H

#include "expr/builder.h"

typedef struct Condition {
    icepin_filter_op op; /* Not AND, OR or NOT. */
    bool negated;
    Column column;
    const icepin_value *values; /* As many as `op` takes. */
    size_t value_count;
    bool is_on_elements; /* An equality holds for a list if it does for any element. */
    Slice escape;        /* Of LIKE, as for like_compile. A second value stands for it. */
    /* Gets where in the text of a malformed query the fault is. If it is NULL, the message shows
     * that. */
    size_t *fault_offset;
} Condition;

/* Pushes one node. After a failure, `*faulty_part` is 0 if the column is at fault, and otherwise
 * the number of the value, from 1. */
MUST_CHECK icepin_status condition_bind(FilterBuilder *builder, const Condition *condition,
                                        size_t *faulty_part, icepin_error *error);

#endif
