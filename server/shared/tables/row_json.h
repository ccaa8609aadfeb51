/* The answer of the row routes: {"snapshot-id": "...", "rows": [{...}, ...]}. */
#ifndef ICEPIN_SERVER_SHARED_TABLES_ROW_JSON_H
#define ICEPIN_SERVER_SHARED_TABLES_ROW_JSON_H

#include "server/runtime/base.h"

/* It serves one answer after another, and must not move. A zeroed one is closed. */
typedef struct RowText {
    icepin_output *output;
    Text *out;
    bool has_rows;
} RowText;

MUST_CHECK icepin_status row_text_open(RowText *text, icepin_context *context,
                                       const struct ArrowSchema *schema, icepin_error *error);

/* `snapshot` is in JSON. */
void row_text_start(RowText *text, const char *snapshot, Text *out);

/* After a failure it can only be closed. */
MUST_CHECK icepin_status row_text_add(RowText *text, const struct ArrowArray *rows,
                                      icepin_error *error);
void row_text_end(RowText *text);

void row_text_close(RowText *text);

#endif
