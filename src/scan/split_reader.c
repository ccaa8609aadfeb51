#include "scan/split_reader.h"

#include "column/key.h"

#include "base/bitmap.h"
#include "expr/evaluate.h"

enum {
    MOST_BATCH_ROWS = 64 << 10,
    BATCH_BYTES = 8 << 20,
    /* A dictionary hides from the footer how large rows are, so a cursor starts with this few. */
    FIRST_ROWS = 128,
    /* Large survivors do not slow the filter to fewer rows at a time than this. */
    FEWEST_CANDIDATES = 1024,
    /* With fewer than one row in so many, reading rows singly beats reading all and picking. */
    SPARSE = 16,
    /* So does reading runs of rows, with fewer than one run to so many rows. */
    CLUSTERED = 256,
    /* With fewer than one row of a file in so many, most pages are needed only in part. */
    FETCHED = 4096
};

typedef struct ColumnSource {
    bool is_deciding;
    size_t place;
} ColumnSource;

static size_t batch_bytes(const SplitReader *reader) {
    return reader->spec->batch_bytes ? reader->spec->batch_bytes : BATCH_BYTES;
}

static Columns listed(const Buffer *columns) {
    return (Columns){BUFFER_ITEMS(columns, Column), BUFFER_COUNT(columns, Column)};
}

/* Keys that no row can have leave the filter without their columns. */
static icepin_status add_key_columns(SplitReader *reader, Columns columns, icepin_error *error) {
    TRY(ARENA_NEW(&reader->arena, reader->key_places, columns.count, error));
    for (size_t i = 0; i < columns.count; i++) {
        reader->key_places[i] = columns_find(listed(&reader->columns), &columns.items[i]);
        if (reader->key_places[i] == listed(&reader->columns).count)
            TRY(buffer_append(&reader->columns, &columns.items[i], sizeof(Column), error));
    }
    return ICEPIN_OK;
}

static icepin_status start_deciding(SplitReader *reader, const Split *split,
                                    const AdapterRules *rules, Access access, icepin_error *error) {
    const ScanSpec *spec = reader->spec;
    buffer_clear(&reader->columns);
    for (size_t i = 0; i < spec->filter.column_count; i++) {
        Column column = filter_column(&spec->filter, i);
        TRY(buffer_append(&reader->columns, &column, sizeof column, error));
    }
    if (spec->keys)
        TRY(add_key_columns(reader, spec->keys->columns, error));
    TRY(equality_deletes_start(&reader->equality, spec, split->task,
                               row_ranges_size(split->content.rows), &reader->columns,
                               &reader->arena, error));
    Source *source = split->task->deciding.values ? &reader->held : &reader->source;
    AdapterRules own_rules = *rules;
    if (source == &reader->held) {
        own_rules.anywhere = true;
        TRY(source_hold(source, split->task->deciding, reader->source.location, &reader->arena,
                        error));
    }
    TRY(cursor_start(&reader->deciding, source, listed(&reader->columns), &own_rules, access,
                     error));
    TRY(ARENA_NEW(&reader->arena, reader->filter_columns, spec->filter.column_count, error));
    for (size_t i = 0; i < spec->filter.column_count; i++)
        reader->filter_columns[i] = &reader->deciding.batch.children[i];
    return ICEPIN_OK;
}

static icepin_status start_remaining(SplitReader *reader, const AdapterRules *rules, Access access,
                                     icepin_error *error) {
    Columns wanted = reader->spec->columns;
    size_t deciding = BUFFER_COUNT(&reader->columns, Column), remaining = 0;
    reader->key_number_place = columns_find(wanted, &key_number_column);
    TRY(ARENA_NEW(&reader->arena, reader->column_sources, wanted.count, error));
    for (size_t i = 0; i < wanted.count; i++) {
        size_t place =
            columns_find((Columns){listed(&reader->columns).items, deciding}, &wanted.items[i]);
        reader->column_sources[i] =
            (ColumnSource){place < deciding, place < deciding ? place : remaining++};
        if (place == deciding)
            TRY(buffer_append(&reader->columns, &wanted.items[i], sizeof(Column), error));
    }
    Columns columns = {remaining ? listed(&reader->columns).items + deciding : NULL, remaining};
    return cursor_start(&reader->remaining, &reader->source, columns, rules, access, error);
}

