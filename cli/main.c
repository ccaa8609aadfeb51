#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "commands.h"
#include "help.h"
#include "signals.h"

/* Left to itself, glibc keeps freed blocks of up to 32 MiB in a heap for each thread. */
static void give_back_freed_memory(void) {
#ifdef M_MMAP_THRESHOLD
    (void)mallopt(M_MMAP_THRESHOLD, 256 << 10);
#endif
}

/* A lookup touches a few megabytes once, and faulting them in 4 KiB at a time takes as long as
 * its work. So its threads share one heap, which starts with huge pages. */
static void start_heap_with_huge_pages(void) {
#if defined(M_ARENA_MAX) && defined(MADV_HUGEPAGE)
    enum { PAGE = 4 << 10, HUGE_PAGE = 2 << 20, HEAP = 16 << 20 };
    (void)mallopt(M_ARENA_MAX, 1);
    (void)mallopt(M_MMAP_THRESHOLD, 2 * HEAP);
    (void)mallopt(M_TRIM_THRESHOLD, 2 * HEAP);
    /* The block's header is written before the advice, so it must lie just before a huge page. */
    (void)sbrk((intptr_t)(-((uintptr_t)sbrk(0) + PAGE) % HUGE_PAGE));
    char *block = malloc(HEAP);
    if (block)
        (void)madvise(block - (uintptr_t)block % PAGE, HEAP, MADV_HUGEPAGE);
    free(block);
#endif
}

static Outcome run(const Arguments *arguments) {
    if (arguments->help) {
        help_print(arguments->command, arguments->group);
        return OUTCOME_OK;
    }
    if (arguments->version) {
        console_line("icepin %s", icepin_version());
        return OUTCOME_OK;
    }
    if (arguments->memory.value > 0)
        give_back_freed_memory();
    else if (strcmp(arguments->command->name, "lookup") == 0)
        start_heap_with_huge_pages();
    CliSession session = {.arguments = arguments};
    Outcome outcome = arguments->command->run(&session);
    session_close(&session);
    return outcome;
}

int main(int argc, char **argv) {
    console_open();
    signals_catch();
    Arguments arguments;
    Outcome outcome = arguments_parse(argc, argv, &arguments);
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
