/* The task of the first stage: sorts some data files, and sends each range its entries. */
#include "column/arrow_export.h"
#include "column/arrow_stream.h"
#include "icepin/job.h"
#include "index/build/spill_run.h"
#include "indexing/job/message.h"
#include "indexing/job/plan.h"
#include "indexing/job/receipt.h"

enum { BATCH_BYTES = 1 << 20 };

typedef struct SortTask {
    JoinedJob job;
    Places places;
    FilePlan plan;   /* Of just its own files, */
    PartFiles files; /* as is this. */
    size_t files_sent;

    MergeInput input;
    Merger merger;
    Label next; /* Of the entries to come. */
    Vector entries;
    Buffer page_maps;
    Buffer content;
    Vector messages;
    Recycler *recycler;
} SortTask;

static icepin_status send(SortTask *share, Label label, icepin_error *error) {
    TRY(message_send(&share->job.build.folder, label, &share->content, &share->messages, error));
    buffer_clear(&share->content);
    return ICEPIN_OK;
}

static icepin_status send_file(SortTask *share, icepin_error *error) {
    size_t own = share->files_sent++;
    size_t task = share->places.items[own];
    FileReceipt file = {task, .left_out = share->files.left_out[own],
                        .false_keys = share->job.build.files.false_keys[task]};
    TRY(part_files_inspect(&share->files, own, &share->page_maps, &file.facts, error));
    receipt_put_file(&share->content, &file);
    return send(share,
                (Label){MESSAGE_FILE, (uint32_t)(file.task % share->job.division.ranges.count)},
                error);
}

static icepin_status send_entries(SortTask *share, icepin_error *error) {
    Label label = share->next;
    bool has_entries = share->input.run_count > 0;
    if (has_entries && label.number == 0)
        TRY(merger_start(&share->merger, &share->input,
                         share->job.division.ranges.items[label.range], error));
    if (has_entries && !merger_is_done(&share->merger)) {
        TRY(spill_block_put(&share->merger, &share->entries, &share->content, error));
        label.entry_count = (uint32_t)share->entries.length;
    }
    label.is_last = !has_entries || merger_is_done(&share->merger);
    share->next.range += label.is_last;
    share->next.number = label.is_last ? 0 : label.number + 1;
    return send(share, label, error);
}

static icepin_status next_batch(void *state, struct ArrowArray *out, icepin_error *error) {
    SortTask *share = state;
    TRY(context_check_cancelled(share->job.table.context, error));
    while (share->next.range < share->job.division.ranges.count &&
           vector_bytes(&share->messages) < BATCH_BYTES)
        TRY(share->files_sent < share->places.count ? send_file(share, error)
                                                    : send_entries(share, error));
    if (share->messages.length == 0)
        return ICEPIN_OK;
    return arrow_export_vector(share->recycler, &share->messages, out, error);
}

static void close_share(void *state) {
    SortTask *share = state;
    const Allocator *allocator = share->job.arena.allocator;
    merger_free(&share->merger);
    vector_free(&share->entries);
    buffer_free(&share->page_maps);
    buffer_free(&share->content);
    vector_free(&share->messages);
    recycler_close(share->recycler);
    job_leave(&share->job);
    memory_release(allocator, share);
}

static icepin_status find_files(SortTask *share, size_t number, icepin_error *error) {
    const Division *division = &share->job.division;
    IndexBuild *build = &share->job.build;
    if (number >= division->share_count)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT, "the job's shares are 0 to %zu, and not %zu",
                    division->share_count - 1, number);
    size_t start = number ? division->share_ends[number - 1] : 0;
    if (start > division->share_ends[number] ||
        division->share_ends[number] > build->files.fresh.count)
        return FAIL(error, ICEPIN_INVALID_ARGUMENT,
                    "the plan of the job names files that it lacks");
    share->places =
        (Places){build->files.fresh.items + start, division->share_ends[number] - start};
    TRY(part_files_choose(&build->files, share->places, build->arena, &share->plan, error));
    share->files = (PartFiles){build->files.spec, &share->plan};
    TRY(ARENA_NEW(build->arena, share->files.left_out, share->plan.count, error));
    return part_files_find_dead(&share->files, &build->layout, build->workers, build->arena, error);
}

static icepin_status sort_share(SortTask *share, size_t number, icepin_error *error) {
    IndexBuild *build = &share->job.build;
    const Allocator *allocator = build->arena->allocator;
    Splits splits;
    /* Ranges may take different attempts, whose bundles must then be of the same stretches. */
    build->reads_alone = build->shape->bundle != NULL;
    TRY(find_files(share, number, error));
    TRY(index_build_split(build, share->places, &splits, error));
    TRY(index_build_sort_splits(build, build->files.plan->tasks, splits, error));
    share->input = (MergeInput){&build->layout, build->fresh_runs, build->fresh_run_count};
    share->next = (Label){MESSAGE_ENTRIES, .share = (uint32_t)number};
    TRY(random_bytes(&share->next.attempt, sizeof share->next.attempt, error));
    share->page_maps.allocator = share->content.allocator = allocator;
    TRY(vector_bind(&share->entries, &build->layout.schema, allocator, error));
    TRY(vector_bind(&share->messages, &message_schema, allocator, error));
    return recycler_open(build->layout.context, 4 * (size_t)BATCH_BYTES, &share->recycler, error);
}

icepin_status icepin_job_sort(icepin_context *context, const void *plan, size_t plan_size,
                              size_t share, struct ArrowArrayStream *messages,
                              icepin_error *error) {
    SortTask *task;
    icepin_status status;
    messages->release = NULL;
    TRY(MEMORY_NEW(&context->allocator, task, 1, error));
    TRY_OR_DONE(job_join(&task->job, context, (Slice){plan, plan_size}, error));
    TRY_OR_DONE(sort_share(task, share, error));
    return arrow_stream_open(context, (BatchSource){&message_schema, task, next_batch, close_share},
                             messages, error);
done:
    close_share(task);
    return status;
}
