/* `maintain`, once or with --watch. */
#include <stdio.h>

#include "commands.h"
#include "names.h"
#include "phrase.h"
#include "reports.h"
#include "signals.h"
#include "watch.h"

typedef struct Maintainer {
    CliSession *session;
    bool as_json;
    bool is_watching;
    Words said; /* The skips that have been mentioned. */
    /* Of the table at hand. */
    double step_start;
    bool has_acted;
    bool has_failed;
} Maintainer;

static const struct {
    const char *name;
    const char *verb;
} actions[] = {[ICEPIN_MAINTAIN_COMPACT] = {"compact", "compact"},
               [ICEPIN_MAINTAIN_EXPIRE] = {"expire", "expire"},
               [ICEPIN_MAINTAIN_REFRESH_INDEX] = {"refresh-index", "refresh"},
               [ICEPIN_MAINTAIN_EXPIRE_INDEX] = {"expire-index", "expire"}};

static const char *const outcomes[] = {[ICEPIN_MAINTAIN_IDLE] = "idle",
                                       [ICEPIN_MAINTAIN_DONE] = "done",
                                       [ICEPIN_MAINTAIN_SKIPPED] = "skipped",
                                       [ICEPIN_MAINTAIN_FAILED] = "failed"};

typedef struct Subject {
    char text[sizeof(icepin_error)];
} Subject;

static Subject subject_of(const char *table, const icepin_maintain_step *step) {
    Subject subject;
    if (step->index)
        (void)snprintf(subject.text, sizeof subject.text, "the index %s of %s", step->index, table);
    else
        (void)snprintf(subject.text, sizeof subject.text, "%s%s",
                       step->index_refreshed ? "the indexes of " : "", table);
    return subject;
}

static json_t *json_of_report(const icepin_maintain_step *step) {
    json_t *json = allocated(json_object());
    if (step->compacted)
        report_put_compaction(json, step->compacted);
    if (step->expired)
        report_put_table_expiry(json, step->expired);
    if (step->index_refreshed)
        report_put_refresh(json, step->index_refreshed);
    if (step->index_expired)
        report_put_index_expiry(json, step->index_expired);
    return json;
}

static void print_json(const char *table, const char *action, const icepin_maintain_step *step) {
    json_t *json = json_object();
    json_put(json, "table", json_of_text(table));
    json_put(json, "action", json_of_text(action));
    json_put(json, "index", json_of_text(step->index));
    json_put(json, "outcome", json_of_text(outcomes[step->outcome]));
    json_put(json, "reason", json_of_text(step->reason));
    json_put(json, "report", json_of_report(step));
    json_print_line(json);
}

static void say_compacted(const char *subject, const icepin_compact_report *report,
                          double seconds) {
    console_note("Compacted %s in %.2f s: %s and %s (%s) became %s (%s).", subject, seconds,
                 phrase_of_count(report->data_files_removed, "data file", "data files").text,
                 phrase_of_count(report->delete_files_removed, "delete file", "delete files").text,
                 phrase_of_size(report->bytes_removed).text,
                 phrase_of_count(report->data_files_added, "data file", "data files").text,
                 phrase_of_size(report->bytes_added).text);
}

static void say_expired(const char *subject, uint64_t snapshots, uint64_t files, uint64_t bytes,
                        double seconds) {
    console_note("Expired %s in %.2f s: %s and %s (%s) removed.", subject, seconds,
                 phrase_of_count(snapshots, "snapshot", "snapshots").text,
                 phrase_of_count(files, "file", "files").text, phrase_of_size(bytes).text);
}

static void say_refreshed(const char *subject, const icepin_refresh_report *report,
                          double seconds) {
    console_note("Refreshed %s in %.2f s: %s added from %s, %s written and %s deleted.", subject,
                 seconds, phrase_of_count(report->entries_added, "entry", "entries").text,
                 phrase_of_count(report->files_added, "data file", "data files").text,
                 phrase_of_size(report->bytes_written).text,
                 phrase_of_count(report->files_deleted, "unused file", "unused files").text);
}

static void say_done(const char *subject, const icepin_maintain_step *step, double seconds) {
    const icepin_table_expire_report *table = step->expired;
    const icepin_expire_report *index = step->index_expired;
    if (step->compacted)
        say_compacted(subject, step->compacted, seconds);
    if (table)
        say_expired(subject, table->snapshots_removed, table->files_deleted, table->bytes_deleted,
                    seconds);
    if (table && table->refs_removed > 0)
        console_note("Removed %s of %s, past the maximum age.",
                     phrase_of_count(table->refs_removed, "branch or tag", "branches or tags").text,
                     subject);
    if (step->index_refreshed)
        say_refreshed(subject, step->index_refreshed, seconds);
    if (index)
        say_expired(subject, index->snapshots_removed, index->files_deleted, index->bytes_deleted,
                    seconds);
}

/* Returns false if it has been said before. */
static bool say_skipped(Maintainer *maintainer, const char *subject,
                        const icepin_maintain_step *step) {
    char note[2 * sizeof(icepin_error)];
    (void)snprintf(note, sizeof note, "Did not %s %s: %s.", actions[step->action].verb, subject,
                   step->reason);
    bool is_new = names_add(&maintainer->said, note);
    if (is_new)
        console_note("%s", note);
    return is_new;
}

