/* `table list`, `register`, `rename` and `drop`, which work on datasets too. */
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "json.h"
#include "names.h"

typedef struct ListedTables {
    const char *namespace_name;
    json_t *entries;
} ListedTables;

static icepin_status add_entry(void *state, const icepin_entry *entry, icepin_error *error) {
    (void)error;
    const ListedTables *listing = state;
    char *name = name_of_child(listing->namespace_name, entry->name);
    json_t *json = json_object();
    json_put(json, "name", json_of_text(name));
    json_put(json, "format", json_of_text(entry->format));
    json_put(json, "location", json_of_text(entry->location));
    json_add(listing->entries, json);
    free(name);
    return ICEPIN_OK;
}

static icepin_status list_one(icepin_catalog *catalog, const char *name, json_t *entries,
                              icepin_error *error) {
    return icepin_catalog_list_tables(catalog, name, add_entry, &(ListedTables){name, entries},
                                      error);
}

/* A namespace that is dropped meanwhile has nothing to list. */
static icepin_status list_below(icepin_catalog *catalog, const char *parent, json_t *entries,
                                icepin_error *error) {
    Words children = {0};
    icepin_status status = names_add_children(catalog, parent, &children, error);
    for (size_t i = 0; status == ICEPIN_OK && i < children.count; i++) {
        status = list_one(catalog, children.items[i], entries, error);
        if (status == ICEPIN_OK)
            status = list_below(catalog, children.items[i], entries, error);
        if (status == ICEPIN_NO_SUCH_NAMESPACE)
            status = ICEPIN_OK;
    }
    names_free(&children);
    return status;
}

static void print_entries(const json_t *entries) {
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        const char *name = json_text(entry, "name"), *format = json_text(entry, "format");
        if (strcmp(format, ICEPIN_FORMAT_ICEBERG) == 0)
            console_line("%s", name);
        else
            console_line("%s (%s)", name, format);
    }
}

Outcome command_table_list(CliSession *session) {
    const Words *operands = &session->arguments->operands;
    bool as_json;
    icepin_error error;
    CLI_TRY(session_wants_json(session, &as_json));
    CLI_TRY(session_open_catalog(session));
    json_t *entries = allocated(json_array());
    icepin_status status = operands->count > 0
                               ? list_one(session->catalog, operands->items[0], entries, &error)
                               : list_below(session->catalog, NULL, entries, &error);
    if (status == ICEPIN_OK && as_json)
        json_print_result(json_incref(entries));
    else if (status == ICEPIN_OK)
        print_entries(entries);
    json_decref(entries);
    return console_check(status, &error);
}

Outcome command_table_register(CliSession *session) {
    const Arguments *arguments = session->arguments;
    const char *name = arguments->operands.items[0];
    icepin_table_register_options options = ICEPIN_TABLE_REGISTER_OPTIONS_INIT;
    options.format = arguments->dataset_format;
    options.location = arguments->operands.items[1];
    options.properties = arguments->properties.items;
    options.property_count = arguments->properties.count;
    icepin_error error;
    if (options.property_count > 0 && !options.format)
        return CLI_FAIL(
            OUTCOME_USAGE,
            "--property needs --dataset-format: a table has its properties in its metadata file");
    CLI_TRY(session_open_catalog(session));
    CLI_TRY(console_check(
        icepin_catalog_register_table(session->catalog, name, &options, NULL, NULL, &error),
        &error));
    console_note("Registered %s.", name);
    session_say_where_written(session);
    return OUTCOME_OK;
}

Outcome command_table_rename(CliSession *session) {
    char *const *names = session->arguments->operands.items;
    icepin_error error;
    CLI_TRY(session_open_catalog(session));
    CLI_TRY(console_check(icepin_catalog_rename_table(session->catalog, names[0], names[1], &error),
                          &error));
    console_note("Renamed %s to %s.", names[0], names[1]);
    session_say_where_written(session);
    return OUTCOME_OK;
}

Outcome command_table_drop(CliSession *session) {
    const char *name = session->arguments->operands.items[0];
    icepin_table_drop_options options = ICEPIN_TABLE_DROP_OPTIONS_INIT;
    options.purge = session->arguments->purge;
    options.index_root = session_index_root(session);
    icepin_error error;
    CLI_TRY(session_open_catalog(session));
    CLI_TRY(
        console_check(icepin_catalog_drop_table(session->catalog, name, &options, &error), &error));
    console_note(options.purge ? "Dropped %s, and purged what was safe to delete."
                               : "Dropped %s. Its files stay where they are.",
                 name);
    session_say_where_written(session);
    return OUTCOME_OK;
}
