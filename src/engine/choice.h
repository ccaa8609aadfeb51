/* Chooses the files that an engine must read. */
#ifndef ICEPIN_ENGINE_CHOICE_H
#define ICEPIN_ENGINE_CHOICE_H

#include "engine/request.h"
#include "table/listing.h"
#include "table/table.h"

typedef struct ChosenFile {
    const Task *task; /* Of the listing. */
    bool all_pass;    /* Its rows need no filter. */
    bool has_stats;   /* They are to be sent. */
} ChosenFile;

/* It starts zeroed. */
typedef struct FileChoice {
    FileListing listing;
    Columns kept; /* Those of the request's statistics, and then the filter's others. */
    ChosenFile *files;
    size_t count;
    const char *index;
    const char **unindexed_columns;
    size_t unindexed_count;
} FileChoice;

/* `table` is the state in the request's snapshot and schema. */
MUST_CHECK icepin_status choice_make(const TableState *table, const ScanRequest *request,
                                     Arena *arena, FileChoice *out, icepin_error *error);

void choice_free(FileChoice *choice);

#endif
