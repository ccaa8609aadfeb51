/* Holds what a manifest, a footer and a page index say of a data file's key columns against the
 * keys that a build reads anyway. A query that trusted false statistics would miss rows that the
 * index has, so the index records which key columns have any. */
#ifndef ICEPIN_INDEX_BUILD_AUDIT_H
#define ICEPIN_INDEX_BUILD_AUDIT_H

#include "scan/task.h"

/* It starts zeroed, serves one thread, and keeps its memory from file to file. */
typedef struct Audit {
    const Source *source;
    Columns keys;
    Arena arena;
    struct KeyClaims *claims; /* For each key column. */
    PageCodecs codecs;
    uint32_t false_keys; /* A bit for each key column, by its place. */
} Audit;

/* The file has its statistics for the keys, in their order. The arguments last until the stop. */
MUST_CHECK icepin_status audit_start(Audit *audit, const ContentFile *file, const Source *source,
                                     const AdapterRules *rules, Columns keys, icepin_error *error);

/* `keys` are the vectors of the key columns. Positions ascend, also from call to call. */
MUST_CHECK icepin_status audit_rows(Audit *audit, const Vector *keys, const uint64_t *positions,
                                    icepin_error *error);

void audit_stop(Audit *audit);
void audit_free(Audit *audit);

#endif
