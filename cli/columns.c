#include "columns.h"

#include <stdlib.h>
#include <string.h>

#include "base/spelling.h"

/* What the table calls a column, from the schema of a scan for no rows. The caller frees it. */
static Outcome resolve_name(const CliSession *session, const char *typed, char **out) {
    icepin_scan_options options = ICEPIN_SCAN_OPTIONS_INIT;
    options.columns = &typed;
    options.column_count = 1;
    options.filter = &(icepin_filter){.op = ICEPIN_FILTER_OR};
    options.no_index = true;
    icepin_scan *scan = NULL;
    struct ArrowArrayStream rows = {0};
    struct ArrowSchema schema = {0};
    icepin_error error;
    icepin_status status = icepin_scan_open(session->table, &options, &scan, &error);
    if (status == ICEPIN_OK)
        status = icepin_scan_stream(scan, &rows, &error);
    if (status == ICEPIN_OK)
        status = icepin_stream_error(&rows, rows.get_schema(&rows, &schema), &error);
    if (status == ICEPIN_OK) {
        *out = allocated(strdup(schema.children[0]->name));
        schema.release(&schema);
    }
    if (rows.release)
        rows.release(&rows);
    icepin_scan_close(scan);
    return console_check(status, &error);
}

Outcome columns_are_same(const CliSession *session, const char *a, const char *b, bool *out) {
    *out = strcmp(a, b) == 0;
    if (*out || !spelling_is_alike(a, b, "\""))
        return OUTCOME_OK;
    char *first = NULL, *second = NULL;
    Outcome outcome = resolve_name(session, a, &first);
    if (outcome == OUTCOME_OK)
        outcome = resolve_name(session, b, &second);
    *out = first && second && strcmp(first, second) == 0;
    free(first);
    free(second);
    return outcome;
}

static Outcome is_among(const CliSession *session, const char *name, const Words *names,
                        bool *out) {
    *out = false;
    for (size_t i = 0; i < names->count && !*out; i++)
        CLI_TRY(columns_are_same(session, name, names->items[i], out));
    return OUTCOME_OK;
}

Outcome columns_other_than(const CliSession *session, const Words *excluded, OtherColumns *out) {
    icepin_error error;
    CLI_TRY(console_check(icepin_table_schema(session->table, &out->schema, &error), &error));
    size_t count = (size_t)out->schema.n_children;
    out->names = allocated(calloc(count + 1, sizeof *out->names));
    for (size_t i = 0; i < count; i++) {
        const char *name = out->schema.children[i]->name;
        bool is_excluded;
        CLI_TRY(is_among(session, name, excluded, &is_excluded));
        if (!is_excluded)
            out->names[out->count++] = name;
    }
    return OUTCOME_OK;
}

void columns_free(OtherColumns *columns) {
    if (columns->schema.release)
        columns->schema.release(&columns->schema);
    free(columns->names);
}
