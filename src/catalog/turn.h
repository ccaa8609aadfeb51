/* Lets a commit that keeps losing have a turn.
 *
 * Against a writer that never pauses, a commit whose attempts take as long as that writer's may
 * lose for ever. So after a few losses it locks the table's local metadata folder, and icepin's
 * other writers wait for that lock before they make an attempt. This is only a courtesy: the
 * catalog still decides, the wait is bounded, and a lock that cannot be had changes nothing. */
#ifndef ICEPIN_CATALOG_TURN_H
#define ICEPIN_CATALOG_TURN_H

#include "base/context.h"

/* It starts zeroed. */
typedef struct Turn {
    bool is_open;
    bool is_held;
    int descriptor;
} Turn;

/* Waits while another has its turn. True if it has waited, so that the table may have changed. */
bool turn_await(Turn *turn, icepin_context *context, const char *metadata_location);

/* After each loss: takes the turn or gives it up. */
void turn_note_loss(Turn *turn, unsigned losses);

void turn_close(Turn *turn);

#endif
