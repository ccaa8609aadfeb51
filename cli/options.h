/* The table of options, from which both the parser and the help work. */
#ifndef ICEPIN_CLI_OPTIONS_H
#define ICEPIN_CLI_OPTIONS_H

#include "arguments.h"

/* Each kind is stored in one type of member of Arguments. */
typedef enum OptionKind {
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* const char * */
    OPTION_COUNT,    /* Number, from 0 */
    OPTION_POSITIVE, /* Number, from 1 */
    OPTION_INTEGER,  /* Number, signed */
    OPTION_SIZE,     /* Number, of bytes */
    OPTION_SECONDS,  /* Number, above 0 and with fractions */
    OPTION_COLUMNS,  /* Words */
    OPTION_PAIR      /* Pairs. Only these may be repeated. */
} OptionKind;

/* Options of one such set exclude each other. */
enum {
    RIVALS_STATE = 1 << 0,
    RIVALS_INDEX = 1 << 1,
    RIVALS_FORMULAS = 1 << 2,
    RIVALS_COUNT = 1 << 3,
    RIVALS_EXPLAIN = 1 << 4,
    RIVALS_LIMIT = 1 << 5,
    RIVALS_PLAN = 1 << 6,
    RIVALS_MODE = 1 << 7,
    RIVALS_WATCH = 1 << 8,
    RIVALS_SCHEMA = 1 << 9,
    RIVALS_KEY_ESCAPES = 1 << 10
};

typedef struct Option {
    const char *name;
    const char *short_name;
    const char *value_name;
    OptionKind kind;
    size_t member;       /* Its offset in Arguments. */
    CommandSet commands; /* Those that take it. */
    unsigned rivals;
    const char *help;
} Option;

/* It ends with a zeroed row. A name has two rows if it means different things to two commands. */
extern const Option option_table[];

/* The first row by this name for any of `commands`, or NULL. */
const Option *option_find(const char *name, CommandSet commands);

/* `value` is NULL for a flag. */
Outcome option_store(const Option *option, char *value, Arguments *arguments);

#endif
