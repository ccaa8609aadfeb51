#include "server/shared/tables/row_json.h"

/* The library writes whole lines. */
static icepin_status put_lines(void *state, const void *data, size_t size, icepin_error *error) {
    RowJson *json = state;
    for (const char *line = data, *end = line + size, *newline;
         (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        buffer_put(json->out, ",", json->has_rows);
        buffer_put(json->out, line, (size_t)(newline - line));
        json->has_rows = true;
    }
    return buffer_status(json->out, error);
}

icepin_status row_json_open(RowJson *json, icepin_context *context,
                            const struct ArrowSchema *schema, icepin_error *error) {
    icepin_output_options options = {sizeof options, ICEPIN_OUTPUT_JSONL, .write = put_lines,
                                     .write_state = json, .quote_longs = true};
    return icepin_output_open(context, schema, &options, &json->output, error);
}

void row_json_start(RowJson *json, const char *snapshot, Buffer *out) {
    json->out = out;
    json->has_rows = false;
    buffer_put_text(out, "{\"snapshot-id\":");
    buffer_put_text(out, snapshot);
    buffer_put_text(out, ",\"rows\":[");
}

icepin_status row_json_add(RowJson *json, const struct ArrowArray *rows, icepin_error *error) {
    return icepin_output_append(json->output, rows, error);
}

void row_json_end(RowJson *json) {
    buffer_put_text(json->out, "]}");
}

void row_json_close(RowJson *json) {
    icepin_output_close(json->output);
    *json = (RowJson){0};
}
