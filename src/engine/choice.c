#include "engine/choice.h"

#include "engine/readings.h"
#include "plan/false_stats.h"
#include "plan/fit.h"
#include "plan/planner.h"
#include "scan/split_loop.h"

/* With more hits than these among files that have deletes, we do not look which are live. */
enum { MOST_CHECKED_ROWS = 1024 };

typedef struct Chooser {
    const TableState *table;
    const ScanRequest *request;
    Arena *arena;
    FileChoice *out;
    Readings readings;
    ScanSpec spec; /* With the possible rows as its filter. */
    FileFilter pruning;
} Chooser;

static icepin_status choose_kept(const ScanRequest *request, Arena *arena, Columns *out,
                                 icepin_error *error) {
    Columns filtered = request->filter.columns;
    Column *others;
    size_t count = 0;
    TRY(ARENA_NEW(arena, others, filtered.count, error));
    for (size_t i = 0; i < filtered.count; i++)
        if (columns_find(request->stats, &filtered.items[i]) == request->stats.count)
            others[count++] = filtered.items[i];
    return columns_join(request->stats, (Columns){others, count}, arena, out, error);
}

static icepin_status list_appended(ManifestScope scope, const ScanRequest *request,
                                   const Filter *filter, Columns kept, Arena *arena, FilePlan *out,
                                   icepin_error *error) {
    SCOPED(buffer_free) Buffer tasks = {.allocator = arena->allocator};
    *out = (FilePlan){0};
    for (size_t i = 0; i < request->append_count; i++) {
        FilePlan added;
        scope.added_by = request->appends[i];
        TRY(plan_files(&scope, scope.added_by, filter, kept, arena, &added, error));
        buffer_put(&tasks, added.tasks, added.count * sizeof *added.tasks);
        out->tally.files += added.tally.files;
    }
    return BUFFER_KEEP(&tasks, arena, out->tasks, out->count, error);
}

static icepin_status list_files(void *state, Arena *arena, FilePlan *out, icepin_error *error) {
    Chooser *chooser = state;
    ManifestScope scope = table_scope(chooser->table, chooser->spec.io);
    FileListing *listing = &chooser->out->listing;
    const ScanRequest *request = chooser->request;
    const Filter *filter = &chooser->readings.pruning;
    Columns kept = chooser->out->kept;
    scope.reads_details = true;
    TRY(request->is_incremental
            ? list_appended(scope, request, filter, kept, arena, &listing->plan, error)
            : listing_make(&scope, request->snapshot, filter, kept, arena, listing, error));
    *out = listing->plan;
    return ICEPIN_OK;
}

/* Whether the newest spec gives a file one value of the column, so that an index would not help. */
static bool is_partitioned_by(const TableMetadata *metadata, int32_t id) {
    const PartitionSpec *spec =
        metadata->spec_count ? &metadata->specs[metadata->spec_count - 1] : NULL;
    for (size_t i = 0; spec && i < spec->field_count; i++)
        if (spec->fields[i].source_id == id && spec->fields[i].transform.kind == TRANSFORM_IDENTITY)
            return true;
    return false;
}

static icepin_status list_unindexed(const Chooser *chooser, IndexViews views, icepin_error *error) {
    Columns filtered = chooser->request->filter.columns;
    FileChoice *out = chooser->out;
    TRY(ARENA_NEW(chooser->arena, out->unindexed_columns, filtered.count, error));
    for (const Column *it = filtered.items; it < filtered.items + filtered.count; it++) {
        size_t view = 0;
        while (view < views.count && index_count_matched(&views.items[view], (Columns){it, 1}) == 0)
            view++;
        if (view == views.count && !is_partitioned_by(chooser->table->metadata, it->field.id))
            out->unindexed_columns[out->unindexed_count++] = it->field.name;
    }
    return ICEPIN_OK;
}

