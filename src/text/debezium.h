/* Turns a change event of Debezium, as Kafka Connect's JSON converter writes it, into a plain row.
 *
 * The row has the members of `after`, or those of `before` for a delete, with their values in the
 * forms that text/values.h reads. DEBEZIUM_DELETE_COLUMN and the members of `source` follow. */
#ifndef ICEPIN_TEXT_DEBEZIUM_H
#define ICEPIN_TEXT_DEBEZIUM_H

#include "base/context.h"
#include "text/names.h"
#include "text/tokens.h"

#define DEBEZIUM_DELETE_COLUMN "_icepin_deleted"
#define DEBEZIUM_SOURCE_PREFIX "source."

/* It starts zeroed, and serves one thread. */
typedef struct Unwrapper {
    Buffer row; /* As JSON. */
    Buffer tokens;
    Buffer notes; /* A MemberNote for each column. */
    Buffer name;
    Buffer bytes;
} Unwrapper;

/* Whether the text is the null that follows a delete, so that Kafka may forget the key. */
bool debezium_is_tombstone(Slice text);

/* Replaces `*object`, an event, with its row, which is on loan until the next call. `columns` are
 * those of the table. A value whose unit or scale the event does not tell is refused. */
MUST_CHECK icepin_status debezium_unwrap(Unwrapper *unwrapper, const icepin_context *context,
                                         const NameIndex *columns, const JsonToken **object,
                                         icepin_error *error);

void unwrapper_free(Unwrapper *unwrapper);

#endif
