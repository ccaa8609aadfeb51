/* `index refresh`, once or with --watch. */
#include <inttypes.h>
#include <string.h>

#include "commands.h"
#include "phrase.h"
#include "reports.h"
#include "upkeep.h"
#include "watch.h"

static const char *const verbs[] = {[ICEPIN_REFRESH_LAYERED] = "Added a layer to",
                                    [ICEPIN_REFRESH_FOLDED] = "Folded",
                                    [ICEPIN_REFRESH_REBUILT] = "Rebuilt"};

static void print_json(const char *name, const icepin_refresh_report *report) {
    json_t *json = upkeep_json(name);
    report_put_refresh(json, report);
    json_print_line(json);
}

static void say_refreshed(Upkeep *upkeep, const char *name, const icepin_refresh_report *report,
                          double seconds) {
    const char *source = upkeep->session->source;
    upkeep_say_outdated(upkeep, name, report->outdated_parts);
    if (report->outcome == ICEPIN_REFRESH_UNCHANGED) {
        if (report->files_deleted > 0)
            console_note("Deleted %s of the index %s of %s.",
                         phrase_of_count(report->files_deleted, "unused file", "unused files").text,
                         name, source);
        else if (report->outdated_parts == 0)
            console_note("The index %s of %s is up to date; there was nothing to do.", name,
                         source);
        return;
    }
    console_note("%s the index %s of %s in %.2f s: %s added from %s and %" PRIu64
                 " dropped, %s merged, %s written (%s) and %" PRIu64 " reused.",
                 verbs[report->outcome], name, source, seconds,
                 phrase_of_count(report->entries_added, "entry", "entries").text,
                 phrase_of_count(report->files_added, "data file", "data files").text,
                 report->entries_dropped,
                 phrase_of_count(report->layers_merged, "layer", "layers").text,
                 phrase_of_count(report->leaves_written, "leaf", "leaves").text,
                 phrase_of_size(report->bytes_written).text, report->leaves_reused);
    upkeep_say_where_committed(upkeep, name);
}

static icepin_status refresh(Upkeep *upkeep, const char *name, icepin_error *error) {
    const Arguments *arguments = upkeep->session->arguments;
    double start = console_elapsed_seconds();
    icepin_refresh_options options = ICEPIN_REFRESH_OPTIONS_INIT;
    options.mode = arguments->full   ? ICEPIN_REFRESH_FULL
                   : arguments->fold ? ICEPIN_REFRESH_FOLD
                                     : ICEPIN_REFRESH_AUTOMATIC;
    options.memory = arguments->memory.value;
    options.known = watch_memory_find(&upkeep->memory, name);
    icepin_refresh_report report = ICEPIN_REFRESH_REPORT_INIT;
    icepin_status status =
        icepin_index_refresh(upkeep->session->table, name, &options, &report, error);
    bool is_idle = report.outcome == ICEPIN_REFRESH_UNCHANGED &&
                   report.outdated_parts + report.files_deleted == 0;
    if (status != ICEPIN_OK || (upkeep->is_watching && is_idle))
        return status;
    if (upkeep->is_watching)
        watch_memory_learn(&upkeep->memory, upkeep->session->table, name);
    say_refreshed(upkeep, name, &report, console_elapsed_seconds() - start);
    if (upkeep->as_json)
        print_json(name, &report);
    return ICEPIN_OK;
}

/* A refresh may fail for want of the space that an expiry frees. */
static icepin_status refresh_and_expire(Upkeep *upkeep, const char *name, icepin_error *error) {
    icepin_status refreshed = refresh(upkeep, name, error);
    if (refreshed == ICEPIN_CANCELLED)
        return refreshed;
    if (refreshed == ICEPIN_NO_SUCH_INDEX && watch_memory_forget(&upkeep->memory, name))
        return upkeep->name ? refreshed : ICEPIN_OK;
    icepin_status expired = upkeep_expire(upkeep, name, refreshed == ICEPIN_OK ? error : NULL);
    return refreshed == ICEPIN_OK ? expired : refreshed;
}

static icepin_status remember(void *state, const icepin_index_entry *index, icepin_error *error) {
    (void)error;
    Upkeep *upkeep = state;
    if (!upkeep->name || strcmp(upkeep->name, index->name) == 0)
        watch_memory_note(&upkeep->memory, upkeep->session->table, index);
    return ICEPIN_OK;
}

static Outcome run_round(void *state) {
    Upkeep *upkeep = state;
    icepin_table *table = upkeep->session->table;
    icepin_error error;
    CLI_TRY(console_check(icepin_table_refresh(table, &error), &error));
    CLI_TRY(console_check(icepin_index_list(table, remember, upkeep, &error), &error));
    return upkeep_for_each(upkeep, refresh_and_expire);
}

static Outcome watch(Upkeep *upkeep) {
    const CliSession *session = upkeep->session;
    CLI_TRY(upkeep_check_exists(upkeep));
    (void)watch_run(session->arguments->watch.seconds, run_round, upkeep, "Refreshing",
                    session->source);
    return OUTCOME_OK;
}

Outcome command_index_refresh(CliSession *session) {
    if (!session->arguments->watch.given)
        return upkeep_run(session, refresh);
    Upkeep upkeep;
    Outcome outcome = upkeep_open(session, &upkeep);
    if (outcome == OUTCOME_OK)
        outcome = watch(&upkeep);
    upkeep_close(&upkeep);
    return outcome;
}
