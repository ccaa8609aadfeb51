/* src/index/types holds the kinds of index. No code outside it asks which kind an index is: it gets
 * a shape here, and calls the hooks of the shape's type. */
#ifndef ICEPIN_INDEX_TYPES_REGISTRY_H
#define ICEPIN_INDEX_TYPES_REGISTRY_H

#include "index/type.h"
#include "index/types/names.h"

/* Refuses a definition that makes no sense, or that this version cannot read. For a new index,
 * `type` or `transform` may be NULL for the default. */
MUST_CHECK icepin_status index_shape_make(const char *type, const char *transform, Columns keys,
                                          Columns included, Arena *arena, IndexShape *out,
                                          icepin_error *error);

#endif
