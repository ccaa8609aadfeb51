/* A parcel is a label and its content, under a checksum that only its own job gives. Receipts are
 * parcels too. */
#ifndef ICEPIN_INDEXING_JOB_PARCEL_H
#define ICEPIN_INDEXING_JOB_PARCEL_H

#include "column/vector.h"
#include "icepin/arrow.h"
#include "index/file_writer.h"

typedef enum ParcelKind {
    /* A block of a spilled run. An attempt at a share sends at least one to each range. */
    PARCEL_ENTRIES,
    /* What a share has learnt of one data file. Its range passes it on as a receipt. */
    PARCEL_FILE,
    /* The receipt for a range. */
    PARCEL_LEAVES
} ParcelKind;

typedef struct Label {
    uint32_t kind;
    uint32_t range;
    /* The rest is for entries. Attempts give the same entries, but not in the same blocks. */
    uint64_t attempt;
    uint32_t share;
    uint32_t number;
    uint32_t is_last;
    uint32_t entry_count;
} Label;

/* Of rows that hold parcels. */
extern const Field parcel_schema;

/* Appends one to such rows. */
MUST_CHECK icepin_status parcel_send(const IndexFolder *job, Label label, const Buffer *content,
                                     Vector *rows, icepin_error *error);

/* The content is on loan for the call. */
typedef icepin_status (*ParcelVisitor)(void *state, Label label, Slice content,
                                       icepin_error *error);

MUST_CHECK icepin_status parcels_receive(const IndexFolder *job, struct ArrowArrayStream *stream,
                                         ParcelVisitor visit, void *state, icepin_error *error);

#endif
