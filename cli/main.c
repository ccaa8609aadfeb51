#include <malloc.h>

#include "commands.h"
#include "help.h"
#include "signals.h"

static Outcome run(const Arguments *arguments) {
    if (arguments->help) {
        help_print(arguments->command, arguments->group);
        return OUTCOME_OK;
    }
    if (arguments->version) {
        console_line("icepin %s", icepin_version());
        return OUTCOME_OK;
    }
    CliSession session = {.arguments = arguments};
    Outcome outcome = arguments->command->run(&session);
    session_close(&session);
    return outcome;
}

/* Left to itself, glibc keeps freed blocks of up to 32 MiB in a heap for each thread. */
static void give_back_freed_memory(void) {
#ifdef M_MMAP_THRESHOLD
    (void)mallopt(M_MMAP_THRESHOLD, 256 << 10);
#endif
}

int main(int argc, char **argv) {
    console_open();
    signals_catch();
    Arguments arguments;
    Outcome outcome = arguments_parse(argc, argv, &arguments);
    if (outcome == OUTCOME_OK && arguments.memory.value > 0)
        give_back_freed_memory();
    if (outcome == OUTCOME_OK)
        outcome = run(&arguments);
    if (outcome == OUTCOME_USAGE)
        console_note("See 'icepin %s%s--help'.", arguments.command ? arguments.command->name : "",
                     arguments.command ? " " : "");
    arguments_free(&arguments);
    outcome = console_close(outcome);
    signals_raise_caught();
    return (int)outcome;
}
