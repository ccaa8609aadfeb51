/* `table compact`. */
#include "commands.h"
#include "json.h"
#include "phrase.h"
#include "reports.h"

static void print_json(const icepin_compact_report *report) {
    json_t *json = allocated(json_object());
    report_put_compaction(json, report);
    json_print_result(json);
}

static void say_compacted(const CliSession *session, const icepin_compact_report *report) {
    const char *name = session->arguments->operands.items[0];
    Phrase data = phrase_of_count(report->data_files_removed, "data file", "data files"),
           deletes = phrase_of_count(report->delete_files_removed, "delete file", "delete files"),
           size = phrase_of_size(report->bytes_removed),
           commits = phrase_of_count(report->commits, "commit", "commits");
    if (report->commits == 0) {
        console_note("%s has nothing to compact.", name);
        return;
    }
    if (session->arguments->dry_run) {
        console_note("Would replace %s and %s (%s) of %s, in %s. Nothing was changed.", data.text,
                     deletes.text, size.text, name, commits.text);
        return;
    }
    console_note("Replaced %s and %s (%s) of %s with %s (%s), in %s and %.2f s.", data.text,
                 deletes.text, size.text, name,
                 phrase_of_count(report->data_files_added, "data file", "data files").text,
                 phrase_of_size(report->bytes_added).text, commits.text, console_elapsed_seconds());
    if (report->delete_files_added > 0)
        console_note(
            "Added %s, for rows that other writers have deleted meanwhile.",
            phrase_of_count(report->delete_files_added, "delete file", "delete files").text);
    if (report->indexes_refreshed > 0)
        console_note("Refreshed %s.",
                     phrase_of_count(report->indexes_refreshed, "index", "indexes").text);
    session_say_where_written(session);
}

Outcome command_table_compact(CliSession *session) {
    const Arguments *arguments = session->arguments;
    icepin_compact_options options = {sizeof options,
                                      arguments->where,
                                      .sort_by = words_of(&arguments->sort_by),
                                      .sort_by_count = arguments->sort_by.count,
                                      .memory = arguments->memory.value,
                                      .dry_run = arguments->dry_run};
    icepin_compact_report report = ICEPIN_COMPACT_REPORT_INIT;
    icepin_error error;
    bool as_json;
    CLI_TRY(session_wants_json(session, &as_json));
    CLI_TRY(session_open_target(session, &session->table));
    icepin_status status = icepin_table_compact(session->table, &options, &report, &error);
    if (status == ICEPIN_OK && as_json)
        print_json(&report);
    else if (status == ICEPIN_OK || report.snapshot_id)
        say_compacted(session, &report);
    return console_check(status, &error);
}
