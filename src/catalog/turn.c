#include "catalog/turn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "storage/path.h"

/* An attempt that was under way may still win. Whoever wins after that heeds no lock, so the turn
 * is given up again, for as long as it was held. */
enum { FIRST_TURN_AFTER = 2, ATTEMPTS_IN_TURN = 3, LONGEST_WAIT_MS = 3000 };

static void open_folder(Turn *turn, const char *metadata_location) {
    const char *file = metadata_location ? path_local(metadata_location) : NULL;
    char folder[PATH_MAX];
    if (turn->is_open || !file)
        return;
    (void)snprintf(folder, sizeof folder, "%.*s", (int)(path_name(file) - file), file);
    turn->descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    turn->is_open = turn->descriptor >= 0;
}

static bool is_anothers(const Turn *turn) {
    if (flock(turn->descriptor, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    (void)flock(turn->descriptor, LOCK_UN);
    return false;
}

bool turn_await(Turn *turn, icepin_context *context, const char *metadata_location) {
    int waited_ms = 0;
    open_folder(turn, metadata_location);
    for (; turn->is_open && !turn->is_held && waited_ms < LONGEST_WAIT_MS && is_anothers(turn) &&
           context_check_cancelled(context, NULL) == ICEPIN_OK;
         waited_ms++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return waited_ms > 0;
}

void turn_note_loss(Turn *turn, unsigned losses) {
    bool is_due =
        losses >= FIRST_TURN_AFTER && (losses - FIRST_TURN_AFTER) / ATTEMPTS_IN_TURN % 2 == 0;
    if (turn->is_open && is_due != turn->is_held)
        turn->is_held =
            flock(turn->descriptor, is_due ? LOCK_EX | LOCK_NB : LOCK_UN) == 0 && is_due;
}

/* A child that was forked meanwhile shares the lock, which closing alone would leave to it. */
void turn_close(Turn *turn) {
    if (turn->is_held)
        (void)flock(turn->descriptor, LOCK_UN);
    if (turn->is_open)
        close(turn->descriptor);
}
