/* The `namespace` commands. */
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "json.h"
#include "names.h"
#include "phrase.h"

Outcome command_namespace_create(CliSession *session) {
    const Arguments *arguments = session->arguments;
    const char *name = arguments->operands.items[0];
    icepin_error error;
    CLI_TRY(session_open_catalog(session));
    icepin_status status = icepin_namespace_create(
        session->catalog, name, arguments->properties.items, arguments->properties.count, &error);
    if (status == ICEPIN_ALREADY_EXISTS && arguments->if_not_exists) {
        console_note("The namespace %s exists already; nothing was changed.", name);
        return OUTCOME_OK;
    }
    CLI_TRY(console_check(status, &error));
    console_note("Created the namespace %s.", name);
    session_say_where_written(session);
    return OUTCOME_OK;
}

Outcome command_namespace_list(CliSession *session) {
    const Words *operands = &session->arguments->operands;
    bool as_json;
    Words names = {0};
    icepin_error error;
    CLI_TRY(session_wants_json(session, &as_json));
    CLI_TRY(session_open_catalog(session));
    icepin_status status = names_add_children(
        session->catalog, operands->count > 0 ? operands->items[0] : NULL, &names, &error);
    if (status == ICEPIN_OK && as_json)
        json_print_result(json_of_texts(words_of(&names), names.count));
    for (size_t i = 0; status == ICEPIN_OK && !as_json && i < names.count; i++)
        console_line("%s", names.items[i]);
    names_free(&names);
    return console_check(status, &error);
}

/* It goes into the JSON object, or without one to the console. */
static icepin_status show_property(void *object, const icepin_property *property,
                                   icepin_error *error) {
    (void)error;
    if (object)
        json_put_property(object, property);
    else
        console_line("%s=%s", property->key, property->value);
    return ICEPIN_OK;
}

Outcome command_namespace_show(CliSession *session) {
    const char *name = session->arguments->operands.items[0];
    bool as_json;
    icepin_error error;
    CLI_TRY(session_wants_json(session, &as_json));
    CLI_TRY(session_open_catalog(session));
    json_t *properties = as_json ? allocated(json_object()) : NULL;
    icepin_status status =
        icepin_namespace_load(session->catalog, name, show_property, properties, &error);
    if (status == ICEPIN_OK && as_json)
        json_print_result(
            allocated(json_pack("{so sO}", "name", json_of_text(name), "properties", properties)));
    json_decref(properties);
    return console_check(status, &error);
}

static Outcome update(CliSession *session, const Properties *changes, const char *verb) {
    const char *name = session->arguments->operands.items[0];
    icepin_error error;
    CLI_TRY(session_open_catalog(session));
    CLI_TRY(console_check(
        icepin_namespace_update(session->catalog, name, changes->items, changes->count, &error),
        &error));
    console_note("%s %s of the namespace %s.", verb,
                 phrase_of_count(changes->count, "property", "properties").text, name);
    session_say_where_written(session);
    return OUTCOME_OK;
}

/* An operand is not repeated in the message, since it may be a secret. */
static Outcome gather_settings(const Arguments *arguments, Properties *out) {
    for (size_t i = 1; i < arguments->operands.count; i++) {
        char *key = arguments->operands.items[i], *equals = strchr(key, '=');
        if (!equals || equals == key)
            return CLI_FAIL(OUTCOME_USAGE, "namespace set takes each property as KEY=VALUE");
        *equals = '\0';
        pairs_add(out, key, equals + 1);
    }
    return out->count > 0 ? OUTCOME_OK : CLI_FAIL(OUTCOME_USAGE, "namespace set needs a KEY=VALUE");
}

Outcome command_namespace_set(CliSession *session) {
    Properties changes = {0};
    Outcome outcome = gather_settings(session->arguments, &changes);
    if (outcome == OUTCOME_OK)
        outcome = update(session, &changes, "Set");
    free(changes.items);
    return outcome;
}

Outcome command_namespace_unset(CliSession *session) {
    const Words *operands = &session->arguments->operands;
    Properties changes = {0};
    for (size_t i = 1; i < operands->count; i++)
        pairs_add(&changes, operands->items[i], NULL);
    Outcome outcome = update(session, &changes, "Unset");
    free(changes.items);
    return outcome;
}

Outcome command_namespace_drop(CliSession *session) {
    const char *name = session->arguments->operands.items[0];
    icepin_error error;
    CLI_TRY(session_open_catalog(session));
    CLI_TRY(console_check(icepin_namespace_drop(session->catalog, name, &error), &error));
    console_note("Dropped the namespace %s.", name);
    session_say_where_written(session);
    return OUTCOME_OK;
}
