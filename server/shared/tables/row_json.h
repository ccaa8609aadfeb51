/* The answer of the row routes: {"snapshot-id": "...", "rows": [{...}, ...]}. */
#ifndef ICEPIN_SERVER_SHARED_TABLES_ROW_JSON_H
#define ICEPIN_SERVER_SHARED_TABLES_ROW_JSON_H

#include <icepin.h>

#include "base/buffer.h"

/* It serves one answer after another, and must not move. A zeroed one is closed. */
typedef struct RowJson {
    icepin_output *output;
    Buffer *out;
    bool has_rows;
} RowJson;

MUST_CHECK icepin_status row_json_open(RowJson *json, icepin_context *context,
                                       const struct ArrowSchema *schema, icepin_error *error);

/* `snapshot` is in JSON. */
void row_json_start(RowJson *json, const char *snapshot, Buffer *out);

/* After a failure it can only be closed. */
MUST_CHECK icepin_status row_json_add(RowJson *json, const struct ArrowArray *rows,
                                      icepin_error *error);
void row_json_end(RowJson *json);

void row_json_close(RowJson *json);

#endif
