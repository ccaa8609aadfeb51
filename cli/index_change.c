/* `index create`, `register` and `drop`. They have no results, and report on standard error. */
#include <stdlib.h>
#include <string.h>

#include "columns.h"
#include "commands.h"
#include "phrase.h"

static void say_created(const CliSession *session, const icepin_index_info *info) {
    char *key = phrase_of_list(info->key_columns, info->key_column_count, ",");
    console_note("Created the index %s on %s (%s) in %.2f s: %s from %s, %s.", info->name,
                 session->source, key, console_elapsed_seconds(),
                 phrase_of_count(info->entries, "entry", "entries").text,
                 phrase_of_count(info->covered_files, "data file", "data files").text,
                 phrase_of_size(info->bytes).text);
    free(key);
    session_say_where_committed(session, info);
    if (info->inside_table)
        console_note("Note: the index lies in the table's folder. Spark's orphan-file removal "
                     "skips it, but\nTrino's or Glue's may delete it. "
                     "--index-root keeps indexes outside the table.");
}

static void say_exists(const CliSession *session, const icepin_index_info *info) {
    char *key = phrase_of_list(info->key_columns, info->key_column_count, ",");
    console_note("The index %s on %s (%s) exists already; nothing was changed.", info->name,
                 session->source, key);
    free(key);
}

static Outcome create(const CliSession *session, const char *const *included,
                      size_t included_count) {
    const Arguments *arguments = session->arguments;
    const char *name = arguments->operands.items[1];
    icepin_index_create_options options = ICEPIN_INDEX_CREATE_OPTIONS_INIT;
    options.key_columns = words_of(&arguments->key);
    options.key_column_count = arguments->key.count;
    options.included_columns = included;
    options.included_column_count = included_count;
    options.transform = arguments->transform;
    options.type = arguments->type;
    options.tokenizer = arguments->tokenizer;
    options.language = arguments->language;
    options.metric = arguments->metric;
    options.properties = arguments->properties.items;
    options.property_count = arguments->properties.count;
    options.memory = arguments->memory.value;
    icepin_error error;
    icepin_status status = icepin_index_create(session->table, name, &options, &error);
    bool existed = status == ICEPIN_ALREADY_EXISTS && arguments->if_not_exists;
    if (!existed)
        CLI_TRY(console_check(status, &error));

    icepin_index *index;
    if (icepin_index_open(session->table, name, &index, &error) != ICEPIN_OK)
        return CLI_FAIL(OUTCOME_FAILED, "the index %s %s, but cannot be opened: %s", name,
                        existed ? "exists already" : "was created", error.message);
    (existed ? say_exists : say_created)(session, icepin_index_describe(index));
    icepin_index_close(index);
    return OUTCOME_OK;
}

Outcome command_index_create(CliSession *session) {
    const Words *key = &session->arguments->key, *include = &session->arguments->include;
    if (key->count == 0)
        return CLI_FAIL(OUTCOME_USAGE, "index create needs --key COLUMNS");
    CLI_TRY(session_open(session));
    if (include->count != 1 || strcmp(include->items[0], "*") != 0)
        return create(session, words_of(include), include->count);
    AllColumns all = {0};
    Outcome outcome = columns_list(session, &all);
    if (outcome == OUTCOME_OK)
        outcome = create(session, all.names, all.count);
    columns_free(&all);
    return outcome;
}

Outcome command_index_register(CliSession *session) {
    char *const *operands = session->arguments->operands.items;
    icepin_index *index;
    icepin_error error;
    CLI_TRY(session_open(session));
    CLI_TRY(console_check(icepin_index_register(session->table, operands[1], operands[2], &error),
                          &error));
    console_note("Registered the index %s of %s.", operands[1], session->source);
    CLI_TRY(console_check(icepin_index_open(session->table, operands[1], &index, &error), &error));
    session_say_where_committed(session, icepin_index_describe(index));
    icepin_index_close(index);
    return OUTCOME_OK;
}

Outcome command_index_drop(CliSession *session) {
    const char *name = session->arguments->operands.items[1];
    CLI_TRY(session_open(session));
    /* It is opened only to learn its owner. One that is too damaged for that is dropped as well. */
    icepin_index *index;
    if (icepin_index_open(session->table, name, &index, NULL) != ICEPIN_OK)
        index = NULL;
    icepin_error error;
    Outcome outcome = console_check(icepin_index_drop(session->table, name, &error), &error);
    if (outcome == OUTCOME_OK)
        console_note("Dropped the index %s of %s.", name, session->source);
    if (outcome == OUTCOME_OK && index)
        session_say_where_committed(session, icepin_index_describe(index));
    icepin_index_close(index);
    return outcome;
}
