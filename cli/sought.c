#include "sought.h"

#include <stdlib.h>

#include "base/json_vectors.h"

static Outcome parse_recall(const char *text, double *out) {
    char *end;
    *out = strtod(text, &end);
    if (*end || !(*out > 0 && *out <= 1))
        return CLI_FAIL(OUTCOME_USAGE,
                        "--recall takes a number above 0 and up to 1, such as 0.99, and not '%s'",
                        text);
    return OUTCOME_OK;
}

static Outcome parse_near(const char *text, Sought *out) {
    json_auto_t *json = NULL;
    icepin_error error;
    icepin_status status = json_parse_with(slice_of(text), JSON_DECODE_INT_AS_REAL, &json, &error);
    if (status == ICEPIN_CORRUPT)
        return CLI_FAIL(OUTCOME_USAGE, "--near takes JSON, such as '[0.12, -0.4]': %s",
                        error.message);
    if (status == ICEPIN_OK)
        status = json_to_queries(json, &out->arena, &out->search, &error);
    if (status == ICEPIN_INVALID_ARGUMENT)
        return CLI_FAIL(OUTCOME_USAGE, "--near: %s", error.message);
    return console_check(status, &error);
}

Outcome sought_parse(const Arguments *arguments, Sought *out) {
    if (!arguments->on ||
        (arguments->text != NULL) + (arguments->near != NULL) + (arguments->near_from != NULL) != 1)
        return CLI_FAIL(OUTCOME_USAGE, "search needs --on COLUMN, and one of --text WORDS, --near "
                                       "VECTOR and --near-from FILE");
    out->arena.allocator = &system_allocator;
    out->search = (icepin_search){sizeof out->search,
                                  arguments->on,
                                  arguments->text,
                                  arguments->language,
                                  .metric = arguments->metric,
                                  .exact = arguments->exact};
    if (arguments->recall)
        CLI_TRY(parse_recall(arguments->recall, &out->search.recall));
    return arguments->near ? parse_near(arguments->near, out) : OUTCOME_OK;
}

Outcome sought_open_file(const CliSession *session, Sought *sought) {
    const char *path = session->arguments->near_from;
    if (!path)
        return OUTCOME_OK;
    /* The options that choose a snapshot are the searched table's. */
    sought->plain.command = session->arguments->command;
    sought->file =
        (CliSession){&sought->plain, .context = session->context, .catalog = session->catalog};
    sought->search.near_from = &sought->queries;
    CLI_TRY(text_arguments_parse(&sought->plain, &sought->file.text));
    Outcome outcome = session_open_rows(&sought->file, path, NULL, &sought->queries);
    if (outcome != OUTCOME_OK)
        console_note(
            "--near-from is read without the other options. It takes a table, Parquet, or JSON "
            "Lines such as {\"q\": [0.12, -0.4]}.");
    return outcome;
}

void sought_free(Sought *sought) {
    if (sought->queries.release)
        sought->queries.release(&sought->queries);
    sought->file.context = NULL;
    sought->file.catalog = NULL;
    session_close(&sought->file);
    arena_free(&sought->arena);
}
