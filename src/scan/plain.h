/* Parquet files that belong to no table. */
#ifndef ICEPIN_SCAN_PLAIN_H
#define ICEPIN_SCAN_PLAIN_H

#include "scan/plan.h"

typedef struct PlainFiles {
    Field schema;
    ContentFile *files;
    size_t count;
} PlainFiles;

MUST_CHECK icepin_status plain_files_open(Io io, const char *path, Arena *arena, PlainFiles *out,
                                          icepin_error *error);

/* The first stage of a plan, as plan_files does it for a table. */
MUST_CHECK icepin_status plain_files_plan(const PlainFiles *files, const Filter *filter,
                                          Arena *arena, FilePlan *out, icepin_error *error);

#endif
