/* Holds the leaves, the tracking file and the coverage file of a part to each other. */
#include <inttypes.h>

#include "column/key.h"
#include "column/packed_row.h"
#include "index/read/leaf_bloom.h"
#include "index/verify/file.h"
#include "index/verify/verify.h"

/* An entry is compared as one normalized key: the columns of the order, the path, the position. */
typedef struct Ends {
    Buffer first;
    Buffer last;
} Ends;

typedef struct LeafChecker {
    Arena arena;
    Digest *digests;
    Buffer entry;
    Buffer scratch;

    /* Of the leaf at hand. A reader takes file_path as text or as IDs, so it is open twice. */
    const TrackedLeaf *tracked;
    Ends *ends;
    Source source;
    Cursor cursor;
    FileNumbers numbers;
    Source id_source;
    Cursor ids;
    StatsCheck checks[MOST_KEY_COLUMNS + 1];
} LeafChecker;

typedef struct LeavesCheck {
    const PartCheck *check;
    Columns columns; /* Those of the order, the included ones, the position and the path. */
    LeafChecker *workers;
    Ends *ends;
    atomic_size_t leaves_done;
} LeavesCheck;

icepin_status digest_add_entry(const PartCheck *check, const Vector *columns, size_t row,
                               Buffer *scratch, Digest *digest, icepin_error *error) {
    const IndexShape *shape = check->files.shape;
    if (shape->bundle)
        return shape->type->bundles->digest(vector_slice(&columns[0], row),
                                            (uint64_t)vector_get(&columns[2], row).integer,
                                            vector_slice(&columns[1], row), digest, error);
    scratch->size = 0;
    key_put_row(scratch, columns, shape->keys.count, row);
    packed_row_put(scratch, columns + shape->keys.count, check->included.count + 1, row);
    digest_unite(digest, (Digest){1, hash_bytes(buffer_slice(scratch), 0)});
    return buffer_status(scratch, error);
}

static icepin_status bad_entry(uint64_t number, const char *flaw, icepin_error *error) {
    return FAIL(error, ICEPIN_CORRUPT, "entry %" PRIu64 " %s", number, flaw);
}

static icepin_status check_order(const LeavesCheck *leaves, LeafChecker *worker, size_t row,
                                 uint64_t number, icepin_error *error) {
    const IndexShape *shape = leaves->check->files.shape;
    const Vector *columns = worker->cursor.batch.children,
                 *path = &columns[leaves->columns.count - 1], *position = path - 1;
    Buffer *entry = &worker->entry;
    entry->size = 0;
    key_put_row(entry, columns, shape->order.count, row);
    key_put_row(entry, path, 1, row);
    key_put_row(entry, position, 1, row);
    TRY(buffer_status(entry, error));
    if (number == 0)
        TRY(buffer_append(&worker->ends->first, entry->data, entry->size, error));
    else if (slice_compare(buffer_slice(&worker->ends->last), buffer_slice(entry)) >= 0)
        return bad_entry(number, "is out of order, or repeats the one before it", error);
    buffer_swap(entry, &worker->ends->last);
    return ICEPIN_OK;
}

static bool has_its_transform_value(const IndexShape *shape, const Vector *columns, size_t row) {
    return !shape->type->transform_value ||
           value_compare(columns[0].field->type, vector_get(&columns[0], row),
                         shape->type->transform_value(shape, vector_get(&columns[1], row))) == 0;
}

static bool has_number(const LeafChecker *worker, size_t row, uint32_t number) {
    Value id = vector_get(worker->ids.batch.children, row);
    return !id.is_null && (uint64_t)id.integer < worker->numbers.count &&
           worker->numbers.items[id.integer] == number;
}

static icepin_status check_entry(const LeavesCheck *leaves, LeafChecker *worker, size_t row,
                                 uint64_t number, icepin_error *error) {
    const IndexShape *shape = leaves->check->files.shape;
    const Coverage *coverage = leaves->check->files.coverage;
    const Vector *columns = worker->cursor.batch.children,
                 *paths = &columns[leaves->columns.count - 1];
    Value path = vector_get(paths, row), position = vector_get(paths - 1, row);
    size_t file;
    if (path.is_null || position.is_null || position.integer < 0)
        return bad_entry(number, "points nowhere", error);
    if (!has_its_transform_value(shape, columns, row))
        return bad_entry(number, "has the wrong transform value", error);
    TRY(check_order(leaves, worker, row, number, error));
    if (!coverage)
        return ICEPIN_OK;
    if (!interner_find(&coverage->paths, path.bytes, &file))
        return FAIL(error, ICEPIN_CORRUPT,
                    "entry %" PRIu64 " points into %.*s, which the index does not cover", number,
                    SLICE_ARGS(path.bytes));
    if (position.integer >= coverage->files[file].record_count)
        return FAIL(error, ICEPIN_CORRUPT, "entry %" PRIu64 " points past the end of %.*s", number,
                    SLICE_ARGS(path.bytes));
    if (worker->numbers.items && !has_number(worker, row, coverage->files[file].number))
        return FAIL(error, ICEPIN_CORRUPT,
                    "its " FILE_NUMBERS_PROPERTY " and the coverage file disagree on %.*s",
                    SLICE_ARGS(path.bytes));
    return digest_add_entry(leaves->check, columns + index_shape_lead(shape), row, &worker->scratch,
                            &worker->digests[file], error);
}

