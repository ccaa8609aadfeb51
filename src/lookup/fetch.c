#include "lookup/fetch.h"

#include "scan/split_reader.h"

enum { PARTS_PER_THREAD = 4 };

typedef struct ColumnGroup {
    Columns columns;
    size_t *places; /* In the batch. */
    Field schema;
} ColumnGroup;

typedef struct FetchPart {
    Hits hits;
    Arena arena;
    Source source;
    Cursor cursor;
    Buffer ranges;
    Buffer picks;
    Vector rows;
} FetchPart;

/* Strings and nested columns have the largest pages, so they are spread and started first. */
static icepin_status group_columns(Fetcher *fetcher, const bool *wanted, size_t wanted_count,
                                   Arena *arena, icepin_error *error) {
    Columns all = fetcher->spec->columns;
    size_t most = wanted_count / fetcher->group_count + 1, assigned = 0;
    Column *columns;
    size_t *places;
    TRY(ARENA_NEW(arena, columns, most * fetcher->group_count, error));
    TRY(ARENA_NEW(arena, places, most * fetcher->group_count, error));
    for (int is_fixed = 0; is_fixed <= 1; is_fixed++) {
        for (size_t i = 0; i < all.count; i++) {
            if (!wanted[i] || (type_width(all.items[i].field.type) > 0) != is_fixed)
                continue;
            size_t number = assigned++ % fetcher->group_count, first = number * most;
            size_t count = fetcher->groups[number].columns.count;
            columns[first + count] = all.items[i];
            places[first + count] = i;
            fetcher->groups[number] = (ColumnGroup){{columns + first, count + 1}, places + first};
        }
    }
    for (size_t i = 0; i < fetcher->group_count; i++)
        TRY(columns_schema(fetcher->groups[i].columns, arena, &fetcher->groups[i].schema, error));
    return ICEPIN_OK;
}

icepin_status fetcher_open(Fetcher *fetcher, const ScanSpec *spec, const FilePlan *plan,
                           const IndexView *view, const bool *wanted, Arena *arena,
                           icepin_error *error) {
    Pool *pool = tasks_pool(spec, plan->tasks, plan->count);
    bool is_remote = pool == &spec->io.context->waiters;
    size_t most_parts = pool->width * (pool->width > 1 && !is_remote ? PARTS_PER_THREAD : 1),
           wanted_count = 0;
    for (size_t i = 0; i < spec->columns.count; i++)
        wanted_count += wanted[i];
    *fetcher = (Fetcher){.spec = spec,
                         .tasks = plan->tasks,
                         .pool = pool,
                         .view = view,
                         .group_count = MIN(wanted_count, is_remote ? 1 : most_parts)};
    if (fetcher->group_count == 0)
        return ICEPIN_OK;
    TRY(ARENA_NEW(arena, fetcher->groups, fetcher->group_count, error));
    TRY(group_columns(fetcher, wanted, wanted_count, arena, error));
    TRY(ARENA_NEW(arena, fetcher->parts, most_parts, error));
    fetcher->most_shares = most_parts / fetcher->group_count;
    for (FetchPart *part = fetcher->parts; part < fetcher->parts + most_parts; part++)
        part->arena.allocator = part->ranges.allocator = part->picks.allocator = arena->allocator;
    return ICEPIN_OK;
}

static icepin_status open_file(const Fetcher *fetcher, FetchPart *part, size_t number,
                               AdapterRules *rules, icepin_error *error) {
    const IndexView *view = fetcher->view;
    const PartView *covering = index_view_part_of(view, number);
    Task task = fetcher->tasks[number];
    task.indexed = index_view_fingerprint(view, number);
    SCOPED(cache_unpin) CacheEntry *pin = NULL;
    /* Page maps only save time, so a coverage file that has gone with its index does no harm. */
    if (covering && coverage_pin_page_maps(fetcher->spec->io, covering->files.coverage,
                                           (size_t)view->covers[number].row, &pin, &task.page_maps,
                                           NULL) != ICEPIN_OK)
        task.page_maps = (Slice){0};
    arena_reset(&part->arena);
    return task_open(fetcher->spec, &task, &part->arena, &part->source, rules, error);
}

