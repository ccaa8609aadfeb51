/* The hooks by which the VECTOR type learns its model, and tells when that no longer fits. */
#ifndef ICEPIN_INDEX_TYPES_VECTOR_H
#define ICEPIN_INDEX_TYPES_VECTOR_H

#include "index/type.h"

MUST_CHECK icepin_status vector_train(const IndexShape *shape, const Training *training,
                                      Arena *arena, IndexPart *part, icepin_error *error);

MUST_CHECK icepin_status vector_has_drifted(const IndexShape *shape, const Drift *drift, bool *out,
                                            icepin_error *error);

#endif
