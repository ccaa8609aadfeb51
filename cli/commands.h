/* cli/ is the icepin command. It parses, calls the library through its public API, and prints.
 *
 * main.c has the arguments parsed by the table of options.c, and runs one row of the table of
 * commands.c. The command opens its handles through a CliSession, and writes only through
 * console.h. Of the library's inside it uses only the helpers of src/base and the names of index
 * types. */
#ifndef ICEPIN_CLI_COMMANDS_H
#define ICEPIN_CLI_COMMANDS_H

#include "session.h"

#define COMMAND_LOOKUP ((CommandSet)1 << 0)
#define COMMAND_SCAN ((CommandSet)1 << 1)
#define COMMAND_INDEX_CREATE ((CommandSet)1 << 2)
#define COMMAND_INDEX_REFRESH ((CommandSet)1 << 3)
#define COMMAND_INDEX_EXPIRE ((CommandSet)1 << 4)
#define COMMAND_INDEX_VERIFY ((CommandSet)1 << 5)
#define COMMAND_INDEX_LIST ((CommandSet)1 << 6)
#define COMMAND_INDEX_SHOW ((CommandSet)1 << 7)
#define COMMAND_INDEX_DROP ((CommandSet)1 << 8)
#define COMMAND_TABLE_SHOW ((CommandSet)1 << 9)
#define COMMAND_INDEX_REGISTER ((CommandSet)1 << 10)
#define COMMAND_TABLE_CREATE ((CommandSet)1 << 11)
#define COMMAND_TABLE_APPEND ((CommandSet)1 << 12)
#define COMMAND_TABLE_IMPORT ((CommandSet)1 << 13)
#define COMMAND_TABLE_LIST ((CommandSet)1 << 14)
#define COMMAND_TABLE_REGISTER ((CommandSet)1 << 15)
#define COMMAND_TABLE_RENAME ((CommandSet)1 << 16)
#define COMMAND_TABLE_DROP ((CommandSet)1 << 17)
#define COMMAND_NAMESPACE_CREATE ((CommandSet)1 << 18)
#define COMMAND_NAMESPACE_LIST ((CommandSet)1 << 19)
#define COMMAND_NAMESPACE_SHOW ((CommandSet)1 << 20)
#define COMMAND_NAMESPACE_SET ((CommandSet)1 << 21)
#define COMMAND_NAMESPACE_UNSET ((CommandSet)1 << 22)
#define COMMAND_NAMESPACE_DROP ((CommandSet)1 << 23)
#define COMMAND_SERVE ((CommandSet)1 << 24)
#define COMMAND_TABLE_UPSERT ((CommandSet)1 << 25)
#define COMMAND_TABLE_DELETE ((CommandSet)1 << 26)
#define COMMAND_TABLE_CONVERT ((CommandSet)1 << 27)
#define COMMAND_MANUAL ((CommandSet)1 << 28)
#define COMMAND_COMPLETE ((CommandSet)1 << 29)
#define COMMAND_TABLE_SET ((CommandSet)1 << 30)
#define COMMAND_TABLE_UNSET ((CommandSet)1 << 31)
#define COMMAND_SEARCH ((CommandSet)1 << 32)
#define COMMAND_TABLE_EXPIRE ((CommandSet)1 << 40)
#define COMMAND_TABLE_ERASE ((CommandSet)1 << 41)
#define COMMAND_TABLE_COMPACT ((CommandSet)1 << 44)
#define COMMAND_MAINTAIN ((CommandSet)1 << 45)
#define COMMAND_ANY (~(CommandSet)0)
#define COMMAND_WORKING (~(COMMAND_MANUAL | COMMAND_COMPLETE)) /* Those that open a session. */

typedef struct Command {
    const char *name; /* One word, or two. */
    CommandSet bit;
    /* It opens the session, once it has found the rest of the command line sound. */
    Outcome (*run)(CliSession *session);
    size_t least_operands;
    size_t most_operands;
    const char *synopsis;
    const char *summary;
    const char *details;
} Command;

/* It ends with a zeroed row. */
extern const Command command_table[];

/* A word of a command's name. */
typedef struct Choice {
    const char *word;
    const char *summary;
    const Command *command; /* NULL for a group, such as "index", which another word must follow. */
} Choice;

#define MOST_CHOICES 64

typedef struct Choices {
    Choice items[MOST_CHOICES];
    size_t count;
} Choices;

/* The words that may follow a group's, or with NULL those that may come first. */
Choices command_choices(const char *group);
const Choice *choices_find(const Choices *choices, const char *word);

Outcome command_query(CliSession *session);
Outcome command_index_create(CliSession *session);
Outcome command_index_refresh(CliSession *session);
Outcome command_index_expire(CliSession *session);
Outcome command_index_verify(CliSession *session);
Outcome command_index_drop(CliSession *session);
Outcome command_index_list(CliSession *session);
Outcome command_index_show(CliSession *session);
Outcome command_table_show(CliSession *session);
Outcome command_index_register(CliSession *session);
Outcome command_table_create(CliSession *session);
Outcome command_table_append(CliSession *session);
Outcome command_table_import(CliSession *session);
Outcome command_table_upsert(CliSession *session);
Outcome command_table_delete(CliSession *session);
Outcome command_table_convert(CliSession *session);
Outcome command_table_compact(CliSession *session);
Outcome command_table_erase(CliSession *session);
Outcome command_table_expire(CliSession *session);
Outcome command_table_list(CliSession *session);
Outcome command_table_register(CliSession *session);
Outcome command_table_rename(CliSession *session);
Outcome command_table_drop(CliSession *session);
Outcome command_namespace_create(CliSession *session);
Outcome command_namespace_list(CliSession *session);
Outcome command_namespace_show(CliSession *session);
Outcome command_change_properties(CliSession *session);
Outcome command_namespace_drop(CliSession *session);
Outcome command_maintain(CliSession *session);
Outcome command_serve(CliSession *session);
Outcome command_manual(CliSession *session);
Outcome command_complete(CliSession *session);

#endif
