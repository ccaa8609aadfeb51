#include "change/remove.h"

#include "change/dangling.h"
#include "iceberg/manifest_rows.h"

/* A mark is for a path, so a file that the snapshot lists twice gets just one. */
static void drop_repeats(Attempt *attempt) {
    Matches *matches = &attempt->matches;
    size_t kept = 0;
    for (size_t i = 0; i < matches->count; i++) {
        const ContentFile *file = matches->items[i].task.file;
        if (rivals_find(&attempt->rivals, file)->file == file)
            matches->items[kept++] = matches->items[i];
    }
    matches->count = kept;
}

static icepin_status mark_matches(Edit *edit, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    if (edit->search.sought == SOUGHT_LIVE)
        attempt->report.rows_removed = matches_count_rows(attempt->matches);
    drop_repeats(attempt);
    Matches matches = attempt->matches;
    if (edit->rules.dry_run)
        return ICEPIN_OK;
    TRY(marks_init(&attempt->marks, &attempt->base, &attempt->candidates.spec, matches.count,
                   &attempt->arena, error));
    for (size_t i = 0; i < matches.count; i++)
        attempt->marks.items[i] = (Mark){matches.items[i].task, matches.items[i].rows, true};
    return marks_write(&attempt->marks, error);
}

/* Gives the rows of each match's file that are not to be copied. */
static icepin_status find_gone(Attempt *attempt, RowRanges **out, icepin_error *error) {
    SCOPED(buffer_free) Buffer both = {.allocator = attempt->arena.allocator};
    TRY(matches_find_dead(&attempt->candidates, attempt->matches, &attempt->arena, out, error));
    for (size_t i = 0; i < attempt->matches.count; i++) {
        RowRanges *gone = &(*out)[i], matched = attempt->matches.items[i].rows;
        uint64_t dead_count = row_ranges_size(*gone);
        if (matched.count == 0)
            continue;
        buffer_clear(&both);
        row_ranges_unite(matched, *gone, &both);
        TRY(row_ranges_keep(&both, &attempt->arena, gone, error));
        attempt->report.rows_removed += row_ranges_size(*gone) - dead_count;
    }
    return ICEPIN_OK;
}

static icepin_status rewrite_matches(Edit *edit, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    Rewrite *rewrite = &attempt->rewrite;
    RowRanges *gone;
    TRY(find_gone(attempt, &gone, error));
    if (edit->rules.dry_run || attempt->matches.count == 0)
        return ICEPIN_OK;
    *rewrite = (Rewrite){&attempt->base,   attempt->table->snapshot, &attempt->candidates.spec,
                         attempt->matches, edit->rules.rewrite,      &attempt->arena};
    TRY(rewrite_run(rewrite, gone, error));
    TRY(marks_init(&attempt->marks, &attempt->base, &attempt->candidates.spec,
                   rewrite->output_count, &attempt->arena, error));
    for (size_t i = 0; i < rewrite->output_count; i++)
        attempt->marks.items[i].task.file = &rewrite->outputs[i];
    attempt->rivals.follows_equality_deletes = !rewrite->keeps_sequence_number;
    return ICEPIN_OK;
}

icepin_status remove_matches(Edit *edit, icepin_error *error) {
    return (edit->attempt.rewrites ? rewrite_matches : mark_matches)(edit, error);
}

/* The entry of a removed file keeps its bounds and its partition, which may be what is erased. */
static icepin_status find_tombstones(Attempt *attempt, icepin_error *error) {
    SnapshotDraft draft = {attempt->candidates.spec.io, .parent = attempt->table->snapshot};
    SCOPED(buffer_free) Buffer rows = {.allocator = attempt->arena.allocator};
    TRY(manifest_rows_read(&draft, &attempt->arena, &rows, error));
    for (size_t i = 0; i < BUFFER_COUNT(&rows, ManifestRow); i++) {
        const ManifestRow *row = &BUFFER_ITEMS(&rows, ManifestRow)[i];
        attempt->drops_tombstones |=
            !manifest_row_is_whole(row) || row->cells[ROW_DELETED_FILES].number > 0;
    }
    return ICEPIN_OK;
}

icepin_status remove_to_erase(Edit *edit, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    TRY(find_tombstones(attempt, error));
    TRY(rewrite_matches(edit, error));
    attempt->report.masked_rows_erased =
        matches_count_rows(attempt->matches) - attempt->report.rows_removed;
    return ICEPIN_OK;
}

static void merge_marks(Attempt *attempt) {
    for (Mark *mark = attempt->marks.items; mark < attempt->marks.items + attempt->marks.count;
         mark++) {
        const WatchedFile *watched = rivals_find(&attempt->rivals, mark->task.file);
        mark->task.deletes = watched->deletes;
        mark->is_stale = watched->has_other_marks;
    }
}