static void count_split(const SplitReader *reader, const Split *split) {
    Counters *counters = reader->spec->io.counters;
    const Task *task = split->task;
    if (counters && reader->spec->reads_leaves)
        counters->leaves_read += split->starts_file;
    if (!counters || reader->spec->reads_leaves || task->held.values)
        return;
    /* Pruning has opened and counted the others. */
    counters->data_files_read +=
        split->starts_file && (task->is_indexed || reader->spec->is_pruned_elsewhere);
    /* An index knows rows, and not their groups. */
    counters->row_groups_read += task->is_indexed && split->starts_file
                                     ? source_count_groups(&reader->source, task->indexed_rows)
                                     : split->row_groups;
}

Access access_for(const ContentFile *file, uint64_t row_count) {
    return row_count <= (uint64_t)file->record_count / FETCHED + 1 ? ACCESS_FETCH : ACCESS_STREAM;
}

static icepin_status prefetch_cursor(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    SplitReader *reader = state;
    RowRange first = {reader->walk.rows.ranges->start, reader->walk.rows.ranges->start + 1};
    return cursor_prefetch(item == 0 ? &reader->deciding : &reader->remaining,
                           (RowRanges){&first, 1}, error);
}

/* Rows that an index has found will mostly survive, so all their columns are fetched at once. */
static icepin_status expect_rows(SplitReader *reader, const Split *split, icepin_error *error) {
    cursor_expect(&reader->deciding, split->content.rows);
    if (!reader->source.parquet.input.remote || split->content.rows.count == 0 ||
        !(split->task->is_indexed || reader->spec->reads_leaves))
        return ICEPIN_OK;
    cursor_expect(&reader->remaining, split->content.rows);
    if (split->task->deciding.values)
        return prefetch_cursor(reader, 1, 0, error);
    return pool_for_each(&reader->spec->io.context->waiters, 2, prefetch_cursor, reader, error);
}

/* An index keeps the entries of rows that were replaced since. Their files need not be opened. */
static bool has_only_dead_hits(const SplitReader *reader, const Split *split) {
    return split->task->is_indexed && !split->task->file->is_borrowed &&
           reader->deleted.count > 0 && positions_hold_all(reader->deleted, split->content.rows);
}

icepin_status split_reader_start(SplitReader *reader, const ScanSpec *spec, const Split *split,
                                 icepin_error *error) {
    split_reader_stop(reader);
    const Allocator *allocator = &spec->io.context->allocator;
    reader->spec = spec;
    reader->arena.allocator = reader->columns.allocator = reader->candidates.allocator = allocator;
    reader->alive.allocator = reader->chosen.allocator = reader->survivors.allocator = allocator;
    reader->answers.allocator = reader->picks.allocator = allocator;
    arena_reset(&reader->arena);

    const Task *task = split->task;
    uint64_t rows = row_ranges_size(split->content.rows);
    Access access = task->is_indexed
                        ? access_for(task->file, MAX(split->content.rows.count, rows / CLUSTERED))
                        : ACCESS_STREAM;
    uint64_t row_bytes = split->content.decoded_bytes / MAX(rows, 1) + 1;
    reader->batch_rows = MIN(batch_bytes(reader) / row_bytes + 1, MOST_BATCH_ROWS);

    AdapterRules rules;
    TRY(position_deletes_pin(spec->io, task, &reader->deleted_pin, &reader->deleted, error));
    if (has_only_dead_hits(reader, split))
        return ICEPIN_OK;
    TRY(task_open(spec, task, &reader->arena, &reader->source, &rules, error));
    TRY(source_check_rows(&reader->source, split->content.rows, error));
    TRY(start_deciding(reader, split, &rules, access, error));
    TRY(start_remaining(reader, &rules, access, error));
    count_split(reader, split);
    reader->walk = (RowWalk){.rows = split->content.rows};
    return expect_rows(reader, split, error);
}

