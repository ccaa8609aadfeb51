#include "index/build/build.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/machine.h"
#include "scan/pack.h"

enum { BATCH_BYTES = 512 << 10, READER_BYTES = 12 << 20 };

static int compare_paths(const void *a, const void *b) {
    return strcmp(((const Task *)a)->file->path, ((const Task *)b)->file->path);
}

void index_build_choose_files(FilePlan *plan) {
    size_t kept = 0;
    qsort(plan->tasks, plan->count, sizeof *plan->tasks, compare_paths);
    for (size_t first = 0, next; first < plan->count; first = next) {
        next = first + 1;
        while (next < plan->count && compare_paths(&plan->tasks[first], &plan->tasks[next]) == 0)
            next++;
        if (next == first + 1)
            plan->tasks[kept++] = plan->tasks[first];
    }
    plan->count = kept;
}

icepin_status index_build_plan(const ManifestScope *scope, const Snapshot *source, Columns keys,
                               Arena *arena, FilePlan *out, icepin_error *error) {
    ManifestScope thorough = *scope;
    thorough.io.is_thorough = true;
    TRY(plan_files(&thorough, source, &(Filter){0}, keys, arena, out, error));
    if (out->count > MOST_FILES)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "a table of more than 2^%d data files cannot be indexed", 64 - POSITION_BITS);
    index_build_choose_files(out);
    return ICEPIN_OK;
}

static icepin_status check_rows(const ContentFile *file, uint64_t count, icepin_error *error) {
    if (count > MOST_POSITIONS)
        return FAIL(error, ICEPIN_UNSUPPORTED,
                    "%s has more than 2^%d rows, which cannot be indexed", file->path,
                    POSITION_BITS);
    return source_check_recorded_rows(file, count, error);
}

icepin_status index_build_prepare(IndexBuild *build, icepin_error *error) {
    PartFiles *files = &build->files;
    ScanSpec *spec = &files->spec;
    Arena *arena = build->arena;
    build->memory = build->memory ? MIN(build->memory, SIZE_MAX / 8) : machine_memory_share();
    build->workers = workers_within(spec->io.context, build->memory, READER_BYTES);
    spec->io.in_passing = true;
    spec->batch_bytes = BATCH_BYTES;
    TRY(columns_join(build->shape->row_keys, build->shape->included, arena, &spec->columns, error));
    TRY(columns_join(spec->columns, (Columns){&position_column, 1}, arena, &spec->columns, error));
    TRY(ARENA_NEW(arena, files->left_out, files->plan->count, error));
    TRY(ARENA_NEW(arena, files->dead, files->plan->count, error));
    TRY(ARENA_NEW(arena, files->false_keys, files->plan->count, error));
    TRY(ARENA_NEW(arena, files->fresh.items, files->plan->count, error));
    for (size_t i = 0; i < files->old_count; i++)
        files->old[i].leaves.dead = files->dead;
    files->fresh.count = 0;
    for (size_t i = 0; i < files->plan->count; i++)
        if (!part_files_origin(files, i))
            files->fresh.items[files->fresh.count++] = i;
    return entry_layout_make(spec->io.context, build->shape, arena, &build->layout, error);
}

icepin_status index_build_split(const IndexBuild *build, Places files, Splits *out,
                                icepin_error *error) {
    const ScanSpec *spec = &build->files.spec;
    FilePlan chosen;
    Splits groups;
    TRY(part_files_choose(&build->files, files, build->arena, &chosen, error));
    TRY(splits_plan(spec, chosen.tasks, chosen.count, build->arena, &groups, &(PruneTally){0},
                    error));
    for (size_t i = 0, next = 0; i < chosen.count; i++) {
        uint64_t rows = 0;
        for (; next < groups.count && groups.items[next].task == &chosen.tasks[i]; next++) {
            rows += row_ranges_size(groups.items[next].content.rows);
            groups.items[next].task = &build->files.plan->tasks[files.items[i]];
        }
        TRY(check_rows(chosen.tasks[i].file, rows, error));
    }
    size_t threads = build->reads_alone ? 1 : spec->io.context->pool.width;
    TRY(splits_resize(groups, threads, UINT32_MAX, build->arena, out, error));
    return build->shape->bundle ? splits_align(*out, BUNDLE_ALIGNMENT, build->arena, error)
                                : ICEPIN_OK;
}