/* `rows` are those of the rewrite's files, in order. */
static icepin_status add_to_marks(Attempt *attempt, const uint64_t *rows, size_t count,
                                  icepin_error *error) {
    SCOPED(buffer_free) Buffer more = {.allocator = attempt->arena.allocator};
    SCOPED(buffer_free) Buffer all = more;
    for (size_t i = 0; i < count; i++) {
        row_ranges_put(&more, row_position(rows[i]), row_position(rows[i]) + 1);
        if (i + 1 < count && row_file(rows[i + 1]) == row_file(rows[i]))
            continue;
        Mark *mark = &attempt->marks.items[row_file(rows[i])];
        TRY(buffer_status(&more, error));
        row_ranges_unite(mark->rows, row_ranges_in(&more), &all);
        TRY(row_ranges_keep(&all, &attempt->arena, &mark->rows, error));
        mark->is_stale = true;
        more.size = all.size = 0;
    }
    return ICEPIN_OK;
}

static icepin_status carry_marks(Edit *edit, const TableMetadata *now, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    SCOPED(buffer_free) Buffer rows = {.allocator = attempt->arena.allocator};
    SCOPED(buffer_free) Buffer origins = rows;
    for (size_t i = 0; i < attempt->matches.count; i++) {
        const WatchedFile *watched =
            rivals_find(&attempt->rivals, attempt->matches.items[i].task.file);
        rewrite_put_origins(&attempt->rewrite, i, row_ranges_in(&watched->deleted), &origins);
    }
    TRY(buffer_status(&origins, error));
    TRY(moves_follow(&attempt->rewrite.moves, row_ranges_in(&origins), &rows, error));
    if (rows.size == 0)
        return ICEPIN_OK;
    if (!edit_is_version_3(edit) &&
        write_rules_check_files(now, WRITTEN_POSITIONS, &(icepin_error){0}) != ICEPIN_OK)
        return FAIL(error, ICEPIN_CONFLICT, "another writer has deleted rows of the same files");
    size_t count = positions_sort(BUFFER_ITEMS(&rows, uint64_t), BUFFER_COUNT(&rows, uint64_t));
    return add_to_marks(attempt, BUFFER_ITEMS(&rows, uint64_t), count, error);
}

icepin_status remove_follow_rivals(Edit *edit, const TableMetadata *now, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    if (attempt->marks.count == 0)
        return ICEPIN_OK;
    if (attempt->rewrites)
        TRY(carry_marks(edit, now, error));
    else
        merge_marks(attempt);
    return marks_write(&attempt->marks, error);
}

/* With the delete files that are for it alone. */
static void list_match(Attempt *attempt, size_t match) {
    const ContentFile *file = attempt->matches.items[match].task.file;
    const WatchedFile *watched = rivals_find(&attempt->rivals, file);
    if (!watched->is_gone && (attempt->rewrites || mark_empties(&attempt->marks.items[match])))
        buffer_put(&attempt->removed, file, sizeof *file);
    for (DeleteReach reach = DELETES_VECTOR; reach <= DELETES_FILE_POSITIONS; reach++)
        for (size_t i = 0; i < watched->deletes.lists[reach].count; i++)
            buffer_put(&attempt->removed, watched->deletes.lists[reach].files[i], sizeof *file);
}

icepin_status remove_list_files(Edit *edit, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    const Rewrite *rewrite = &attempt->rewrite;
    for (size_t i = 0; i < attempt->marks.count; i++) {
        const Mark *mark = &attempt->marks.items[i];
        if (attempt->rewrites && !mark_empties(mark))
            buffer_put(&attempt->added, rewrite->written[i], sizeof(NewFile));
        if (mark->file.record_count > 0)
            buffer_put(&attempt->added, &mark->file, sizeof(NewFile));
    }
    for (size_t i = 0; i < (attempt->rewrites ? attempt->matches.count : attempt->marks.count); i++)
        list_match(attempt, i);
    TRY(buffer_status(&attempt->added, error));
    TRY(buffer_append(&attempt->removed, attempt->swept.data, attempt->swept.size, error));
    if (edit->search.sought != SOUGHT_FILES || !attempt->table->snapshot)
        return ICEPIN_OK;
    return dangling_list(attempt->rivals.plan, edit->search.paths,
                         attempt->table->snapshot->sequence_number, &attempt->removed, error);
}

void remove_close(Attempt *attempt, icepin_status outcome) {
    for (size_t i = 0; outcome == ICEPIN_OK && attempt->rewrites && i < attempt->marks.count; i++)
        if (mark_empties(&attempt->marks.items[i]))
            storage_discard(attempt->table->context, attempt->rewrite.outputs[i].path);
    marks_close(&attempt->marks, outcome);
    rewrite_close(&attempt->rewrite, outcome);
}