static icepin_status check_batch(const LeavesCheck *leaves, LeafChecker *worker, RowRange rows,
                                 icepin_error *error) {
    const IndexFiles *files = &leaves->check->files;
    TRY(context_check_cancelled(files->io.context, error));
    TRY(cursor_read(&worker->cursor, (RowRanges){&rows, 1}, error));
    if (worker->numbers.items)
        TRY(cursor_read(&worker->ids, (RowRanges){&rows, 1}, error));
    for (size_t row = 0; row < worker->cursor.batch.length; row++)
        TRY(check_entry(leaves, worker, row, rows.start + row, error));
    for (size_t i = 0; i < files->shape->order.count; i++)
        stats_checks_try(&worker->checks[i], 1, &worker->cursor.batch.children[i]);
    return ICEPIN_OK;
}

static icepin_status start_leaf(const LeavesCheck *leaves, LeafChecker *worker,
                                const char *location, icepin_error *error) {
    const IndexFiles *files = &leaves->check->files;
    const AdapterRules rules = {.anywhere = true};
    Columns id = {&leaf_file_id, 1};
    TRY(source_open(&worker->source, files->io, location, worker->tracked->format, error));
    TRY(source_check_leaf(&worker->source, worker->tracked->size, worker->tracked->entry_count,
                          error));
    TRY(cursor_start(&worker->cursor, &worker->source, leaves->columns, &rules, ACCESS_STREAM,
                     error));
    for (size_t i = 0; i < files->shape->order.count; i++)
        worker->checks[i] = (StatsCheck){worker->tracked->stats[i]};
    worker->numbers = (FileNumbers){0};
    if (files->coverage)
        TRY(file_numbers_read(worker->source.parquet.footer, files->coverage, &worker->arena,
                              &worker->numbers, error));
    if (!worker->numbers.items)
        return ICEPIN_OK;
    TRY(source_open(&worker->id_source, files->io, location, CONTENT_PARQUET, error));
    TRY(source_allow_ids(&worker->id_source, id, &worker->arena, error));
    return cursor_start(&worker->ids, &worker->id_source, id, &rules, ACCESS_STREAM, error);
}

static icepin_status check_summary(const LeavesCheck *leaves, const LeafChecker *worker,
                                   icepin_error *error) {
    Columns order = leaves->check->files.shape->order;
    if (!slice_starts_with(buffer_slice(&worker->ends->first), worker->tracked->first) ||
        !slice_starts_with(buffer_slice(&worker->ends->last), worker->tracked->last))
        return FAIL(error, ICEPIN_CORRUPT,
                    "its first and last entries are not those that the tracking file gives");
    for (size_t i = 0; i < order.count; i++)
        if (!stats_check_holds(&worker->checks[i]))
            return FAIL(error, ICEPIN_CORRUPT,
                        "the tracking file's bounds or counts do not hold for column '%s'",
                        order.items[i].field.name);
    return ICEPIN_OK;
}

/* verify_file has shown that the filter holds the keys. Loading it tries its checksums. */
static icepin_status load_bloom(const IndexFiles *files, LeafChecker *worker, icepin_error *error) {
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    TRY(leaf_bloom_pin(files, worker->tracked, &pin, error));
    LeafBloom *bloom = cache_value(pin);
    for (size_t chunk = 0; chunk * LEAF_BLOOM_CHUNK < bloom->size; chunk++)
        TRY(leaf_bloom_load(files->io, bloom, chunk, &worker->scratch, error));
    return ICEPIN_OK;
}

static icepin_status read_leaf(const LeavesCheck *leaves, LeafChecker *worker, const char *location,
                               icepin_error *error) {
    uint64_t count = worker->tracked->entry_count;
    TRY(start_leaf(leaves, worker, location, error));
    if (worker->tracked->format == CONTENT_PARQUET)
        TRY(verify_file(leaves->check->files.io, location, error));
    TRY(load_bloom(&leaves->check->files, worker, error));
    for (uint64_t row = 0; row < count; row += VERIFY_BATCH_ROWS)
        TRY(check_batch(leaves, worker, (RowRange){row, MIN(row + VERIFY_BATCH_ROWS, count)},
                        error));
    return check_summary(leaves, worker, error);
}

static icepin_status check_leaf(void *state, size_t item, size_t worker_number,
                                icepin_error *error) {
    LeavesCheck *leaves = state;
    const IndexFiles *files = &leaves->check->files;
    LeafChecker *worker = &leaves->workers[worker_number];
    const char *location;
    worker->tracked = &files->tracking->leaves[item];
    worker->ends = &leaves->ends[item];
    arena_reset(&worker->arena);
    TRY(path_map_apply(files->path_map, worker->tracked->path, &worker->arena, &location, error));
    icepin_status status = read_leaf(leaves, worker, location, error);
    cursor_stop(&worker->cursor);
    cursor_stop(&worker->ids);
    source_close(&worker->source);
    source_close(&worker->id_source);
    context_progress(files->io.context, "checking leaves", ++leaves->leaves_done,
                     files->tracking->leaf_count);
    return error_in(status, location, error);
}