/* A type that takes over an old part's model takes the very properties, or the very path. */
static bool shares_model(const IndexPart *part, const IndexPart *old) {
    if (part->model_file)
        return part->model_file == old->model_file;
    for (size_t i = 0; i < old->property_count; i++)
        if (old->properties[i].value == part->properties->value)
            return true;
    return false;
}

static ModelOrigin find_model_origin(const IndexBuild *build) {
    const PartFiles *files = &build->files;
    for (size_t i = 0; i < files->old_count; i++)
        if (shares_model(&build->part, files->old[i].part))
            return files->old[i].part->model_origin;
    ModelOrigin origin = {build->source->id, build->source->sequence_number, clock_now_ms()};
    for (size_t i = 0; i < files->plan->count; i++)
        origin.digest += model_origin_digest(files->plan->tasks[i].file->path);
    return origin;
}

icepin_status index_build_train(IndexBuild *build, Splits splits, icepin_error *error) {
    const PartFiles *files = &build->files;
    const IndexPart **old;
    if (!build->shape->type->train)
        return ICEPIN_OK;
    TRY(ARENA_NEW(build->arena, old, files->old_count, error));
    for (size_t i = 0; i < files->old_count; i++)
        old[i] = files->old[i].part;
    Training training = {&files->spec,     splits,         build->workers, old,
                         files->old_count, &build->folder, build->memory};
    TRY(build->shape->type->train(build->shape, &training, build->arena, &build->part, error));
    if (index_part_has_model(&build->part))
        build->part.model_origin = find_model_origin(build);
    return ICEPIN_OK;
}

icepin_status index_build_sort_splits(IndexBuild *build, const Task *tasks, Splits splits,
                                      icepin_error *error) {
    Collection collection = {.spec = &build->files.spec,
                             .shape = build->shape,
                             .splits = splits,
                             .tasks = tasks,
                             .false_keys = build->files.false_keys,
                             .is_strict = build->is_strict,
                             .workers = build->reads_alone ? 1 : SIZE_MAX,
                             .memory = build->memory};
    ModelFile model = {build->files.spec.io};
    if (build->part.model_file)
        TRY(path_join(build->arena, build->folder.path, path_name(build->part.model_file),
                      &model.location, error));
    if (splits.count > 0)
        TRY(entry_recipe_make(build->shape, &build->part, model, build->files.spec.columns,
                              build->arena, &collection.recipe, error));
    TRY(external_sort_run(&build->sort, &build->layout, collection, error));
    build->fresh_runs = BUFFER_ITEMS(&build->sort.runs, Run);
    build->fresh_run_count = BUFFER_COUNT(&build->sort.runs, Run);
    build->fresh_entries = build->sort.entry_count;
    return ICEPIN_OK;
}

icepin_status index_build_sort(IndexBuild *build, icepin_error *error) {
    Splits splits;
    build->files.reads_table = true;
    TRY(index_build_prepare(build, error));
    TRY(index_build_split(build, build->files.fresh, &splits, error));
    TRY(index_build_train(build, splits, error));
    TRY(index_build_sort_splits(build, build->files.plan->tasks, splits, error));
    build->files.reads_table = false;
    return ICEPIN_OK;
}

/* The old parts, or just those that are merged, and then the fresh runs. */
static icepin_status list_runs(IndexBuild *build, bool only_merged, MergeInput *out,
                               icepin_error *error) {
    size_t count = 0;
    Run *runs;
    TRY(ARENA_NEW(build->arena, runs, build->files.old_count + build->fresh_run_count, error));
    for (size_t i = 0; i < build->files.old_count; i++)
        if (build->files.old[i].is_merged || !only_merged)
            TRY(leaf_run_make(&build->files.old[i].leaves, build->arena, &runs[count++], error));
    for (size_t i = 0; i < build->fresh_run_count; i++)
        runs[count++] = build->fresh_runs[i];
    *out = (MergeInput){&build->layout, runs, count};
    return ICEPIN_OK;
}

