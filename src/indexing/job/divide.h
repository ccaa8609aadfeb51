/* The driver's decisions, which it takes from manifests and a sample of the new keys. */
#ifndef ICEPIN_INDEXING_JOB_DIVIDE_H
#define ICEPIN_INDEXING_JOB_DIVIDE_H

#include "icepin/job.h"
#include "indexing/job/plan.h"
#include "indexing/refresh.h"

/* Brings a build to where job_plan_write can describe it. `refresh` is NULL for a creation. */
MUST_CHECK icepin_status job_divide(IndexBuild *build, Refresh *refresh,
                                    const icepin_job_options *options, Division *out,
                                    icepin_error *error);

#endif
