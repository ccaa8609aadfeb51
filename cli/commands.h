/* cli/ is the icepin command. It parses, calls the library through its public API, and prints.
 *
 * main.c parses the arguments and runs one row of the table of commands. */
#ifndef ICEPIN_CLI_COMMANDS_H
#define ICEPIN_CLI_COMMANDS_H

#include "session.h"

enum {
    COMMAND_LOOKUP = 1 << 0,
    COMMAND_SCAN = 1 << 1,
    COMMAND_INDEX_CREATE = 1 << 2,
    COMMAND_INDEX_LIST = 1 << 3,
    COMMAND_INDEX_SHOW = 1 << 4,
    COMMAND_INDEX_DROP = 1 << 5,
    COMMAND_TABLE_SHOW = 1 << 6,
    COMMAND_ANY = (1 << 7) - 1
};

typedef struct Command {
    const char *name; /* One word, or two. */
    unsigned bit;
    /* NULL if the command is not supported. It opens the session, once it has found the rest of the
     * command line sound. */
    Outcome (*run)(Session *session);
    size_t least_operands;
    size_t most_operands;
    const char *synopsis;
    const char *summary;
    const char *details;
} Command;

/* It ends with a zeroed row. */
extern const Command command_table[];

Outcome command_query(Session *session);
Outcome command_index_create(Session *session);
Outcome command_index_drop(Session *session);
Outcome command_index_list(Session *session);
Outcome command_index_show(Session *session);
Outcome command_table_show(Session *session);

/* Of one command, or with NULL of all. */
void help_print(const Command *command);

#endif
