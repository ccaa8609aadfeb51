/* `set` and `unset`, of a table and of a namespace. */
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "phrase.h"

/* An operand is not repeated in the message, since it may be a secret. */
static Outcome gather_changes(const Arguments *arguments, bool sets, Properties *out) {
    const char *command = arguments->command->name;
    for (size_t i = 1; i < arguments->operands.count; i++) {
        char *key = arguments->operands.items[i], *equals = sets ? strchr(key, '=') : NULL;
        if (sets && (!equals || equals == key))
            return CLI_FAIL(OUTCOME_USAGE, "%s takes each property as KEY=VALUE", command);
        if (equals)
            *equals = '\0';
        pairs_add(out, key, equals ? equals + 1 : NULL);
    }
    return out->count > 0 ? OUTCOME_OK : CLI_FAIL(OUTCOME_USAGE, "%s needs a KEY=VALUE", command);
}

static Outcome change_table(CliSession *session, Properties changes) {
    icepin_table *table;
    icepin_error error;
    CLI_TRY(session_open_target(session, &table));
    icepin_status status = icepin_table_set_properties(table, changes.items, changes.count, &error);
    icepin_table_close(table);
    return console_check(status, &error);
}

static Outcome change_namespace(CliSession *session, Properties changes) {
    const char *name = session->arguments->operands.items[0];
    icepin_error error;
    CLI_TRY(session_open_catalog(session));
    return console_check(
        icepin_namespace_update(session->catalog, name, changes.items, changes.count, &error),
        &error);
}

Outcome command_change_properties(CliSession *session) {
    const Arguments *arguments = session->arguments;
    bool sets = arguments->command->bit & (COMMAND_TABLE_SET | COMMAND_NAMESPACE_SET);
    bool is_table = arguments->command->bit & (COMMAND_TABLE_SET | COMMAND_TABLE_UNSET);
    Properties changes = {0};
    Outcome outcome = gather_changes(arguments, sets, &changes);
    if (outcome == OUTCOME_OK)
        outcome = (is_table ? change_table : change_namespace)(session, changes);
    free(changes.items);
    CLI_TRY(outcome);
    console_note("%s %s of the %s %s.", sets ? "Set" : "Unset",
                 phrase_of_count(changes.count, "property", "properties").text,
                 is_table ? "table" : "namespace", arguments->operands.items[0]);
    session_say_where_written(session);
    return OUTCOME_OK;
}
