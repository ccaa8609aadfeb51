#include "help.h"

#include <stdio.h>
#include <string.h>

const char help_sources[] =
    "A SOURCE is a table: its name in the catalog, its folder or its metadata file. It may\n"
    "also be plain files: a Parquet, CSV or JSON Lines file, a folder of them, a quoted\n"
    "glob, or - for text on standard input. COLUMNS is a comma-separated list of names,\n"
    "in which a.b is a field of a struct.";

Usage command_usage(const Command *command) {
    Usage usage;
    (void)snprintf(usage.text, sizeof usage.text, "%s%s%s", command->name,
                   *command->synopsis ? " " : "", command->synopsis);
    return usage;
}

Usage option_usage(const Option *option) {
    Usage usage;
    (void)snprintf(usage.text, sizeof usage.text, "%s%s%s%s%s",
                   option->short_name ? option->short_name : "", option->short_name ? ", " : "",
                   option->name, option->value_name ? " " : "",
                   option->value_name ? option->value_name : "");
    return usage;
}

/* A term that is too long for its column has the line to itself. */
static void print_entry(const char *term, const char *meaning) {
    enum { WIDTH = 25 };
    bool fits = strlen(term) + 2 <= WIDTH;
    if (!fits)
        console_line("  %s", term);
    console_line("  %-*s%s", WIDTH, fits ? term : "", meaning);
}

static void print_overview(void) {
    console_text("icepin: secondary indexes for Apache Iceberg tables. It looks rows up by key,\n"
                 "searches by words, finds nearest neighbours, and does the tables' upkeep.\n\n"
                 "Usage: icepin COMMAND [OPTION...]\n\nCommands:");
    for (const Command *command = command_table; command->name; command++)
        print_entry(command->name, command->summary);
    console_text("\n");
    console_text(help_sources);
    console_text("\nName a catalog with --catalog sqlite:///catalog.db, or in ICEPIN_CATALOG.\n"
                 "'icepin COMMAND --help' describes a command, and 'icepin --version' prints\n"
                 "the version. The exit status is 0 on success, 1 on failure, 2 on a usage error,\n"
                 "3 if a query would go over --max-scan-bytes, and 4 if an erasure is incomplete.");
}

static void print_group(const char *group) {
    Choices groups = command_choices(NULL), members = command_choices(group);
    console_line("Usage: icepin %s COMMAND [OPTION...]", group);
    console_text("\n");
    console_line("%s.", choices_find(&groups, group)->summary);
    console_text("\nCommands:");
    for (size_t i = 0; i < members.count; i++)
        print_entry(members.items[i].command->name, members.items[i].summary);
    console_text("\n");
    console_line("'icepin %s COMMAND --help' describes a command.", group);
}

void help_print(const Command *command, const char *group) {
    if (!command) {
        group ? print_group(group) : print_overview();
        return;
    }
    console_line("Usage: icepin %s", command_usage(command).text);
    console_text("\n");
    console_line("%s.", command->summary);
    console_text(command->details);
    if (command->bit & (COMMAND_LOOKUP | COMMAND_SCAN | COMMAND_SEARCH | COMMAND_TABLE_CREATE |
                        COMMAND_TABLE_APPEND)) {
        console_text("\n");
        console_text(help_sources);
    }
    console_text("\nOptions:");
    for (const Option *option = option_table; option->name; option++)
        if (option->commands & command->bit)
            print_entry(option_usage(option).text, option->help);
}
