/* The `namespace` commands, but for those of properties.c. */
#include "commands.h"
#include "json.h"
#include "names.h"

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

Outcome command_namespace_drop(CliSession *session) {
    const char *name = session->arguments->operands.items[0];
    icepin_error error;
    CLI_TRY(session_open_catalog(session));
    CLI_TRY(console_check(icepin_namespace_drop(session->catalog, name, &error), &error));
    console_note("Dropped the namespace %s.", name);
    session_say_where_written(session);
    return OUTCOME_OK;
}
