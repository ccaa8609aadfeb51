/* `index verify`. */
#include "commands.h"
#include "phrase.h"
#include "upkeep.h"

static icepin_status verify(Upkeep *upkeep, const char *name, icepin_error *error) {
    double start = console_elapsed_seconds();
    icepin_verify_report report = ICEPIN_VERIFY_REPORT_INIT;
    icepin_status status = icepin_index_verify(upkeep->session->table, name, &report, error);
    if (status != ICEPIN_OK)
        return status;
    console_note("Verified the index %s of %s in %.2f s: %s in %s, against %s.", name,
                 upkeep->session->source, console_elapsed_seconds() - start,
                 phrase_of_count(report.entries, "entry", "entries").text,
                 phrase_of_count(report.leaves, "leaf", "leaves").text,
                 phrase_of_count(report.data_files, "data file", "data files").text);
    if (report.recall_queries > 0)
        console_note("Its recall is %.3f, for %s.", report.recall,
                     phrase_of_count(report.recall_queries, "sampled row", "sampled rows").text);
    if (upkeep->as_json) {
        json_t *json = upkeep_json(name);
        json_put_count(json, "leaves", report.leaves);
        json_put_count(json, "entries", report.entries);
        json_put_count(json, "data-files", report.data_files);
        if (report.recall_queries > 0)
            json_put(json, "recall", json_real(report.recall));
        json_print_line(json);
    }
    return ICEPIN_OK;
}

Outcome command_index_verify(CliSession *session) {
    return upkeep_run(session, verify);
}
