#include "index_catalog.h"

#include <string.h>

#include "names.h"
#include "phrase.h"
#include "signals.h"
#include "upkeep.h"

static const char *const presences[] = {[ICEPIN_TABLE_PRESENT] = "present",
                                        [ICEPIN_TABLE_GONE] = "gone",
                                        [ICEPIN_TABLE_UNKNOWN] = "unknown"};

static icepin_catalog_indexes_options options_of(const CliSession *session) {
    return (icepin_catalog_indexes_options){sizeof(icepin_catalog_indexes_options),
                                            session_index_root(session),
                                            session->arguments->dry_run};
}

static json_t *json_of_index(const icepin_catalog_index *index) {
    const icepin_index_info *info = index->info;
    json_t *json = upkeep_json(index->name);
    json_put(json, "table", json_of_text(index->table));
    json_put(json, "table-uuid", json_of_text(index->table_uuid));
    json_put(json, "table-presence", json_of_text(presences[index->table_presence]));
    json_put(json, "location", json_of_text(index->location));
    json_put(json, "owner", json_of_text(index->owner));
    json_put(json, "problem", json_of_text(index->problem));
    json_put_count(json, "stored-files", index->stored_files);
    json_put_count(json, "stored-bytes", index->stored_bytes);
    json_put(json, "covered-files",
             info ? json_integer((json_int_t)info->covered_files) : json_null());
    json_put(json, "table-files", info ? json_integer((json_int_t)info->table_files) : json_null());
    json_put(json, "covered-rows",
             info ? json_integer((json_int_t)info->covered_rows) : json_null());
    json_put(json, "table-rows", info ? json_integer((json_int_t)info->table_rows) : json_null());
    return json;
}

static icepin_status add_index(void *list, const icepin_catalog_index *index, icepin_error *error) {
    (void)error;
    json_add(list, json_of_index(index));
    return ICEPIN_OK;
}

static uint64_t count_of(const json_t *index, const char *member) {
    return (uint64_t)json_integer_value(json_member(index, member));
}

static Phrase coverage_of(const json_t *index, const char *covered, const char *all) {
    return json_member(index, all)
               ? phrase_of_coverage(count_of(index, covered), count_of(index, all))
               : (Phrase){"-"};
}

static const char *table_of(const json_t *index) {
    const char *table = json_text(index, "table");
    return table                                                     ? table
           : strcmp(json_text(index, "table-presence"), "gone") == 0 ? "(gone)"
                                                                     : "(unknown)";
}

static void list_text(const json_t *list) {
    int table = phrase_widen(0, "table"), name = phrase_widen(0, "name");
    for (size_t i = 0; i < json_array_size(list); i++) {
        table = phrase_widen(table, table_of(json_array_get(list, i)));
        name = phrase_widen(name, json_text(json_array_get(list, i), "name"));
    }
    console_line("%-*s  %-*s  %13s  %12s  %10s  %s", table, "table", name, "name", "files covered",
                 "rows covered", "on storage", "location");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *index = json_array_get(list, i);
        console_line(
            "%-*s  %-*s  %13s  %12s  %10s  %s", table, table_of(index), name,
            json_text(index, "name"), coverage_of(index, "covered-files", "table-files").text,
            coverage_of(index, "covered-rows", "table-rows").text,
            phrase_of_size(count_of(index, "stored-bytes")).text, json_text(index, "location"));
        if (json_member(index, "problem"))
            console_line("  %s", json_text(index, "problem"));
    }
}

static Outcome gather(CliSession *session, bool *as_json, json_t *list) {
    icepin_error error;
    CLI_TRY(session_wants_json(session, as_json));
    CLI_TRY(session_open_catalog(session));
    icepin_catalog_indexes_options options = options_of(session);
    CLI_TRY(console_check(
        icepin_catalog_list_indexes(session->catalog, &options, add_index, list, &error), &error));
    if (json_array_size(list) == 0)
        console_note("The catalog %s has no indexes.", icepin_catalog_label(session->catalog));
    return OUTCOME_OK;
}

Outcome index_catalog_list(CliSession *session) {
    json_auto_t *list = allocated(json_array()), *gone = json_string("gone");
    bool as_json;
    CLI_TRY(gather(session, &as_json, list));
    if (as_json)
        json_print_result(json_incref(list));
    else if (json_array_size(list) > 0)
        list_text(list);
    if (json_find(list, "table-presence", gone) < json_array_size(list))
        console_note(
            "'icepin index expire' without a table removes the indexes whose tables are gone.");
    return OUTCOME_OK;
}

static Outcome expire_table(CliSession *session, const char *name, bool as_json) {
    Upkeep upkeep = {session, .as_json = as_json, .names_table = true};
    icepin_error error;
    icepin_table_close(session->table);
    session->table = NULL;
    session->source = name;
    CLI_TRY(console_check(session_open_named(session, name, &session->table, &error), &error));
    Outcome outcome = upkeep_for_each(&upkeep, upkeep_expire);
    upkeep_close(&upkeep);
    return outcome;
}

static icepin_status say_removed(void *state, const icepin_catalog_index *index,
                                 icepin_error *error) {
    (void)error;
    const Upkeep *upkeep = state;
    console_note("%s the index %s (%s) in %s, whose table is gone.",
                 upkeep->session->arguments->dry_run ? "Would remove" : "Removed", index->name,
                 phrase_of_size(index->stored_bytes).text, index->location);
    if (upkeep->as_json)
        json_print_line(json_of_index(index));
    return ICEPIN_OK;
}

Outcome index_catalog_expire(CliSession *session) {
    json_auto_t *list = allocated(json_array());
    Upkeep upkeep = {session};
    Outcome outcome = OUTCOME_OK;
    const char *last = NULL;
    icepin_error error;
    if (session->arguments->path_map.count > 0)
        return CLI_FAIL(OUTCOME_USAGE, "index expire deletes nothing through --path-map");
    CLI_TRY(gather(session, &upkeep.as_json, list));
    for (size_t i = 0; i < json_array_size(list) && !signals_caught(NULL); i++) {
        const char *table = json_text(json_array_get(list, i), "table");
        if (table && !texts_equal(table, last) &&
            expire_table(session, table, upkeep.as_json) != OUTCOME_OK)
            outcome = OUTCOME_FAILED;
        last = table;
    }
    session->source = NULL;
    icepin_catalog_indexes_options options = options_of(session);
    CLI_TRY(console_check(icepin_catalog_remove_gone_indexes(session->catalog, &options,
                                                             say_removed, &upkeep, &error),
                          &error));
    return outcome;
}
