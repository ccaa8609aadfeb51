/* The driver's handle, from the plan to the commit. */
#include "indexing/create.h"
#include "indexing/job/divide.h"
#include "indexing/job/gather.h"

enum { TASK_ENTRIES = 32000000, TASK_MEMORY = 512 << 20 };

struct icepin_job {
    icepin_context *context;
    bool is_refresh;
    union {
        Creation creation;
        Refresh refresh;
    };
    IndexBuild *build; /* Of either, or NULL once that has ended. */
    Buffer plan;
    icepin_job_info info;
};

static icepin_status end(icepin_job *job, icepin_status status, icepin_refresh_report *report,
                         icepin_error *error) {
    job->build = NULL;
    return job->is_refresh ? refresh_end(&job->refresh, status, report, error)
                           : creation_end(&job->creation, status, error);
}

static icepin_status write_plan(icepin_job *job, const Division *division, icepin_error *error) {
    if (job->is_refresh)
        return job_plan_write(job->refresh.table, &job->refresh.view, job->build, division,
                              &job->plan, error);
    SCOPED(buffer_free) Buffer text = {.allocator = job->plan.allocator};
    TRY(index_metadata_format(&job->creation.metadata, &text, error));
    return job_plan_write(job->creation.table, &(IndexView){.text = buffer_slice(&text)},
                          job->build, division, &job->plan, error);
}

static icepin_status plan(icepin_job *job, const icepin_job_options *options, icepin_error *error) {
    icepin_job_options chosen;
    Division division = {0};
    TRY(options_copy(&chosen, sizeof chosen, options, error));
    if (!job->build->source)
        return ICEPIN_OK;
    chosen.task_entries = chosen.task_entries ? chosen.task_entries : TASK_ENTRIES;
    job->build->memory = job->build->memory ? job->build->memory : TASK_MEMORY;
    TRY(job_divide(job->build, job->is_refresh ? &job->refresh : NULL, &chosen, &division, error));
    TRY(write_plan(job, &division, error));
    job->info = (icepin_job_info){division.share_count, division.ranges.count, job->plan.data,
                                  job->plan.size};
    return ICEPIN_OK;
}

static icepin_status allocate(icepin_context *context, bool is_refresh, icepin_job **out,
                              icepin_error *error) {
    TRY(MEMORY_NEW(&context->allocator, *out, 1, error));
    icepin_job *job = *out;
    job->context = context_retain(context);
    job->is_refresh = is_refresh;
    job->build = is_refresh ? &job->refresh.build : &job->creation.build;
    job->plan.allocator = &context->allocator;
    return ICEPIN_OK;
}

/* `status` is that of beginning the creation or the refresh. */
static icepin_status start(icepin_job **job, icepin_status status,
                           const icepin_job_options *options, icepin_error *error) {
    if (status == ICEPIN_OK)
        status = plan(*job, options, error);
    if (status == ICEPIN_OK)
        return ICEPIN_OK;
    status = end(*job, status, NULL, error);
    icepin_job_close(*job);
    *job = NULL;
    return status;
}

icepin_status icepin_job_plan_create(icepin_table *table, const char *name,
                                     const icepin_index_create_options *index_options,
                                     const icepin_job_options *options, icepin_job **out,
                                     icepin_error *error) {
    TRY(allocate(table_context(table), false, out, error));
    return start(out, creation_begin(&(*out)->creation, table, name, index_options, error), options,
                 error);
}

icepin_status icepin_job_plan_refresh(icepin_table *table, const char *name,
                                      const icepin_refresh_options *refresh_options,
                                      const icepin_job_options *options, icepin_job **out,
                                      icepin_error *error) {
    TRY(allocate(table_context(table), true, out, error));
    return start(out, refresh_begin(&(*out)->refresh, table, name, refresh_options, error), options,
                 error);
}

const icepin_job_info *icepin_job_describe(const icepin_job *job) {
    return &job->info;
}

icepin_status icepin_job_commit(icepin_job *job, struct ArrowArrayStream *receipts,
                                icepin_refresh_report *report, icepin_error *error) {
    icepin_status status = ICEPIN_OK;
    TRY(report_check(report, error));
    if (!job->build)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the job has ended already; plan a new one");
    if (job->info.shares > 0) {
        TRY_OR_DONE(job_gather(job->build, job->info.ranges, receipts, error));
        status = index_build_finish(job->build, error);
    }
done:
    return end(job, status, report, error);
}

void icepin_job_close(icepin_job *job) {
    if (!job)
        return;
    icepin_context *context = job->context;
    if (job->build)
        end(job, ICEPIN_CANCELLED, NULL, NULL);
    buffer_free(&job->plan);
    memory_release(&context->allocator, job);
    icepin_context_close(context);
}
