/* A shape says which fields one row of a partial change gives. It has a byte for each field of the
 * table, depth first. It reaches into structs, while a list or a map is given whole or not at all.
 */
#ifndef ICEPIN_WRITE_SHAPE_H
#define ICEPIN_WRITE_SHAPE_H

#include "column/field.h"

enum {
    SHAPE_GIVEN,
    SHAPE_LEFT_OUT,
    SHAPE_WITHHELD /* Left out, though the row says that it has a value. */
};

static inline bool shape_has_parts(const Field *field) {
    return field->type.kind == TYPE_STRUCT && field->type.alias == ALIAS_NONE;
}

/* The bytes of a field and of those inside it. */
static inline size_t shape_size(const Field *field) {
    size_t size = 1;
    for (size_t i = 0; shape_has_parts(field) && i < field->child_count; i++)
        size += shape_size(&field->children[i]);
    return size;
}

static inline bool shape_is_whole(Slice shape) {
    for (size_t i = 0; i < shape.size; i++)
        if (shape.data[i] != SHAPE_GIVEN)
            return false;
    return true;
}

#endif