static void clear_deleted(Positions deleted, RowRanges rows, uint8_t *alive) {
    for (size_t i = 0, index = 0; deleted.count > 0 && i < rows.count; i++) {
        RowRange range = rows.ranges[i];
        for (size_t at = positions_before(deleted, range.start);
             at < deleted.count && deleted.items[at] < range.end; at++)
            bit_put(alive, index + (deleted.items[at] - range.start), false);
        index += range.end - range.start;
    }
}

/* How many rows to read with a cursor whose last rows took `row_bytes` each. */
static size_t affordable_rows(const SplitReader *reader, const Cursor *cursor, size_t row_bytes) {
    size_t rows = batch_bytes(reader) / MAX(row_bytes, cursor->least_row_bytes + 1) + 1;
    return cursor_limit_rows(cursor, row_bytes ? rows : MIN(rows, FIRST_ROWS));
}

static size_t affordable_survivors(const SplitReader *reader) {
    return affordable_rows(reader, &reader->remaining, reader->remaining_row_bytes);
}

static icepin_status read_and_measure(const SplitReader *reader, Cursor *cursor, RowRanges rows,
                                      size_t *row_bytes, bool *is_read, icepin_error *error) {
    TRY(cursor_try_read(cursor, rows, batch_bytes(reader), is_read, error));
    if (*is_read)
        *row_bytes = vector_bytes(&cursor->batch) / cursor->batch.length + 1;
    return ICEPIN_OK;
}

static icepin_status check_order(const SplitReader *reader, icepin_error *error) {
    const ScanSpec *spec = reader->spec;
    for (size_t i = 0; spec->ascending && i < spec->filter.column_count; i++)
        if (spec->filter.columns[i].field.id == spec->ascending->id &&
            !key_column_ascends(reader->filter_columns[i]))
            return FAIL(error, ICEPIN_CORRUPT, "column '%s' is out of order",
                        spec->ascending->name);
    return ICEPIN_OK;
}

static icepin_status list_chosen(SplitReader *reader, icepin_error *error) {
    TRY(buffer_resize(&reader->chosen, reader->undelivered * sizeof(uint32_t), error));
    bitmap_to_indexes(reader->alive.data, reader->candidate_count,
                      BUFFER_ITEMS(&reader->chosen, uint32_t));
    return ICEPIN_OK;
}

/* Takes the next candidates, reads their deciding columns, and finds those that survive. */
static icepin_status decide(SplitReader *reader, icepin_error *error) {
    size_t most = MIN(reader->batch_rows,
                      affordable_rows(reader, &reader->deciding, reader->deciding_row_bytes));
    if (reader->remaining_row_bytes)
        most = MIN(most, MAX(affordable_survivors(reader), FEWEST_CANDIDATES));
    buffer_clear(&reader->candidates);
    RowWalk walk = reader->walk;
    bool is_read;
    size_t count = reader->candidate_count = row_walk_take(&walk, most, &reader->candidates);
    TRY(buffer_status(&reader->candidates, error));
    RowRanges candidates = row_ranges_in(&reader->candidates);
    TRY(read_and_measure(reader, &reader->deciding, candidates, &reader->deciding_row_bytes,
                         &is_read, error));
    if (!is_read)
        return ICEPIN_OK;
    reader->walk = walk;
    TRY(check_order(reader, error));
    TRY(filter_evaluate(&reader->spec->filter, reader->filter_columns, count, &reader->alive,
                        error));
    clear_deleted(reader->deleted, candidates, reader->alive.data);
    TRY(equality_deletes_apply(&reader->equality, &reader->deciding.batch, reader->alive.data,
                               error));
    if (reader->spec->keys)
        TRY(key_set_match(reader->spec->keys, &reader->deciding.batch, reader->key_places,
                          reader->alive.data, &reader->keys, error));
    reader->undelivered = bitmap_count(reader->alive.data, count);
    if (reader->undelivered > count / SPARSE + 1)
        cursor_expect(&reader->remaining, reader->deciding.parquet.expected);
    bool goes_whole = reader->undelivered == count && count <= affordable_survivors(reader);
    return goes_whole ? ICEPIN_OK : list_chosen(reader, error);
}

