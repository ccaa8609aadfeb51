#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

static atomic_int caught;

static void remember(int number) {
    caught = number;
}

/* Without SA_RESTART, so that a write to a reader who has stopped reading is interrupted. */
static void handle(int number, void (*handler)(int)) {
    sigaction(number, &(struct sigaction){.sa_handler = handler}, NULL);
}

/* What the caller ignores, as nohup does, stays ignored. */
static void catch_unless_ignored(int number) {
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
        handle(number, remember);
}

void signals_catch(void) {
    handle(SIGPIPE, SIG_IGN);
    handle(SIGXFSZ, SIG_IGN);
    catch_unless_ignored(SIGINT);
    catch_unless_ignored(SIGTERM);
    catch_unless_ignored(SIGHUP);
}

bool signals_caught(void *state) {
    (void)state;
    return caught != 0;
}

void signals_raise_caught(void) {
    if (!caught)
        return;
    handle(caught, SIG_DFL);
    (void)raise(caught);
}
