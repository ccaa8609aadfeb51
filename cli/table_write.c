/* `table create`, `append` and `import`. They report on standard error, or as JSON. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "commands.h"
#include "json.h"
#include "names.h"
#include "phrase.h"

/* Adds what it creates to `made`. Some catalogs want the levels above a namespace first. */
static icepin_status create_parent(icepin_catalog *catalog, const char *name, Words *made,
                                   icepin_error *error) {
    char *parent = name_of_parent(name);
    bool exists = true;
    icepin_status status =
        parent ? icepin_namespace_exists(catalog, parent, &exists, error) : ICEPIN_OK;
    if (status == ICEPIN_OK && !exists) {
        status = icepin_namespace_create(catalog, parent, NULL, 0, error);
        if (status == ICEPIN_NO_SUCH_NAMESPACE &&
            create_parent(catalog, parent, made, error) == ICEPIN_OK)
            status = icepin_namespace_create(catalog, parent, NULL, 0, error);
    }
    if (status == ICEPIN_OK && !exists)
        words_add(made, parent);
    else
        free(parent);
    return status == ICEPIN_ALREADY_EXISTS ? ICEPIN_OK : status;
}

/* After a certain failure it drops those that are still empty. It reports the rest, and frees
 * `made`. */
static void undo_or_report_parents(icepin_catalog *catalog, Words *made, icepin_status status) {
    size_t kept = made->count;
    while (kept > 0 && status != ICEPIN_OK && status != ICEPIN_OUTCOME_UNKNOWN &&
           icepin_namespace_drop(catalog, made->items[kept - 1], NULL) == ICEPIN_OK)
        kept--;
    for (size_t i = 0; i < kept; i++)
        console_note("Created the namespace %s.", made->items[i]);
    names_free(made);
}

static int format_version(const Arguments *arguments) {
    return (int)MIN(arguments->format_version.value, INT_MAX);
}

static void say_written(const char *verb, const char *name, const icepin_write_report *report) {
    console_note("%s %s in %.2f s: %s in %s, %s, as snapshot %" PRId64 ".", verb, name,
                 console_elapsed_seconds(), phrase_of_count(report->rows_added, "row", "rows").text,
                 phrase_of_count(report->files_added, "data file", "data files").text,
                 phrase_of_size(report->bytes_added).text, report->snapshot_id);
}

static void print_report(bool as_json, const icepin_write_report *report) {
    if (!as_json)
        return;
    json_t *json = allocated(json_object());
    json_put(json, "snapshot-id",
             report->committed ? json_integer(report->snapshot_id) : json_null());
    json_put_count(json, "rows-added", report->rows_added);
    json_put_count(json, "data-files-added", report->files_added);
    json_put_count(json, "bytes-added", report->bytes_added);
    json_put_count(json, "files-known", report->files_known);
    json_put_count(json, "files-rewritten", report->files_rewritten);
    json_print_result(json);
}

static Outcome say_exists(const char *name, bool as_json) {
    print_report(as_json, &(icepin_write_report){0});
    console_note("The table %s exists already; nothing was changed.", name);
    return OUTCOME_OK;
}

static Outcome create(const CliSession *session, const char *schema_json,
                      struct ArrowArrayStream *rows, bool as_json) {
    const Arguments *arguments = session->arguments;
    const char *name = arguments->operands.items[0];
    icepin_table_create_options options = ICEPIN_TABLE_CREATE_OPTIONS_INIT;
    options.schema_json = schema_json;
    options.rows = rows;
    options.location = arguments->location;
    options.partition_by = arguments->partition_by;
    options.format_version = format_version(arguments);
    options.properties = arguments->properties.items;
    options.property_count = arguments->properties.count;
    icepin_write_report report = ICEPIN_WRITE_REPORT_INIT;
    icepin_error error;
    Words made = {0};
    icepin_status status = create_parent(session->catalog, name, &made, &error);
    if (status == ICEPIN_OK)
        status = icepin_table_create(session->catalog, name, &options, &report, &error);
    undo_or_report_parents(session->catalog, &made, status);
    if (status == ICEPIN_ALREADY_EXISTS && arguments->if_not_exists)
        return say_exists(name, as_json);
    CLI_TRY(console_check(status, &error));
    print_report(as_json, &report);
    if (report.committed)
        say_written("Created the table", name, &report);
    else
        console_note("Created the table %s, with no rows.", name);
    session_say_where_written(session);
    return OUTCOME_OK;
}

