#include "change/rewrite.h"

#include "change/lineage.h"
#include "iceberg/manifest_rows.h"
#include "scan/split_loop.h"

typedef struct Rewriter {
    Edit *edit;
    ScanSpec spec; /* Of the table's columns, in version 3 those of lineage, and _pos. */
    SplitReader reader;
    const ContentFile *file; /* That is being read. */
    Vector rows;             /* As the writer takes them. */
    Buffer gone;
    Buffer kept;
    uint64_t live_matches;
} Rewriter;

static icepin_status prepare(Rewriter *rewriter, icepin_error *error) {
    Edit *edit = rewriter->edit;
    Arena *arena = &edit->attempt.arena;
    const ScanSpec *searched = &edit->attempt.candidates.spec;
    const Column extra[] = {lineage_column(LINEAGE_ROW_ID), lineage_column(LINEAGE_LAST_UPDATED),
                            position_column};
    size_t skipped = edit_is_version_3(edit) ? 0 : LINEAGE_COUNT;
    Columns *columns = &rewriter->spec.columns;
    const Field *written;
    rewriter->spec = (ScanSpec){searched->io, searched->metadata, searched->schema};
    TRY(columns_named(searched->schema, NULL, 0, arena, columns, error));
    TRY(columns_join(*columns, (Columns){extra + skipped, COUNT_OF(extra) - skipped}, arena,
                     columns, error));
    TRY(edit_start_rows(edit, &written, error));
    return vector_bind(&rewriter->rows, written, arena->allocator, error);
}

/* A row that is only moved keeps both its ID and the time of its last change. */
static icepin_status write_batch(void *state, SplitBatch *batch, icepin_error *error) {
    Rewriter *rewriter = state;
    Vector *read = batch->rows->children, *rows = rewriter->rows.children;
    size_t count = batch->rows->length, width = rewriter->spec.schema->child_count,
           written = rewriter->rows.field->child_count;
    vector_clear(&rewriter->rows);
    for (size_t i = 0; i < width; i++)
        vector_swap(&read[i], &rows[i]);
    for (size_t i = width; i < written; i++)
        for (size_t row = 0; row < count; row++)
            TRY(vector_append_value(
                &rows[i],
                lineage_inherit(rewriter->file, i - width, vector_get(&read[i], row),
                                (uint64_t)vector_get(&read[written], row).integer),
                1, error));
    TRY(vector_commit(&rewriter->rows, NULL, count, error));
    return data_writer_write(&rewriter->edit->attempt.writer, &rewriter->rows, error);
}

/* Each old file gives its own new ones, so that rows stay as clustered as they were. */
static icepin_status copy_kept(Rewriter *rewriter, const Task *whole, icepin_error *error) {
    Arena *arena = &rewriter->edit->attempt.arena;
    RowRanges gone = row_ranges_in(&rewriter->gone);
    Task task = {whole->file};
    Splits groups;
    uint64_t next = 0, count = 0, bytes = 0;
    TRY(splits_plan(&rewriter->spec, &task, 1, arena, &groups, &(PruneTally){0}, error));
    for (size_t i = 0; i < groups.count; i++) {
        count += row_ranges_size(groups.items[i].content.rows);
        bytes += groups.items[i].content.decoded_bytes;
    }
    buffer_clear(&rewriter->kept);
    for (size_t i = 0; i < gone.count; next = gone.ranges[i++].end)
        row_ranges_put(&rewriter->kept, next, gone.ranges[i].start);
    if (next < count)
        row_ranges_put(&rewriter->kept, next, count);
    TRY(buffer_status(&rewriter->kept, error));
    Split split = {&task, {row_ranges_in(&rewriter->kept), .decoded_bytes = bytes}};
    rewriter->file = task.file;
    TRY(split_read(&rewriter->reader, &rewriter->spec, &split, write_batch, rewriter, error));
    return data_writer_flush(&rewriter->edit->attempt.writer, error);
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

static icepin_status rewrite_all(Rewriter *rewriter, icepin_error *error) {
    Edit *edit = rewriter->edit;
    Attempt *attempt = &edit->attempt;
    RowRanges *dead;
    TRY(matches_find_dead(&attempt->candidates, attempt->matches, &attempt->arena, &dead, error));
    if (!edit->rules.dry_run && attempt->matches.count > 0)
        TRY(prepare(rewriter, error));
    for (size_t i = 0; i < attempt->matches.count; i++) {
        const FileMatch *match = &attempt->matches.items[i];
        buffer_clear(&rewriter->gone);
        row_ranges_unite(match->rows, dead[i], &rewriter->gone);
        TRY(buffer_status(&rewriter->gone, error));
        rewriter->live_matches +=
            row_ranges_size(row_ranges_in(&rewriter->gone)) - row_ranges_size(dead[i]);
        TRY(edit_remove_file(edit, &match->task, error));
        if (!edit->rules.dry_run)
            TRY(error_in(copy_kept(rewriter, &match->task, error), match->task.file->path, error));
        context_progress(edit->context, "rewriting files", i + 1, attempt->matches.count);
    }
    return ICEPIN_OK;
}

icepin_status rewrite_files(Edit *edit, icepin_error *error) {
    Buffer empty = {.allocator = edit->arena.allocator};
    Rewriter rewriter = {edit, .gone = empty, .kept = empty};
    icepin_status status = rewrite_all(&rewriter, error);
    split_reader_free(&rewriter.reader);
    vector_free(&rewriter.rows);
    buffer_free(&rewriter.gone);
    buffer_free(&rewriter.kept);
    edit->attempt.report.rows_removed = rewriter.live_matches;
    return status;
}

icepin_status rewrite_to_erase(Edit *edit, icepin_error *error) {
    Attempt *attempt = &edit->attempt;
    TRY(find_tombstones(attempt, error));
    TRY(rewrite_files(edit, error));
    attempt->report.masked_rows_erased =
        matches_count_rows(attempt->matches) - attempt->report.rows_removed;
    return ICEPIN_OK;
}
