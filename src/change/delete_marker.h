/* The value by which a row of a feed asks that its key be deleted. */
#ifndef ICEPIN_CHANGE_DELETE_MARKER_H
#define ICEPIN_CHANGE_DELETE_MARKER_H

#include <locale.h>

#include "column/field.h"
#include "column/value.h"

/* A zeroed one may be freed. */
typedef struct DeleteMarker {
    const Field *field;
    Value value;
    locale_t letters; /* For a value beyond ASCII, if the system has it. */
} DeleteMarker;

/* `text` may be NULL for a boolean column. */
MUST_CHECK icepin_status delete_marker_init(DeleteMarker *marker, const Field *field,
                                            const char *text, Arena *arena, icepin_error *error);

/* Refuses a value that is the marker's but for its letter case, spaces or quotes around it, or its
 * spelling of true. Such a row is most likely a delete, whose nulls must not be stored. `row` is
 * from 0. */
MUST_CHECK icepin_status delete_marker_test(const DeleteMarker *marker, Value value, uint64_t row,
                                            bool *is_delete, icepin_error *error);

void delete_marker_free(DeleteMarker *marker);

#endif
