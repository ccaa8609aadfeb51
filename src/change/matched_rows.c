#include "change/matched_rows.h"

#include "scan/split_loop.h"

typedef struct MatchVisitor {
    const FileMatch *matches;
    MatchVisit visit;
    void *state;
} MatchVisitor;

static icepin_status visit_batch(void *state, SplitBatch *batch, icepin_error *error) {
    const MatchVisitor *visitor = state;
    const FileMatch *match = &visitor->matches[batch->split];
    return visitor->visit(visitor->state, match->task.file, batch->rows,
                          match->keys + batch->before, error);
}

icepin_status matched_rows_visit(const Candidates *candidates, Matches matches, Columns columns,
                                 MatchVisit visit, void *state, icepin_error *error) {
    ScanSpec spec = {candidates->spec.io, candidates->spec.metadata, candidates->spec.schema,
                     columns};
    SCOPED(arena_free) Arena arena = {&spec.io.context->allocator};
    MatchVisitor visitor = {matches.items, visit, state};
    Splits splits = {.count = matches.count};
    Task *tasks;
    TRY(ARENA_NEW(&arena, tasks, matches.count, error));
    TRY(ARENA_NEW(&arena, splits.items, matches.count, error));
    for (size_t i = 0; i < matches.count; i++) {
        const FileMatch *match = &matches.items[i];
        tasks[i] = (Task){match->task.file, .is_indexed = true, .indexed_rows = match->rows};
        splits.items[i] = (Split){&tasks[i], {match->rows}};
    }
    return splits_read(&(SplitLoop){&spec, splits, visit_batch, &visitor, .takes_turns = true},
                       error);
}
