/* The sample is some neighbouring rows at each of a few spots, since it is the page that costs. It
 * is sorted like any entries, and then shown as runs as long as the real ones will be. So the code
 * that chooses what a refresh merges, and where a merge is cut, serves here as it is. */
#include "indexing/job/divide.h"

enum { SPOT_ROWS = 32, SPOTS_PER_TASK = 8, FEWEST_SPOTS = 256, MOST_TASKS = 1 << 20 };

/* A whole stretch of rows has about so many times fewer bundles to a row than a spot has. */
enum { BUNDLE_GAIN = 16 };

typedef struct Divider {
    IndexBuild *build;
    const icepin_job_options *options;
    FilePlan plan; /* The build's, without the deletes of fresh files: those are for the shares. */
    uint64_t fresh_rows;
    size_t spot_count;
    IndexShape keys_only;
} Divider;

static uint64_t fresh_rows_at(const Divider *divider, size_t file) {
    return (uint64_t)divider->plan.tasks[divider->build->files.fresh.items[file]]
        .file->record_count;
}

static size_t count_tasks(const Divider *divider, uint64_t entries, uint64_t most) {
    uint64_t each = divider->options->task_entries, needed = entries / each + (entries % each > 0);
    return MAX(MIN(MIN(MAX(needed, divider->options->parallelism), most), MOST_TASKS), 1);
}

static icepin_status copy_plan(Divider *divider, icepin_error *error) {
    const PartFiles *files = &divider->build->files;
    FilePlan *plan = &divider->plan;
    *plan = *files->plan;
    TRY(ARENA_COPY(divider->build->arena, plan->tasks, plan->tasks, plan->count, error));
    for (size_t i = 0; i < files->fresh.count; i++) {
        if (!divider->build->shape->type->refuses_rows)
            plan->tasks[files->fresh.items[i]].deletes = (Deletes){0};
        divider->fresh_rows += fresh_rows_at(divider, i);
    }
    return ICEPIN_OK;
}

/* There is at least one, since it is messages that call up the ranges. */
static icepin_status cut_shares(const Divider *divider, Division *out, icepin_error *error) {
    size_t files = divider->build->files.fresh.count,
           wanted = count_tasks(divider, divider->fresh_rows, files);
    uint64_t rows = 0;
    TRY(ARENA_NEW(divider->build->arena, out->share_ends, wanted, error));
    for (size_t i = 0; i + 1 < files && out->share_count + 1 < wanted; i++) {
        rows += fresh_rows_at(divider, i);
        uint64_t middle_of_next = rows + fresh_rows_at(divider, i + 1) / 2;
        if ((Uint128)middle_of_next * wanted >
            (Uint128)divider->fresh_rows * (out->share_count + 1))
            out->share_ends[out->share_count++] = i + 1;
    }
    out->share_ends[out->share_count++] = files;
    return ICEPIN_OK;
}

static icepin_status add_split(const Divider *divider, size_t file, RowRange rows, Splits *splits,
                               icepin_error *error) {
    Split *split = &splits->items[splits->count++];
    split->task = &divider->plan.tasks[divider->build->files.fresh.items[file]];
    split->content.rows.count = 1;
    return ARENA_COPY(divider->build->arena, split->content.rows.ranges, &rows, 1, error);
}

/* No footer is read for this. */
static icepin_status list_files(const Divider *divider, Splits *out, icepin_error *error) {
    size_t count = divider->build->files.fresh.count;
    TRY(ARENA_NEW(divider->build->arena, out->items, count, error));
    for (size_t i = 0; i < count; i++)
        if (fresh_rows_at(divider, i) > 0)
            TRY(add_split(divider, i, (RowRange){0, fresh_rows_at(divider, i)}, out, error));
    return ICEPIN_OK;
}

static icepin_status list_spots(const Divider *divider, Splits *out, icepin_error *error) {
    uint64_t total = divider->fresh_rows, file_start = 0;
    size_t count = divider->spot_count, file = 0;
    TRY(ARENA_NEW(divider->build->arena, out->items, count, error));
    for (size_t i = 0; i < count; i++) {
        uint64_t start = row_sampled(total, count, i),
                 next = i + 1 < count ? row_sampled(total, count, i + 1) : total;
        for (; start >= file_start + fresh_rows_at(divider, file); file++)
            file_start += fresh_rows_at(divider, file);
        uint64_t end = MIN(MIN(start + SPOT_ROWS, next), file_start + fresh_rows_at(divider, file));
        TRY(add_split(divider, file, (RowRange){start - file_start, end - file_start}, out, error));
    }
    return ICEPIN_OK;
}