static icepin_status check_seams(const LeavesCheck *leaves, icepin_error *error) {
    const Tracking *tracking = leaves->check->files.tracking;
    for (size_t i = 1; i < tracking->leaf_count; i++)
        if (slice_compare(buffer_slice(&leaves->ends[i - 1].last),
                          buffer_slice(&leaves->ends[i].first)) >= 0)
            return FAIL(error, ICEPIN_CORRUPT,
                        "%s: its first entry does not follow the last of the leaf before it",
                        tracking->leaves[i].path);
    return ICEPIN_OK;
}

static icepin_status prepare(LeavesCheck *leaves, size_t file_count, Arena *arena,
                             icepin_error *error) {
    const IndexFiles *files = &leaves->check->files;
    size_t width = files->io.context->pool.width;
    Buffer empty = {.allocator = arena->allocator};
    Column pointer[] = {leaf_position, leaf_file_path};
    Columns values =
        files->shape->bundle ? index_shape_values(files->shape) : leaves->check->included;
    TRY(columns_join(files->shape->order, values, arena, &leaves->columns, error));
    TRY(columns_join(leaves->columns, (Columns){pointer, COUNT_OF(pointer)}, arena,
                     &leaves->columns, error));
    TRY(ARENA_NEW(arena, leaves->ends, files->tracking->leaf_count, error));
    for (size_t i = 0; i < files->tracking->leaf_count; i++)
        leaves->ends[i] = (Ends){empty, empty};
    TRY(ARENA_NEW(arena, leaves->workers, width, error));
    for (LeafChecker *worker = leaves->workers; worker < leaves->workers + width; worker++) {
        worker->arena.allocator = arena->allocator;
        worker->entry = worker->scratch = empty;
        TRY(ARENA_NEW(arena, worker->digests, file_count, error));
    }
    return ICEPIN_OK;
}

static icepin_status check_leaves(PartCheck *check, Arena *arena, icepin_error *error) {
    Pool *pool = &check->files.io.context->pool;
    size_t leaf_count = check->files.tracking->leaf_count,
           file_count = check->files.coverage ? check->files.coverage->paths.count : 0;
    LeavesCheck leaves = {.check = check};
    TRY(ARENA_NEW(arena, check->digests, file_count, error));
    TRY(prepare(&leaves, file_count, arena, error));
    icepin_status status = pool_for_each(pool, leaf_count, check_leaf, &leaves, error);
    if (status == ICEPIN_OK)
        status = check_seams(&leaves, error);
    for (LeafChecker *worker = leaves.workers; worker < leaves.workers + pool->width; worker++) {
        for (size_t i = 0; i < file_count; i++)
            digest_unite(&check->digests[i], worker->digests[i]);
        cursor_free(&worker->cursor);
        cursor_free(&worker->ids);
        buffer_free(&worker->entry);
        buffer_free(&worker->scratch);
        arena_free(&worker->arena);
    }
    for (size_t i = 0; i < leaf_count; i++) {
        buffer_free(&leaves.ends[i].first);
        buffer_free(&leaves.ends[i].last);
    }
    return status;
}

static icepin_status check_numbers(const Coverage *coverage, Arena *arena, icepin_error *error) {
    bool *is_taken;
    TRY(ARENA_NEW(arena, is_taken, coverage->number_limit, error));
    for (size_t i = 0; i < coverage->paths.count; i++) {
        uint32_t number = coverage->files[i].number;
        if (is_taken[number])
            return FAIL(error, ICEPIN_CORRUPT, "%s: two data files have the number %" PRIu32,
                        coverage->location, number);
        is_taken[number] = true;
    }
    return ICEPIN_OK;
}

static icepin_status check_counts(const PartCheck *check, icepin_error *error) {
    const Coverage *coverage = check->files.coverage;
    for (size_t i = 0; i < coverage->paths.count; i++) {
        uint64_t wanted =
            (uint64_t)coverage->files[i].record_count - (uint64_t)coverage->files[i].deleted_count;
        if (check->digests[i].count != wanted)
            return FAIL(error, ICEPIN_CORRUPT,
                        "%.*s has %" PRIu64 " entries in the leaves, but %" PRIu64
                        " according to %s",
                        SLICE_ARGS(interner_get(&coverage->paths, i)), check->digests[i].count,
                        wanted, coverage->location);
    }
    return ICEPIN_OK;
}

icepin_status verify_part(PartCheck *check, Arena *arena, icepin_error *error) {
    const Coverage *coverage = check->files.coverage;
    if (!coverage || !coverage->location)
        return check_leaves(check, arena, error);
    TRY(verify_file(check->files.io, coverage->location, error));
    TRY(check_numbers(coverage, arena, error));
    TRY(check_leaves(check, arena, error));
    return check->files.shape->is_multivalued ? ICEPIN_OK : check_counts(check, error);
}
