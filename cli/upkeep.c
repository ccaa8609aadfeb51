#include "upkeep.h"

#include <stdlib.h>
#include <string.h>

#include "index/types/names.h"
#include "names.h"
#include "phrase.h"
#include "signals.h"

static icepin_status add_listed(void *names, const icepin_index_entry *index, icepin_error *error) {
    (void)error;
    names_add(names, index->name);
    return ICEPIN_OK;
}

static Outcome list_names(const Upkeep *upkeep, Words *out) {
    icepin_error error;
    return console_check(icepin_index_list(upkeep->session->table, add_listed, out, &error),
                         &error);
}

Outcome upkeep_open(CliSession *session, Upkeep *out) {
    const Arguments *arguments = session->arguments;
    *out = (Upkeep){.session = session,
                    .name = arguments->operands.count > 1 ? arguments->operands.items[1] : NULL,
                    .is_watching = arguments->watch.given};
    CLI_TRY(session_wants_json(session, &out->as_json));
    return session_open(session);
}

void upkeep_close(Upkeep *upkeep) {
    names_free(&upkeep->committed);
    names_free(&upkeep->skipped);
    watch_memory_free(&upkeep->memory);
}

Outcome upkeep_check_exists(const Upkeep *upkeep) {
    Words names = {0};
    icepin_index *index = NULL;
    icepin_error error;
    Outcome outcome = list_names(upkeep, &names);
    /* Opening it gives the library's words for what is missing. */
    if (outcome == OUTCOME_OK && upkeep->name && !names_hold(&names, upkeep->name))
        outcome = console_check(
            icepin_index_open(upkeep->session->table, upkeep->name, &index, &error), &error);
    icepin_index_close(index);
    names_free(&names);
    return outcome;
}

/* An index of a type that the format reserves is another tool's to look after. */
static bool skip_if_reserved(Upkeep *upkeep, const char *name) {
    icepin_index *index;
    if (icepin_index_open(upkeep->session->table, name, &index, NULL) != ICEPIN_OK)
        return false;
    const char *type = icepin_index_describe(index)->type;
    bool is_reserved = !index_type_is_supported(type, icepin_index_describe(index)->transform);
    if (is_reserved && names_add(&upkeep->skipped, name))
        console_note("Passed over the index %s, which is of type %s.", name, type);
    icepin_index_close(index);
    return is_reserved;
}

static Outcome act_on_index(Upkeep *upkeep, IndexAction action, const char *name) {
    icepin_error error;
    icepin_status status = action(upkeep, name, &error);
    if (upkeep->name || status == ICEPIN_OK || status == ICEPIN_CANCELLED)
        return console_check(status, &error);
    if (skip_if_reserved(upkeep, name))
        return OUTCOME_OK;
    if (upkeep->names_table)
        return CLI_FAIL(OUTCOME_FAILED, "%s of %s: %s", name, upkeep->session->source,
                        error.message);
    return CLI_FAIL(OUTCOME_FAILED, "%s: %s", name, error.message);
}

Outcome upkeep_for_each(Upkeep *upkeep, IndexAction action) {
    if (upkeep->name)
        return act_on_index(upkeep, action, upkeep->name);
    Words names = {0};
    Outcome outcome = list_names(upkeep, &names);
    for (size_t i = 0; outcome == OUTCOME_OK && i < upkeep->memory.count; i++)
        names_add(&names, icepin_index_describe(upkeep->memory.indexes[i])->name);
    if (outcome == OUTCOME_OK && names.count == 0 && !upkeep->is_watching)
        console_note("%s has no indexes.", upkeep->session->source);
    for (size_t i = 0; i < names.count && !signals_caught(NULL); i++)
        if (act_on_index(upkeep, action, names.items[i]) != OUTCOME_OK)
            outcome = OUTCOME_FAILED;
    names_free(&names);
    return outcome;
}

Outcome upkeep_run(CliSession *session, IndexAction action) {
    Upkeep upkeep;
    Outcome outcome = upkeep_open(session, &upkeep);
    if (outcome == OUTCOME_OK)
        outcome = upkeep_for_each(&upkeep, action);
    upkeep_close(&upkeep);
    return outcome;
}

void upkeep_say_where_committed(Upkeep *upkeep, const char *name) {
    icepin_index *index;
    if (!names_add(&upkeep->committed, name) ||
        icepin_index_open(upkeep->session->table, name, &index, NULL) != ICEPIN_OK)
        return;
    session_say_where_committed(upkeep->session, icepin_index_describe(index));
    icepin_index_close(index);
}

void upkeep_say_outdated(const Upkeep *upkeep, const char *name, uint64_t count) {
    const CliSession *session = upkeep->session;
    if (count > 0)
        console_note("%s the values of dropped data files out of %s of the index %s of %s.",
                     session->arguments->dry_run ? "Would take" : "Took",
                     phrase_of_count(count, "part", "parts").text, name, session->source);
}

json_t *upkeep_json(const char *name) {
    json_t *json = json_object();
    json_put(json, "name", json_of_text(name));
    return json;
}
