/* The bundles of a vector index. The key is the number of a list, and the content is a record for
 * each row of the stretch that is nearest to that list's centroid:
 *
 *   place   2 bytes          the row's position, less the start of the stretch
 *   step    a float
 *   code    the width        of the row's point, less the centroid: see kernels.h
 *
 * Rows of another length than the model's are in LIST_OF_OTHER_LENGTHS. Its width is 0, and a
 * record has the row's length in place of a step. So a query of that length knows to read the
 * table. */
#ifndef ICEPIN_INDEX_VECTORS_RECORDS_H
#define ICEPIN_INDEX_VECTORS_RECORDS_H

#include "index/vectors/model.h"

enum { RECORD_STEP = 2, RECORD_CODE = 6, LIST_KEY_BYTES = 2, LIST_OF_OTHER_LENGTHS = 0xFFFF };

/* Keys have the higher byte first, so that they sort as their numbers do. */
static inline Slice list_key(size_t list, uint8_t bytes[LIST_KEY_BYTES]) {
    bytes[0] = (uint8_t)(list >> 8);
    bytes[1] = (uint8_t)list;
    return (Slice){bytes, LIST_KEY_BYTES};
}

/* A content starts with the width in 2 bytes, so that it can be cut up without the model. */
typedef struct Records {
    const uint8_t *first;
    size_t count;
    size_t size; /* Of each. */
} Records;

enum { RECORDS_HEAD = 2 };

static inline MUST_CHECK icepin_status records_open(Slice content, Records *out,
                                                    icepin_error *error) {
    size_t size = content.size > RECORDS_HEAD ? RECORD_CODE + (size_t)load_u16(content.data) : 0;
    if (size == 0 || (content.size - RECORDS_HEAD) % size != 0)
        return FAIL(error, ICEPIN_CORRUPT, "the codes of a list are damaged");
    *out = (Records){content.data + RECORDS_HEAD, (content.size - RECORDS_HEAD) / size, size};
    return ICEPIN_OK;
}

static inline const uint8_t *records_at(Records records, size_t number) {
    return records.first + number * records.size;
}

/* The hooks of bundle.h that make them. `add` refuses a row with a fault. The model is NULL if no
 * row has a sound embedding. */
MUST_CHECK icepin_status record_bundler_open(Metric metric, const Model *model, size_t memory,
                                             const Allocator *allocator, void **out,
                                             icepin_error *error);
MUST_CHECK icepin_status record_bundler_add(void *state, const Vector *lists,
                                            const uint64_t *positions, size_t *row,
                                            icepin_error *error);
MUST_CHECK icepin_status record_bundler_flush(void *state, BundleSink sink, icepin_error *error);
void record_bundler_close(void *state);

#endif
