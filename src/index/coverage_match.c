/* Decides which data files of a table snapshot an index part still covers.
 *
 * A part is built from one snapshot, and the table moves on. Its entries for a data file are still
 * good if they include every row of that file that is live now. Entries of rows that were deleted
 * since do no harm, because a query applies today's deletes to what it finds. So a part covers a
 * file if all of these hold:
 *
 *   1. The table lists the file with the same path, size, row count and sequence number.
 *   2. If the file has no field IDs, the name mapping gives the index's columns the same names.
 *   3. If the table only borrows the file, the columns that the build read are unchanged.
 *   4. Every row that the build left out as deleted is still deleted. A rollback can undo that.
 *
 * The first two need only metadata. The third asks storage only where the plan gives cause for
 * doubt. The fourth has a quick proof from the names of delete files, and a slow one that reads
 * them, whose result a refresh keeps (proofs.h). A file that fails any test is not covered, and is
 * scanned. */
#include "index/coverage.h"
#include "index/coverage_format.h"
#include "scan/split_loop.h"

typedef struct DeleteChecker {
    ScanSpec spec; /* With no columns and no filter: it reads just whether rows are live. */
    const Coverage *coverage;
    Proofs proofs;
    Source source;
    Cursor delete_files;
    Cursor deleted_rows;
    Interner names;
    Buffer scratch;
    SplitReader reader;
} DeleteChecker;

/* In a file without field IDs, what an equality delete removes depends on the name mapping. */
static bool has_stable_deletes(const CoveredFile *covered, const Task *task) {
    return !covered->is_mapped || !task_has_equality_deletes(task);
}

static icepin_status add_names(DeleteChecker *checker, const Task *task, DeleteReach first,
                               DeleteReach end, icepin_error *error) {
    for (DeleteReach reach = first; reach < end; reach++) {
        for (size_t i = 0, number; i < task->deletes.lists[reach].count; i++) {
            buffer_clear(&checker->scratch);
            coverage_put_delete_name(task->deletes.lists[reach].files[i], &checker->scratch);
            TRY(buffer_status(&checker->scratch, error));
            TRY(interner_add(&checker->names, buffer_slice(&checker->scratch), &number, error));
        }
    }
    return ICEPIN_OK;
}

static bool applies_all(const DeleteChecker *checker, const Task *task, const Vector *names) {
    for (size_t i = 0, number; i < names->length; i++)
        if (!interner_find(&checker->names, vector_slice(names, i), &number) &&
            !coverage_names_start_of(vector_slice(names, i), &task->deletes))
            return false;
    return names->length > 0;
}

/* The quick proof: each delete file that was applied then applies now. Equality deletes may be
 * thousands, so their names are spelled out last. */
static icepin_status has_same_deletes(DeleteChecker *checker, const Task *task, RowRanges row,
                                      bool *out, icepin_error *error) {
    TRY(cursor_read(&checker->delete_files, row, error));
    const Vector *names = checker->delete_files.batch.children->children;
    interner_clear(&checker->names);
    TRY(add_names(checker, task, 0, DELETES_PARTITION_EQUALITY, error));
    if (!applies_all(checker, task, names))
        TRY(add_names(checker, task, DELETES_PARTITION_EQUALITY, DELETE_REACH_COUNT, error));
    *out = applies_all(checker, task, names);
    return ICEPIN_OK;
}

static icepin_status note_live_row(void *all_are_deleted, SplitBatch *batch, icepin_error *error) {
    (void)error;
    *(bool *)all_are_deleted = false;
    batch->is_enough = true;
    return ICEPIN_OK;
}

static icepin_status are_marked(Io io, const Task *task, RowRanges rows, bool *out,
                                icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    Positions marked;
    TRY(position_deletes_pin(io, task, &pin, &marked, error));
    *out = positions_hold_all(marked, rows);
    return ICEPIN_OK;
}

/* The proof that survives the rewriting of delete files: marks hold those rows, or else reading
 * the rows gives none. */
static icepin_status has_same_rows_deleted(DeleteChecker *checker, const Task *task, RowRanges row,
                                           bool *out, icepin_error *error) {
    const Coverage *coverage = checker->coverage;
    TRY(cursor_read(&checker->deleted_rows, row, error));
    TRY(coverage_decode_rows(vector_slice(checker->deleted_rows.batch.children, 0),
                             &checker->scratch, error));
    Split split = {.task = task, .content.rows = row_ranges_in(&checker->scratch)};
    TRY(are_marked(checker->spec.io, task, split.content.rows, out, error));
    if (*out)
        proofs_add(checker->proofs, proof_of(coverage->location, task, PROVEN_BY_MARKS));
    if (*out || !task_has_equality_deletes(task))
        return ICEPIN_OK;
    *out = true;
    TRY(split_read(&checker->reader, &checker->spec, &split, note_live_row, out, error));
    if (*out && has_stable_deletes(&coverage->files[row.ranges->start], task))
        proofs_add(checker->proofs, proof_of(coverage->location, task, PROVEN_BY_ALL_DELETES));
    return ICEPIN_OK;
}

static bool is_proven(const Coverage *coverage, const Task *task, Proofs proofs) {
    return proofs.stored.size > 0 &&
           (proofs_recall(proofs, proof_of(coverage->location, task, PROVEN_BY_MARKS)) ||
            proofs_recall(proofs, proof_of(coverage->location, task, PROVEN_BY_ALL_DELETES)));
}

