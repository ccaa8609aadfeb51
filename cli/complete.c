/* `icepin complete`: what the last word of an unfinished command line may become. */
#include <string.h>

#include "commands.h"
#include "options.h"

/* What the words before the last have settled. */
typedef struct Line {
    const char *group;
    const Command *command;
    const char *option; /* The one whose value comes next. */
    bool options_ended;
} Line;

static void read_word(Line *line, const char *word) {
    if (line->option) {
        line->option = NULL;
    } else if (strcmp(word, "--") == 0) {
        line->options_ended = true;
    } else if (word[0] == '-' && !line->options_ended) {
        const Option *option = option_find(word, COMMAND_ANY);
        line->option = option && option->value_name ? word : NULL;
    } else if (!line->command) {
        Choices choices = command_choices(line->group);
        const Choice *choice = choices_find(&choices, word);
        if (choice) {
            line->group = choice->word;
            line->command = choice->command;
        }
    }
}

static void offer(const char *typed, const char *word, size_t size, const char *meaning) {
    if (strlen(typed) <= size && text_starts_with(word, typed))
        console_line("%.*s%s%s", (int)size, word, *meaning ? " " : "", meaning);
}

/* The name of a value lists its choices, as in "table|json". One in capitals stands for any. */
static void offer_values(const char *typed, const Option *option) {
    const char *name = option ? option->value_name : "";
    if (strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        return;
    for (size_t size; (size = strcspn(name, "|")) > 0; name += size + (name[size] == '|'))
        offer(typed, name, size, "");
}

Outcome command_complete(CliSession *session) {
    const Words *words = &session->arguments->operands;
    const char *typed = words->items[words->count - 1];
    Line line = {0};
    for (size_t i = 0; i + 1 < words->count; i++)
        read_word(&line, words->items[i]);

    CommandSet command = line.command ? line.command->bit : COMMAND_WORKING;
    if (line.option) {
        offer_values(typed, option_find(line.option, command));
    } else if (typed[0] == '-' && !line.options_ended) {
        for (const Option *option = option_table; option->name; option++)
            if ((option->commands & command) == command)
                offer(typed, option->name, strlen(option->name), option->help);
    } else if (!line.command) {
        Choices choices = command_choices(line.group);
        for (const Choice *choice = choices.items; choice < choices.items + choices.count; choice++)
            offer(typed, choice->word, strlen(choice->word), choice->summary);
    }
    return OUTCOME_OK;
}