/* Where an index has found a column's statistics false, the files are listed again without them. */
static icepin_status distrust_stats(Chooser *chooser, FieldIds columns, FilePlan *plan,
                                    icepin_error *error) {
    Readings *readings = &chooser->readings;
    TRY(false_stats_mark(columns, &readings->certain, chooser->arena, error));
    if (!false_stats_concern(columns, &readings->pruning))
        return ICEPIN_OK;
    TRY(false_stats_mark(columns, &readings->pruning, chooser->arena, error));
    return list_files(chooser, chooser->arena, plan, error);
}

/* A request that wants deleted rows is not narrowed, since an index lacks them. */
static icepin_status narrow(Chooser *chooser, FilePlan *plan, Narrowing *narrowing,
                            icepin_error *error) {
    if (chooser->request->filter.columns.count == 0)
        return list_files(chooser, chooser->arena, plan, error);
    PlanRequest request = {chooser->table, &chooser->spec, &(IndexHint){0},
                           .plan_files = list_files, .state = chooser};
    IndexViews views;
    TRY(plan_files_and_indexes(&request, chooser->arena, plan, &views, error));
    TRY(distrust_stats(chooser, views.false_stats, plan, error));
    TRY(list_unindexed(chooser, views, error));
    if (chooser->request->wants_deleted_rows)
        return ICEPIN_OK;
    return planner_narrow_through(&request, views, chooser->arena, plan, narrowing, error);
}

static bool passes_manifest(const Chooser *chooser, const ContentFile *file) {
    return !chooser->out->listing.pin ||
           (!file_filter_rules_out_partition(&chooser->pruning, file) &&
            file_match_stats(&chooser->readings.pruning, file) != VERDICT_NONE);
}

/* The splits of the hits that deletes may concern, and a flag for each task of the narrowed plan.
 */
typedef struct DeadFiles {
    const Task *tasks;
    Splits splits;
    bool *is_dead;
} DeadFiles;

static icepin_status note_live(void *state, SplitBatch *batch, icepin_error *error) {
    (void)error;
    DeadFiles *files = state;
    files->is_dead[files->splits.items[batch->split].task - files->tasks] = false;
    batch->is_enough = true;
    return ICEPIN_OK;
}

static bool may_be_dead(const Task *task) {
    return task->is_indexed && task->deletes.count > 0;
}

/* Finds the files whose hits are all deleted. If the deletes cannot be read, every file stays in
 * the plan, since the engine may be able to read them. */
static icepin_status find_dead(const Chooser *chooser, const FilePlan *plan, bool *is_dead,
                               icepin_error *error) {
    DeadFiles files = {plan->tasks, .is_dead = is_dead};
    ScanSpec spec = chooser->spec;
    uint64_t rows = 0;
    for (const Task *task = plan->tasks; task < plan->tasks + plan->count; task++)
        rows += may_be_dead(task) ? row_ranges_size(task->indexed_rows) : 0;
    if (rows == 0 || rows > MOST_CHECKED_ROWS)
        return ICEPIN_OK;
    spec.filter = (Filter){.schema = spec.schema};
    TRY(ARENA_NEW(chooser->arena, files.splits.items, rows, error));
    for (size_t i = 0; i < plan->count; i++)
        if ((is_dead[i] = may_be_dead(&plan->tasks[i])))
            files.splits.items[files.splits.count++] = split_of_hits(&plan->tasks[i]);
    icepin_status status = splits_read(&(SplitLoop){&spec, files.splits, note_live, &files}, error);
    if (status != ICEPIN_OK)
        memset(is_dead, 0, plan->count * sizeof *is_dead);
    return index_failure_is_own(status) ? ICEPIN_OK : status;
}

static bool all_pass(const Chooser *chooser, const ContentFile *file) {
    return file_match_stats(&chooser->readings.certain, file) == VERDICT_ALL;
}

