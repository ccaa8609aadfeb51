/* A feed stores its offset as a property of a snapshot. If later commits do not repeat it, an
 * expiry would lose the offset with that snapshot, and the feed would start again from the
 * beginning. So the expiry leaves such properties to an heir, the oldest snapshot that stays in a
 * branch's history. A snapshot cannot be changed, so they become table properties that name the
 * heir. */
#ifndef ICEPIN_EXPIRE_INHERITANCE_H
#define ICEPIN_EXPIRE_INHERITANCE_H

#include "expire/retention.h"

/* Adds the updates that record what the heirs inherit, and that drop all other such records. */
MUST_CHECK icepin_status inheritance_put(const TableMetadata *metadata, Removal removal,
                                         Arena *arena, json_t *updates, icepin_error *error);

#endif
