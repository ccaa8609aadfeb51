#include "keys.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "columns.h"
#include "commands.h"
#include "destination.h"

Outcome keys_parse(const Arguments *arguments, Keys *keys) {
    const Words *operands = &arguments->operands;
    if (arguments->command->bit == COMMAND_LOOKUP && operands->count < 2 && !arguments->keys_from)
        return FAIL(OUTCOME_USAGE, "an argument is missing: icepin lookup %s",
                    arguments->command->synopsis);
    if (!arguments->keys_from && (arguments->key.count > 0 || arguments->unmatched))
        return FAIL(OUTCOME_USAGE, "%s goes with --keys-from",
                    arguments->unmatched ? "--unmatched" : "--key");
    if (arguments->unmatched && arguments->output &&
        strcmp(arguments->unmatched, arguments->output) == 0)
        return FAIL(OUTCOME_USAGE, "--unmatched and --output both name %s", arguments->output);
    keys->pairs = allocated(calloc(operands->count, sizeof *keys->pairs));
    for (size_t i = 1; i < operands->count; i++) {
        char *column = operands->items[i], *equals = find_unquoted(column, '=');
        if (!*equals || equals == column)
            return FAIL(OUTCOME_USAGE, "'%s' is not of the form COLUMN=VALUE", column);
        *equals = '\0';
        keys->pairs[keys->count++] = (icepin_property){column, equals + 1};
    }
    return OUTCOME_OK;
}

Outcome keys_build_filter(const Session *session, Keys *keys) {
    keys->tests = allocated(calloc(keys->count, sizeof *keys->tests));
    keys->values = allocated(calloc(keys->count, sizeof *keys->values));
    keys->filter = (icepin_filter){.op = ICEPIN_FILTER_AND, .operands = keys->tests};
    icepin_value *next_value = keys->values;
    for (size_t first = 0; first < keys->count; first++) {
        const char *column = keys->pairs[first].key;
        if (!column)
            continue;
        icepin_filter *test = &keys->tests[keys->filter.operand_count++];
        *test = (icepin_filter){.op = ICEPIN_FILTER_IN, .column = column, .values = next_value};
        for (icepin_property *pair = keys->pairs + first; pair < keys->pairs + keys->count;
             pair++) {
            bool same = false;
            if (pair->key)
                TRY(columns_are_same(session, column, pair->key, &same));
            if (same) {
                *next_value++ = icepin_text(pair->value);
                test->value_count++;
                pair->key = NULL; /* It has its place. */
            }
        }
    }
    return OUTCOME_OK;
}

/* The library reads regular files itself. */
static Outcome read_pipe(const char *path, char **data, size_t *size) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!file)
        return FAIL(OUTCOME_FAILED, "cannot open %s: %s", path, strerror(errno));
    size_t capacity = 1 << 15;
    do {
        capacity *= 2;
        *data = allocated(realloc(*data, capacity));
        *size += fread(*data + *size, 1, capacity - *size, file);
    } while (*size == capacity);
    int failure = ferror(file) ? errno : 0;
    if (file != stdin)
        (void)fclose(file);
    return failure ? FAIL(OUTCOME_FAILED, "cannot read %s: %s", path, strerror(failure))
                   : OUTCOME_OK;
}

Outcome keys_read_file(const Session *session, Keys *keys) {
    const Arguments *arguments = session->arguments;
    const char *path = arguments->keys_from;
    bool is_input = strcmp(path, "-") == 0;
    icepin_keys_options options = ICEPIN_KEYS_OPTIONS_INIT;
    options.path = is_input ? "standard input" : path;
    options.key_columns = words_of(&arguments->key);
    options.key_column_count = arguments->key.count;
    char *data = NULL;
    Outcome outcome = OUTCOME_OK;
    if (is_input || is_special_file(path))
        outcome = read_pipe(path, &data, &options.size);
    options.data = data;
    icepin_error error;
    if (outcome == OUTCOME_OK)
        outcome = console_check(icepin_keys_read(session->table, &options, &keys->stream, &error),
                                &error);
    free(data);
    return outcome;
}

void keys_free(Keys *keys) {
    if (keys->stream.release)
        keys->stream.release(&keys->stream);
    free(keys->pairs);
    free(keys->tests);
    free(keys->values);
}
