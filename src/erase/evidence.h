/* Which snapshots and manifests bear a trace of the rows that are being erased.
 *
 * A suspect is a file that a manifest names, and whose partition and bounds do not rule the rows
 * out. Each is read once. It is tainted in these cases:
 *
 *   Any file            It stores such a row, or cannot be read.
 *                       It is gone, and older than the erasure: its bounds may be a row's values.
 *   Equality deletes    They lack a column of the filter, and may be of a tainted data file's keys.
 *   Position deletes    Their partition is such a row's, or they name a tainted data file in one.
 *   A deletion vector   Another in its file names such a data file, whose path shows the partition.
 *
 * An entry for a tainted file is a trace, even the tombstone that its removal leaves. */
#ifndef ICEPIN_ERASE_EVIDENCE_H
#define ICEPIN_ERASE_EVIDENCE_H

#include "erase/matcher.h"
#include "iceberg/manifest.h"
#include "scan/file_filter.h"

typedef enum Trace {
    TRACE_DATA = 1 << CONTENT_DATA,
    TRACE_POSITION_DELETES = 1 << CONTENT_POSITION_DELETES,
    TRACE_EQUALITY_DELETES = 1 << CONTENT_EQUALITY_DELETES,
    TRACE_TOMBSTONE = 1 << 3,
    TRACE_IMPORTED = 1 << 4 /* Of a file that still stores the rows, and is not the table's. */
} Trace;

typedef struct Suspect {
    ContentFile file;
    Finding finding;
    size_t puffin;     /* Of a deletion vector: the number of its file. */
    bool has_bounds;   /* Of a column of the filter. */
    bool is_condemned; /* It is tainted, whatever it stores. */
    /* As of the last review. */
    bool is_tainted;
    bool is_live; /* In some snapshot. */
} Suspect;

/* It must not move. A zeroed one may be closed. */
typedef struct Evidence {
    Matcher matcher;
    ManifestScope scope;
    FileFilter filter;
    ManifestReader *reader;
    Arena arena;
    int64_t settled; /* The table's last sequence number once the rows had been rewritten. */

    Interner suspect_keys;
    Buffer suspects;
    size_t read_count; /* The suspects from here on have no finding yet. */
    Buffer key;
    Interner puffin_paths;
    Buffer puffins; /* For each, the data files that it names. */
    Interner manifest_paths;
    Buffer manifests; /* For each, its mentions and its traces. */
    Buffer mentions;  /* Of a suspect by a manifest. */
    Interner snapshot_ids;
    Buffer snapshots; /* For each, its members. */
    Buffer members;   /* The numbers of manifests. */
} Evidence;

/* The table and the search must last until the close, which follows also after a failure. */
MUST_CHECK icepin_status evidence_open(Evidence *evidence, const TableState *table,
                                       const RowSearch *search, icepin_error *error);

/* Reads what is new in this state of the table, and judges all files again. */
MUST_CHECK icepin_status evidence_review(Evidence *evidence, const TableMetadata *metadata,
                                         icepin_error *error);

/* A set of Trace, for a snapshot that was reviewed, or NULL. */
unsigned evidence_of_snapshot(const Evidence *evidence, const Snapshot *snapshot);

/* Judges a manifest that the reviewed table does not name, and that was listed before the table was
 * loaded. It is stale if no commit can take it any more. */
MUST_CHECK icepin_status evidence_of_stray(Evidence *evidence, const ManifestFile *manifest,
                                           unsigned *traces, bool *is_stale, icepin_error *error);

/* On loan until more is read. */
static inline Suspect *evidence_suspects(const Evidence *evidence, size_t *count) {
    *count = BUFFER_COUNT(&evidence->suspects, Suspect);
    return BUFFER_ITEMS(&evidence->suspects, Suspect);
}

/* For a file that is no deletion vector. NULL if it is no suspect. */
Suspect *evidence_find(const Evidence *evidence, const char *path);

/* Whether a Puffin file that the reviewed table does not name is tainted. */
MUST_CHECK icepin_status evidence_of_puffin(Evidence *evidence, const char *path, bool *out,
                                            icepin_error *error);

/* Whether a deletion vector that was reviewed lies in a tainted file. */
bool evidence_taints_puffin(const Evidence *evidence, const char *path);

/* Whether a data file at this path would be one that no writer of the table has made. */
bool evidence_is_foreign_path(const Evidence *evidence, const char *path);

/* Whether it is such a data file. */
bool evidence_is_imported(const Evidence *evidence, const ContentFile *file);

void evidence_close(Evidence *evidence);

#endif
