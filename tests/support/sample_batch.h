/* A small batch with a column of each layout, for the tests of Arrow and of the output formats. */
#ifndef ICEPIN_TESTS_SUPPORT_SAMPLE_BATCH_H
#define ICEPIN_TESTS_SUPPORT_SAMPLE_BATCH_H

#include "column/vector.h"

enum { SAMPLE_ID, SAMPLE_NAME, SAMPLE_FLAG, SAMPLE_POINT, SAMPLE_TAGS };

/* id: long, required; name: string; flag: boolean; point: struct of x: int, required; tags: list of
 * int. The field IDs count from 1. */
extern const Field sample_schema;

/* Appends the rows from `first` on. Row n has the id n, a flag that is true if 3 divides n, and the
 * tags 0 up to n % 3. Where n % 4 is 1 its name and point are null, and otherwise "row n" and -n.
 */
MUST_CHECK icepin_status sample_append(Vector *batch, size_t first, size_t count,
                                       icepin_error *error);

#endif
