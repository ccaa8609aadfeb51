/* A catalog's entries: its tables, and its datasets of other formats. */
#ifndef ICEPIN_CATALOG_ENTRY_H
#define ICEPIN_CATALOG_ENTRY_H

#include "base/json.h"
#include "catalog/catalog.h"
#include "storage/path.h"

static inline bool entry_is_table(const icepin_entry *entry) {
    return strcmp(entry->format, ICEPIN_FORMAT_ICEBERG) == 0;
}

/* The state of entry_keep, a callback that copies a back end's answer into the arena. */
typedef struct KeptEntry {
    Arena *arena;
    icepin_entry *entry;
} KeptEntry;

icepin_status entry_keep(void *kept, const icepin_entry *entry, icepin_error *error);

/* The entry as the back end has it. A missing namespace is ICEPIN_NO_SUCH_TABLE too. */
MUST_CHECK icepin_status entry_find(icepin_catalog *catalog, icepin_name name, Arena *arena,
                                    icepin_entry *out, icepin_error *error);

/* The same, and of a table also its metadata, which the caller owns and which is NULL for a
 * dataset. Where that fails, `out->format` tells whether the entry itself was found. A table whose
 * reading the catalog restricts is ICEPIN_UNSUPPORTED. */
MUST_CHECK icepin_status entry_load(icepin_catalog *catalog, icepin_name name, PathMap map,
                                    Arena *arena, icepin_entry *out, json_t **metadata,
                                    icepin_error *error);

/* A table's metadata before it is parsed. It starts zeroed. */
typedef struct MetadataText {
    Slice content;
    const char *place; /* For messages. */
    Buffer file;
} MetadataText;

void metadata_text_free(MetadataText *text);

/* entry_load, up to the parsing. */
MUST_CHECK icepin_status entry_load_text(icepin_catalog *catalog, icepin_name name, PathMap map,
                                         Arena *arena, icepin_entry *out, MetadataText *text,
                                         icepin_error *error);

/* entry_load for work that hands on no row and no value, and so takes a restricted table too. */
MUST_CHECK icepin_status entry_inspect(icepin_catalog *catalog, icepin_name name, Arena *arena,
                                       icepin_entry *out, json_t **metadata, icepin_error *error);

/* Refuses a dataset, with its format named. */
MUST_CHECK icepin_status entry_check_table(icepin_name name, const icepin_entry *entry,
                                           icepin_error *error);

/* Refuses a new entry's name that has no namespace. */
MUST_CHECK icepin_status entry_check_name(icepin_name name, icepin_error *error);

/* Gives the entry a `metadata_json`, if it has none and `metadata` is not NULL. */
MUST_CHECK icepin_status entry_spell_metadata(icepin_entry *entry, const json_t *metadata,
                                              Arena *arena, icepin_error *error);

/* Visits the entries, as listings give them, of the first `most_namespaces` namespaces at or below
 * `start`. Those that vanish meanwhile or may not be seen are passed over. Names stay in `arena`.
 */
typedef icepin_status (*EntryVisitor)(void *state, icepin_name name, const icepin_entry *entry,
                                      icepin_error *error);
MUST_CHECK icepin_status entry_visit_all(icepin_catalog *catalog, icepin_name start,
                                         size_t most_namespaces, Arena *arena, EntryVisitor visit,
                                         void *state, icepin_error *error);

/* Adds to the error that there is no table `name` the one that was probably meant, if any. */
void entry_suggest(icepin_catalog *catalog, icepin_name name, icepin_error *error);

#endif
