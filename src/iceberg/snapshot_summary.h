/* The counters and totals in a snapshot's summary, as Iceberg's Java library keeps them. */
#ifndef ICEPIN_ICEBERG_SNAPSHOT_SUMMARY_H
#define ICEPIN_ICEBERG_SNAPSHOT_SUMMARY_H

#include <inttypes.h>

#include "iceberg/manifest_entry.h"

/* icepin's own counter: the data files that a commit removes because all their rows are deleted. */
#define EMPTIED_FILES_PROPERTY "icepin.emptied-data-files"

typedef enum TallyKind {
    TALLY_DATA_FILES,
    TALLY_RECORDS,
    TALLY_DELETE_FILES,
    TALLY_POSITION_DELETE_FILES,
    TALLY_VECTORS,
    TALLY_EQUALITY_DELETE_FILES,
    TALLY_POSITION_DELETES,
    TALLY_EQUALITY_DELETES,
    TALLY_BYTES,
    TALLY_KINDS
} TallyKind;

/* Of the files that were added, or of those that were removed. */
typedef struct SnapshotTally {
    uint64_t counts[TALLY_KINDS];
} SnapshotTally;

void tally_entry(SnapshotTally *tally, const ManifestEntry *entry);

/* Sets a member of a summary, all of which are text. */
MUST_CHECK icepin_status summary_set_count(json_t *summary, const char *key, uint64_t count,
                                           icepin_error *error);

/* `parent` is the JSON of the parent snapshot, or NULL. A total that it lacks stays unknown. */
MUST_CHECK icepin_status summary_set_tallies(json_t *summary, const json_t *parent,
                                             const SnapshotTally *added,
                                             const SnapshotTally *removed, icepin_error *error);

/* Whether a writer sets this member itself. */
bool summary_key_is_reserved(const char *key);

/* The table property that holds a member of an expired snapshot's summary, by the ID of the
 * descendant that inherits it, and the member's key. expire/inheritance.h writes these. */
#define INHERITED_PREFIX "icepin.inherited."
#define INHERITED_PROPERTY INHERITED_PREFIX "%" PRId64 ".%s"

typedef struct GivenProperty {
    icepin_property property;
    size_t age;      /* 0 for a member of the head's summary, 1 for its parent's, and so on. */
    bool is_lasting; /* icepin's caller gave it, and so upkeep must not lose it. */
} GivenProperty;

/* NULL if it has none, or if the parent has expired. */
const Snapshot *summary_parent(const TableMetadata *metadata, const Snapshot *child);

/* Appends a GivenProperty for each member that is not reserved, from the newest summary that has it
 * among those of `head`, which may be NULL, and its ancestors. What they inherit counts as oldest.
 */
MUST_CHECK icepin_status summary_find_given(const TableMetadata *metadata, const Snapshot *head,
                                            Buffer *out, icepin_error *error);

#endif
