/* src/table opens tables, and tells what they and their indexes hold without reading a row.
 *
 * This header holds one state of a table, which never changes. Scans and lookups share it.
 * index_view.h shows an index as that state sees it. */
#ifndef ICEPIN_TABLE_TABLE_H
#define ICEPIN_TABLE_TABLE_H

#include "base/json.h"
#include "catalog/index_store.h"
#include "icepin/table.h"
#include "scan/plain.h"

#define USUAL_INDEX_ROOT "_index" /* In the table's folder. */

typedef struct TableState {
    atomic_size_t references;
    icepin_context *context;
    Arena arena;
    const char *name; /* As the caller wrote it. */
    const Field *schema;

    const TableMetadata *metadata; /* NULL for plain files. */
    CacheEntry *metadata_pin;      /* Holds what that points to, unless it is NULL. */
    const char *metadata_location;
    const Snapshot *snapshot; /* May be NULL. */
    bool is_current;          /* No option chose the snapshot. */
    const char *ref;          /* The branch or tag that did, or NULL. */
    const char *folder;       /* Where the table lies. */
    PathMap path_map;         /* The caller's mappings, and then that of a copy. */
    PathMap callers_map;
    bool is_confined;
    IndexStore indexes;

    /* NULL unless it was opened by name, which `name` then is. It holds a reference. */
    icepin_catalog *catalog;

    PlainFiles plain;
    struct TableState *origin; /* Owns the text of a state that table_state_retype made. */
} TableState;

/* Leaves room for one more after the copies. */
MUST_CHECK icepin_status path_mappings_copy(const icepin_path_mapping *mappings, size_t count,
                                            Arena *arena, icepin_path_mapping **out,
                                            icepin_error *error);

/* The arguments are those of icepin_table_open, already checked. */
MUST_CHECK icepin_status table_state_of_source(icepin_context *context, const char *source,
                                               const icepin_table_options *options,
                                               const TextRules *text_rules, TableState **out,
                                               icepin_error *error);

/* For a state of text: see plain_files_retype. */
MUST_CHECK icepin_status table_state_retype(TableState *origin, const TextTarget *target,
                                            TableState **out, icepin_error *error);

icepin_context *table_context(const icepin_table *table);

/* The handle's present state, with a reference that the caller gives back. */
TableState *table_state_of(icepin_table *table);

/* Opens the handle's source again, and leaves the handle as it is. */
MUST_CHECK icepin_status table_state_open(const icepin_table *table, TableState **out,
                                          icepin_error *error);

/* The same at the current snapshot, whichever the handle was opened at. */
MUST_CHECK icepin_status table_state_open_current(const icepin_table *table, TableState **out,
                                                  icepin_error *error);

/* The state that the handle, which was opened by name, would have on this metadata. */
MUST_CHECK icepin_status table_state_on(const icepin_table *table, const char *location,
                                        const json_t *metadata, TableState **out,
                                        icepin_error *error);

/* The state of a table that entry_load has given. `options` name its catalog. */
MUST_CHECK icepin_status table_state_of_entry(const char *name, const icepin_entry *entry,
                                              const json_t *metadata,
                                              const icepin_table_options *options, TableState **out,
                                              icepin_error *error);

/* For a state that has its metadata from a catalog or the caller. If the table is a copy with files
 * of its own, gives their folder and turns to the indexes there. Otherwise it gives NULL. */
MUST_CHECK icepin_status table_adopt_copy(TableState *state, const char **folder,
                                          icepin_error *error);

/* Refuses a change to a copy that was opened by name. */
MUST_CHECK icepin_status table_refuse_copy(const TableState *state, icepin_error *error);

/* Gives back the reference unless it is NULL, and sets it to NULL. */
void table_state_release(TableState **reference);

ManifestScope table_scope(const TableState *state, Io io);

/* The first stage of a plan. Only a table's files keep statistics. */
MUST_CHECK icepin_status table_plan(const TableState *state, Io io, const Filter *filter,
                                    Columns kept, Arena *arena, FilePlan *out, icepin_error *error);

#endif
