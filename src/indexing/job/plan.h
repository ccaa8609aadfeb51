/* src/indexing/job spreads the build of an index over processes, as icepin/job.h describes.
 *
 *   driver.c -> plan -> share.c -> messages -> inbox.h, range.c -> receipts -> driver.c
 *
 * Each process holds the same IndexBuild and takes some of its steps. A plan tells a worker where
 * to read the table and the index, and what the driver has decided. The worker lists the files for
 * itself, and a fingerprint shows that it came to the same ones. */
#ifndef ICEPIN_INDEXING_JOB_PLAN_H
#define ICEPIN_INDEXING_JOB_PLAN_H

#include "index/build/build.h"
#include "index/build/merge_ranges.h"
#include "table/index_view.h"

/* How the work is divided among tasks. */
typedef struct Division {
    size_t *share_ends; /* Among the fresh files. */
    size_t share_count;
    KeyRanges ranges;
} Division;

/* Appends the plan of a build whose files are numbered and whose dead rows are known. Of `index` it
 * uses the text and the location. */
MUST_CHECK icepin_status job_plan_write(const TableState *table, const IndexView *index,
                                        const IndexBuild *build, const Division *division,
                                        Buffer *out, icepin_error *error);

/* A worker's copy of the job. It must not move. */
typedef struct JoinedJob {
    Arena arena;
    TableMetadata metadata;
    TableState table;
    IndexView index;
    FilePlan plan;
    IndexBuild build;
    Division division;
} JoinedJob;

/* Whatever the result, job_leave follows. */
MUST_CHECK icepin_status job_join(JoinedJob *job, icepin_context *context, Slice plan,
                                  icepin_error *error);

void job_leave(JoinedJob *job);

#endif
