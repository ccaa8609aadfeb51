/* Which rows of a new part's files are deleted: those that an old part's coverage left out, and
 * those that the delete files which it does not name remove. */
#include "index/build/dead_keys.h"
#include "index/coverage_format.h"
#include "index/type.h"
#include "scan/split_loop.h"

typedef struct DeleteReader {
    SplitReader reader;
    uint64_t next_row; /* After the last live one that was read. */
    Buffer found;
    Buffer united;
    Arena kept;
} DeleteReader;

typedef struct DeadRowFinder {
    PartFiles *files;
    const EntryLayout *layout;
    Arena scratch;
    Deletes *unread; /* For each task. */
    DeleteReader *workers;
    size_t worker_count;
    ScanSpec spec; /* Of just the positions of live rows. */

    /* While an old part's coverage is read. */
    const OldPart *old;
    bool *is_new;     /* For each of the plan's equality deletes. */
    bool uses_leaves; /* They are applied to the part's entries, and not to data files. */
    Buffer in_leaves; /* Those that reach any of its files. */
    Interner names;
    Buffer name;
} DeadRowFinder;

/* Adds the worker's `found` to a task's rows that are left out. */
static icepin_status leave_out(DeadRowFinder *finder, size_t task, DeleteReader *worker,
                               icepin_error *error) {
    RowRanges *left_out = &finder->files->left_out[task];
    TRY(buffer_status(&worker->found, error));
    if (worker->found.size == 0)
        return ICEPIN_OK;
    buffer_clear(&worker->united);
    row_ranges_unite(*left_out, row_ranges_in(&worker->found), &worker->united);
    buffer_clear(&worker->found);
    return row_ranges_keep(&worker->united, &worker->kept, left_out, error);
}

static icepin_status load_names(DeadRowFinder *finder, const Vector *lists, size_t row,
                                icepin_error *error) {
    size_t number;
    interner_clear(&finder->names);
    for (int32_t i = vector_offsets(lists)[row]; i < vector_offsets(lists)[row + 1]; i++)
        TRY(interner_add(&finder->names, vector_slice(lists->children, (size_t)i), &number, error));
    return ICEPIN_OK;
}

static icepin_status is_named(DeadRowFinder *finder, const ContentFile *file, bool *out,
                              icepin_error *error) {
    size_t number;
    buffer_clear(&finder->name);
    coverage_put_delete_name(file, &finder->name);
    *out = interner_find(&finder->names, buffer_slice(&finder->name), &number);
    return buffer_status(&finder->name, error);
}

static icepin_status find_new_equality_deletes(DeadRowFinder *finder, const Vector *lists,
                                               icepin_error *error) {
    const FilePlan *plan = finder->files->plan;
    TRY(load_names(finder, lists, 0, error));
    finder->uses_leaves = true;
    for (size_t i = 0; i < plan->tally.delete_files; i++) {
        bool is_old = true;
        if (plan->deletes[i].content == CONTENT_EQUALITY_DELETES)
            TRY(is_named(finder, &plan->deletes[i], &is_old, error));
        finder->is_new[i] = !is_old;
        finder->uses_leaves &= is_old || dead_keys_are_held(finder->layout, &plan->deletes[i]);
    }
    return ICEPIN_OK;
}

static icepin_status drop_named(DeadRowFinder *finder, DeleteList *list, icepin_error *error) {
    const ContentFile **kept;
    size_t count = 0;
    TRY(ARENA_NEW(&finder->scratch, kept, list->count, error));
    for (size_t i = 0; i < list->count; i++) {
        bool is_old;
        TRY(is_named(finder, list->files[i], &is_old, error));
        kept[count] = list->files[i];
        count += !is_old;
    }
    *list = (DeleteList){kept, count};
    return ICEPIN_OK;
}

/* The list ascends by sequence number, so mostly all the old ones are at its front. */
static void drop_old(DeadRowFinder *finder, DeleteList *list) {
    const ContentFile *all = finder->files->plan->deletes;
    for (size_t i = 0; finder->uses_leaves && i < list->count; i++) {
        if (finder->is_new[list->files[i] - all])
            buffer_put(&finder->in_leaves, &list->files[i], sizeof *list->files);
        finder->is_new[list->files[i] - all] = false;
    }
    while (list->count > 0 && !finder->is_new[*list->files - all])
        *list = delete_list_after(*list, 1);
}

