/* What --help prints. */
#ifndef ICEPIN_CLI_HELP_H
#define ICEPIN_CLI_HELP_H

#include "commands.h"
#include "options.h"

/* What SOURCE and COLUMNS stand for. */
extern const char help_sources[];

typedef struct Usage {
    char text[64];
} Usage;

/* "index drop TABLE NAME". */
Usage command_usage(const Command *command);

/* "-o, --output FILE". */
Usage option_usage(const Option *option);

/* Of one command, or else of a group, or of all if both are NULL. */
void help_print(const Command *command, const char *group);

#endif
