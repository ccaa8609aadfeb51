#include "query/narrow.h"

#include "column/key.h"
#include "query/hits.h"

/* A further key column is used only while the combinations of values stay this few. */
enum { MOST_COMBINATIONS = 1 << 16, PROBES_AT_ONCE = 256 };

typedef struct Narrower {
    const ScanSpec *spec;
    Arena *arena;
    Columns given; /* The columns that every passing row has one of some values in, */
    const Predicate **predicates; /* and those values. */
    IndexView view;
    Buffer keys;
    Buffer hits;
    Buffer scratch;
} Narrower;

static icepin_status find_given(Narrower *narrower, icepin_error *error) {
    const FilterNode *root = &narrower->spec->filter.root,
                     *terms = root->kind == FILTER_AND ? root->operands : root;
    size_t term_count = root->kind == FILTER_AND ? root->operand_count : 1;
    Column *columns;
    TRY(ARENA_NEW(narrower->arena, columns, narrower->spec->filter.column_count, error));
    TRY(ARENA_NEW(narrower->arena, narrower->predicates, narrower->spec->filter.column_count,
                  error));
    narrower->given.items = columns;
    for (const FilterNode *term = terms; term < terms + term_count; term++) {
        if (term->kind != FILTER_PREDICATE || term->predicate.op != PREDICATE_IN)
            continue;
        Column column = spec_filter_column(narrower->spec, term->predicate.column);
        size_t place = columns_find(narrower->given, &column);
        if (place == narrower->given.count)
            columns[narrower->given.count++] = column;
        if (!narrower->predicates[place] ||
            term->predicate.value_count < narrower->predicates[place]->value_count)
            narrower->predicates[place] = &term->predicate;
    }
    return ICEPIN_OK;
}

static const Predicate *values_of(const Narrower *narrower, size_t key) {
    return narrower->predicates[columns_find(narrower->given, &narrower->view.keys.items[key])];
}

/* Probes the combinations numbered from `first`, in which the last column changes fastest. */
static icepin_status probe_some(Narrower *narrower, size_t key_count, size_t total, size_t first,
                                icepin_error *error) {
    Probe probes[PROBES_AT_ONCE];
    size_t count = MIN(total - first, PROBES_AT_ONCE), start = 0;
    buffer_clear(&narrower->keys);
    for (size_t i = 0; i < count; i++) {
        for (size_t key = 0, stride = total; key < key_count; key++) {
            const Predicate *given = values_of(narrower, key);
            stride /= given->value_count;
            key_put(&narrower->keys, given->type,
                    given->values[(first + i) / stride % given->value_count]);
        }
        probes[i] = (Probe){.key.size = narrower->keys.size};
    }
    TRY(buffer_status(&narrower->keys, error));
    for (size_t i = 0; i < count; start += probes[i++].key.size)
        probes[i].key = (Slice){narrower->keys.data + start, probes[i].key.size - start};
    size_t known = BUFFER_COUNT(&narrower->hits, Entry);
    TRY(prober_find(&narrower->view.prober, probes, count, &narrower->hits, error));
    index_view_resolve(&narrower->view, &narrower->hits, known);
    return context_check_cancelled(narrower->spec->io.context, error);
}

static icepin_status probe_all(Narrower *narrower, size_t matched, icepin_error *error) {
    size_t total = values_of(narrower, 0)->value_count, key_count = 1;
    for (; key_count < matched &&
           values_of(narrower, key_count)->value_count <= MAX(MOST_COMBINATIONS / total, 1);
         key_count++)
        total *= values_of(narrower, key_count)->value_count;
    for (size_t first = 0; first < total; first += PROBES_AT_ONCE)
        TRY(probe_some(narrower, key_count, total, first, error));
    return hits_sort(&narrower->hits, &narrower->scratch, error);
}

static icepin_status narrow_task(Narrower *narrower, Hits hits, Task *task, icepin_error *error) {
    const IndexView *view = &narrower->view;
    CacheEntry *pin;
    Slice maps;
    task->is_indexed = true;
    if (view->is_exact)
        task->deletes = (Deletes){0};
    TRY(hits_to_ranges(hits, &narrower->scratch, error));
    TRY(row_ranges_keep(&narrower->scratch, narrower->arena, &task->indexed_rows, error));
    TRY(coverage_pin_page_maps(narrower->spec->io, view->coverage,
                               (size_t)view->coverage_rows[row_file(hits.items->word)], &pin, &maps,
                               error));
    task->page_maps.size = maps.size;
    icepin_status status =
        ARENA_COPY(narrower->arena, task->page_maps.data, maps.data, maps.size, error);
    cache_unpin(&pin);
    return status;
}

/* The plan changes only once nothing can fail. */
static icepin_status narrow_tasks(Narrower *narrower, size_t matched, FilePlan *plan,
                                  icepin_error *error) {
    TRY(probe_all(narrower, matched, error));
    Hits hits = hits_in(&narrower->hits);
    Task *tasks;
    size_t count = 0;
    TRY(ARENA_NEW(narrower->arena, tasks,
                  MIN(plan->count, narrower->view.uncovered_count + hits.count), error));
    for (size_t i = 0; i < plan->count; i++) {
        bool has_hits = hits.count > 0 && row_file(hits.items->word) == i;
        if (has_hits || narrower->view.coverage_rows[i] == NOT_COVERED)
            tasks[count++] = plan->tasks[i];
        if (has_hits)
            TRY(narrow_task(narrower, hits_take_task(&hits), &tasks[count - 1], error));
    }
    plan->tasks = tasks;
    plan->count = count;
    return ICEPIN_OK;
}

static icepin_status narrow(Narrower *narrower, const TableState *table, IndexWish wish,
                            FilePlan *plan, Narrowing *out, icepin_error *error) {
    size_t matched, file_count = plan->count;
    icepin_error failure;
    /* A filter that no row can pass has lost its columns, and any index serves it. */
    if (wish.name && !wish.no_index && narrower->spec->filter.root.kind == FILTER_FALSE)
        return index_store_find(&table->indexes, wish.name, narrower->arena, &(IndexRef){0}, error);
    TRY(find_given(narrower, error));
    wish.columns = narrower->given;
    TRY(index_choose(table, narrower->spec, plan, &wish, narrower->arena, &narrower->view, &matched,
                     error));
    if (matched == 0)
        return ICEPIN_OK;
    if (narrow_tasks(narrower, matched, plan, &failure) != ICEPIN_OK)
        return index_give_up(&narrower->view, &wish, &failure, error);
    size_t uncovered = out->uncovered_count = narrower->view.uncovered_count;
    TRY(arena_text(narrower->arena, narrower->view.ref.name, &out->index, error));
    if (wish.reasons)
        buffer_put_format(
            wish.reasons,
            "index %s: used: it covers %zu of %zu data files, and finds %zu rows in %zu of them\n",
            out->index, file_count - uncovered, file_count, hits_in(&narrower->hits).count,
            plan->count - uncovered);
    return ICEPIN_OK;
}

icepin_status narrow_plan(const TableState *table, const ScanSpec *spec, IndexWish wish,
                          Arena *arena, FilePlan *plan, Narrowing *out, icepin_error *error) {
    Buffer empty = {.allocator = arena->allocator};
    Narrower narrower = {
        .spec = spec, .arena = arena, .keys = empty, .hits = empty, .scratch = empty};
    *out = (Narrowing){0};
    icepin_status status = narrow(&narrower, table, wish, plan, out, error);
    index_view_close(&narrower.view);
    buffer_free(&narrower.keys);
    buffer_free(&narrower.hits);
    buffer_free(&narrower.scratch);
    return status;
}
