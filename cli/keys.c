#include "keys.h"

#include <stdlib.h>

#include "columns.h"

Outcome keys_parse(const Arguments *arguments, Keys *keys) {
    const Words *operands = &arguments->operands;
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

void keys_free(Keys *keys) {
    free(keys->pairs);
    free(keys->tests);
    free(keys->values);
}
