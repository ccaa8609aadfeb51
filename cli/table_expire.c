/* `table expire`. */
#include "commands.h"
#include "json.h"
#include "phrase.h"
#include "reports.h"

static void print_json(const icepin_table_expire_report *report, json_t *files) {
    json_t *json = allocated(json_object());
    report_put_table_expiry(json, report);
    if (files)
        json_put(json, "files", json_incref(files));
    json_print_result(json);
}

static void say_expired(const CliSession *session, const icepin_table_expire_report *report) {
    const Arguments *arguments = session->arguments;
    const char *name = arguments->operands.items[0],
               *verb = arguments->dry_run ? "Would remove" : "Removed";
    Phrase kept = phrase_of_count(report->snapshots_kept, "snapshot stays", "snapshots stay");
    if (report->snapshots_removed + report->refs_removed + report->files_deleted == 0) {
        console_note("%s has nothing to expire; %s.", name, kept.text);
        return;
    }
    console_note("%s %s and %s (%s) from %s; %s.", verb,
                 phrase_of_count(report->snapshots_removed, "snapshot", "snapshots").text,
                 phrase_of_count(report->files_deleted, "file", "files").text,
                 phrase_of_size(report->bytes_deleted).text, name, kept.text);
    if (report->refs_removed > 0)
        console_note(
            "%s %s, past the maximum age.", verb,
            phrase_of_count(report->refs_removed, "branch or tag", "branches or tags").text);
    if (arguments->orphans)
        console_note("Of the files, %s.",
                     phrase_of_count(report->orphans_deleted, "is an orphan", "are orphans").text);
    if (report->committed)
        session_say_where_written(session);
}

Outcome command_table_expire(CliSession *session) {
    const Arguments *arguments = session->arguments;
    icepin_table_expire_report report = ICEPIN_TABLE_EXPIRE_REPORT_INIT;
    icepin_error error;
    bool as_json;
    if (arguments->orphans_older_than.given && !arguments->orphans)
        return CLI_FAIL(OUTCOME_USAGE, "--orphans-older-than needs --orphans");
    CLI_TRY(session_wants_json(session, &as_json));
    CLI_TRY(session_open_target(session, &session->table));
    json_auto_t *files = as_json && arguments->dry_run ? allocated(json_array()) : NULL;
    icepin_table_expire_options options = {sizeof options,
                                           number_if_given(&arguments->older_than),
                                           number_if_given(&arguments->keep_snapshots),
                                           arguments->orphans,
                                           number_if_given(&arguments->orphans_older_than),
                                           arguments->dry_run,
                                           arguments->dry_run ? json_add_or_print : NULL,
                                           files};
    CLI_TRY(console_check(icepin_table_expire(session->table, &options, &report, &error), &error));
    if (as_json)
        print_json(&report, files);
    else
        say_expired(session, &report);
    return OUTCOME_OK;
}
