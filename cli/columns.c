#include "columns.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Whether two names differ only in letter case and quotes. */
static bool look_alike(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, "\"");
        b += strspn(b, "\"");
        if (!*a || tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return *a == *b;
    }
}

/* What the table calls a column, from the schema of a scan for no rows. The caller frees it. */
static Outcome resolve_name(const Session *session, const char *typed, char **out) {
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

Outcome columns_are_same(const Session *session, const char *a, const char *b, bool *out) {
    *out = strcmp(a, b) == 0;
    if (*out || !look_alike(a, b))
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
