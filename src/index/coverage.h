/* The coverage file: a row for each data file that an index snapshot was built from. It tells which
 * files of any other table snapshot the entries still hold for. */
#ifndef ICEPIN_INDEX_COVERAGE_H
#define ICEPIN_INDEX_COVERAGE_H

#include "base/hash.h"
#include "index/proofs.h"
#include "scan/plan.h"
#include "scan/source.h"

typedef struct CoveredFile {
    uint32_t number;
    int64_t size;
    int64_t record_count;
    int64_t sequence_number;
    int64_t deleted_count; /* The rows that were left out. */
    bool is_mapped;        /* It was read through a name mapping. */
    bool has_page_maps;
    Fingerprint found; /* When it was read. Of a file that the table owns, only the size. */
} CoveredFile;

/* What is loaded when an index is opened. Deletes and page maps are read by row, when needed. */
typedef struct Coverage {
    const char *location; /* NULL for one that stands in for a missing file. */
    uint64_t size;
    bool is_sealed;
    Interner paths; /* The number of a path is its row. */
    CoveredFile *files;
    size_t number_limit;
    Field schema; /* Of the table, when the entries were built. */
    Slice key_names;
} Coverage;

/* `*out` lasts until `*pin` is unpinned. */
MUST_CHECK icepin_status coverage_pin(Io io, const char *location, CacheEntry **pin,
                                      const Coverage **out, icepin_error *error);

/* Opens the file again, for the columns that are not loaded. */
MUST_CHECK icepin_status coverage_open(const Coverage *coverage, Io io, Source *out,
                                       icepin_error *error);

/* Stands in for the coverage that other writers do not make, given all the files of the source
 * snapshot. The same files always get the same numbers. */
MUST_CHECK icepin_status coverage_assume(const FilePlan *plan, Arena *arena, Coverage *out,
                                         icepin_error *error);

enum { NOT_COVERED = -1 };

/* Which of several parts a data file's entries are taken from, and its row in that coverage. */
typedef struct Cover {
    int32_t part; /* NOT_COVERED if none has them. */
    int32_t row;
} Cover;

/* Gives each task's row in the coverage, or NOT_COVERED. `keys` are all that the index holds.
 * `*is_exact` says that the tasks are of the very snapshot that the entries were built from, and
 * stays true if no delete can concern them. */
MUST_CHECK icepin_status coverage_match(const Coverage *coverage, const ScanSpec *spec,
                                        Columns keys, const FilePlan *plan, Proofs proofs,
                                        bool *is_exact, Arena *arena, int32_t *rows,
                                        icepin_error *error);

/* A file's page maps, which are empty if it has none. They last until `*pin`, which may be NULL, is
 * unpinned. */
MUST_CHECK icepin_status coverage_pin_page_maps(Io io, const Coverage *coverage, size_t row,
                                                CacheEntry **pin, Slice *out, icepin_error *error);

#endif