/* `columns` are the coverage's names of delete files, its deleted rows, and its equality deletes.
 * In a file without field IDs, what an equality delete removes depends on the name mapping. */
static icepin_status recall_file(DeadRowFinder *finder, const CoveredFile *covered,
                                 const Vector *columns, size_t row, icepin_error *error) {
    int32_t task = finder->old->leaves.tasks[covered->number];
    if (task == NOT_COVERED || finder->unread[task].count == 0)
        return ICEPIN_OK;
    Deletes *unread = &finder->unread[task];
    TRY(coverage_decode_rows(vector_slice(&columns[1], row), &finder->workers->found, error));
    TRY(leave_out(finder, (size_t)task, finder->workers, error));
    TRY(load_names(finder, &columns[0], row, error));
    unread->count = 0;
    for (DeleteReach reach = 0; reach < DELETE_REACH_COUNT; reach++) {
        if (reach < DELETES_PARTITION_EQUALITY)
            TRY(drop_named(finder, &unread->lists[reach], error));
        else if (!covered->is_mapped)
            drop_old(finder, &unread->lists[reach]);
        unread->count += unread->lists[reach].count;
    }
    return buffer_status(&finder->in_leaves, error);
}

static icepin_status recall_files(void *state, const Vector *batch, uint64_t first_row,
                                  icepin_error *error) {
    DeadRowFinder *finder = state;
    const Coverage *coverage = finder->old->leaves.files->coverage;
    if (first_row == 0)
        TRY(find_new_equality_deletes(finder, &batch->children[2], error));
    for (size_t row = 0; row < batch->length && first_row + row < coverage->paths.count; row++)
        TRY(recall_file(finder, &coverage->files[first_row + row], batch->children, row, error));
    return ICEPIN_OK;
}

static icepin_status leave_out_rows(DeadRowFinder *finder, const uint64_t *rows, size_t count,
                                    icepin_error *error) {
    for (size_t i = 0; i < count; i++) {
        row_ranges_put(&finder->workers->found, row_position(rows[i]), row_position(rows[i]) + 1);
        if (i + 1 == count || row_file(rows[i + 1]) != row_file(rows[i]))
            TRY(leave_out(finder, row_file(rows[i]), finder->workers, error));
    }
    return ICEPIN_OK;
}

static icepin_status recall_part(DeadRowFinder *finder, OldPart *old, icepin_error *error) {
    Column columns[] = {coverage_column(COVERAGE_DELETE_FILES),
                        coverage_column(COVERAGE_DELETED_ROWS),
                        coverage_column(COVERAGE_EQUALITY_DELETES)};
    SCOPED(buffer_free) Buffer rows = {.allocator = finder->scratch.allocator};
    SCOPED(source_close) Source source = {0};
    Run run;
    finder->old = old;
    buffer_clear(&finder->in_leaves);
    TRY(coverage_open(old->leaves.files->coverage, finder->spec.io, &source, error));
    TRY(source_read_all(&source, (Columns){columns, COUNT_OF(columns)}, recall_files, finder,
                        error));
    DeleteList deletes = {BUFFER_ITEMS(&finder->in_leaves, const ContentFile *),
                          BUFFER_COUNT(&finder->in_leaves, const ContentFile *)};
    if (deletes.count == 0)
        return ICEPIN_OK;
    TRY(leaf_run_make(&old->leaves, &finder->scratch, &run, error));
    TRY(dead_keys_find(finder->files, finder->layout, &run, deletes, finder->worker_count, &rows,
                       error));
    return leave_out_rows(finder, BUFFER_ITEMS(&rows, uint64_t), BUFFER_COUNT(&rows, uint64_t),
                          error);
}

static icepin_status find_positions(const DeadRowFinder *finder, const Task *task, Buffer *found,
                                    icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    Positions deleted;
    TRY(position_deletes_pin(finder->spec.io, task, &pin, &deleted, error));
    size_t count = positions_before(deleted, (uint64_t)task->file->record_count);
    for (size_t i = 0; i < count; i++)
        row_ranges_put(found, deleted.items[i], deleted.items[i] + 1);
    return ICEPIN_OK;
}

