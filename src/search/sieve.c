#include "search/sieve.h"

#include "scan/pack.h"
#include "scan/split_loop.h"

enum {
    FIRST_SURPLUS = 4,
    GROWTH = 16,
    /* Fetching one row in so many costs about as much as scanning them all. */
    ROWS_PER_FETCH = 1024,
    MOST_RANKED = 4 << 20
};

typedef struct TaskSieve {
    bool is_decided; /* The task's `indexed_rows` are exactly those that pass. */
    atomic_bool has_deleted;
    Positions deleted;
    CacheEntry *pin;
} TaskSieve;

/* The plans are matched by paths, since the filter's has files of its own. */
static icepin_status take_narrowed(Sieve *sieve, const FilePlan *narrowed, icepin_error *error) {
    SCOPED(interner_free) Interner paths = interner_make(sieve->arena.allocator);
    size_t *places, number;
    TRY(ARENA_NEW(&sieve->arena, places, narrowed->count, error));
    for (size_t i = 0; i < narrowed->count; i++) {
        size_t known = paths.count;
        TRY(interner_add(&paths, slice_of(narrowed->tasks[i].file->path), &number, error));
        places[number] = number == known ? i : SIZE_MAX;
    }
    for (size_t i = 0; i < sieve->plan->count; i++) {
        Task *task = &sieve->tasks[i];
        sieve->closed[i] = !interner_find(&paths, slice_of(task->file->path), &number);
        task->all_pass = false;
        if (sieve->closed[i] || places[number] == SIZE_MAX)
            continue;
        /* A file that is listed twice may have other deletes each time, so those stay. */
        Deletes deletes = task->deletes;
        *task = narrowed->tasks[places[number]];
        task->deletes = deletes;
        task->held = task->deciding = (HeldRows){0};
    }
    return ICEPIN_OK;
}

icepin_status sieve_open(Sieve *sieve, const SearchRequest *request, const FilePlan *plan,
                         icepin_error *error) {
    Arena *arena = &sieve->arena;
    *sieve = (Sieve){request,
                     {&request->table->context->allocator},
                     *request->spec,
                     plan,
                     .mutex = PTHREAD_MUTEX_INITIALIZER};
    sieve->spec.columns.count = 0;
    sieve->tasks = plan->tasks;
    TRY(ARENA_NEW(arena, sieve->states, plan->count, error));
    TRY(ARENA_NEW(arena, sieve->closed, plan->count, error));
    if (sieve->spec.filter.root.kind == FILTER_TRUE)
        return ICEPIN_OK;
    IndexHint hint = {.no_index = request->hint->no_index, .reasons = request->hint->reasons};
    FilePlan narrowed;
    TRY(ARENA_COPY(arena, sieve->tasks, plan->tasks, plan->count, error));
    TRY(planner_narrow(&(PlanRequest){request->table, &sieve->spec, &hint}, arena, &narrowed,
                       &sieve->narrowing, error));
    return take_narrowed(sieve, &narrowed, error);
}

void sieve_trust(Sieve *sieve, const IndexView *view) {
    sieve->view = view;
}

/* A file that is not covered was read with its deletes. */
static bool may_have_dead_rows(const Sieve *sieve, size_t task) {
    const PartView *part = sieve->view ? index_view_part_of(sieve->view, task) : NULL;
    return part && !part->is_exact && !sieve->states[task].is_decided;
}

static bool needs_reading(const Sieve *sieve, size_t number) {
    const Task *task = &sieve->tasks[number];
    bool passes = sieve->spec.filter.root.kind == FILTER_TRUE || sieve->states[number].is_decided ||
                  (task->all_pass && !sieve->spec.no_pruning);
    return !sieve->closed[number] &&
           (!passes || (task_has_equality_deletes(task) && may_have_dead_rows(sieve, number)));
}

static icepin_status load_deleted(Sieve *sieve, const Task *task, TaskSieve *own,
                                  icepin_error *error) {
    LOCK_SCOPE(&sieve->mutex);
    if (own->has_deleted)
        return ICEPIN_OK;
    icepin_status status =
        position_deletes_pin(sieve->spec.io, task, &own->pin, &own->deleted, error);
    sieve->has_failed = sieve->has_failed || status != ICEPIN_OK;
    own->has_deleted = status == ICEPIN_OK;
    return status;
}

static icepin_status admits(void *state, uint64_t row, bool *out, icepin_error *error) {
    Sieve *sieve = state;
    const Task *task = &sieve->tasks[row_file(row)];
    TaskSieve *own = &sieve->states[row_file(row)];
    if (sieve->view && task->file->record_count <= (int64_t)row_position(row) &&
        index_view_part_of(sieve->view, row_file(row)))
        return FAIL(error, ICEPIN_CORRUPT, "it points past the end of %s", task->file->path);
    *out = !task->is_indexed || row_ranges_hold(task->indexed_rows, row_position(row));
    if (!*out || !may_have_dead_rows(sieve, row_file(row)))
        return ICEPIN_OK;
    if (!own->has_deleted)
        TRY(load_deleted(sieve, task, own, error));
    *out = !positions_hold(own->deleted, row_position(row));
    return ICEPIN_OK;
}

RowGate sieve_gate(Sieve *sieve) {
    return (RowGate){sieve->closed, admits, sieve};
}

/* The filter, run on all the rows of the tasks that need reading. */
typedef struct Decision {
    Task *tasks;
    size_t *numbers;
    size_t count;
    Splits splits;
    Buffer *passed; /* Ranges, for each split. */
} Decision;