/* A schema that leaves some columns of a text to be inferred only overrides the others. */
static const char *table_schema_json(const CliSession *session) {
    bool is_whole = !session->table || !icepin_table_inferred_types(session->table);
    return is_whole ? session->text.schema_json : NULL;
}

Outcome command_table_create(CliSession *session) {
    const Arguments *arguments = session->arguments;
    const char *name = arguments->operands.items[0];
    bool exists = false, as_json;
    icepin_error error;
    if (!arguments->from && !arguments->schema)
        return CLI_FAIL(OUTCOME_USAGE, "table create needs --from SOURCE or --schema FILE");
    CLI_TRY(session_wants_json(session, &as_json));
    CLI_TRY(session_open_catalog(session));
    if (arguments->if_not_exists)
        CLI_TRY(console_check(icepin_catalog_table_exists(session->catalog, name, &exists, &error),
                              &error));
    if (exists)
        return say_exists(name, as_json);
    struct ArrowArrayStream rows = {0};
    Outcome outcome =
        arguments->from ? session_open_rows(session, arguments->from, NULL, &rows) : OUTCOME_OK;
    if (outcome == OUTCOME_OK)
        outcome =
            create(session, table_schema_json(session), arguments->from ? &rows : NULL, as_json);
    if (rows.release)
        rows.release(&rows);
    return outcome;
}

static Outcome append(CliSession *session, icepin_table *table, bool as_json) {
    const Arguments *arguments = session->arguments;
    char *const *operands = arguments->operands.items;
    icepin_append_options options = ICEPIN_APPEND_OPTIONS_INIT;
    options.snapshot_properties = arguments->snapshot_properties.items;
    options.snapshot_property_count = arguments->snapshot_properties.count;
    options.ignore_extra_columns = arguments->ignore_extra_columns;
    icepin_write_report report = ICEPIN_WRITE_REPORT_INIT;
    struct ArrowArrayStream rows;
    icepin_error error;
    CLI_TRY(session_open_rows(session, operands[1], table, &rows));
    icepin_status status = icepin_table_append(table, &rows, &options, &report, &error);
    rows.release(&rows);
    CLI_TRY(console_check(status, &error));
    print_report(as_json, &report);
    if (!report.committed) {
        console_note("%s has no rows; nothing was changed.", operands[1]);
        return OUTCOME_OK;
    }
    say_written("Appended to", operands[0], &report);
    session_say_where_written(session);
    return OUTCOME_OK;
}

Outcome command_table_append(CliSession *session) {
    icepin_table *table;
    bool as_json;
    CLI_TRY(session_wants_json(session, &as_json));
    CLI_TRY(session_open_target(session, &table));
    Outcome outcome = append(session, table, as_json);
    icepin_table_close(table);
    return outcome;
}

static void say_imported(const CliSession *session, const icepin_write_report *report) {
    const char *name = session->arguments->operands.items[0];
    if (report->committed)
        say_written("Imported into", name, report);
    else
        console_note("There was nothing new to import into %s.", name);
    if (report->files_known > 0)
        console_note("Passed over %s that the table had already.",
                     phrase_of_count(report->files_known, "file", "files").text);
    if (report->files_rewritten > 0)
        console_note("Rewrote %s that Iceberg's readers could not read in place.",
                     phrase_of_count(report->files_rewritten, "file", "files").text);
    if (report->committed || report->files_known == 0)
        session_say_where_written(session);
}

Outcome command_table_import(CliSession *session) {
    const Arguments *arguments = session->arguments;
    const char *name = arguments->operands.items[0];
    icepin_write_report report = ICEPIN_WRITE_REPORT_INIT;
    icepin_error error;
    bool as_json;
    CLI_TRY(session_wants_json(session, &as_json));
    CLI_TRY(session_open_catalog(session));
    icepin_import_options options = ICEPIN_IMPORT_OPTIONS_INIT;
    options.schema_resolution = session->resolution;
    options.ignore_vanished = arguments->ignore_vanished;
    options.location = arguments->location;
    options.format_version = format_version(arguments);
    options.properties = arguments->properties.items;
    options.property_count = arguments->properties.count;
    Words made = {0};
    icepin_status status = create_parent(session->catalog, name, &made, &error);
    if (status == ICEPIN_OK)
        status = icepin_table_import(session->catalog, name, arguments->operands.items[1], &options,
                                     &report, &error);
    undo_or_report_parents(session->catalog, &made, status);
    CLI_TRY(console_check(status, &error));
    print_report(as_json, &report);
    say_imported(session, &report);
    return OUTCOME_OK;
}
