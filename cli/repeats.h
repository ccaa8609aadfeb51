/* Tells, in work that is repeated in rounds, which messages the last round did not have. */
#ifndef ICEPIN_CLI_REPEATS_H
#define ICEPIN_CLI_REPEATS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
typedef struct Repeats {
    bool has_rounds;
    uint64_t *hashes; /* Of the last round's messages, and then of this one's. */
    size_t last_count;
    size_t count;
} Repeats;

void repeats_next_round(Repeats *repeats);

/* Before the first round, every message is new. */
bool repeats_is_new(Repeats *repeats, const char *message);

void repeats_free(Repeats *repeats);

#endif
