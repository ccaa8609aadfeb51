#include "index/build/leaf_run.h"

#include "index/extractor.h"
#include "index/search.h"

size_t leaf_run_find(const LeafRun *leaves, uint64_t entry) {
    return search_words(leaves->starts + 1, 1, leaves->files->tracking->leaf_count, entry + 1);
}

RowRange leaf_run_bound_rank(const LeafRun *leaves, Slice key) {
    const Tracking *tracking = leaves->files->tracking;
    size_t leaf = tracking_find(tracking, key);
    if (leaf == tracking->leaf_count || slice_compare(tracking->leaves[leaf].first, key) >= 0)
        return (RowRange){leaves->starts[leaf], leaves->starts[leaf]};
    return (RowRange){leaves->starts[leaf] + 1, leaves->starts[leaf + 1] - 1};
}

static bool loses_entries(const LeafRun *leaves, size_t number) {
    return leaves->tasks[number] == NOT_COVERED || leaves->dead[leaves->tasks[number]].count > 0;
}

/* For a leaf that can hold no dead entry, makes the table from its dictionary IDs to files. */
static icepin_status map_files(RunCursor *cursor, icepin_error *error) {
    const LeafRun *leaves = cursor->run->leaves;
    FileNumbers files = cursor->files;
    uint64_t *table;
    cursor->first_rows = NULL;
    TRY(ARENA_NEW(&cursor->arena, table, files.count, error));
    for (size_t i = 0; i < files.count; i++) {
        if (loses_entries(leaves, files.items[i]))
            return ICEPIN_OK;
        table[i] = row_make((uint32_t)leaves->tasks[files.items[i]], 0);
    }
    cursor->first_rows = files.items ? table : NULL;
    return ICEPIN_OK;
}

static icepin_status open_leaf(RunCursor *cursor, size_t leaf, icepin_error *error) {
    const IndexFiles *files = cursor->run->leaves->files;
    const TrackedLeaf *tracked = &files->tracking->leaves[leaf];
    Source *source = &cursor->source;
    const char *location;
    Io io = files->io;
    io.in_passing = true;
    cursor_stop(&cursor->reader);
    source_close(source);
    arena_reset(&cursor->arena);
    cursor->piece = SIZE_MAX;
    TRY(path_map_apply(files->path_map, tracked->path, &cursor->arena, &location, error));
    TRY(source_open(source, io, location, CONTENT_PARQUET, error));
    TRY(source_check_leaf(source, tracked->size, tracked->entry_count, error));
    TRY(error_in(file_numbers_read(source->parquet.footer, files->coverage, &cursor->arena,
                                   &cursor->files, error),
                 location, error));
    TRY(map_files(cursor, error));
    cursor->piece = leaf;
    cursor->read_to = UINT64_MAX;
    return ICEPIN_OK;
}

/* The position stands where the layout has the row, and the file after it. */
static icepin_status start_reader(RunCursor *cursor, icepin_error *error) {
    Column pointer[] = {leaf_position, *file_numbers_column(&cursor->files)};
    Columns columns;
    TRY(columns_join(cursor->layout->values, (Columns){pointer, COUNT_OF(pointer)}, &cursor->arena,
                     &columns, error));
    TRY(source_allow_ids(&cursor->source, columns, &cursor->arena, error));
    return cursor_start(&cursor->reader, &cursor->source, columns,
                        &(AdapterRules){.anywhere = true}, ACCESS_STREAM, error);
}

/* Gives rows the merge's files, and lists those that live. */
static size_t renumber(const LeafRun *leaves, uint64_t *rows, size_t count, uint32_t *live) {
    size_t live_count = 0;
    bool has_bundles = leaves->files->shape->bundle != NULL;
    for (size_t i = 0; i < count; i++) {
        int32_t task = leaves->tasks[row_file(rows[i])];
        uint64_t position = row_position(rows[i]);
        rows[i] = row_make((uint32_t)task, position);
        live[live_count] = (uint32_t)i;
        live_count += task != NOT_COVERED && (leaves->dead[task].count == 0 || has_bundles ||
                                              !row_ranges_hold(leaves->dead[task], position));
    }
    return live_count;
}

/* Turns positions into rows by that table, unless one of them needs a closer look. */
static bool look_up_rows(const RunCursor *cursor, const Vector *positions, const Vector *files) {
    if (!cursor->first_rows || positions->null_count + files->null_count > 0)
        return false;
    const uint64_t *first_rows = cursor->first_rows;
    const uint32_t *ids = BUFFER_ITEMS(&files->values, uint32_t);
    uint64_t *rows = BUFFER_ITEMS(&positions->values, uint64_t), position_bits = 0;
    uint32_t id_count = (uint32_t)cursor->files.count, strays = 0;
    size_t count = positions->length;
    for (size_t i = 0; i < count; i++) {
        strays |= ids[i] >= id_count;
        position_bits |= rows[i];
    }
    if (strays || position_bits >= MOST_POSITIONS)
        return false;
    for (size_t i = 0; i < count; i++)
        rows[i] |= first_rows[ids[i]];
    return true;
}