static icepin_status note_passed(void *state, SplitBatch *batch, icepin_error *error) {
    Buffer *passed = &((Decision *)state)->passed[batch->split];
    const uint64_t *positions = BUFFER_ITEMS(&batch->rows->children->values, uint64_t);
    for (size_t i = 0; i < batch->rows->length; i++)
        row_ranges_put(passed, positions[i], positions[i] + 1);
    return buffer_status(passed, error);
}

static icepin_status keep_passed(Sieve *sieve, const Decision *decision, icepin_error *error) {
    SCOPED(buffer_free) Buffer ranges = {.allocator = sieve->arena.allocator};
    if (sieve->tasks == sieve->plan->tasks)
        TRY(ARENA_COPY(&sieve->arena, sieve->tasks, sieve->tasks, sieve->plan->count, error));
    for (size_t i = 0, split = 0; i < decision->count; i++) {
        size_t number = decision->numbers[i];
        buffer_clear(&ranges);
        for (; split < decision->splits.count &&
               decision->splits.items[split].task == &decision->tasks[i];
             split++)
            buffer_put(&ranges, decision->passed[split].data, decision->passed[split].size);
        TRY(row_ranges_keep(&ranges, &sieve->arena, &sieve->tasks[number].indexed_rows, error));
        sieve->tasks[number].is_indexed = sieve->states[number].is_decided = true;
        sieve->closed[number] = ranges.size == 0;
    }
    return ICEPIN_OK;
}

static icepin_status decide_all(Sieve *sieve, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = sieve->arena.allocator};
    ScanSpec spec = sieve->spec;
    icepin_context *context = spec.io.context;
    Decision decision = {0};
    Splits *splits = &decision.splits;
    spec.columns = (Columns){&position_column, 1};
    TRY(ARENA_NEW(&arena, decision.tasks, sieve->plan->count, error));
    TRY(ARENA_NEW(&arena, decision.numbers, sieve->plan->count, error));
    for (size_t i = 0; i < sieve->plan->count; i++) {
        decision.tasks[decision.count] = sieve->tasks[i];
        decision.numbers[decision.count] = i;
        decision.count += needs_reading(sieve, i);
    }
    TRY(splits_plan(&spec, decision.tasks, decision.count, &arena, splits, &(PruneTally){0},
                    error));
    TRY(splits_check_unindexed(*splits, sieve->request->max_scan_bytes,
                               sieve->narrowing.index != NULL, context->front_end, error));
    TRY(splits_resize(*splits, context->pool.width, UINT32_MAX, &arena, splits, error));
    TRY(ARENA_NEW(&arena, decision.passed, splits->count, error));
    for (size_t i = 0; i < splits->count; i++)
        decision.passed[i].allocator = arena.allocator;
    icepin_status status = splits_read(&(SplitLoop){&spec, *splits, note_passed, &decision}, error);
    if (status == ICEPIN_OK)
        status = keep_passed(sieve, &decision, error);
    for (size_t i = 0; i < splits->count; i++)
        buffer_free(&decision.passed[i]);
    return status;
}

icepin_status sieve_choose_count(Sieve *sieve, size_t limit, size_t *count, icepin_error *error) {
    uint64_t rows = 0;
    bool has_doubts = false, is_first = *count == 0;
    for (size_t i = 0; i < sieve->plan->count; i++) {
        if (!needs_reading(sieve, i))
            continue;
        has_doubts = true;
        rows += (uint64_t)MAX(sieve->tasks[i].file->record_count, 0);
    }
    *count = is_first ? limit * FIRST_SURPLUS : *count * GROWTH;
    if (has_doubts && (is_first || *count <= MIN(rows / ROWS_PER_FETCH, MOST_RANKED)))
        return ICEPIN_OK;
    *count = limit;
    return has_doubts ? decide_all(sieve, error) : ICEPIN_OK;
}

static icepin_status note_ranks(void *state, const Vector *rows, PickedMatches matches,
                                icepin_error *error) {
    (void)rows, (void)error;
    for (size_t i = 0; i < matches.count; i++)
        ((bool *)state)[matches.items[i].rank] = true;
    return ICEPIN_OK;
}

icepin_status sieve_sift(Sieve *sieve, Ranking *ranking, icepin_error *error) {
    SCOPED(arena_free) Arena arena = {.allocator = sieve->arena.allocator};
    Ranking doubtful = {0};
    Picked picked;
    bool *passes;
    TRY(ARENA_NEW(&arena, doubtful.rows, ranking->count, error));
    for (size_t i = 0; i < ranking->count; i++)
        if (needs_reading(sieve, row_file(ranking->rows[i].row)))
            doubtful.rows[doubtful.count++] = ranking->rows[i];
    if (doubtful.count == 0)
        return ICEPIN_OK;
    TRY(ARENA_NEW(&arena, passes, doubtful.count, error));
    TRY(picked_make(sieve->tasks, doubtful, &arena, &picked, error));
    TRY(picked_read(&picked, &sieve->spec, note_ranks, passes, error));
    size_t kept = 0;
    for (size_t i = 0; i < ranking->count; i++)
        if (!needs_reading(sieve, row_file(ranking->rows[i].row)) || *passes++)
            ranking->rows[kept++] = ranking->rows[i];
    ranking->count = kept;
    return ICEPIN_OK;
}

void sieve_free(Sieve *sieve) {
    for (size_t i = 0; sieve->states && i < sieve->plan->count; i++)
        cache_unpin(&sieve->states[i].pin);
    narrowing_free(&sieve->narrowing);
    arena_free(&sieve->arena);
}
