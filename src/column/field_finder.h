/* Finds many children of one struct, in time that does not grow with the square of its width.
 *
 * A finder looks at each child in turn until that has cost as much as sorting them would, and then
 * sorts them. If there is no memory for that it goes on as before, so it never fails. */
#ifndef ICEPIN_COLUMN_FIELD_FINDER_H
#define ICEPIN_COLUMN_FIELD_FINDER_H

#include "column/field.h"

/* Starts as {parent, arena}, and serves one thread. */
typedef struct FieldFinder {
    const Field *parent;
    Arena *arena;
    size_t start; /* A place among the children, which the caller may set. */
    size_t searches;
    const Field **by_name;
    const Field **by_id;
} FieldFinder;

/* These give the first child from `start` on that fits, or else the first of all, or NULL. */
const Field *field_finder_name(FieldFinder *finder, const char *name);
const Field *field_finder_id(FieldFinder *finder, int32_t id);

/* The child that has this name in any letter case, or NULL unless there is just one. */
const Field *field_finder_any_case(FieldFinder *finder, const char *name);

/* The child that `name` stands for, or NULL: that of this name, or else the only one in another
 * letter case, unless the struct that `name` is from, `own`, has that one too. */
const Field *field_finder_match(FieldFinder *finder, FieldFinder *own, const char *name);

#endif
