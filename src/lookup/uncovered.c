#include "lookup/uncovered.h"

#include "column/key.h"

/* Building costs a few scans, so in a cache that keeps overflowing it is tried ever more rarely. */
enum { LONGEST_WAIT = 64 };

typedef struct BacklogFile {
    size_t task;
    CacheEntry *pin;
    const FileIndex *index;
} BacklogFile;

icepin_status backlog_open(Backlog *backlog, const IndexView *view, const ScanSpec *spec,
                           const FilePlan *plan, size_t key_count, Columns carried,
                           bool *is_unprobed, Arena *arena, icepin_error *error) {
    *backlog = (Backlog){.request = {spec, {view->shape.keys.items, key_count}, carried},
                         .shape = &view->shape,
                         .tasks = plan->tasks,
                         .is_unprobed = is_unprobed};
    TRY(ARENA_NEW(arena, backlog->files, view->uncovered_count, error));
    for (size_t i = 0; i < plan->count; i++) {
        is_unprobed[i] = !index_view_part_of(view, i);
        if (is_unprobed[i])
            backlog->files[backlog->file_count++].task = i;
    }
    return ICEPIN_OK;
}

static void let_go(Backlog *backlog) {
    for (size_t i = 0; i < backlog->file_count; i++) {
        cache_unpin(&backlog->files[i].pin);
        backlog->is_unprobed[backlog->files[i].task] = true;
    }
    backlog->held_count = 0;
    backlog->is_settled = false;
}

/* A file that cannot be indexed is searched, which fails only if the keys may be in it. */
static icepin_status pin_file(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Backlog *backlog = state;
    BacklogFile *file = &backlog->files[item];
    icepin_error failure;
    icepin_status status =
        file_index_pin(&backlog->request, &backlog->tasks[file->task], &file->pin, &failure);
    return status == ICEPIN_OK || index_failure_is_own(status) ? ICEPIN_OK
                                                               : error_copy(error, &failure);
}

static icepin_status hold(Backlog *backlog, icepin_error *error) {
    icepin_context *context = backlog->request.spec->io.context;
    atomic_size_t room = context->cache.limit / 2;
    backlog->request.room = &room;
    icepin_status status =
        pool_for_each(&context->pool, backlog->file_count, pin_file, backlog, error);
    backlog->request.room = NULL;
    if (status != ICEPIN_OK) {
        let_go(backlog);
        return status;
    }
    for (size_t i = 0; i < backlog->file_count; i++) {
        BacklogFile file = backlog->files[i];
        if (!file.pin)
            continue;
        file.index = cache_value(file.pin);
        backlog->is_unprobed[file.task] = false;
        backlog->files[i] = backlog->files[backlog->held_count];
        backlog->files[backlog->held_count++] = file;
    }
    backlog->is_settled = true;
    return ICEPIN_OK;
}

icepin_status backlog_settle(Backlog *backlog, icepin_error *error) {
    if (backlog->held_count > 0 && cache_is_over_limit(&backlog->request.spec->io.context->cache)) {
        let_go(backlog);
        backlog->next_wait = MIN(2 * backlog->next_wait + 1, LONGEST_WAIT);
        backlog->runs_to_wait = backlog->next_wait;
    }
    if (backlog->is_settled || backlog->file_count == 0)
        return ICEPIN_OK;
    if (backlog->runs_to_wait == 0)
        return hold(backlog, error);
    backlog->runs_to_wait--;
    return ICEPIN_OK;
}

static icepin_status take_matches(const BacklogFile *file, uint32_t position, uint32_t tag,
                                  Buffer *hits, Vector *carried, icepin_error *error) {
    size_t column_count = carried->field->child_count;
    for (; position != NO_POSITION; position = file->index->next[position]) {
        buffer_put(hits, &(Entry){row_make(file->task, position), {carried->length << 32 | tag}},
                   sizeof(Entry));
        for (size_t i = 0; i < column_count; i++)
            TRY(vector_append_range(&carried->children[i], &file->index->carried[i], position, 1,
                                    error));
        if (column_count > 0)
            TRY(vector_commit(carried, NULL, 1, error));
    }
    return ICEPIN_OK;
}

icepin_status backlog_find(const Backlog *backlog, const Probe *probes, size_t count, Buffer *hits,
                           Vector *carried, icepin_error *error) {
    for (size_t i = 0; backlog->held_count > 0 && i < count; i++) {
        Slice key = probes[i].key;
        if (index_shape_lead(backlog->shape) > 0)
            key = slice_after(key, key_size(backlog->shape->order.items->field.type, key));
        uint64_t word = file_index_word(key), hash = hash_bytes(key, 0);
        for (const BacklogFile *file = backlog->files; file < backlog->files + backlog->held_count;
             file++) {
            uint32_t position = file_index_find(file->index, key, word, hash);
            if (position != NO_POSITION)
                TRY(take_matches(file, position, probes[i].tag, hits, carried, error));
        }
    }
    return buffer_status(hits, error);
}

void backlog_close(Backlog *backlog) {
    let_go(backlog);
    *backlog = (Backlog){0};
}
