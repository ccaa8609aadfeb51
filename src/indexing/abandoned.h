/* The folders that killed builds leave beside an index's own. */
#ifndef ICEPIN_INDEXING_ABANDONED_H
#define ICEPIN_INDEXING_ABANDONED_H

#include "table/table.h"

typedef struct AbandonedRules {
    const char *own_uuid;
    bool deletes; /* Those whose build is known to have died. */
    bool warns;   /* Of the others. */
} AbandonedRules;

/* `folder` is that of the index's name. */
MUST_CHECK icepin_status abandoned_tidy(const TableState *table, const char *folder,
                                        AbandonedRules rules, Arena *arena, icepin_error *error);

#endif
