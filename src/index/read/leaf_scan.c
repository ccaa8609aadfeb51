#include "index/read/leaf_scan.h"

#include "index/read/leaf_bloom.h"
#include "index/type.h"
#include "scan/pack.h"
#include "scan/split_loop.h"

/* A longer list nearly always passes a bloom filter, and reads most of it. */
enum { MOST_BLOOM_VALUES = 64 };

typedef struct LeafCheck {
    const LeafScan *scan;
    const TrackedLeaf *leaf;
    ColumnStats *stats; /* For each of the filter's columns. */
} LeafCheck;

static icepin_status match_bloom(void *state, const Predicate *predicate, Verdict *out,
                                 icepin_error *error) {
    const LeafCheck *check = state;
    const IndexFiles *index = check->scan->index;
    const Field *field = &check->scan->spec.filter.columns[predicate->column].field;
    bool may_hold;
    *out = predicate_match_stats(predicate, &check->stats[predicate->column]);
    if (*out != VERDICT_SOME || predicate->op != PREDICATE_IN ||
        predicate->value_count > MOST_BLOOM_VALUES ||
        field->id != index->shape->keys.items->field.id)
        return ICEPIN_OK;
    TRY(leaf_bloom_may_hold(index, check->leaf, predicate->values, predicate->value_count,
                            &may_hold, error));
    *out = may_hold ? VERDICT_SOME : VERDICT_NONE;
    return ICEPIN_OK;
}

static icepin_status match_leaf(LeafCheck *check, Verdict *out, icepin_error *error) {
    const Filter *filter = &check->scan->spec.filter;
    Columns order = check->scan->index->shape->order;
    for (size_t i = 0; i < filter->column_count; i++) {
        check->stats[i] = UNKNOWN_STATS;
        for (size_t j = 0; j < order.count; j++)
            if (order.items[j].field.id == filter->columns[i].field.id)
                check->stats[i] = check->leaf->stats[j];
    }
    *out = filter_match_stats(filter, check->stats);
    return *out == VERDICT_SOME && check->scan->index->asks_blooms
               ? filter_match_with(filter, match_bloom, check, out, error)
               : ICEPIN_OK;
}

static icepin_status add_task(LeafScan *scan, const TrackedLeaf *leaf, Arena *arena,
                              icepin_error *error) {
    ContentFile *file;
    TRY(ARENA_NEW(arena, file, 1, error));
    *file = (ContentFile){.format = leaf->format,
                          .path = leaf->path,
                          .size = (int64_t)leaf->size,
                          .record_count = (int64_t)leaf->entry_count};
    scan->tasks[scan->task_count++] = (Task){.file = file};
    return path_map_apply(scan->index->path_map, leaf->path, arena, &file->location, error);
}

icepin_status leaf_scan_carry(LeafScan *scan, Columns carried, Arena *arena, icepin_error *error) {
    TRY(index_shape_entry_columns(scan->index->shape, carried, arena, &scan->carried, error));
    return columns_join((Columns){&leaf_position, 1}, scan->carried, arena, &scan->spec.columns,
                        error);
}

static icepin_status take_keys(LeafScan *scan, const KeySet *keys, Arena *arena,
                               icepin_error *error) {
    KeySet *own;
    TRY(ARENA_COPY(arena, own, keys, 1, error));
    scan->spec.keys = own;
    return index_shape_entry_columns(scan->index->shape, keys->columns, arena, &own->columns,
                                     error);
}

icepin_status leaf_scan_list(const IndexFiles *index, const Filter *filter, const KeySet *keys,
                             Columns carried, Arena *arena, LeafScan *out, icepin_error *error) {
    const Tracking *tracking = index->tracking;
    ColumnStats *stats;
    *out = (LeafScan){.index = index,
                      .spec = {.io = index->io,
                               .filter = *filter,
                               .reads_leaves = true,
                               .ascending = &index->shape->order.items->field}};
    if (keys)
        TRY(take_keys(out, keys, arena, error));
    if (index->shape->type->search)
        TRY(index->shape->type->search(index->shape, arena, &out->spec.filter, error));
    TRY(leaf_scan_carry(out, carried, arena, error));
    TRY(ARENA_NEW(arena, stats, out->spec.filter.column_count, error));
    TRY(ARENA_NEW(arena, out->tasks, tracking->leaf_count, error));
    for (const TrackedLeaf *leaf = tracking->leaves; leaf < tracking->leaves + tracking->leaf_count;
         leaf++) {
        Verdict verdict;
        TRY(match_leaf(&(LeafCheck){out, leaf, stats}, &verdict, error));
        out->estimate += verdict == VERDICT_ALL ? leaf->entry_count : 0;
        if (verdict != VERDICT_NONE)
            TRY(add_task(out, leaf, arena, error));
    }
    return ICEPIN_OK;
}

icepin_status leaf_scan_plan(const IndexFiles *index, const Filter *filter, const KeySet *keys,
                             Columns carried, uint64_t most, Arena *arena, LeafScan *out,
                             icepin_error *error) {
    TRY(leaf_scan_list(index, filter, keys, carried, arena, out, error));
    if (out->estimate > most)
        return ICEPIN_OK;
    TRY(splits_plan(&out->spec, out->tasks, out->task_count, arena, &out->splits, &(PruneTally){0},
                    error));
    out->estimate = 0;
    for (size_t i = 0; i < out->splits.count; i++)
        out->estimate += row_ranges_size(out->splits.items[i].content.rows);
    return ICEPIN_OK;
}

