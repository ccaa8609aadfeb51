/* The default: each row has one entry, and entries ascend by their keys. */
#include "index/types/list.h"

static icepin_status define(IndexShape *shape, const char *transform, Arena *arena,
                            icepin_error *error) {
    (void)arena;
    (void)error;
    shape->transform = strcasecmp(transform, DEFAULT_TRANSFORM) == 0 ? DEFAULT_TRANSFORM : NULL;
    return ICEPIN_OK;
}

static unsigned cost(const IndexShape *shape, size_t place, const Predicate *predicate) {
    (void)shape;
    return place == 0 && predicate_has_ranges(predicate);
}

const IndexType identity_index_type = {.name = INDEX_TYPE_SCALAR,
                                       .usage = DEFAULT_TRANSFORM,
                                       .usual_transform = DEFAULT_TRANSFORM,
                                       .can_probe = true,
                                       .define = define,
                                       .cost = cost};
