/* The task of the second stage: merges what the shares sent to a range with the old entries there,
 * and writes its leaves. */
#include "column/arrow_stream.h"
#include "icepin/job.h"
#include "indexing/job/inbox.h"
#include "indexing/job/plan.h"
#include "indexing/job/receipt.h"

enum { MOST_RUNS = 128 }; /* In one merge, which holds a batch of each. */

typedef struct Merging {
    JoinedJob job;
    Inbox inbox;
    Buffer runs;    /* Of the range at hand. */
    Buffer spilled; /* Those of them that were made here. */
    Buffer content;
    Vector receipts;
} Merging;

static icepin_status send(Merging *merging, Label label, icepin_error *error) {
    TRY(message_send(&merging->job.build.folder, label, &merging->content, &merging->receipts,
                     error));
    buffer_clear(&merging->content);
    return ICEPIN_OK;
}

static icepin_status receive(void *state, Label label, Slice content, icepin_error *error) {
    Merging *merging = state;
    if (label.kind == MESSAGE_ENTRIES)
        return inbox_add(&merging->inbox, label, content, error);
    buffer_put(&merging->content, content.data, content.size);
    return send(merging, label, error);
}

/* Replaces the first runs with a longer one at the end, until few enough are left. */
static icepin_status choose_runs(Merging *merging, icepin_error *error) {
    IndexBuild *build = &merging->job.build;
    size_t first = 0, left = BUFFER_COUNT(&merging->runs, Run);
    while (left > MOST_RUNS) {
        MergeInput input = {&build->layout, BUFFER_ITEMS(&merging->runs, Run) + first,
                            MIN(left - MOST_RUNS + 1, MOST_RUNS)};
        Run longer;
        TRY(buffer_reserve(&merging->spilled, sizeof longer, error));
        TRY(spill_run_write(&input, 1, &longer, error));
        buffer_put(&merging->spilled, &longer, sizeof longer);
        TRY(buffer_append(&merging->runs, &longer, sizeof longer, error));
        first += input.run_count;
        left -= input.run_count - 1;
    }
    build->fresh_runs = left > 0 ? BUFFER_ITEMS(&merging->runs, Run) + first : NULL;
    build->fresh_run_count = left;
    return ICEPIN_OK;
}

static void forget_runs(Merging *merging) {
    for (size_t i = 0; i < BUFFER_COUNT(&merging->spilled, Run); i++)
        spill_run_free(&BUFFER_ITEMS(&merging->spilled, Run)[i]);
    buffer_free(&merging->spilled);
    buffer_free(&merging->runs);
}

static icepin_status merge_range(Merging *merging, uint32_t range, icepin_error *error) {
    JoinedJob *job = &merging->job;
    TRY(inbox_take_runs(&merging->inbox, job->division.share_count, &job->arena, &merging->runs,
                        error));
    TRY(choose_runs(merging, error));
    TRY(index_build_cut(&job->build, &job->division.ranges.items[range], error));
    forget_runs(merging);
    receipt_put_leaves(&merging->content, job->build.shape, &job->build.leaves);
    return send(merging, (Label){MESSAGE_LEAVES, range}, error);
}

icepin_status icepin_job_merge(icepin_context *context, const void *plan, size_t plan_size,
                               struct ArrowArrayStream *messages, struct ArrowArrayStream *receipts,
                               icepin_error *error) {
    Buffer empty = {.allocator = &context->allocator};
    Merging merging = {.inbox.stored = empty, .runs = empty, .spilled = empty, .content = empty};
    icepin_status status;
    receipts->release = NULL;
    TRY_OR_DONE(job_join(&merging.job, context, (Slice){plan, plan_size}, error));
    TRY_OR_DONE(vector_bind(&merging.receipts, &message_schema, empty.allocator, error));
    TRY_OR_DONE(messages_receive(&merging.job.build.folder, messages, receive, &merging, error));
    for (uint32_t range; inbox_next_range(&merging.inbox, &range);)
        TRY_OR_DONE(merge_range(&merging, range, error));
    status = arrow_stream_of_vector(context, &merging.receipts, receipts, error);
done:
    forget_runs(&merging);
    inbox_free(&merging.inbox);
    buffer_free(&merging.content);
    vector_free(&merging.receipts);
    job_leave(&merging.job);
    return status;
}