/* Shows the one entry of the sample that stands for the next one. */
static icepin_status read_stretched(RunCursor *cursor, icepin_error *error) {
    const Run *stretched = cursor->run, *sample = stretched->source;
    uint64_t entry = cursor->next, end = cursor->end;
    cursor->run = sample;
    cursor->next = (uint64_t)((Uint128)entry * sample->count / stretched->count);
    cursor->end = cursor->next + 1;
    icepin_status status = sample->read(cursor, error);
    cursor->run = stretched;
    cursor->next = entry + 1;
    cursor->end = end;
    return status;
}

static icepin_status take_sample(Divider *divider, icepin_error *error) {
    IndexBuild *build = divider->build;
    Splits files = {0}, spots = {0};
    Run *stretched;
    size_t tasks = count_tasks(divider, divider->fresh_rows, UINT64_MAX);
    divider->spot_count = MIN(MAX(tasks * SPOTS_PER_TASK, FEWEST_SPOTS), divider->fresh_rows);
    TRY(list_files(divider, &files, error));
    TRY(index_build_train(build, files, error));
    TRY(list_spots(divider, &spots, error));
    TRY(index_build_sort_splits(build, divider->plan.tasks, spots, error));
    uint64_t sampled_rows = 0;
    for (size_t i = 0; i < spots.count; i++)
        sampled_rows += row_ranges_size(spots.items[i].content.rows);
    build->fresh_entries = 0;
    TRY(ARENA_NEW(build->arena, stretched, build->fresh_run_count, error));
    for (size_t i = 0; i < build->fresh_run_count; i++) {
        Run *sample = &BUFFER_ITEMS(&build->sort.runs, Run)[i];
        uint64_t count =
            (uint64_t)((Uint128)sample->count * divider->fresh_rows / MAX(sampled_rows, 1));
        stretched[i] =
            (Run){read_stretched, sample,
                  build->shape->bundle ? MAX(count / BUNDLE_GAIN, sample->count) : count};
        build->fresh_entries += stretched[i].count;
    }
    build->fresh_runs = stretched;
    return ICEPIN_OK;
}

/* A transform value that fits in a leaf must not be cut, and a sample can make one look larger. */
static icepin_status cut_ranges(const Divider *divider, KeyRanges *out, icepin_error *error) {
    IndexBuild *build = divider->build;
    uint64_t leaf = index_build_most_leaf_entries(build), entries = 0,
             surely_too_many = 4 * leaf + 4 * (divider->fresh_rows / MAX(divider->spot_count, 1));
    MergeInput input;
    TRY(index_build_list_runs(build, &input, error));
    for (size_t i = 0; i < input.run_count; i++)
        entries += input.runs[i].count;
    return merge_ranges(&input, count_tasks(divider, entries, (entries + leaf - 1) / leaf),
                        surely_too_many, build->arena, out, error);
}

static icepin_status find_dead_of_old_parts(const Divider *divider, icepin_error *error) {
    IndexBuild *build = divider->build;
    PartFiles files = build->files;
    files.plan = &divider->plan;
    return part_files_find_dead(&files, &build->layout, build->workers, build->arena, error);
}

static icepin_status decide(Divider *divider, Refresh *refresh, Division *out,
                            icepin_error *error) {
    IndexBuild *build = divider->build;
    bool is_layer = false;
    TRY(index_build_prepare(build, error));
    TRY(copy_plan(divider, error));
    TRY(cut_shares(divider, out, error));
    build->files.reads_table = true;
    TRY(take_sample(divider, error));
    build->files.reads_table = false;
    if (refresh)
        TRY(refresh_choose(refresh, &is_layer, error));
    TRY(index_build_number(build, is_layer, error));
    return cut_ranges(divider, &out->ranges, error);
}

icepin_status job_divide(IndexBuild *build, Refresh *refresh, const icepin_job_options *options,
                         Division *out, icepin_error *error) {
    const IndexShape *shape = build->shape;
    Divider divider = {build, options, .keys_only = *shape};
    divider.keys_only.included = (Columns){0};
    build->shape = &divider.keys_only;
    icepin_status status = decide(&divider, refresh, out, error);
    index_build_free(build);
    build->shape = shape;
    TRY(status);
    TRY(index_build_prepare(build, error));
    return find_dead_of_old_parts(&divider, error);
}
