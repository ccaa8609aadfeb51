/* Which snapshots, branches and tags a table keeps, by the rules of Iceberg's Java library. */
#ifndef ICEPIN_EXPIRE_RETENTION_H
#define ICEPIN_EXPIRE_RETENTION_H

#include "catalog/commit.h"

typedef struct Retention {
    int64_t now_ms;
    /* In place of the table's properties, unless they are NULL. */
    const uint64_t *older_than_ms;
    const uint64_t *keep_snapshots;
} Retention;

/* What is to leave a table. It starts as all false. */
typedef struct Removal {
    bool *snapshots;  /* One for each of the metadata's. */
    bool *statistics; /* For each snapshot: its statistics go, even if it stays. */
    bool *refs;       /* One for each of the metadata's. */
} Removal;

/* A Chooser of expiry.h, whose state is a Retention. */
icepin_status retention_choose(void *state, const LoadedTable *table, Arena *arena, Removal removal,
                               icepin_error *error);

#endif
