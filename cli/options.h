/* The table of options, from which both the parser and the help work. */
#ifndef ICEPIN_CLI_OPTIONS_H
#define ICEPIN_CLI_OPTIONS_H

#include "arguments.h"

/* Each kind is stored in one type of member of Arguments. */
typedef enum OptionKind {
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* const char * */
    OPTION_COUNT,    /* OptionNumber, from 0 */
    OPTION_POSITIVE, /* OptionNumber, from 1 */
    OPTION_INTEGER,  /* OptionNumber, signed */
    OPTION_SIZE,     /* OptionNumber, of bytes */
    OPTION_SECONDS,  /* OptionNumber, above 0 and with fractions */
    OPTION_AGE,      /* OptionNumber, of milliseconds */
    OPTION_COLUMNS,  /* Words */
    OPTION_PAIR      /* Properties. Only these may be repeated. */
} OptionKind;

/* Options of one such set exclude each other. */
enum {
    EXCLUSIVE_STATE = 1 << 0,
    EXCLUSIVE_INDEX = 1 << 1,
    EXCLUSIVE_FORMULAS = 1 << 2,
    EXCLUSIVE_COUNT = 1 << 3,
    EXCLUSIVE_EXPLAIN = 1 << 4,
    EXCLUSIVE_LIMIT = 1 << 5,
    EXCLUSIVE_PLAN = 1 << 6,
    EXCLUSIVE_MODE = 1 << 7,
    EXCLUSIVE_WATCH = 1 << 8,
    EXCLUSIVE_HEADER = 1 << 9,
    EXCLUSIVE_KEY_ESCAPES = 1 << 10
};

typedef struct Option {
    const char *name;
    const char *short_name;
    const char *value_name;
    OptionKind kind;
    size_t member;       /* Its offset in Arguments. */
    CommandSet commands; /* Those that take it. */
    unsigned exclusions;
    const char *help;
} Option;

/* It ends with a zeroed row. A name has two rows if it means different things to two commands. */
extern const Option option_table[];

/* The first row by this name for any of `commands`, or NULL. */
const Option *option_find(const char *name, CommandSet commands);

/* `value` is NULL for a flag. */
Outcome option_store(const Option *option, char *value, Arguments *arguments);

#endif