/* A row that answers several keys is read once, and picked for each. */
static icepin_status append_rows(FetchPart *part, Hits hits, icepin_error *error) {
    const Vector *read = &part->cursor.batch;
    if (read->length == hits.count)
        return vector_append_range(&part->rows, read, 0, hits.count, error);
    TRY(buffer_resize(&part->picks, hits.count * sizeof(uint32_t), error));
    uint32_t *picks = BUFFER_ITEMS(&part->picks, uint32_t);
    for (size_t i = 0; i < hits.count; i++)
        picks[i] = i == 0 ? 0 : picks[i - 1] + (hits.items[i].row != hits.items[i - 1].row);
    return vector_append_rows(&part->rows, read, picks, hits.count, error);
}

static icepin_status fetch_file(const Fetcher *fetcher, FetchPart *part, const ColumnGroup *group,
                                Hits hits, icepin_error *error) {
    size_t number = row_file(hits.items->row);
    Counters *counters = fetcher->spec->io.counters;
    AdapterRules rules;
    TRY(context_check_cancelled(fetcher->spec->io.context, error));
    TRY(open_file(fetcher, part, number, &rules, error));
    TRY(hits_to_ranges(hits, &part->ranges, error));
    TRY(cursor_start(&part->cursor, &part->source, group->columns, &rules,
                     access_for(fetcher->tasks[number].file, hits.count), error));
    TRY(cursor_read(&part->cursor, row_ranges_in(&part->ranges), error));
    if (group == fetcher->groups) {
        counters->data_files_read++;
        counters->row_groups_read +=
            source_count_groups(&part->source, row_ranges_in(&part->ranges));
    }
    return append_rows(part, hits, error);
}

static icepin_status run_part(void *state, size_t item, size_t worker, icepin_error *error) {
    (void)worker;
    const Fetcher *fetcher = state;
    const ColumnGroup *group = &fetcher->groups[item / fetcher->share_count];
    FetchPart *part = &fetcher->parts[item % fetcher->share_count * fetcher->group_count +
                                      item / fetcher->share_count];
    icepin_status status = vector_bind(&part->rows, &group->schema, part->arena.allocator, error);
    for (Hits hits = part->hits; status == ICEPIN_OK && hits.count > 0;) {
        status = fetch_file(fetcher, part, group, hits_take_task(&hits), error);
        cursor_stop(&part->cursor);
        source_close(&part->source);
    }
    return status;
}

/* A share is whole files, with about as many hits as the others. */
static void split_hits(Fetcher *fetcher, Hits hits) {
    for (fetcher->share_count = 0; hits.count > 0; fetcher->share_count++) {
        size_t shares_left = fetcher->most_shares - fetcher->share_count,
               wanted = (hits.count + shares_left - 1) / shares_left;
        Hits share = {hits.items, 0};
        while (share.count < wanted)
            share.count += hits_take_task(&hits).count;
        for (size_t i = 0; i < fetcher->group_count; i++)
            fetcher->parts[fetcher->share_count * fetcher->group_count + i].hits = share;
    }
}

icepin_status fetcher_run(Fetcher *fetcher, Hits hits, Vector *batch, icepin_error *error) {
    split_hits(fetcher, hits);
    size_t part_count = fetcher->share_count * fetcher->group_count;
    TRY(pool_for_each(fetcher->pool, part_count, run_part, fetcher, error));
    for (size_t i = 0; i < part_count; i++) {
        const Vector *rows = &fetcher->parts[i].rows;
        const ColumnGroup *group = &fetcher->groups[i % fetcher->group_count];
        for (size_t j = 0; j < group->columns.count; j++)
            TRY(vector_append_range(&batch->children[group->places[j]], &rows->children[j], 0,
                                    rows->length, error));
    }
    return ICEPIN_OK;
}

void fetcher_close(Fetcher *fetcher) {
    for (size_t i = 0; i < fetcher->most_shares * fetcher->group_count; i++) {
        FetchPart *part = &fetcher->parts[i];
        cursor_free(&part->cursor);
        buffer_free(&part->ranges);
        buffer_free(&part->picks);
        vector_free(&part->rows);
        arena_free(&part->arena);
    }
}