static icepin_status list_survivors(SplitReader *reader, const uint32_t *chosen, size_t count,
                                    icepin_error *error) {
    const RowRange *range = BUFFER_ITEMS(&reader->candidates, RowRange);
    buffer_clear(&reader->survivors);
    for (size_t i = 0, passed = 0; i < count; i++) {
        for (; chosen[i] - passed >= range->end - range->start; range++)
            passed += range->end - range->start;
        uint64_t row = range->start + (chosen[i] - passed);
        row_ranges_put(&reader->survivors, row, row + 1);
    }
    return buffer_status(&reader->survivors, error);
}

/* Whether reading just the survivors is cheaper than reading all the candidates. */
static bool survivors_are_cheap(const uint32_t *chosen, size_t count, size_t candidate_count) {
    size_t gaps = 0, too_many = candidate_count / CLUSTERED;
    if (count <= candidate_count / SPARSE + 1)
        return true;
    for (size_t i = 1; i < count && gaps < too_many; i++)
        gaps += chosen[i] != chosen[i - 1] + 1;
    return gaps < too_many;
}

static void put_answers(SplitReader *reader, uint32_t row, uint32_t key) {
    const KeySet *set = reader->spec->keys;
    int64_t number = set->first[key];
    do {
        buffer_put(&reader->picks, &row, sizeof row);
        buffer_put(&reader->answers, &number, sizeof number);
    } while (set->has_repeats && (number = set->next[number]) != 0);
}

/* Fills _key, and gives a row once for each key that it answers. */
static icepin_status number_rows(SplitReader *reader, Vector *batch, icepin_error *error) {
    size_t count = BUFFER_COUNT(&reader->picks, uint32_t);
    TRY(buffer_status(&reader->picks, error));
    TRY(buffer_status(&reader->answers, error));
    TRY(vector_append_value(&batch->children[reader->key_number_place], (Value){0}, batch->length,
                            error));
    if (count > batch->length) {
        TRY(vector_bind(&reader->repeated, batch->field, reader->picks.allocator, error));
        TRY(vector_append_rows(&reader->repeated, batch, BUFFER_ITEMS(&reader->picks, uint32_t),
                               count, error));
        vector_swap(&reader->repeated, batch);
    }
    buffer_swap(&batch->children[reader->key_number_place].values, &reader->answers);
    return ICEPIN_OK;
}

/* Notes which keys the batch's rows have. `chosen` is NULL if they are all the candidates. */
static icepin_status answer_keys(SplitReader *reader, const uint32_t *chosen, Vector *batch,
                                 icepin_error *error) {
    const uint32_t *starts = BUFFER_ITEMS(&reader->keys.starts, uint32_t),
                   *keys = BUFFER_ITEMS(&reader->keys.numbers, uint32_t);
    bool is_wanted = reader->key_number_place < reader->spec->columns.count;
    buffer_clear(&reader->picks);
    buffer_clear(&reader->answers);
    for (uint32_t row = 0; !reader->spec->reads_leaves && row < batch->length; row++) {
        const uint32_t *start = &starts[chosen ? chosen[row] : row];
        for (const uint32_t *key = keys + start[0]; key < keys + start[1]; key++) {
            atomic_store_explicit(&reader->spec->keys->found[*key], true, memory_order_relaxed);
            if (is_wanted)
                put_answers(reader, row, *key);
        }
    }
    return is_wanted ? number_rows(reader, batch, error) : ICEPIN_OK;
}

