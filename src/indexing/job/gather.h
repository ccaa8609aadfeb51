/* Gives the driver's build what the tasks have found and written. */
#ifndef ICEPIN_INDEXING_JOB_GATHER_H
#define ICEPIN_INDEXING_JOB_GATHER_H

#include "indexing/job/plan.h"

/* Fails unless all receipts are there, and all the leaves that they name. It deletes the job's
 * other files, and leaves the build ready for index_build_finish. */
MUST_CHECK icepin_status job_gather(IndexBuild *build, size_t range_count,
                                    struct ArrowArrayStream *receipts, icepin_error *error);

#endif