static icepin_status mark_touched(RunCursor *cursor, const Tracking *tracking, Buffer *key,
                                  bool *is_touched, uint64_t most, uint64_t *count,
                                  icepin_error *error) {
    for (size_t i = 0; i < tracking->leaf_count && *count <= most; i++) {
        const TrackedLeaf *leaf = &tracking->leaves[i];
        uint64_t rank;
        TRY(run_rank(cursor, leaf->first, key, &rank, error));
        if (rank == cursor->run->count)
            break;
        TRY(run_key_at(cursor, rank, key, error));
        bool touches = slice_compare(buffer_slice(key), leaf->last) <= 0;
        *count += touches && !is_touched[i] ? leaf->entry_count : 0;
        is_touched[i] = is_touched[i] || touches;
    }
    return ICEPIN_OK;
}

icepin_status index_build_count_touched(IndexBuild *build, uint64_t most, uint64_t *out,
                                        icepin_error *error) {
    const Tracking *tracking = build->files.old->leaves.files->tracking;
    SCOPED(buffer_free) Buffer key = {.allocator = build->arena->allocator};
    SCOPED(run_cursor_free) RunCursor cursor = {0};
    MergeInput input;
    bool *is_touched;
    *out = 0;
    TRY(list_runs(build, false, &input, error));
    TRY(ARENA_NEW(build->arena, is_touched, tracking->leaf_count, error));
    for (size_t i = input.run_count; i-- > 1;) {
        TRY(run_cursor_open(&cursor, input.layout, &input.runs[i], error));
        TRY(mark_touched(&cursor, tracking, &key, is_touched, most, out, error));
    }
    return ICEPIN_OK;
}

/* The old part whose leaves may be kept, if there is one. */
static const OldPart *reused_part(const IndexBuild *build) {
    const PartFiles *files = &build->files;
    bool keeps = !build->part.is_layer && files->old_count > 0 && !files->old->part->is_layer;
    return keeps ? files->old : NULL;
}

/* Leaves that are kept name files by their numbers, so that part's numbers stay. The others get the
 * lowest that are free. */
icepin_status index_build_number(IndexBuild *build, bool is_layer, icepin_error *error) {
    build->part.is_layer = is_layer;
    PartFiles *files = &build->files;
    Arena *arena = build->arena;
    const OldPart *reused = reused_part(build);
    size_t task_count = files->plan->count,
           kept_limit = reused ? reused->leaves.files->coverage->number_limit : 0, task = 0;
    TRY(ARENA_NEW(arena, files->numbers, task_count, error));
    TRY(ARENA_NEW(arena, files->numbered, task_count, error));
    for (uint32_t number = 0; number < kept_limit || task < task_count; number++) {
        while (task < task_count && (!part_files_include(files, task) ||
                                     (reused && part_files_origin(files, task) == reused)))
            task++;
        bool is_kept = number < kept_limit && reused->leaves.tasks[number] != NOT_COVERED;
        if (!is_kept && task == task_count)
            continue;
        uint32_t owner = is_kept ? (uint32_t)reused->leaves.tasks[number] : (uint32_t)task++;
        files->numbers[owner] = number;
        files->numbered[files->count++] = owner;
    }
    return ICEPIN_OK;
}

static uint64_t count_live_rows(const PartFiles *files) {
    uint64_t count = 0;
    for (const uint32_t *task = files->numbered; task < files->numbered + files->count; task++)
        count += (uint64_t)files->plan->tasks[*task].file->record_count -
                 row_ranges_size(files->left_out[*task]);
    return count;
}

icepin_status index_build_list_runs(IndexBuild *build, MergeInput *out, icepin_error *error) {
    TRY(list_runs(build, true, out, error));
    out->keeps_leaves = reused_part(build) != NULL;
    return ICEPIN_OK;
}

/* Where rows do not tell, the entries of the runs stand in, with the dead ones among them. */
static uint64_t expect_entries(const IndexBuild *build, const MergeInput *input) {
    uint64_t count = 0;
    for (size_t i = 0; i < input->run_count; i++)
        count += input->runs[i].count;
    return build->shape->is_multivalued ? count : count_live_rows(&build->files);
}

uint64_t index_build_most_leaf_entries(const IndexBuild *build) {
    enum { MOST_GROWN = 1 << 23 };
    uint64_t grown = MIN(build->files.count * LEAF_ENTRIES_PER_FILE, MOST_GROWN);
    return MAX(build->settings.leaf_entries, build->settings.has_own_leaf_entries ? 0 : grown);
}

