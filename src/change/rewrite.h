/* Copies the rows that stay of some data files into new ones, and remembers where each has gone.
 *
 *   kept_rows.h -> perhaps order/row_sorter.h -> write/data_writer.h -> moves.h
 */
#ifndef ICEPIN_CHANGE_REWRITE_H
#define ICEPIN_CHANGE_REWRITE_H

#include "change/moves.h"
#include "change/search.h"
#include "order/sort_order.h"
#include "write/data_writer.h"

typedef struct RewriteRules {
    /* The rows of several files go into one. Otherwise each old file gives its own new ones, so
     * that rows stay as clustered as they were. */
    bool packs;
    bool changes_no_row;
    SortOrder order;
    size_t memory; /* 0 for a quarter of what the process may have. */
} RewriteRules;

/* It must not move. A zeroed one may be closed. */
typedef struct Rewrite {
    /* The owner's to set. */
    const LoadedTable *table;
    const Snapshot *snapshot; /* The one that has the old files. */
    const ScanSpec *spec;
    Matches files; /* To be packed, those of a partition must follow each other. */
    RewriteRules rules;
    Arena *arena;

    /* Both have an item for each new file. `outputs` has only what it takes to mark rows. */
    ContentFile *outputs;
    const NewFile **written;
    size_t output_count;
    /* The new files take the snapshot's sequence number, so later equality deletes reach them. */
    bool keeps_sequence_number;

    DataWriter writer;
    Moves moves;
    uint64_t *first_origins; /* For each old file. */
} Rewrite;

/* `gone` has the rows to leave out of each file. */
MUST_CHECK icepin_status rewrite_run(Rewrite *rewrite, const RowRanges *gone, icepin_error *error);

/* Appends the origins of some rows of an old file to a buffer of ranges, for moves_follow. */
void rewrite_put_origins(const Rewrite *rewrite, size_t file, RowRanges rows, Buffer *out);

/* Deletes the new files too, unless the outcome is ICEPIN_OK or ICEPIN_OUTCOME_UNKNOWN. */
void rewrite_close(Rewrite *rewrite, icepin_status outcome);

#endif