typedef struct LeafReader {
    struct LeafSearch *search;
    SplitReader reader;
    Arena arena;
    FileNumbers files; /* Of the leaf at hand. */
    Buffer hits;
    Vector values;
} LeafReader;

typedef struct LeafSearch {
    const LeafScan *scan;
    Splits splits;
    LeafReader *workers;
    uint64_t most;
    atomic_uint_fast64_t found;
} LeafSearch;

static icepin_status keep_batch(void *state, SplitBatch *batch, icepin_error *error) {
    LeafReader *worker = state;
    const LeafScan *scan = worker->search->scan;
    const Vector *columns = batch->rows->children;
    size_t known = BUFFER_COUNT(&worker->hits, Hit), count = batch->rows->length;
    batch->is_enough =
        atomic_fetch_add(&worker->search->found, count) + count > worker->search->most;
    TRY(buffer_resize(&worker->hits, (known + count) * sizeof(Hit), error));
    TRY(file_numbers_make_rows(&worker->files, scan->index->coverage,
                               &columns[1 + scan->carried.count], &columns[0],
                               &BUFFER_ITEMS(&worker->hits, Hit)[known].row, WORD_STRIDE, error));
    for (size_t i = 0; i < scan->carried.count; i++)
        TRY(vector_append_range(&worker->values.children[i], &columns[1 + i], 0, count, error));
    return scan->carried.count ? vector_commit(&worker->values, NULL, count, error) : ICEPIN_OK;
}

static icepin_status read_file_numbers(LeafReader *worker, const ContentFile *leaf,
                                       icepin_error *error) {
    const IndexFiles *index = worker->search->scan->index;
    SCOPED(parquet_file_close) ParquetFile file = {0};
    arena_reset(&worker->arena);
    if (leaf->format == CONTENT_PARQUET)
        TRY(parquet_file_open(index->io, leaf->location, &file, error));
    return file_numbers_read(file.footer, index->coverage, &worker->arena, &worker->files, error);
}

/* The column that tells the data file is read last, in the form that this leaf has. */
static icepin_status read_split(LeafReader *worker, const Split *split, icepin_error *error) {
    ScanSpec spec = worker->search->scan->spec;
    TRY(read_file_numbers(worker, split->task->file, error));
    TRY(columns_join(spec.columns, (Columns){file_numbers_column(&worker->files), 1},
                     &worker->arena, &spec.columns, error));
    return split_read(&worker->reader, &spec, split, keep_batch, worker, error);
}

static icepin_status scan_split(void *state, size_t item, size_t worker, icepin_error *error) {
    LeafSearch *search = state;
    const Split *split = &search->splits.items[item];
    if (search->found > search->most)
        return ICEPIN_OK;
    return error_in(read_split(&search->workers[worker], split, error), split->task->file->location,
                    error);
}

static icepin_status collect(const LeafReader *worker, Buffer *hits, Vector *values,
                             icepin_error *error) {
    size_t known = BUFFER_COUNT(hits, Hit), first = values ? values->length : 0;
    TRY(buffer_append(hits, worker->hits.data, worker->hits.size, error));
    Hit *items = BUFFER_ITEMS(hits, Hit);
    for (size_t i = known; i < BUFFER_COUNT(hits, Hit); i++)
        items[i] = (Hit){items[i].row, .values = (uint32_t)first++};
    return values ? vector_append_range(values, &worker->values, 0, worker->values.length, error)
                  : ICEPIN_OK;
}

icepin_status leaf_scan_run(const LeafScan *scan, uint64_t most, Arena *arena, Buffer *hits,
                            Vector *values, bool *is_whole, icepin_error *error) {
    Pool *pool = tasks_pool(&scan->spec, scan->tasks, scan->task_count);
    LeafSearch search = {.scan = scan, .most = most};
    TRY(splits_resize(scan->splits, scan->spec.io.context->pool.width, UINT32_MAX, arena,
                      &search.splits, error));
    TRY(ARENA_NEW(arena, search.workers, pool->width, error));
    icepin_status status = ICEPIN_OK;
    for (LeafReader *worker = search.workers;
         status == ICEPIN_OK && worker < search.workers + pool->width; worker++) {
        worker->search = &search;
        worker->arena.allocator = worker->hits.allocator = arena->allocator;
        status = values ? vector_bind(&worker->values, values->field, arena->allocator, error)
                        : ICEPIN_OK;
    }
    if (status == ICEPIN_OK)
        status = pool_for_each(pool, search.splits.count, scan_split, &search, error);
    *is_whole = search.found <= most;
    for (LeafReader *worker = search.workers; worker < search.workers + pool->width; worker++) {
        if (status == ICEPIN_OK && *is_whole)
            status = collect(worker, hits, values, error);
        split_reader_free(&worker->reader);
        vector_free(&worker->values);
        buffer_free(&worker->hits);
        arena_free(&worker->arena);
    }
    return status;
}