static icepin_status report_step(void *state, const icepin_maintain_step *step,
                                 icepin_error *error) {
    (void)error;
    Maintainer *maintainer = state;
    const char *table = maintainer->session->source;
    Subject subject = subject_of(table, step);
    double now = console_elapsed_seconds();
    bool is_news = step->outcome != ICEPIN_MAINTAIN_IDLE;
    if (step->outcome == ICEPIN_MAINTAIN_DONE)
        say_done(subject.text, step, now - maintainer->step_start);
    if (step->outcome == ICEPIN_MAINTAIN_SKIPPED)
        is_news = say_skipped(maintainer, subject.text, step);
    if (step->outcome == ICEPIN_MAINTAIN_FAILED)
        console_error("cannot %s %s: %s", actions[step->action].verb, subject.text, step->reason);
    if (maintainer->as_json && (is_news || !maintainer->is_watching))
        print_json(table, actions[step->action].name, step);
    maintainer->step_start = now;
    maintainer->has_acted |= step->outcome == ICEPIN_MAINTAIN_DONE;
    maintainer->has_failed |= step->outcome == ICEPIN_MAINTAIN_FAILED;
    return ICEPIN_OK;
}

/* Each round opens the table anew, so that a watch follows the name and holds no old state. */
static icepin_status open_table(CliSession *session, const char *name, icepin_error *error) {
    icepin_table_close(session->table);
    session->table = NULL;
    session->source = name;
    return session->arguments->operands.count > 0
               ? session_open_source(session, name, error)
               : session_open_named(session, name, &session->table, error);
}

static Outcome maintain_table(Maintainer *maintainer, const char *name) {
    CliSession *session = maintainer->session;
    icepin_maintain_options options = {sizeof options, session->arguments->memory.value,
                                       report_step, maintainer};
    icepin_error error;
    maintainer->step_start = console_elapsed_seconds();
    maintainer->has_acted = maintainer->has_failed = false;
    icepin_status status = open_table(session, name, &error);
    if (status == ICEPIN_OK)
        status = icepin_table_maintain(session->table, &options, &error);
    if (status == ICEPIN_OK && !maintainer->has_acted && !maintainer->is_watching)
        console_note("Nothing is due for %s.", name);
    if (maintainer->has_failed)
        return OUTCOME_FAILED;
    if (status != ICEPIN_OK && status != ICEPIN_CANCELLED && maintainer->as_json)
        print_json(
            name, "open",
            &(icepin_maintain_step){.outcome = ICEPIN_MAINTAIN_FAILED, .reason = error.message});
    return console_check(error_in(status, name, &error), &error);
}

static icepin_status add_name(void *names, const char *name, icepin_error *error) {
    (void)error;
    names_add(names, name);
    return ICEPIN_OK;
}

static Outcome choose_tables(const CliSession *session, Words *names) {
    const Words *operands = &session->arguments->operands;
    icepin_error error;
    for (size_t i = 0; i < operands->count; i++)
        names_add(names, operands->items[i]);
    if (operands->count > 0)
        return OUTCOME_OK;
    CLI_TRY(console_check(icepin_catalog_list_maintained(session->catalog, add_name, names, &error),
                          &error));
    if (names->count == 0)
        return CLI_FAIL(OUTCOME_FAILED,
                        "no table of the catalog %s asks for maintenance; name the tables, or mark "
                        "each with 'icepin table set TABLE " ICEPIN_MAINTAIN_PROPERTY "=true'",
                        icepin_catalog_label(session->catalog));
    return OUTCOME_OK;
}

static Outcome run_round(void *state) {
    Maintainer *maintainer = state;
    Words names = {0};
    Outcome outcome = choose_tables(maintainer->session, &names);
    for (size_t i = 0; i < names.count && !signals_caught(NULL); i++)
        if (maintain_table(maintainer, names.items[i]) != OUTCOME_OK)
            outcome = OUTCOME_FAILED;
    maintainer->session->source = NULL;
    names_free(&names);
    return outcome;
}

/* A watch that could never do anything is a mistake in its command line, and ends at once. */
static Outcome check_any_table(CliSession *session) {
    Words names = {0};
    icepin_error error;
    icepin_status status = ICEPIN_NO_SUCH_TABLE;
    Outcome outcome = choose_tables(session, &names);
    for (size_t i = 0; status != ICEPIN_OK && i < names.count; i++)
        status = open_table(session, names.items[i], &error);
    session->source = NULL;
    names_free(&names);
    CLI_TRY(outcome);
    return console_check(status, &error);
}

Outcome command_maintain(CliSession *session) {
    const OptionNumber *watch = &session->arguments->watch;
    Maintainer maintainer = {session, .is_watching = watch->given};
    CLI_TRY(session_wants_json(session, &maintainer.as_json));
    CLI_TRY(session_open_catalog(session));
    if (watch->given)
        CLI_TRY(check_any_table(session));
    Outcome outcome = watch->given ? watch_run(watch->seconds, run_round, &maintainer,
                                               "Maintaining", "the tables")
                                   : run_round(&maintainer);
    names_free(&maintainer.said);
    return outcome;
}