icepin_status index_build_cut(IndexBuild *build, const KeyRange *within, icepin_error *error) {
    LeafCutting cutting = {
        .format = {.layout = &build->layout,
                   .files = &build->files,
                   .folder = &build->folder,
                   .page_entries = build->settings.page_entries,
                   .has_bloom_filter = build->part.is_layer && !build->shape->bundle},
        .within = within,
        .leaf_entries = build->settings.leaf_entries,
        .grown_entries = index_build_most_leaf_entries(build),
        .memory = build->memory - build->sort.held_bytes};
    TRY(index_shape_leaf_schema(build->shape, build->arena, &cutting.format.schema, error));
    TRY(index_build_list_runs(build, &cutting.input, error));
    cutting.entry_count = expect_entries(build, &cutting.input);
    return leaves_cut(&cutting, build->arena, &build->leaves, error);
}

/* The rows are counted from manifests and deletes, apart from the merge, and so check it. */
static icepin_status count_entries(IndexBuild *build, icepin_error *error) {
    const PartFiles *files = &build->files;
    uint64_t rows = count_live_rows(files), entries = 0, merged = build->fresh_entries;
    for (size_t i = 0; i < build->leaves.count; i++)
        entries += build->leaves.items[i].entry_count;
    if (entries != rows && !build->shape->is_multivalued)
        return FAIL(error, ICEPIN_CORRUPT,
                    "the index would have %" PRIu64 " entries for %" PRIu64 " rows", entries, rows);
    for (size_t i = 0; i < files->old_count; i++) {
        const Tracking *tracking = files->old[i].leaves.files->tracking;
        for (size_t j = 0; files->old[i].is_merged && j < tracking->leaf_count; j++)
            merged += tracking->leaves[j].entry_count;
    }
    build->entries_dropped = merged - entries;
    return ICEPIN_OK;
}

/* The new part answers for the files of the parts that it takes in. */
static void note_false_keys(IndexBuild *build) {
    const PartFiles *files = &build->files;
    uint32_t *known = &build->part.false_keys;
    for (size_t i = 0; i < files->old_count; i++)
        *known |= files->old[i].is_merged ? files->old[i].part->false_keys : 0;
    for (size_t task = 0; task < files->plan->count; task++) {
        for (uint32_t fresh = files->false_keys[task] & ~*known; fresh != 0; fresh &= fresh - 1)
            context_warn(
                files->spec.io.context,
                "the statistics of column '%s' are false for %s, so other engines may miss "
                "rows of it; while this index exists, icepin does without that column's "
                "statistics",
                build->shape->row_keys.items[__builtin_ctz(fresh)].field.name,
                files->plan->tasks[task].file->path);
        *known |= files->false_keys[task];
    }
}

static icepin_status stamp(IndexPart *part, const Snapshot *source, icepin_error *error) {
    part->timestamp_ms = clock_now_ms();
    part->source_snapshot_id = source->id;
    part->sequence_number = source->sequence_number;
    TRY(random_bytes(&part->id, sizeof part->id, error));
    part->id &= INT64_MAX;
    return ICEPIN_OK;
}

icepin_status index_build_finish(IndexBuild *build, icepin_error *error) {
    WrittenFile coverage, tracking;
    TRY(count_entries(build, error));
    TRY(coverage_write(&build->files, &build->folder, build->workers, build->arena, &coverage,
                       error));
    TRY(tracking_write(&build->folder, build->shape, build->leaves.items, build->leaves.count,
                       build->arena, &tracking, error));
    build->part.coverage_file = coverage.location;
    build->part.tracking_file = tracking.location;
    build->part.is_sealed = true;
    build->part.unicode_version = build->shape->unicode_version;
    note_false_keys(build);
    build->bytes_written = build->leaves.written_bytes + coverage.size + tracking.size;
    return stamp(&build->part, build->source, error);
}

icepin_status index_build_write(IndexBuild *build, bool is_layer, icepin_error *error) {
    TRY(index_build_number(build, is_layer, error));
    TRY(part_files_find_dead(&build->files, &build->layout, build->workers, build->arena, error));
    TRY(index_build_cut(build, NULL, error));
    index_build_free(build);
    return index_build_finish(build, error);
}

void index_build_free(IndexBuild *build) {
    build->fresh_run_count = 0;
    external_sort_free(&build->sort);
}