static icepin_status put_gaps(void *state, SplitBatch *batch, icepin_error *error) {
    DeleteReader *worker = state;
    const uint64_t *live = BUFFER_ITEMS(&batch->rows->children->values, uint64_t);
    for (size_t i = 0; i < batch->rows->length; worker->next_row = live[i++] + 1)
        if (worker->next_row < live[i])
            row_ranges_put(&worker->found, worker->next_row, live[i]);
    return buffer_status(&worker->found, error);
}

static icepin_status find_by_reading(const DeadRowFinder *finder, const Task *task,
                                     DeleteReader *worker, icepin_error *error) {
    RowRange all = {0, (uint64_t)task->file->record_count};
    Split split = {.task = task, .content.rows = {&all, all.end > 0}};
    worker->next_row = 0;
    TRY(split_read(&worker->reader, &finder->spec, &split, put_gaps, worker, error));
    if (worker->next_row < all.end)
        row_ranges_put(&worker->found, worker->next_row, all.end);
    return ICEPIN_OK;
}

static icepin_status read_deletes(void *state, size_t item, size_t worker_number,
                                  icepin_error *error) {
    DeadRowFinder *finder = state;
    DeleteReader *worker = &finder->workers[worker_number];
    Task task = {.file = finder->files->plan->tasks[item].file, .deletes = finder->unread[item]};
    if (task.deletes.count == 0)
        return ICEPIN_OK;
    TRY(context_check_cancelled(finder->spec.io.context, error));
    TRY(task_has_equality_deletes(&task) ? find_by_reading(finder, &task, worker, error)
                                         : find_positions(finder, &task, &worker->found, error));
    return leave_out(finder, item, worker, error);
}

static icepin_status find_all(DeadRowFinder *finder, icepin_error *error) {
    PartFiles *files = finder->files;
    const FilePlan *plan = files->plan;
    Arena *scratch = &finder->scratch;
    TRY(ARENA_NEW(scratch, finder->unread, plan->count, error));
    TRY(ARENA_NEW(scratch, finder->is_new, plan->tally.delete_files, error));
    TRY(ARENA_NEW(scratch, finder->workers, finder->worker_count, error));
    for (DeleteReader *it = finder->workers; it < finder->workers + finder->worker_count; it++)
        it->found.allocator = it->united.allocator = it->kept.allocator = scratch->allocator;
    for (size_t i = 0; i < plan->count; i++)
        if (part_files_include(files, i))
            finder->unread[i] = plan->tasks[i].deletes;
    for (size_t i = 0; i < files->old_count; i++)
        if (files->old[i].is_merged)
            TRY(recall_part(finder, &files->old[i], error));
    files->reads_table = true;
    TRY(pool_for_each_among(&finder->spec.io.context->pool, finder->worker_count, plan->count,
                            read_deletes, finder, error));
    files->reads_table = false;
    for (size_t i = 0; i < plan->count; i++) {
        const OldPart *origin = part_files_origin(files, i);
        if (origin && (int64_t)row_ranges_size(files->left_out[i]) >
                          origin->leaves.files->coverage->files[files->covers[i].row].deleted_count)
            files->dead[i] = files->left_out[i];
    }
    return ICEPIN_OK;
}

icepin_status part_files_find_dead(PartFiles *files, const EntryLayout *layout, size_t workers,
                                   Arena *arena, icepin_error *error) {
    if (files->plan->tally.delete_files == 0 || (layout && layout->shape->type->ignores_deletes))
        return ICEPIN_OK;
    DeadRowFinder finder = {.files = files,
                            .layout = layout,
                            .scratch.allocator = arena->allocator,
                            .worker_count = workers,
                            .spec = files->spec,
                            .in_leaves.allocator = arena->allocator,
                            .names = interner_make(arena->allocator),
                            .name.allocator = arena->allocator};
    finder.spec.columns = (Columns){&position_column, 1};
    icepin_status status = find_all(&finder, error);
    for (size_t i = 0; finder.workers && i < workers; i++) {
        DeleteReader *worker = &finder.workers[i];
        split_reader_free(&worker->reader);
        buffer_free(&worker->found);
        buffer_free(&worker->united);
        arena_adopt(arena, &worker->kept);
    }
    buffer_free(&finder.in_leaves);
    interner_free(&finder.names);
    buffer_free(&finder.name);
    arena_free(&finder.scratch);
    return status;
}
