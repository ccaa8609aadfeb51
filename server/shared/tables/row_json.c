#include "server/shared/tables/row_json.h"

/* The library writes whole lines. */
static icepin_status put_lines(void *state, const void *data, size_t size, icepin_error *error) {
    RowText *text = state;
    for (const char *line = data, *end = line + size, *newline;
         (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        text_put(text->out, ",", text->has_rows);
        text_put(text->out, line, (size_t)(newline - line));
        text->has_rows = true;
    }
    return text_status(text->out, error);
}

icepin_status row_text_open(RowText *text, icepin_context *context,
                            const struct ArrowSchema *schema, icepin_error *error) {
    icepin_output_options options = {sizeof options, ICEPIN_OUTPUT_JSONL, .write = put_lines,
                                     .write_state = text, .quote_longs = true};
    return icepin_output_open(context, schema, &options, &text->output, error);
}

void row_text_start(RowText *text, const char *snapshot, Text *out) {
    text->out = out;
    text->has_rows = false;
    text_put_string(out, "{\"snapshot-id\":");
    text_put_string(out, snapshot);
    text_put_string(out, ",\"rows\":[");
}

icepin_status row_text_add(RowText *text, const struct ArrowArray *rows, icepin_error *error) {
    return icepin_output_append(text->output, rows, error);
}

void row_text_end(RowText *text) {
    text_put_string(text->out, "]}");
}

void row_text_close(RowText *text) {
    icepin_output_close(text->output);
    *text = (RowText){0};
}
