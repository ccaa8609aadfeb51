#include "query/key_search.h"

#include "column/key.h"
#include "index/coverage.h"
#include "scan/pack.h"
#include "scan/split_reader.h"

typedef struct Worker {
    SplitReader reader;
    Vector batch;
    Buffer key;
    Buffer hits;
} Worker;

typedef struct Searcher {
    const KeySearch *search;
    Arena arena;
    ScanSpec spec; /* Of the key columns and then _pos. */
    Field schema;
    Interner distinct;
    size_t *last_key;    /* For each distinct key, the last of its numbers plus 1. */
    size_t *earlier_key; /* For each key, the same of the one before that equals it, or 0. */
    Buffer tasks;
    Buffer task_numbers;
    Buffer scratch;
    Splits splits;
    Worker *workers;
} Searcher;

static void put_value(Buffer *key, Type type, Value value) {
    if (type_class(type) == CLASS_REAL && value.real == 0)
        value.real = 0; /* The two zeros are one key. */
    key_put(key, type, value);
}

static icepin_status number_keys(Searcher *searcher, icepin_error *error) {
    const KeySearch *search = searcher->search;
    size_t width = search->key_columns.count;
    TRY(ARENA_NEW(&searcher->arena, searcher->last_key, search->key_count, error));
    TRY(ARENA_NEW(&searcher->arena, searcher->earlier_key, search->key_count, error));
    for (size_t i = 0, number; i < search->key_count; i++) {
        buffer_clear(&searcher->scratch);
        for (size_t j = 0; j < width; j++)
            put_value(&searcher->scratch, search->key_columns.items[j].field.type,
                      search->keys[i * width + j]);
        TRY(buffer_status(&searcher->scratch, error));
        TRY(interner_add(&searcher->distinct, buffer_slice(&searcher->scratch), &number, error));
        searcher->earlier_key[i] = searcher->last_key[number];
        searcher->last_key[number] = i + 1;
    }
    return ICEPIN_OK;
}

/* The filter passes every combination of the keys' values. Matching then picks the keys among them.
 */
static icepin_status make_spec(Searcher *searcher, icepin_error *error) {
    const KeySearch *search = searcher->search;
    Arena *arena = &searcher->arena;
    size_t width = search->key_columns.count;
    ColumnKeys *wanted;
    TRY(ARENA_NEW(arena, wanted, width, error));
    for (size_t j = 0; j < width; j++) {
        Value *values;
        TRY(ARENA_NEW(arena, values, search->key_count, error));
        for (size_t i = 0; i < search->key_count; i++)
            values[i] = search->keys[i * width + j];
        wanted[j] = (ColumnKeys){&search->key_columns.items[j].path, values, search->key_count};
    }
    searcher->spec = *search->spec;
    TRY(columns_with_position(search->key_columns, arena, &searcher->spec.columns, error));
    TRY(columns_schema(searcher->spec.columns, arena, &searcher->schema, error));
    return filter_of_keys(search->spec->schema, wanted, width, arena, &searcher->spec.filter,
                          error);
}

static bool may_hold_keys(const Searcher *searcher, const ContentFile *file, ColumnStats *stats) {
    const Filter *filter = &searcher->spec.filter;
    for (size_t i = 0; i < filter->column_count; i++) {
        Column column = spec_filter_column(&searcher->spec, i);
        size_t place = columns_find(searcher->search->key_columns, &column);
        stats[i] = place < file->stats_count
                       ? plan_column_stats(file, &column.field, file->stats[place])
                       : UNKNOWN_STATS;
    }
    return filter_judge(filter, stats) != VERDICT_NONE;
}

static icepin_status list_tasks(Searcher *searcher, icepin_error *error) {
    const KeySearch *search = searcher->search;
    Hits doubtful = search->doubtful;
    ColumnStats *stats;
    TRY(ARENA_NEW(&searcher->arena, stats, searcher->spec.filter.column_count, error));
    for (size_t i = 0; i < search->plan->count; i++) {
        bool is_covered = search->coverage_rows && search->coverage_rows[i] != NOT_COVERED;
        if (is_covered ? doubtful.count == 0 || row_file(doubtful.items->word) != i
                       : !may_hold_keys(searcher, search->plan->tasks[i].file, stats))
            continue;
        Task task = search->plan->tasks[i];
        task.is_indexed = is_covered;
        if (is_covered) {
            TRY(hits_to_ranges(hits_take_task(&doubtful), &searcher->scratch, error));
            TRY(row_ranges_keep(&searcher->scratch, &searcher->arena, &task.indexed_rows, error));
        }
        TRY(buffer_append(&searcher->tasks, &task, sizeof task, error));
        TRY(buffer_append(&searcher->task_numbers, &i, sizeof i, error));
    }
    return ICEPIN_OK;
}