static icepin_status check_files(DeleteChecker *checker, const FilePlan *plan,
                                 const size_t *doubtful, int32_t *rows, icepin_error *error) {
    const Coverage *coverage = checker->coverage;
    Column columns[] = {coverage_column(COVERAGE_DELETE_FILES),
                        coverage_column(COVERAGE_DELETED_ROWS)};
    TRY(coverage_open(coverage, checker->spec.io, &checker->source, error));
    TRY(cursor_start(&checker->delete_files, &checker->source, (Columns){&columns[0], 1}, NULL,
                     ACCESS_STREAM, error));
    TRY(cursor_start(&checker->deleted_rows, &checker->source, (Columns){&columns[1], 1}, NULL,
                     ACCESS_STREAM, error));
    for (size_t row = 0; row < coverage->paths.count; row++) {
        if (!doubtful[row])
            continue;
        const Task *task = &plan->tasks[doubtful[row] - 1];
        RowRanges one = {&(RowRange){row, row + 1}, 1};
        bool holds = is_proven(coverage, task, checker->proofs);
        if (!holds && has_stable_deletes(&coverage->files[row], task))
            TRY(has_same_deletes(checker, task, one, &holds, error));
        if (!holds)
            TRY(has_same_rows_deleted(checker, task, one, &holds, error));
        if (!holds)
            rows[doubtful[row] - 1] = NOT_COVERED;
    }
    return ICEPIN_OK;
}

/* `doubtful` has, for each row of the coverage that must be checked, its task's place plus 1. */
static icepin_status check_deletes(const Coverage *coverage, const ScanSpec *spec,
                                   const FilePlan *plan, Proofs proofs, const size_t *doubtful,
                                   Arena *arena, int32_t *rows, icepin_error *error) {
    DeleteChecker checker = {
        .spec = {.io = spec->io, .metadata = spec->metadata, .schema = spec->schema},
        .coverage = coverage,
        .proofs = proofs,
        .names = interner_make(arena->allocator),
        .scratch.allocator = arena->allocator};
    icepin_status status = check_files(&checker, plan, doubtful, rows, error);
    cursor_free(&checker.delete_files);
    cursor_free(&checker.deleted_rows);
    source_close(&checker.source);
    interner_free(&checker.names);
    buffer_free(&checker.scratch);
    split_reader_free(&checker.reader);
    return status;
}

/* Files without field IDs hold other keys once the name mapping changes. */
static icepin_status has_same_key_names(const Coverage *coverage, const ScanSpec *spec,
                                        Columns keys, bool *out, icepin_error *error) {
    SCOPED(buffer_free) Buffer names = {.allocator = &spec->io.context->allocator};
    coverage_put_key_names(spec->metadata->name_mapping, keys, &names);
    *out = slice_equal(buffer_slice(&names), coverage->key_names);
    return buffer_status(&names, error);
}

typedef struct Comparer {
    const Coverage *coverage;
    Io io;
    const Task *tasks;
    int32_t *rows;
} Comparer;

/* Without a version from the plan, the file is checked when it is opened. Without one from the
 * build, only its time can tell. */
static bool may_differ(const CoveredFile *covered, const ContentFile *file) {
    return covered->found.version ? file->version != 0 && file->version != covered->found.version
                                  : file->is_rewritten;
}

static icepin_status compare_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Comparer *comparer = state;
    int32_t *row = &comparer->rows[item];
    const ContentFile *file = comparer->tasks[item].file;
    if (*row == NOT_COVERED || !may_differ(&comparer->coverage->files[*row], file))
        return ICEPIN_OK;
    Task task = {file, .indexed = comparer->coverage->files[*row].found};
    bool is_same = false;
    if (task.indexed.version != 0)
        TRY(task_is_unchanged(comparer->io, &task, &is_same, error));
    *row = is_same ? *row : NOT_COVERED;
    return ICEPIN_OK;
}

icepin_status coverage_match(const Coverage *coverage, const ScanSpec *spec, Columns keys,
                             const FilePlan *plan, Proofs proofs, bool *is_exact, Arena *arena,
                             int32_t *rows, icepin_error *error) {
    size_t *doubtful;
    bool same_names, has_doubts = false, must_compare = false, is_source = *is_exact;
    TRY(ARENA_NEW(arena, doubtful, coverage->paths.count, error));
    TRY(has_same_key_names(coverage, spec, keys, &same_names, error));
    for (size_t i = 0, row; i < plan->count; i++) {
        const Task *task = &plan->tasks[i];
        rows[i] = NOT_COVERED;
        if (task->file->is_excluded ||
            !interner_find(&coverage->paths, slice_of(task->file->path), &row))
            continue;
        const CoveredFile *covered = &coverage->files[row];
        bool is_settled = is_source && has_stable_deletes(covered, task);
        bool needs_deletes = covered->deleted_count != 0 && !is_settled;
        *is_exact = *is_exact && is_settled;
        if (covered->size != task->file->size ||
            covered->record_count != task->file->record_count ||
            covered->sequence_number != task->file->sequence_number ||
            (covered->is_mapped && !same_names) ||
            (needs_deletes && (task->deletes.count == 0 || doubtful[row])))
            continue;
        rows[i] = (int32_t)row;
        doubtful[row] = needs_deletes ? i + 1 : 0;
        has_doubts = has_doubts || needs_deletes;
        must_compare = must_compare || may_differ(covered, task->file);
    }
    if (must_compare)
        TRY(pool_for_each(tasks_pool(spec, plan->tasks, plan->count), plan->count, compare_file,
                          &(Comparer){coverage, spec->io, plan->tasks, rows}, error));
    return has_doubts ? check_deletes(coverage, spec, plan, proofs, doubtful, arena, rows, error)
                      : ICEPIN_OK;
}