/* Rows that go into the batch as they are read are decoded into its buffers, and in its layout.
 * Those that are still to be picked or repeated get their views when they are exported. */
static void prepare_remaining(SplitReader *reader, bool go_as_read, Vector *batch) {
    Cursor *cursor = &reader->remaining;
    cursor->may_give_views = go_as_read && !reader->spec->keys;
    for (size_t i = 0; go_as_read && i < reader->spec->columns.count; i++)
        if (!reader->column_sources[i].is_deciding)
            adapter_lend_buffers(&cursor->adapter, reader->column_sources[i].place,
                                 &batch->children[i], &cursor->stored);
}

/* Fills the batch with as many of the survivors as their remaining columns leave room for. */
static icepin_status deliver(SplitReader *reader, Vector *batch, icepin_error *error) {
    size_t most = affordable_survivors(reader), count = MIN(reader->undelivered, most),
           candidate_count = reader->candidate_count;
    const uint32_t *chosen = NULL;
    RowRanges rows = row_ranges_in(&reader->candidates);
    if (count < candidate_count) {
        size_t surviving = BUFFER_COUNT(&reader->chosen, uint32_t);
        chosen = BUFFER_ITEMS(&reader->chosen, uint32_t) + (surviving - reader->undelivered);
        if (count < surviving || most < candidate_count ||
            survivors_are_cheap(chosen, count, candidate_count)) {
            TRY(list_survivors(reader, chosen, count, error));
            rows = row_ranges_in(&reader->survivors);
        }
    }
    prepare_remaining(reader, row_ranges_size(rows) == count, batch);
    bool is_read;
    TRY(read_and_measure(reader, &reader->remaining, rows, &reader->remaining_row_bytes, &is_read,
                         error));
    if (!is_read)
        return chosen ? ICEPIN_OK : list_chosen(reader, error);
    reader->undelivered -= count;
    for (size_t i = 0; i < reader->spec->columns.count; i++) {
        ColumnSource supply = reader->column_sources[i];
        Vector *read = &(supply.is_deciding ? &reader->deciding : &reader->remaining)
                            ->batch.children[supply.place];
        if (read->length == count)
            vector_swap(read, &batch->children[i]);
        else if (i != reader->key_number_place)
            TRY(vector_append_rows(&batch->children[i], read, chosen, count, error));
    }
    TRY(vector_commit(batch, NULL, count, error));
    return reader->spec->keys ? answer_keys(reader, chosen, batch, error) : ICEPIN_OK;
}

icepin_status split_reader_read(SplitReader *reader, Vector *batch, icepin_error *error) {
    TRY(context_check_cancelled(reader->spec->io.context, error));
    vector_clear(batch);
    if (reader->undelivered == 0 && !split_reader_is_done(reader))
        TRY(decide(reader, error));
    return reader->undelivered > 0 ? deliver(reader, batch, error) : ICEPIN_OK;
}

void split_reader_stop(SplitReader *reader) {
    reader->walk = (RowWalk){0};
    reader->undelivered = 0;
    cursor_stop(&reader->deciding);
    cursor_stop(&reader->remaining);
    equality_deletes_stop(&reader->equality);
    cache_unpin(&reader->deleted_pin);
    source_close(&reader->source);
}

void split_reader_free(SplitReader *reader) {
    split_reader_stop(reader);
    cursor_free(&reader->deciding);
    cursor_free(&reader->remaining);
    equality_deletes_free(&reader->equality);
    Buffer *buffers[] = {&reader->columns,   &reader->candidates, &reader->alive, &reader->chosen,
                         &reader->survivors, &reader->answers,    &reader->picks};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_free(buffers[i]);
    key_matches_free(&reader->keys);
    vector_free(&reader->repeated);
    vector_free(&reader->batch);
    arena_free(&reader->arena);
}
