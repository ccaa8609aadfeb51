/* `index expire`. */
#include "commands.h"
#include "index_catalog.h"
#include "phrase.h"
#include "reports.h"
#include "upkeep.h"

static void print_json(const Upkeep *upkeep, const char *name, const icepin_expire_report *report,
                       json_t *files) {
    json_t *json = upkeep_json(name);
    if (upkeep->names_table)
        json_put(json, "table", json_of_text(upkeep->session->source));
    report_put_index_expiry(json, report);
    if (files)
        json_put(json, "files", json_incref(files));
    json_print_line(json);
}

static void say_expired(Upkeep *upkeep, const char *name, const icepin_expire_report *report) {
    const CliSession *session = upkeep->session;
    bool dry_run = session->arguments->dry_run;
    upkeep_say_outdated(upkeep, name, report->outdated_parts);
    if (report->snapshots_removed + report->files_deleted > 0)
        console_note(
            "%s %s and %s (%s) from the index %s of %s.", dry_run ? "Would remove" : "Removed",
            phrase_of_count(report->snapshots_removed, "index snapshot", "index snapshots").text,
            phrase_of_count(report->files_deleted, "file", "files").text,
            phrase_of_size(report->bytes_deleted).text, name, session->source);
    else if (!upkeep->is_watching && report->outdated_parts == 0)
        console_note("The index %s of %s has nothing to expire.", name, session->source);
    if (report->files_waiting > 0 && !upkeep->is_watching)
        console_note(
            "%s within the grace period.",
            phrase_of_count(report->files_waiting, "unused file is", "unused files are").text);
    if (report->snapshots_removed + report->files_deleted > 0 && !dry_run)
        upkeep_say_where_committed(upkeep, name);
}

icepin_status upkeep_expire(Upkeep *upkeep, const char *name, icepin_error *error) {
    const Arguments *arguments = upkeep->session->arguments;
    json_t *files = upkeep->as_json && arguments->dry_run ? allocated(json_array()) : NULL;
    icepin_expire_options options = ICEPIN_EXPIRE_OPTIONS_INIT;
    options.keep_snapshots = number_if_given(&arguments->keep_snapshots);
    options.grace_seconds = number_if_given(&arguments->grace);
    options.dry_run = arguments->dry_run;
    options.on_file = arguments->dry_run ? json_add_or_print : NULL;
    options.callback_state = files;
    icepin_expire_report report = ICEPIN_EXPIRE_REPORT_INIT;
    icepin_status status =
        icepin_index_expire(upkeep->session->table, name, &options, &report, error);
    if (status == ICEPIN_OK)
        say_expired(upkeep, name, &report);
    if (status == ICEPIN_OK && upkeep->as_json && !upkeep->is_watching)
        print_json(upkeep, name, &report, files);
    json_decref(files);
    return status;
}

Outcome command_index_expire(CliSession *session) {
    return session->arguments->operands.count == 0 ? index_catalog_expire(session)
                                                   : upkeep_run(session, upkeep_expire);
}