/* Before a DELETE, Spark plans its filter. If all rows of the planned files match, which also
 * holds for an empty plan, it asks Iceberg to drop whole files by their statistics. That fails on
 * a file that an index has ruled out and its statistics have not. So unless some chosen file is
 * known to match only in part, the plan keeps one ruled-out file. Best is one without deletes,
 * since then none of its rows can match. */
static void keep_partial_file(const Chooser *chooser, Buffer *files) {
    const FilePlan *all = &chooser->out->listing.plan;
    const ChosenFile *next = BUFFER_ITEMS(files, ChosenFile);
    size_t left = BUFFER_COUNT(files, ChosenFile);
    const Task *best = NULL;
    for (const Task *task = all->tasks;
         task < all->tasks + all->count && (!best || best->deletes.count > 0); task++)
        if (left > 0 && next->task == task)
            next++, left--;
        else if ((!best || task->deletes.count == 0) && passes_manifest(chooser, task->file) &&
                 !all_pass(chooser, task->file))
            best = task;
    if (best)
        buffer_put(files, &(ChosenFile){best, false, chooser->request->has_asked_for_stats},
                   sizeof(ChosenFile));
}

/* Without statistics, Spark can go only by a file's partition. */
static bool matches_in_part(const ChosenFile *file, const Task *narrowed) {
    const ContentFile *content = narrowed->file;
    return (!file->has_stats && content->spec->field_count == 0) ||
           (narrowed->is_indexed && file->task->deletes.count == 0 &&
            row_ranges_size(narrowed->indexed_rows) < (uint64_t)content->record_count);
}

/* Narrowing takes the deletes from a task if its hits are known to be live. */
static const Task *listed_task(const FileChoice *choice, const Task *narrowed) {
    const Task *all = choice->listing.plan.tasks;
    return choice->index ? &all[narrowed->file - all->file] : narrowed;
}

static icepin_status choose_files(Chooser *chooser, const FilePlan *plan, icepin_error *error) {
    FileChoice *out = chooser->out;
    ManifestScope scope = table_scope(chooser->table, chooser->spec.io);
    SCOPED(buffer_free) Buffer files = {.allocator = chooser->arena->allocator};
    bool *is_dead, has_partial = false;
    TRY(file_filter_make(&scope, &chooser->readings.pruning, chooser->arena, &chooser->pruning,
                         error));
    TRY(ARENA_NEW(chooser->arena, is_dead, plan->count, error));
    TRY(find_dead(chooser, plan, is_dead, error));
    for (const Task *task = plan->tasks; task < plan->tasks + plan->count; task++) {
        if (is_dead[task - plan->tasks] || !passes_manifest(chooser, task->file))
            continue;
        ChosenFile file = {listed_task(out, task), all_pass(chooser, task->file)};
        /* Unasked statistics must not let Spark conclude that all rows match where we did not. */
        file.has_stats = chooser->request->has_asked_for_stats || !out->index || file.all_pass;
        has_partial = has_partial || matches_in_part(&file, task);
        buffer_put(&files, &file, sizeof file);
    }
    if (out->index && chooser->request->may_be_write && !has_partial)
        keep_partial_file(chooser, &files);
    return BUFFER_KEEP(&files, chooser->arena, out->files, out->count, error);
}

icepin_status choice_make(const TableState *table, const ScanRequest *request, Arena *arena,
                          FileChoice *out, icepin_error *error) {
    Chooser chooser = {table, request, arena, out};
    SCOPED(narrowing_free) Narrowing narrowing = {0};
    FilePlan plan;
    TRY(readings_make(request, arena, &chooser.readings, error));
    TRY(choose_kept(request, arena, &out->kept, error));
    chooser.spec = (ScanSpec){
        {table->context}, table->metadata, table->schema, .filter = chooser.readings.possible};
    TRY(narrow(&chooser, &plan, &narrowing, error));
    out->index = narrowing.index;
    return choose_files(&chooser, &plan, error);
}

void choice_free(FileChoice *choice) {
    listing_free(&choice->listing);
}
