/* A message is a label and its content, under a checksum that only its own job gives. Receipts are
 * messages too. */
#ifndef ICEPIN_INDEXING_JOB_MESSAGE_H
#define ICEPIN_INDEXING_JOB_MESSAGE_H

#include "column/vector.h"
#include "icepin/arrow.h"
#include "index/file_writer.h"

typedef enum MessageKind {
    /* A block of a spilled run. An attempt at a share sends at least one to each range. */
    MESSAGE_ENTRIES,
    /* What a share has learnt of one data file. Its range passes it on as a receipt. */
    MESSAGE_FILE,
    /* The receipt for a range. */
    MESSAGE_LEAVES
} MessageKind;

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

/* Of rows that hold messages. */
extern const Field message_schema;

/* Appends one to such rows. */
MUST_CHECK icepin_status message_send(const IndexFolder *job, Label label, const Buffer *content,
                                      Vector *rows, icepin_error *error);

/* The content is on loan for the call. */
typedef icepin_status (*MessageVisitor)(void *state, Label label, Slice content,
                                        icepin_error *error);

MUST_CHECK icepin_status messages_receive(const IndexFolder *job, struct ArrowArrayStream *stream,
                                          MessageVisitor visit, void *state, icepin_error *error);

#endif