/* Takes the dead rows out of the bundles, and shows those that have any left. */
static icepin_status show_thinned(RunCursor *cursor, const uint32_t *live, size_t count,
                                  icepin_error *error) {
    const LeafRun *leaves = cursor->run->leaves;
    const Vector *read = cursor->reader.batch.children;
    SCOPED(buffer_free) Buffer thinned = {.allocator = cursor->bytes.allocator};
    vector_clear(&cursor->batch);
    for (const uint32_t *at = live; at < live + count; at++) {
        uint64_t row = entry_rows(cursor->layout, read)[*at];
        Slice key = vector_slice(&read[0], *at), content = vector_slice(&read[1], *at);
        RowRanges dead = leaves->dead[row_file(row)];
        if (dead.count > 0) {
            buffer_clear(&thinned);
            TRY(leaves->files->shape->type->bundles->thin(key, row_position(row), content, dead,
                                                          &thinned, error));
            content = buffer_slice(&thinned);
        }
        if (content.size > 0)
            TRY(bundle_append(&cursor->batch, key, row, content, error));
    }
    run_cursor_show(cursor, &cursor->batch);
    return ICEPIN_OK;
}

static icepin_status show_live(RunCursor *cursor, icepin_error *error) {
    const LeafRun *leaves = cursor->run->leaves;
    const Vector *read = &cursor->reader.batch,
                 *positions = &read->children[cursor->layout->values.count];
    uint64_t *rows = BUFFER_ITEMS(&positions->values, uint64_t);
    run_cursor_show(cursor, read);
    if (look_up_rows(cursor, positions, positions + 1))
        return ICEPIN_OK;
    TRY(file_numbers_make_rows(&cursor->files, leaves->files->coverage, positions + 1, positions,
                               rows, 1, error));
    TRY(buffer_resize(&cursor->bytes, RUN_BATCH_ENTRIES * sizeof(uint32_t), error));
    uint32_t *live = BUFFER_ITEMS(&cursor->bytes, uint32_t);
    size_t live_count = renumber(leaves, rows, read->length, live);
    if (cursor->layout->shape->bundle && !cursor->shows_dead)
        return show_thinned(cursor, live, live_count, error);
    if (live_count == read->length || cursor->shows_dead)
        return ICEPIN_OK;
    vector_clear(&cursor->batch);
    TRY(vector_append_rows(&cursor->batch, read, live, live_count, error));
    run_cursor_show(cursor, &cursor->batch);
    return ICEPIN_OK;
}

static icepin_status read_leaves(RunCursor *cursor, icepin_error *error) {
    const LeafRun *leaves = cursor->run->leaves;
    size_t leaf = leaf_run_find(leaves, cursor->next);
    uint64_t start = leaves->starts[leaf];
    size_t count = MIN(run_cursor_step(cursor), leaves->starts[leaf + 1] - cursor->next);
    if (leaf != cursor->piece)
        TRY(open_leaf(cursor, leaf, error));
    if (cursor->next < cursor->read_to)
        TRY(start_reader(cursor, error));
    RowRange rows = {cursor->next - start, cursor->next - start + count};
    TRY(cursor_read_some(&cursor->reader, &rows, RUN_BATCH_BYTES, error));
    cursor->read_to = cursor->next = start + rows.end;
    return error_in(show_live(cursor, error), cursor->source.location, error);
}

icepin_status leaf_run_is_clean(RunCursor *cursor, size_t leaf, bool *out, icepin_error *error) {
    const LeafRun *leaves = cursor->run->leaves;
    *out = true;
    if (!leaves->has_dead)
        return ICEPIN_OK;
    TRY(open_leaf(cursor, leaf, error));
    for (size_t i = 0; i < cursor->files.count; i++)
        *out = *out && leaves->tasks[cursor->files.items[i]] != NOT_COVERED;
    *out = *out && (cursor->first_rows || !cursor->layout->shape->bundle);
    cursor->next = leaves->starts[leaf];
    cursor->end = leaves->starts[leaf + 1];
    while (*out && !cursor->first_rows && cursor->next < cursor->end) {
        uint64_t start = cursor->next;
        TRY(read_leaves(cursor, error));
        *out = cursor->limit == cursor->next - start;
    }
    return ICEPIN_OK;
}

icepin_status leaf_run_make(LeafRun *leaves, Arena *arena, Run *out, icepin_error *error) {
    const Tracking *tracking = leaves->files->tracking;
    const Coverage *coverage = leaves->files->coverage;
    TRY(ARENA_NEW(arena, leaves->starts, tracking->leaf_count + 1, error));
    for (size_t i = 0; i < tracking->leaf_count; i++)
        leaves->starts[i + 1] = leaves->starts[i] + tracking->leaves[i].entry_count;
    leaves->has_dead = false;
    for (size_t i = 0; i < coverage->paths.count; i++)
        leaves->has_dead = leaves->has_dead || loses_entries(leaves, coverage->files[i].number);
    *out = (Run){read_leaves, leaves, leaves->starts[tracking->leaf_count], leaves};
    return ICEPIN_OK;
}
