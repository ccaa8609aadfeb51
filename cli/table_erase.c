/* `table erase`. */
#include "base/clock.h"
#include "commands.h"
#include "keys.h"
#include "phrase.h"
#include "remnants.h"

typedef struct TableErasure {
    const Arguments *arguments;
    bool as_json;
    icepin_erase_report report;
    json_t *remnants;
} TableErasure;

static void note_remnant(void *state, const icepin_remnant *remnant) {
    const TableErasure *erasure = state;
    remnants_add(erasure->remnants, remnant,
                 erasure->as_json ? remnant->redacted_place : remnant->place);
}

static json_t *json_of_time(int64_t milliseconds) {
    return milliseconds ? json_of_text(phrase_of_time(milliseconds).text) : json_null();
}

/* An auditor keeps it, so it has nothing of the filter or the keys. */
static void print_record(const TableErasure *erasure) {
    const icepin_erase_report *report = &erasure->report;
    const Arguments *arguments = erasure->arguments;
    json_t *json = allocated(json_object());
    json_put(json, "table", json_of_text(arguments->operands.items[0]));
    json_put(json, "table-uuid", json_of_text(report->table_uuid));
    json_put(json, "branch", json_of_text(arguments->ref ? arguments->ref : "main"));
    json_put(json, "time", json_of_time(clock_now_ms()));
    json_put(json, "icepin-version", json_of_text(icepin_version()));
    json_put(json, "dry-run", json_boolean(arguments->dry_run));
    json_put(json, "ignore-case", json_boolean(arguments->ignore_case));
    json_put(json, "clean", json_boolean(report->is_clean));
    json_put(json, "snapshot-id",
             report->snapshot_id ? json_integer(report->snapshot_id) : json_null());
    json_put_count(json, "keys-read", report->keys_read);
    json_put_count(json, "keys-matched", report->keys_matched);
    json_put_count(json, "rows-erased", report->rows_erased);
    json_put_count(json, "masked-rows-erased", report->masked_rows_erased);
    json_put_count(json, "data-files-rewritten", report->data_files_rewritten);
    json_put_count(json, "indexes-rebuilt", report->indexes_rebuilt);
    json_put_count(json, "snapshots-removed", report->snapshots_removed);
    json_put_count(json, "snapshots-kept", report->snapshots_kept);
    json_put(json, "first-removed", json_of_time(report->first_removed_ms));
    json_put(json, "last-removed", json_of_time(report->last_removed_ms));
    json_put_count(json, "files-deleted", report->files_deleted);
    json_put_count(json, "bytes-deleted", report->bytes_deleted);
    json_put_count(json, "files-checked", report->files_checked);
    json_put_count(json, "other-spellings", report->other_spellings);
    json_put(json, "remnants", json_incref(erasure->remnants));
    json_print_result(json);
}

static void say_history(const icepin_erase_report *report, bool dry_run) {
    Phrase kept = phrase_of_count(report->snapshots_kept, "snapshot stays", "snapshots stay");
    if (report->snapshots_removed == 0)
        console_note("No history %s; %s.", dry_run ? "would be removed" : "was removed", kept.text);
    else
        console_note("%s %s, from %s to %s; %s.", dry_run ? "Would remove" : "Removed",
                     phrase_of_count(report->snapshots_removed, "snapshot", "snapshots").text,
                     phrase_of_time(report->first_removed_ms).text,
                     phrase_of_time(report->last_removed_ms).text, kept.text);
}

static void say_erased(const TableErasure *erasure) {
    const icepin_erase_report *report = &erasure->report;
    const Arguments *arguments = erasure->arguments;
    if (arguments->keys_from)
        console_note("%s read, of which %s in the table's files.",
                     phrase_of_count(report->keys_read, "key", "keys").text,
                     phrase_of_count(report->keys_matched, "is", "are").text);
    console_note("%s %s, and %s that earlier deletes only hid, from %s.",
                 arguments->dry_run ? "Would erase" : "Erased",
                 phrase_of_count(report->rows_erased, "row", "rows").text,
                 phrase_of_count(report->masked_rows_erased, "row", "rows").text,
                 phrase_of_count(report->data_files_rewritten, "data file", "data files").text);
    say_history(report, arguments->dry_run);
    if (!arguments->dry_run)
        console_note("Rebuilt %s, and deleted %s (%s).",
                     phrase_of_count(report->indexes_rebuilt, "index", "indexes").text,
                     phrase_of_count(report->files_deleted, "file", "files").text,
                     phrase_of_size(report->bytes_deleted).text);
    remnants_say(erasure->remnants);
}

static Outcome conclude(const TableErasure *erasure) {
    const char *name = erasure->arguments->operands.items[0];
    (erasure->as_json ? print_record : say_erased)(erasure);
    if (erasure->arguments->dry_run)
        console_note("That was a dry run; nothing was changed.");
    else if (erasure->report.is_clean && erasure->report.other_spellings > 0)
        console_note(
            "No file of %s or of its indexes holds those rows, but %s in another letter case.",
            name, phrase_of_count(erasure->report.other_spellings, "row stays", "rows stay").text);
    else if (erasure->report.is_clean)
        console_note("Clean: no file of %s or of its indexes holds those rows.", name);
    else
        return CLI_FAIL(OUTCOME_NOT_CLEAN, "%s is not clean: %s may still hold the rows", name,
                        phrase_of_count(erasure->report.remnants, "place", "places").text);
    return OUTCOME_OK;
}

Outcome command_table_erase(CliSession *session) {
    const Arguments *arguments = session->arguments;
    SCOPED(keys_free) KeyArguments keys = {0};
    json_auto_t *remnants = allocated(json_array());
    TableErasure erasure = {arguments, .report = ICEPIN_ERASE_REPORT_INIT, .remnants = remnants};
    icepin_error error;
    if (!arguments->where && !arguments->keys_from)
        return CLI_FAIL(OUTCOME_USAGE, "table erase needs --where FILTER or --keys-from FILE");
    CLI_TRY(session_wants_json(session, &erasure.as_json));
    CLI_TRY(keys_parse(arguments, &keys));
    CLI_TRY(session_open_target(session, &session->table));
    if (arguments->keys_from)
        CLI_TRY(keys_read_file(session, &keys));
    icepin_erase_options options = {sizeof options,
                                    arguments->where,
                                    .keys = arguments->keys_from ? &keys.stream : NULL,
                                    .ignore_case = arguments->ignore_case,
                                    .dry_run = arguments->dry_run,
                                    .on_remnant = note_remnant,
                                    .callback_state = &erasure};
    CLI_TRY(console_check(icepin_table_erase(session->table, &options, &erasure.report, &error),
                          &error));
    return conclude(&erasure);
}
