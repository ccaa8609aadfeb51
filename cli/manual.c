/* `icepin manual`: the man page, made of the same tables as the help. */
#include <stdlib.h>
#include <string.h>

#include "help.h"

static const char description[] =
    ".SH NAME\n"
    "icepin \\- key lookups, word search, nearest neighbours and upkeep for Iceberg tables\n"
    ".SH SYNOPSIS\n"
    ".B icepin\n"
    "COMMAND [OPTION...] [ARGUMENT...]\n"
    ".SH DESCRIPTION\n"
    "icepin gives Apache Iceberg tables secondary indexes, to find rows by key, by words or\n"
    "by nearest vector without a scan. It also writes, compacts and expires tables.\n"
    "An index never changes which rows pass a filter: data files that it does not cover are\n"
    "scanned. A search through a vector index is approximate.\n"
    "Results go to standard output, and all else to standard error.\n"
    ".PP";

static const char environment[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B ICEPIN_CATALOG\n"
    "The catalog, unless \\-\\-catalog is given.\n"
    "With neither, it is icepin/catalog.db under XDG_DATA_HOME, or under \\(ti/.local/share.\n"
    ".TP\n.B ICEPIN_INDEX_ROOT, ICEPIN_DISK_CACHE\n"
    "Defaults for \\-\\-index\\-root and \\-\\-disk\\-cache.\n"
    ".TP\n.B ICEPIN_READ_TOKEN, ICEPIN_WRITE_TOKEN, ICEPIN_METRICS_TOKEN\n"
    "The bearer tokens of the server.\n"
    ".TP\n.B PYICEBERG_HOME\n"
    "The first folder in which .pyiceberg.yaml is looked for.\n"
    ".TP\n.B AWS_*\n"
    "Credentials, region and endpoint of S3, as for the tools of AWS.\n"
    ".TP\n.B GOOGLE_APPLICATION_CREDENTIALS, AZURE_*\n"
    "Credentials, as for the libraries of Google Cloud and Azure.\n"
    ".TP\n.B TMPDIR\n"
    "Where a sort writes its temporary files.\n"
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nSuccess, also when no row matches.\n"
    ".TP\n.B 1\nFailure.\n"
    ".TP\n.B 2\nA malformed command line.\n"
    ".TP\n.B 3\nThe query would scan more than \\-\\-max\\-scan\\-bytes.\n"
    ".TP\n.B 4\nAn erasure has left places that may still hold the rows.";

/* Prints a line of plain text after a piece of roff, so that it can be pasted from the page. */
static void print_escaped(const char *roff, const char *text, size_t size) {
    static const char special[] = "\\-'\"";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(dq"};
    char *line = allocated(calloc(size + 1, sizeof "\\(aq")), *end = line;
    for (size_t i = 0; i < size; i++) {
        const char *found = strchr(special, text[i]);
        if (found)
            end = stpcpy(end, escapes[found - special]);
        else
            *end++ = text[i];
    }
    console_line("%s\\&%s", roff, line);
    free(line);
}

static void print_line(const char *roff, const char *text) {
    print_escaped(roff, text, strlen(text));
}

/* In the text of the help, an empty line ends a paragraph, and indented lines keep their shape. */
static void print_prose(const char *text) {
    for (bool in_example = false; *text;) {
        size_t size = strcspn(text, "\n");
        if (!in_example && *text == ' ')
            console_text(".EX");
        in_example = *text == ' ';
        if (size == 0)
            console_text(".PP");
        else
            print_escaped("", text, size);
        text += size + (text[size] == '\n');
        if (in_example && *text != ' ')
            console_text(".EE");
    }
}

static void print_option(const Option *option) {
    console_text(".TP");
    print_line(".B ", option_usage(option).text);
    print_line("", option->help);
}

static bool is_common(const Option *option) {
    return (option->commands & COMMAND_WORKING) == COMMAND_WORKING;
}

static void print_command(const Command *command) {
    print_line(".SS icepin ", command_usage(command).text);
    console_line("%s.", command->summary);
    print_prose(command->details);
    for (const Option *option = option_table; option->name; option++)
        if (option->commands & command->bit && !is_common(option))
            print_option(option);
}

Outcome command_manual(CliSession *session) {
    (void)session;
    console_line(".TH ICEPIN 1 \"\" \"icepin %s\"", icepin_version());
    console_text(description);
    print_prose(help_sources);
    console_text(".SH COMMON OPTIONS");
    for (const Option *option = option_table; option->name; option++)
        if (is_common(option))
            print_option(option);
    console_text(".SH COMMANDS");
    for (const Command *command = command_table; command->name; command++)
        print_command(command);
    console_text(environment);
    return OUTCOME_OK;
}