static icepin_status match_batch(const Searcher *searcher, Worker *worker, size_t task,
                                 icepin_error *error) {
    const Vector *columns = worker->batch.children;
    size_t width = searcher->search->key_columns.count;
    for (size_t row = 0, number; row < worker->batch.length; row++) {
        buffer_clear(&worker->key);
        for (size_t j = 0; j < width; j++)
            put_value(&worker->key, columns[j].field->type, vector_get(&columns[j], row));
        TRY(buffer_status(&worker->key, error));
        uint64_t position = BUFFER_ITEMS(&columns[width].values, uint64_t)[row];
        if (position >= MOST_POSITIONS)
            return FAIL(error, ICEPIN_UNSUPPORTED,
                        "a lookup in a file of more than 2^%d rows is not supported",
                        POSITION_BITS);
        if (interner_find(&searcher->distinct, buffer_slice(&worker->key), &number))
            for (size_t key = searcher->last_key[number]; key > 0;
                 key = searcher->earlier_key[key - 1])
                buffer_put(&worker->hits, &(Entry){row_make(task, position), {key - 1}},
                           sizeof(Entry));
    }
    return buffer_status(&worker->hits, error);
}

static icepin_status search_split(void *state, size_t item, size_t worker_number,
                                  icepin_error *error) {
    const Searcher *searcher = state;
    const Split *split = &searcher->splits.items[item];
    Worker *worker = &searcher->workers[worker_number];
    size_t task = BUFFER_ITEMS(&searcher->task_numbers,
                               size_t)[split->task - BUFFER_ITEMS(&searcher->tasks, Task)];
    worker->key.allocator = worker->hits.allocator = searcher->arena.allocator;
    TRY(vector_bind(&worker->batch, &searcher->schema, searcher->arena.allocator, error));
    TRY(split_reader_start(&worker->reader, &searcher->spec, split, error));
    while (!split_reader_is_done(&worker->reader)) {
        TRY(split_reader_read(&worker->reader, &worker->batch, error));
        TRY(match_batch(searcher, worker, task, error));
    }
    return ICEPIN_OK;
}

static icepin_status search_all(Searcher *searcher, icepin_error *error) {
    Pool *pool = &searcher->search->spec->io.context->pool;
    Splits groups;
    TRY(make_spec(searcher, error));
    TRY(list_tasks(searcher, error));
    TRY(number_keys(searcher, error));
    TRY(splits_plan(&searcher->spec, BUFFER_ITEMS(&searcher->tasks, Task),
                    BUFFER_COUNT(&searcher->tasks, Task), &searcher->arena, &groups,
                    &(PruneTally){0}, error));
    TRY(splits_resize(groups, pool->width, UINT32_MAX, &searcher->arena, &searcher->splits, error));
    TRY(ARENA_NEW(&searcher->arena, searcher->workers, pool->width, error));
    return pool_for_each(pool, searcher->splits.count, search_split, searcher, error);
}

icepin_status key_search_run(const KeySearch *search, Buffer *hits, icepin_error *error) {
    Buffer empty = {.allocator = hits->allocator};
    Searcher searcher = {.search = search,
                         .arena.allocator = hits->allocator,
                         .distinct = interner_make(hits->allocator),
                         .tasks = empty,
                         .task_numbers = empty,
                         .scratch = empty};
    icepin_status status = search_all(&searcher, error);
    for (size_t i = 0; searcher.workers && i < search->spec->io.context->pool.width; i++) {
        Worker *worker = &searcher.workers[i];
        if (status == ICEPIN_OK)
            status = buffer_append(hits, worker->hits.data, worker->hits.size, error);
        split_reader_free(&worker->reader);
        vector_free(&worker->batch);
        buffer_free(&worker->key);
        buffer_free(&worker->hits);
    }
    interner_free(&searcher.distinct);
    buffer_free(&searcher.tasks);
    buffer_free(&searcher.task_numbers);
    buffer_free(&searcher.scratch);
    arena_free(&searcher.arena);
    return status;
}
