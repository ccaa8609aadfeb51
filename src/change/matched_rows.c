#include "change/matched_rows.h"

#include "scan/split_reader.h"

typedef struct Visitor {
    ScanSpec spec;
    Matches matches;
    MatchVisit visit;
    void *state;
    pthread_mutex_t mutex; /* Guards the state. */
    Field schema;
} Visitor;

static icepin_status visit_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    Visitor *visitor = state;
    const FileMatch *match = &visitor->matches.items[item];
    Task task = {match->task.file, .is_indexed = true, .indexed_rows = match->rows};
    Split split = {&task, {match->rows}};
    SplitReader rows = {0};
    Vector batch = {0};
    icepin_status status;
    TRY_OR_DONE(vector_bind(&batch, &visitor->schema, &visitor->spec.io.context->allocator, error));
    TRY_OR_DONE(split_reader_start(&rows, &visitor->spec, &split, error));
    for (const uint32_t *keys = match->keys; status == ICEPIN_OK && !split_reader_is_done(&rows);
         keys += batch.length) {
        TRY_OR_DONE(split_reader_read(&rows, &batch, error));
        pthread_mutex_lock(&visitor->mutex);
        status = visitor->visit(visitor->state, task.file, &batch, keys, error);
        pthread_mutex_unlock(&visitor->mutex);
    }
done:
    split_reader_free(&rows);
    vector_free(&batch);
    return status;
}

icepin_status matched_rows_visit(const Candidates *candidates, Matches matches, Columns columns,
                                 MatchVisit visit, void *state, icepin_error *error) {
    const ScanSpec *spec = &candidates->spec;
    Arena arena = {&spec->io.context->allocator};
    Visitor visitor = {{spec->io, spec->metadata, spec->schema, columns},
                       matches,
                       visit,
                       state,
                       PTHREAD_MUTEX_INITIALIZER};
    icepin_status status = columns_schema(columns, &arena, &visitor.schema, error);
    if (status == ICEPIN_OK)
        status = pool_for_each(tasks_pool(spec, candidates->plan.tasks, candidates->plan.count),
                               matches.count, visit_file, &visitor, error);
    arena_free(&arena);
    return status;
}
