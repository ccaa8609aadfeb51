/* A job creates or refreshes an index on many machines. An engine such as Spark runs its tasks:
 *
 *   driver    icepin_job_plan_create or icepin_job_plan_refresh, and sends the plan to the workers
 *   workers   icepin_job_sort for each share of the data files, which gives messages
 *   engine    brings together all messages that have the same range
 *   workers   icepin_job_merge for them, which writes leaves and gives receipts
 *   driver    icepin_job_commit with all receipts
 *
 * No entry passes through the driver. A task may fail, run again, or run twice at once; messages
 * and receipts may come in any order and more than once. If one is missing or damaged, the job
 * fails and commits nothing.
 *
 * Messages and receipts are rows of two columns: "range", an int32 from 0, and "parcel", the
 * binary content.
 * Workers need no catalog, but the same version of icepin and the same storage. A plan names files
 * to read and write, so take it, and messages, only from the job's own processes. */
#ifndef ICEPIN_JOB_H
#define ICEPIN_JOB_H

#include "icepin/index.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct icepin_job icepin_job;

typedef struct icepin_job_options {
    size_t struct_size;
    /* How many tasks can run at once. Each stage gets at least this many tasks, if there are enough
     * data files to read or leaves to write. */
    size_t parallelism;
    uint64_t task_entries; /* Roughly the most entries for one task; 32 million by default. */
} icepin_job_options;

#define ICEPIN_JOB_OPTIONS_INIT ICEPIN_INIT(icepin_job_options)

/* Later versions add fields at the end, so only the library makes one. */
typedef struct icepin_job_info {
    /* The number of sort tasks, each with a share of the data files. If it is 0, only the commit is
     * left. */
    size_t shares;
    size_t ranges;
    const void *plan; /* It holds no settings or credentials. */
    size_t plan_size;
} icepin_job_info;

/* These plan the work of icepin_index_create and icepin_index_refresh. They read manifests and a
 * sample of keys. The options' `memory` applies to each task, and is 512 MiB by default. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_job_plan_create(
    icepin_table *table, const char *name, const icepin_index_create_options *index_options,
    const icepin_job_options *options, icepin_job **out, icepin_error *error);
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_job_plan_refresh(
    icepin_table *table, const char *name, const icepin_refresh_options *refresh_options,
    const icepin_job_options *options, icepin_job **out, icepin_error *error);

/* On loan until the job is closed. */
ICEPIN_API const icepin_job_info *icepin_job_describe(const icepin_job *job);

ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_job_sort(icepin_context *context,
                                                           const void *plan, size_t plan_size,
                                                           size_t share,
                                                           struct ArrowArrayStream *messages,
                                                           icepin_error *error);

/* `messages` may cover any number of ranges, but must have all messages of each. The stream is read
 * to its end, into a temporary file in $TMPDIR, and is still the caller's to release. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_job_merge(icepin_context *context,
                                                            const void *plan, size_t plan_size,
                                                            struct ArrowArrayStream *messages,
                                                            struct ArrowArrayStream *receipts,
                                                            icepin_error *error);

/* Writes the tracking and coverage files, deletes what duplicate tasks wrote, and commits. It can
 * be called only once. If it loses a race that would make icepin_index_refresh start again, it
 * fails with ICEPIN_CONFLICT. `receipts` is read to its end, and may be NULL if there are no
 * shares. `report` may be NULL, and only a refresh fills it. */
ICEPIN_API ICEPIN_MUST_CHECK icepin_status icepin_job_commit(icepin_job *job,
                                                             struct ArrowArrayStream *receipts,
                                                             icepin_refresh_report *report,
                                                             icepin_error *error);

/* Without a commit, this deletes what the job's tasks have written. */
ICEPIN_API void icepin_job_close(icepin_job *job);

#ifdef __cplusplus
}
#endif

#endif
