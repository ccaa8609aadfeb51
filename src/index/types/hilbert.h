/* Places entries on a Hilbert curve, so that those of one page lie close together in every key
 * column. A coordinate is the rank of a value among its column's quantiles, which spreads skewed
 * columns, and those of any type, evenly along their axes. */
#ifndef ICEPIN_INDEX_TYPES_HILBERT_H
#define ICEPIN_INDEX_TYPES_HILBERT_H

#include "index/shape.h"
#include "scan/split.h"

typedef struct Curve Curve;

/* Finds the quantiles from a sample of the splits' rows, and gives them to `part` as properties. */
MUST_CHECK icepin_status hilbert_survey(const ScanSpec *spec, Columns keys, Splits splits,
                                        size_t workers, Arena *arena, IndexPart *part,
                                        icepin_error *error);

/* Gives `to` the quantiles of `from`, and tells whether that has them. */
MUST_CHECK icepin_status hilbert_inherit(const IndexPart *from, Columns keys, Arena *arena,
                                         IndexPart *to, bool *found, icepin_error *error);

MUST_CHECK icepin_status curve_read(const IndexPart *part, Columns keys, Arena *arena,
                                    const Curve **out, icepin_error *error);

/* Sets the transform value at the start of a normalized key. */
void curve_place(const Curve *curve, uint8_t *key, size_t size);

#endif
