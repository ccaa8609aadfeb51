/* One attempt at giving a table its next metadata file, in a catalog that only swaps pointers. */
#ifndef ICEPIN_CATALOG_VERSION_H
#define ICEPIN_CATALOG_VERSION_H

#include "catalog/commit.h"

/* Writes `metadata` durably, and swaps it in for `base`, or with NULL adds the table. Where a rival
 * came first, that is ICEPIN_CONFLICT or ICEPIN_ALREADY_EXISTS. A lost answer is settled by looking
 * for the file in the table's log. After any failure but ICEPIN_OUTCOME_UNKNOWN, nothing has
 * changed and nothing is left behind. */
MUST_CHECK icepin_status version_store(icepin_catalog *catalog, icepin_name name,
                                       const LoadedTable *base, const json_t *metadata,
                                       Arena *arena, icepin_entry *out, icepin_error *error);

/* Whether a metadata file was written by version_store for this catalog, as its name tells. If no
 * table here has or had that file, it is of a writer that lost or was killed, and so is no version
 * of a copy of the table in another catalog. */
bool version_is_for(const icepin_catalog *catalog, const char *file);

/* Whether the table has an object in its `list` whose `member` is `value`, or has that text as its
 * location, in several looks with pauses. Whatever goes wrong, the answer is no. */
bool version_turns_up(icepin_catalog *catalog, icepin_name name, const char *list,
                      const char *member, const json_t *value);

#endif
